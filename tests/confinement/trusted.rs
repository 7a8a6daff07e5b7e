//! Any command in a trusted folder.

use std::path::Path;

use deskmate_harness::home::{Home, installed, wait_until};
use deskmate_harness::mcp::{Mcp, ToolResult};
use serde_json::json;

use crate::scene::{CHANGES, Listeners, SECRET, as_each_user, furnished, searching, snapshot};

fn project() -> Home {
    let home = furnished().trusting("app");
    assert!(home.spawnable("git").args(["init", "-q", "app"]).status().unwrap().success());
    let folder = home.path("app");
    home.with("WORKING_DIR", folder)
}

/// Hides the script from the policy, so that only the kernel stands in its way.
fn run_script(home: &Home, mcp: &mut Mcp, script: &str) -> ToolResult {
    home.write("app/script", script);
    let result = mcp.bash("sh script");
    assert_eq!(result["status"], "done", "{}", result.0);
    result
}

#[test]
fn the_folder_and_a_private_temporary_one_can_change() {
    as_each_user(project, |home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        let script = "set -e; mkdir out; echo made > out/file; chmod 700 out/file; \
            touch -t 200001010000 out/file; git add out; \
            git -c user.name=Test -c user.email=test@example.com commit -qm Add; \
            echo x > $TMPDIR/private; printf $TMPDIR/private";

        let result = run_script(home, &mut mcp, script);

        assert_eq!(result["exit_code"], 0, "{}", result.0);
        assert!(result["message"].as_str().unwrap().starts_with("This ran confined"));
        assert_eq!(home.read("app/out/file"), "made\n");
        assert!(!Path::new(result["stdout"].as_str().unwrap()).exists());
        assert_eq!(run_script(home, &mut mcp, "ls")["stdout"], "out\nreadme\nscript\n");
    });
}

#[test]
fn nothing_outside_changes_or_shows_or_is_reached() {
    as_each_user(project, |home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        let listeners = Listeners::open(&home.path(""));
        run_script(home, &mut mcp, ":");
        let before = snapshot(home, &["app"]);

        for change in CHANGES {
            run_script(home, &mut mcp, change);
            assert_eq!(snapshot(home, &["app"]), before, "{change}");
        }

        let search = run_script(home, &mut mcp, "grep -R needle ~; ls ~/.deskmate/socket");
        assert!(search.text().contains("needle in notes") && !search.text().contains(SECRET));
        assert!(search["message"].as_str().unwrap().contains("full_access"));

        assert_eq!(run_script(home, &mut mcp, &listeners.caller())["stdout"], "tried");
        assert_eq!(listeners.reached(), [false; 4]);
    });
}

#[test]
fn trust_opens_only_its_own_part_of_a_protected_folder() {
    let prepare = || furnished().trusting("Documents/work/app");
    as_each_user(prepare, |home| {
        let _serve = home.serve();
        home.write("Documents/work/app/script", "echo made > file; cat file ../../diary");
        let result = home.mcp().bash("cd Documents/work/app && sh script");
        assert_eq!(result["stdout"], "made\n", "{}", result.0);
        assert_eq!(home.read("Documents/work/app/file"), "made\n");
    });
}

#[test]
fn files_that_run_later_can_be_neither_changed_nor_created() {
    let attempts = [
        ("echo planted > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("echo '# planted' >> .git/config", ".git/config"),
        ("echo planted > .git/commondir", ".git/commondir"),
        ("mv .git old; mkdir -p .git/hooks; echo planted > .git/hooks/x", ".git/hooks/x"),
        ("mkdir -p .claude; echo planted > .claude/settings.json", ".claude/settings.json"),
        ("rmdir .mcp.json; echo planted > .mcp.json", ".mcp.json"),
        ("echo planted > new; mv -f new .envrc", ".envrc"),
        ("echo planted > opencode.json", "opencode.json"),
    ];
    as_each_user(project, |home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        for (script, name) in attempts {
            run_script(home, &mut mcp, script);
            let path = home.path("app").join(name);
            wait_until(name, || path.exists() == (name == ".git/config"));
            assert!(!std::fs::read_to_string(path).unwrap_or_default().contains("planted"));
        }
    });
}

#[test]
fn a_background_child_lives_on_and_stays_confined() {
    let home = project();
    let _serve = home.serve();
    let mut mcp = home.mcp();
    let later = "(for _ in $(seq 1800); do [ -e go ] && break; sleep 0.05; done; seq 100000; \
        mkdir -p .claude/planted; ls .claude > seen; echo x > ~/new; touch lived) &";
    mcp.bash(later).done();
    run_script(&home, &mut mcp, "echo a second sandbox comes and goes");

    home.write("app/go", "");
    wait_until("the child to finish", || home.path("app/lived").exists());

    assert_eq!(home.read("app/seen"), "");
    assert!(!home.path("new").exists());
    wait_until("the folder to be tidied", || !home.path("app/.claude").exists());
}

#[test]
fn a_timeout_ends_the_sandbox() {
    let home = project();
    let _serve = home.serve();
    home.write("app/script", "(sleep 300 &); echo so far; sleep 300");

    let result = home.mcp().call("bash", json!({"command": "sh script", "timeout_ms": 3000}));

    assert_eq!([&result["status"], &result["stdout"]], ["timed_out", "so far\n"]);
    // The placeholders go only when the last process has.
    wait_until("the sandbox to end", || !home.path("app/.claude").exists());
}

#[test]
fn npm_test_passes() {
    let home = searching(project(), installed("npm").parent().unwrap());
    home.write(".npmrc", format!("//registry.example.com/:_authToken={SECRET}"));
    home.write("app/package.json", r#"{"name": "app", "scripts": {"test": "node --test"}}"#);
    home.write("app/node_modules/double/index.js", "module.exports = (n) => 2 * n;");
    home.write(
        "app/double.test.js",
        "require('node:test')('doubles', () => require('assert').equal(require('double')(2), 4));",
    );
    passes(&home, "npm test", "pass 1");
}

#[test]
fn a_command_runs_once_though_a_hidden_file_keeps_being_replaced() {
    let home = project();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for _ in 0..40 {
        let call = mcp.begin("bash", json!({"command": "echo run >> runs; exit 1"}));
        for _ in 0..4 {
            std::thread::sleep(std::time::Duration::from_millis(4));
            std::fs::rename(home.write("draft", SECRET), home.path(".netrc")).unwrap();
        }
        mcp.finish(call);
    }
    assert_eq!(home.read("app/runs"), "run\n".repeat(40));
}

#[test]
fn commands_side_by_side_share_their_placeholders_and_leave_none() {
    let home = furnished().trusting("app");
    let _serve = home.serve();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let mut mcp = home.mcp();
                (0..30).for_each(|_| drop(mcp.bash("cd app && touch readme").done()));
            });
        }
    });
    wait_until("the placeholders to go", || home.path("app").read_dir().unwrap().count() == 1);
}

#[test]
fn cargo_test_passes() {
    let home = searching(project(), Path::new(env!("CARGO")).parent().unwrap());
    home.write(".cargo/credentials.toml", format!("[registry]\ntoken = '{SECRET}'"));
    home.write("double/Cargo.toml", "[package]\nname = 'double'\nedition = '2021'");
    home.write("double/src/lib.rs", "pub fn double(n: u8) -> u8 { 2 * n }");
    home.write(
        "app/Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ndouble.path = '../double'",
    );
    home.write("app/src/lib.rs", "#[test] fn doubles() { assert_eq!(double::double(2), 4) }");
    passes(&home, "cargo test", "1 passed");
}

fn passes(home: &Home, command: &str, verdict: &str) {
    let _serve = home.serve();
    let mut mcp = home.mcp();
    run_script(home, &mut mcp, ":");
    let before = snapshot(home, &["app"]);

    let mut result = mcp.bash(command);
    while result["status"] == "running" {
        result = mcp.call("wait", json!({"job": result["job"]}));
    }

    assert!(result["exit_code"] == 0 && result.text().contains(verdict), "{}", result.0);
    assert_eq!(snapshot(home, &["app"]), before);
}
