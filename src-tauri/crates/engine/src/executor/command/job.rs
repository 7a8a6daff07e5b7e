//! Turns a plan into processes.

mod stage;
mod steps;
mod streams;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use deskmate_policy::{Fence, Plan};
use deskmate_system::Variables;
use parking_lot::Mutex;

use super::child::{Child, Program, open_null};
use super::platform::Lease;
use super::{Launch, Runner, reads, variables};
use crate::blocking::blocking;

const UNCONFINED: &str =
    "The command could not be confined, so it did not run. Set full_access to ask for approval";

/// A sandbox fails to start if a file that it hides is replaced just then, as agent CLIs do with
/// theirs all the time.
const SANDBOX_ATTEMPTS: usize = 8;

pub struct Job<'a> {
    runner: &'a Runner,
    launch: &'a Launch<'a>,
    login: &'a Variables,
    output: PipeWriter,
    errors: PipeWriter,
    null: File,
    lease: Option<Lease>,
    skipped: Mutex<Skipped>,
}

/// Where the command may have met its confinement.
pub struct Setbacks {
    pub skipped: Skipped,
    pub set_aside: Vec<PathBuf>,
}

/// What the fenced programs of a command could not read.
#[derive(Default)]
pub struct Skipped {
    pub paths: BTreeSet<PathBuf>,
    /// Whether a program failed that opens files which Deskmate cannot list beforehand.
    pub has_unknown_paths: bool,
    /// The path of each masked copy that a program read, with the operand that it replaced.
    pub replaced_operands: Vec<(String, String)>,
}

impl<'a> Job<'a> {
    pub fn new(
        runner: &'a Runner,
        launch: &'a Launch<'a>,
        login: &'a Variables,
        output: PipeWriter,
        errors: PipeWriter,
    ) -> io::Result<Self> {
        let (null, skipped) = (open_null()?, Mutex::default());
        Ok(Self { runner, launch, login, output, errors, null, lease: None, skipped })
    }

    /// Gives the exit code. Dropping the future kills what still runs.
    pub async fn run(&mut self) -> anyhow::Result<i32> {
        let Launch { shell, text, folder, plan, masker, stop, .. } = *self.launch;
        match plan {
            Plan::Checked { script, fence } => steps::run(self, script, fence).await,
            Plan::Full => {
                if let Some(masker) = masker {
                    let paths = &self.runner.environment.paths;
                    blocking(|| reads::learn_entered_projects(masker, text, folder, paths));
                }
                self.run_alone(Program::script(
                    shell,
                    text,
                    variables::approved(self.login),
                    folder,
                ))
                .await
            }
            Plan::Trusted { folder: trusted, fence } => {
                if let Some(masker) = masker {
                    blocking(|| reads::learn_project(masker, text, trusted, fence, stop));
                }
                let fence =
                    &self.runner.hard_links.tighten(fence, &[], Some(trusted), folder).await?;
                for _ in 1..SANDBOX_ATTEMPTS {
                    let exit_code = self.run_trusted(trusted, fence).await?;
                    match self.lease.take_if(|lease| lease.never_began(exit_code)) {
                        Some(lease) => drop(lease.end().await),
                        None => return Ok(exit_code),
                    }
                }
                self.run_trusted(trusted, fence).await
            }
        }
    }

    async fn run_trusted(&mut self, trusted: &Path, fence: &Fence) -> anyhow::Result<i32> {
        let Launch { shell, text, folder, .. } = *self.launch;
        let mut program = Program::script(shell, text, variables::trusted(self.login), folder);
        check_folder(folder)?;
        let lease = self.runner.sandbox().await.trust(&mut program, trusted, fence);
        self.lease = Some(lease.context(UNCONFINED)?);
        self.run_alone(program).await
    }

    async fn run_alone(&self, program: Program) -> anyhow::Result<i32> {
        self.run_program(program, self.streams()).await
    }

    fn streams(&self) -> [BorrowedFd<'_>; 3] {
        [self.null.as_fd(), self.output.as_fd(), self.errors.as_fd()]
    }

    /// Closes our ends of the streams.
    pub async fn finish(self) -> Setbacks {
        let set_aside = match self.lease {
            Some(lease) => lease.end().await,
            None => Vec::new(),
        };
        Setbacks { skipped: self.skipped.into_inner(), set_aside }
    }

    async fn run_program(
        &self,
        mut program: Program,
        streams: [BorrowedFd<'_>; 3],
    ) -> anyhow::Result<i32> {
        let (path, folder) = (program.path.clone(), program.folder.clone());
        let watch = self.runner.watchdog.watch();
        program.slot = watch.as_ref().map(|watch| watch.slot.clone());
        match Child::spawn(program, streams) {
            Ok(mut child) => Ok(child.wait().await?),
            Err(error) => check_folder(&folder).and(Err(start_failure(&path, &error))),
        }
    }
}

fn check_folder(folder: &Path) -> anyhow::Result<()> {
    folder.join(".").metadata().map(drop).map_err(|error| {
        anyhow!(
            "The working folder {} cannot be entered: {error}. Create it, or choose another with \
             WORKING_DIR or /cd.",
            folder.display()
        )
    })
}

fn start_failure(program: &Path, error: &io::Error) -> anyhow::Error {
    let cure = match error.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            "The command is too long for this system. Write it to a file and run that."
        }
        _ => "Check that it is installed and can be run. LOCAL_BRIDGE_SHELL names the shell.",
    };
    anyhow!("{} could not be started: {error}. {cure}", program.display())
}
