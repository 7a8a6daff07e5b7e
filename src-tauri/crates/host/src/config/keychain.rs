//! The one keychain item that holds every secret, and the index that names them.
//!
//! The index is a plain file, so a start with nothing stored never touches the keychain. A locked
//! keychain blocks on its prompt for ever, so each call runs on a thread that nothing joins.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use deskmate_protocol::Paths;
use deskmate_system::files;
use keyring::Entry;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::{Values, keys};

const SERVICE: &str = "Deskmate";
const READ_TIMEOUT: Duration = Duration::from_secs(4);
/// Longer, because someone is at hand to unlock it.
const WRITE_TIMEOUT: Duration = Duration::from_secs(12);
/// macOS authorizes each program separately, and again after a rebuild that changes its signature.
const NO_ANSWER: &str = if cfg!(target_os = "macos") {
    "it did not answer, so it is locked or macOS is asking whether this program may use the \
     Deskmate item. Choose Always Allow, once for the app and once for `deskmate`"
} else {
    "it did not answer, so it is probably locked"
};

pub struct Keychain {
    /// The config folder, so that two set-ups on one desktop keep their secrets apart.
    account: String,
    index: PathBuf,
    reading: watch::Sender<Reading>,
}

#[derive(Clone)]
enum Reading {
    NotStarted,
    Waiting,
    Done(Result<Values, String>),
}

impl Keychain {
    pub fn new(paths: &Paths) -> Self {
        Self {
            account: paths.config.display().to_string(),
            index: paths.config.join("in-keychain"),
            reading: watch::Sender::new(Reading::NotStarted),
        }
    }

    /// The secrets that were stored, whether or not they can be read now.
    pub fn names(&self) -> BTreeSet<String> {
        let index = fs::read_to_string(&self.index).unwrap_or_default();
        index.split_whitespace().filter(|name| keys::is_secret(name)).map(str::to_owned).collect()
    }

    /// Asks the keychain until it has answered once, and from then on remembers.
    pub async fn read(&self) -> Result<Values, String> {
        if matches!(*self.reading.borrow(), Reading::NotStarted | Reading::Done(Err(_))) {
            self.reading.send_replace(Reading::Waiting);
            let (account, reading) = (self.account.clone(), self.reading.clone());
            thread::spawn(move || {
                let secrets = open(&account).and_then(|entry| secrets_in(&entry));
                reading.send_replace(Reading::Done(secrets.map_err(|error| error.to_string())));
            });
            let mut reading = self.reading.subscribe();
            let _ = timeout(READ_TIMEOUT, reading.changed()).await;
        }
        match self.reading.borrow().clone() {
            Reading::Done(secrets) => secrets,
            Reading::NotStarted | Reading::Waiting => Err(NO_ANSWER.to_owned()),
        }
    }

    /// Returns once a read has succeeded, however late.
    pub async fn answered(&self) {
        let mut reading = self.reading.subscribe();
        let _ = reading.wait_for(|reading| matches!(reading, Reading::Done(Ok(_)))).await;
    }

    /// Succeeds only once the keychain has given the same secrets back. An empty one is removed.
    pub async fn store(&self, changes: Values) -> Result<()> {
        let mut names = self.names();
        names.extend(changes.keys().cloned());
        let stored = self.call(move |entry| {
            let mut secrets = secrets_in(entry)?;
            secrets.extend(changes);
            secrets.retain(|_, secret| !secret.is_empty());
            entry.set_password(&serde_json::to_string(&secrets)?).map_err(plain)?;
            ensure!(secrets_in(entry)? == secrets, "it did not keep what it was given");
            Ok(secrets)
        });
        let secrets = stored.await?;
        names.retain(|name| secrets.contains_key(name));
        self.reading.send_replace(Reading::Done(Ok(secrets)));
        let index: String = names.into_iter().map(|name| name + "\n").collect();
        Ok(files::replace(&self.index, index.as_bytes(), 0o600)?)
    }

    pub fn is_in_use(&self) -> bool {
        self.index.exists()
    }

    pub async fn erase(&self) -> Result<()> {
        let deleted = self.call(|entry| match entry.delete_credential() {
            Err(keyring::Error::NoEntry) => Ok(()),
            result => result.map_err(plain),
        });
        deleted.await?;
        Ok(fs::remove_file(&self.index)?)
    }

    async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Entry) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = oneshot::channel();
        let account = self.account.clone();
        thread::spawn(move || sender.send(open(&account).and_then(|entry| work(&entry))));
        timeout(WRITE_TIMEOUT, result).await.ok().and_then(Result::ok).context(NO_ANSWER)?
    }
}

fn open(account: &str) -> Result<Entry> {
    Entry::new(SERVICE, account).map_err(plain)
}

fn secrets_in(entry: &Entry) -> Result<Values> {
    match entry.get_password() {
        // The parser's own error may quote a secret.
        Ok(json) => serde_json::from_str(&json).ok().context("its Deskmate item is damaged"),
        Err(keyring::Error::NoEntry) => Ok(Values::new()),
        Err(error) => Err(plain(error)),
    }
}

fn plain(error: keyring::Error) -> anyhow::Error {
    match error {
        keyring::Error::NoDefaultStore => anyhow!("this session has none"),
        keyring::Error::NoStorageAccess(_) => anyhow!("it is locked, or has never been set up"),
        other => anyhow!("{other}"),
    }
}
