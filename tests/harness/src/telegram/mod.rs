//! A stand-in for Telegram's Bot API on loopback, which refuses what the real one refuses.
//!
//! ```no_run
//! # use deskmate_harness::{home::Home, telegram::{OWNER, Telegram}};
//! let telegram = Telegram::start();
//! let home = telegram.configure(Home::new());
//! let _serve = home.serve();
//! let owner = telegram.user(OWNER);
//! owner.say("create notes.txt");
//! let card = owner.expect_button("Approve");
//! owner.tap(&card, "Approve");
//! owner.expect_edit(&card, "Approved");
//! ```

mod limits;
mod methods;
mod proxy;
mod server;
mod user;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

pub use self::proxy::Proxy;
pub use self::user::User;
use crate::home::{DEADLINE, Home};

pub const TOKEN: &str = "7000001:stand-in_token_0123456789abcdefghij";
pub const USERNAME: &str = "stand_in_bot";
pub const OWNER: i64 = 42;

pub struct Telegram {
    address: SocketAddr,
    shared: Arc<Shared>,
    runtime: Option<Runtime>,
}

/// A message of the bot's, as it now stands.
#[derive(Clone, Debug, Default)]
pub struct Sent {
    pub id: i64,
    pub chat: i64,
    pub topic: Option<i64>,
    /// The text, or a file's caption.
    pub text: String,
    pub entities: Vec<Value>,
    /// The label and the data of each.
    pub buttons: Vec<(String, String)>,
    pub file: Option<Upload>,
    pub deleted: bool,
    /// A test has already waited for it.
    seen: bool,
}

#[derive(Clone, Default)]
pub struct Upload {
    pub name: String,
    pub data: Vec<u8>,
    pub as_photo: bool,
}

impl std::fmt::Debug for Upload {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({} bytes)", self.name, self.data.len())
    }
}

/// One request, whether or not it was accepted.
#[derive(Clone, Debug)]
pub struct Call {
    /// In lower case.
    pub method: String,
    pub parameters: Value,
    pub at: Instant,
}

/// What happens to a request in place of its being served.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Served as usual, so that a later request can be the one that fails.
    None,
    /// 429, with this many seconds to wait.
    RateLimit(u64),
    /// A status, and Telegram's description of it.
    Error(u16, &'static str),
    /// The connection closes with no answer.
    Drop,
    /// The connection stays open with no answer.
    Silence,
}

impl Fault {
    pub const BAD_GATEWAY: Self = Self::Error(502, "Bad Gateway");
    pub const CONFLICT: Self = Self::Error(409, methods::CONFLICT);
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Wakes tests.
    changed: Condvar,
    /// Wakes long polls.
    stirred: Notify,
}

#[derive(Default)]
struct State {
    last_id: i64,
    updates: VecDeque<Value>,
    newest_poll: i64,
    /// Each chat and topic that a user has opened. A bot cannot write first.
    chats: BTreeSet<(i64, Option<i64>)>,
    sent: Vec<Sent>,
    calls: Vec<Call>,
    /// Each tap, and the bot's note once it has answered.
    taps: BTreeMap<String, Option<String>>,
    files: BTreeMap<String, Vec<u8>>,
    faults: BTreeMap<String, VecDeque<Fault>>,
    offline: bool,
    /// How far the server's clock is ahead of this computer's.
    clock_offset_secs: i64,
    omits_date_header: bool,
}

impl State {
    /// The server's time, in Unix seconds.
    fn get_time(&self) -> u64 {
        let local_secs = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        local_secs.saturating_add_signed(self.clock_offset_secs)
    }

    fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_all();
        self.stirred.notify_waiters();
        result
    }

    #[track_caller]
    fn wait<T>(&self, what: &str, mut look: impl FnMut(&mut State) -> Option<T>) -> T {
        let deadline = Instant::now() + DEADLINE;
        let mut state = self.state.lock();
        loop {
            if let Some(found) = look(&mut state) {
                return found;
            }
            if self.changed.wait_until(&mut state, deadline).timed_out() {
                let latest = state.sent.iter().rev().take(12).rev();
                let latest: Vec<_> =
                    latest.map(|sent| format!("{}: {:.600}", sent.chat, sent.text)).collect();
                panic!("gave up waiting for {what}; the bot's latest messages: {latest:#?}");
            }
        }
    }
}

impl Telegram {
    pub fn start() -> Self {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build().unwrap();
        let shared = Arc::new(Shared::default());
        let (listener, address) = listen(&runtime);
        runtime.spawn(server::serve(listener, shared.clone()));
        Self { address, shared, runtime: Some(runtime) }
    }

    /// The value for `TELEGRAM_API_URL`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Gives the home this bot, with [`OWNER`] as its one user.
    pub fn configure(&self, home: Home) -> Home {
        self.user(OWNER);
        home.with("TELEGRAM_API_URL", self.url())
            .with("TELEGRAM_BOT_TOKEN", TOKEN)
            .with("ALLOWED_USERS", format!("telegram:{OWNER}"))
    }

    /// A user in their private chat with the bot, which the bot may write to from now on.
    pub fn user(&self, id: i64) -> User {
        User::new(self.shared.clone(), id, id, None)
    }

    /// The next requests for `method` meet these faults, one each. Downloads are `"download"`.
    pub fn fail(&self, method: &str, faults: impl IntoIterator<Item = Fault>) {
        self.shared.change(|state| {
            state.faults.insert(method.to_lowercase(), faults.into_iter().collect());
        });
    }

    /// While offline, every connection is dropped, open polls too.
    pub fn set_offline(&self, offline: bool) {
        self.shared.change(|state| state.offline = offline);
    }

    /// Puts the server's clock `offset_secs` ahead of this computer's. A negative offset is the
    /// same to the bot as a computer whose clock is fast.
    pub fn set_clock_offset(&self, offset_secs: i64) {
        self.shared.change(|state| state.clock_offset_secs = offset_secs);
    }

    /// Responses carry no time from now on, like those of a self-hosted Bot API server.
    pub fn omit_date_header(&self) {
        self.shared.change(|state| state.omits_date_header = true);
    }

    /// Numbers updates and messages from above `last_id`, for a bot that has a stored cursor.
    pub fn set_last_id(&self, last_id: i64) {
        self.shared.change(|state| state.last_id = last_id);
    }

    /// Every message of the bot's, in every chat.
    pub fn sent(&self) -> Vec<Sent> {
        self.shared.state.lock().sent.clone()
    }

    pub fn calls(&self, method: &str) -> Vec<Call> {
        calls_of(&self.shared.state.lock(), method).cloned().collect()
    }

    /// Waits until `method` has been called `count` times.
    #[track_caller]
    pub fn expect_calls(&self, method: &str, count: usize) {
        self.shared.wait(method, |state| calls_of(state, method).nth(count - 1).map(drop));
    }

    /// Waits for a call of `method` whose `text` contains `text`.
    #[track_caller]
    pub fn expect_call(&self, method: &str, text: &str) -> Call {
        let matches = |call: &&Call| call.parameters["text"].as_str().unwrap_or("").contains(text);
        let what = format!("{method} with {text:?}");
        self.shared.wait(&what, |state| calls_of(state, method).find(matches).cloned())
    }

    /// Waits until the bot has confirmed every update so far.
    #[track_caller]
    pub fn expect_updates_taken(&self) {
        self.shared
            .wait("the bot to take its updates", |state| state.updates.is_empty().then_some(()));
    }

    /// Starts a proxy that speaks SOCKS5 and HTTP, and leads only to this stand-in.
    pub fn proxy(&self) -> Proxy {
        Proxy::start(self.runtime.as_ref().unwrap(), self.address)
    }
}

impl Drop for Telegram {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

fn calls_of<'a>(state: &'a State, method: &'a str) -> impl Iterator<Item = &'a Call> {
    state.calls.iter().filter(|call| call.method.eq_ignore_ascii_case(method))
}

fn listen(runtime: &Runtime) -> (tokio::net::TcpListener, SocketAddr) {
    let _context = runtime.enter();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    (tokio::net::TcpListener::from_std(listener).unwrap(), address)
}
