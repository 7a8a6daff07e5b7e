//! Tells what kind of place a resolved path is, before any grant is counted.

mod application_data;
mod lists;
mod secret_files;
mod survey;
mod upkeep;

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use application_data::ApplicationData;
use lists::entries;
pub use secret_files::{is_environment_file_name, is_secret_file, is_secret_file_name};
pub(crate) use upkeep::Upkeep;

use crate::hard_links::Index;
use crate::resolve::{Route, identity, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place<'a> {
    Ordinary,
    /// Inside this protected folder.
    Protected(&'a Path),
    Keys,
    /// A device, or the way into another process: what it shows cannot be told from its path.
    Opaque,
    /// Deskmate's secrets and state, and the memory and environments that hold copies of them.
    Own,
}

/// Every path in here is resolved.
pub(crate) struct Places {
    /// The home folder, then any Windows ones.
    pub homes: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    pub application_data: ApplicationData,
    pub keys: Vec<PathBuf>,
    pub system_keys: Vec<PathBuf>,
    /// The config folder, the settings file, the state folder and the runtime folder.
    pub own: [PathBuf; 4],
    /// Folders of Deskmate's whose files are there to be read.
    shared: [PathBuf; 2],
    owner_files: Vec<PathBuf>,
    runs_later: Vec<PathBuf>,
    pub inodes: Index,
}

impl Places {
    pub fn classify<'a>(&'a self, route: &'a Route) -> Place<'a> {
        let path = route.end.as_path();
        let on_the_way = || route.links.iter().map(PathBuf::as_path).chain([path]);
        if self.is_own(path) || process_entry(path).is_some_and(is_memory) {
            Place::Own
        } else if is_device(path) || route.links.iter().any(|it| process_entry(it).is_some()) {
            Place::Opaque
        } else if on_the_way().any(|path| self.holds_keys(path)) {
            Place::Keys
        } else {
            let around = self.protected.iter().filter(|folder| within(path, folder));
            let application_directory = self.application_data.find_protected_directory(path);
            let application_directory = application_directory.filter(|_| !self.is_lent(path));
            let around = application_directory.into_iter().chain(around.map(PathBuf::as_path));
            let deepest = around.max_by_key(|directory| directory.as_os_str().len());
            deepest.map_or(Place::Ordinary, Place::Protected)
        }
    }

    fn is_own(&self, path: &Path) -> bool {
        (any_holds(&self.own, path) && !self.is_lent(path)) || self.is_hard_link_to_settings(path)
    }

    fn is_hard_link_to_settings(&self, path: &Path) -> bool {
        let has_other_names = path.metadata().is_ok_and(|file| file.is_file() && file.nlink() > 1);
        has_other_names && identity(path) == identity(&self.own[1])
    }

    /// Whether this is one of the few files among Deskmate's own that may be read.
    pub fn is_lent(&self, path: &Path) -> bool {
        self.is_shared(path) || (any_holds(&self.owner_files, path) && path != self.own[1])
    }

    pub fn is_shared(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| any_holds(&self.shared, folder))
    }

    fn holds_keys(&self, path: &Path) -> bool {
        any_holds(&self.keys, path)
            || any_holds(&self.system_keys, path)
            || (is_secret_file(path) && !path.is_dir())
    }

    pub fn runs_later(&self, route: &Route) -> bool {
        let listed = |name: &OsStr| {
            entries(lists::RUNS_LATER_NAMES).chain([".git"]).any(|it| name.eq_ignore_ascii_case(it))
        };
        let mut on_the_way = route.links.iter().chain([&route.end]);
        on_the_way.any(|path| any_holds(&self.runs_later, path) || path.iter().any(listed))
    }

    /// What runs later and could be changed from inside `folder`.
    pub fn runs_later_in(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        let in_git = entries(lists::RUNS_LATER_IN_GIT).map(|name| Path::new(".git").join(name));
        // In a linked worktree `.git` is a file that says where the repository is.
        let pointer = folder.join(".git").is_file().then(|| PathBuf::from(".git"));
        let names =
            entries(lists::RUNS_LATER_NAMES).map(PathBuf::from).chain(in_git).chain(pointer);
        let routes = names.filter_map(|name| crate::resolve::route(folder, &name));
        let here = routes.flat_map(|route| route.links.into_iter().chain([route.end]));
        // Agents keep their settings with their logins, and only what exists can be hidden.
        let listed = self.runs_later.iter().chain(&self.keys).cloned();
        here.chain(listed).filter(move |path| within(path, folder))
    }

    pub fn is_home_or_above(&self, folder: &Path) -> bool {
        self.homes.iter().any(|home| within(home, folder))
    }
}

pub(crate) fn any_holds(folders: &[PathBuf], path: &Path) -> bool {
    folders.iter().any(|folder| within(path, folder))
}

pub(crate) fn is_key_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    let is_sample = || entries(lists::SAMPLE_ENDINGS).any(|ending| name.ends_with(ending));
    entries(lists::KEY_NAMES).any(|key| name == key) || (name.starts_with(".env.") && !is_sample())
}

fn is_device(path: &Path) -> bool {
    let harmless = || entries(lists::HARMLESS_DEVICES).any(|device| path.starts_with(device));
    (path.starts_with("/dev") && !harmless()) || path == Path::new("/proc/kcore")
}

/// The last part of a path below `/proc/PID`.
fn process_entry(path: &Path) -> Option<&OsStr> {
    let mut parts = path.strip_prefix("/proc").ok()?.iter();
    parts.next()?.to_str()?.parse::<u32>().ok()?;
    parts.next_back()
}

fn is_memory(entry: &OsStr) -> bool {
    entry == "environ" || entry == "mem"
}
