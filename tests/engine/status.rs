//! The counts of running and waiting actions.

use deskmate_harness::home::{Home, wait_until};
use serde_json::{Value, json};

const BLOCKING_COMMAND: &str = "touch began; while [ -e began ]; do sleep 0.1; done";

fn get_counts(home: &Home) -> [u64; 2] {
    let status = home.json(&["status", "--json"]);
    ["running_actions", "pending_approvals"].map(|key| status[key].as_u64().unwrap())
}

fn write_job(home: &Home, schedule: &str, action: Value) {
    let job = json!({"name": "job", "schedule": schedule, "action": action});
    home.write(".config/deskmate/crons.json", json!({"version": 1, "jobs": [job]}).to_string());
}

#[test]
fn a_job_counts_as_one_running_action_with_or_without_a_skill() {
    let command = json!({"type": "command", "command": BLOCKING_COMMAND});
    let skill = json!({"name": "block", "description": "Blocks", "steps": [command]});
    for action in [command, json!({"type": "skill", "skillName": "block"})] {
        let home = Home::new();
        let skills = json!({"version": 1, "skills": [skill]});
        home.write(".config/deskmate/skills.json", skills.to_string());
        write_job(&home, "* * * * * *", action);
        let serve = home.serve();
        wait_until("the job to begin", || home.path("began").exists());
        assert_eq!(get_counts(&home), [1, 0]);
        serve.stop();
    }
}

#[test]
fn a_request_about_a_missed_job_does_not_hide_a_running_command() {
    let home = Home::new();
    write_job(&home, "0 0 1 1 *", json!({"type": "command", "command": "true"}));
    let serve = home.serve();
    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    let rewind = "UPDATE cron_jobs SET claimed_until = claimed_until - 400 * 86400";
    wait_until("the job to be scheduled", || {
        database.prepare("SELECT 1 FROM cron_jobs").unwrap().exists([]).unwrap()
    });
    serve.stop();
    database.execute(rewind, []).unwrap();

    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    assert!(terminal.card().contains("missed job"));
    let call = mcp.begin("bash", json!({"command": "sleep 600"}));
    wait_until("one running action", || get_counts(&home) == [1, 1]);
    mcp.notify("notifications/cancelled", json!({"requestId": call}));
    wait_until("no running action", || get_counts(&home) == [0, 1]);

    mcp.begin("bash", json!({"command": BLOCKING_COMMAND}));
    wait_until("a waiting action", || get_counts(&home) == [0, 2]);
    terminal.type_line("n");
    terminal.answer("y");
    wait_until("the command to begin", || home.path("began").exists());
    assert_eq!(get_counts(&home), [1, 0]);
}
