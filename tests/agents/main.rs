//! The agent providers: the real CLIs on a scripted model, and scripted CLIs that misbehave.

mod bench;
mod contract;
mod in_a_chat;
mod login_shell;
mod own_agent;
mod permissive;
mod processes;
mod readiness;
mod terminal_sessions;
