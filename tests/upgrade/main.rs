//! State that each release wrote, opened by the current binary. `generator.rs` adds a release.

mod dump;
mod fixture;
mod generator;
mod stored_state;
