//! The one source of health: the machine's figures, each part's check, and the clients seen.

mod alerts;
mod awake;
mod clients;
mod limits;
mod meter;
mod settings;
mod storage;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use deskmate_protocol::{Check, Condition, Health, Sample, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::clients::Clients;
use self::limits::Limits;
use self::meter::{Meter, Reading};
use crate::Engine;

/// An hour, at the usual interval.
const SAMPLES_KEPT: usize = 120;

#[derive(Default)]
pub struct Monitor {
    checks: Mutex<BTreeMap<String, Check>>,
    condition_changed: Notify,
    meter: tokio::sync::Mutex<Meter>,
    limits: Mutex<Limits>,
    samples: Mutex<VecDeque<Sample>>,
    clients: Clients,
}

pub async fn run(engine: Arc<Engine>) {
    engine.spawn(alerts::run(engine.clone()));
    engine.spawn(awake::run(engine.clone()));
    engine.spawn(storage::run(engine.clone()));
    let mut settings = engine.settings.clone();
    loop {
        let sample = engine.measure().await.sample(Timestamp::now());
        {
            let mut samples = engine.monitor.samples.lock();
            if samples.len() == SAMPLES_KEPT {
                samples.pop_front();
            }
            samples.push_back(sample);
        }
        tokio::select! {
            () = tokio::time::sleep(engine.settings().health_interval) => {}
            Ok(()) = settings.changed() => {}
        }
    }
}

impl Engine {
    /// Oldest first.
    pub fn samples(&self) -> Vec<Sample> {
        self.monitor.samples.lock().iter().copied().collect()
    }

    pub(crate) fn report_check(&self, check: Check) {
        let mut checks = self.monitor.checks.lock();
        let before = checks.get(&check.name).map(|before| before.condition);
        match (before == Some(Condition::Bad), check.condition == Condition::Bad) {
            (false, true) => tracing::warn!("{} needs attention: {}", check.name, check.detail),
            (true, false) => tracing::info!("{}: {}", check.name, check.detail),
            _ => {}
        }
        let changed = before != Some(check.condition);
        checks.insert(check.name.clone(), check);
        if changed {
            let trouble = checks.values().any(|check| check.condition == Condition::Bad);
            self.gauge.change(|load| load.trouble = trouble);
            self.monitor.condition_changed.notify_one();
        }
    }

    pub(crate) fn client_called(&self, name: &str) {
        self.monitor.clients.called(&self.store, name);
    }

    pub(crate) async fn current_health(&self) -> Health {
        self.catalog(&self.skills.shelf);
        self.catalog(&self.cron.shelf);
        let (_, Reading { cpu_percent, memory, disks }) =
            tokio::join!(self.rules(), self.measure());
        // The figures speak for themselves while they are good.
        let shown = |check: &&Check| {
            let name = check.name.as_str();
            check.condition == Condition::Bad
                || !(limits::NAMES.contains(&name) || name == storage::DATABASE)
        };
        let checks: Vec<Check> =
            self.monitor.checks.lock().values().filter(shown).cloned().collect();
        let healthy = checks.iter().all(|check| check.condition != Condition::Bad);
        Health {
            healthy,
            cpu_percent,
            memory,
            disks,
            checks,
            clients: self.monitor.clients.list(&self.store),
        }
    }

    async fn measure(&self) -> Reading {
        self.check_settings();
        let reading = self.monitor.meter.lock().await.read(&self.paths().home).await;
        let [cpu, memory, disks] =
            self.monitor.limits.lock().judge(&reading, std::time::Instant::now());
        for check in [cpu, memory, self.check_reserve().unwrap_or(disks)] {
            self.report_check(check);
        }
        reading
    }
}
