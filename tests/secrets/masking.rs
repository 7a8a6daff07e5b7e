//! Results that nobody approved have their secrets masked.

use std::process::Stdio;

use serde_json::json;

use crate::fixtures::*;

#[test]
fn files_and_queries_are_masked_with_a_way_to_ask() {
    let home = create_home();
    home.write("app/server.log", format!("started with {PROJECT_SECRET}\n"));
    let url = format!("https://ann:{TOKEN_BODY}@git.test/app.git");
    run_setup(&home, &format!("git init -q; git remote add origin {url}"));
    let mut server = home.spawnable("/bin/sh");
    server.args(["-c", "read line", "test-server", &format!("--api-key={TOKEN_BODY}")]);
    let mut server = server.stdin(Stdio::piped()).spawn().unwrap();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for (command, expected) in [
        ("cat ~/.bashrc", format!("export DEPLOY_TOKEN={MASK}\nGH={MASK}\n")),
        ("git remote -v", format!("https://ann:{MASK}@git.test/app.git (fetch)")),
        ("git config -l", format!("remote.origin.url=https://ann:{MASK}@git.test")),
        ("ps auxww | grep test-server", format!("test-server --api-key={MASK}")),
        ("tail server.log", format!("started with {MASK}")),
        ("cd / && tail ~/app/server.log", format!("started with {MASK}")),
    ] {
        let result = mcp.bash(command).done();
        assert!(result.text().contains(&expected), "{command}: {}", result.0);
        assert_no_secret(&result, command);
        assert_message_contains(&result, &[MASK, "full_access"]);
    }
    let page = mcp.read("~/.bashrc").done();
    assert_eq!(
        page["content"],
        format!("alias ll='ls -l'\nexport DEPLOY_TOKEN={MASK}\nGH={MASK}\n")
    );
    assert_message_contains(&page, &[MASK, "full_access"]);
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn a_secret_is_masked_before_a_command_cuts_or_encodes_it() {
    let home = create_home();
    home.write("app/notes.txt", format!("title\n{}", build_private_key()));
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for command in [
        "cut -c8-30 ~/.bashrc",
        "cat ~/.bashrc | sed s/ghp_//",
        "tail -c 35 < ~/.bashrc",
        "grep -o 'r7Kq.*' ~/.bashrc",
        "cat ~/.bashrc | while read line; do echo \"${line#GH=ghp_}\"; done",
        "line=$(tail -1 ~/.bashrc); echo \"${line#GH=ghp_}\"",
        "echo ~/.bashrc | xargs cut -c8-30",
        "grep -v PRIVATE notes.txt",
        "tail -2 < notes.txt",
    ] {
        let result = mcp.bash(command).done();
        assert_no_secret(&result, command);
        assert_message_contains(&result, &["full_access"]);
    }
    let masked = mcp.bash("cat ~/.bashrc")["stdout"].as_str().unwrap().to_owned();
    home.write("masked", masked);
    for program in ["base64", "xxd", "rev"] {
        let mut run = |command: String| mcp.bash(&command).done()["stdout"].clone();
        let expected = run(format!("{program} ~/masked"));
        assert_eq!(run(format!("{program} ~/.bashrc")), expected);
        assert_eq!(run(format!("cat ~/.bashrc | {program}")), expected);
    }
    let page = mcp.call("read", json!({"path": "notes.txt", "offset": 4, "limit": 1}));
    assert_eq!(page["content"], format!("{MASK}\n"));
    let named = mcp.bash("grep -o GH= ../.bashrc index.js");
    assert_eq!(named["stdout"], "../.bashrc:GH=\n");
    let size = home.read(".bashrc").len();
    assert_eq!(mcp.bash("cat ~/.bashrc | wc -c")["stdout"], format!("{size}\n"));
}

#[test]
fn a_trusted_command_can_use_a_secret_and_its_output_is_masked() {
    let home = create_home().trusting("app").with("LOCAL_BRIDGE_BASH_MAX_OUTPUT_BYTES", "1024");
    home.write("app/api/.env.local", "SIGNING_SECRET=nested-signing-value\n");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let script = "for f in .env api/.env.local; do . ./$f; done\n\
                  echo $API_KEY $SIGNING_SECRET ${#API_KEY}; seq $1";
    home.write("app/run.sh", script);
    let expected = format!("{MASK} {MASK} {}\n", PROJECT_SECRET.len());
    assert_eq!(mcp.bash("sh run.sh 0").done()["stdout"], expected);

    let long = mcp.bash("sh run.sh 100000").done();
    let saved = std::fs::read_to_string(long["stdout_file"].as_str().unwrap()).unwrap();
    assert!(saved.starts_with(&expected) && saved.ends_with("\n100000\n"));
}

#[test]
fn an_approval_shows_the_secret_and_an_earlier_always_does_not() {
    let home = create_home();
    home.write("app/Makefile", "show:\n\t@cat ~/.bashrc\n");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    let call = mcp.begin("bash", json!({"command": "cat ~/.bashrc", "full_access": true}));
    terminal.answer("y");
    assert_eq!(mcp.finish(call)["stdout"], home.read(".bashrc"));
    let call = mcp.begin("read", json!({"path": ".env"}));
    terminal.answer("y");
    assert_eq!(mcp.finish(call)["content"], home.read("app/.env"));

    let call = mcp.begin("bash", json!({"command": "make show"}));
    terminal.answer("a");
    assert_eq!(mcp.finish(call)["stdout"], home.read(".bashrc"));
    let repeated = mcp.bash("make show").done();
    assert!(repeated.text().contains(&format!("GH={MASK}")));
    assert_no_secret(&repeated, "make show");
}
