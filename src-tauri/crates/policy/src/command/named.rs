//! Collects what stands in the way of the paths that a command names.

use std::path::{Path, PathBuf};

use super::owner::{loose_words, unquoted};
use crate::Sweep;
use crate::places::is_secret_file;
use crate::resolve::{Route, route};
use crate::rights::{Obstacle, Rights};
use crate::rules::{Depth, Named};
use crate::shell::Argument;

/// In text that is not understood, no more paths than these are looked up.
const MAX_LOOSE_PATHS: usize = 2000;

#[derive(Default)]
pub(super) struct Findings {
    pub refusal: Option<String>,
    /// Why it asks whatever is granted.
    pub concern: Option<String>,
    /// The protected folders that it would read in.
    pub folders: Vec<PathBuf>,
    /// Files behind the fence that it may read: some of Deskmate's own, and logs.
    pub lent: Vec<PathBuf>,
    pub sweeps: Vec<Sweep>,
    pub names_what_runs_later: bool,
    /// Whether paths come from a loop or a program, which names them no more than a glob does.
    pub are_found: bool,
}

impl Findings {
    pub fn add(&mut self, obstacle: Obstacle) {
        match obstacle {
            Obstacle::Refused(reason) => _ = self.refusal.get_or_insert(reason),
            Obstacle::Asks(reason) => _ = self.concern.get_or_insert(reason),
            Obstacle::Folder(folder) if self.folders.contains(&folder) => {}
            Obstacle::Folder(folder) => self.folders.push(folder),
        }
    }

    /// A path whose use a rule has told. `folder` is resolved.
    pub fn read(&mut self, rights: &Rights, folder: &Path, Named { argument, depth }: &Named) {
        if *depth == Depth::Names && (argument.globbed || self.are_found) {
            return;
        }
        // The program will meet the same loop of links, and report it.
        let Some(route) = route(folder, Path::new(&argument.raw)) else { return };
        let obstacle = match depth {
            Depth::Names => rights.obstacle(&route),
            Depth::Contents => rights.obstacle_to_contents(&route),
        };
        match (obstacle, depth) {
            (None, _) if is_lent(rights, &route.end) => self.lent.push(route.end),
            (Some(_), Depth::Contents) if argument.globbed && is_only_swept(rights, &route) => {}
            (Some(obstacle), Depth::Contents) => self.add(obstacle),
            (Some(refused @ Obstacle::Refused(_)), Depth::Names) => self.add(refused),
            (Some(Obstacle::Asks(_) | Obstacle::Folder(_)), Depth::Names) | (None, _) => {}
        }
    }

    /// An argument of a command that no rule covers, which may or may not be a path.
    pub fn mention(&mut self, rights: &Rights, folder: &Path, argument: &Argument) {
        let value = argument.text.split_once('=').map(|(_, value)| Path::new(value));
        for path in [Path::new(&argument.raw)].into_iter().chain(value) {
            let Some(route) = route(folder, path).filter(|_| !path.starts_with("/dev")) else {
                continue;
            };
            self.names_what_runs_later |= rights.places.runs_later(&route);
            let is_mere_name = is_secret_file(path) && !route.end.exists();
            match rights.obstacle_to_contents(&route) {
                Some(Obstacle::Asks(_)) if is_mere_name => {}
                Some(obstacle) => self.add(obstacle),
                None => {}
            }
        }
    }

    /// Whatever looks like a path in text that is not understood.
    pub fn mention_loosely(&mut self, rights: &Rights, folder: &Path, text: &str) {
        let text = unquoted(text).replace("${HOME}", "~").replace("$HOME", "~");
        let paths = loose_words(&text).filter(|word| word.contains('/') || word.starts_with('.'));
        for word in paths.filter(|word| word.len() < 1024).take(MAX_LOOSE_PATHS) {
            let path = rights.policy.machine.paths.absolute(word, folder);
            self.mention(rights, folder, &Argument::new(&path.to_string_lossy()));
        }
    }
}

fn is_lent(rights: &Rights, path: &Path) -> bool {
    rights.places.is_lent(path) || rights.places.application_data.is_log(path)
}

/// `grep -r word ~/*` names Documents no more than `grep -r word ~` does, and the fence skips it.
fn is_only_swept(rights: &Rights, route: &Route) -> bool {
    route.end.is_dir() && rights.fence(Vec::new()).hidden.contains(&route.end)
}
