//! The engine as an owner's front ends see it. Each method only converts and delegates.

use std::path::PathBuf;

use async_trait::async_trait;
use bytes::Bytes;
use deskmate_protocol::*;
use tokio::sync::mpsc::UnboundedReceiver;

use crate::Engine;
use crate::blocking::blocking;
use crate::gate::{Authority, Request};

#[async_trait]
impl Control for Engine {
    fn subscribe(&self) -> UnboundedReceiver<Event> {
        self.approvals.subscribe()
    }

    async fn set_approver(&self, approver: Approver, reachable: bool) -> ControlResult<()> {
        self.approvals.set_approver(approver, reachable);
        Ok(())
    }

    async fn answer(&self, id: ApprovalId, reply: Reply) -> ControlResult<()> {
        self.approvals.answer(&id, reply)
    }

    async fn enter_conversation(&self, conversation: Conversation) -> ControlResult<()> {
        self.enter(conversation).map_err(sentence)
    }

    async fn set_result_bytes(
        &self,
        token: ConversationToken,
        result_bytes: Option<usize>,
    ) -> ControlResult<()> {
        self.conversations.set_result_bytes(token, result_bytes);
        Ok(())
    }

    async fn stop_conversation(&self, token: ConversationToken) -> ControlResult<()> {
        self.stop(token).await;
        Ok(())
    }

    async fn end_conversation(&self, token: ConversationToken) -> ControlResult<()> {
        self.end(token).await;
        Ok(())
    }

    async fn find_folder(&self, text: String, from: Option<PathBuf>) -> ControlResult<PathBuf> {
        let base = from.unwrap_or_else(|| self.settings().tools.working_dir.clone());
        let folder = self.paths().absolute(text.trim(), &base);
        blocking(|| folder.canonicalize().ok().filter(|folder| folder.is_dir())).ok_or_else(|| {
            ControlError(format!(
                "{} is not a folder. Check its spelling.",
                self.paths().shorten(&folder)
            ))
        })
    }

    async fn perform(&self, token: ConversationToken, action: Action) -> ControlResult<Outcome> {
        let caller = self.entered_caller(&token).map_err(sentence)?;
        let reason = "the owner's own words".to_owned();
        let authority = match (caller.standing, &action) {
            (Standing::Owner, Action::RunSkill { .. }) => {
                Authority::Saved { reason, skill_name: None }
            }
            (Standing::Owner, _) => Authority::Person(reason),
            (Standing::Guest, _) => Authority::Gated,
        };
        self.see_through(Request::new(caller, authority).for_a_person(), action).await
    }

    async fn receive_file(
        &self,
        token: ConversationToken,
        name: String,
        data: Bytes,
    ) -> ControlResult<PathBuf> {
        let caller = self.entered_caller(&token).map_err(sentence)?;
        self.receive_attachment(caller, name, data).await.map_err(sentence)
    }

    async fn accept_errand(&self, id: ErrandId) -> ControlResult<()> {
        self.events.accept_errand(&id).map_err(sentence)
    }

    async fn wait_for_errand_end(&self, id: ErrandId) -> ControlResult<()> {
        self.events.wait_for_errand_end(&id).await;
        Ok(())
    }

    async fn finish_errand(
        &self,
        id: ErrandId,
        result: Result<String, String>,
    ) -> ControlResult<()> {
        self.events.finish_errand(&id, result);
        Ok(())
    }

    async fn set_turns(&self, count: u32) -> ControlResult<()> {
        self.gauge.change(|load| load.turns = count);
        Ok(())
    }

    async fn status(&self) -> ControlResult<Status> {
        Ok(self.current_status())
    }

    async fn health(&self) -> ControlResult<Health> {
        Ok(self.current_health().await)
    }

    async fn report(&self, check: Check) -> ControlResult<()> {
        self.report_check(check);
        Ok(())
    }

    async fn grants(&self) -> ControlResult<Vec<GrantSummary>> {
        self.end_idle_conversations();
        Ok(self.grants.list(self.paths()))
    }

    async fn revoke(&self, id: GrantId) -> ControlResult<()> {
        self.grants.revoke(&id).map_err(sentence)
    }

    async fn undo(&self, requester: String) -> ControlResult<String> {
        self.undo_newest(requester).await.map_err(sentence)
    }

    async fn skills(&self) -> ControlResult<SkillList> {
        Ok(self.list_skills())
    }

    async fn cron_jobs(&self) -> ControlResult<CronList> {
        self.list_cron_jobs().map_err(sentence)
    }

    async fn command_cron_job(&self, name: String, command: CronCommand) -> ControlResult<()> {
        self.steer_cron_job(&name, command).map_err(sentence)
    }

    async fn records(&self, collection: String) -> ControlResult<Vec<(String, String)>> {
        self.store.records(&collection).map_err(sentence)
    }

    async fn set_record(
        &self,
        collection: String,
        key: String,
        value: Option<String>,
    ) -> ControlResult<()> {
        self.store.set_record(&collection, &key, value.as_deref()).map_err(sentence)
    }
}

impl Engine {
    /// Puts an action to the gate as a model would, which lets set-up try a real approval.
    pub async fn act(&self, token: ConversationToken, action: Action) -> ControlResult<Outcome> {
        let caller = self.entered_caller(&token).map_err(sentence)?;
        self.see_through(Request::new(caller, Authority::Gated), action).await
    }

    /// In a task of its own, so that a caller who goes away cannot cut an action in half.
    async fn see_through(&self, request: Request, action: Action) -> ControlResult<Outcome> {
        let engine = self.shared();
        tokio::spawn(async move { engine.pass_gate(&request, action).await })
            .await
            .map_err(sentence)
    }
}

fn sentence(error: impl std::fmt::Display) -> ControlError {
    ControlError(format!("{error:#}"))
}
