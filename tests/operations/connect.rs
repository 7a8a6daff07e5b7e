//! `deskmate connect`.

use std::fs;

use deskmate_harness::home::{Home, repository};
use deskmate_harness::mcp::Mcp;
use serde_json::{Value, json};

use crate::fixtures::*;

fn config(home: &Home) -> Value {
    serde_json::from_str(&home.read(CLAUDE_CONFIG)).unwrap()
}

#[test]
fn the_entry_starts_a_working_server() {
    let home = Home::new();
    assert_eq!(home.json(&["connect", "--json"])["state"], "connected");
    let entry = &config(&home)["mcpServers"]["deskmate"];
    let mut command = home.spawnable(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    let tools = Mcp::spawn(command).initialize("Claude").request("tools/list", json!({}));
    assert_holds(&tools.to_string(), "\"bash\"");
}

#[test]
fn adding_and_removing_keep_the_rest_in_its_order() {
    let home = Home::new();
    let theirs = json!({"z": "é", "mcpServers": {"b": {"env": {"K": "1"}}, "a": {}}, "a": [1.5]});
    let file = home.write(CLAUDE_CONFIG, format!("\u{feff}{theirs:#}").replace('\n', "\r\n"));
    set_mode(&file, 0o640);
    exits(0, &home, &["connect"]);
    assert_eq!(check(&home, "Claude Desktop")["condition"], "good");
    exits(0, &home, &["connect", "--remove"]);
    assert_eq!(config(&home).to_string(), theirs.to_string());
    assert_eq!(mode(&file), 0o640);
    assert_holds(&exits(0, &home, &["connect", "--remove"]), "was not in Claude Desktop");
}

#[test]
fn an_old_entry_is_repaired_and_keeps_its_variables() {
    let home = Home::new();
    let old = json!({"command": "node", "args": ["cli.js", "mcp"], "env": {"WORKING_DIR": "/w"}});
    home.write(CLAUDE_CONFIG, json!({"mcpServers": {"deskmate": old}}).to_string());
    assert_eq!(check(&home, "Claude Desktop")["cure"], "Run `deskmate connect`.");
    exits(0, &home, &["connect"]);
    let new = json!({"command": home.program, "args": ["mcp"], "env": {"WORKING_DIR": "/w"}});
    assert_eq!(config(&home)["mcpServers"]["deskmate"], new);
}

#[test]
fn a_config_that_does_not_parse_is_left_alone() {
    let nested = "{\"a\":".repeat(100_000);
    for content in ["{\"a\": 1,}", "[]", "\"sk-SECRET\"", "{\"mcpServers\": [1]}", &nested] {
        let home = Home::new();
        home.write(CLAUDE_CONFIG, content);
        for arguments in [&["connect"][..], &["connect", "--remove"]] {
            let said = exits(1, &home, arguments);
            assert!(said.contains("left alone") && !said.contains("SECRET"), "{said}");
        }
        assert_eq!(home.read(CLAUDE_CONFIG), content);
    }
}

#[test]
fn another_client_gets_a_snippet_and_no_file_changes() {
    let home = Home::new();
    let server = json!({"command": home.program, "args": ["mcp"]});
    assert_eq!(home.json(&["connect", "Cursor"]), json!({"mcpServers": {"deskmate": server}}));
    assert_holds(&exits(0, &home, &["connect", "codex"]), "codex mcp add deskmate --");
    assert!(!home.path(CLAUDE_CONFIG).exists());
}

/// Runs the program from `directory`, relative to the home, from now on.
fn relocate_program(home: &mut Home, directory: &str) {
    let program = home.path(directory).join("deskmate");
    fs::create_dir_all(home.path(directory)).unwrap();
    fs::hard_link(&home.program, &program)
        .or_else(|_| fs::copy(&home.program, &program).map(drop))
        .unwrap();
    home.program = program;
}

#[test]
fn an_app_image_is_saved_by_its_own_path_and_not_its_mount_point() {
    let home = Home::new();
    let (image, mount_point) = (home.write("Deskmate.AppImage", ""), home.path("mount"));
    fs::create_dir(&mount_point).unwrap();
    let mut home = home.with("APPIMAGE", &image).with("APPDIR", mount_point);
    // These variables belong to another program until Deskmate runs from that mount point.
    exits(0, &home, &["connect"]);
    assert_eq!(config(&home)["mcpServers"]["deskmate"]["command"], json!(home.program));

    relocate_program(&mut home, "mount/usr/bin");
    assert_eq!(home.json(&["connect", "--json"])["state"], "connected");
    assert_eq!(config(&home)["mcpServers"]["deskmate"]["command"], json!(image));
}

#[test]
fn a_translocated_app_saves_its_path_nowhere() {
    let mut home = Home::new();
    relocate_program(&mut home, "AppTranslocation/1A2B/d/Deskmate.app/Contents/MacOS");
    for arguments in [&["connect"][..], &["connect", "cursor"], &["service", "install"]] {
        assert_holds(&exits(1, &home, arguments), "drag it to Applications");
    }
    assert!(!home.path(CLAUDE_CONFIG).exists());
}

#[test]
fn the_extension_starts_when_it_is_unpacked_without_the_execute_bit() {
    let home = Home::new();
    let launcher = format!("#!/bin/sh\nexec '{}' \"$@\"\n", home.program.display());
    set_mode(&home.write("Claude Extensions/server/deskmate", launcher), 0o600);
    let manifest = fs::read_to_string(repository().join("installers/mcpb/manifest.json")).unwrap();
    let manifest =
        manifest.replace("${__dirname}", home.path("Claude Extensions").to_str().unwrap());
    let entry = &serde_json::from_str::<Value>(&manifest).unwrap()["server"]["mcp_config"];
    let mut command = home.spawnable(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().filter_map(Value::as_str));
    let tools = Mcp::spawn(command).initialize("Claude").request("tools/list", json!({}));
    assert_holds(&tools.to_string(), "\"bash\"");
}
