//! Agents that crash, hang or flood, and what is left of them afterwards.

use std::os::unix::fs::PermissionsExt;

use deskmate_gateway::agents::*;
use deskmate_harness::home::{Home, is_alive, wait_until};
use deskmate_harness::model::Model;

use crate::bench::*;

const RESULT: &str = r#"echo '{"type":"result","result":"Finished."}'"#;
const TEXT: &str = r#"echo '{"type":"stream_event","event":{"delta":{"text":"Working"}}}'"#;
const CHILD: &str = "sleep 600 & echo $! > ~/child.pid";

fn assert_gone(bench: &Bench) {
    assert!(!is_alive(bench.pid("agent.pid")));
    wait_until("the agent's child to end", || !is_alive(bench.pid("child.pid")));
}

#[tokio::test]
async fn a_turn_ends_on_its_result_though_the_agent_then_hangs() {
    let bench = Bench::scripted(&format!("{CHILD}; printf 'A banner \\377\\n'; {RESULT}; wait"));
    let mut agent = bench.start(None).await;
    assert_eq!(ask(&mut agent, "Go").await.unwrap(), "Finished.");
    agent.close().await;
    assert_gone(&bench);
}

#[tokio::test]
async fn a_crash_is_told_with_its_last_words_and_no_key() {
    let mut bench =
        Bench::scripted(&format!("{CHILD}; echo \"Choked on $ANTHROPIC_API_KEY\" >&2; exit 3"));
    bench.set("ANTHROPIC_API_KEY", "sk-never-shown");
    let mut agent = bench.start(None).await;
    let Err(AgentError::Crashed(sentence)) = ask(&mut agent, "Go").await else { panic!() };
    assert_holds(&sentence, &["Claude Code stopped unexpectedly", "3", "Choked on [redacted]"]);
    assert!(!agent.is_alive());
    assert_gone(&bench);
}

#[tokio::test]
async fn claude_code_is_not_kept_once_its_tool_server_has_failed_to_start() {
    let model = Model::start();
    let bench = Bench::new("claude-code", Home::new().with_agents(&model));
    let mut launch = bench.launch(None);
    launch.tools.program = "/usr/bin/false".into();
    let mut agent = bench.provider.start(launch).await.unwrap();
    ask(&mut agent, "Go").await.unwrap();
    assert!(!agent.is_alive());
}

#[tokio::test]
async fn an_endless_line_ends_the_agent() {
    let bench = Bench::scripted(&format!("{CHILD}; cat /dev/zero"));
    let result = ask(&mut bench.start(None).await, "Go").await;
    let Err(AgentError::Crashed(sentence)) = result else { panic!("{result:?}") };
    assert_holds(&sentence, &["limit of 64 MiB"]);
    assert_gone(&bench);
}

#[tokio::test]
async fn an_agent_that_ignores_a_stop_is_gone_before_the_turn_ends() {
    let bench = Bench::scripted(&format!("trap '' TERM INT; {CHILD}; {TEXT}; wait"));
    let mut agent = bench.start(None).await;
    assert_eq!(watch(&mut agent, prompt("Go"), stop_at_first_text).await, Err(AgentError::Stopped));
    assert_gone(&bench);
    assert!(!agent.is_alive());
}

#[tokio::test]
async fn dropping_an_agent_ends_its_tree() {
    let bench = Bench::scripted(&format!("{CHILD}; {RESULT}; wait"));
    let mut agent = bench.start(None).await;
    ask(&mut agent, "Go").await.unwrap();
    drop(agent);
    wait_until("the agent to end", || !is_alive(bench.pid("agent.pid")));
    assert_gone(&bench);
}

#[tokio::test]
async fn an_agent_outlives_the_thread_that_started_it() {
    let bench = Bench::scripted(RESULT);
    let runtime = tokio::runtime::Handle::current();
    let (provider, launch) = (bench.provider.clone(), bench.launch(None));
    let thread = std::thread::spawn(move || runtime.block_on(provider.start(launch)));
    let mut agent = tokio::task::spawn_blocking(|| thread.join()).await.unwrap().unwrap().unwrap();
    assert_eq!(ask(&mut agent, "Go").await.unwrap(), "Finished.");
}

#[tokio::test]
async fn an_agent_gets_its_own_key_and_folder_and_no_other_secret() {
    let mut bench = Bench::scripted(&format!("(env; ls -ld .; pwd) > ~/seen; {RESULT}"));
    bench.set("ANTHROPIC_API_KEY", "its-own-key");
    bench.set("OPENAI_API_KEY", "not-for-it");
    bench.set("TELEGRAM_BOT_TOKEN", "not-for-it");
    ask(&mut bench.start(None).await, "Go").await.unwrap();
    let seen = bench.home.read("seen");
    assert_holds(
        &seen,
        &["ANTHROPIC_API_KEY=its-own-key", "drwx------", "deskmate/agents/claude-code\n"],
    );
    assert!(!seen.contains("not-for-it"), "{seen}");
}

#[tokio::test]
#[ignore = "needs root; `make test` runs it when started as root"]
async fn an_agent_runs_as_the_user_it_is_given_in_a_home_of_its_own() {
    assert!(rustix::process::geteuid().is_root(), "this test must run as root");
    let user = (65534, 65534);
    let bench = Bench::scripted(&format!("id -u > ~/seen; {RESULT}"));
    std::fs::set_permissions(&bench.home.root, PermissionsExt::from_mode(0o755)).unwrap();
    let mut launch = bench.launch(None);
    launch.setting.user = Some(user);
    let seen = launch.setting.environment.paths.state.join("agents/home/seen");
    ask(&mut bench.provider.start(launch).await.unwrap(), "Go").await.unwrap();
    assert_eq!(std::fs::read_to_string(seen).unwrap().trim(), user.0.to_string());
}
