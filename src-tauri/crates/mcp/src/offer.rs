//! What every transport says of itself, and how it names a client.

use deskmate_protocol::{VERSION, visible};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, RequestMetaObject, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use crate::tools::{self, Audience};

pub type Context = RequestContext<RoleServer>;

const INSTRUCTIONS: &str = "These tools work on the user's own computer. Reading needs no \
    approval outside private folders; a change waits for the user to approve it. When a result's \
    status is awaiting_approval or running, call wait with its job until that changes. When it is \
    denied, tell the user and do not look for a way round.";

const MAX_NAME_CHARACTERS: usize = 60;

/// Answers every method that needs no engine.
#[derive(Clone, Copy)]
pub struct Offer(pub Audience);

impl ServerHandler for Offer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("deskmate", VERSION).with_title("Deskmate"))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_str(&tools::catalogue(self.0));
        Ok(ListToolsResult::with_all_items(tools.expect("the catalogue is a list of tools")))
    }

    /// A transport forwards each well-formed call itself.
    async fn call_tool(
        &self,
        _request: CallToolRequestParams,
        _context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let cure = "The call is malformed. Give `name` and `arguments`, each once.";
        Err(ErrorData::invalid_params(cure, None))
    }
}

/// Tells one client's conversations apart. ChatGPT names its user and chat in `meta`. The chat
/// takes precedence over `transport_session`, which ChatGPT shares between chats and opens anew.
pub fn build_conversation_key(meta: &RequestMetaObject, transport_session: Option<&str>) -> String {
    let chat = get_chat_id(meta);
    let transport_session = transport_session.filter(|_| chat.is_none());
    json!([meta.get("openai/subject"), chat, transport_session]).to_string()
}

/// ChatGPT's user and chat, which stay the same across sessions and restarts.
pub fn get_chat_id(meta: &RequestMetaObject) -> Option<String> {
    let chat = meta.get("openai/session").filter(|chat| !chat.is_null())?;
    Some(json!([meta.get("openai/subject"), chat]).to_string())
}

/// The name for cards and the journal. A client chooses its own, so it is kept to one short line.
pub fn client_name(given: Option<&str>) -> String {
    match given.map(str::trim) {
        None | Some("") => "MCP client".to_owned(),
        Some("claude-ai") => "Claude Desktop".to_owned(),
        Some("openai-mcp") => "ChatGPT".to_owned(),
        Some(name) => {
            let line = name.chars().take(MAX_NAME_CHARACTERS);
            let line: String = line.map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
            visible(&line)
        }
    }
}
