//! Detects that the database was deleted, replaced or overwritten, and reconnects to its path.
//!
//! SQLite goes on writing in each case with no error, so only the files' metadata shows it.

use std::fs::{self, File};
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Context;
use deskmate_system::files::{self, FileId, get_file_id};
use parking_lot::MutexGuard;
use rusqlite::{Connection, ErrorCode};
use tempfile::{NamedTempFile, TempPath};

use super::{Store, connect};

pub struct OpenDatabase {
    pub connection: Connection,
    /// The database, its write-ahead log and its shared memory file, as they were when opened.
    files: [(PathBuf, Option<FileId>); 3],
    /// The database's size and modification time after this connection's last checkpoint.
    fingerprint: Option<(u64, SystemTime)>,
}

/// Exclusive use of the connection. Any commit may checkpoint, so it renews the fingerprint.
pub struct ConnectionGuard<'a> {
    database: MutexGuard<'a, OpenDatabase>,
    was_overwritten: bool,
}

#[derive(Clone, Copy)]
pub enum Recovery {
    /// The file has been written again from the open connection.
    Restored,
    /// Another database is at the path, and is now in use.
    Replaced,
}

impl OpenDatabase {
    pub fn new(connection: Connection, path: &Path) -> Self {
        // SQLite resolves symbolic links before it names the other two files.
        let resolved = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let [log, shared_memory] = ["-wal", "-shm"].map(|suffix| {
            let mut path = resolved.clone().into_os_string();
            path.push(suffix);
            PathBuf::from(path)
        });
        let files = [path.to_owned(), log, shared_memory].map(|path| {
            let id = get_file_id(&path);
            (path, id)
        });
        Self { connection, files, fingerprint: read_fingerprint(path) }
    }

    fn is_overwritten(&self) -> bool {
        read_fingerprint(&self.files[0].0) != self.fingerprint
    }
}

fn read_fingerprint(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl<'a> ConnectionGuard<'a> {
    pub fn new(database: MutexGuard<'a, OpenDatabase>) -> Self {
        Self { was_overwritten: database.is_overwritten(), database }
    }
}

impl Deref for ConnectionGuard<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.database.connection
    }
}

impl DerefMut for ConnectionGuard<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.database.connection
    }
}

impl Drop for ConnectionGuard<'_> {
    fn drop(&mut self) {
        if !self.was_overwritten {
            self.database.fingerprint = read_fingerprint(&self.database.files[0].0);
        }
    }
}

impl Store {
    /// Whether a write still reaches the files that the next start will open.
    pub fn has_current_files(&self) -> bool {
        let database = self.database.lock();
        !database.is_overwritten()
            && database.files.iter().all(|(path, id)| get_file_id(path) == *id)
    }

    pub fn describe_lost_files(&self) -> String {
        format!("{} was deleted or replaced while Deskmate was running", self.path.display())
    }

    /// After a failure the old connection stays in use, so a later call can still restore from it.
    pub fn recover_files(&self) -> anyhow::Result<Recovery> {
        let mut database = self.database.lock();
        let [(_, database_id), side_files @ ..] = &database.files;
        let directory = self.path.parent().context("The database has no parent directory")?;
        files::private_folder(directory)
            .with_context(|| format!("Cannot create {}", directory.display()))?;
        let is_another_file = get_file_id(&self.path) != *database_id
            && self.path.metadata().is_ok_and(|file| file.len() > 0);
        let snapshot = (!is_another_file).then(|| self.write_snapshot(&database, directory));
        let snapshot = snapshot.transpose()?;
        // The old log's pages would corrupt any other database. Only another file brings its own.
        for (path, id) in side_files {
            if get_file_id(path).is_some_and(|found| !is_another_file || Some(found) == *id) {
                fs::remove_file(path)?;
            }
        }
        let recovery = match snapshot {
            Some((file, recovery)) => file.persist(&self.path).map(|()| recovery)?,
            None => Recovery::Replaced,
        };
        // SQLite neither checkpoints nor unlinks anything when it closes a database that has moved.
        *database = OpenDatabase::new(connect(&self.path, &self.reserve)?, &self.path);
        Ok(recovery)
    }

    /// Saves what the connection reads. If an overwrite corrupted that, saves the file as it is now.
    fn write_snapshot(
        &self,
        database: &OpenDatabase,
        directory: &Path,
    ) -> anyhow::Result<(TempPath, Recovery)> {
        let mut snapshot = NamedTempFile::new_in(directory)?;
        let target = snapshot.path().to_string_lossy().into_owned();
        let is_corrupt = |error: &rusqlite::Error| {
            use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase};
            matches!(
                error.sqlite_error_code(),
                Some(ConstraintViolation | DatabaseCorrupt | NotADatabase)
            )
        };
        let recovery = match database.connection.execute("VACUUM INTO ?", [target]) {
            Err(error) if is_corrupt(&error) => {
                snapshot = NamedTempFile::new_in(directory)?;
                match File::open(&self.path) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    file => drop(io::copy(&mut file?, &mut snapshot)?),
                }
                Recovery::Replaced
            }
            written => written.map(|_| Recovery::Restored)?,
        };
        snapshot.as_file().sync_all()?;
        // Closing the descriptor any later would drop SQLite's POSIX locks on the file.
        Ok((snapshot.into_temp_path(), recovery))
    }
}
