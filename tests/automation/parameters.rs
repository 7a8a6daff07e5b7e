//! A leading `~` in a parameter's value, and a misspelt parameter name.

use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::telegram::{OWNER, Telegram};
use serde_json::json;

use crate::entries::*;

#[test]
fn a_leading_tilde_is_the_home_directory_in_every_quoting_context() {
    let home = Home::new().with("APPROVALS", "off");
    let commands = [
        "echo {{value}}",
        "echo '{{value}}'",
        "echo \"{{value}}\"",
        "echo $'{{value}}'",
        "echo \"$(echo {{value}})\"",
        "echo \"${unset:-{{value}}}\"",
        "option=--to={{value}}; echo \"${option#--to=}\"",
        "cat <<END\n{{value}}\nEND",
        "cat <<'END'\n{{value}}\nEND",
    ];
    home.write(SKILLS, skills_file(&[skill("print", &commands)]));
    let _serve = home.serve();
    let mut mcp = home.mcp();
    let home_path = home.path("").display().to_string();
    for (value, expected) in [
        ("~", home_path.clone()),
        ("~/backups/", format!("{home_path}/backups/")),
        ("～/备份", format!("{home_path}/备份")),
        ("~/a  b/~/*$(touch ran)'", format!("{home_path}/a  b/~/*$(touch ran)'")),
        ("~5 minutes", "~5 minutes".to_owned()),
        ("./~/a", "./~/a".to_owned()),
        ("$HOME/a", "$HOME/a".to_owned()),
    ] {
        let report = run_skill(&mut mcp, "print", json!({"value": value})).done();
        assert_eq!(each(&report["steps"], "output"), vec![expected; commands.len()]);
    }
    assert!(!home.path("ran").exists());
}

#[test]
fn a_tilde_is_expanded_from_a_chat_a_job_a_nested_skill_and_a_default() {
    let telegram = Telegram::start();
    let home = telegram.configure(Home::new());
    let parameters = json!([{"name": "dest", "default": "~/from-default"}]);
    let backup = with(skill("backup", &["mkdir -p {{dest}}"]), "parameters", parameters);
    let run_backup =
        |dest| json!({"type": "skill", "skillName": "backup", "params": {"dest": dest}});
    home.write(
        SKILLS,
        skills_file(&[backup, json!({"name": "outer", "steps": [run_backup("~/{{name}}")]})]),
    );
    home.write(
        JOBS,
        jobs_file(&[with(job("nightly", EVERY_SECOND, ""), "action", run_backup("~/from-job"))]),
    );
    let _serve = home.serve();
    let owner = telegram.user(OWNER);
    for (message, directory) in [
        ("/skill backup dest=~/backups", "backups"),
        ("/skill backup dest=“~/my backups”", "my backups"),
        ("/skill outer name=from-nested", "from-nested"),
        ("/skill backup", "from-default"),
    ] {
        owner.say(message);
        wait_until(directory, || home.path(directory).is_dir());
    }
    wait_until("the job", || home.path("from-job").is_dir());
    assert!(!home.path("~").exists());
}

#[test]
fn a_misspelt_parameter_does_not_fall_back_to_the_default() {
    let home = Home::new();
    let parameters = json!([{"name": "destDir", "default": "default"}]);
    let print = with(skill("print", &["echo {{destDir}} {{testDir}}"]), "parameters", parameters);
    home.write(SKILLS, skills_file(&[print]));
    let mut mcp = home.mcp();
    for name in ["dsetDir", "dest_dir"] {
        run_skill(&mut mcp, "print", json!({name: "a"})).refused("Did you mean \"destDir\"?");
    }
    let report = run_skill(&mut mcp, "print", json!({"testDir": "a", "unrelated": "b"})).done();
    assert_eq!(report["steps"][0]["output"], "default a");
}
