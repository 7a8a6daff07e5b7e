//! Tracks tool calls, so that one that exceeds the client's timeout can be polled by `JobId`.
//!
//! A repeat of an uncollected call joins its job, unless the caller has changed something since.
//! Either way its result says which run it comes from.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use chrono::{DateTime, Local};
use deskmate_protocol::socket::{CallResult, PendingApproval};
use deskmate_protocol::{Action, JobId, Outcome, Timestamp};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::Engine;
use crate::conversations::Caller;
use crate::executor::Reach;
use crate::gate::{Arrival, Authority, Request, Stage};

/// How long `wait` still answers after a job has ended.
const KEPT_FOR: Duration = Duration::from_mins(10);
const TIME_FORMAT: &str = "%FT%T%:z";

#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<Vec<Entry>>>);

pub struct Job {
    pub id: JobId,
    pub request: Request,
    outcome: watch::Sender<Option<Outcome>>,
    /// Wall-clock times, since an `Instant` does not advance while the machine sleeps.
    received_at: DateTime<Local>,
    finished_at: OnceLock<DateTime<Local>>,
    finished: CancellationToken,
    /// The identical, uncollected job that this one runs again.
    previous_job: Option<JobId>,
    /// The `path` argument of a `write` or an `edit`.
    changed_path: Option<String>,
}

impl Job {
    /// Returns once the job has ended or waits for approval.
    async fn wait_until_idle(&self) {
        let mut stage = self.request.stage.subscribe();
        tokio::select! {
            _ = stage.wait_for(|stage| matches!(stage, Stage::Waiting(_))) => {}
            () = self.finished.cancelled() => {}
        }
    }
}

struct Entry {
    job: Arc<Job>,
    /// `None` once an identical call must no longer join it.
    fingerprint: Option<u128>,
    /// The caller has changed something since, so an identical call runs again.
    is_outdated: bool,
    /// An identical call has joined it.
    is_repeated: bool,
    began: Instant,
    /// When a caller last left without its result.
    left: Option<Instant>,
    ended: Option<Instant>,
    waiters: u32,
}

/// One call's wait on a job.
pub struct Waiter {
    jobs: Jobs,
    pub job: Arc<Job>,
    collected: bool,
    /// The job started before the call that this waiter answers.
    is_repeat: bool,
}

impl Engine {
    /// Returns the action as work to start, unless it joins the same caller's identical one.
    pub(crate) fn submit(
        &self,
        caller: Caller,
        action: Action,
        arrival: Arrival,
    ) -> (Waiter, Option<BoxFuture<'static, ()>>) {
        // A chat's own agent waits as long as it takes, so each of its calls is meant.
        let fingerprint = (!caller.is_own_agent()).then(|| fingerprint(&caller, &action));
        let mut entries = self.jobs.0.lock();
        let identical = entries.iter_mut().find(|entry| {
            fingerprint.is_some() && entry.fingerprint == fingerprint && !entry.is_old()
        });
        let mut previous_job = None;
        if let Some(entry) = identical {
            if !entry.is_outdated {
                entry.is_repeated = true;
                return (self.jobs.waiter(entry), None);
            }
            entry.fingerprint = None;
            previous_job = Some(entry.job.id.clone());
        }
        let changed_path = match &action {
            Action::Write { path, .. } | Action::Edit { path, .. } => Some(path.clone()),
            _ => None,
        };
        // Changes to one file keep the order in which they were sent, however long each takes.
        let changes_same_file = |entry: &&Entry| {
            changed_path.is_some()
                && entry.job.changed_path == changed_path
                && entry.belongs_to(&caller)
        };
        let earlier_changes: Vec<Arc<Job>> =
            entries.iter().filter(changes_same_file).map(|entry| entry.job.clone()).collect();
        let request = Request { arrival, ..Request::new(caller, Authority::Gated) };
        let job = Arc::new(Job {
            id: JobId::random(),
            request,
            outcome: watch::Sender::default(),
            received_at: Local::now(),
            finished_at: OnceLock::new(),
            finished: CancellationToken::new(),
            previous_job,
            changed_path,
        });
        let entry = Entry {
            job: job.clone(),
            fingerprint,
            is_outdated: false,
            is_repeated: false,
            began: Instant::now(),
            left: None,
            ended: None,
            waiters: 0,
        };
        let waiter = self.jobs.waiter(entries.push_mut(entry));
        let engine = self.shared();
        let work = async move {
            let _finish_on_drop = job.finished.drop_guard_ref();
            for earlier_change in earlier_changes {
                earlier_change.wait_until_idle().await;
            }
            let outcome = engine.pass_gate(&job.request, action).await;
            job.finished_at.get_or_init(Local::now);
            if let Some(entry) =
                engine.jobs.0.lock().iter_mut().find(|entry| entry.job.id == job.id)
            {
                entry.ended = Some(Instant::now());
            }
            job.outcome.send_replace(Some(outcome));
        };
        (waiter, Some(Box::pin(work)))
    }

    pub(crate) fn approvals_for_model(&self, caller: &Caller) -> Vec<PendingApproval> {
        const MAX_SUBJECT_BYTES: usize = 500;
        let entries = self.jobs.0.lock();
        let describe = |approval: deskmate_protocol::Approval| {
            let waiting = Stage::Waiting(approval.id);
            let own = entries.iter().find(|entry| {
                entry.belongs_to(caller) && *entry.job.request.stage.borrow() == waiting
            });
            // A diff holds lines of the file, which the caller may have no right to read.
            let subject = match &approval.detail {
                deskmate_protocol::Detail::Command(text) => {
                    &text[..text.floor_char_boundary(MAX_SUBJECT_BYTES)]
                }
                _ => &approval.title,
            };
            PendingApproval {
                subject: own.map(|_| subject.to_owned()),
                job: own.map(|entry| entry.job.id.clone()),
                expires_in_secs: approval
                    .expires_at
                    .map(|end| end.since(Timestamp::now()).as_secs()),
                title: approval.title,
                requester: approval.requester,
            }
        };
        self.approvals.pending().into_iter().map(describe).collect()
    }
}

impl Jobs {
    pub fn find(&self, caller: &Caller, id: &JobId) -> anyhow::Result<Waiter> {
        let mut entries = self.0.lock();
        let entry = entries
            .iter_mut()
            .find(|entry| entry.job.id == *id && entry.belongs_to(caller) && !entry.is_old());
        Ok(self.waiter(entry.context(
            "There is no such job. A job is kept for ten minutes after it ends, and not across a restart \
             of Deskmate. Check what it did before you run it again.",
        )?))
    }

    /// The caller is about to change something, so what its earlier jobs saw may no longer hold.
    pub fn outdate_others(&self, request: &Request, reach: Reach) {
        let mut entries = self.0.lock();
        let is_this = |entry: &Entry| entry.job.request.stage.same_channel(&request.stage);
        let Some(began) = entries.iter().find(|entry| is_this(entry)).map(|entry| entry.began)
        else {
            return;
        };
        for entry in
            entries.iter_mut().filter(|entry| !is_this(entry) && entry.belongs_to(&request.caller))
        {
            // Commands sent side by side say nothing of each other, and a job that has not begun is not stale.
            let sent_since = match reach {
                Reach::ChangesAFile => entry.began < began,
                Reach::Unknown => entry.left.is_some_and(|left| left < began),
                Reach::Reads => false,
            };
            if sent_since
                && (entry.ended.is_some() || *entry.job.request.stage.borrow() == Stage::Running)
            {
                entry.is_outdated = true;
            }
        }
    }

    pub fn forget_old(&self) {
        self.0.lock().retain(|entry| !entry.is_old());
    }

    fn waiter(&self, entry: &mut Entry) -> Waiter {
        entry.waiters += 1;
        Waiter {
            jobs: self.clone(),
            job: entry.job.clone(),
            collected: false,
            is_repeat: entry.is_repeated,
        }
    }
}

impl Entry {
    fn belongs_to(&self, caller: &Caller) -> bool {
        Arc::ptr_eq(&self.job.request.caller.conversation, &caller.conversation)
    }

    fn is_old(&self) -> bool {
        self.ended.is_some_and(|ended| ended.elapsed() > KEPT_FOR)
    }
}

impl Waiter {
    /// Safe to give up on at any point.
    pub async fn outcome(&mut self) -> Outcome {
        let _ = self.job.outcome.subscribe().wait_for(Option::is_some).await;
        self.collect().expect("the job holds the sender, and the wait ends on a value")
    }

    /// `None` while the job is at work.
    pub fn collect(&mut self) -> Option<Outcome> {
        self.job.outcome.borrow().as_ref()?;
        self.collected = true;
        let mut entries = self.jobs.0.lock();
        let is_only_mine = |entry: &Entry| {
            entry.job.id == self.job.id && entry.waiters == 1 && entry.left.is_none()
        };
        // An outcome may be large, so one that nobody else can ask for is not copied.
        match entries.iter().position(is_only_mine) {
            Some(index) => entries.swap_remove(index).job.outcome.send_replace(None),
            None => self.job.outcome.borrow().clone(),
        }
    }

    /// Adds a note to `outcome` if the call was a repeat, whether it joined a job or ran again.
    pub fn build_result(&self, outcome: Outcome) -> CallResult {
        let note = match (self.job.finished_at.get(), &self.job.previous_job) {
            (Some(finished_at), _) if self.is_repeat => format!(
                "This call was not run again. The result is that of an identical call received at \
                 {} and finished at {} ({} s ago), and may not reflect changes made since it \
                 started. Repeat the call to run it again.",
                self.job.received_at.format(TIME_FORMAT),
                finished_at.format(TIME_FORMAT),
                (Local::now() - *finished_at).num_seconds().max(0),
            ),
            (_, Some(previous_job)) => format!(
                "This call repeats job \"{previous_job}\", whose result was not collected. It was \
                 treated as a new call because you changed something in between, so its effects \
                 may have happened twice. Call wait with that job for the first result."
            ),
            (_, None) => return CallResult::Outcome(outcome),
        };
        CallResult::RepeatedOutcome { outcome, note }
    }

    /// What to tell a caller who cannot wait any longer.
    pub fn unfinished(&self) -> Outcome {
        match *self.job.request.stage.borrow() {
            Stage::Waiting(_) => Outcome::AwaitingApproval(self.job.id.clone()),
            Stage::Deciding | Stage::Running => Outcome::Running(self.job.id.clone()),
        }
    }

    pub fn cancel(&self) {
        self.withdraw(|_| true);
    }

    /// Cancels the job, unless another call waits on it or an earlier one was told its id.
    pub fn cancel_if_alone(&self) {
        self.withdraw(|entry| entry.waiters == 1 && entry.left.is_none());
    }

    fn withdraw(&self, when: impl Fn(&Entry) -> bool) {
        if let Some(entry) =
            self.jobs.0.lock().iter_mut().find(|entry| entry.job.id == self.job.id && when(entry))
        {
            entry.fingerprint = None;
            self.job.request.stop.cancel();
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let mut entries = self.jobs.0.lock();
        let Some(index) = entries.iter().position(|entry| entry.job.id == self.job.id) else {
            return;
        };
        let entry = &mut entries[index];
        entry.waiters -= 1;
        match (self.collected, entry.left) {
            // Nobody knows its id, so nobody can ask for it again.
            (true, None) => drop(entries.swap_remove(index)),
            (true, Some(_)) => entry.fingerprint = None,
            (false, _) => entry.left = entry.left.or(Some(Instant::now())),
        }
    }
}

fn fingerprint(caller: &Caller, action: &Action) -> u128 {
    // The random seed keeps a caller from crafting two actions that pass for one.
    let mut hasher = Xxh3::with_seed(xxh3_64(caller.conversation.token.0.as_bytes()));
    (&caller.conversation.token, action).hash(&mut hasher);
    hasher.digest128()
}
