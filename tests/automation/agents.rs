//! The agents that jobs and skills start: their result limit and their cancellation.

use deskmate_harness::home::{Home, is_alive, wait_until};
use deskmate_harness::model::{Model, Step};
use serde_json::{Value, json};

use crate::entries::*;

fn create_prompt_skill(prompt: &str) -> Value {
    json!({"name": "ask", "steps": [{"type": "prompt", "prompt": prompt}]})
}

#[test]
fn the_agent_of_a_job_or_a_skill_gets_pages_within_its_result_limit() {
    let model = Model::start();
    let home = Home::new().with_agents(&model);
    home.write("large.txt", format!("{}\n", "0123456789".repeat(20)).repeat(500));
    let query = json!({"type": "agent_query", "prompt": "read for the job"});
    home.write(JOBS, jobs_file(&[with(job("query", EVERY_SECOND, ""), "action", query)]));
    home.write(SKILLS, skills_file(&[create_prompt_skill("read for the skill")]));
    model.on("read for the", [Step::tool("read", json!({"path": "large.txt"})), Step::Hold]);
    let _serve = home.serve();
    let mut mcp = home.mcp();
    mcp.begin("run_skill", json!({"name": "ask"}));
    for prompt in ["read for the job", "read for the skill"] {
        wait_until("the page", || !model.request(prompt).results.is_empty());
        let page = model.request(prompt).results.concat();
        assert!(page.contains("next_offset"), "{page:.600}");
        assert!((30_000..45_000).contains(&page.len()), "{} bytes", page.len());
    }
}

#[test]
fn cancelling_a_skill_ends_its_agent() {
    let model = Model::start();
    let home = Home::new().with_agents(&model);
    home.write(SKILLS, skills_file(&[create_prompt_skill("think")]));
    model.on("think", [Step::say("Thinking "), Step::Hold]);
    let serve = home.serve();
    let mut mcp = home.mcp();
    let call = mcp.begin("run_skill", json!({"name": "ask"}));
    model.request("think");
    let mut pgrep = home.spawnable("pgrep");
    let output =
        pgrep.args(["-P", &serve.pid().to_string(), "-f", "stream-json"]).output().unwrap();
    let agent_pids: Vec<u32> =
        String::from_utf8_lossy(&output.stdout).lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(!agent_pids.is_empty());
    mcp.notify("notifications/cancelled", json!({"requestId": call}));
    wait_until("the agent to exit", || !agent_pids.iter().any(|pid| is_alive(*pid)));
}
