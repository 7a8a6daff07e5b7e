//! Set-up and settings, as both the tray app and `deskmate init` do them.
//!
//! Every change is checked, saved and applied before its call returns, and no view holds a secret.

mod agents;
mod fields;
mod folders;
mod form;
mod progress;
mod telegram;
mod trials;

use std::sync::Arc;

use anyhow::{Result, ensure};
use deskmate_protocol::Settings;
use deskmate_protocol::settings::AgentKind;
use parking_lot::Mutex;
use serde::Serialize;
use ts_rs::TS;

pub use self::agents::{AgentState, AgentView};
pub use self::fields::FieldKind;
pub use self::folders::{FolderView, FoldersView};
pub use self::form::Field;
pub use self::progress::{Progress, Step};
pub use self::telegram::{BotView, Claimant, Invitation, PersonView};
pub use self::trials::{TRIAL_REQUESTER, Trial};
use crate::Host;
pub use crate::config::Source;
use crate::config::Values;

/// Keep one for as long as the host runs: it remembers the pairing in progress.
pub struct Setup {
    host: Arc<Host>,
    claim: Mutex<telegram::Claim>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
pub struct Saved {
    /// What the user must be told: that a secret went in the file, or that a value is overridden.
    pub notes: Vec<String>,
}

impl Setup {
    pub fn new(host: Arc<Host>) -> Self {
        Self { host, claim: Mutex::default() }
    }

    /// Moves the secrets named in [`Progress::secrets_in_file`]. On failure they stay there.
    pub async fn move_secrets_to_keychain(&self) -> Result<()> {
        self.host.config().move_secrets_to_keychain().await?;
        self.host.reload().await
    }

    pub async fn set_keep_awake(&self, always: bool) -> Result<Saved> {
        self.save(values([("KEEP_AWAKE", &always.to_string())])).await
    }

    /// Connects ChatGPT's tunnel. With no `key` the stored one stays; an empty `id` disconnects.
    pub async fn set_tunnel(&self, id: &str, key: Option<&str>) -> Result<Saved> {
        const KEY: &str = "CONTROL_PLANE_API_KEY";
        let is_off = id.trim().is_empty();
        let key = if is_off { Some("") } else { key.filter(|key| !key.trim().is_empty()) };
        ensure!(
            key.is_some() || self.host.settings().secret(KEY).is_some(),
            "The tunnel also needs a runtime key, from the OpenAI Platform settings."
        );
        let mut changes = values([("CONTROL_PLANE_TUNNEL_ID", id)]);
        changes.extend(key.map(|key| (KEY.to_owned(), key.to_owned())));
        self.save(changes).await
    }

    async fn apply(&self, changes: Values) -> Result<Saved> {
        Settings::parse(&changes, &self.host.environment().paths)?;
        // If another line is invalid, the reload would fail and leave `changes` saved but unapplied.
        self.host.config().preview_changes(&changes)?;
        let overridden = changes.keys().filter(|key| self.is_overridden(key));
        let mut notes: Vec<String> = overridden.map(|key| overridden_by_environment(key)).collect();
        let changes_agent = changes.keys().any(|key| key.starts_with("AGENT_"));
        notes.extend(self.host.config().save(changes).await?);
        self.host.reload().await?;
        if changes_agent && self.host.settings().agent == AgentKind::Acp {
            notes.push("This agent's own tools are outside the gate: they never ask.".to_owned());
        }
        Ok(Saved { notes })
    }

    fn is_overridden(&self, key: &str) -> bool {
        self.host.config().process_values().contains_key(key)
    }
}

fn overridden_by_environment(key: &str) -> String {
    format!(
        "{key} is set in Deskmate's environment, which wins over a saved value. \
         Unset it there and start Deskmate again."
    )
}

fn values<const N: usize>(pairs: [(&str, &str); N]) -> Values {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}
