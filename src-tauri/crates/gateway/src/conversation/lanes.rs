//! Each chat's queue. Requests run in order, and stopping cancels all that came before it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use deskmate_protocol::Standing;

use super::worker;
use crate::backlog::{self, HELD, Stage};
use crate::hub::Hub;
use crate::{Chat, Message};

const MAX_WAITING: usize = 100;

/// Each conversation may hold an agent of some hundred megabytes. Owners are never turned away.
const MAX_GUEST_LANES: usize = 32;

#[derive(Default)]
pub struct Lanes(Mutex<HashMap<Chat, Lane>>);

struct Lane {
    tickets: UnboundedSender<Ticket>,
    /// Shared by every request since the last stop.
    stop: CancellationToken,
    unfinished: usize,
    patience: Arc<Notify>,
}

pub enum Ticket {
    Request(Box<Request>),
    /// Comes after the requests that it cancelled, so its turn means that they are gone.
    Interruption(Interruption),
}

pub struct Request {
    /// Its key in the backlog.
    pub key: String,
    pub message: Message,
    pub work: Work,
    pub stop: CancellationToken,
}

pub enum Work {
    Turn,
    Skill { name: String, params: BTreeMap<String, String> },
    ChangeFolder(String),
    ChangeAgent(String),
    Resume(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interruption {
    Stop,
    Reset,
    Pause,
}

impl Lanes {
    /// How many requests are running or waiting in the chat.
    pub fn unfinished(&self, chat: &Chat) -> usize {
        self.0.lock().get(chat).map_or(0, |lane| lane.unfinished)
    }

    /// Gives the chat's silent agent more time.
    pub fn keep_waiting(&self, chat: &Chat) {
        if let Some(lane) = self.0.lock().get(chat) {
            lane.patience.notify_one();
        }
    }

    pub(super) fn finish_request(&self, chat: &Chat) {
        self.0.lock().entry(chat.clone()).and_modify(|lane| lane.unfinished -= 1);
    }

    /// Removes the lane, unless a ticket has just come in.
    pub(super) fn retire(&self, chat: &Chat, tickets: &UnboundedReceiver<Ticket>) -> bool {
        let mut lanes = self.0.lock();
        tickets.is_empty() && lanes.remove(chat).is_some()
    }
}

impl Lane {
    fn open(hub: &Arc<Hub>, chat: &Chat) -> Self {
        let (tickets, queue) = unbounded_channel();
        let patience = Arc::<Notify>::default();
        hub.spawn_to_finish(|hub| worker::serve(hub, chat.clone(), queue, patience.clone()));
        Self { tickets, stop: hub.closing.child_token(), unfinished: 0, patience }
    }

    fn interrupt(&mut self, hub: &Hub, why: Interruption) {
        std::mem::replace(&mut self.stop, hub.closing.child_token()).cancel();
        let _ = self.tickets.send(Ticket::Interruption(why));
    }
}

pub async fn enqueue(hub: &Arc<Hub>, key: &str, message: Message, work: Work) {
    let chat = message.chat.clone();
    let _ = backlog::hold(hub, key, &message, Stage::Queued).await;
    if let Err(refusal) = admit(hub, key.to_owned(), message, work) {
        HELD.remove(hub, key).await;
        hub.say(&chat, refusal).await;
    }
}

/// The lane of the chat of `message`. Every lane is opened here, so no command bypasses the limit.
fn get_or_open_lane<'a>(
    hub: &Arc<Hub>,
    lanes: &'a mut HashMap<Chat, Lane>,
    message: &Message,
) -> Result<&'a mut Lane, &'static str> {
    let is_guest = hub.standing(&message.sender) != Some(Standing::Owner);
    if is_guest && lanes.len() >= MAX_GUEST_LANES && !lanes.contains_key(&message.chat) {
        return Err("Too many people are talking to me at once. Try again later.");
    }
    Ok(lanes.entry(message.chat.clone()).or_insert_with(|| Lane::open(hub, &message.chat)))
}

fn admit(hub: &Arc<Hub>, key: String, message: Message, work: Work) -> Result<(), &'static str> {
    let mut lanes = hub.lanes.0.lock();
    let lane = get_or_open_lane(hub, &mut lanes, &message)?;
    if lane.unfinished >= MAX_WAITING {
        return Err("Too many messages are waiting, so this one was not taken. /stop clears them.");
    }
    lane.unfinished += 1;
    let request = Request { key, message, work, stop: lane.stop.clone() };
    let _ = lane.tickets.send(Ticket::Request(Box::new(request)));
    Ok(())
}

pub async fn interrupt(hub: &Arc<Hub>, message: &Message, why: Interruption) {
    let result = get_or_open_lane(hub, &mut hub.lanes.0.lock(), message)
        .map(|lane| lane.interrupt(hub, why));
    if let Err(refusal) = result {
        hub.say(&message.chat, refusal).await;
    }
}

pub fn pause_all(hub: &Hub) {
    for lane in hub.lanes.0.lock().values_mut().filter(|lane| lane.unfinished > 0) {
        lane.interrupt(hub, Interruption::Pause);
    }
}
