//! Says who made a request. A conversation, with its jobs and opened directories, belongs to one
//! client name and one ChatGPT chat or MCP session. Requests that name neither share one per name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock, Weak};

use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use deskmate_protocol::random_token;
use deskmate_protocol::socket::Client;
use parking_lot::Mutex;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use crate::offer::{Context, build_conversation_key, client_name, get_chat_id};

/// Names the client on behalf of one whose requests may carry no name.
pub const CLIENT_HEADER: &str = "x-deskmate-client";
pub const SESSION_HEADER: &str = "mcp-session-id";

pub struct WebClients {
    /// Keeps any other program from joining these conversations by guessing a name.
    prefix: String,
    /// The calls in progress, by session id and request id.
    open: Mutex<HashMap<(HeaderValue, RequestId), Weak<CancellationToken>>>,
}

pub struct Caller {
    pub client: Client,
    /// The action must not run, or must stop.
    pub cancelled: Arc<CancellationToken>,
}

/// Carries a session id from `initialize` out to its response. The id holds the client's name,
/// which older clients give only there, so nothing is stored and no session ever expires.
#[derive(Clone, Default)]
pub struct NewSession(Arc<OnceLock<String>>);

impl NewSession {
    pub fn id(&self) -> Option<HeaderValue> {
        let name = URL_SAFE_NO_PAD.encode(self.0.get()?);
        format!("{}.{name}", random_token()).try_into().ok()
    }
}

fn name_in_session(headers: &HeaderMap) -> Option<String> {
    let (_, name) = headers.get(SESSION_HEADER)?.to_str().ok()?.split_once('.')?;
    String::from_utf8(URL_SAFE_NO_PAD.decode(name).ok()?).ok()
}

impl WebClients {
    pub fn new() -> Self {
        Self { prefix: random_token(), open: Mutex::default() }
    }

    /// Request ids are unique only within a session, so a request without one cancels nothing.
    pub fn cancel(&self, headers: &HeaderMap, request: RequestId) {
        let Some(session) = headers.get(SESSION_HEADER) else { return };
        let call = self.open.lock().remove(&(session.clone(), request));
        if let Some(cancelled) = call.and_then(|call| call.upgrade()) {
            cancelled.cancel();
        }
    }

    /// Hears the name that a client gives in `initialize`.
    pub fn welcome(&self, name: &str, context: &Context) {
        let request = context.extensions.get::<Parts>();
        if let Some(NewSession(slot)) = request.and_then(|request| request.extensions.get()) {
            slot.get_or_init(|| client_name(Some(name)));
        }
    }

    pub fn caller(&self, context: &Context) -> Caller {
        let headers = context.extensions.get::<Parts>().map(|request| &request.headers);
        let given = headers
            .and_then(|headers| Some(headers.get(CLIENT_HEADER)?.to_str().ok()?.to_owned()))
            .or_else(|| Some(context.meta.client_info()?.name))
            .or_else(|| name_in_session(headers?));
        let name = client_name(given.as_deref());

        let cancelled = Arc::new(CancellationToken::new());
        let session_id = headers.and_then(|headers| headers.get(SESSION_HEADER));
        if let Some(session) = session_id {
            let mut open = self.open.lock();
            open.retain(|_, call| call.strong_count() > 0);
            open.insert((session.clone(), context.id.clone()), Arc::downgrade(&cancelled));
        }
        let session_id = session_id.map(|id| String::from_utf8_lossy(id.as_bytes()));
        let key = build_conversation_key(&context.meta, session_id.as_deref());
        let session = format!("{}:{key}:{name}", self.prefix);
        let chat = get_chat_id(&context.meta);
        let client = Client::Outside { session, chat, name, overrides: BTreeMap::new() };
        Caller { client, cancelled }
    }
}
