//! The HTTP endpoint: who gets in, and whose calls are whose.

use deskmate_harness::home::{Home, wait_until};
use serde_json::json;

use crate::web::{SECRET, Web, finish};

#[cfg(target_os = "linux")]
#[test]
fn no_tcp_port_is_open_by_default_and_a_chosen_one_is_on_loopback() {
    let listening = |pid: u32| -> Vec<String> {
        let files = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
        let files: Vec<_> = files.filter_map(|file| file.ok()?.path().read_link().ok()).collect();
        let table = |name| std::fs::read_to_string(format!("/proc/{pid}/net/{name}"));
        let tables = ["tcp", "tcp6"].map(|name| table(name).unwrap_or_default()).concat();
        let rows = tables.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.filter(|row| row[3] == "0A" && files.contains(&format!("socket:[{}]", row[9]).into()))
            .map(|row| row[1].to_owned())
            .collect()
    };
    let plain = Home::new();
    let engine = plain.serve();
    crate::tunnel::wait_for_check(&plain, "off", "Not set up");
    assert_eq!(listening(engine.pid()), [""; 0]);

    let (home, web) = Web::of(Home::new());
    let engine = home.serve();
    assert_eq!(finish(web.send("ping", json!({}))).status, 200);
    assert_eq!(listening(engine.pid()), [format!("0100007F:{:04X}", web.port)]);
}

#[test]
fn only_a_local_request_with_the_secret_gets_in() {
    let (home, web) = Web::of(Home::new());
    let _engine = home.serve();
    let bare = Web::at(web.port, "/mcp");
    for (client, status) in [
        (web.clone(), 200),
        (bare.with("x-deskmate-secret", SECRET).with("authorization", "Bearer other"), 200),
        (web.with("origin", &format!("http://localhost:{}", web.port)), 200),
        (bare.clone(), 401),
        (bare.with("authorization", "Bearer "), 401),
        (bare.with("x-deskmate-secret", &SECRET[1..]), 401),
        (web.with("origin", "https://example.com"), 403),
        (web.with("origin", "null"), 403),
        (web.with("host", "example.com"), 403),
        (Web::at(web.port, "/.well-known/oauth-protected-resource"), 404),
    ] {
        let reply = finish(client.send("ping", json!({})));
        assert_eq!(reply.status, status, "{}", reply.body);
    }
    assert_eq!(finish(web.post(49 << 20, "")).status, 413);
    assert!((400..500).contains(&finish(web.post(1, "{")).status));
}

#[test]
fn a_dropped_request_goes_on_and_its_retry_does_not_run_twice() {
    let (home, web) = Web::of(Home::new().with("APPROVALS", "off"));
    let _engine = home.serve();
    let command = json!({"command": "echo ran >> runs; until [ -e go ]; do sleep .1; done; touch end; echo ok"});
    let dropped = web.begin("bash", command.clone());
    wait_until("the command to start", || home.path("runs").exists());
    drop(dropped);
    web.call("list_skills", json!({})).done();
    home.write("go", "");
    wait_until("the command to end", || home.path("end").exists());

    assert_eq!(web.call("bash", command).done()["stdout"], "ok\n");
    assert_eq!(home.read("runs"), "ran\n");
}

#[test]
fn a_cancellation_withdraws_the_card() {
    let (home, web) = Web::of(Home::new());
    let terminal = home.serve_in_terminal();
    let web = web.initialize("Client");
    let asking = web.begin("write", json!({"path": "a.txt", "content": ""}));
    terminal.card();
    assert_eq!(finish(web.send("notifications/cancelled", json!({"requestId": 1}))).status, 202);
    finish(asking).result().refused("cancelled");
    terminal.shows("Cancelled");
    assert!(!home.path("a.txt").exists());
}
