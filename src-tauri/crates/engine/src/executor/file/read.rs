//! Reads one page of a file of any size, in constant memory.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, ensure};
use deskmate_protocol::{Image, Output, Page};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tokio_util::sync::CancellationToken;

use super::Place;
use crate::executor::picture;
use crate::secrets::Masker;

const BUFFER_BYTES: usize = 64 << 10;
/// As git does, a NUL this near the start marks a file as binary.
const SNIFFED_BYTES: usize = 8000;
const MAX_PICTURE_BYTES: u64 = 50 << 20;

pub struct Span {
    /// Counted from 1.
    pub first_line: u64,
    pub lines: u64,
    pub bytes: usize,
}

pub fn read(
    path: &Path,
    span: Span,
    masker: Option<&Masker>,
    stop: &CancellationToken,
) -> anyhow::Result<Output> {
    let (mut file, metadata) = Place::open_existing(path)?;
    let unreadable = || format!("Cannot read {}", path.display());
    let mut start = Vec::with_capacity(SNIFFED_BYTES);
    file.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut start).with_context(unreadable)?;

    if let Some(media_type) =
        picture::media_type(&start).filter(|_| str::from_utf8(&start).is_err() || is_binary(&start))
    {
        ensure!(
            metadata.len() <= MAX_PICTURE_BYTES,
            "The picture is over the limit of 50 MiB. Scale it down first."
        );
        file.take(MAX_PICTURE_BYTES).read_to_end(&mut start).with_context(unreadable)?;
        let whole = Image { media_type: media_type.to_owned(), data: start.into() };
        return Ok(Output::Images(vec![picture::fit(whole, picture::MODEL_BYTES)?]));
    }
    ensure!(!is_binary(&start), binary(path));

    let rest = file.take(if start.len() < SNIFFED_BYTES { 0 } else { u64::MAX });
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(start.chain(rest));
    let capacity =
        usize::try_from(metadata.len()).unwrap_or(usize::MAX).clamp(SNIFFED_BYTES, BUFFER_BYTES);
    let mut page = page(&mut BufReader::with_capacity(capacity, text), &span, stop)
        .with_context(unreadable)?;
    if let Some(note) = &mut page.note {
        *note = note.replace(FILE, &shlex::try_quote(&path.to_string_lossy())?);
    }
    if let Some(masker) = masker {
        // The page may start inside a private key, whose header only the whole file shows.
        if span.first_line > 1 {
            masker.learn_file(path);
        }
        masker.mask_text(&mut page.content);
        page.note = page.note.into_iter().chain(masker.get_note()).reduce(|a, b| a + " " + &b);
    }
    Ok(Output::Page(page))
}

pub fn is_binary(content: &[u8]) -> bool {
    let start = &content[..content.len().min(SNIFFED_BYTES)];
    let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    match is_utf16 {
        true => start.as_chunks().0.contains(&[0, 0]),
        false => start.contains(&0),
    }
}

pub fn binary(path: &Path) -> String {
    format!(
        "{} is a binary file, not text. Look at it with `file`, `strings` or `xxd` in `bash`.",
        path.display()
    )
}

/// Stands for the file's quoted path in a note.
const FILE: &str = "{file}";

fn page(text: &mut impl BufRead, span: &Span, stop: &CancellationToken) -> anyhow::Result<Page> {
    let skipped = skip_lines(text, span.first_line - 1, stop)?;
    let (mut content, mut notes, mut line) = (String::new(), Vec::new(), Vec::new());
    let (mut number, mut undecodable, mut more) = (span.first_line, false, false);
    let mut is_valid = true;
    while number - span.first_line < span.lines {
        let room = span.bytes - content.len();
        // Lines that are buffered, fit and are valid go all at once; the others one by one.
        let wanted = if is_valid { span.lines - (number - span.first_line) } else { 0 };
        let buffered = text.fill_buf()?;
        let (whole, count) = whole_lines(&buffered[..room.min(buffered.len())], wanted);
        match str::from_utf8(whole) {
            Ok("") => {}
            Ok(lines) => {
                content.push_str(lines);
                let length = lines.len();
                text.consume(length);
                number += count;
                continue;
            }
            Err(_) => is_valid = false,
        }
        line.clear();
        if text.by_ref().take(room as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let decoded = String::from_utf8_lossy(&line);
        if decoded.len() <= room {
            undecodable |= matches!(decoded, Cow::Owned(_));
            content.push_str(&decoded);
            number += 1;
            continue;
        }
        // A line that does not fit starts the next page, unless no page could hold it.
        more = !content.is_empty();
        if !more {
            let (shown, bytes) = start_of(&line, room);
            undecodable = shown.len() != bytes;
            content = shown;
            notes.push(format!(
                "Line {number} is cut after {bytes} bytes. For the rest, run `sed -n '{number}p' {FILE} | tail -c +{} | head -c 100000` in bash.",
                bytes + 1
            ));
            skip_lines(text, u64::from(!line.ends_with(b"\n")), stop)?;
            number += 1;
        }
        break;
    }
    if number == span.first_line && span.first_line > 1 {
        notes.push(format!("offset {number} is past the end: the file has {skipped} lines."));
    }
    if undecodable {
        notes.push(
            "Some bytes are not UTF-8 and are shown as \u{fffd}. `edit` leaves them as they are."
                .to_owned(),
        );
    }
    let next_offset = (more || !text.fill_buf()?.is_empty()).then_some(number);
    Ok(Page { content, next_offset, note: (!notes.is_empty()).then(|| notes.join(" ")) })
}

/// Up to `wanted` lines from the start of `text`, each with its end, and how many they are.
fn whole_lines(text: &[u8], wanted: u64) -> (&[u8], u64) {
    let ends = || memchr::memchr_iter(b'\n', text);
    let count = if wanted == 0 { 0 } else { ends().count() as u64 };
    let last = match count {
        0 => None,
        _ if count <= wanted => ends().next_back(),
        _ => ends().nth(wanted as usize - 1),
    };
    (&text[..last.map_or(0, |end| end + 1)], count.min(wanted))
}

/// The whole characters that fit in `room`, and how many bytes of the line they stand for.
fn start_of(line: &[u8], room: usize) -> (String, usize) {
    let (mut shown, mut bytes) = (String::new(), 0);
    for chunk in line.utf8_chunks() {
        let fits = chunk.valid().floor_char_boundary(room - shown.len());
        shown.push_str(&chunk.valid()[..fits]);
        bytes += fits;
        // Four bytes of room also rule out a character that the reading itself cut in two.
        if fits < chunk.valid().len() || room - shown.len() < 4 {
            break;
        }
        shown.push(char::REPLACEMENT_CHARACTER);
        bytes += chunk.invalid().len();
    }
    (shown, bytes)
}

/// Returns how many lines there were to skip.
fn skip_lines(
    text: &mut impl BufRead,
    count: u64,
    stop: &CancellationToken,
) -> anyhow::Result<u64> {
    let (mut skipped, mut inside_a_line) = (0, false);
    while skipped < count {
        ensure!(!stop.is_cancelled(), "it was stopped");
        let buffer = text.fill_buf()?;
        let Some(last) = buffer.last() else { return Ok(skipped + u64::from(inside_a_line)) };
        inside_a_line = *last != b'\n';
        let (whole, here) = whole_lines(buffer, count - skipped);
        skipped += here;
        let used = if skipped == count { whole.len() } else { buffer.len() };
        text.consume(used);
    }
    Ok(skipped)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn pages_join_up_to_the_file(text in "([aé界\r]{0,6}\n){0,30}[aé]{0,3}", lines in 1..9_u64, bytes in 19..60_usize, buffer in 1..20_usize) {
            let (mut joined, mut next) = (String::new(), Some(1));
            while let Some(first_line) = next {
                let mut reader = BufReader::with_capacity(buffer, text.as_bytes());
                let page = page(&mut reader, &Span { first_line, lines, bytes }, &CancellationToken::new()).unwrap();
                prop_assert!(page.content.len() <= bytes && page.note.is_none());
                joined += &page.content;
                next = page.next_offset;
            }
            prop_assert_eq!(joined, text);
        }

        #[test]
        fn a_long_line_is_cut_between_characters(line in "[aé界😀]{40}", bytes in 4..39_usize) {
            let text = format!("{line}\nnext\n");
            let page = page(&mut text.as_bytes(), &Span { first_line: 1, lines: 9, bytes }, &CancellationToken::new()).unwrap();
            prop_assert_eq!(&page.content, &line[..line.floor_char_boundary(bytes)]);
            prop_assert_eq!(page.next_offset, Some(2));
        }
    }
}
