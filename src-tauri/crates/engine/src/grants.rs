//! What earlier answers allow: for good, for an hour, or for one conversation. Each grant belongs
//! to its requester.

mod sandboxes;
mod unreviewed;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use deskmate_policy::{Grant, mentions_input_program};
use deskmate_protocol::{
    ConversationToken, GrantId, GrantSummary, Grantee, Paths, Timestamp, visible,
};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

pub use self::unreviewed::GrantUse;
use self::unreviewed::UnreviewedChanges;
use crate::conversations::Caller;
use crate::store::Store;

const COLLECTION: &str = "grants";
const TRUST_LASTS: Duration = Duration::from_hours(1);

pub struct Grants {
    store: Arc<Store>,
    held: Mutex<Vec<Held>>,
    pub unreviewed_changes: UnreviewedChanges,
}

#[derive(Serialize, Deserialize)]
struct Held {
    id: GrantId,
    grant: Grant,
    expires_at: Option<Timestamp>,
    /// The same expiry in the elapsed time of `Store::sample_clock`, which cannot be set back.
    deadline: Option<Duration>,
    /// `None` in a record that was stored without one. Such a grant applies to every requester.
    grantee: Option<Grantee>,
    /// The conversation that it is limited to, and its requester. Such a grant is not stored.
    #[serde(skip)]
    only_for: Option<(ConversationToken, String)>,
}

impl Grants {
    pub fn load(store: Arc<Store>) -> anyhow::Result<Self> {
        let mut held = Vec::new();
        for (key, json) in store.records(COLLECTION)? {
            let stored: Held = serde_json::from_str(&json)?;
            match &stored.grant {
                // The policy ignores it, so the list must not show it.
                Grant::Always { command, .. } if mentions_input_program(command) => {
                    tracing::info!("Revoked Always for `{command}`, which sends input");
                    let _ = store.set_record(COLLECTION, &key, None);
                }
                _ => held.push(stored),
            }
        }
        let unreviewed_changes = UnreviewedChanges::load(store.clone())?;
        Ok(Self { store, held: Mutex::new(held), unreviewed_changes })
    }

    /// With neither argument, only the grants that apply to every requester.
    pub fn in_force(
        &self,
        grantee: Option<&Grantee>,
        conversation: Option<&ConversationToken>,
    ) -> Vec<Grant> {
        let applies = |held: &&Held| match &held.only_for {
            Some((token, _)) => Some(token) == conversation,
            None => {
                held.grantee.is_none()
                    || held.grantee == grantee.map(|grantee| get_holder(&held.grant, grantee))
            }
        };
        self.current().iter().filter(applies).map(|held| held.grant.clone()).collect()
    }

    /// Everyone who holds an Always or a Trust.
    pub fn list_grantees(&self) -> Vec<Grantee> {
        let mut grantees = Vec::new();
        for held in self.current().iter().filter(|held| held.only_for.is_none()) {
            grantees.extend(held.grantee.clone().filter(|grantee| !grantees.contains(grantee)));
        }
        grantees
    }

    pub fn add(&self, grant: Grant, caller: &Caller) -> anyhow::Result<()> {
        let conversation = (caller.conversation.token.clone(), caller.requester.clone());
        let (expires_at, only_for) = match grant {
            Grant::ReadFolder { .. } | Grant::Screenshots => (None, Some(conversation)),
            Grant::Always { .. } => (None, None),
            Grant::Trust { .. } => (Some(Timestamp::now().after(TRUST_LASTS)), None),
        };
        let mut all = self.current();
        let grantee = Some(get_holder(&grant, &caller.grantee));
        let same = all.iter().position(|held| {
            held.grant == grant && held.grantee == grantee && held.only_for == only_for
        });
        let id = same.map_or_else(GrantId::random, |index| all.remove(index).id);
        let deadline = expires_at.map(|_| self.store.sample_clock() + TRUST_LASTS);
        let held = Held { id, grant, expires_at, deadline, grantee, only_for };
        if held.only_for.is_none() {
            self.store.set_record(COLLECTION, &held.id.0, Some(&serde_json::to_string(&held)?))?;
        }
        all.push(held);
        Ok(())
    }

    pub fn list(&self, paths: &Paths) -> Vec<GrantSummary> {
        let summary = |held: &Held| {
            let holder = match (&held.only_for, &held.grantee) {
                (Some((_, requester)), _) => requester.clone(),
                (None, Some(grantee)) => describe_grantee(grantee),
                (None, None) => "every chat and client".to_owned(),
            };
            let description = format!("{} ({holder})", describe(&held.grant, paths));
            GrantSummary {
                id: held.id.clone(),
                description: visible(&description),
                expires_at: held.expires_at,
            }
        };
        self.current().iter().map(summary).collect()
    }

    pub fn revoke(&self, id: &GrantId) -> anyhow::Result<()> {
        let mut all = self.current();
        let index =
            all.iter().position(|held| held.id == *id).context("That grant has already ended.")?;
        self.store.set_record(COLLECTION, &id.0, None)?;
        all.remove(index);
        Ok(())
    }

    pub fn end_conversation(&self, conversation: &ConversationToken) {
        self.held
            .lock()
            .retain(|held| held.only_for.as_ref().is_none_or(|(token, _)| token != conversation));
    }

    fn current(&self) -> MutexGuard<'_, Vec<Held>> {
        let (mut all, now) = (self.held.lock(), Timestamp::now());
        let has_expired = |held: &mut Held| {
            held.expires_at.is_some_and(|end| end <= now)
                || held.deadline.is_some_and(|deadline| deadline <= self.store.sample_clock())
        };
        for expired in all.extract_if(.., has_expired) {
            // A record that stays behind has still expired when it is next loaded.
            let _ = self.store.set_record(COLLECTION, &expired.id.0, None);
        }
        all
    }
}

/// Always is permanent and names one command, so it belongs to a client and not to one of its chats.
fn get_holder(grant: &Grant, requester: &Grantee) -> Grantee {
    match (grant, requester) {
        (Grant::Always { .. }, Grantee::ClientChat { name, .. }) => Grantee::Client(name.clone()),
        _ => requester.clone(),
    }
}

pub fn describe_grantee(grantee: &Grantee) -> String {
    match grantee {
        Grantee::Chat(key) => format!("the chat {key}"),
        // Quoted and escaped, so that no name reads as a chat.
        Grantee::Client(name) => format!("the client {name:?}"),
        Grantee::ClientChat { name, .. } => format!("one chat of the client {name:?}"),
        Grantee::Job(name) => format!("the job {name}"),
        Grantee::Setup => "set-up".to_owned(),
    }
}

/// The exact rule, as cards and lists show it.
pub fn describe(grant: &Grant, paths: &Paths) -> String {
    match grant {
        Grant::ReadFolder { folder } => {
            format!("Read files in {} during this conversation", paths.shorten(folder))
        }
        Grant::Screenshots => "Take screenshots during this conversation".to_owned(),
        Grant::Always { command, folder } => {
            format!("Always run `{command}` in {}", paths.shorten(folder))
        }
        Grant::Trust { folder } => {
            format!(
                "For an hour, change files and run confined commands in {}",
                paths.shorten(folder)
            )
        }
    }
}
