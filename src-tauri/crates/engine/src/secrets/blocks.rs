//! Finds secrets that span lines: the body of a private key, and what git shows of a secret file.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use deskmate_policy::is_secret_file;
use memchr::memmem;

const KEY_HEADERS: [&[u8]; 2] = [b"PRIVATE KEY-----", b"PRIVATE KEY BLOCK-----"];
const DIFF_HEADERS: [&[u8]; 2] = [b"diff --git ", b"diff --cc "];
/// A shorter run of base64 is a word, unless it ends a key.
const MIN_KEY_LINE_BYTES: usize = 32;

/// What the text so far says about the next line.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct BlockScanner {
    key: KeyState,
    diff: DiffState,
    source: Source,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Source {
    #[default]
    Other,
    /// A search, whose lines start with `PATH:` or, from git, `REVISION:PATH:`.
    Search,
    /// A diff whose lines have no `+`, `-` or space in front.
    WordDiff,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum KeyState {
    #[default]
    Outside,
    /// After `BEGIN`, with this many lines left for fields such as `Proc-Type`.
    Header(u8),
    Body,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum DiffState {
    #[default]
    Outside,
    Header,
    Hunk,
}

impl BlockScanner {
    pub fn new(source: Source) -> Self {
        Self { source, ..Self::default() }
    }

    /// `text` continues the text of the previous call, from the start of a line.
    pub fn find_secrets(&mut self, text: &[u8]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        let mut headers = KEY_HEADERS.iter().chain(&DIFF_HEADERS);
        if *self == Self::default() && headers.all(|header| memmem::find(text, header).is_none()) {
            return ranges;
        }
        let mut offset = 0;
        for whole_line in text.split_inclusive(|byte| *byte == b'\n') {
            let line = whole_line.trim_ascii_end();
            let found = self.scan_for_key(line).into_iter().chain(self.scan_for_file(line));
            let found = found.filter(|range| !range.is_empty());
            ranges.extend(found.map(|range| offset + range.start..offset + range.end));
            offset += whole_line.len();
        }
        ranges
    }

    fn scan_for_key(&mut self, line: &[u8]) -> Vec<Range<usize>> {
        let find_header = |header: &&[u8]| Some(memmem::find(line, header)? + header.len());
        let header_end = line.contains(&b'-').then(|| KEY_HEADERS.iter().find_map(find_header));
        let header_end = header_end.flatten();
        let start = match header_end.filter(|end| memmem::find(&line[..*end], b"BEGIN").is_some()) {
            Some(end) => {
                self.key = KeyState::Header(5);
                end
            }
            None if self.key == KeyState::Outside => return Vec::new(),
            None => 0,
        };
        let footer = memmem::find(&line[start..], b"-----END").map(|index| start + index);
        let runs = find_base64_runs(line, start..footer.unwrap_or(line.len()));
        let first_long = runs.iter().position(|run| run.len() >= MIN_KEY_LINE_BYTES);
        let ranges = match (first_long, self.key) {
            // In JSON or a variable, the whole key is on this line.
            (Some(first), _) if start > 0 => {
                Vec::from_iter(runs.last().map(|last| runs[first].start..last.end))
            }
            (Some(_), _) | (None, KeyState::Body) => {
                let longest = runs.into_iter().max_by_key(Range::len);
                // The last line of a key is short, and nothing but a prefix precedes it.
                let is_last_line = |run: &Range<usize>| run.end == line.len() && run.len() >= 4;
                Vec::from_iter(longest.filter(|run| first_long.is_some() || is_last_line(run)))
            }
            (None, _) => Vec::new(),
        };
        self.key = match (self.key, first_long) {
            _ if footer.is_some() => KeyState::Outside,
            (_, Some(_)) => KeyState::Body,
            (KeyState::Header(remaining @ 1..), None) => KeyState::Header(remaining - 1),
            (_, None) => KeyState::Outside,
        };
        ranges
    }

    fn scan_for_file(&mut self, line: &[u8]) -> Option<Range<usize>> {
        let is_secret = |path: &[u8]| is_secret_file(Path::new(OsStr::from_bytes(path)));
        if self.source == Source::Search {
            // A context line has `-` where a matching line has `:`.
            let ends_secret_path = |end: &usize| {
                let path = line[..*end].rsplit(|byte| *byte == b':').next().unwrap_or_default();
                let is_path = path.contains(&b'.') || (line[*end] == b':' && path.contains(&b'/'));
                is_path && !path.starts_with(b" ") && is_secret(path)
            };
            let colons = memchr::memchr_iter(b':', line).take(2);
            let path_end = colons.last().map_or(line.len(), |index| index + 1);
            let mut ends = memchr::memchr2_iter(b':', b'-', &line[..path_end]).take(16);
            if let Some(end) = ends.find(ends_secret_path) {
                return Some(end + 1..line.len());
            }
        }
        // With `--color`, an escape sequence starts the line. With `--graph`, a drawing does.
        let color_end = line.starts_with(b"\x1b[").then(|| memchr::memchr(b'm', line)).flatten();
        let start = color_end.map_or(0, |end| end + 1);
        let graph_width = line[start..].iter().take_while(|byte| b"| ".contains(byte)).count();
        let content = &line[start + graph_width..];
        if DIFF_HEADERS.iter().any(|header| content.starts_with(header)) {
            let mut words = content.split(|byte| b" \"\x1b".contains(byte));
            self.diff = if words.any(is_secret) { DiffState::Header } else { DiffState::Outside };
        } else if self.diff != DiffState::Outside && content.starts_with(b"@@") {
            self.diff = DiffState::Hunk;
            // The heading after the line numbers is an earlier line of the file.
            let heading = memmem::find(content, b" @@ ")? + b" @@ ".len();
            return Some(start + graph_width + heading..line.len());
        } else if self.diff == DiffState::Hunk {
            match line.get(start) {
                Some(b' ' | b'+' | b'-' | b'|') => return Some(start + 1..line.len()),
                Some(b'\\') | None => {}
                Some(_) if self.source == Source::WordDiff && !content.starts_with(b"commit ") => {
                    return Some(start..line.len());
                }
                Some(_) => self.diff = DiffState::Outside,
            }
        }
        None
    }
}

fn find_base64_runs(line: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let mut offset = range.start;
    let runs = line[range].split(|byte| !is_base64(byte)).map(|run| {
        let start = offset;
        offset += run.len() + 1;
        start..start + run.len()
    });
    runs.filter(|run| !run.is_empty()).collect()
}
