//! The process environment, read once in `main`, and the login shell's, read once when first needed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use deskmate_protocol::Paths;
use deskmate_protocol::settings::SECRET_KEYS;
use tokio::sync::OnceCell;

use crate::login_shell;

pub type Variables = BTreeMap<OsString, OsString>;

pub struct Environment {
    pub paths: Paths,
    /// This process is the `deskmate` program, whatever its file is called.
    pub is_cli: bool,
    variables: Variables,
    login: OnceCell<Variables>,
}

impl Environment {
    pub fn capture() -> io::Result<Self> {
        let mut variables: Variables = std::env::vars_os().collect();
        variables.extend(std::env::home_dir().map(|home| ("HOME".into(), home.into())));
        Self::new(variables)
    }

    pub fn new(variables: Variables) -> io::Result<Self> {
        let path = |name: &str| variables.get(OsStr::new(name)).map(Path::new);
        let home = path("HOME").filter(|home| home.is_absolute()).ok_or_else(|| {
            io::Error::other("HOME is not an absolute path. Set it to your home folder.")
        })?;
        let paths = Paths::new(home, path("XDG_CONFIG_HOME"), path("XDG_STATE_HOME"));
        Ok(Self { paths, is_cli: false, variables, login: OnceCell::new() })
    }

    /// For a process that a client started with a trimmed environment. Looking for the owner's
    /// rules and secrets in the wrong folders would leave the real ones unread and unguarded.
    pub async fn with_login_folders(&self) -> io::Result<Self> {
        let (login, mut variables) = (self.login().await, self.variables.clone());
        for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].map(OsString::from) {
            variables.extend(login.get(&name).map(|value| (name, value.clone())));
        }
        Ok(Self {
            is_cli: self.is_cli,
            login: OnceCell::from(login.clone()),
            ..Self::new(variables)?
        })
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// Every variable that is text, secrets included, for reading settings from.
    pub fn text_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    /// The process's own variables, less Deskmate's secrets.
    pub fn inheritable(&self) -> Variables {
        without_secrets(self.variables.clone())
    }

    /// The login shell's variables, less Deskmate's secrets. Its `PATH` has the login shell's
    /// order, then the directories that only the process has, and no relative entry.
    pub async fn login(&self) -> &Variables {
        let capture = || async {
            let own = self.inheritable();
            let mut login = without_secrets(login_shell::capture(&own, &self.paths.home).await);
            let path = join_search_paths([&login, &own]);
            login.insert("PATH".into(), path);
            login
        };
        self.login.get_or_init(capture).await
    }

    /// Finds a program on the `PATH` of [`Self::login`].
    pub async fn find_program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.login().await.get(OsStr::new("PATH")), &self.paths.home).ok()
    }

    /// One variable of [`Self::login`]. An empty value counts as unset.
    pub async fn get_login_variable(&self, name: &str) -> Option<&str> {
        self.login().await.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }
}

fn without_secrets(mut variables: Variables) -> Variables {
    variables.retain(|name, _| !SECRET_KEYS.iter().any(|key| name == key));
    variables
}

/// A relative entry would let the current folder supply a look-alike program.
fn join_search_paths(sources: [&Variables; 2]) -> OsString {
    let mut folders: Vec<PathBuf> = Vec::new();
    let paths = sources.into_iter().filter_map(|variables| variables.get(OsStr::new("PATH")));
    for folder in paths.flat_map(std::env::split_paths) {
        if folder.is_absolute() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    std::env::join_paths(folders).unwrap_or_default()
}
