//! The `bash` tool, through the real `deskmate mcp` and engine.

mod chains;
mod environment;
mod lifetime;
mod output;
mod queue;

use deskmate_harness::home::{Home, wait_for};

/// A home in which every command runs at once, as an approved one does.
fn unguarded() -> Home {
    Home::new().with("APPROVALS", "off")
}

/// Waits for a command to write a process id to the file `name`.
fn pid_in(home: &Home, name: &str) -> u32 {
    wait_for(name, || std::fs::read_to_string(home.path(name)).ok()?.trim().parse().ok())
}
