//! Lateness is measured on Telegram's clock, whatever the computer's says.

use std::time::Duration;

use deskmate_harness::model::Step;
use deskmate_harness::telegram::Fault;

use crate::bot::{Bot, labels};

const HOUR_SECS: i64 = 3600;
const MONTH_SECS: i64 = 30 * 24 * HOUR_SECS;

fn start_with_clock_offset(offset_secs: i64) -> Bot {
    Bot::start_with(|home, telegram| {
        telegram.set_clock_offset(offset_secs);
        home
    })
}

#[test]
fn a_wrong_clock_makes_no_message_late_and_no_late_message_fresh() {
    let bot = start_with_clock_offset(-MONTH_SECS);
    for offset_secs in [-MONTH_SECS, -180, 0, HOUR_SECS] {
        bot.telegram.set_clock_offset(offset_secs);
        bot.status();
        bot.owner.said("/undo", Duration::from_mins(10));
        assert!(bot.owner.expect_button("Discard").text.contains("10 minutes ago"));
    }
    assert_eq!(bot.owner.messages().len(), 8);
}

#[test]
fn a_server_without_a_date_header_gives_its_time_with_the_first_reply() {
    let bot = Bot::start_with(|home, telegram| {
        telegram.set_clock_offset(-180);
        telegram.omit_date_header();
        home
    });
    bot.owner.say("/status");
    bot.owner.tap(&bot.owner.expect_button("Discard"), "Run");
    bot.owner.expect("This chat:");
    bot.status();
}

#[test]
fn a_restart_with_a_wrong_clock_keeps_the_cursor_the_queue_and_the_conversation() {
    let mut bot = start_with_clock_offset(-MONTH_SECS);
    bot.chat("remember walnut");
    bot.model.on("ramble", [Step::say("On and on "), Step::Hold]);
    bot.owner.say("ramble");
    bot.model.request("ramble");
    // The poll that would confirm the next update never arrives, so Telegram keeps that update.
    bot.telegram.fail("getUpdates", [Fault::Silence]);
    let poll_count = bot.telegram.calls("getUpdates").len();
    bot.owner.say("queued");
    bot.telegram.expect_calls("getUpdates", poll_count + 1);
    bot.crash();
    bot.serve_again();

    bot.owner.expect("You said: queued");
    bot.chat("later");
    assert!(bot.model.request("later").mentions("remember walnut"));
    let requests = bot.model.requests();
    assert_eq!(requests.iter().filter(|request| request.prompt().ends_with("queued")).count(), 1);
    assert!(bot.owner.messages().iter().all(|message| message.buttons.is_empty()));
}

#[test]
fn a_conversation_ends_after_idle_time_on_telegrams_clock() {
    let bot = Bot::start();
    bot.chat("remember walnut");
    bot.telegram.set_clock_offset(HOUR_SECS);
    bot.chat("later");
    assert!(!bot.model.request("later").mentions("remember walnut"));
}

#[test]
fn the_outbox_keeps_its_order_when_the_clock_is_set_back() {
    let mut bot = Bot::start();
    bot.telegram.fail("sendMessage", vec![Fault::Drop; 1000]);
    bot.owner.say("/first");
    bot.expect_stored("outbox", 1);
    bot.stop();
    // A key is the time in microseconds, so this is the record of a clock 30 days ahead.
    let update = "UPDATE records SET key = printf('%019d', key + ?) WHERE collection = 'outbox'";
    assert_eq!(bot.open_database().execute(update, [MONTH_SECS * 1_000_000]), Ok(1));
    bot.serve_again();
    bot.owner.say("/second");
    bot.expect_stored("outbox", 2);
    bot.stop();
    bot.telegram.fail("sendMessage", []);
    bot.serve_again();
    assert!(bot.owner.expect("/first").id < bot.owner.expect("/second").id);
}

fn start_with_skill() -> Bot {
    Bot::start_with(|home, _| {
        let skills = r#"{"version": 1, "skills": [{"name": "mark", "description": "Appends a line",
            "steps": [{"type": "command", "command": "echo ran >> ~/runs"}]}]}"#;
        home.write(".config/deskmate/skills.json", skills);
        home
    })
}

#[test]
fn a_button_press_is_late_after_a_long_stop_and_not_after_a_quick_restart() {
    let mut bot = start_with_skill();
    bot.owner.say("/skill");
    let list = bot.owner.expect_button("mark");
    bot.stop();
    bot.owner.tap(&list, "mark");
    bot.serve_again();
    bot.owner.expect("Skill mark finished");

    bot.stop();
    // More presses than fit in one batch.
    for _ in 0..101 {
        bot.owner.tap(&list, "mark");
    }
    bot.telegram.set_clock_offset(HOUR_SECS);
    bot.serve_again();
    let offers: Vec<_> = (0..101).map(|_| bot.owner.expect("You pressed a button")).collect();
    assert_eq!(labels(&offers[0]), ["Run", "Discard"]);
    assert_eq!(bot.home.read("runs"), "ran\n");

    bot.stop();
    bot.owner.tap(&offers[0], "Run");
    bot.telegram.set_clock_offset(2 * HOUR_SECS);
    bot.serve_again();
    let offer = bot.owner.expect("You pressed Run");
    assert_eq!(bot.home.read("runs"), "ran\n");
    bot.owner.tap(&offer, "Run");
    bot.owner.expect("Skill mark finished");
    assert_eq!(bot.home.read("runs"), "ran\nran\n");
}
