//! `status`, `health`, `restart`, `doctor`, help and completions.

use std::fs;

use deskmate_harness::home::Home;
use serde_json::json;

use crate::fixtures::*;

#[test]
fn status_never_starts_an_engine() {
    let home = Home::new();
    assert_holds(&exits(1, &home, &["status"]), "not running");
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
    let serve = home.serve();
    assert_holds(&exits(0, &home, &["status"]), &format!("pid {}", serve.pid()));
    assert_eq!(home.json(&["status", "--json"])["running"], true);
    serve.crash();
    assert_eq!(home.json(&["status", "--json"]), json!({"running": false}));
}

#[test]
fn health_works_with_and_without_an_engine() {
    let home = Home::new();
    assert!(home.json(&["health", "--json"])["memory"]["total_bytes"].as_u64() > Some(0));
    assert_eq!(home.engine_pid(), None);
    let _serve = home.serve();
    assert_holds(&String::from_utf8_lossy(&home.run(&["health"]).stdout), "Memory");
}

#[test]
fn restart_applies_new_settings_and_refuses_broken_ones() {
    let home = Home::new();
    assert_holds(&exits(1, &home, &["restart"]), "deskmate serve");
    let _serve = home.serve();
    let before = home.json(&["status", "--json"]);
    home.write(SETTINGS, "APPROVALS=of\n");
    assert_holds(&exits(1, &home, &["restart"]), "APPROVALS");
    assert_eq!(home.json(&["status", "--json"])["started_at"], before["started_at"]);

    fs::create_dir(home.path("work")).unwrap();
    home.write(SETTINGS, "WORKING_DIR=~/work\n");
    exits(0, &home, &["restart"]);
    assert!(home.json(&["status", "--json"])["working_dir"].as_str().unwrap().ends_with("/work"));
}

#[test]
fn doctor_covers_each_part_and_names_a_cure_for_each_failure() {
    let home = Home::new().with("WORKING_DIR", "~/gone");
    let report = home.json(&["doctor", "--json"]);
    let checks = report["checks"].as_array().unwrap();
    for name in
        ["Settings", "Keychain", "Agent", "Telegram", "Confinement", "Screenshots", "Service"]
    {
        assert_eq!(checks.iter().filter(|check| check["name"] == name).count(), 1, "{name}");
    }
    assert!(checks.iter().all(|check| check["condition"] != "bad" || check["cure"].is_string()));
    assert_eq!(report["healthy"], false);
    assert_holds(&exits(1, &home, &["doctor"]), "Cure: Create it, or change WORKING_DIR.");
}

#[test]
fn completions_are_valid_and_wrong_usage_exits_with_2() {
    let home = Home::new();
    let script = exits(0, &home, &["completions", "bash"]);
    assert_holds(&script, "--stderr");
    let mut syntax = home.spawnable("bash");
    assert!(syntax.arg("-n").arg(home.write("script", script)).status().unwrap().success());
    for wrong in [&["completions", "dos"][..], &["service"], &["connect", "nobody"], &["nothing"]] {
        exits(2, &home, wrong);
    }
}

#[test]
fn activity_finds_a_path_by_either_spelling_of_the_home_directory() {
    let home = Home::new().trusting("app");
    home.write("other/app/b.txt", "");
    let _serve = home.serve();
    let mut mcp = home.mcp();
    mcp.write("app/a.txt", "a").done();
    mcp.bash("ls ~/app").done();
    mcp.read("other/app/b.txt").done();
    for search in ["~/app", home.path("app").to_str().unwrap()] {
        let entries = home.json(&["activity", "--json", search]);
        let actions = entries.as_array().unwrap().iter().map(|entry| &entry["action"]);
        assert_eq!(Vec::from_iter(actions), ["bash", "write"], "{search}");
    }
}
