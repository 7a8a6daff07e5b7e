//! Selects the entries of a file's last good copy that stay in force while the file does not parse.

use std::collections::HashMap;

use regex::Regex;

use super::Definition;
use super::key_table::{CONFIRM_BEFORE_RUN, ENABLED};
use super::keys::WrittenKey;
use super::parse::{Entries, parse};

/// If the edit that broke the file also disables an entry or makes it ask for confirmation, the
/// entries that the edit touched are held back.
pub fn recover_entries<T: Definition>(last_good: &str, broken: &str) -> Entries<T> {
    let mut entries = parse::<T>(last_good).unwrap_or_default();
    for fault in &mut entries.faults {
        fault.insert_str(0, "last good copy, ");
    }
    let previous_counts = count_restrictions(last_good);
    let is_added = |(field, count): (&_, &usize)| {
        previous_counts.get(field).is_none_or(|previous| count > previous)
    };
    if !count_restrictions(broken).iter().any(is_added) {
        return entries;
    }
    let (old, new) = (last_good.as_bytes(), broken.as_bytes());
    let edit_start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let reversed = old[edit_start..].iter().rev().zip(new[edit_start..].iter().rev());
    let edit_end = old.len() - reversed.take_while(|(old, new)| old == new).count();
    let edited =
        entries.good.extract_if(.., |(range, _)| range.start < edit_end && edit_start < range.end);
    let edited_names: Vec<String> = edited.map(|(_, entry)| entry.name().to_owned()).collect();
    entries.faults.extend(edited_names.first().map(|first| {
        let others = match edited_names.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more)"),
        };
        format!("{} \"{first}\"{others} is held back: the edit may disable it or make it ask for confirmation", T::NOUN)
    }));
    entries.rejected_names.extend(edited_names);
    entries
}

/// Counts each key and value that may restrict an entry, in text that need not be valid JSON.
fn count_restrictions(text: &str) -> HashMap<(&str, &str), usize> {
    let field =
        Regex::new(r#"([A-Za-z_$#/-]+)["'”’]?[ \t]*[:=：][ \t]*["']?((?i-u:true|false|yes|no))"#)
            .expect("the pattern is valid");
    let mut counts = HashMap::new();
    for (_, [key, value]) in field.captures_iter(text).map(|captures| captures.extract()) {
        let written = WrittenKey::new(key.to_owned());
        let is_default =
            matches!((key, value), ("enabled", "true") | ("confirmBeforeRun", "false"));
        if !is_default
            && [ENABLED, CONFIRM_BEFORE_RUN]
                .iter()
                .any(|option| written.is_near_miss(value, option))
        {
            *counts.entry((key, value)).or_default() += 1;
        }
    }
    counts
}
