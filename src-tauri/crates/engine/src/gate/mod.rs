//! The one way from an action to its effect: decide, journal, ask if need be, run, journal again.
//!
//! Only this module can build a [`Permit`], and the executor accepts nothing else. Any failure on
//! the way, the journal's included, ends the action before its effect.

mod attachment;
mod card;
mod combination;
mod decide;
mod explain;
mod record;
mod secrets;

use std::time::Instant;

use deskmate_policy::{Decision, Grant, Question};
use deskmate_protocol::{
    Action, Answer, ApprovalId, Detail, EntryState, Event, Outcome, Reply, Settlement,
};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::decide::Proposal;
use self::record::Record;
use crate::Engine;
use crate::conversations::Caller;
use crate::executor::{Effect, Reach};

pub const PAUSED: &str = "Deskmate is paused. The owner can choose Resume in its tray menu, or run \
                          `deskmate resume` in a terminal.";
const CANCELLED: &str = "It was cancelled, and nothing was done.";

/// Proof that an effect has been decided, and that nothing of it will show before it is journalled.
pub struct Permit {
    effect: Effect,
    is_masked: bool,
}

impl Permit {
    /// Whether secrets in the result are masked.
    pub fn is_masked(&self) -> bool {
        self.is_masked
    }

    pub fn into_effect(self) -> Effect {
        self.effect
    }
}

#[derive(Clone)]
pub enum Authority {
    /// A model or a guest: the policy decides.
    Gated,
    /// An owner has already said so, as the text tells the journal. Only a refusal still applies.
    Person(String),
    /// A job or a skill that an owner saved earlier. As `Person`, but a command asks if files that
    /// it can run have changed without review.
    Saved { reason: String, skill_name: Option<String> },
}

/// One call, with the means to stop it and to follow it.
#[derive(Clone)]
pub struct Request {
    pub caller: Caller,
    pub authority: Authority,
    pub stop: CancellationToken,
    pub stage: watch::Sender<Stage>,
    /// The result goes straight to a person, so no model's size limit applies.
    pub for_a_person: bool,
    pub arrival: Arrival,
}

#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: Instant,
    /// More calls came with it, and wait for it to let go of the thread.
    pub has_followers: bool,
}

impl Arrival {
    pub fn now() -> Self {
        Self { at: Instant::now(), has_followers: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Deciding,
    Waiting(ApprovalId),
    Running,
}

impl Request {
    pub fn new(caller: Caller, authority: Authority) -> Self {
        let stop = caller.conversation.stop_signal();
        Self {
            caller,
            authority,
            stop,
            stage: watch::Sender::new(Stage::Deciding),
            for_a_person: false,
            arrival: Arrival::now(),
        }
    }

    pub fn for_a_person(self) -> Self {
        Self { for_a_person: true, ..self }
    }
}

impl Engine {
    pub(crate) async fn pass_gate(&self, request: &Request, action: Action) -> Outcome {
        let _counted = (
            request.caller.conversation.begin_action(),
            self.gauge.count(|load| &mut load.actions),
        );
        let mut record = Record::of_action(self, &request.caller, &action);
        let outcome = self.admit_and_run(request, action, &mut record).await;
        let outcome = outcome.unwrap_or_else(|error| Outcome::Failed(format!("{error:#}")));
        self.close_record(record, outcome)
    }

    /// Journals `outcome`, and reports it on the approval request if there was one.
    fn close_record(&self, mut record: Record<'_>, outcome: Outcome) -> Outcome {
        let approved_as = record.approved_as.take();
        let (outcome, summary) = record.close(outcome);
        if let Some(id) = approved_as {
            self.events.send(Event::ApprovalOutcome { id, outcome: summary });
        }
        outcome
    }

    async fn admit_and_run(
        &self,
        request: &Request,
        action: Action,
        record: &mut Record<'_>,
    ) -> anyhow::Result<Outcome> {
        if self.gauge.now().paused {
            return Ok(record.refuse("paused", PAUSED.to_owned()));
        }
        let decision = self.decide(request, action).await?;
        let proposal = match self.check_secrets(request, decision).await? {
            Decision::Refuse(reason) => return Ok(record.refuse("refused by a rule", reason)),
            Decision::Run { how, reason } => {
                record.decided(how.path(), reason);
                how
            }
            Decision::Ask { mut how, question } => {
                record.decided(how.path(), format!("asked: {}", question.reason));
                if let Some(refusal) = self.ask(request, &mut how, question, record).await? {
                    return Ok(refusal);
                }
                how
            }
        };
        if request.stop.is_cancelled() {
            return Ok(Outcome::Denied(CANCELLED.to_owned()));
        }
        // A read has no effect until its result leaves, which `close` allows only once it is written.
        if !matches!(proposal.effect, Effect::Read { .. }) || record.approved_as.is_some() {
            record.write(EntryState::Running)?;
        }
        let changes = &self.grants.unreviewed_changes;
        let _running = proposal
            .grant_use
            .clone()
            .map(|grant_use| changes.begin_action(grant_use))
            .transpose()?;
        request.stage.send_replace(Stage::Running);
        let effect = proposal.into_effect()?;
        if effect.reach() != Reach::Reads {
            self.jobs.outdate_others(request, effect.reach());
        }
        let is_masked = self.is_masked(request, &effect, record.approved_as.is_some());
        Ok(Outcome::Done(self.execute(Permit { effect, is_masked }, request).await?))
    }

    /// Returns the refusal, or `None` once a person has approved.
    async fn ask(
        &self,
        request: &Request,
        proposal: &mut Proposal,
        question: Question,
        record: &mut Record<'_>,
    ) -> anyhow::Result<Option<Outcome>> {
        let mut card = self.card(&request.caller, proposal, &question)?;
        if let Detail::Diff(diff) = &mut card.detail {
            self.mask_diff(request, &proposal.effect, diff).await;
        }
        if let Some(obstacle) = self.approvals.obstacle() {
            let reason = format!(
                "This needs approval, and nothing was done. {} {obstacle}",
                question.reason
            );
            return Ok(Some(record.refuse("nobody could be asked", reason)));
        }
        record.write(EntryState::Waiting)?;
        let limit = self.settings().approval_timeout;
        let pending = self.approvals.show(card, Some(limit));
        let id = pending.id.clone();
        request.stage.send_replace(Stage::Waiting(id.clone()));
        // A card that opened just as the engine began to close would hold up the hand-over.
        if self.gauge.now().closing {
            self.approvals.cancel_all();
        }
        let settlement = pending.settlement(&request.stop).await;
        record.decided(None, settlement.to_string());

        let lasting = match &settlement {
            Settlement::Cancelled => return Ok(Some(Outcome::Denied(CANCELLED.to_owned()))),
            Settlement::Expired => {
                let seconds = limit.as_secs();
                let reason = format!(
                    "The approval expired with no answer in {seconds} s, and nothing was done. Ask again when the owner is there."
                );
                return Ok(Some(Outcome::Expired(reason)));
            }
            Settlement::Answered(Reply { answer, reason, .. }) => match answer {
                Answer::Deny => {
                    let why = reason.as_ref().map_or(
                        "Do not try another way; ask what they want.".to_owned(),
                        |reason| format!("Their reason: {reason}"),
                    );
                    return Ok(Some(Outcome::Denied(format!(
                        "The owner denied this, and nothing was done. {why}"
                    ))));
                }
                Answer::Approve => None,
                Answer::Always => question.always,
                Answer::Trust => question.trust.map(|folder| Grant::Trust { folder }),
            },
        };
        record.approved_as = Some(id);
        for grant in question.for_conversation.into_iter().chain(lasting) {
            self.grants.add(grant, &request.caller)?;
        }
        proposal.approved(&settlement);
        Ok(None)
    }

    /// Undo needs no card: it only ever restores what the owner had before an action.
    pub(crate) async fn undo_newest(&self, requester: String) -> anyhow::Result<String> {
        let _counted = self.gauge.count(|load| &mut load.actions);
        anyhow::ensure!(!self.gauge.now().paused, PAUSED);
        let _one_at_a_time = self.executor.undoing.lock().await;
        let change = self.executor.newest_change()?;
        let mut record = Record::of_undo(self, requester, &change.path);
        record.write(EntryState::Running)?;
        let undone = self.executor.undo(UndoPermit(change)).await;
        record.close(match &undone {
            Ok(sentence) => Outcome::Done(deskmate_protocol::Output::Note(sentence.clone())),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        });
        undone
    }
}

/// Proof that taking back a change has been journalled.
pub struct UndoPermit(crate::executor::Change);

impl UndoPermit {
    pub fn change(&self) -> &crate::executor::Change {
        &self.0
    }
}
