//! Pictures and documents, in both directions.

use std::fs::{self, File};

use base64::prelude::*;
use deskmate_harness::model::Step;
use deskmate_harness::telegram::Fault;
use serde_json::json;

use crate::bot::Bot;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn pixel() -> Vec<u8> {
    BASE64_STANDARD.decode(PIXEL).unwrap()
}

#[test]
fn an_album_reaches_the_model_as_one_prompt() {
    let bot = Bot::start_with(|home, telegram| {
        let owner = telegram.user(42);
        owner.send(
            json!({"photo": owner.photo(&pixel()), "media_group_id": "1", "caption": "compare"}),
        );
        owner.send(json!({"photo": owner.photo(&pixel()), "media_group_id": "1"}));
        telegram.fail("download", [Fault::Drop]);
        home
    });
    bot.owner.expect("You said: compare");
    assert_eq!(bot.model.request("compare").images.len(), 2);
    assert_eq!(bot.model.requests().len(), 1);
}

#[test]
fn a_document_is_saved_where_the_agent_reads_it_unasked() {
    let bot = Bot::start();
    bot.owner.send(json!({"document": bot.owner.document("../../my notes.txt", b"buy milk")}));
    let prompt = bot.model.request("saved as").prompt().to_owned();
    let path = prompt.split_once("saved as ").unwrap().1.trim_end_matches(" ]");
    assert!(path.contains("/inbox/") && path.ends_with("my notes.txt") && !path.contains("/../"));
    bot.model.on("open it", [Step::tool("read", json!({ "path": path }))]);
    bot.owner.say("open it");
    bot.owner.expect("buy milk");
}

#[test]
fn what_cannot_be_taken_gets_a_reply_saying_so() {
    let bot = Bot::start();
    bot.owner.send(json!({"voice": {"file_id": "a", "duration": 1}}));
    bot.owner.expect("cannot take voice messages");
    bot.owner.send(json!({"document": bot.owner.document("big.zip", &vec![0; 21 << 20])}));
    bot.owner.expect("20 MB");
    assert!(bot.model.requests().is_empty());
}

#[test]
fn send_file_brings_pictures_and_documents_back() {
    let bot = Bot::start();
    let files = [
        ("dot.png", pixel(), true),
        ("fake.png", b"text".into(), false),
        ("résumé.txt", b"a".into(), false),
    ];
    for (name, data, as_photo) in files {
        bot.home.write(name, &data);
        bot.model.on("send", [Step::tool("send_file", json!({"path": name, "caption": "a_b *"}))]);
        bot.owner.say("send");
        let sent = bot.owner.expect_that("the file", |sent| sent.file.is_some());
        let file = sent.file.unwrap();
        assert_eq!(
            (&*sent.text, &*file.name, file.data, file.as_photo),
            ("a_b *", name, data, as_photo)
        );
        bot.owner.expect("Result:");
    }
}

#[test]
fn a_screenshot_with_no_display_is_explained_and_needs_no_agent() {
    let bot = Bot::start();
    bot.owner.say("/screenshot");
    let reply = bot.owner.expect_that("a reply", |_| true);
    assert!(reply.file.is_none() && reply.buttons.is_empty(), "{reply:?}");
    assert!(
        ["deskmate-tray", "display", "Screen Recording"].iter().any(|it| reply.text.contains(it)),
        "{reply:?}"
    );
    assert!(bot.agent_processes().is_empty());
}

#[test]
fn sending_a_file_that_holds_a_secret_asks() {
    let bot = Bot::start();
    bot.home.write("deploy.sh", "curl -u ann:swordfish localhost\n");
    bot.model.on("send", [Step::tool("send_file", json!({"path": "deploy.sh"}))]);
    bot.owner.say("send");
    let request = bot.owner.expect("~/deploy.sh contains a secret");
    bot.owner.tap(&request, "Approve");
    let sent = bot.owner.expect_that("the file", |sent| sent.file.is_some());
    assert_eq!(sent.file.unwrap().name, "deploy.sh");
}

fn count_received_files(bot: &Bot) -> usize {
    fs::read_dir(bot.home.paths().inbox()).map_or(0, Iterator::count)
}

#[test]
fn a_guests_document_is_journalled_and_saved_only_once_approved() {
    let bot = Bot::with("ALLOWED_USERS", "telegram:42,telegram:*");
    let guest = bot.telegram.user(7);
    let send_document = |name| {
        guest.send(json!({"document": guest.document(name, b"buy milk")}));
        let request = bot.owner.expect_button("Approve");
        assert!(request.text.contains("Telegram user 7") && request.text.contains(name));
        assert_eq!(count_received_files(&bot), 0);
        request
    };

    bot.owner.tap(&send_document("denied.txt"), "Deny");
    guest.expect("denied.txt was not saved");
    let request = send_document("stopped.txt");
    guest.say("/stop");
    bot.owner.expect_edit(&request, "Cancelled");
    assert!(bot.model.requests().is_empty());
    bot.owner.tap(&send_document("approved.txt"), "Approve");
    guest.expect("saved as");

    assert_eq!(count_received_files(&bot), 1);
    let entries = bot.home.activity();
    assert_eq!(entries.len(), 3);
    let expected = [("approved.txt", "done"), ("stopped.txt", "denied"), ("denied.txt", "denied")];
    for (entry, (name, state)) in entries.iter().zip(expected) {
        assert!(entry["subject"].as_str().unwrap().ends_with(name), "{entry}");
        assert_eq!(entry["state"], state);
    }
}

#[test]
fn a_full_inbox_refuses_a_guests_document_but_not_an_owners() {
    let bot = Bot::with("ALLOWED_USERS", "telegram:42,telegram:*");
    let directory = bot.home.paths().inbox().join("earlier");
    fs::create_dir_all(&directory).unwrap();
    File::create(directory.join("sparse.bin")).unwrap().set_len(499_999_999).unwrap();
    let guest = bot.telegram.user(7);
    guest.send(json!({"document": guest.document("a.txt", b"ab")}));
    guest.expect("limit of 500 MB");
    bot.owner.send(json!({"document": bot.owner.document("b.txt", b"ab")}));
    bot.owner.expect("saved as");
    assert_eq!(count_received_files(&bot), 2);
}
