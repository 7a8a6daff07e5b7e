//! What is kept on disk about each job: up to when its times are dealt with, and its latest runs.

use std::collections::HashMap;

use deskmate_protocol::RunResult;
use rusqlite::{Connection, Result, params};

use super::schedule::Moment;
use crate::store::Store;

const RUNS_KEPT: u32 = 20;

/// As stored.
const RESULTS: [(&str, RunResult); 5] = [
    ("running", RunResult::Running),
    ("succeeded", RunResult::Succeeded),
    ("failed", RunResult::Failed),
    ("missed", RunResult::Missed),
    ("skipped", RunResult::Skipped),
];

#[derive(Default)]
pub struct JobState {
    /// `None` while the job is not scheduled, so that it misses nothing meanwhile.
    pub schedule: Option<String>,
    pub claimed_until: Moment,
    pub paused: bool,
    /// A missed time that the owner has yet to decide about.
    pub unanswered: Option<Moment>,
}

pub struct StoredRun {
    pub id: RunId,
    pub at: Moment,
    pub result: RunResult,
    pub output: String,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RunId(i64);

pub struct Ledger<'a>(pub &'a Connection);

impl Store {
    /// All or nothing, and synced, so that not even a power cut can undo a claim.
    pub(super) fn write_ledger<T>(&self, write: impl FnOnce(&Ledger) -> Result<T>) -> Result<T> {
        let mut database = self.lock();
        database.pragma_update(None, "synchronous", "FULL")?;
        let written = database.transaction().and_then(|transaction| {
            let written = write(&Ledger(&transaction))?;
            transaction.commit().map(|()| written)
        });
        database.pragma_update(None, "synchronous", "NORMAL")?;
        written
    }
}

impl Ledger<'_> {
    pub fn states(&self) -> Result<HashMap<String, JobState>> {
        let mut query = self.0.prepare_cached(
            "SELECT name, schedule, claimed_until, paused, unanswered FROM cron_jobs",
        )?;
        let states = query.query_map([], |row| {
            let (claimed_until, unanswered) =
                (moment(row.get(2)?), row.get::<_, Option<i64>>(4)?.map(moment));
            Ok((
                row.get(0)?,
                JobState { schedule: row.get(1)?, claimed_until, paused: row.get(3)?, unanswered },
            ))
        });
        states?.collect()
    }

    /// Counts the job's times from `now` on, or not at all.
    pub fn restart(&self, job: &str, schedule: Option<&str>, now: Moment) -> Result<()> {
        let sql = "INSERT INTO cron_jobs (name, schedule, claimed_until) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET schedule = ?2, claimed_until = ?3, unanswered = NULL";
        self.0.prepare_cached(sql)?.execute(params![job, schedule, now.timestamp()]).map(drop)
    }

    /// False if that time has been claimed before.
    pub fn claim(&self, job: &str, until: Moment) -> Result<bool> {
        let sql = "UPDATE cron_jobs SET claimed_until = ?2, unanswered = NULL WHERE name = ?1 AND claimed_until < ?2";
        Ok(self.0.prepare_cached(sql)?.execute(params![job, until.timestamp()])? == 1)
    }

    pub fn set_paused(&self, job: &str, paused: bool) -> Result<()> {
        let sql = "INSERT INTO cron_jobs (name, paused) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET paused = ?2";
        self.0.prepare_cached(sql)?.execute(params![job, paused]).map(drop)
    }

    pub fn set_unanswered(&self, job: &str, missed: Option<Moment>) -> Result<()> {
        let sql = "UPDATE cron_jobs SET unanswered = ?2 WHERE name = ?1";
        self.0
            .prepare_cached(sql)?
            .execute(params![job, missed.map(|missed| missed.timestamp())])
            .map(drop)
    }

    pub fn add_run(&self, job: &str, at: Moment, result: RunResult, output: &str) -> Result<RunId> {
        let sql = "INSERT INTO cron_runs (job, at, result, output) VALUES (?, ?, ?, ?)";
        let id = self.0.prepare_cached(sql)?.insert(params![
            job,
            at.timestamp(),
            name(result),
            output
        ])?;
        let sql = "DELETE FROM cron_runs WHERE job = ?1
                   AND id <= (SELECT id FROM cron_runs WHERE job = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        self.0.prepare_cached(sql)?.execute(params![job, RUNS_KEPT])?;
        Ok(RunId(id))
    }

    pub fn end_run(&self, run: RunId, result: RunResult, output: &str) -> Result<()> {
        let sql = "UPDATE cron_runs SET result = ?, output = ? WHERE id = ?";
        self.0.prepare_cached(sql)?.execute(params![name(result), output, run.0]).map(drop)
    }

    pub fn has_run_between(&self, job: &str, start: Moment, end: Moment) -> Result<bool> {
        let sql =
            "SELECT 1 FROM cron_runs WHERE job = ? AND at BETWEEN ? AND ? AND result NOT IN (?, ?)";
        self.0.prepare_cached(sql)?.exists(params![
            job,
            start.timestamp(),
            end.timestamp(),
            name(RunResult::Missed),
            name(RunResult::Skipped)
        ])
    }

    /// Newest first.
    pub fn runs(&self, job: &str, count: u32) -> Result<Vec<StoredRun>> {
        let mut query = self.0.prepare_cached(
            "SELECT id, at, result, output FROM cron_runs WHERE job = ? ORDER BY id DESC LIMIT ?",
        )?;
        let runs = query.query_map(params![job, count], |row| {
            let stored = row.get_ref(2)?.as_str()?;
            let result = RESULTS
                .iter()
                .find(|(name, _)| *name == stored)
                .map_or(RunResult::Unknown, |known| known.1);
            Ok(StoredRun {
                id: RunId(row.get(0)?),
                at: moment(row.get(1)?),
                result,
                output: row.get(3)?,
            })
        });
        runs?.collect()
    }
}

fn name(result: RunResult) -> &'static str {
    RESULTS.iter().find(|known| known.1 == result).map_or("unknown", |known| known.0)
}

fn moment(seconds: i64) -> Moment {
    Moment::from_timestamp(seconds, 0).unwrap_or_default()
}
