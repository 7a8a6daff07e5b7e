//! The gate and everything behind it.
//!
//! An action comes in by [`socket`] or by `Control`, passes `gate`, and is carried out by
//! `executor`, which accepts nothing but the gate's permit.

mod approvals;
mod blocking;
mod clock;
mod control;
mod conversations;
mod cron;
mod definitions;
mod engine;
mod events;
mod executor;
mod gate;
mod grants;
mod health;
mod inbox;
mod jobs;
mod journal;
mod load;
mod pause;
mod retention;
mod rules;
mod secrets;
mod skills;
pub mod socket;
mod store;

pub use engine::{Engine, Leaving};
#[cfg(target_os = "linux")]
pub use executor::enter_sandbox;
pub use load::Load;
pub use pause::delete_stored_pause;
