//! One running Deskmate: the lock, the engine, its socket, the gateway and the links to the outside.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskmate_engine::{Engine, Leaving, Load};
use deskmate_gateway::{Extensions, Gateway, Options};
use deskmate_protocol::settings::InstallMode;
use deskmate_protocol::{Approver, Check, Control, Rank, Settings, Status, VERSION};
use deskmate_system::Environment;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::lock::Lock;
use crate::runtime_files::{RuntimeFiles, bind_socket};
use crate::{config, link, logging, tunnel};

/// How long a turn may go on before a hand-over cuts it short. A running command is always waited for.
const TURN_GRACE: Duration = Duration::from_secs(20);
/// How long each step of a shutdown may take.
const STEP_LIMIT: Duration = Duration::from_secs(5);
/// How long an engine that was started on demand outlives its last client.
const LINGER: Duration = Duration::from_secs(2);
/// How often the lock file and the socket are checked for having been deleted.
const RESTORE_INTERVAL: Duration = Duration::from_secs(1);
const SOCKET_CHECK: &str = "Socket";

pub struct Host {
    environment: Arc<Environment>,
    rank: Rank,
    config: config::Store,
    settings: watch::Sender<Arc<Settings>>,
    engine: Arc<Engine>,
    gateway: Gateway,
    links: TaskTracker,
    stopping: CancellationToken,
    runtime_files: Mutex<Option<RuntimeFiles>>,
    /// Fires when another engine has locked a new lock file in place of the deleted one.
    lock_lost: CancellationToken,
}

pub enum Started {
    Running(Arc<Host>),
    /// An engine of the same rank or a higher one is running, and stays.
    Outranked(Status),
}

/// Why a host should now be shut down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Displaced,
    Restart,
    /// It was started on demand, and has no client, bot or job left.
    Unneeded,
}

/// The `deskmate` program, which is installed beside every other.
pub fn cli_program() -> PathBuf {
    let beside = std::env::current_exe().map(|own| own.with_file_name("deskmate"));
    beside.ok().filter(|program| program.exists()).unwrap_or_else(|| "deskmate".into())
}

impl Host {
    pub async fn start(environment: Arc<Environment>, rank: Rank) -> anyhow::Result<Started> {
        Self::start_with(environment, rank, Extensions::default()).await
    }

    /// Starts with channels and providers of the caller's own.
    pub async fn start_with(
        environment: Arc<Environment>,
        rank: Rank,
        extensions: Extensions,
    ) -> anyhow::Result<Started> {
        let paths = &environment.paths;
        // Settings come first, so that bad ones never displace an engine that works.
        let config = config::Store::new(environment.clone());
        let loaded = config.load().await?;
        let settings = watch::Sender::new(Arc::new(loaded.settings));
        logging::follow(settings.borrow().clone());
        let lock = match Lock::take(paths, rank).await? {
            Ok(lock) => lock,
            Err(status) => return Ok(Started::Outranked(status)),
        };
        let engine = Engine::open(environment.clone(), settings.subscribe(), rank)?;
        engine.report(loaded.keychain).await?;
        let listener = bind_socket(paths)?;
        let options = Options {
            environment: environment.clone(),
            settings: settings.subscribe(),
            control: engine.clone(),
            cli: cli_program(),
            socket: paths.socket(),
            agent_user: None,
        };
        let gateway = Gateway::start_with(options, extensions).await;
        engine.set_approver(Approver::Desktop, rank == Rank::Tray).await?;
        engine.start();
        // Every approver is known by now, so the first call is never refused for want of one.
        let runtime_files = RuntimeFiles::serve(paths, &engine, lock, listener);
        let host = Arc::new(Self {
            environment,
            rank,
            config,
            settings,
            engine,
            gateway,
            links: TaskTracker::new(),
            stopping: CancellationToken::new(),
            runtime_files: Mutex::new(Some(runtime_files)),
            lock_lost: CancellationToken::new(),
        });
        host.start_links();
        tracing::info!("Deskmate {VERSION} is running");
        Ok(Started::Running(host))
    }

    fn start_links(self: &Arc<Self>) {
        let (environment, control) = (self.environment.clone(), self.engine.clone());
        self.links.spawn(tunnel::supervise(
            environment,
            self.settings.subscribe(),
            control,
            self.stopping.clone(),
        ));
        if self.settings().install_mode == InstallMode::Container && self.rank != Rank::Setup {
            self.links.spawn(self.clone().serve_container());
        }
        let host = self.clone();
        self.links.spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            host.config.keychain_opened().await;
            if let Err(error) = host.reload().await {
                tracing::error!("{error:#}");
            }
        }));
        let restoring = self.clone().restore_runtime_files();
        self.links.spawn(self.stopping.clone().run_until_cancelled_owned(restoring));
    }

    async fn restore_runtime_files(self: Arc<Self>) {
        let (paths, mut has_failed) = (&self.environment.paths, false);
        loop {
            sleep(RESTORE_INTERVAL).await;
            let restore = |files: &mut RuntimeFiles| files.restore(paths, &self.engine);
            let Some(restored) = self.runtime_files.lock().as_mut().map(restore) else { return };
            let had_failed = std::mem::replace(&mut has_failed, restored.is_err());
            let check = match restored {
                Ok(false) => return self.lock_lost.cancel(),
                Ok(true) if !had_failed => continue,
                Ok(true) => Check::good(SOCKET_CHECK, "Clients can connect"),
                Err(error) => Check::bad(
                    SOCKET_CHECK,
                    format!("No client can connect. {error:#}"),
                    format!("Make {} a writable directory.", paths.shorten(&paths.runtime)),
                ),
            };
            let _ = self.engine.report(check).await;
        }
    }

    async fn serve_container(self: Arc<Self>) {
        let served = link::serve(
            self.environment.clone(),
            self.settings(),
            self.engine.clone(),
            self.stopping.clone(),
        );
        if let Err(error) = served.await {
            let check = Check::bad(
                "Container",
                format!("{error:#}"),
                "Correct that, then run `deskmate restart`.",
            );
            let _ = self.engine.report(check).await;
        }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    pub fn config(&self) -> &config::Store {
        &self.config
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub fn subscribe_to_settings(&self) -> watch::Receiver<Arc<Settings>> {
        self.settings.subscribe()
    }

    /// Applies the saved settings. When they are invalid, those in force stay and health fails.
    pub async fn reload(&self) -> anyhow::Result<()> {
        let loaded = self.config.load().await;
        self.engine.report(self.config.describe_reload(&loaded)).await?;
        let loaded = loaded?;
        let settings = Arc::new(loaded.settings);
        logging::follow(settings.clone());
        self.settings.send_replace(settings);
        Ok(self.engine.report(loaded.keychain).await?)
    }

    /// Waits until the host should be shut down. Before a hand-over, it lets running work finish.
    pub async fn ended(&self) -> End {
        let leaving = tokio::select! {
            leaving = self.engine.asked_to_leave() => leaving,
            () = self.lock_lost.cancelled() => return End::Displaced,
            () = self.unneeded(), if self.rank == Rank::OnDemand => return End::Unneeded,
        };
        let end = match leaving {
            Leaving::Restart => return End::Restart,
            Leaving::Recovery => End::Restart,
            Leaving::HandOver => End::Displaced,
        };
        let mut load = self.engine.load();
        let _ =
            timeout(TURN_GRACE, load.wait_for(|load| load.turns == 0 || load.approvals > 0)).await;
        self.engine.finish_work().await;
        end
    }

    async fn unneeded(&self) {
        let is_idle = |load: &Load| load.connections + load.cron_jobs == 0 && !load.is_working();
        let mut load = self.engine.load();
        loop {
            sleep(LINGER).await;
            let settings = self.settings();
            let is_reachable_otherwise = settings.secret("TELEGRAM_BOT_TOKEN").is_some()
                || settings.tunnel_id.is_some()
                || settings.mcp_http_port.is_some()
                || settings.install_mode == InstallMode::Container;
            if is_reachable_otherwise {
                return std::future::pending().await;
            }
            // Pausing between looks spares each action the cost of waking this task.
            if !load.has_changed().unwrap_or(false) && is_idle(&load.borrow()) {
                return;
            }
            let _ = load.changed().await;
        }
    }

    /// Ends running work, closes open cards in their chats, and releases the lock.
    pub async fn shutdown(&self) {
        let Some(runtime_files) = self.runtime_files.lock().take() else { return };
        let _ = timeout(STEP_LIMIT, self.engine.stop_work()).await;
        self.gateway.shutdown().await;
        runtime_files.remove_socket(&self.environment.paths);
        self.stopping.cancel();
        self.links.close();
        let _ = timeout(STEP_LIMIT, self.links.wait()).await;
        let _ = timeout(STEP_LIMIT, self.engine.close()).await;
        let _ =
            timeout(STEP_LIMIT, self.engine.load().wait_for(|load| load.connections == 0)).await;
        tracing::info!("Deskmate has stopped");
        drop(runtime_files);
    }
}
