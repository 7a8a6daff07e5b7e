//! A file that reserves disk space. It shrinks when the disk is full, so that the journal, the
//! outbox and an agent can still write, and is allocated again once there is free space.
//!
//! It is released in parts, since the program that filled the disk may take each part at once.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::ErrorCode;
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

const RESERVE_BYTES: u64 = 32 << 20;
/// The free space at which the reserve is allocated again.
pub const REFILL_FREE_BYTES: u64 = 2 * RESERVE_BYTES;
/// With less free space than this, the disk counts as full.
const MIN_FREE_BYTES: u64 = 1 << 20;
/// Released ahead of a write, also for agents and sandboxes. The last such part is kept for retries.
const HEADROOM_BYTES: u64 = 8 << 20;
/// Released for each retry of a failed database write.
const RETRY_BYTES: u64 = 256 << 10;

pub struct Reserve {
    path: PathBuf,
    resizing: Mutex<()>,
    is_disk_full: AtomicBool,
}

impl Reserve {
    pub fn new(path: PathBuf) -> Self {
        Self { path, resizing: Mutex::default(), is_disk_full: AtomicBool::new(false) }
    }

    /// As of the last [`Self::refill`].
    pub fn is_disk_full(&self) -> bool {
        self.is_disk_full.load(Ordering::Relaxed)
    }

    pub fn ensure_headroom(&self) {
        if self.get_free_bytes() < MIN_FREE_BYTES {
            self.release(HEADROOM_BYTES, HEADROOM_BYTES);
        }
    }

    /// Repeats `write` for as long as it fails for lack of space and the reserve has some left.
    pub fn retry_write<T>(
        &self,
        mut write: impl FnMut() -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        // SQLite reports an exceeded quota, and ENOSPC on its shared memory file, as I/O errors.
        let is_out_of_space = |error: &rusqlite::Error| {
            matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)
            )
        };
        loop {
            match write() {
                Err(error) if is_out_of_space(&error) && self.release(RETRY_BYTES, 0) => {}
                result => return result,
            }
        }
    }

    /// Allocates what was released if there is space for it. Returns whether
    /// [`Self::is_disk_full`] changed.
    pub fn refill(&self) -> bool {
        let _resizing = self.resizing.lock();
        let free_bytes = self.get_free_bytes();
        let is_full = if self.path.metadata().is_ok_and(|file| file.len() == RESERVE_BYTES) {
            free_bytes < MIN_FREE_BYTES
        } else {
            free_bytes < REFILL_FREE_BYTES
                || self.allocate().is_err_and(|error| {
                    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
                })
        };
        self.is_disk_full.swap(is_full, Ordering::Relaxed) != is_full
    }

    fn allocate(&self) -> io::Result<()> {
        let mut options = File::options();
        let mut file = options.write(true).create(true).mode(0o600).open(&self.path)?;
        let previous_bytes = file.metadata()?.len();
        let allocated = match fallocate(&file, FallocateFlags::empty(), 0, RESERVE_BYTES) {
            Ok(()) if file.metadata()?.blocks() * 512 >= RESERVE_BYTES => Ok(()),
            // A file system that cannot preallocate, such as ZFS, may also compress zeros away.
            Ok(()) | Err(Errno::OPNOTSUPP) => File::open("/dev/urandom")
                .and_then(|random| io::copy(&mut random.take(RESERVE_BYTES), &mut file))
                .map(drop),
            Err(error) => Err(error.into()),
        };
        allocated.inspect_err(|_| drop(file.set_len(previous_bytes)))
    }

    /// Shrinks the file by `bytes`, but not below `min_bytes`. Returns whether it shrank.
    fn release(&self, bytes: u64, min_bytes: u64) -> bool {
        let _resizing = self.resizing.lock();
        let Ok(file) = File::options().write(true).open(&self.path) else { return false };
        let current_bytes = file.metadata().map_or(0, |metadata| metadata.len());
        let remaining_bytes = current_bytes.saturating_sub(bytes).max(min_bytes);
        remaining_bytes < current_bytes && file.set_len(remaining_bytes).is_ok()
    }

    /// `u64::MAX` where the file system does not report it.
    fn get_free_bytes(&self) -> u64 {
        match self.path.parent().map(rustix::fs::statvfs) {
            Some(Ok(disk)) if disk.f_blocks > 0 => disk.f_bavail.saturating_mul(disk.f_frsize),
            _ => u64::MAX,
        }
    }
}
