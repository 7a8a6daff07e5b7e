//! What the engine tells an owner's front ends, and the errands that it waits on.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use deskmate_protocol::{Errand, ErrandId, Event};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

/// Long enough for a container to link again after a restart.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(15);
/// Longer than any turn. It bounds the wait for a gateway that accepted an errand and then hung.
const RESULT_TIMEOUT: Duration = Duration::from_hours(2);

#[derive(Default)]
pub struct Events {
    subscribers: Mutex<Vec<UnboundedSender<Event>>>,
    errands: Mutex<HashMap<ErrandId, PendingErrand>>,
}

struct PendingErrand {
    /// `None` once a gateway has accepted it.
    unaccepted: Option<Errand>,
    result: oneshot::Sender<Result<String, String>>,
    /// Cancels its token when the errand is removed.
    end: DropGuard,
}

impl Events {
    pub fn subscribe(&self, backlog: impl Iterator<Item = Event>) -> UnboundedReceiver<Event> {
        let (sender, receiver) = unbounded_channel();
        let errands = self.errands.lock();
        let unaccepted = errands.iter().filter_map(|(id, pending)| {
            Some(Event::Errand { id: id.clone(), errand: pending.unaccepted.clone()? })
        });
        backlog.chain(unaccepted).for_each(|event| drop(sender.send(event)));
        self.subscribers.lock().push(sender);
        receiver
    }

    pub fn send(&self, event: Event) {
        self.subscribers.lock().retain(|subscriber| subscriber.send(event.clone()).is_ok());
    }

    /// Ends every subscription, once its events so far have been taken.
    pub fn close(&self) {
        self.subscribers.lock().clear();
    }

    /// Has the gateway do something, and waits for its answer.
    pub async fn errand(&self, errand: Errand, stop: &CancellationToken) -> anyhow::Result<String> {
        let (id, (result, mut finished)) = (ErrandId::random(), oneshot::channel());
        let end = CancellationToken::new().drop_guard();
        let pending = PendingErrand { unaccepted: Some(errand.clone()), result, end };
        self.errands.lock().insert(id.clone(), pending);
        self.send(Event::Errand { id: id.clone(), errand });
        let wait_for_result = async {
            let answer = match timeout(ACCEPT_TIMEOUT, &mut finished).await {
                Ok(answer) => answer.ok(),
                Err(_) => {
                    ensure!(
                        self.is_accepted(&id),
                        "No gateway accepted the request within {} s. In container mode, start the \
                         container. See `deskmate health`.",
                        ACCEPT_TIMEOUT.as_secs()
                    );
                    timeout(RESULT_TIMEOUT, finished).await.ok().and_then(Result::ok)
                }
            };
            answer
                .context("The gateway did not answer. See `deskmate health`.")?
                .map_err(|cause| anyhow!(cause))
        };
        let result = stop.run_until_cancelled(wait_for_result).await;
        self.errands.lock().remove(&id);
        result.context("It was stopped.")?
    }

    fn is_accepted(&self, id: &ErrandId) -> bool {
        self.errands.lock().get(id).is_none_or(|pending| pending.unaccepted.is_none())
    }

    pub fn accept_errand(&self, id: &ErrandId) -> anyhow::Result<()> {
        let errand = self.errands.lock().get_mut(id).and_then(|pending| pending.unaccepted.take());
        errand.map(drop).with_context(|| format!("Errand {id} has ended or is already accepted."))
    }

    pub async fn wait_for_errand_end(&self, id: &ErrandId) {
        let end = self.errands.lock().get(id).map(|pending| pending.end.token().clone());
        if let Some(end) = end {
            end.cancelled().await;
        }
    }

    pub fn finish_errand(&self, id: &ErrandId, result: Result<String, String>) {
        if let Some(pending) = self.errands.lock().remove(id) {
            let _ = pending.result.send(result);
        }
    }
}
