//! The bot's commands. Those that only look, or that stop work, never wait in the chat's queue.

mod arguments;
mod automation;
mod machine;
mod sessions;

use std::sync::Arc;

use deskmate_protocol::{Outcome, Standing};

pub use self::arguments::parse;
pub use self::automation::describe_skill_run;
use crate::backlog::HELD;
use crate::conversation::{self, Interruption, Work};
use crate::hub::Hub;
use crate::router::OWNERS_ONLY;
use crate::{Button, Message, Text};

const MENU: [(&str, &str); 13] = [
    ("stop", "Stop the work in progress"),
    ("screenshot", "See the screen"),
    ("status", "What is happening now"),
    ("health", "CPU, memory, disks and Deskmate's parts"),
    ("undo", "Take back the last change to a file"),
    ("skill", "List or run skills"),
    ("cron", "List, run or pause scheduled jobs"),
    ("grants", "List or revoke what runs unasked"),
    ("cd", "Change this conversation's folder"),
    ("agent", "Choose the agent"),
    ("reset", "Start a new conversation"),
    ("resume", "Reopen an earlier conversation"),
    ("start", "How this bot works"),
];

/// What a command answers. A failure is a sentence for the chat.
type Response = Result<(Text, Vec<Vec<Button>>), Box<dyn std::error::Error + Send + Sync>>;

pub fn menu() -> Vec<(&'static str, &'static str)> {
    MENU.to_vec()
}

pub fn welcome(hub: &Hub, lead: &str) -> Text {
    let greeting = Text::from(format!("{lead}I am ")).bold(&hub.settings().bot_name).plain(
        ". Tell me what to do on your computer, or send a photo or a document. I ask before I \
         change anything.\n",
    );
    MENU.iter().fold(greeting, |text, (name, purpose)| text.plain(format!("\n/{name}: {purpose}")))
}

pub async fn run(hub: &Arc<Hub>, key: &str, message: Message, standing: Standing) {
    let (name, rest) = parse(&message.text).unwrap_or_default();
    let (name, rest, chat) = (name.to_lowercase(), rest.to_owned(), message.chat.clone());
    let work = match standing == Standing::Owner || is_open_to_guests(&name, &rest, &message) {
        true => queued_work(&name, &rest),
        false => Err(OWNERS_ONLY.to_owned()),
    };
    if let Ok(Some(work)) = work {
        return conversation::enqueue(hub, key, message, work).await;
    }
    // It leaves the backlog first, so that a crash never repeats an /undo.
    HELD.remove(hub, key).await;
    match (work, name.as_str()) {
        (Err(problem), _) => hub.say(&chat, problem).await,
        (_, "stop") => conversation::interrupt(hub, &message, Interruption::Stop).await,
        (_, "reset") => conversation::interrupt(hub, &message, Interruption::Reset).await,
        (_, "wait") => hub.lanes.keep_waiting(&chat),
        _ => hub.spawn(|hub| async move {
            match respond(&hub, &name, &rest, &message, standing).await {
                Ok((text, buttons)) => hub.offer(&chat, text, buttons).await,
                Err(problem) => hub.say(&chat, problem.to_string()).await,
            }
        }),
    }
}

/// `None` for a command that is answered at once.
fn queued_work(name: &str, rest: &str) -> Result<Option<Work>, String> {
    Ok(match name {
        _ if rest.is_empty() => None,
        "cd" => Some(Work::ChangeFolder(arguments::path(rest))),
        "agent" => Some(Work::ChangeAgent(rest.to_owned())),
        "resume" => Some(Work::Resume(rest.to_owned())),
        "skill" => {
            let (name, params) = arguments::skill(rest)?;
            Some(Work::Skill { name, params })
        }
        _ => None,
    })
}

fn is_open_to_guests(name: &str, rest: &str, message: &Message) -> bool {
    match name {
        "undo" | "grants" | "cd" | "agent" => false,
        "cron" => rest.is_empty(),
        // A group's conversation is the owner's too.
        "stop" | "reset" | "resume" => message.chat.private,
        _ => true,
    }
}

async fn respond(
    hub: &Arc<Hub>,
    name: &str,
    rest: &str,
    message: &Message,
    standing: Standing,
) -> Response {
    match name {
        "start" | "help" => only(welcome(hub, "")),
        "status" => sessions::status(hub, &message.chat, standing).await,
        "cd" => sessions::folder(hub, &message.chat).await,
        "agent" => sessions::agents(hub, &message.chat).await,
        "resume" => sessions::earlier(hub, &message.chat).await,
        "screenshot" => machine::screenshot(hub, message, standing).await,
        "health" => machine::health(hub, standing).await,
        "undo" => only(hub.control().undo(hub.describe(&message.sender)).await?),
        "grants" => machine::grants(hub, rest).await,
        "skill" => automation::skills(hub, standing).await,
        "cron" if rest.is_empty() => automation::jobs(hub, standing).await,
        "cron" => automation::command_job(hub, rest).await,
        _ => Err(format!("There is no /{name} command. /start lists them all.").into()),
    }
}

fn only(text: impl Into<Text>) -> Response {
    Ok((text.into(), Vec::new()))
}

/// One button to a row, as far as a chat allows.
fn column(buttons: impl Iterator<Item = Option<Button>>) -> Vec<Vec<Button>> {
    buttons.flatten().take(MAX_ROWS).map(|button| vec![button]).collect()
}

/// Telegram takes a hundred buttons, and a row here has at most two.
const MAX_ROWS: usize = 50;

pub fn describe_failure(outcome: Outcome) -> String {
    match outcome {
        Outcome::Denied(why) | Outcome::Expired(why) | Outcome::Failed(why) => why,
        Outcome::Done(_) | Outcome::AwaitingApproval(_) | Outcome::Running(_) => {
            "The engine's answer does not fit the request. Run one version of Deskmate.".to_owned()
        }
    }
}
