//! Telegram's time, which dates its messages. The computer's wall clock may be wrong by any amount.

use std::time::{Duration, SystemTime};

use deskmate_protocol::Timestamp;
use deskmate_system::get_uptime;
use parking_lot::Mutex;
use reqwest::header::{DATE, HeaderMap};

/// The latest time that the server reported, and the computer's uptime at that moment.
#[derive(Default)]
pub struct ServerClock(Mutex<Option<(Timestamp, Duration)>>);

impl ServerClock {
    /// The wall clock, until the server has reported a time.
    pub fn get_time(&self) -> Timestamp {
        let sample = *self.0.lock();
        sample.map_or_else(Timestamp::now, |(time, uptime)| time.after(get_uptime() - uptime))
    }

    pub fn set_time(&self, time: Timestamp) {
        *self.0.lock() = Some((time, get_uptime()));
    }

    pub fn read_date_header(&self, headers: &HeaderMap) {
        let date = headers.get(DATE).and_then(|date| date.to_str().ok());
        let date = date.and_then(|date| httpdate::parse_http_date(date).ok());
        if let Some(Ok(elapsed)) = date.map(|date| date.duration_since(SystemTime::UNIX_EPOCH)) {
            self.set_time(Timestamp(0).after(elapsed));
        }
    }
}
