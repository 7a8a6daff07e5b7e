//! Clears nearly every file with several names, such as a package from pnpm's store, with no look
//! at each file behind the fence: a folder's listing already gives the inodes in it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::{Census, Link, PrivateDirectories};
use crate::Fence;

/// What FUSE lists for an inode that it does not know.
const UNKNOWN_INODE: u64 = 0xffff_ffff;

/// It lives as long as the survey does.
#[derive(Default)]
pub(crate) struct Index(Mutex<Option<Inodes>>);

struct Inodes {
    fence: Fence,
    /// The disk of the file that it was made for, as a remote one is listed only for its own files.
    disk: u64,
    made: SystemTime,
    sorted: Vec<u64>,
}

impl Index {
    pub fn may_hide(
        &self,
        fence: Fence,
        private: &PrivateDirectories,
        file: &Link,
        home: &Path,
    ) -> bool {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.take_if(|it| it.fence != fence || it.disk != file.file.0 || it.made < file.settled);
        let Inodes { sorted, .. } =
            known.get_or_insert_with(|| Inodes::behind(fence, private, file, home));
        [file.file.1, UNKNOWN_INODE].iter().any(|inode| sorted.binary_search(inode).is_ok())
    }
}

impl Inodes {
    fn behind(fence: Fence, private: &PrivateDirectories, file: &Link, home: &Path) -> Self {
        let (made, mut listed) = (SystemTime::now(), HashMap::new());
        let hidden = fence
            .hidden
            .iter()
            .filter(|path| !private.contains(path) && may_exist(path, home, &mut listed));
        let present = Fence { hidden: hidden.cloned().collect(), ..fence.clone() };
        let (census, mut sorted) = (Census::of_inodes(), Vec::new());
        for listing in census.behind(&present, private, &[&file.path, home], made) {
            sorted.extend(listing.links.iter().map(|link| link.file.1));
            sorted.extend(&listing.inodes);
        }
        sorted.sort_unstable();
        Self { fence, disk: file.file.0, made, sorted }
    }
}

/// Most listed places are not there, which one listing of their folder shows for dozens at once.
fn may_exist<'a>(
    place: &'a Path,
    home: &Path,
    listed: &mut HashMap<&'a Path, Option<Vec<OsString>>>,
) -> bool {
    let (Some(folder), Some(name)) = (place.parent(), place.file_name()) else { return true };
    if !folder.starts_with(home) || !name.is_ascii() {
        return true;
    }
    if folder != home && !may_exist(folder, home, listed) {
        return false;
    }
    let list = || fs::read_dir(folder).ok()?.map(|entry| Some(entry.ok()?.file_name())).collect();
    let is_alike = |found: &OsString| found.eq_ignore_ascii_case(name) || !found.is_ascii();
    listed.entry(folder).or_insert_with(list).as_ref().is_none_or(|it| it.iter().any(is_alike))
}
