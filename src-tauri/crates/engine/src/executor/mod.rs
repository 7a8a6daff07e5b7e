//! Carries out what the gate has allowed. Every way in takes one of the gate's permits.

mod command;
mod file;
mod picture;
mod screen;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use bytes::Bytes;
use deskmate_policy::{Plan, ResolvedPath, Sandboxes};
use deskmate_protocol::{Errand, Output};
use deskmate_system::Environment;
use futures_util::future::OptionFuture;

#[cfg(target_os = "linux")]
pub use self::command::enter_sandbox;
use self::command::{Launch, Runner};
pub use self::file::{Change, Expected, NewContent, Place, preview};
use self::file::{Changes, Span};
use self::screen::capture_screens;
use crate::Engine;
use crate::blocking::blocking;
use crate::conversations::Caller;
use crate::gate::{Authority, Permit, Request, UndoPermit};
use crate::secrets::{Masker, MaskerFactory};
use crate::skills::Script;
use crate::store::Store;

/// The most that a Telegram bot may upload.
const MAX_SENT_BYTES: u64 = 50_000_000;

pub enum Effect {
    Read {
        path: ResolvedPath,
        first_line: u64,
        lines: u64,
    },
    Change {
        path: ResolvedPath,
        content: NewContent,
        expected: Expected,
    },
    Command {
        text: String,
        plan: Plan,
        timeout: Duration,
    },
    Screenshot,
    SendFile {
        path: ResolvedPath,
        caption: Option<String>,
    },
    /// Its commands pass the gate again, under this authority.
    Skill {
        script: Script,
        authority: Authority,
    },
}

/// What an effect may do to the machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Reads,
    ChangesAFile,
    Unknown,
}

impl Effect {
    pub fn reach(&self) -> Reach {
        match self {
            Self::Read { .. } | Self::Screenshot | Self::SendFile { .. } => Reach::Reads,
            Self::Command { plan: Plan::Checked { .. }, .. } => Reach::Reads,
            Self::Change { .. } => Reach::ChangesAFile,
            Self::Command { .. } | Self::Skill { .. } => Reach::Unknown,
        }
    }
}

pub struct Executor {
    runner: Runner,
    changes: Changes,
    maskers: MaskerFactory,
    /// Held from choosing the newest change until it is undone.
    pub undoing: tokio::sync::Mutex<()>,
}

impl Executor {
    pub fn open(environment: Arc<Environment>, store: Arc<Store>) -> anyhow::Result<Self> {
        let changes = Changes::open(environment.paths.state.join("undo"), store)?;
        let maskers = MaskerFactory::default();
        Ok(Self { runner: Runner::new(environment), changes, maskers, undoing: Default::default() })
    }

    pub async fn sandboxes(&self) -> Sandboxes {
        self.runner.sandboxes().await
    }

    pub fn newest_change(&self) -> anyhow::Result<Change> {
        self.changes.newest()
    }

    pub async fn undo(&self, permit: UndoPermit) -> anyhow::Result<String> {
        let _turn = self.changes.turn_for(&permit.change().path).await;
        blocking(|| self.changes.undo(permit.change()))
    }

    pub fn prune(&self) {
        self.changes.prune();
    }
}

impl Engine {
    pub(crate) async fn execute(
        &self,
        permit: Permit,
        request: &Request,
    ) -> anyhow::Result<Output> {
        let Request { caller, stop, .. } = request;
        let is_masked = permit.is_masked();
        match permit.into_effect() {
            Effect::Read { path, first_line, lines } => {
                let span = Span { first_line, lines, bytes: caller.page_bytes };
                let masker = is_masked.then(|| self.create_masker(caller, path.parent()));
                let masker = OptionFuture::from(masker).await;
                blocking(|| file::read(&path, span, masker.as_deref(), stop))
            }
            Effect::Change { path, content, expected } => {
                let _turn = self.executor.changes.turn_for(&path).await;
                // Changes that came together have their order now, and can wait for the disk together.
                if request.arrival.has_followers {
                    tokio::task::yield_now().await;
                }
                let bytes = blocking(|| self.executor.changes.apply(&path, &content, expected))?;
                Ok(Output::Written { path: path.display().to_string(), bytes })
            }
            Effect::Command { text, plan, timeout } => {
                let (folder, shell) = (&caller.tools.working_dir, &caller.tools.shell);
                let tail_bytes = caller.tools.bash_max_output_bytes;
                let (text, plan, outputs) = (&text, &plan, &caller.outputs(self.paths()));
                let masker = is_masked.then(|| self.create_masker(caller, None));
                let masker = OptionFuture::from(masker).await;
                let masker = masker.as_ref();
                let launch = Launch {
                    text,
                    plan,
                    folder,
                    shell,
                    timeout,
                    tail_bytes,
                    outputs,
                    masker,
                    stop,
                };
                Ok(Output::Command(self.executor.runner.run(launch).await?))
            }
            Effect::Screenshot => self.screenshot(request).await,
            Effect::SendFile { path, caption } => {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                let data = blocking(|| read_sendable_file(&path))?;
                self.send_to_chat(request, name.clone(), data, caption).await?;
                Ok(Output::Note(format!("Sent {name} to the chat.")))
            }
            Effect::Skill { script, authority } => {
                let steps = Request { authority, ..request.clone() };
                Ok(Output::Skill(Box::pin(self.run_script(script, &steps)).await))
            }
        }
    }

    /// Knows the secrets of the caller's project, and of the one at `directory`.
    pub(crate) async fn create_masker(
        &self,
        caller: &Caller,
        directory: Option<&Path>,
    ) -> Arc<Masker> {
        let login = self.environment.login().await;
        let mut directories = Vec::from_iter(directory);
        directories.push(&caller.tools.working_dir);
        directories.dedup();
        blocking(|| self.executor.maskers.create_masker(&self.settings(), login, &directories))
    }

    async fn screenshot(&self, request: &Request) -> anyhow::Result<Output> {
        let screens = capture_screens(&self.environment).await?;
        if request.for_a_person {
            return Ok(Output::Images(screens));
        }
        for (number, screen) in (1..).zip(&screens).filter(|_| request.caller.is_own_agent()) {
            // The model can use the picture even where there is no chat to show it in.
            if let Err(error) = self
                .send_to_chat(request, format!("screen-{number}.png"), screen.data.clone(), None)
                .await
            {
                tracing::debug!("The screenshot did not reach a chat: {error}");
            }
        }
        let share = picture::MODEL_BYTES / screens.len();
        let fitted = blocking(|| {
            screens.into_iter().map(|screen| picture::fit(screen, share)).collect::<Result<_, _>>()
        });
        Ok(Output::Images(fitted?))
    }

    async fn send_to_chat(
        &self,
        request: &Request,
        name: String,
        data: Bytes,
        caption: Option<String>,
    ) -> anyhow::Result<()> {
        let conversation = request.caller.conversation.token.clone();
        self.events
            .errand(Errand::SendFile { conversation, name, data, caption }, &request.stop)
            .await
            .map(drop)
    }
}

pub fn read_sendable_file(path: &ResolvedPath) -> anyhow::Result<Bytes> {
    let (file, metadata) = Place::open_existing(path)?;
    let too_large = || {
        format!("{} is over the chat's limit of 50 MB. Compress or split it first.", path.display())
    };
    ensure!(metadata.len() <= MAX_SENT_BYTES, too_large());
    let mut data = Vec::with_capacity(metadata.len() as usize);
    file.take(MAX_SENT_BYTES + 1).read_to_end(&mut data)?;
    ensure!(data.len() as u64 <= MAX_SENT_BYTES, too_large());
    Ok(data.into())
}
