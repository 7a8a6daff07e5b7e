//! The settings form behind the app's window, on a real host.

use std::fs;
use std::sync::Arc;

use deskmate_harness::home::Home;
use deskmate_host::config::Values;
use deskmate_host::setup::{Field, Setup, Source};
use deskmate_host::{Host, Started};
use deskmate_protocol::Rank;
use deskmate_system::Environment;

use crate::fixtures::*;

/// No test here may save a secret: in this process it would reach the developer's own keychain.
async fn start(home: &Home) -> (Arc<Host>, Setup) {
    let environment = Arc::new(Environment::new(home.variables.clone()).unwrap());
    let Started::Running(host) = Host::start(environment, Rank::Tray).await.unwrap() else {
        panic!("a new home has no engine");
    };
    (host.clone(), Setup::new(host))
}

fn changes(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn field(setup: &Setup, key: &str) -> Field {
    setup.form().unwrap().into_iter().find(|field| field.key == key).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn it_shows_where_values_come_from_and_never_a_secret() {
    let home = Home::new().with("BOT_NAME", "Outer").with("GEMINI_API_KEY", "SECRET-1");
    home.write(SETTINGS, "OPENAI_API_KEY=SECRET-2\nkeep_awake=YES\nHTTPS_PROXY=http://SECRET-3\n");
    let (host, setup) = start(&home).await;
    assert!(!serde_json::to_string(&setup.form().unwrap()).unwrap().contains("SECRET"));
    assert_eq!(field(&setup, "OPENAI_API_KEY").source, Some(Source::File));
    assert_eq!(field(&setup, "ANTHROPIC_API_KEY").source, None);
    assert_eq!(field(&setup, "KEEP_AWAKE").value, "true");
    assert_eq!(Vec::from_iter(host.settings().agent_variables.keys()), ["HTTPS_PROXY"]);

    let saved = setup.save(changes(&[("BOT_NAME", "Inner"), ("AGENT_MODEL", "m")])).await.unwrap();
    assert_holds(&saved.notes.concat(), "BOT_NAME is set in Deskmate's environment");
    assert_eq!(field(&setup, "BOT_NAME").source, Some(Source::Environment));
    assert_eq!(host.settings().agent_model.as_deref(), Some("m"));
    host.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_bad_value_saves_nothing() {
    let home = Home::new();
    home.write(SETTINGS, "# mine\n");
    let (host, setup) = start(&home).await;
    let rows = [
        ("BOT_NAME", "x\nAPPROVALS=off", "one line"),
        ("APPROVALS=off\nBOT_NAME", "x", "not a setting"),
        ("APPROVAL_TIMEOUT_SECS", "soon", "whole number"),
        ("WORKING_DIR", "~/gone", "not a folder"),
        ("TELEGRAM_API_URL", "localhost:8081", "must be an address"),
        ("CONTROL_PLANE_TUNNEL_ID", "tunnel_1", "32 digits"),
    ];
    for (key, value, cause) in rows {
        let error = setup.save(changes(&[("AGENT_MODEL", "m"), (key, value)])).await.unwrap_err();
        assert_holds(&error.to_string(), cause);
        assert_eq!(home.read(SETTINGS), "# mine\n");
    }
    host.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_can_be_protected_lifted_and_protected_again() {
    let home = Home::new();
    for folder in ["Documents", "diary"] {
        fs::create_dir(home.path(folder)).unwrap();
    }
    let (host, setup) = start(&home).await;
    let steps = [("~/diary/", true), ("Documents", false), ("diary", false), ("~/Documents", true)];
    for (folder, protected) in steps {
        setup.set_protected(folder, protected).await.unwrap();
    }
    let view = setup.folders().await.folders;
    let view: Vec<_> = view.iter().map(|folder| (&*folder.path, folder.protected)).collect();
    assert_eq!(view, [("~/Documents", true), ("~/diary", false)]);
    host.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invalid_file_blocks_saves_and_reloads_and_keeps_the_protection() {
    let home = Home::new();
    home.write("diary/note.txt", "");
    home.write(SETTINGS, "PROTECTED_FOLDERS=～/diary，\n");
    let (host, setup) = start(&home).await;
    assert_eq!(field(&setup, "PROTECTED_FOLDERS").value, "~/diary");

    home.write(SETTINGS, "PROTECTED_FOLDER=~/diary\n");
    let error = setup.save(changes(&[("AGENT_MODEL", "m")])).await.unwrap_err();
    assert_holds(&format!("{error:#}"), "Rename it to PROTECTED_FOLDERS");
    assert_eq!(home.read(SETTINGS), "PROTECTED_FOLDER=~/diary\n");
    host.reload().await.unwrap_err();
    assert_eq!(host.settings().protected_folders, [home.path("diary")]);
    assert_holds(&exits(1, &home, &["health"]), "The previous settings stay in force");

    home.write("letters/note.txt", "");
    home.write("photos/note.txt", "");
    home.write(SETTINGS, "PROTECTED_FOLDERS=~/diary:~/letters\n");
    setup.set_protected("~/photos", true).await.unwrap();
    assert_eq!(home.read(SETTINGS), "PROTECTED_FOLDERS=~/diary:~/letters:~/photos\n");
    let health = String::from_utf8(home.run(&["health"]).stdout).unwrap();
    assert!(!health.contains("previous settings"), "{health}");
    host.shutdown().await;
}
