//! Desktop notifications. One offers Approve only when it shows the whole of what would happen.

#[cfg(target_os = "macos")]
mod macos;

use std::hash::{DefaultHasher, Hash, Hasher};

use deskmate_protocol::{Answer, Approval, ApprovalId, Detail, Notice, visible};
use tauri::AppHandle;
use tauri::async_runtime::JoinHandle;
use tauri_plugin_notification::{Action, ActionPerformed, ActionType, NotificationExt};

use crate::excerpt::excerpt;
use crate::{approver, windows};

/// What the smallest common banner shows before it cuts text off.
const MAX_WIDTH: usize = if cfg!(target_os = "macos") { 70 } else { 160 };
const MAX_LINES: usize = if cfg!(target_os = "macos") { 2 } else { 5 };
const MAX_PROSE_CHARACTERS: usize = 400;

const WHOLE: &str = "whole";
const TOO_LONG: &str = "too-long";
const APPROVAL: &str = "approval";

pub fn register(app: &AppHandle) -> tauri_plugin_notification::Result<()> {
    // Approve is never first, since macOS reports a click on "Options" as the first action.
    let offer = |name, actions: [(&str, &str); 2]| {
        let actions = actions.map(|(id, title)| Action::builder(id, title).build());
        ActionType::builder(name).actions(actions.into()).build()
    };
    app.notification().register_action_types(vec![
        offer(WHOLE, [("deny", "Deny"), ("approve", "Approve")]),
        offer(TOO_LONG, [("review", "Review"), ("deny", "Deny")]),
    ])?;
    let handle = app.clone();
    app.notification().on_action(move |performed| act(&handle, performed))
}

fn act(app: &AppHandle, performed: &ActionPerformed) {
    let Some(shown) = performed.notification() else { return };
    let Some(id) = shown.extra().get(APPROVAL).and_then(|id| id.as_str()) else {
        return windows::open_main(app);
    };
    let id = ApprovalId(id.to_owned());
    let answer = match performed.action_id() {
        "approve" if shown.action_type_id() == Some(WHOLE) => Answer::Approve,
        "deny" => Answer::Deny,
        _ => return windows::review_in_popup(app, Some(id)),
    };
    let app = app.clone();
    tauri::async_runtime::spawn(async move {
        if let Err(error) = approver::answer(&app, id, answer).await {
            tell(&app, &Notice { title: "Nothing was done".into(), body: error.to_string() });
        }
    });
}

pub fn ask(app: &AppHandle, approval: &Approval) {
    let (offer, detail) = match whole(&approval.detail) {
        Some(detail) => (WHOLE, detail),
        None => (TOO_LONG, "Too long to show here. Review it in Deskmate's popup."),
    };
    let Approval { requester, folder, reason, .. } = approval;
    let context = format!("Asked by {requester}, in {folder}. {reason}");
    let body = format!("{detail}\n\n{}", excerpt(&context, MAX_PROSE_CHARACTERS));
    #[cfg(target_os = "macos")]
    let body = body + &macos::format_tag(number(&approval.id));
    let notification = app.notification().builder().id(number(&approval.id));
    show(notification.action_type_id(offer).extra(APPROVAL, &approval.id), &approval.title, &body);
}

pub fn withdraw(app: &AppHandle, id: &ApprovalId) -> JoinHandle<()> {
    let (app, number) = (app.clone(), number(id));
    tauri::async_runtime::spawn_blocking(move || {
        #[cfg(target_os = "macos")]
        macos::remove_delivered(number);
        drop(app.notification().remove_active(vec![number]))
    })
}

pub fn tell(app: &AppHandle, notice: &Notice) {
    let body = excerpt(&notice.body, MAX_PROSE_CHARACTERS);
    show(app.notification().builder(), &visible(&notice.title), &visible(&body));
}

fn show(
    notification: tauri_plugin_notification::NotificationBuilder<tauri::Wry>,
    title: &str,
    body: &str,
) {
    if let Err(error) = notification.title(title).body(literal(body)).icon("deskmate-tray").show() {
        tracing::warn!("Cannot show a notification: {error}");
    }
}

/// The text, if a notification can show all of it.
fn whole(detail: &Detail) -> Option<&str> {
    let (text, max_lines) = match detail {
        // Some desktops join lines, which would make two commands read as one.
        Detail::Command(command) => (command.as_str(), 1),
        Detail::Diff(text) | Detail::Text(text) => (text.as_str(), MAX_LINES),
    };
    let text = text.trim_end_matches('\n');
    // Bytes overstate the width of wide characters, which errs towards the popup.
    let fits = text.len() + 7 * text.matches('\t').count() <= MAX_WIDTH;
    (fits && text.lines().count() <= max_lines).then_some(text)
}

/// Linux notification servers read a body as markup, and would swallow `<in >out`.
fn literal(body: &str) -> String {
    match cfg!(target_os = "macos") {
        true => body.to_owned(),
        false => body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
    }
}

/// The plugin knows a notification by a number.
fn number(id: &ApprovalId) -> i32 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish() as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_fits_whole_can_be_approved_from_a_notification() {
        let command = |text: &str| Detail::Command(text.to_owned());
        assert_eq!(whole(&command("touch a")), Some("touch a"));
        assert_eq!(whole(&command("echo a\nrm b")), None);
        assert_eq!(whole(&command(&format!("echo a{}; rm b", " ".repeat(160)))), None);
        assert_eq!(whole(&command(&format!("echo a{}; rm b", "\t".repeat(20)))), None);

        let diff = |hunks: &str| Detail::Diff(hunks.to_owned());
        assert_eq!(whole(&diff("@@ -0,0 +1 @@\n+hi\n")), Some("@@ -0,0 +1 @@\n+hi"));
        assert_eq!(whole(&diff(&"+\n".repeat(9))), None);
    }
}
