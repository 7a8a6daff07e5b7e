//! The gate's checks that depend on secrets: sending a file that holds one, and storing a mask.

use deskmate_policy::{Decision, Plan, Question};
use deskmate_protocol::Standing;
use deskmate_protocol::settings::Approvals;

use super::decide::Proposal;
use super::{Authority, Request};
use crate::Engine;
use crate::blocking::blocking;
use crate::executor::{Effect, read_sendable_file};
use crate::secrets::MASK;

impl Engine {
    /// Whether the result of `effect` is masked. An approved command that stays confined is, since
    /// its approval opened only the directories that the request named.
    pub(super) fn is_masked(&self, request: &Request, effect: &Effect, is_approved: bool) -> bool {
        let is_gate_off = self.settings().approvals == Approvals::Off
            && request.caller.standing == Standing::Owner;
        let is_confined = matches!(effect, Effect::Command { plan: Plan::Checked { .. }, .. });
        matches!(request.authority, Authority::Gated)
            && !is_gate_off
            && (is_confined || !is_approved)
    }

    pub(super) async fn check_secrets(
        &self,
        request: &Request,
        decision: Decision<Proposal>,
    ) -> anyhow::Result<Decision<Proposal>> {
        let (Decision::Run { how, .. } | Decision::Ask { how, .. }) = &decision else {
            return Ok(decision);
        };
        let reason = match &how.effect {
            Effect::Command { text, plan: Plan::Full | Plan::Trusted { .. }, .. }
                if text.contains(MASK) =>
            {
                return Ok(Decision::Refuse(format!(
                    "`command` contains {MASK}, which would be used in place of a secret. Change \
                     only the text around the secret, or ask for its value with full_access."
                )));
            }
            Effect::SendFile { path, .. }
                if matches!(decision, Decision::Run { .. })
                    && self.is_masked(request, &how.effect, false) =>
            {
                let masker = self.create_masker(&request.caller, path.parent()).await;
                let is_secret =
                    blocking(|| anyhow::Ok(masker.contains_secret(&*read_sendable_file(path)?)?))?;
                is_secret.then(|| format!("{} contains a secret.", self.paths().shorten(path)))
            }
            _ => None,
        };
        Ok(match (decision, reason) {
            (Decision::Run { how, .. }, Some(reason)) => {
                Decision::Ask { how, question: Question { reason, ..Question::default() } }
            }
            (decision, _) => decision,
        })
    }

    /// Masks the file's own secrets in the diff of an approval request. What the caller supplied
    /// stays visible, so that nothing can be hidden from the owner behind a mask.
    pub(super) async fn mask_diff(&self, request: &Request, effect: &Effect, diff: &mut String) {
        if let Effect::Change { path, content, .. } = effect {
            let masker = self.create_masker(&request.caller, path.parent()).await;
            blocking(|| masker.mask_text_except(diff, content.get_supplied_text()));
        }
    }
}
