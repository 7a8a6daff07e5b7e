//! Describes what a command relies on to run unconfined with no request, and which paths can supply
//! its code. The engine suspends an allowance when one of those paths has changed without review.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Case, owner, programs};
use crate::resolve::{route, within};
use crate::shell::Argument;
use crate::{Confinement, Grant, Plan, Task};

/// Bounds the search for symbolic links in a command's working directory.
const MAX_DIRECTORY_ENTRIES: usize = 2000;

/// What an approval restores. It is stored, so a change to its shape needs a migration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Permission {
    /// Exactly this text in exactly this directory.
    Command { command: String, directory: PathBuf },
    /// An entry of `commands.allow`.
    Rule { rule: String },
    /// A program that a built-in rule runs unconfined, to query the system.
    Query { program: PathBuf },
    /// Every step of the owner's skill, with any parameters.
    Skill { name: String },
}

#[derive(Clone, Debug, Default)]
pub struct Allowance {
    pub permissions: Vec<Permission>,
    /// How the command runs while suspended, if the caller trusts its directory.
    pub sandboxed_plan: Option<Plan>,
    /// Resolved. The root directory stands for a path that is known only at run time.
    pub(super) paths: BTreeSet<PathBuf>,
    /// As `paths`, but a change in one of their subdirectories does not count.
    pub(super) non_recursive_paths: BTreeSet<PathBuf>,
    /// Changes in this directory or above it do not count.
    pub(super) exempt_directory: Option<PathBuf>,
}

impl Allowance {
    /// Whether a change anywhere in the resolved `directory` can alter what the command runs.
    pub fn depends_on(&self, directory: &Path) -> bool {
        !self.exempt_directory.as_ref().is_some_and(|exempt| within(exempt, directory))
            && (self.paths.iter().any(|path| within(path, directory) || within(directory, path))
                || self.non_recursive_paths.iter().any(|path| within(path, directory)))
    }
}

impl Case<'_> {
    /// `always` is the grant that covers the command, or that its request offers.
    pub(super) fn build_allowance(&self, always: Option<&Grant>) -> Option<Allowance> {
        if always.is_none() && self.review.allowed_by.is_none() {
            return self.is_covered().then(|| self.build_query_allowance()).flatten();
        }
        let paths = self.collect_paths();
        // With a computed argument, a rule other than the one seen now can match at run time.
        let permissions = if always.is_some() || paths.is_none() {
            vec![self.build_command_permission()]
        } else {
            self.list_matching_rules()
        };
        let paths = paths.unwrap_or_else(|| [PathBuf::from("/")].into());
        Some(Allowance { permissions, paths, ..Allowance::default() })
    }

    pub(super) fn build_command_permission(&self) -> Permission {
        let (directory, command) = &self.rehearsal.start;
        Permission::Command {
            command: command.trim_ascii().to_owned(),
            directory: directory.clone(),
        }
    }

    /// A query such as `pip --version` runs a project's code if `PATH` leads into that project.
    pub(super) fn build_query_allowance(&self) -> Option<Allowance> {
        let (mut permissions, mut paths) = (Vec::new(), BTreeSet::new());
        for (_, stage) in &self.rehearsal.stages {
            if let Task::Program { path, confinement, .. } = &stage.task
                && *confinement != Confinement::Fenced
            {
                permissions.push(Permission::Query { program: path.clone() });
                paths.extend(follow_path(Path::new("/"), path));
            }
        }
        // Trust in the home directory runs no command and cannot change a file on `PATH`.
        let exempt_directory = self.rights.places.homes.first().cloned();
        let allowance = Allowance { permissions, paths, exempt_directory, ..Allowance::default() };
        (!allowance.permissions.is_empty()).then_some(allowance)
    }

    fn list_matching_rules(&self) -> Vec<Permission> {
        let matching_rules = self.review.expansions.iter().filter_map(|(_, argv)| {
            let words: Vec<&str> = argv.iter().map(|argument| argument.text.as_str()).collect();
            owner::allowing(&self.policy.rules, &words)
        });
        let rules: BTreeSet<_> =
            matching_rules.chain(self.review.allowed_by).map(|rule| rule.text.clone()).collect();
        rules.into_iter().map(|rule| Permission::Rule { rule }).collect()
    }

    /// The directories that the command runs in, its programs, and each argument as a path.
    /// `None` if some of them are known only at run time.
    fn collect_paths(&self) -> Option<BTreeSet<PathBuf>> {
        let (mut directories, mut paths) = (BTreeSet::new(), BTreeSet::new());
        for (directory, argv) in &self.review.expansions {
            let Some(program) = argv.first() else { continue };
            // A leading `cd` runs nothing in the directory that it leaves.
            if program.text != "cd" {
                directories.insert(directory);
            }
            let program_path = programs::find(&self.policy.machine, &program.text, directory);
            let home = &self.policy.machine.paths.home;
            let candidates = argv.iter().flat_map(list_path_candidates);
            let named_paths = candidates.map(|path| expand_tilde(path, home)).chain(program_path);
            paths.extend(named_paths.flat_map(|path| follow_path(directory, &path)));
        }
        // After a conditional `cd`, a relative path can start from either directory.
        if self.review.computes || (self.review.may_differ && directories.len() > 1) {
            return None;
        }
        for directory in directories {
            paths.extend(list_link_paths(directory));
            paths.insert(directory.clone());
        }
        Some(paths)
    }
}

/// A program may expand `~` itself, as in `--directory=~/app`.
pub(super) fn expand_tilde(path: PathBuf, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => path,
    }
}

/// Where the symbolic links in `directory` lead.
pub(super) fn list_link_paths(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let links = entries
        .take(MAX_DIRECTORY_ENTRIES)
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.flat_map(move |link| follow_path(directory, &link.path()))
}

/// The end of `path` and each symbolic link on the way, since retargeting one changes the end.
pub(super) fn follow_path(base: &Path, path: &Path) -> Vec<PathBuf> {
    route(base, path).map_or_default(|route| route.links.into_iter().chain([route.end]).collect())
}

/// The argument itself, and the paths in `--file=a`, `-Ca`, `@a` and `a:b`.
pub(super) fn list_path_candidates(argument: &Argument) -> impl Iterator<Item = PathBuf> {
    let text = argument.text.as_str();
    let flags = text.strip_prefix('-').unwrap_or_default();
    let flag_count = flags.bytes().take_while(u8::is_ascii_alphabetic).count().min(8);
    let attached_values = (1..=flag_count).map(move |index| &flags[index..]);
    let parts = text.split(['=', ':', ',', '@', ' ']).filter(move |part| *part != text);
    let candidates = attached_values.chain(parts).filter(|part| !part.is_empty());
    candidates.map(PathBuf::from).chain([PathBuf::from(&argument.raw)])
}
