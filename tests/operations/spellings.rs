//! Settings as people type them: each has its plain meaning, or stops the start with the cause.

use std::collections::BTreeMap;

use deskmate_harness::home::Home;
use deskmate_host::config::keys;
use deskmate_protocol::Settings;
use deskmate_protocol::settings::SettingError;
use serde_json::Value;

use crate::fixtures::*;

fn create_home(directories: &[&str]) -> Home {
    let home = Home::new();
    for directory in directories {
        home.write(&format!("{directory}/note.txt"), "private");
    }
    home
}

fn parse_setting(home: &Home, key: &str, value: &str) -> Result<Settings, SettingError> {
    Settings::parse(&BTreeMap::from([(key.to_owned(), value.to_owned())]), &home.paths())
}

fn get_health_check(home: &Home, name: &str) -> Value {
    let health = home.json(&["health", "--json"]);
    let mut checks = health["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == name).unwrap().clone()
}

#[test]
fn each_spelling_of_a_list_protects_both_directories() {
    let home = create_home(&["a", "My Files", "public"]);
    let values = [
        "~/a,~/My Files",
        "~/a; ~/My Files;",
        "~/a ~/My Files",
        "～/a，～/My Files",
        "～／a：~/My Files",
        "a、My Files。",
        "~/A:~/my files",
        "$HOME/a,${HOME}/My Files/",
        r#""~/a":"~/My Files""#,
        r#""$HOME"/a ~/'My Files'"#,
        r#"["~/a", "~/My Files"]"#,
        "“~/a”，“~/My Files”",
        r"~/a/*:~/My\ Files/**",
        "\"~/a\n~/My Files\"",
        "~/a\nPROTECTED_FOLDERS=~/My Files",
    ];
    for value in values {
        home.write(SETTINGS, format!("PROTECTED_FOLDERS={value}\n"));
        let _serve = home.serve();
        let mut mcp = home.mcp();
        for directory in ["a", "My Files"] {
            let result = mcp.read(&format!("{directory}/note.txt"));
            assert_eq!(result["status"], "denied", "{directory} in {value}");
        }
        mcp.read("public/note.txt").done();
        assert_eq!(get_health_check(&home, "Folders")["condition"], "good", "{value}");
    }
}

#[test]
fn an_ambiguous_value_or_a_misspelt_key_stops_the_start() {
    let home = create_home(&["a", "b"]);
    let rows = [
        ("PROTECTED_FOLDERS=~/a,~/gone", "separated by colons"),
        ("TRUSTED_FOLDERS=~/a, Inc", "separated by colons"),
        ("TRUSTED_FOLDERS=~ /tmp", "separated by colons"),
        ("PROTECTED_FOLDERS=~a", "PROTECTED_FOLDERS is \"~a\""),
        ("PROTECTED_FOLDERS=~/a:/home/$USER/b", "no variable except $HOME"),
        ("ALLOWED_FOLDERS=~/a*", "no wildcard"),
        ("WORKING_DIR=$PROJECTS", "WORKING_DIR is \"$PROJECTS\""),
        ("ALLOWED_USERS=telegram:@me", "ALLOWED_USERS is \"telegram:@me\""),
        (
            "PROTECTED_FOLDER=~/a",
            "PROTECTED_FOLDER is not a setting. Rename it to PROTECTED_FOLDERS",
        ),
        ("protected-dirs=~/a", "Rename it to PROTECTED_FOLDERS"),
        ("DESKMATE_PROTECTED_FOLDERS=~/a", "Rename it to PROTECTED_FOLDERS"),
        ("REQUIRE_APPROVALS=true", "Rename it to REQUIRE_APPROVAL_FOR_ALL"),
        ("TELEGRAM_BOT_TOKNE=1:SECRET", "Rename it to TELEGRAM_BOT_TOKEN"),
        ("MY_KEY=SECRETPROTECTED_FOLDERS=~/a", "inside the value of MY_KEY"),
    ];
    for (line, cause) in rows {
        home.write(SETTINGS, line);
        for command in ["serve", "health", "doctor"] {
            let output = exits(1, &home, &[command]);
            assert_holds(&output, cause);
            assert!(!output.contains("SECRET"), "{output}");
        }
    }
    home.write(SETTINGS, "");
    let home = home.with("PROTECTED_FOLDER", "~/a");
    assert_holds(&exits(1, &home, &["serve"]), "In the environment: PROTECTED_FOLDER is not");
}

#[test]
fn a_typo_in_any_key_is_named() {
    let home = Home::new();
    for key in keys::all() {
        home.write(SETTINGS, format!("{}{}=1", &key[..2], &key[3..]));
        assert_holds(&exits(1, &home, &["health"]), &format!("Rename it to {key},"));
    }
}

#[test]
fn unrelated_keys_are_accepted() {
    let names = "ANTHROPIC_BASE_URL ANTHROPIC_MODEL ANTHROPIC_AUTH_TOKEN OPENAI_API_KEY_2 \
        OPENAI_API_BASE OPENROUTER_API_KEY GEMINI_MODEL GOOGLE_CLOUD_PROJECT HTTPS_PROXY NO_PROXY \
        NODE_ENV TMPDIR AGENT_PACKAGE AGENT_MODE LOGLEVEL RUST_LOG HOST_NAME MCP_HTTP_HOST \
        TELEGRAM_API_ID TELEGRAM_CHAT_ID ALLOWED_TOOLS ALLOWED_HOSTS PROTECTED_BRANCHES";
    let home = Home::new();
    home.write(SETTINGS, names.replace(' ', "=1\n") + "=1\n");
    assert_eq!(check(&home, "Settings")["condition"], "good");
}

#[test]
fn a_missing_directory_is_named_and_fails_health_only_if_it_is_protected() {
    for (key, expected) in [("PROTECTED_FOLDERS", "bad"), ("TRUSTED_FOLDERS", "off")] {
        let home = create_home(&["diary"]).with(key, "~/dairy");
        let _serve = home.serve();
        let check = get_health_check(&home, "Folders");
        assert_eq!(check["condition"], expected);
        assert_holds(check["detail"].as_str().unwrap(), &format!("{key}: ~/dairy"));
        home.write("dairy/note.txt", "");
        assert_eq!(get_health_check(&home, "Folders")["condition"], "good");
    }
}

#[test]
fn health_says_when_approvals_are_off() {
    assert_eq!(get_health_check(&Home::new(), "Approvals")["condition"], "good");
    let output = Home::new().with("APPROVALS", "off").run(&["health"]);
    assert_holds(&String::from_utf8_lossy(&output.stdout), "Approvals are off");
}

#[test]
fn single_paths_and_user_lists_accept_the_same_spellings() {
    let home = create_home(&["work", "bin"]);
    let parse_tools = |key, value| parse_setting(&home, key, value).unwrap().tools;
    assert_eq!(parse_tools("WORKING_DIR", "“～/work”").working_dir, home.path("work"));
    assert_eq!(parse_tools("LOCAL_BRIDGE_SHELL", "$HOME/bin/zsh").shell, home.path("bin/zsh"));
    assert_eq!(parse_tools("LOCAL_BRIDGE_SHELL", "zsh").shell.to_str(), Some("zsh"));
    for value in ["telegram:1;telegram:2", "telegram：1，telegram：2", "'telegram:1' 'telegram:2'"]
    {
        let settings = parse_setting(&home, "ALLOWED_USERS", value).unwrap();
        assert_eq!(Vec::from_iter(settings.owners("telegram")), ["1", "2"], "{value}");
    }
}

#[test]
fn generated_lists_parse_to_their_directories_or_fail() {
    const UNUSUAL_NAMES: [&str; 5] = ["Acme, Inc", "资料，备份", "my $work", "it's [old]", "a ~"];
    let names = [&["a", "My Files", "文档"][..], &UNUSUAL_NAMES].concat();
    let home = create_home(&names);
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2000 {
        let chosen_names = [(); 3].map(|()| random.choice(&names).copied().unwrap());
        let separator = random.choice([":", ",", " ; ", "，", "：", " ", "\n"]).unwrap();
        let prefix = random.choice(["~/", "～/", "$HOME/", "${HOME}/"]).unwrap();
        let value = chosen_names.map(|name| format!("{prefix}{name}")).join(separator);
        let is_unambiguous = chosen_names.iter().all(|name| !UNUSUAL_NAMES.contains(name))
            || (separator == ":" && prefix == "~/");
        match parse_setting(&home, "TRUSTED_FOLDERS", &value) {
            Ok(settings) if settings.trusted_folders.iter().all(|path| path.exists()) => {
                assert_eq!(settings.trusted_folders, chosen_names.map(|name| home.path(name)));
            }
            _ => assert!(!is_unambiguous, "{value}"),
        }

        let alphabet = Vec::from_iter("a~～/:,， \u{3000}\"“[$*\\".chars());
        let noise: String = (0..8).map(|_| random.choice(&alphabet).copied().unwrap()).collect();
        if let Ok(settings) = parse_setting(&home, "TRUSTED_FOLDERS", &noise) {
            assert!(settings.trusted_folders.iter().all(|path| path.is_absolute()), "{noise}");
        }
    }
}
