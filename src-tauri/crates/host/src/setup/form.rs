//! The settings form: what is set now, and the checks that a change must pass.

use anyhow::{Context, Result, ensure};
use deskmate_protocol::Settings;
use deskmate_protocol::settings::Approvals;
use reqwest::Url;
use serde::Serialize;
use ts_rs::TS;

use super::fields::{self, FieldKind};
use super::{Saved, Setup, Source, values};
use crate::config::Values;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Field {
    pub key: String,
    pub group: String,
    pub label: String,
    pub help: String,
    pub kind: FieldKind,
    /// The saved value, or the default. Always empty for a secret.
    pub value: String,
    /// `None` when it is not set. With `environment`, a saved value has no effect.
    pub source: Option<Source>,
}

impl Setup {
    pub fn form(&self) -> Result<Vec<Field>> {
        let mut survey = self.host.config().survey()?;
        let mut form = Vec::new();
        for (group, rows) in fields::GROUPS {
            for &(key, kind, default, label, help) in rows {
                let found = survey.remove(key);
                form.push(Field {
                    key: key.to_owned(),
                    group: group.to_owned(),
                    label: label.to_owned(),
                    help: help.to_owned(),
                    kind,
                    source: found.as_ref().map(|found| found.source),
                    value: match found.and_then(|found| found.text) {
                        Some(text) => self.normalize_value(key, kind, text),
                        None => default.to_owned(),
                    },
                });
            }
        }
        Ok(form)
    }

    /// A value has many spellings in the file, and one in the form. `text` is parsed on its own,
    /// so that a switch shows what is saved even while another setting overrides it.
    fn normalize_value(&self, key: &str, kind: FieldKind, text: String) -> String {
        let parsed = Settings::parse(&values([(key, &text)]), &self.host.environment().paths);
        match (kind, parsed) {
            (FieldKind::Switch, Ok(settings)) => is_on(key, &settings).to_string(),
            (FieldKind::Folders, Ok(settings)) => self.folder_list(
                &[settings.allowed_folders, settings.trusted_folders, settings.protected_folders]
                    .concat(),
            ),
            (FieldKind::Choice(_), _) => text.trim().to_lowercase(),
            _ => text,
        }
    }

    /// Takes only the fields that changed, and saves all or none. An empty value removes one.
    pub async fn save(&self, mut changes: Values) -> Result<Saved> {
        for (key, value) in &mut changes {
            let kind = fields::kind_of(key).with_context(|| format!("{key} is not a setting."))?;
            *value = value.trim().to_owned();
            if !value.is_empty() {
                self.check(key, kind, value)?;
            }
        }
        self.check_new_token(&changes).await?;
        if changes.contains_key("WORKING_DIR") {
            changes.insert("LOCAL_BRIDGE_BASE_DIR".to_owned(), String::new());
        }
        self.apply(changes).await
    }

    fn check(&self, key: &str, kind: FieldKind, value: &str) -> Result<()> {
        match (key, kind) {
            ("TELEGRAM_API_URL", _) => ensure!(
                is_url(value, &["http", "https"]),
                "The Bot API server must be an address such as http://127.0.0.1:8081."
            ),
            ("TELEGRAM_PROXY", _) => ensure!(
                is_url(value, &["http", "https", "socks5", "socks5h"]),
                "The proxy must be an address such as socks5://127.0.0.1:1080."
            ),
            ("CONTROL_PLANE_TUNNEL_ID", _) => ensure!(
                is_tunnel_id(value),
                "A tunnel id is tunnel_ and 32 digits or letters from a to f. Copy it again."
            ),
            (_, FieldKind::Secret) => ensure!(
                value.len() <= 4096 && value.chars().all(|part| part.is_ascii_graphic()),
                "{key} must be the key alone, with no spaces. Copy it again."
            ),
            (_, FieldKind::Folder) => drop(self.existing_folder(value)?),
            _ => {}
        }
        Ok(())
    }
}

fn is_on(key: &str, settings: &Settings) -> bool {
    match key {
        "APPROVALS" => settings.approvals != Approvals::Off,
        "REQUIRE_APPROVAL_FOR_ALL" => settings.approvals == Approvals::Everything,
        _ => settings.keep_awake,
    }
}

fn is_url(text: &str, schemes: &[&str]) -> bool {
    Url::parse(text).is_ok_and(|url| schemes.contains(&url.scheme()) && url.has_host())
}

fn is_tunnel_id(text: &str) -> bool {
    let digits = text.strip_prefix("tunnel_").unwrap_or_default();
    digits.len() == 32 && digits.chars().all(|digit| matches!(digit, '0'..='9' | 'a'..='f'))
}
