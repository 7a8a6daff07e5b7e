//! Says what the gate would do with a command, without doing it.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use deskmate_policy::{Confinement, Context, Decision, Plan, Policy, Task};
use deskmate_protocol::socket::Explanation;
use deskmate_protocol::{Grantee, Standing};

use super::PAUSED;
use crate::Engine;
use crate::blocking::blocking;
use crate::grants::describe_grantee;

impl Engine {
    /// Answers for a requester with no grants, and names each grantee for whom the answer differs.
    pub(crate) async fn explain(&self, command: &str, folder: &Path) -> Explanation {
        let rules = self.rules().await;
        let explain_for = |grantee: Option<&Grantee>| {
            blocking(|| self.explain_for_grantee(&rules.policy, command, folder, grantee))
        };
        let mut explanation = explain_for(None);
        for grantee in self.grants.list_grantees() {
            let Explanation { decision, reason, .. } = explain_for(Some(&grantee));
            if (&decision, &reason) != (&explanation.decision, &explanation.reason) {
                let name = describe_grantee(&grantee);
                explanation.details.push(format!("For {name} it {decision}: {reason}"));
            }
        }
        explanation.details.extend(rules.problem.filter(|text| !explanation.reason.contains(text)));
        if self.gauge.now().paused {
            let decision = std::mem::replace(&mut explanation.decision, "refused".to_owned());
            let reason = std::mem::replace(&mut explanation.reason, PAUSED.to_owned());
            explanation.details.insert(0, format!("Once resumed ({decision}): {reason}"));
        }
        explanation
    }

    fn explain_for_grantee(
        &self,
        policy: &Arc<Policy>,
        command: &str,
        folder: &Path,
        grantee: Option<&Grantee>,
    ) -> Explanation {
        let (grants, settings) = (self.grants.in_force(grantee, None), self.settings());
        let context = Context {
            folder,
            standing: Standing::Owner,
            grants: &grants,
            tools: &settings.tools,
            asked_at: Instant::now(),
        };
        let (decision, reason, details) =
            match self.decide_gated_command(policy, context, command, false).0 {
                Decision::Run { how, reason } => ("runs", reason, self.describe_plan(&how)),
                Decision::Refuse(reason) => ("refused", reason, Vec::new()),
                Decision::Ask { question, .. } => {
                    let offers =
                        self.more_choices(&question).into_iter().filter_map(|choice| choice.grants);
                    let details =
                        offers.map(|grant| format!("The card also offers: {grant}")).collect();
                    ("asks", question.reason, details)
                }
            };
        Explanation { decision: decision.to_owned(), reason, details }
    }

    fn describe_plan(&self, plan: &Plan) -> Vec<String> {
        let script = match plan {
            Plan::Full => return vec!["With all your rights".to_owned()],
            Plan::Trusted { folder, .. } => {
                return vec![format!(
                    "Confined to writing in {}, with no network",
                    self.paths().shorten(folder)
                )];
            }
            Plan::Checked { script, .. } => script,
        };
        let describe = |task: &Task| match task {
            Task::Program { path, confinement: Confinement::Fenced, .. } => Some(format!(
                "{}: confined, with no writes, network or protected contents",
                path.display()
            )),
            Task::Program {
                path,
                confinement: Confinement::Unconfined | Confinement::Offline,
                ..
            } => Some(format!("{}: only queries the system, with known flags", path.display())),
            Task::Known { .. } | Task::Leave(..) | Task::Enter { .. } => None,
        };
        let mut lines = Vec::new();
        for line in script.rehearsed().filter_map(|stage| describe(&stage.task)) {
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        if script.is_checked_as_it_runs() {
            lines.push("Each part is checked again as it runs, and a miss ends it".to_owned());
        }
        lines
    }
}
