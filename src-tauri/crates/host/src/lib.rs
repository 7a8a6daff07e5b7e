//! Runs the engine and the gateway in one process, and sets them up. `deskmate` and the tray app
//! are both thin shells around this crate.

pub mod config;
pub mod connect;
pub mod doctor;
mod host;
pub mod link;
mod lock;
pub mod logging;
mod one_shot;
mod runtime_files;
pub mod service;
pub mod setup;
pub mod tunnel;
pub mod uninstall;

pub use host::{End, Host, Started, cli_program};
pub use lock::{is_engine_locked, wait_for_turn};
pub use one_shot::{ANOTHER_VERSION, one_shot, one_shot_for_a_sentence};
