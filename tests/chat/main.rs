//! The bot as its users meet it: the real binary and the real agent CLIs, on a scripted model and
//! a stand-in for Telegram.

mod access;
mod answers;
mod approvals;
mod automation;
mod bot;
mod clock;
mod conversations;
mod delivery;
mod embedding;
mod files;
mod first_day;
mod grantees;
mod lost_engine;
mod main_job;
mod polling;
mod stopping;
