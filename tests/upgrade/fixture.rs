//! The fixture format. `fixtures/<release>/` holds `database.sql` and a serialized [`Fixture`].

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use deskmate_harness::home::{Home, repository};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Timestamps that decide an expiry. Adding `?1` milliseconds makes a fixture as new as it was.
const TIMESTAMP_UPDATES: [&str; 5] = [
    "UPDATE changes SET at = at + ?1",
    "UPDATE cron_jobs SET claimed_until = claimed_until + ?1 / 1000",
    "UPDATE records SET value = json_replace(value, '$.expires_at', (value ->> 'expires_at') + ?1)
     WHERE collection = 'grants'",
    "UPDATE records
     SET value = json_replace(value, '$.current.last_active', (value ->> '$.current.last_active') + ?1)
     WHERE collection = 'sessions'",
    // A cursor is a JSON object inside a JSON string. `|| ''` makes `json_quote` treat it as text.
    "UPDATE records
     SET value = json_quote(json_replace(value ->> '$', '$.at', (value ->> '$' ->> 'at') + ?1) || '')
     WHERE collection = 'cursors'",
];

#[derive(Serialize, Deserialize)]
pub struct Fixture {
    pub created_at_ms: i64,
    /// Content by path, relative to the home directory.
    pub home_files: BTreeMap<String, String>,
    /// Content by file name, in the `undo` directory.
    pub undo_copies: BTreeMap<String, String>,
    /// The `journal-endings` file in Base64, if the release has one.
    pub journal_endings: Option<String>,
    /// The release's own output of `activity --json` for this state.
    pub expected_activity: Vec<Value>,
    /// The release's own `history` from `list_cron_jobs`, by job name.
    pub expected_job_history: BTreeMap<String, Value>,
}

pub fn get_fixtures_directory() -> PathBuf {
    repository().join("tests/upgrade/fixtures")
}

/// 256 KiB on one line. From that file size on, an edit saves a partial undo copy.
pub fn create_padding() -> String {
    "0123456789abcdef".repeat(16 << 10)
}

/// Each placeholder and its value. No value needs escaping in JSON or SQL.
pub fn list_placeholders(home: &Home) -> [(&'static str, String); 2] {
    [("{{home}}", home.path("").display().to_string()), ("{{padding}}", create_padding())]
}

/// Runs `test` once per release, on a new home with that release's state and no running engine.
pub fn for_each_release(test: impl Fn(Home, Fixture)) {
    let entries = fs::read_dir(get_fixtures_directory()).unwrap();
    let directories: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    assert!(!directories.is_empty(), "tests/upgrade/fixtures has no fixture");
    for directory in directories {
        eprintln!("fixture: {}", directory.display());
        let home = Home::new().with("TZ", "UTC");
        let fixture = install_fixture(&directory, &home);
        test(home, fixture);
    }
}

fn install_fixture(directory: &Path, home: &Home) -> Fixture {
    let read_expanded = |name: &str| {
        let text = fs::read_to_string(directory.join(name)).unwrap();
        list_placeholders(home).iter().fold(text, |text, (key, value)| text.replace(key, value))
    };
    let fixture: Fixture = serde_json::from_str(&read_expanded("fixture.json")).unwrap();
    // The names are literals, since the current `Paths` need not agree with a release.
    let state_directory = home.path(match cfg!(target_os = "macos") {
        true => "Library/Application Support/deskmate",
        false => ".local/state/deskmate",
    });
    let undo_directory = state_directory.join("undo");
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&undo_directory).unwrap();
    for (path, content) in &fixture.home_files {
        home.write(path, content);
    }
    for (name, content) in &fixture.undo_copies {
        fs::write(undo_directory.join(name), content).unwrap();
    }
    if let Some(encoded) = &fixture.journal_endings {
        let bytes = BASE64_STANDARD.decode(encoded).unwrap();
        fs::write(state_directory.join("journal-endings"), bytes).unwrap();
    }
    let database = rusqlite::Connection::open(state_directory.join("deskmate.db")).unwrap();
    database.execute_batch(&read_expanded("database.sql")).unwrap();
    let age_ms = Utc::now().timestamp_millis() - fixture.created_at_ms;
    for update in TIMESTAMP_UPDATES {
        database.execute(update, [age_ms]).unwrap();
    }
    fixture
}
