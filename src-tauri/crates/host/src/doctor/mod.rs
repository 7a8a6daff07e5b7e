//! Checks the whole set-up, with or without a running engine. Each failure names its cure.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use deskmate_gateway::agents::{self, Readiness, Setting};
use deskmate_gateway::check_token;
use deskmate_protocol::socket::{Call, CallResult};
use deskmate_protocol::{Check, Condition, Paths, Settings};
use deskmate_system::Environment;

use crate::config::{Loaded, Store};
use crate::connect::{ClaudeDesktop, ConnectionState};
use crate::service::Service;

pub async fn examine(environment: &Arc<Environment>) -> Vec<Check> {
    let store = Store::new(environment.clone());
    let Loaded { settings, keychain } = match store.load().await {
        Ok(loaded) => loaded,
        Err(error) => {
            let cure = "Correct that first: the other checks depend on it.";
            return vec![Check::bad("Settings", format!("{error:#}"), cure)];
        }
    };
    let (settings, service) = (Arc::new(settings), Service::new(environment.clone()));
    let (agent, telegram, screenshots, service, from_engine) = tokio::join!(
        agent(environment, &settings),
        telegram(environment, &settings),
        screenshots(environment),
        service.check(),
        engine_checks(environment),
    );
    let mut checks = vec![saved_settings(&store, &settings, &environment.paths), keychain];
    checks.extend([agent, telegram, screenshots, service, claude_desktop(environment)]);
    for check in from_engine {
        // A running engine knows what a fresh look does not, such as a second poller.
        match checks.iter_mut().find(|own| own.name == check.name) {
            Some(own) if weight(&check) > weight(own) => *own = check,
            Some(_) => {}
            None => checks.push(check),
        }
    }
    checks
}

fn weight(check: &Check) -> u8 {
    match check.condition {
        Condition::Off => 0,
        Condition::Good => 1,
        Condition::Bad => 2,
    }
}

fn saved_settings(store: &Store, settings: &Settings, paths: &Paths) -> Check {
    const NAME: &str = "Settings";
    let (file, secrets) = (store.file_name(), store.secrets_in_file().unwrap_or_default());
    let mode = fs::metadata(paths.settings_file()).map(|file| file.permissions().mode());
    if !settings.tools.working_dir.is_dir() {
        let folder = settings.tools.working_dir.display();
        let cure = "Create it, or change WORKING_DIR.";
        return Check::bad(NAME, format!("The working folder {folder} does not exist."), cure);
    }
    match mode {
        Err(_) => Check::good(NAME, format!("There is no {file}, so the defaults hold")),
        Ok(_) if secrets.is_empty() => Check::good(NAME, file),
        Ok(mode) if mode & 0o077 == 0 => {
            Check::good(NAME, format!("{file} holds {}, for you alone", secrets.join(", ")))
        }
        Ok(_) => Check::bad(
            NAME,
            format!("{file} holds secrets, and is open to other users."),
            format!("Run `chmod 600 {file}`, or move them to the keychain with `deskmate init`."),
        ),
    }
}

async fn agent(environment: &Arc<Environment>, settings: &Arc<Settings>) -> Check {
    const NAME: &str = "Agent";
    if settings.leaves_chat_to_a_container() {
        return Check::off(NAME, "It runs in the container");
    }
    let mut providers = agents::built_in().into_iter();
    let Some(provider) = providers.find(|provider| provider.name() == settings.agent.name()) else {
        return Check::bad(NAME, "That agent is not built in.", "Change AGENT_PROVIDER.");
    };
    let setting =
        Setting { environment: environment.clone(), settings: settings.clone(), user: None };
    let (fault, cure) = match provider.inspect(&setting).await {
        Readiness::Ready(detail) => return Check::good(NAME, detail),
        Readiness::Missing(cure) => (format!("{} is not installed", provider.title()), cure),
        Readiness::SignedOut(cure) => (format!("{} is not signed in", provider.title()), cure),
    };
    match settings.secret("TELEGRAM_BOT_TOKEN") {
        Some(_) => Check::bad(NAME, format!("{fault}."), cure),
        None => Check::off(NAME, format!("{fault}, and MCP clients do not need it")),
    }
}

async fn telegram(environment: &Arc<Environment>, settings: &Settings) -> Check {
    const NAME: &str = "Telegram";
    if settings.leaves_chat_to_a_container() {
        return Check::off(NAME, "The bot runs in the container");
    }
    let Some(token) = settings.secret("TELEGRAM_BOT_TOKEN") else {
        return Check::off(NAME, "No bot is set up. `deskmate init` adds one.");
    };
    match check_token(environment, settings, token).await {
        Err(cure) => Check::bad(NAME, "The bot token did not work.", cure),
        Ok(bot) if settings.owners("telegram").next().is_none() => Check::bad(
            NAME,
            format!("@{bot} works, but has no owner."),
            "Pair your account in the app, or with `deskmate init`.",
        ),
        Ok(bot) => Check::good(NAME, format!("@{bot}")),
    }
}

async fn screenshots(environment: &Arc<Environment>) -> Check {
    const NAME: &str = "Screenshots";
    let has_display = cfg!(target_os = "macos")
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| environment.get(name).is_some());
    if !has_display {
        return Check::off(
            NAME,
            "This session has no display. Run this on the desktop to try one.",
        );
    }
    match crate::one_shot_for_a_sentence(environment, Call::TryScreenshot).await {
        Ok(captured) => Check::good(NAME, captured),
        Err(cure) => Check::bad(NAME, "A test screenshot failed.", format!("{cure:#}")),
    }
}

fn claude_desktop(environment: &Environment) -> Check {
    const NAME: &str = "Claude Desktop";
    let connection = ClaudeDesktop::inspect_connection(environment);
    match connection.state {
        ConnectionState::Connected => Check::good(NAME, connection.detail),
        ConnectionState::NotInstalled | ConnectionState::NotConnected => {
            Check::off(NAME, connection.detail)
        }
        ConnectionState::Outdated => Check::bad(NAME, connection.detail, "Run `deskmate connect`."),
        ConnectionState::Unreadable => {
            Check::bad(NAME, connection.detail, "Once it is valid JSON, run `deskmate connect`.")
        }
    }
}

/// Confinement, rules, skills, jobs and whatever else the engine watches.
async fn engine_checks(environment: &Arc<Environment>) -> Vec<Check> {
    let cause = match crate::one_shot(environment, Call::Health).await {
        Ok(CallResult::Health(health)) => return health.checks,
        Ok(other) => format!("It gave no health report: {other:?}"),
        Err(error) => format!("{error:#}"),
    };
    vec![Check::bad("Engine", cause, "Read `deskmate logs --stderr`, then run `deskmate restart`.")]
}
