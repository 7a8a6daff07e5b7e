//! The owner's own rules, from `rules.toml`. Of those that match, the strictest wins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use deskmate_protocol::Paths;
use deskmate_protocol::settings::{TILDES, match_case};
use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use crate::Question;
use crate::resolve::{resolve, within};
use crate::rights::Rights;

pub const MAX_RULES_BYTES: usize = 256 << 10;

const SHAPE: &str = "It takes the tables [commands] and [paths], each with the lists allow, ask \
                     and deny, such as deny = [\"git push\"].";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug)]
pub(crate) struct OwnerRule<T> {
    pub verdict: Verdict,
    /// As the owner wrote it.
    pub text: String,
    pub subject: T,
}

/// The owner's own allow, ask and deny rules.
#[derive(Clone, Debug, Default)]
pub struct OwnerRules {
    pub(crate) commands: Vec<OwnerRule<Vec<String>>>,
    paths: Vec<OwnerRule<PathBuf>>,
    /// Set while the file is broken. It may hold a restriction that could not be read.
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    commands: Lists,
    paths: Lists,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Lists {
    allow: Vec<Spanned<String>>,
    ask: Vec<Spanned<String>>,
    deny: Vec<Spanned<String>>,
}

impl OwnerRules {
    /// The error names the line, the cause and the cure.
    pub fn parse(text: &str, paths: &Paths) -> Result<Self, String> {
        if text.len() > MAX_RULES_BYTES {
            return Err(format!("rules.toml is over {} KiB. Shorten it.", MAX_RULES_BYTES >> 10));
        }
        let read = || {
            let file: File = toml::from_str(text).map_err(|error| {
                let cause = error.message().trim_end();
                (error.span().map_or(0, |span| span.start), format!("{cause}. {SHAPE}"))
            })?;
            let commands = file.commands.rules(command_words)?;
            let paths = file.paths.rules(|text| absolute_path(text, paths))?;
            Ok(Self { commands, paths, error: None })
        };
        read().map_err(|(offset, problem): (usize, String)| {
            let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            format!("rules.toml, line {line}: {problem}")
        })
    }

    /// The rules for a broken file: the restrictions of `self`, those that can still be read in
    /// `broken_text`, and a request that names `error` for everything else.
    pub fn fail_closed(self, broken_text: &str, error: &str, paths: &Paths) -> Self {
        let mut rules = Self { error: Some(error.to_owned()), ..self.into_restrictions() };
        let recovered = Self::recover_restrictions(broken_text, paths);
        rules.commands.extend(recovered.commands);
        rules.paths.extend(recovered.paths);
        rules
    }

    /// The valid ask and deny entries of a `text` that does not parse.
    pub fn recover_restrictions(text: &str, paths: &Paths) -> Self {
        let document = DeTable::parse_recoverable(text).0.into_inner();
        Self {
            commands: recover_entries(&document, "commands", command_words),
            paths: recover_entries(&document, "paths", |entry| absolute_path(entry, paths)),
            error: None,
        }
    }

    /// Drops the allow rules.
    pub fn into_restrictions(mut self) -> Self {
        self.commands.retain(|rule| rule.verdict != Verdict::Allow);
        self.paths.retain(|rule| rule.verdict != Verdict::Allow);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.paths.is_empty()
    }

    /// Whether `previous` has an ask or deny rule that `self` lacks.
    pub fn drops_restriction_of(&self, previous: &Self) -> bool {
        drops_restriction(&self.commands, &previous.commands)
            || drops_restriction(&self.paths, &previous.paths)
    }

    /// The rules for paths, with the links in them followed as they stand now.
    pub(crate) fn resolved_paths(&self) -> Vec<OwnerRule<PathBuf>> {
        let mut resolved_rules = Vec::new();
        for rule in &self.paths {
            for subject in correct_case(&rule.subject).iter().chain([&rule.subject]) {
                resolved_rules.push(OwnerRule { subject: resolve(subject), ..rule.clone() });
            }
        }
        resolved_rules
    }
}

impl Rights<'_> {
    /// Why every file action and command asks, whatever is granted and even with `APPROVALS=off`.
    pub(crate) fn find_mandatory_question(&self) -> Option<Question> {
        let Some(error) = &self.policy.rules.error else { return self.blanket_question() };
        let other_reason = self.blanket_question().map_or_default(|other| other.reason + " ");
        Some(Question::because(format!("{other_reason}{error}")))
    }
}

fn drops_restriction<T>(current: &[OwnerRule<T>], previous: &[OwnerRule<T>]) -> bool {
    let kept: BTreeSet<_> = current.iter().map(|rule| (rule.verdict, &rule.text)).collect();
    let mut restrictions = previous.iter().filter(|rule| rule.verdict != Verdict::Allow);
    restrictions.any(|rule| !kept.contains(&(rule.verdict, &rule.text)))
}

/// The valid ask and deny entries of `table_name`. A lone string counts as a list of one.
fn recover_entries<T>(
    document: &DeTable,
    table_name: &str,
    convert: impl Fn(&str) -> Result<T, &'static str>,
) -> Vec<OwnerRule<T>> {
    let mut rules = Vec::new();
    for (verdict, key) in [(Verdict::Ask, "ask"), (Verdict::Deny, "deny")] {
        let Some(value) = document.get(table_name).and_then(|table| table.get_ref().get(key))
        else {
            continue;
        };
        let entries = value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| list);
        for text in entries.iter().filter_map(|entry| entry.get_ref().as_str()).map(str::trim) {
            let subject = convert(text).ok();
            rules.extend(subject.map(|subject| OwnerRule { verdict, text: text.into(), subject }));
        }
    }
    rules
}

/// `path` in the letter case of the file system, if that differs. A missing end is kept as written,
/// so that `~/Work/new` also covers `~/work/new`.
fn correct_case(path: &Path) -> Option<PathBuf> {
    let (ancestor, matched) =
        path.ancestors().find_map(|ancestor| Some((ancestor, match_case(ancestor)?)))?;
    (matched != ancestor)
        .then(|| matched.iter().chain(path.iter().skip(ancestor.iter().count())).collect())
}

pub(crate) fn strictest_for<'a>(
    rules: &'a [OwnerRule<PathBuf>],
    path: &Path,
) -> Option<&'a OwnerRule<PathBuf>> {
    rules.iter().filter(|rule| within(path, &rule.subject)).max_by_key(|rule| rule.verdict)
}

impl Lists {
    fn rules<T>(
        self,
        convert: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Vec<OwnerRule<T>>, (usize, String)> {
        let lists =
            [(Verdict::Allow, self.allow), (Verdict::Ask, self.ask), (Verdict::Deny, self.deny)];
        let mut rules = Vec::new();
        for (verdict, list) in lists {
            for entry in list {
                let text = entry.get_ref().trim().to_owned();
                let subject = convert(&text)
                    .map_err(|problem| (entry.span().start, format!("{text:?} {problem}")))?;
                rules.push(OwnerRule { verdict, text, subject });
            }
        }
        Ok(rules)
    }
}

fn command_words(text: &str) -> Result<Vec<String>, &'static str> {
    // With a no-break or full-width space in it, a deny rule would match no command.
    let spaced_text = text.replace(char::is_whitespace, " ");
    let words = shlex::split(&spaced_text).ok_or("has an open quote. Close it.")?;
    if words.is_empty() {
        Err("names no program. Remove it.")
    } else if text.contains([';', '|', '&']) && !text.contains(['"', '\'']) {
        Err("is a chain. Write a rule for each command in it.")
    } else {
        Ok(words)
    }
}

fn absolute_path(text: &str, paths: &Paths) -> Result<PathBuf, &'static str> {
    // Chinese and Japanese input methods type a full-width `~` and `/`.
    let text = match text.strip_prefix(TILDES) {
        Some(rest) => format!("~{}", rest.replace('／', "/")),
        None => text.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1),
    };
    let text = text.trim_end_matches("/**").trim_end_matches("/*");
    let path = paths.absolute(text, &paths.home);
    let is_list = || {
        let mut later_parts = text.split([',', '，', ':', ';', ' ']).skip(1);
        later_parts.any(|part| part.starts_with(['/', '~', '～']))
    };
    if text.contains('*') {
        Err("has a wildcard. Name a file, or a folder to cover all that is in it.")
    } else if !(text == "~" || text.starts_with("~/") || text.starts_with('/')) {
        Err("is not a full path. Start it with / or ~/.")
    } else if text.len() > libc::PATH_MAX as usize {
        Err("is longer than any path. Shorten it.")
    } else if is_list() && !path.exists() {
        Err("lists several paths. Put each in its own quotes.")
    } else if text.contains(['$', '{', '?', '\\']) && !path.exists() {
        Err("does not exist, and has shell syntax that is not expanded here. Write the path out.")
    } else {
        Ok(path)
    }
}
