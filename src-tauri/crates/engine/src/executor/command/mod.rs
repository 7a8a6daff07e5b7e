//! Runs a command as its plan says, in bounded time and memory. A command that was to be confined
//! and cannot be does not run.

mod capture;
mod child;
mod hard_links;
mod job;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod notes;
mod queue;
mod reads;
mod sandbox_health;
mod saved;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
#[cfg(any(target_os = "macos", test))]
mod temporary_files;
mod variables;
mod watchdog;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use deskmate_policy::{Plan, Sandboxes};
use deskmate_protocol::{CommandOutput, Ending};
use deskmate_system::Environment;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::secrets::Masker;
use capture::Capture;
use hard_links::HardLinks;
use job::Job;
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "linux")]
pub use linux::enter_sandbox;
#[cfg(target_os = "macos")]
use macos as platform;
use platform::Sandbox;
use queue::CommandQueue;
use watchdog::Watchdog;

const KILLED: i32 = 128 + libc::SIGKILL;
/// How long the streams may stay open after the command, for the likes of `> >(tee log)`.
const LINGER_AFTER_EXIT: Duration = Duration::from_millis(50);
/// The streams close when the last killed process is gone, which the caller should not outrun.
const LINGER_AFTER_KILL: Duration = Duration::from_secs(1);

pub struct Launch<'a> {
    pub text: &'a str,
    pub plan: &'a Plan,
    pub folder: &'a Path,
    pub shell: &'a Path,
    pub timeout: Duration,
    /// How much of the end of each stream is returned.
    pub tail_bytes: usize,
    /// The conversation's own folder for the start of a longer stream.
    pub outputs: &'a Path,
    /// `None` for a result that may show secrets.
    pub masker: Option<&'a Arc<Masker>>,
    pub stop: &'a CancellationToken,
}

pub struct Runner {
    environment: Arc<Environment>,
    sandbox: OnceCell<Sandbox>,
    hard_links: Arc<HardLinks>,
    watchdog: Watchdog,
    queue: CommandQueue,
}

impl Runner {
    pub fn new(environment: Arc<Environment>) -> Self {
        saved::prune(&environment.paths.outputs());
        let hard_links = HardLinks::new(environment.paths.home.clone());
        let (watchdog, queue) = (Watchdog::default(), CommandQueue::new());
        Self { environment, sandbox: OnceCell::new(), hard_links, watchdog, queue }
    }

    /// What this machine can enforce, found out once.
    pub async fn sandboxes(&self) -> Sandboxes {
        self.sandbox().await.get_errors().to_sandboxes()
    }

    /// Fails only when the command could not be started. Dropping the future kills the command.
    pub async fn run(&self, launch: Launch<'_>) -> anyhow::Result<CommandOutput> {
        let paths = &self.environment.paths;
        let login = self.environment.login().await;
        let reservation = self.queue.reserve_resources(launch.plan);
        let Some(_reservation) = launch.stop.run_until_cancelled(reservation).await else {
            return Ok(queue::build_stopped_output());
        };
        let (mut stdout, output) = Capture::open(launch.tail_bytes, launch.outputs.into())?;
        let (mut stderr, errors) = Capture::open(launch.tail_bytes, launch.outputs.into())?;
        let mut job = Job::new(self, &launch, login, output, errors)?;

        let (ending, exit_code) = tokio::select! {
            biased;
            () = launch.stop.cancelled() => (Ending::Stopped, KILLED),
            exit_code = job.run() => (Ending::Exited, exit_code?),
            () = tokio::time::sleep(launch.timeout) => (Ending::TimedOut, KILLED),
            never = stdout.follow() => match never {},
            never = stderr.follow() => match never {},
        };

        let setbacks = job.finish().await;
        let linger = if ending == Ending::Exited { LINGER_AFTER_EXIT } else { LINGER_AFTER_KILL };
        let masker = launch.masker.map(Arc::as_ref);
        let (mut stdout, mut stderr) =
            tokio::join!(stdout.finish(linger, masker), stderr.finish(linger, masker));
        for (copy_path, operand) in &setbacks.skipped.replaced_operands {
            stdout.text = stdout.text.replace(copy_path, operand);
            stderr.text = stderr.text.replace(copy_path, operand);
        }
        let report = notes::Report { launch: &launch, paths, ending, setbacks };
        Ok(CommandOutput {
            note: report.note(&stdout, &stderr),
            stdout: stdout.text,
            stderr: stderr.text,
            exit_code,
            ending,
            stdout_file: stdout.file,
            stderr_file: stderr.file,
        })
    }

    async fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| Sandbox::detect(&self.environment)).await
    }
}
