//! Collects the secrets that are known by value: those of variables and of environment files.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;

use deskmate_policy::is_environment_file_name;
use encoding_rs::UTF_8;

use super::formats::find_formatted_secrets;
use super::heuristics::{
    has_letter_and_digit, is_generated_password, is_placeholder, is_public_name, is_random,
    is_secret_assignment,
};
use crate::executor::Place;

/// A shorter value occurs in ordinary text by chance.
const MIN_VALUE_BYTES: usize = 8;
const MAX_LISTED_ENTRIES: usize = 5000;
const USUAL_NAMES: [&str; 5] =
    [".env", ".env.local", ".env.development", ".env.production", ".envrc"];
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Default, PartialEq)]
pub struct SecretValues(pub(super) BTreeSet<Vec<u8>>);

impl SecretValues {
    /// Each line of `value` is a value of its own, since output is masked line by line.
    pub fn add(&mut self, value: &[u8]) {
        let lines = value.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
        let lines =
            lines.filter(|line| line.len() >= MIN_VALUE_BYTES && !line.starts_with(b"-----"));
        self.0.extend(lines.map(<[u8]>::to_vec));
    }

    pub fn add_variable(&mut self, name: &str, value: &str) {
        let is_prose =
            value.contains(' ') && !has_letter_and_digit(value) && !name.contains("PASS");
        if value.contains("://") {
            let secrets = find_formatted_secrets(value.as_bytes());
            secrets.into_iter().for_each(|range| self.add(&value.as_bytes()[range]));
        } else if is_secret_assignment(name, value)
            && (is_generated_password(value) || !is_placeholder(value))
            && !is_prose
        {
            self.add(value.as_bytes());
        }
    }

    /// Adds the environment files in `directory`, and the usual ones above it up to its git root.
    pub fn add_project(&mut self, directory: &Path) {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        for entry in entries.take(MAX_LISTED_ENTRIES) {
            if is_environment_file_name(&entry.file_name()) {
                self.add_secret_file(&entry.path());
            }
        }
        for child in directory.ancestors().take_while(|child| !child.join(".git").exists()) {
            for name in USUAL_NAMES {
                self.add_secret_file(&child.with_file_name(name));
            }
        }
    }

    pub fn add_secret_file(&mut self, path: &Path) {
        let resolved_path = path.exists().then(|| path.canonicalize().ok()).flatten();
        if let Some(bytes) = resolved_path.and_then(|path| read_small_file(&path)) {
            self.add_assignments(&UTF_8.decode(&bytes).0);
        }
    }

    pub(super) fn add_assignments(&mut self, text: &str) {
        for (name, value) in text.split(['\n', '\r']).filter_map(parse_assignment) {
            self.add_variable(name, value);
            // In such a file a random value is a secret under any name.
            if is_random(value) && !is_public_name(name) && !value.contains(['/', ' ']) {
                self.add(value.as_bytes());
            }
        }
    }
}

/// Takes a line of an environment file, of YAML or of JSON. Also reads a line that is commented out, as it often keeps an earlier secret.
fn parse_assignment(line: &str) -> Option<(&str, &str)> {
    let (left, right) = line.split_once(['=', ':'])?;
    let name = left
        .trim_end_matches([' ', '\t', '"', '\''])
        .rsplit([' ', '\t', '#', '"', '\'', '\u{feff}'])
        .next()?;
    let right = right.trim();
    let value = match right.chars().next()? {
        quote @ ('"' | '\'' | '`') => right[1..].split(quote).next()?,
        _ => right.split(" #").next()?.split("\t#").next()?.trim_end(),
    };
    Some((name, value))
}

/// `path` is resolved. Opens nothing but a regular file: some password managers serve `.env` as a
/// named pipe.
pub(super) fn read_small_file(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    let (file, metadata) = Place::open_existing(path).ok()?;
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
