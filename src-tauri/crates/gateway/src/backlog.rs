//! Requests that have been taken from a chat but not finished. They are stored, so that none is
//! dropped in silence, run twice, or run long after it was meant.

use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::{ControlResult, Standing, Timestamp, visible};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::hub::Hub;
use crate::records::Collection;
use crate::text::{clip, count, roughly};
use crate::{Button, Message, Tap, Text, router};

const FRESH_FOR: Duration = Duration::from_secs(120);
const EXCERPT_UNITS: usize = 1500;

pub const RUN: &str = "run";
pub const DISCARD: &str = "discard";

pub const HELD: Collection<Held> = Collection::new("backlog");

#[derive(Serialize, Deserialize)]
pub struct Held {
    message: Message,
    stage: Stage,
    /// When Run and Discard were last offered.
    offered_at: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// While the stored cursor is still `after`, the platform will deliver it again.
    Received {
        after: Option<String>,
    },
    /// Waiting for Run or Discard.
    Offered,
    Queued,
    Started,
}

/// Stored messages that the last run never started, with their keys. Their age is unknown until
/// their channel has connected and learnt the platform's time.
#[derive(Default)]
pub struct RecoveredMessages(Mutex<Vec<(String, Message)>>);

pub fn is_late(sent_at: Timestamp, now: Timestamp) -> bool {
    now.since(sent_at) > FRESH_FOR
}

pub async fn hold(hub: &Hub, key: &str, message: &Message, stage: Stage) -> ControlResult<()> {
    let offered_at = (stage == Stage::Offered).then(|| hub.get_time(&message.chat));
    HELD.put_now(hub, key, &Held { message: message.clone(), stage, offered_at }).await
}

pub async fn offer_message(hub: &Arc<Hub>, key: &str, message: Message, standing: Standing) {
    let age = roughly(hub.get_time(&message.chat).since(message.sent_at));
    offer(hub, key, message, standing, &format!("sent this {age} ago,")).await;
}

/// `message` is the command of a button. A press has no date, so no age is shown.
pub async fn offer_button_press(hub: &Arc<Hub>, key: &str, message: Message, standing: Standing) {
    offer(hub, key, message, standing, "pressed a button for this").await;
}

/// An owner is asked where they wrote. A guest's message is put to the owners.
async fn offer(hub: &Arc<Hub>, key: &str, message: Message, standing: Standing, event: &str) {
    let _ = hold(hub, key, &message, Stage::Offered).await;
    let (chats, sender) = match standing {
        Standing::Owner => (vec![message.chat.clone()], "You".to_owned()),
        Standing::Guest => (hub.owner_chats(), hub.describe(&message.sender)),
    };
    let text = quoting(&format!("{sender} {event} while I was away. Run it now?"), &message);
    for chat in chats {
        hub.offer(&chat, text.clone(), build_buttons(key)).await;
    }
}

/// Run was pressed no earlier than `pressed_after`, and no earlier than it was offered.
pub async fn run(hub: &Arc<Hub>, key: &str, tap: &Tap, pressed_after: Timestamp) -> String {
    let held = match get_offered(hub, key).await {
        Ok(held) => held,
        Err(note) => return note,
    };
    let pressed_after = pressed_after.max(held.offered_at.unwrap_or(pressed_after));
    if is_late(pressed_after, hub.get_time(&tap.chat)) {
        let text = "You pressed Run while I was away. Press it again if you still want this.";
        let _ = hold(hub, key, &held.message, Stage::Offered).await;
        hub.offer(&tap.chat, quoting(text, &held.message), build_buttons(key)).await;
        return String::new();
    }
    close_offer(hub, key, tap, &held.message, "Sent earlier, and run on request.").await;
    let message = Message { sent_at: hub.get_time(&held.message.chat), ..held.message };
    match hub.standing(&message.sender) {
        Some(standing) => router::dispatch(hub, key, message, standing).await,
        None => return "Its sender may no longer use this bot.".to_owned(),
    }
    String::new()
}

pub async fn discard(hub: &Arc<Hub>, key: &str, tap: &Tap) -> String {
    match get_offered(hub, key).await {
        Ok(held) => close_offer(hub, key, tap, &held.message, "Discarded.").await,
        Err(note) => return note,
    }
    String::new()
}

fn build_buttons(key: &str) -> Vec<Vec<Button>> {
    vec![vec![Button::new("Run", RUN, key), Button::new("Discard", DISCARD, key)]]
}

async fn get_offered(hub: &Hub, key: &str) -> Result<Held, String> {
    let held = HELD.get(hub, key).await.map_err(|error| error.to_string())?;
    let held = held.filter(|held| held.stage == Stage::Offered);
    held.ok_or_else(|| "That message has already been run or discarded.".to_owned())
}

async fn close_offer(hub: &Arc<Hub>, key: &str, tap: &Tap, message: &Message, ending: &str) {
    HELD.remove(hub, key).await;
    hub.rewrite(&tap.chat, tap.message.clone(), quoting(ending, message)).await;
}

/// Routes the recovered messages of `platform`, once its time is known.
pub async fn route_recovered(hub: &Arc<Hub>, platform: &str) {
    let is_on_platform = |(_, message): &mut (String, Message)| message.chat.platform == platform;
    let messages: Vec<_> = hub.recovered.0.lock().extract_if(.., is_on_platform).collect();
    for (key, message) in messages {
        router::take_message(hub, &key, message).await;
    }
}

pub async fn resume(hub: &Arc<Hub>, requests: Vec<(String, Held)>, cursors: &[(String, String)]) {
    for (key, Held { message, stage, .. }) in requests {
        let cursor = cursors.iter().find(|(platform, _)| *platform == message.chat.platform);
        match stage {
            Stage::Offered => {}
            Stage::Received { after } if after.as_ref() == cursor.map(|(_, cursor)| cursor) => {
                HELD.remove(hub, &key).await;
            }
            Stage::Received { .. } | Stage::Queued => hub.recovered.0.lock().push((key, message)),
            Stage::Started => {
                let news = "Deskmate stopped while working on this. Part of it may be done, so it \
                    was not run again.";
                hub.say(&message.chat, quoting(news, &message)).await;
                HELD.remove(hub, &key).await;
            }
        }
    }
}

fn quoting(lead: &str, message: &Message) -> Text {
    let text = Text::from(lead).plain("\n");
    let text = text.block(&clip(&visible(&message.text), EXCERPT_UNITS), None);
    match message.attachments.len() {
        0 => text,
        files => text.plain(format!("\nWith {}.", count(files as u64, "file"))),
    }
}
