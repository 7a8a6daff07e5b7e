//! Agents are found and started with the login shell's variables.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use deskmate_gateway::agents::*;
use deskmate_harness::home::Home;
use deskmate_harness::model::{KEY, Model};

use crate::bench::*;

#[tokio::test]
async fn the_login_shell_chooses_the_program_and_its_variables_but_passes_no_deskmate_secret() {
    let mut bench = Bench::scripted("env > ~/seen; echo \"Refused $SERVICE_TOKEN\" >&2; exit 1");
    let shadowed = bench.home.write("old/claude", "#!/bin/sh\nexit 9\n");
    fs::set_permissions(shadowed, Permissions::from_mode(0o755)).unwrap();
    bench.set("PATH", &format!("{}:/usr/bin:/bin", bench.home.path("old").display()));
    bench.home.write(
        ".bash_profile",
        "export PATH=~/bin:$PATH SERVICE_TOKEN=from-the-profile\n\
         export TELEGRAM_BOT_TOKEN=not-inherited OPENAI_API_KEY=not-inherited",
    );

    let result = ask(&mut bench.start(None).await, "Go").await;

    let Err(AgentError::Crashed(message)) = result else { panic!("{result:?}") };
    assert_holds(&message, &["Refused [redacted]"]);
    let variables = bench.home.read("seen");
    assert_holds(&variables, &["SERVICE_TOKEN=from-the-profile"]);
    assert!(!variables.contains("not-inherited"), "{variables}");
}

/// Bare mode ignores the token, so this also fails on a Claude Code where `--print` implies it.
#[tokio::test]
async fn claude_code_uses_a_subscription_token_though_the_user_has_chosen_bare_mode() {
    let model = Model::start();
    let mut home = Home::new().with_agents(&model);
    home.variables.remove(OsStr::new("ANTHROPIC_API_KEY"));
    let exports = format!("export CLAUDE_CODE_OAUTH_TOKEN={KEY} CLAUDE_CODE_SIMPLE=1");
    home.write(".bash_profile", format!(". ~/.profile\n{exports}"));
    home.write(".claude/settings.json", r#"{"env": {"CLAUDE_CODE_SIMPLE": "1"}}"#);
    let bench = Bench::new("claude-code", home);
    let _engine = bench.home.serve();
    assert_eq!(ask(&mut bench.start(None).await, "Hello").await.unwrap(), "You said: Hello");
}
