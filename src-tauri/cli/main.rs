//! The `deskmate` program: the command line, the MCP server and the headless engine.

mod activity;
mod completions;
mod connect;
mod doctor;
mod explain;
mod health;
mod init;
mod logs;
mod mcp;
mod questions;
mod report;
mod restart;
mod resume;
mod serve;
mod service;
mod sidecar;
mod status;
mod undo;
mod uninstall;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgAction, Parser, Subcommand};
use deskmate_system::Environment;

/// Work your own computer from Telegram, Claude Desktop or ChatGPT, and stay in charge.
///
/// Reads run at once; everything else waits for your approval, and all of it is journalled.
/// Start with `deskmate init`. With no command, Deskmate runs `serve`.
#[derive(Parser)]
#[command(name = "deskmate", version, disable_version_flag = true)]
#[command(after_help = "Exit codes: 0 success, 1 failure or a refusal, 2 wrong usage.")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version)]
    version: (),
}

#[derive(Subcommand)]
enum Command {
    /// Set up an agent, Telegram and your folders in the terminal
    #[command(visible_alias = "setup")]
    Init(init::Args),
    /// Run the engine and the bot with no desktop; in a terminal, answer approvals there
    #[command(visible_aliases = ["gateway", "telegram"])]
    Serve(serve::Args),
    /// Serve the tools to an MCP client on stdin and stdout
    #[command(visible_alias = "both")]
    Mcp(mcp::Args),
    /// Run the engine on the host for a gateway in a container
    Sidecar(sidecar::Args),
    /// Add Deskmate to Claude Desktop, or print the snippet for another client
    Connect(connect::Args),
    /// Say whether the engine is running, and what it is doing
    Status(status::Args),
    /// Show CPU, memory, disks and how each part of Deskmate is doing
    Health(health::Args),
    /// Show who asked for what, what decided it and how it ended
    Activity(activity::Args),
    /// Say whether a command would run, ask or be refused, and why
    Explain(explain::Args),
    /// Take back the newest write or edit that is not yet undone
    Undo(undo::Args),
    /// Show the engine's log
    Logs(logs::Args),
    /// Restart the running engine, so that it reads its settings again
    Restart(restart::Args),
    /// End a pause, which lasts through restarts
    Resume(resume::Args),
    /// Check the whole set-up, and name the cure for each failure
    Doctor(doctor::Args),
    /// Start Deskmate at login and after a crash, with launchd or systemd
    Service(service::Args),
    /// Remove the service, the login item and the client entries
    Uninstall(uninstall::Args),
    /// Print completions for your shell
    Completions(completions::Args),
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(failure) = deskmate_engine::enter_sandbox(std::env::args_os()) {
        return failure;
    }
    // A client waits on every start of `mcp`, and building the parser is a good part of that wait.
    let command = match std::env::args_os().skip(1).eq(["mcp"]) {
        true => Command::Mcp(mcp::Args {}),
        false => Cli::parse().command.unwrap_or(Command::Serve(serve::Args::default())),
    };
    run(command).unwrap_or_else(|error| {
        eprintln!("deskmate: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    deskmate_system::heap::share_between_threads();
    let mut environment = Environment::capture()?;
    environment.is_cli = true;
    let environment = Arc::new(environment);
    if let Command::Mcp(args) = command {
        return mcp::run(args, environment);
    }
    run_with_runtime(command, environment)
}

// Kept apart, so that `mcp` never touches its large stack frame.
#[inline(never)]
fn run_with_runtime(command: Command, environment: Arc<Environment>) -> anyhow::Result<ExitCode> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let result = match command {
        Command::Init(args) => runtime.block_on(init::run(args, environment)),
        Command::Serve(args) => runtime.block_on(serve::run(args, environment)),
        Command::Mcp(args) => mcp::run(args, environment),
        Command::Sidecar(args) => runtime.block_on(sidecar::run(args, environment)),
        Command::Connect(args) => runtime.block_on(connect::run(args, environment)),
        Command::Status(args) => runtime.block_on(status::run(args, environment)),
        Command::Health(args) => runtime.block_on(health::run(args, environment)),
        Command::Activity(args) => runtime.block_on(activity::run(args, environment)),
        Command::Explain(args) => runtime.block_on(explain::run(args, environment)),
        Command::Undo(args) => runtime.block_on(undo::run(args, environment)),
        Command::Logs(args) => runtime.block_on(logs::run(args, environment)),
        Command::Restart(args) => runtime.block_on(restart::run(args, environment)),
        Command::Resume(args) => runtime.block_on(resume::run(args, environment)),
        Command::Doctor(args) => runtime.block_on(doctor::run(args, environment)),
        Command::Service(args) => runtime.block_on(service::run(args, environment)),
        Command::Uninstall(args) => runtime.block_on(uninstall::run(args, environment)),
        Command::Completions(args) => runtime.block_on(completions::run(args, environment)),
    };
    // A thread stuck on a locked keychain or a dead mount must not hold up the exit.
    runtime.shutdown_background();
    result
}
