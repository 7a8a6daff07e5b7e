//! A person with a phone: what they can send, and waits for what they should see.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Sent, Shared};

#[derive(Clone)]
pub struct User {
    shared: Arc<Shared>,
    pub id: i64,
    pub chat: i64,
    topic: Option<i64>,
}

pub(super) fn chat_json(id: i64) -> Value {
    match id > 0 {
        true => json!({ "id": id, "type": "private", "first_name": format!("User {id}") }),
        false => json!({ "id": id, "type": "supergroup", "title": "Group", "is_forum": true }),
    }
}

impl User {
    pub(super) fn new(shared: Arc<Shared>, id: i64, chat: i64, topic: Option<i64>) -> Self {
        shared.change(|state| state.chats.extend([(chat, None), (chat, topic)]));
        Self { shared, id, chat, topic }
    }

    /// The same person in a group, whose id is negative.
    pub fn in_group(&self, group: i64) -> Self {
        Self::new(self.shared.clone(), self.id, group, None)
    }

    pub fn in_topic(&self, topic: i64) -> Self {
        Self::new(self.shared.clone(), self.id, self.chat, Some(topic))
    }

    pub fn say(&self, text: &str) {
        self.send(json!({ "text": text }));
    }

    /// As if it had been sent `age` ago, while the computer was off.
    pub fn said(&self, text: &str, age: Duration) {
        self.send(json!({ "text": text, "date": self.get_time() - age.as_secs() }));
    }

    pub fn reply(&self, to: &Sent, text: &str) {
        let quoted = json!({ "message_id": to.id, "chat": chat_json(to.chat), "date": self.get_time(), "text": to.text });
        self.send(json!({ "text": text, "reply_to_message": quoted }));
    }

    /// Sends a message with these fields of Telegram's `Message`.
    pub fn send(&self, fields: Value) {
        let mut message =
            json!({ "from": self.json(), "chat": chat_json(self.chat), "date": self.get_time() });
        if let Some(topic) = self.topic {
            message["message_thread_id"] = json!(topic);
            message["is_topic_message"] = json!(true);
        }
        message["message_id"] = json!(self.shared.change(|state| state.next_id()));
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.update("message", message);
    }

    /// The value of a message's `photo` field: a thumbnail, then the picture.
    pub fn photo(&self, data: &[u8]) -> Value {
        let size = |data: &[u8], side: u32| {
            let id = self.upload(data);
            json!({ "file_id": id, "file_unique_id": id, "width": side, "height": side })
        };
        json!([size(b"thumbnail", 90), size(data, 1280)])
    }

    /// The value of a message's `document` field.
    pub fn document(&self, name: &str, data: &[u8]) -> Value {
        let id = self.upload(data);
        json!({ "file_id": id, "file_unique_id": id, "file_name": name, "file_size": data.len() })
    }

    /// Taps the button whose label contains `label`, and returns the tap's id.
    #[track_caller]
    pub fn tap(&self, message: &Sent, label: &str) -> String {
        let button = message.buttons.iter().find(|(text, _)| text.contains(label));
        let (_, data) = button.unwrap_or_else(|| panic!("no {label:?} button on {message:?}"));
        let id = self.shared.change(|state| {
            let id = state.next_id().to_string();
            state.taps.insert(id.clone(), None);
            id
        });
        let query = json!({
            "id": id, "from": self.json(), "chat_instance": "1", "data": data,
            "message": super::methods::message_json(message, self.get_time()),
        });
        self.update("callback_query", query);
        id
    }

    /// Taps the Stop button of a draft.
    pub fn stop_draft(&self, draft_id: &Value) {
        let stopped = json!({ "chat": chat_json(self.chat), "draft_id": draft_id });
        self.update("stopped_message_generation", stopped);
    }

    /// Waits for the bot's answer to a tap, and returns its note.
    #[track_caller]
    pub fn expect_note(&self, tap: &str) -> String {
        self.shared.wait("the answer to a tap", |state| state.taps[tap].clone())
    }

    /// Waits for a message that contains `text`. Each message is returned only once.
    #[track_caller]
    pub fn expect(&self, text: &str) -> Sent {
        self.expect_that(&format!("a message with {text:?}"), |sent| sent.text.contains(text))
    }

    #[track_caller]
    pub fn expect_button(&self, label: &str) -> Sent {
        let has_button = |sent: &Sent| sent.buttons.iter().any(|(text, _)| text.contains(label));
        self.expect_that(&format!("a {label:?} button"), has_button)
    }

    #[track_caller]
    pub fn expect_file(&self) -> super::Upload {
        self.expect_that("a file", |sent| sent.file.is_some()).file.unwrap()
    }

    #[track_caller]
    pub fn expect_that(&self, what: &str, matches: impl Fn(&Sent) -> bool) -> Sent {
        self.shared.wait(what, |state| {
            let mut fresh = state.sent.iter_mut().filter(|sent| !sent.seen && self.sees(sent));
            let sent = fresh.find(|sent| matches(sent))?;
            sent.seen = true;
            Some(sent.clone())
        })
    }

    /// Waits until the message contains `text`, and returns it as it then stands.
    #[track_caller]
    pub fn expect_edit(&self, message: &Sent, text: &str) -> Sent {
        self.shared.wait(&format!("an edit to {text:?}"), |state| {
            state
                .sent
                .iter()
                .find(|sent| sent.id == message.id && sent.text.contains(text))
                .cloned()
        })
    }

    /// The bot's messages in this chat, oldest first.
    pub fn messages(&self) -> Vec<Sent> {
        self.shared.state.lock().sent.iter().filter(|sent| self.sees(sent)).cloned().collect()
    }

    fn get_time(&self) -> u64 {
        self.shared.state.lock().get_time()
    }

    fn sees(&self, sent: &Sent) -> bool {
        sent.chat == self.chat && sent.topic == self.topic && !sent.deleted
    }

    fn upload(&self, data: &[u8]) -> String {
        self.shared.change(|state| {
            let id = format!("file_{}", state.next_id());
            state.files.insert(id.clone(), data.to_vec());
            id
        })
    }

    fn update(&self, kind: &str, content: Value) {
        self.shared.change(|state| {
            let update = json!({ "update_id": state.next_id(), kind: content });
            state.updates.push_back(update);
        });
    }

    fn json(&self) -> Value {
        json!({ "id": self.id, "is_bot": false, "first_name": format!("User {}", self.id) })
    }
}
