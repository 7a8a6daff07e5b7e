//! Commands that describe the chat's conversation.

use deskmate_protocol::{ControlResult, Phase, Standing, Timestamp};

use super::{Response, column, only};
use crate::conversation::{History, Session};
use crate::hub::Hub;
use crate::text::{count, roughly};
use crate::{Button, Chat, Text};

/// The conversation that a message would now go to, and those before it.
async fn look(hub: &Hub, chat: &Chat) -> ControlResult<(Session, Vec<Session>)> {
    let mut history = History::load(hub, chat).await?;
    let current = history.session(&hub.default_agent(), hub.get_time(chat)).clone();
    Ok((current, history.earlier))
}

fn agent_title(hub: &Hub, session: &Session) -> String {
    hub.provider(&session.agent).map_or_else(|_| session.agent.clone(), |it| it.title().to_owned())
}

fn folder_of(session: &Session, working_dir: String) -> String {
    session.folder.as_ref().map_or(working_dir, |folder| folder.display().to_string())
}

pub async fn status(hub: &Hub, chat: &Chat, standing: Standing) -> Response {
    let (status, (session, _)) = (hub.control().status().await?, look(hub, chat).await?);
    let here = match hub.lanes.unfinished(chat) {
        _ if status.phase == Phase::Paused => "paused on the computer".to_owned(),
        0 => "idle".to_owned(),
        1 => "working".to_owned(),
        more => format!("working, with {} waiting", count(more as u64 - 1, "message")),
    };
    let text = Text::heading(&format!("{} status", hub.settings().bot_name))
        .plain(format!("\nThis chat: {here}\nAgent: {}", agent_title(hub, &session)));
    if standing != Standing::Owner {
        return only(text);
    }
    let uptime = roughly(Timestamp::now().since(status.started_at));
    only(text.plain("\nFolder: ").code(&folder_of(&session, status.working_dir)).plain(format!(
        "\nPending approvals: {}\nRunning actions: {}\nDeskmate {}, up for {uptime}",
        status.pending_approvals, status.running_actions, status.version
    )))
}

pub async fn folder(hub: &Hub, chat: &Chat) -> Response {
    let folder = folder_of(&look(hub, chat).await?.0, hub.control().status().await?.working_dir);
    only(Text::from("Working in ").code(&folder).plain("\nTo move, send /cd and a folder."))
}

pub async fn agents(hub: &Hub, chat: &Chat) -> Response {
    let (session, _) = look(hub, chat).await?;
    let has_command = hub.settings().agent_command.is_some();
    let usable = hub.providers.iter().filter(|it| it.name() != "acp" || has_command);
    let buttons = usable.map(|it| Button::command(it.title(), format!("/agent {}", it.name())));
    let text = format!(
        "{} answers here. Another agent starts a new conversation.",
        agent_title(hub, &session)
    );
    Ok((text.into(), column(buttons)))
}

pub async fn earlier(hub: &Hub, chat: &Chat) -> Response {
    let (_, earlier) = look(hub, chat).await?;
    if earlier.is_empty() {
        return only("There is no earlier conversation in this chat.");
    }
    let title = |session: &Session| {
        format!("{}. {}", session.number, session.title.as_deref().unwrap_or("Untitled"))
    };
    let text = earlier.iter().fold(Text::heading("Earlier conversations"), |text, session| {
        let age = roughly(hub.get_time(chat).since(session.last_active));
        text.plain(format!("\n{} ({}, {age} ago)", title(session), agent_title(hub, session)))
    });
    let buttons =
        earlier.iter().map(|it| Button::command(&title(it), format!("/resume {}", it.number)));
    Ok((text, column(buttons)))
}
