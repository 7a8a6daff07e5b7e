//! The one database, its migrations, and the keyed records that need no table of their own.

mod recovery;
mod reserve;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, OpenFlags, OptionalExtension, ffi};

pub use self::recovery::Recovery;
use self::recovery::{ConnectionGuard, OpenDatabase};
pub use self::reserve::REFILL_FREE_BYTES;
use self::reserve::Reserve;
use crate::clock::ClockHistory;

const DELETE_RECORD: &str = "DELETE FROM records WHERE collection = ? AND key = ?";

/// `user_version` counts how many have run. A released migration is never edited.
const MIGRATIONS: &[&str] =
    &[include_str!("001_first.sql"), include_str!("002_partial_copies.sql")];

pub struct Store {
    path: PathBuf,
    database: Mutex<OpenDatabase>,
    pub reserve: Reserve,
    pub clock: Mutex<ClockHistory>,
}

impl Store {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let reserve = Reserve::new(path.with_file_name("reserve"));
        let connection = connect(path, &reserve).with_context(|| {
            format!(
                "Cannot open {}. Free some disk space, or move it away if it is damaged",
                path.display()
            )
        })?;
        let store = Self {
            path: path.to_owned(),
            database: Mutex::new(OpenDatabase::new(connection, path)),
            reserve,
            clock: Mutex::default(),
        };
        store.load_clock()?;
        Ok(store)
    }

    /// For a caller that may write. On a full disk it first releases part of the reserve.
    pub fn lock(&self) -> ConnectionGuard<'_> {
        let connection = ConnectionGuard::new(self.database.lock());
        self.reserve.ensure_headroom();
        connection
    }

    /// Repeats `write` with more of the reserve released if it runs out of disk space.
    pub fn write<T>(
        &self,
        mut write: impl FnMut(&mut Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let mut connection = self.lock();
        self.reserve.retry_write(|| write(&mut connection))
    }

    /// A connection of its own, so that a long search never delays the gate.
    pub fn reader(&self) -> rusqlite::Result<Connection> {
        // A replaced database must not be opened with the old one's log.
        if !self.has_current_files() {
            let code = ffi::Error::new(ffi::SQLITE_CANTOPEN);
            return Err(rusqlite::Error::SqliteFailure(code, Some(self.describe_lost_files())));
        }
        Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    /// Makes all that is written so far survive a power cut, which a commit alone does not.
    pub fn sync(&self) -> std::io::Result<()> {
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        File::open(log)?.sync_all()
    }

    pub fn records(&self, collection: &str) -> rusqlite::Result<Vec<(String, String)>> {
        self.database
            .lock()
            .connection
            .prepare_cached("SELECT key, value FROM records WHERE collection = ? ORDER BY key")?
            .query_map([collection], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect()
    }

    pub fn record(&self, collection: &str, key: &str) -> rusqlite::Result<Option<String>> {
        self.database
            .lock()
            .connection
            .prepare_cached("SELECT value FROM records WHERE collection = ? AND key = ?")?
            .query_row([collection, key], |row| row.get(0))
            .optional()
    }

    /// `None` removes the record.
    pub fn set_record(
        &self,
        collection: &str,
        key: &str,
        value: Option<&str>,
    ) -> rusqlite::Result<()> {
        self.write(|database| match value {
            Some(value) => database
                .prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?)")?
                .execute([collection, key, value]),
            None => database.prepare_cached(DELETE_RECORD)?.execute([collection, key]),
        })
        .map(drop)
    }
}

/// Runs no migration, since an engine of another version may have the database open.
/// Returns whether the record existed.
pub fn delete_record(path: &Path, collection: &str, key: &str) -> rusqlite::Result<bool> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    // The engine would take a checkpoint by another process for an overwrite.
    database.pragma_update(None, "wal_autocheckpoint", 0)?;
    Ok(database.execute(DELETE_RECORD, [collection, key])? > 0)
}

fn connect(path: &Path, reserve: &Reserve) -> anyhow::Result<Connection> {
    reserve.ensure_headroom();
    // SQLite gives its side files the mode of the database, so that is created private first.
    if !path.exists() {
        File::options().create(true).append(true).mode(0o600).open(path)?;
    }
    let mut connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(32);
    reserve.retry_write(|| {
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL; PRAGMA cache_size = -512;",
        )
    })?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version as usize <= MIGRATIONS.len(), "a newer Deskmate wrote it, so update this one");
    for (number, migration) in (1..).zip(MIGRATIONS).skip(version as usize) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", number)?;
        transaction.commit()?;
    }
    Ok(connection)
}
