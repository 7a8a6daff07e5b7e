//! Starts and stops the gateway.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::{Approver, Control, ControlResult, Settings};
use deskmate_system::{Backoff, Environment};
use tokio::sync::watch;

use crate::agents::Provider;
use crate::hub::Hub;
use crate::supervisor::Supervisor;
use crate::{Channel, Pairing, backlog, cards, events, outbox, reception, records};

/// How long agents have to exit, and the last messages to leave.
const SHUTDOWN_TIME: Duration = Duration::from_secs(4);

pub struct Options {
    pub environment: Arc<Environment>,
    pub settings: watch::Receiver<Arc<Settings>>,
    pub control: Arc<dyn Control>,
    /// The `deskmate` program, which agents start as their tool server.
    pub cli: PathBuf,
    pub socket: PathBuf,
    /// The user and group that agents run as, where it must not be the gateway's own.
    pub agent_user: Option<(u32, u32)>,
}

/// What a program of your own adds to Telegram and the built-in agents.
#[derive(Clone, Default)]
pub struct Extensions {
    pub channels: Vec<Arc<dyn Channel>>,
    /// One with the name of a built-in provider replaces it.
    pub providers: Vec<Arc<dyn Provider>>,
    /// The name of the provider to use in place of `AGENT_PROVIDER`.
    pub default_agent: Option<String>,
}

pub struct Gateway {
    hub: Arc<Hub>,
}

impl Gateway {
    /// Runs with or without a bot and follows the settings. It never waits for the network.
    pub async fn start(options: Options) -> Self {
        Self::start_with(options, Extensions::default()).await
    }

    pub async fn start_with(options: Options, extensions: Extensions) -> Self {
        let hub = Arc::new(Hub::new(options, &extensions));
        if hub.settings().leaves_chat_to_a_container() {
            hub.closed.cancel();
            return Self { hub };
        }
        let events = hub.control().subscribe();
        let supervisor = Supervisor::new(hub.clone(), extensions.channels);
        let _ = hub.announce_approver().await;
        hub.spawn(|hub| async move {
            let mut backoff = Backoff::default();
            while let Err(error) = recover(&hub).await {
                tracing::debug!("The gateway is waiting for the engine. {error}");
                backoff.pause().await;
            }
            tokio::join!(
                supervisor.run(),
                events::follow(&hub, events),
                records::keep_saving(&hub)
            );
        });
        Self { hub }
    }

    /// A new code replaces the one before it.
    pub fn begin_pairing(&self) -> Pairing {
        let pairing = self.hub.pairings.begin();
        // Has the lines reported again: a bot that nobody may use is no fault in the middle of pairing.
        self.hub.lines.send_modify(|_| ());
        pairing
    }

    /// Returns once every agent is gone. What could not be delivered stays stored.
    pub async fn shutdown(&self) {
        let hub = &self.hub;
        if hub.closed.is_cancelled() {
            return;
        }
        hub.closing.cancel();
        hub.cards.abandon();
        hub.tasks.close();
        let orderly = async {
            let _ = hub.control().set_approver(Approver::Chat, false).await;
            hub.tasks.wait().await;
            let _ = records::save_unsaved(hub).await;
        };
        let _ = tokio::time::timeout(SHUTDOWN_TIME, orderly).await;
        hub.closed.cancel();
        hub.tasks.wait().await;
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        self.hub.closed.cancel();
    }
}

/// Takes up what the last run left. Everything is read first, so that a retry repeats nothing.
async fn recover(hub: &Arc<Hub>) -> ControlResult<()> {
    let parcels = outbox::PARCELS.load(hub).await?;
    let cards = cards::SHOWN.load(hub).await?;
    let requests = backlog::HELD.load(hub).await?;
    let cursors = reception::CURSORS.load(hub).await?;
    parcels.iter().for_each(|(key, _)| hub.keys.advance_past(key));
    requests.iter().for_each(|(key, _)| hub.keys.advance_past(key));
    outbox::resume(hub, parcels);
    cards::close_leftovers(hub, cards).await;
    backlog::resume(hub, requests, &cursors).await;
    Ok(())
}
