//! The tray icon and its menu.

use deskmate_host::connect::find_persistent_program;
use deskmate_protocol::{ApprovalId, Detail, Phase};
use parking_lot::Mutex;
use tauri::image::Image;
use tauri::menu::{CheckMenuItemBuilder, Menu, MenuBuilder, MenuItemBuilder};
use tauri::tray::TrayIconBuilder;
use tauri::{AppHandle, Manager, Wry};
use tauri_plugin_autostart::ManagerExt;

use crate::excerpt::excerpt;
use crate::hosting::Hosting;
use crate::windows;

const ID: &str = "main";
const MAX_LISTED: usize = 10;
const MAX_LABEL_CHARACTERS: usize = 60;
/// Starts the id of a menu item that stands for an approval.
const REVIEW: &str = "review:";

/// What is on show, so that a menu is not rebuilt under the pointer for nothing.
#[derive(Default)]
pub struct Shown(Mutex<Option<Look>>);

#[derive(PartialEq)]
struct Look {
    phase: Phase,
    /// The id and the label of each pending approval.
    approvals: Vec<(String, String)>,
    approvals_off: bool,
    starts_at_login: bool,
}

pub fn create(app: &AppHandle) -> tauri::Result<()> {
    let look = Look::now(app);
    TrayIconBuilder::with_id(ID)
        .icon_templated(icon(&look)?)
        .tooltip("Deskmate")
        .menu(&menu(app, &look)?)
        .on_menu_event(|app, event| choose(app, event.id().as_ref()))
        .build(app)
        .map(drop)
}

pub fn refresh(app: &AppHandle) {
    windows::on_main_thread(app, |app| {
        let Some(tray) = app.tray_by_id(ID) else { return Ok(()) };
        let (look, shown) = (Look::now(app), app.state::<Shown>());
        if shown.0.lock().as_ref() != Some(&look) {
            tray.set_icon_templated(Some(icon(&look)?))?;
            tray.set_menu(Some(menu(app, &look)?))?;
            *shown.0.lock() = Some(look);
        }
        Ok(())
    });
}

pub fn set_start_at_login(app: &AppHandle, on: bool) -> anyhow::Result<()> {
    let result = match on {
        // The login item saves the app's path, so that path must not be temporary.
        true => find_persistent_program(&app.state::<Hosting>().environment)
            .and_then(|_| Ok(app.autolaunch().enable()?)),
        false => app.autolaunch().disable().map_err(Into::into),
    };
    // A click ticks the menu item by itself, even when the change then fails.
    *app.state::<Shown>().0.lock() = None;
    crate::approver::redraw(app);
    result.map_err(|error| anyhow::anyhow!("Cannot change the login item: {error}"))
}

pub fn starts_at_login(app: &AppHandle) -> bool {
    app.autolaunch().is_enabled().unwrap_or(false)
}

impl Look {
    fn now(app: &AppHandle) -> Self {
        let hosting = app.state::<Hosting>();
        let pending = hosting.pending_approvals();
        let approvals = pending.iter().take(MAX_LISTED).map(|approval| {
            let label = label(&match &approval.detail {
                Detail::Command(command) => {
                    format!("{}: {}", approval.title, excerpt(command, MAX_LABEL_CHARACTERS))
                }
                Detail::Diff(_) | Detail::Text(_) => approval.title.clone(),
            });
            (format!("{REVIEW}{}", approval.id), label)
        });
        Self {
            phase: hosting.phase(),
            approvals: approvals.collect(),
            approvals_off: hosting.are_approvals_off(),
            starts_at_login: starts_at_login(app),
        }
    }
}

fn menu(app: &AppHandle, look: &Look) -> tauri::Result<Menu<Wry>> {
    let headline = match look.phase {
        Phase::Idle => "Deskmate is ready",
        Phase::Working => "Deskmate is working",
        Phase::Waiting => "Waiting for your approval",
        Phase::Paused => "Deskmate is paused",
        Phase::Trouble => "Deskmate needs attention",
    };
    let mut menu =
        MenuBuilder::new(app).item(&MenuItemBuilder::new(headline).enabled(false).build(app)?);
    if look.approvals_off {
        menu = menu.text("approvals-off", "Approvals are off: nothing asks first");
    }
    for (id, label) in &look.approvals {
        menu = menu.text(id, label);
    }
    let (pause_id, pause) =
        if look.phase == Phase::Paused { ("resume", "Resume") } else { ("pause", "Pause") };
    let login = CheckMenuItemBuilder::with_id("login", "Start at login");
    menu.separator()
        .text("open", "Open Deskmate")
        .text(pause_id, pause)
        .item(&login.checked(look.starts_at_login).build(app)?)
        .separator()
        .text("quit", "Quit")
        .build()
}

fn choose(app: &AppHandle, id: &str) {
    match id {
        "open" | "approvals-off" => windows::open_main(app),
        "pause" | "resume" => {
            let (app, paused) = (app.clone(), id == "pause");
            tauri::async_runtime::spawn(
                async move { app.state::<Hosting>().set_paused(paused).await },
            );
        }
        "login" => {
            if let Err(error) = set_start_at_login(app, !starts_at_login(app)) {
                tracing::warn!("{error}");
            }
        }
        "quit" => app.exit(0),
        other => {
            if let Some(approval) = other.strip_prefix(REVIEW) {
                windows::review_in_popup(app, Some(ApprovalId(approval.to_owned())));
            }
        }
    }
}

/// One short line, in which `&` does not mark a shortcut.
fn label(text: &str) -> String {
    excerpt(text, MAX_LABEL_CHARACTERS).replace(['\n', '\t'], " ").replace('&', "&&")
}

fn icon(look: &Look) -> tauri::Result<Image<'static>> {
    macro_rules! png {
        ($name:literal) => {
            match cfg!(target_os = "macos") {
                true => &include_bytes!(concat!("../../icons/tray/", $name, "-template.png"))[..],
                false => &include_bytes!(concat!("../../icons/tray/", $name, ".png"))[..],
            }
        };
    }
    Image::from_bytes(match look.phase {
        Phase::Idle if look.approvals_off => png!("trouble"),
        Phase::Idle => png!("idle"),
        Phase::Working => png!("working"),
        Phase::Waiting => png!("waiting"),
        Phase::Paused => png!("paused"),
        Phase::Trouble => png!("trouble"),
    })
}
