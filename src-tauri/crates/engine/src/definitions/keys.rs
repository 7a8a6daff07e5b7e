//! Matches the keys of an entry with the accepted ones.
//!
//! A key that differs only in case or separators is read as the accepted key. A near miss, a
//! misplaced option and a conflicting duplicate are errors. Any other key is ignored.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::key_table::{ENABLED, Key, OPTIONS, ObjectKind, TYPE};

/// A longer key is prose, and is not compared.
const MAX_KEY_BYTES: usize = 100;
const COMMENT_PREFIXES: [&str; 6] = ["_", "$", "#", "//", "x-", "comment"];
/// As in `disabledReason` and `confirmedBy`.
const COMMENT_SUFFIXES: [&str; 8] =
    ["comment", "comments", "note", "notes", "reason", "description", "edby", "edat"];

/// An object's fields in file order. Unlike a map, it keeps duplicate keys.
pub struct Fields<'a>(Vec<(WrittenKey, &'a RawValue)>);

/// A key as the file spells it, and in the form that is compared.
pub struct WrittenKey {
    text: String,
    normalized: String,
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((WrittenKey::new(key), value));
        }
        Ok(self)
    }
}

impl<'a> Fields<'a> {
    /// The value of `name` in any case and with any separators. `_name` is the last resort.
    pub fn find(&self, name: &str) -> Option<&'a RawValue> {
        let matching = self.0.iter().filter(|(key, _)| key.matches(name));
        matching.min_by_key(|(key, _)| key.text.starts_with('_')).map(|(_, value)| *value)
    }

    fn find_duplicate(&self, name: &str) -> Option<String> {
        let first = self.find(name)?.get();
        let (key, _) = self.0.iter().find(|(key, value)| {
            key.matches(name) && !key.text.starts_with('_') && value.get() != first
        })?;
        Some(format!("{:?} is given twice with different values (keep one {name:?})", key.text))
    }
}

/// Returns `raw` with only the accepted keys, and appends to `errors`. `path` locates it in the entry.
pub fn read_object(
    raw: &RawValue,
    kind: ObjectKind,
    path: &str,
    errors: &mut Vec<String>,
) -> serde_json::Result<Value> {
    let Ok(fields) = serde_json::from_str::<Fields>(raw.get()) else {
        return serde_json::from_str(raw.get());
    };
    let type_name =
        fields.find(TYPE.name).and_then(|value| serde_json::from_str::<String>(value.get()).ok());
    let accepted = kind.get_keys(type_name.as_deref());
    let duplicates = accepted.iter().filter_map(|key| fields.find_duplicate(key.name));
    let near_misses =
        fields.0.iter().filter_map(|(key, value)| check_key(key, value, accepted, &fields));
    errors.extend(duplicates.chain(near_misses).map(|error| format!("{path}{error}")));

    let mut object = Map::new();
    for Key { name, child_kind, .. } in accepted {
        let Some(value) = fields.find(name) else { continue };
        let value = match child_kind {
            None => serde_json::from_str(value.get())?,
            Some(kind) => match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
                Ok(items) => {
                    let read_item = |(index, item)| {
                        read_object(item, *kind, &format!("{name}[{index}]: "), errors)
                    };
                    items.into_iter().enumerate().map(read_item).collect::<Result<_, _>>()?
                }
                Err(_) => read_object(value, *kind, &format!("{name}: "), errors)?,
            },
        };
        object.insert((*name).to_owned(), value);
    }
    Ok(object.into())
}

/// The errors among a file's own keys. An array or object there may hold unused entries.
pub fn check_top_level(fields: &Fields, list_key: &str) -> Vec<String> {
    let scalars = fields.0.iter().filter(|(_, value)| is_scalar(value.get()));
    let misplaced = scalars.filter_map(|(key, value)| check_key(key, value, &[], fields));
    fields.find_duplicate(list_key).into_iter().chain(misplaced).collect()
}

fn check_key(
    written: &WrittenKey,
    value: &RawValue,
    accepted: &[Key],
    fields: &Fields,
) -> Option<String> {
    let is_no_op = written.matches(ENABLED.name) && value.get() == "true";
    if is_no_op || accepted.iter().any(|key| written.matches(key.name)) {
        return None;
    }
    let text = &written.text;
    let is_near = |key: &&Key| written.is_near_miss(value.get(), key);
    let is_meant = |key: &&Key| key.is_option || fields.find(key.name).is_none();
    if let Some(key) = accepted.iter().filter(is_near).find(is_meant) {
        let is_opposite = key.opposites.iter().any(|opposite| written.is_typo_of(opposite));
        let inversion = if is_opposite { ", with the opposite value" } else { "" };
        return Some(format!("unknown key {text:?} (did you mean {:?}{inversion}?)", key.name));
    }
    let hint = OPTIONS.iter().find(is_near)?.misplaced_hint?;
    Some(format!("{text:?} has no effect here ({hint})"))
}

impl WrittenKey {
    pub fn new(text: String) -> Self {
        Self { normalized: normalize_key(&text), text }
    }

    /// Whether this key, with the JSON text `value`, is meant as `key`.
    pub fn is_near_miss(&self, value: &str, key: &Key) -> bool {
        // Too many words are one edit away from a short alias.
        let is_alias =
            |alias: &&str| self.matches(alias) || (alias.len() >= 7 && self.is_typo_of(alias));
        // As in `"status": "paused"`.
        let is_opposite_state = (self.matches("status") || self.matches("state"))
            && key
                .opposites
                .iter()
                .any(|state| value.trim_matches('"').eq_ignore_ascii_case(state));
        let is_similar = self.is_typo_of(key.name)
            || key.synonyms.iter().chain(key.opposites).any(is_alias)
            // `"disabledSteps": [...]` holds unused steps.
            || (is_scalar(value) && key.stems.iter().any(|stem| self.normalized.contains(stem)));
        (is_similar || is_opposite_state) && !self.is_comment()
    }

    /// `name` has no separators.
    fn matches(&self, name: &str) -> bool {
        self.normalized.eq_ignore_ascii_case(name)
    }

    /// `name` has no separators. An exact match counts too.
    fn is_typo_of(&self, name: &str) -> bool {
        let max_distance = match name.len() {
            0..=3 | MAX_KEY_BYTES.. => return self.matches(name),
            4..=9 => 1,
            _ => 2,
        };
        self.normalized.len().abs_diff(name.len()) <= max_distance
            && strsim::osa_distance(&self.normalized, &name.to_ascii_lowercase()) <= max_distance
    }

    fn is_comment(&self) -> bool {
        self.text.len() > MAX_KEY_BYTES
            || COMMENT_PREFIXES.iter().any(|prefix| self.text.to_lowercase().starts_with(prefix))
            || COMMENT_SUFFIXES.iter().any(|suffix| self.normalized.ends_with(suffix))
    }
}

/// Whether `written` differs from `name` only in case, separators and a typo.
pub fn is_misspelling(written: &str, name: &str) -> bool {
    WrittenKey::new(written.to_owned()).is_typo_of(&normalize_key(name))
}

fn normalize_key(key: &str) -> String {
    let mut normalized = key.to_ascii_lowercase();
    normalized.retain(|character| !matches!(character, '_' | '-') && !character.is_whitespace());
    normalized
}

fn is_scalar(json: &str) -> bool {
    !json.starts_with(['[', '{'])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_option_with_one_typo_is_read_or_reported(option_index in 0..OPTIONS.len(), position in 0..16_usize, replacement in "[a-zA-Z_ ]?") {
            let name = OPTIONS[option_index].name;
            prop_assume!(name.len() > 3);
            let mut written = name.to_owned();
            let position = 1 + position % (name.len() - 1);
            written.replace_range(position..=position, &replacement);
            let raw = serde_json::value::to_raw_value(&json!({"type": "command", &written: false})).unwrap();
            for kind in [ObjectKind::Job, ObjectKind::Action, ObjectKind::Skill, ObjectKind::Parameter, ObjectKind::Step] {
                let mut errors = Vec::new();
                let object = read_object(&raw, kind, "", &mut errors).unwrap();
                prop_assert!(object[name] == false || errors.concat().contains(&written), "{written}");
            }
        }
    }
}
