//! The main window and the approval popup. Each exists only while it is open, because a webview
//! takes several times the memory of everything else in the app.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use deskmate_protocol::ApprovalId;
use tauri::{AppHandle, Emitter, Manager, WebviewUrl, WebviewWindow, WebviewWindowBuilder, Wry};

use crate::hosting::Hosting;

type Builder<'a> = WebviewWindowBuilder<'a, Wry, AppHandle>;

const MAIN: &str = "main";
const POPUP_SIZE: (f64, f64) = (480.0, 480.0);
const POPUP_MARGIN: f64 = 40.0;
/// Longer than a double click, whose second click would otherwise reach the window underneath.
const POPUP_CLOSE_DELAY: Duration = Duration::from_millis(600);

/// A closing window keeps its label for a moment, so each popup gets a new one.
#[derive(Default)]
pub struct PopupNumber(AtomicU32);

pub fn open_main(app: &AppHandle) {
    on_main_thread(app, |app| match app.get_webview_window(MAIN) {
        Some(window) => raise(&window),
        None => page(app, MAIN, "index.html")
            .title("Deskmate")
            .inner_size(980.0, 680.0)
            .min_inner_size(780.0, 520.0)
            .center()
            .build()
            .and_then(|window| window.set_focus()),
    });
}

/// Leaves the keyboard alone, since the person may be typing somewhere else. A Wayland compositor
/// decides the focus itself, so there the notification alone announces a request.
pub fn announce_popup(app: &AppHandle) {
    on_main_thread(app, |app| match app.get_webview_window(&popup_label(app)) {
        Some(_) => Ok(()),
        None if is_wayland() => Ok(()),
        None => popup(app, "popup.html")?.focused(false).build().map(drop),
    });
}

/// The person asked to see this approval, or else any, so the popup takes the keyboard.
pub fn review_in_popup(app: &AppHandle, id: Option<ApprovalId>) {
    let id = id.map_or_default(|id| id.0);
    on_main_thread(app, move |app| match app.get_webview_window(&popup_label(app)) {
        Some(window) => window.emit("review", id).and_then(|()| raise(&window)),
        None => popup(app, &format!("popup.html#{id}"))?.build()?.set_focus(),
    });
}

pub fn close_popup(app: &AppHandle) {
    on_main_thread(app, destroy_popup);
}

/// Closes the popup after [`POPUP_CLOSE_DELAY`], unless a request is pending by then.
pub fn close_idle_popup(app: &AppHandle) {
    let app = app.clone();
    tauri::async_runtime::spawn(async move {
        tokio::time::sleep(POPUP_CLOSE_DELAY).await;
        on_main_thread(&app, |app| match app.state::<Hosting>().pending_approvals().is_empty() {
            true => destroy_popup(app),
            false => Ok(()),
        });
    });
}

fn destroy_popup(app: &AppHandle) -> tauri::Result<()> {
    let popup = app.get_webview_window(&popup_label(app));
    app.state::<PopupNumber>().0.fetch_add(1, Ordering::Relaxed);
    popup.map_or(Ok(()), |window| window.destroy())
}

/// Must be called on the main thread, as GTK requires.
fn is_wayland() -> bool {
    #[cfg(target_os = "linux")]
    {
        use gtk::prelude::DisplayExtManual;
        gtk::gdk::Display::default().is_some_and(|display| display.backend().is_wayland())
    }
    #[cfg(not(target_os = "linux"))]
    false
}

/// Never waits, so the engine's threads are not held up by a busy or closing desktop.
pub fn on_main_thread(
    app: &AppHandle,
    work: impl FnOnce(&AppHandle) -> tauri::Result<()> + Send + 'static,
) {
    let handle = app.clone();
    let _ = app.run_on_main_thread(move || {
        if let Err(error) = work(&handle) {
            tracing::error!("Cannot update the desktop: {error}");
        }
    });
}

fn popup_label(app: &AppHandle) -> String {
    format!("popup-{}", app.state::<PopupNumber>().0.load(Ordering::Relaxed))
}

/// It sits at the bottom right, clear of where notifications appear.
fn popup<'a>(app: &'a AppHandle, address: &str) -> tauri::Result<Builder<'a>> {
    let (width, height) = POPUP_SIZE;
    let mut popup = page(app, &popup_label(app), address)
        .title("Deskmate approval")
        .inner_size(width, height)
        .min_inner_size(400.0, height)
        .always_on_top(true)
        .visible_on_all_workspaces(true);
    if let Some(monitor) = app.primary_monitor()?.or(app.available_monitors()?.pop()) {
        let (area, scale) = (monitor.work_area(), monitor.scale_factor());
        let (corner, size) =
            (area.position.to_logical::<f64>(scale), area.size.to_logical::<f64>(scale));
        popup = popup.position(
            corner.x + (size.width - width - POPUP_MARGIN).max(0.0),
            corner.y + (size.height - height - POPUP_MARGIN).max(0.0),
        );
    }
    Ok(popup)
}

fn page<'a>(app: &'a AppHandle, label: &str, address: &str) -> Builder<'a> {
    WebviewWindowBuilder::new(app, label, WebviewUrl::App(address.into()))
        .on_navigation(|url| url.scheme() == "tauri")
}

fn raise(window: &WebviewWindow) -> tauri::Result<()> {
    window.unminimize()?;
    window.set_focus()
}
