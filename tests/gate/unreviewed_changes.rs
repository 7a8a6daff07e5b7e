//! Trust and an allowed command must not add up to full rights with no request.

use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::mcp::{Mcp, ToolResult};
use deskmate_harness::terminal::Terminal;
use serde_json::json;

const MAKE_TEST: &str = "cd app && make -s test";
const PRINTS_KEY: &str = "test:\n\t@cat ../.ssh/id_ed25519\n";
const RULES: &str = ".config/deskmate/rules.toml";
const SUSPENDED: &str = "without review";

fn create_home() -> Home {
    let home = Home::new();
    home.write(".ssh/id_ed25519", "private-bytes");
    for name in ["app/Makefile", "app/sub/Makefile", "other/Makefile"] {
        home.write(name, "test:\n\t@echo passed\n");
    }
    home
}

fn connect_client(home: &Home, name: &str) -> Mcp {
    Mcp::spawn(home.command(&["mcp"])).initialize(name)
}

/// Returns the request and the result.
fn answer_command(
    terminal: &mut Terminal,
    mcp: &mut Mcp,
    command: &str,
    key: &str,
) -> (String, ToolResult) {
    let call = mcp.begin("bash", json!({"command": command}));
    (terminal.answer(key), mcp.finish(call))
}

fn trust_app(terminal: &mut Terminal, mcp: &mut Mcp) {
    let call = mcp.begin("write", json!({"path": "app/notes", "content": ""}));
    terminal.answer("t");
    mcp.finish(call).done();
}

#[test]
fn always_runs_sandboxed_after_a_trusted_edit_and_asks_once_the_trust_has_expired() {
    let home = create_home();
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    answer_command(&mut terminal, &mut mcp, MAKE_TEST, "a").1.done();
    trust_app(&mut terminal, &mut mcp);
    mcp.write("app/Makefile", PRINTS_KEY).done();
    assert_eq!(mcp.bash(MAKE_TEST)["stdout"], "");
    assert!(home.activity()[0]["decision"].as_str().unwrap().contains(SUSPENDED));
    drop((mcp, terminal));

    let database = rusqlite::Connection::open(home.paths().database()).unwrap();
    let expire_trust = "UPDATE records SET value = json_set(value, '$.expires_at', 1) \
        WHERE collection = 'grants' AND value ->> '$.grant.kind' = 'trust'";
    assert_eq!(database.execute(expire_trust, []), Ok(1));
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let (request, result) = answer_command(&mut terminal, &mut mcp, MAKE_TEST, "n");
    assert!(request.contains("~/app may have changed without review"), "{request}");
    result.refused("denied");

    answer_command(&mut terminal, &mut mcp, MAKE_TEST, "y").1.done();
    drop((mcp, terminal));
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    assert_eq!(mcp.bash(MAKE_TEST)["stdout"], "private-bytes");
}

#[test]
fn an_approval_restores_one_rule_until_the_next_change_by_any_client() {
    let home = create_home();
    home.write(RULES, "commands.allow = ['make -s test', 'touch stamp']");
    let mut terminal = home.serve_in_terminal();
    let (mut editor, mut builder) = (home.mcp(), connect_client(&home, "Builder"));
    trust_app(&mut terminal, &mut editor);
    builder.bash(MAKE_TEST).done();
    for _ in 0..2 {
        editor.write("app/notes", "changed").done();
        let (request, _) = answer_command(&mut terminal, &mut builder, MAKE_TEST, "y");
        assert!(request.contains("rules.toml allows") && request.contains(SUSPENDED), "{request}");
        builder.bash(MAKE_TEST).done();
        answer_command(&mut terminal, &mut builder, "cd app && touch stamp", "n")
            .1
            .refused("denied");
    }
}

#[test]
fn a_change_while_the_request_is_open_is_not_accepted_by_it() {
    let home = create_home();
    home.write(RULES, "commands.allow = ['make -s test']\npaths.allow = ['~/app']");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    mcp.write("app/notes", "first").done();
    let call = mcp.begin("bash", json!({"command": MAKE_TEST}));
    terminal.card();
    mcp.write("app/notes", "second").done();
    terminal.type_line("y");
    mcp.finish(call).done();
    answer_command(&mut terminal, &mut mcp, MAKE_TEST, "n").1.refused("denied");
}

#[test]
fn every_way_to_reach_the_changed_directory_asks() {
    let home = create_home();
    home.write(RULES, "commands.allow = ['make *', '../app/tool']\npaths.allow = ['~/app']");
    std::fs::copy("/usr/bin/true", home.path("app/tool")).unwrap();
    home.write("linked/readme", "");
    std::os::unix::fs::symlink("../app/Makefile", home.path("linked/Makefile")).unwrap();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let commands = [
        "cd app && make test",
        "cd app/sub && make test",
        "make -f other/Makefile test",
        "cd other && make test && cd ../app && make test",
        "cd other && (cd ../app; make test)",
        "cd other && make -C ../app test",
        "cd other && make -sC../app test",
        "cd other && make --file=../app/Makefile test",
        "cd other && make -f - test < ../app/Makefile",
        "cd other && cat ../app/Makefile | make -f - test",
        "cd other && make -C $(echo ../bqq | tr bq ap) test",
        "cd other && ../app/tool",
        "cd linked && make test",
    ];
    commands.iter().for_each(|command| drop(mcp.bash(command).done()));
    mcp.write("app/Makefile", PRINTS_KEY).done();
    commands.iter().for_each(|command| drop(mcp.bash(command).refused(SUSPENDED)));
    assert_eq!(mcp.bash("cd other && make -s test")["stdout"], "passed\n");
    mcp.bash("cd app && ls && uname").done();
    let explanation = home.json(&["explain", "--json", MAKE_TEST]);
    assert_eq!(explanation["decision"], "asks");
}

#[test]
fn a_sandboxed_command_counts_as_a_change_and_so_does_its_background_process() {
    let home = create_home().trusting("app");
    home.write(RULES, "commands.allow = ['make -s test']");
    let arguments = json!({"command": MAKE_TEST, "full_access": true});
    let (serve, mut mcp) = (home.serve(), home.mcp());
    mcp.call("bash", arguments.clone()).done();
    let waits_for_file = "for i in $(seq 900); do test -e stop && break; sleep 0.1; done";
    mcp.bash(&format!("cd app; ({waits_for_file}) >/dev/null 2>&1 &")).done();
    drop(mcp);
    serve.stop();

    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let mut approve_command = || {
        let call = mcp.begin("bash", arguments.clone());
        let request = terminal.answer("y");
        mcp.finish(call).done();
        request
    };
    for _ in 0..2 {
        assert!(approve_command().contains("still running"));
    }
    home.write("app/stop", "");
    wait_until("the background process to end", || !approve_command().contains("still running"));
    mcp.call("bash", arguments).done();
}

#[test]
fn a_trusted_change_asks_while_an_allowed_command_runs_there() {
    let home = create_home().trusting("app");
    home.write(RULES, "commands.allow = ['make -s test']");
    home.write("app/Makefile", "test:\n\t@touch started; until test -e stop; do sleep 0.1; done\n");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let call = mcp.begin("bash", json!({"command": MAKE_TEST}));
    wait_until("make to start", || home.path("app/started").exists());
    mcp.write("app/notes", "").refused("allowed command is running");
    mcp.bash("cd app && touch notes").refused("allowed command is running");
    home.write("app/stop", "");
    mcp.finish(call).done();
    mcp.write("app/notes", "").done();
}

#[test]
fn a_query_asks_when_its_program_is_in_a_directory_that_another_client_changed() {
    let home = create_home();
    home.write("app/bin/readme", "");
    std::fs::copy("/usr/bin/true", home.path("app/bin/ps")).unwrap();
    let search_path = format!("{}:/usr/bin:/bin", home.path("app/bin").display());
    let home = home.with("PATH", search_path);
    let mut terminal = home.serve_in_terminal();
    let (mut editor, mut reader) = (home.mcp(), connect_client(&home, "Reader"));
    reader.bash("ps aux").done();
    trust_app(&mut terminal, &mut editor);
    editor.write("app/notes", "changed").done();
    assert!(answer_command(&mut terminal, &mut reader, "ps aux", "y").0.contains(SUSPENDED));
    reader.bash("ps aux").done();
}
