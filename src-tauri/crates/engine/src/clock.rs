//! Measures time in a way that no change of the wall clock affects, across restarts too.
//!
//! Elapsed time is the sum of the system's uptime: it includes sleep, and leaves out the time for
//! which the computer was off, which only the wall clock could tell.

use std::time::Duration;

use deskmate_protocol::Timestamp;
use deskmate_system::get_uptime;
use serde::{Deserialize, Serialize};

use crate::store::Store;

const RECORD: (&str, &str) = ("engine", "clock");
/// The longest `max_age` that [`Store::get_expiry_cutoff`] supports.
pub const MAX_RETENTION: Duration = Duration::from_hours(7 * 24);
/// A smaller change of the wall clock counts as drift.
const TOLERANCE_MS: u64 = 60_000;
const SAVE_INTERVAL_MS: i64 = 600_000;

/// What the wall clock has read against elapsed time. All values are in milliseconds.
#[derive(Default, Serialize, Deserialize)]
pub struct ClockHistory {
    uptime: i64,
    elapsed: i64,
    /// Oldest first. The first also covers all earlier time.
    segments: Vec<Segment>,
    #[serde(skip)]
    saved_at: Option<i64>,
}

/// From `start` in elapsed time, the wall clock read elapsed time plus `offset`.
#[derive(Serialize, Deserialize)]
struct Segment {
    start: i64,
    offset: i64,
}

impl ClockHistory {
    fn add_reading(&mut self, wall_clock: Timestamp, uptime: Duration) {
        let uptime = uptime.as_millis() as i64;
        // A smaller uptime means a reboot. A larger one may hide a reboot, which only undercounts.
        self.elapsed += if uptime < self.uptime { uptime } else { uptime - self.uptime };
        self.uptime = uptime;
        let offset = wall_clock.0 - self.elapsed;
        if self.segments.last().is_none_or(|last| last.offset.abs_diff(offset) > TOLERANCE_MS) {
            self.segments.push(Segment { start: self.elapsed, offset });
            self.saved_at = None;
        }
        let oldest = self.elapsed - MAX_RETENTION.as_millis() as i64;
        self.segments.drain(..self.find_segment_index(oldest));
    }

    fn find_segment_index(&self, elapsed: i64) -> usize {
        self.segments.partition_point(|segment| segment.start <= elapsed).saturating_sub(1)
    }

    /// The lowest reading of the wall clock within the last `max_age` of elapsed time.
    fn get_lowest_reading(&self, max_age: Duration) -> Timestamp {
        let oldest = self.elapsed - max_age.as_millis() as i64;
        let segments = &self.segments[self.find_segment_index(oldest)..];
        let readings = segments.iter().enumerate().map(|(index, segment)| {
            segment.offset + if index == 0 { oldest } else { segment.start }
        });
        Timestamp(readings.min().unwrap_or(i64::MIN))
    }
}

impl Store {
    /// Reads both clocks, and returns the elapsed time.
    pub fn sample_clock(&self) -> Duration {
        self.read_clock(|history| Duration::from_millis(history.elapsed as u64))
    }

    /// Whatever has an earlier timestamp is older than `max_age`, however the clock was changed.
    pub fn get_expiry_cutoff(&self, max_age: Duration) -> Timestamp {
        self.read_clock(|history| history.get_lowest_reading(max_age))
    }

    pub(crate) fn load_clock(&self) -> rusqlite::Result<()> {
        let stored = self.record(RECORD.0, RECORD.1)?;
        *self.clock.lock() =
            stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        self.sample_clock();
        Ok(())
    }

    fn read_clock<T>(&self, read: impl FnOnce(&ClockHistory) -> T) -> T {
        let mut history = self.clock.lock();
        history.add_reading(Timestamp::now(), get_uptime());
        if history.saved_at.is_none_or(|saved_at| history.elapsed - saved_at > SAVE_INTERVAL_MS) {
            let json = serde_json::to_string(&*history).expect("the history holds only integers");
            // After a failure the next reading tries again.
            let saved = self.set_record(RECORD.0, RECORD.1, Some(&json));
            history.saved_at = saved.ok().map(|()| history.elapsed);
        }
        read(&history)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const HOUR_MS: i64 = 3_600_000;
    const WEEK_MS: i64 = 7 * 24 * HOUR_MS;

    proptest! {
        /// Each step lasts some hours, and may end with a change of the wall clock and a reboot.
        #[test]
        fn the_cutoff_spares_recent_timestamps_and_follows_a_steady_clock(
            steps in prop::collection::vec((1..100_i64, -900..900_i64, any::<[bool; 2]>()), 1..40),
        ) {
            let mut history = ClockHistory::default();
            let (mut true_time, mut wall_clock, mut uptime) = (0, 1_800_000_000_000, 0);
            let mut timestamps = Vec::new();
            for (hours, jump_hours, [has_jump, has_reboot]) in steps {
                true_time += hours * HOUR_MS;
                wall_clock += (hours + if has_jump { jump_hours } else { 0 }) * HOUR_MS;
                uptime = if has_reboot { HOUR_MS } else { uptime + hours * HOUR_MS };
                history.add_reading(Timestamp(wall_clock), Duration::from_millis(uptime as u64));
                timestamps.push((true_time, Timestamp(wall_clock)));
                let cutoff = history.get_lowest_reading(MAX_RETENTION);
                for (created_at, timestamp) in &timestamps {
                    prop_assert!(*timestamp >= cutoff || true_time - created_at >= WEEK_MS);
                }
            }
            let uptime = Duration::from_millis(uptime as u64) + MAX_RETENTION;
            history.add_reading(Timestamp(wall_clock + WEEK_MS), uptime);
            prop_assert_eq!(history.get_lowest_reading(MAX_RETENTION), Timestamp(wall_clock));
            prop_assert_eq!(history.segments.len(), 1);
        }
    }
}
