//! Open approvals. Each is settled once: by a person's answer, by its time limit or by a stop.

use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::{
    Answer, Approval, ApprovalId, Approver, Choice, ControlError, Detail, Event, Reply, Settlement,
    Timestamp, visible,
};
use deskmate_system::get_uptime;
use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::events::Events;
use crate::load::Gauge;

/// More cards than this cannot be read with any care.
const MAX_OPEN: usize = 100;

pub struct Approvals {
    open: Mutex<Vec<Open>>,
    approvers: Mutex<Vec<Approver>>,
    events: Arc<Events>,
    gauge: Gauge,
}

struct Open {
    approval: Approval,
    /// The uptime at which it expires.
    deadline: Option<Duration>,
    settled: oneshot::Sender<Settlement>,
}

/// An approval's wording, before it is made safe to show.
pub struct Card {
    pub title: String,
    pub requester: String,
    pub folder: String,
    pub detail: Detail,
    pub reason: String,
    /// On offer besides Approve and Deny.
    pub more_choices: Vec<Choice>,
}

/// An approval that is on show. Dropping it withdraws it.
pub struct Pending<'a> {
    pub id: ApprovalId,
    approvals: &'a Approvals,
    limit: Option<Duration>,
    settled: oneshot::Receiver<Settlement>,
}

impl Approvals {
    pub fn new(events: Arc<Events>, gauge: Gauge) -> Self {
        Self { open: Mutex::default(), approvers: Mutex::default(), events, gauge }
    }

    pub fn set_approver(&self, approver: Approver, reachable: bool) {
        let mut approvers = self.approvers.lock();
        approvers.retain(|other| *other != approver);
        approvers.extend(reachable.then_some(approver));
    }

    pub fn approvers(&self) -> Vec<Approver> {
        self.approvers.lock().clone()
    }

    pub fn pending(&self) -> Vec<Approval> {
        self.open.lock().iter().map(|open| open.approval.clone()).collect()
    }

    /// Holding the lock makes the subscriber see each approval open exactly once.
    pub fn subscribe(&self) -> UnboundedReceiver<Event> {
        let open = self.open.lock();
        self.events.subscribe(open.iter().map(|open| Event::ApprovalOpened(open.approval.clone())))
    }

    /// Why an action could not be asked about just now, with the cure.
    pub fn obstacle(&self) -> Option<String> {
        if self.approvers.lock().is_empty() {
            let cure = "No approver is reachable: open the Deskmate tray app, pair Telegram with \
                        `deskmate init`, or run `deskmate serve` in a terminal, and then try again.";
            return Some(cure.to_owned());
        }
        (self.open.lock().len() >= MAX_OPEN).then(|| {
            format!("{MAX_OPEN} approvals are already waiting. Try again once they are answered.")
        })
    }

    /// Shows the card to every approver. With no `limit` it stays until it is answered.
    pub fn show(&self, card: Card, limit: Option<Duration>) -> Pending<'_> {
        let approval = card.into_approval(limit);
        let (sender, settled) = oneshot::channel();
        let id = approval.id.clone();
        let mut open = self.open.lock();
        let deadline = limit.map(|limit| get_uptime().saturating_add(limit));
        open.push(Open { approval: approval.clone(), deadline, settled: sender });
        self.gauge.change(|load| load.approvals += 1);
        self.events.send(Event::ApprovalOpened(approval));
        Pending { id, approvals: self, limit, settled }
    }

    pub fn answer(&self, id: &ApprovalId, reply: Reply) -> Result<(), ControlError> {
        let closed = || {
            ControlError("This request is no longer open. Ask again if you still want it.".into())
        };
        let (offered, deadline) = {
            let open = self.open.lock();
            let Open { approval, deadline, .. } =
                open.iter().find(|open| open.approval.id == *id).ok_or_else(closed)?;
            (approval.choices.iter().any(|choice| choice.answer == reply.answer), *deadline)
        };
        if !offered {
            return Err(ControlError("That answer is not on offer for this request.".into()));
        }
        // Timers stop while the machine sleeps, and the wall clock can be set back.
        if deadline.is_some_and(|deadline| deadline < get_uptime()) {
            self.settle(id, Settlement::Expired);
            return Err(closed());
        }
        self.settle(id, Settlement::Answered(reply)).ok_or_else(closed)
    }

    pub fn cancel_all(&self) {
        for approval in self.pending() {
            self.settle(&approval.id, Settlement::Cancelled);
        }
    }

    /// False when something else settled it first.
    fn settle(&self, id: &ApprovalId, settlement: Settlement) -> bool {
        let mut open = self.open.lock();
        let Some(index) = open.iter().position(|open| open.approval.id == *id) else {
            return false;
        };
        self.gauge.change(|load| load.approvals -= 1);
        self.events.send(Event::ApprovalSettled { id: id.clone(), settlement: settlement.clone() });
        let _ = open.remove(index).settled.send(settlement);
        true
    }
}

impl Pending<'_> {
    pub async fn settlement(mut self, stop: &CancellationToken) -> Settlement {
        let unanswered = tokio::select! {
            settled = &mut self.settled => return settled.unwrap_or(Settlement::Cancelled),
            () = stop.cancelled() => Settlement::Cancelled,
            () = tokio::time::sleep(self.limit.unwrap_or_default()), if self.limit.is_some() => Settlement::Expired,
        };
        // An answer may still have come first, and then it is what every card shows.
        self.approvals.settle(&self.id, unanswered);
        self.settled.try_recv().unwrap_or(Settlement::Cancelled)
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.approvals.settle(&self.id, Settlement::Cancelled);
    }
}

impl Card {
    fn into_approval(self, limit: Option<Duration>) -> Approval {
        // A line break in a name could pass for another line of the card.
        let line = |text: &str| visible(text).replace('\n', "⟨U+000A⟩");
        let plain = |answer, label: &str| Choice { answer, label: label.to_owned(), grants: None };
        let more = self.more_choices.iter().map(|choice| Choice {
            answer: choice.answer,
            label: line(&choice.label),
            grants: choice.grants.as_deref().map(line),
        });
        Approval {
            id: ApprovalId::random(),
            title: line(&self.title),
            requester: line(&self.requester),
            folder: line(&self.folder),
            detail: match &self.detail {
                Detail::Command(text) => Detail::Command(visible(text)),
                Detail::Diff(text) => Detail::Diff(visible(text)),
                Detail::Text(text) => Detail::Text(visible(text)),
            },
            reason: line(&self.reason),
            choices: [plain(Answer::Approve, "Approve"), plain(Answer::Deny, "Deny")]
                .into_iter()
                .chain(more)
                .collect(),
            expires_at: limit.map(|limit| Timestamp::now().after(limit)),
        }
    }
}
