//! When a figure is bad. Each must fall well below its limit to be good again, so none can flap.

use std::time::{Duration, Instant};

use deskmate_protocol::{Check, Disk};

use super::meter::Reading;

const CPU: &str = "CPU";
const MEMORY: &str = "Memory";
pub const DISKS: &str = "Disks";
pub const NAMES: [&str; 3] = [CPU, MEMORY, DISKS];

const BAD_PERCENT: f32 = 95.0;
const GOOD_PERCENT: f32 = 90.0;
/// A build or an export keeps the processor busy for a while, and that is no fault.
const CPU_PATIENCE: Duration = Duration::from_mins(30);
const MEMORY_PATIENCE: Duration = Duration::from_secs(60);
/// With this much free, a large disk is fine however full it is.
const ENOUGH_BYTES: u64 = 10_000_000_000;

#[derive(Default)]
pub struct Limits {
    cpu_high_since: Option<Instant>,
    memory_high_since: Option<Instant>,
    full_mounts: Vec<String>,
}

impl Limits {
    pub fn judge(&mut self, reading: &Reading, now: Instant) -> [Check; 3] {
        let judge = |name, percent: f32, high_since: &mut Option<Instant>, patience| {
            let limit = if high_since.is_some() { GOOD_PERCENT } else { BAD_PERCENT };
            *high_since = (percent >= limit).then(|| high_since.unwrap_or(now));
            let detail = format!("{percent:.0}% in use");
            match high_since.is_some_and(|since| now - since >= patience) {
                true => Check::bad(name, detail, "Close the programs that use the most."),
                false => Check::good(name, detail),
            }
        };
        [
            judge(CPU, reading.cpu_percent, &mut self.cpu_high_since, CPU_PATIENCE),
            judge(MEMORY, reading.memory.percent(), &mut self.memory_high_since, MEMORY_PATIENCE),
            self.judge_disks(&reading.disks),
        ]
    }

    fn judge_disks(&mut self, disks: &[Disk]) -> Check {
        let free = |disk: &Disk| disk.usage.available_bytes;
        let is_full = |disk: &&Disk| match self.full_mounts.contains(&disk.mount) {
            true => disk.usage.percent() >= GOOD_PERCENT && free(disk) < 2 * ENOUGH_BYTES,
            false => disk.usage.percent() >= BAD_PERCENT && free(disk) < ENOUGH_BYTES,
        };
        let full: Vec<&Disk> = disks.iter().filter(is_full).collect();
        self.full_mounts = full.iter().map(|disk| disk.mount.clone()).collect();
        let describe = |disk: &&Disk| {
            format!(
                "{} is {:.0}% full, with {:.1} GB free",
                disk.mount,
                disk.usage.percent(),
                free(disk) as f64 / 1e9
            )
        };
        match full.is_empty() {
            true => Check::good(DISKS, "Every disk has room"),
            false => Check::bad(
                DISKS,
                full.iter().map(describe).collect::<Vec<_>>().join("; "),
                "Delete or move some files.",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use deskmate_protocol::{Condition, Usage};

    use super::*;

    /// Takes a reading a minute with every figure at the given percentage, and names the bad checks.
    fn bad_after(percentages: &[u64], disk_gigabytes: u64) -> Vec<String> {
        let (mut limits, start, mut bad) = (Limits::default(), Instant::now(), Vec::new());
        for (minute, &used) in (0..).zip(percentages) {
            let unit = disk_gigabytes * 10_000_000;
            let usage = Usage {
                used_bytes: used * unit,
                total_bytes: 100 * unit,
                available_bytes: (100 - used) * unit,
            };
            let reading = Reading {
                cpu_percent: used as f32,
                memory: usage,
                disks: vec![Disk { mount: "/".into(), usage }],
            };
            let checks = limits.judge(&reading, start + Duration::from_mins(minute));
            bad = checks
                .into_iter()
                .filter(|check| check.condition == Condition::Bad)
                .map(|check| check.name)
                .collect();
        }
        bad
    }

    #[test]
    fn a_figure_is_bad_once_it_has_stayed_high_and_until_it_is_well_down() {
        assert_eq!(bad_after(&[94, 94], 100), [""; 0]);
        assert_eq!(bad_after(&[96], 100), ["Disks"]);
        assert_eq!(bad_after(&[96], 4000), [""; 0]);
        assert_eq!(bad_after(&[96, 93], 100), ["Memory", "Disks"]);
        assert_eq!(bad_after(&[99; 31], 100), ["CPU", "Memory", "Disks"]);
        assert_eq!(bad_after(&[96, 96, 89], 100), [""; 0]);
    }
}
