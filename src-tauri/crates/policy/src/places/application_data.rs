//! Programs keep tokens in hidden directories of the home, under names that no list can cover. So
//! all of them are protected, except what is known to hold toolchains, tool settings or logs.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::any_holds;
use super::lists::{self, entries};
use crate::Machine;
use crate::resolve::{resolve, within};

/// Every path in here is resolved.
#[derive(Default)]
pub(crate) struct ApplicationData {
    /// The outermost protected directories.
    pub roots: Vec<PathBuf>,
    /// Directories such as `~/.config`, in which each entry belongs to another program.
    containers: Vec<PathBuf>,
    /// What exists below `roots` and is read without approval.
    pub readable: Vec<PathBuf>,
}

impl ApplicationData {
    pub fn discover(machine: &Machine, homes: &[PathBuf]) -> Self {
        let home = &homes[0];
        let mut data = Self::default();
        let mut readable = Vec::new();
        for (variable, default, readable_names) in lists::XDG_CONTAINERS {
            let custom = machine.variable(variable).map(PathBuf::from);
            for container in custom.into_iter().chain([home.join(default)]) {
                readable.extend(entries(readable_names).map(|name| container.join(name)));
                data.containers.push(container);
            }
        }
        data.containers.extend(entries(lists::CONTAINERS).map(|name| home.join(name)));
        readable.extend(entries(lists::READABLE_IN_HOME).map(|name| home.join(name)));
        if cfg!(target_os = "macos") {
            data.containers.extend(entries(lists::CONTAINERS_ON_MACOS).map(|it| home.join(it)));
            readable.extend(entries(lists::READABLE_ON_MACOS).map(|name| home.join(name)));
        }
        let named = entries(lists::TOOLCHAIN_VARIABLES).filter_map(|name| machine.variable(name));
        readable.extend(named.map(PathBuf::from));
        for directory in machine.search_path() {
            let programs = within(&directory, home).then(|| fs::read_dir(&directory));
            let programs = programs.into_iter().flatten().flatten().flatten();
            let links = programs.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
            for program in links.map(|entry| resolve(&entry.path())) {
                let bin = program.parent().filter(|parent| parent.ends_with("bin"));
                readable.extend(bin.into_iter().flat_map(list_installation));
                readable.push(program);
            }
            readable.extend(list_installation(&directory));
        }

        let hidden_entries = homes.iter().flat_map(fs::read_dir).flatten().flatten();
        let hidden_entries =
            hidden_entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
        let (directories, files): (Vec<_>, Vec<_>) =
            hidden_entries.map(|entry| entry.path()).partition(|path| path.is_dir());
        // A dotfile manager links `~/.gitconfig` into a hidden directory of its own.
        readable.extend(files.into_iter().filter(|path| path.is_symlink()));

        let resolve_existing = |paths: Vec<PathBuf>| {
            let existing = paths.into_iter().filter(|path| path.is_absolute() && path.exists());
            let resolved = existing.map(|path| resolve(&path));
            Vec::from_iter(resolved.filter(|path| !homes.iter().any(|home| within(home, path))))
        };
        data.containers = resolve_existing(data.containers);
        let mut readable = resolve_existing(readable);
        readable.retain(|path| !data.containers.iter().any(|container| within(container, path)));
        let mut directories = resolve_existing(directories);
        directories.extend(data.containers.iter().cloned());
        directories.sort();
        for directory in directories {
            let is_own = within(&directory, home) || is_private_to_user(&directory, home);
            if is_own && !any_holds(&readable, &directory) && !data.contains(&directory) {
                data.roots.push(directory);
            }
        }
        readable.retain(|path| data.contains(path));
        readable.sort();
        readable.dedup();
        Self { readable, ..data }
    }

    pub fn contains(&self, path: &Path) -> bool {
        any_holds(&self.roots, path)
    }

    /// The directory around `path` that one approval opens, unless `path` is readable.
    pub fn find_protected_directory<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let root = self.roots.iter().find(|root| within(path, root))?;
        if any_holds(&self.readable, path) || self.is_log(path) {
            return None;
        }
        let containers = self.containers.iter().filter(|container| within(path, container));
        let depth = containers.map(|container| container.iter().count() + 1).max();
        let depth = depth.unwrap_or(0).max(root.iter().count());
        path.ancestors().nth(path.iter().count().saturating_sub(depth))
    }

    /// Whether `path` is a log file or a log directory below one of the roots.
    pub fn is_log(&self, path: &Path) -> bool {
        let Some(root) = self.roots.iter().find(|root| within(path, root)) else { return false };
        let is_log_directory = |name: &OsStr| name == "log" || name == "logs" || name == "_logs";
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // LevelDB, where browsers and Electron keep sessions, writes its data to `000003.log`.
        let is_log_file =
            name.strip_suffix(".log").is_some_and(|stem| stem.parse::<u64>().is_err());
        is_log_file || path.iter().skip(root.iter().count()).any(is_log_directory)
    }
}

/// Not all of `~/.fly`, which keeps its token beside `bin`.
fn list_installation(bin: &Path) -> impl Iterator<Item = PathBuf> {
    let siblings = ["lib", "libexec", "include", "share"].map(|name| bin.with_file_name(name));
    siblings.into_iter().chain([bin.to_owned()])
}

/// A link or a variable may also lead to a shared directory, such as `/tmp`.
fn is_private_to_user(directory: &Path, home: &Path) -> bool {
    let owner = home.metadata().map(|metadata| metadata.uid()).ok();
    directory.metadata().is_ok_and(|it| Some(it.uid()) == owner && it.mode() & 0o002 == 0)
}
