//! The record of every action: written before its effect, and again after.

mod endings;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use deskmate_protocol::{EntryState, JournalEntry, JournalQuery, Timestamp, visible};
use parking_lot::Mutex;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use self::endings::Endings;
use crate::store::Store;

/// A page ends early at this size, so that it always fits in a frame.
const MAX_PAGE_BYTES: usize = 4 << 20;
/// How long endings gather before they are committed.
const GATHER: Duration = Duration::from_millis(200);

pub struct Journal {
    store: Arc<Store>,
    /// An entry up to this id that is still open was left by a crash. Judging that while reading
    /// spares the start a scan of the whole table.
    last_of_earlier_runs: i64,
    last_id: AtomicI64,
    endings: Mutex<Endings>,
    ended: Notify,
    changes: watch::Sender<()>,
}

/// A row of the table. The order of the fields is also how [`Endings`] stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Zero until it is first written.
    pub id: i64,
    pub at: i64,
    pub requester: String,
    pub action: String,
    pub subject: String,
    pub folder: String,
    pub decision: String,
    pub state: String,
    pub outcome: String,
}

impl Journal {
    pub fn open(store: Arc<Store>, endings: &Path) -> anyhow::Result<Self> {
        let endings = Endings::open(endings)?;
        let committed = get_last_stored_id(&store)?;
        let last = endings.entries().iter().map(|entry| entry.id).fold(committed, i64::max);
        let journal = Self {
            store,
            last_of_earlier_runs: last,
            last_id: AtomicI64::new(last),
            endings: Mutex::new(endings),
            ended: Notify::new(),
            changes: watch::Sender::default(),
        };
        journal.catch_up();
        Ok(journal)
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// For a database that was replaced, whose entries new ones must not collide with.
    pub fn skip_stored_ids(&self) -> rusqlite::Result<()> {
        self.last_id.fetch_max(get_last_stored_id(&self.store)?, Ordering::Relaxed);
        Ok(())
    }

    /// Commits an entry that is waiting or about to run.
    pub fn write(&self, entry: &mut Entry, state: EntryState) -> anyhow::Result<()> {
        self.ensure_current_files()?;
        let is_new = self.stamp(entry, state);
        let written = self.commit_entry(entry);
        if written.is_err() && is_new {
            entry.id = 0;
        }
        written?;
        self.changes.send_replace(());
        Ok(())
    }

    /// After a failure a new entry is dropped. An open one is still closed once the disk has room.
    pub fn close(&self, mut entry: Entry, state: EntryState) -> anyhow::Result<()> {
        // Only a read is done before its first record, and its result must then be withheld.
        if entry.id == 0 && state == EntryState::Done {
            self.ensure_current_files()?;
        }
        let is_new = self.stamp(&mut entry, state);
        let mut endings = self.endings.lock();
        let has_room = !endings.is_full() || self.commit(&mut endings).is_ok();
        let added = match has_room && endings.add(&entry).is_ok() {
            true => Ok(()),
            false => self.commit_entry(&entry),
        };
        if added.is_ok() || !is_new {
            endings.hold(entry);
        }
        self.ended.notify_one();
        self.changes.send_replace(());
        added
    }

    fn ensure_current_files(&self) -> anyhow::Result<()> {
        ensure!(
            self.store.has_current_files(),
            "{}. Try again in a few seconds, and see `deskmate health` if this persists.",
            self.store.describe_lost_files()
        );
        Ok(())
    }

    fn commit_entry(&self, entry: &Entry) -> anyhow::Result<()> {
        let written = self.store.write(|database| match upsert(database, entry)? {
            1 => Ok(()),
            row_count => Err(rusqlite::Error::StatementChangedRows(row_count)),
        });
        written.map_err(|error| anyhow!("{error}. Free some disk space."))
    }

    /// Returns whether the entry is new.
    fn stamp(&self, entry: &mut Entry, state: EntryState) -> bool {
        STATES[state as usize].0.clone_into(&mut entry.state);
        let is_new = entry.id == 0;
        if is_new {
            entry.id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
            entry.at = Timestamp::now().0;
        }
        is_new
    }

    pub async fn commit_endings(&self) {
        loop {
            self.ended.notified().await;
            tokio::time::sleep(GATHER).await;
            self.catch_up();
        }
    }

    /// What a full disk refuses stays for the next time.
    pub fn catch_up(&self) {
        if let Err(error) = self.commit(&mut self.endings.lock()) {
            tracing::warn!("Cannot bring the journal up to date: {error}");
        }
    }

    fn commit(&self, endings: &mut Endings) -> rusqlite::Result<()> {
        if endings.entries().is_empty() {
            return Ok(());
        }
        self.store.write(|database| {
            let transaction = database.transaction()?;
            endings.entries().iter().try_for_each(|entry| upsert(&transaction, entry).map(drop))?;
            transaction.commit()
        })?;
        endings.clear();
        Ok(())
    }

    /// `query.search` matches a path whether either side spells `home` in full or as `~`.
    pub fn page(&self, query: &JournalQuery, home: &str) -> rusqlite::Result<Vec<JournalEntry>> {
        self.catch_up();
        let search = query.search.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let literal =
            |text: &str| text.replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
        let pattern = search.map(|text| format!("%{}%", literal(text)));
        let tilde_pattern = search.map(|text| format!("%{}%", literal(&text.replace(home, "~"))));
        let before = query.before.unwrap_or(i64::MAX);
        let values = params![before, pattern, query.limit, home, tilde_pattern];
        let mut bytes = 0;
        let has_room = |entry: &rusqlite::Result<JournalEntry>| {
            let size = entry.as_ref().map_or(0, |entry| {
                500 + entry.subject.len() + entry.decision.len() + entry.outcome.len()
            });
            bytes += size;
            bytes - size < MAX_PAGE_BYTES
        };
        self.store
            .reader()?
            .prepare(
                r"SELECT * FROM journal WHERE id < ?1 AND (?2 IS NULL
                  OR concat_ws(' ', requester, action, subject, folder, decision, outcome) LIKE ?2 ESCAPE '\'
                  OR (instr(?5, '~') AND replace(concat_ws(' ', subject, folder, decision, outcome), ?4, '~') LIKE ?5 ESCAPE '\'))
                  ORDER BY id DESC LIMIT ?3",
            )?
            .query_map(values, |row| self.entry(row))?
            .take_while(has_room)
            .collect()
    }

    fn entry(&self, row: &Row) -> rusqlite::Result<JournalEntry> {
        let text =
            |column: usize| Ok::<_, rusqlite::Error>(visible(row.get_ref(column)?.as_str()?));
        let id = row.get(0)?;
        let stored = row.get_ref(7)?.as_str()?;
        let state = STATES
            .iter()
            .find(|(name, _)| *name == stored)
            .map_or(EntryState::Unknown, |known| known.1);
        let (state, outcome) = match (state, id <= self.last_of_earlier_runs) {
            (EntryState::Running, true) => (EntryState::Unknown, "outcome unknown".to_owned()),
            (EntryState::Waiting, true) => {
                (EntryState::Denied, "not run: the engine stopped first".to_owned())
            }
            _ => (state, text(8)?),
        };
        Ok(JournalEntry {
            id,
            at: Timestamp(row.get(1)?),
            requester: text(2)?,
            action: text(3)?,
            subject: text(4)?,
            folder: text(5)?,
            decision: text(6)?,
            state,
            outcome,
        })
    }
}

fn get_last_stored_id(store: &Store) -> rusqlite::Result<i64> {
    store.lock().query_row("SELECT coalesce(max(id), 0) FROM journal", [], |row| row.get(0))
}

/// An entry that has ended never changes again.
fn upsert(database: &Connection, entry: &Entry) -> rusqlite::Result<usize> {
    let Entry { id, at, requester, action, subject, folder, decision, state, outcome } = entry;
    let sql = "INSERT INTO journal VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT
        DO UPDATE SET decision = ?7, state = ?8, outcome = ?9 WHERE state IN ('waiting', 'running')";
    let values = params![id, at, requester, action, subject, folder, decision, state, outcome];
    database.prepare_cached(sql)?.execute(values)
}

/// As stored, in the order of the enum.
const STATES: [(&str, EntryState); 6] = [
    ("waiting", EntryState::Waiting),
    ("running", EntryState::Running),
    ("done", EntryState::Done),
    ("failed", EntryState::Failed),
    ("denied", EntryState::Denied),
    ("unknown", EntryState::Unknown),
];
