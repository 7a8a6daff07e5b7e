//! The facts about one agent CLI, and the command that starts it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use deskmate_protocol::settings::AgentKind;
use tokio::process::Command;

use super::folder::Folder;
use super::{AgentError, Setting};

/// For agents that work with several makers' models.
pub const MODEL_KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"];

/// These describe the gateway's own user, and would mislead an agent that runs as another.
const HOME_VARIABLES: [&str; 6] =
    ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "USER", "LOGNAME"];

pub struct Cli {
    pub kind: AgentKind,
    pub title: &'static str,
    /// What to do when the program is not found.
    pub install: &'static str,
    /// What to do when it is signed out or its key is refused.
    pub sign_in: &'static str,
}

impl Cli {
    pub async fn find(&self, setting: &Setting, program: &str) -> Result<PathBuf, AgentError> {
        let missing = || {
            format!("{} is not installed: `{program}` was not found. {}", self.title, self.install)
        };
        let found = setting.environment.find_program(program).await;
        found.ok_or_else(|| AgentError::Unusable(missing()))
    }

    /// `AGENT_MODEL` belongs to `AGENT_PROVIDER`, and would mean nothing to an agent from /agent.
    pub fn model<'a>(&self, setting: &'a Setting) -> Option<&'a str> {
        setting.settings.agent_model.as_deref().filter(|_| setting.settings.agent == self.kind)
    }

    /// A command that runs `program` in the agent's own directory, with the login shell's
    /// variables and none of Deskmate's secrets but `keys`.
    pub async fn command(
        &self,
        setting: &Setting,
        program: &Path,
        keys: &[&str],
    ) -> Result<Command, AgentError> {
        let mut command = Command::new(program);
        let folder = Folder::open(self, setting)?;
        command.current_dir(&folder.path).env_clear().envs(setting.environment.login().await);
        command.envs(
            setting.settings.agent_variables.iter().map(|(name, value)| (name, value.expose())),
        );
        command.env("PWD", &folder.path).env("PATH", search_path(setting, program).await);
        for key in keys {
            command.envs(setting.settings.secret(key).map(|secret| (key, secret.expose())));
        }
        if let Some((user, group)) = setting.user {
            command.uid(user).gid(group).env("HOME", folder.home_for((user, group))?);
            for name in HOME_VARIABLES {
                command.env_remove(name);
            }
        }
        Ok(command)
    }
}

/// The CLI's own folder comes first, because the `node` that it was installed with lives there.
async fn search_path(setting: &Setting, program: &Path) -> OsString {
    let login = setting.environment.login().await.get(&OsString::from("PATH"));
    let own = program.parent().map(Path::to_owned);
    let folders = own.into_iter().chain(login.into_iter().flat_map(std::env::split_paths));
    std::env::join_paths(folders).unwrap_or_else(|_| login.cloned().unwrap_or_default())
}
