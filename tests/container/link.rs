//! A chat in the container works the host, through the host's gate.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use deskmate_harness::agents::programs;
use deskmate_harness::home::wait_until;
use deskmate_harness::mcp::Mcp;
use deskmate_harness::model::{Model, Step};
use deskmate_harness::telegram::{OWNER, TOKEN, Telegram};
use deskmate_protocol::socket::{CONVERSATION_VARIABLE, SOCKET_VARIABLE};
use serde_json::json;

use crate::halves::{Gateway, Host, KEY, install};

#[test]
#[ignore = "needs root; `make test` runs it when started as root"]
fn a_tap_lets_the_agent_write_on_the_host_and_the_agent_sees_no_secret() {
    let (host, telegram, model) = (Host::new(), Telegram::start(), Model::start());
    let container = host.container(&telegram).with_agents(&model);
    // Notes what the agent's user can see of the gateway's own settings, then becomes the agent.
    let script = format!(
        "#!/bin/sh\n{{ id -u; env; cat {settings} /proc/$PPID/environ; }} > \"$TMPDIR/seen\" 2>&1\n\
         exec {claude} \"$@\"\n",
        settings = container.path(".config/deskmate/.env").display(),
        claude = install(&container, &programs().join("claude")).display(),
    );
    fs::set_permissions(container.write("bin/claude", script), Permissions::from_mode(0o755))
        .unwrap();
    let path = format!("{}:/usr/bin:/bin", container.path("bin").display());
    let container = container.with("PATH", path);
    model.on("create notes", [Step::write("notes.txt", "buy milk"), Step::say("All written")]);
    let (sidecar, _gateway) = (host.start(), Gateway::start(&container));

    let owner = telegram.user(OWNER);
    owner.say("create notes");
    let card = owner.expect_button("Approve");
    assert!(!host.home.path("notes.txt").exists());
    owner.tap(&card, "Approve");
    owner.expect("All written");
    assert_eq!(host.home.read("notes.txt"), "buy milk");
    assert!(!container.path("notes.txt").exists());

    assert!(sidecar.stop().success());
    let _sidecar = host.start();
    model.on("look again", [Step::bash("cat notes.txt")]);
    owner.say("look again");
    assert!(owner.expect("Result:").text.contains("buy milk"));

    let seen = fs::read_to_string(container.root.join("tmp/seen")).unwrap();
    assert!(seen.starts_with("65534\n") && !seen.contains(KEY) && !seen.contains(TOKEN), "{seen}");
}

#[test]
#[ignore = "needs root; `make test` runs it when started as root"]
fn either_side_may_restart() {
    let (host, telegram) = (Host::new(), Telegram::start());
    let container = host.container(&telegram);
    let owner = telegram.user(OWNER);
    let approvers = || host.home.json(&["status", "--json"])["approvers"].clone();
    let write_with_a_tap = |name: &str| {
        wait_until("the chat to approve", || approvers() == json!(["chat"]));
        let mut mcp = host.home.mcp();
        let writing = mcp.begin("write", json!({"path": name, "content": "hi"}));
        let card = owner
            .expect_that("a card", |sent| sent.text.contains(name) && !sent.buttons.is_empty());
        owner.tap(&card, "Approve");
        mcp.finish(writing).done();
    };

    let gateway = Gateway::start(&container);
    let sidecar = host.start();
    write_with_a_tap("first.txt");

    sidecar.crash();
    owner.say("/status");
    owner.expect("link to the computer is down");
    let _sidecar = host.start();
    write_with_a_tap("second.txt");

    drop(gateway);
    host.wait_for_link("down");
    assert_eq!(approvers(), json!([]));
    assert_eq!(host.home.mcp().write("unasked.txt", "hi")["status"], "denied");

    let _gateway = Gateway::start(&container);
    write_with_a_tap("third.txt");
}

#[test]
#[ignore = "needs root; `make test` runs it when started as root"]
fn the_agents_socket_serves_only_a_conversation_that_the_gateway_opened() {
    let (host, telegram) = (Host::new(), Telegram::start());
    let container = host.container(&telegram);
    host.home.write("a.txt", "the host's file\n");
    let (_sidecar, _gateway) = (host.start(), Gateway::start(&container));
    host.wait_for_link("linked");

    for token in ["", "made-up"] {
        let mut command = container.command(&["mcp"]);
        let socket = container.path(".local/state/deskmate/tools");
        command.env(SOCKET_VARIABLE, socket).env(CONVERSATION_VARIABLE, token);
        let result = Mcp::spawn(command).read("a.txt");
        assert!(result.is_error() && !result.text().contains("cannot be reached"), "{result:?}");
    }
}
