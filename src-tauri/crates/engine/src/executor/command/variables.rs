//! The environment of a command. Login shells often export keys, so a command that nobody approved
//! gets only the variables named here, and those that the policy selects for its programs.

use std::ffi::OsStr;

use deskmate_policy::Machine;
use deskmate_system::Variables;

/// The user, the language, and how common tools format their output.
const PERSONAL: &str = "HOME USER LOGNAME SHELL PATH TERM TMPDIR TZ LANG LANGUAGE LOCALE_ARCHIVE \
    LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES \
    LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME BLOCKSIZE BLOCK_SIZE TIME_STYLE \
    QUOTING_STYLE MANPATH __CF_USER_TEXT_ENCODING";

/// Where a query finds the desktop session and its services.
const SESSION: &str = "XDG_CACHE_HOME XDG_CONFIG_DIRS XDG_CONFIG_HOME XDG_DATA_DIRS XDG_DATA_HOME \
    XDG_RUNTIME_DIR XDG_STATE_HOME XDG_CURRENT_DESKTOP XDG_SESSION_TYPE DBUS_SESSION_BUS_ADDRESS \
    DOCKER_CONTEXT DOCKER_HOST WSL_DISTRO_NAME";

/// Where a query finds the screen.
const SCREEN: &str = "DISPLAY WAYLAND_DISPLAY XAUTHORITY";

/// Where toolchains live, and which version is chosen.
const TOOLCHAINS: &str = "CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN NVM_DIR NVM_BIN NODE_PATH FNM_DIR \
    VOLTA_HOME PNPM_HOME BUN_INSTALL DENO_DIR COREPACK_HOME GOROOT GOPATH GOMODCACHE JAVA_HOME \
    MAVEN_HOME GRADLE_USER_HOME SDKMAN_DIR ANDROID_HOME DOTNET_ROOT PYENV_ROOT PYENV_VERSION \
    PYTHONPATH VIRTUAL_ENV CONDA_PREFIX RBENV_ROOT RBENV_VERSION GEM_HOME GEM_PATH ASDF_DIR \
    ASDF_DATA_DIR MISE_DATA_DIR HOMEBREW_PREFIX HOMEBREW_CELLAR HOMEBREW_REPOSITORY DEVELOPER_DIR \
    SDKROOT PKG_CONFIG_PATH CC CXX";

pub fn approved(login: &Variables) -> Variables {
    let mut variables = login.clone();
    // With this, sudo would wait on a password dialog that nobody may be there to see.
    variables.remove(OsStr::new("SUDO_ASKPASS"));
    below_a_shell(variables)
}

pub fn unasked(login: &Variables) -> Variables {
    only(login, &[PERSONAL, SESSION, SCREEN, TOOLCHAINS])
}

fn only(login: &Variables, lists: &[&str]) -> Variables {
    let names = lists.iter().flat_map(|list| list.split_whitespace());
    let found = names.filter_map(|name| login.get_key_value(OsStr::new(name)));
    found.map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub fn trusted(login: &Variables) -> Variables {
    // It cannot reach the screen, and without a name for one many programs do without.
    let mut variables = only(login, &[PERSONAL, SESSION, TOOLCHAINS]);
    variables.extend(Machine::select_program_variables(login));
    // Cargo would otherwise retry the network before it tried the crates that it has.
    variables.insert("CARGO_NET_OFFLINE".into(), "true".into());
    below_a_shell(variables)
}

/// A bash that thinks it is the first shell of an ssh session reads `~/.bashrc` all over again.
fn below_a_shell(mut variables: Variables) -> Variables {
    variables.insert("SHLVL".into(), "1".into());
    variables
}

/// Points what must write outside a project at the private temporary folder.
pub fn use_temporary_folder(variables: &mut Variables, folder: &std::path::Path) {
    variables.insert("TMPDIR".into(), folder.into());
    variables.insert("GOCACHE".into(), folder.join("go-build").into());
}
