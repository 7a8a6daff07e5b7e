//! Confinement on macOS, where `sandbox-exec` applies a Seatbelt profile or runs nothing.

use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Context;
use deskmate_policy::Fence;
use deskmate_protocol::random_token;
use deskmate_system::Environment;
use deskmate_system::process::kill_marked_tree;
use rustix::process::Pid;
pub use tempfile::tempfile as nameless_file;

use super::child::Program;
use super::sandbox_health::{SandboxError, SandboxErrors};
use super::seatbelt::Profile;
use super::temporary_files::{install_mktemp_wrapper, redirect_temporary_files};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";
/// launchd adopts a daemon at once, and only this variable still tells which command started it.
const MARKER: &str = "DESKMATE_COMMAND";
const LEAVE_OUTER_SANDBOX: &str =
    "Seatbelt sandboxes do not nest: start Deskmate from Finder or Terminal, outside any sandbox.";

pub struct Sandbox {
    error: Option<SandboxError>,
}

/// The private temporary folder of a confined program.
pub type Scratch = tempfile::TempDir;

pub struct Lease(Scratch);

impl Lease {
    /// A profile names paths, so no change to a file can keep the command from starting.
    pub fn never_began(&self, _exit_code: i32) -> bool {
        false
    }

    /// Seatbelt can refuse a name, so no file ever has to be set aside.
    pub async fn end(self) -> Vec<PathBuf> {
        let _ = tokio::task::spawn_blocking(|| self.0.close()).await;
        Vec::new()
    }
}

impl Sandbox {
    /// Tries it out, since a process that is already in a sandbox cannot enter another.
    pub async fn detect(_environment: &Environment) -> Self {
        let mut probe = Program::probe();
        probe.wrap(
            Path::new(SANDBOX_EXEC),
            Profile::reading(Path::new("/var/empty"), &Fence::default()).into_options(),
        );
        let result = probe.succeeds().await.context("sandbox-exec failed");
        Self { error: result.err().map(|error| SandboxError::new(error, LEAVE_OUTER_SANDBOX)) }
    }

    pub fn get_errors(&self) -> SandboxErrors {
        SandboxErrors { reading: self.error.clone(), trusted: self.error.clone() }
    }

    pub fn fence(&self, program: &mut Program, fence: &Arc<Fence>) -> anyhow::Result<Scratch> {
        let (scratch, temporary) = give_scratch(program)?;
        program.wrap(Path::new(SANDBOX_EXEC), Profile::reading(&temporary, fence).into_options());
        Ok(scratch)
    }

    /// Seatbelt breaks queries, so the policy passes them `-n` instead.
    pub fn keep_offline(&self, _program: &mut Program) -> anyhow::Result<()> {
        anyhow::bail!("macOS cannot keep a query from the resolver")
    }

    pub fn trust(
        &self,
        program: &mut Program,
        folder: &Path,
        fence: &Fence,
    ) -> anyhow::Result<Lease> {
        let (scratch, temporary) = give_scratch(program)?;
        install_mktemp_wrapper(program, &temporary)?;
        let profile = Profile::trusted(folder, &temporary, fence);
        program.wrap(Path::new(SANDBOX_EXEC), profile.into_options());
        Ok(Lease(scratch))
    }
}

/// Seatbelt matches resolved paths, so that is returned too.
fn give_scratch(program: &mut Program) -> io::Result<(Scratch, PathBuf)> {
    let scratch = Scratch::with_prefix("deskmate-")?;
    let path = scratch.path().canonicalize()?;
    redirect_temporary_files(program, &path);
    Ok((scratch, path))
}

/// Stands for one command and all that it starts.
pub struct Tree {
    pub leader: Pid,
    marker: OsString,
}

impl Tree {
    pub fn kill(&self) {
        kill_marked_tree(self.leader.as_raw_pid().unsigned_abs(), Some(&self.marker));
    }
}

pub fn spawn(program: Program, [input, output, errors]: [BorrowedFd; 3]) -> io::Result<Tree> {
    let id = random_token();
    let mut command = Command::new(&program.path);
    if let Some((name, arguments)) = program.argv.split_first() {
        command.arg0(name).args(arguments);
    }
    command.env_clear().envs(&program.variables).env(MARKER, &id).current_dir(&program.folder);
    command.stdin(input.try_clone_to_owned()?);
    command.stdout(output.try_clone_to_owned()?).stderr(errors.try_clone_to_owned()?);
    let slot = program.slot;
    let prepare = move || {
        slot.as_ref().inspect(|slot| slot.enter());
        Ok(rustix::process::setsid().map(drop)?)
    };
    // SAFETY: these are plain system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(prepare) };
    Ok(Tree { leader: Pid::from_child(&command.spawn()?), marker: format!("{MARKER}={id}").into() })
}
