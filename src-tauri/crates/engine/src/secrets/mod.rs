//! Masks secrets in results that nobody approved, by known value and by format.

mod blocks;
mod formats;
mod heuristics;
mod masker;
#[cfg(test)]
mod tests;
mod values;

use std::path::Path;
use std::sync::Arc;

use deskmate_protocol::Settings;
use deskmate_system::Variables;
use parking_lot::Mutex;

pub use self::blocks::Source;
use self::masker::KnownValues;
pub use self::masker::{MASK, Masker};
pub use self::values::SecretValues;

/// Keeps the latest automaton, since successive actions nearly always know the same values.
#[derive(Default)]
pub struct MaskerFactory(Mutex<KnownValues>);

impl MaskerFactory {
    /// Knows Deskmate's secrets, those of `login`, and those of the projects at `directories`.
    pub fn create_masker(
        &self,
        settings: &Settings,
        login: &Variables,
        directories: &[&Path],
    ) -> Arc<Masker> {
        let mut values = SecretValues::default();
        settings.secrets.values().for_each(|secret| values.add(secret.expose().as_bytes()));
        for (name, value) in &settings.agent_variables {
            values.add_variable(name, value.expose());
        }
        for (name, value) in login {
            values.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        directories.iter().for_each(|directory| values.add_project(directory));
        let mut known = self.0.lock();
        if known.values != values {
            *known = KnownValues::new(values);
        }
        Masker::new(known.clone())
    }
}

pub fn count_masks(text: &[u8]) -> usize {
    memchr::memmem::find_iter(text, MASK).count()
}
