//! The one entry point of the policy.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use deskmate_protocol::{Paths, Settings};

pub use crate::command::{Allowance, Permission, mentions_input_program, validate_command};
use crate::places::{Places, Upkeep};
use crate::rights::Rights;
use crate::rules::Rules;
use crate::{
    Access, Context, Decision, Grant, OwnerRules, Plan, Question, ResolvedPath, Sandboxes,
};

/// The facts about this machine that decisions depend on.
#[derive(Clone, Debug)]
pub struct Machine {
    pub paths: Paths,
    /// The login shell's variables, with the search path for programs in `PATH`.
    pub variables: BTreeMap<OsString, OsString>,
    pub sandboxes: Sandboxes,
}

impl Machine {
    /// An empty value counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let path = self.variables.get(OsStr::new("PATH"));
        path.into_iter().flat_map(std::env::split_paths).filter(|folder| folder.is_absolute())
    }

    pub(crate) fn config_home(&self) -> &Path {
        self.paths.config.parent().unwrap_or(&self.paths.config)
    }
}

pub struct Policy {
    pub(crate) machine: Machine,
    pub(crate) settings: Settings,
    pub(crate) rules: OwnerRules,
    tables: OnceLock<Rules>,
    surveyed: Upkeep,
}

impl Policy {
    pub fn new(machine: Machine, settings: &Settings, rules: OwnerRules) -> Self {
        Self {
            machine,
            settings: settings.clone(),
            rules,
            tables: OnceLock::new(),
            surveyed: Upkeep::default(),
        }
    }

    pub fn decide_file(
        &self,
        context: Context,
        path: &str,
        access: Access,
    ) -> Decision<ResolvedPath> {
        crate::files::decide(&Rights::new(self, context), path, access)
    }

    pub fn decide_command(
        self: &Arc<Self>,
        context: Context,
        command: &str,
        full_access: bool,
    ) -> Decision<Plan> {
        self.decide_command_with_allowance(context, command, full_access).0
    }

    /// The decision holds only while nothing that the allowance depends on has changed unreviewed.
    pub fn decide_command_with_allowance(
        self: &Arc<Self>,
        context: Context,
        command: &str,
        full_access: bool,
    ) -> (Decision<Plan>, Option<Allowance>) {
        crate::command::decide(self, context, command, full_access)
    }

    /// What a command of the owner's job or skill depends on to run with no request.
    pub fn find_saved_allowance(
        self: &Arc<Self>,
        context: Context,
        command: &str,
        skill_name: Option<&str>,
    ) -> Option<Allowance> {
        crate::command::find_saved_allowance(self, context, command, skill_name)
    }

    /// The project that counts as changed when a grant, a setting or a rule lets `path` be changed
    /// with no request. `None` with `APPROVALS=off`, where the owner reviews nothing.
    pub fn find_changed_directory(&self, context: Context, path: &Path) -> Option<PathBuf> {
        crate::files::find_changed_directory(&Rights::new(self, context), path)
    }

    pub fn decide_screenshot(&self, context: Context) -> Decision<()> {
        let rights = Rights::new(self, context);
        let verdict = match rights.blanket_question() {
            Some(question) => Err(question),
            None if rights.approvals_are_off() => Ok("APPROVALS is off".to_owned()),
            None if context.grants.contains(&Grant::Screenshots) => {
                Ok("screenshots were approved in this conversation".to_owned())
            }
            None => Err(Question {
                for_conversation: vec![Grant::Screenshots],
                ..Question::because(
                    "A screenshot shows all that is on the screen. Approving allows more of them \
                     for the rest of this conversation.",
                )
            }),
        };
        Decision::of((), verdict)
    }

    /// The folders whose contents ask, for set-up to show.
    pub fn protected_folders(&self) -> Vec<PathBuf> {
        self.places(Instant::now())
            .protected
            .iter()
            .filter(|folder| folder.is_dir())
            .cloned()
            .collect()
    }

    pub(crate) fn tables(&self) -> &Rules {
        self.tables.get_or_init(Rules::load)
    }

    pub(crate) fn places(&self, asked_at: Instant) -> Arc<Places> {
        self.surveyed.places(&self.machine, &self.settings.protected_folders, asked_at)
    }
}
