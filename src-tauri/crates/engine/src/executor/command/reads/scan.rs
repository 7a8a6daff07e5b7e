//! Finds the secret files and the hidden paths that a command would reach without naming them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use deskmate_policy::{Fence, is_secret_file, is_secret_file_name, walk};
use tokio_util::sync::CancellationToken;

/// Published packages and git's objects. They are large, and the keys in them are test data.
const UNSCANNED_DIRECTORIES: [&str; 14] = [
    "/proc",
    "/sys",
    "/dev",
    ".git",
    "node_modules",
    "site-packages",
    ".cargo/registry",
    ".rustup",
    ".pyenv/versions",
    ".nvm/versions",
    ".npm/_cacache",
    ".cache/uv",
    "pnpm/store",
    "pkg/mod",
];

pub struct Scan<'a> {
    fence: &'a Fence,
    stop: &'a CancellationToken,
    scanned_roots: HashSet<PathBuf>,
    resolved_directories: HashMap<PathBuf, Option<PathBuf>>,
    /// Files outside the fence that would need approval if they were named.
    pub secret_files: BTreeSet<PathBuf>,
    /// Entries of the fence that the command reaches.
    pub hidden_paths: BTreeSet<PathBuf>,
}

impl<'a> Scan<'a> {
    pub fn new(fence: &'a Fence, stop: &'a CancellationToken) -> Self {
        Self {
            fence,
            stop,
            scanned_roots: HashSet::new(),
            resolved_directories: HashMap::new(),
            secret_files: BTreeSet::new(),
            hidden_paths: BTreeSet::new(),
        }
    }

    /// Adds what lies below the resolved directory `root`, within `max_entries` of each root.
    pub fn add_tree(&mut self, root: &Path, follows_symlinks: bool, max_entries: usize) {
        let (fence, stop) = (self.fence, self.stop);
        let mut roots = vec![root.to_owned()];
        while let Some(root) = roots.pop() {
            if root.ancestors().any(|ancestor| self.scanned_roots.contains(ancestor)) {
                continue;
            }
            let is_below = |path: &&PathBuf| path.starts_with(&root);
            let hidden: HashSet<&Path> =
                fence.hidden.iter().filter(is_below).map(PathBuf::as_path).collect();
            self.hidden_paths.extend(hidden.iter().map(|path| path.to_path_buf()));
            let starts = fence.opened.iter().filter(is_below).chain([&root]);
            let starts = starts.filter(|start| !fence.hides(start)).cloned();
            let entries = walk(starts, |path| !hidden.contains(path) && !is_unscanned(path));
            for entry in entries.take(max_entries).take_while(|_| !stop.is_cancelled()) {
                let Ok(kind) = entry.file_type() else { continue };
                if kind.is_symlink() && follows_symlinks {
                    roots.extend(self.add_path(&entry.path()).filter(|target| target.is_dir()));
                } else if !kind.is_dir() && is_secret_file_name(&entry.file_name()) {
                    self.add_path(&entry.path());
                }
            }
            self.scanned_roots.insert(root);
        }
    }

    /// Adds one absolute path. Returns where it leads if that exists and may be read.
    pub fn add_path(&mut self, path: &Path) -> Option<PathBuf> {
        let resolved = self.resolve_path(path)?;
        if self.fence.hides(&resolved) {
            let around = self.fence.hidden.iter().filter(|hidden| resolved.starts_with(hidden));
            self.hidden_paths.insert(around.max().unwrap_or(&resolved).clone());
            return None;
        }
        let is_secret = is_secret_file(&resolved) || (resolved != path && is_secret_file(path));
        if is_secret && !resolved.is_dir() {
            self.secret_files.insert(resolved);
            return None;
        }
        Some(resolved)
    }

    /// Resolves each directory once, as `xargs` may get thousands of paths in it.
    fn resolve_path(&mut self, path: &Path) -> Option<PathBuf> {
        let is_symlink = fs::symlink_metadata(path).ok()?.is_symlink();
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !is_symlink => {
                let entry = self.resolved_directories.entry(parent.to_owned());
                Some(entry.or_insert_with(|| parent.canonicalize().ok()).as_ref()?.join(name))
            }
            _ => path.canonicalize().ok(),
        }
    }
}

fn is_unscanned(directory: &Path) -> bool {
    UNSCANNED_DIRECTORIES.iter().any(|name| directory.ends_with(name))
        || (directory.ends_with("target") && directory.join("CACHEDIR.TAG").exists())
}
