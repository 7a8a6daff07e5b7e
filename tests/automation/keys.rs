//! Keys that nearly match an accepted one hold their entry back, and unrelated keys do not.

use deskmate_harness::home::{Home, wait_until};
use serde_json::{Value, json};

use crate::entries::*;

/// A JSON pointer to an object in the entry, a key and value to add there, and the expected hint.
type NearMiss = (&'static str, &'static str, Value, &'static str);

fn add_near_misses(template: &Value, near_misses: &[NearMiss]) -> Vec<Value> {
    let add_key = |(index, (pointer, key, value, _)): (usize, &NearMiss)| {
        let mut entry = with(template.clone(), "name", format!("entry{index}"));
        entry.pointer_mut(pointer).unwrap()[key] = value.clone();
        entry
    };
    near_misses.iter().enumerate().map(add_key).collect()
}

fn assert_each_is_named(problems: &[String], near_misses: &[NearMiss]) {
    assert_eq!(problems.len(), near_misses.len(), "{problems:#?}");
    for (index, (problem, (_, key, _, hint))) in problems.iter().zip(near_misses).enumerate() {
        for expected in [&format!("\"entry{index}\" is held back"), &format!("{key:?}"), *hint] {
            assert!(problem.contains(expected), "expected {expected} in {problem}");
        }
    }
}

fn list_job_names(home: &Home) -> Vec<String> {
    each(&home.mcp().call("list_cron_jobs", json!({}))["jobs"], "name")
}

#[test]
fn a_job_with_a_near_miss_key_is_named_and_does_not_run() {
    let near_misses = [
        ("", "disabled", json!(true), r#"mean "enabled", with the opposite value"#),
        ("", "Is_Disabled", json!(true), r#"mean "enabled", with the opposite value"#),
        ("", "disbaled", json!(true), r#"mean "enabled", with the opposite value"#),
        ("", "paused", json!(true), r#"mean "enabled", with the opposite value"#),
        ("", "enable", json!(false), r#"mean "enabled"?"#),
        ("", "enabeld", json!(false), r#"mean "enabled"?"#),
        ("", "active", json!(false), r#"mean "enabled"?"#),
        ("", "status", json!("Paused"), r#"mean "enabled"?"#),
        ("", "Enabled", json!(false), "given twice"),
        ("", "tz", json!("Asia/Tokyo"), r#"mean "timezone"?"#),
        ("", "TZ", json!("Asia/Tokyo"), r#"mean "timezone"?"#),
        ("", "time_zome", json!("Asia/Tokyo"), r#"mean "timezone"?"#),
        ("", "notifyOnFailure", json!(true), r#"mean "notify"?"#),
        ("", "catch_up", json!(false), r#"mean "missed"?"#),
        ("", "max_late_hour", json!(1), r#"mean "maxLateHours"?"#),
        ("", "descripton", json!("text"), r#"mean "description"?"#),
        ("", "confirm", json!(true), r#"only a skill has "confirmBeforeRun""#),
        ("", "timeoutMs", json!(5), r#"beside a "command""#),
        ("/action", "timeout", json!(5), r#"mean "timeoutMs"?"#),
        ("/action", "enabled", json!(false), r#"only a job has "enabled""#),
        ("/action", "cwd", json!("app"), "cd DIRECTORY"),
    ];
    let template = with(job("", EVERY_SECOND, "touch ran"), "enabled", true);
    let mut jobs = add_near_misses(&template, &near_misses);
    jobs.push(job("clock", EVERY_SECOND, "echo >> ticks"));
    let home = Home::new();
    home.write(JOBS, jobs_file(&jobs));
    let _serve = home.serve();
    assert_each_is_named(&problems(&mut home.mcp(), "list_cron_jobs"), &near_misses);
    wait_until("two runs of the valid job", || lines(&home, "ticks") >= 2);
    assert!(!home.path("ran").exists());
    let health = home.json(&["health", "--json"]);
    let check = health["checks"].as_array().unwrap().iter().find(|check| check["name"] == "Jobs");
    assert_eq!(check.unwrap()["condition"], "bad");
}

#[test]
fn a_skill_with_a_near_miss_key_is_named_and_does_not_run() {
    let near_misses = [
        ("", "confirm", json!(true), r#"mean "confirmBeforeRun"?"#),
        ("", "confrim", json!(true), r#"mean "confirmBeforeRun"?"#),
        ("", "require_approval", json!(true), r#"mean "confirmBeforeRun"?"#),
        ("", "confirmBeforeRunning", json!(true), r#"mean "confirmBeforeRun"?"#),
        ("", "autoApprove", json!(false), "with the opposite value"),
        ("", "params", json!([]), r#"mean "parameters"?"#),
        ("", "disabled", json!(true), r#"only a job has "enabled""#),
        ("/parameters/0", "requried", json!(true), r#"mean "required"?"#),
        ("/parameters/0", "optional", json!(false), "with the opposite value"),
        ("/parameters/0", "default_value", json!("a"), r#"mean "default"?"#),
        ("/steps/0", "ignoreErrors", json!(true), r#"mean "continueOnError"?"#),
        ("/steps/0", "timeout_seconds", json!(5), r#"mean "timeoutMs"?"#),
        ("/steps/0", "confirm", json!(true), "steps[0]: "),
        ("/steps/1", "parameters", json!({"a": "b"}), r#"mean "params"?"#),
    ];
    let steps = [command("touch ran"), json!({"type": "skill", "skillName": "valid"})];
    let template = json!({"parameters": [{"name": "a"}], "steps": steps});
    let mut skills = add_near_misses(&template, &near_misses);
    let nested = json!({"type": "skill", "skillName": "entry0"});
    skills.extend([
        skill("valid", &["ls"]),
        json!({"name": "outer", "steps": [command("touch ran"), nested]}),
    ]);
    let home = Home::new().with("APPROVALS", "off");
    home.write(SKILLS, skills_file(&skills));
    let _serve = home.serve();
    let mut mcp = home.mcp();
    assert_each_is_named(&problems(&mut mcp, "list_skills"), &near_misses);
    for name in ["entry0", "outer"] {
        run_skill(&mut mcp, name, json!({})).refused(r#"did you mean "confirmBeforeRun"?"#);
    }
    assert!(!home.path("ran").exists());
}

#[test]
fn comments_and_unrelated_keys_are_ignored_at_every_level() {
    let unrelated = json!({
        "$schema": "a", "$comment": "a", "//": "a", "// disabled": true, "_disabled": true, "x-tz": "a",
        "comment": "a", "note": "a", "notes": "a", "title": "a", "id": 1, "author": "a", "owner": "a",
        "status": "draft", "category": "a", "icon": "a", "version": 1, "createdAt": "a", "disabledReason": "a", "options": ["a"],
        "confirmedBy": "a", "disabledSteps": [], "description": "a", "tags": ["a"], "enabled": true, "_command": "a",
    });
    let annotate = |mut object: Value| {
        object.as_object_mut().unwrap().extend(unrelated.as_object().unwrap().clone());
        object
    };
    let home = Home::new();
    let step = annotate(with(command("echo {{disabled}}"), "name", "step"));
    let parameter = annotate(json!({"name": "disabled", "type": "string"}));
    let entry = annotate(json!({"name": "a", "parameters": [parameter], "steps": [step]}));
    home.write(SKILLS, annotate(json!({"skills": [entry]})).to_string());
    let action = annotate(
        json!({"type": "skill", "skillName": "a", "params": {"disabled": "a", "tz": "a"}}),
    );
    let entry = annotate(json!({"name": "a", "schedule": "0 9 29 2 *", "action": action}));
    home.write(JOBS, annotate(json!({"jobs": [entry]})).to_string());
    let mut mcp = home.mcp();
    assert_eq!(
        [problems(&mut mcp, "list_skills"), problems(&mut mcp, "list_cron_jobs")].concat(),
        [""; 0]
    );
    assert_eq!(listed_job(&mut mcp, "a")["state"], "scheduled");
    assert_eq!(
        run_skill(&mut mcp, "a", json!({"disabled": "hi"})).done()["steps"][0]["output"],
        "hi"
    );
}

#[test]
fn no_other_copy_runs_instead_of_an_entry_that_is_held_back() {
    let home = Home::new().with("APPROVALS", "off");
    let (backup, other) = (job("backup", "0 9 29 2 *", "ls"), job("other", "0 9 29 2 *", "ls"));
    let disabled = with(backup.clone(), "disabled", true);
    let valid_file = jobs_file(&[backup.clone(), other.clone()]);
    let disabled_file = jobs_file(&[disabled.clone(), other.clone()]);
    home.write("crons.json", jobs_file(std::slice::from_ref(&backup)));
    let _serve = home.serve();
    for saves in [
        vec![disabled_file.clone()],
        vec![disabled_file.clone(), "{".to_owned()],
        vec![disabled_file.replace("\"disabled\": true", "\"disabled\": true,")],
        vec![disabled_file.replace("\"disabled\": true", "enabled: false")],
        vec![jobs_file(&[backup, disabled, other])],
        vec![valid_file.replacen("\"name\"", "\"enabled\": false, \"enabled\": true, \"name\"", 1)],
    ] {
        home.write(JOBS, &valid_file);
        assert_eq!(list_job_names(&home), ["backup", "other"]);
        for content in saves {
            home.write(JOBS, &content);
            assert_eq!(list_job_names(&home), ["other"], "{content}");
            let problems = problems(&mut home.mcp(), "list_cron_jobs").concat();
            assert!(problems.contains("\"backup\" is held back"), "{problems}");
        }
    }
}

#[test]
fn an_option_at_the_top_level_holds_back_every_entry() {
    let home = Home::new();
    let file = json!({"timezone": "Asia/Tokyo", "jobs": [job("a", "0 9 29 2 *", "ls")]});
    home.write(JOBS, file.to_string());
    assert_eq!(list_job_names(&home), [""; 0]);
    let problems = problems(&mut home.mcp(), "list_cron_jobs").concat();
    assert!(problems.contains(r#"all jobs are held back: "timezone" has no effect"#), "{problems}");
}
