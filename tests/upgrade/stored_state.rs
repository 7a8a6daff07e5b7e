//! What a user still has after an upgrade. `generator.rs` has the scenario that wrote the state.

use deskmate_harness::home::{Home, Serve};
use deskmate_harness::telegram::{OWNER, Telegram};

use crate::fixture::{create_padding, for_each_release};
use crate::generator::{ALWAYS_COMMAND, LAST_COMMAND, list_job_history};

fn start_bot(home: Home) -> (Serve, Home, Telegram) {
    let telegram = Telegram::start();
    telegram.set_last_id(1000);
    let home = telegram.configure(home.with_signed_out_agents());
    (home.serve(), home, telegram)
}

#[test]
fn activity_lists_every_entry_and_appends_after_them() {
    for_each_release(|home, fixture| {
        let serve = home.serve();
        let activity = home.activity();
        assert_eq!(activity, fixture.expected_activity);
        assert_eq!(activity[0]["subject"], LAST_COMMAND);
        assert_eq!(activity[0]["state"], "done");

        home.mcp().bash("echo upgraded").done();
        serve.crash();
        let activity = home.activity();
        assert_eq!(activity[0]["subject"], "echo upgraded");
        assert_eq!(activity[1..], fixture.expected_activity);
    });
}

#[test]
fn undo_reverts_each_change_in_reverse_order() {
    for_each_release(|home, _| {
        let undo_change = || {
            let output = home.run(&["undo"]);
            assert!(output.status.success(), "{output:?}");
        };
        undo_change();
        let large_content = home.read("app/large.txt").replace(&create_padding(), "padding");
        assert_eq!(large_content, "padding\nold line\nlast line\n");
        assert!(home.path("app/new").exists());
        undo_change();
        assert!(!home.path("app/new").exists());
        assert_eq!(home.read("app/notes.txt"), "two\n");
        undo_change();
        assert_eq!(home.read("app/notes.txt"), "café one\r\n");
        assert!(String::from_utf8_lossy(&home.run(&["undo"]).stderr).contains("nothing to undo"));
    });
}

#[test]
fn grants_apply_without_approval_and_keep_their_scope() {
    for_each_release(|home, _| {
        let (_serve, mut mcp) = (home.serve(), home.mcp());
        mcp.bash(ALWAYS_COMMAND).done();
        assert!(home.path("tools/built").exists());
        mcp.bash("cd tools && touch other").refused("needs approval");
        mcp.write("app/trusted.txt", "text").done();
        mcp.write("tools/untrusted.txt", "text").refused("needs approval");
    });
}

#[test]
fn the_undelivered_answer_is_sent_once_with_its_formatting() {
    for_each_release(|home, _| {
        let (_serve, _home, telegram) = start_bot(home);
        let owner = telegram.user(OWNER);
        let answer = owner.expect("The undelivered answer");
        assert_eq!(answer.entities[0]["type"], "bold");
        owner.say("/status");
        owner.expect("This chat:");
        let messages = owner.messages();
        assert_eq!(messages.iter().filter(|it| it.text == answer.text).count(), 1, "{messages:?}");
        let first_poll = &telegram.calls("getUpdates")[0].parameters;
        assert!(first_poll["offset"].as_i64() > Some(1), "the cursor is lost: {first_poll}");
    });
}

#[test]
fn chat_sessions_keep_their_titles_and_working_directories() {
    for_each_release(|home, _| {
        let (_serve, _home, telegram) = start_bot(home);
        let owner = telegram.user(OWNER);
        let assert_working_directory = |expected: &str| {
            owner.say("/status");
            let status = owner.expect("This chat:").text;
            assert!(status.contains(expected), "expected {expected:?} in {status}");
        };
        assert_working_directory("/app");
        owner.say("/resume");
        owner.tap(&owner.expect_button("first session"), "first session");
        owner.expect("Back in");
        assert_working_directory("/tools");
        // A session is listed only if it still has the agent's session id.
        owner.say("/resume");
        owner.expect_button("second session");
    });
}

#[test]
fn job_history_lists_every_run() {
    for_each_release(|home, fixture| {
        let history = list_job_history(&home);
        assert_eq!(history, fixture.expected_job_history);
        assert_eq!(history["backup"][0]["result"], "succeeded");
        assert_eq!(history["broken"][0]["result"], "failed");
    });
}
