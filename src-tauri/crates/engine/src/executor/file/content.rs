//! Works out what a write or an edit would leave in a file, for the card and for the effect alike.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use encoding_rs::UTF_8;
use rustix::fs::{Access, AtFlags, OFlags, accessat};
use similar::TextDiff;

use super::place::{Place, explain, missing};
use super::read::{binary, is_binary};
use crate::secrets::{MASK, count_masks};

const MAX_CHANGED_BYTES: u64 = 128 << 20;
/// Past this the diff is still right, only longer than it need be.
const DIFF_TIME: Duration = Duration::from_millis(500);

pub enum NewContent {
    Whole(String),
    Edit { old_text: String, new_text: String },
}

/// Tells one content from another. It guards against accidents, not against forgery.
pub type Hash = [u8; 16];

pub fn hash(content: &[u8]) -> Hash {
    xxhash_rust::xxh3::xxh3_128(content).to_le_bytes()
}

/// New content, of which the parts that stay are still the old content's own bytes.
pub struct Spliced<'a> {
    pub head: &'a [u8],
    pub middle: Cow<'a, [u8]>,
    pub tail: &'a [u8],
}

impl<'a> Spliced<'a> {
    pub fn whole(content: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { head: &[], middle: content.into(), tail: &[] }
    }

    pub fn pieces(&self) -> [&[u8]; 3] {
        [self.head, &self.middle, self.tail]
    }

    pub fn joined(&self) -> Vec<u8> {
        self.pieces().concat()
    }

    /// How many bytes of whole lines at each end are the old content's.
    pub fn same_lines(&self) -> (usize, usize) {
        let head = memchr::memrchr(b'\n', self.head).map_or(0, |end| end + 1);
        let tail = memchr::memchr(b'\n', self.tail).map_or(0, |end| self.tail.len() - end - 1);
        (head, tail)
    }

    pub fn size(&self) -> u64 {
        self.pieces().iter().map(|piece| piece.len() as u64).sum()
    }

    /// The same as [`hash`] of the joined pieces.
    pub fn hash(&self) -> Hash {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        self.pieces().into_iter().for_each(|piece| hasher.update(piece));
        hasher.digest128().to_le_bytes()
    }
}

/// What the file must still hold for the change to go ahead.
#[derive(Clone, Copy)]
pub enum Expected {
    Anything,
    /// As its card showed it; `None` for no file.
    Shown(Option<Hash>),
}

/// A file as it stands before a change.
pub struct Existing {
    pub file: File,
    pub metadata: Metadata,
    pub content: Vec<u8>,
}

impl Existing {
    pub fn load(place: &Place) -> anyhow::Result<Option<Self>> {
        let Some((file, metadata)) = place.open(OFlags::RDONLY)? else { return Ok(None) };
        // A rename would go through whatever the file's mode says, so the mode is honoured here.
        accessat(&place.folder, &place.name, Access::WRITE_OK, AtFlags::empty())
            .map_err(|cause| explain(&place.path, cause))?;
        ensure!(
            metadata.len() <= MAX_CHANGED_BYTES,
            "{} is over the limit of 128 MiB for a change that can be undone. Use `bash` for it.",
            place.path.display()
        );
        let mut content = Vec::with_capacity(metadata.len() as usize);
        (&file).read_to_end(&mut content).map_err(|cause| explain(&place.path, cause))?;
        Ok(Some(Self { file, metadata, content }))
    }
}

impl NewContent {
    /// The text that the caller wants in the file.
    pub fn get_supplied_text(&self) -> &str {
        match self {
            Self::Whole(text) | Self::Edit { new_text: text, .. } => text,
        }
    }

    /// A mask that the file does not hold stands for a secret, which storing it would destroy.
    fn check_masks(&self, path: &Path, old: Option<&[u8]>) -> anyhow::Result<()> {
        let count_stored = || count_masks(old.unwrap_or_default());
        let is_intact = match self {
            Self::Whole(text) => {
                let mask_count = count_masks(text.as_bytes());
                mask_count == 0 || mask_count <= count_stored()
            }
            Self::Edit { old_text, new_text } => {
                let replaced_count = count_masks(old_text.as_bytes());
                count_masks(new_text.as_bytes()) <= replaced_count
                    && (replaced_count == 0 || count_stored() > 0)
            }
        };
        ensure!(
            is_intact,
            "The text contains {MASK}, which stands for a secret, so {} was not changed. Use \
             `edit` with an old_text and a new_text that end before the marker or start after it, \
             or ask for the secret by running `cat` with full_access.",
            path.display()
        );
        Ok(())
    }

    pub fn applied_to<'a>(
        &'a self,
        path: &Path,
        old: Option<&'a [u8]>,
    ) -> anyhow::Result<Spliced<'a>> {
        self.check_masks(path, old)?;
        match self {
            Self::Whole(text) => {
                let marks_lost_bytes =
                    memchr::memmem::find(text.as_bytes(), "\u{fffd}".as_bytes()).is_some();
                ensure!(
                    !(marks_lost_bytes && old.is_some_and(|old| UTF_8.decode(old).2)),
                    "{} is not UTF-8, and this content has \u{fffd} where its bytes could not be decoded. \
                     Use `edit`, which keeps them, or convert the file with `iconv` first.",
                    path.display()
                );
                Ok(Spliced::whole(text.as_bytes()))
            }
            Self::Edit { old_text, new_text } => {
                let old = old.with_context(|| missing(path))?;
                ensure!(!is_binary(old), binary(path));
                super::edit::edit(old, old_text, new_text)
            }
        }
    }
}

pub struct Preview {
    pub verb: &'static str,
    pub diff: String,
    pub expected: Expected,
}

pub fn preview(path: &Path, content: &NewContent) -> anyhow::Result<Preview> {
    let existing = Place::find(path)?.map(|place| Existing::load(&place)).transpose()?.flatten();
    let old = existing.as_ref().map(|existing| existing.content.as_slice());
    let new = content.applied_to(path, old)?.joined();
    let (verb, old_text, new_text) = match (content, old) {
        (NewContent::Whole(text), None) => ("Create", "".into(), text.into()),
        (NewContent::Whole(text), Some(old)) if is_binary(old) => {
            ("Overwrite", format!("({} bytes of binary data)\n", old.len()).into(), text.into())
        }
        (NewContent::Whole(text), Some(old)) => ("Overwrite", UTF_8.decode(old).0, text.into()),
        (NewContent::Edit { .. }, old) => {
            ("Edit", UTF_8.decode(old.unwrap_or_default()).0, UTF_8.decode(&new).0)
        }
    };
    let mut diff = unified_diff(&old_text, &new_text);
    if diff.is_empty() {
        diff =
            if old.is_none() { "(an empty file)" } else { "(the text stays the same)" }.to_owned();
    }
    Ok(Preview { verb, diff, expected: Expected::Shown(old.map(hash)) })
}

fn unified_diff(old: &str, new: &str) -> String {
    // Only LF ends a line here, so that a lone CR cannot start one that lacks its + or -.
    let (old_lines, new_lines): (Vec<_>, Vec<_>) =
        (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let lines = TextDiff::configure()
        .timeout(DIFF_TIME)
        .newline_terminated(true)
        .diff_slices(&old_lines, &new_lines);
    let diff = lines.unified_diff().to_string();
    // In a file that is CRLF before and after, marking every CR would only bury the change.
    let is_crlf = |text: &str| text.matches('\n').count() == text.matches("\r\n").count();
    if is_crlf(old) && is_crlf(new) && !old.is_empty() { diff.replace("\r\n", "\n") } else { diff }
}
