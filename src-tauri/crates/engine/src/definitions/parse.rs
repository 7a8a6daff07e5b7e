//! Parses a definitions file entry by entry, so that a bad one costs only itself.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Context, anyhow, ensure};
use deskmate_protocol::settings::MAX_TIMEOUT_MS;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Definition;
use super::keys::{self, Fields};

const MAX_ENTRIES: usize = 50_000;
const MAX_FAULTS: usize = 50;
const MAX_FAULT_BYTES: usize = 500;

pub struct Entries<T> {
    /// Each with its byte range in the file.
    pub good: Vec<(Range<usize>, T)>,
    /// The names of the entries that are held back.
    pub rejected_names: BTreeSet<String>,
    /// Each with its place and cause.
    pub faults: Vec<String>,
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self { good: Vec::new(), rejected_names: BTreeSet::new(), faults: Vec::new() }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u64")]
pub struct TimeoutMs(pub u64);

impl TryFrom<u64> for TimeoutMs {
    type Error = anyhow::Error;

    fn try_from(milliseconds: u64) -> anyhow::Result<Self> {
        ensure!(
            (1..=MAX_TIMEOUT_MS).contains(&milliseconds),
            "timeoutMs must be from 1 to {MAX_TIMEOUT_MS} (a day)"
        );
        Ok(Self(milliseconds))
    }
}

/// Fails only when no entry can be told from the next.
pub fn parse<T: Definition>(text: &str) -> anyhow::Result<Entries<T>> {
    let (list, file_errors) = list::<T>(text)?;
    let mut entries = Entries::<T>::default();
    if !file_errors.is_empty() {
        entries.rejected_names.extend(list.into_iter().filter_map(find_name));
        let errors = file_errors.join("; ");
        let errors = &errors[..errors.floor_char_boundary(MAX_FAULT_BYTES)];
        entries.faults.push(format!("top level: all {} are held back: {errors}", T::LIST));
        return Ok(entries);
    }
    let mut lines_by_name = HashMap::new();
    let (mut line, mut counted, mut bad) = (1, 0, 0);
    for raw in list {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
        counted = start;
        let fault = match entry::<T>(raw) {
            Ok(entry) => {
                let name = entry.name().to_owned();
                entries.good.push((start..start + raw.get().len(), entry));
                let Some(earlier) = lines_by_name.insert(name.clone(), line) else { continue };
                format!(
                    "{} \"{name}\": it replaces the one of the same name at line {earlier}",
                    T::NOUN
                )
            }
            Err(error) => {
                entries.rejected_names.extend(find_name(raw));
                format!("{error:#}")
            }
        };
        bad += 1;
        if bad <= MAX_FAULTS {
            let fault = &fault[..fault.floor_char_boundary(MAX_FAULT_BYTES)];
            entries.faults.push(format!("line {line}, {fault}"));
        }
    }
    if bad > MAX_FAULTS {
        entries.faults.push(format!("further down: {} more bad entries", bad - MAX_FAULTS));
    }
    Ok(entries)
}

/// The entries, and an error for each top-level key that is meant to affect them.
fn list<T: Definition>(text: &str) -> anyhow::Result<(Vec<&RawValue>, Vec<String>)> {
    if text.trim().is_empty() {
        return Ok(Default::default());
    }
    let shape = || format!("it must have the form {{\"version\": 1, \"{}\": [...]}}", T::LIST);
    let file: Fields = serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => anyhow!(shape()),
        false => anyhow!("it is not valid JSON: {error}"),
    })?;
    ensure!(
        file.find("version").is_none_or(|version| version.get().parse() == Ok(1.0)),
        "its \"version\" must be 1"
    );
    let list = file.find(T::LIST).and_then(|list| serde_json::from_str(list.get()).ok());
    let list: Vec<&RawValue> = list.with_context(shape)?;
    ensure!(list.len() <= MAX_ENTRIES, "it is over the limit of {MAX_ENTRIES} entries");
    Ok((list, keys::check_top_level(&file, T::LIST)))
}

fn entry<T: Definition>(raw: &RawValue) -> anyhow::Result<T> {
    let noun = T::NOUN;
    serde_json::from_str::<Value>(raw.get())
        .map_err(|error| anyhow!("a {noun} cannot be read: {error} of the entry"))?;
    let mut key_errors = Vec::new();
    let value = keys::read_object(raw, T::KIND, "", &mut key_errors)?;
    let name = value["name"].as_str().with_context(|| {
        let errors: String = key_errors.iter().map(|error| format!("; {error}")).collect();
        format!("a {noun} needs a \"name\" in quotes{errors}")
    })?;
    let label = format!("{noun} \"{}\"", &name[..name.floor_char_boundary(100)]);
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    ensure!(
        (1..=200).contains(&name.len()) && name.bytes().all(allowed),
        "{label}: a name is 1 to 200 lower-case letters, digits, _ and -"
    );
    ensure!(key_errors.is_empty(), "{label} is held back: {}", key_errors.join("; "));
    serde_path_to_error::deserialize(value).map_err(|error| anyhow!("{label}: {error}"))
}

fn find_name(entry: &RawValue) -> Option<String> {
    let fields: Fields = serde_json::from_str(entry.get()).ok()?;
    let name: String = serde_json::from_str(fields.find("name")?.get()).ok()?;
    Some(name.trim().to_lowercase())
}
