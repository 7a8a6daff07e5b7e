//! Container mode, with its two halves as separate processes that share only the link.

mod halves;
mod link;
mod prompts;
mod sidecar;
