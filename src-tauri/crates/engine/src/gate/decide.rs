//! Checks an action's arguments and puts it to the policy. Nothing here has an effect.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use deskmate_policy::{Access, Context, Decision, Grant, Plan, Policy, Question, validate_command};
use deskmate_protocol::settings::{Approvals, MAX_TIMEOUT_MS};
use deskmate_protocol::{Action, Settlement, Standing};

use super::{Authority, Request};
use crate::Engine;
use crate::blocking::blocking;
use crate::executor::{Effect, Expected, NewContent};
use crate::grants::GrantUse;
use crate::skills::Script;

const MAX_WRITE_BYTES: usize = 32 << 20;
const MAX_PATH_BYTES: usize = 4096;

/// An effect that has been judged, but not yet allowed.
pub struct Proposal {
    pub effect: Effect,
    /// Whether the caller may learn what is in the file without asking.
    pub readable: bool,
    /// A failure that would tell of protected contents, kept back until the owner approves.
    pub withheld: Option<anyhow::Error>,
    pub grant_use: Option<GrantUse>,
}

impl Proposal {
    pub fn path(&self) -> Option<&Path> {
        match &self.effect {
            Effect::Read { path, .. }
            | Effect::Change { path, .. }
            | Effect::SendFile { path, .. } => Some(path),
            Effect::Command { .. } | Effect::Screenshot | Effect::Skill { .. } => None,
        }
    }

    /// A skill's one card showed all its commands, so they need no card of their own.
    pub fn approved(&mut self, settlement: &Settlement) {
        if let Effect::Skill { script, authority } = &mut self.effect {
            *authority = Authority::Person(format!("{settlement}, as a step of {}", script.name));
        }
    }

    pub fn into_effect(self) -> anyhow::Result<Effect> {
        self.withheld.map_or(Ok(self.effect), Err)
    }
}

impl Engine {
    pub(super) async fn decide(
        &self,
        request: &Request,
        action: Action,
    ) -> anyhow::Result<Decision<Proposal>> {
        check_arguments(&action, request)?;
        // A skill's steps share one request, and each must see what the one before it has changed.
        let asked_at =
            if matches!(action, Action::Read { .. }) { request.arrival.at } else { Instant::now() };
        let rules = self.rules_as_of(asked_at).await;
        let policy = rules.policy;
        let caller = &request.caller;
        let mut grants =
            self.grants.in_force(Some(&caller.grantee), Some(&caller.conversation.token));
        grants.extend(caller.lent_folders(self.paths()).map(|folder| Grant::ReadFolder { folder }));
        let context = Context {
            folder: &caller.tools.working_dir,
            standing: caller.standing,
            grants: &grants,
            tools: &caller.tools,
            asked_at,
        };
        // Deny rules bind the owner's jobs and skills too, and a broken file may hide one.
        let is_gated = rules.is_broken && !matches!(action, Action::Screenshot);
        let authority = if is_gated { &Authority::Gated } else { &request.authority };
        let judge = Judge { engine: self, policy: &policy, context, authority };
        blocking(|| {
            Ok(match action {
                Action::Read { path, offset, limit } => {
                    let lines = limit
                        .unwrap_or(caller.tools.read_default_lines)
                        .min(caller.tools.read_max_lines);
                    let first_line = offset.unwrap_or(1);
                    judge.propose(policy.decide_file(context, &path, Access::Read), |path| {
                        Effect::Read { path, first_line, lines }
                    })
                }
                Action::SendFile { path, caption } => judge
                    .propose(policy.decide_file(context, &path, Access::Read), |path| {
                        Effect::SendFile { path, caption }
                    }),
                Action::Write { path, content } => judge.change(&path, NewContent::Whole(content)),
                Action::Edit { path, old_text, new_text } => {
                    judge.change(&path, NewContent::Edit { old_text, new_text })
                }
                Action::Bash { command, timeout_ms, full_access } => {
                    let timeout =
                        timeout_ms.map_or(caller.tools.bash_timeout, Duration::from_millis);
                    let (decision, grant_use) = judge.command(&command, full_access);
                    let effect = |plan| Effect::Command { text: command, plan, timeout };
                    attach_grant_use(judge.propose(decision, effect), grant_use)
                }
                Action::Screenshot => {
                    judge.propose(policy.decide_screenshot(context), |()| Effect::Screenshot)
                }
                Action::RunSkill { name, params } => {
                    judge.skill(self.expand_skill(&name, &params)?, self.settings().approvals)
                }
            })
        })
    }
}

fn attach_grant_use(
    mut decision: Decision<Proposal>,
    grant_use: Option<GrantUse>,
) -> Decision<Proposal> {
    if let Decision::Run { how, .. } | Decision::Ask { how, .. } = &mut decision {
        how.grant_use = grant_use;
    }
    decision
}

struct Judge<'a> {
    engine: &'a Engine,
    policy: &'a Arc<Policy>,
    context: Context<'a>,
    authority: &'a Authority,
}

impl Judge<'_> {
    fn propose<T>(
        &self,
        decision: Decision<T>,
        effect: impl FnOnce(T) -> Effect,
    ) -> Decision<Proposal> {
        let proposal =
            |how| Proposal { effect: effect(how), readable: true, withheld: None, grant_use: None };
        match (decision, self.authority) {
            (Decision::Refuse(reason), _) => Decision::Refuse(reason),
            (Decision::Run { how, .. } | Decision::Ask { how, .. }, Authority::Person(reason)) => {
                Decision::Run { how: proposal(how), reason: reason.clone() }
            }
            (Decision::Run { how, reason }, Authority::Gated | Authority::Saved { .. }) => {
                Decision::Run { how: proposal(how), reason }
            }
            (Decision::Ask { how, question }, Authority::Gated | Authority::Saved { .. }) => {
                Decision::Ask { how: proposal(how), question }
            }
        }
    }

    fn change(&self, path: &str, content: NewContent) -> Decision<Proposal> {
        let (decision, grant_use) =
            self.engine.decide_gated_change(self.policy, self.context, path);
        let mut decision = self.propose(decision, |path| Effect::Change {
            path,
            content,
            expected: Expected::Anything,
        });
        if let Decision::Ask { how, .. } = &mut decision {
            how.readable = matches!(
                self.policy.decide_file(self.context, path, Access::Read),
                Decision::Run { .. }
            );
        }
        attach_grant_use(decision, grant_use)
    }

    /// What a person has said is run as they would run it themselves: unconfined.
    fn command(&self, command: &str, full_access: bool) -> (Decision<Plan>, Option<GrantUse>) {
        let Self { engine, policy, context, .. } = *self;
        let (Authority::Person(reason) | Authority::Saved { reason, .. }) = self.authority else {
            return engine.decide_gated_command(policy, context, command, full_access);
        };
        match (policy.decide_command(context, command, full_access), self.authority) {
            (refusal @ Decision::Refuse(_), _) => (refusal, None),
            (_, Authority::Saved { skill_name, .. }) => {
                engine.decide_saved_command(policy, context, command, skill_name.as_deref(), reason)
            }
            _ => (Decision::Run { how: Plan::Full, reason: reason.clone() }, None),
        }
    }

    fn skill(&self, script: Script, approvals: Approvals) -> Decision<Proposal> {
        let mut authority = self.authority.clone();
        if let Authority::Saved { skill_name, .. } = &mut authority {
            *skill_name = Some(script.name.clone());
        }
        let (mut step_reason, mut restoration) = (None, None);
        for command in script.commands() {
            match (Judge { authority: &authority, ..*self }).command(command, false) {
                (Decision::Refuse(reason), _) => {
                    return Decision::Refuse(format!("The step `{command}` is refused. {reason}"));
                }
                // The request must name the unreviewed changes that its approval accepts.
                (Decision::Ask { question, .. }, Some(grant_use)) => match &mut restoration {
                    None => (step_reason, restoration) = (Some(question.reason), Some(grant_use)),
                    Some(first) => first.merge_permissions(grant_use),
                },
                (Decision::Ask { question, .. }, None) => {
                    step_reason.get_or_insert(question.reason);
                }
                (Decision::Run { .. }, _) => {}
            }
        }
        let skill_reason = if self.context.standing == Standing::Guest {
            Some("A guest asks for it.")
        } else {
            (script.confirm_before_run && approvals != Approvals::Off)
                .then_some("This skill asks to be confirmed before it runs.")
        };
        let reason = match (skill_reason, step_reason) {
            (Some(first), Some(second)) if restoration.is_some() => {
                Some(format!("{first} {second}"))
            }
            (first, second) => first.map(str::to_owned).or(second),
        };
        let how = Proposal {
            effect: Effect::Skill { script, authority },
            readable: true,
            withheld: None,
            grant_use: restoration,
        };
        match (reason, self.authority) {
            (Some(reason), _) => {
                Decision::Ask { how, question: Question { reason, ..Question::default() } }
            }
            (None, Authority::Person(reason) | Authority::Saved { reason, .. }) => {
                Decision::Run { how, reason: reason.clone() }
            }
            (None, Authority::Gated) => {
                Decision::Run { how, reason: "no step needs approval".to_owned() }
            }
        }
    }
}

/// A card is never shown for something that could not run anyway.
fn check_arguments(action: &Action, request: &Request) -> anyhow::Result<()> {
    match action {
        Action::Read { path, offset, limit } => {
            ensure!(
                *offset != Some(0),
                "offset counts lines from 1. Leave it out to start at the top."
            );
            ensure!(*limit != Some(0), "limit must be at least 1. Leave it out for a usual page.");
            check_path(path)
        }
        Action::Write { path, content } => check_change(path, content.len()),
        Action::Edit { path, old_text, new_text } => {
            ensure!(
                !old_text.is_empty(),
                "old_text is empty. Give the text to replace, or use `write` for a whole file."
            );
            check_change(path, old_text.len().max(new_text.len()))
        }
        Action::Bash { command, timeout_ms, .. } => {
            validate_command(command).map_err(anyhow::Error::msg)?;
            let in_range = timeout_ms.is_none_or(|limit| (1..=MAX_TIMEOUT_MS).contains(&limit));
            ensure!(in_range, "timeout_ms must be from 1 to {MAX_TIMEOUT_MS} (a day).");
            Ok(())
        }
        Action::SendFile { path, .. } => {
            ensure!(
                request.caller.is_own_agent(),
                "Only a chat's own agent can send a file. Use `read` instead."
            );
            check_path(path)
        }
        Action::Screenshot | Action::RunSkill { .. } => Ok(()),
    }
}

fn check_change(path: &str, bytes: usize) -> anyhow::Result<()> {
    ensure!(
        bytes <= MAX_WRITE_BYTES,
        "The text is over the limit of 32 MiB. Split it across several files."
    );
    ensure!(
        !path.ends_with('/'),
        "{path} ends in a slash, so it names a folder. Add the file's name."
    );
    check_path(path)
}

fn check_path(path: &str) -> anyhow::Result<()> {
    ensure!(!path.is_empty(), "The path is empty. Name a file.");
    ensure!(
        path.len() <= MAX_PATH_BYTES,
        "The path is over the limit of {MAX_PATH_BYTES} bytes. Check it."
    );
    ensure!(
        !path.contains('\0'),
        "The path holds a NUL character, which no file name can. Remove it."
    );
    Ok(())
}
