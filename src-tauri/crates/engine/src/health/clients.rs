//! Which outside clients have called, and when last. Every call passes here, so it seldom writes.

use std::collections::BTreeMap;
use std::time::Duration;

use deskmate_protocol::{ClientSeen, Timestamp, visible};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::store::Store;

const RECORDS: &str = "clients";
const STORE_EVERY: Duration = Duration::from_secs(10);
const MAX_CLIENTS: usize = 20;
const MAX_NAME_BYTES: usize = 60;

#[derive(Default)]
pub struct Clients(Mutex<Option<BTreeMap<String, Seen>>>);

struct Seen {
    last_call: Timestamp,
    stored: Timestamp,
}

impl Clients {
    pub fn called(&self, store: &Store, name: &str) {
        let (name, now) =
            (name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim(), Timestamp::now());
        let mut clients = self.loaded(store);
        let is_recent = |stored| stored <= now && now.since(stored) < STORE_EVERY;
        if let Some(seen) = clients.get_mut(name).filter(|seen| is_recent(seen.stored)) {
            seen.last_call = now;
            return;
        }
        clients.insert(name.to_owned(), Seen { last_call: now, stored: now });
        // The list is a convenience, so a call never fails over it.
        let _ = store.set_record(RECORDS, name, Some(&now.0.to_string()));
        if clients.len() > MAX_CLIENTS
            && let Some(oldest) =
                clients.iter().min_by_key(|(_, seen)| seen.last_call).map(|(name, _)| name.clone())
        {
            clients.remove(&oldest);
            let _ = store.set_record(RECORDS, &oldest, None);
        }
    }

    pub fn list(&self, store: &Store) -> Vec<ClientSeen> {
        self.loaded(store)
            .iter()
            .map(|(name, seen)| ClientSeen { name: visible(name), last_call: seen.last_call })
            .collect()
    }

    fn loaded(&self, store: &Store) -> MappedMutexGuard<'_, BTreeMap<String, Seen>> {
        let seen = |(name, time): (String, String)| {
            let stored = Timestamp(time.parse().ok()?);
            Some((name, Seen { last_call: stored, stored }))
        };
        let load =
            || store.records(RECORDS).unwrap_or_default().into_iter().filter_map(seen).collect();
        MutexGuard::map(self.0.lock(), |clients| clients.get_or_insert_with(load))
    }
}
