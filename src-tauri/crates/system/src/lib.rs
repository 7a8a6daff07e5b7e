//! The environment, processes and private files of the machine, for every part that needs them.

mod backoff;
mod environment;
pub mod files;
pub mod heap;
mod login_shell;
pub mod process;
pub mod socket;
mod uptime;

pub use backoff::Backoff;
pub use environment::{Environment, Variables};
pub use uptime::get_uptime;
