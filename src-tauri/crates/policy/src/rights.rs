//! What one caller may touch right now: the places, less what settings and grants have opened.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskmate_protocol::Standing;
use deskmate_protocol::settings::Approvals;

use crate::hard_links::{self, Names};
use crate::owner_rules::{OwnerRule, Verdict, strictest_for};
use crate::places::{Place, Places, any_holds};
use crate::resolve::{Route, resolve, within};
use crate::{Context, Fence, Grant, Policy, Question};

pub(crate) struct Rights<'a> {
    pub policy: &'a Policy,
    pub context: Context<'a>,
    pub places: Arc<Places>,
    trusted: OnceCell<Vec<PathBuf>>,
    /// From `ALLOWED_FOLDERS` and the owner's allow rules.
    allowed: Vec<PathBuf>,
    pub path_rules: Vec<OwnerRule<PathBuf>>,
    /// Listed only once a file turns out to have several names.
    pub hidden_names: OnceCell<Names>,
}

/// What stands between a caller and the contents of a path.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// One approval opens the folder for the conversation.
    Folder(PathBuf),
    /// Asks each time, for this reason.
    Asks(String),
    Refused(String),
}

impl<'a> Rights<'a> {
    pub fn new(policy: &'a Policy, context: Context<'a>) -> Self {
        let settings = &policy.settings;
        let path_rules = policy.rules.resolved_paths();
        let by_rule = path_rules.iter().filter(|rule| rule.verdict == Verdict::Allow);
        let allowed = (settings.allowed_folders.iter().map(|folder| resolve(folder)))
            .chain(by_rule.map(|rule| rule.subject.clone()))
            .collect();
        Self {
            policy,
            context,
            places: policy.places(context.asked_at),
            trusted: OnceCell::new(),
            allowed,
            path_rules,
            hidden_names: OnceCell::new(),
        }
    }

    /// From `TRUSTED_FOLDERS` and from grants.
    pub fn trusted(&self) -> &[PathBuf] {
        let granted = self.context.grants.iter().filter_map(|grant| match grant {
            Grant::Trust { folder } => Some(folder.clone()),
            Grant::ReadFolder { .. } | Grant::Screenshots | Grant::Always { .. } => None,
        });
        let set = self.policy.settings.trusted_folders.iter().map(|it| resolve(it));
        self.trusted.get_or_init(|| set.chain(granted).collect())
    }

    /// Why every action of this caller's asks, whatever is granted.
    pub fn blanket_question(&self) -> Option<Question> {
        let reason = match (self.context.standing, self.policy.settings.approvals) {
            (Standing::Guest, _) => "A guest asks for this, and all that guests do needs an owner.",
            (Standing::Owner, Approvals::Everything) => "REQUIRE_APPROVAL_FOR_ALL is on.",
            (Standing::Owner, Approvals::Usual | Approvals::Off) => return None,
        };
        Some(Question::because(reason))
    }

    pub fn approvals_are_off(&self) -> bool {
        self.policy.settings.approvals == Approvals::Off && self.context.standing == Standing::Owner
    }

    pub fn show(&self, path: &Path) -> String {
        self.policy.machine.paths.shorten(path)
    }

    pub fn obstacle(&self, route: &Route) -> Option<Obstacle> {
        let path = || self.show(&route.end);
        let rule = strictest_for(&self.path_rules, &route.end);
        Some(match (self.places.classify(route), rule.map(|it| (it.verdict, &it.text))) {
            (Place::Own, _) => Obstacle::Refused(format!(
                "{} holds Deskmate's own secrets or records, which no tool may touch. The owner \
                 can use `deskmate init`, `deskmate activity` or `deskmate logs` instead.",
                path()
            )),
            (_, Some((Verdict::Deny, rule))) => Obstacle::Refused(denied_by(rule)),
            (_, Some((Verdict::Ask, rule))) => Obstacle::Asks(asked_by(rule)),
            (Place::Keys, _) => Obstacle::Asks(format!("{} may hold keys or logins.", path())),
            (Place::Opaque, _) => {
                Obstacle::Asks(format!("{} is reached through a device or a process.", path()))
            }
            _ if self.is_anothers(&route.end) => {
                Obstacle::Asks(format!("{} was saved for another conversation.", path()))
            }
            (Place::Protected(folder), _) if !self.is_lifted(folder, &route.end) => {
                Obstacle::Folder(folder.to_owned())
            }
            (Place::Protected(_) | Place::Ordinary, _) => return None,
        })
    }

    /// As `obstacle`, but whatever guards another name of the same file counts too.
    pub fn obstacle_to_contents(&self, route: &Route) -> Option<Obstacle> {
        self.obstacle(route).or_else(|| hard_links::obstacle(self, &route.end))
    }

    fn is_anothers(&self, path: &Path) -> bool {
        let lends = |it: &Grant| matches!(it, Grant::ReadFolder { folder } if within(path, &resolve(folder)));
        self.places.is_shared(path) && !self.context.grants.iter().any(lends)
    }

    /// Trust in a folder does not reach into a protected one further down.
    fn is_lifted(&self, protected: &Path, path: &Path) -> bool {
        // Opening `~/.config` opens each program's directory in it.
        let is_container = |directory: &Path| {
            within(protected, directory)
                && self.places.application_data.contains(directory)
                && !self.places.protected.iter().any(|listed| listed == protected)
        };
        any_holds(&self.allowed, path)
            || self.get_opened_directories().any(|it| it == protected || is_container(it))
            || (self.trusted().iter())
                .any(|it| within(path, it) && (within(it, protected) || is_container(it)))
    }

    fn get_opened_directories(&self) -> impl Iterator<Item = &PathBuf> {
        self.context.grants.iter().filter_map(|grant| match grant {
            Grant::ReadFolder { folder } => Some(folder),
            Grant::Trust { .. } | Grant::Screenshots | Grant::Always { .. } => None,
        })
    }

    /// The question for reading in these protected folders.
    pub fn folder_question(&self, folders: Vec<PathBuf>) -> Question {
        let names: Vec<String> = folders.iter().map(|folder| self.show(folder)).collect();
        let reason = format!(
            "The contents of {} are protected. Approving opens them for reading for the rest of \
             this conversation.",
            names.join(" and ")
        );
        let grants = folders.into_iter().map(|folder| Grant::ReadFolder { folder });
        Question { for_conversation: grants.collect(), ..Question::because(reason) }
    }

    /// The outermost trusted folder around `path` in which commands run unasked.
    pub fn trusted_for_commands(&self, path: &Path) -> Option<&PathBuf> {
        let around = self.trusted().iter().filter(|it| within(path, it) && self.may_be_trusted(it));
        around.min_by_key(|it| it.as_os_str().len())
    }

    /// The git root of `folder`, or else `folder`, if it can be trusted and is not yet.
    pub fn trust_offer(&self, folder: &Path) -> Option<PathBuf> {
        let mut candidates = folder.ancestors().take_while(|it| !self.places.is_home_or_above(it));
        let root = candidates.find(|it| it.join(".git").exists()).unwrap_or(folder);
        let is_new = !self.trusted().iter().any(|trusted| trusted == root);
        (is_new && self.may_be_trusted(root)).then(|| root.to_owned())
    }

    fn may_be_trusted(&self, folder: &Path) -> bool {
        let route = Route { end: folder.to_owned(), links: Vec::new() };
        let is_kernels = ["/proc", "/sys"].iter().any(|root| folder.starts_with(root));
        !self.places.is_home_or_above(folder)
            && !is_kernels
            && !self.places.runs_later(&route)
            && matches!(self.obstacle(&route), None | Some(Obstacle::Folder(_)))
    }

    /// The fence for commands, with `lent` files of Deskmate's opened as well.
    pub fn fence(&self, lent: Vec<PathBuf>) -> Fence {
        let strict = self.path_rules.iter().filter(|rule| rule.verdict != Verdict::Allow);
        let mut hidden: Vec<PathBuf> = (self.places.keys.iter().chain(&self.places.own))
            .chain(&self.places.system_keys)
            .chain(strict.map(|rule| &rule.subject))
            .cloned()
            .collect();
        let get_closed = |directories: &[PathBuf]| -> Vec<PathBuf> {
            directories.iter().filter(|it| !self.is_lifted(it, it)).cloned().collect()
        };
        let mut closed = get_closed(&self.places.protected);
        let mut application_data = get_closed(&self.places.application_data.roots);
        application_data.retain(|root| !hidden.contains(root) && !closed.contains(root));
        let readable = self.places.application_data.readable.iter();
        let readable: Vec<&PathBuf> = readable.filter(|it| !any_holds(&closed, it)).collect();
        closed.extend(application_data.iter().cloned());
        let mut opened = lent;
        let lifted = self.allowed.iter().chain(self.trusted()).chain(&self.places.protected);
        let lifted = lifted.chain(self.get_opened_directories()).chain(readable);
        opened.extend(
            lifted
                .filter(|it| any_holds(&closed, it) && !closed.contains(it))
                .filter(|it| !any_holds(&hidden, it))
                .cloned(),
        );
        hidden.extend(closed);
        Fence { hidden, opened, application_data, ..Fence::default() }
    }
}

pub(crate) fn denied_by(rule: &str) -> String {
    format!("The owner's rules.toml denies `{rule}`. Only the owner can change that.")
}

pub(crate) fn asked_by(rule: &str) -> String {
    format!("The owner's rules.toml asks about `{rule}`.")
}
