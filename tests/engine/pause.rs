//! A pause lasts until the owner resumes, whichever program hosts the engine.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use deskmate_engine::Engine;
use deskmate_harness::home::Home;
use deskmate_protocol::{Rank, Settings};
use deskmate_system::Environment;
use tokio::sync::watch;

/// Does what the tray app's Pause and Quit do.
fn pause_and_quit(home: &Home) {
    let environment = Arc::new(Environment::new(home.variables.clone()).unwrap());
    let settings = Settings::parse(&BTreeMap::new(), &environment.paths).unwrap();
    let settings = watch::Sender::new(Arc::new(settings));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let engine = Engine::open(environment, settings.subscribe(), Rank::Tray).unwrap();
        engine.pause().await;
        engine.close().await;
    });
}

fn resume_in_terminal(home: &Home) -> String {
    let (_controller, terminal) = deskmate_harness::terminal::open_pty();
    let output = home.command(&["resume"]).stdin(terminal).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_pause_lasts_through_every_restart_until_it_is_resumed_in_a_terminal() {
    let home = Home::new();
    home.write(".config/deskmate/.env", "APPROVALS=off\n");
    pause_and_quit(&home);
    let mut mcp = home.mcp();
    mcp.bash("touch made").refused("`deskmate resume`");
    let serve = home.serve();
    assert!(home.run(&["restart"]).status.success());
    mcp.bash("touch made").refused("paused");

    let without_terminal = home.run(&["resume"]);
    assert!(String::from_utf8_lossy(&without_terminal.stderr).contains("not a terminal"));
    assert_eq!(home.json(&["status", "--json"])["phase"], "paused");
    assert!(!home.path("made").exists());

    assert_eq!(resume_in_terminal(&home), "Deskmate has resumed.\n");
    mcp.bash("touch made").done();
    serve.stop();
    let _serve = home.serve();
    mcp.bash("rm made").done();
    assert_eq!(resume_in_terminal(&home), "Deskmate was not paused.\n");
}

#[test]
fn a_one_shot_call_is_paused_and_a_stopped_engine_can_be_resumed() {
    let home = Home::new().with("DISPLAY", "no-such-display");
    pause_and_quit(&home);
    home.run(&["doctor"]);
    assert_eq!(home.activity()[0]["decision"], "paused");
    assert_eq!(resume_in_terminal(&home), "Deskmate has resumed.\n");
    home.mcp().bash("echo hi").done();
}

#[test]
fn deleting_or_replacing_the_database_does_not_resume() {
    let home = Home::new();
    let (database, backup) = (home.paths().database(), home.path("backup.db"));
    home.serve().stop();
    rusqlite::Connection::open(&database)
        .unwrap()
        .execute("VACUUM INTO ?", [backup.to_str()])
        .unwrap();
    pause_and_quit(&home);
    let _serve = home.serve();
    let changes: [&dyn Fn(); 2] =
        [&|| fs::rename(home.paths().state, home.path("moved")).unwrap(), &|| {
            fs::rename(&backup, &database).unwrap()
        }];
    for change in changes {
        crate::deletion::wait_for_restart(&home, change);
        assert_eq!(home.json(&["status", "--json"])["phase"], "paused");
    }
}
