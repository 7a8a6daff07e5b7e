//! A `rules.toml` that is broken, half saved or mistyped never turns a restriction off.

use deskmate_harness::home::Home;
use serde_json::json;

const RULES: &str = ".config/deskmate/rules.toml";
const DENIES_UNAME: &str = "[commands]\ndeny = ['uname']\n";

fn get_rules_check(home: &Home) -> String {
    let health = home.json(&["health", "--json"]);
    let mut checks = health["checks"].as_array().unwrap().iter();
    checks.find(|check| check["name"] == "Rules").unwrap().to_string()
}

#[test]
fn a_first_file_with_one_bad_entry_fails_closed_even_with_approvals_off() {
    for home in [Home::new().trusting(""), Home::new().with("APPROVALS", "off")] {
        home.write("taxes/2026", "figures");
        home.write(RULES, format!("{DENIES_UNAME}[paths]\ndeny = ['taxes']\n"));
        let (_serve, mut mcp) = (home.serve(), home.mcp());
        mcp.bash("uname").refused("denies `uname`");
        mcp.read("taxes/2026").refused("line 4");
        mcp.bash("grep -r figures .").refused("line 4");
        mcp.write("taxes/2026", "").refused("line 4");
        let check = get_rules_check(&home);
        assert!(check.contains("\"bad\"") && check.contains("line 4"), "{check}");

        home.write(RULES, "");
        mcp.read("taxes/2026").refused("needs approval");
    }
}

#[test]
fn an_approved_edit_corrects_the_file() {
    let home = Home::new();
    home.write(RULES, "[commands]\ndenny = ['uname']\n");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for (tool, arguments) in [
        ("read", json!({"path": RULES})),
        ("edit", json!({"path": RULES, "old_text": "denny", "new_text": "deny"})),
    ] {
        let call = mcp.begin(tool, arguments);
        assert!(terminal.answer("y").contains("line 2"));
        mcp.finish(call).done();
    }
    mcp.bash("ls").done();
    mcp.bash("uname").refused("denies `uname`");
    assert!(get_rules_check(&home).contains("\"good\""));
}

#[test]
fn a_deny_rule_added_by_a_broken_save_is_not_ignored() {
    let home = Home::new();
    home.write(RULES, "[commands]\nallow = ['touch *']\ndeny = ['uname']\n");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("touch a").done();
    home.write(RULES, "[commands]\nallow = ['touch *']\ndeny = ['whoami', “date”]\n");
    mcp.bash("uname").refused("denies `uname`");
    mcp.bash("whoami").refused("denies `whoami`");
    mcp.bash("date").refused("line 3");
    mcp.bash("touch a").refused("line 3");
}

#[test]
fn an_emptied_or_half_saved_file_does_not_replace_the_last_good_rules() {
    let home = Home::new();
    home.write(RULES, DENIES_UNAME);
    let (serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("uname").refused("denies");
    home.write(RULES, "");
    mcp.bash("ls").done();
    mcp.bash("uname").refused("denies");
    assert!(get_rules_check(&home).contains("is empty"));
    home.write(RULES, "[commands]\n");
    mcp.bash("ls").done();
    home.write(RULES, "[[");
    drop(mcp);
    serve.stop();

    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("uname").refused("denies");
    std::fs::remove_file(home.path(RULES)).unwrap();
    mcp.bash("uname").done();
}

#[test]
fn a_fifo_or_a_dangling_link_fails_closed_and_blocks_nothing() {
    let home = Home::new();
    home.write(".config/deskmate/.env", "");
    assert!(home.spawnable("mkfifo").arg(RULES).status().unwrap().success());
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("ls").refused("not a regular file");
    std::fs::remove_file(home.path(RULES)).unwrap();
    mcp.bash("ls").done();
    std::os::unix::fs::symlink("unmounted/rules.toml", home.path(RULES)).unwrap();
    mcp.bash("ls").refused("cannot be read");
}

#[test]
fn a_path_in_the_wrong_case_or_with_a_full_width_tilde_is_protected() {
    let home = Home::new();
    for name in ["work/Taxes/2026", "diary/2026"] {
        home.write(name, "figures");
    }
    home.write(RULES, "[paths]\ndeny = ['~/Work/taxes', '～/diary']\n");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.read("work/Taxes/2026").refused("denies");
    mcp.read("diary/2026").refused("denies");
    assert_eq!(mcp.bash("grep -r figures work diary/..")["stdout"], "");
}
