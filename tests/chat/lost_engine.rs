//! The gateway at the far end of a link that drops.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use deskmate_engine::Engine;
use deskmate_harness::home::wait_until;
use deskmate_harness::telegram::{OWNER, TOKEN, Telegram};
use deskmate_protocol::{
    Action, Approver, Carrier, Control, ControlError, ControlRequest, ControlResult, Conversation,
    ConversationToken, Event, Grantee, Outcome, Standing,
};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::watch;

use crate::embedding::Embedded;

struct Link {
    engine: Arc<Engine>,
    is_up: watch::Receiver<bool>,
}

#[async_trait]
impl Carrier for Link {
    fn events(&self) -> UnboundedReceiver<Event> {
        let (mut events, mut is_up) = (self.engine.subscribe(), self.is_up.clone());
        let (sender, receiver) = unbounded_channel();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    biased;
                    _ = is_up.wait_for(|is_up| !is_up) => break,
                    Some(event) = events.recv() => drop(sender.send(event)),
                }
            }
        });
        receiver
    }

    async fn carry(&self, request: ControlRequest) -> ControlResult<Bytes> {
        if !*self.is_up.borrow() {
            return Err(ControlError("The link is down.".to_owned()));
        }
        request.apply(&*self.engine).await
    }
}

#[test]
fn the_chat_hears_of_the_loss_and_an_open_card_comes_back() {
    let (telegram, (link, is_up)) = (Telegram::start(), watch::channel(true));
    let embedded = Embedded::start_behind(Vec::new(), |engine| Arc::new(Link { engine, is_up }));
    let (owner, engine, url) = (telegram.user(OWNER), embedded.engine.clone(), telegram.url());
    let users = ("ALLOWED_USERS", "telegram:42");
    embedded.set(&[("TELEGRAM_API_URL", &url), ("TELEGRAM_BOT_TOKEN", TOKEN), users]);
    wait_until("the chat to be an approver", || embedded.chat_can_approve());
    let writing = embedded.runtime.spawn(async move {
        let (token, requester) = (ConversationToken::random(), "A test".to_owned());
        let standing = Standing::Owner;
        let conversation = Conversation {
            token: token.clone(),
            requester,
            grantee: Grantee::Setup,
            standing,
            folder: None,
            result_bytes: None,
        };
        engine.enter_conversation(conversation).await?;
        engine.act(token, Action::Write { path: "a.txt".into(), content: "a".into() }).await
    });
    let card = owner.expect_button("Approve");

    link.send_replace(false);
    embedded.runtime.block_on(embedded.engine.set_approver(Approver::Chat, false)).unwrap();
    owner.expect_edit(&card, "Closed");
    owner.say("hello");
    owner.expect("The link is down.");

    link.send_replace(true);
    owner.tap(&owner.expect_button("Approve"), "Approve");
    std::assert_matches!(embedded.runtime.block_on(writing).unwrap(), Ok(Outcome::Done(_)));
    wait_until("the chat to be an approver again", || embedded.chat_can_approve());
    owner.say("hello");
    owner.expect("You said hello");
    // What could not be stored during the outage has caught up, so a restart would repeat nothing.
    wait_until("the records to be cleared", || {
        let records = |name: &str| embedded.runtime.block_on(embedded.engine.records(name.into()));
        ["cards", "outbox", "backlog"].iter().all(|name| records(name).unwrap().is_empty())
    });
}
