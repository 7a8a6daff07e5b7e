//! The engine's parts, and its life from opening to closing.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::Context;
use deskmate_protocol::{
    Approval, Event, JournalEntry, JournalQuery, NOTICES, Notice, Paths, Phase, Rank, Settings,
    Status, Timestamp, VERSION,
};
use deskmate_system::{Environment, files};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::approvals::Approvals;
use crate::conversations::Conversations;
use crate::cron::Cron;
use crate::events::Events;
use crate::executor::Executor;
use crate::grants::Grants;
use crate::health::Monitor;
use crate::jobs::Jobs;
use crate::journal::Journal;
use crate::load::{Gauge, Load};
use crate::rules::Rules;
use crate::skills::Skills;
use crate::store::Store;
use crate::{cron, definitions, health, pause, retention, skills};

const TIDY_EVERY: Duration = Duration::from_mins(10);

pub struct Engine {
    pub(crate) environment: Arc<Environment>,
    pub(crate) settings: watch::Receiver<Arc<Settings>>,
    pub(crate) rank: Rank,
    pub(crate) store: Arc<Store>,
    pub(crate) journal: Journal,
    pub(crate) events: Arc<Events>,
    pub(crate) gauge: Gauge,
    pub(crate) approvals: Approvals,
    pub(crate) grants: Grants,
    pub(crate) conversations: Conversations,
    pub(crate) jobs: Jobs,
    pub(crate) rules: Rules,
    pub(crate) executor: Executor,
    pub(crate) skills: Skills,
    pub(crate) cron: Cron,
    pub(crate) monitor: Monitor,
    /// Fires when the engine has closed; every background task ends with it.
    pub(crate) closed: CancellationToken,
    pub(crate) leaving: watch::Sender<Option<Leaving>>,
    /// Whether the database holds the current value of `Load::paused`.
    pub(crate) is_pause_saved: Mutex<bool>,
    last_notice_key: Mutex<u64>,
    background: TaskTracker,
    started_at: Timestamp,
    this: Weak<Self>,
}

/// Why the engine's host has been asked to close it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    HandOver,
    Restart,
    /// The database was deleted or replaced. Running work ends by itself, and a restart follows.
    Recovery,
}

impl Engine {
    /// Opens the state and mends what a crash left. The caller must hold the engine's lock.
    pub fn open(
        environment: Arc<Environment>,
        settings: watch::Receiver<Arc<Settings>>,
        rank: Rank,
    ) -> anyhow::Result<Arc<Self>> {
        let paths = &environment.paths;
        files::private_folder(&paths.state)
            .with_context(|| format!("Cannot create {}", paths.state.display()))?;
        let store = Arc::new(Store::open(&paths.database())?);
        let journal = Journal::open(store.clone(), &paths.state.join("journal-endings"))?;
        let grants = Grants::load(store.clone())?;
        let executor = Executor::open(environment.clone(), store.clone())?;
        let (events, gauge) = (Arc::new(Events::default()), Gauge::new());
        let paused = pause::has_stored_pause(&store)?;
        gauge.change(|load| load.paused = paused);
        let last_notice_key = store.records(NOTICES)?.pop().and_then(|(key, _)| key.parse().ok());
        Ok(Arc::new_cyclic(|this| Self {
            approvals: Approvals::new(events.clone(), gauge.clone()),
            conversations: Conversations::default(),
            jobs: Jobs::default(),
            rules: Rules::default(),
            skills: Skills::default(),
            cron: Cron::default(),
            monitor: Monitor::default(),
            closed: CancellationToken::new(),
            leaving: watch::Sender::default(),
            is_pause_saved: Mutex::new(true),
            last_notice_key: Mutex::new(last_notice_key.unwrap_or(0)),
            background: TaskTracker::new(),
            started_at: Timestamp::now(),
            this: this.clone(),
            environment,
            settings,
            rank,
            store,
            journal,
            events,
            gauge,
            grants,
            executor,
        }))
    }

    /// Starts what runs unattended. An engine opened for a single call never does.
    pub fn start(&self) {
        let engine = self.shared();
        self.spawn(async move { engine.journal.commit_endings().await });
        self.spawn(tidy(self.shared()));
        self.spawn(definitions::follow_files(self.shared()));
        self.spawn(skills::run(self.shared()));
        self.spawn(cron::run(self.shared()));
        self.spawn(health::run(self.shared()));
    }

    /// Starts nothing new, closes the open cards, and returns when running work has ended by itself.
    pub async fn finish_work(&self) {
        self.gauge.change(|load| load.closing = true);
        self.approvals.cancel_all();
        let _ = self.load().wait_for(|load| load.actions == 0).await;
    }

    /// Starts nothing new, and ends running work.
    pub async fn stop_work(&self) {
        self.gauge.change(|load| load.closing = true);
        self.approvals.cancel_all();
        self.stop_all().await;
    }

    /// Returns once the background tasks are gone. One that is ending a child stops it first, so an
    /// exit before then would leave that child stopped for good.
    pub async fn close(&self) {
        self.closed.cancel();
        self.events.close();
        self.journal.catch_up();
        self.background.close();
        self.background.wait().await;
    }

    pub async fn asked_to_leave(&self) -> Leaving {
        let mut leaving = self.leaving.subscribe();
        let asked = leaving.wait_for(Option::is_some).await.ok().and_then(|asked| *asked);
        asked.expect("the engine holds the sender, and the wait ends on a value")
    }

    pub fn phase(&self) -> watch::Receiver<Phase> {
        self.gauge.phase.subscribe()
    }

    pub fn load(&self) -> watch::Receiver<Load> {
        self.gauge.load.subscribe()
    }

    pub fn journal_changes(&self) -> watch::Receiver<()> {
        self.journal.changes()
    }

    pub fn activity(&self, query: &JournalQuery) -> anyhow::Result<Vec<JournalEntry>> {
        let home = self.paths().home.to_string_lossy();
        self.journal.page(query, home.trim_end_matches('/')).context("Cannot read the journal")
    }

    pub fn pending_approvals(&self) -> Vec<Approval> {
        self.approvals.pending()
    }

    pub async fn protected_folders(&self) -> Vec<PathBuf> {
        self.rules().await.policy.protected_folders()
    }

    pub(crate) fn current_status(&self) -> Status {
        let (load, phase) = (self.gauge.now(), *self.gauge.phase.borrow());
        Status {
            version: VERSION.to_owned(),
            pid: std::process::id(),
            host: self.rank,
            started_at: self.started_at,
            phase,
            pending_approvals: load.approvals,
            running_actions: load.running_actions,
            approvers: self.approvals.approvers(),
            working_dir: self.settings().tools.working_dir.display().to_string(),
        }
    }

    /// Tells the owners: on the desktop now, and in their chat as soon as it can be reached.
    pub fn notify(&self, notice: Notice) {
        let settings = self.settings();
        let notice = Notice { body: settings.redact(&notice.body).into_owned(), ..notice };
        // With nobody to take them from the records, notices would only pile up there.
        if !settings.allowed_users.is_empty() {
            // Keys only increase, so that notices keep their order when the clock is set back.
            let mut last_key = self.last_notice_key.lock();
            let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
            *last_key = now.max(last_key.saturating_add(1));
            let key = format!("{:020}", *last_key);
            let json = serde_json::to_string(&notice).expect("a notice is two strings");
            if let Err(error) = self.store.set_record(NOTICES, &key, Some(&json)) {
                tracing::warn!("Cannot store the notice \"{}\": {error}", notice.title);
            }
        }
        self.events.send(Event::Notice(notice));
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub(crate) fn paths(&self) -> &Paths {
        &self.environment.paths
    }

    pub(crate) fn shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("an engine lives only in an Arc")
    }

    /// Runs a background task until it ends or the engine closes.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.background.spawn(self.closed.clone().run_until_cancelled_owned(task));
    }
}

async fn tidy(engine: Arc<Engine>) {
    // The first action should not have to wait for the login shell.
    engine.rules().await;
    loop {
        engine.end_idle_conversations();
        engine.jobs.forget_old();
        engine.executor.prune();
        retention::remove_expired_files(engine.paths(), &engine.store);
        tokio::time::sleep(TIDY_EVERY).await;
    }
}
