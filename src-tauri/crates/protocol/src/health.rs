//! How the machine and Deskmate's parts are doing.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Health {
    /// No check is bad.
    pub healthy: bool,
    pub cpu_percent: f32,
    pub memory: Usage,
    pub disks: Vec<Disk>,
    pub checks: Vec<Check>,
    pub clients: Vec<ClientSeen>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Usage {
    #[ts(type = "number")]
    pub used_bytes: u64,
    #[ts(type = "number")]
    pub total_bytes: u64,
    /// Less than the difference where a file system keeps blocks in reserve.
    #[ts(type = "number")]
    pub available_bytes: u64,
}

impl Usage {
    /// The share of what can be used at all, as `df` counts it.
    pub fn percent(self) -> f32 {
        self.used_bytes as f32 * 100.0 / (self.used_bytes + self.available_bytes).max(1) as f32
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [used, total] = [self.used_bytes, self.total_bytes].map(|bytes| bytes as f64 / 1e9);
        write!(formatter, "{:.0}% ({used:.1} of {total:.1} GB)", self.percent())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Disk {
    pub mount: String,
    pub usage: Usage,
}

/// One point of the short history charts, each figure a percentage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Sample {
    pub at: Timestamp,
    pub cpu: f32,
    pub memory: f32,
    pub disk: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Check {
    /// Such as "Telegram". A later report with the same name replaces this one.
    pub name: String,
    pub condition: Condition,
    pub detail: String,
    pub cure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Good,
    /// Not set up or still starting, which is no fault.
    Off,
    Bad,
}

impl Check {
    pub fn good(name: &str, detail: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            condition: Condition::Good,
            detail: detail.into(),
            cure: None,
        }
    }

    pub fn off(name: &str, detail: impl Into<String>) -> Self {
        Self { condition: Condition::Off, ..Self::good(name, detail) }
    }

    pub fn bad(name: &str, detail: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { condition: Condition::Bad, cure: Some(cure.into()), ..Self::good(name, detail) }
    }
}

/// An outside MCP client that has called.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ClientSeen {
    pub name: String,
    pub last_call: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Status {
    pub version: String,
    pub pid: u32,
    pub host: Rank,
    pub started_at: Timestamp,
    pub phase: Phase,
    pub pending_approvals: u32,
    pub running_actions: u32,
    pub approvers: Vec<crate::Approver>,
    pub working_dir: String,
}

/// The name of the [`Check`] that is [`Condition::Off`] with `APPROVALS=off`.
pub const APPROVALS_CHECK: &str = "Approvals";

/// What the tray icon shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Idle,
    Working,
    Waiting,
    Paused,
    Trouble,
}

/// Who hosts the engine. A lower rank hands over to a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Rank {
    OnDemand,
    Serve,
    /// `deskmate init`, which needs the bot to itself while it pairs.
    Setup,
    Tray,
}
