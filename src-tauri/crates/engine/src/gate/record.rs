//! One action's entry in the journal, as it moves through the gate.

use std::path::Path;

use anyhow::Context;
use deskmate_protocol::{Action, ApprovalId, Ending, EntryState, Outcome, Output};

use crate::Engine;
use crate::conversations::Caller;
use crate::journal::Entry;
use crate::load::Counted;

/// Above the longest command that can be run.
const MAX_SUBJECT_BYTES: usize = 1 << 20;
const UNWRITABLE: &str = "Nothing was done, since the journal cannot be written";
const RUN_SKILL: &str = "run_skill";

pub struct Record<'a> {
    engine: &'a Engine,
    entry: Entry,
    /// Counts the action in `Load::running_actions`.
    running: Option<Counted>,
    /// The card to tell how the action ended.
    pub approved_as: Option<ApprovalId>,
}

impl<'a> Record<'a> {
    pub fn of_action(engine: &'a Engine, caller: &Caller, action: &Action) -> Self {
        let (name, subject) = match action {
            Action::Read { path, .. } => ("read", path.as_str()),
            Action::Write { path, .. } => ("write", path.as_str()),
            Action::Edit { path, .. } => ("edit", path.as_str()),
            Action::Bash { command, .. } => ("bash", command.as_str()),
            Action::Screenshot => ("screenshot", "the screen"),
            Action::SendFile { path, .. } => ("send_file", path.as_str()),
            Action::RunSkill { name, .. } => (RUN_SKILL, name.as_str()),
        };
        let subject = &subject[..subject.floor_char_boundary(MAX_SUBJECT_BYTES)];
        let entry = Entry {
            requester: caller.requester.clone(),
            action: name.to_owned(),
            subject: engine.settings().redact(subject).into_owned(),
            folder: caller.tools.working_dir.to_string_lossy().into_owned(),
            decision: "not decided".to_owned(),
            ..Entry::default()
        };
        Self::new(engine, entry)
    }

    pub fn of_undo(engine: &'a Engine, requester: String, path: &Path) -> Self {
        let entry = Entry {
            requester,
            action: "undo".to_owned(),
            subject: path.display().to_string(),
            folder: path.parent().unwrap_or(path).display().to_string(),
            decision: "the owner's own words".to_owned(),
            ..Entry::default()
        };
        Self::new(engine, entry)
    }

    fn new(engine: &'a Engine, entry: Entry) -> Self {
        let mut record = Self { engine, entry, running: None, approved_as: None };
        record.set_running(true);
        record
    }

    /// A skill is not counted, since each of its commands is.
    fn set_running(&mut self, is_running: bool) {
        let count = || self.engine.gauge.count(|load| &mut load.running_actions);
        let is_counted = is_running && self.entry.action != RUN_SKILL;
        self.running = is_counted.then(|| self.running.take().unwrap_or_else(count));
    }

    /// `path` is where the action's own path turned out to lead.
    pub fn decided(&mut self, path: Option<&Path>, decision: String) {
        let settings = self.engine.settings();
        if let Some(path) = path {
            self.entry.subject = settings.redact(&path.to_string_lossy()).into_owned();
        }
        self.entry.decision = settings.redact(&decision).into_owned();
    }

    pub fn refuse(&mut self, decision: &str, reason: String) -> Outcome {
        decision.clone_into(&mut self.entry.decision);
        Outcome::Denied(reason)
    }

    pub fn write(&mut self, state: EntryState) -> anyhow::Result<()> {
        self.set_running(state == EntryState::Running);
        self.engine.journal.write(&mut self.entry, state).context(UNWRITABLE)
    }

    /// Returns what the caller may be told, and how it ended in a few words.
    pub fn close(mut self, mut outcome: Outcome) -> (Outcome, String) {
        let (state, summary) = match &outcome {
            Outcome::Done(output) => summarise(output),
            Outcome::Denied(reason) | Outcome::Expired(reason) => {
                (EntryState::Denied, reason.clone())
            }
            Outcome::Failed(reason) => (EntryState::Failed, reason.clone()),
            Outcome::AwaitingApproval(_) | Outcome::Running(_) => {
                (EntryState::Unknown, "outcome unknown".to_owned())
            }
        };
        tracing::debug!("{} by {}: {summary}", self.entry.action, self.entry.requester);
        self.entry.outcome = self.engine.settings().redact(&summary).into_owned();
        let is_first_record = self.entry.id == 0;
        if let Err(error) = self.engine.journal.close(self.entry, state) {
            tracing::warn!("Cannot journal how an action ended: {error}");
            if is_first_record && !matches!(outcome, Outcome::Denied(_)) {
                outcome = Outcome::Failed(format!("{UNWRITABLE}: {error}"));
            }
        }
        let verdict = if state == EntryState::Done { "Done" } else { "Failed" };
        (outcome, format!("{verdict}: {summary}"))
    }
}

fn summarise(output: &Output) -> (EntryState, String) {
    let state = |succeeded| if succeeded { EntryState::Done } else { EntryState::Failed };
    match output {
        Output::Page(page) => (EntryState::Done, format!("{} bytes read", page.content.len())),
        Output::Images(images) if images.len() == 1 => (EntryState::Done, "1 picture".to_owned()),
        Output::Images(images) => (EntryState::Done, format!("{} pictures", images.len())),
        Output::Written { bytes, .. } => (EntryState::Done, format!("{bytes} bytes written")),
        Output::Command(command) => match command.ending {
            Ending::Exited => {
                (state(command.exit_code == 0), format!("exit code {}", command.exit_code))
            }
            Ending::TimedOut => (EntryState::Failed, "timed out".to_owned()),
            Ending::Stopped => (EntryState::Failed, "stopped".to_owned()),
        },
        Output::Skill(report) => {
            let succeeded = report.steps.iter().filter(|step| step.succeeded).count();
            (
                state(report.succeeded),
                format!("{succeeded} of {} steps succeeded", report.steps.len()),
            )
        }
        Output::Note(sentence) => (EntryState::Done, sentence.clone()),
    }
}
