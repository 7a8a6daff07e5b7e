//! Runs one job, never beside itself, and records and reports how it went.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chrono::Utc;
use deskmate_protocol::{
    Action, Answer, Conversation, ConversationToken, Detail, Event, Grantee, Notice, RunResult,
    Settlement, Standing,
};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::ledger::{Ledger, RunId};
use super::schedule::Moment;
use super::{CronJob, JobAction, Zone};
use crate::Engine;
use crate::approvals::Card;
use crate::gate::{Authority, PAUSED, Request};
use crate::skills::tail;

/// Each holds several descriptors, of which a process on macOS starts with 256.
const MAX_AT_ONCE: usize = 24;
/// More would crowd out the approvals that actions are waiting on.
const MAX_OPEN_QUESTIONS: usize = 10;
const STORED_BYTES: usize = 2000;
const TOLD_BYTES: usize = 16 << 10;
/// For this long, a job that fails again in the same way is not reported again.
const QUIET: Duration = Duration::from_mins(15);

pub struct Runs {
    live: Mutex<HashMap<String, Live>>,
    failures: Mutex<HashMap<String, (Instant, String)>>,
    places: Semaphore,
    questions: Semaphore,
}

struct Live {
    id: RunId,
    /// Only the first time that it overruns is recorded, or it would push itself out of the history.
    overran: bool,
}

impl Default for Runs {
    fn default() -> Self {
        let (places, questions) = (Semaphore::new(MAX_AT_ONCE), Semaphore::new(MAX_OPEN_QUESTIONS));
        Self { live: Mutex::default(), failures: Mutex::default(), places, questions }
    }
}

impl Runs {
    /// The runs in progress, none of which starts or ends during `look`.
    pub fn as_of<T>(&self, look: impl FnOnce() -> T) -> (T, HashMap<String, RunId>) {
        let live = self.live.lock();
        (look(), live.iter().map(|(name, live)| (name.clone(), live.id)).collect())
    }

    fn is_a_repeat(&self, job: &str, output: &str) -> bool {
        let mut failures = self.failures.lock();
        let repeat =
            failures.get(job).is_some_and(|(at, last)| last == output && at.elapsed() < QUIET);
        if !repeat {
            failures.insert(job.to_owned(), (Instant::now(), output.to_owned()));
        }
        repeat
    }
}

impl Engine {
    pub(super) fn start_job_or_skip(&self, job: &Arc<CronJob>) {
        let overran = self
            .cron
            .runs
            .live
            .lock()
            .get_mut(&job.name)
            .map(|live| std::mem::replace(&mut live.overran, true));
        let started = match overran {
            None => self.start_job(job),
            Some(true) => Ok(()),
            Some(false) => {
                let reason =
                    "The run before it had not ended. Its times are skipped until that one does.";
                Ledger(&self.store.lock())
                    .add_run(&job.name, Utc::now(), RunResult::Skipped, reason)
                    .map(drop)
                    .map_err(Into::into)
            }
        };
        if let Err(error) = started {
            self.report_failure(job, &format!("{error:#}"));
        }
    }

    pub(super) fn start_job(&self, job: &Arc<CronJob>) -> anyhow::Result<()> {
        ensure!(!self.gauge.now().paused, PAUSED);
        let mut live = self.cron.runs.live.lock();
        ensure!(
            !live.contains_key(&job.name),
            "The job {} is running already. Wait for it to end.",
            job.name
        );
        let id = Ledger(&self.store.lock()).add_run(&job.name, Utc::now(), RunResult::Running, "");
        let id = id.context(
            "The job did not start, since its run cannot be recorded. Free some disk space",
        )?;
        live.insert(job.name.clone(), Live { id, overran: false });
        // Counted from here, so that a hand-over waits for the result to be stored and told.
        let (engine, job, counted) =
            (self.shared(), job.clone(), self.gauge.count(|load| &mut load.actions));
        self.spawn(async move {
            let token = ConversationToken::random();
            let result = engine.carry_out(&job, &token).await;
            engine.end(token).await;
            engine.conclude(&job, id, result);
            drop(counted);
        });
        Ok(())
    }

    async fn carry_out(&self, job: &CronJob, token: &ConversationToken) -> Result<String, String> {
        let requester = format!("the job {}", job.name);
        let conversation = Conversation {
            token: token.clone(),
            requester,
            grantee: Grantee::Job(job.name.clone()),
            standing: Standing::Owner,
            folder: None,
            result_bytes: None,
        };
        let caller = self
            .enter(conversation)
            .and_then(|()| self.entered_caller(token))
            .map_err(|error| error.to_string())?;
        let reason = "the owner's own job".to_owned();
        let request =
            Request::new(caller, Authority::Saved { reason, skill_name: None }).for_a_person();
        let place = async {
            // However long the queue, the conversation must not end as idle.
            let _waiting = request.caller.conversation.begin_action();
            self.cron.runs.places.acquire().await
        };
        let _place = request.stop.run_until_cancelled(place).await.ok_or("It was stopped.")?;
        let action = match &job.action {
            JobAction::AgentQuery { prompt } => {
                return self.ask_agent(&request, prompt).await.map_err(|error| error.to_string());
            }
            JobAction::Command { command, timeout_ms } => Action::Bash {
                command: command.clone(),
                timeout_ms: timeout_ms.map(|timeout| timeout.0),
                full_access: false,
            },
            JobAction::Skill { skill_name, params } => {
                Action::RunSkill { name: skill_name.clone(), params: params.clone() }
            }
        };
        self.act_for_text(&request, action).await
    }

    fn conclude(&self, job: &CronJob, id: RunId, result: Result<String, String>) {
        let (Ok(output) | Err(output)) = &result;
        let output = self.settings().redact(output).into_owned();
        let ended = if result.is_ok() { RunResult::Succeeded } else { RunResult::Failed };
        let mut live = self.cron.runs.live.lock();
        if let Err(error) =
            Ledger(&self.store.lock()).end_run(id, ended, &tail(&output, STORED_BYTES))
        {
            tracing::warn!("Cannot record how the job {} ended: {error}", job.name);
        }
        live.remove(&job.name);
        drop(live);
        if result.is_err() {
            return self.report_failure(job, &tail(&output, TOLD_BYTES));
        }
        self.cron.runs.failures.lock().remove(&job.name);
        if job.notify {
            let body = if output.is_empty() {
                "Done, with no output.".to_owned()
            } else {
                tail(&output, TOLD_BYTES)
            };
            self.notify(Notice { title: format!("Job {}", job.name), body });
        }
    }

    fn report_failure(&self, job: &CronJob, output: &str) {
        if job.notify || !self.cron.runs.is_a_repeat(&job.name, output) {
            tracing::warn!("The job {} failed", job.name);
            self.notify(Notice {
                title: format!("Job {} failed", job.name),
                body: output.to_owned(),
            });
        }
    }

    pub(super) async fn ask_about_missed(&self, job: &Arc<CronJob>, missed: Moment) {
        let _place = self.cron.runs.questions.acquire().await;
        if self.gauge.now().closing {
            return;
        }
        let time =
            job.zone(&Zone::of_machine()).local(missed).strftime("%a %-d %b at %H:%M").to_string();
        let card = Card {
            title: format!("Run the missed job {}", job.name),
            requester: "Deskmate".to_owned(),
            folder: self.paths().shorten(&self.settings().tools.working_dir),
            detail: Detail::Command(job.action.describe()),
            reason: format!(
                "It was due on {time}, while the computer slept or Deskmate was off or paused."
            ),
            more_choices: Vec::new(),
        };
        let pending = self.approvals.show(card, None);
        let id = pending.id.clone();
        let Settlement::Answered(reply) = pending.settlement(&self.closed).await else { return };
        let settled = self.store.write_ledger(|ledger| ledger.set_unanswered(&job.name, None));
        if reply.answer == Answer::Approve {
            let outcome = match settled.map_err(Into::into).and_then(|()| self.start_job(job)) {
                Ok(()) => "Done: the job has started".to_owned(),
                Err(error) => format!("Failed: {error:#}"),
            };
            self.events.send(Event::ApprovalOutcome { id, outcome });
        }
    }
}
