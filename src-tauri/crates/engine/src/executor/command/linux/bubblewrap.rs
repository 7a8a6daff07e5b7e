//! Runs any command so that it can change one folder and nothing else. Read-only mounts hold modes
//! and times too, which Landlock cannot do while it leaves them free in the folder.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader, Seek};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use deskmate_policy::Fence;
use deskmate_system::Environment;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::mounts::{Mounts, TEMPORARY};
use super::placeholders::{Claim, Placeholders};
use super::sandbox_exit::wait_for_sandbox_exit;
use super::{Restraint, aliases, diagnosis, inside, nameless_file, seccomp};
use crate::executor::command::child::Program;
use crate::executor::command::sandbox_health::SandboxError;
use crate::executor::command::variables::use_temporary_folder;

const ISOLATION: &str = "--unshare-all --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";
/// A sandbox ends just after its command, unless something was left in the background.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Bubblewrap {
    program: PathBuf,
    /// The `deskmate` program, which every sandbox starts with.
    entrance: PathBuf,
    filter: Vec<u8>,
    placeholders: Placeholders,
}

/// Tidies up after one sandbox, when its last process has ended.
pub struct Lease {
    tidying: JoinHandle<Vec<PathBuf>>,
    status: File,
    _command_ended: DropGuard,
}

impl Lease {
    /// Whether bubblewrap gave up while it laid out the sandbox. It reports an exit code only for
    /// a command that has begun, and exits with 1 for a failure of its own.
    pub fn never_began(&self, exit_code: i32) -> bool {
        let status = || (&self.status).rewind().and_then(|()| io::read_to_string(&self.status));
        exit_code == 1 && status().is_ok_and(|status| !status.contains("exit-code"))
    }

    /// Returns the new names of files that the command should not have created.
    pub async fn end(self) -> Vec<PathBuf> {
        tokio::time::timeout(PATIENCE, self.tidying)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default()
    }
}

impl Bubblewrap {
    pub async fn detect(environment: &Environment) -> Result<Self, SandboxError> {
        let program = (find_bubblewrap(environment).await)
            .map_err(|error| SandboxError::new(error, diagnosis::INSTALL_BUBBLEWRAP))?;
        let entrance = (find_entrance(environment).await)
            .map_err(|error| SandboxError::new(error, diagnosis::INSTALL_CLI))?;
        (Self::probe(program, entrance).await)
            .map_err(|error| SandboxError::new(error, diagnosis::find_namespace_remediation()))
    }

    async fn probe(program: PathBuf, entrance: PathBuf) -> anyhow::Result<Self> {
        let filter = seccomp::for_trusted()?.into_iter().flat_map(|step| {
            [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
        });
        let bubblewrap = Self {
            program,
            entrance,
            filter: filter.collect(),
            placeholders: Placeholders::default(),
        };

        let mut probe = Program::probe();
        let fence = Fence::default();
        let mounts = Mounts::new(Path::new(TEMPORARY), &fence, &[]);
        let (report, _) = bubblewrap.wrap(&mut probe, &mounts, &fence)?;
        // No watchdog knows of the probe. If the engine died and left its report with no reader,
        // bubblewrap would die too, and its child would wait for it for ever.
        if let Restraint::Wrapped { inherited, .. } = &mut probe.restraint {
            inherited.push(report.into());
        }
        probe.succeeds().await.context("bubblewrap failed")?;
        Ok(bubblewrap)
    }

    pub fn confine(
        &self,
        program: &mut Program,
        folder: &Path,
        fence: &Fence,
    ) -> anyhow::Result<Lease> {
        let (wide, _) = aliases::widen(fence)?;
        let mut mounts = Mounts::new(folder, &wide, &needed_places(program));
        let mut claim = Claim::new(&self.placeholders);
        let protected =
            fence.read_only.iter().try_for_each(|path| claim.protect(path, &mut mounts));
        use_temporary_folder(&mut program.variables, Path::new(TEMPORARY));
        match protected.and_then(|()| Ok(self.wrap(program, &mounts, &wide)?)) {
            Ok((report, status)) => {
                let command_ended = CancellationToken::new();
                let _command_ended = command_ended.clone().drop_guard();
                let tidying = tokio::spawn(async move {
                    wait_for_sandbox_exit(report, &command_ended).await;
                    claim.release()
                });
                Ok(Lease { tidying, status, _command_ended })
            }
            Err(error) => {
                claim.release();
                Err(error)
            }
        }
    }

    /// Returns the pipe on which bubblewrap names the sandbox's first process, and the file in
    /// which it says how the command ended.
    fn wrap(
        &self,
        program: &mut Program,
        mounts: &Mounts,
        fence: &Fence,
    ) -> io::Result<(PipeReader, File)> {
        inside::wrap(program, mounts, fence);
        let filter = nameless_file()?;
        filter.write_all_at(&self.filter, 0)?;
        let (report, reporter) = io::pipe()?;
        let status = nameless_file()?;
        let inherited: Vec<OwnedFd> =
            vec![filter.into(), reporter.into(), status.try_clone()?.into()];
        let [seccomp, info, json] = [0, 1, 2].map(|at| inherited[at].as_raw_fd());
        let descriptors = format!("--seccomp {seccomp} --info-fd {info} --json-status-fd {json}");
        let options = ISOLATION.split(' ').chain(descriptors.split(' ')).map(OsString::from);
        let mut unused_numbers = (3..).filter(|number| ![seccomp, info, json].contains(number));
        let mut empty_inputs = Vec::new();
        let mounts = mounts.options(|| {
            *empty_inputs.push_mut(unused_numbers.next().expect("the range is unbounded"))
        });
        let entrance = ["--ro-bind".into(), self.entrance.clone().into(), inside::ENTRANCE.into()];
        let folder = ["--chdir".into(), program.folder.clone().into()];
        program.wrap(&self.program, options.chain(entrance).chain(mounts).chain(folder).collect());
        program.restraint = Restraint::Wrapped { inherited, empty_inputs };
        Ok((report, status))
    }
}

async fn find_bubblewrap(environment: &Environment) -> anyhow::Result<PathBuf> {
    let program = environment.find_program("bwrap").await;
    let program = program.context("bubblewrap is not installed")?.canonicalize()?;
    // A command could swap a copy of the user's own for one that confines nothing.
    ensure!(program.metadata()?.uid() == 0, "{} does not belong to root", program.display());
    Ok(program)
}

async fn find_entrance(environment: &Environment) -> anyhow::Result<PathBuf> {
    let executable = std::env::current_exe()?;
    let entrance =
        if environment.is_cli { executable } else { executable.with_file_name("deskmate") };
    match entrance.exists() {
        true => Ok(entrance),
        false => environment.find_program("deskmate").await.context("deskmate is missing"),
    }
}

/// The command's folder, its home, its shell and its toolchains.
fn needed_places(program: &Program) -> Vec<PathBuf> {
    let variables = program.variables.iter().filter(|(name, _)| *name != OsStr::new("TMPDIR"));
    let named = variables.flat_map(|(_, value)| std::env::split_paths(value));
    named.chain([program.path.clone()]).filter(|path| path.starts_with(TEMPORARY)).collect()
}
