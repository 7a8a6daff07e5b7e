//! Deskmate as MCP clients see it: over stdio, over HTTP, and through the tunnel.

mod catalogue;
mod conversations;
mod engine_changes;
mod http;
mod long_calls;
mod official;
mod results;
mod scripted_engine;
mod stdio;
mod tunnel;
mod web;
