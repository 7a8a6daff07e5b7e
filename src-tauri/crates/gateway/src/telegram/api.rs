//! Requests to the Bot API: one HTTP client for calls and downloads, and errors free of the token.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use deskmate_protocol::{Secret, Settings};
use deskmate_system::Environment;
use futures_util::TryStreamExt;
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teloxide::net::{Download, TELEGRAM_API_URL};
use teloxide::requests::Payload;
use teloxide::types::ResponseParameters;
use teloxide::{ApiError, Bot, RequestError};

use super::clock::ServerClock;
use super::proxy::configure_proxy;
use crate::{ChannelError, ChannelResult};

const CONNECT_TIME: Duration = Duration::from_secs(10);
const CALL_TIME: Duration = Duration::from_secs(20);
const TRANSFER_TIME: Duration = Duration::from_secs(300);

const TOKEN_CURE: &str = "Copy the token from @BotFather again, and set it in Deskmate's settings, \
    with `deskmate init` or as TELEGRAM_BOT_TOKEN.";

/// The settings that say which bot this is and how to reach it.
#[derive(Clone, PartialEq)]
pub struct Account {
    token: Secret,
    url: Option<String>,
    proxy: Option<Secret>,
}

impl Account {
    pub fn new(settings: &Settings, token: &Secret) -> Self {
        Self {
            token: Secret::new(token.expose().trim()),
            url: settings.telegram_api_url.clone(),
            proxy: settings.secret("TELEGRAM_PROXY").cloned(),
        }
    }

    /// The public part of the token.
    pub fn bot_id(&self) -> &str {
        self.token.expose().split_once(':').map_or("", |(id, _)| id)
    }

    async fn open(&self, environment: &Environment) -> ChannelResult<Bot> {
        let address = self.url.as_deref().unwrap_or(TELEGRAM_API_URL).trim_end_matches('/');
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            unusable(
                "TELEGRAM_API_URL is not a web address.",
                "Write it like http://127.0.0.1:8081, or remove it.",
            )
        })?;
        let client = reqwest::Client::builder().connect_timeout(CONNECT_TIME).tcp_nodelay(true);
        let client = configure_proxy(client, &url, self.proxy.as_ref(), environment).await?;
        let client = client.build().map_err(|error| {
            unusable(
                format!("HTTPS cannot be set up ({}).", root_cause(&error)),
                "Install the system's CA certificates.",
            )
        })?;
        Ok(Bot::with_client(self.token.expose(), client).set_api_url(url))
    }
}

pub struct Api {
    pub account: Account,
    pub clock: ServerClock,
    environment: Arc<Environment>,
    bot: Mutex<Option<Bot>>,
}

/// `result` stays JSON. teloxide's types lag behind Telegram's, and a message that was sent but
/// whose echo did not parse would be sent again.
#[derive(Deserialize)]
#[serde(untagged)]
enum ResponseBody {
    Success { result: Value },
    Failure { description: ApiError, parameters: Option<ResponseParameters> },
}

impl Api {
    pub fn new(account: Account, environment: Arc<Environment>) -> Self {
        Self { account, clock: ServerClock::default(), environment, bot: Mutex::default() }
    }

    pub async fn bot(&self) -> ChannelResult<Bot> {
        if let Some(bot) = self.bot.lock().clone() {
            return Ok(bot);
        }
        let bot = self.account.open(&self.environment).await?;
        Ok(self.bot.lock().get_or_insert(bot).clone())
    }

    pub fn disconnect(&self) {
        self.bot.lock().take();
    }

    pub async fn call<P: Payload + Serialize + 'static>(&self, payload: P) -> ChannelResult<Value> {
        self.call_within(CALL_TIME, payload).await
    }

    pub async fn call_within<P: Payload + Serialize + 'static>(
        &self,
        time: Duration,
        payload: P,
    ) -> ChannelResult<Value> {
        let bot = self.bot().await?;
        let mut url = bot.api_url();
        url.path_segments_mut()
            .expect("`Account::open` accepts only HTTP URLs, which have a path")
            .extend([&format!("bot{}", bot.token()), P::NAME]);
        self.within(time, self.send_request(bot.client().post(url).json(&payload))).await
    }

    /// teloxide's own requests hide the response's headers, and so the server's time.
    async fn send_request(&self, request: RequestBuilder) -> Result<Value, RequestError> {
        let response = request.send().await?;
        // An error page may be a proxy's, with that machine's time.
        if response.status().is_success() {
            self.clock.read_date_header(response.headers());
        }
        let text = response.text().await?;
        match serde_json::from_str(&text) {
            Ok(ResponseBody::Success { result }) => Ok(result),
            Ok(ResponseBody::Failure { description, parameters }) => Err(match parameters {
                Some(ResponseParameters::RetryAfter(delay)) => RequestError::RetryAfter(delay),
                Some(ResponseParameters::MigrateToChatId(id)) => RequestError::MigrateToChatId(id),
                None => RequestError::Api(description),
            }),
            Err(error) => Err(RequestError::InvalidJson { source: error.into(), raw: text.into() }),
        }
    }

    pub async fn download(&self, path: &str) -> ChannelResult<Bytes> {
        let chunks = self.bot().await?.download_file_stream(path).try_collect::<Vec<Bytes>>();
        let chunks = self.within(TRANSFER_TIME, async { Ok(chunks.await?) }).await?;
        Ok(chunks.concat().into())
    }

    /// An upload's result cannot be left untyped, so a success that does not parse is caught here.
    pub async fn upload<T>(
        &self,
        request: impl Future<Output = Result<T, RequestError>>,
    ) -> ChannelResult<()> {
        let succeeded =
            |raw: &str| serde_json::from_str::<Value>(raw).is_ok_and(|it| it["ok"] == true);
        let sending = async {
            match request.await {
                Err(RequestError::InvalidJson { raw, .. }) if succeeded(&raw) => Ok(()),
                result => result.map(drop),
            }
        };
        self.within(TRANSFER_TIME, sending).await
    }

    async fn within<T>(
        &self,
        time: Duration,
        request: impl Future<Output = Result<T, RequestError>>,
    ) -> ChannelResult<T> {
        let Ok(result) = tokio::time::timeout(time, request).await else {
            // The other connections in the pool are likely to be as dead as this one.
            self.disconnect();
            return Err(unreachable("it did not answer in time"));
        };
        result.map_err(|error| self.classify(error))
    }

    fn classify(&self, error: RequestError) -> ChannelError {
        match error {
            RequestError::RetryAfter(wait) => ChannelError::RateLimited(wait.duration()),
            RequestError::Api(ApiError::InvalidToken) => {
                unusable("Telegram rejected the bot token.", TOKEN_CURE)
            }
            RequestError::Api(ApiError::Unknown(description)) => self.classify_text(&description),
            RequestError::Api(
                error @ (ApiError::TerminatedByOtherGetUpdates | ApiError::CantGetUpdates),
            ) => self.classify_text(&format!("Conflict: {error}")),
            RequestError::Api(error) => ChannelError::Refused(self.redact(&error.to_string())),
            RequestError::MigrateToChatId(_) => ChannelError::Refused(error.to_string()),
            RequestError::InvalidJson { .. } => unreachable("the reply was not the Bot API's"),
            RequestError::Network(_) | RequestError::Io(_) => {
                unreachable(&self.redact(&root_cause(&error)))
            }
        }
    }

    /// teloxide drops the status code, but Telegram starts each description with the code's name.
    fn classify_text(&self, description: &str) -> ChannelError {
        let contested = |cause: &str, cure: &str| ChannelError::Contested {
            cause: cause.to_owned(),
            cure: cure.to_owned(),
        };
        match description.split(':').next().unwrap_or_default() {
            "Conflict" if description.contains("webhook") => contested(
                "Another program uses this token: it has set a webhook, which takes the messages.",
                "Remove it with Telegram's deleteWebhook, or make a new bot with @BotFather.",
            ),
            "Conflict" => contested(
                "Another program uses this token and takes the bot's messages.",
                "Stop that program, or give each computer its own bot from @BotFather.",
            ),
            "Unauthorized" => unusable("Telegram rejected the bot token.", TOKEN_CURE),
            "Bad Request" | "Forbidden" | "Not Found" => {
                ChannelError::Refused(self.redact(description))
            }
            _ => unreachable(&self.redact(description)),
        }
    }

    /// A proxy's error page may repeat the address, and the address holds the token.
    fn redact(&self, text: &str) -> String {
        let token = self.account.token.expose();
        text.replace(token.rsplit(':').find(|part| !part.is_empty()).unwrap_or(token), "[redacted]")
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .unwrap_or(error)
        .to_string()
}

fn unusable(cause: impl Into<String>, cure: &str) -> ChannelError {
    ChannelError::Unusable { cause: cause.into(), cure: cure.to_owned() }
}

fn unreachable(why: &str) -> ChannelError {
    ChannelError::Unreachable(format!("Telegram cannot be reached: {why}."))
}
