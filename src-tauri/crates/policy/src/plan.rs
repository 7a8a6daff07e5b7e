//! How a command runs once it is allowed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::resolve::within;
use crate::{ResolvedPath, Script};

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// Understood in full: the checked argv runs, with no shell and an allow-listed environment.
    Checked { script: Arc<Script>, fence: Arc<Fence> },
    /// The text runs in the shell with an allow-listed environment and no network, able to write
    /// only in `folder` and a private temporary folder.
    Trusted { folder: PathBuf, fence: Arc<Fence> },
    /// The text runs in the shell with the login environment and all the user's rights.
    Full,
}

/// One command with its words completed and checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub task: Task,
    /// Where it runs, after every `cd` before it.
    pub folder: PathBuf,
    /// What it reads in place of the pipe before it.
    pub input: Option<Input>,
    /// Where it opens files that it does not name.
    pub sweeps: Vec<Sweep>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    File(ResolvedPath),
    Text(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    Program {
        path: PathBuf,
        /// With the program's name, as it was typed, first.
        argv: Vec<OsString>,
        /// Set on top of the allow-listed environment.
        variables: Vec<(OsString, OsString)>,
        confinement: Confinement,
    },
    /// What bash itself would answer with no program run: `cd`, `pwd`, "command not found".
    Known { stdout: Vec<u8>, stderr: Vec<u8>, exit_code: i32 },
    /// With no exit code of its own, the last one stands.
    Leave(Leave, Option<i32>),
    /// The body of a group, an `if` or a loop runs. `items` is the list of a `for`.
    Enter { items: Vec<Vec<u8>> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leave {
    Exit,
    Break,
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    /// No writes, no network or sockets, and nothing behind the fence.
    Fenced,
    /// A query of the system, which a sandbox would break.
    Unconfined,
    /// A query that would look up the names of addresses. It can ask no resolver.
    Offline,
}

/// What a confined command must not touch. Paths are resolved, and need not exist.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fence {
    /// Files and folders whose contents cannot be read.
    pub hidden: Vec<PathBuf>,
    /// Folders inside `hidden` ones that can be read all the same. The deepest entry wins.
    pub opened: Vec<PathBuf>,
    /// What stays unchangeable inside a trusted folder, with the links that lead to it.
    pub read_only: Vec<PathBuf>,
    /// Entries of `hidden` that are not searched for hard links: package stores and caches, whose
    /// files are linked into projects on purpose, lie among them.
    pub application_data: Vec<PathBuf>,
}

impl Fence {
    /// Makes the contents of a protected directory readable. What is hidden deeper stays hidden.
    pub(crate) fn open_directory(&mut self, directory: &Path) {
        self.hidden.retain(|hidden| hidden != directory);
        if self.hides(directory) {
            self.opened.push(directory.to_owned());
        }
    }

    pub fn hides(&self, path: &Path) -> bool {
        let deepest = |places: &[PathBuf]| {
            places.iter().filter(|it| within(path, it)).map(|it| it.as_os_str().len()).max()
        };
        deepest(&self.hidden).is_some_and(|hidden| Some(hidden) >= deepest(&self.opened))
    }
}

/// Files that nobody has judged, so that one may be a hard link to something hidden.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sweep {
    Below(PathBuf),
    Anywhere,
}

/// What this machine's kernel can enforce. Whatever would depend on a missing part asks instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sandboxes {
    /// [`Confinement::Fenced`].
    pub reading: bool,
    /// [`Plan::Trusted`].
    pub trusted: bool,
}
