//! What the gateway needs of a chat platform. A new platform is one implementation of [`Channel`].
//!
//! A channel only carries. The allow-list, retries, ordering and splitting are the gateway's.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use deskmate_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Text;

pub type ChannelResult<T> = Result<T, ChannelError>;

#[async_trait]
pub trait Channel: Send + Sync + 'static {
    /// The part before the colon in `ALLOWED_USERS`, such as `telegram`.
    fn platform(&self) -> &str;

    /// The name for people, and that of the channel's health check.
    fn title(&self) -> &str;

    /// The longest message, in UTF-16 units. It must be at least 2,000.
    fn text_limit(&self) -> usize {
        2000
    }

    /// The chat that only this user can read, where their cards and notices go.
    fn private_chat(&self, user: &str) -> Chat {
        let platform = self.platform().to_owned();
        Chat { platform, id: user.to_owned(), topic: None, private: true }
    }

    /// The current time on the clock that sets [`Message::sent_at`].
    fn get_time(&self) -> Timestamp {
        Timestamp::now()
    }

    /// Signs in, publishes the commands with their descriptions, and returns the bot's name.
    async fn connect(&self, commands: &[(&str, &str)]) -> ChannelResult<String>;

    /// What has arrived since `cursor`, waiting up to `wait` when nothing has.
    async fn receive(&self, cursor: Option<&str>, wait: Duration) -> ChannelResult<Batch>;

    /// `buttons` is a list of rows.
    async fn send(
        &self,
        chat: &Chat,
        text: &Text,
        buttons: &[Vec<Button>],
    ) -> ChannelResult<MessageId>;

    /// Replaces a message's text and removes its buttons.
    async fn edit(&self, chat: &Chat, message: &MessageId, text: &Text) -> ChannelResult<()>;

    async fn delete(&self, _chat: &Chat, _message: &MessageId) -> ChannelResult<()> {
        Err(unsupported("delete messages"))
    }

    /// Shows an answer in the making, without a message. Where this is refused, edits are used.
    async fn draft(&self, _chat: &Chat, _draft: u32, _text: &Text) -> ChannelResult<()> {
        Err(unsupported("show drafts"))
    }

    async fn send_file(&self, _chat: &Chat, _file: &File) -> ChannelResult<()> {
        Err(unsupported("send files"))
    }

    async fn download(&self, _attachment: &Attachment) -> ChannelResult<Bytes> {
        Err(unsupported("receive files"))
    }

    /// Tells the person who tapped what came of it. `note` may be empty.
    async fn acknowledge(&self, _tap: &Tap, _note: &str) -> ChannelResult<()> {
        Ok(())
    }

    /// Forgets open connections, which die in silence when the computer sleeps.
    fn disconnect(&self) {}
}

fn unsupported(what: &str) -> ChannelError {
    ChannelError::Refused(format!("This chat cannot {what}."))
}

/// Its text is logged and shown in chats, so it must hold no secret.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ChannelError {
    #[error("Too many messages were sent. Try again in {} seconds.", .0.as_secs())]
    RateLimited(Duration),
    /// The network or the service is down, so the same request may work later.
    #[error("{0}")]
    Unreachable(String),
    /// Another program takes this bot's messages. Sending still works.
    #[error("{cause} {cure}")]
    Contested { cause: String, cure: String },
    /// Nothing works until the owner acts.
    #[error("{cause} {cure}")]
    Unusable { cause: String, cure: String },
    /// This request will never work as it is.
    #[error("{0}")]
    Refused(String),
}

/// A place to talk. Each one has its own conversation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chat {
    pub platform: String,
    pub id: String,
    pub topic: Option<String>,
    pub private: bool,
}

impl Chat {
    pub(crate) fn key(&self) -> String {
        let topic = self.topic.as_ref().map_or_default(|topic| format!("/{topic}"));
        format!("{}:{}{topic}", self.platform, self.id)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub platform: String,
    pub id: String,
    /// Chosen by the person, so it proves nothing.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageId(pub String);

#[derive(Debug, Default)]
pub struct Batch {
    pub arrivals: Vec<Arrival>,
    /// Stored before anything in the batch runs, and passed to later calls of `receive`.
    pub cursor: Option<String>,
}

#[derive(Debug)]
pub enum Arrival {
    Message(Message),
    Tap(Tap),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub chat: Chat,
    pub sender: Person,
    pub sent_at: Timestamp,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub reply_to: Option<Quote>,
    /// What the message is, such as "voice messages", when the channel cannot carry it.
    pub unsupported: Option<String>,
}

impl Message {
    /// Plain text, sent just now.
    pub fn new(chat: Chat, sender: Person, text: impl Into<String>) -> Self {
        Self {
            chat,
            sender,
            sent_at: Timestamp::now(),
            text: text.into(),
            attachments: Vec::new(),
            reply_to: None,
            unsupported: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    pub message: MessageId,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// What [`Channel::download`] needs to fetch it.
    pub id: String,
    pub name: String,
    pub media_type: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Tap {
    pub id: String,
    pub chat: Chat,
    pub sender: Person,
    pub message: MessageId,
    /// The [`Button::data`] of the button.
    pub data: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// At most 64 bytes.
    pub data: String,
}

impl Button {
    pub(crate) fn new(label: &str, verb: &str, subject: impl std::fmt::Display) -> Self {
        Self { label: crate::text::clip(label, 64), data: format!("{verb}:{subject}") }
    }

    /// A tap on it is the same as typing the command. `None` if the command is too long to carry.
    pub(crate) fn command(label: &str, command: String) -> Option<Self> {
        (command.len() <= 64).then(|| Self { label: crate::text::clip(label, 64), data: command })
    }
}

#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub data: Bytes,
    /// At most 1,000 UTF-16 units.
    pub caption: Option<String>,
}
