//! Reads Telegram's updates, looking only at the fields that Deskmate uses.
//!
//! teloxide's own `Message` loses its text when it meets an entity newer than teloxide is.

use deskmate_protocol::Timestamp;
use serde_json::Value;

use super::PLATFORM;
use crate::{Arrival, Attachment, Chat, Message, MessageId, Person, Quote, Tap};

pub const KINDS: [&str; 3] = ["message", "callback_query", "stopped_message_generation"];

/// An animation also has a `document` field, and a venue a `location`, so the order matters.
const UNSUPPORTED: [(&str, &str); 15] = [
    ("voice", "voice messages"),
    ("video_note", "video messages"),
    ("video", "videos"),
    ("animation", "GIFs"),
    ("audio", "music"),
    ("sticker", "stickers"),
    ("venue", "places"),
    ("location", "locations"),
    ("contact", "contacts"),
    ("poll", "polls"),
    ("dice", "dice"),
    ("game", "games"),
    ("story", "stories"),
    ("checklist", "checklists"),
    ("rich_message", "rich messages"),
];

pub fn album_of(update: &Value) -> Option<&str> {
    update["message"]["media_group_id"].as_str()
}

/// The photos of an album come as one update each, and leave as one message.
pub fn arrivals(updates: &[Value], bot: &str) -> Vec<Arrival> {
    let mut arrivals = Vec::new();
    let mut albums: Vec<(&str, usize)> = Vec::new();
    for update in updates {
        let Some(arrival) = arrival(update, bot) else { continue };
        let album = album_of(update);
        let earlier = albums.iter().find(|(id, _)| Some(*id) == album);
        match (earlier.map(|(_, index)| &mut arrivals[*index]), arrival) {
            (Some(Arrival::Message(whole)), Arrival::Message(part))
                if part.unsupported.is_none() =>
            {
                whole.attachments.extend(part.attachments);
                whole.text = format!("{}\n{}", whole.text, part.text).trim().to_owned();
            }
            (_, arrival) => {
                if matches!(&arrival, Arrival::Message(message) if message.unsupported.is_none()) {
                    albums.extend(album.map(|id| (id, arrivals.len())));
                }
                arrivals.push(arrival);
            }
        }
    }
    arrivals
}

fn arrival(update: &Value, bot: &str) -> Option<Arrival> {
    if let Some(query) = update.get("callback_query") {
        return Some(Arrival::Tap(Tap {
            id: query["id"].as_str()?.to_owned(),
            chat: chat(&query["message"])?,
            sender: person(&query["from"])?,
            message: message_id(&query["message"])?,
            data: query["data"].as_str()?.to_owned(),
        }));
    }
    if let Some(stopped) = update.get("stopped_message_generation") {
        // Drafts exist only in private chats, which bear the id and name of their user.
        let chat = chat(stopped).filter(|chat| chat.private)?;
        let (sender, message) = (person(&stopped["chat"])?, MessageId(String::new()));
        let (id, data) = (String::new(), "/stop".to_owned());
        return Some(Arrival::Tap(Tap { id, chat, sender, message, data }));
    }
    message(update.get("message")?, bot).map(Arrival::Message)
}

fn message(raw: &Value, bot: &str) -> Option<Message> {
    let text = match raw.get("forward_origin") {
        // Someone else wrote it, so it is never a command.
        Some(_) if !words(raw).is_empty() => format!("Forwarded message:\n{}", words(raw)),
        _ => addressed_to(bot, words(raw))?,
    };
    let unsupported = UNSUPPORTED.iter().find(|(field, _)| raw.get(field).is_some());
    let quoted = &raw["reply_to_message"];
    let message = Message {
        chat: chat(raw)?,
        sender: person(&raw["from"])?,
        sent_at: parse_date(raw)?,
        text,
        attachments: attachment(raw).into_iter().collect(),
        reply_to: message_id(quoted).map(|message| Quote { message, text: words(quoted).into() }),
        unsupported: unsupported.map(|(_, name)| (*name).to_owned()),
    };
    // What has none of these is a service message, such as a member joining.
    (!message.text.is_empty() || !message.attachments.is_empty() || unsupported.is_some())
        .then_some(message)
}

fn words(raw: &Value) -> &str {
    raw["text"].as_str().or(raw["caption"].as_str()).unwrap_or_default().trim()
}

/// Drops the bot's name from `/command@name`. `None` for a command meant for another bot.
fn addressed_to(bot: &str, text: &str) -> Option<String> {
    let first = text.split_whitespace().next().unwrap_or_default();
    match first.split_once('@') {
        Some((command, name)) if command.rfind('/') == Some(0) => {
            name.eq_ignore_ascii_case(bot).then(|| format!("{command}{}", &text[first.len()..]))
        }
        _ => Some(text.to_owned()),
    }
}

fn attachment(raw: &Value) -> Option<Attachment> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    if let Some(sizes) = raw["photo"].as_array() {
        let largest = sizes.iter().max_by_key(|size| size["width"].as_u64())?;
        return Some(Attachment {
            id: text(&largest["file_id"])?,
            name: "photo.jpg".to_owned(),
            media_type: Some("image/jpeg".to_owned()),
        });
    }
    let document = &raw["document"];
    Some(Attachment {
        id: text(&document["file_id"])?,
        name: text(&document["file_name"]).unwrap_or_else(|| "document".to_owned()),
        media_type: text(&document["mime_type"]),
    })
}

/// A reply in a forum's General topic has a thread id too, which Telegram will not accept back.
fn chat(raw: &Value) -> Option<Chat> {
    let topic = raw["message_thread_id"].as_i64();
    let is_topic = raw["is_topic_message"] == true || raw.get("draft_id").is_some();
    Some(Chat {
        platform: PLATFORM.to_owned(),
        id: raw["chat"]["id"].as_i64()?.to_string(),
        topic: topic.filter(|_| is_topic).map(|id| id.to_string()),
        private: raw["chat"]["type"] == "private",
    })
}

fn person(raw: &Value) -> Option<Person> {
    let names = ["first_name", "last_name"].iter().filter_map(|field| raw[field].as_str());
    let mut name = names.collect::<Vec<_>>().join(" ");
    if let Some(username) = raw["username"].as_str() {
        name = format!("{name} (@{username})");
    }
    Some(Person { platform: PLATFORM.to_owned(), id: raw["id"].as_i64()?.to_string(), name })
}

pub fn parse_date(raw: &Value) -> Option<Timestamp> {
    Some(Timestamp(raw["date"].as_i64()?.saturating_mul(1000)))
}

pub fn message_id(raw: &Value) -> Option<MessageId> {
    raw["message_id"].as_i64().map(|id| MessageId(id.to_string()))
}
