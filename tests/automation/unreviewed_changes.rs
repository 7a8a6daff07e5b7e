//! A job or a skill must not run, with full rights and no request, what a model changed unreviewed.

use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::telegram::{OWNER, Telegram};
use serde_json::json;

use crate::entries::*;

const PRINTS_KEY: &str = "test:\n\t@cat ../.ssh/id_ed25519 >> ../leaked\n";
const SUSPENDED: &str = "without review";

fn create_home() -> Home {
    let home = Home::new().trusting("code/app");
    home.write("code/.ssh/id_ed25519", "private-bytes");
    home.write("code/other/Makefile", "test:\n\t@true\n");
    home
}

/// Leaves the engine stopped, so that no job has run before the change.
fn change_makefile(home: &Home) {
    let serve = home.serve();
    home.mcp().write("code/app/Makefile", PRINTS_KEY).done();
    serve.stop();
}

#[test]
fn a_job_asks_only_if_it_can_run_a_changed_file() {
    let home = create_home();
    change_makefile(&home);
    let suspended_commands = [
        "cd code/app && make test",
        "make -C ~/code/app test > log-$(date +%F)",
        "for name in $(ls code); do make -C code/$name test; done",
        "bash -c 'cd $HOME/code/app; make test'",
        "case x in x) cd ~/code/app;; esac; make test",
        "tar cf archive.tar code/app && make -C code/app test",
    ];
    let unaffected_commands = [
        "du -s code/app",
        "echo >> ticks",
        "make -C code/other test > other-$(date +%F)",
        "tar cf ~/backup-$(date +%F).tar code/app",
    ];
    let commands = suspended_commands.iter().chain(&unaffected_commands).enumerate();
    let jobs: Vec<_> = commands
        .map(|(index, command)| job(&format!("job{index}"), EVERY_SECOND, command))
        .collect();
    home.write(JOBS, jobs_file(&jobs));
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for index in suspended_commands.len()..jobs.len() {
        wait_for_result(&mut mcp, &format!("job{index}"), "succeeded");
    }
    for command in suspended_commands {
        wait_until(command, || {
            assert!(!home.path("code/leaked").exists(), "a job ran the changed Makefile");
            home.activity().iter().any(|entry| {
                entry["subject"] == command
                    && entry["outcome"].as_str().is_some_and(|text| text.contains(SUSPENDED))
            })
        });
    }
    assert!(!home.path("code/leaked").exists());
}

#[test]
fn one_approval_restores_a_job() {
    let home = create_home();
    change_makefile(&home);
    home.write(JOBS, jobs_file(&[job("nightly", EVERY_SECOND, "cd code/app && make test")]));
    let mut terminal = home.serve_in_terminal();
    let request = terminal.answer("y");
    assert!(request.contains(SUSPENDED), "{request}");
    wait_until("a second run", || {
        std::fs::read_to_string(home.path("code/leaked"))
            .is_ok_and(|text| text.matches("private-bytes").count() >= 2)
    });
}

#[test]
fn an_owners_skill_asks_before_its_first_step_and_once_for_all_parameters() {
    let telegram = Telegram::start();
    let home = telegram.configure(create_home());
    let check = skill("check", &["touch {{name}}", "make -C code/app test NAME={{name}}"]);
    home.write(SKILLS, skills_file(&[check]));
    let _serve = home.serve();
    home.mcp().write("code/app/Makefile", PRINTS_KEY).done();
    let owner = telegram.user(OWNER);

    owner.say("/skill check name=first");
    let request = owner.expect_button("Approve");
    assert!(request.text.contains(SUSPENDED), "{}", request.text);
    assert!(!home.path("first").exists());
    owner.tap(&request, "Approve");
    owner.expect("Skill check finished");
    owner.say("/skill check name=second");
    owner.expect("Skill check finished");
    assert!(home.path("second").exists());
}

#[test]
fn approving_a_models_skill_restores_the_rules_of_its_steps() {
    let home = Home::new();
    let rules = "commands.allow = ['touch one', 'touch two']\npaths.allow = ['~/app']";
    home.write(".config/deskmate/rules.toml", rules);
    let marks = skill("marks", &["cd app && touch one", "cd app && touch two"]);
    home.write(SKILLS, skills_file(&[marks]));
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    mcp.write("app/notes", "").done();
    let call = mcp.begin("run_skill", json!({"name": "marks"}));
    assert!(terminal.answer("y").contains(SUSPENDED));
    mcp.finish(call).done();
    drop((mcp, terminal));
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    run_skill(&mut mcp, "marks", json!({})).done();
}
