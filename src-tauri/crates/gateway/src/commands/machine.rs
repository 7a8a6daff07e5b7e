//! Commands about the computer: its screen, its health, and what may run on it unasked.

use deskmate_protocol::{
    APPROVALS_CHECK, Action, Check, Condition, Conversation, ConversationToken, GrantId,
    GrantSummary, Grantee, Image, Outcome, Output, Standing, Timestamp,
};

use super::arguments::word;
use super::{Response, column, describe_failure, only};
use crate::hub::Hub;
use crate::text::roughly;
use crate::{Button, File, Message, Text, retry};

/// It has a conversation of its own, so that it neither waits for a turn nor lends one its standing.
pub async fn screenshot(hub: &Hub, message: &Message, standing: Standing) -> Response {
    let (control, token) = (hub.control(), ConversationToken::random());
    let requester = hub.describe(&message.sender);
    let conversation = Conversation {
        token: token.clone(),
        requester,
        grantee: Grantee::Chat(message.chat.key()),
        standing,
        folder: None,
        result_bytes: None,
    };
    control.enter_conversation(conversation).await?;
    let outcome = control.perform(token.clone(), Action::Screenshot).await;
    control.end_conversation(token).await?;
    let images = match outcome? {
        Outcome::Done(Output::Images(images)) => images,
        other => return Err(describe_failure(other).into()),
    };
    let total = images.len();
    for (number, Image { media_type, data }) in (1..).zip(images) {
        let name = format!("screen-{number}.{}", media_type.trim_start_matches("image/"));
        let caption = (total > 1).then(|| format!("Screen {number} of {total}"));
        retry::send_file(hub, &message.chat, &File { name, data, caption }).await?;
    }
    // The pictures are the whole reply, and a blank message is never sent.
    only("")
}

pub async fn health(hub: &Hub, standing: Standing) -> Response {
    let health = hub.control().health().await?;
    let text = Text::heading(if health.healthy { "Healthy" } else { "Needs attention" });
    if standing != Standing::Owner {
        return only(text);
    }
    let mut lines =
        vec![format!("CPU: {:.0}%", health.cpu_percent), format!("Memory: {}", health.memory)];
    lines.extend(health.disks.iter().map(|disk| format!("Disk {}: {}", disk.mount, disk.usage)));
    lines.push(String::new());
    lines.extend(health.checks.iter().map(check_line));
    only(text.plain("\n").plain(lines.join("\n")))
}

fn check_line(Check { name, condition, detail, cure }: &Check) -> String {
    let mark = match condition {
        Condition::Good => "🟢",
        Condition::Off => "⚪",
        Condition::Bad => "🔴",
    };
    format!("{mark} {name}: {detail} {}", cure.as_deref().unwrap_or_default()).trim_end().to_owned()
}

/// `rest` is empty, or the `revoke <id>` of a button.
pub async fn grants(hub: &Hub, rest: &str) -> Response {
    let grants = hub.control().grants().await?;
    if let ("revoke", id) = word(rest) {
        let grant = grants.iter().find(|grant| grant.id.0 == id);
        let grant = grant.ok_or("That grant has already ended. /grants lists the others.")?;
        hub.control().revoke(GrantId(id.to_owned())).await?;
        return only(format!("Revoked: {}", grant.description));
    }
    // A gateway in a container has settings of its own, so only the engine can tell.
    let checks = hub.control().health().await?.checks;
    let warning = checks
        .iter()
        .find(|check| check.name == APPROVALS_CHECK && check.condition == Condition::Off)
        .map(|check| format!("{} {}", check.detail, check.cure.as_deref().unwrap_or_default()));
    if grants.is_empty() {
        return only(warning.map_or(
            "There are no grants. Always and Trust this folder, on a card, make them.".to_owned(),
            |warning| format!("{warning}\nThere are no grants."),
        ));
    }
    let heading = Text::heading("Grants").plain(warning.map_or_default(|text| format!("\n{text}")));
    let numbered = || (1..).zip(&grants);
    let text = numbered().fold(heading, |text, (number, grant): (u32, &GrantSummary)| {
        let left =
            grant.expires_at.map(|at| format!(" ({} left)", roughly(at.since(Timestamp::now()))));
        text.plain(format!("\n{number}. {}{}", grant.description, left.unwrap_or_default()))
    });
    let buttons = numbered().map(|(number, GrantSummary { id, description, .. })| {
        Button::command(&format!("Revoke {number}: {description}"), format!("/grants revoke {id}"))
    });
    Ok((text, column(buttons)))
}
