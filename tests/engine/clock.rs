//! The wall clock is wrong for a while. A preloaded library changes it for Deskmate alone.

use std::fs;
use std::process::Command;

use deskmate_harness::home::{Home, repository, wait_until};
use deskmate_harness::telegram::{OWNER, Telegram};
use serde_json::json;

const DAY: i64 = 86_400;

fn create_home() -> Home {
    let home = Home::new();
    let library = home.root.join("clock_offset.so");
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-o"]).arg(&library);
    compile.arg(format!("-DOFFSET_PATH={:?}", home.root.join("offsets")));
    assert!(
        compile.arg(repository().join("tests/engine/clock_offset.c")).status().unwrap().success()
    );
    home.with("LD_PRELOAD", library)
}

/// An offset of the uptime is what sleep causes.
fn set_offsets(home: &Home, wall_clock_seconds: i64, uptime_seconds: i64) {
    let offsets = format!("{wall_clock_seconds} {uptime_seconds}");
    deskmate_system::files::replace(&home.root.join("offsets"), offsets.as_bytes(), 0o644).unwrap();
}

#[test]
fn a_clock_that_is_30_days_ahead_erases_nothing_and_elapsed_time_does() {
    let home = create_home().trusting("");
    let (serve, mut mcp) = (home.serve(), home.mcp());
    home.write("file", "0");
    (1..=3).for_each(|version| drop(mcp.write("file", &version.to_string()).done()));
    let output = home.write(".local/state/deskmate/output/chat/saved.txt", "");
    let received = home.write(".local/state/deskmate/inbox/token/report.pdf", "");
    drop(mcp);

    set_offsets(&home, 30 * DAY, 0);
    assert!(home.run(&["undo"]).status.success());
    serve.stop();
    // Its removal shows that the next engine has pruned both directories.
    let expired = home.write(".local/state/deskmate/output/chat/expired.txt", "");
    fs::File::open(&expired).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let serve = home.serve();
    wait_until("the expired output to be removed", || !expired.exists());
    assert!(home.run(&["undo"]).status.success());
    serve.stop();
    assert_eq!((home.read("file"), output.exists(), received.exists()), ("1".into(), true, true));

    set_offsets(&home, 38 * DAY, 8 * DAY);
    let _serve = home.serve();
    wait_until("the files to be removed", || !output.exists() && !received.exists());
    assert!(String::from_utf8_lossy(&home.run(&["undo"]).stderr).contains("nothing to undo"));
}

#[test]
fn a_change_made_while_the_clock_was_set_back_can_be_undone_after_its_correction() {
    let home = create_home().trusting("");
    let (serve, mut mcp) = (home.serve(), home.mcp());
    home.write("file", "old");
    set_offsets(&home, -30 * DAY, 0);
    mcp.write("file", "new").done();
    drop(mcp);
    serve.crash();
    set_offsets(&home, 0, 0);
    assert!(home.run(&["undo"]).status.success());
    assert_eq!(home.read("file"), "old");
}

#[test]
fn an_approval_expires_by_elapsed_time_whatever_the_clock_reads() {
    let home = create_home();
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for (file, wall_clock, uptime) in [("approved", 30 * DAY, 0), ("expired", -DAY, 3600)] {
        let call = mcp.begin("bash", json!({"command": format!("touch {file}")}));
        terminal.card();
        set_offsets(&home, wall_clock, uptime);
        terminal.type_line("y");
        assert_eq!(mcp.finish(call).is_error(), file == "expired");
        assert_eq!(home.path(file).exists(), file == "approved");
    }
}

#[test]
fn trust_ends_after_an_hour_although_the_clock_was_set_back() {
    let home = create_home();
    home.write("app/file", "0");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let call = mcp.begin("write", json!({"path": "app/file", "content": "1"}));
    terminal.answer("t");
    mcp.finish(call).done();
    drop((mcp, terminal));

    set_offsets(&home, -DAY, 1800);
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.write("app/file", "2").done();
    set_offsets(&home, -DAY, 3601);
    mcp.write("app/file", "3").refused("needs approval");
}

#[test]
fn stored_notices_keep_their_order_when_the_clock_is_set_back() {
    let telegram = Telegram::start();
    // With an owner and no bot, notices stay stored.
    let home = create_home().with("ALLOWED_USERS", format!("telegram:{OWNER}"));
    let names = ["Skills", "Jobs"];
    for (index, file) in ["skills.json", "crons.json"].into_iter().enumerate() {
        set_offsets(&home, -(index as i64) * DAY, 0);
        home.write(&format!(".config/deskmate/{file}"), "{");
        let serve = home.serve();
        let database = rusqlite::Connection::open(home.paths().database()).unwrap();
        let sql = "SELECT 1 FROM records WHERE collection != 'checks told bad' AND instr(value, ?)";
        let title = format!("{}: needs attention", names[index]);
        wait_until("the notice", || database.prepare(sql).unwrap().exists([&title]).unwrap());
        serve.stop();
    }
    set_offsets(&home, 0, 0);
    let home = telegram.configure(home);
    let (_serve, owner) = (home.serve(), telegram.user(OWNER));
    let [first, second] = names.map(|name| owner.expect(&format!("{name}: needs attention")).id);
    assert!(first < second);
}
