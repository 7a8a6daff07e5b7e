//! Queues commands while the running ones may use all the file descriptors or blocking threads
//! that the engine can spare. Admission is first in, first out.
//!
//! A command reserves its worst case before it opens anything and never waits again, so running
//! commands cannot deadlock on either resource. `RLIMIT_NOFILE`, which they inherit, is unchanged.

use deskmate_policy::{Body, Command, Plan, Step};
use deskmate_protocol::{CommandOutput, Ending};
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

/// For the journal, the socket, agents, file tools, and what is open only during a spawn.
const MIN_ENGINE_DESCRIPTORS: u64 = 96;
/// Tokio's blocking pool has 512 threads, and file tools need some of them.
const COMMAND_THREADS: u32 = 448;

/// Both ends of two output pipes, `/dev/null`, and two files for long output.
const DESCRIPTORS_PER_COMMAND: u32 = 7;
/// bubblewrap's status file, and its info pipe or the pidfd that follows it.
const DESCRIPTORS_PER_TRUSTED_SANDBOX: u32 = 2;
/// Two each for the pipe to the next stage, a here-string, and a Landlock ruleset, and three for a
/// masking relay.
const DESCRIPTORS_PER_STAGE: u32 = 9;
/// One writes a here-string, one relays, and one does the stage's other blocking I/O.
const THREADS_PER_STAGE: u32 = 3;

pub struct CommandQueue {
    threads: Budget,
    descriptors: Budget,
}

/// Holds a command's share of both resources until it is dropped.
pub struct Reservation<'a> {
    _permits: [SemaphorePermit<'a>; 2],
}

impl CommandQueue {
    pub fn new() -> Self {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let spare_descriptors = limit.saturating_sub(MIN_ENGINE_DESCRIPTORS.max(limit / 4));
        Self {
            threads: Budget::new(COMMAND_THREADS),
            descriptors: Budget::new(spare_descriptors.clamp(1, 1 << 20) as u32),
        }
    }

    /// Waits until `plan` can run. Dropping the future leaves the queue.
    pub async fn reserve_resources(&self, plan: &Plan) -> Reservation<'_> {
        let (thread_count, descriptor_count) = match plan {
            Plan::Full => (0, 0),
            Plan::Trusted { .. } => (1, DESCRIPTORS_PER_TRUSTED_SANDBOX),
            Plan::Checked { script, .. } => {
                let stage_count = count_concurrent_stages(&script.steps);
                (stage_count * THREADS_PER_STAGE, stage_count * DESCRIPTORS_PER_STAGE)
            }
        };
        let threads = self.threads.acquire(thread_count).await;
        let descriptors =
            self.descriptors.acquire(DESCRIPTORS_PER_COMMAND + descriptor_count).await;
        Reservation { _permits: [threads, descriptors] }
    }
}

/// The result of a command that was stopped while it was queued.
pub fn build_stopped_output() -> CommandOutput {
    CommandOutput {
        note: Some("The command was stopped before it started.".to_owned()),
        stdout: String::new(),
        stderr: String::new(),
        exit_code: super::KILLED,
        ending: Ending::Stopped,
        stdout_file: None,
        stderr_file: None,
    }
}

struct Budget {
    semaphore: Semaphore,
    capacity: u32,
}

impl Budget {
    fn new(capacity: u32) -> Self {
        Self { semaphore: Semaphore::new(capacity as usize), capacity }
    }

    /// A `count` above the capacity takes all of it, so that its command runs alone.
    async fn acquire(&self, count: u32) -> SemaphorePermit<'_> {
        let permit = self.semaphore.acquire_many(count.min(self.capacity)).await;
        permit.expect("the semaphore is never closed")
    }
}

/// The most stages of `steps` that can be active at once, counting those that enclose others.
fn count_concurrent_stages(steps: &[Step]) -> u32 {
    let count_pipeline = |step: &Step| step.commands.iter().map(count_command_stages).sum();
    steps.iter().map(count_pipeline).max().unwrap_or(0)
}

fn count_command_stages(command: &Command) -> u32 {
    let bodies = match &command.body {
        Body::Simple => vec![],
        Body::Group(steps) | Body::Subshell(steps) | Body::Test(steps) | Body::Loop(_, steps) => {
            vec![steps]
        }
        Body::If { condition, then, otherwise } => vec![condition, then, otherwise],
    };
    let nested = command.substitutions.iter().chain(bodies);
    1 + nested.map(|steps| count_concurrent_stages(steps)).max().unwrap_or(0)
}
