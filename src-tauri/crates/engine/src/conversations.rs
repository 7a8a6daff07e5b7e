//! Who is calling. Every action belongs to one conversation, through which it can be stopped.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use deskmate_protocol::settings::ToolSettings;
use deskmate_protocol::socket::Client;
use deskmate_protocol::{
    CONVERSATION_IDLE, Conversation, ConversationToken, Event, Grantee, Paths, Standing,
    random_token,
};
use deskmate_system::get_uptime;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::events::Events;

const PAGE_BYTES: usize = 128 << 10;
const MAX_NAME_BYTES: usize = 60;

#[derive(Default)]
pub struct Conversations {
    open: Mutex<HashMap<Key, Entry>>,
}

/// An outside client chooses its own session, so the two kinds must never share a key.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Entered(ConversationToken),
    Outside(String),
}

struct Entry {
    state: Arc<ConversationState>,
    entered: Option<Conversation>,
}

pub struct ConversationState {
    pub token: ConversationToken,
    /// Names its folder of saved output. Any caller can list that, so it is not the token.
    label: String,
    stop: Mutex<CancellationToken>,
    open_actions: watch::Sender<u32>,
    /// An uptime, so that no change of the wall clock extends its grants.
    last_active: Mutex<Duration>,
    /// Where to say that it is busy, for a conversation that the gateway knows.
    events: Option<Arc<Events>>,
}

/// A conversation as it stands for one call.
#[derive(Clone)]
pub struct Caller {
    pub conversation: Arc<ConversationState>,
    pub requester: String,
    pub grantee: Grantee,
    pub standing: Standing,
    /// Its `working_dir` is the conversation's folder.
    pub tools: ToolSettings,
    pub page_bytes: usize,
}

impl Conversations {
    /// Does nothing if the conversation has ended.
    pub fn set_result_bytes(&self, token: ConversationToken, result_bytes: Option<usize>) {
        if let Some(Entry { entered: Some(conversation), .. }) =
            self.open.lock().get_mut(&Key::Entered(token))
        {
            conversation.result_bytes = result_bytes;
        }
    }
}

impl Caller {
    /// An agent that Deskmate started, as opposed to an outside client.
    pub fn is_own_agent(&self) -> bool {
        self.conversation.events.is_some()
    }

    /// Where the long output of this conversation's commands is saved.
    pub fn outputs(&self, paths: &Paths) -> PathBuf {
        paths.outputs().join(&self.conversation.label)
    }

    /// The folders of Deskmate's whose files were made for this caller.
    pub fn lent_folders(&self, paths: &Paths) -> impl Iterator<Item = PathBuf> {
        self.is_own_agent().then(|| paths.inbox()).into_iter().chain([self.outputs(paths)])
    }
}

impl ConversationState {
    fn new(token: ConversationToken, events: Option<Arc<Events>>) -> Arc<Self> {
        let last_active = Mutex::new(get_uptime());
        Arc::new(Self {
            token,
            label: random_token(),
            stop: Mutex::default(),
            open_actions: watch::Sender::default(),
            last_active,
            events,
        })
    }

    /// Fires when the conversation is next stopped, and can also be fired for one action alone.
    pub fn stop_signal(&self) -> CancellationToken {
        self.stop.lock().child_token()
    }

    /// Counts an action as open for as long as the result lives.
    pub fn begin_action(&self) -> OpenAction<'_> {
        self.count_actions(1);
        OpenAction(self)
    }

    fn count_actions(&self, change: i32) {
        *self.last_active.lock() = get_uptime();
        self.open_actions.send_modify(|count| {
            let was_busy = *count > 0;
            *count = count.saturating_add_signed(change);
            if let Some(events) = self.events.as_ref().filter(|_| was_busy != (*count > 0)) {
                events.send(Event::Busy {
                    conversation: self.token.clone(),
                    has_open_actions: !was_busy,
                });
            }
        });
    }

    /// Signals at once; the result waits until the actions are gone.
    fn stop(&self) -> impl Future<Output = ()> + use<> {
        std::mem::take(&mut *self.stop.lock()).cancel();
        let mut open_actions = self.open_actions.subscribe();
        async move { drop(open_actions.wait_for(|count| *count == 0).await) }
    }

    fn is_over(&self) -> bool {
        *self.open_actions.borrow() == 0
            && get_uptime().saturating_sub(*self.last_active.lock()) > CONVERSATION_IDLE
    }
}

pub struct OpenAction<'a>(&'a ConversationState);

impl Drop for OpenAction<'_> {
    fn drop(&mut self) {
        self.0.count_actions(-1);
    }
}

impl Engine {
    pub(crate) fn enter(&self, conversation: Conversation) -> anyhow::Result<()> {
        ensure!(!self.gauge.now().paused, crate::gate::PAUSED);
        self.end_idle_conversations();
        let token = &conversation.token;
        let mut open = self.conversations.open.lock();
        let entry = open.entry(Key::Entered(token.clone())).or_insert_with(|| Entry {
            state: ConversationState::new(token.clone(), Some(self.events.clone())),
            entered: None,
        });
        *entry.state.last_active.lock() = get_uptime();
        entry.entered = Some(conversation);
        Ok(())
    }

    pub(crate) fn caller(&self, client: &Client) -> anyhow::Result<Caller> {
        let (session, chat, name, overrides) = match client {
            Client::Agent(token) => return self.entered_caller(token),
            Client::Outside { session, chat, name, overrides } => {
                (session, chat, name.trim(), overrides)
            }
        };
        let key = Key::Outside(session.clone());
        let known = self.conversations.open.lock().get(&key).map(|entry| entry.state.clone());
        let conversation = known.filter(|state| !state.is_over()).unwrap_or_else(|| {
            self.end_idle_conversations();
            let new = || Entry {
                state: ConversationState::new(ConversationToken::random(), None),
                entered: None,
            };
            self.conversations.open.lock().entry(key).or_insert_with(new).state.clone()
        });
        Ok(Caller {
            conversation,
            requester: name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned(),
            grantee: match chat.clone() {
                Some(chat) => Grantee::ClientChat { name: name.to_owned(), chat },
                None => Grantee::Client(name.to_owned()),
            },
            standing: Standing::Owner,
            tools: self.settings().tools.overridden(overrides, self.paths())?,
            page_bytes: PAGE_BYTES,
        })
    }

    pub(crate) fn entered_caller(&self, token: &ConversationToken) -> anyhow::Result<Caller> {
        let open = self.conversations.open.lock();
        let (state, entered) = open
            .get(&Key::Entered(token.clone()))
            .and_then(|entry| Some((&entry.state, entry.entered.as_ref()?)))
            .context("This conversation has ended. A new message in the chat starts another.")?;
        let mut tools = self.settings().tools.clone();
        tools.working_dir = entered.folder.clone().unwrap_or(tools.working_dir);
        let page_bytes = entered.result_bytes.map_or(PAGE_BYTES, |bytes| bytes.min(PAGE_BYTES));
        if entered.result_bytes.is_some() {
            // Both streams share one result.
            tools.bash_max_output_bytes = tools.bash_max_output_bytes.min(page_bytes / 2);
        }
        let (requester, standing) = (entered.requester.clone(), entered.standing);
        let (conversation, grantee) = (state.clone(), entered.grantee.clone());
        Ok(Caller { conversation, requester, grantee, standing, tools, page_bytes })
    }

    pub(crate) async fn stop(&self, token: ConversationToken) {
        let stopping = self
            .conversations
            .open
            .lock()
            .get(&Key::Entered(token))
            .map(|entry| entry.state.stop());
        if let Some(stopping) = stopping {
            stopping.await;
        }
    }

    pub(crate) async fn end(&self, token: ConversationToken) {
        let entry = self.conversations.open.lock().remove(&Key::Entered(token.clone()));
        if let Some(entry) = entry {
            entry.state.stop().await;
        }
        self.grants.end_conversation(&token);
    }

    pub(crate) async fn stop_all(&self) {
        let stopping: Vec<_> =
            self.conversations.open.lock().values().map(|entry| entry.state.stop()).collect();
        futures_util::future::join_all(stopping).await;
    }

    pub(crate) fn end_idle_conversations(&self) {
        for (_, entry) in
            self.conversations.open.lock().extract_if(|_, entry| entry.state.is_over())
        {
            self.grants.end_conversation(&entry.state.token);
        }
    }
}
