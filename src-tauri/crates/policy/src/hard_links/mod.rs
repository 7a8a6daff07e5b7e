//! Finds the other names of a file. A write through one name changes it under all of them, and a
//! read through one shows what all of them hold.

mod census;
mod index;
mod privacy;

use std::collections::HashSet;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use census::{Census, Link, Listing};
pub(crate) use index::Index;
pub use privacy::PrivateDirectories;

use crate::owner_rules::Verdict;
use crate::resolve::{Route, identity, within};
use crate::rights::{Obstacle, Rights};
use crate::walk::walk;

/// Past this many entries the other names count as not found.
const MAX_ENTRIES_SEEN: usize = 50_000;

pub(crate) type Names = Vec<Link>;

/// `None` unless `path` is a file with several names.
fn get_link(path: &Path) -> Option<Link> {
    Link::of(|| path.to_owned(), &path.metadata().ok()?)
}

/// What guards this file under a name that it has behind the fence.
pub(crate) fn obstacle(rights: &Rights, path: &Path) -> Option<Obstacle> {
    let file = get_link(path)?;
    let private = PrivateDirectories::detect(&rights.places.homes[0]);
    find_hidden_name(rights, &private, &file).or_else(|| {
        let top = find_free_root(rights, path).unwrap_or(&rights.places.homes[0]);
        let is_readable = |name: &Route| rights.obstacle(name).is_none();
        let is_suspect = private.may_share_file(&file)
            && !has_all_names_below(top, &private, &file, is_readable);
        is_suspect.then(|| {
            let path = rights.show(path);
            Obstacle::Asks(format!("{path} has a hard link that may be in a protected folder."))
        })
    })
}

fn find_hidden_name(
    rights: &Rights,
    private: &PrivateDirectories,
    file: &Link,
) -> Option<Obstacle> {
    let (home, path) = (&rights.places.homes[0], &file.path);
    if !rights.places.inodes.may_hide(rights.fence(Vec::new()), private, file, home) {
        return None;
    }
    let names = rights.hidden_names.get_or_init(|| hidden_names(rights, private, path)).iter();
    let same = names.filter(|link| link.file == file.file);
    same.map(|link| &link.path).find_map(|name| {
        Some(match rights.obstacle(&Route { end: name.clone(), links: Vec::new() })? {
            refused @ Obstacle::Refused(_) => refused,
            Obstacle::Asks(_) | Obstacle::Folder(_) => Obstacle::Asks(format!(
                "{} is a hard link to {}, which is protected.",
                rights.show(path),
                rights.show(name)
            )),
        })
    })
}

fn hidden_names(rights: &Rights, private: &PrivateDirectories, near: &Path) -> Names {
    let (census, fence) = (Census::default(), rights.fence(Vec::new()));
    let near = [near, &rights.policy.machine.paths.home];
    let listings = census.behind(&fence, private, &near, SystemTime::now());
    listings.flat_map(|listing| listing.links.clone()).collect()
}

/// Whether a write to `path` could change a file outside the trusted or allowed directory around it.
pub(crate) fn has_name_elsewhere(rights: &Rights, path: &Path) -> bool {
    let Some((file, top)) =
        get_link(path).and_then(|file| Some((file, find_free_root(rights, path)?)))
    else {
        return false;
    };
    let private = PrivateDirectories::detect(&rights.places.homes[0]);
    let is_writable =
        |name: &Route| !rights.places.runs_later(name) && rights.obstacle(name).is_none();
    !has_all_names_below(top, &private, &file, is_writable)
}

/// The outermost directory around `path` that is trusted, or allowed by a rule.
fn find_free_root<'a>(rights: &'a Rights, path: &Path) -> Option<&'a PathBuf> {
    let by_rule = rights.path_rules.iter().filter(|rule| rule.verdict == Verdict::Allow);
    let roots = rights.trusted().iter().chain(by_rule.map(|rule| &rule.subject));
    roots.filter(|root| within(path, root)).min_by_key(|root| root.as_os_str().len())
}

/// Nothing lists a file's names, so those that `is_counted` accepts are counted: first beside
/// `file`, then below `top`.
fn has_all_names_below(
    top: &Path,
    private: &PrivateDirectories,
    file: &Link,
    is_counted: impl Fn(&Route) -> bool,
) -> bool {
    let Some(parent) = file.path.parent() else { return false };
    let roots = [parent.to_owned()].into_iter().chain((top != parent).then(|| top.to_owned()));
    let is_top_private = private.contains(top);
    let enters = |directory: &Path| {
        directory != parent
            && (!private.contains(directory) || (is_top_private && within(directory, top)))
    };
    let entries = walk(roots, enters).take(MAX_ENTRIES_SEEN);
    let candidates = entries.filter(|entry| entry.ino() == file.file.1).map(|entry| entry.path());
    let mut names = HashSet::new();
    candidates
        .filter(|name| identity(name) == Some(file.file))
        .filter(|name| is_counted(&Route { end: name.clone(), links: Vec::new() }))
        .any(|name| names.insert(name) && names.len() as u64 == file.names)
}
