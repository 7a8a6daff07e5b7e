//! Keeps the start of a long stream in a private file, within limits of size. `retention`
//! removes the files that are too old.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskmate_protocol::random_token;
use deskmate_system::files::private_folder;

use crate::retention::OUTPUT_RETENTION;

pub const MAX_FILE_BYTES: u64 = 10 << 20;
pub const MAX_AGE: Duration = OUTPUT_RETENTION;
const MAX_TOTAL_BYTES: u64 = 200 << 20;

pub struct Saved {
    file: File,
    pub path: PathBuf,
    pub bytes: u64,
    full: bool,
}

impl Saved {
    pub fn create(folder: &Path) -> io::Result<Self> {
        folder.parent().into_iter().for_each(prune);
        private_folder(folder)?;
        let path = folder.join(format!("{}.txt", random_token()));
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        Ok(Self { file, path, bytes: 0, full: false })
    }

    /// Stops for good at the limit or when the disk is full, so the file never has a gap.
    pub fn append(&mut self, bytes: &[u8]) {
        if self.full {
            return;
        }
        let fitting = &bytes[..bytes.len().min((MAX_FILE_BYTES - self.bytes) as usize)];
        match self.file.write_all(fitting) {
            Ok(()) => self.bytes += fitting.len() as u64,
            Err(_) => self.full = true,
        }
        self.full |= self.bytes == MAX_FILE_BYTES;
    }
}

/// Removes the oldest files until one more would fit. `outputs` holds a directory for each
/// conversation.
pub fn prune(outputs: &Path) {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let list = |directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        list(outputs).flat_map(|directory| list(&directory.path())).filter_map(describe).collect();
    files.sort();
    let mut total = MAX_FILE_BYTES;
    for (_, bytes, path) in files.into_iter().rev() {
        total += bytes;
        if total > MAX_TOTAL_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn the_oldest_files_are_removed_above_the_size_limit() {
        let folder = tempfile::tempdir().unwrap();
        let create = |name: &str, bytes: u64, hours: u64| {
            fs::create_dir(folder.path().join(name)).unwrap();
            let file = File::create(folder.path().join(name).join("saved")).unwrap();
            file.set_len(bytes).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        };
        let is_kept = |name: &str| folder.path().join(name).join("saved").exists();

        create("older", MAX_TOTAL_BYTES / 2, 2);
        prune(folder.path());
        assert!(is_kept("older"));

        create("newer", MAX_TOTAL_BYTES / 2, 1);
        prune(folder.path());
        assert_eq!(["older", "newer"].map(is_kept), [false, true]);
    }
}
