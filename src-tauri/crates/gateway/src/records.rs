//! The gateway's stored state, kept as JSON in the engine's records.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use deskmate_protocol::{ControlResult, Timestamp};
use deskmate_system::Backoff;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use crate::hub::Hub;

/// A named set of records of one type. A change that cannot be stored is kept and tried again,
/// since a bot that falls silent on a full disk cannot even say so.
pub struct Collection<T> {
    name: &'static str,
    kind: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Collection<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, kind: PhantomData }
    }

    /// In order of their keys.
    pub async fn load(&self, hub: &Hub) -> ControlResult<Vec<(String, T)>> {
        let records = self.current(hub).await?.into_iter();
        Ok(records.filter_map(|(key, json)| Some((key, self.parse(&json?)?))).collect())
    }

    pub async fn get(&self, hub: &Hub, key: &str) -> ControlResult<Option<T>> {
        Ok(self.current(hub).await?.remove(key).and_then(|json| self.parse(&json?)))
    }

    /// What is stored, with any unsaved change laid over it.
    async fn current(&self, hub: &Hub) -> ControlResult<BTreeMap<String, Option<String>>> {
        let changes = hub.unsaved.changes.lock().await;
        let stored = hub.control().records(self.name.to_owned()).await?;
        let unsaved = changes.iter().filter(|((name, _), _)| *name == self.name);
        let unsaved = unsaved.map(|((_, key), json)| (key.clone(), json.clone()));
        let mut records: BTreeMap<_, _> =
            stored.into_iter().map(|(key, json)| (key, Some(json))).collect();
        records.extend(unsaved);
        Ok(records)
    }

    pub async fn put(&self, hub: &Hub, key: &str, value: &T) {
        let _ = self.put_now(hub, key, value).await;
    }

    /// For a caller that must not go on unless the record is stored.
    pub async fn put_now(&self, hub: &Hub, key: &str, value: &T) -> ControlResult<()> {
        self.write(hub, key, serde_json::to_string(value).ok()).await
    }

    pub async fn remove(&self, hub: &Hub, key: &str) {
        let _ = self.write(hub, key, None).await;
    }

    async fn write(&self, hub: &Hub, key: &str, json: Option<String>) -> ControlResult<()> {
        let mut changes = hub.unsaved.changes.lock().await;
        let was_saved = changes.is_empty();
        changes.insert((self.name, key.to_owned()), json);
        let flushed = flush(hub, &mut changes).await;
        if was_saved && let Err(error) = &flushed {
            tracing::warn!("The chat's state cannot be saved for now. {error}");
            hub.unsaved.appeared.notify_one();
        }
        flushed
    }

    fn parse(&self, json: &str) -> Option<T> {
        let skipped =
            |error: &_| tracing::warn!("A record in {} is unreadable: {error}", self.name);
        serde_json::from_str(json).inspect_err(skipped).ok()
    }
}

/// The newest value, by collection and key, of each record that is not yet stored.
type Changes = BTreeMap<(&'static str, String), Option<String>>;

#[derive(Default)]
pub struct Unsaved {
    changes: tokio::sync::Mutex<Changes>,
    appeared: Notify,
}

async fn flush(hub: &Hub, changes: &mut Changes) -> ControlResult<()> {
    while let Some(change) = changes.last_entry() {
        let (name, key) = change.key();
        hub.control().set_record((*name).to_owned(), key.clone(), change.get().clone()).await?;
        change.remove();
    }
    Ok(())
}

pub async fn save_unsaved(hub: &Hub) -> ControlResult<()> {
    flush(hub, &mut *hub.unsaved.changes.lock().await).await
}

pub async fn keep_saving(hub: &Hub) {
    loop {
        hub.unsaved.appeared.notified().await;
        let mut backoff = Backoff::default();
        while save_unsaved(hub).await.is_err() {
            backoff.pause().await;
        }
    }
}

/// Keys that sort in the order in which they were made, from one run to the next too.
#[derive(Default)]
pub struct Sequence(Mutex<i64>);

impl Sequence {
    /// Makes later keys sort after `key`, even if the clock has been set back since it was made.
    pub fn advance_past(&self, key: &str) {
        let mut last = self.0.lock();
        *last = key.parse().unwrap_or(0).max(*last);
    }

    pub fn next(&self) -> String {
        let mut last = self.0.lock();
        *last = Timestamp::now().0.saturating_mul(1000).max(*last + 1);
        format!("{last:019}")
    }
}
