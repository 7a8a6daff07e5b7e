//! Claude Code, over its `stream-json` protocol.

use std::path::PathBuf;

use async_trait::async_trait;
use base64::prelude::*;
use deskmate_protocol::random_token;
use deskmate_protocol::settings::AgentKind;
use serde_json::{Value, json};
use tokio::process::Command;

use super::cli::Cli;
use super::driver::Driver;
use super::failure::Failure;
use super::process::Process;
use super::session::{Dialect, Ending, Session};
use super::tools::{SERVER, TOOL_TIMEOUT_SECS};
use super::turn::Turn;
use super::{AgentError, Launch, Prompt, Setting};

const KEY: &str = "ANTHROPIC_API_KEY";
/// The variable behind `--bare`, a mode that ignores a subscription's sign-in. No flag negates it.
const BARE_MODE: &str = "CLAUDE_CODE_SIMPLE";
const TOOL_PREFIX: &str = "mcp__deskmate__";

const FLAGS: [&str; 6] = [
    "--print",
    "--verbose",
    "--include-partial-messages",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--no-chrome",
];

const OPTIONS: [[&str; 2]; 8] = [
    ["--input-format", "stream-json"],
    ["--output-format", "stream-json"],
    ["--permission-prompt-tool", "stdio"],
    ["--permission-mode", "default"],
    // The user's settings say where the model is and how to sign in.
    ["--setting-sources", "user"],
    ["--tools", ""],
    ["--allowedTools", "mcp__deskmate"],
    // Otherwise a resumed session keeps the instructions, and so the folder, that it began with.
    ["--system-prompt-snapshot", "off"],
];

pub struct ClaudeCode;

#[async_trait]
impl Driver for ClaudeCode {
    const CLI: &'static Cli = &Cli {
        kind: AgentKind::ClaudeCode,
        title: "Claude Code",
        install: "Install it with `npm install -g --allow-scripts=@anthropic-ai/claude-code \
                  @anthropic-ai/claude-code`, or choose another agent with /agent or AGENT_PROVIDER.",
        sign_in: "Run `claude auth login` on the computer, or set a valid ANTHROPIC_API_KEY with \
                  `deskmate init`.",
    };
    /// A result of over 50,000 characters, counted as JSON, is swapped for a short preview.
    const RESULT_BYTES: Option<usize> = Some(40_000);

    async fn locate(setting: &Setting) -> Result<PathBuf, AgentError> {
        Self::CLI.find(setting, "claude").await
    }

    async fn account(setting: &Setting) -> Result<String, AgentError> {
        let mut command = command(setting).await?;
        command.args(["auth", "status"]);
        let report = Process::spawn(Self::CLI, command, setting)?.report().await?;
        let status: Value = serde_json::from_str(&report).unwrap_or_default();
        match (status["loggedIn"].as_bool(), status["authMethod"].as_str()) {
            (Some(false), _) => Err(Self::CLI.signed_out("")),
            (_, Some("api_key")) => Ok("It uses an API key.".to_owned()),
            (Some(true), _) => Ok("It is signed in.".to_owned()),
            (None, _) => Ok("It did not say whether it is signed in.".to_owned()),
        }
    }

    async fn open(launch: &Launch) -> Result<Session, AgentError> {
        let mut command = command(&launch.setting).await?;
        command.args(FLAGS).args(OPTIONS.as_flattened());
        command.arg("--settings").arg(overrides().to_string());
        let mut server = launch.tools.by_reference(&mut command);
        server["alwaysLoad"] = json!(true);
        command.arg("--mcp-config").arg(json!({"mcpServers": {SERVER: server}}).to_string());
        command.args(Self::CLI.model(&launch.setting).map(|name| format!("--model={name}")));
        let session = launch.resume.clone().unwrap_or_else(new_session_id);
        let option = if launch.resume.is_some() { "--resume" } else { "--session-id" };
        command.arg(format!("{option}={session}"));

        let mut process = Process::spawn(Self::CLI, command, &launch.setting)?;
        let instructions = [&launch.instructions];
        process.send(&control(json!({"subtype": "initialize", "systemPrompt": instructions})));
        while process.message().await?["type"] != "control_response" {}
        Ok(Session::new(process, StreamJson { session, has_tools: true }))
    }
}

async fn command(setting: &Setting) -> Result<Command, AgentError> {
    let program = ClaudeCode::locate(setting).await?;
    let mut command = ClaudeCode::CLI.command(setting, &program, &[KEY]).await?;
    // An engine that was started from inside Claude Code has this, but its agents are not nested.
    command.env_remove("CLAUDECODE");
    command.env(BARE_MODE, "0");
    Ok(command)
}

/// These outrank the user's own settings, and the variables that those set.
fn overrides() -> Value {
    let tool_timeout_ms = (TOOL_TIMEOUT_SECS * 1000).to_string();
    json!({
        "disableAllHooks": true,
        // A message from another of the user's sessions would start a turn with this chat's grants.
        "crossSessionInbound": "refuse",
        "env": {
            BARE_MODE: "0",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "0",
            "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": tool_timeout_ms,
            "MCP_TOOL_TIMEOUT": tool_timeout_ms,
            "MAX_MCP_OUTPUT_TOKENS": "200000",
        },
    })
}

fn new_session_id() -> String {
    let digits = random_token();
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
}

fn control(request: Value) -> Value {
    let id = random_token();
    json!({"type": "control_request", "request_id": id, "request": request})
}

struct StreamJson {
    session: String,
    has_tools: bool,
}

impl Dialect for StreamJson {
    fn session(&self) -> &str {
        &self.session
    }

    fn has_tools(&self) -> bool {
        self.has_tools
    }

    fn is_turn_output(&self, message: &Value) -> bool {
        message["type"] == "stream_event"
    }

    fn begin(&mut self, process: &Process, prompt: Prompt) {
        let images = prompt.images.iter().map(|image| {
            let data = BASE64_STANDARD.encode(&image.data);
            let source = json!({"type": "base64", "media_type": image.media_type, "data": data});
            json!({"type": "image", "source": source})
        });
        let text = (!prompt.text.is_empty()).then(|| json!({"type": "text", "text": prompt.text}));
        let message = json!({"role": "user", "content": Vec::from_iter(images.chain(text))});
        // Without `client_composed`, a file that the text names after an `@` is read unasked.
        process.send(&json!({"type": "user", "client_composed": true, "message": message}));
    }

    fn interrupt(&mut self, process: &Process) {
        process.send(&control(json!({"subtype": "interrupt"})));
    }

    fn read(&mut self, process: &Process, message: &Value, turn: &mut Turn) -> Option<Ending> {
        match message["type"].as_str()? {
            "stream_event" => stream(&message["event"], turn),
            "assistant" => announce_tools(&message["message"]["content"], turn),
            "control_request" => process.send(&permission(message)),
            "system" if message["subtype"] == "init" => {
                self.has_tools = message["mcp_servers"][0]["status"] != "failed";
            }
            "system" if message["subtype"] == "api_retry" => turn.retrying(Failure::new(
                message["error_status"].as_u64(),
                message["error"].as_str().unwrap_or_default().replace('_', " "),
            )),
            "result" => {
                if let Some(session) = message["session_id"].as_str() {
                    session.clone_into(&mut self.session);
                }
                return Some(ending(message, turn));
            }
            _ => {}
        }
        None
    }
}

fn stream(event: &Value, turn: &mut Turn) {
    match event["type"].as_str() {
        Some("message_start") => turn.paragraph(),
        _ => turn.text(event["delta"]["text"].as_str().unwrap_or_default()),
    }
}

fn announce_tools(content: &Value, turn: &mut Turn) {
    for block in content.as_array().into_iter().flatten() {
        if let Some(name) = block["name"].as_str() {
            turn.tool(name.trim_start_matches(TOOL_PREFIX), &block["input"]);
        }
    }
}

/// An "ask" rule in the user's settings brings even Deskmate's tools here; the gate does the asking.
fn permission(message: &Value) -> Value {
    let request = &message["request"];
    let decision = match request["tool_name"].as_str() {
        Some(name) if name.starts_with(TOOL_PREFIX) => {
            json!({"behavior": "allow", "updatedInput": request["input"]})
        }
        _ => json!({"behavior": "deny", "message": "Use Deskmate's tools."}),
    };
    let response =
        json!({"subtype": "success", "request_id": message["request_id"], "response": decision});
    json!({"type": "control_response", "response": response})
}

/// A failed request also has the subtype "success", so only `is_error` tells.
fn ending(result: &Value, turn: &mut Turn) -> Ending {
    let text = result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default();
    if result["is_error"] == true {
        return Err(Failure::new(result["api_error_status"].as_u64(), text));
    }
    turn.whole_text(text);
    Ok(())
}
