//! What an owner can tell the engine, and what the engine tells an owner's front ends.
//!
//! The gateway knows the engine only as a [`Control`], so it works the same in the engine's
//! process and at the far end of the container link.

use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::*;

/// A sentence for a person, naming the cause and the cure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub struct ControlError(pub String);

pub type ControlResult<T> = Result<T, ControlError>;

/// Whose calls these are, and where they work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub token: ConversationToken,
    /// Shown on cards and in the journal.
    pub requester: String,
    pub grantee: Grantee,
    pub standing: Standing,
    /// `None` means the working folder in the settings.
    pub folder: Option<PathBuf>,
    /// The agent's own cap on a tool result, where it is below Deskmate's.
    pub result_bytes: Option<usize>,
}

/// Whom an Always or Trust answer belongs to. It outlives conversations and is stored with the grant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grantee {
    /// By the chat's key, such as `telegram:42`.
    Chat(String),
    /// An outside client, by the name that it chose. No name makes it equal to another variant.
    Client(String),
    /// One chat of an outside client that identifies its chats, as ChatGPT does.
    ClientChat {
        name: String,
        chat: String,
    },
    /// A scheduled job, by its name.
    Job(String),
    Setup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    Owner,
    /// Matched only by `*`: every action asks an owner.
    Guest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    ApprovalOpened(Approval),
    ApprovalSettled {
        id: ApprovalId,
        settlement: Settlement,
    },
    /// How an approved action ended, such as "Done: exit code 0".
    ApprovalOutcome {
        id: ApprovalId,
        outcome: String,
    },
    /// Sent whenever the answer changes, so that a silent agent is not taken for a stuck one.
    Busy {
        conversation: ConversationToken,
        has_open_actions: bool,
    },
    SkillStep {
        conversation: ConversationToken,
        number: u32,
        total: u32,
        step: String,
    },
    /// For the owners. It also waits in the [`NOTICES`] records until a chat has taken it.
    Notice(Notice),
    /// Work that only the gateway can do, from [`Control::accept_errand`] to [`Control::finish_errand`].
    Errand {
        id: ErrandId,
        errand: Errand,
    },
    /// The owner paused Deskmate, so turns in progress must stop.
    Paused,
}

/// The records that hold each [`Notice`] as JSON, in order of their keys.
pub const NOTICES: &str = "notices";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub title: String,
    /// Plain text.
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Errand {
    SendFile {
        conversation: ConversationToken,
        name: String,
        data: Bytes,
        caption: Option<String>,
    },
    /// Puts a prompt to a fresh agent whose calls belong to the conversation; ends with its answer.
    Prompt {
        conversation: ConversationToken,
        text: String,
    },
}

/// Carries one [`ControlRequest`] to an engine elsewhere. Every carrier is a [`Control`].
#[async_trait]
pub trait Carrier: Send + Sync + 'static {
    fn events(&self) -> UnboundedReceiver<Event>;
    async fn carry(&self, request: ControlRequest) -> ControlResult<Bytes>;
}

/// Writes the trait, its wire form and both ends of the wire from one list, so they cannot drift.
macro_rules! control {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        #[async_trait]
        pub trait Control: Send + Sync + 'static {
            /// Every event from now on, starting with each open approval and unaccepted errand.
            /// It ends when the engine is lost; conversations and approvers must then be renewed.
            fn subscribe(&self) -> UnboundedReceiver<Event>;

            $($(#[$doc])* async fn $name(&self, $($argument: $kind),*) -> ControlResult<$result>;)*
        }

        #[derive(Debug, Serialize, Deserialize)]
        #[expect(non_camel_case_types, reason = "each variant bears the name of its method")]
        pub enum ControlRequest {
            $($name { $($argument: $kind),* },)*
        }

        impl ControlRequest {
            /// Runs the request, and encodes its result as [`Carrier::carry`] must return it.
            pub async fn apply(self, control: &dyn Control) -> ControlResult<Bytes> {
                match self {
                    $(Self::$name { $($argument),* } => encode(&control.$name($($argument),*).await?),)*
                }
            }
        }

        #[async_trait]
        impl<C: Carrier> Control for C {
            fn subscribe(&self) -> UnboundedReceiver<Event> {
                self.events()
            }

            $(async fn $name(&self, $($argument: $kind),*) -> ControlResult<$result> {
                decode(&self.carry(ControlRequest::$name { $($argument),* }).await?)
            })*
        }
    };
}

control! {
    /// Says whether a person can answer there. With no approver, what needs approval is refused.
    fn set_approver(approver: Approver, reachable: bool) -> ();
    /// Fails when the approval is no longer open, or the answer was not on offer.
    fn answer(id: ApprovalId, reply: Reply) -> ();

    /// Opens the conversation, or updates it and keeps its grants. Fails while Deskmate is paused.
    fn enter_conversation(conversation: Conversation) -> ();
    /// Sets [`Conversation::result_bytes`], which the engine cannot know for one that it opened.
    fn set_result_bytes(token: ConversationToken, result_bytes: Option<usize>) -> ();
    /// Cancels its cards and ends its commands, and returns once they are gone.
    fn stop_conversation(token: ConversationToken) -> ();
    /// Stops it, and forgets its token and grants.
    fn end_conversation(token: ConversationToken) -> ();
    /// The existing folder that `text` names, starting from `from` or the working folder.
    fn find_folder(text: String, from: Option<PathBuf>) -> PathBuf;
    /// An action in a person's own words (`/screenshot`, `/skill`). An owner's needs no second tap.
    fn perform(token: ConversationToken, action: Action) -> Outcome;
    /// Saves a document from a chat where the agent's `read` can open it. A guest's needs approval.
    fn receive_file(token: ConversationToken, name: String, data: Bytes) -> PathBuf;
    /// Fails if the errand was cancelled or is already accepted, and then it must not be run.
    fn accept_errand(id: ErrandId) -> ();
    /// Returns once the engine no longer waits for the errand's result.
    fn wait_for_errand_end(id: ErrandId) -> ();
    fn finish_errand(id: ErrandId, result: Result<String, String>) -> ();
    /// How many agent turns are in progress, which counts as work for the icon and for staying awake.
    fn set_turns(count: u32) -> ();

    fn status() -> Status;
    fn health() -> Health;
    fn report(check: Check) -> ();
    fn grants() -> Vec<GrantSummary>;
    fn revoke(id: GrantId) -> ();
    /// Takes back the newest change not yet undone, and says which.
    fn undo(requester: String) -> String;
    fn skills() -> SkillList;
    fn cron_jobs() -> CronList;
    fn command_cron_job(name: String, command: CronCommand) -> ();

    /// A front end's own stored state, as keys and values in order of their keys.
    fn records(collection: String) -> Vec<(String, String)>;
    /// `None` removes the record.
    fn set_record(collection: String, key: String, value: Option<String>) -> ();
}

fn encode(value: &impl Serialize) -> ControlResult<Bytes> {
    rmp_serde::to_vec_named(value).map(Bytes::from).map_err(unreadable)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> ControlResult<T> {
    rmp_serde::from_slice(bytes).map_err(unreadable)
}

fn unreadable(error: impl std::fmt::Display) -> ControlError {
    ControlError(format!(
        "The engine's reply is unreadable ({error}). Run one version on both sides."
    ))
}
