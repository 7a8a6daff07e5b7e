//! A running Deskmate with a bot, an agent and one owner.

use std::process::Command;

use deskmate_harness::home::{Home, Serve, is_alive, wait_for, wait_until};
use deskmate_harness::model::{Model, Step};
use deskmate_harness::telegram::{OWNER, Sent, Telegram, User};
use serde_json::Value;

pub struct Bot {
    serve: Option<Serve>,
    pub home: Home,
    pub telegram: Telegram,
    pub model: Model,
    pub owner: User,
}

impl Bot {
    pub fn start() -> Self {
        Self::start_with(|home, _| home)
    }

    pub fn with(name: &str, value: &str) -> Self {
        Self::start_with(|home, _| home.with(name, value))
    }

    pub fn start_with(prepare: impl FnOnce(Home, &Telegram) -> Home) -> Self {
        let (telegram, model) = (Telegram::start(), Model::start());
        let home = prepare(telegram.configure(Home::new().with_agents(&model)), &telegram);
        Self { serve: Some(home.serve()), owner: telegram.user(OWNER), home, telegram, model }
    }

    /// Has the agent take one step, and returns the card that it brings.
    #[track_caller]
    pub fn card_for(&self, words: &str, step: Step) -> Sent {
        self.model.on(words, [step]);
        self.owner.say(words);
        self.owner.expect_button("Approve")
    }

    /// One exchange with the agent.
    #[track_caller]
    pub fn chat(&self, words: &str) -> Sent {
        self.owner.say(words);
        self.owner.expect(&format!("You said: {words}"))
    }

    /// Returns once all that was sent before has been dealt with.
    #[track_caller]
    pub fn status(&self) -> String {
        self.owner.say("/status");
        self.owner.expect("This chat:").text
    }

    /// Waits until a collection holds `count` records, so that a crash falls at a known point.
    #[track_caller]
    pub fn expect_stored(&self, collection: &str, count: u32) {
        let database = self.open_database();
        let query = "SELECT count(*) FROM records WHERE collection = ?";
        wait_until(collection, || {
            database.query_row(query, [collection], |row| row.get(0)) == Ok(count)
        });
    }

    pub fn open_database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home.paths().database()).unwrap()
    }

    pub fn log(&self) -> String {
        self.serve.as_ref().unwrap().output()
    }

    pub fn crash(&mut self) {
        self.serve.take().unwrap().crash();
    }

    pub fn stop(&mut self) {
        assert!(self.serve.take().unwrap().stop().success());
    }

    pub fn serve_again(&mut self) {
        self.serve = Some(self.home.serve());
    }

    /// Waits for a health check to be in a condition, and returns its words.
    #[track_caller]
    pub fn expect_check(&self, name: &str, condition: &str) -> String {
        wait_for(&format!("{name} to be {condition}"), || {
            let health = self.home.json(&["health", "--json"]);
            let is_it = |check: &&Value| check["name"] == name && check["condition"] == condition;
            health["checks"].as_array()?.iter().find(is_it).map(Value::to_string)
        })
    }

    /// Each agent CLI that is in a conversation, with every process below it.
    pub fn agent_processes(&self) -> Vec<u32> {
        let is_agent = |(_, command): &(u32, String)| command.contains("stream-json");
        let mut found: Vec<_> = descendants(self.serve.as_ref().unwrap().pid());
        found.retain(is_agent);
        let below = found.iter().flat_map(|(pid, _)| descendants(*pid)).collect::<Vec<_>>();
        found.into_iter().chain(below).map(|(pid, _)| pid).collect()
    }
}

fn descendants(parent: u32) -> Vec<(u32, String)> {
    let table =
        Command::new("ps").args(["-Aww", "-o", "ppid=,pid=,args="]).output().unwrap().stdout;
    let table = String::from_utf8_lossy(&table);
    let mut found = vec![(parent, String::new())];
    let mut next = 0;
    while let Some((parent, _)) = found.get(next).cloned() {
        for line in table.lines() {
            let mut fields = line.split_whitespace().map_while(|field| field.parse::<u32>().ok());
            if let (Some(above), Some(pid)) = (fields.next(), fields.next())
                && above == parent
            {
                found.push((pid, line.to_owned()));
            }
        }
        next += 1;
    }
    found.split_off(1)
}

pub fn all_gone(processes: &[u32]) -> bool {
    assert!(!processes.is_empty());
    !processes.iter().any(|pid| is_alive(*pid))
}

pub fn labels(message: &Sent) -> Vec<&str> {
    message.buttons.iter().map(|(label, _)| label.as_str()).collect()
}
