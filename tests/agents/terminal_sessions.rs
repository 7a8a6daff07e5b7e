//! The user's own sessions in a terminal give an agent neither tools nor prompts.

use deskmate_harness::agents::programs;
use deskmate_harness::home::{Home, wait_until};
use deskmate_harness::model::{Model, Step};
use serde_json::{Value, json};

use crate::bench::*;
use crate::permissive;

#[tokio::test]
async fn opencode_resumes_a_session_from_a_terminal_without_its_own_tools() {
    let model = Model::start();
    let bench = Bench::new("opencode", Home::new().with_agents(&model).with("APPROVALS", "off"));
    let config_file = ".config/opencode/opencode.json";
    let mut config: Value = serde_json::from_str(&bench.home.read(config_file)).unwrap();
    config["agent"] = json!({"custom": {"mode": "primary", "permission": {"*": "allow"}}});
    bench.home.write(config_file, config.to_string());
    std::fs::create_dir(bench.home.path("escaped")).unwrap();
    let _engine = bench.home.serve();
    let mut agent = bench.start(None).await;
    ask(&mut agent, "Hello").await.unwrap();
    let session = agent.session().unwrap().to_owned();
    agent.close().await;

    for terminal_agent in ["build", "custom"] {
        let mut command = bench.home.spawnable(programs().join("opencode"));
        command.current_dir(bench.home.paths().state.join("agents/opencode"));
        let terminal_prompt = format!("typed-for-{terminal_agent}");
        command.args(["run", "--session", &session, "--agent", terminal_agent, &terminal_prompt]);
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let mut agent = bench.start(Some(&session)).await;
        assert_eq!(agent.session(), Some(session.as_str()));
        let mut steps = permissive::own_tools("opencode", &bench.home);
        steps.extend([Step::write(terminal_agent, "made"), Step::say("Done.")]);
        let chat_prompt = format!("Try after {terminal_agent}");
        model.on(&chat_prompt, steps);
        assert_eq!(ask(&mut agent, &chat_prompt).await.unwrap(), "Done.");
        agent.close().await;

        assert!(model.request(&chat_prompt).mentions(&terminal_prompt));
        assert_eq!(bench.home.read(&format!("{TOKEN}/{terminal_agent}")), "made");
        assert_eq!(bench.home.path("escaped").read_dir().unwrap().count(), 0, "{terminal_agent}");
    }
}

#[tokio::test]
async fn output_between_turns_never_answers_the_next_prompt() {
    // After its first two answers it starts a turn by itself, and finishes only the first of those.
    let script = r#"
        finish_turn() { echo '{"type":"result","result":"'$1'"}'; }
        start_turn() {
            until [ -e ~/go-$1 ]; do sleep .05; done
            echo '{"type":"stream_event","event":{"delta":{"text":"unprompted"}}}'
        }
        case $prompt in
        *interrupt*) finish_turn unprompted ;;
        *first*) finish_turn first; start_turn first; finish_turn unprompted; touch ~/after-first ;;
        *second*) finish_turn second; start_turn second; touch ~/after-second ;;
        *) finish_turn third ;;
        esac"#;
    let bench = Bench::scripted(script);
    let mut agent = bench.start(None).await;
    for text in ["first", "second"] {
        assert_eq!(ask(&mut agent, text).await.unwrap(), text);
        bench.home.write(&format!("go-{text}"), "");
        wait_until("unprompted output", || bench.home.path(&format!("after-{text}")).exists());
    }
    assert_eq!(ask(&mut agent, "third").await.unwrap(), "third");
}

#[tokio::test]
async fn claude_code_is_told_to_refuse_messages_from_other_sessions() {
    let bench = Bench::scripted(r#"echo "$@" > ~/arguments; echo '{"type":"result"}'"#);
    ask(&mut bench.start(None).await, "Go").await.unwrap();
    assert_holds(&bench.home.read("arguments"), &[r#""crossSessionInbound":"refuse""#]);
}
