//! The steps about this computer: folders, MCP clients, a first approval and the service.

use anyhow::Result;
use deskmate_host::connect::{ClaudeDesktop, ConnectionState};
use deskmate_host::service::Service;
use deskmate_host::setup::TRIAL_REQUESTER;
use deskmate_protocol::{Answer, Approver, Control, Event, Reply, visible};

use super::{Wizard, accepted, complain};
use crate::report::{Format, say};

impl Wizard {
    pub(super) async fn choose_folders(&mut self) -> Result<()> {
        let view = self.setup.folders().await;
        loop {
            let folder =
                self.questions.text(&format!("Working folder [{}]:", view.working)).await?;
            if folder.is_empty() || accepted(self.setup.set_working_folder(&folder).await) {
                break;
            }
        }
        let protected = view.folders.iter().filter(|folder| folder.protected);
        let protected: Vec<_> = protected.map(|folder| folder.path.as_str()).collect();
        if !protected.is_empty() {
            say(visible(&format!("Reading what is in {} asks first.", protected.join(", "))));
        }
        loop {
            let folder = self.questions.text("A protected folder to read without asking:").await?;
            if folder.is_empty() {
                break;
            }
            accepted(self.setup.set_protected(&folder, false).await);
        }
        if self.questions.confirm("Take a test screenshot?", false).await? {
            match self.setup.test_screenshot().await {
                Ok(pictures) => say(format!("Screenshots work (monitors: {}).", pictures.len())),
                Err(error) => complain(&error),
            }
        }
        Ok(())
    }

    pub(super) async fn connect_clients(&mut self) -> Result<()> {
        let environment = self.host.environment();
        let claude = ClaudeDesktop::inspect_connection(environment);
        say(visible(&claude.detail));
        let is_wanted =
            matches!(claude.state, ConnectionState::NotConnected | ConnectionState::Outdated);
        if self.questions.confirm("Add Deskmate to Claude Desktop?", is_wanted).await? {
            let added = crate::connect::add(&Format::default(), environment);
            added.unwrap_or_else(|error| complain(&error));
        }
        loop {
            let id = self.questions.text("For ChatGPT, the id of your OpenAI tunnel:").await?;
            if id.is_empty() {
                return Ok(());
            }
            let key = self.questions.secret("The tunnel's runtime key").await?;
            if accepted(self.setup.set_tunnel(&id, Some(&key)).await) {
                return Ok(());
            }
        }
    }

    pub(super) async fn stay_on(&mut self) -> Result<()> {
        let before = self.host.settings().keep_awake;
        let question = "Always keep this computer awake? A sleeping one never answers.";
        if self.questions.confirm(question, before).await? != before && !self.questions.has_ended {
            accepted(self.setup.set_keep_awake(!before).await);
        }
        if self.questions.confirm("Try a first approval?", true).await? {
            self.try_approval().await?;
        }
        self.offer_service().await
    }

    /// The card also goes to a paired phone, and the first answer settles it.
    async fn try_approval(&mut self) -> Result<()> {
        let engine = self.host.engine();
        let mut events = engine.subscribe();
        engine.set_approver(Approver::Terminal, true).await?;
        let answering = async {
            while let Some(event) = events.recv().await {
                if let Event::ApprovalOpened(card) = event
                    && card.requester == TRIAL_REQUESTER
                {
                    say(crate::serve::terminal::render(&card));
                    let approves = self.questions.confirm("Approve?", false).await;
                    let answer =
                        if approves.unwrap_or(false) { Answer::Approve } else { Answer::Deny };
                    let reply = Reply { answer, by: "in the terminal".to_owned(), reason: None };
                    let _ = engine.answer(card.id, reply).await;
                }
            }
            std::future::pending().await
        };
        match tokio::select! { trial = self.setup.try_approval() => trial, never = answering => never }
        {
            Ok(trial) => say(format!("\n{}", trial.detail)),
            Err(error) => complain(&error),
        }
        Ok(engine.set_approver(Approver::Terminal, false).await?)
    }

    async fn offer_service(&mut self) -> Result<()> {
        let environment = self.host.environment().clone();
        let service = Service::new(environment.clone());
        if let Err(error) = service.check_available().await {
            complain(&error);
        } else if self.questions.confirm("Run Deskmate as a service, from login on?", true).await? {
            let installed = crate::service::install(&Format::default(), environment).await;
            installed.unwrap_or_else(|error| complain(&error));
        } else if !service.is_installed() {
            say("Start Deskmate with `deskmate serve`, or open its app.");
        }
        Ok(())
    }
}
