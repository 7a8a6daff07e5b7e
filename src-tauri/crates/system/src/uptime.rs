//! A monotonic clock that, unlike `Instant`, keeps counting while the computer sleeps.

use std::time::Duration;

#[cfg(target_os = "linux")]
const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
/// On macOS this one counts sleep, and `Instant` uses `CLOCK_UPTIME_RAW`.
#[cfg(not(target_os = "linux"))]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

/// The time since boot. Setting the wall clock does not change it.
pub fn get_uptime() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid `timespec`, which is all that the call writes.
    let result = unsafe { libc::clock_gettime(CLOCK, &mut time) };
    assert_eq!(result, 0, "every supported kernel has this clock");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
