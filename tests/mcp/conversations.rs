//! Which calls share a conversation, and so its opened directories.

use deskmate_harness::home::Home;
use serde_json::{Value, json};

use crate::web::{Web, finish};

pub fn build_chat_meta(subject: &str, chat: &str) -> Value {
    json!({"openai/subject": subject, "openai/session": chat})
}

fn build_read_call(meta: Value) -> Value {
    json!({"name": "read", "arguments": {"path": "Documents/a.txt"}, "_meta": meta})
}

#[test]
fn two_http_sessions_of_one_name_are_separate_conversations() {
    let (home, web) = Web::of(Home::new());
    home.write("Documents/a.txt", "private\n");
    let mut terminal = home.serve_in_terminal();
    let read = json!({"path": "Documents/a.txt"});

    let first = web.initialize("Client");
    let asking = first.begin("read", read.clone());
    assert!(terminal.answer("y").contains("Client"));
    finish(asking).result().done();
    first.call("read", read.clone()).done();

    for other in [web.initialize("Client"), web.with("x-deskmate-client", "Client")] {
        let asking = other.begin("read", read.clone());
        terminal.answer("n");
        assert_eq!(finish(asking).result()["status"], "denied");
    }
}

#[test]
fn a_chatgpt_chat_is_one_conversation_across_http_sessions() {
    let (home, web) = Web::of(Home::new());
    home.write("Documents/a.txt", "private\n");
    let mut terminal = home.serve_in_terminal();
    let begin_read = |web: &Web, subject, chat| {
        web.send("tools/call", build_read_call(build_chat_meta(subject, chat)))
    };

    let session = web.initialize("openai-mcp");
    let asking = begin_read(&session, "ann", "one");
    terminal.answer("y");
    finish(asking).result().done();
    finish(begin_read(&web.initialize("openai-mcp"), "ann", "one")).result().done();

    for (subject, chat) in [("ann", "two"), ("bob", "one")] {
        let asking = begin_read(&session, subject, chat);
        terminal.answer("n");
        assert_eq!(finish(asking).result()["status"], "denied");
    }
}

#[test]
fn chatgpt_chats_on_one_stdio_process_are_separate_conversations() {
    let home = Home::new();
    home.write("Documents/a.txt", "private\n");
    let mut terminal = home.serve_in_terminal();
    let mut mcp = home.mcp();
    let opened = build_chat_meta("ann", "one");

    let asking = mcp.send("tools/call", build_read_call(opened.clone()));
    terminal.answer("y");
    mcp.finish(asking).done();
    for meta in [build_chat_meta("ann", "two"), build_chat_meta("bob", "one"), json!({})] {
        let asking = mcp.send("tools/call", build_read_call(meta));
        terminal.answer("n");
        assert_eq!(mcp.finish(asking)["status"], "denied");
    }
    let repeated = mcp.send("tools/call", build_read_call(opened));
    mcp.finish(repeated).done();
}

#[test]
fn trust_belongs_to_one_chatgpt_chat_and_always_to_the_client() {
    let home = Home::new();
    home.write("app/precious", "");
    home.write("other/readme", "");
    let build_call = |chat, command| {
        let meta = build_chat_meta("ann", chat);
        json!({"name": "bash", "arguments": {"command": command}, "_meta": meta})
    };
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for (command, key) in [("cd app && touch stamp", "t"), ("cd other && touch stamp", "a")] {
        let call = mcp.send("tools/call", build_call("one", command));
        terminal.answer(key);
        mcp.finish(call).done();
    }
    drop((mcp, terminal));

    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("cd app && rm precious").refused("needs approval");
    let mut run_command = |chat, command| {
        let call = mcp.send("tools/call", build_call(chat, command));
        mcp.finish(call)
    };
    run_command("two", "cd app && rm precious").refused("needs approval");
    run_command("two", "cd other && touch stamp").done();
    run_command("one", "cd app && rm precious").done();
}
