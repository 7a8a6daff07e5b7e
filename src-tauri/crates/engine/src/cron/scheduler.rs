//! The one loop that follows the jobs and the clock, and sets off whatever is due.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use deskmate_protocol::Notice;
use deskmate_protocol::settings::Approvals;
use tokio_util::task::AbortOnDropHandle;

use super::alarm::Alarm;
use super::schedule::Moment;
use super::timetable::{Clock, Step, Timetable};
use super::{CronJob, Zone};
use crate::Engine;
use crate::blocking::blocking;

/// By job: the schedule whose caution the owner has been told.
const CAUTIONS_TOLD: &str = "job cautions told";
const RETRY: Duration = Duration::from_secs(30);
/// A time that falls into a restart or a hand-over is not missed.
const RESTART: TimeDelta = TimeDelta::seconds(1);
const MAX_LINES_TOLD: usize = 20;

struct Scheduler {
    engine: Arc<Engine>,
    alarm: Alarm,
    attending_since: Moment,
    /// Dropping one withdraws its card.
    questions: HashMap<String, Question>,
}

struct Question {
    /// What the card says would run.
    action: String,
    _task: AbortOnDropHandle<()>,
}

pub async fn run(engine: Arc<Engine>) {
    let attending_since = Utc::now() - RESTART;
    let mut scheduler =
        Scheduler { engine, alarm: Alarm::default(), attending_since, questions: HashMap::new() };
    let mut failing = false;
    loop {
        let result = scheduler.follow_one_plan().await;
        if let Err(error) = &result {
            if !failing {
                let body = format!("Their runs cannot be recorded: {error}. Free some disk space.");
                tracing::warn!("Jobs are on hold. {body}");
                scheduler.engine.notify(Notice { title: "Jobs are on hold".to_owned(), body });
            }
            tokio::time::sleep(RETRY).await;
        }
        failing = result.is_err();
    }
}

impl Scheduler {
    /// Returns when the plan is out of date.
    async fn follow_one_plan(&mut self) -> rusqlite::Result<()> {
        let engine = self.engine.clone();
        let (mut changes, machine) = (engine.cron.shelf.changes(), Zone::of_machine());
        // Read before planning, so that no backward step of the clock goes unnoticed.
        let mut last_look = Utc::now();
        let mut timetable = blocking(|| self.plan(&machine))?;
        loop {
            self.alarm.set(timetable.next_due()).await;
            tokio::select! {
                biased;
                _ = changes.changed() => return Ok(()),
                () = engine.cron.steered.notified() => return Ok(()),
                () = self.alarm.ring() => {}
            }
            let load = engine.gauge.now();
            if load.paused || load.closing {
                let _ =
                    engine.load().wait_for(|load| !load.paused && !load.closing).await.map(drop);
                self.attending_since = Utc::now();
                return Ok(());
            }
            let now = Utc::now();
            if now < std::mem::replace(&mut last_look, now) || Zone::of_machine() != machine {
                return Ok(());
            }
            if timetable.next_due().is_some_and(|due| due <= now) {
                blocking(|| self.set_off(&mut timetable, now))?;
            }
        }
    }

    fn plan(&mut self, machine: &Zone) -> rusqlite::Result<Timetable> {
        let engine = self.engine.clone();
        let catalog = engine.catalog(&engine.cron.shelf);
        let now = Utc::now();
        // Otherwise every run would count as missed after the clock is set back.
        self.attending_since = self.attending_since.min(now);
        let timetable = engine.store.write_ledger(|ledger| {
            Timetable::plan(ledger, catalog.entries.values(), machine, now)
        })?;
        self.tell("The clock was set back", timetable.clock_warnings.clone());
        engine.gauge.change(|load| load.cron_jobs = timetable.slots.len() as u32);
        let mut earlier = std::mem::take(&mut self.questions);
        for (job, missed) in &timetable.unanswered {
            let open = earlier
                .remove(&job.name)
                .filter(|question| question.action == job.action.describe());
            let question = open.unwrap_or_else(|| self.ask(job, *missed));
            self.questions.insert(job.name.clone(), question);
        }
        self.tell_cautions(&timetable)?;
        Ok(timetable)
    }

    fn set_off(&mut self, timetable: &mut Timetable, now: Moment) -> rusqlite::Result<()> {
        let may_ask = self.engine.settings().approvals != Approvals::Off;
        let clock = Clock { now, attending_since: self.attending_since, may_ask };
        let claimed =
            self.engine.store.write_ledger(|ledger| timetable.claim_due(ledger, clock))?;
        self.tell("Missed jobs", claimed.iter().filter_map(|due| due.missed.clone()).collect());
        for due in claimed {
            self.questions.remove(&due.job.name);
            match due.step {
                Step::Run => self.engine.start_job_or_skip(&due.job),
                Step::Ask(missed) => {
                    drop(self.questions.insert(due.job.name.clone(), self.ask(&due.job, missed)))
                }
                Step::Skip => {}
            }
        }
        Ok(())
    }

    fn ask(&self, job: &Arc<CronJob>, missed: Moment) -> Question {
        let (engine, action, job) = (self.engine.clone(), job.action.describe(), job.clone());
        let task = tokio::spawn(async move { engine.ask_about_missed(&job, missed).await });
        Question { action, _task: AbortOnDropHandle::new(task) }
    }

    fn tell_cautions(&self, timetable: &Timetable) -> rusqlite::Result<()> {
        let (store, mut lines) = (&self.engine.store, Vec::new());
        for job in timetable.slots.iter().map(|slot| &slot.job) {
            if let Some(caution) = job.caution()
                && store.record(CAUTIONS_TOLD, &job.name)?.as_ref() != Some(&job.schedule.text)
            {
                store.set_record(CAUTIONS_TOLD, &job.name, Some(&job.schedule.text))?;
                lines.push(caution);
            }
        }
        self.tell("Check these schedules", lines);
        Ok(())
    }

    /// One notice, however many jobs it is about.
    fn tell(&self, title: &str, mut lines: Vec<String>) {
        if lines.len() > MAX_LINES_TOLD {
            let more = lines.drain(MAX_LINES_TOLD..).count();
            lines.push(format!("And {more} more. See /cron."));
        }
        if !lines.is_empty() {
            let body = lines.join("\n");
            tracing::warn!("{title}: {body}");
            self.engine.notify(Notice { title: title.to_owned(), body });
        }
    }
}
