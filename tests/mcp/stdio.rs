//! The stdio transport: odd clients, odd lines, and the end of input.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use deskmate_harness::home::{Home, wait_for};
use deskmate_harness::mcp::Mcp;
use deskmate_protocol::socket::{Call, CallResult, Client, Request};
use deskmate_protocol::{Action, Outcome, Output};
use serde_json::{Value, json};

use crate::scripted_engine::ScriptedEngine;

fn noted() -> CallResult {
    CallResult::Outcome(Outcome::Done(Output::Note("Noted.".to_owned())))
}

#[test]
fn malformed_lines_are_answered_and_survived() {
    let home = Home::new();
    let mut mcp = home.mcp();
    for line in ["not json", "{\"id\":", "[]", "42", "", " \r"] {
        mcp.send_line(line);
    }
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    mcp.send_line(&format!(r#"{{"jsonrpc":"2.0","method":"ping","params":{nested},"id":101}}"#));
    mcp.send_line(r#"{"jsonrpc":"2.0","id":102,"method":"ping","params":{"a":"\ud800"}}"#);
    mcp.send_line(r#"{"id":103,"method":"ping"}"#);
    mcp.send_line(r#"{"jsonrpc":"2.0","id":104,"method":"no/such"}"#);
    mcp.send_line(r#"{"jsonrpc":"2.0","id":105,"method":"tools/call","params":{"arguments":{}}}"#);
    mcp.child.stdin.as_mut().unwrap().write_all(b"\xff\xfe\n").unwrap();
    mcp.send_line("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":106,\"method\":\"ping\"}\r");

    for (id, code) in [(101, -32700), (102, -32700), (103, -32600), (104, -32601), (105, -32602)] {
        assert_eq!(mcp.response(id)["error"]["code"], code, "request {id}");
    }
    assert_eq!(mcp.response(106)["result"], json!({}));
    let codes: Vec<&Value> =
        mcp.notifications.iter().map(|error| &error["error"]["code"]).collect();
    assert_eq!(codes, [-32700, -32700, -32600, -32600, -32700]);
}

#[test]
fn a_request_over_the_limit_is_refused_by_its_id() {
    let home = Home::new();
    let mut mcp = home.mcp();
    let params =
        format!(r#""params":{{"name":"write","arguments":{{"id":"{}"}}}}"#, "x".repeat(101 << 20));
    mcp.send_line(&format!(r#"{{"jsonrpc":"2.0","id":101,"method":"tools/call",{params}}}"#));
    mcp.send_line(&format!(r#"{{"method":"tools/call",{params},"jsonrpc":"2.0","id":102}}"#));
    for id in [101, 102] {
        assert!(mcp.response(id)["error"]["message"].as_str().unwrap().contains("100 MiB"));
    }
    assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn the_largest_write_reaches_the_engine_whole() {
    let (home, engine) = ScriptedEngine::in_new_home();
    let mut mcp = home.mcp();
    let content = "0123456789abcde\n".repeat(2 << 20);
    mcp.begin("write", json!({"path": "big", "content": content}));
    assert!(engine.accept().call().1 == Call::Act(Action::Write { path: "big".into(), content }));
}

#[test]
fn a_client_is_named_however_it_starts_and_brings_only_its_tool_settings() {
    let (home, engine) = ScriptedEngine::in_new_home();
    let home = home.with("WORKING_DIR", "/srv").with("APPROVALS", "off");
    let mut mcp = Mcp::spawn(home.command(&["mcp"]));
    mcp.begin("screenshot", json!({"wait_for_previous": true}));
    let mut connection = engine.accept();
    let mut hello = || match (connection.request(), connection.call()) {
        (Request::Hello(Client::Outside { session, name, overrides, .. }), _) => {
            (session, name, overrides)
        }
        other => panic!("{other:?}"),
    };
    let (session, name, overrides) = hello();
    assert_eq!(name, "MCP client");
    assert_eq!(overrides, [("WORKING_DIR".to_owned(), "/srv".to_owned())].into());

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "Two\nlines\u{202e}", "version": "1"},
    });
    mcp.send("tools/call", json!({"name": "screenshot", "_meta": meta}));
    assert_eq!(hello(), (session.clone(), "Two lines⟨U+202E⟩".to_owned(), overrides.clone()));

    let mut mcp = mcp.initialize("claude-ai");
    mcp.begin("screenshot", json!({}));
    assert_eq!(hello(), (session, "Claude Desktop".to_owned(), overrides));
}

#[test]
fn progress_is_passed_on_and_a_cancellation_passed_back() {
    let (home, engine) = ScriptedEngine::in_new_home();
    let mut mcp = home.mcp();
    let call = json!({"name": "screenshot", "_meta": {"progressToken": "p"}});
    let first = mcp.send("tools/call", call);
    let mut connection = engine.accept();
    let (id, _) = connection.call();
    connection.reply(id, CallResult::Progress("Waiting".to_owned()));
    connection.reply(id, CallResult::Progress("Running".to_owned()));
    connection.reply(id, noted());
    mcp.finish(first).done();
    let seen: Vec<&Value> = mcp.notifications.iter().map(|message| &message["params"]).collect();
    let step =
        |number, message| json!({"progressToken": "p", "progress": number, "message": message});
    assert_eq!(seen, [&step(1.0, "Waiting"), &step(2.0, "Running")]);

    let second = mcp.begin("screenshot", json!({}));
    let (id, _) = connection.call();
    mcp.notify("notifications/cancelled", json!({"requestId": second}));
    assert_eq!(connection.request(), Request::Cancel { id });
}

#[test]
fn it_exits_with_its_client_even_in_the_middle_of_a_call() {
    let (home, engine) = ScriptedEngine::in_new_home();
    assert!(home.run(&["mcp"]).status.success());

    let mut mcp = home.mcp();
    let (answered, _never) =
        (mcp.begin("get_health", json!({})), mcp.begin("screenshot", json!({})));
    let mut connection = engine.accept();
    let (id, _) = connection.call();
    drop(mcp.child.stdin.take());
    connection.reply(id, noted());
    mcp.finish(answered).done();
    assert!(wait_for("the exit", || mcp.child.try_wait().unwrap()).success());
}

#[test]
fn files_work_as_input_and_output() {
    let home = Home::new();
    let input = home.write("in", r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#);
    let mut command = home.command(&["mcp"]);
    command.stdin(File::open(input).unwrap()).stdout(File::create(home.path("out")).unwrap());
    assert!(command.status().unwrap().success());
    assert_eq!(home.read("out"), "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\n");
}

#[test]
fn a_client_may_send_far_more_than_a_pipe_holds_before_it_reads() {
    let home = Home::new();
    let page = "a line of a page\n".repeat(1000);
    home.write("page", &page);
    let _serve = home.serve();
    let mut command = home.command(&["mcp"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for id in 0..1000 {
        let params = json!({"name": "read", "arguments": {"path": "page"}, "_": " ".repeat(999)});
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        writeln!(input, "{request}").unwrap();
    }
    let answered = |line: std::io::Result<String>| {
        let response: Value = serde_json::from_str(&line.unwrap()).unwrap();
        assert!(response["result"]["structuredContent"]["content"] == page);
        response["id"].as_u64().unwrap()
    };
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.take(1000).map(answered).collect::<BTreeSet<_>>().into_iter().eq(0..1000));
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_newest_revision_gets_its_own_shape_and_its_own_errors() {
    let home = Home::new();
    let mut mcp = Mcp::spawn(home.command(&["mcp"]));
    let mut call = |version: &str, capabilities: Value| {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        mcp.request("tools/call", json!({"name": "read", "_meta": meta}))
    };
    assert_eq!(call("2026-07-28", json!({}))["result"]["resultType"], "complete");
    let older = call("2025-11-25", Value::Null);
    assert_eq!(
        (&older["result"]["isError"], &older["result"]["resultType"]),
        (&json!(true), &Value::Null)
    );
    assert!(call("2026-07-28", Value::Null)["error"].to_string().contains("clientCapabilities"));
    assert!(call("2099-01-01", json!({}))["error"].to_string().contains("2026-07-28"));
}
