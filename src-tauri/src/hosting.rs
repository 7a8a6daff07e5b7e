//! Keeps the engine running in this process, and remembers why when it cannot start.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use deskmate_host::setup::{Setup, Step};
use deskmate_host::{End, Host, Started};
use deskmate_protocol::settings::Approvals;
use deskmate_protocol::{Approval, Phase, Rank};
use deskmate_system::Environment;
use parking_lot::Mutex;
use tauri::{AppHandle, Manager};
use tokio::sync::Notify;

use crate::{approver, windows};

pub struct Hosting {
    pub environment: Arc<Environment>,
    state: Mutex<State>,
    retry: Notify,
}

#[derive(Clone)]
pub enum State {
    Starting,
    Running(Arc<Host>, Arc<Setup>),
    Failed(Arc<anyhow::Error>),
}

impl Hosting {
    pub fn new(environment: Arc<Environment>) -> Self {
        Self { environment, state: Mutex::new(State::Starting), retry: Notify::new() }
    }

    pub fn state(&self) -> State {
        self.state.lock().clone()
    }

    pub fn host(&self) -> Result<Arc<Host>> {
        Ok(self.running()?.0)
    }

    pub fn setup(&self) -> Result<Arc<Setup>> {
        Ok(self.running()?.1)
    }

    pub fn phase(&self) -> Phase {
        match self.state() {
            State::Starting => Phase::Working,
            State::Running(host, _) => *host.engine().phase().borrow(),
            State::Failed(_) => Phase::Trouble,
        }
    }

    pub fn are_approvals_off(&self) -> bool {
        self.host().is_ok_and(|host| host.settings().approvals == Approvals::Off)
    }

    pub fn pending_approvals(&self) -> Vec<Approval> {
        self.host().map_or_default(|host| host.engine().pending_approvals())
    }

    pub async fn set_paused(&self, paused: bool) -> Result<()> {
        let host = self.host()?;
        match paused {
            true => host.engine().pause().await,
            false => host.engine().resume(),
        }
        Ok(())
    }

    /// Tries again after a failed start.
    pub fn retry(&self) {
        self.retry.notify_waiters();
    }

    pub async fn stop(&self, app: &AppHandle) {
        if let State::Running(host, _) = self.enter(app, State::Starting) {
            approver::withdraw_all(app, host.engine()).await;
            host.shutdown().await;
        }
    }

    fn running(&self) -> Result<(Arc<Host>, Arc<Setup>)> {
        match self.state() {
            State::Running(host, setup) => Ok((host, setup)),
            State::Starting => bail!("Deskmate is still starting. Try again in a moment."),
            State::Failed(error) => bail!("{error:#}"),
        }
    }

    /// Returns the state before.
    fn enter(&self, app: &AppHandle, state: State) -> State {
        let before = std::mem::replace(&mut *self.state.lock(), state);
        approver::redraw(app);
        before
    }
}

pub async fn keep_running(app: AppHandle) {
    let hosting = app.state::<Hosting>();
    let mut is_first_start = true;
    loop {
        let host = match start(hosting.environment.clone()).await {
            Ok(host) => host,
            Err(error) => {
                tracing::error!("Cannot start: {error:#}");
                let retried = hosting.retry.notified();
                hosting.enter(&app, State::Failed(Arc::new(error)));
                windows::open_main(&app);
                retried.await;
                hosting.enter(&app, State::Starting);
                continue;
            }
        };
        let setup = Arc::new(Setup::new(host.clone()));
        hosting.enter(&app, State::Running(host.clone(), setup.clone()));
        if is_first_start && setup.progress().is_ok_and(|progress| progress.step != Step::Done) {
            windows::open_main(&app);
        }
        is_first_start = false;
        let end = tokio::select! {
            end = host.ended() => end,
            () = approver::follow(&app, &host) => End::Restart,
        };
        hosting.stop(&app).await;
        if !matches!(end, End::Restart) {
            return app.exit(0);
        }
    }
}

async fn start(environment: Arc<Environment>) -> Result<Arc<Host>> {
    match Host::start(environment, Rank::Tray).await? {
        Started::Running(host) => Ok(host),
        Started::Outranked(other) => Err(anyhow!(
            "Another Deskmate app runs already, as process {}. Quit it, then try again.",
            other.pid
        )),
    }
}
