//! `deskmate resume`: ends a pause without the tray app.

use std::io::{IsTerminal, stdin};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use deskmate_protocol::Phase;
use deskmate_system::Environment;
use serde_json::json;

use crate::report::Format;
use crate::status::wait_until;

#[derive(clap::Args)]
#[command(after_help = "It must be run in a terminal. The engine need not be running.")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, environment: Arc<Environment>) -> Result<ExitCode> {
    // The refusal that names this command also reaches models, whose shell tools have no terminal.
    ensure!(
        stdin().is_terminal(),
        "Only the owner can resume Deskmate, and stdin is not a terminal. Run `deskmate resume` in \
         a terminal, or through `ssh -t`."
    );
    let paths = &environment.paths;
    let was_paused = deskmate_engine::delete_stored_pause(paths)?;
    let has_resumed =
        wait_until(paths, |status| status.is_none_or(|status| status.phase != Phase::Paused));
    ensure!(
        has_resumed.await,
        "The engine is still paused. Check `deskmate health`, and that XDG_STATE_HOME has the value \
         that the engine was started with."
    );
    let message = if was_paused { "Deskmate has resumed." } else { "Deskmate was not paused." };
    args.format.print(&json!({"resumed": was_paused}), message)?;
    Ok(ExitCode::SUCCESS)
}
