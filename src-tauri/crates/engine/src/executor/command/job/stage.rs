//! Starts one program of a checked script, with its fence and its masks.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use deskmate_policy::{Confinement, Fence, Input, Stage, Sweep, Task};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::sync::CancellationToken;

use super::streams::open;
use super::{Job, UNCONFINED};
use crate::blocking::blocking;
use crate::executor::command::child::Program;
use crate::executor::command::reads::{Invocation, ReadPlan, ReadRequest};
use crate::executor::command::variables;
use crate::secrets::{Masker, SecretValues, Source};

const MAX_XARGS_INPUT_BYTES: u64 = 32 << 20;

impl Job<'_> {
    pub(super) async fn run_stage(
        &self,
        stage: &Stage,
        fence: &Arc<Fence>,
        streams: [BorrowedFd<'_>; 3],
    ) -> anyhow::Result<i32> {
        let Task::Program { path, argv, variables, confinement } = &stage.task else {
            bail!("This part of the command has no program to run.")
        };
        let mut allowed = variables::unasked(self.login);
        allowed.extend(variables.iter().cloned());
        let mut program = Program::new(path, argv.clone(), allowed, &stage.folder);
        match confinement {
            Confinement::Fenced => return self.run_fenced(program, stage, fence, streams).await,
            Confinement::Offline => {
                self.runner.sandbox().await.keep_offline(&mut program).context(UNCONFINED)?
            }
            Confinement::Unconfined => {}
        }
        self.run_program(program, streams).await
    }

    /// Masks `input` for a command that could print it in another form. A relay reads ahead, so no
    /// other command may share `input`.
    pub(super) fn mask_input(
        &self,
        stage: &Stage,
        input: BorrowedFd<'_>,
    ) -> io::Result<Option<OwnedFd>> {
        let transforms = match &stage.task {
            Task::Program { argv, confinement: Confinement::Fenced, .. } => {
                Invocation::new(argv).transforms_input()
            }
            Task::Enter { .. } => true,
            Task::Program { .. } | Task::Known { .. } | Task::Leave(..) => false,
        };
        let Some(masker) = self.launch.masker else { return Ok(None) };
        // In `{ head -1; sort; } < file`, `head` seeks back, which a pipe would not allow.
        if let Some(Input::File(path)) = &stage.input {
            return blocking(|| {
                let mut values = SecretValues::default();
                path.parent().into_iter().for_each(|directory| values.add_project(directory));
                masker.add_values(values);
                let contents = masker.learn_file(path).filter(|_| transforms);
                let Some(contents) = contents else { return Ok(None) };
                let mut copy = tempfile::tempfile()?;
                copy.write_all(&masker.mask_from(&contents, 0))?;
                copy.rewind().map(|()| Some(copy.into()))
            });
        }
        if !transforms {
            return Ok(None);
        }
        let (reader, writer) = io::pipe()?;
        spawn_relay(masker, input.try_clone_to_owned()?, writer.into(), Source::Other);
        Ok(Some(reader.into()))
    }

    async fn run_fenced(
        &self,
        mut program: Program,
        stage: &Stage,
        fence: &Arc<Fence>,
        [input, output, errors]: [BorrowedFd<'_>; 3],
    ) -> anyhow::Result<i32> {
        let argv = std::mem::take(&mut program.argv);
        let invocation = Invocation::new(&argv);
        let (source, verifies_checksums) =
            (invocation.get_git_source(), invocation.verifies_checksums());
        let is_fed = invocation.is_one_of("xargs") && stage.sweeps.contains(&Sweep::Anywhere);
        let xargs_input = if is_fed { Some(read_xargs_input(input).await?) } else { None };
        let fence =
            self.runner.hard_links.tighten(fence, &stage.sweeps, None, &stage.folder).await?;
        let plan = plan_reads(ReadRequest {
            argv,
            directory: stage.folder.clone(),
            sweeps: stage.sweeps.clone(),
            xargs_input,
            fence,
            masker: self.launch.masker.cloned(),
            copies_directory: self.launch.outputs.to_owned(),
        });
        let ReadPlan { argv, fence, xargs_input, skipped_paths, masked_copies } = plan.await?;
        self.skipped.lock().paths.extend(skipped_paths);
        for (operand, copy) in &masked_copies {
            let names = (copy.path().display().to_string(), operand.display().to_string());
            self.skipped.lock().replaced_operands.push(names);
        }
        program.argv = argv;
        let _scratch =
            self.runner.sandbox().await.fence(&mut program, &fence).context(UNCONFINED)?;

        let replayed = xargs_input.map(|text| open(&Input::Text(text))).transpose()?;
        let input = replayed.as_ref().map_or(input, AsFd::as_fd);
        let exit_code = match self.launch.masker.zip(source) {
            Some((masker, source)) => {
                let (reader, writer) = io::pipe()?;
                let relay =
                    spawn_relay(masker, reader.into(), output.try_clone_to_owned()?, source);
                let exit_code = self.run_program(program, [input, writer.as_fd(), errors]).await?;
                drop(writer);
                relay.await.map(|()| exit_code)?
            }
            None => self.run_program(program, [input, output, errors]).await?,
        };
        self.skipped.lock().has_unknown_paths |= verifies_checksums && exit_code != 0;
        Ok(exit_code)
    }
}

/// Dropping the future ends a scan.
async fn plan_reads(request: ReadRequest) -> anyhow::Result<ReadPlan> {
    let stop = CancellationToken::new();
    if request.sweeps.is_empty() {
        return Ok(blocking(|| request.plan_reads(&stop))?);
    }
    let _stop_on_drop = stop.clone().drop_guard();
    Ok(spawn_blocking(move || request.plan_reads(&stop)).await??)
}

async fn read_xargs_input(input: BorrowedFd<'_>) -> anyhow::Result<Vec<u8>> {
    let mut input = File::from(input.try_clone_to_owned()?).take(MAX_XARGS_INPUT_BYTES + 1);
    let mut text = Vec::new();
    let text = spawn_blocking(move || input.read_to_end(&mut text).map(|_| text)).await??;
    ensure!(
        text.len() as u64 <= MAX_XARGS_INPUT_BYTES,
        "The input of xargs is over 32 MiB, which is too many paths to check. Narrow the list, or \
         run the command with full_access, which asks the user."
    );
    Ok(text)
}

/// Ends when either side closes, which then closes the other as a plain pipe would.
fn spawn_relay(
    masker: &Arc<Masker>,
    reader: OwnedFd,
    writer: OwnedFd,
    source: Source,
) -> JoinHandle<()> {
    let masker = masker.clone();
    spawn_blocking(move || drop(masker.mask_stream(File::from(reader), File::from(writer), source)))
}
