//! The work that the engine hands to the gateway: sending a file, and asking an agent.

use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::{ConversationToken, Errand, ErrandId};

use crate::agents::Prompt;
use crate::conversation::{Audience, Turn};
use crate::hub::Hub;
use crate::text::{clip, roughly, units};
use crate::{File, retry};

const CAPTION_UNITS: usize = 1000;

/// Nobody watches a job's agent, so it cannot be left to run for ever.
const PROMPT_TIME: Duration = Duration::from_hours(1);

pub async fn run(hub: Arc<Hub>, id: ErrandId, errand: Errand) {
    if hub.control().accept_errand(id.clone()).await.is_err() {
        return;
    }
    let result = match errand {
        Errand::SendFile { conversation, name, data, caption } => {
            send_file(&hub, &conversation, File { name, data, caption }).await
        }
        Errand::Prompt { conversation, text } => prompt(&hub, &id, &conversation, text).await,
    };
    let _ = hub.control().finish_errand(id, result).await;
}

/// A job has no chat of its own, so its files go to the owners.
async fn send_file(
    hub: &Arc<Hub>,
    token: &ConversationToken,
    mut file: File,
) -> Result<String, String> {
    let chats = hub.seats.get(token).map_or_else(|| hub.owner_chats(), |seat| vec![seat.chat]);
    if chats.is_empty() {
        return Err("No chat is set up to send a file to.".to_owned());
    }
    let caption =
        file.caption.as_deref().map(|caption| hub.settings().redact(caption).into_owned());
    file.caption = caption.as_deref().map(|caption| clip(caption, CAPTION_UNITS));
    for chat in &chats {
        retry::send_file(hub, chat, &file).await?;
        if let Some(caption) = caption.as_deref().filter(|caption| units(caption) > CAPTION_UNITS) {
            hub.say(chat, caption).await;
        }
    }
    Ok(format!("Sent {} to the chat.", file.name))
}

async fn prompt(
    hub: &Arc<Hub>,
    id: &ErrandId,
    token: &ConversationToken,
    text: String,
) -> Result<String, String> {
    let seat = hub.seats.get(token);
    let _running = seat.as_ref().map(|seat| seat.errands.token());
    let agent = seat.as_ref().map_or_else(|| hub.default_agent(), |seat| seat.agent.clone());
    let provider = hub.provider(&agent)?;
    hub.control()
        .set_result_bytes(token.clone(), provider.result_bytes())
        .await
        .map_err(|error| error.to_string())?;
    let turn = Turn {
        hub,
        provider,
        token,
        folder: seat.as_ref().and_then(|seat| seat.conversation.folder.as_deref()),
        stop: seat
            .as_ref()
            .map_or_else(|| hub.seats.errand_stop(&hub.closing), |seat| seat.stop.clone())
            .child_token(),
        audience: Audience::None,
    };
    // The wait also ends when the engine is lost, and then nothing can receive the answer either.
    let stop_when_cancelled = async {
        let _ = hub.control().wait_for_errand_end(id.clone()).await;
        turn.stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        answer = run_turn(&turn, text) => answer,
        never = stop_when_cancelled => never,
    }
}

async fn run_turn(turn: &Turn<'_>, text: String) -> Result<String, String> {
    let mut agent = turn.start_agent(None).await.map_err(|error| error.to_string())?;
    let prompt = Prompt { text, images: Vec::new() };
    let answer = tokio::time::timeout(PROMPT_TIME, turn.run(&mut *agent, prompt)).await;
    agent.close().await;
    let late = |_| format!("The agent was stopped after {}.", roughly(PROMPT_TIME));
    answer.map_err(late)?.map_err(|error| error.to_string())
}
