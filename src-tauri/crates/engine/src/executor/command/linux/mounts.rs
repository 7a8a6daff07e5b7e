//! Lays out the file system that a command in a trusted folder sees.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use deskmate_policy::{Fence, walk};

pub const TEMPORARY: &str = "/tmp";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mount {
    ReadOnly,
    Writable,
    /// Empty, writable, and gone with the command.
    Private,
    Hidden,
}

/// Paths sort with a folder before what is in it, which is the order to mount them in.
pub struct Mounts<'a> {
    pub folder: &'a Path,
    mounts: BTreeMap<PathBuf, Mount>,
}

impl<'a> Mounts<'a> {
    /// `needed` are places that the private temporary folder must not cover up.
    pub fn new(folder: &'a Path, fence: &Fence, needed: &[PathBuf]) -> Self {
        let mut mounts = BTreeMap::from([(PathBuf::from(TEMPORARY), Mount::Private)]);
        for path in needed.iter().map(AsRef::as_ref).chain([folder]) {
            let top = path.ancestors().find(|it| it.parent() == Some(Path::new(TEMPORARY)));
            mounts.extend(top.filter(|top| top.is_dir()).map(|top| (top.into(), Mount::ReadOnly)));
        }
        mounts.retain(|path, _| !path.starts_with(folder));
        let pipes = pipes_in_temporary(&mounts, folder);
        mounts.insert(folder.to_owned(), Mount::Writable);

        let mut layout = Self { folder, mounts };
        let opened = fence.opened.iter().map(|path| (path, Mount::ReadOnly));
        let hidden = fence.hidden.iter().chain(&pipes).map(|path| (path, Mount::Hidden));
        for (path, mount) in opened.chain(hidden).collect::<BTreeMap<_, _>>() {
            match (mount, layout.at(path)) {
                _ if !path.exists() => {}
                (Mount::Hidden, Mount::ReadOnly | Mount::Writable) => layout.add(path, mount),
                (Mount::ReadOnly, Mount::Hidden) => layout.add(path, mount),
                _ => {}
            }
        }
        layout
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        self.at(path) == Mount::Writable
    }

    pub fn freeze(&mut self, path: &Path) {
        let below = self.mounts.range_mut(path.to_owned()..);
        for (_, mount) in below.take_while(|(it, _)| it.starts_with(path)) {
            if *mount == Mount::Writable {
                *mount = Mount::ReadOnly;
            }
        }
        self.add(path, Mount::ReadOnly);
    }

    /// The places that are mounted on themselves.
    pub fn bound(&self) -> impl Iterator<Item = &PathBuf> {
        let is_bound = |mount: &Mount| matches!(mount, Mount::ReadOnly | Mount::Writable);
        self.mounts.iter().filter(move |(_, mount)| is_bound(mount)).map(|(path, _)| path)
    }

    fn at(&self, path: &Path) -> Mount {
        path.ancestors().find_map(|it| self.mounts.get(it).copied()).unwrap_or(Mount::ReadOnly)
    }

    /// A mount point cannot be renamed, so each folder on the way to `path` becomes one. Otherwise
    /// `mv .git old` would carry a protected place off, and free its name.
    fn add(&mut self, path: &Path, mount: Mount) {
        for parent in path.ancestors().skip(1).take_while(|it| it.starts_with(self.folder)) {
            if self.is_writable(parent) {
                self.mounts.insert(parent.to_owned(), Mount::Writable);
            }
        }
        self.mounts.insert(path.to_owned(), mount);
    }

    /// The options of bubblewrap. `allocate_empty_input` returns a new descriptor of an empty file.
    pub fn options(&self, mut allocate_empty_input: impl FnMut() -> RawFd) -> Vec<OsString> {
        let mut options: Vec<OsString> = Vec::new();
        let mut last = Vec::new();
        for (path, mount) in &self.mounts {
            match mount {
                Mount::ReadOnly => options.extend(["--ro-bind".into(), path.into()]),
                Mount::Writable => options.extend(["--bind".into(), path.into()]),
                Mount::Private => options.extend(["--perms", "1777", "--tmpfs"].map(Into::into)),
                Mount::Hidden if path.is_dir() => {
                    options.extend(["--perms", "0111", "--tmpfs"].map(Into::into));
                    last.extend(["--remount-ro".into(), path.into()]);
                }
                // Package managers give up on an `.npmrc` that they cannot read, so it reads as empty.
                Mount::Hidden => {
                    let descriptor = allocate_empty_input().to_string();
                    options.extend(["--ro-bind-data".into(), descriptor.into()]);
                }
            }
            options.push(path.into());
        }
        [options, last].concat()
    }
}

/// Landlock's leave to write in the private temporary folder extends to all that is mounted in it.
fn pipes_in_temporary(mounts: &BTreeMap<PathBuf, Mount>, trusted: &Path) -> Vec<PathBuf> {
    let lent = mounts.iter().filter(|(_, mount)| **mount == Mount::ReadOnly);
    let entries = walk(lent.map(|(path, _)| path.clone()), |folder| folder != trusted);
    entries.filter(|it| it.file_type().is_ok_and(|it| it.is_fifo())).map(|it| it.path()).collect()
}
