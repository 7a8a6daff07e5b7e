//! Waits for a time of day. Tokio's timers stand still while the machine sleeps, so a beat that
//! follows the wall clock cuts each wait short for another look at the time.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};

use super::schedule::Moment;

const BEAT: &str = "*/5 * * * * *";
/// After the clock is set back, the scheduler stays silent until the clock has caught up.
const MAX_WAIT: Duration = Duration::from_secs(6);

/// Runs nothing until it is first set, and nothing once it is set to no time.
#[derive(Default)]
pub struct Alarm {
    scheduler: Option<JobScheduler>,
    beat: Arc<Notify>,
    time: Option<Moment>,
}

impl Alarm {
    pub async fn set(&mut self, time: Option<Moment>) {
        self.time = time;
        let switched = match (time, &mut self.scheduler) {
            (Some(_), None) => self.start().await,
            (None, Some(scheduler)) => scheduler.shutdown().await.map(|()| self.scheduler = None),
            _ => Ok(()),
        };
        if let Err(error) = switched {
            tracing::warn!("The job scheduler failed, so jobs may be late after sleep: {error}");
        }
    }

    /// May return early.
    pub async fn ring(&self) {
        let Some(time) = self.time else { return std::future::pending().await };
        let wait = (time - Utc::now()).to_std().unwrap_or_default();
        let _ = tokio::time::timeout(wait.min(MAX_WAIT), self.beat.notified()).await;
    }

    async fn start(&mut self) -> Result<(), JobSchedulerError> {
        let (scheduler, beat) = (JobScheduler::new_with_channel_size(16).await?, self.beat.clone());
        scheduler.add(Job::new(BEAT, move |_, _| beat.notify_one())?).await?;
        self.scheduler.insert(scheduler).start().await
    }
}

/// The scheduler would otherwise tick on in a process that outlives its engine.
impl Drop for Alarm {
    fn drop(&mut self) {
        if let (Some(mut scheduler), Ok(runtime)) = (self.scheduler.take(), Handle::try_current()) {
            runtime.spawn(async move { scheduler.shutdown().await });
        }
    }
}
