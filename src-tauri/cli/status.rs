//! `deskmate status`, which never starts an engine.

use std::io::ErrorKind;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use deskmate_host::is_engine_locked;
use deskmate_protocol::socket::{Call, CallResult};
use deskmate_protocol::{Approver, Paths, Phase, Rank, Status, Timestamp};
use deskmate_system::Environment;
use serde::Serialize;

use crate::report::{Format, exit_code};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// Long enough for an engine to create its socket again after it was deleted.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if the engine is running, and 1 if it is not.")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    running: bool,
    #[serde(flatten)]
    status: Option<Status>,
}

pub async fn run(args: Args, environment: Arc<Environment>) -> Result<ExitCode> {
    let status = running(&environment.paths).await?;
    let text = match &status {
        Some(status) => describe(status),
        None => "Deskmate is not running. Open the app, or run `deskmate serve`.".to_owned(),
    };
    let report = Report { running: status.is_some(), status };
    args.format.print(&report, text)?;
    Ok(exit_code(report.running))
}

/// `None` when no engine runs, or the one that did is on its way out.
pub async fn running(paths: &Paths) -> Result<Option<Status>> {
    use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotFound, UnexpectedEof};
    let deadline = Instant::now() + SOCKET_TIMEOUT;
    while !paths.socket().exists() && is_engine_locked(paths) && Instant::now() < deadline {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    let call = tokio::time::timeout(ANSWER_TIMEOUT, deskmate_mcp::call_once(paths, Call::Status));
    match call.await.ok().context("The engine does not answer. End it, and start it again.")? {
        Ok(CallResult::Status(status)) => Ok(Some(status)),
        Ok(CallResult::NotStarted) => Ok(None),
        Ok(other) => bail!("The engine gave no status: {other:?}"),
        Err(error) => match error.kind() {
            NotFound | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof => Ok(None),
            _ => Err(error).with_context(|| format!("Cannot reach {}", paths.socket().display())),
        },
    }
}

/// Waits for the engine to start or stop, neither of which sends an event to another process.
pub async fn wait_until(paths: &Paths, holds: impl Fn(Option<Status>) -> bool) -> bool {
    let looking = async {
        while !running(paths).await.is_ok_and(&holds) {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), looking).await.is_ok()
}

fn describe(status: &Status) -> String {
    let host = match status.host {
        Rank::OnDemand => "for an MCP client",
        Rank::Serve => "with no desktop",
        Rank::Setup => "in `deskmate init`",
        Rank::Tray => "in the tray app",
    };
    let phase = match status.phase {
        Phase::Idle => "idle",
        Phase::Working => "working",
        Phase::Waiting => "waiting for approval",
        Phase::Paused => "paused; `deskmate resume` ends that",
        Phase::Trouble => "in trouble; see `deskmate health`",
    };
    let place = |approver: &Approver| match approver {
        Approver::Desktop => "the desktop",
        Approver::Chat => "Telegram",
        Approver::Terminal => "its terminal",
    };
    let approvers = match status.approvers.is_empty() {
        true => "nowhere, so what needs approval is refused".to_owned(),
        false => status.approvers.iter().map(place).collect::<Vec<_>>().join(", "),
    };
    [
        format!("Deskmate {} is running {host} (pid {}).", status.version, status.pid),
        format!("State:          {phase}"),
        format!("Up for:         {}", time_since(status.started_at)),
        format!(
            "Actions:        {} running, {} waiting",
            status.running_actions, status.pending_approvals
        ),
        format!("Asks on:        {approvers}"),
        format!("Working folder: {}", status.working_dir),
    ]
    .join("\n")
}

pub fn time_since(moment: Timestamp) -> String {
    match Timestamp::now().since(moment).as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min", seconds / 60),
        seconds @ ..86_400 => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{} d {} h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}
