//! The stand-in's HTTP side: tokens, request bodies, faults and long polls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::DATE;
use axum::middleware::map_response_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::methods::{self, CONFLICT};
use super::{Call, Fault, Shared, TOKEN, Upload};

pub async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let router = Router::new()
        .route("/file/{token}/{*path}", get(download))
        .route("/{token}/{method}", any(call))
        .layer(DefaultBodyLimit::max(64 << 20))
        .layer(map_response_with_state(shared.clone(), set_date_header))
        .with_state(shared);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router).await.unwrap();
}

async fn set_date_header(State(shared): State<Arc<Shared>>, mut response: Response) -> Response {
    let state = shared.state.lock();
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(state.get_time());
    // hyper fills in a missing header, so it is emptied instead.
    let date = if state.omits_date_header { String::new() } else { httpdate::fmt_http_date(time) };
    response.headers_mut().insert(DATE, date.parse().unwrap());
    response
}

async fn call(
    State(shared): State<Arc<Shared>>,
    Path((token, method)): Path<(String, String)>,
    request: Request,
) -> Response {
    let method = method.to_lowercase();
    let Some((parameters, upload)) = read(request).await else {
        return refusal(400, "Bad Request: unreadable body");
    };
    if let Some(response) = admit(&shared, &token, &method, &parameters).await {
        return response;
    }
    if method == "getupdates" {
        return poll(&shared, &parameters).await;
    }
    match shared.change(|state| methods::apply(state, &method, &parameters, upload)) {
        Ok(result) => success(result),
        Err((status, description)) => refusal(status, description),
    }
}

async fn download(
    State(shared): State<Arc<Shared>>,
    Path((token, path)): Path<(String, String)>,
) -> Response {
    if let Some(response) = admit(&shared, &token, "download", &json!({ "path": path })).await {
        return response;
    }
    let id = path.strip_prefix("documents/").unwrap_or_default();
    let file = shared.state.lock().files.get(id).cloned();
    file.map_or_else(|| refusal(404, "Not Found"), IntoResponse::into_response)
}

/// Notes the call. Returns the response of one that is not to be served.
async fn admit(shared: &Shared, token: &str, method: &str, parameters: &Value) -> Option<Response> {
    let fault = shared.change(|state| {
        let (method, parameters) = (method.to_owned(), parameters.clone());
        let fault = match state.offline {
            true => Some(Fault::Drop),
            false => state.faults.get_mut(&method).and_then(|faults| faults.pop_front()),
        };
        state.calls.push(Call { method, parameters, at: Instant::now() });
        fault
    });
    match fault.unwrap_or(Fault::None) {
        Fault::None if token.strip_prefix("bot") == Some(TOKEN) => None,
        Fault::None => Some(refusal(401, "Unauthorized")),
        Fault::Error(status, description) => Some(refusal(status, description)),
        Fault::RateLimit(seconds) => {
            let body = json!({
                "ok": false, "error_code": 429, "parameters": { "retry_after": seconds },
                "description": format!("Too Many Requests: retry after {seconds}"),
            });
            Some((StatusCode::TOO_MANY_REQUESTS, Json(body)).into_response())
        }
        Fault::Drop => Some(dropped()),
        Fault::Silence => std::future::pending().await,
    }
}

async fn poll(shared: &Shared, parameters: &Value) -> Response {
    let offset = parameters["offset"].as_i64().unwrap_or(0);
    let timeout = Duration::from_secs(parameters["timeout"].as_u64().unwrap_or(0).min(50));
    let deadline = tokio::time::Instant::now() + timeout;
    let turn = shared.change(|state| {
        state.updates.retain(|update| update["update_id"].as_i64() >= Some(offset));
        state.newest_poll += 1;
        state.newest_poll
    });
    loop {
        let stirred = shared.stirred.notified();
        {
            let state = shared.state.lock();
            if state.offline {
                return dropped();
            } else if state.newest_poll != turn {
                return refusal(409, CONFLICT);
            } else if !state.updates.is_empty() {
                return success(state.updates.iter().take(100).cloned().collect());
            }
        }
        if tokio::time::timeout_at(deadline, stirred).await.is_err() {
            return success(json!([]));
        }
    }
}

async fn read(request: Request) -> Option<(Value, Option<Upload>)> {
    let kind = request.headers().get("content-type").and_then(|kind| kind.to_str().ok());
    if !kind.is_some_and(|kind| kind.starts_with("multipart/")) {
        let body = axum::body::to_bytes(request.into_body(), 1 << 20).await.ok()?;
        let parameters =
            if body.is_empty() { json!({}) } else { serde_json::from_slice(&body).ok()? };
        return Some((parameters, None));
    }
    let mut form = Multipart::from_request(request, &()).await.ok()?;
    let (mut parameters, mut files) = (json!({}), BTreeMap::new());
    while let Some(field) = form.next_field().await.ok()? {
        let key = field.name()?.to_owned();
        if let Some(name) = field.file_name().map(str::to_owned) {
            let data = field.bytes().await.ok()?.to_vec();
            files.insert(key, Upload { name, data, as_photo: false });
        } else {
            let text = field.text().await.ok()?;
            let number = text.parse::<i64>().ok().filter(|_| key.ends_with("_id"));
            parameters[key] = number.map_or(json!(text), Value::from);
        }
    }
    let upload = ["photo", "document"].iter().find_map(|key| {
        let attached = parameters[key].as_str().and_then(|text| text.strip_prefix("attach://"));
        files.remove(attached.unwrap_or(key))
    });
    Some((parameters, upload))
}

fn success(result: Value) -> Response {
    Json(json!({ "ok": true, "result": result })).into_response()
}

fn refusal(status: u16, description: &str) -> Response {
    let body = json!({ "ok": false, "error_code": status, "description": description });
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

/// A body that fails makes the server close the connection.
fn dropped() -> Response {
    let failure = async { Err::<Vec<u8>, _>(std::io::Error::other("dropped")) };
    Body::from_stream(futures_util::stream::once(failure)).into_response()
}
