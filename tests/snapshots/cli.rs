//! The `--json` output of each subcommand, and the text of `doctor`.

use deskmate_harness::home::Home;
use serde_json::{Value, json};

use crate::snapshot::assert_json_snapshot;

fn run_with_json(home: &Home, arguments: &[&str]) -> Value {
    let output = home.command(arguments).arg("--json").output().unwrap();
    let stdout: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("not JSON: {output:?}"));
    json!({"arguments": arguments, "exit_code": output.status.code(), "stdout": stdout})
}

#[test]
fn status_matches_snapshot() {
    let home = Home::new();
    assert_json_snapshot(&home, "status_stopped", run_with_json(&home, &["status"]));
    let _serve = home.serve();
    assert_json_snapshot(&home, "status_running", run_with_json(&home, &["status"]));
}

#[test]
fn restart_matches_snapshot() {
    let home = Home::new();
    let _serve = home.serve();
    assert_json_snapshot(&home, "restart", run_with_json(&home, &["restart"]));
}

#[test]
fn activity_and_undo_match_snapshots() {
    let home = Home::new().trusting("app");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    // First, since the reason depends on whether an earlier sandbox has exited yet.
    mcp.bash("touch denied").refused("needs approval");
    mcp.write("app/notes.txt", "one\n").done();
    mcp.edit("app/notes.txt", "one", "two").done();
    mcp.read("app/notes.txt").done();
    assert!(mcp.read("app/absent.txt").is_error());
    mcp.bash("cat app/notes.txt").done();
    assert_json_snapshot(&home, "undo", run_with_json(&home, &["undo"]));
    assert_json_snapshot(&home, "activity", run_with_json(&home, &["activity"]));
}

#[test]
fn explain_matches_snapshot() {
    let home = Home::new();
    home.write(".config/deskmate/rules.toml", "[commands]\ndeny = [\"uname\"]\n");
    home.write("Documents/diary.txt", "");
    let _serve = home.serve();
    let commands = ["echo hello", "touch new.txt", "cat Documents/diary.txt", "uname -a"];
    let outputs = commands.map(|command| run_with_json(&home, &["explain", command]));
    assert_json_snapshot(&home, "explain", json!(outputs));
}

#[test]
fn logs_match_snapshot() {
    let home = Home::new();
    home.write(".config/deskmate/logs/stdout.log", "first\nsecond \"line\"\nthird\n");
    assert_json_snapshot(&home, "logs", run_with_json(&home, &["logs", "-n", "2"]));
}

#[cfg(target_os = "linux")]
#[test]
fn health_matches_snapshot() {
    let home = Home::new();
    let _serve = home.serve();
    home.mcp().bash("echo hello").done();
    let mut output = run_with_json(&home, &["health"]);
    let disks = output["stdout"]["disks"].as_array_mut().unwrap();
    disks.truncate(1);
    assert!(disks[0]["mount"].is_string());
    disks[0]["mount"] = "[mount]".into();
    assert_json_snapshot(&home, "health", output);
}

#[cfg(target_os = "linux")]
#[test]
fn doctor_matches_snapshots() {
    let home = Home::new().with_signed_out_agents();
    let assert_reports = |name: &str| {
        assert_json_snapshot(&home, name, run_with_json(&home, &["doctor"]));
        let text = String::from_utf8(home.run(&["doctor"]).stdout).unwrap();
        crate::snapshot::assert_snapshot(&home, &format!("{name}.txt"), &text);
    };
    let serve = home.serve();
    assert_reports("doctor_healthy");
    serve.stop();
    home.write(".config/deskmate/.env", "PROTECTED_FOLDER=~/private\n");
    assert_reports("doctor_invalid_settings");
}
