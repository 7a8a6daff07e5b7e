//! Strangers can do nothing, and guests nothing alone.

use deskmate_harness::model::Step;
use serde_json::json;

use crate::bot::Bot;

#[test]
fn a_strangers_message_and_tap_do_nothing() {
    let bot = Bot::start();
    let stranger = bot.telegram.user(666);
    for words in ["a stranger's words", "/start", "/start wrong-code", "/screenshot"] {
        stranger.say(words);
    }
    let card = bot.card_for("make it", Step::write("a.txt", "a"));
    stranger.expect_note(&stranger.tap(&card, "Approve"));
    stranger.reply(&card, "no");
    assert!(bot.status().contains("Pending approvals: 1"));
    assert!(stranger.messages().is_empty() && !bot.home.path("a.txt").exists());
    assert!(bot.model.requests().iter().all(|request| !request.mentions("stranger's")));
}

#[test]
fn even_a_guests_read_asks_an_owner_in_private() {
    let bot = Bot::with("ALLOWED_USERS", "telegram:42,telegram:*");
    let (owner, guest) = (bot.owner.in_group(-5), bot.telegram.user(7).in_group(-5));
    bot.home.write("plan.txt", "the plan");
    bot.model.on("show", [Step::tool("read", json!({"path": "plan.txt"}))]);
    owner.say("show it");
    owner.expect("the plan");

    guest.say("show it again");
    let card = bot.owner.expect_button("Approve");
    assert!(card.text.contains("Telegram user 7"));
    assert!(guest.expect_note(&guest.tap(&card, "Approve")).contains("Only an owner"));
    bot.owner.tap(&card, "Deny");
    guest.expect("enied");
}

#[test]
fn owner_commands_are_closed_to_guests() {
    let bot = Bot::with("ALLOWED_USERS", "telegram:42,telegram:*");
    let guest = bot.telegram.user(7);
    for command in
        ["/undo", "/UNDO", "/grants", "/cd /", "/agent codex", "/cron run a", "/cron pause a"]
    {
        guest.say(command);
        guest.expect("Only an owner");
    }
    guest.say("/health");
    assert!(!guest.expect_that("health", |_| true).text.contains("CPU"));
    guest.say("/status");
    assert!(!guest.expect("This chat").text.contains("Folder"));
    guest.say("/screenshot");
    assert!(bot.owner.expect_button("Approve").text.contains("screenshot"));
}

#[test]
fn only_the_senders_own_commands_for_this_bot_are_commands() {
    let bot = Bot::start();
    bot.owner.say("/start@other_bot");
    bot.owner.send(json!({"text": "/undo", "forward_origin": {"type": "hidden_user"}}));
    bot.owner.expect("You said: Forwarded message:\n/undo");
    bot.owner.say("/status@Stand_In_Bot");
    bot.owner.expect("This chat");
    assert_eq!(bot.owner.messages().len(), 2);
}

#[test]
fn no_command_takes_a_guest_past_the_conversation_limit() {
    let bot = Bot::with("ALLOWED_USERS", "telegram:42,telegram:*");
    for id in 100..132 {
        let guest = bot.telegram.user(id);
        guest.say("/stop");
        guest.expect("Nothing is running");
    }
    let guest = bot.telegram.user(7);
    for text in ["/stop", "/reset", "hello"] {
        guest.say(text);
        guest.expect("Too many people");
    }
    bot.owner.say("/stop");
    bot.owner.expect("Nothing is running");
    assert!(bot.model.requests().is_empty());
}
