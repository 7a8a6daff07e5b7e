//! What the gateway's tasks share.

use std::collections::BTreeMap;
use std::sync::Arc;

use deskmate_protocol::{
    Approver, Check, Condition, Control, ControlResult, Settings, Standing, Timestamp,
};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::agents::{self, Provider, Setting};
use crate::backlog::RecoveredMessages;
use crate::cards::Cards;
use crate::conversation::{Lanes, Seats};
use crate::outbox::Outbox;
use crate::pairing::Pairings;
use crate::records::{Sequence, Unsaved};
use crate::{Channel, ChannelError, Chat, Extensions, Options, Person};

pub const AGENT_CHECK: &str = "Agent";

pub struct Hub {
    pub options: Options,
    pub providers: Vec<Arc<dyn Provider>>,
    default_agent: Option<String>,
    /// By platform.
    pub lines: watch::Sender<BTreeMap<String, Line>>,
    pub lanes: Lanes,
    pub seats: Seats,
    pub cards: Cards,
    pub outbox: Outbox,
    pub pairings: Pairings,
    pub recovered: RecoveredMessages,
    pub keys: Sequence,
    pub unsaved: Unsaved,
    pub forwarding_notices: tokio::sync::Mutex<()>,
    checks: Mutex<BTreeMap<String, Check>>,
    pub tasks: TaskTracker,
    /// Asks every task to finish.
    pub closing: CancellationToken,
    /// Drops those that have not.
    pub closed: CancellationToken,
}

/// A channel, and how listening to it goes.
#[derive(Clone)]
pub struct Line {
    pub channel: Arc<dyn Channel>,
    pub state: LineState,
}

#[derive(Clone, PartialEq)]
pub enum LineState {
    Connecting,
    /// Holds the bot's name.
    Up(String),
    Down(ChannelError),
}

impl Hub {
    pub fn new(options: Options, extensions: &Extensions) -> Self {
        let mut providers = agents::built_in();
        providers.retain(|usual| extensions.providers.iter().all(|own| own.name() != usual.name()));
        providers.extend(extensions.providers.iter().cloned());
        let closed = CancellationToken::new();
        Self {
            options,
            providers,
            default_agent: extensions.default_agent.clone(),
            lines: watch::Sender::default(),
            lanes: Lanes::default(),
            seats: Seats::default(),
            cards: Cards::default(),
            outbox: Outbox::default(),
            pairings: Pairings::default(),
            recovered: RecoveredMessages::default(),
            keys: Sequence::default(),
            unsaved: Unsaved::default(),
            forwarding_notices: tokio::sync::Mutex::default(),
            checks: Mutex::default(),
            tasks: TaskTracker::new(),
            closing: closed.child_token(),
            closed,
        }
    }

    pub fn control(&self) -> &dyn Control {
        &*self.options.control
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.options.settings.borrow().clone()
    }

    /// `None` for a stranger.
    pub fn standing(&self, person: &Person) -> Option<Standing> {
        self.settings().standing(&person.platform, &person.id)
    }

    pub fn channel(&self, platform: &str) -> Option<Arc<dyn Channel>> {
        self.lines.borrow().get(platform).map(|line| line.channel.clone())
    }

    /// The time on the platform of `chat`. Times that are stored for a chat are on that clock.
    pub fn get_time(&self, chat: &Chat) -> Timestamp {
        self.channel(&chat.platform).map_or_else(Timestamp::now, |channel| channel.get_time())
    }

    /// Such as "Telegram user 42". A name is left out, since anyone can choose any.
    pub fn describe(&self, person: &Person) -> String {
        let channel = self.channel(&person.platform);
        let title = channel.as_ref().map_or(&*person.platform, |channel| channel.title());
        format!("{title} user {}", person.id)
    }

    /// The private chat of each owner who can be written to.
    pub fn owner_chats(&self) -> Vec<Chat> {
        let settings = self.settings();
        let mut chats = Vec::new();
        for (platform, line) in self.lines.borrow().iter() {
            if !matches!(line.state, LineState::Down(ChannelError::Unusable { .. })) {
                let mut owners: Vec<&str> = settings.owners(platform).collect();
                owners.sort_unstable();
                owners.dedup();
                chats.extend(owners.into_iter().map(|owner| line.channel.private_chat(owner)));
            }
        }
        chats
    }

    pub async fn announce_approver(&self) -> ControlResult<()> {
        self.control().set_approver(Approver::Chat, !self.owner_chats().is_empty()).await
    }

    pub fn default_agent(&self) -> String {
        self.default_agent.clone().unwrap_or_else(|| self.settings().agent.name().to_owned())
    }

    pub fn provider(&self, name: &str) -> Result<Arc<dyn Provider>, String> {
        let found = self.providers.iter().find(|known| known.name().eq_ignore_ascii_case(name));
        found.cloned().ok_or_else(|| {
            let names: Vec<&str> = self.providers.iter().map(|known| known.name()).collect();
            format!("There is no agent called {name:?}. Choose one of {}.", names.join(", "))
        })
    }

    pub fn agent_setting(&self) -> Setting {
        Setting {
            environment: self.options.environment.clone(),
            settings: self.settings(),
            user: self.options.agent_user,
        }
    }

    /// Tells the engine of a check that has changed, and logs a fault with its cure.
    pub async fn report(&self, check: Check) {
        if self.checks.lock().insert(check.name.clone(), check.clone()).as_ref() == Some(&check) {
            return;
        }
        let Check { name, detail, cure, .. } = &check;
        match check.condition {
            Condition::Bad => tracing::error!("{detail} {}", cure.as_deref().unwrap_or_default()),
            Condition::Good => tracing::info!("{name}: {detail}"),
            Condition::Off => {}
        }
        let _ = self.control().report(check).await;
    }

    pub fn checks(&self) -> Vec<Check> {
        self.checks.lock().values().cloned().collect()
    }

    /// Runs a task that is dropped as soon as the gateway closes.
    pub fn spawn<F>(self: &Arc<Self>, task: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tasks.spawn(self.closing.clone().run_until_cancelled_owned(task(self.clone())));
    }

    /// Runs a task that watches `closing` itself, and is given a moment to finish.
    pub fn spawn_to_finish<F>(self: &Arc<Self>, task: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tasks.spawn(self.closed.clone().run_until_cancelled_owned(task(self.clone())));
    }
}
