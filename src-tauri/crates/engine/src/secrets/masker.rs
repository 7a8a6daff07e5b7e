//! Replaces secrets with [`MASK`], in a text or in a stream.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use aho_corasick::AhoCorasick;
use parking_lot::Mutex;

use super::blocks::{BlockScanner, Source};
use super::formats::find_formatted_secrets;
use super::values::{SecretValues, read_small_file};

pub const MASK: &str = "[deskmate:masked]";
const READ_BYTES: usize = 64 << 10;
/// A longer line is masked in parts, cut at a separator.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The masking of one action. A command adds values as it runs, from the files that it reads.
pub struct Masker {
    known: Mutex<KnownValues>,
    mask_count: AtomicUsize,
    expects_search_results: AtomicBool,
}

#[derive(Clone, Default)]
pub struct KnownValues {
    pub(super) values: SecretValues,
    automaton: Option<AhoCorasick>,
}

impl KnownValues {
    pub(super) fn new(values: SecretValues) -> Self {
        let build = || AhoCorasick::new(&values.0).expect("the values are far below 2 GiB");
        Self { automaton: (!values.0.is_empty()).then(build), values }
    }
}

impl Masker {
    pub(super) fn new(known: KnownValues) -> Arc<Self> {
        Arc::new(Self {
            known: Mutex::new(known),
            mask_count: AtomicUsize::new(0),
            expects_search_results: AtomicBool::new(false),
        })
    }

    /// For a search that can read secret files: masks each line that starts with the path of one.
    pub fn expect_search_results(&self) {
        self.expects_search_results.store(true, Ordering::Relaxed);
    }

    fn create_scanner(&self, source: Source) -> BlockScanner {
        let is_search = self.expects_search_results.load(Ordering::Relaxed);
        BlockScanner::new(if is_search { Source::Search } else { source })
    }

    pub fn add_values(&self, mut values: SecretValues) {
        let mut known = self.known.lock();
        if !values.0.is_subset(&known.values.0) {
            values.0.extend(known.values.0.iter().cloned());
            *known = KnownValues::new(values);
        }
    }

    /// Remembers the secrets in a small file, so that each is masked without its context too.
    /// Returns the contents if there is one.
    pub fn learn_file(&self, path: &Path) -> Option<Vec<u8>> {
        let text = read_small_file(path)?;
        let ranges = self.find_secrets(&text, &mut BlockScanner::default());
        let mut values = SecretValues::default();
        ranges.iter().for_each(|range| values.add(&text[range.clone()]));
        self.add_values(values);
        (!ranges.is_empty()).then_some(text)
    }

    pub fn contains_secret(&self, reader: impl Read) -> io::Result<bool> {
        let mut is_found = false;
        self.scan_stream(reader, Source::Other, |_, ranges| {
            is_found |= !ranges.is_empty();
            Ok(())
        })?;
        Ok(is_found)
    }

    /// Masks `text[start..]`. The bytes before `start` only tell what the rest continues.
    pub fn mask_from(&self, text: &[u8], start: usize) -> Vec<u8> {
        self.replace(text, &self.find_secrets(text, &mut self.create_scanner(Source::Other)), start)
    }

    pub fn mask_text(&self, text: &mut String) {
        self.mask_text_except(text, "");
    }

    /// Leaves each secret that occurs in `visible_text`.
    pub fn mask_text_except(&self, text: &mut String, visible_text: &str) {
        let bytes = text.as_bytes();
        let mut ranges = self.find_secrets(bytes, &mut BlockScanner::default());
        ranges.retain(|range| {
            memchr::memmem::find(visible_text.as_bytes(), &bytes[range.clone()]).is_none()
        });
        if !ranges.is_empty() {
            *text = String::from_utf8_lossy(&self.replace(bytes, &ranges, 0)).into_owned();
        }
    }

    pub fn mask_stream(
        &self,
        reader: impl Read,
        mut writer: impl Write,
        source: Source,
    ) -> io::Result<()> {
        self.scan_stream(reader, source, |lines, ranges| match ranges {
            [] => writer.write_all(lines),
            _ => writer.write_all(&self.replace(lines, ranges, 0)),
        })
    }

    /// What to tell the model, if anything was masked.
    pub fn get_note(&self) -> Option<String> {
        (self.mask_count.load(Ordering::Relaxed) > 0).then(|| {
            format!(
                "Secrets were replaced with {MASK}. To see them, run a command that prints them \
                 with full_access, which asks the user. Never write that marker to a file."
            )
        })
    }

    /// Calls `consume` with whole lines as they arrive, and the secrets in them.
    fn scan_stream(
        &self,
        mut reader: impl Read,
        source: Source,
        mut consume: impl FnMut(&[u8], &[Range<usize>]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut scanner, mut pending) = (self.create_scanner(source), Vec::new());
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let byte_count = match reader.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            let (start, chunk) = (pending.len(), &buffer[..byte_count]);
            pending.extend_from_slice(chunk);
            let separator = match memchr::memrchr2(b'\n', 0, chunk) {
                None if pending.len() > MAX_LINE_BYTES => {
                    memchr::memrchr2(b',', b';', chunk).or(byte_count.checked_sub(1))
                }
                index => index,
            };
            let end = match separator {
                Some(index) => start + index + 1,
                None if byte_count == 0 => pending.len(),
                None => continue,
            };
            consume(&pending[..end], &self.find_secrets(&pending[..end], &mut scanner))?;
            pending.drain(..end);
            if byte_count == 0 {
                return Ok(());
            }
        }
    }

    /// Sorted ranges that do not overlap.
    fn find_secrets(&self, text: &[u8], scanner: &mut BlockScanner) -> Vec<Range<usize>> {
        if text.is_empty() {
            return Vec::new();
        }
        let mut ranges = find_formatted_secrets(text);
        ranges.extend(scanner.find_secrets(text));
        let automaton = self.known.lock().automaton.clone();
        if let Some(automaton) = automaton.filter(|automaton| automaton.is_match(text)) {
            ranges.extend(automaton.find_overlapping_iter(text).map(|found| found.range()));
        }
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let overlaps = next.start <= previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        ranges
    }

    fn replace(&self, text: &[u8], ranges: &[Range<usize>], mut start: usize) -> Vec<u8> {
        let mut masked = Vec::with_capacity(text.len() - start);
        for range in ranges {
            if range.end > start {
                masked.extend_from_slice(&text[start..range.start.max(start)]);
                masked.extend_from_slice(MASK.as_bytes());
                self.mask_count.fetch_add(1, Ordering::Relaxed);
                start = range.end;
            }
        }
        masked.extend_from_slice(&text[start..]);
        masked
    }
}
