//! `deskmate connect`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use deskmate_host::connect::{ClaudeDesktop, find_persistent_program, snippets};
use deskmate_system::Environment;

use crate::report::Format;

const CLAUDE_DESKTOP: &str = "claude-desktop";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  deskmate connect            Add Deskmate to Claude Desktop, keeping the rest of its config
  deskmate connect --remove   Take it out again
  deskmate connect cursor     Print what to paste into Cursor

ChatGPT connects through a tunnel, which `deskmate init` or the app sets up.")]
pub struct Args {
    /// Only Claude Desktop's config is changed; the others get a snippet
    #[arg(
        default_value = CLAUDE_DESKTOP,
        ignore_case = true,
        value_parser = [CLAUDE_DESKTOP, "claude-code", "codex", "cursor", "vscode", "other"],
    )]
    client: String,
    /// Remove Deskmate from Claude Desktop
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args, environment: Arc<Environment>) -> Result<ExitCode> {
    let client = args.client.to_lowercase();
    match (client == CLAUDE_DESKTOP, args.remove) {
        (true, false) => add(&args.format, &environment)?,
        (true, true) => remove(&args.format, &environment)?,
        (false, true) => anyhow::bail!("Remove Deskmate in that client's own MCP settings."),
        (false, false) => {
            let mut snippets = snippets(&find_persistent_program(&environment)?).into_iter();
            let snippet = snippets.find(|snippet| snippet.client == client);
            let snippet = snippet.context("There is no snippet for that client.")?;
            // Only the snippet goes to stdout, so that it can be piped.
            eprintln!("{}", snippet.instruction);
            args.format.print(&snippet, &snippet.text)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn add(format: &Format, environment: &Environment) -> Result<()> {
    ClaudeDesktop::new(&environment.paths).add(&find_persistent_program(environment)?)?;
    let connection = ClaudeDesktop::inspect_connection(environment);
    let file = &connection.config_file;
    format
        .print(&connection, format!("Added Deskmate to {file}. Restart Claude Desktop to use it."))
}

fn remove(format: &Format, environment: &Environment) -> Result<()> {
    let text = match ClaudeDesktop::new(&environment.paths).remove()? {
        true => "Removed Deskmate from Claude Desktop. Restart Claude Desktop to finish.",
        false => "Deskmate was not in Claude Desktop.",
    };
    format.print(&ClaudeDesktop::inspect_connection(environment), text)
}
