//! Where settings come from and go to: the process environment, then `.env`, then the keychain.
//!
//! A secret leaves one place only after it has arrived in another.

mod env_file;
mod keychain;
pub mod keys;
mod misspellings;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow};
use deskmate_protocol::{Check, Secret, Settings};
use deskmate_system::{Environment, files};
use serde::Serialize;
use ts_rs::TS;

use self::env_file::EnvFile;
use self::keychain::Keychain;

const CHECK: &str = "Keychain";

/// Names and values as they are written.
pub type Values = BTreeMap<String, String>;

pub struct Store {
    environment: Arc<Environment>,
    keychain: Keychain,
    keychain_missed: AtomicBool,
    saving: tokio::sync::Mutex<()>,
}

pub struct Loaded {
    pub settings: Settings,
    pub keychain: Check,
}

/// Where the value in force comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The process environment, which wins over anything that is saved.
    Environment,
    File,
    Keychain,
}

/// Has no text when it is a secret.
pub struct Found {
    pub source: Source,
    pub text: Option<String>,
}

impl Store {
    pub fn new(environment: Arc<Environment>) -> Self {
        Self {
            keychain: Keychain::new(&environment.paths),
            keychain_missed: AtomicBool::new(false),
            saving: tokio::sync::Mutex::new(()),
            environment,
        }
    }

    /// A keychain that cannot be read is a bad check and no error, since the rest still works.
    pub async fn load(&self) -> Result<Loaded> {
        let saved = self.file()?.values();
        self.check_names(&saved)?;
        let mut values = self.overlaid(&saved);
        let keychain = self.add_keychain_secrets(&mut values).await;
        let mut settings = self.parse(&values)?;
        settings.agent_variables = saved
            .into_iter()
            .filter(|(name, _)| keys::setting_named(name).is_none())
            .filter(|(name, _)| self.environment.get(name).is_none())
            .map(|(name, value)| (name, Secret::new(value)))
            .collect();
        Ok(Loaded { settings, keychain })
    }

    /// The settings less the secrets in the keychain, which is left alone.
    pub fn load_without_keychain(&self) -> Result<Settings> {
        self.preview_changes(&Values::new())
    }

    /// What [`Self::load_without_keychain`] would return once `changes` were saved.
    pub fn preview_changes(&self, changes: &Values) -> Result<Settings> {
        let saved = self.edited(changes)?.values();
        self.check_names(&saved)?;
        self.parse(&self.overlaid(&saved))
    }

    /// The health check for the result of [`Self::load`] in a running engine.
    pub fn describe_reload(&self, loaded: &Result<Loaded>) -> Check {
        match loaded {
            Ok(_) => Check::good("Settings", self.file_name()),
            Err(error) => Check::bad(
                "Settings",
                format!("{error:#}"),
                "The previous settings stay in force. Correct that, then run `deskmate restart`.",
            ),
        }
    }

    /// Returns when a keychain that [`Self::load`] gave up on has been unlocked, and else never.
    pub async fn keychain_opened(&self) {
        if !self.keychain_missed.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
        self.keychain.answered().await;
    }

    /// Every setting that has a value.
    pub fn survey(&self) -> Result<BTreeMap<String, Found>> {
        let in_keychain = self.keychain.names().into_iter().map(|name| (name, String::new()));
        let layers = [
            (Source::Keychain, in_keychain.collect()),
            (Source::File, settings_in(self.file()?.values())),
            (Source::Environment, self.process_values()),
        ];
        let mut survey = BTreeMap::new();
        for (source, values) in layers {
            for (key, text) in values {
                let text = (!keys::is_secret(&key)).then_some(text);
                survey.insert(key, Found { source, text });
            }
        }
        Ok(survey)
    }

    /// Saves all the changes, or none if one is invalid. An empty value removes the setting.
    /// Returns a sentence for the user when secrets had to go in the file.
    pub async fn save(&self, changes: Values) -> Result<Option<String>> {
        let _saving = self.saving.lock().await;
        Settings::parse(&changes, &self.environment.paths)?;
        // Tried first, so that a change which the file refuses never reaches the keychain.
        self.edited(&changes)?;
        let in_keychain = self.keychain.names();
        let mut secrets = changes.clone();
        secrets.retain(|key, value| {
            keys::is_secret(key) && (!value.is_empty() || in_keychain.contains(key))
        });
        let (mut changes, mut note) = (changes, None);
        if !secrets.is_empty() {
            match self.keychain.store(secrets.clone()).await {
                Ok(()) => changes.extend(blanked(secrets)),
                Err(cause) if secrets.values().any(String::is_empty) => {
                    return Err(keychain_refused(&cause));
                }
                Err(cause) => note = Some(self.kept_in_file(&cause)),
            }
        }
        self.write(&changes)?;
        Ok(note)
    }

    /// The names of the secrets that the file holds in plain text.
    pub fn secrets_in_file(&self) -> Result<Vec<String>> {
        Ok(self.file()?.values().into_keys().filter(|key| keys::is_secret(key)).collect())
    }

    /// On failure the file is as it was.
    pub async fn move_secrets_to_keychain(&self) -> Result<()> {
        let _saving = self.saving.lock().await;
        let mut secrets = self.file()?.values();
        secrets.retain(|key, _| keys::is_secret(key));
        if secrets.is_empty() {
            return Ok(());
        }
        self.keychain.store(secrets.clone()).await.map_err(|cause| keychain_refused(&cause))?;
        self.write(&blanked(secrets))
    }

    pub fn uses_keychain(&self) -> bool {
        self.keychain.is_in_use()
    }

    pub async fn erase_keychain_item(&self) -> Result<()> {
        self.keychain.erase().await.map_err(|cause| keychain_refused(&cause))
    }

    /// The settings file, as people write its path.
    pub fn file_name(&self) -> String {
        self.environment.paths.shorten(&self.environment.paths.settings_file())
    }

    fn file(&self) -> Result<EnvFile> {
        EnvFile::read(&self.environment.paths.settings_file())
            .map_err(|cause| anyhow!("Cannot read {}: {cause}", self.file_name()))
    }

    fn check_names(&self, saved: &Values) -> Result<()> {
        misspellings::check_file(saved).with_context(|| format!("In {}", self.file_name()))?;
        let variables = self.environment.text_variables().filter(|(_, value)| !value.is_empty());
        misspellings::check_environment(variables.map(|(name, _)| name))
            .context("In the environment")
    }

    fn parse(&self, values: &Values) -> Result<Settings> {
        Settings::parse(values, &self.environment.paths).map_err(|mut error| {
            // A lost line break or quote joins the next setting to this one, and it may be a secret.
            if let Some((start, _)) = error.value.split_once('=') {
                error.value = format!("{start}=…");
            }
            let place = match self.environment.get(error.key) {
                Some(_) => "the environment".to_owned(),
                None => self.file_name(),
            };
            anyhow::Error::new(error).context(format!("In {place}"))
        })
    }

    fn edited(&self, changes: &Values) -> Result<EnvFile> {
        let mut file = self.file()?;
        changes.iter().try_for_each(|(key, value)| file.set(key, value))?;
        Ok(file)
    }

    fn write(&self, changes: &Values) -> Result<()> {
        let file = self.edited(changes)?;
        files::replace(&self.environment.paths.settings_file(), file.text().as_bytes(), 0o600)
            .with_context(|| format!("Cannot save {}", self.file_name()))
    }

    /// The settings that the process environment holds.
    pub(crate) fn process_values(&self) -> Values {
        let variables = keys::all().filter_map(|key| Some((key, self.environment.get(key)?)));
        settings_in(variables.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    fn overlaid(&self, saved: &Values) -> Values {
        settings_in(saved.clone()).into_iter().chain(self.process_values()).collect()
    }

    async fn add_keychain_secrets(&self, values: &mut Values) -> Check {
        let mut wanted = self.keychain.names();
        wanted.retain(|name| !values.contains_key(name));
        if wanted.is_empty() {
            return Check::off(CHECK, "Not in use");
        }
        let mut secrets = match self.keychain.read().await {
            Ok(secrets) => secrets,
            Err(cause) => {
                self.keychain_missed.store(true, Ordering::Relaxed);
                let cure = format!(
                    "Unlock it and run `deskmate restart`, or put the secrets in {}.",
                    self.file_name()
                );
                return Check::bad(CHECK, format!("Cannot read the keychain: {cause}."), cure);
            }
        };
        values.extend(wanted.iter().filter_map(|name| secrets.remove_entry(name)));
        match wanted.iter().find(|name| !values.contains_key(*name)) {
            Some(lost) => Check::bad(
                CHECK,
                format!("The keychain no longer holds {lost}."),
                "Enter it again in Settings, or run `deskmate init`.",
            ),
            None => Check::good(CHECK, format!("Holds {}", Vec::from_iter(wanted).join(", "))),
        }
    }

    fn kept_in_file(&self, cause: &anyhow::Error) -> String {
        format!(
            "The keychain cannot be used ({cause}), so the secret is in {}, which only you can read.",
            self.file_name()
        )
    }
}

/// The settings among one layer's values, with the working folder under its main name.
fn settings_in(mut values: Values) -> Values {
    values.retain(|key, value| keys::setting_named(key).is_some() && !value.trim().is_empty());
    if let Some(folder) = values.remove("LOCAL_BRIDGE_BASE_DIR") {
        values.entry("WORKING_DIR".to_owned()).or_insert(folder);
    }
    values
}

fn blanked(values: Values) -> Values {
    values.into_keys().map(|key| (key, String::new())).collect()
}

fn keychain_refused(cause: &anyhow::Error) -> anyhow::Error {
    anyhow!(
        "The keychain cannot be used ({cause}), so nothing changed. Try again once it is running and unlocked."
    )
}
