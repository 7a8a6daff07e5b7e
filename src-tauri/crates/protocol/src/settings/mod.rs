//! Settings, converted once from names and values into a checked type.

mod directories;
mod values;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::directories::{TILDES, match_case};
use self::values::Values;
use crate::{Paths, Secret, Standing};

/// Kept in the keychain, redacted in logs, and never inherited by a command.
pub const SECRET_KEYS: [&str; 9] = [
    "TELEGRAM_BOT_TOKEN",
    "TELEGRAM_PROXY",
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "CONTROL_PLANE_API_KEY",
    "MCP_HTTP_SECRET",
    "SIDECAR_KEY",
];

/// May also be set on `deskmate mcp`, and then hold for that client alone.
pub const TOOL_KEYS: [&str; 7] = [
    "WORKING_DIR",
    "LOCAL_BRIDGE_BASE_DIR",
    "LOCAL_BRIDGE_SHELL",
    "LOCAL_BRIDGE_READ_DEFAULT_LINES",
    "LOCAL_BRIDGE_READ_MAX_LINES",
    "LOCAL_BRIDGE_BASH_TIMEOUT_MS",
    "LOCAL_BRIDGE_BASH_MAX_OUTPUT_BYTES",
];

/// The longest that a command may be given: a day.
pub const MAX_TIMEOUT_MS: u64 = 86_400_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Those of [`SECRET_KEYS`] that are set.
    pub secrets: BTreeMap<&'static str, Secret>,
    /// The lines of `.env` that are no setting, which only agent CLIs inherit.
    pub agent_variables: BTreeMap<String, Secret>,
    pub telegram_api_url: Option<String>,
    pub allowed_users: Vec<AllowedUser>,
    pub agent: AgentKind,
    /// The command line of [`AgentKind::Acp`].
    pub agent_command: Option<String>,
    pub agent_model: Option<String>,
    pub bot_name: String,
    pub approvals: Approvals,
    pub approval_timeout: Duration,
    pub allowed_folders: Vec<PathBuf>,
    pub trusted_folders: Vec<PathBuf>,
    /// Protected as well as the usual ones.
    pub protected_folders: Vec<PathBuf>,
    pub tools: ToolSettings,
    pub log_level: LogLevel,
    pub health_interval: Duration,
    pub keep_awake: bool,
    pub tunnel_id: Option<String>,
    /// Opens the MCP endpoint on this loopback port, with or without a tunnel.
    pub mcp_http_port: Option<u16>,
    pub install_mode: InstallMode,
    /// Where `deskmate sidecar` listens.
    pub sidecar_listen: SocketAddr,
    /// Set inside the container: the host and port at which the gateway finds the sidecar.
    pub sidecar_address: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSettings {
    pub working_dir: PathBuf,
    pub shell: PathBuf,
    pub read_default_lines: u64,
    pub read_max_lines: u64,
    pub bash_timeout: Duration,
    pub bash_max_output_bytes: usize,
}

/// One entry of `ALLOWED_USERS`. Either side may be `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedUser {
    pub platform: String,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
    Acp,
}

impl AgentKind {
    /// The values of `AGENT_PROVIDER`.
    pub const NAMES: [(&str, Self); 5] = [
        ("claude-code", Self::ClaudeCode),
        ("codex", Self::Codex),
        ("gemini", Self::Gemini),
        ("opencode", Self::Opencode),
        ("acp", Self::Acp),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approvals {
    /// Nothing asks or is confined.
    Off,
    Usual,
    /// Reads ask too.
    Everything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallMode {
    Native,
    Container,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{key} is {value:?}, but it must be {expected}. Correct or remove it.")]
pub struct SettingError {
    pub key: &'static str,
    pub value: String,
    pub expected: String,
}

impl Settings {
    pub fn parse(values: &BTreeMap<String, String>, paths: &Paths) -> Result<Self, SettingError> {
        let values = Values { values, paths };
        let ask_for_all = values.switch("REQUIRE_APPROVAL_FOR_ALL")?.unwrap_or(false);
        // Where the two switches contradict each other, the stricter one wins.
        let approvals = match (ask_for_all, values.switch("APPROVALS")?) {
            (true, _) => Approvals::Everything,
            (false, Some(false)) => Approvals::Off,
            (false, _) => Approvals::Usual,
        };
        let log_levels = [
            ("debug", LogLevel::Debug),
            ("info", LogLevel::Info),
            ("warn", LogLevel::Warn),
            ("error", LogLevel::Error),
            ("silent", LogLevel::Silent),
        ];
        let modes = [("native", InstallMode::Native), ("container", InstallMode::Container)];
        let approval_secs = values.number("APPROVAL_TIMEOUT_SECS", 1..=86_400)?;
        let health_ms = values.number("HEALTH_CHECK_INTERVAL", 100..=MAX_TIMEOUT_MS)?;
        Ok(Self {
            secrets: SECRET_KEYS
                .into_iter()
                .filter_map(|key| Some((key, Secret::new(values.text(key)?))))
                .collect(),
            agent_variables: BTreeMap::new(),
            telegram_api_url: values.owned("TELEGRAM_API_URL"),
            allowed_users: values.allowed_users()?,
            agent: values
                .one_of("AGENT_PROVIDER", &AgentKind::NAMES)?
                .unwrap_or(AgentKind::ClaudeCode),
            agent_command: values.owned("AGENT_COMMAND"),
            agent_model: values.owned("AGENT_MODEL"),
            bot_name: values.text("BOT_NAME").unwrap_or("Deskmate").to_owned(),
            approvals,
            approval_timeout: Duration::from_secs(approval_secs.unwrap_or(300)),
            allowed_folders: values.folders("ALLOWED_FOLDERS")?,
            trusted_folders: values.folders("TRUSTED_FOLDERS")?,
            protected_folders: values.folders("PROTECTED_FOLDERS")?,
            tools: ToolSettings::usual(&paths.home).overridden(values.values, paths)?,
            log_level: values.one_of("LOG_LEVEL", &log_levels)?.unwrap_or(LogLevel::Info),
            health_interval: Duration::from_millis(health_ms.unwrap_or(30_000)),
            keep_awake: values.switch("KEEP_AWAKE")?.unwrap_or(false),
            tunnel_id: values.owned("CONTROL_PLANE_TUNNEL_ID"),
            mcp_http_port: values.parsed("MCP_HTTP_PORT", "a port number")?,
            install_mode: values.one_of("INSTALL_MODE", &modes)?.unwrap_or(InstallMode::Native),
            sidecar_listen: values
                .parsed("SIDECAR_LISTEN", "an address and port, such as 127.0.0.1:7847")?
                .unwrap_or(SocketAddr::from(([127, 0, 0, 1], 7847))),
            sidecar_address: values.owned("SIDECAR_ADDRESS"),
        })
    }

    pub fn secret(&self, key: &str) -> Option<&Secret> {
        self.secrets.get(key)
    }

    /// The host's half of container mode, where the bot and the agents run elsewhere.
    pub fn leaves_chat_to_a_container(&self) -> bool {
        self.install_mode == InstallMode::Container && self.sidecar_address.is_none()
    }

    /// Takes every secret out of text that is about to be stored or shown.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let names_a_secret =
            |name: &str| ["KEY", "TOKEN", "SECRET", "PASS"].iter().any(|word| name.contains(word));
        let others = self
            .agent_variables
            .iter()
            .filter(|(name, _)| names_a_secret(name))
            .map(|(_, value)| value);
        // Anything shorter is a placeholder, and replacing it would only garble the text.
        let secrets = self
            .secrets
            .values()
            .chain(others)
            .map(Secret::expose)
            .filter(|secret| secret.len() >= 8);
        secrets.fold(text.into(), |text, secret| match text.contains(secret) {
            true => text.replace(secret, "[redacted]").into(),
            false => text,
        })
    }

    /// `None` for a stranger.
    pub fn standing(&self, platform: &str, id: &str) -> Option<Standing> {
        if self.owners(platform).any(|owner| owner == id) {
            return Some(Standing::Owner);
        }
        self.users_on(platform).any(|user| user.id == "*").then_some(Standing::Guest)
    }

    /// The users listed by id, who alone may answer cards.
    pub fn owners(&self, platform: &str) -> impl Iterator<Item = &str> {
        self.users_on(platform).map(|user| user.id.as_str()).filter(|id| *id != "*")
    }

    fn users_on(&self, platform: &str) -> impl Iterator<Item = &AllowedUser> {
        self.allowed_users
            .iter()
            .filter(move |user| user.platform == platform || user.platform == "*")
    }
}

impl ToolSettings {
    fn usual(home: &Path) -> Self {
        Self {
            working_dir: home.to_owned(),
            shell: PathBuf::from("/bin/bash"),
            read_default_lines: 1000,
            read_max_lines: 5000,
            bash_timeout: Duration::from_secs(120),
            bash_max_output_bytes: 100 << 10,
        }
    }

    /// These settings, with any of [`TOOL_KEYS`] in `values` taking their place.
    pub fn overridden(
        &self,
        values: &BTreeMap<String, String>,
        paths: &Paths,
    ) -> Result<Self, SettingError> {
        let values = Values { values, paths };
        let folder = values.folder("WORKING_DIR")?.or(values.folder("LOCAL_BRIDGE_BASE_DIR")?);
        let lines = |key| values.number(key, 1..=10_000_000);
        let timeout_ms = values.number("LOCAL_BRIDGE_BASH_TIMEOUT_MS", 1..=MAX_TIMEOUT_MS)?;
        let output_bytes = values.number("LOCAL_BRIDGE_BASH_MAX_OUTPUT_BYTES", 1..=10 << 20)?;
        Ok(Self {
            working_dir: folder.unwrap_or_else(|| self.working_dir.clone()),
            shell: values
                .parse_program("LOCAL_BRIDGE_SHELL")?
                .unwrap_or_else(|| self.shell.clone()),
            read_default_lines: lines("LOCAL_BRIDGE_READ_DEFAULT_LINES")?
                .unwrap_or(self.read_default_lines),
            read_max_lines: lines("LOCAL_BRIDGE_READ_MAX_LINES")?.unwrap_or(self.read_max_lines),
            bash_timeout: timeout_ms.map_or(self.bash_timeout, Duration::from_millis),
            bash_max_output_bytes: output_bytes
                .map_or(self.bash_max_output_bytes, |bytes| bytes as usize),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Settings, SettingError> {
        let values =
            pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Settings::parse(&values, &Paths::new(Path::new("/home/me"), None, None))
    }

    #[test]
    fn only_users_listed_by_id_are_owners() {
        let users =
            [("ALLOWED_USERS", " Telegram : 1, discord:2,telegram:* "), ("ALLOWED_USER_ID", "3")];
        let settings = parse(&users).unwrap();
        assert_eq!(settings.owners("telegram").collect::<Vec<_>>(), ["1", "3"]);
        assert_eq!(settings.standing("telegram", "2"), Some(Standing::Guest));
        assert_eq!(settings.standing("slack", "1"), None);
        assert_eq!(parse(&[("ALLOWED_USER_ID", "0")]).unwrap().allowed_users, []);
    }

    #[test]
    fn a_bad_value_names_its_key_and_the_choices() {
        let error = parse(&[("AGENT_PROVIDER", "claud")]).unwrap_err().to_string();
        assert!(
            error.contains("AGENT_PROVIDER is \"claud\"") && error.contains("claude-code, codex")
        );
        assert_eq!(parse(&[("APPROVALS", "of")]).unwrap_err().key, "APPROVALS");
    }

    #[test]
    fn the_stricter_approval_switch_wins() {
        let both = parse(&[("APPROVALS", "OFF"), ("REQUIRE_APPROVAL_FOR_ALL", "True")]);
        assert_eq!(both.unwrap().approvals, Approvals::Everything);
        assert_eq!(parse(&[("APPROVALS", " off ")]).unwrap().approvals, Approvals::Off);
    }

    #[test]
    fn folders_start_at_home() {
        let settings =
            parse(&[("TRUSTED_FOLDERS", "~/a::$HOME/b:/c"), ("WORKING_DIR", "")]).unwrap();
        assert_eq!(settings.trusted_folders, ["/home/me/a", "/home/me/b", "/c"].map(PathBuf::from));
        assert_eq!(settings.tools.working_dir, Path::new("/home/me"));
    }
}
