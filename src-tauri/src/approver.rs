//! Follows a running engine: puts its approvals and notices before the person at the desk, and
//! keeps the icon and the windows current.

use std::time::Duration;

use deskmate_engine::Engine;
use deskmate_host::Host;
use deskmate_protocol::{Answer, ApprovalId, Approver, Control, Event, Reply};
use tauri::{AppHandle, Emitter, Manager};

use crate::hosting::Hosting;
use crate::{notifications, tray, windows};

/// A burst of actions redraws the icon and the window only this often.
const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

/// Runs until it is dropped.
pub async fn follow(app: &AppHandle, host: &Host) {
    tokio::join!(present_events(app, host.engine()), redraw_on_change(app, host));
}

pub async fn answer(app: &AppHandle, id: ApprovalId, answer: Answer) -> anyhow::Result<()> {
    let reply = Reply { answer, by: "on the desktop".to_owned(), reason: None };
    Ok(app.state::<Hosting>().host()?.engine().answer(id, reply).await?)
}

/// Takes down what belonged to an engine that is stopping.
pub async fn withdraw_all(app: &AppHandle, engine: &Engine) {
    windows::close_popup(app);
    for approval in engine.pending_approvals() {
        let _ = notifications::withdraw(app, &approval.id).await;
    }
}

/// Tells the icon and the main window to look at the state again.
pub fn redraw(app: &AppHandle) {
    tray::refresh(app);
    let _ = app.emit("changed", ());
}

async fn present_events(app: &AppHandle, engine: &Engine) {
    let mut events = engine.subscribe();
    let _ = engine.set_approver(Approver::Desktop, true).await;
    while let Some(event) = events.recv().await {
        match event {
            Event::ApprovalOpened(approval) => {
                notifications::ask(app, &approval);
                windows::announce_popup(app);
            }
            Event::ApprovalSettled { id, .. } => {
                notifications::withdraw(app, &id);
                if engine.pending_approvals().is_empty() {
                    windows::close_idle_popup(app);
                }
            }
            Event::Notice(notice) => notifications::tell(app, &notice),
            _ => continue,
        }
        let _ = app.emit("approvals", ());
        redraw(app);
    }
}

async fn redraw_on_change(app: &AppHandle, host: &Host) {
    let (mut phase, mut journal) = (host.engine().phase(), host.engine().journal_changes());
    let mut settings = host.subscribe_to_settings();
    loop {
        tokio::select! {
            Ok(()) = phase.changed() => {}
            Ok(()) = journal.changed() => {}
            Ok(()) = settings.changed() => {}
            else => return,
        }
        redraw(app);
        tokio::time::sleep(REDRAW_INTERVAL).await;
    }
}
