//! Adjusts the policy's decisions for what other grants have changed, or are running right now.

use std::path::Path;
use std::sync::Arc;

use deskmate_policy::{Access, Context, Decision, Plan, Policy, Question, ResolvedPath};

use crate::Engine;
use crate::grants::GrantUse;

impl Engine {
    pub(super) fn decide_gated_command(
        &self,
        policy: &Arc<Policy>,
        context: Context,
        command: &str,
        full_access: bool,
    ) -> (Decision<Plan>, Option<GrantUse>) {
        let changes = &self.grants.unreviewed_changes;
        let checked = match policy.decide_command_with_allowance(context, command, full_access) {
            (decision, Some(allowance)) => {
                changes.check_allowance(decision, allowance, self.paths())
            }
            (decision, None) => (decision, None),
        };
        let Decision::Run { how: Plan::Trusted { folder, .. }, .. } = &checked.0 else {
            return checked;
        };
        match self.check_unreviewed_change(policy, context, folder) {
            Ok(grant_use) => (checked.0, grant_use),
            // Like any approved command that changes files, it then runs unconfined.
            Err(question) => (Decision::Ask { how: Plan::Full, question }, None),
        }
    }

    /// It asks instead of running confined, since a job could never get its full rights back.
    pub(super) fn decide_saved_command(
        &self,
        policy: &Arc<Policy>,
        context: Context,
        command: &str,
        skill_name: Option<&str>,
        reason: &str,
    ) -> (Decision<Plan>, Option<GrantUse>) {
        let decision = Decision::Run { how: Plan::Full, reason: reason.to_owned() };
        match policy.find_saved_allowance(context, command, skill_name) {
            Some(allowance) => {
                self.grants.unreviewed_changes.check_allowance(decision, allowance, self.paths())
            }
            None => (decision, None),
        }
    }

    pub(super) fn decide_gated_change(
        &self,
        policy: &Policy,
        context: Context,
        path: &str,
    ) -> (Decision<ResolvedPath>, Option<GrantUse>) {
        match policy.decide_file(context, path, Access::Write) {
            Decision::Run { how, reason } => {
                match self.check_unreviewed_change(policy, context, &how) {
                    Ok(grant_use) => (Decision::Run { how, reason }, grant_use),
                    Err(question) => (Decision::Ask { how, question }, None),
                }
            }
            decision @ (Decision::Ask { .. } | Decision::Refuse(_)) => (decision, None),
        }
    }

    fn check_unreviewed_change(
        &self,
        policy: &Policy,
        context: Context,
        path: &Path,
    ) -> Result<Option<GrantUse>, Question> {
        let Some(directory) = policy.find_changed_directory(context, path) else { return Ok(None) };
        match self.grants.unreviewed_changes.check_change(&directory, self.paths()) {
            Some(question) => Err(question),
            None => Ok(Some(GrantUse::Change(directory))),
        }
    }
}
