//! `deskmate service`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use deskmate_host::config::Store;
use deskmate_host::connect::find_persistent_program;
use deskmate_host::service::Service;
use deskmate_system::Environment;
use serde_json::json;

use crate::report::Format;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    change: Change,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Write the user service for this program, and start it now and at each login
    ///
    /// It runs `deskmate serve`, or `deskmate sidecar` when INSTALL_MODE is container. It takes
    /// its settings from the settings file and the keychain, not from this shell.
    Install(Format),
    /// Stop the user service and remove it; settings and data stay
    Uninstall(Format),
}

pub async fn run(args: Args, environment: Arc<Environment>) -> Result<ExitCode> {
    match args.change {
        Change::Install(format) => install(&format, environment).await?,
        Change::Uninstall(format) => {
            let files = Service::new(environment).uninstall().await?;
            let text = match files.is_empty() {
                true => "No service was installed.",
                false => "The service is stopped and removed.",
            };
            format.print(&json!({"installed": false, "removed": files}), text)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn install(format: &Format, environment: Arc<Environment>) -> Result<()> {
    let mode = Store::new(environment.clone()).load_without_keychain()?.install_mode;
    let service = Service::new(environment.clone());
    let file = service.install(&find_persistent_program(&environment)?, mode).await?;
    let name = environment.paths.shorten(&file);
    let mut text = format!("Installed {name}. It runs now, at each login and after a crash.");
    if cfg!(target_os = "linux") {
        text += "\nTo keep it running while you are logged out, run `loginctl enable-linger`.";
    }
    format.print(&json!({"installed": true, "file": file}), text)
}
