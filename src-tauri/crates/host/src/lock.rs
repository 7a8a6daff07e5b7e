//! The file lock that makes one engine per user, and the hand-over from a lower rank to a higher.
//!
//! A lock file that is deleted can be created and locked again by a second engine, so the home
//! directory is locked too.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use deskmate_mcp::call_once;
use deskmate_protocol::socket::{Call, CallResult};
use deskmate_protocol::{Paths, Rank, Status};
use deskmate_system::files::{self, get_file_id};
use tokio::time::{Instant, sleep, timeout};

const RETRY: Duration = Duration::from_millis(20);
/// How long the lock's holder may go without answering, as it does while it starts or stops.
const SILENCE: Duration = Duration::from_secs(30);

/// The kernel releases it when the process ends, however that happens.
pub struct Lock {
    file: File,
    /// `None` where a directory cannot be locked, as on NFS.
    home: Option<File>,
}

impl Lock {
    pub fn try_take(paths: &Paths) -> anyhow::Result<Option<Self>> {
        let home = match try_lock_home(paths) {
            Err(TryLockError::WouldBlock) => return Ok(None),
            home => home.ok(),
        };
        Ok(try_lock_file(paths)?.map(|file| Self { file, home }))
    }

    /// Whether the locked file is still the one that another process would open.
    pub fn is_current(&self, paths: &Paths) -> bool {
        is_at_path(&self.file, &paths.lock())
    }

    /// Locks whatever is now at the paths. Returns `false` if another process holds it.
    pub fn try_renew(&mut self, paths: &Paths) -> anyhow::Result<bool> {
        if self.home.as_ref().is_some_and(|home| !is_at_path(home, &paths.home)) {
            self.home = match try_lock_home(paths) {
                Err(TryLockError::WouldBlock) => return Ok(false),
                home => home.ok(),
            };
        }
        if !self.is_current(paths) {
            let Some(file) = try_lock_file(paths)? else { return Ok(false) };
            self.file = file;
        }
        Ok(true)
    }

    /// Takes the lock, from a lower rank if need be, or returns the status of the engine that stays.
    pub async fn take(paths: &Paths, rank: Rank) -> anyhow::Result<Result<Self, Status>> {
        let mut last_heard = Instant::now();
        loop {
            if let Some(lock) = Self::try_take(paths)? {
                return Ok(Ok(lock));
            }
            if let Some(status) = running_engine(paths).await {
                if status.host >= rank {
                    return Ok(Err(status));
                }
                last_heard = Instant::now();
                let _ = call_once(paths, Call::HandOver(rank)).await;
            }
            ensure!(last_heard.elapsed() < SILENCE, stuck(paths));
            sleep(RETRY).await;
        }
    }
}

/// Returns once the engine that has displaced or outranked this process is gone.
pub async fn wait_for_turn(paths: &Paths) -> anyhow::Result<()> {
    // Just after a hand-over the lock is free for a moment, and it is the successor's to take.
    let successor = async {
        while running_engine(paths).await.is_none() {
            sleep(RETRY).await;
        }
    };
    let _ = timeout(Duration::from_secs(5), successor).await;
    let paths = paths.clone();
    tokio::task::spawn_blocking(move || {
        // The home directory comes first, so that a deleted lock file is left to its engine.
        let _home = File::open(&paths.home).and_then(|home| home.lock().map(|()| home));
        Ok(open(&paths)?.lock()?)
    })
    .await?
}

/// Whether an engine runs, starts or stops, even if its socket and its lock file are deleted.
pub fn is_engine_locked(paths: &Paths) -> bool {
    let is_blocked = |home: File| matches!(home.try_lock_shared(), Err(TryLockError::WouldBlock));
    File::open(&paths.home).is_ok_and(is_blocked)
}

pub fn stuck(paths: &Paths) -> String {
    format!(
        "Another Deskmate holds the lock but does not answer. Find it with `lsof {} {}` and end it.",
        paths.lock().display(),
        paths.home.display()
    )
}

fn try_lock_home(paths: &Paths) -> Result<File, TryLockError> {
    let home = File::open(&paths.home).map_err(TryLockError::Error)?;
    home.try_lock().map(|()| home)
}

fn try_lock_file(paths: &Paths) -> anyhow::Result<Option<File>> {
    let file = open(paths)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).context("Cannot lock the engine's lock file"),
    }
}

fn is_at_path(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|file| get_file_id(path) == Some((file.dev(), file.ino())))
}

async fn running_engine(paths: &Paths) -> Option<Status> {
    match timeout(SILENCE, call_once(paths, Call::Status)).await {
        Ok(Ok(CallResult::Status(status))) => Some(status),
        _ => None,
    }
}

fn open(paths: &Paths) -> anyhow::Result<File> {
    files::private_folder(&paths.runtime)
        .and_then(|()| File::options().create(true).append(true).mode(0o600).open(paths.lock()))
        .with_context(|| {
            format!(
                "Cannot create {}. Check that your home folder is writable",
                paths.lock().display()
            )
        })
}
