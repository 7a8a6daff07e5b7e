//! OpenCode, over the Agent Client Protocol.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use deskmate_protocol::random_token;
use deskmate_protocol::settings::AgentKind;
use serde_json::{Value, json};
use tokio::process::Command;

use super::acp::Acp;
use super::cli::{Cli, MODEL_KEYS};
use super::driver::Driver;
use super::failure::Failure;
use super::folder::Folder;
use super::process::Process;
use super::session::Session;
use super::tools::{SERVER, TOOL_TIMEOUT_SECS, TOOLS};
use super::{AgentError, Launch, Setting};

const SWITCHES: [&str; 5] = [
    "OPENCODE_PURE",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_AUTOUPDATE",
];

pub struct OpenCode;

#[async_trait]
impl Driver for OpenCode {
    const CLI: &'static Cli = &Cli {
        kind: AgentKind::Opencode,
        title: "OpenCode",
        install: "Install it with `npm install -g --allow-scripts=opencode-ai opencode-ai`, or \
                  choose another agent with /agent or AGENT_PROVIDER.",
        sign_in: "Run `opencode auth login` on the computer, or set a valid API key with \
                  `deskmate init`.",
    };
    const RESULT_BYTES: Option<usize> = None;

    async fn locate(setting: &Setting) -> Result<PathBuf, AgentError> {
        Self::CLI.find(setting, "opencode").await
    }

    async fn account(setting: &Setting) -> Result<String, AgentError> {
        let models = report(setting, &["models"]).await?;
        let makers = models.lines().filter_map(|model| Some(model.split_once('/')?.0));
        let mut makers = Vec::from_iter(makers);
        makers.dedup();
        match makers.is_empty() {
            true => Err(Self::CLI.signed_out("")),
            false => Ok(format!("It has models from {}.", makers.join(", "))),
        }
    }

    async fn open(launch: &Launch) -> Result<Session, AgentError> {
        let setting = &launch.setting;
        let mut command = command(setting).await?;
        let instructions =
            Folder::open(Self::CLI, setting)?.write_instructions(&launch.instructions)?;
        let mut overrides = overrides(&instructions);
        for server in own_servers(setting).await? {
            overrides["mcp"][server] = json!({"enabled": false});
        }
        command.env("OPENCODE_CONFIG_CONTENT", overrides.to_string());
        // It always opens an HTTP API on loopback, which only a password closes to other programs.
        command.env("OPENCODE_SERVER_PASSWORD", random_token());
        command.args(["acp", "--hostname=127.0.0.1", "--print-logs", "--log-level=ERROR"]);

        let mut process = Process::spawn(Self::CLI, command, setting)?;
        let mut acp =
            Acp::open(&mut process, Some(&launch.tools), launch.resume.as_deref()).await?;
        // A loaded session has the agent that it last used, whatever `default_agent` says. After
        // a turn in a terminal, that is one with its own shell.
        acp.set_mode(&mut process, SERVER).await?;
        if let Some(model) = Self::CLI.model(setting) {
            acp.choose_model(&mut process, model).await?;
        }
        (acp.instructions_file, acp.retry_in) = (Some(instructions), retry_in);
        Ok(Session::new(process, acp))
    }
}

async fn command(setting: &Setting) -> Result<Command, AgentError> {
    let program = OpenCode::locate(setting).await?;
    let mut command = OpenCode::CLI.command(setting, &program, &MODEL_KEYS).await?;
    // `OPENCODE_PURE` stops only one of its two plugin loaders. The other looks in this folder.
    command.env("OPENCODE_CONFIG_DIR", Folder::open(OpenCode::CLI, setting)?.path);
    command.envs(SWITCHES.map(|switch| (switch, "1")));
    Ok(command)
}

async fn report(setting: &Setting, arguments: &[&str]) -> Result<String, AgentError> {
    let mut command = command(setting).await?;
    command.args(arguments);
    // The first run of a version sets up its database, and a second one beside it crashes.
    let _alone = Folder::open(OpenCode::CLI, setting)?.lock().await?;
    Process::spawn(OpenCode::CLI, command, setting)?.report().await
}

/// The user's own MCP servers, which can only be turned off by name.
async fn own_servers(setting: &Setting) -> Result<Vec<String>, AgentError> {
    let config: Value =
        serde_json::from_str(&report(setting, &["debug", "config"]).await?).unwrap_or_default();
    Ok(config["mcp"].as_object().into_iter().flat_map(|servers| servers.keys().cloned()).collect())
}

/// The rules are on an agent of our own, because a user's rules for an agent outrank global ones.
fn overrides(instructions: &Path) -> Value {
    let mut permission = json!({"*": "deny"});
    for tool in TOOLS {
        permission[format!("{SERVER}_{tool}")] = json!("allow");
    }
    // Given inline, the instructions would have each `{file:…}` in them replaced by that file.
    let prompt = format!("{{file:{}}}", instructions.display());
    json!({
        "default_agent": SERVER,
        "agent": {
            SERVER: {"mode": "primary", "prompt": prompt, "permission": permission},
            "build": {"disable": true},
            "plan": {"disable": true},
        },
        "experimental": {"continue_loop_on_deny": true, "mcp_timeout": TOOL_TIMEOUT_SECS * 1000},
        "tool_output": {"max_lines": 1_000_000, "max_bytes": 1 << 20},
        "share": "disabled",
        "snapshot": false,
    })
}

/// It logs each failed request. `small` marks those that it makes for a title.
fn retry_in(log: &str) -> Option<Failure> {
    let is_retry = log.contains("stream error") && log.contains("small=false");
    let (_, cause) = log.split_once(" error.error=").filter(|_| is_retry)?;
    Some(Failure::new(None, cause.trim_matches('"').trim_start_matches("AI_APICallError: ")))
}
