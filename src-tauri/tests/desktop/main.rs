//! The real tray app on a desktop of its own: an X server, a session bus, a window manager, a
//! keyring and a notification daemon, in a scratch home.
#![cfg(target_os = "linux")]

mod approvals;
mod capture;
mod double_clicks;
mod lifecycle;
mod menu;
mod views;
mod webdriver;
mod wizard;
