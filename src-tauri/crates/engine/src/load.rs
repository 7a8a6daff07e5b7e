//! How much the engine has on its hands, from which the icon, hand-over and idle exit all follow.

use deskmate_protocol::Phase;
use tokio::sync::watch;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// What a hand-over waits for: actions, waiting or running, and the skills and jobs around them.
    pub actions: u32,
    /// Commands and other single actions that are not waiting for an approval.
    pub running_actions: u32,
    pub approvals: u32,
    pub turns: u32,
    pub connections: u32,
    /// Scheduled jobs that are enabled.
    pub cron_jobs: u32,
    pub paused: bool,
    pub trouble: bool,
    /// The engine is about to stop, and starts nothing new.
    pub closing: bool,
}

impl Load {
    pub fn is_working(&self) -> bool {
        self.actions + self.turns > 0
    }

    fn phase(&self) -> Phase {
        match self {
            Self { paused: true, .. } => Phase::Paused,
            Self { approvals: 1.., .. } => Phase::Waiting,
            _ if self.is_working() => Phase::Working,
            Self { trouble: true, .. } => Phase::Trouble,
            _ => Phase::Idle,
        }
    }
}

#[derive(Clone)]
pub struct Gauge {
    pub load: watch::Sender<Load>,
    pub phase: watch::Sender<Phase>,
}

impl Gauge {
    pub fn new() -> Self {
        Self { load: watch::Sender::default(), phase: watch::Sender::new(Phase::Idle) }
    }

    pub fn now(&self) -> Load {
        *self.load.borrow()
    }

    pub fn change(&self, change: impl FnOnce(&mut Load)) {
        self.load.send_modify(|load| {
            change(load);
            self.phase.send_if_modified(|phase| std::mem::replace(phase, load.phase()) != *phase);
        });
    }

    /// Adds one to a count for as long as the result lives.
    pub fn count(&self, count: fn(&mut Load) -> &mut u32) -> Counted {
        self.change(|load| *count(load) += 1);
        Counted { gauge: self.clone(), count }
    }
}

pub struct Counted {
    gauge: Gauge,
    count: fn(&mut Load) -> &mut u32,
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.gauge.change(|load| *(self.count)(load) -= 1);
    }
}
