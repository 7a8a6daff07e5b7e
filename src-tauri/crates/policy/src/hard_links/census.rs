//! Lists the files with several names below some folders. Nothing indexes a file's names, so each
//! file has to be looked at.
//!
//! Far down in a large tree, a folder that held no such file and has not changed is not read again
//! for a while. A new name always shows, as it changes its folder. The old name shows once the
//! caller asks for listings made since then.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::PrivateDirectories;
use crate::Fence;

/// Below each root, this many of the nearest entries are always read anew.
const ALWAYS_READ: usize = 2000;
/// The coarsest clock that a file system keeps.
const TICK: Duration = Duration::from_secs(2);
/// What is linked in these is a package or a commit that a tool shares between projects.
pub(super) const SHARED_BY_TOOLS: [&str; 3] = ["node_modules", "site-packages", ".git/objects"];

/// One name of a file that has several.
#[derive(Clone, Debug)]
pub struct Link {
    pub path: PathBuf,
    /// Device and inode.
    pub file: (u64, u64),
    pub names: u64,
    pub owner_uid: u32,
    /// No listing made from this time on misses one of the names.
    pub settled: SystemTime,
}

impl Link {
    pub fn of(path: impl FnOnce() -> PathBuf, file: &Metadata) -> Option<Self> {
        (file.is_file() && file.nlink() > 1).then(|| Self {
            path: path(),
            file: (file.dev(), file.ino()),
            names: file.nlink(),
            owner_uid: file.uid(),
            settled: settled(file),
        })
    }
}

/// What one folder holds.
#[derive(Clone, Default)]
pub struct Listing {
    pub entries: usize,
    pub links: Vec<Link>,
    /// In place of `links`, from [`Census::of_inodes`].
    pub(super) inodes: Vec<u64>,
    pub has_symlink: bool,
    /// The folder itself, if its mode keeps its owner from looking through it.
    pub closed: Option<PathBuf>,
    /// When it was made, if it is kept for later.
    pub kept_since: Option<SystemTime>,
    folders: Vec<PathBuf>,
    stamp: Option<(u64, u64, SystemTime)>,
}

impl Listing {
    pub fn is_closed(folder: &Metadata) -> bool {
        folder.is_dir() && folder.mode() & 0o500 != 0o500
    }
}

#[derive(Default)]
pub struct Census {
    kept: Mutex<HashMap<PathBuf, Arc<Listing>>>,
    only_inodes: bool,
}

impl Census {
    /// Many times quicker, as it looks at no file.
    pub(super) fn of_inodes() -> Self {
        Self { only_inodes: true, ..Self::default() }
    }

    /// Goes into each folder that `enters` accepts, following no link. No listing is older than
    /// `since`.
    pub fn below(
        &self,
        roots: Vec<PathBuf>,
        since: SystemTime,
        enters: impl Fn(&Path, &Metadata) -> bool,
    ) -> impl Iterator<Item = Arc<Listing>> {
        let (mut roots, mut pending) = (roots.into_iter(), VecDeque::new());
        let (mut seen, mut entries) = (HashSet::new(), 0);
        std::iter::from_fn(move || {
            loop {
                let path = pending.pop_front().or_else(|| roots.next().inspect(|_| entries = 0))?;
                let Ok(found) = fs::symlink_metadata(&path) else { continue };
                if !found.is_dir() {
                    let links = Link::of(|| path, &found).into_iter().collect();
                    return Some(Arc::new(Listing { links, ..Listing::default() }));
                }
                if enters(&path, &found)
                    && !is_in_cloud(&found)
                    && seen.insert((found.dev(), found.ino()))
                {
                    let listing = match self.only_inodes || entries < ALWAYS_READ {
                        true => Arc::new(self.read(&path, &found)),
                        false => self.recall(path, &found, since),
                    };
                    entries += listing.entries;
                    pending.extend(listing.folders.iter().cloned());
                    return Some(listing);
                }
            }
        })
    }

    /// The hidden paths outside `private`. Of those on another machine, such as Windows under WSL2,
    /// only the ones on the same file system as a path in `near`.
    pub fn behind<'a>(
        &'a self,
        fence: &'a Fence,
        private: &'a PrivateDirectories,
        near: &[&Path],
        since: SystemTime,
    ) -> impl Iterator<Item = Arc<Listing>> + use<'a> {
        let near: Vec<u64> = near.iter().filter_map(|it| Some(it.metadata().ok()?.dev())).collect();
        let roots = (fence.hidden.iter())
            .filter(|path| !fence.application_data.contains(path) && !private.contains(path));
        self.below(roots.cloned().collect(), since, move |path, folder| {
            let is_root = || fence.hidden.iter().any(|it| it == path);
            let is_left_out = SHARED_BY_TOOLS.iter().any(|name| path.ends_with(name))
                || fence.opened.iter().any(|it| it == path);
            (!is_left_out || is_root())
                && !private.contains(path)
                && (near.contains(&folder.dev()) || !is_remote(path))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.kept().is_empty()
    }

    pub fn forget_before(&self, time: SystemTime) {
        let mut kept = self.kept();
        kept.retain(|_, listing| listing.kept_since >= Some(time));
        kept.shrink_to_fit();
    }

    fn recall(&self, path: PathBuf, folder: &Metadata, since: SystemTime) -> Arc<Listing> {
        let stamp = Some((folder.dev(), folder.ino(), settled(folder)));
        let known = self.kept().get(&path).cloned();
        if let Some(known) = known.filter(|it| it.stamp == stamp && it.kept_since >= Some(since)) {
            return known;
        }
        let (now, listing) = (SystemTime::now(), self.read(&path, folder));
        if listing.links.is_empty() && now >= settled(folder) {
            let kept = Listing { kept_since: Some(now), stamp, ..listing.clone() };
            self.kept().insert(path, Arc::new(kept));
        } else {
            self.kept().remove(&path);
        }
        Arc::new(listing)
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<PathBuf, Arc<Listing>>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(&self, path: &Path, folder: &Metadata) -> Listing {
        let closed = Listing::is_closed(folder).then(|| path.to_owned());
        let mut listing = Listing { closed, ..Listing::default() };
        for entry in fs::read_dir(path).into_iter().flatten().map_while(Result::ok) {
            listing.entries += 1;
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => listing.folders.push(entry.path()),
                Ok(kind) if kind.is_symlink() => listing.has_symlink = true,
                _ if self.only_inodes => listing.inodes.push(entry.ino()),
                _ => {
                    let link =
                        entry.metadata().ok().and_then(|file| Link::of(|| entry.path(), &file));
                    listing.links.extend(link);
                }
            }
        }
        listing
    }
}

/// Gaining or losing a name sets a file's change time, and that of its folder.
fn settled(file: &Metadata) -> SystemTime {
    let changed = Duration::new(file.ctime().clamp(0, 1 << 40) as u64, file.ctime_nsec() as u32);
    UNIX_EPOCH + changed + TICK
}

fn is_remote(folder: &Path) -> bool {
    let Ok(system) = rustix::fs::statfs(folder) else { return false };
    // 9P, NFS, CIFS and SMB2, as `linux/magic.h` numbers them.
    #[cfg(target_os = "linux")]
    return [0x0102_1997, 0x6969, 0xFF53_4D42, 0xFE53_4D42].contains(&(system.f_type as u32));
    #[cfg(target_os = "macos")]
    return system.f_flags & libc::MNT_LOCAL as u32 == 0;
}

/// Listing such a folder would download it.
#[cfg(target_os = "macos")]
fn is_in_cloud(folder: &Metadata) -> bool {
    const SF_DATALESS: u32 = 0x4000_0000;
    std::os::macos::fs::MetadataExt::st_flags(folder) & SF_DATALESS != 0
}

#[cfg(not(target_os = "macos"))]
fn is_in_cloud(_folder: &Metadata) -> bool {
    false
}
