//! Version 1 of the Agent Client Protocol, which Gemini CLI, OpenCode and users' own agents speak.

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempPath;

use super::failure::Failure;
use super::process::Process;
use super::rpc::{self, Rpc};
use super::session::{Dialect, Ending};
use super::tools::{self, SERVER};
use super::turn::Turn;
use super::{AgentError, Prompt, ToolServer};

const AUTHENTICATION_REQUIRED: i64 = -32000;

pub struct Acp {
    /// Goes before the first prompt, since the protocol has no place for instructions.
    pub preface: Option<String>,
    /// Kept for as long as the agent may read it.
    pub instructions_file: Option<TempPath>,
    /// Finds a retry in a log line or a thought, since the protocol has no message for one.
    pub retry_in: fn(&str) -> Option<Failure>,
    rpc: Rpc,
    session: String,
    sees_images: bool,
    prompt_id: u64,
    is_cancelled: bool,
}

impl Acp {
    pub async fn open(
        process: &mut Process,
        tools: Option<&ToolServer>,
        resume: Option<&str>,
    ) -> Result<Self, AgentError> {
        let mut rpc = Rpc::default();
        let hello = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": rpc::client_info()});
        let agent = rpc.call(process, "initialize", hello).await?;
        if agent["protocolVersion"] != 1 {
            return Err(AgentError::Unusable(format!(
                "{} does not speak version 1 of the Agent Client Protocol. {}",
                process.cli.title, process.cli.install
            )));
        }
        let abilities = &agent["agentCapabilities"];
        let resume = resume.filter(|_| abilities["loadSession"] == true);
        let session = open_session(&mut rpc, process, tools, resume).await?;
        Ok(Self {
            preface: None,
            instructions_file: None,
            retry_in: |_| None,
            rpc,
            session,
            sees_images: abilities["promptCapabilities"]["image"] == true,
            prompt_id: 0,
            is_cancelled: false,
        })
    }

    pub async fn set_mode(&mut self, process: &mut Process, mode: &str) -> Result<(), AgentError> {
        let params = json!({"sessionId": self.session, "modeId": mode});
        self.rpc.call(process, "session/set_mode", params).await.map(drop)
    }

    /// Tries the protocol's way of setting a model, and then the draft that came before it.
    pub async fn choose_model(
        &mut self,
        process: &mut Process,
        model: &str,
    ) -> Result<(), AgentError> {
        let option = json!({"sessionId": self.session, "configId": "model", "value": model});
        if self.rpc.ask(process, "session/set_config_option", option).await?.is_ok() {
            return Ok(());
        }
        let draft = json!({"sessionId": self.session, "modelId": model});
        self.rpc.ask(process, "session/set_model", draft).await?.map(drop).map_err(|_| {
            AgentError::Unusable(format!(
                "{} cannot use the model {model:?}. Correct or remove the AGENT_MODEL setting.",
                process.cli.title
            ))
        })
    }

    fn update(&self, update: &Value, turn: &mut Turn) {
        let text = update["content"]["text"].as_str().unwrap_or_default();
        let is_over = update["status"] == "completed" || update["status"] == "failed";
        match (update["sessionUpdate"].as_str(), update["title"].as_str()) {
            (Some("agent_message_chunk"), _) => {
                // Gemini CLI starts a message again when its stream breaks.
                if update["_meta"]["reset"] == true {
                    turn.drop_paragraph();
                }
                turn.text(text);
            }
            (Some("agent_thought_chunk"), _) => match (self.retry_in)(text) {
                Some(failure) => turn.retrying(failure),
                None => turn.working(),
            },
            (Some("tool_call" | "tool_call_update"), Some(title)) if !is_over => {
                turn.tool(tools::named_in(title).unwrap_or(title), &update["rawInput"]);
            }
            _ => {}
        }
    }

    /// Deskmate's tools are allowed, since the gate does the asking. Nobody is there to ask about
    /// the agent's own.
    fn permission(&self, request: &Value) -> Value {
        let (call, options) = (&request["params"]["toolCall"], &request["params"]["options"]);
        let wanted = if is_deskmate_call(call) { "allow_once" } else { "reject_once" };
        let option =
            options.as_array().into_iter().flatten().find(|option| option["kind"] == wanted);
        let outcome = match option.filter(|_| !self.is_cancelled) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        json!({"jsonrpc": "2.0", "id": request["id"], "result": {"outcome": outcome}})
    }
}

impl Dialect for Acp {
    fn session(&self) -> &str {
        &self.session
    }

    fn begin(&mut self, process: &Process, prompt: Prompt) {
        let text = |text: String| json!({"type": "text", "text": text});
        let said = Some(as_plain_text(prompt.text)).filter(|said| !said.is_empty());
        let mut blocks = Vec::from_iter(self.preface.take().into_iter().chain(said).map(text));
        blocks.extend(prompt.images.iter().map(|image| match self.sees_images {
            true => {
                let data = BASE64_STANDARD.encode(&image.data);
                json!({"type": "image", "mimeType": image.media_type, "data": data})
            }
            false => text("(The user sent a picture, which you cannot see. Say so.)".to_owned()),
        }));
        let params = json!({"sessionId": self.session, "prompt": blocks});
        self.prompt_id = self.rpc.request(process, "session/prompt", params);
        self.is_cancelled = false;
    }

    fn interrupt(&mut self, process: &Process) {
        self.is_cancelled = true;
        process.send(&rpc::notification("session/cancel", json!({"sessionId": self.session})));
    }

    fn read(&mut self, process: &Process, message: &Value, turn: &mut Turn) -> Option<Ending> {
        match message["method"].as_str() {
            Some("session/update") => self.update(&message["params"]["update"], turn),
            Some("session/request_permission") => process.send(&self.permission(message)),
            _ => rpc::decline(process, message),
        }
        let response = rpc::response(message, self.prompt_id)?;
        Some(response.map_err(rpc::failure).and_then(|result| ending(result, turn)))
    }

    fn retry_in(&self, log: &str) -> Option<Failure> {
        (self.retry_in)(log)
    }
}

/// Loads the session to `resume` if it can, and otherwise begins a new one.
async fn open_session(
    rpc: &mut Rpc,
    process: &mut Process,
    tools: Option<&ToolServer>,
    resume: Option<&str>,
) -> Result<String, AgentError> {
    let servers = Vec::from_iter(tools.map(server));
    let params = json!({"cwd": process.folder.to_string_lossy(), "mcpServers": servers});
    if let Some(session) = resume {
        let mut params = params.clone();
        params["sessionId"] = session.into();
        if rpc.ask(process, "session/load", params).await?.is_ok() {
            return Ok(session.to_owned());
        }
    }
    let created = rpc.ask(process, "session/new", params).await?;
    let created = created.map_err(|error| refusal(process, &error))?;
    Ok(created["sessionId"].as_str().unwrap_or_default().to_owned())
}

fn server(tools: &ToolServer) -> Value {
    let variables =
        tools.variables.iter().map(|(name, value)| json!({"name": name, "value": value}));
    let mut server = tools.entry(variables.collect());
    server["name"] = SERVER.into();
    server
}

fn refusal(process: &Process, error: &Value) -> AgentError {
    let failure = rpc::failure(error);
    match error["code"].as_i64() {
        Some(AUTHENTICATION_REQUIRED) => process.cli.signed_out(&process.redact(&failure.reason)),
        _ => process.explain(&failure),
    }
}

/// Agents run a prompt that starts with one of these signs as a command of their own.
fn as_plain_text(text: String) -> String {
    let start =
        text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    if start.starts_with(['/', '!', '$']) { format!("Message: {text}") } else { text }
}

/// A shell command can be given any title, so the call must be of no built-in kind.
fn is_deskmate_call(call: &Value) -> bool {
    call["kind"].as_str().is_none_or(|kind| kind == "other")
        && (call["title"].as_str().and_then(tools::named_in).is_some()
            || call["_meta"]["gemini-cli"]["mcp"]["server_name"] == SERVER)
}

fn ending(result: &Value, turn: &mut Turn) -> Ending {
    let shortfall = match result["stopReason"].as_str() {
        Some("max_tokens") => "The model ran out of room.",
        Some("max_turn_requests") => "The agent reached its limit of steps.",
        Some("refusal") => "The model refused to go on.",
        Some("cancelled") => "The turn was cancelled.",
        _ => return Ok(()),
    };
    if turn.answer.is_empty() {
        return Err(Failure::new(None, shortfall));
    }
    turn.paragraph();
    turn.text(&format!("({shortfall})"));
    Ok(())
}
