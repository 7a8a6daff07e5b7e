//! Documents that arrived in a chat, kept for a week where an agent's `read` can open them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::ensure;
use deskmate_protocol::{Paths, random_token};
use deskmate_system::files;

const MAX_NAME_BYTES: usize = 200;
/// A guest's file is refused if the inbox would then hold more than this.
const GUEST_QUOTA_BYTES: u64 = 500_000_000;

/// A path for `name` in a new directory of the inbox. Nothing is created.
pub fn choose_path(paths: &Paths, name: &str) -> PathBuf {
    let plain = name.replace(|character: char| character == '/' || character.is_control(), "_");
    // The end of a long name is kept, since that says what kind of file it is.
    let plain = plain[plain.ceil_char_boundary(plain.len().saturating_sub(MAX_NAME_BYTES))..]
        .trim_start_matches('.');
    paths.inbox().join(random_token()).join(if plain.is_empty() { "file" } else { plain })
}

pub fn save(path: &Path, data: &[u8]) -> io::Result<()> {
    files::private_folder(path.parent().expect("`choose_path` returns a path in a directory"))?;
    files::replace(path, data, 0o600)
}

pub fn check_guest_quota(paths: &Paths, byte_count: usize) -> anyhow::Result<()> {
    let list_entries = |directory: PathBuf| fs::read_dir(directory).into_iter().flatten().flatten();
    let files = list_entries(paths.inbox()).flat_map(|directory| list_entries(directory.path()));
    let used_bytes: u64 = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    ensure!(
        used_bytes + byte_count as u64 <= GUEST_QUOTA_BYTES,
        "Received files would exceed the limit of {} MB. An owner can delete some from Deskmate's \
         inbox directory.",
        GUEST_QUOTA_BYTES / 1_000_000
    );
    Ok(())
}
