//! Reads the table of login variables. `tables/README.md` describes its form.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::Machine;
use crate::shell::wildcard_matches;

type Variables = BTreeMap<OsString, OsString>;

const TABLE: &str = include_str!("tables/variables.table");

/// Parts of a name, between underscores, that mark a credential.
const SECRET_NAME_PARTS: [&str; 8] =
    ["*TOKEN*", "*SECRET*", "*PASS*", "*CREDENTIAL*", "*KEY", "AUTH", "OTP", "PAT"];
const SECRET_VALUES: [&str; 6] =
    ["*://*@*", "*password*", "*token*", "*secret*", "*authorization*", "*extraheader*"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    Ignore,
    Ask,
    Pass,
    /// Passed on, and names a file that the program reads.
    File,
    /// Passed on, and names a path from which the program may run code.
    Path,
}

pub(crate) struct LoginVariable<'a> {
    pub name: &'a str,
    pub value: &'a OsStr,
    pub treatment: Treatment,
}

/// The login variables that `program` acts on.
pub(crate) fn find_login_variables<'a>(
    login: &'a Variables,
    program: &str,
) -> Vec<LoginVariable<'a>> {
    let applies = |paragraph: &&str| {
        get_words(paragraph, "programs").any(|pattern| wildcard_matches(pattern, program))
    };
    let paragraphs = TABLE.split("\n\n").filter(applies);
    paragraphs.flat_map(|paragraph| match_paragraph(login, paragraph)).collect()
}

impl Machine {
    /// The variables of every known program, for a command that may start any of them. Such a
    /// command can print its environment, so none that may hold a credential is among them.
    pub fn select_program_variables(login: &Variables) -> Variables {
        (TABLE.split("\n\n").flat_map(|paragraph| match_paragraph(login, paragraph)))
            .filter(|variable| variable.treatment != Treatment::Ignore)
            // The loader would apply these to the sandbox's launcher, which is not confined.
            .filter(|variable| !["LD_", "DYLD_"].iter().any(|it| variable.name.starts_with(it)))
            .filter_map(|variable| withhold_credential(login, &variable))
            .collect()
    }
}

fn withhold_credential(
    login: &Variables,
    variable: &LoginVariable,
) -> Option<(OsString, OsString)> {
    let LoginVariable { name, value, treatment } = *variable;
    let is_secret =
        |name: &str| login.get(OsStr::new(name)).is_some_and(|value| is_secret_value(value));
    let pair_index = name.strip_prefix("GIT_CONFIG_KEY_");
    let Some(index) = pair_index.or(name.strip_prefix("GIT_CONFIG_VALUE_")) else {
        let is_path = matches!(treatment, Treatment::File | Treatment::Path);
        return (is_path || !is_secret(name)).then(|| (name.into(), value.into()));
    };
    // Git fails if one of its numbered pairs is missing, so a placeholder takes the index.
    let is_withheld = is_secret(&format!("GIT_CONFIG_KEY_{index}"))
        || is_secret(&format!("GIT_CONFIG_VALUE_{index}"));
    Some((name.into(), if is_withheld { "deskmate.withheld".into() } else { value.into() }))
}

fn get_words<'a>(paragraph: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = paragraph.lines().filter_map(move |line| line.strip_prefix(key));
    lines.flat_map(str::split_ascii_whitespace)
}

fn match_paragraph<'a>(login: &'a Variables, paragraph: &'static str) -> Vec<LoginVariable<'a>> {
    let keys = ["ignores", "asks", "options", "files", "paths", "passes"];
    let entries = keys.iter().flat_map(|key| get_words(paragraph, key).map(|entry| (*key, entry)));
    let entries: Vec<_> = entries.collect();
    let classify = |(name, value): (&'a OsString, &'a OsString)| {
        let (name, text) = (name.to_str()?, value.to_string_lossy());
        let mut matching = entries.iter().filter(|(_, entry)| matches_entry(entry, name, &text));
        // An entry with a value is an exception to those without one.
        let exception = matching.clone().find(|(_, entry)| entry.contains('='));
        let is_listed_flag = |word: &str| {
            get_words(paragraph, "flags").any(|pattern| wildcard_matches(pattern, word))
        };
        let treatment = match exception.or_else(|| matching.next())?.0 {
            "ignores" => Treatment::Ignore,
            "files" | "paths" if text.is_empty() => Treatment::Pass,
            "options" if text.split_whitespace().all(is_listed_flag) => Treatment::Pass,
            "passes" => Treatment::Pass,
            "files" => Treatment::File,
            "paths" => Treatment::Path,
            _ => Treatment::Ask,
        };
        Some(LoginVariable { name, value, treatment })
    };
    login.iter().filter_map(classify).collect()
}

/// `entry` is `NAME` or `NAME=value`, with `*` as a wildcard in either part.
fn matches_entry(entry: &str, name: &str, value: &str) -> bool {
    let (name_pattern, value_pattern) = entry.split_once('=').unwrap_or((entry, "*"));
    let is_secret_part = |part: &str| {
        SECRET_NAME_PARTS.iter().any(|pattern| wildcard_matches(pattern, &part.to_uppercase()))
    };
    // A wildcard never stands for the name of a credential, such as `HOMEBREW_GITHUB_API_TOKEN`.
    let is_spelled_out = |part: &str| name_pattern.split('_').any(|spelled| spelled == part);
    wildcard_matches(name_pattern, name)
        && wildcard_matches(value_pattern, value)
        && name.split('_').all(|part| is_spelled_out(part) || !is_secret_part(part))
}

fn is_secret_value(value: &OsStr) -> bool {
    let value = value.to_string_lossy().to_lowercase();
    SECRET_VALUES.iter().any(|pattern| wildcard_matches(pattern, &value))
}

#[cfg(test)]
mod tests {
    use super::TABLE;

    #[test]
    fn every_line_has_a_known_key() {
        let keys =
            ["#", "programs", "ignores", "asks", "options", "flags", "files", "paths", "passes"];
        for line in TABLE.lines().filter(|line| !line.is_empty()) {
            assert!(keys.contains(&line.split(' ').next().unwrap()), "{line}");
        }
    }
}
