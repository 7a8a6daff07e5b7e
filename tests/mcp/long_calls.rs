//! Calls that outlast a client's minute. Only one test waits for the 45 seconds to pass.

use chrono::{DateTime, SubsecRound, Utc};
use deskmate_harness::home::{Home, is_alive, wait_until};
use serde_json::{Value, json};

use crate::conversations::build_chat_meta;
use crate::web::{Web, finish};

#[test]
fn slow_approvals_and_commands_become_jobs_that_run_once() {
    let (home, web) = Web::of(Home::new());
    let mut terminal = home.serve_in_terminal();
    let mut mcp = home.mcp();
    let build =
        json!({"command": "echo ran >> runs; until [ -e go ]; do sleep .2; done; echo built"});
    let report = json!({"path": "Documents/research/report.md", "content": "# Report\n"});

    let call = json!({"name": "bash", "arguments": build, "_meta": {"progressToken": 1}});
    let building = mcp.send("tools/call", call);
    terminal.answer("y");
    let endless = mcp.begin("bash", json!({"command": "echo $$ > pid; exec sleep 100"}));
    terminal.answer("y");
    // ChatGPT may open a new session for each call of a chat.
    let begin_in_chat = |chat: &str, tool: &str, arguments: Value| {
        let meta = build_chat_meta("ann", chat);
        let call = json!({"name": tool, "arguments": arguments, "_meta": meta});
        web.initialize("openai-mcp").send("tools/call", call)
    };
    let call_in_chat =
        |chat, tool, arguments| finish(begin_in_chat(chat, tool, arguments)).result();
    let sleeping =
        begin_in_chat("two", "bash", json!({"command": "touch started; exec sleep 100"}));
    terminal.answer("y");
    let saving = begin_in_chat("one", "write", report.clone());
    terminal.card();

    let (building, endless) = (mcp.finish(building), mcp.finish(endless));
    assert_eq!((&building["status"], &endless["status"]), (&json!("running"), &json!("running")));
    assert_eq!(mcp.notifications[0]["method"], "notifications/progress");
    let saving = finish(saving).result();
    assert_eq!(saving["status"], "awaiting_approval");
    let pending = call_in_chat("one", "list_pending_approvals", json!({})).done();
    assert_eq!(pending["approvals"][0]["job"], saving["job"]);

    terminal.type_line("y");
    wait_until("the approved write", || home.path("Documents/research/report.md").exists());
    call_in_chat("two", "wait", json!({"job": saving["job"]})).refused("no such job");
    call_in_chat("one", "wait", json!({"job": saving["job"]})).done();
    let sleeping = json!({"job": finish(sleeping).result()["job"]});
    call_in_chat("one", "cancel", sleeping.clone()).refused("no such job");
    call_in_chat("two", "cancel", sleeping).done();

    mcp.call("cancel", json!({"job": endless["job"]})).done();
    wait_until("the command to end", || !is_alive(home.read("pid").trim().parse().unwrap()));

    let retry = mcp.begin("bash", build);
    home.write("go", "");
    let retry = mcp.finish(retry).done();
    assert_eq!(retry["stdout"], "built\n");
    assert!(retry.text().contains("was not run again"), "{retry:?}");
    assert_eq!(mcp.call("wait", json!({"job": building["job"]})).done()["stdout"], "built\n");
    assert_eq!(home.read("runs"), "ran\n");
}

/// Disconnects while the command runs, lets it finish, and so leaves its result uncollected.
fn abandon_command(home: &Home, web: &Web) -> Value {
    let command = "cat input | tee -a runs; until [ -e go ]; do sleep .1; done";
    let arguments = json!({"command": command});
    home.write("input", "old\n");
    let connection = web.begin("bash", arguments.clone());
    wait_until("the command to start", || home.path("runs").exists());
    drop(connection);
    web.call("list_skills", json!({})).done();
    home.write("go", "");
    wait_until("the command to end", || home.activity()[0]["state"] == "done");
    arguments
}

#[test]
fn a_repeated_call_says_when_its_result_ran_and_the_next_one_runs_again() {
    let (home, web) = Web::of(Home::new().with("APPROVALS", "off"));
    let _serve = home.serve();
    let before = Utc::now().trunc_subsecs(0);
    let arguments = abandon_command(&home, &web);
    let after = Utc::now();
    home.write("input", "new\n");

    let repeated = web.call("bash", arguments.clone()).done();
    assert_eq!((&repeated["stdout"], home.read("runs").as_str()), (&json!("old\n"), "old\n"));
    let message = repeated["message"].as_str().unwrap();
    assert!(message.contains("was not run again") && repeated.text().contains(message));
    let times: Vec<_> =
        message.split(' ').filter_map(|word| DateTime::parse_from_rfc3339(word).ok()).collect();
    assert!(
        matches!(times[..], [start, end] if before <= start && start <= end && end <= after),
        "{message}"
    );

    let rerun = web.call("bash", arguments).done();
    assert_eq!((&rerun["stdout"], &rerun["message"]), (&json!("new\n"), &Value::Null));
}

#[test]
fn a_call_repeated_after_the_callers_own_change_says_that_it_ran_twice() {
    let (home, web) = Web::of(Home::new().with("APPROVALS", "off"));
    let _serve = home.serve();
    let arguments = abandon_command(&home, &web);
    web.call("write", json!({"path": "input", "content": "new\n"})).done();

    let rerun = web.call("bash", arguments).done();
    assert_eq!(rerun["stdout"], "new\n");
    let message = rerun["message"].as_str().unwrap();
    assert!(message.contains("may have happened twice"), "{message}");
    let first_job = message.split('"').nth(1).unwrap();
    assert_eq!(web.call("wait", json!({"job": first_job})).done()["stdout"], "old\n");
}
