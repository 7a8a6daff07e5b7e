//! `deskmate-tray`: hosts the engine behind a tray icon, and is the desktop's approver.

mod app;
mod approver;
#[cfg(test)]
mod bindings;
mod capture;
mod commands;
mod excerpt;
mod hosting;
mod instance;
#[cfg(target_os = "linux")]
mod memory;
mod notifications;
mod permissions;
mod tray;
mod windows;

use std::env::args_os;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::Context;
use clap::Parser;
use deskmate_host::cli_program;
use deskmate_host::connect::find_app_image;
use deskmate_system::Environment;

/// Deskmate's tray app. Starting it a second time opens its window.
#[derive(Parser)]
#[command(name = "deskmate-tray", version)]
struct Args {
    /// Open the window at start
    #[arg(long)]
    open: bool,
    /// Save a PNG of each monitor in FOLDER (by default this one), print their paths and exit
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".")]
    #[arg(conflicts_with = "open")]
    capture: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> anyhow::Result<()> {
    // An AppImage has one entry point, so `Deskmate.AppImage mcp` must reach `deskmate` from here.
    let has_subcommand = args_os().nth(1).is_some_and(|first| !first.as_bytes().starts_with(b"-"));
    if has_subcommand && find_app_image(&Environment::capture()?).is_some() {
        let error = Command::new(cli_program()).args(args_os().skip(1)).exec();
        return Err(error).context("Cannot run `deskmate` from the AppImage");
    }
    let args = Args::parse();
    if let Some(folder) = args.capture {
        return capture::save_monitors(&folder);
    }
    deskmate_system::heap::share_between_threads();
    let environment = Arc::new(Environment::capture()?);
    #[cfg(target_os = "linux")]
    // SAFETY: no thread has been started yet.
    unsafe {
        memory::draw_without_gl();
    }
    app::run(environment, args.open)
}
