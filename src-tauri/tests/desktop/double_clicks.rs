//! A double click acts once, also when its first click replaces the button.

use deskmate_harness::desktop::{POPUP, Session};
use deskmate_harness::home::{Home, wait_for, wait_until};
use deskmate_harness::telegram::{OWNER, TOKEN, Telegram};
use serde_json::json;

use crate::webdriver::Driver;

/// Long enough for the page to render the result of the first click.
const CLICK_INTERVAL_MS: u64 = 200;

/// Counts the clicks that reach a button from now on.
fn start_click_counter(page: &Driver) {
    page.script(
        "window.clickCount = 0;
         document.addEventListener('click', ({target}) => {
             if (target.closest('button')) window.clickCount++;
         }, {capture: true});",
    );
}

#[test]
fn deny_and_approve_keep_their_position_and_answer_one_request() {
    let session = Session::full(Home::new()).set_up();
    let page = Driver::start(&session);
    page.expect("Memory");
    session.home.write("app/kept.txt", "");
    let mut mcp = session.home.mcp();
    let requests = [
        ("write", json!({"path": "a.txt", "content": "line\n".repeat(200)}), "a.txt"),
        ("bash", json!({"command": "cd app && touch stamp"}), "Always"),
        ("screenshot", json!({}), "Take a screenshot"),
    ];
    let mut calls = Vec::new();
    for (index, (tool, arguments, _)) in requests.iter().enumerate() {
        calls.push(mcp.begin(tool, arguments.clone()));
        wait_until("the request to be queued", || {
            session.home.json(&["status", "--json"])["pending_approvals"] == index + 1
        });
    }
    page.turn_to(POPUP);
    let positions = ["Deny", "Approve"].map(|name| page.locate_button(name));
    start_click_counter(&page);
    for (index, (call, (_, _, expected_text))) in calls.into_iter().zip(requests).enumerate() {
        page.expect(expected_text);
        assert_eq!(["Deny", "Approve"].map(|name| page.locate_button(name)), positions);
        assert_eq!(page.script("return window.clickCount"), index);
        match index {
            2 => page.click("Deny"),
            _ => page.double_click(positions[0], CLICK_INTERVAL_MS),
        }
        assert_eq!(mcp.finish(call)["status"], "denied");
    }
}

#[test]
fn a_double_click_pairs_once_and_toggles_once() {
    let telegram = Telegram::start();
    let home = Home::new().with("TELEGRAM_API_URL", telegram.url());
    let session = Session::full(home.with("TELEGRAM_BOT_TOKEN", TOKEN)).set_up();
    let page = Driver::start(&session);
    page.click("Settings");
    page.click("Telegram");
    page.click("Pair a phone");
    let start_command = wait_for("a code", || {
        page.text().lines().find(|line| line.starts_with("/start ")).map(str::to_owned)
    });
    telegram.user(OWNER).say(&start_command);
    let position = page.locate_button("Yes, pair");
    start_click_counter(&page);
    page.double_click(position, CLICK_INTERVAL_MS);
    page.expect(&format!("Owner · telegram:{OWNER}"));
    assert_eq!(page.script("return window.clickCount"), 1);

    page.click("General");
    page.double_click(page.locate_button("Start at login"), 0);
    page.expect_switch("Start at login", true);
    page.double_click(page.locate_button("Pause"), CLICK_INTERVAL_MS);
    page.expect("Deskmate is paused");
    assert_eq!(page.script("return window.clickCount"), 4);
    assert!(session.home.read(".config/deskmate/.env").contains(&format!("telegram:{OWNER}")));
}
