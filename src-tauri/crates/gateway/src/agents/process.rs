//! A child that speaks JSON lines, and that outlives neither this value nor the engine.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use deskmate_protocol::Settings;
use deskmate_system::process::kill_tree;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::cli::Cli;
use super::failure::{Failure, with_reason};
use super::{AgentError, Setting};

/// Above the echo of the largest `write`, and of an album of photos.
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_LOG_LINE_BYTES: u64 = 16 << 10;
const TAIL_LINES: usize = 8;

/// How long a child's last words and exit status are waited for once it has begun to go.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Waits for the engine's end of a pipe to close, as it does however the engine dies, and then
/// kills its own process group. Unlike a parent-death signal this works on macOS, covers
/// grandchildren, and is not tied to the thread that started the child.
const GUARD_SCRIPT: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

pub enum Output {
    Message(Value),
    /// A line of stderr, or one of stdout that is not JSON.
    Log(String),
}

pub struct Process {
    pub cli: &'static Cli,
    pub folder: PathBuf,
    settings: Arc<Settings>,
    /// Values of the child's secret variables, which `settings` lacks if the login shell set them.
    secret_values: Vec<String>,
    child: Child,
    guard: Child,
    /// The process group, until it has been killed.
    group: Option<u32>,
    input: mpsc::UnboundedSender<String>,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    logs: mpsc::Receiver<String>,
    tail: Arc<Mutex<VecDeque<String>>>,
}

impl Process {
    pub fn spawn(
        cli: &'static Cli,
        command: Command,
        setting: &Setting,
    ) -> Result<Self, AgentError> {
        Self::try_spawn(cli, command, setting).map_err(|error| {
            AgentError::Unusable(format!("{} could not start: {error}. {}", cli.title, cli.install))
        })
    }

    fn try_spawn(cli: &'static Cli, mut command: Command, setting: &Setting) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
        let (Some(group), Some(stdin), Some(stdout), Some(stderr)) =
            (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("a new child has an id and the pipes that were asked for");
        };
        let guard = spawn_guard(group, setting.user).inspect_err(|_| kill_tree(group))?;
        let (input, queued) = mpsc::unbounded_channel();
        let (logged, logs) = mpsc::channel(256);
        let tail = Arc::default();
        tokio::spawn(write_lines(stdin, queued));
        tokio::spawn(read_logs(stderr, logged, Arc::clone(&tail)));
        let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_LINE_BYTES);
        let (lines, settings) = (FramedRead::new(stdout, codec), setting.settings.clone());
        let folder = command.as_std().get_current_dir().map_or_default(PathBuf::from);
        Ok(Self {
            cli,
            folder,
            settings,
            secret_values: list_secret_values(&command),
            child,
            guard,
            group: Some(group),
            input,
            lines,
            logs,
            tail,
        })
    }

    /// Never waits, so a child that has stopped reading cannot hold up a stop.
    pub fn send(&self, message: &Value) {
        let _ = self.input.send(format!("{message}\n"));
    }

    /// `None` once the child has no more to say. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Output>, AgentError> {
        let line = tokio::select! {
            biased;
            line = self.lines.next() => line,
            Some(line) = self.logs.recv() => return Ok(Some(Output::Log(line))),
            // A grandchild may hold the pipe open after the child has died.
            _ = self.child.wait() => timeout(LAST_WORDS, self.lines.next()).await.unwrap_or(None),
        };
        match line {
            Some(Ok(line)) => Ok(Some(self.parse(&line))),
            Some(Err(_)) => Err(AgentError::Crashed(format!(
                "{} sent a message over the limit of {} MiB and was shut down. Ask for less at a \
                 time.",
                self.cli.title,
                MAX_LINE_BYTES >> 20
            ))),
            None => Ok(None),
        }
    }

    fn parse(&self, line: &Bytes) -> Output {
        match serde_json::from_slice(line) {
            Ok(message @ Value::Object(_)) => Output::Message(message),
            _ => {
                let line = &line[..line.len().min(MAX_LOG_LINE_BYTES as usize)];
                Output::Log(remember(&self.tail, line))
            }
        }
    }

    /// All that a command prints before it ends.
    pub async fn report(mut self) -> Result<String, AgentError> {
        let mut report = String::new();
        let mut stdout = self.lines.get_mut().take(MAX_LINE_BYTES as u64);
        let _ = stdout.read_to_string(&mut report).await;
        let has_failed =
            report.is_empty() && !self.exit_status().await.is_some_and(|status| status.success());
        if has_failed { Err(self.crash().await) } else { Ok(report) }
    }

    /// The next JSON message, for a child that has no business ending yet.
    pub async fn message(&mut self) -> Result<Value, AgentError> {
        loop {
            match self.next().await? {
                Some(Output::Message(message)) => return Ok(message),
                Some(Output::Log(_)) => {}
                None => return Err(self.crash().await),
            }
        }
    }

    /// Says how the child ended, with the last lines that it logged.
    pub async fn crash(&mut self) -> AgentError {
        let status = self.exit_status().await;
        let status = status.map_or("it closed its output".to_owned(), |status| status.to_string());
        let sentence = format!(
            "{} stopped unexpectedly ({status}). Try again; if it keeps happening, update it and \
             run `deskmate doctor`.",
            self.cli.title
        );
        let tail = Vec::from(self.tail.lock().clone()).join("\n");
        AgentError::Crashed(with_reason(sentence, &self.redact(&tail)))
    }

    async fn exit_status(&mut self) -> Option<ExitStatus> {
        let status = timeout(LAST_WORDS, self.child.wait()).await.ok().and_then(Result::ok);
        self.end().await;
        let _ = timeout(LAST_WORDS, async { while self.logs.recv().await.is_some() {} }).await;
        status
    }

    pub fn explain(&self, failure: &Failure) -> AgentError {
        self.cli.failure(failure.status, &self.redact(&failure.reason))
    }

    /// Takes every key out of a CLI's own words, before they are cut short or shown.
    pub fn redact(&self, text: &str) -> String {
        let text = self.settings.redact(text).into_owned();
        self.secret_values.iter().fold(text, |text, value| text.replace(value, "[redacted]"))
    }

    pub fn is_alive(&mut self) -> bool {
        self.group.is_some() && matches!(self.child.try_wait(), Ok(None))
    }

    /// Closes the child's input, so that it can save its session, and then ends it.
    pub async fn finish(&mut self) {
        self.input = mpsc::unbounded_channel().0;
        let _ = timeout(LAST_WORDS, self.child.wait()).await;
        self.end().await;
    }

    /// Kills the whole tree, and returns once the child is gone.
    pub async fn end(&mut self) {
        self.kill();
        let _ = self.child.wait().await;
        let _ = self.guard.wait().await;
    }

    /// The guard is reaped only after this, so the group's number cannot have been reused.
    fn kill(&mut self) {
        if let Some(group) = self.group.take() {
            kill_tree(group);
            drop(self.guard.stdin.take());
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn list_secret_values(command: &Command) -> Vec<String> {
    let variables = command.as_std().get_envs();
    variables
        .filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)))
        .filter(|(name, value)| is_secret_variable(name, value))
        .map(|(_, value)| value.to_owned())
        .collect()
}

/// A `value` of under 8 bytes is a placeholder or a number, as in `MAX_THINKING_TOKENS=1024`.
fn is_secret_variable(name: &str, value: &str) -> bool {
    value.len() >= 8 && ["KEY", "TOKEN", "SECRET", "PASS"].iter().any(|word| name.contains(word))
}

fn spawn_guard(group: u32, user: Option<(u32, u32)>) -> io::Result<Child> {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", GUARD_SCRIPT]).env_clear().current_dir("/").process_group(group as i32);
    if let Some((user, group)) = user {
        guard.uid(user).gid(group);
    }
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

async fn write_lines(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await {
        if stdin.write_all(line.as_bytes()).await.is_err() {
            break;
        }
    }
}

/// Reads on between turns too, so that a full pipe never blocks the child.
async fn read_logs(
    stderr: ChildStderr,
    logs: mpsc::Sender<String>,
    tail: Arc<Mutex<VecDeque<String>>>,
) {
    let mut stderr = BufReader::new(stderr);
    let mut line = Vec::new();
    while let Ok(1..) = (&mut stderr).take(MAX_LOG_LINE_BYTES).read_until(b'\n', &mut line).await {
        let _ = logs.try_send(remember(&tail, &line));
        line.clear();
    }
}

fn remember(tail: &Mutex<VecDeque<String>>, line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line).trim().to_owned();
    // A stack trace would push out the line that says what went wrong.
    if !line.is_empty() && !line.starts_with("at ") {
        let mut tail = tail.lock();
        if tail.len() == TAIL_LINES {
            tail.pop_front();
        }
        tail.push_back(line.clone());
    }
    line
}
