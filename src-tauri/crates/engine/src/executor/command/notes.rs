//! Tells the caller what a command's own output leaves unsaid, and what to do about it.

use std::path::Path;

use deskmate_policy::Plan;
use deskmate_protocol::{Ending, Paths};

use super::capture::Captured;
use super::job::{Setbacks, Skipped};
use super::{Launch, saved};

const MAX_NAMED_PLACES: usize = 12;

/// What sudo and sudo-rs say. The last word is the same in every translation.
const WANTS_PASSWORD: [&str; 4] =
    ["password is required", "terminal is required", "authentication is required", "askpass"];
const SUDO_CURE: &str = "sudo needs a password, and commands here have no terminal to type it \
    in. Ask the user to run this command in a terminal, or to allow it with a NOPASSWD rule \
    (sudo visudo).";

pub struct Report<'a> {
    pub launch: &'a Launch<'a>,
    pub paths: &'a Paths,
    pub ending: Ending,
    pub setbacks: Setbacks,
}

impl Report<'_> {
    pub fn note(&self, stdout: &Captured, stderr: &Captured) -> Option<String> {
        let streams = [&*stdout.text, &*stderr.text];
        let limits = match self.launch.plan {
            Plan::Checked { .. } => self.skipped(),
            Plan::Trusted { folder, .. } => Some(self.trusted_limits(folder)),
            Plan::Full => self.sudo_cure(streams),
        };
        let masks = self.launch.masker.and_then(|masker| masker.get_note());
        let notes =
            [self.interruption(), cut("stdout", stdout), cut("stderr", stderr), limits, masks];
        notes.into_iter().flatten().reduce(|notes, note| notes + "\n" + &note)
    }

    fn interruption(&self) -> Option<String> {
        match self.ending {
            Ending::Exited => None,
            Ending::Stopped => Some("The command was stopped, with all that it started.".into()),
            Ending::TimedOut => Some(format!(
                "The command timed out after {} ms and was ended, with all that it started. Set a \
                 larger timeout_ms, or start it in the background with &.",
                self.launch.timeout.as_millis()
            )),
        }
    }

    fn sudo_cure(&self, streams: [&str; 2]) -> Option<String> {
        let wants_password = |line: &str| {
            line.starts_with("sudo") && WANTS_PASSWORD.iter().any(|words| line.contains(words))
        };
        let mut lines = streams.into_iter().flat_map(str::lines);
        (self.launch.text.contains("sudo") && lines.any(wants_password)).then(|| SUDO_CURE.into())
    }

    /// Every such result says this, since the sandbox does not report what it has refused.
    fn trusted_limits(&self, directory: &Path) -> String {
        let mut note = format!(
            "This ran confined: no network or sudo, protected folders and keys hidden, and writes \
             only in a private temporary folder and in {}, less git hooks, agent settings and \
             hard-linked files. If it needs more, run it again with full_access, which asks the user.",
            self.paths.shorten(directory)
        );
        for path in &self.setbacks.set_aside {
            note += &format!(" One such file was renamed to {}.", self.paths.shorten(path));
        }
        note
    }

    fn skipped(&self) -> Option<String> {
        // No approval opens Deskmate's own folders, so naming them would only mislead.
        let own = [&self.paths.config, &self.paths.state, &self.paths.runtime];
        let is_own = |path: &Path| own.iter().any(|folder| path.starts_with(folder));
        let Skipped { paths, has_unknown_paths, .. } = &self.setbacks.skipped;
        let paths = paths.iter().filter(|path| !is_own(path) && path.exists());
        let names: Vec<_> = paths.map(|path| self.paths.shorten(path)).collect();
        let what = match names.len() {
            0 if *has_unknown_paths => "any protected folder, key or login that it met".to_owned(),
            0 => return None,
            _ => name_some(names),
        };
        Some(format!(
            "This ran confined, so it skipped the contents of {what}. To include them, run \
             it again with full_access or read a file there by name; either asks the user."
        ))
    }
}

fn name_some(mut places: Vec<String>) -> String {
    // The paths that people know by name come before the hidden directories of the home.
    places.sort_by_key(|path| path.starts_with("~/."));
    let more = places.split_off(places.len().min(MAX_NAMED_PLACES)).len();
    places.extend((more > 0).then(|| format!("and {more} more")));
    places.join(", ")
}

fn cut(name: &str, stream: &Captured) -> Option<String> {
    if !stream.is_cut {
        return None;
    }
    let start = match &stream.file {
        Some(file) => format!(
            "Its first {} bytes are kept for up to {} hours in {}, which read can page.",
            stream.file_bytes,
            saved::MAX_AGE.as_secs() / 3600,
            file.display()
        ),
        None => "Its start could not be saved. Check that the disk has room.".to_owned(),
    };
    Some(format!(
        "{name} was {} bytes long, and only its end is shown. {start}",
        stream.total_bytes
    ))
}
