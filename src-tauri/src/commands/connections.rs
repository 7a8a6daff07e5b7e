//! Claude Desktop, ChatGPT and other MCP clients.

use deskmate_host::connect::{
    ClaudeDesktop, Connection, Snippet, find_persistent_program, snippets,
};
use deskmate_host::setup::Saved;
use serde::Serialize;
use tauri::command;
use ts_rs::TS;

use super::{Hosted, Result};

#[derive(Serialize, TS)]
pub struct Connections {
    claude_desktop: Connection,
    snippets: Vec<Snippet>,
    /// Why no client can be given the program's path. `snippets` is then empty.
    location_error: Option<String>,
    tunnel_id: Option<String>,
}

#[command]
pub async fn list_connections(hosting: Hosted<'_>) -> Result<Connections> {
    let program = find_persistent_program(&hosting.environment);
    Ok(Connections {
        claude_desktop: ClaudeDesktop::inspect_connection(&hosting.environment),
        snippets: program.as_deref().map_or_default(snippets),
        location_error: program.err().map(|error| error.to_string()),
        tunnel_id: hosting.host()?.settings().tunnel_id.clone(),
    })
}

#[command]
pub async fn connect_claude_desktop(hosting: Hosted<'_>, connected: bool) -> Result<()> {
    let claude = ClaudeDesktop::new(&hosting.environment.paths);
    match connected {
        true => claude.add(&find_persistent_program(&hosting.environment)?)?,
        false => _ = claude.remove()?,
    }
    Ok(())
}

#[command]
pub async fn set_tunnel(hosting: Hosted<'_>, id: String, key: String) -> Result<Saved> {
    Ok(hosting.setup()?.set_tunnel(&id, Some(&key)).await?)
}
