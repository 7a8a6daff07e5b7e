//! The views of the main window.

use deskmate_harness::desktop::Session;
use deskmate_harness::home::{Home, wait_until};
use serde_json::json;

use crate::webdriver::{DOWN, Driver, ENTER, TAB};

const SETTINGS: &str = ".config/deskmate/.env";

#[test]
fn activity_is_live_searchable_and_undoes_a_change() {
    let session = Session::full(Home::new().trusting("app")).set_up();
    let page = Driver::start(&session);
    page.click("Activity");
    page.expect("Nothing has happened yet");

    let mut mcp = session.home.mcp();
    mcp.write("app/first.txt", "hi").done();
    page.expect("app/first.txt");
    for _ in 0..500 {
        mcp.read("app/first.txt").done();
    }
    mcp.bash("echo '<i>last</i>'").done();
    page.expect("echo '<i>last</i>'");
    wait_until("the oldest entry", || {
        page.script("document.querySelector('.entries').scrollTop = 1e6");
        page.text().contains("Write · Test client")
    });
    assert!(page.script("return document.querySelectorAll('.entry').length").as_u64() < Some(50));

    page.fill("Search", "LAST</");
    page.expect_no("first.txt");
    page.expect("echo '<i>last</i>'");
    page.press(&[TAB, DOWN]);
    page.expect("exit code 0");
    page.fill("Search", "no such thing");
    page.expect("Nothing matches");

    page.click("Undo last change");
    wait_until("the file to go", || !session.home.path("app/first.txt").exists());
}

#[test]
fn a_job_is_shown_run_and_paused_and_its_notice_reaches_the_desktop() {
    let session = Session::full(Home::new()).set_up();
    let action = json!({"type": "command", "command": "echo '<all' 'is well>'"});
    let job = json!({"name": "yearly", "schedule": "30 9 1 7 *", "timezone": "Asia/Tokyo", "notify": true, "action": action});
    session
        .home
        .write(".config/deskmate/crons.json", json!({"version": 1, "jobs": [job]}).to_string());
    let page = Driver::start(&session);
    page.click("Jobs");
    page.expect("1 Jul, 09:30");
    page.click("Run now");
    page.expect("Last run: succeeded");
    session.expect_notification("&lt;all is well&gt;");
    page.click("Pause yearly");
    page.expect("Paused");
    assert_eq!(session.home.mcp().call("list_cron_jobs", json!({}))["jobs"][0]["state"], "paused");
}

#[test]
fn settings_apply_at_once_and_a_bad_one_changes_nothing() {
    let session = Session::full(Home::new()).set_up();
    let page = Driver::start(&session);
    page.click("Settings");
    page.click("Approvals");
    page.fill("Seconds to answer", &format!("soon{ENTER}"));
    page.expect("a whole number");
    assert!(!session.home.path(".config/deskmate/.env").exists());

    page.click("Ask before reads too");
    page.expect_switch("Ask before reads too", true);
    page.click("Ask before changes");
    page.click("Keep asking");
    page.expect_no("Turn off all approvals?");
    page.expect_switch("Ask before changes", true);
    assert_eq!(session.home.read(SETTINGS), "REQUIRE_APPROVAL_FOR_ALL=true\n");

    page.click("Ask before changes");
    page.click("Turn off approvals");
    page.expect_switch("Ask before changes", false);
    page.expect_switch("Ask before reads too", false);
    session.home.mcp().write("unasked.txt", "hi").done();
    for (view, expected_text) in [("Grants", "whatever is granted"), ("Health", "APPROVALS=on")] {
        page.click(view);
        page.expect(expected_text);
        page.expect("Approvals are off");
    }
}

#[test]
fn an_overridden_switch_shows_its_saved_value_and_lifting_the_override_needs_confirmation() {
    let session = Session::full(Home::new()).set_up();
    let saved = "APPROVALS=off\nREQUIRE_APPROVAL_FOR_ALL=on\n";
    session.home.write(SETTINGS, saved);
    let page = Driver::start(&session);
    page.click("Settings");
    page.click("Approvals");
    page.expect_switch("Ask before changes", false);
    page.expect("Changes still ask");
    page.click("Ask before reads too");
    page.expect("Turn off all approvals?");
    assert_eq!(session.home.read(SETTINGS), saved);
}

#[test]
fn connections_show_each_client_and_keep_the_tunnel_key() {
    let session = Session::full(Home::new()).set_up();
    let config = ".config/Claude/claude_desktop_config.json";
    session.home.write(config, r#"{"mcpServers": {"other": {"command": "other"}}}"#);
    let page = Driver::start(&session);
    page.click("Connections");
    page.click("Add to Claude Desktop");
    page.click("Remove from Claude Desktop");
    page.expect("is not in Claude Desktop");
    assert!(
        session.home.read(config).contains("other")
            && !session.home.read(config).contains("deskmate")
    );

    page.click("Show snippet");
    page.expect("claude mcp add");
    page.click("Copy");
    page.expect("Copied");
    session.home.mcp().bash("echo hi").done();
    page.expect("Test client");

    page.click("Set up");
    page.fill("Tunnel id", &format!("tunnel_{}", "0".repeat(32)));
    page.fill("Tunnel key", &format!("dummy-tunnel-key{ENTER}"));
    page.expect("tunnel-client");
    assert!(!session.home.read(".config/deskmate/.env").contains("dummy-tunnel-key"));
    page.click("Disconnect");
    page.expect_no("tunnel-client");
}
