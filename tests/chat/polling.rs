//! The bot never goes deaf, and never runs a message twice or long after it was sent.

use std::time::Duration;

use deskmate_harness::telegram::Fault;
use serde_json::json;

use crate::bot::{Bot, labels};

#[test]
fn a_rival_poller_is_named_and_outlasted() {
    let bot = Bot::start_with(|home, telegram| {
        telegram.fail("getUpdates", vec![Fault::CONFLICT; 100]);
        home
    });
    assert!(bot.expect_check("Telegram", "bad").contains("Another program uses this token"));
    bot.telegram.expect_calls("getUpdates", 2);
    let polls = bot.telegram.calls("getUpdates");
    assert!(polls[1].at - polls[0].at >= Duration::from_secs(1));
    bot.telegram.fail("getUpdates", []);
    bot.status();
    bot.expect_check("Telegram", "good");
}

#[test]
fn a_silent_socket_is_given_up_for_a_new_one() {
    let bot = Bot::start_with(|home, telegram| {
        telegram.fail("getUpdates", [Fault::Silence]);
        home
    });
    bot.status();
}

#[test]
fn an_outage_shows_in_health_and_ends_by_itself() {
    let bot = Bot::start();
    bot.expect_check("Telegram", "good");
    bot.telegram.set_offline(true);
    assert!(bot.expect_check("Telegram", "bad").contains("cannot be reached"));
    bot.telegram.set_offline(false);
    bot.status();
    bot.expect_check("Telegram", "good");
}

#[test]
fn mcp_clients_never_poll() {
    let bot = Bot::start();
    bot.telegram.expect_calls("getUpdates", 1);
    for _ in 0..2 {
        bot.home.mcp().call("list_skills", json!({}));
    }
    bot.status();
    assert_eq!(bot.telegram.calls("getMe").len(), 1);
}

#[test]
fn an_update_that_telegram_sends_again_after_a_crash_is_not_run_again() {
    let mut bot = Bot::start();
    bot.telegram.expect_calls("getUpdates", 2);
    // The poll that would confirm the update never arrives.
    bot.telegram.fail("getUpdates", [Fault::Silence]);
    bot.chat("once");
    bot.crash();
    bot.serve_again();
    bot.chat("later");
    assert_eq!(bot.model.requests().iter().filter(|request| request.prompt() == "once").count(), 1);
}

#[test]
fn old_messages_wait_for_run_or_discard_across_a_restart() {
    let mut bot = Bot::start();
    bot.owner.said("wanted", Duration::from_secs(3600));
    bot.owner.said("regretted", Duration::from_secs(125));
    let (wanted, regretted) = (bot.owner.expect("wanted"), bot.owner.expect("regretted"));
    assert_eq!(labels(&wanted), ["Run", "Discard"]);
    bot.stop();
    bot.serve_again();
    bot.owner.tap(&regretted, "Discard");
    assert_eq!(bot.owner.expect_edit(&regretted, "Discarded").buttons, []);
    bot.owner.tap(&wanted, "Run");
    for offer in [&wanted, &regretted] {
        assert!(bot.owner.expect_note(&bot.owner.tap(offer, "Run")).contains("already"));
    }
    bot.owner.expect("You said: wanted");
    assert_eq!(bot.model.requests().len(), 1);
}

#[test]
fn an_entity_or_update_of_a_new_kind_loses_nothing() {
    let bot = Bot::start();
    bot.owner.send(json!({"new_thing": {}}));
    let entities = json!([{"type": "date_time", "offset": 0, "length": 2}]);
    bot.owner.send(json!({"text": "at nine", "entities": entities}));
    bot.owner.expect("You said: at nine");
}

#[test]
fn proxies_carry_calls_and_downloads_alike() {
    for (variable, scheme) in
        [("TELEGRAM_PROXY", "socks5"), ("TELEGRAM_PROXY", "http"), ("ALL_PROXY", "socks5")]
    {
        let mut proxy = None;
        let bot = Bot::start_with(|home, telegram| {
            let address = proxy.insert(telegram.proxy()).address;
            // With no agent, the bot's are the only requests that the variable can redirect.
            home.with(variable, format!("{scheme}://{address}")).with("AGENT_PROVIDER", "acp")
        });
        bot.owner.send(json!({"document": bot.owner.document("a.txt", b"a")}));
        bot.telegram.expect_calls("download", 1);
        bot.status();
        let requests = proxy.unwrap().requests();
        assert!(
            ["/getUpdates", "/file/bot", "/SendMessage"].iter().all(|it| requests.contains(it))
        );
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_never_bypassed() {
    let bot = Bot::with("TELEGRAM_PROXY", "sock5://127.0.0.1:1");
    assert!(bot.expect_check("Telegram", "bad").contains("TELEGRAM_PROXY"));
    assert!(bot.telegram.calls("getMe").is_empty());
}

#[test]
fn the_login_shells_proxy_and_its_exceptions_are_followed() {
    for (exceptions, is_proxied) in [("example.com", true), ("example.com,127.0.0.1", false)] {
        let mut proxy = None;
        let bot = Bot::start_with(|home, telegram| {
            let address = proxy.insert(telegram.proxy()).address;
            let profile = format!("export http_proxy={address} no_proxy={exceptions}");
            home.write(".bash_profile", profile);
            home.with("AGENT_PROVIDER", "acp")
        });
        bot.status();
        assert_eq!(proxy.unwrap().requests().contains("/getUpdates"), is_proxied, "{exceptions}");
    }
}
