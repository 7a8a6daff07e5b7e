//! Detects a setting that would be ignored because its name is misspelt.

use anyhow::{Result, bail};

use super::{Values, keys};

/// Ignoring one of these settings would silently drop a protection.
const PROTECTION_KEYS: [&str; 2] = ["PROTECTED_FOLDERS", "REQUIRE_APPROVAL_FOR_ALL"];

/// Likely names that are too far from the setting for the edit distance to find.
const SYNONYMS: [(&str, &str); 10] = [
    ("PROTECTED_DIRS", "PROTECTED_FOLDERS"),
    ("PROTECTED_DIRECTORY", "PROTECTED_FOLDERS"),
    ("PROTECTED_DIRECTORIES", "PROTECTED_FOLDERS"),
    ("PROTECTED_PATHS", "PROTECTED_FOLDERS"),
    ("PROTECTED_FILES", "PROTECTED_FOLDERS"),
    ("REQUIRE_APPROVAL", "REQUIRE_APPROVAL_FOR_ALL"),
    ("REQUIRE_APPROVAL_ALL", "REQUIRE_APPROVAL_FOR_ALL"),
    ("TRUSTED_DIRS", "TRUSTED_FOLDERS"),
    ("WORKING_DIRECTORY", "WORKING_DIR"),
    ("WORKING_FOLDER", "WORKING_DIR"),
];

/// Other programs' variables that happen to be near a setting.
const UNRELATED_NAMES: [&str; 3] = ["AGENT_MODE", "LOGLEVEL", "TELEGRAM_APP_URL"];

/// From this length a normalized name may be two edits from a setting, and below it one.
const LONG_NAME_LENGTH: usize = 13;

/// Checks the entries of `.env`. No error quotes a value, which may be a secret.
pub fn check_file(values: &Values) -> Result<()> {
    for (name, value) in values {
        if let Some(key) = find_intended_key(name) {
            bail!(
                "{name} is not a setting. Rename it to {key}, or, if it is meant for the agent, \
                 export it in your shell profile instead."
            );
        }
        if let Some(key) = PROTECTION_KEYS.iter().find(|key| value.contains(&format!("{key}="))) {
            bail!("{key} is inside the value of {name}. Put it on a line of its own.");
        }
    }
    Ok(())
}

/// The process environment is shared with other programs, so only [`PROTECTION_KEYS`] count.
pub fn check_environment<'a>(names: impl Iterator<Item = &'a str>) -> Result<()> {
    for name in names.filter(|name| !PROTECTION_KEYS.contains(name)) {
        let key = keys::setting_named(name).or_else(|| find_intended_key(name));
        if let Some(key) = key.filter(|key| PROTECTION_KEYS.contains(key)) {
            bail!("{name} is not a setting. Rename it to {key}.");
        }
    }
    Ok(())
}

/// `None` when `name` is a setting, or is unrelated to all of them.
fn find_intended_key(name: &str) -> Option<&'static str> {
    // Such as OPENAI_API_KEY_2, kept beside the key in use.
    let is_spare_secret =
        keys::is_secret(name.trim_matches(|character: char| !character.is_ascii_alphabetic()));
    if keys::setting_named(name).is_some() || is_spare_secret || UNRELATED_NAMES.contains(&name) {
        return None;
    }
    let name = normalize_name(name);
    let candidates = keys::all().map(|key| (key, key)).chain(SYNONYMS);
    let matches = candidates.filter_map(|(spelling, key)| {
        let spelling = normalize_name(spelling);
        let max_distance = if spelling.len() < LONG_NAME_LENGTH { 1 } else { 2 };
        if name.len().abs_diff(spelling.len()) > max_distance {
            return None;
        }
        let distance = strsim::osa_distance(&name, &spelling);
        (distance <= max_distance).then_some((distance, key))
    });
    matches.min().map(|(_, key)| key)
}

/// Drops case, punctuation, a `DESKMATE_` prefix and a plural suffix.
fn normalize_name(name: &str) -> String {
    let name = name.to_ascii_uppercase().replace(['_', '-', '.'], "");
    name.trim_start_matches("DESKMATE").trim_end_matches('S').to_owned()
}
