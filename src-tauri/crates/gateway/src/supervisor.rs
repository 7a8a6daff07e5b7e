//! Keeps the channels, the health checks and the chat's standing as an approver in step with the
//! settings.

use std::sync::Arc;

use deskmate_protocol::{Check, Settings};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::agents::Readiness;
use crate::hub::{AGENT_CHECK, Hub, Line, LineState};
use crate::telegram::{self, Account, Telegram};
use crate::{Channel, ChannelError, commands, events, reception};

pub struct Supervisor {
    hub: Arc<Hub>,
    account: Option<Account>,
    telegram_listener: Option<DropGuard>,
    inspection: Option<DropGuard>,
}

impl Supervisor {
    /// The channels are known at once, but nothing listens to them before [`Self::run`].
    pub fn new(hub: Arc<Hub>, channels: Vec<Arc<dyn Channel>>) -> Self {
        channels.into_iter().for_each(|channel| add_line(&hub, channel));
        let mut supervisor = Self { hub, account: None, telegram_listener: None, inspection: None };
        supervisor.change_bot();
        supervisor
    }

    pub async fn run(mut self) {
        let mut settings = self.hub.options.settings.clone();
        let mut lines = self.hub.lines.subscribe();
        let platforms: Vec<String> = lines.borrow().keys().cloned().collect();
        platforms.iter().for_each(|platform| self.listen(platform));
        settings.mark_changed();
        lines.mark_changed();
        loop {
            tokio::select! {
                biased;
                Ok(()) = settings.changed() => self.follow_settings().await,
                _ = lines.changed() => {}
            }
            self.report_lines().await;
            events::forward_notices(&self.hub).await;
        }
    }

    async fn follow_settings(&mut self) {
        if self.change_bot() {
            self.listen(telegram::PLATFORM);
        }
        for chat in self.hub.pairings.take_confirmed(&self.hub.settings()) {
            self.hub.say(&chat, commands::welcome(&self.hub, "You are paired. ")).await;
        }
        let superseded = CancellationToken::new();
        self.inspection = Some(superseded.clone().drop_guard());
        self.hub.spawn(|hub| async move {
            if let Some(check) = superseded.run_until_cancelled(inspect_agent(&hub)).await {
                hub.report(check).await;
            }
        });
    }

    /// Whether the settings name another bot, or another way to it.
    fn change_bot(&mut self) -> bool {
        let settings = self.hub.settings();
        let account =
            settings.secret("TELEGRAM_BOT_TOKEN").map(|token| Account::new(&settings, token));
        if account == self.account {
            return false;
        }
        self.telegram_listener = None;
        match account.clone() {
            Some(account) => {
                let telegram = Telegram::new(account, self.hub.options.environment.clone());
                add_line(&self.hub, Arc::new(telegram));
            }
            None => self.hub.lines.send_modify(|lines| drop(lines.remove(telegram::PLATFORM))),
        }
        self.account = account;
        true
    }

    fn listen(&mut self, platform: &str) {
        let Some(channel) = self.hub.channel(platform) else { return };
        let stop = self.hub.closing.child_token();
        if platform == telegram::PLATFORM {
            self.telegram_listener = Some(stop.clone().drop_guard());
        }
        self.hub.spawn_to_finish(|hub| reception::listen(hub, channel, stop));
    }

    async fn report_lines(&self) {
        let settings = self.hub.settings();
        let is_pairing = self.hub.pairings.is_on_offer();
        let mut checks: Vec<Check> = self
            .hub
            .lines
            .borrow()
            .values()
            .map(|line| check(line, &settings, is_pairing))
            .collect();
        if self.hub.channel(telegram::PLATFORM).is_none() {
            let detail = "No bot is set up. Add one in the settings, or with `deskmate init`.";
            checks.push(Check::off(telegram::TITLE, detail));
        }
        let _ = self.hub.announce_approver().await;
        for check in checks {
            self.hub.report(check).await;
        }
    }
}

fn add_line(hub: &Hub, channel: Arc<dyn Channel>) {
    let (platform, line) =
        (channel.platform().into(), Line { channel, state: LineState::Connecting });
    hub.lines.send_modify(|lines| drop(lines.insert(platform, line)));
}

fn check(Line { channel, state }: &Line, settings: &Settings, is_pairing: bool) -> Check {
    let (name, platform) = (channel.title(), channel.platform());
    let has_users =
        settings.owners(platform).next().is_some() || settings.standing(platform, "*").is_some();
    match state {
        LineState::Down(
            ChannelError::Unusable { cause, cure } | ChannelError::Contested { cause, cure },
        ) => Check::bad(name, cause, cure),
        LineState::Down(error) => Check::bad(
            name,
            error.to_string(),
            "Check the network and any proxy. Deskmate keeps trying.",
        ),
        _ if !has_users && is_pairing => Check::off(name, "No phone is paired yet."),
        _ if !has_users => Check::bad(
            name,
            format!("Nobody may use the {name} bot, because ALLOWED_USERS names no one there."),
            format!(
                "Pair your phone in Deskmate's settings or with `deskmate init`, or set \
                 ALLOWED_USERS={platform}:<your id>."
            ),
        ),
        LineState::Connecting => Check::off(name, "Connecting."),
        LineState::Up(bot) => Check::good(name, format!("Receiving messages as {bot}.")),
    }
}

/// An inspection may run the agent's CLI, which is wasted while there is no chat to serve.
async fn inspect_agent(hub: &Hub) -> Check {
    if hub.lines.borrow().is_empty() {
        return Check::off(AGENT_CHECK, "Not in use until a chat or a job needs it.");
    }
    let provider = match hub.provider(&hub.default_agent()) {
        Ok(provider) => provider,
        Err(cure) => return Check::bad(AGENT_CHECK, "The default agent is unknown.", cure),
    };
    let unusable =
        |cure| Check::bad(AGENT_CHECK, format!("{} cannot answer.", provider.title()), cure);
    match provider.inspect(&hub.agent_setting()).await {
        Readiness::Ready(found) => Check::good(AGENT_CHECK, found),
        Readiness::Missing(cure) | Readiness::SignedOut(cure) => unusable(cure),
    }
}
