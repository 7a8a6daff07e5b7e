//! The gateway inside another program: pairing, live settings, and the examples of
//! a channel and a provider.

#[path = "../../examples/extend/channel.rs"]
mod channel;
#[path = "../../examples/extend/provider.rs"]
mod provider;

use std::collections::BTreeMap;
use std::sync::Arc;

use deskmate_engine::Engine;
use deskmate_gateway::{Channel, Extensions, Gateway, Options, check_token};
use deskmate_harness::home::{DEADLINE, Home, wait_until};
use deskmate_harness::telegram::{TOKEN, Telegram, USERNAME};
use deskmate_protocol::{Approver, Control, Rank, Secret, Settings};
use deskmate_system::Environment;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::watch;

pub struct Embedded {
    gateway: Gateway,
    pub engine: Arc<Engine>,
    settings: watch::Sender<Arc<Settings>>,
    environment: Arc<Environment>,
    pub runtime: Runtime,
    _home: Home,
}

impl Embedded {
    fn start(channels: Vec<Arc<dyn Channel>>) -> Self {
        Self::start_behind(channels, |engine| engine)
    }

    pub fn start_behind(
        channels: Vec<Arc<dyn Channel>>,
        link: impl FnOnce(Arc<Engine>) -> Arc<dyn Control>,
    ) -> Self {
        let (home, runtime) = (Home::new(), Runtime::new().unwrap());
        let environment = Arc::new(Environment::new(home.variables.clone()).unwrap());
        let none = Settings::parse(&BTreeMap::new(), &environment.paths).unwrap();
        let settings = watch::Sender::new(Arc::new(none));
        let (engine, gateway) = runtime.block_on(async {
            let engine =
                Engine::open(environment.clone(), settings.subscribe(), Rank::Serve).unwrap();
            let options = Options {
                environment: environment.clone(),
                settings: settings.subscribe(),
                control: link(engine.clone()),
                cli: home.program.clone(),
                socket: environment.paths.socket(),
                agent_user: None,
            };
            let providers = vec![Arc::new(provider::Parrot) as _];
            let extensions =
                Extensions { channels, providers, default_agent: Some("parrot".into()) };
            (engine, Gateway::start_with(options, extensions).await)
        });
        Self { gateway, engine, settings, environment, runtime, _home: home }
    }

    pub fn set(&self, pairs: &[(&str, &str)]) {
        let values =
            pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        self.settings
            .send_replace(Arc::new(Settings::parse(&values, &self.environment.paths).unwrap()));
    }

    pub fn chat_can_approve(&self) -> bool {
        self.runtime.block_on(self.engine.status()).unwrap().approvers.contains(&Approver::Chat)
    }
}

#[test]
fn a_channel_and_a_provider_of_ones_own_work_together() {
    let ((keyboard, typed), (shown, mut screen)) = (unbounded_channel(), unbounded_channel());
    let embedded = Embedded::start(vec![Arc::new(channel::Console { typed: typed.into(), shown })]);
    embedded.set(&[("ALLOWED_USERS", "console:me")]);
    let mut exchange = |line: &str| {
        keyboard.send(line.to_owned()).unwrap();
        let reply = async { tokio::time::timeout(DEADLINE, screen.recv()).await };
        embedded.runtime.block_on(reply).unwrap().unwrap()
    };
    assert_eq!(exchange("hello"), "You said hello");
    assert!(exchange("!/status").contains("Agent: Parrot"));
    embedded.runtime.block_on(embedded.engine.pause());
    assert!(exchange("hello").contains("paused"));
    embedded.runtime.block_on(embedded.gateway.shutdown());
}

#[test]
fn a_code_pairs_once_and_grants_nothing_until_the_settings_do() {
    let (telegram, embedded) = (Telegram::start(), Embedded::start(Vec::new()));
    let url = telegram.url();
    let bot = [("TELEGRAM_API_URL", url.as_str()), ("TELEGRAM_BOT_TOKEN", TOKEN)];
    embedded.set(&bot);
    let check = |token| {
        let (settings, token) = (embedded.settings.borrow().clone(), Secret::new(token));
        embedded.runtime.block_on(check_token(&embedded.environment, &settings, &token))
    };
    assert_eq!(check(TOKEN).unwrap(), USERNAME);
    assert!(check("1:wrong").unwrap_err().contains("@BotFather"));

    let (replaced, pairing) = (embedded.gateway.begin_pairing(), embedded.gateway.begin_pairing());
    let (person, other) = (telegram.user(7), telegram.user(8));
    other.say(&format!("/start {}", replaced.code));
    other.in_group(-5).say(&format!("/start {}", pairing.code));
    person.say(&format!("/start {}", pairing.code));
    other.say(&format!("/start {}", pairing.code));
    person.say("too early");
    person.expect("Confirm on your computer");
    telegram.expect_updates_taken();
    assert_eq!(pairing.claimed.blocking_recv().unwrap().id, "7");
    assert!(!embedded.chat_can_approve());

    embedded.set(&[bot[0], bot[1], ("ALLOWED_USERS", "telegram:7")]);
    person.expect("You are paired");
    wait_until("the chat to be an approver", || embedded.chat_can_approve());
    assert_eq!(telegram.sent().len(), 2);

    embedded.set(&[]);
    wait_until("the bot to be gone", || !embedded.chat_can_approve());
}
