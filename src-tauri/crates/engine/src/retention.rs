//! Removes saved command output and received files once they are too old.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use deskmate_protocol::{Paths, Timestamp};

use crate::clock::MAX_RETENTION;
use crate::store::Store;

pub const OUTPUT_RETENTION: Duration = Duration::from_hours(24);

pub fn remove_expired_files(paths: &Paths, store: &Store) {
    let cutoff = store.get_expiry_cutoff(MAX_RETENTION);
    for directory in list_entries(&paths.inbox()).filter(|entry| is_expired(entry, cutoff)) {
        let _ = fs::remove_dir_all(directory.path());
    }
    let cutoff = store.get_expiry_cutoff(OUTPUT_RETENTION);
    for directory in list_entries(&paths.outputs()) {
        // A new directory is empty until its first file is created, and must stay.
        let is_directory_expired = is_expired(&directory, cutoff);
        for file in list_entries(&directory.path()).filter(|entry| is_expired(entry, cutoff)) {
            let _ = fs::remove_file(file.path());
        }
        if is_directory_expired {
            let _ = fs::remove_dir(directory.path());
        }
    }
}

fn list_entries(directory: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

fn is_expired(entry: &DirEntry, cutoff: Timestamp) -> bool {
    entry.metadata().is_ok_and(|metadata| metadata.mtime() < cutoff.0 / 1000)
}
