//! Parses path settings as people type them.
//!
//! A path that exists exactly as written is never reinterpreted. Any other spelling resolves to
//! its one plain meaning, or is an error.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Paths;

/// Accepted between list entries, besides the documented separator.
pub const SEPARATORS: [char; 10] = [',', ';', '|', '，', '；', '｜', '：', '、', '。', '\n'];
const QUOTES: [char; 9] = ['"', '\'', '`', '“', '”', '‘', '’', '「', '」'];
pub const TILDES: [char; 4] = ['~', '～', '〜', '˜'];

/// An invalid entry, and the text for `SettingError::expected`.
pub struct InvalidPath {
    pub entry: String,
    pub expected: &'static str,
}

/// Parses a colon-separated list.
pub fn parse_list(text: &str, paths: &Paths) -> Result<Vec<PathBuf>, InvalidPath> {
    let mut directories = Vec::new();
    for entry in text.split([':', '\n', '\r']).filter(|entry| !trim_entry(entry).is_empty()) {
        directories.extend(parse_entry(entry.trim(), paths)?);
    }
    Ok(directories)
}

/// `entry` is either one name that contains a separator, or several paths.
fn parse_entry(entry: &str, paths: &Paths) -> Result<Vec<PathBuf>, InvalidPath> {
    if let Some(path) = find_existing(entry, paths) {
        return Ok(vec![path]);
    }
    let parts = split_entry(entry);
    let existing: Vec<PathBuf> =
        parts.iter().filter_map(|part| find_existing(part, paths)).collect();
    // A stray space, as in `~ /tmp`, must not add the whole home directory to a list.
    let includes_home = existing.iter().any(|path| paths.home.starts_with(path));
    match parts[..] {
        [part] => Ok(vec![parse_path(part, paths)?]),
        _ if existing.len() == parts.len() && !includes_home => Ok(existing),
        _ if existing.is_empty() && !parts[1..].iter().any(|part| is_rooted(part)) => {
            Ok(vec![parse_path(entry, paths)?])
        }
        _ => Err(InvalidPath {
            entry: entry.to_owned(),
            expected: "directories separated by colons, such as ~/a:~/b",
        }),
    }
}

/// Splits at [`SEPARATORS`], and at whitespace before the start of another path.
fn split_entry(entry: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in entry.split(SEPARATORS) {
        let mut start = 0;
        for (index, _) in part.match_indices(char::is_whitespace) {
            if is_rooted(&part[index..]) {
                parts.push(part[start..index].trim());
                start = index;
            }
        }
        parts.push(part[start..].trim());
    }
    parts.retain(|part| !trim_entry(part).is_empty());
    parts
}

/// Parses one path, which need not exist. A relative path starts at the home directory.
pub fn parse_path(text: &str, paths: &Paths) -> Result<PathBuf, InvalidPath> {
    if let Some(path) = find_existing(text, paths) {
        return Ok(path);
    }
    let normalized = expand_home(&normalize_path(text));
    let has_other_user = normalized.starts_with('~') && !normalized.starts_with("~/");
    if normalized.is_empty() || has_other_user || normalized.contains(['$', '*', '\\']) {
        return Err(InvalidPath {
            entry: text.to_owned(),
            expected: "a path such as ~/a or /srv/a, with no wildcard and no variable except $HOME",
        });
    }
    Ok(paths.absolute(&normalized, &paths.home))
}

/// Tries `text` as written, then normalized, then without inner quotes and backslash escapes.
fn find_existing(text: &str, paths: &Paths) -> Option<PathBuf> {
    let normalized = normalize_path(text);
    let unquoted = normalized.replace(QUOTES, "").replace('\\', "");
    [text, &normalized, &unquoted]
        .into_iter()
        .filter(|spelling| !spelling.is_empty())
        .find_map(|spelling| match_case(&paths.absolute(&expand_home(spelling), &paths.home)))
}

fn normalize_path(text: &str) -> String {
    let text = trim_entry(text).replace('／', "/").replace('＄', "$");
    let text = text.strip_prefix(TILDES).map_or_else(|| text.clone(), |rest| format!("~{rest}"));
    // `a/*` and `a/**` mean everything in `a`.
    let parent = text.trim_end_matches('*');
    if parent.ends_with('/') { parent.to_owned() } else { text }
}

fn expand_home(text: &str) -> String {
    ["$HOME", "${HOME}"]
        .into_iter()
        .find_map(|variable| text.strip_prefix(variable))
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        .map_or_else(|| text.to_owned(), |rest| format!("~{rest}"))
}

/// Whether `text` starts at the root, the home directory or a variable.
pub fn is_rooted(text: &str) -> bool {
    let text = trim_entry(text);
    text.starts_with(TILDES) || text.starts_with(['/', '／', '$', '＄'])
}

/// Removes surrounding whitespace, zero-width characters, quotes and array brackets.
pub fn trim_entry(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace()
            || QUOTES.contains(&character)
            || matches!(character, '[' | ']' | '\u{200b}'..='\u{200f}' | '\u{feff}')
    })
}

/// `path` if it exists, or else the only existing path that differs from it in letter case alone.
pub fn match_case(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return Some(path.to_owned());
    }
    // macOS ignores case itself, and listing a private directory there blocks on a system prompt.
    if cfg!(target_os = "macos") {
        return None;
    }
    let mut matched = PathBuf::new();
    for component in path {
        if matched.join(component).exists() {
            matched.push(component);
            continue;
        }
        let lowercase = component.to_string_lossy().to_lowercase();
        let mut candidates = fs::read_dir(&matched)
            .ok()?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == lowercase);
        matched = candidates.next().filter(|_| candidates.next().is_none())?.path();
    }
    Some(matched)
}
