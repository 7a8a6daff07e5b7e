//! Runs a script's steps in order. Each command passes the gate, and each prompt goes to an agent
//! whose own calls pass it.

use anyhow::Context;
use deskmate_protocol::{
    Action, CommandOutput, Conversation, ConversationToken, Ending, Errand, Event, Outcome, Output,
    SkillReport, StepReport,
};
use futures_util::future::BoxFuture;

use super::script::{Script, Single, Task, Work};
use crate::Engine;
use crate::gate::Request;

/// The steps share one result, but each may keep this much of its output.
const MIN_OUTPUT_BYTES: usize = 400;

struct Run<'a> {
    engine: &'a Engine,
    request: &'a Request,
    total: usize,
    reports: Vec<StepReport>,
}

impl Engine {
    pub(crate) async fn run_script(&self, script: Script, request: &Request) -> SkillReport {
        let mut run =
            Run { engine: self, request, total: script.singles().len(), reports: Vec::new() };
        let succeeded = run.tasks(&script.tasks).await;
        SkillReport { name: script.name, succeeded, steps: run.reports }
    }

    /// What an action printed, as `Err` if it failed.
    pub(crate) async fn act_for_text(
        &self,
        request: &Request,
        action: Action,
    ) -> Result<String, String> {
        let (succeeded, text) = match self.pass_gate(request, action).await {
            Outcome::Done(Output::Command(output)) => {
                (output.exit_code == 0 && output.ending == Ending::Exited, printed(&output))
            }
            Outcome::Done(Output::Skill(report)) => {
                let step = |step: &StepReport| {
                    format!(
                        "{} {}\n{}",
                        if step.succeeded { "✓" } else { "✗" },
                        step.step,
                        step.output
                    )
                };
                (report.succeeded, report.steps.iter().map(step).collect::<Vec<_>>().join("\n"))
            }
            Outcome::Denied(reason) | Outcome::Expired(reason) | Outcome::Failed(reason) => {
                (false, reason)
            }
            Outcome::Done(_) | Outcome::AwaitingApproval(_) | Outcome::Running(_) => {
                (false, "Its outcome is unknown.".to_owned())
            }
        };
        if succeeded { Ok(text) } else { Err(text) }
    }

    /// The agent's calls come in by the socket, so they never have the request's authority.
    pub(crate) async fn ask_agent(&self, request: &Request, text: &str) -> anyhow::Result<String> {
        const TOO_MANY: &str = "Too many skills are already waiting on an agent. Check that this one does not start itself.";
        let turn = (!request.for_a_person).then(|| self.skills.prompts_for_models.try_acquire());
        let _turn = turn.transpose().ok().context(TOO_MANY)?;
        let ask = |conversation| {
            self.events
                .errand(Errand::Prompt { conversation, text: text.to_owned() }, &request.stop)
        };
        let caller = &request.caller;
        // In a chat's own conversation the gateway knows which agent to ask, and `/stop` reaches it.
        if caller.is_own_agent() {
            return ask(caller.conversation.token.clone()).await;
        }
        let token = ConversationToken::random();
        self.enter(Conversation {
            token: token.clone(),
            requester: format!("An agent, for {}", caller.requester),
            grantee: caller.grantee.clone(),
            standing: caller.standing,
            folder: Some(caller.tools.working_dir.clone()),
            result_bytes: None,
        })?;
        let answer = ask(token.clone()).await;
        self.end(token).await;
        answer
    }
}

impl Run<'_> {
    /// True if every one succeeded. Boxed, since skills nest and the gate leads back here.
    fn tasks<'a>(&'a mut self, tasks: &'a [Task]) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let mut all_succeeded = true;
            for task in tasks {
                if self.request.stop.is_cancelled() {
                    return false;
                }
                let succeeded = match &task.work {
                    Work::Single(single) => self.single(single).await,
                    Work::Nested(tasks) => self.tasks(tasks).await,
                };
                all_succeeded &= succeeded;
                if !succeeded && !task.continue_on_error {
                    break;
                }
            }
            all_succeeded
        })
    }

    async fn single(&mut self, single: &Single) -> bool {
        let (engine, request) = (self.engine, self.request);
        engine.events.send(Event::SkillStep {
            conversation: request.caller.conversation.token.clone(),
            number: self.reports.len() as u32 + 1,
            total: self.total as u32,
            step: single.text().to_owned(),
        });
        let result = match single {
            Single::Command { text, timeout_ms } => {
                let action = Action::Bash {
                    command: text.clone(),
                    timeout_ms: *timeout_ms,
                    full_access: false,
                };
                engine.act_for_text(request, action).await
            }
            Single::Prompt(text) => {
                engine.ask_agent(request, text).await.map_err(|error| error.to_string())
            }
        };
        let succeeded = result.is_ok();
        let (Ok(output) | Err(output)) = &result;
        let output = tail(output, (request.caller.page_bytes / self.total).max(MIN_OUTPUT_BYTES));
        self.reports.push(StepReport { step: single.text().to_owned(), succeeded, output });
        succeeded
    }
}

fn printed(output: &CommandOutput) -> String {
    let ending = match (output.ending, output.exit_code) {
        (Ending::Exited, 0) => String::new(),
        (Ending::Exited, code) => format!("It ended with exit code {code}."),
        (Ending::TimedOut, _) => "It timed out. Give it a larger \"timeoutMs\".".to_owned(),
        (Ending::Stopped, _) => "It was stopped.".to_owned(),
    };
    let note =
        output.note.as_deref().filter(|_| output.ending == Ending::Exited).unwrap_or_default();
    let parts =
        [&output.stdout, &output.stderr, note, &ending].map(|part| part.trim_end_matches('\n'));
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The end of an output says how it went, so that is the part kept.
pub fn tail(text: &str, bytes: usize) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(bytes)) {
        0 => text.to_owned(),
        start => format!("[The first {start} bytes are left out.]\n{}", &text[start..]),
    }
}
