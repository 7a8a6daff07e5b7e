//! The `.env` format as Node's dotenv reads it, and edits that leave every other line as it was.
//!
//! The dotenvy crate reads another dialect: it expands `$` and refuses unquoted spaces.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::keys;

const MAX_BYTES: u64 = 1 << 20;
const QUOTES: [char; 3] = ['\'', '"', '`'];
const LINE_BREAKS: [char; 2] = ['\r', '\n'];

#[derive(Default)]
pub struct EnvFile {
    text: String,
    entries: Vec<Entry>,
    /// Some bytes were not text, so writing `text` back would damage the file.
    lossy: bool,
}

struct Entry {
    key: String,
    value: String,
    /// From the start of its first line to the end of its last, without the line break.
    lines: Range<usize>,
    /// The value as written, quotes included.
    spelling: Range<usize>,
}

impl EnvFile {
    /// A missing file is an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            metadata => ensure!(metadata?.is_file(), "it is not a regular file. Move it away."),
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        let (text, _, lossy) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over the limit of 1 MiB. Shorten it.");
        Ok(Self { lossy, ..Self::parse(text.into_owned())? })
    }

    fn parse(text: String) -> Result<Self> {
        let mut entries = Vec::new();
        let mut start = 0;
        while start < text.len() {
            let mut end = line_end(&text, start);
            if !is_blank_or_comment(&text[start..end]) {
                // The line itself is never quoted, since it may be a stray secret.
                let entry = Entry::parse(&text, start).with_context(|| {
                    let line = text[..start].replace("\r\n", "\n").split(LINE_BREAKS).count();
                    format!(
                        "line {line} is not NAME=value in UTF-8. Correct it, or start it with #."
                    )
                })?;
                end = entry.lines.end;
                entries.push(entry);
            }
            start = end + 1;
        }
        Ok(Self { text, entries, lossy: false })
    }

    /// The last line for a name wins, and an empty value counts as unset. Lines for
    /// `PROTECTED_FOLDERS` add up instead, so that a second one never drops a protection.
    pub fn values(&self) -> BTreeMap<String, String> {
        let mut values = BTreeMap::<String, String>::new();
        for Entry { key, value, .. } in &self.entries {
            let merged = values.entry(key.clone()).or_default();
            if key != "PROTECTED_FOLDERS" {
                merged.clear();
            } else if !merged.is_empty() {
                merged.push(':');
            }
            merged.push_str(value);
        }
        values.retain(|_, value| !value.trim().is_empty());
        values
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Sets the value, or removes it when it is empty. No other value can change.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        ensure!(!self.lossy, "The settings file is not valid UTF-8. Save it as UTF-8 first.");
        ensure!(!value.contains(char::is_control), "{key} must be one line of plain text.");
        let mut expected = self.values();
        match value.trim().is_empty() {
            true => expected.remove(key),
            false => expected.insert(key.to_owned(), value.to_owned()),
        };
        // The format has no escapes, so a spelling is right only if the file reads back as meant.
        for quote in ["", "'", "\"", "`"] {
            let spelling = expected.get(key).map(|value| format!("{quote}{value}{quote}"));
            if let Ok(edited) = Self::parse(self.rewritten(key, spelling.as_deref()))
                && edited.values() == expected
            {
                *self = edited;
                return Ok(());
            }
        }
        bail!("{key} cannot be saved: it, or another line of the file, has unmatched quotes.")
    }

    fn rewritten(&self, key: &str, spelling: Option<&str>) -> String {
        let line_break = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = self.text.clone();
        let mut entries = self.entries.iter().rev().filter(|entry| entry.key == key);
        if let Some(spelling) = spelling {
            if let Some(last) = entries.next() {
                text.replace_range(last.spelling.clone(), spelling);
            } else {
                if !text.is_empty() && !text.ends_with(LINE_BREAKS) {
                    text.push_str(line_break);
                }
                text.push_str(&format!("{key}={spelling}{line_break}"));
            }
        }
        for Entry { lines, .. } in entries {
            let ending = if text[lines.end..].starts_with(line_break) { line_break } else { "" };
            text.replace_range(lines.start..lines.end + ending.len(), "");
        }
        text
    }
}

impl Entry {
    fn parse(text: &str, start: usize) -> Option<Self> {
        let end = line_end(text, start);
        let (name, rest) = text[start..end].split_once(['=', ':'])?;
        let name = match *name.split_whitespace().take(3).collect::<Vec<_>>() {
            [name] => name,
            [export, name] if export.eq_ignore_ascii_case("export") => name,
            _ => return None,
        };
        let is_name = name.chars().all(|part| part.is_ascii_alphanumeric() || "_.-".contains(part));
        // A bot token on a line of its own also has a colon, but no space after it.
        let is_assignment =
            text[..end - rest.len()].ends_with('=') || rest.starts_with([' ', '\t']);
        let rest = rest.trim_start();
        let value_start = end - rest.len();
        let bare = rest.split('#').next()?.trim_end();
        let length = quoted_length(&text[value_start..]).unwrap_or(bare.len());
        let spelling = value_start..value_start + length;
        let value = unquote(&text[spelling.clone()]);
        let is_text = !value.contains([char::REPLACEMENT_CHARACTER, '\0']);
        (is_name && is_assignment && is_text).then(|| Self {
            key: keys::setting_named(name).unwrap_or(name).to_owned(),
            value,
            lines: start..line_end(text, spelling.end),
            spelling,
        })
    }
}

/// The length of the quoted value at the start of `text`, which may span lines.
fn quoted_length(text: &str) -> Option<usize> {
    let quote = text.chars().next().filter(|first| QUOTES.contains(first))?;
    let mut length = None;
    for (index, _) in text.match_indices(quote).skip(1) {
        let after = text[index + 1..].trim_start_matches([' ', '\t']);
        if after.is_empty() || after.starts_with(['#', '\r', '\n']) {
            length = Some(index + 1);
        }
        if !text[..index].ends_with('\\') {
            break;
        }
    }
    length
}

fn unquote(spelling: &str) -> String {
    let inside = |quote| spelling.strip_circumfix(quote, quote);
    let value = QUOTES.into_iter().find_map(inside).unwrap_or(spelling).replace("\r\n", "\n");
    match spelling.starts_with('"') {
        true => value.replace("\\n", "\n").replace("\\r", "\r"),
        false => value,
    }
}

fn line_end(text: &str, from: usize) -> usize {
    text[from..].find(LINE_BREAKS).map_or(text.len(), |length| from + length)
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> EnvFile {
        EnvFile::parse(text.to_owned()).unwrap()
    }

    #[test]
    fn values_are_read_as_dotenv_for_node_reads_them() {
        let rows = [
            ("A=two words  # note", "two words"),
            ("  export A = x ", "x"),
            ("A: x", "x"),
            ("A=$HOME/${B}", "$HOME/${B}"),
            ("A=a#b", "a"),
            ("A=1:b=c", "1:b=c"),
            ("A='a#b' # it's", "a#b"),
            ("A=\"a\\nb\"", "a\nb"),
            ("A='a\\nb'", "a\\nb"),
            ("A=\"a\r\nb\"\r\n", "a\nb"),
            ("A=`it's \"so\"`", "it's \"so\""),
            ("A=\"a\\\"b\"", "a\\\"b"),
            ("A=\"C:\\\"", "C:\\"),
            ("A=\"open\nB=\"x\"", "\"open"),
            ("A=1\rA=2", "2"),
        ];
        for (text, value) in rows {
            assert_eq!(parse(text).values()["A"], value, "{text}");
        }
    }

    #[test]
    fn only_the_names_of_settings_ignore_letter_case() {
        let names: Vec<_> = parse("bot_name=a\nhttps_proxy=b").values().into_keys().collect();
        assert_eq!(names, ["BOT_NAME", "https_proxy"]);
    }

    #[test]
    fn an_edit_keeps_everything_else() {
        let mut file = parse("# mine\r\nA=old\r\nexport A = 1 # why\r\nGONE=x\r\nB=2");
        for (key, value) in [("A", "a # b"), ("GONE", ""), ("C", "3")] {
            file.set(key, value).unwrap();
        }
        assert_eq!(file.text(), "# mine\r\nexport A = 'a # b' # why\r\nB=2\r\nC=3\r\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_value_reads_back_and_changes_no_other(
            text in "([ABC]=[a'\"`#\\\\ é]{0,4}(\n|\r\n)){0,4}",
            value in "[a'\"`#\\\\ =é\n]{0,6}",
        ) {
            let mut file = parse(&text);
            let mut expected = file.values();
            if file.set("B", &value).is_ok() {
                expected.insert("B".to_owned(), value);
                expected.retain(|_, value| !value.trim().is_empty());
            }
            prop_assert_eq!(parse(file.text()).values(), expected);
        }

        #[test]
        fn no_text_causes_a_panic(text in "[A=: '\"`#\\\\é\u{a0}\r\n]{0,24}") {
            if let Ok(mut file) = EnvFile::parse(text) && file.set("A", "").is_ok() {
                prop_assert!(!file.values().contains_key("A"));
            }
        }
    }
}
