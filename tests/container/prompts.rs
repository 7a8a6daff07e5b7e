//! A prompt for the agent while the container is not linked.

use deskmate_harness::home::wait_until;
use deskmate_harness::telegram::Telegram;
use serde_json::json;

use crate::halves::{Gateway, Host};

fn create_host_with_skill() -> Host {
    let host = Host::new();
    let skill = json!({"name": "ask", "steps": [{"type": "prompt", "prompt": "hello"}]});
    host.home.write(".config/deskmate/skills.json", json!({"skills": [skill]}).to_string());
    host
}

#[test]
fn a_prompt_fails_when_no_container_links() {
    let host = create_host_with_skill();
    let _sidecar = host.start();
    host.home.mcp().call("run_skill", json!({"name": "ask"})).refused("start the container");
}

#[test]
#[ignore = "needs root; `make test` runs it when started as root"]
fn a_prompt_reaches_a_container_that_links_just_after_it() {
    let (host, telegram) = (create_host_with_skill(), Telegram::start());
    let container = host.container(&telegram);
    let _sidecar = host.start();
    let mut mcp = host.home.mcp();
    let call = mcp.begin("run_skill", json!({"name": "ask"}));
    wait_until("the skill to start", || !host.home.activity().is_empty());
    let _gateway = Gateway::start(&container);
    // The container has no agent installed, which only its gateway can report.
    mcp.finish(call).refused("Claude Code");
}
