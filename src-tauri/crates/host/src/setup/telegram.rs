//! The bot, and the people who may use it.
//!
//! Claiming an invitation grants nothing: only a confirmation on this computer lists a person.

use anyhow::{Context, Result, anyhow, bail, ensure};
use deskmate_gateway::check_token;
use deskmate_protocol::settings::{AllowedUser, InstallMode};
use deskmate_protocol::{Control, Secret, Timestamp, visible};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use qrcode::QrCode;
use qrcode::render::svg;
use serde::Serialize;
use ts_rs::TS;

use super::{Saved, Setup, overridden_by_environment, values};
use crate::config::Values;

pub(super) const TOKEN: &str = "TELEGRAM_BOT_TOKEN";
/// The records that hold the name of each paired person, under their entry.
const NAMES: &str = "people";

/// Resolves to whoever claims the newest invitation, or to `None` when it lapses.
pub(super) type Claim = Option<Shared<BoxFuture<'static, Option<Claimant>>>>;

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum BotView {
    Unset,
    Working { username: String },
    Failing { problem: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Invitation {
    pub link: String,
    /// The link as a black-on-white QR code.
    pub qr_svg: String,
    /// For typing by hand, as `/start <code>`.
    pub code: String,
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Claimant {
    /// Such as `telegram:42`.
    pub entry: String,
    /// Chosen by the claimant, so it proves nothing.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct PersonView {
    /// Such as `telegram:42`, or `telegram:*` for anyone as a guest.
    pub entry: String,
    /// Known for people who were paired here.
    pub name: Option<String>,
}

impl Setup {
    /// Asks Telegram about the stored token.
    pub async fn bot(&self) -> BotView {
        let settings = self.host.settings();
        let Some(token) = settings.secret(TOKEN) else { return BotView::Unset };
        match check_token(self.host.environment(), &settings, token).await {
            Ok(username) => BotView::Working { username },
            Err(problem) => BotView::Failing { problem },
        }
    }

    /// Saves the token only if Telegram accepts it.
    pub async fn set_bot_token(&self, token: &str) -> Result<Saved> {
        ensure!(!token.trim().is_empty(), "Paste the token that @BotFather sent you.");
        self.save(values([(TOKEN, token)])).await
    }

    /// Replaces any earlier invitation.
    pub async fn invite(&self) -> Result<Invitation> {
        ensure!(!self.is_overridden("ALLOWED_USERS"), overridden_by_environment("ALLOWED_USERS"));
        ensure!(
            self.host.settings().install_mode == InstallMode::Native,
            "The bot runs in the container. List your id in ALLOWED_USERS there."
        );
        let username = match self.bot().await {
            BotView::Working { username } => username,
            BotView::Failing { problem } => bail!(problem),
            BotView::Unset => bail!("There is no bot yet. Enter its token first."),
        };
        let pairing = self.host.gateway().begin_pairing();
        let link = format!("https://t.me/{username}?start={}", pairing.code);
        let qr_svg = QrCode::new(&link)?.render::<svg::Color>().min_dimensions(200, 200).build();
        let claimed =
            tokio::time::timeout(pairing.expires_at.since(Timestamp::now()), pairing.claimed);
        let claim = async {
            let person = claimed.await.ok()?.ok()?;
            let entry = format!("{}:{}", person.platform, person.id);
            Some(Claimant { entry, name: visible(&person.name).replace(['\n', '\t'], " ") })
        };
        *self.claim.lock() = Some(claim.boxed().shared());
        Ok(Invitation { link, qr_svg, code: pairing.code, expires_at: pairing.expires_at })
    }

    /// Waits for someone to open the invitation. `None` when it expires or is replaced.
    pub async fn claimant(&self) -> Option<Claimant> {
        let claim = self.claim.lock().clone();
        claim?.await
    }

    /// Makes the claimant an owner. `entry` must be the one that the user was shown.
    pub async fn confirm_pairing(&self, entry: &str) -> Result<Saved> {
        let claimant = self.claim.lock().as_ref().and_then(|claim| claim.peek()?.clone());
        let claimant = claimant
            .filter(|claimant| claimant.entry == entry)
            .context("That pairing is no longer open. Start a new one.")?;
        let mut entries = self.entries();
        if !entries.contains(&claimant.entry) {
            entries.push(claimant.entry.clone());
        }
        let saved = self.list(&entries).await?;
        self.reject_pairing();
        self.host.engine().set_record(NAMES.into(), claimant.entry, Some(claimant.name)).await?;
        Ok(saved)
    }

    pub fn reject_pairing(&self) {
        *self.claim.lock() = None;
    }

    pub async fn people(&self) -> Result<Vec<PersonView>> {
        let names = self.host.engine().records(NAMES.into()).await?;
        let name_of = |entry: &str| Some(names.iter().find(|(key, _)| key == entry)?.1.clone());
        let view = |entry: String| PersonView { name: name_of(&entry), entry };
        Ok(self.entries().into_iter().map(view).collect())
    }

    pub async fn remove_person(&self, entry: &str) -> Result<()> {
        let single = self.host.environment().get("ALLOWED_USER_ID");
        if single.is_some_and(|id| entry == format!("telegram:{}", id.trim())) {
            bail!(overridden_by_environment("ALLOWED_USER_ID"));
        }
        ensure!(!self.is_overridden("ALLOWED_USERS"), overridden_by_environment("ALLOWED_USERS"));
        let mut entries = self.entries();
        ensure!(entries.iter().any(|listed| listed == entry), "Nobody is listed as {entry}.");
        entries.retain(|listed| listed != entry);
        self.list(&entries).await?;
        Ok(self.host.engine().set_record(NAMES.into(), entry.to_owned(), None).await?)
    }

    /// Checks a token that is about to be saved, with the server and proxy saved beside it.
    pub(super) async fn check_new_token(&self, changes: &Values) -> Result<()> {
        let Some(token) = changes.get(TOKEN).filter(|token| !token.is_empty()) else {
            return Ok(());
        };
        let mut settings = (*self.host.settings()).clone();
        if let Some(url) = changes.get("TELEGRAM_API_URL") {
            settings.telegram_api_url = (!url.is_empty()).then(|| url.clone());
        }
        match changes.get("TELEGRAM_PROXY").map(String::as_str) {
            Some("") => settings.secrets.remove("TELEGRAM_PROXY"),
            Some(proxy) => settings.secrets.insert("TELEGRAM_PROXY", Secret::new(proxy)),
            None => None,
        };
        check_token(self.host.environment(), &settings, &Secret::new(token))
            .await
            .map(drop)
            .map_err(|why| anyhow!(why))
    }

    fn entries(&self) -> Vec<String> {
        let entry = |user: &AllowedUser| format!("{}:{}", user.platform, user.id);
        self.host.settings().allowed_users.iter().map(entry).collect()
    }

    /// The older single id is folded into the list, or that person could never be removed.
    async fn list(&self, entries: &[String]) -> Result<Saved> {
        self.apply(values([("ALLOWED_USERS", &entries.join(",")), ("ALLOWED_USER_ID", "")])).await
    }
}
