//! Keeps the stored state usable: its files, its reserve of disk space, its clock and the pause.

use std::sync::Arc;
use std::time::Duration;

use deskmate_protocol::{Check, Notice};

use super::limits::DISKS;
use crate::blocking::blocking;
use crate::store::{REFILL_FREE_BYTES, Recovery};
use crate::{Engine, Leaving};

pub const DATABASE: &str = "Database";
/// The gate verifies the database's files for each action, and does not rely on this interval.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(engine: Arc<Engine>) {
    loop {
        let check = match engine.store.has_current_files() {
            true => Ok(()),
            false => blocking(|| engine.recover_database()),
        };
        engine.report_check(match check {
            Ok(()) => Check::good(DATABASE, "The journal is being written"),
            Err(error) => Check::bad(
                DATABASE,
                format!(
                    "{}, so all actions are refused. {error:#}",
                    engine.store.describe_lost_files()
                ),
                "Make its directory writable, and move the file away if it is damaged.",
            ),
        });
        engine.sync_pause();
        engine.store.sample_clock();
        if engine.store.reserve.refill() {
            engine.measure().await;
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

impl Engine {
    /// Ends in a restart, since agents, sandboxes and jobs also depend on the state directory.
    fn recover_database(&self) -> anyhow::Result<()> {
        let home = &self.paths().home;
        anyhow::ensure!(home.is_dir(), "The home directory {} does not exist", home.display());
        self.journal.catch_up();
        let recovery = self.store.recover_files()?;
        self.journal.skip_stored_ids()?;
        self.save_pause_again();
        let result = match recovery {
            Recovery::Restored => {
                "Deskmate restored it with the journal and the grants, and restarts. Undo copies \
                 and other files that were deleted with it are lost. To erase or replace it, stop Deskmate first."
            }
            Recovery::Replaced => {
                "Deskmate restarts with the journal and the grants of the new file."
            }
        };
        let body = format!("{}. {result}", self.store.describe_lost_files());
        tracing::warn!("{body}");
        self.notify(Notice { title: "The database was deleted or replaced".to_owned(), body });
        self.leaving.send_modify(|leaving| *leaving = leaving.or(Some(Leaving::Recovery)));
        Ok(())
    }

    /// Replaces the check of the disks' percentages while the state directory's disk is full.
    pub(super) fn check_reserve(&self) -> Option<Check> {
        self.store.reserve.is_disk_full().then(|| {
            let directory = self.paths().shorten(&self.paths().state);
            Check::bad(
                DISKS,
                format!(
                    "The disk that holds {directory} is full. Deskmate is using its reserve space"
                ),
                format!(
                    "Delete or move files until {} MiB are free. You can do that from the chat.",
                    REFILL_FREE_BYTES >> 20
                ),
            )
        })
    }
}
