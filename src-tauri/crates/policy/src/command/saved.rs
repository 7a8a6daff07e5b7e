//! Finds the paths that can supply code to a command of the owner's job or skill.
//!
//! The owner wrote its text, and a job that asks at night fails, so this is narrower than for
//! Always: starting in the home directory, computing a name or making a backup is no dependency.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::allowance::{expand_tilde, follow_path, list_link_paths, list_path_candidates};
use super::owner::{loose_words, unquoted};
use super::rehearsal::STAND_IN;
use super::{Allowance, Case, Permission, programs};
use crate::resolve::route;
use crate::shell::Argument;

/// They archive or measure the files that they are given, and run none of them.
const ARCHIVE_PROGRAMS: [&str; 6] = ["tar", "rsync", "restic", "borg", "rclone", "du"];

impl Case<'_> {
    /// `skill_name` is set for a step of a skill, whose text varies with its parameters.
    pub(super) fn build_saved_allowance(&self, skill_name: Option<&str>) -> Option<Allowance> {
        let review = &self.review;
        if self.is_covered() && review.allowed_by.is_none() && review.findings.concern.is_none() {
            return self.build_query_allowance();
        }
        let permission = match skill_name {
            Some(name) => Permission::Skill { name: name.to_owned() },
            None => self.build_command_permission(),
        };
        let (non_recursive_paths, paths) = (self.collect_saved_paths().into_iter())
            .partition(|path| self.rights.places.is_home_or_above(path));
        let permissions = vec![permission];
        Some(Allowance { permissions, paths, non_recursive_paths, ..Allowance::default() })
    }

    fn collect_saved_paths(&self) -> BTreeSet<PathBuf> {
        let machine = &self.policy.machine;
        let to_path = |path: PathBuf| get_known_prefix(&expand_tilde(path, &machine.paths.home));
        let (mut directories, mut paths) = (BTreeSet::new(), BTreeSet::new());
        for (directory, argv) in &self.review.expansions {
            let Some(program) = argv.first() else { continue };
            let program_path = programs::find(machine, &program.text, directory);
            paths.extend(program_path.iter().flat_map(|path| follow_path(directory, path)));
            let named_paths = argv.iter().flat_map(list_path_candidates).map(to_path);
            if is_archive_command(argv) {
                // A retargeted link would still put other files into the archive.
                let routes = named_paths.filter_map(|path| route(directory, &path));
                paths.extend(routes.flat_map(|route| route.links));
            } else {
                directories.insert(directory);
                paths.extend(named_paths.flat_map(|path| follow_path(directory, &path)));
            }
        }
        // The expansions lack what was not parsed, and what another shell will parse.
        if self.unknown.is_some() || self.review.runs_others {
            directories.insert(&self.rehearsal.start.0);
            let text = unquoted(self.text).replace("${HOME}", "~").replace("$HOME", "~");
            for path in loose_words(&text).map(PathBuf::from).map(to_path) {
                paths.extend(follow_path(&self.rehearsal.start.0, &path));
            }
        }
        for directory in directories {
            if !self.rights.places.is_home_or_above(directory) {
                paths.extend(list_link_paths(directory));
            }
            paths.insert(directory.clone());
        }
        paths
    }
}

/// A glob can match a file whose name is an option, such as `--checkpoint-action=exec=…`.
fn is_archive_command(argv: &[Argument]) -> bool {
    argv.first().is_some_and(|program| ARCHIVE_PROGRAMS.contains(&program.text.as_str()))
        && !argv.iter().any(|argument| argument.globbed && argument.text.starts_with('-'))
}

/// `path` up to its first component that is known only at run time.
fn get_known_prefix(path: &Path) -> PathBuf {
    let is_known = |name: &str| !name.contains(['$', '*', '?', '{']) && !name.contains(STAND_IN);
    path.iter().take_while(|name| is_known(&name.to_string_lossy())).collect()
}
