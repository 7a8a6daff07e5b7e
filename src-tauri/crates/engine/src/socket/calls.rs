//! What each call on the socket means, and who may make it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use deskmate_protocol::socket::{Call, CallResult, Client, PATIENCE};
use deskmate_protocol::{Action, Outcome, Output, Standing, random_token};
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio::time::{Instant, interval_at, sleep};

use super::relief::Task;
use crate::blocking::blocking;
use crate::conversations::Caller;
use crate::gate::{Arrival, Authority, Request, Stage};
use crate::jobs::Waiter;
use crate::{Engine, Leaving};

const PROGRESS_EVERY: Duration = Duration::from_secs(5);
/// The front end and the client need the rest of [`PATIENCE`] to pass the answer on.
const MARGIN: Duration = Duration::from_secs(1);

pub struct Cancel;

/// One call's end of a connection.
pub struct Line {
    pub engine: Arc<Engine>,
    pub client: Option<Arc<Client>>,
    pub arrival: Arrival,
    pub withdrawn: oneshot::Receiver<Cancel>,
}

/// How a call will be answered.
pub enum Answer {
    Now(anyhow::Result<CallResult>),
    Later(BoxFuture<'static, anyhow::Result<CallResult>>),
    WithJob(Line, Waiter),
}

impl Answer {
    pub async fn result<Told: Future>(self, progress: impl Fn(&str) -> Told) -> CallResult {
        let result = match self {
            Self::Now(result) => result,
            Self::Later(result) => result.await,
            Self::WithJob(line, waiter) => Ok(line.wait(waiter, progress).await),
        };
        result.unwrap_or_else(|error| CallResult::Outcome(Outcome::Failed(format!("{error:#}"))))
    }
}

impl Line {
    /// Takes no time. What is usually quick comes back as work for the caller to start.
    pub fn take(self, call: Call) -> (Answer, Option<Task>) {
        let mut work = None;
        let answer = self.check_right_to(&call).and_then(|()| self.dispatch(call, &mut work));
        (answer.unwrap_or_else(|error| Answer::Now(Err(error))), work)
    }

    fn caller(&self) -> anyhow::Result<Caller> {
        self.engine.caller(self.client.as_deref().context("The client must say who it is first.")?)
    }

    fn check_right_to(&self, call: &Call) -> anyhow::Result<()> {
        match self.client.as_deref() {
            Some(Client::Outside { name, .. }) => self.engine.client_called(name),
            Some(Client::Agent(_)) => {
                let is_a_tool = matches!(call, Call::Act(_) | Call::Wait(_) | Call::CancelJob(_));
                let is_a_list = matches!(
                    call,
                    Call::PendingApprovals | Call::Health | Call::Skills | Call::CronJobs
                );
                ensure!(is_a_tool || is_a_list, "An agent cannot ask for that.");
                ensure!(
                    is_a_tool || self.caller()?.standing == Standing::Owner,
                    "Only an owner may see that."
                );
            }
            None => {}
        }
        Ok(())
    }

    fn dispatch(self, call: Call, work: &mut Option<Task>) -> anyhow::Result<Answer> {
        let engine = self.engine.clone();
        let now = |result| Answer::Now(Ok(result));
        Ok(match call {
            Call::Act(_) | Call::Undo | Call::TryScreenshot if engine.gauge.now().closing => {
                now(CallResult::NotStarted)
            }
            Call::Act(action) => {
                let waiter;
                (waiter, *work) = engine.submit(self.caller()?, action, self.arrival);
                Answer::WithJob(self, waiter)
            }
            Call::Wait(job) => {
                let waiter = engine.jobs.find(&self.caller()?, &job)?;
                Answer::WithJob(self, waiter)
            }
            Call::CancelJob(job) => {
                let waiter = engine.jobs.find(&self.caller()?, &job)?;
                waiter.cancel();
                Answer::WithJob(self, waiter)
            }
            Call::PendingApprovals => {
                now(CallResult::PendingApprovals(engine.approvals_for_model(&self.caller()?)))
            }
            Call::Status => {
                as_work(work, async move { CallResult::Status(engine.current_status()) })
            }
            Call::Health => {
                later(async move { Ok(CallResult::Health(engine.current_health().await)) })
            }
            Call::Skills => later(async move { Ok(CallResult::Skills(engine.list_skills())) }),
            Call::CronJobs => {
                later(async move { Ok(CallResult::CronJobs(engine.list_cron_jobs_for_model()?)) })
            }
            Call::Explain { command, folder } => as_work(work, async move {
                CallResult::Explanation(engine.explain(&command, &folder).await)
            }),
            Call::Activity(query) => {
                later(
                    async move { Ok(CallResult::Activity(blocking(|| engine.activity(&query))?)) },
                )
            }
            Call::Undo => later(async move {
                Ok(CallResult::Accepted(engine.undo_newest("The command line".to_owned()).await?))
            }),
            Call::TryScreenshot => later(try_screenshot(engine)),
            Call::HandOver(rank) => {
                ensure!(rank > engine.rank, "Deskmate is already running.");
                engine.leaving.send_replace(Some(Leaving::HandOver));
                now(CallResult::Accepted("Handing over.".to_owned()))
            }
            Call::Restart => {
                engine.leaving.send_replace(Some(Leaving::Restart));
                now(CallResult::Accepted("Restarting.".to_owned()))
            }
        })
    }

    async fn wait<Told: Future>(
        mut self,
        mut waiter: Waiter,
        progress: impl Fn(&str) -> Told,
    ) -> CallResult {
        if let Some(outcome) = waiter.collect() {
            return waiter.build_result(outcome);
        }
        let is_patient = waiter.job.request.caller.is_own_agent();
        let mut ticks = interval_at(Instant::now() + PROGRESS_EVERY, PROGRESS_EVERY);
        let mut patience = std::pin::pin!(sleep(PATIENCE - MARGIN));
        loop {
            tokio::select! {
                biased;
                outcome = waiter.outcome() => return waiter.build_result(outcome),
                withdrawal = &mut self.withdrawn => {
                    if withdrawal.is_ok() {
                        waiter.cancel_if_alone();
                    }
                    break;
                }
                () = &mut patience, if !is_patient => break,
                _ = ticks.tick() => {}
            }
            let doing = match *waiter.job.request.stage.borrow() {
                Stage::Waiting(_) => "Waiting for the owner's approval",
                Stage::Deciding | Stage::Running => "Running",
            };
            progress(doing).await;
        }
        CallResult::Outcome(waiter.unfinished())
    }
}

async fn try_screenshot(engine: Arc<Engine>) -> anyhow::Result<CallResult> {
    let (session, name) = (random_token(), "deskmate doctor".to_owned());
    let caller =
        engine.caller(&Client::Outside { session, chat: None, name, overrides: [].into() })?;
    let authority = Authority::Person("a test, whose picture is thrown away".to_owned());
    let request = Request::new(caller, authority).for_a_person();
    Ok(match engine.pass_gate(&request, Action::Screenshot).await {
        Outcome::Done(Output::Images(pictures)) => {
            CallResult::Accepted(format!("Monitors captured: {}", pictures.len()))
        }
        Outcome::Denied(reason) | Outcome::Failed(reason) => anyhow::bail!(reason),
        _ => anyhow::bail!("The test did not finish. Try it again."),
    })
}

fn later(result: impl Future<Output = anyhow::Result<CallResult>> + Send + 'static) -> Answer {
    Answer::Later(Box::pin(result))
}

/// For a call that is usually quick. A slow one goes to [`later`], and so holds up no other.
fn as_work(
    work: &mut Option<Task>,
    result: impl Future<Output = CallResult> + Send + 'static,
) -> Answer {
    let (done, awaited) = oneshot::channel();
    *work = Some(Box::pin(async move { drop(done.send(result.await)) }));
    later(async move { Ok(awaited.await?) })
}
