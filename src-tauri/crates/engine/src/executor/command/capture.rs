//! Takes in one stream of a command, of any length, and keeps its end in memory and its start on disk.

use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

use super::child::helper;
use super::saved::Saved;
use crate::blocking::blocking;
use crate::secrets::{Masker, Source};

const FIRST_READ_BYTES: usize = 4 << 10;
/// Room beyond the tail, which keeps reads large however small the tail is.
const SLACK_BYTES: usize = 128 << 10;
/// How much before the tail is searched for the start of a secret that the cut divides.
const CONTEXT_BYTES: u64 = 16 << 10;

pub struct Captured {
    pub text: String,
    pub total_bytes: u64,
    pub is_cut: bool,
    pub file: Option<PathBuf>,
    pub file_bytes: u64,
}

pub struct Capture {
    /// Gone once every writer has closed it.
    pipe: Option<Receiver>,
    tail: Tail,
    outputs: PathBuf,
    saved: Option<Saved>,
}

impl Capture {
    pub fn open(tail_bytes: usize, outputs: PathBuf) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let pipe = Some(Receiver::from_owned_fd_unchecked(reader.into())?);
        Ok((Self { pipe, tail: Tail::new(tail_bytes), outputs, saved: None }, writer))
    }

    /// Reads for as long as it is polled, and loses nothing when dropped.
    pub async fn follow(&mut self) -> ! {
        self.read_to_end().await;
        std::future::pending().await
    }

    pub async fn finish(mut self, linger: Duration, masker: Option<&Masker>) -> Captured {
        self.read_waiting();
        let _ = tokio::time::timeout(linger, self.read_to_end()).await;
        if let Some(Err(error)) = self.pipe.map(discard_the_rest) {
            tracing::warn!("A process left in the background may end when it prints: {error}");
        }
        if let (Some(masker), Some(saved)) = (masker, &self.saved)
            && let Err(error) = blocking(|| mask_file(&saved.path, masker))
        {
            tracing::warn!("Cannot mask {}, so it is removed: {error}", saved.path.display());
            let _ = fs::remove_file(&saved.path);
            self.saved = None;
        }
        Captured {
            total_bytes: self.tail.total,
            is_cut: self.tail.is_cut(),
            text: self.tail.into_text(masker),
            file_bytes: self.saved.as_ref().map_or(0, |saved| saved.bytes),
            file: self.saved.map(|saved| saved.path),
        }
    }

    async fn read_to_end(&mut self) {
        while let Some(pipe) = &mut self.pipe {
            let count = pipe.read(self.tail.room()).await;
            self.take_in(count.unwrap_or(0));
        }
    }

    /// What the command printed before it ended is taken whole, however slow the machine is.
    fn read_waiting(&mut self) {
        let waiting = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok());
        let end = self.tail.total + waiting.unwrap_or(0);
        while let Some(pipe) = self.pipe.as_ref().filter(|_| self.tail.total <= end) {
            let Ok(count) = rustix::io::read(pipe, self.tail.room()) else { return };
            self.take_in(count);
        }
    }

    fn take_in(&mut self, count: usize) {
        if count == 0 {
            self.pipe = None;
            return;
        }
        let was_cut = self.tail.is_cut();
        let fresh = self.tail.advance(count);
        if let Some(saved) = &mut self.saved {
            saved.append(fresh);
        } else if !was_cut && self.tail.is_cut() {
            self.start_saving();
        }
    }

    fn start_saving(&mut self) {
        // Large pipes count against a quota of the user's, so only a long stream gets one.
        #[cfg(target_os = "linux")]
        let _ = self.pipe.as_ref().map(|pipe| rustix::pipe::fcntl_setpipe_size(pipe, 1 << 20));
        match Saved::create(&self.outputs) {
            Ok(saved) => self.saved.insert(saved).append(self.tail.newest()),
            Err(error) => tracing::warn!("A command's long output could not be saved: {error}"),
        }
    }
}

/// A later read of the file would not know the values that this command's masker has learnt.
fn mask_file(path: &Path, masker: &Masker) -> io::Result<()> {
    if masker.contains_secret(File::open(path)?)? {
        let masked = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        masker.mask_stream(File::open(path)?, masked.as_file(), Source::Other)?;
        masked.persist(path)?;
    }
    Ok(())
}

/// A process left in the background would die of SIGPIPE once nobody read its stream. The reader
/// that it gets here lives exactly as long as it is needed, whatever becomes of the engine.
fn discard_the_rest(pipe: Receiver) -> io::Result<()> {
    let mut reader = tokio::process::Command::from(helper("exec cat"));
    // Tokio reaps a dropped child. Waiting for it would hold a pidfd for as long as it lives.
    reader.stdin(pipe.into_blocking_fd()?).spawn().map(drop)
}

/// A ring that is read into directly, so that no byte is copied on its way through.
struct Tail {
    ring: Vec<u8>,
    next: usize,
    total: u64,
    limit: usize,
}

impl Tail {
    fn new(limit: usize) -> Self {
        Self { ring: Vec::new(), next: 0, total: 0, limit }
    }

    fn is_cut(&self) -> bool {
        self.total > self.limit as u64
    }

    fn room(&mut self) -> &mut [u8] {
        let capacity = self.limit.saturating_add(SLACK_BYTES);
        if self.next == capacity {
            self.next = 0;
        } else if self.next == self.ring.len() {
            self.ring.resize((self.next * 2).clamp(FIRST_READ_BYTES, capacity), 0);
        }
        &mut self.ring[self.next..]
    }

    /// Counts what was read into `room`, and returns it.
    fn advance(&mut self, count: usize) -> &[u8] {
        self.next += count;
        self.total += count as u64;
        &self.ring[self.next - count..self.next]
    }

    /// Everything since the ring last wrapped, which it first does only after the stream is cut.
    fn newest(&self) -> &[u8] {
        &self.ring[..self.next]
    }

    fn into_text(mut self, masker: Option<&Masker>) -> String {
        self.ring.rotate_left(self.next);
        let kept = &self.ring[self.ring.len() - self.total.min(self.limit as u64) as usize..];
        let is_continuation = |byte: &&u8| self.is_cut() && **byte & 0xC0 == 0x80;
        let partial = kept.iter().take(3).take_while(is_continuation).count();
        let shown = &kept[partial..];
        let Some(masker) = masker else { return String::from_utf8_lossy(shown).into_owned() };
        let window_bytes = self.total.min(self.limit as u64 + CONTEXT_BYTES) as usize;
        let window = &self.ring[self.ring.len() - window_bytes..];
        String::from_utf8_lossy(&masker.mask_from(window, window_bytes - shown.len())).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_tail_is_the_longest_whole_ending_that_fits(
            unit in "[a-zé語🦀\n]{1,9}",
            repeats in 0..40_000usize,
            limit in 0..200_000usize,
            chunk in 1..70_000usize,
        ) {
            let text = unit.repeat(repeats);
            let mut tail = Tail::new(limit);
            let mut rest = text.as_bytes();
            while !rest.is_empty() {
                let room = tail.room();
                let count = room.len().min(chunk).min(rest.len());
                room[..count].copy_from_slice(&rest[..count]);
                tail.advance(count);
                rest = &rest[count..];
            }
            let start = text.ceil_char_boundary(text.len().saturating_sub(limit));
            prop_assert!(tail.into_text(None) == text[start..]);
        }
    }
}
