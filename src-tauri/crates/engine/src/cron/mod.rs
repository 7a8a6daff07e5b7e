//! Scheduled jobs from `crons.json`.

mod alarm;
mod ledger;
mod listing;
mod node_cron;
mod runs;
mod schedule;
mod scheduler;
mod timetable;
mod zone;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, ensure};
use deskmate_protocol::CronCommand;
use serde::Deserialize;
use tokio::sync::Notify;

use self::runs::Runs;
use self::schedule::Schedule;
use self::zone::Zone;
use crate::Engine;
use crate::definitions::{Definition, ObjectKind, Shelf, TimeoutMs, ask_for_confirmations};

#[derive(Default)]
pub struct Cron {
    pub shelf: Shelf<CronJob>,
    runs: Runs,
    /// An owner has paused, resumed or run a job.
    steered: Notify,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CronJob {
    name: String,
    description: Option<String>,
    schedule: Schedule,
    timezone: Option<Zone>,
    action: JobAction,
    #[serde(default = "yes")]
    enabled: bool,
    #[serde(default)]
    notify: bool,
    #[serde(default)]
    missed: WhenMissed,
    /// Any later than this, a missed job that would simply run asks first.
    #[serde(default = "a_day")]
    max_late_hours: f64,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum JobAction {
    Command {
        command: String,
        timeout_ms: Option<TimeoutMs>,
    },
    AgentQuery {
        prompt: String,
    },
    Skill {
        skill_name: String,
        #[serde(default)]
        params: BTreeMap<String, String>,
    },
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WhenMissed {
    Run,
    Skip,
    #[default]
    Ask,
}

fn yes() -> bool {
    true
}

fn a_day() -> f64 {
    24.0
}

impl Definition for CronJob {
    const FILE: &str = "crons.json";
    const LIST: &str = "jobs";
    const NOUN: &str = "job";
    const CHECK: &str = "Jobs";
    const MARK: &str = "action";
    const KIND: ObjectKind = ObjectKind::Job;

    fn name(&self) -> &str {
        &self.name
    }
}

impl CronJob {
    fn zone<'a>(&'a self, machine: &'a Zone) -> &'a Zone {
        self.timezone.as_ref().unwrap_or(machine)
    }

    fn caution(&self) -> Option<String> {
        Some(format!("Job \"{}\": {}.", self.name, self.schedule.caution.as_ref()?))
    }
}

impl JobAction {
    fn describe(&self) -> String {
        match self {
            Self::Command { command, .. } => command.clone(),
            Self::AgentQuery { prompt } => format!("Ask the agent: {prompt}"),
            Self::Skill { skill_name, params } => {
                let params: String =
                    params.iter().map(|(name, value)| format!(" {name}={value:?}")).collect();
                format!("Run the skill {skill_name}{params}")
            }
        }
    }
}

pub async fn run(engine: Arc<Engine>) {
    engine.spawn(scheduler::run(engine.clone()));
    ask_for_confirmations(&engine, &engine.cron.shelf).await;
}

impl Engine {
    pub(crate) fn steer_cron_job(&self, name: &str, command: CronCommand) -> anyhow::Result<()> {
        let catalog = self.catalog(&self.cron.shelf);
        let job = catalog.find(name)?;
        let name = &job.name;
        let stored = match command {
            CronCommand::RunNow => {
                self.start_job(job)?;
                self.store.write_ledger(|ledger| ledger.set_unanswered(name, None))
            }
            CronCommand::Pause => self.store.write_ledger(|ledger| ledger.set_paused(name, true)),
            CronCommand::Resume => {
                ensure!(
                    job.enabled,
                    "The job {name} has \"enabled\": false in crons.json. Change it there."
                );
                self.store.write_ledger(|ledger| ledger.set_paused(name, false))
            }
        };
        self.cron.steered.notify_one();
        stored.context("That cannot be stored. Free some disk space")
    }
}
