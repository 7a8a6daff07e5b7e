//! The socket, the lock or the database is deleted or replaced while the engine runs.

use std::fs::{self, File};

use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::telegram::{OWNER, Telegram};
use serde_json::json;

pub fn wait_for_restart(home: &Home, cause: impl FnOnce()) {
    let get_start_time = || home.json(&["status", "--json"])["started_at"].as_i64();
    let previous = get_start_time().unwrap();
    cause();
    wait_until("the restart", || get_start_time().is_some_and(|time| time != previous));
}

fn assert_sound(home: &Home) {
    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    let verdict = database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
    assert_eq!(verdict.unwrap(), "ok");
}

fn list_completed_subjects(home: &Home) -> Vec<String> {
    let entries = home.activity().into_iter().rev().filter(|entry| entry["state"] == "done");
    entries.map(|entry| entry["subject"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_deleted_socket_or_lock_is_created_again_and_no_second_engine_starts() {
    let telegram = Telegram::start();
    let home = telegram.configure(Home::new());
    let (serve, owner, paths) = (home.serve(), telegram.user(OWNER), home.paths());
    for path in [paths.socket(), paths.lock(), paths.runtime.clone()] {
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        let second = home.run(&["serve"]);
        assert!(String::from_utf8_lossy(&second.stderr).contains("already running"), "{second:?}");
        owner.expect("The socket or the lock was deleted");
        assert!(File::open(paths.lock()).unwrap().try_lock().is_err());
    }
    fs::remove_dir_all(&paths.runtime).unwrap();
    assert_eq!(home.engine_pid(), Some(serve.pid()));
    fs::remove_dir_all(&paths.runtime).unwrap();
    home.mcp().bash("echo hi").done();
    assert_eq!(home.engine_pid(), Some(serve.pid()));
}

#[test]
fn a_deleted_database_is_restored_and_every_action_is_journalled() {
    let telegram = Telegram::start();
    let home = telegram.configure(Home::new()).with("APPROVALS", "off");
    let (_serve, mut mcp, owner) = (home.serve(), home.mcp(), telegram.user(OWNER));
    let state = home.paths().state;
    let mut expected = Vec::new();
    for name in ["deskmate.db", "deskmate.db-wal", "deskmate.db-shm", ""] {
        let path = state.join(name);
        wait_for_restart(&home, || {
            mcp.bash("true").done();
            expected.push("true");
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
            // Either the engine has recovered already, or it refuses.
            let result = mcp.bash("echo >> runs");
            match result.is_error() {
                true => drop(result.refused("was deleted or replaced")),
                false => expected.push("echo >> runs"),
            }
        });
        owner.expect("restored it with the journal");
        assert_eq!(list_completed_subjects(&home), expected);
    }
    let run_count = fs::read(home.path("runs")).map_or(0, |lines| lines.len());
    assert_eq!(run_count, expected.len() - 4);
    mcp.write("file", "text").done();
    assert!(home.run(&["undo"]).status.success());
}

#[test]
fn a_running_command_finishes_before_the_restart() {
    let home = Home::new().with("APPROVALS", "off");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let command = "touch began; while [ -e began ]; do sleep 0.1; done; echo finished";
    let call = mcp.begin("bash", json!({"command": command}));
    wait_until("the command to begin", || home.path("began").exists());
    wait_for_restart(&home, || {
        fs::remove_dir_all(home.paths().state).unwrap();
        wait_until("the database to be restored", || home.paths().database().exists());
        fs::remove_file(home.path("began")).unwrap();
    });
    assert_eq!(mcp.finish(call).done()["stdout"], "finished\n");
    assert_eq!(list_completed_subjects(&home), [command]);
}

#[test]
fn a_replaced_database_is_used_and_not_corrupted() {
    let home = Home::new().with("APPROVALS", "off");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let (database, backup) = (home.paths().database(), home.path("backup.db"));
    mcp.bash("echo 1").done();
    assert_eq!(list_completed_subjects(&home), ["echo 1"]);
    rusqlite::Connection::open(&database)
        .unwrap()
        .execute("VACUUM INTO ?", [backup.to_str()])
        .unwrap();
    mcp.bash("echo 2").done();
    assert_eq!(list_completed_subjects(&home), ["echo 1", "echo 2"]);
    wait_for_restart(&home, || fs::rename(&backup, &database).unwrap());
    mcp.bash("echo 3").done();
    assert_eq!(list_completed_subjects(&home), ["echo 1", "echo 3"]);
    assert_sound(&home);
}

#[test]
fn a_database_that_is_overwritten_in_place_stays_sound_and_keeps_later_actions() {
    let other_home = Home::new();
    other_home.serve().stop();
    other_home.activity();
    let other_database = fs::read(other_home.paths().database()).unwrap();
    // The long command spreads the journal over pages that a checkpoint moves out of the log.
    for (content, padding_bytes) in
        [(&other_database[..], 0), (&other_database, 60_000), (&[], 60_000)]
    {
        let home = Home::new().with("APPROVALS", "off");
        let (serve, mut mcp) = (home.serve(), home.mcp());
        for _ in 0..if padding_bytes > 0 { 80 } else { 1 } {
            mcp.bash(&format!("true #{}", "x".repeat(padding_bytes))).done();
        }
        assert!(!serve.output().contains("deleted or replaced"), "a checkpoint is no overwrite");
        wait_for_restart(&home, || fs::write(home.paths().database(), content).unwrap());
        mcp.bash("echo later").done();
        drop(mcp);
        serve.crash();
        assert_eq!(home.activity()[0]["subject"], "echo later");
        assert_sound(&home);
    }
}

#[test]
fn while_the_database_cannot_be_restored_actions_are_refused_and_the_owner_is_told() {
    let telegram = Telegram::start();
    let home = telegram.configure(Home::new()).with("APPROVALS", "off");
    let (_serve, mut mcp, owner) = (home.serve(), home.mcp(), telegram.user(OWNER));
    mcp.bash("echo private > file").done();
    fs::rename(home.write("junk", "not a database"), home.paths().database()).unwrap();
    mcp.bash("touch made").refused("was deleted or replaced");
    assert_eq!(mcp.read("file").refused("was deleted or replaced")["content"], json!(null));
    assert!(owner.expect("Database: needs attention").text.contains("not a database"));
    assert!(!home.path("made").exists());

    wait_for_restart(&home, || fs::remove_file(home.paths().database()).unwrap());
    owner.expect("Database: recovered");
    assert_eq!(list_completed_subjects(&home), ["echo private > file"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_gets_a_new_temporary_directory_after_its_own_is_deleted() {
    let home = Home::new();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for _ in 0..3 {
        // `tac` copies a pipe to a temporary file.
        assert_eq!(mcp.bash("echo line | tac").done()["stdout"], "line\n");
        for directory in fs::read_dir(home.paths().state.join("scratch")).unwrap() {
            fs::remove_dir_all(directory.unwrap().path()).unwrap();
        }
    }
}

#[test]
fn writes_and_undo_work_after_the_undo_directory_is_deleted() {
    let home = Home::new().trusting("");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    home.write("file", "one");
    mcp.write("file", "two").done();
    fs::remove_dir_all(home.paths().state.join("undo")).unwrap();
    mcp.write("file", "three").done();
    assert!(home.run(&["undo"]).status.success());
    assert_eq!(home.read("file"), "two");
    assert!(String::from_utf8_lossy(&home.run(&["undo"]).stderr).contains("nothing to undo"));
}
