//! The Telegram channel.

mod api;
mod clock;
mod payloads;
mod poll;
mod proxy;
mod updates;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use deskmate_protocol::{Secret, Settings, Timestamp};
use deskmate_system::Environment;
use teloxide::payloads::{AnswerCallbackQuery, DeleteMessage, GetFile, GetMe, SetMyCommands};
use teloxide::requests::Requester;
use teloxide::types::{BotCommand, CallbackQueryId, FileId, InputFile};

pub(crate) use self::api::Account;
use self::api::Api;
use crate::text::clip;
use crate::{
    Attachment, Batch, Button, Channel, ChannelError, ChannelResult, Chat, File, MessageId, Tap,
    Text,
};

pub(crate) const PLATFORM: &str = "telegram";
pub(crate) const TITLE: &str = "Telegram";

const MAX_PHOTO_BYTES: usize = 10_000_000;
const MAX_NOTE_UNITS: usize = 200;

/// Asks Telegram whose token this is. Returns the bot's username, or the cause and the cure.
pub async fn check_token(
    environment: &Arc<Environment>,
    settings: &Settings,
    token: &Secret,
) -> Result<String, String> {
    let telegram = Telegram::new(Account::new(settings, token), environment.clone());
    telegram.username().await.map_err(|error| match error {
        ChannelError::Unreachable(cause) => {
            format!("{cause} Check the network, or set TELEGRAM_PROXY where Telegram is blocked.")
        }
        other => other.to_string(),
    })
}

pub(crate) struct Telegram {
    api: Api,
    username: OnceLock<String>,
}

impl Telegram {
    pub fn new(account: Account, environment: Arc<Environment>) -> Self {
        Self { api: Api::new(account, environment), username: OnceLock::new() }
    }

    async fn username(&self) -> ChannelResult<String> {
        let me = self.api.call(GetMe::new()).await?;
        Ok(self.username.get_or_init(|| me["username"].as_str().unwrap_or_default().into()).clone())
    }

    async fn send_photo(&self, chat: &Chat, file: &File) -> ChannelResult<()> {
        let mut request = self.api.bot().await?.send_photo(payloads::chat_id(chat)?, upload(file));
        request.message_thread_id = payloads::thread_id(chat)?;
        request.caption = file.caption.clone();
        self.api.upload(request.into_future()).await
    }

    async fn send_document(&self, chat: &Chat, file: &File) -> ChannelResult<()> {
        let mut request =
            self.api.bot().await?.send_document(payloads::chat_id(chat)?, upload(file));
        request.message_thread_id = payloads::thread_id(chat)?;
        request.caption = file.caption.clone();
        self.api.upload(request.into_future()).await
    }
}

fn upload(file: &File) -> InputFile {
    InputFile::memory(file.data.clone()).file_name(file.name.clone())
}

fn is_photo(file: &File) -> bool {
    let name = file.name.to_lowercase();
    [".png", ".jpg", ".jpeg"].iter().any(|ending| name.ends_with(ending))
        && file.data.len() <= MAX_PHOTO_BYTES
}

#[async_trait]
impl Channel for Telegram {
    fn platform(&self) -> &str {
        PLATFORM
    }

    fn title(&self) -> &str {
        TITLE
    }

    fn text_limit(&self) -> usize {
        4096
    }

    fn get_time(&self) -> Timestamp {
        self.api.clock.get_time()
    }

    async fn connect(&self, commands: &[(&str, &str)]) -> ChannelResult<String> {
        let username = self.username().await?;
        let menu = commands.iter().map(|(name, purpose)| BotCommand::new(*name, *purpose));
        if let Err(error) = self.api.call(SetMyCommands::new(menu)).await {
            tracing::warn!("Telegram's command menu was not updated. {error}");
        }
        Ok(format!("@{username}"))
    }

    async fn receive(&self, cursor: Option<&str>, wait: Duration) -> ChannelResult<Batch> {
        poll::poll(&self.api, self.username.get().map_or("", String::as_str), cursor, wait).await
    }

    async fn send(
        &self,
        chat: &Chat,
        text: &Text,
        buttons: &[Vec<Button>],
    ) -> ChannelResult<MessageId> {
        let sent = self.api.call(payloads::message(chat, text, buttons)?).await?;
        // A self-hosted Bot API server sends no `Date` header, so this is its only time sample.
        if let Some(sent_at) = updates::parse_date(&sent) {
            self.api.clock.set_time(sent_at);
        }
        Ok(updates::message_id(&sent).unwrap_or(MessageId(String::new())))
    }

    async fn edit(&self, chat: &Chat, message: &MessageId, text: &Text) -> ChannelResult<()> {
        match self.api.call(payloads::edit(chat, message, text)?).await {
            Err(ChannelError::Refused(why)) if why.contains("message is not modified") => Ok(()),
            result => result.map(drop),
        }
    }

    async fn delete(&self, chat: &Chat, message: &MessageId) -> ChannelResult<()> {
        let request = DeleteMessage::new(payloads::chat_id(chat)?, payloads::message_id(message)?);
        self.api.call(request).await.map(drop)
    }

    async fn draft(&self, chat: &Chat, draft: u32, text: &Text) -> ChannelResult<()> {
        self.api.call(payloads::draft(chat, draft, text)?).await.map(drop)
    }

    async fn send_file(&self, chat: &Chat, file: &File) -> ChannelResult<()> {
        if is_photo(file) {
            match self.send_photo(chat, file).await {
                // A picture too large or too narrow for a photo still goes as a document.
                Err(ChannelError::Refused(_)) => {}
                result => return result,
            }
        }
        self.send_document(chat, file).await
    }

    async fn download(&self, attachment: &Attachment) -> ChannelResult<Bytes> {
        let file = match self.api.call(GetFile::new(FileId(attachment.id.clone()))).await {
            Err(ChannelError::Refused(why)) if why.contains("too big") => {
                let why = "Telegram lets a bot download at most 20 MB. Send a smaller file.";
                return Err(ChannelError::Refused(why.to_owned()));
            }
            result => result?,
        };
        self.api.download(file["file_path"].as_str().unwrap_or_default()).await
    }

    async fn acknowledge(&self, tap: &Tap, note: &str) -> ChannelResult<()> {
        // The Stop button of a draft is no callback query, and takes no answer.
        if tap.id.is_empty() {
            return Ok(());
        }
        let request = AnswerCallbackQuery {
            text: (!note.is_empty()).then(|| clip(note, MAX_NOTE_UNITS)),
            ..AnswerCallbackQuery::new(CallbackQueryId(tap.id.clone()))
        };
        self.api.call(request).await.map(drop)
    }

    fn disconnect(&self) {
        self.api.disconnect();
    }
}
