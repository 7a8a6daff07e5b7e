//! Serves the socket. A caller here can ask for anything and approve nothing.

mod calls;
mod connection;
mod outbox;
mod relief;

use std::time::Duration;

use deskmate_protocol::socket::{Call, CallResult};
use tokio::net::UnixListener;
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::calls::Line;
use crate::Engine;
use crate::gate::Arrival;

/// Accepts connections until the engine closes or the result is dropped.
pub fn serve(engine: &Engine, listener: UnixListener) -> DropGuard {
    let (shared, stop) = (engine.shared(), CancellationToken::new());
    let accept = stop.clone().run_until_cancelled_owned(async move {
        loop {
            match listener.accept().await.and_then(|(stream, _)| stream.into_std()) {
                Ok(stream) => drop(tokio::spawn(connection::serve(shared.clone(), stream))),
                Err(error) => {
                    tracing::warn!("Cannot accept a client: {error}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    });
    engine.spawn(async move { accept.await.unwrap_or_default() });
    stop.drop_guard()
}

/// Answers one call with no socket in between, for an engine opened just for that.
pub async fn answer_once(engine: &Engine, call: Call) -> CallResult {
    let (_keep_waiting, withdrawn) = oneshot::channel();
    let (answer, work) =
        Line { engine: engine.shared(), client: None, arrival: Arrival::now(), withdrawn }
            .take(call);
    if let Some(work) = work {
        tokio::spawn(work);
    }
    answer.result(|_| async {}).await
}
