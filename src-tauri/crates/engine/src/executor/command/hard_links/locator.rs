//! Finds every name of a file. That may take a whole disk, so the answers are kept.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use deskmate_policy::{Census, Link, Listing};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// By device and inode, and the time at which the file last gained or lost a name.
type Names = HashMap<((u64, u64), SystemTime), BTreeSet<PathBuf>>;

#[derive(Default)]
pub struct Locator(Mutex<Names>);

impl Locator {
    /// Looks in `likely` first, and only in directories that `may_list` accepts.
    pub fn names<'a>(
        &self,
        files: impl Iterator<Item = &'a Link>,
        likely: &[&Path],
        may_list: impl Fn(&Path) -> bool,
        stop: &CancellationToken,
    ) -> Vec<PathBuf> {
        let mut kept = std::mem::take(&mut *self.0.lock());
        let (mut names, mut unknown) = (Names::new(), Vec::new());
        for link in files {
            let holds = |names: &BTreeSet<PathBuf>| names.iter().all(|it| may_hold(it, link));
            match kept.remove_entry(&(link.file, link.settled)).filter(|(_, names)| holds(names)) {
                Some(known) => names.extend([known]),
                None => unknown.push(link),
            }
        }
        let began = SystemTime::now();
        names.extend(search(&unknown, likely, may_list, stop));
        let all = names.values().flatten().cloned().collect();
        names.retain(|(_, settled), _| *settled <= began && !stop.is_cancelled());
        *self.0.lock() = names;
        all
    }
}

/// Renaming a folder moves a name and leaves the file as it was.
fn may_hold(path: &Path, link: &Link) -> bool {
    let holds = |it: Metadata| (it.dev(), it.ino()) == link.file || Listing::is_closed(&it);
    fs::symlink_metadata(path).is_ok_and(holds)
}

/// Ends when all names are counted. Folders that cannot be listed stand in for any that are not.
fn search(
    files: &[&Link],
    likely: &[&Path],
    may_list: impl Fn(&Path) -> bool,
    stop: &CancellationToken,
) -> Names {
    let folders: BTreeSet<_> = files.iter().filter_map(|link| link.path.parent()).collect();
    let disks: HashMap<_, _> = folders.into_iter().filter_map(top_of_disk).collect();
    let roots = likely.iter().chain(disks.values()).map(PathBuf::from).collect();
    let is_on_disk =
        |path: &Path, metadata: &Metadata| disks.contains_key(&metadata.dev()) && may_list(path);
    let census = Census::default();
    let mut listings = census.below(roots, SystemTime::now(), is_on_disk);

    let mut found: HashMap<_, _> =
        files.iter().map(|link| (link.file, (link.settled, BTreeSet::new()))).collect();
    let mut missing: u64 = files.iter().map(|link| link.names).sum();
    let mut closed = Vec::new();
    while missing > 0 && !stop.is_cancelled() {
        let Some(listing) = listings.next() else { break };
        closed.extend(listing.closed.clone());
        for link in &listing.links {
            let is_new = found.get_mut(&link.file).is_some_and(|it| it.1.insert(link.path.clone()));
            missing = missing.saturating_sub(is_new.into());
        }
    }
    if missing > 0 {
        found.values_mut().for_each(|(_, names)| names.extend(closed.iter().cloned()));
    }
    found.into_iter().map(|(file, (settled, names))| ((file, settled), names)).collect()
}

fn top_of_disk(folder: &Path) -> Option<(u64, &Path)> {
    let disk_of = |path: &Path| path.metadata().ok().map(|it| it.dev());
    let disk = disk_of(folder)?;
    Some((disk, folder.ancestors().take_while(|it| disk_of(it) == Some(disk)).last()?))
}
