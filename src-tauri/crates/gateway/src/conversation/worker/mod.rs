//! Works through one chat's queue. It owns the chat's agent, which never outlives it.

mod answering;
mod switching;

use std::sync::Arc;

use deskmate_protocol::{CONVERSATION_IDLE, ConversationToken, Settings};
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;

use super::lanes::{Interruption, Request, Ticket, Work};
use super::{History, Session};
use crate::Chat;
use crate::agents::Agent;
use crate::backlog::{self, HELD, Stage};
use crate::hub::Hub;
use crate::text::count;

struct Worker {
    hub: Arc<Hub>,
    chat: Chat,
    patience: Arc<Notify>,
    /// Read when the first ticket needs it.
    history: Option<History>,
    /// The session that `token` and `agent` belong to.
    session_number: Option<u64>,
    token: ConversationToken,
    agent: Option<WarmAgent>,
    /// Since the last interruption: whether work was cut short, and how much never began.
    was_stopped: bool,
    skipped: u64,
}

struct WarmAgent {
    process: Box<dyn Agent>,
    /// Those that it was started under.
    settings: Arc<Settings>,
}

pub async fn serve(
    hub: Arc<Hub>,
    chat: Chat,
    mut tickets: UnboundedReceiver<Ticket>,
    patience: Arc<Notify>,
) {
    let mut worker = Worker {
        hub: hub.clone(),
        chat,
        patience,
        history: None,
        session_number: None,
        token: ConversationToken::random(),
        agent: None,
        was_stopped: false,
        skipped: 0,
    };
    let next = async |tickets: &mut UnboundedReceiver<_>| {
        tokio::time::timeout(CONVERSATION_IDLE, tickets.recv()).await.ok().flatten()
    };
    while let Some(ticket) = hub.closing.run_until_cancelled(next(&mut tickets)).await {
        let result = match ticket {
            Some(Ticket::Request(request)) => worker.take(*request).await,
            Some(Ticket::Interruption(why)) => worker.confirm(why).await,
            None if hub.lanes.retire(&worker.chat, &tickets) => break,
            None => Ok(()),
        };
        if let Err(problem) = result {
            hub.say(&worker.chat, problem).await;
        }
    }
    worker.leave().await;
}

impl Worker {
    async fn take(&mut self, request: Request) -> Result<(), String> {
        let result = match request.stop.is_cancelled() {
            true => {
                self.skipped += 1;
                Ok(())
            }
            false => self.work_on(&request).await,
        };
        self.hub.lanes.finish_request(&self.chat);
        // What a shutdown cut short stays in the backlog, for the next start to own up to.
        if !(self.hub.closing.is_cancelled() && (self.was_stopped || self.skipped > 0)) {
            HELD.remove(&self.hub, &request.key).await;
        }
        result
    }

    async fn work_on(&mut self, request: &Request) -> Result<(), String> {
        // Were it to run while still stored as queued, the next start would run it again.
        let started =
            backlog::hold(&self.hub, &request.key, &request.message, Stage::Started).await;
        started.map_err(|error| {
            format!("This was not run, because Deskmate cannot save its state. {error}")
        })?;
        self.align().await?;
        self.hub.seats.count_turns(self.hub.control(), 1).await;
        let result = match &request.work {
            Work::Turn => self.answer(request).await,
            Work::Skill { name, params } => self.run_skill(request, name, params).await,
            Work::ChangeFolder(text) => self.change_folder(text).await,
            Work::ChangeAgent(name) => self.change_agent(name).await,
            Work::Resume(number) => self.resume(number).await,
        };
        self.save().await;
        self.hub.seats.count_turns(self.hub.control(), -1).await;
        result
    }

    /// Says that the work is over, once the agent, its commands and its cards are gone.
    async fn confirm(&mut self, why: Interruption) -> Result<(), String> {
        let had_actions = self.hub.seats.watch_open_actions().borrow().contains(&self.token);
        if let Some(seat) = self.hub.seats.get(&self.token) {
            self.hub
                .control()
                .stop_conversation(self.token.clone())
                .await
                .map_err(|error| error.0)?;
            seat.errands.close();
            seat.errands.wait().await;
        }
        let (was_stopped, skipped) =
            (std::mem::take(&mut self.was_stopped), std::mem::take(&mut self.skipped));
        let news = match why {
            Interruption::Stop if was_stopped || had_actions || skipped > 0 => "Stopped.",
            Interruption::Stop => "Nothing is running, so there is nothing to stop.",
            Interruption::Pause => "Stopped, because Deskmate was paused on the computer.",
            Interruption::Reset => {
                self.align().await?;
                self.history().end_session();
                self.align().await?;
                self.save().await;
                "Conversation reset. Your next message starts a new one, and /resume reopens the old."
            }
        };
        let rest =
            (skipped > 0).then(|| format!(" Dropped {}.", count(skipped, "waiting message")));
        self.hub.say(&self.chat, format!("{news}{}", rest.unwrap_or_default())).await;
        Ok(())
    }

    /// Brings the history up to now. A new session gets a new agent and token, and so no grants.
    async fn align(&mut self) -> Result<(), String> {
        if self.history.is_none() {
            self.history =
                Some(History::load(&self.hub, &self.chat).await.map_err(|error| error.0)?);
        }
        let default_agent = self.hub.default_agent();
        let now = self.hub.get_time(&self.chat);
        let number = self.history().session(&default_agent, now).number;
        if self.session_number.replace(number) != Some(number) {
            self.leave().await;
        }
        Ok(())
    }

    fn history(&mut self) -> &mut History {
        self.history.get_or_insert_default()
    }

    fn session(&mut self) -> &mut Session {
        self.history().current.as_mut().expect("`align` has opened a session")
    }

    async fn save(&mut self) {
        self.session().last_active = self.hub.get_time(&self.chat);
        if let Some(history) = &self.history {
            history.save(&self.hub, &self.chat).await;
        }
    }

    async fn close_agent(&mut self) {
        if let Some(agent) = self.agent.take() {
            agent.process.close().await;
        }
    }

    async fn leave(&mut self) {
        self.close_agent().await;
        let token = std::mem::replace(&mut self.token, ConversationToken::random());
        self.hub.seats.leave(self.hub.control(), &token).await;
    }
}
