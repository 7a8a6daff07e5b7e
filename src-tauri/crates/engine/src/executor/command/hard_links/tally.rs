//! Counts the names that a census has found for each file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use deskmate_policy::{Link, Listing};

#[derive(Clone, Default)]
pub struct Tally {
    files: HashMap<(u64, u64), Vec<Link>>,
    oldest: Option<SystemTime>,
    pub closed: Vec<PathBuf>,
}

impl Tally {
    pub fn add(&mut self, listing: &Listing) {
        self.oldest = self.oldest.into_iter().chain(listing.kept_since).min();
        self.closed.extend(listing.closed.clone());
        for link in &listing.links {
            let names = self.files.entry(link.file).or_default();
            // One root may lie below another.
            if !names.iter().any(|it| it.path.as_os_str() == link.path.as_os_str()) {
                names.push(link.clone());
            }
        }
    }

    pub fn with(mut self, listings: impl Iterator<Item = Arc<Listing>>) -> Self {
        listings.for_each(|listing| self.add(&listing));
        self
    }

    /// Whether a name that was made before `time` could be missing.
    pub fn is_older_than(&self, time: SystemTime) -> bool {
        self.oldest.is_some_and(|oldest| oldest < time)
    }

    /// The names found of each file that has more than those that `counts` accepts.
    pub fn strays(&self, counts: impl Fn(&Path) -> bool) -> impl Iterator<Item = &Vec<Link>> {
        self.files.values().filter(move |found| {
            let names = found[0].names as usize;
            found.len() < names || found.iter().filter(|it| counts(&it.path)).count() < names
        })
    }
}
