//! The note of each change, and the copies that go with it, for undo and for mending a crash.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use deskmate_protocol::Timestamp;
use deskmate_system::files;
use rusqlite::{Params, Row, params};

use super::content::Hash;
use crate::clock::MAX_RETENTION;
use crate::store::Store;

const KEPT_BYTES: i64 = 512 << 20;
const KEPT_CHANGES: i64 = 1000;

pub struct Notes {
    copies: PathBuf,
    store: Arc<Store>,
}

pub struct Change {
    pub(super) id: i64,
    pub(super) at: Timestamp,
    pub path: PathBuf,
    pub(super) before: Option<Hash>,
    pub(super) after: Hash,
    pub(super) created_folders: u32,
    /// How many bytes at each end stayed as they were, and are left out of the copy.
    pub(super) same_ends: (u32, u32),
}

#[derive(Clone, Copy)]
pub enum Kept {
    /// What undo restores.
    Before,
    /// The two sides of a write in place, for as long as it lasts.
    From,
    To,
}

impl Notes {
    pub fn open(copies: PathBuf, store: Arc<Store>) -> anyhow::Result<Self> {
        let notes = Self { copies, store };
        notes.ensure_directory()?;
        Ok(notes)
    }

    /// If the directory was deleted, so were the copies, and no earlier change can be undone.
    fn ensure_directory(&self) -> anyhow::Result<()> {
        let database = self.store.lock();
        if !self.copies.is_dir() {
            // This fails for a directory that is only unreachable, whose history must stay.
            files::private_folder(&self.copies).with_context(|| {
                format!("Cannot create {}, which holds the undo copies", self.copies.display())
            })?;
            database.execute("DELETE FROM changes WHERE finished", [])?;
        }
        Ok(())
    }

    /// Notes the change as unfinished, and gives it its id.
    pub fn add(&self, change: &mut Change, saved_bytes: usize) -> anyhow::Result<()> {
        self.ensure_directory()?;
        // Records the clock that `change.at` was read from, in case it has just been set back.
        self.store.sample_clock();
        let Change { at, path, before, after, created_folders, same_ends: (head, tail), .. } =
            &*change;
        let path = path.as_os_str().as_bytes();
        change.id = self
            .store
            .lock()
            .prepare_cached("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, FALSE, ?, ?)")?
            .insert(params![
                at.0,
                path,
                before,
                after,
                saved_bytes as i64,
                created_folders,
                head,
                tail
            ])?;
        Ok(())
    }

    pub fn set_finished(&self, change: &Change, finished: bool) -> anyhow::Result<()> {
        self.store
            .lock()
            .prepare_cached("UPDATE changes SET finished = ? WHERE id = ?")?
            .execute((finished, change.id))?;
        Ok(())
    }

    pub fn remove(&self, change: &Change) -> anyhow::Result<()> {
        self.remove_copies(change, &[Kept::Before]);
        self.store
            .lock()
            .prepare_cached("DELETE FROM changes WHERE id = ?")?
            .execute([change.id])?;
        Ok(())
    }

    pub fn unfinished(&self) -> anyhow::Result<Vec<Change>> {
        self.select("WHERE NOT finished", [])
    }

    pub fn newest(&self) -> anyhow::Result<Option<Change>> {
        Ok(self.select("WHERE finished ORDER BY id DESC LIMIT 1", [])?.pop())
    }

    pub fn newest_of(&self, path: &Path) -> anyhow::Result<Option<Change>> {
        let path = path.as_os_str().as_bytes();
        Ok(self.select("WHERE path = ? ORDER BY id DESC LIMIT 1", [path])?.pop())
    }

    pub fn prune(&self) {
        let past_the_limits = "WHERE finished AND (at < ? OR id IN (SELECT id FROM (
            SELECT id, sum(saved_bytes) OVER newer AS bytes, count(*) OVER newer AS changes
            FROM changes WINDOW newer AS (ORDER BY id DESC)) WHERE bytes > ? OR changes > ?))";
        let oldest = self.store.get_expiry_cutoff(MAX_RETENTION).0;
        let pruned = self.select(past_the_limits, [oldest, KEPT_BYTES, KEPT_CHANGES]);
        if let Err(error) = pruned.and_then(|old| old.iter().try_for_each(|it| self.remove(it))) {
            tracing::warn!("Cannot remove old undo copies: {error:#}");
        }
    }

    fn select(&self, condition: &str, values: impl Params) -> anyhow::Result<Vec<Change>> {
        let database = self.store.lock();
        let mut statement =
            database.prepare_cached(&format!("SELECT * FROM changes {condition}"))?;
        Ok(statement.query_map(values, Change::from_row)?.collect::<Result<_, _>>()?)
    }

    pub fn copy(&self, change: &Change, kept: Kept) -> PathBuf {
        let ending = match kept {
            Kept::Before => "",
            Kept::From => ".from",
            Kept::To => ".to",
        };
        self.copies.join(format!("{}{ending}", change.id))
    }

    pub fn save(&self, change: &Change, kept: Kept, content: &[u8]) -> io::Result<File> {
        let mut copy = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(self.copy(change, kept))?;
        copy.write_all(content)?;
        Ok(copy)
    }

    pub fn remove_copies(&self, change: &Change, copies: &[Kept]) {
        copies.iter().for_each(|kept| drop(fs::remove_file(self.copy(change, *kept))));
    }

    /// Makes the notes and the names of the copies survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        File::open(&self.copies)?.sync_all()?;
        self.store.sync()
    }
}

impl Change {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            at: Timestamp(row.get("at")?),
            path: OsString::from_vec(row.get("path")?).into(),
            before: row.get("before_hash")?,
            after: row.get("after_hash")?,
            created_folders: row.get("created_folders")?,
            same_ends: (row.get("same_head")?, row.get("same_tail")?),
        })
    }

    pub(super) fn draft_name(&self) -> String {
        format!(".deskmate-{}-{}.tmp", self.at.0, self.id)
    }
}
