//! Steps through a checked script as bash would. It starts nothing but what the script hands it
//! for each command, and ends the whole script at the first that does not pass.

mod loops;

use std::borrow::Cow;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use deskmate_policy::{Body, Command, Fence, Leave, Script, Shell, Sink, Stage, Step, Task, When};
use futures_util::future::{BoxFuture, try_join_all};

use super::Job;
use super::streams::{collect, open, write};
use crate::blocking::blocking;

const MAX_COMMANDS: usize = 20_000;
/// What a shell gives for a command that it found and could not run.
const NOT_RUN: i32 = 126;
const BROKEN_PIPE: i32 = 128 + libc::SIGPIPE;

/// Why the steps that follow do not run.
enum Stop {
    Left(Leave),
    /// With a sentence that says why.
    Unchecked(String),
    Failed(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// What a command inherits from those around it.
#[derive(Clone, Copy)]
struct Setting<'s> {
    input: BorrowedFd<'s>,
    output: BorrowedFd<'s>,
    errors: BorrowedFd<'s>,
    /// Whether its failure is being tested, so that `set -e` lets it pass.
    is_tested: bool,
    /// Whether `break` has a loop to leave in this shell.
    in_loop: bool,
    /// Whether `input` is a pipe that no other command reads.
    owns_input: bool,
}

struct Stepper<'j, 'a> {
    job: &'j Job<'a>,
    script: &'a Script,
    fence: &'a Arc<Fence>,
    null: BorrowedFd<'j>,
    commands: AtomicUsize,
}

/// Gives the exit code.
pub async fn run<'a>(
    job: &Job<'a>,
    script: &'a Script,
    fence: &'a Arc<Fence>,
) -> anyhow::Result<i32> {
    let [null, output, errors] = job.streams();
    let stepper = Stepper { job, script, fence, null, commands: AtomicUsize::new(0) };
    let mut shell = script.shell.clone();
    let setting = Setting {
        input: null,
        output,
        errors,
        is_tested: false,
        in_loop: false,
        owns_input: false,
    };
    match stepper.chain(&script.steps, &mut shell, setting).await {
        Ok(()) | Err(Stop::Left(_)) => Ok(shell.exit_code),
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Unchecked(why)) => {
            let message = format!(
                "deskmate: The rest did not run. {why} Run it again with the values written \
                 out, or with full_access, which asks the user.\n"
            );
            write(errors, message.as_bytes()).await?;
            Ok(NOT_RUN)
        }
    }
}

impl Stepper<'_, '_> {
    fn chain<'s>(
        &'s self,
        steps: &'s [Step],
        shell: &'s mut Shell,
        setting: Setting<'s>,
    ) -> BoxFuture<'s, Result<(), Stop>> {
        Box::pin(async move {
            for (index, step) in steps.iter().enumerate() {
                let skipped =
                    if shell.exit_code == 0 { When::AfterFailure } else { When::AfterSuccess };
                if step.when == skipped {
                    continue;
                }
                // `!` suspends only a `set -e` that is already in force.
                let is_tested = setting.is_tested
                    || (step.negated && shell.exits_on_failure)
                    || steps.get(index + 1).is_some_and(|next| next.when != When::Always);
                let ending =
                    self.pipeline(&step.commands, shell, Setting { is_tested, ..setting }).await;
                if step.negated && !matches!(ending, Err(Stop::Left(Leave::Exit))) {
                    shell.exit_code = (shell.exit_code == 0).into();
                }
                ending?;
                // In a group, an `if` or a loop, the steps inside have already had their say.
                let counts = !matches!(step.commands.as_slice(), [only]
                    if !matches!(only.body, Body::Simple | Body::Subshell(_) | Body::Test(_)));
                if counts && !step.negated {
                    check_errexit(shell, is_tested)?;
                }
            }
            Ok(())
        })
    }

    /// Each end of a pipe closes as its command ends, so that `yes | head` ends as it should.
    async fn pipeline(
        &self,
        commands: &[Command],
        shell: &mut Shell,
        setting: Setting<'_>,
    ) -> Result<(), Stop> {
        if let [only] = commands {
            return self.command(only, shell, Setting { owns_input: false, ..setting }).await;
        }
        let (mut members, mut previous) = (Vec::new(), None);
        for (index, command) in commands.iter().enumerate() {
            let (next, output) = (index + 1 < commands.len()).then(io::pipe).transpose()?.unzip();
            let (input, mut shell) = (std::mem::replace(&mut previous, next), shell.clone());
            members.push(async move {
                let input = input.as_ref().map_or(setting.input, AsFd::as_fd);
                let output = output.as_ref().map_or(setting.output, AsFd::as_fd);
                let ending = self.command(
                    command,
                    &mut shell,
                    Setting { input, output, in_loop: false, owns_input: index > 0, ..setting },
                );
                contained(ending.await).map(|()| shell.exit_code)
            });
        }
        let mut exit_codes = try_join_all(members).await?.into_iter();
        shell.exit_code = exit_codes.rfind(|it| *it != 0 || !shell.fails_with_pipe).unwrap_or(0);
        Ok(())
    }

    async fn command(
        &self,
        command: &Command,
        shell: &mut Shell,
        outer: Setting<'_>,
    ) -> Result<(), Stop> {
        let stream = |sink: Option<Sink>| {
            sink.map(|sink| match sink {
                Sink::Output => outer.output,
                Sink::Errors => outer.errors,
                Sink::Null => self.null,
            })
        };
        let output = stream(command.stdout).unwrap_or(outer.output);
        let errors = stream(command.stderr).unwrap_or(outer.errors);
        let input_errors = stream(command.input_stderr).unwrap_or(outer.errors);
        let mut outputs = Vec::new();
        for (index, steps) in command.substitutions.iter().enumerate() {
            // Bash redirects a loop before it expands the list, and a simple command after.
            // Only the words of a simple command count as tested along with it.
            let (errors, is_tested) = match command.body {
                _ if command.input_substitutions.contains(&index) => (input_errors, false),
                Body::Simple => (outer.errors, outer.is_tested),
                _ => (errors, false),
            };
            let setting = Setting { errors, is_tested, in_loop: false, ..outer };
            let mut inner = shell.clone();
            outputs.push(if command.is_process_substitution(index) {
                // Unlike `$(…)`, it inherits `set -e` and leaves `$?` as it was.
                self.substitute(steps, &mut inner, setting).await?
            } else {
                inner.exits_on_failure = false;
                let output = self.substitute(steps, &mut inner, setting).await?;
                shell.exit_code = inner.exit_code;
                output
            });
        }
        let stage = self.stage(command, shell, &outputs).await?;
        let redirected = stage.input.as_ref().map(open).transpose()?;
        let input = redirected.as_ref().map_or(outer.input, AsFd::as_fd);
        let owns_input = outer.owns_input || redirected.is_some();
        let masked = if owns_input { self.job.mask_input(&stage, input)? } else { None };
        let input = masked.as_ref().map_or(input, AsFd::as_fd);
        shell.exit_code = match &stage.task {
            Task::Program { .. } => {
                self.job.run_stage(&stage, self.fence, [input, output, errors]).await?
            }
            Task::Known { stderr, exit_code, .. }
                if command.has_input() && stage.input.is_none() =>
            {
                write(input_errors, stderr).await?;
                shell.exit_code = *exit_code;
                // No step inside a compound command has run, so none has obeyed `set -e`.
                return check_errexit(shell, outer.is_tested);
            }
            Task::Known { stdout, stderr, exit_code } => {
                if !(write(output, stdout).await? && write(errors, stderr).await?) {
                    shell.exit_code = BROKEN_PIPE;
                    return Err(Stop::Left(Leave::Exit));
                }
                *exit_code
            }
            Task::Leave(Leave::Break | Leave::Continue, _) if !outer.in_loop => {
                return Err(Stop::Unchecked("`break` or `continue` had no loop to leave.".into()));
            }
            Task::Leave(leave, exit_code) => {
                shell.exit_code = exit_code.unwrap_or(shell.exit_code);
                return Err(Stop::Left(*leave));
            }
            Task::Enter { items } => {
                let setting = Setting { input, output, errors, ..outer };
                return self.enter(&command.body, items, shell, setting).await;
            }
        };
        Ok(())
    }

    async fn stage(
        &self,
        command: &Command,
        shell: &mut Shell,
        outputs: &[Vec<u8>],
    ) -> Result<Cow<'_, Stage>, Stop> {
        if !self.script.is_checked_as_it_runs() {
            return self.script.stage(command, shell, outputs).map_err(Stop::Unchecked);
        }
        if self.commands.fetch_add(1, Ordering::Relaxed) >= MAX_COMMANDS {
            return Err(Stop::Unchecked("Its loops passed 20,000 commands.".to_owned()));
        }
        // A loop that starts no program must still notice a timeout.
        tokio::task::yield_now().await;
        blocking(|| self.script.stage(command, shell, outputs)).map_err(Stop::Unchecked)
    }

    async fn substitute(
        &self,
        steps: &[Step],
        shell: &mut Shell,
        setting: Setting<'_>,
    ) -> Result<Vec<u8>, Stop> {
        let (reader, writer) = io::pipe()?;
        let running = async move {
            contained(self.chain(steps, shell, Setting { output: writer.as_fd(), ..setting }).await)
        };
        let output = tokio::try_join!(running, gather(reader.into()))?.1;
        Ok(match self.job.launch.masker {
            Some(masker) => masker.mask_from(&output, 0),
            None => output,
        })
    }

    async fn enter(
        &self,
        body: &Body,
        items: &[Vec<u8>],
        shell: &mut Shell,
        setting: Setting<'_>,
    ) -> Result<(), Stop> {
        match body {
            Body::Simple => {}
            Body::Group(steps) => self.chain(steps, shell, setting).await?,
            Body::Test(steps) => {
                self.chain(steps, shell, Setting { is_tested: true, ..setting }).await?
            }
            Body::Subshell(steps) => {
                let mut inner = shell.clone();
                contained(
                    self.chain(steps, &mut inner, Setting { in_loop: false, ..setting }).await,
                )?;
                shell.exit_code = inner.exit_code;
            }
            Body::If { condition, then, otherwise } => {
                self.chain(condition, shell, Setting { is_tested: true, ..setting }).await?;
                let branch = if shell.exit_code == 0 { then } else { otherwise };
                self.chain(branch, shell, setting).await?;
                if branch.is_empty() {
                    shell.exit_code = 0;
                }
            }
            Body::Loop(binding, steps) => {
                self.repeat(binding, items, steps, shell, Setting { in_loop: true, ..setting })
                    .await?
            }
        }
        Ok(())
    }
}

/// Ends the shell after a failure under `set -e`, unless `is_tested`.
fn check_errexit(shell: &Shell, is_tested: bool) -> Result<(), Stop> {
    let exits = shell.exits_on_failure && shell.exit_code != 0 && !is_tested;
    if exits { Err(Stop::Left(Leave::Exit)) } else { Ok(()) }
}

/// `exit` leaves no more than the subshell that it is in.
fn contained(ending: Result<(), Stop>) -> Result<(), Stop> {
    ending.or_else(|stop| if matches!(stop, Stop::Left(_)) { Ok(()) } else { Err(stop) })
}

async fn gather(stream: OwnedFd) -> Result<Vec<u8>, Stop> {
    collect(stream).await?.ok_or_else(|| too_much("What a substitution printed"))
}

fn too_much(what: &str) -> Stop {
    Stop::Unchecked(format!("{what} was over 1 MiB."))
}
