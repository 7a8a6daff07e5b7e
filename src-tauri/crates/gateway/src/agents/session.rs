//! Runs turns on a started CLI, whichever dialect of JSON lines it speaks.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::failure::Failure;
use super::process::{Output, Process};
use super::turn::{Retry, Turn};
use super::{Agent, AgentError, Progress, Prompt};

/// How long an interrupted CLI has to end its turn before it is killed.
const STOP_GRACE: Duration = Duration::from_secs(8);

/// One tick of the runtime's timer, in which it notices output that is already in the pipe.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(1);

pub type Ending = Result<(), Failure>;

/// The messages of one protocol.
pub trait Dialect: Send {
    fn session(&self) -> &str;

    fn begin(&mut self, process: &Process, prompt: Prompt);

    fn interrupt(&mut self, process: &Process);

    /// Takes in one message, and says how the turn ended if it is the last.
    fn read(&mut self, process: &Process, message: &Value, turn: &mut Turn) -> Option<Ending>;

    /// Whether `message` shows a turn in progress, for CLIs that can start one without a prompt.
    fn is_turn_output(&self, _message: &Value) -> bool {
        false
    }

    /// A CLI whose tool server failed to start goes on without it, so it must be replaced.
    fn has_tools(&self) -> bool {
        true
    }

    /// The retry that a log line reports, for CLIs that tell of one nowhere else.
    fn retry_in(&self, _log: &str) -> Option<Failure> {
        None
    }
}

pub struct Session {
    process: Process,
    dialect: Box<dyn Dialect>,
    /// Stays set if a turn is abandoned, whose result would otherwise answer the next one.
    is_in_turn: bool,
}

impl Session {
    pub fn new(process: Process, dialect: impl Dialect + 'static) -> Self {
        Self { process, dialect: Box::new(dialect), is_in_turn: false }
    }

    /// Discards the output since the last turn, and interrupts a turn that no prompt started. Its
    /// result would otherwise answer the next prompt.
    async fn discard_pending_output(&mut self) {
        let mut discarded = Turn::new(unbounded_channel().0);
        let draining = async {
            while let Ok(Ok(Some(output))) = timeout(DRAIN_TIMEOUT, self.process.next()).await {
                if let Output::Message(message) = output {
                    let ending = self.dialect.read(&self.process, &message, &mut discarded);
                    self.is_in_turn |= self.dialect.is_turn_output(&message);
                    self.is_in_turn &= ending.is_none();
                }
            }
        };
        let _ = timeout(STOP_GRACE, draining).await;
        if self.is_in_turn {
            self.interrupt(&mut discarded).await;
        }
    }

    /// Takes in one line of output, and says how the turn ended if it has.
    async fn advance(&mut self, turn: &mut Turn) -> Result<Option<Ending>, AgentError> {
        match self.process.next().await? {
            Some(Output::Message(message)) => {
                turn.tell(Progress::Alive);
                let ending = self.dialect.read(&self.process, &message, turn);
                self.is_in_turn = ending.is_none();
                Ok(ending)
            }
            Some(Output::Log(line)) => {
                self.dialect.retry_in(&line).into_iter().for_each(|retry| turn.retrying(retry));
                Ok(None)
            }
            None => Err(self.process.crash().await),
        }
    }

    async fn follow(&mut self, turn: &mut Turn, stop: CancellationToken) -> Result<(), AgentError> {
        loop {
            let retry = turn.retry.clone();
            tokio::select! {
                biased;
                () = stop.cancelled() => return Err(AgentError::Stopped),
                failure = given_up(retry) => return Err(self.process.explain(&failure)),
                ending = self.advance(turn) => if let Some(ending) = ending? {
                    return ending.map_err(|failure| self.process.explain(&failure));
                },
            }
        }
    }

    /// Leaves the CLI either ready for another turn or dead.
    async fn interrupt(&mut self, turn: &mut Turn) {
        self.dialect.interrupt(&self.process);
        let ending = async { while let Ok(None) = self.advance(turn).await {} };
        let _ = timeout(STOP_GRACE, ending).await;
        if self.is_in_turn {
            self.process.end().await;
        }
    }
}

async fn given_up(retry: Option<Retry>) -> Failure {
    let Some(retry) = retry else { return std::future::pending().await };
    sleep_until(retry.deadline).await;
    retry.failure
}

#[async_trait]
impl Agent for Session {
    fn session(&self) -> Option<&str> {
        Some(self.dialect.session())
    }

    fn is_alive(&mut self) -> bool {
        !self.is_in_turn && self.dialect.has_tools() && self.process.is_alive()
    }

    async fn turn(
        &mut self,
        prompt: Prompt,
        progress: UnboundedSender<Progress>,
        stop: CancellationToken,
    ) -> Result<String, AgentError> {
        if stop.is_cancelled() {
            return Err(AgentError::Stopped);
        }
        if self.is_alive() {
            self.discard_pending_output().await;
        }
        if !self.is_alive() {
            return Err(self.process.crash().await);
        }
        self.is_in_turn = true;
        self.dialect.begin(&self.process, prompt);
        let mut turn = Turn::new(progress);
        let result = self.follow(&mut turn, stop).await;
        match &result {
            Err(AgentError::Crashed(_)) => self.process.end().await,
            _ if self.is_in_turn => self.interrupt(&mut turn).await,
            _ => {}
        }
        result.map(|()| turn.answer)
    }

    async fn close(mut self: Box<Self>) {
        self.process.finish().await;
    }
}
