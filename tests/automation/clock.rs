//! Jobs while the engine's wall clock jumps. The machine's own clock is never changed.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use chrono::{TimeDelta, Utc};
use deskmate_harness::home::{Home, Serve, repository, wait_until};
use serde_json::Value;

use crate::entries::*;

fn serve_with_clock_offset(home: &Home) -> Serve {
    let library = home.root.join("clock_offset.so");
    let mut compiler = Command::new("cc");
    compiler.arg(format!("-DOFFSET_PATH={:?}", home.path("offset")));
    compiler.args(["-shared", "-fPIC", "-o"]).arg(&library);
    assert!(
        compiler.arg(repository().join("tests/engine/clock_offset.c")).status().unwrap().success()
    );
    let mut command = home.command(&["serve"]);
    command.env("LD_PRELOAD", library);
    home.serve_by(command)
}

fn set_clock_offset(home: &Home, offset: TimeDelta) {
    fs::rename(
        home.write("offset.new", format!("{} 0", offset.num_seconds())),
        home.path("offset"),
    )
    .unwrap();
}

fn create_home(jobs: &[Value]) -> Home {
    let home = Home::new().with("TZ", "UTC");
    home.write(JOBS, jobs_file(jobs));
    home
}

/// The start times of the job's runs on the engine's clock, in seconds, newest first.
fn list_run_times(home: &Home, name: &str) -> Vec<i64> {
    let history = listed_job(&mut home.mcp(), name)["history"].take();
    let runs = history.as_array().unwrap().iter().filter(|run| run["result"] == "succeeded");
    runs.map(|run| run["at"].as_i64().unwrap() / 1000).collect()
}

fn wait_for_run_at_offset(home: &Home, offset: TimeDelta) {
    wait_until(&format!("a run at the offset {offset}"), || {
        let expected = (Utc::now() + offset).timestamp();
        list_run_times(home, "tick").first().is_some_and(|time| (time - expected).abs() < 60)
    });
}

#[test]
fn a_job_keeps_running_when_the_clock_jumps_with_or_without_a_restart() {
    let home = create_home(&[job("tick", EVERY_SECOND, "true")]);
    let offsets =
        [TimeDelta::hours(-1), TimeDelta::days(30), TimeDelta::zero(), TimeDelta::hours(-20)];
    let mut serve = serve_with_clock_offset(&home);
    wait_for_run_at_offset(&home, TimeDelta::zero());
    for offset in offsets {
        set_clock_offset(&home, offset);
        wait_for_run_at_offset(&home, offset);
    }
    for offset in offsets {
        serve.stop();
        set_clock_offset(&home, offset);
        serve = serve_with_clock_offset(&home);
        wait_for_run_at_offset(&home, offset);
    }
    assert!(serve.output().contains("The clock was set back: tick"), "{}", serve.output());
}

#[test]
fn a_daily_job_runs_after_a_clock_that_was_thirty_days_ahead_is_corrected() {
    let due = Utc::now() + TimeDelta::hours(6);
    let home = create_home(&[job("daily", &daily_at(due), "echo >> runs")]);
    set_clock_offset(&home, TimeDelta::days(30));
    let serve = serve_with_clock_offset(&home);
    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    wait_until("the job to be scheduled", || {
        database.prepare("SELECT 1 FROM cron_jobs").unwrap().exists([]).unwrap()
    });
    set_clock_offset(&home, due - Utc::now() - TimeDelta::seconds(20));
    wait_until("the run", || lines(&home, "runs") == 1);
    assert!(!serve.output().contains("Missed jobs"), "{}", serve.output());
}

#[test]
fn a_small_step_back_repeats_no_run() {
    let home = create_home(&[job("tick", "*/2 * * * * *", "true")]);
    let _serve = serve_with_clock_offset(&home);
    wait_until("three runs", || list_run_times(&home, "tick").len() >= 3);
    set_clock_offset(&home, TimeDelta::seconds(-6));
    let run_count = list_run_times(&home, "tick").len();
    wait_until("three more runs", || list_run_times(&home, "tick").len() >= run_count + 3);
    let run_times = list_run_times(&home, "tick");
    let periods: BTreeSet<i64> = run_times.iter().map(|time| time / 2).collect();
    assert_eq!(periods.len(), run_times.len(), "{run_times:?}");
}
