//! A home with secrets in the locations where people keep them.

use deskmate_harness::home::Home;
use deskmate_harness::mcp::ToolResult;

pub const MASK: &str = "[deskmate:masked]";
/// The value in the project's `.env`. Only that file says that it is a secret.
pub const PROJECT_SECRET: &str = "violet-otter-lantern";
/// Exported by the login shell.
pub const LOGIN_SECRET: &str = "amber-heron-compass";
/// The body of a token that is recognised by its prefix.
pub const TOKEN_BODY: &str = "r7Kq2ZxV9mB4tLw8Ns3YhC6dJf1GpA5eU0iO";
pub const KEY_LINE: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW";

pub fn build_private_key() -> String {
    let label = "OPENSSH PRIVATE KEY";
    format!("-----BEGIN {label}-----\n{KEY_LINE}\n{KEY_LINE}\n-----END {label}-----\n")
}

pub fn create_home() -> Home {
    let home = Home::new();
    home.write(".bash_profile", ". ~/.bashrc\n");
    home.write(
        ".bashrc",
        format!("alias ll='ls -l'\nexport DEPLOY_TOKEN={LOGIN_SECRET}\nGH=ghp_{TOKEN_BODY}\n"),
    );
    home.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    home.write("app/.env", format!("PORT=8080\nAPI_KEY={PROJECT_SECRET}\nSMALL_KEY=pin42\n"));
    home.write("app/.env.example", "API_KEY=\n");
    home.write("app/index.js", "const key = process.env.API_KEY;\n");
    home.write("app/keys/server.pem", build_private_key());
    home.write("app/infra/terraform.tfstate", "{\"KEY\": \"pin42\"}\n");
    let directory = home.path("app");
    home.with("WORKING_DIR", directory)
}

#[track_caller]
pub fn run_setup(home: &Home, script: &str) {
    let mut shell = home.spawnable("/bin/sh");
    assert!(shell.args(["-ec", script]).current_dir(home.path("app")).status().unwrap().success());
}

#[track_caller]
pub fn assert_no_secret(result: &ToolResult, command: &str) {
    let text = result.0.to_string();
    for secret in [PROJECT_SECRET, LOGIN_SECRET, "pin42", &TOKEN_BODY[8..20], &KEY_LINE[20..40]] {
        assert!(!text.contains(secret), "`{command}` printed {secret}: {text}");
    }
}

#[track_caller]
pub fn assert_message_contains(result: &ToolResult, expected_parts: &[&str]) {
    let message = result["message"].as_str().unwrap_or_default();
    assert!(expected_parts.iter().all(|part| message.contains(part)), "{}", result.0);
}
