//! A started program. It leads its own session, so it has no terminal, and it is never left
//! running or unreaped by accident.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use deskmate_system::Variables;
use rustix::process::{Pid, WaitOptions, waitpid};
use tokio::signal::unix::{SignalKind, signal};

use super::platform::{self, Tree};
use super::watchdog::Slot;

const MAX_PROBE_STDERR_BYTES: usize = 500;

pub struct Program {
    pub path: PathBuf,
    /// With the program's name first.
    pub argv: Vec<OsString>,
    pub variables: Variables,
    pub folder: PathBuf,
    /// Its place on the list of what a crash of the engine must end.
    pub slot: Option<Slot>,
    #[cfg(target_os = "linux")]
    pub restraint: platform::Restraint,
}

impl Program {
    pub fn new(path: &Path, argv: Vec<OsString>, mut variables: Variables, folder: &Path) -> Self {
        variables.insert("PWD".into(), folder.into());
        Self {
            path: path.to_owned(),
            argv,
            variables,
            folder: folder.to_owned(),
            slot: None,
            #[cfg(target_os = "linux")]
            restraint: platform::Restraint::None,
        }
    }

    pub fn script(shell: &Path, text: &str, variables: Variables, folder: &Path) -> Self {
        Self::new(shell, vec![shell.into(), "-c".into(), text.into()], variables, folder)
    }

    /// Does nothing, to show whether a sandbox can be entered.
    pub fn probe() -> Self {
        Self::script(Path::new("/bin/sh"), ":", Variables::new(), Path::new("/"))
    }

    /// Has `wrapper` run this program.
    pub fn wrap(&mut self, wrapper: &Path, options: Vec<OsString>) {
        let inner = std::mem::replace(&mut self.path, wrapper.to_owned());
        let start = [wrapper.into()].into_iter().chain(options).chain(["--".into(), inner.into()]);
        self.argv.splice(..self.argv.len().min(1), start);
    }

    /// The error quotes the start of the program's stderr, which names the cause.
    pub async fn succeeds(self) -> io::Result<()> {
        let (null, (stderr_reader, stderr_writer)) = (open_null()?, io::pipe()?);
        let streams = [null.as_fd(), null.as_fd(), stderr_writer.as_fd()];
        let exit_code = Child::spawn(self, streams)?.wait().await?;
        if exit_code == 0 {
            return Ok(());
        }
        rustix::io::ioctl_fionbio(&stderr_reader, true)?;
        let mut buffer = [0; MAX_PROBE_STDERR_BYTES];
        let byte_count = rustix::io::read(&stderr_reader, &mut buffer).unwrap_or(0);
        let stderr = String::from_utf8_lossy(&buffer[..byte_count]);
        let message = format!("the probe exited with code {exit_code}");
        Err(io::Error::other(match stderr.trim() {
            "" => message,
            stderr => format!("{message}: {}", stderr.replace('\n', " ")),
        }))
    }
}

/// Dropping it before its end kills all that it started.
pub struct Child {
    tree: Tree,
    reaped: bool,
}

impl Child {
    /// `streams` become its input, output and errors.
    pub fn spawn(program: Program, streams: [BorrowedFd; 3]) -> io::Result<Self> {
        Ok(Self { tree: platform::spawn(program, streams)?, reaped: false })
    }

    fn pid(&self) -> Pid {
        self.tree.leader
    }

    /// The exit code, as a shell reports it.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let mut endings = signal(SignalKind::child())?;
        loop {
            if let Some((_, status)) = waitpid(Some(self.pid()), WaitOptions::NOHANG)? {
                self.reaped = true;
                let by_signal = 128 + status.terminating_signal().unwrap_or_default();
                return Ok(status.exit_status().unwrap_or(by_signal));
            }
            endings.recv().await;
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.reaped {
            self.tree.kill();
            let pid = self.pid();
            // A process that is stuck on a disk, or that belongs to root, may take any time to end.
            let reap =
                move || rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
            let _ = std::thread::Builder::new().spawn(reap);
        }
    }
}

pub fn open_null() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/null")
}

/// A script of our own that has to outlast the engine, and so is deaf to the engine's Ctrl-C.
pub fn helper(script: &str) -> Command {
    use std::os::unix::process::CommandExt;

    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).current_dir("/").process_group(0);
    command.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin");
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}
