//! Words the engine's result for a model.

use deskmate_protocol::socket::{Call, CallResult};
use deskmate_protocol::{CommandOutput, Ending, Image, JobId, Outcome, Output, Page, SkillReport};
use serde_json::{Value, json};

use super::answer::{Answer, Status, Text};
use crate::engine::CallError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    Usual,
    /// The engine answers `cancel` with how the job ended. That it was stopped is this tool's success.
    Cancellation,
}

impl Wording {
    pub fn of(call: &Call) -> Self {
        if matches!(call, Call::CancelJob(_)) { Self::Cancellation } else { Self::Usual }
    }

    pub fn answer(self, result: Result<CallResult, CallError>) -> Answer {
        match result.map_or_else(|error| Answer::failure(error.to_string()), of_result) {
            stopped @ Answer { status: Status::Denied, .. } if self == Self::Cancellation => {
                Answer { status: Status::Done, ..stopped }
            }
            other => other,
        }
    }
}

fn of_result(result: CallResult) -> Answer {
    match result {
        CallResult::Outcome(outcome) => of_outcome(outcome),
        CallResult::RepeatedOutcome { outcome, note } => {
            let mut answer = of_outcome(outcome);
            let message = answer.message.map_or_default(|message| format!("\n{message}"));
            answer.message = Some(note + &message);
            answer
        }
        CallResult::PendingApprovals(approvals) => listing(json!({ "approvals": approvals })),
        CallResult::Health(health) => listing(json!(health)),
        CallResult::Skills(skills) => listing(json!(skills)),
        CallResult::CronJobs(jobs) => listing(json!(jobs)),
        CallResult::Accepted(message) => Answer::saying(Status::Done, message),
        CallResult::Progress(_)
        | CallResult::NotStarted
        | CallResult::Status(_)
        | CallResult::Explanation(_)
        | CallResult::Activity(_) => Answer::failure(
            "The engine's answer fits no tool. Ask the user to restart Deskmate.".to_owned(),
        ),
    }
}

fn of_outcome(outcome: Outcome) -> Answer {
    match outcome {
        Outcome::Done(Output::Page(page)) => of_page(page),
        Outcome::Done(Output::Images(images)) => of_images(images),
        Outcome::Done(Output::Written { path, bytes }) => {
            Answer::saying(Status::Done, format!("Saved {path} ({bytes} bytes)."))
                .with("path", path)
                .with("bytes", bytes)
        }
        Outcome::Done(Output::Command(output)) => of_command(output),
        Outcome::Done(Output::Skill(report)) => of_skill(report),
        Outcome::Done(Output::Note(message)) => Answer::saying(Status::Done, message),
        Outcome::Denied(message) => Answer::saying(Status::Denied, message),
        Outcome::Expired(message) => Answer::saying(Status::TimedOut, message),
        Outcome::Failed(message) => Answer::saying(Status::Failed, message),
        Outcome::AwaitingApproval(job) => unfinished(
            Status::AwaitingApproval,
            "awaiting_approval: the user has not answered",
            job,
        ),
        Outcome::Running(job) => unfinished(Status::Running, "running: it has not finished", job),
    }
}

fn unfinished(status: Status, state: &str, job: JobId) -> Answer {
    let message = format!(
        "Status {state} yet. Call wait with job \"{job}\" for the result, or cancel to stop."
    );
    Answer::saying(status, message).with("job", job.0)
}

fn of_page(Page { content, next_offset, note }: Page) -> Answer {
    let more = next_offset.map(|line| format!("There is more: next_offset is {line}."));
    let notes: Vec<String> = note.into_iter().chain(more).collect();
    let message = (!notes.is_empty()).then(|| notes.join(" "));
    Answer { message, text: Text::AlsoAs("content", content), ..Answer::default() }
        .with("next_offset", next_offset)
}

fn of_images(images: Vec<Image>) -> Answer {
    let summary =
        |image: &Image| json!({ "media_type": image.media_type, "bytes": image.data.len() });
    let summaries: Value = images.iter().map(summary).collect();
    let message = format!("Images attached: {}.", images.len());
    Answer { images, ..Answer::saying(Status::Done, message) }.with("images", summaries)
}

fn of_command(output: CommandOutput) -> Answer {
    let status = match output.ending {
        Ending::Exited => Status::Done,
        Ending::TimedOut => Status::TimedOut,
        Ending::Stopped => Status::Denied,
    };
    let mut text = String::new();
    for (label, stream) in [("", &output.stdout), ("[stderr]\n", &output.stderr)] {
        if !stream.is_empty() {
            text.extend([label, stream, if stream.ends_with('\n') { "" } else { "\n" }]);
        }
    }
    text += &format!("[exit code {}]", output.exit_code);
    Answer { status, message: output.note, ..Answer::showing(text) }
        .with("stdout", output.stdout)
        .with("stderr", output.stderr)
        .with("exit_code", output.exit_code)
        .with("stdout_file", output.stdout_file.as_deref().map(|file| file.to_string_lossy()))
        .with("stderr_file", output.stderr_file.as_deref().map(|file| file.to_string_lossy()))
}

fn of_skill(report: SkillReport) -> Answer {
    let verdict = |succeeded| if succeeded { "succeeded" } else { "failed" };
    let mut text = format!("The skill {} {}.", report.name, verdict(report.succeeded));
    for (number, step) in (1..).zip(&report.steps) {
        let verdict = verdict(step.succeeded);
        text += &format!("\n\nStep {number} {verdict}: {}\n{}", step.step, step.output);
    }
    let status = if report.succeeded { Status::Done } else { Status::Failed };
    Answer { status, text: Text::Own(text), ..listing(json!(report)) }
}

fn listing(object: Value) -> Answer {
    let text = object.to_string();
    let Value::Object(fields) = object else { return Answer::showing(text) };
    Answer { fields: fields.into_iter().collect(), ..Answer::showing(text) }
}
