//! One-time codes that tell the computer who is holding the phone. A code grants nothing.

use std::time::Duration;

use deskmate_protocol::{Settings, Timestamp, random_token};
use deskmate_system::get_uptime;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;

use crate::{Chat, Message, Person};

const CODE_LIFE: Duration = Duration::from_mins(10);

pub struct Pairing {
    /// To be sent to the bot as `/start <code>`, which `t.me/<bot>?start=<code>` does.
    pub code: String,
    pub expires_at: Timestamp,
    /// Who sent the code. It fails if a newer code replaces this one.
    pub claimed: oneshot::Receiver<Person>,
}

#[derive(Default)]
pub(crate) struct Pairings {
    offer: Mutex<Option<Offer>>,
    /// Those who have sent a code, and wait for the computer to confirm them.
    claimants: Mutex<Vec<(Person, Chat)>>,
}

struct Offer {
    code: String,
    /// As an uptime, so that setting the clock neither ends nor extends the offer.
    deadline: Duration,
    claim: oneshot::Sender<Person>,
}

impl Pairings {
    pub fn begin(&self) -> Pairing {
        let (claim, claimed) = oneshot::channel();
        let (code, expires_at) = (random_token(), Timestamp::now().after(CODE_LIFE));
        *self.offer.lock() =
            Some(Offer { code: code.clone(), deadline: get_uptime() + CODE_LIFE, claim });
        Pairing { code, expires_at, claimed }
    }

    pub fn is_on_offer(&self) -> bool {
        self.offer.lock().as_ref().is_some_and(|offer| get_uptime() < offer.deadline)
    }

    /// Uses the code up if it is the one on offer.
    pub fn claim(&self, code: &str, message: &Message) -> bool {
        let offer = self.offer.lock().take_if(|offer| {
            bool::from(offer.code.as_bytes().ct_eq(code.as_bytes()))
                && message.chat.private
                && get_uptime() < offer.deadline
        });
        let claimed = offer.is_some_and(|offer| offer.claim.send(message.sender.clone()).is_ok());
        if claimed {
            let mut claimants = self.claimants.lock();
            claimants.retain(|(person, _)| person.id != message.sender.id);
            claimants.push((message.sender.clone(), message.chat.clone()));
        }
        claimed
    }

    /// The chats of those claimants who have become owners, each given once.
    pub fn take_confirmed(&self, settings: &Settings) -> Vec<Chat> {
        let mut claimants = self.claimants.lock();
        let confirmed = claimants.extract_if(.., |(person, _)| {
            settings.owners(&person.platform).any(|owner| owner == person.id)
        });
        confirmed.map(|(_, chat)| chat).collect()
    }
}
