//! Keeps the survey for as long as no listed place can have moved or become a link.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::Places;
use super::survey::{USER_DIRS, survey};
use crate::Machine;

/// The stamps cover the folders that hold most places. A link made deeper down is seen this late.
const MAX_AGE: Duration = Duration::from_secs(30);

/// Changes this close together may leave a folder with the same time.
const CLOCK_TICK: Duration = Duration::from_millis(20);

type Stamp = Option<SystemTime>;

/// The folders and links in a folder, each with its inode and its target.
type Outline = Vec<(OsString, u64, Option<PathBuf>)>;

#[derive(Default)]
pub(crate) struct Upkeep(Mutex<Option<Surveyed>>);

struct Surveyed {
    places: Arc<Places>,
    at: Instant,
    checked: Instant,
    home: Stamp,
    outline: Option<Outline>,
    others: [Stamp; 7],
}

impl Upkeep {
    /// No older than `asked_at`.
    pub fn places(
        &self,
        machine: &Machine,
        also_protected: &[PathBuf],
        asked_at: Instant,
    ) -> Arc<Places> {
        let mut surveyed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let current = match surveyed.take() {
            Some(last) if last.checked > asked_at => last,
            last => refresh(last, machine, also_protected),
        };
        Arc::clone(&surveyed.insert(current).places)
    }
}

fn refresh(last: Option<Surveyed>, machine: &Machine, also_protected: &[PathBuf]) -> Surveyed {
    let (checked, folder, config) = (Instant::now(), &machine.paths.home, machine.config_home());
    let home = stamp(folder).filter(|at| at.elapsed().is_ok_and(|age| age > CLOCK_TICK));
    let [ssh, cache, local, data] =
        [".ssh", ".cache", ".local", ".local/share"].map(|name| folder.join(name));
    let user_dirs = config.join(USER_DIRS);
    let others = [config, &ssh, &cache, &local, &data, &user_dirs, &machine.paths.config];
    let others = others.map(stamp);
    let last = match last.filter(|last| last.others == others && checked - last.at < MAX_AGE) {
        Some(last) if home.is_some() && last.home == home => return Surveyed { checked, ..last },
        last => last,
    };
    // Plain files come and go in the home folder all day, and move no place.
    let outline = outline(folder);
    match last.filter(|last| outline.is_some() && last.outline == outline) {
        Some(last) => Surveyed { checked, home, ..last },
        None => {
            let places = Arc::new(survey(machine, also_protected));
            Surveyed { places, at: checked, checked, home, outline, others }
        }
    }
}

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok()?.modified().ok()
}

fn outline(folder: &Path) -> Option<Outline> {
    let mut outline = Vec::new();
    for entry in fs::read_dir(folder).ok()? {
        let entry = entry.ok()?;
        let kind = entry.file_type().ok()?;
        if kind.is_dir() || kind.is_symlink() {
            let target = kind.is_symlink().then(|| fs::read_link(entry.path()));
            outline.push((entry.file_name(), entry.ino(), target.transpose().ok()?));
        }
    }
    Some(outline)
}
