//! A tapped Trust belongs to one chat, and a pause holds for undo.

use deskmate_harness::home::wait_until;
use deskmate_harness::mcp::Mcp;
use deskmate_harness::model::Step;
use deskmate_protocol::Control;
use serde_json::json;

use crate::bot::Bot;
use crate::embedding::Embedded;

#[test]
fn trust_stays_with_its_chat_across_sessions_and_restarts() {
    let mut bot = Bot::start();
    bot.home.write("app/readme", "");
    let request = bot.card_for("first", Step::write("app/a.txt", "a"));
    bot.owner.tap(&request, "Trust this folder: ~/app");
    bot.owner.expect("Result:");
    bot.owner.say("/grants");
    bot.owner.expect("~/app (the chat telegram:42)");
    bot.telegram.expect_updates_taken();
    bot.stop();
    bot.serve_again();

    bot.model.on("second", [Step::write("app/b.txt", "b")]);
    bot.owner.say("/reset");
    bot.owner.say("second");
    bot.owner.expect("Result:");
    assert_eq!(bot.home.read("app/b.txt"), "b");

    bot.model.on("third", [Step::write("app/c.txt", "c")]);
    bot.owner.in_topic(7).say("third");
    let expect_request = |name: &str| {
        wait_until(name, || {
            let sent = bot.telegram.sent();
            sent.iter().any(|message| message.text.contains(name) && !message.buttons.is_empty())
        });
    };
    expect_request("c.txt");

    let mut client = Mcp::spawn(bot.home.command(&["mcp"])).initialize("telegram:42");
    client.begin("write", json!({"path": "app/d.txt", "content": "d"}));
    expect_request("d.txt");
    assert!(!bot.home.path("app/c.txt").exists() && !bot.home.path("app/d.txt").exists());
}

#[test]
fn undo_is_refused_while_paused() {
    let embedded = Embedded::start_behind(Vec::new(), |engine| engine);
    embedded.runtime.block_on(embedded.engine.pause());
    let error = embedded.runtime.block_on(embedded.engine.undo("A test".to_owned())).unwrap_err();
    assert!(error.0.contains("paused"), "{error}");
}

#[test]
fn the_list_of_grants_says_when_approvals_are_off() {
    let bot = Bot::with("APPROVALS", "off");
    bot.owner.say("/grants");
    let reply = bot.owner.expect("grants");
    assert!(reply.text.contains("Approvals are off"), "{}", reply.text);
}
