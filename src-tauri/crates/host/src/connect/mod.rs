//! Connects MCP clients: Claude Desktop by its config file, and others by a snippet to paste.

mod claude_desktop;
mod program;
mod snippets;

pub use claude_desktop::{ClaudeDesktop, Connection, ConnectionState};
pub use program::{find_app_image, find_persistent_program};
pub use snippets::{Snippet, snippets};

/// What clients call this server.
const SERVER_NAME: &str = "deskmate";
