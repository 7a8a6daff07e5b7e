//! The state that decides which screen the window shows, and the way out of a failed start.

use deskmate_host::config::Store;
use deskmate_protocol::settings::SettingError;
use deskmate_protocol::{Phase, VERSION};
use serde::Serialize;
use tauri::{AppHandle, command};
use ts_rs::TS;

use super::{Hosted, Result};
use crate::hosting::State;
use crate::tray;

#[derive(Serialize, TS)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Overview {
    Starting,
    Running {
        phase: Phase,
        pending_approvals: u32,
        approvals_off: bool,
        starts_at_login: bool,
        version: String,
    },
    Failed {
        problem: String,
        setting: Option<BadSetting>,
    },
}

#[derive(Serialize, TS)]
pub struct BadSetting {
    key: String,
    value: String,
}

#[command]
pub async fn get_overview(app: AppHandle, hosting: Hosted<'_>) -> Result<Overview> {
    Ok(match hosting.state() {
        State::Starting => Overview::Starting,
        State::Running(..) => Overview::Running {
            phase: hosting.phase(),
            pending_approvals: hosting.pending_approvals().len().try_into()?,
            approvals_off: hosting.are_approvals_off(),
            starts_at_login: tray::starts_at_login(&app),
            version: VERSION.to_owned(),
        },
        State::Failed(error) => Overview::Failed {
            problem: format!("{error:#}"),
            setting: bad_setting(&hosting, &error),
        },
    })
}

/// Only a setting from the file can be corrected here, and a secret has no text to show.
fn bad_setting(hosting: &Hosted<'_>, error: &anyhow::Error) -> Option<BadSetting> {
    let key = error.downcast_ref::<SettingError>()?.key;
    let value = Store::new(hosting.environment.clone()).survey().ok()?.remove(key)?.text?;
    hosting.environment.get(key).is_none().then(|| BadSetting { key: key.to_owned(), value })
}

#[command]
pub fn retry_start(hosting: Hosted<'_>) {
    hosting.retry();
}

#[command]
pub async fn repair_setting(hosting: Hosted<'_>, key: String, value: String) -> Result<()> {
    Store::new(hosting.environment.clone()).save([(key, value)].into()).await?;
    hosting.retry();
    Ok(())
}
