//! Long polling, and the cursor that keeps an update from being taken twice.

use std::time::Duration;

use deskmate_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teloxide::requests::Payload;

use super::api::Api;
use super::updates;
use crate::{Batch, ChannelResult};

/// How long after its own timeout a poll is taken for dead.
const GRACE: Duration = Duration::from_secs(8);

/// How long to wait for the next photo of an album.
const ALBUM_GAP: Duration = Duration::from_millis(600);

/// Telegram keeps an update for a day, and may number them afresh after a quiet week.
const CURSOR_LIFE: Duration = Duration::from_hours(2 * 24);

/// teloxide's own cannot name the update of a draft's Stop button.
#[derive(Serialize)]
struct GetUpdates {
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<i64>,
    timeout: u64,
    allowed_updates: &'static [&'static str],
}

impl Payload for GetUpdates {
    type Output = Value;
    const NAME: &'static str = "getUpdates";
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    bot: String,
    offset: i64,
    at: Timestamp,
}

pub async fn poll(
    api: &Api,
    username: &str,
    cursor: Option<&str>,
    wait: Duration,
) -> ChannelResult<Batch> {
    let bot = api.account.bot_id().to_owned();
    let offset = cursor
        .and_then(|text| serde_json::from_str::<Cursor>(text).ok())
        .filter(|cursor| cursor.bot == bot && api.clock.get_time().since(cursor.at) < CURSOR_LIFE)
        .map(|cursor| cursor.offset);
    let mut found = fetch(api, offset, wait).await?;
    // The same offset confirms nothing, so asking again returns the album with its later photos.
    while found.last().and_then(updates::album_of).is_some() {
        tokio::time::sleep(ALBUM_GAP).await;
        match fetch(api, offset, Duration::ZERO).await? {
            more if more.len() > found.len() => found = more,
            _ => break,
        }
    }
    let last = found.iter().filter_map(|update| update["update_id"].as_i64()).max();
    let cursor =
        last.map(|id| Cursor { bot, offset: id.saturating_add(1), at: api.clock.get_time() });
    Ok(Batch {
        arrivals: updates::arrivals(&found, username),
        cursor: cursor.and_then(|cursor| serde_json::to_string(&cursor).ok()),
    })
}

async fn fetch(api: &Api, offset: Option<i64>, wait: Duration) -> ChannelResult<Vec<Value>> {
    let request = GetUpdates { offset, timeout: wait.as_secs(), allowed_updates: &updates::KINDS };
    match api.call_within(wait + GRACE, request).await? {
        Value::Array(updates) => Ok(updates),
        _ => Ok(Vec::new()),
    }
}
