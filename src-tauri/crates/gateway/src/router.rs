//! The one door for messages and taps. Both pass the allow-list here, and nothing here waits long.

use std::sync::Arc;

use deskmate_protocol::{Answer, Standing, Timestamp};

use crate::backlog::HELD;
use crate::conversation::{self, Work};
use crate::hub::Hub;
use crate::{Arrival, Message, Tap, backlog, cards, commands};

pub const OWNERS_ONLY: &str = "Only an owner of this computer can do that.";

/// `key` is the arrival's place in the backlog, which it keeps for as long as it has work to do.
/// A button press has no date, but is known to be no earlier than `pressed_after`.
pub async fn route(hub: &Arc<Hub>, key: &str, arrival: Arrival, pressed_after: Timestamp) {
    match arrival {
        Arrival::Message(message) => take_message(hub, key, message).await,
        Arrival::Tap(tap) => {
            let note = take_tap(hub, key, &tap, pressed_after).await;
            hub.spawn(|hub| async move {
                if let Some(channel) = hub.channel(&tap.chat.platform) {
                    let _ = channel.acknowledge(&tap, &note).await;
                }
            });
        }
    }
}

pub async fn take_message(hub: &Arc<Hub>, key: &str, message: Message) {
    let is_pairing = matches!(
        commands::parse(&message.text),
        Some(("start", code)) if hub.pairings.claim(code, &message)
    );
    match (hub.standing(&message.sender), &message.unsupported) {
        _ if is_pairing => {
            hub.say(&message.chat, "Nearly there. Confirm on your computer that this is you.")
                .await;
        }
        (None, _) => {
            let (platform, id) = (&message.sender.platform, &message.sender.id);
            tracing::warn!("Ignored a message from {platform}:{id}, who is not in ALLOWED_USERS.");
        }
        (Some(_), Some(kind)) => {
            let reply = format!("I cannot take {kind}. Send text, photos or documents.");
            hub.say(&message.chat, reply).await;
        }
        (Some(standing), None)
            if backlog::is_late(message.sent_at, hub.get_time(&message.chat)) =>
        {
            return backlog::offer_message(hub, key, message, standing).await;
        }
        (Some(standing), None) => return dispatch(hub, key, message, standing).await,
    }
    HELD.remove(hub, key).await;
}

pub async fn dispatch(hub: &Arc<Hub>, key: &str, message: Message, standing: Standing) {
    let is_text = message.attachments.is_empty();
    if is_text && commands::parse(&message.text).is_some() {
        commands::run(hub, key, message, standing).await;
    } else if is_text && standing == Standing::Owner && denies_a_card(hub, &message).await {
        HELD.remove(hub, key).await;
    } else {
        conversation::enqueue(hub, key, message, Work::Turn).await;
    }
}

async fn denies_a_card(hub: &Hub, message: &Message) -> bool {
    let card = message.reply_to.as_ref().and_then(|to| hub.cards.shown_as(&message.chat, to));
    let Some(id) = card else { return false };
    cards::answer(hub, id, Answer::Deny, &message.sender, Some(message.text.clone())).await.is_ok()
}

/// Returns the note for the person who tapped.
async fn take_tap(hub: &Arc<Hub>, key: &str, tap: &Tap, pressed_after: Timestamp) -> String {
    let Some(standing) = hub.standing(&tap.sender) else {
        tracing::warn!(
            "Ignored a tap by {}, who is not in ALLOWED_USERS.",
            hub.describe(&tap.sender)
        );
        return OWNERS_ONLY.to_owned();
    };
    if tap.data.starts_with('/') {
        let message = Message::new(tap.chat.clone(), tap.sender.clone(), &tap.data);
        let message = Message { sent_at: pressed_after, ..message };
        match backlog::is_late(pressed_after, hub.get_time(&tap.chat)) {
            true => backlog::offer_button_press(hub, key, message, standing).await,
            false => dispatch(hub, key, message, standing).await,
        }
        return String::new();
    }
    if standing != Standing::Owner {
        return OWNERS_ONLY.to_owned();
    }
    match tap.data.split_once(':').unwrap_or_default() {
        (backlog::RUN, old) => backlog::run(hub, old, tap, pressed_after).await,
        (backlog::DISCARD, old) => backlog::discard(hub, old, tap).await,
        (verb, id) => cards::tap(hub, verb, id, tap).await,
    }
}
