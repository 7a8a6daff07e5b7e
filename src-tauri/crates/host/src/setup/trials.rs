//! A first approval and a test screenshot, both by the same way as any later one.

use anyhow::{Result, anyhow, bail};
use deskmate_protocol::settings::Approvals;
use deskmate_protocol::{
    Action, Control, ControlResult, Conversation, ConversationToken, Grantee, Image, Outcome,
    Output, Standing,
};
use serde::Serialize;
use ts_rs::TS;

use super::Setup;

/// Who asks, on the card and in the journal.
pub const TRIAL_REQUESTER: &str = "Deskmate set-up";

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Trial {
    /// It was approved, and ran.
    pub ran: bool,
    pub detail: String,
}

impl Setup {
    /// Asks every approver to allow a harmless command, and returns once that is settled.
    pub async fn try_approval(&self) -> Result<Trial> {
        if self.host.settings().approvals == Approvals::Off {
            bail!("Approvals are off, so nothing asks. Turn them on in the settings first.");
        }
        let command = "echo 'Hello from Deskmate'".to_owned();
        let action = Action::Bash { command, timeout_ms: None, full_access: true };
        let outcome = self.in_conversation(|token| self.host.engine().act(token, action));
        let (ran, detail) = match outcome.await? {
            Outcome::Done(Output::Command(output)) => {
                (true, format!("You approved it, and it printed: {}", output.stdout.trim()))
            }
            Outcome::Denied(_) => (false, "It was denied, so nothing ran.".to_owned()),
            Outcome::Expired(_) => (false, "Nobody answered in time, so nothing ran.".to_owned()),
            other => return Err(failure(other)),
        };
        Ok(Trial { ran, detail })
    }

    /// One picture for each monitor.
    pub async fn test_screenshot(&self) -> Result<Vec<Image>> {
        let engine = self.host.engine();
        match self.in_conversation(|token| engine.perform(token, Action::Screenshot)).await? {
            Outcome::Done(Output::Images(pictures)) => Ok(pictures),
            other => Err(failure(other)),
        }
    }

    async fn in_conversation<Work: Future<Output = ControlResult<Outcome>>>(
        &self,
        work: impl FnOnce(ConversationToken) -> Work,
    ) -> Result<Outcome> {
        let (engine, token) = (self.host.engine(), ConversationToken::random());
        let conversation = Conversation {
            token: token.clone(),
            requester: TRIAL_REQUESTER.to_owned(),
            grantee: Grantee::Setup,
            standing: Standing::Owner,
            folder: None,
            result_bytes: None,
        };
        engine.enter_conversation(conversation).await?;
        let outcome = work(token.clone()).await;
        engine.end_conversation(token).await?;
        Ok(outcome?)
    }
}

fn failure(outcome: Outcome) -> anyhow::Error {
    match outcome {
        Outcome::Failed(why) | Outcome::Denied(why) | Outcome::Expired(why) => anyhow!(why),
        _ => anyhow!("The trial did not finish. Try it again."),
    }
}
