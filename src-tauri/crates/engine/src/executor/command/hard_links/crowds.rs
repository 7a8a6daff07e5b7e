//! Shortens a long list of files, as each costs a mount or a rule.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const MAX_PLACES: usize = 100;
const CROWD: usize = 10;

/// Puts a folder in the place of a crowd of files below it, the deepest first.
pub fn gather<'a>(files: impl Iterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let mut places: Vec<&[u8]> = files.map(|path| path.as_os_str().as_bytes()).collect();
    places.sort_unstable();
    places.dedup();
    let mut depth = places.iter().map(|place| slashes(place).count()).max().unwrap_or_default();
    while places.len() > MAX_PLACES && depth > 1 {
        depth -= 1;
        let folders: Vec<_> = places.iter().map(|it| (cut(it, depth), *it)).collect();
        places.clear();
        for group in folders.chunk_by(|one, next| one.0 == next.0) {
            match group.len() < CROWD {
                true => places.extend(group.iter().map(|(_, place)| place)),
                false => places.push(group[0].0),
            }
        }
    }
    places.into_iter().map(|place| OsStr::from_bytes(place).into()).collect()
}

/// The first `depth` names of an absolute path.
fn cut(path: &[u8], depth: usize) -> &[u8] {
    &path[..slashes(path).nth(depth).unwrap_or(path.len())]
}

fn slashes(path: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'/', path)
}
