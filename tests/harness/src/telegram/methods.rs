//! The Bot API methods that the stand-in serves.

use serde_json::{Value, json};

use super::limits::{self, Checked, bad};
use super::user::chat_json;
use super::{Sent, State, USERNAME, Upload};

pub const CONFLICT: &str = "Conflict: terminated by other getUpdates request; make sure that only \
    one bot instance is running";

const NOT_MODIFIED: &str = "Bad Request: message is not modified: specified new message content \
    and reply markup are exactly the same as a current content and reply markup of the message";

pub fn apply(
    state: &mut State,
    method: &str,
    given: &Value,
    upload: Option<Upload>,
) -> Checked<Value> {
    match method {
        "getme" => Ok(bot_json()),
        "setmycommands" => limits::commands(&given["commands"]).map(|()| json!(true)),
        "sendmessage" => {
            let sent = with_text(addressed(state, given)?, given)?;
            Ok(deliver(state, sent))
        }
        "sendphoto" | "senddocument" => {
            let upload = upload.map(|upload| Upload { as_photo: method == "sendphoto", ..upload });
            let text = limits::caption(&given["caption"])?;
            let sent =
                Sent { text, file: Some(limits::upload(upload)?), ..addressed(state, given)? };
            Ok(deliver(state, sent))
        }
        "sendmessagedraft" => draft(state, given),
        "editmessagetext" => edit(state, given),
        "deletemessage" => {
            find(state, given).ok_or(bad("Bad Request: message to delete not found"))?.deleted =
                true;
            Ok(json!(true))
        }
        "answercallbackquery" => answer_tap(state, given),
        "getfile" => file(state, given["file_id"].as_str().unwrap_or_default()),
        _ => Err((404, "Not Found: method not found")),
    }
}

fn addressed(state: &State, given: &Value) -> Checked<Sent> {
    let chat = given["chat_id"].as_i64().ok_or(bad("Bad Request: chat_id is empty"))?;
    let topic = given["message_thread_id"].as_i64();
    if !state.chats.contains(&(chat, None)) {
        return Err(match chat > 0 {
            true => (403, "Forbidden: bot can't initiate conversation with a user"),
            false => bad("Bad Request: chat not found"),
        });
    }
    if !state.chats.contains(&(chat, topic)) {
        return Err(bad("Bad Request: message thread not found"));
    }
    Ok(Sent { chat, topic, ..Sent::default() })
}

fn with_text(sent: Sent, given: &Value) -> Checked<Sent> {
    let (text, entities) = limits::text(given)?;
    Ok(Sent { text, entities, buttons: limits::buttons(&given["reply_markup"])?, ..sent })
}

fn deliver(state: &mut State, sent: Sent) -> Value {
    let sent = Sent { id: state.next_id(), ..sent };
    let echo = message_json(&sent, state.get_time());
    state.sent.push(sent);
    echo
}

fn draft(state: &State, given: &Value) -> Checked<Value> {
    if addressed(state, given)?.chat < 0 {
        return Err(bad("Bad Request: TEXTDRAFT_PEER_INVALID"));
    }
    if given["draft_id"].as_i64().unwrap_or(0) == 0 {
        return Err(bad("Bad Request: RANDOM_ID_INVALID"));
    }
    if given["text"] != "" {
        limits::text(given)?;
    }
    Ok(json!(true))
}

fn find<'a>(state: &'a mut State, given: &Value) -> Option<&'a mut Sent> {
    let mut newest_first = state.sent.iter_mut().rev().filter(|sent| !sent.deleted);
    newest_first.find(|sent| given["message_id"] == sent.id && given["chat_id"] == sent.chat)
}

fn edit(state: &mut State, given: &Value) -> Checked<Value> {
    let date = state.get_time();
    let sent = find(state, given).ok_or(bad("Bad Request: message to edit not found"))?;
    let new = with_text(sent.clone(), given)?;
    if (&new.text, &new.entities, &new.buttons) == (&sent.text, &sent.entities, &sent.buttons) {
        return Err(bad(NOT_MODIFIED));
    }
    *sent = new;
    Ok(message_json(sent, date))
}

fn answer_tap(state: &mut State, given: &Value) -> Checked<Value> {
    let note = given["text"].as_str().unwrap_or_default();
    if note.chars().count() > 200 {
        return Err(bad("Bad Request: MESSAGE_TOO_LONG"));
    }
    match state.taps.get_mut(given["callback_query_id"].as_str().unwrap_or_default()) {
        Some(answer @ None) => *answer = Some(note.to_owned()),
        _ => {
            return Err(bad(
                "Bad Request: query is too old and response timeout expired or query ID is invalid",
            ));
        }
    }
    Ok(json!(true))
}

fn file(state: &State, id: &str) -> Checked<Value> {
    let size = state.files.get(id).ok_or(bad("Bad Request: invalid file_id"))?.len();
    if size > 20 << 20 {
        return Err(bad("Bad Request: file is too big"));
    }
    let path = format!("documents/{id}");
    Ok(json!({ "file_id": id, "file_unique_id": id, "file_size": size, "file_path": path }))
}

fn bot_json() -> Value {
    json!({ "id": 7_000_001, "is_bot": true, "first_name": "Stand-in", "username": USERNAME })
}

pub fn message_json(sent: &Sent, date: u64) -> Value {
    let mut message = json!({ "message_id": sent.id, "from": bot_json(), "chat": chat_json(sent.chat), "date": date });
    if let Some(topic) = sent.topic {
        message["message_thread_id"] = json!(topic);
        message["is_topic_message"] = json!(true);
    }
    let file = json!({ "file_id": "sent", "file_unique_id": "sent", "width": 1, "height": 1 });
    match &sent.file {
        Some(upload) if upload.as_photo => message["photo"] = json!([file]),
        Some(_) => message["document"] = file,
        None => message["text"] = json!(sent.text),
    }
    message
}
