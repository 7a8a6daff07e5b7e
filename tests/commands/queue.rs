//! Commands that together need more file descriptors than `RLIMIT_NOFILE` allows.

use std::os::unix::process::CommandExt;

use deskmate_harness::home::{Home, Serve, wait_until};
use deskmate_harness::mcp::{Mcp, ToolResult};
use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value, json};

use crate::unguarded;

fn serve_with_limit(home: &Home, descriptor_limit: u64) -> Serve {
    let limit = Rlimit { current: Some(descriptor_limit), maximum: Some(descriptor_limit) };
    let mut command = home.command(&["serve"]);
    // SAFETY: one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
    home.serve_by(command)
}

/// Each call has its own `timeout_ms`, since identical calls would share one job.
fn begin_calls(mcp: &mut Mcp, command: &str, call_count: u64) -> Vec<u64> {
    let begin =
        |index| mcp.begin("bash", json!({"command": command, "timeout_ms": 80_000 + index}));
    (0..call_count).map(begin).collect()
}

/// Follows a call that has become a job to its end.
fn wait_for_result(mcp: &mut Mcp, call: u64) -> ToolResult {
    let mut result = mcp.finish(call);
    while result["status"] == "running" {
        result = mcp.call("wait", json!({"job": result["job"]}));
    }
    result
}

#[track_caller]
fn assert_all_print(mcp: &mut Mcp, calls: Vec<u64>, expected: &str) {
    for call in calls {
        let result = wait_for_result(mcp, call).done();
        assert_eq!(result["stdout"].as_str().map(str::trim), Some(expected), "{}", result.0);
    }
}

#[test]
fn two_hundred_pipelines_queue_within_1024_descriptors() {
    let home = Home::new();
    home.write("f", "one\ntwo\n");
    let (_serve, mut mcp) = (serve_with_limit(&home, 1024), home.mcp());
    let calls = begin_calls(&mut mcp, "sleep 2 | cat f | wc -l", 200);
    assert_all_print(&mut mcp, calls, "2");
}

#[test]
fn long_nested_and_trusted_commands_queue_within_256_descriptors() {
    let home = Home::new().trusting("app");
    home.write("f", "text\n");
    home.write("app/script", "sleep 0.2; ulimit -n");
    let (_serve, mut mcp) = (serve_with_limit(&home, 256), home.mcp());
    let long_pipeline = format!("(sleep 0.2; cat f){}", " | cat".repeat(60));
    let nested =
        r#"echo "$(sleep 0.2 | cat f | cat)" | while read line; do cat <<< "$line" | cat; done"#;
    let batches = [
        (begin_calls(&mut mcp, &long_pipeline, 4), "text"),
        (begin_calls(&mut mcp, nested, 30), "text"),
        (begin_calls(&mut mcp, "cd app && sh script", 50), "256"),
    ];
    for (calls, expected) in batches {
        assert_all_print(&mut mcp, calls, expected);
    }
}

#[test]
fn a_queued_command_keeps_its_timeout_can_be_stopped_and_blocks_no_other_tool() {
    let home = unguarded();
    let (_serve, mut mcp) = (serve_with_limit(&home, 256), home.mcp());
    let blockers = begin_calls(&mut mcp, "until [ -e go ]; do sleep 0.5; done; ulimit -n", 60);
    let count_entries = |state: &str| {
        home.activity().iter().filter(|entry: &&Value| entry["state"] == state).count()
    };
    wait_until("the blockers to be accepted", || count_entries("running") == 60);

    let start = std::time::Instant::now();
    let queued = mcp.begin("bash", json!({"command": "echo ran", "timeout_ms": 3000}));
    let cancelled = mcp.begin("bash", json!({"command": "touch cancelled"}));
    wait_until("both to be queued", || count_entries("running") == 62);
    mcp.notify("notifications/cancelled", json!({"requestId": cancelled}));
    wait_until("one to leave the queue", || count_entries("running") == 61);
    wait_until("the queued command's timeout to pass", || start.elapsed().as_millis() > 3500);

    assert_eq!(count_entries("running"), 61);
    home.mcp().write("go", "").done();
    assert_all_print(&mut mcp, vec![queued], "ran");
    assert_all_print(&mut mcp, blockers, "256");
    assert!(!home.path("cancelled").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn background_processes_hold_no_descriptors_of_the_engine() {
    for home in [unguarded(), Home::new().trusting("app")] {
        // The loop ends when the home is removed.
        home.write("app/script", "while [ -e script ]; do sleep 2; done & echo started");
        let (serve, mut mcp) = (serve_with_limit(&home, 256), home.mcp());
        let count_descriptors =
            || std::fs::read_dir(format!("/proc/{}/fd", serve.pid())).unwrap().count();
        mcp.bash("cd app && sh script").done();
        let initial_count = count_descriptors();

        let calls = begin_calls(&mut mcp, "cd app && sh script", 20);
        assert_all_print(&mut mcp, calls, "started");
        wait_until("the descriptors to close", || count_descriptors() < initial_count + 10);
    }
}
