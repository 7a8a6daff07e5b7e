//! Keeps grants from adding up. Trust lets a model rewrite the code that Always or an allow rule
//! runs unconfined, so a change made with no request suspends every allowance that depends on its
//! directory, until the owner approves that command again.
//!
//! A change is stored before it is made, and never overlaps a command that depends on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use deskmate_policy::{Allowance, Decision, Permission, Plan, Question};
use deskmate_protocol::Paths;
use parking_lot::Mutex;

use super::sandboxes::list_sandboxed_directories;
use crate::store::Store;

/// By directory, the permissions approved since its last change, as JSON.
const COLLECTION: &str = "unreviewed changes";
const MAX_NAMED_DIRECTORIES: usize = 3;
const CONFLICT: &str = "Another call started in the same directory while this one was being \
    decided, and nothing was done. Send it again.";

pub struct UnreviewedChanges {
    store: Arc<Store>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    directories: BTreeMap<PathBuf, ChangedDirectory>,
    running: BTreeMap<u64, GrantUse>,
    last_action_id: u64,
}

#[derive(Default)]
struct ChangedDirectory {
    /// Tells whether it changed again while a request was open. No request outlives the engine.
    revision: u64,
    approved: Vec<Permission>,
}

/// What an action means for other grants once it starts.
#[derive(Clone)]
pub enum GrantUse {
    /// It runs unconfined with no request.
    Allowance(Allowance),
    /// It can change this directory with no request.
    Change(PathBuf),
    /// Its approval restores `permissions` for each directory that is still at this revision.
    Restoration { permissions: Vec<Permission>, revisions: Vec<(PathBuf, u64)> },
}

impl GrantUse {
    /// Makes one restoration also restore the permissions of `other`, in its own directories only.
    pub fn merge_permissions(&mut self, other: Self) {
        if let (
            Self::Restoration { permissions, .. },
            Self::Restoration { permissions: added, .. },
        ) = (self, other)
        {
            permissions.retain(|permission| !added.contains(permission));
            permissions.extend(added);
        }
    }
}

/// Counts an action as running until it is dropped.
pub struct RunningAction<'a> {
    changes: &'a UnreviewedChanges,
    id: u64,
}

impl Drop for RunningAction<'_> {
    fn drop(&mut self) {
        self.changes.state.lock().running.remove(&self.id);
    }
}

impl UnreviewedChanges {
    pub fn load(store: Arc<Store>) -> anyhow::Result<Self> {
        let records = store.records(COLLECTION)?.into_iter().map(|(directory, json)| {
            // An unreadable list approves nothing.
            let approved = serde_json::from_str(&json).unwrap_or_default();
            (directory.into(), ChangedDirectory { revision: 0, approved })
        });
        let state = State { directories: records.collect(), ..State::default() };
        Ok(Self { store, state: Mutex::new(state) })
    }

    /// Moves a command with a suspended `allowance` into the sandbox, or makes it ask.
    pub fn check_allowance(
        &self,
        decision: Decision<Plan>,
        allowance: Allowance,
        paths: &Paths,
    ) -> (Decision<Plan>, Option<GrantUse>) {
        let state = self.state.lock();
        let mut revisions: Vec<(PathBuf, u64)> = state.list_suspending(&allowance).collect();
        let mut busy_directories: Vec<PathBuf> = state.list_changing().cloned().collect();
        drop(state);
        if revisions.is_empty() {
            let runs = matches!(decision, Decision::Run { .. });
            return (decision, runs.then_some(GrantUse::Allowance(allowance)));
        }
        let names = format_directories(&revisions, paths);
        let (how, mut question) = match (decision, allowance.sandboxed_plan) {
            (refusal @ Decision::Refuse(_), _) => return (refusal, None),
            (Decision::Run { .. }, Some(how)) => {
                let reason =
                    format!("confined to a trusted folder, as {names} changed without review");
                return (Decision::Run { how, reason }, None);
            }
            (Decision::Run { how, reason }, None) => {
                let reason = format!("It would run with no request ({reason}).");
                (how, Question { reason, ..Question::default() })
            }
            (Decision::Ask { how, question }, _) => (how, question),
        };
        question.reason += &format!(
            " Files in {names} may have changed without review, and it can run them with your full rights."
        );
        busy_directories.extend(list_sandboxed_directories());
        let suspending_count = revisions.len();
        revisions.retain(|(directory, _)| {
            !busy_directories.iter().any(|busy| are_nested(busy, directory))
        });
        question.reason += match revisions.len() == suspending_count {
            true => " An approval accepts the changes made so far.",
            false => {
                " A confined process is still running there, so an approval covers only this run."
            }
        };
        let restoration = GrantUse::Restoration { permissions: allowance.permissions, revisions };
        (Decision::Ask { how, question }, Some(restoration))
    }

    /// The request to make for a change in `directory`, if a running command depends on it.
    pub fn check_change(&self, directory: &Path, paths: &Paths) -> Option<Question> {
        self.state.lock().has_dependent_command(directory).then(|| Question {
            reason: format!(
                "An allowed command is running with your full rights and can run files in {}, so \
                 changes there ask until it ends.",
                paths.shorten(directory)
            ),
            ..Question::default()
        })
    }

    /// Repeats the checks under the lock that records the action, since calls are decided in parallel.
    pub fn begin_action(&self, grant_use: GrantUse) -> anyhow::Result<RunningAction<'_>> {
        let mut state = self.state.lock();
        match &grant_use {
            GrantUse::Allowance(allowance) => {
                ensure!(state.list_suspending(allowance).next().is_none(), CONFLICT);
            }
            GrantUse::Change(directory) => {
                ensure!(!state.has_dependent_command(directory), CONFLICT);
                if state.directories.get(directory).is_none_or(|known| !known.approved.is_empty()) {
                    self.save_approved(directory, &[])?;
                }
                let changed = state.directories.entry(directory.clone()).or_default();
                *changed =
                    ChangedDirectory { revision: changed.revision + 1, approved: Vec::new() };
            }
            GrantUse::Restoration { permissions, revisions } => {
                for (directory, revision) in revisions {
                    let Some(changed) = state.directories.get_mut(directory) else { continue };
                    if changed.revision == *revision {
                        let mut approved = changed.approved.clone();
                        approved.retain(|permission| !permissions.contains(permission));
                        approved.extend_from_slice(permissions);
                        self.save_approved(directory, &approved)?;
                        changed.approved = approved;
                    }
                }
            }
        }
        state.last_action_id += 1;
        let id = state.last_action_id;
        state.running.insert(id, grant_use);
        Ok(RunningAction { changes: self, id })
    }

    fn save_approved(&self, directory: &Path, approved: &[Permission]) -> anyhow::Result<()> {
        // A name that is not UTF-8 is stored as its nearest ancestor that is, which suspends more.
        let key = directory.ancestors().find_map(Path::to_str).unwrap_or("/");
        let json = serde_json::to_string(approved).unwrap_or_default();
        self.store.set_record(COLLECTION, key, Some(&json)).context(
            "Nothing was done, since the record of unreviewed changes cannot be written. Free some disk space",
        )
    }
}

impl State {
    /// Each changed directory that suspends `allowance`, with its revision.
    fn list_suspending(&self, allowance: &Allowance) -> impl Iterator<Item = (PathBuf, u64)> {
        let suspending = self.directories.iter().filter(|(directory, changed)| {
            allowance.depends_on(directory)
                && !allowance.permissions.iter().all(|needed| changed.approved.contains(needed))
        });
        suspending.map(|(directory, changed)| (directory.clone(), changed.revision))
    }

    fn list_changing(&self) -> impl Iterator<Item = &PathBuf> {
        self.running.values().filter_map(|grant_use| match grant_use {
            GrantUse::Change(directory) => Some(directory),
            GrantUse::Allowance(_) | GrantUse::Restoration { .. } => None,
        })
    }

    fn has_dependent_command(&self, directory: &Path) -> bool {
        self.running.values().any(|grant_use| match grant_use {
            GrantUse::Allowance(allowance) => allowance.depends_on(directory),
            GrantUse::Change(_) | GrantUse::Restoration { .. } => false,
        })
    }
}

fn are_nested(first: &Path, second: &Path) -> bool {
    first.starts_with(second) || second.starts_with(first)
}

fn format_directories(revisions: &[(PathBuf, u64)], paths: &Paths) -> String {
    let named = revisions.iter().take(MAX_NAMED_DIRECTORIES);
    let mut names: Vec<String> = named.map(|(directory, _)| paths.shorten(directory)).collect();
    if revisions.len() > names.len() {
        names.push(format!("{} more directories", revisions.len() - names.len()));
    }
    names.join(" and ")
}
