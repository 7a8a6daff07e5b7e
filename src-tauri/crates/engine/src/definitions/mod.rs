//! Loads `skills.json` and `crons.json` from the config folder and the working folder.
//!
//! Every use looks at the files afresh, so it is right with or without the watcher. An agent may
//! have written the working folder's file, so that one is inert until an owner confirms its content.

mod confirm;
mod key_table;
mod keys;
mod last_good;
mod parse;
mod source;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskmate_protocol::Check;
use deskmate_protocol::settings::Approvals;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

pub use self::confirm::ask_for_confirmations;
use self::confirm::{Unconfirmed, Verdict};
pub use self::key_table::ObjectKind;
pub use self::keys::is_misspelling;
pub use self::parse::TimeoutMs;
use self::parse::{Entries, parse};
use self::source::Stamp;
pub use self::watch::follow_files;
use crate::Engine;

/// The text of each config-folder file when it last parsed, by file name.
const LAST_GOOD: &str = "last good definitions";

/// One entry of a file.
pub trait Definition: DeserializeOwned + Send + Sync + 'static {
    const FILE: &str;
    /// The key of the file's list.
    const LIST: &str;
    const NOUN: &str;
    /// The name of its health check.
    const CHECK: &str;
    /// A key that every entry has, and another program's file of the same name has not.
    const MARK: &str;
    /// Selects the keys that an entry accepts.
    const KIND: ObjectKind;

    fn name(&self) -> &str;
}

/// The entries in force, by name.
pub struct Catalog<T> {
    pub entries: BTreeMap<String, Arc<T>>,
    /// The names of the entries that are held back.
    rejected_names: BTreeSet<String>,
    /// What makes the health check bad.
    faults: Vec<String>,
    notes: Vec<String>,
    unconfirmed: Option<Unconfirmed>,
}

/// Keeps a catalog for as long as its files stay as they are.
pub struct Shelf<T> {
    cached: Mutex<Option<(Origin, Arc<Catalog<T>>)>>,
    changes: tokio::sync::watch::Sender<()>,
}

#[derive(PartialEq)]
struct Origin {
    global: Option<Stamp>,
    local: Option<Stamp>,
    local_path: PathBuf,
    approvals: Approvals,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { cached: Mutex::default(), changes: tokio::sync::watch::Sender::default() }
    }
}

impl<T> Shelf<T> {
    pub fn changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Two saves within one tick of the file system's clock can leave the same stamp.
    fn forget(&self) {
        *self.cached.lock() = None;
        self.changes.send_replace(());
    }
}

impl<T: Definition> Catalog<T> {
    pub fn problems(&self) -> Vec<String> {
        self.faults.iter().chain(&self.notes).cloned().collect()
    }

    /// Phones capitalise words, and names have no capitals.
    pub fn find(&self, name: &str) -> anyhow::Result<&Arc<T>> {
        let key = name.trim().to_lowercase();
        self.entries.get(&key).ok_or_else(|| {
            if self.rejected_names.contains(&key) {
                let label = format!("{} \"{key}\"", T::NOUN);
                let fault = self.faults.iter().rfind(|fault| fault.contains(&label));
                let fault = fault.or(self.faults.last()).map_or("", String::as_str);
                return anyhow::anyhow!(
                    "The {label} is held back until {} is corrected.\n{fault}",
                    T::FILE
                );
            }
            let mut known: Vec<&str> = self.entries.keys().take(21).map(String::as_str).collect();
            if let Some(last) = known.get_mut(20) {
                *last = "and more";
            }
            let cure = match known.is_empty() {
                true => format!("Add it to {} in Deskmate's config folder.", T::FILE),
                false => format!("The {} are: {}.", T::LIST, known.join(", ")),
            };
            let quoted = format!("\"{name}\"");
            let related = self.faults.iter().find(|fault| fault.contains(&quoted));
            let problem = related.or(self.notes.last()).or(self.faults.first());
            let problem = problem.map_or_default(|problem| format!("\n{problem}"));
            anyhow::anyhow!("There is no {} named {quoted}. {cure}{problem}", T::NOUN)
        })
    }

    fn add(&mut self, file: &str, parsed: Entries<T>) {
        self.faults.extend(parsed.faults.iter().map(|fault| format!("{file}, {fault}")));
        for (_, entry) in parsed.good {
            self.entries.insert(entry.name().to_owned(), Arc::new(entry));
        }
        // No other entry of the same name may run instead of one that is held back.
        self.entries.retain(|name, _| !parsed.rejected_names.contains(name));
        self.rejected_names.extend(parsed.rejected_names);
    }

    fn check(&self) -> Check {
        match self.faults.as_slice() {
            [] => {
                let count = self.entries.len();
                let noun = if count == 1 { T::NOUN } else { T::LIST };
                let notes: String = self.notes.iter().map(|note| format!(". {note}")).collect();
                Check::good(T::CHECK, format!("{count} {noun}{notes}"))
            }
            faults => {
                let more = if faults.len() > 3 { "\nand more" } else { "" };
                let detail = faults[..faults.len().min(3)].join("\n") + more;
                Check::bad(T::CHECK, detail, format!("Correct {} and save it.", T::FILE))
            }
        }
    }
}

impl Engine {
    pub(crate) fn catalog<T: Definition>(&self, shelf: &Shelf<T>) -> Arc<Catalog<T>> {
        let settings = self.settings();
        let global_path = self.paths().config.join(T::FILE);
        let local_path = settings.tools.working_dir.join(T::FILE);
        let mut cached = shelf.cached.lock();
        let (global, local) = (Stamp::of(&global_path), Stamp::of(&local_path));
        let origin = Origin { global, local, local_path, approvals: settings.approvals };
        if let Some((_, catalog)) = cached.as_ref().filter(|(known, _)| *known == origin) {
            return catalog.clone();
        }
        let (faults, notes) = (Vec::new(), Vec::new());
        let mut catalog = Catalog {
            entries: BTreeMap::new(),
            rejected_names: BTreeSet::new(),
            faults,
            notes,
            unconfirmed: None,
        };
        // The config folder's entries come second, and so win a clash.
        if origin.local != origin.global {
            self.add_local(&mut catalog, &origin.local_path, origin.approvals);
        }
        self.add_global(&mut catalog, &global_path);
        self.report_check(catalog.check());
        shelf.changes.send_replace(());
        cached.insert((origin, Arc::new(catalog))).1.clone()
    }

    fn add_global<T: Definition>(&self, catalog: &mut Catalog<T>, path: &Path) {
        let file = self.paths().shorten(path);
        let last_good = self.store.record(LAST_GOOD, T::FILE).ok().flatten().unwrap_or_default();
        let text = source::read(path);
        let parsed = text.as_ref().map_err(|cause| anyhow::anyhow!("{cause}"));
        match parsed.and_then(|text| Ok((parse(text)?, text))) {
            Ok((entries, text)) => {
                // Editors empty a file just before they fill it, perhaps with something broken.
                let is_mid_save = text.trim().is_empty() && path.exists();
                if *text != last_good
                    && !is_mid_save
                    && let Err(error) = self.store.set_record(LAST_GOOD, T::FILE, Some(text))
                {
                    tracing::warn!("Cannot keep a copy of {file}: {error}");
                }
                catalog.add(&file, entries);
            }
            Err(cause) => {
                let entries =
                    last_good::recover_entries(&last_good, text.as_deref().unwrap_or_default());
                let kept = if entries.good.is_empty() {
                    ""
                } else {
                    " Its last good entries stay in force."
                };
                catalog.faults.push(format!("{file} cannot be used: {cause}.{kept}"));
                catalog.add(&file, entries);
            }
        }
    }

    fn add_local<T: Definition>(
        &self,
        catalog: &mut Catalog<T>,
        path: &Path,
        approvals: Approvals,
    ) {
        let file = self.paths().shorten(path);
        let text = match source::read(path) {
            Ok(text) => text,
            Err(cause) => return catalog.notes.push(format!("{file} is not used: {cause}.")),
        };
        if !source::mentions_keys(&text, [T::LIST, T::MARK]) {
            return;
        }
        let entries = match parse::<T>(&text) {
            Ok(entries) => entries,
            Err(cause) => return catalog.faults.push(format!("{file} cannot be used: {cause}.")),
        };
        let content = Unconfirmed::new(path, text);
        match self.verdict_on(&content) {
            _ if approvals == Approvals::Off || entries.good.is_empty() => {
                catalog.add(&file, entries)
            }
            Some(Verdict::Confirmed) => catalog.add(&file, entries),
            Some(Verdict::Denied) => catalog.notes.push(format!(
                "{file} is not used, since the owner denied it. Change it to be asked again."
            )),
            None => {
                catalog.notes.push(format!(
                    "{file} is not used until the owner confirms its current content, \
                     in the tray app, in Telegram or at the terminal of `deskmate serve`."
                ));
                catalog.unconfirmed = Some(content);
            }
        }
    }
}
