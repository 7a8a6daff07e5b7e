//! Skills, scheduled jobs and health, through MCP, a terminal and the Telegram stand-in.

mod agents;
mod chat;
#[cfg(target_os = "linux")]
mod clock;
mod entries;
mod files;
mod health;
mod jobs;
mod keys;
mod parameters;
mod schemas;
mod skills;
mod unreviewed_changes;
