//! Drives a released binary through one scenario, and saves the state that it wrote as a fixture.
//!
//! Run it once for each release and commit the result. Never regenerate an existing fixture.
//!
//! ```sh
//! RELEASE_NAME=1.1.0 RELEASE_BINARY=/usr/bin/deskmate \
//!     cargo test --workspace --test upgrade -- --ignored generate_fixture
//! ```

use std::collections::BTreeMap;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use deskmate_harness::home::{Home, repository, wait_until};
use deskmate_harness::model::{KEY, Model, Step};
use deskmate_harness::telegram::{Fault, OWNER, TOKEN, Telegram};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use crate::dump::dump_database;
use crate::fixture::{Fixture, create_padding, get_fixtures_directory, list_placeholders};

pub const ALWAYS_COMMAND: &str = "cd tools && touch built";
pub const LAST_COMMAND: &str = "echo before the crash";
const JOBS_PATH: &str = ".config/deskmate/crons.json";
const HOME_FILES: [&str; 5] =
    [JOBS_PATH, "tools/readme", "app/notes.txt", "app/large.txt", "app/new/deep/created.txt"];

#[test]
#[ignore = "writes a fixture; needs RELEASE_NAME and RELEASE_BINARY"]
fn generate_fixture() {
    let name = env::var("RELEASE_NAME").expect("RELEASE_NAME must name the fixture");
    let binary = env::var("RELEASE_BINARY").expect("RELEASE_BINARY must be the binary's path");
    let mut home = Home::new().with("TZ", "UTC");
    // The gateway gives agents the program of this name in its own directory.
    home.program = home.root.join("deskmate");
    fs::copy(binary, &home.program).unwrap();
    let (telegram, model) = (Telegram::start(), Model::start());

    create_grants_and_changes(&home);
    create_job_history(&home);
    let home = telegram.configure(home.with_agents(&model));
    create_sessions_and_undelivered_answer(&home, &telegram, &model);
    telegram.set_offline(true);
    // An ending has a checksum, so it cannot hold a placeholder for the home directory.
    let home = home.with("WORKING_DIR", "/usr");
    let (serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash(LAST_COMMAND).done();
    serve.crash();
    drop(mcp);
    save_fixture(&home, &name);
}

fn create_grants_and_changes(home: &Home) {
    home.write("tools/readme", "");
    home.write("app/notes.txt", "café one\r\n");
    home.write("app/large.txt", format!("{}\nold line\nlast line\n", create_padding()));
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let call = mcp.begin("bash", json!({"command": ALWAYS_COMMAND}));
    terminal.answer("a");
    mcp.finish(call).done();
    let call = mcp.begin("bash", json!({"command": "rm tools/readme"}));
    terminal.answer("n");
    mcp.finish(call).refused("denied");
    let call = mcp.begin("write", json!({"path": "app/notes.txt", "content": "two\n"}));
    terminal.answer("t");
    mcp.finish(call).done();
    mcp.write("app/new/deep/created.txt", "created\n").done();
    mcp.edit("app/large.txt", "old line", "the new line").done();
    mcp.read("app/notes.txt").done();
    assert!(mcp.read("app/absent.txt").is_error());
}

fn create_job_history(home: &Home) {
    let write_jobs = |is_enabled: bool| {
        let jobs = [("backup", "echo saved"), ("broken", "exit 3")].map(|(name, command)| {
            let action = json!({"type": "command", "command": command});
            json!({"name": name, "schedule": "*/2 * * * * *", "enabled": is_enabled, "action": action})
        });
        home.write(JOBS_PATH, json!({"version": 1, "jobs": jobs}).to_string());
    };
    write_jobs(true);
    let serve = home.serve();
    wait_for_rows(home, "cron_runs WHERE result = 'succeeded'");
    wait_for_rows(home, "cron_runs WHERE result = 'failed'");
    assert!(serve.stop().success());
    write_jobs(false);
}

fn create_sessions_and_undelivered_answer(home: &Home, telegram: &Telegram, model: &Model) {
    let (serve, owner) = (home.serve(), telegram.user(OWNER));
    let exchange_messages = |text: &str, expected: &str| {
        owner.say(text);
        owner.expect(expected);
    };
    exchange_messages("/cd ~/tools", "Now working in");
    exchange_messages("first session", "You said: first session");
    exchange_messages("/reset", "reset");
    exchange_messages("/cd ~/app", "Now working in");
    exchange_messages("second session", "You said: second session");
    model.on("report", [Step::say("The **undelivered** answer")]);
    telegram.fail("sendMessage", [Fault::RateLimit(600)]);
    owner.say("report");
    telegram.expect_call("sendMessage", "undelivered");
    wait_for_rows(home, "records WHERE collection = 'outbox' AND value LIKE '%undelivered%'");
    assert!(serve.stop().success());
}

fn open_database(home: &Home) -> Connection {
    Connection::open_with_flags(home.paths().database(), OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap()
}

fn wait_for_rows(home: &Home, source: &str) {
    let (database, query) = (open_database(home), format!("SELECT 1 FROM {source}"));
    wait_until(source, || database.prepare(&query).unwrap().exists([]).unwrap());
}

/// The `history` of each job, by job name.
pub fn list_job_history(home: &Home) -> BTreeMap<String, Value> {
    let listing = home.mcp().call("list_cron_jobs", json!({}));
    let jobs = listing["jobs"].as_array().unwrap().iter();
    jobs.map(|job| (job["name"].as_str().unwrap().to_owned(), job["history"].clone())).collect()
}

fn save_fixture(home: &Home, name: &str) {
    // Everything is read before the release runs again, which replays `journal-endings`.
    let sql = dump_database(&open_database(home)).unwrap();
    let state_directory = home.paths().state;
    let endings = fs::read(state_directory.join("journal-endings")).ok();
    let endings_text = String::from_utf8_lossy(endings.as_deref().unwrap_or_default());
    assert!(
        endings.is_none() || endings_text.contains(LAST_COMMAND),
        "the last entry was committed before the crash; run the generator again"
    );
    let undo_copies = fs::read_dir(state_directory.join("undo")).unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    });
    let fixture = Fixture {
        created_at_ms: Utc::now().timestamp_millis(),
        home_files: HOME_FILES.map(|path| (path.to_owned(), home.read(path))).into(),
        undo_copies: undo_copies.collect(),
        journal_endings: endings.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)),
        expected_activity: home.activity(),
        expected_job_history: list_job_history(home),
    };
    let [sql, json] = [sql, serde_json::to_string_pretty(&fixture).unwrap() + "\n"].map(|text| {
        list_placeholders(home).iter().fold(text, |text, (key, value)| text.replace(value, key))
    });
    let all_text = format!("{sql}{json}{endings_text}");
    for private in [home.root.to_str().unwrap(), repository().to_str().unwrap(), TOKEN, KEY] {
        assert!(!all_text.contains(private), "the fixture contains {private:?}");
    }
    let directory = get_fixtures_directory().join(name);
    fs::create_dir(&directory).expect("RELEASE_NAME must not name an existing fixture");
    fs::write(directory.join("database.sql"), sql).unwrap();
    fs::write(directory.join("fixture.json"), json).unwrap();
}
