//! A scripted model on loopback that speaks the APIs of all four agent CLIs.
//!
//! A test ties steps to words with [`Model::on`], and the model plays them when a prompt holds
//! those words. After the last step it repeats the newest tool result, as `Result: …`. To any other
//! prompt it answers `You said: …`.

mod anthropic;
mod completions;
mod gemini;
mod request;
mod responses;
mod script;

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::home::wait_for;
pub use request::Request;
pub use script::Step;
use script::{Call, Reply, Scripts};

/// The only API key that the model accepts.
pub const KEY: &str = "sk-scripted-model-0123456789";

/// The wire format of one service.
trait Api: Sync {
    /// The header that carries the key.
    fn key_header(&self) -> &'static str;
    fn wrong_key(&self) -> (u16, Value) {
        (401, self.error(401))
    }
    fn error(&self, status: u16) -> Value;
    fn parse(&self, request: &mut Request, body: &Value);
    /// The events that stream `words`.
    fn opening(&self, id: &str, words: &[&str]) -> Vec<Value>;
    /// The events that follow them, to the end of the response.
    fn closing(&self, id: &str, text: &str, call: Option<&Call>) -> Vec<Value>;
    /// A call of one of Deskmate's tools, named as this API's CLI names them.
    fn deskmate_call(&self, request: &Request, tool: &str, arguments: &Value) -> Call;
}

#[derive(Default)]
struct Shared {
    scripts: Mutex<Scripts>,
    requests: Mutex<Vec<Request>>,
    release: Mutex<CancellationToken>,
}

pub struct Model {
    /// Such as `http://127.0.0.1:40000`.
    pub url: String,
    shared: Arc<Shared>,
    _shutdown: DropGuard,
}

impl Model {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::<Shared>::default();
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
        let router = router.with_state(shared.clone());
        let shutdown = CancellationToken::new();
        let serve = shutdown.clone().run_until_cancelled_owned(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await.unwrap()
        });
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(serve)
        });
        Self { url, shared, _shutdown: shutdown.drop_guard() }
    }

    /// Plays `steps` for each prompt that holds `cue`. The longest cue wins, and then the newest.
    pub fn on(&self, cue: &str, steps: impl IntoIterator<Item = Step>) {
        self.shared.scripts.lock().add(cue, steps.into_iter().collect());
    }

    /// Lets each answer that is now at a [`Step::Hold`] go on.
    pub fn release(&self) {
        std::mem::take(&mut *self.shared.release.lock()).cancel();
    }

    /// Every request so far, oldest first, less those that a CLI makes for itself (as for a title).
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// Waits for a request whose prompt holds `words`, and returns the newest such.
    #[track_caller]
    pub fn request(&self, words: &str) -> Request {
        wait_for(&format!("the model to be asked {words:?}"), || {
            self.requests().into_iter().rfind(|request| request.prompt().contains(words))
        })
    }
}

fn api_at(path: &str) -> Option<&'static dyn Api> {
    match path {
        "/v1/messages" => Some(&anthropic::Anthropic),
        "/v1/responses" => Some(&responses::Responses),
        "/v1/chat/completions" => Some(&completions::Completions),
        _ if path.ends_with(":streamGenerateContent") => Some(&gemini::Gemini),
        _ => None,
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (Some(api), Ok(body)) = (api_at(uri.path()), serde_json::from_slice::<Value>(&body)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    // A subscription's token comes as a bearer token in place of the API's own header.
    let key = headers.get(api.key_header()).or(headers.get("authorization"));
    let key = key.and_then(|key| key.to_str().ok());
    if key.map(|key| key.trim_start_matches("Bearer ")) != Some(KEY) {
        return refusal(api.wrong_key());
    }
    let mut request = Request::new(uri.path(), &body);
    api.parse(&mut request, &body);
    request.body = body;
    let release = shared.release.lock().clone();
    if request.tools.is_empty() {
        return events(api, Reply { text: "Untitled".to_owned(), ..Reply::default() }, release);
    }
    let reply = shared.scripts.lock().reply(api, &request);
    shared.requests.lock().push(request);
    match reply {
        Ok(reply) => events(api, reply, release),
        Err(status) => refusal((status, api.error(status))),
    }
}

fn refusal((status, body): (u16, Value)) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

/// Streams the reply as server-sent events, a word at a time.
fn events(api: &dyn Api, reply: Reply, release: CancellationToken) -> Response {
    let id = format!("{:016x}", fastrand::u64(..));
    let opening = api.opening(&id, &Vec::from_iter(reply.text.split_inclusive(' ')));
    let closing = api.closing(&id, &reply.text, reply.call.as_ref());
    let closing = stream::once(async move {
        if reply.is_held {
            release.cancelled().await;
        }
        stream::iter(closing)
    });
    let lines = stream::iter(opening).chain(closing.flatten()).map(|event| {
        Ok::<_, !>(match (event.as_str(), event["type"].as_str()) {
            (Some(marker), _) => format!("data: {marker}\n\n"),
            (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
            _ => format!("data: {event}\n\n"),
        })
    });
    ([("content-type", "text/event-stream")], Body::from_stream(lines)).into_response()
}
