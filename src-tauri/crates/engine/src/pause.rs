//! Pause, which is stored so that it lasts through a restart and a hand-over.
//!
//! No call on the socket resumes. Without the tray app, `deskmate resume` deletes the record from
//! the database, and the engine follows it.

use anyhow::Context;
use deskmate_protocol::{Event, Paths};

use crate::Engine;
use crate::store::{self, Store};

const RECORD: (&str, &str) = ("engine", "paused");

pub fn has_stored_pause(store: &Store) -> rusqlite::Result<bool> {
    Ok(store.record(RECORD.0, RECORD.1)?.is_some())
}

/// For a process that does not host the engine. Returns whether Deskmate was paused.
pub fn delete_stored_pause(paths: &Paths) -> anyhow::Result<bool> {
    let database = paths.database();
    let deleted = database.exists().then(|| store::delete_record(&database, RECORD.0, RECORD.1));
    deleted.unwrap_or(Ok(false)).with_context(|| format!("Cannot write to {}", database.display()))
}

impl Engine {
    /// Stops running work and refuses more until it is resumed.
    pub async fn pause(&self) {
        self.set_paused(true);
        self.events.send(Event::Paused);
        self.stop_all().await;
    }

    pub fn resume(&self) {
        self.set_paused(false);
    }

    /// Takes effect even if the record cannot be written, which [`Self::sync_pause`] then retries.
    fn set_paused(&self, paused: bool) {
        let mut is_saved = self.is_pause_saved.lock();
        self.gauge.change(|load| load.paused = paused);
        let saved = self.save_pause().inspect_err(|error| {
            tracing::warn!("Cannot store paused={paused} yet: {error}");
        });
        *is_saved = saved.is_ok();
    }

    /// Stores the pause if that is still due, and otherwise resumes once the record is deleted.
    pub(crate) fn sync_pause(&self) {
        let mut is_saved = self.is_pause_saved.lock();
        if !*is_saved {
            *is_saved = self.save_pause().is_ok();
        } else if self.gauge.now().paused && has_stored_pause(&self.store) == Ok(false) {
            self.gauge.change(|load| load.paused = false);
        }
    }

    /// For a database that was replaced, and so lacks the record.
    pub(crate) fn save_pause_again(&self) {
        *self.is_pause_saved.lock() &= !self.gauge.now().paused;
        self.sync_pause();
    }

    fn save_pause(&self) -> anyhow::Result<()> {
        self.store.set_record(RECORD.0, RECORD.1, self.gauge.now().paused.then_some(""))?;
        Ok(self.store.sync()?)
    }
}
