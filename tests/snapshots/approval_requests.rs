//! Approval requests as the terminal and Telegram display them.

use chrono::DateTime;
use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::telegram::{OWNER, Telegram};
use serde_json::{Value, json};

use crate::snapshot::assert_snapshot;

fn assert_request_snapshot(name: &str, tool: &str, arguments: Value) {
    let telegram = Telegram::start();
    let home = telegram.configure(Home::new().with_signed_out_agents());
    home.write("app/notes.txt", "one\ntwo\nthree\n");
    home.write("Documents/diary.txt", "private\n");
    let (terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    wait_until("both approvers", || {
        home.json(&["status", "--json"])["approvers"].as_array().unwrap().len() == 2
    });
    mcp.begin(tool, arguments);

    let screen = terminal.card();
    // Log lines, which start with a timestamp, share the terminal.
    let is_log_line = |line: &str| {
        line.split(' ').next().is_some_and(|word| DateTime::parse_from_rfc3339(word).is_ok())
    };
    let request_lines: Vec<_> = screen.lines().filter(|line| !is_log_line(line)).collect();
    let terminal_text = request_lines.join("\n").trim().to_owned();
    let message = telegram.user(OWNER).expect_button("Approve");
    let labels: Vec<_> = message.buttons.iter().map(|(label, _)| label).collect();
    let output = format!(
        "--- terminal\n{terminal_text}\n\n--- Telegram\n{}\n\n--- Telegram buttons\n{labels:#?}",
        message.text
    );
    assert_snapshot(&home, &format!("request_{name}.txt"), &output);
}

#[test]
fn command_request_matches_snapshot() {
    assert_request_snapshot("command", "bash", json!({"command": "cd app && touch built"}));
}

#[test]
fn edit_request_matches_snapshot() {
    let arguments = json!({"path": "app/notes.txt", "old_text": "two", "new_text": "2"});
    assert_request_snapshot("edit", "edit", arguments);
}

#[test]
fn protected_read_request_matches_snapshot() {
    assert_request_snapshot("protected_read", "read", json!({"path": "Documents/diary.txt"}));
}
