//! Waits for the last process of a bubblewrap sandbox to exit.

use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::unix::pipe::Receiver;
use tokio_util::sync::CancellationToken;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// `info_pipe` is bubblewrap's `--info-fd`. Returns at once if the sandbox was never created.
///
/// Any number of sandboxes can outlive their commands in the background, so after `command_ended`
/// this polls instead of holding a descriptor.
pub async fn wait_for_sandbox_exit(info_pipe: PipeReader, command_ended: &CancellationToken) {
    let Some(init_pid) = read_init_pid(info_pipe).await else { return };
    if let Some(Ok(())) = command_ended.run_until_cancelled(wait_on_pidfd(init_pid)).await {
        return;
    }
    while is_running(init_pid) {
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn read_init_pid(info_pipe: PipeReader) -> Option<Pid> {
    let mut json = Vec::new();
    Receiver::from_owned_fd(OwnedFd::from(info_pipe)).ok()?.read_to_end(&mut json).await.ok()?;
    let pid = serde_json::from_slice::<serde_json::Value>(&json).ok()?["child-pid"].as_u64()?;
    Pid::from_raw(pid.try_into().ok()?)
}

async fn wait_on_pidfd(pid: Pid) -> io::Result<()> {
    let pidfd = pidfd_open(pid, PidfdFlags::empty())?;
    // SAFETY: an `OwnedFd` stays open, and the same, for as long as it is owned.
    let pidfd = unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }?;
    pidfd.readable().await.map(drop)
}

/// A zombie is not running. A lack of descriptors must not pass for an exit, which would remove the
/// placeholders from under a live sandbox.
fn is_running(pid: Pid) -> bool {
    match pidfd_open(pid, PidfdFlags::empty()) {
        Ok(pidfd) => {
            poll(&mut [PollFd::new(&pidfd, PollFlags::IN)], Some(&Timespec::default())) != Ok(1)
        }
        Err(error) => matches!(error, Errno::MFILE | Errno::NFILE | Errno::NOMEM),
    }
}
