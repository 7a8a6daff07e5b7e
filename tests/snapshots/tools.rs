//! The tool definitions that MCP clients receive.

use deskmate_harness::home::Home;
use serde_json::json;

use crate::snapshot::assert_json_snapshot;

#[test]
fn tools_list_matches_snapshot() {
    let home = Home::new();
    let mut response = home.mcp().request("tools/list", json!({}));
    assert_json_snapshot(&home, "tools_list", response["result"].take());
}
