//! Health checks for valid settings that weaken a protection: a disabled gate, and a listed
//! directory that does not exist.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use deskmate_protocol::settings::Approvals;
use deskmate_protocol::{APPROVALS_CHECK, Check, Paths, Settings};

use crate::Engine;
use crate::blocking::blocking;

impl Engine {
    pub(super) fn check_settings(&self) {
        let settings = self.settings();
        self.report_check(check_approvals(settings.approvals));
        self.report_check(blocking(|| check_directories(&settings, self.paths())));
    }
}

/// `Approvals::Off` is the owner's choice, so it is reported without failing the health check.
fn check_approvals(approvals: Approvals) -> Check {
    match approvals {
        Approvals::Usual => Check::good(APPROVALS_CHECK, "Changes ask first"),
        Approvals::Everything => Check::good(APPROVALS_CHECK, "Changes and reads ask first"),
        Approvals::Off => Check {
            cure: Some("Turn on Ask before changes in Settings, or set APPROVALS=on.".to_owned()),
            ..Check::off(
                APPROVALS_CHECK,
                "Approvals are off: anything runs at once, with your full rights.",
            )
        },
    }
}

/// Only a missing `PROTECTED_FOLDERS` entry fails: in the other lists, a typo makes the gate ask.
fn check_directories(settings: &Settings, paths: &Paths) -> Check {
    const NAME: &str = "Folders";
    let describe_missing = |key: &str, directories: &[PathBuf]| {
        let missing = directories.iter().filter(|directory| is_missing(directory));
        let names: Vec<String> = missing.map(|directory| paths.shorten(directory)).collect();
        (!names.is_empty()).then(|| format!("Not found, from {key}: {}.", names.join(", ")))
    };
    if let Some(detail) = describe_missing("PROTECTED_FOLDERS", &settings.protected_folders) {
        let remediation = "A misspelt path protects nothing. Correct or remove it in Settings, \
                           or create or mount the directory.";
        return Check::bad(NAME, detail, remediation);
    }
    describe_missing("TRUSTED_FOLDERS", &settings.trusted_folders)
        .or_else(|| describe_missing("ALLOWED_FOLDERS", &settings.allowed_folders))
        .map_or_else(
            || Check::good(NAME, "No listed directory is missing"),
            |detail| Check::off(NAME, detail),
        )
}

fn is_missing(path: &Path) -> bool {
    path.metadata().is_err_and(|error| error.kind() != ErrorKind::PermissionDenied)
}
