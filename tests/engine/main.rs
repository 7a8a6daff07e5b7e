//! The engine's life: one for each user, started on demand, handed over and shut down cleanly.

#[cfg(target_os = "linux")]
mod clock;
mod deletion;
mod pause;
mod status;

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

use deskmate_harness::home::{Home, is_alive, wait_for, wait_until};
use serde_json::json;

#[test]
fn there_is_one_engine_and_its_files_are_private() {
    let home = Home::new();
    assert_eq!(home.json(&["status", "--json"])["running"], false);
    let serve = home.serve();
    let second = home.run(&["serve"]);
    assert!(
        !second.status.success()
            && String::from_utf8_lossy(&second.stderr).contains("already running")
    );

    let paths = home.paths();
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [mode(&paths.runtime), mode(&paths.state), mode(&paths.database())],
        [0o700, 0o700, 0o600]
    );
    assert!(serve.stop().success());
    assert!(!paths.socket().exists());
    assert_eq!(home.json(&["status", "--json"])["running"], false);
}

#[test]
fn a_client_starts_an_engine_that_leaves_after_it() {
    let home = Home::new();
    home.write("file", "text");
    let mut mcp = home.mcp();
    mcp.read("file").done();
    let engine = home.engine_pid().unwrap();
    drop(mcp);
    wait_until("the engine to leave", || !is_alive(engine));
}

#[test]
fn an_engine_started_on_demand_guards_the_config_folder_that_the_login_shell_names() {
    let home = Home::new();
    home.write(".bash_profile", "export XDG_CONFIG_HOME=~/settings\n");
    home.write("settings/deskmate/.env", "ANTHROPIC_API_KEY=not-a-real-key\n");
    home.mcp().read("settings/deskmate/.env").refused("Deskmate's own");
}

#[test]
fn an_engine_started_on_demand_finishes_its_work_and_hands_over() {
    let home = Home::new();
    home.write(".config/deskmate/.env", "APPROVALS=off\n");
    let mut mcp = home.mcp();
    let call = mcp.begin("bash", json!({"command": "touch began; sleep 1; echo finished"}));
    wait_until("the command to begin", || home.path("began").exists());
    let serve = home.serve();
    assert_eq!(mcp.finish(call).done()["stdout"], "finished\n");
    mcp.bash("true").done();
    assert_eq!(home.engine_pid(), Some(serve.pid()));
}

#[test]
fn a_shutdown_ends_running_commands_and_answers_their_callers() {
    let home = Home::new().with("APPROVALS", "off");
    let (serve, mut mcp) = (home.serve(), home.mcp());
    let call = mcp.begin("bash", json!({"command": "echo so far; echo $$ > pid; exec sleep 100"}));
    let pid = wait_for("the command", || {
        std::fs::read_to_string(home.path("pid")).ok()?.trim().parse().ok()
    });
    assert!(serve.stop().success());
    let result = mcp.finish(call);
    assert_eq!(result["stdout"], "so far\n", "{result:?}");
    assert!(!is_alive(pid));
}

#[test]
fn a_home_too_deep_for_a_socket_address_works() {
    let home = Home::new();
    let deep = home.path(&"deep/".repeat(30));
    std::fs::create_dir_all(&deep).unwrap();
    let home = home.with("HOME", deep);
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    assert_eq!(mcp.bash("echo hi").done()["stdout"], "hi\n");
}

#[test]
fn a_bad_frame_costs_only_its_own_connection() {
    let home = Home::new();
    let serve = home.serve();
    let nested = [&100_000_u32.to_be_bytes()[..], &[0x91; 100_000]].concat();
    for frame in [&b"\xff\xff\xff\xff"[..], b"\0\0\0\x03abc", &nested] {
        let mut socket = UnixStream::connect(home.paths().socket()).unwrap();
        socket.write_all(frame).unwrap();
        assert_eq!(socket.read(&mut [0]).unwrap_or(0), 0);
    }
    assert_eq!(home.engine_pid(), Some(serve.pid()));
}

#[test]
fn a_bad_setting_or_a_newer_database_stops_the_start_with_its_cure() {
    let home = Home::new();
    let typo = home.command(&["serve"]).env("AGENT_PROVIDER", "claud").output().unwrap();
    assert!(
        !typo.status.success()
            && String::from_utf8_lossy(&typo.stderr).contains("one of claude-code")
    );

    home.serve().stop();
    rusqlite::Connection::open(home.paths().database())
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert!(String::from_utf8_lossy(&home.run(&["serve"]).stderr).contains("a newer Deskmate"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_engine_that_is_stopped_as_it_starts_leaves_no_trial_sandbox_behind() {
    let mut home = Home::new();
    // A sandbox names the program that it starts with, and this copy tells ours from other tests'.
    let copy = home.root.join("deskmate");
    assert!(home.spawnable("cp").arg(&home.program).arg(&copy).status().unwrap().success());
    home.program = copy;
    for _ in 0..40 {
        home.serve().stop();
    }
    wait_until("the trial sandboxes to end", || {
        let running = home.spawnable("ps").args(["-eww", "-o", "args="]).output().unwrap().stdout;
        !String::from_utf8_lossy(&running).contains(home.program.to_str().unwrap())
    });
}
