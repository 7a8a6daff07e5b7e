//! The requests that do work on the computer: a turn of the agent, and a skill.

use std::collections::BTreeMap;

use deskmate_protocol::{Action, Conversation, Grantee, Outcome, Output};
use tokio_util::task::TaskTracker;

use super::{WarmAgent, Worker};
use crate::agents::{AgentError, Prompt};
use crate::commands::{describe_failure, describe_skill_run};
use crate::conversation::lanes::Request;
use crate::conversation::preview::Preview;
use crate::conversation::{Audience, Seat, Turn, attachments};
use crate::text::clip;

const TITLE_UNITS: usize = 40;

impl Worker {
    pub(super) async fn answer(&mut self, request: &Request) -> Result<(), String> {
        let provider = self.hub.clone().provider(&self.session().agent)?;
        let sender = self.hub.describe(&request.message.sender);
        let preview = Preview::start(&self.hub, &self.chat);
        self.enter(request, format!("{}, for {sender}", provider.title()), &preview).await?;
        let prompt = attachments::prompt_for(&self.hub, &self.token, &request.message);
        let answer = match request.stop.run_until_cancelled(prompt).await.transpose()? {
            Some(prompt) => self.ask_agent(request, prompt, &preview).await,
            None => Err(AgentError::Stopped),
        };
        self.was_stopped = request.stop.is_cancelled() && answer.is_err();
        match &answer {
            Ok(markdown) => self.hub.answer(&self.chat, markdown, preview.finish()).await,
            Err(_) if self.was_stopped => preview.finish().await,
            Err(error) => {
                preview.finish().await;
                self.hub.say(&self.chat, error.to_string()).await;
            }
        }
        if !matches!(answer, Ok(_) | Err(AgentError::Failed(_))) {
            self.close_agent().await;
            let _ = self.hub.control().stop_conversation(self.token.clone()).await;
        }
        Ok(())
    }

    async fn ask_agent(
        &mut self,
        request: &Request,
        mut prompt: Prompt,
        preview: &Preview,
    ) -> Result<String, AgentError> {
        let (hub, chat, token, patience) =
            (self.hub.clone(), self.chat.clone(), self.token.clone(), self.patience.clone());
        let session = self.session().clone();
        let turn = Turn {
            hub: &hub,
            provider: hub.provider(&session.agent).map_err(AgentError::Unusable)?,
            token: &token,
            folder: session.folder.as_deref(),
            stop: request.stop.clone(),
            audience: Audience::Chat {
                chat: &chat,
                progress: &preview.progress,
                patience: &patience,
            },
        };
        let mut agent = self.take_agent(&turn).await?;
        let first_words =
            clip(request.message.text.lines().next().unwrap_or("A file"), TITLE_UNITS);
        self.session().title.get_or_insert(first_words);
        self.remember(&agent);
        self.save().await;
        if let Some(folder) = self.session().untold_folder.take() {
            prompt.text += &format!("\n\n[The working folder is now {} ]", folder.display());
        }
        let answer = turn.run(&mut *agent.process, prompt).await;
        self.remember(&agent);
        self.agent = Some(agent);
        answer
    }

    /// The warm agent if it is still fit, or else a new one with the same memory.
    async fn take_agent(&mut self, turn: &Turn<'_>) -> Result<WarmAgent, AgentError> {
        let settings = self.hub.settings();
        let is_fit = |agent: &mut WarmAgent| agent.settings == settings && agent.process.is_alive();
        if let Some(agent) = self.agent.take_if(is_fit) {
            return Ok(agent);
        }
        self.close_agent().await;
        let resume = self.session().id.clone();
        let process = turn.start_agent(resume.clone()).await?;
        if resume.is_some() && process.session() != resume.as_deref() {
            let news = "The agent could not recall this conversation, so a new session began.";
            self.hub.say(&self.chat, news).await;
        }
        Ok(WarmAgent { process, settings })
    }

    fn remember(&mut self, agent: &WarmAgent) {
        self.session().id = agent.process.session().map(str::to_owned);
    }

    pub(super) async fn run_skill(
        &mut self,
        request: &Request,
        name: &str,
        params: &BTreeMap<String, String>,
    ) -> Result<(), String> {
        let preview = Preview::start(&self.hub, &self.chat);
        self.enter(request, self.hub.describe(&request.message.sender), &preview).await?;
        let action = Action::RunSkill { name: name.to_owned(), params: params.clone() };
        let running = self.hub.control().perform(self.token.clone(), action);
        let outcome = request.stop.run_until_cancelled(running).await;
        // A stopped prompt can end the skill before this task sees the stop.
        self.was_stopped |= request.stop.is_cancelled();
        preview.finish().await;
        let Some(outcome) = outcome else { return Ok(()) };
        match outcome.map_err(|error| error.0)? {
            Outcome::Done(Output::Skill(report)) => {
                self.hub.say(&self.chat, describe_skill_run(&report)).await
            }
            other => return Err(describe_failure(other)),
        }
        Ok(())
    }

    /// The sender's standing is looked up now, as it may have changed while the request waited.
    async fn enter(
        &mut self,
        request: &Request,
        requester: String,
        preview: &Preview,
    ) -> Result<(), String> {
        let standing = self.hub.standing(&request.message.sender);
        let session = self.session().clone();
        let conversation = Conversation {
            token: self.token.clone(),
            requester,
            grantee: Grantee::Chat(self.chat.key()),
            standing: standing
                .ok_or("You may no longer use this bot, so your message was not run.")?,
            folder: session.folder,
            result_bytes: self.hub.provider(&session.agent).ok().and_then(|it| it.result_bytes()),
        };
        let seat = Seat {
            conversation,
            chat: self.chat.clone(),
            agent: session.agent,
            stop: request.stop.clone(),
            errands: TaskTracker::new(),
            steps: Some(preview.progress.downgrade()),
        };
        self.hub.seats.enter(self.hub.control(), seat).await.map_err(|error| error.0)
    }
}
