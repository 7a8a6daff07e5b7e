//! Decides how a command runs: as checked, confined to a trusted folder, after asking, or never.

mod allowance;
mod builtins;
mod compose;
mod frozen;
mod git;
mod inherited;
mod named;
mod owner;
mod programs;
mod rehearsal;
mod review;
mod risky;
mod saved;
mod script;
mod stage;
mod unnamed;

use std::mem::take;
use std::sync::Arc;

pub use allowance::{Allowance, Permission};
use rehearsal::Rehearsal;
use review::Review;
pub use risky::mentions_input_program;
pub use script::Script;

use crate::owner_rules::Verdict;
use crate::rights::{Obstacle, Rights, asked_by, denied_by};
use crate::shell::{Unknown, parse};
use crate::{Context, Decision, Fence, Grant, Plan, Policy, Question, Step};

/// Linux takes no longer argument, and the shell gets the command as one.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;

/// No more uncovered commands than these are named on a card.
const MAX_NAMED: usize = 5;

/// The error says why no shell can run `text`.
pub fn validate_command(text: &str) -> Result<(), &'static str> {
    if text.trim().is_empty() {
        Err("The command is empty. Give one to run.")
    } else if text.contains('\0') {
        Err("The command holds a NUL character, which no shell takes. Remove it.")
    } else if text.len() > MAX_COMMAND_BYTES {
        Err(
            "The command is over the limit of 128 KiB. Save it as a script with `write`, and run that.",
        )
    } else {
        Ok(())
    }
}

pub(crate) fn decide(
    policy: &Arc<Policy>,
    context: Context,
    text: &str,
    full_access: bool,
) -> (Decision<Plan>, Option<Allowance>) {
    if let Err(reason) = validate_command(text) {
        return (Decision::Refuse(reason.to_owned()), None);
    }
    let rights = &Rights::new(policy, context);
    let mut case = Case::new(policy, rights, text, full_access);
    let may_hide_denied = case.apply_owner_rules();
    if let Some(reason) = case.review.findings.refusal.take() {
        return (Decision::Refuse(reason), None);
    }
    let verdict = match (rights.find_mandatory_question(), case.review.findings.concern.take()) {
        (Some(question), None) => {
            let question = Question::because(sentences([Some(question.reason), case.protected()]));
            return (Decision::Ask { how: case.once_approved(), question }, None);
        }
        (Some(question), concern) => {
            Err(Question::because(sentences([Some(question.reason), concern])))
        }
        (None, _) if may_hide_denied => Err(Question::because(
            "Part of it is only known as it runs, so the deny rules in rules.toml cannot be checked.",
        )),
        (None, _) if rights.approvals_are_off() => Ok("APPROVALS is off".to_owned()),
        (None, Some(concern)) => {
            Err(Question::because(sentences([Some(concern), case.uncovered()])))
        }
        (None, None) => return case.by_rules_and_grants(),
    };
    (Decision::of(Plan::Full, verdict), None)
}

pub(crate) fn find_saved_allowance(
    policy: &Arc<Policy>,
    context: Context,
    text: &str,
    skill_name: Option<&str>,
) -> Option<Allowance> {
    let rights = &Rights::new(policy, context);
    if rights.approvals_are_off() {
        return None;
    }
    Case::new(policy, rights, text, false).build_saved_allowance(skill_name)
}

fn sentences<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

struct Case<'a> {
    policy: &'a Arc<Policy>,
    rights: &'a Rights<'a>,
    text: &'a str,
    full_access: bool,
    unknown: Option<Unknown>,
    steps: Vec<Step>,
    review: Review<'a>,
    rehearsal: Rehearsal<'a>,
}

impl<'a> Case<'a> {
    fn new(
        policy: &'a Arc<Policy>,
        rights: &'a Rights<'a>,
        text: &'a str,
        full_access: bool,
    ) -> Self {
        let (steps, unknown) = parse(text);
        let mut review = Review::new(rights);
        let rehearsal = Rehearsal::of(&mut review, &steps, text);
        Self { review, rehearsal, steps, unknown, policy, rights, text, full_access }
    }

    fn is_covered(&self) -> bool {
        self.unknown.is_none() && self.rehearsal.uncovered.is_empty()
    }

    /// Adds what the owner's rules find, and tells whether a denied command could be hiding.
    fn apply_owner_rules(&mut self) -> bool {
        let rules = &self.rights.policy.rules;
        let is_opaque = self.unknown.is_some() || self.review.runs_others || self.review.computes;
        // In these cases the text goes to a shell, where nothing checks what it computes.
        let gets_shell = self.rights.approvals_are_off()
            || self.full_access
            || self.review.findings.concern.is_some();
        let is_unchecked = self.review.computes && gets_shell;
        let is_covered = self.is_covered() && self.review.allowed_by.is_none() && !is_unchecked;
        if is_opaque && !is_covered {
            self.review.findings.mention_loosely(self.rights, &self.rehearsal.start.0, self.text);
        }
        let mentioned = (is_opaque || !is_covered).then(|| owner::mentioned(rules, self.text));
        // In `git commit -m "rm old files"` a denied word is probably only text.
        for (rule, is_sure) in [(self.review.restricted_by, true), (mentioned.flatten(), is_opaque)]
        {
            let Some(rule) = rule else { continue };
            self.review.findings.add(match rule.verdict == Verdict::Deny && is_sure {
                true => Obstacle::Refused(denied_by(&rule.text)),
                false => Obstacle::Asks(asked_by(&rule.text)),
            });
        }
        let is_computed = self.text.contains(['$', '`', '*', '?', '[', '{', '\\', '|']);
        is_opaque
            && !is_covered
            && is_computed
            && rules.commands.iter().any(|it| it.verdict == Verdict::Deny)
    }

    fn by_rules_and_grants(mut self) -> (Decision<Plan>, Option<Allowance>) {
        let always = self.always();
        let mut allowance = self.build_allowance(always.as_ref());
        let names_protected_directory = !self.review.findings.folders.is_empty();
        let allowed =
            if always.as_ref().is_some_and(|grant| self.rights.context.grants.contains(grant)) {
                let reason = "always allowed in this folder".to_owned();
                Some(Decision::Run { how: Plan::Full, reason })
            } else if names_protected_directory {
                None
            } else {
                self.checked()
            };
        let only_reads = allowed.is_some() && self.is_covered() && self.review.allowed_by.is_none();
        let needs_sandbox = !names_protected_directory && !only_reads;
        match (allowed, needs_sandbox.then(|| self.trusted()).flatten()) {
            (Some(decision), sandboxed) => {
                if let (Some(allowance), Some(Decision::Run { how, .. })) =
                    (&mut allowance, sandboxed)
                {
                    allowance.sandboxed_plan = Some(how);
                }
                (decision, allowance)
            }
            (None, Some(sandboxed)) => (sandboxed, None),
            (None, None) => {
                let question = self.question(always);
                (Decision::Ask { how: self.once_approved(), question }, allowance)
            }
        }
    }

    /// A command that only reads stays confined, so an approval opens what it names and no more.
    fn once_approved(&mut self) -> Plan {
        if self.is_covered() && !self.full_access { self.checked_plan() } else { Plan::Full }
    }

    fn checked_plan(&mut self) -> Plan {
        let findings = &mut self.review.findings;
        let mut fence = self.rights.fence(take(&mut findings.lent));
        findings.folders.iter().for_each(|directory| fence.open_directory(directory));
        let (steps, stages) = (take(&mut self.steps), take(&mut self.rehearsal.stages));
        let script =
            Script::new(steps, stages, self.rehearsal.shell.clone(), self.policy, &self.review);
        Plan::Checked { script: Arc::new(script), fence: Arc::new(fence) }
    }

    /// A shell of the client's choosing is a program of its choosing.
    fn has_usual_shell(&self) -> bool {
        self.rights.context.tools.shell == self.rights.policy.settings.tools.shell
    }

    fn always(&self) -> Option<Grant> {
        let review = &self.review;
        let is_risky = review.is_risky
            || review.runs_others
            || review.computes
            || review.findings.names_what_runs_later
            || mentions_input_program(self.text);
        let start = &self.rehearsal.start;
        let (folder, command) = (start.0.clone(), start.1.trim_ascii().to_owned());
        (self.unknown.is_none() && !self.is_covered() && !is_risky && self.has_usual_shell())
            .then_some(Grant::Always { command, folder })
    }

    fn checked(&mut self) -> Option<Decision<Plan>> {
        let allowed_by = self.review.allowed_by;
        if !self.is_covered() || (self.full_access && allowed_by.is_none()) {
            return None;
        }
        let reason = allowed_by
            .map_or_else(|| "only reads".to_owned(), |it| format!("rules.toml allows {}", it.text));
        Some(Decision::Run { how: self.checked_plan(), reason })
    }

    fn could_be_confined(&self) -> bool {
        self.rights.policy.machine.sandboxes.trusted && !self.full_access && !self.review.elevates
    }

    fn trusted(&self) -> Option<Decision<Plan>> {
        let rights = self.rights;
        let folder = rights.trusted_for_commands(&self.rehearsal.start.0);
        let folder = folder.filter(|_| self.could_be_confined())?;
        let read_only = frozen::within_trusted(rights, folder, &self.rehearsal.start.0);
        let fence = Fence { read_only, ..rights.fence(Vec::new()) };
        Some(Decision::Run {
            how: Plan::Trusted { folder: folder.clone(), fence: Arc::new(fence) },
            reason: format!("{} is trusted", rights.show(folder)),
        })
    }

    fn question(&self, always: Option<Grant>) -> Question {
        let (rights, folders) = (self.rights, &self.review.findings.folders);
        let only_reads = self.is_covered() && !folders.is_empty();
        let mut question = match only_reads {
            true => rights.folder_question(folders.clone()),
            false => Question::default(),
        };
        question.reason = sentences([
            only_reads.then_some(question.reason),
            self.full_access.then(|| "It asks for full access.".to_owned()),
            self.uncovered(),
            self.protected().filter(|_| !only_reads),
        ]);
        // Trust allows changes, so a request that only reads must not offer it.
        let offers_trust = self.could_be_confined() && !self.is_covered();
        let trust = rights.trust_offer(&self.rehearsal.start.0).filter(|_| offers_trust);
        Question { always, trust, ..question }
    }

    /// Names the protected folders that it would read in.
    fn protected(&self) -> Option<String> {
        let names = self.review.findings.folders.iter().map(|it| self.rights.show(it));
        let verb = if names.len() == 1 { "is" } else { "are" };
        let names = names.reduce(|names, name| names + " and " + &name)?;
        Some(format!("It reaches into {names}, which {verb} protected."))
    }

    /// Names the parts that need approval.
    fn uncovered(&self) -> Option<String> {
        let uncovered = &self.rehearsal.uncovered;
        let mut parts: Vec<String> =
            uncovered.iter().take(MAX_NAMED).map(|it| format!("{it}.")).collect();
        if uncovered.len() > MAX_NAMED {
            parts.push(format!("{} more parts need approval.", uncovered.len() - MAX_NAMED));
        }
        parts.extend(self.unknown.map(|it| format!("It uses {it}, which cannot be checked.")));
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}
