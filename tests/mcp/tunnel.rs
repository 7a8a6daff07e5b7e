//! Supervising `tunnel-client`, with a stand-in in its place.

use std::fs::{self, Permissions};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use deskmate_harness::home::{Home, installed, is_alive, signal, wait_for, wait_until};
use deskmate_host::{Host, Started};
use deskmate_protocol::Rank;
use deskmate_system::Environment;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::official::tool;
use crate::web::{Web, finish};

const KEY: &str = "sk-stand-in-runtime-key";

fn home_with_tunnel(key: &str) -> Home {
    let home = Home::new();
    let path = format!("{}:/usr/bin:/bin", home.path("the bin").display());
    home.with("PATH", path)
        .with("CONTROL_PLANE_TUNNEL_ID", format!("tunnel_{}", "0a".repeat(16)))
        .with("CONTROL_PLANE_API_KEY", key)
}

fn install(home: &Home) {
    let (node, script) = (installed("node"), tool("tunnel-client.js"));
    let script = format!("#!/bin/sh\nexec '{}' '{}' \"$@\"\n", node.display(), script.display());
    fs::set_permissions(home.write("the bin/tunnel-client", script), Permissions::from_mode(0o755))
        .unwrap();
}

/// The `pid`, `port` and `env` of the stand-in's nth run, from 0.
fn run(home: &Home, number: usize) -> Value {
    wait_for("tunnel-client to start", || {
        let runs = fs::read_to_string(home.path("tunnel-runs.jsonl")).ok()?;
        serde_json::from_str(runs.lines().nth(number)?).ok()
    })
}

fn pid(run: &Value) -> u32 {
    run["pid"].as_u64().unwrap() as u32
}

pub fn wait_for_check(home: &Home, condition: &str, words: &str) -> Value {
    let mut mcp = home.mcp();
    wait_for(&format!("ChatGPT to be {condition}: {words}"), || {
        let health = mcp.call("get_health", json!({}));
        let check = health["checks"].as_array()?.iter().find(|check| check["name"] == "ChatGPT")?;
        (check["condition"] == condition && check.to_string().contains(words))
            .then(|| check.clone())
    })
}

#[test]
fn chatgpt_saves_a_report_after_one_tap() {
    let home = home_with_tunnel(KEY).with("OPENAI_API_KEY", "sk-other").with("PRIVATE", "yes");
    install(&home);
    let mut terminal = home.serve_in_terminal();
    wait_for_check(&home, "good", "Connected");
    let run = run(&home, 0);
    assert_eq!(
        (&run["env"]["OPENAI_API_KEY"], &run["env"]["PRIVATE"]),
        (&Value::Null, &Value::Null)
    );

    let chatgpt = Web::at(run["port"].as_u64().unwrap() as u16, "/chatgpt");
    let report = json!({"path": "~/Documents/research/report.md", "content": "# Findings\n"});
    let saving = chatgpt.begin("write", report);
    assert!(terminal.answer("y").contains("ChatGPT"));
    finish(saving).result().done();
    assert_eq!(home.read("Documents/research/report.md"), "# Findings\n");
}

#[test]
fn it_is_restarted_when_it_dies_and_never_outlives_the_engine() {
    let home = home_with_tunnel(KEY);
    install(&home);
    let engine = home.serve();
    signal(pid(&run(&home, 0)), Signal::KILL);
    let second = run(&home, 1);
    engine.crash();
    wait_until("tunnel-client to end", || !is_alive(pid(&second)));

    let engine = home.serve();
    let third = run(&home, 2);
    assert_ne!(second["env"]["MCP_HTTP_SECRET"], third["env"]["MCP_HTTP_SECRET"]);
    assert!(engine.stop().success());
    assert!(!is_alive(pid(&third)));
}

#[test]
fn health_says_how_to_install_it_and_then_that_openai_refuses_the_key() {
    let home = home_with_tunnel("sk-revoked");
    let _engine = home.serve();
    wait_for_check(&home, "bad", "brew install openai/tools/tunnel-client");
    install(&home);
    let check = wait_for_check(&home, "bad", "has not reached OpenAI").to_string();
    assert!(check.contains("status 401") && !check.contains("sk-revoked"), "{check}");
}

#[test]
fn saved_settings_open_and_close_the_tunnel_with_no_restart() {
    let mut home = home_with_tunnel(KEY);
    install(&home);
    let id = home.variables.remove(std::ffi::OsStr::new("CONTROL_PLANE_TUNNEL_ID")).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let environment = Arc::new(Environment::new(home.variables.clone()).unwrap());
    let started = runtime.block_on(Host::start(environment, Rank::Tray));
    let Ok(Started::Running(host)) = started else { panic!("the engine did not start") };
    // A home that is dropped kills its engine, which here is this process.
    let home = std::mem::ManuallyDrop::new(home);
    let save = |settings: String| {
        home.write(".config/deskmate/.env", settings);
        runtime.block_on(host.reload()).unwrap();
    };

    save(format!("CONTROL_PLANE_TUNNEL_ID={}\n", id.display()));
    let run = run(&home, 0);
    let endpoint = run["env"]["MCP_SERVER_URL"].as_str().unwrap().split('/').nth(2).unwrap();
    assert!(TcpStream::connect(endpoint).is_ok());

    save(String::new());
    wait_for_check(&home, "off", "Not set up");
    assert!(!is_alive(pid(&run)) && TcpStream::connect(endpoint).is_err());
    runtime.block_on(host.shutdown());
    drop(std::mem::ManuallyDrop::into_inner(home));
}

#[test]
fn it_gets_the_login_shells_proxy_and_no_other_variable() {
    let home = home_with_tunnel(KEY);
    install(&home);
    let exports = "export HTTPS_PROXY=http://127.0.0.1:9 NO_PROXY=127.0.0.1 PRIVATE=yes";
    home.write(".bash_profile", exports);
    let _engine = home.serve();
    let variables = &run(&home, 0)["env"];
    assert_eq!(variables["HTTPS_PROXY"], "http://127.0.0.1:9");
    assert_eq!(variables["PRIVATE"], Value::Null);
}
