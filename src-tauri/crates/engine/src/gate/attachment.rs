//! The gate for a file attached to a chat message: journalled, and a guest's only once approved.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use deskmate_protocol::{
    Action, Answer, Detail, EntryState, Outcome, Output, Settlement, Standing,
};

use super::record::Record;
use super::{Authority, CANCELLED, PAUSED, Request};
use crate::approvals::Card;
use crate::blocking::blocking;
use crate::conversations::Caller;
use crate::{Engine, inbox};

impl Engine {
    /// Runs in a task of its own, so that the journal entry is closed even if the caller goes away.
    pub(crate) async fn receive_attachment(
        &self,
        caller: Caller,
        name: String,
        data: Bytes,
    ) -> anyhow::Result<PathBuf> {
        ensure!(!self.gauge.now().paused, PAUSED);
        let (engine, request) = (self.shared(), Request::new(caller, Authority::Gated));
        let receiving = async move {
            let caller = &request.caller;
            let _counted =
                (caller.conversation.begin_action(), engine.gauge.count(|load| &mut load.actions));
            let path = inbox::choose_path(engine.paths(), &name);
            let subject = path.to_string_lossy().into_owned();
            let action = Action::Write { path: subject.clone(), content: String::new() };
            let mut record = Record::of_action(&engine, caller, &action);
            let written = Output::Written { path: subject, bytes: data.len() as u64 };
            let outcome = match engine.save_attachment(&request, &path, &data, &mut record).await {
                Ok(None) => Outcome::Done(written),
                Ok(Some(refusal)) => Outcome::Denied(refusal),
                Err(error) => Outcome::Failed(format!("{error:#}")),
            };
            match engine.close_record(record, outcome) {
                Outcome::Denied(reason) | Outcome::Failed(reason) => bail!(reason),
                _ => Ok(path),
            }
        };
        tokio::spawn(receiving).await?
    }

    /// Returns the refusal, or `None` once the file is saved.
    async fn save_attachment(
        &self,
        request: &Request,
        path: &Path,
        data: &[u8],
        record: &mut Record<'_>,
    ) -> anyhow::Result<Option<String>> {
        record.decided(None, "attached by an owner".to_owned());
        if request.caller.standing == Standing::Guest {
            record.decided(None, "attached by a guest".to_owned());
            blocking(|| inbox::check_guest_quota(self.paths(), data.len()))?;
            if let Some(refusal) = self.ask_to_save(request, path, data.len(), record).await? {
                return Ok(Some(refusal));
            }
            // Other files may have been saved while the approval was open.
            blocking(|| inbox::check_guest_quota(self.paths(), data.len()))?;
        }
        record.write(EntryState::Running)?;
        blocking(|| inbox::save(path, data)).context("Cannot save it. Free some disk space")?;
        Ok(None)
    }

    async fn ask_to_save(
        &self,
        request: &Request,
        path: &Path,
        byte_count: usize,
        record: &mut Record<'_>,
    ) -> anyhow::Result<Option<String>> {
        if let Some(obstacle) = self.approvals.obstacle() {
            return Ok(Some(obstacle));
        }
        ensure!(!self.gauge.now().closing, "Deskmate is restarting. Send it again shortly.");
        let name = path.file_name().unwrap_or_default().display();
        let card = Card {
            title: "Save a guest's file".to_owned(),
            requester: request.caller.requester.clone(),
            folder: self.paths().shorten(&self.paths().inbox()),
            detail: Detail::Text(format!("{name} ({byte_count} bytes)")),
            reason: "A guest attached it to a message.".to_owned(),
            more_choices: Vec::new(),
        };
        record.write(EntryState::Waiting)?;
        let pending = self.approvals.show(card, Some(self.settings().approval_timeout));
        let id = pending.id.clone();
        let settlement = pending.settlement(&request.stop).await;
        record.decided(None, settlement.to_string());
        Ok(match settlement {
            Settlement::Answered(reply) if reply.answer == Answer::Approve => {
                record.approved_as = Some(id);
                None
            }
            Settlement::Answered(_) => Some("An owner denied it.".to_owned()),
            Settlement::Expired => Some("No owner approved it in time.".to_owned()),
            Settlement::Cancelled => Some(CANCELLED.to_owned()),
        })
    }
}
