//! Deskmate's entry in Claude Desktop's config. Every other entry stays, and a file that cannot be
//! understood is never written.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use deskmate_protocol::Paths;
use deskmate_system::{Environment, files};
use serde::Serialize;
use serde_json::{Map, Value, json};
use ts_rs::TS;

use super::{SERVER_NAME, find_persistent_program};
use crate::cli_program;

const SERVERS: &str = "mcpServers";
const MAX_BYTES: u64 = 8 << 20;

pub struct ClaudeDesktop {
    file: PathBuf,
    file_name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Connection {
    pub state: ConnectionState,
    /// A sentence, with the cure where there is a fault.
    pub detail: String,
    pub config_file: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ConnectionState {
    /// Claude Desktop has never run here. Deskmate can be added all the same.
    NotInstalled,
    NotConnected,
    Connected,
    /// The entry starts another program, such as an older Deskmate. Adding repairs it.
    Outdated,
    Unreadable,
}

impl ClaudeDesktop {
    pub fn new(paths: &Paths) -> Self {
        let folder = match cfg!(target_os = "macos") {
            true => paths.home.join("Library/Application Support/Claude"),
            false => paths.config.with_file_name("Claude"),
        };
        let file = folder.join("claude_desktop_config.json");
        Self { file_name: paths.shorten(&file), file }
    }

    /// `program` is the `deskmate` that the entry should start.
    fn connection(&self, program: &Path) -> Connection {
        let entry = self.read().map(|config| config.get(SERVERS)?.get(SERVER_NAME).cloned());
        let (state, detail) = match &entry {
            Err(error) => (ConnectionState::Unreadable, &*error.to_string()),
            Ok(Some(entry)) if starts(entry, program) => {
                (ConnectionState::Connected, "Deskmate is in Claude Desktop.")
            }
            Ok(Some(_)) => {
                (ConnectionState::Outdated, "Claude Desktop starts another copy of Deskmate.")
            }
            Ok(None) if self.file.parent().is_some_and(Path::exists) => {
                (ConnectionState::NotConnected, "Deskmate is not in Claude Desktop.")
            }
            Ok(None) => (ConnectionState::NotInstalled, "Claude Desktop was not found."),
        };
        Connection { state, detail: detail.to_owned(), config_file: self.file_name.clone() }
    }

    /// The connection to this installation of Deskmate.
    pub fn inspect_connection(environment: &Environment) -> Connection {
        let program = find_persistent_program(environment).unwrap_or_else(|_| cli_program());
        Self::new(&environment.paths).connection(&program)
    }

    /// An existing entry keeps its other fields, such as `env`. Claude Desktop must then restart.
    pub fn add(&self, program: &Path) -> Result<()> {
        let program = program.to_str().context("Deskmate's path is not valid text. Move it.")?;
        let mut config = self.read()?;
        let entry = &mut config.entry(SERVERS).or_insert(Value::Null)[SERVER_NAME];
        if !entry.is_object() {
            *entry = json!({});
        }
        entry["command"] = json!(program);
        entry["args"] = json!(["mcp"]);
        self.write(&config)
    }

    /// Says whether there was an entry.
    pub fn remove(&self) -> Result<bool> {
        let mut config = self.read()?;
        let servers = config.get_mut(SERVERS).and_then(Value::as_object_mut);
        let removed = servers.and_then(|servers| servers.shift_remove(SERVER_NAME)).is_some();
        if removed {
            self.write(&config)?;
        }
        Ok(removed)
    }

    fn read(&self) -> Result<Map<String, Value>> {
        parse(&self.file).map_err(|cause| {
            anyhow!("Cannot read {} ({cause}), so it was left alone. Correct it.", self.file_name)
        })
    }

    fn write(&self, config: &Map<String, Value>) -> Result<()> {
        let mode = fs::metadata(&self.file).map_or(0o600, |file| file.permissions().mode() & 0o777);
        let text = serde_json::to_string_pretty(config)? + "\n";
        files::replace(&self.file, text.as_bytes(), mode)
            .with_context(|| format!("Cannot save {}", self.file_name))
    }
}

fn parse(file: &Path) -> Result<Map<String, Value>> {
    let metadata = match fs::metadata(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Map::new()),
        metadata => metadata?,
    };
    ensure!(metadata.is_file() && metadata.len() <= MAX_BYTES, "it is not a file of 8 MiB or less");
    let bytes = fs::read(file)?;
    let (text, _, lossy) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!lossy, "it is not UTF-8");
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let Value::Object(config) = serde_json::from_str(&text)? else { bail!("it is not an object") };
    let servers = config.get(SERVERS).unwrap_or(&Value::Null);
    ensure!(servers.is_object() || servers.is_null(), "{SERVERS} is not an object");
    Ok(config)
}

fn starts(entry: &Value, program: &Path) -> bool {
    let command = entry["command"].as_str().and_then(|command| fs::canonicalize(command).ok());
    command.is_some() && command == fs::canonicalize(program).ok()
}
