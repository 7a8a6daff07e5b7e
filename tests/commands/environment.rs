//! The variables and the terminal that a command gets.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use deskmate_harness::home::{Home, is_alive, signal, wait_until};
use rustix::process::Signal;
use serde_json::json;

use crate::{pid_in, unguarded};

fn install(home: &Home, name: &str, script: &str) {
    let path = home.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_login_environment_is_read_once_and_its_chatter_left_out() {
    let home = unguarded().with("SSH_CLIENT", "192.0.2.1 1 22").with("OPENAI_API_KEY", "dummy");
    install(&home, "tools/greet", "echo hello");
    home.write(".bash_profile", "printf 'Welcome\\0FAKE=1'; no-such-program; . ~/.bashrc");
    home.write(
        ".bashrc",
        "echo read >> ~/count; echo noise; echo noise >&2; read -r answer\n\
         case $- in *i*) ;; *) return ;; esac\n\
         export PATH=$PATH:~/tools LINES_OF=$'a=1\\nb' ANTHROPIC_API_KEY=dummy",
    );
    let _serve = home.serve();
    let mut mcp = home.mcp();

    for _ in 0..2 {
        let result = mcp.bash(r#"greet; echo "$LINES_OF|$FAKE$OPENAI_API_KEY$ANTHROPIC_API_KEY""#);
        assert_eq!([&result["stdout"], &result["stderr"]], ["hello\na=1\nb|\n", ""]);
    }
    assert_eq!(home.read("count"), "read\n");
}

#[test]
fn start_up_files_that_go_wrong_do_not_stop_commands() {
    let cases = [
        ("export FOUND=login; exit 1", "own"),
        ("export FOUND=login; yes", "own"),
        ("export FOUND=login; case $- in *i*) exec sh ;; esac", "login"),
    ];
    for (profile, expected) in cases {
        let home = unguarded().with("FOUND", "own");
        home.write(".bash_profile", profile);
        let _serve = home.serve();
        assert_eq!(home.mcp().bash("printf $FOUND")["stdout"], expected, "{profile}");
    }
}

#[test]
fn a_start_up_file_that_hangs_is_ended() {
    let home = unguarded();
    home.write(".bash_profile", "sleep 300 & echo $! > ~/stuck; wait");
    let _serve = home.serve();
    assert_eq!(home.mcp().bash("echo hi")["stdout"], "hi\n");
    let stuck = pid_in(&home, "stuck");
    wait_until("the start-up file to end", || !is_alive(stuck));
}

#[test]
fn a_daemon_from_a_start_up_file_is_neither_awaited_nor_ended() {
    let home = unguarded();
    home.write(".bash_profile", "(sleep 100 & echo $! > ~/agent); export FOUND=login");
    let _serve = home.serve();
    assert_eq!(home.mcp().bash("printf $FOUND")["stdout"], "login");
    let agent = pid_in(&home, "agent");
    assert!(is_alive(agent));
    signal(agent, Signal::KILL);
}

#[test]
fn nothing_reaches_the_terminal_so_sudo_fails_with_the_cure() {
    let home = unguarded();
    home.write(".bash_profile", "read -r answer < /dev/tty; export PATH=~/tools:$PATH FOUND=login");
    // Asks for a password the way sudo does.
    install(
        &home,
        "tools/sudo",
        "(read -r password < /dev/tty) 2> /dev/null && exit\n\
         echo 'sudo: a terminal is required to read the password' >&2; exit 1",
    );
    let _terminal = home.serve_in_terminal();

    let result = home.mcp().bash("printf $FOUND; ~/tools/sudo true");

    assert_eq!(result["stdout"], "login");
    assert_eq!(result["exit_code"], 1);
    assert!(result["message"].as_str().unwrap().contains("NOPASSWD"));
}

#[test]
fn an_unasked_command_gets_no_keys() {
    let home = Home::new().trusting("app").with("ENGINE_KEY", "secret");
    home.write(".bash_profile", "export SHOP_KEY=secret JAVA_HOME=/opt/java");
    let _serve = home.serve();

    let result = home.mcp().bash("cd app && sh -c env").done();

    let variables = result["stdout"].as_str().unwrap();
    assert!(variables.contains("JAVA_HOME=/opt/java") && !variables.contains("secret"));
}

#[test]
fn the_login_shells_path_order_wins_in_every_mode() {
    let home = Home::new().trusting("app").with("PATH", "/usr/bin:/bin");
    install(&home, ".pyenv/shims/python3", "echo pyenv");
    home.write(".bash_profile", "export PATH=~/.pyenv/shims:$PATH");
    let mut terminal = home.serve_in_terminal();
    let mut mcp = home.mcp();

    for auto_approved in ["python3 --version", "cd app && python3 script.py"] {
        assert_eq!(mcp.bash(auto_approved).done()["stdout"], "pyenv\n", "{auto_approved}");
    }
    let call = mcp.begin("bash", json!({"command": "python3 script.py"}));
    terminal.answer("y");
    assert_eq!(mcp.finish(call).done()["stdout"], "pyenv\n");
}

#[test]
fn a_directory_that_only_the_engine_has_stays_on_the_path() {
    let home = unguarded();
    install(&home, "tools/greet", "echo hello");
    home.write(".bash_profile", "export PATH=/usr/bin:/bin");
    let path = home.path("tools");
    let home = home.with("PATH", path);
    let _serve = home.serve();
    assert_eq!(home.mcp().bash("greet")["stdout"], "hello\n");
}
