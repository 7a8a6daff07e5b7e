//! Finds where the listed places really are on this machine.

use std::fs;
use std::path::{Path, PathBuf};

use super::lists::{self, entries};
use super::{ApplicationData, Places};
use crate::Machine;
use crate::resolve::{read_small, resolve, route, within};

pub(super) const USER_DIRS: &str = "user-dirs.dirs";
const XDG_PROTECTED: [&str; 6] =
    ["DESKTOP", "DOCUMENTS", "DOWNLOAD", "PICTURES", "VIDEOS", "MUSIC"];

pub(super) fn survey(machine: &Machine, also_protected: &[PathBuf]) -> Places {
    let paths = &machine.paths;
    let home = resolve(&paths.home);
    let config = resolve(&paths.config);
    let mut config_homes = vec![resolve(machine.config_home()), resolve(&home.join(".config"))];
    config_homes.dedup();
    let windows_homes = windows_homes(machine);

    let mut protected = below(&home, lists::PROTECTED);
    protected.extend(localised_folders(machine).filter(|folder| !within(&home, folder)));
    protected.extend(also_protected.iter().map(|folder| resolve(folder)));
    let mut keys = below(&home, lists::KEYS);
    keys.extend(link_targets(&home.join(".ssh")));
    let history = machine.variable("HISTFILE").map(Path::new).filter(|it| it.is_absolute());
    keys.extend(history.filter(|it| it.is_file() || !it.exists()).map(resolve));
    let mut runs_later = below(&home, lists::RUNS_LATER);
    runs_later.extend(below(Path::new("/"), lists::RUNS_LATER_IN_SYSTEM));
    runs_later.extend(below(&config, lists::OWNER_FILES));
    for folder in &config_homes {
        keys.extend(below(folder, lists::KEYS_IN_CONFIG));
        runs_later.extend(below(folder, lists::RUNS_LATER_IN_CONFIG));
    }
    if cfg!(target_os = "macos") {
        protected.extend(below(&home, lists::PROTECTED_ON_MACOS));
        keys.extend(below(&home, lists::KEYS_ON_MACOS));
    }
    for folder in &windows_homes {
        protected.extend(below(folder, lists::PROTECTED));
        protected.extend(children(folder).filter(|child| name_starts(child, "OneDrive")));
        keys.extend(below(folder, lists::KEYS_ON_WINDOWS));
    }
    protected.sort();
    protected.dedup();

    let homes: Vec<PathBuf> = std::iter::once(home).chain(windows_homes).collect();
    Places {
        own: [&paths.config, &paths.settings_file(), &paths.state, &paths.runtime]
            .map(|path| resolve(path)),
        shared: [paths.outputs(), paths.inbox()].map(|path| resolve(&path)),
        owner_files: below(&config, lists::OWNER_FILES),
        system_keys: below(Path::new("/"), lists::SYSTEM_KEYS),
        application_data: ApplicationData::discover(machine, &homes),
        homes,
        protected,
        keys,
        runs_later,
        inodes: Default::default(),
    }
}

fn below(folder: &Path, list: &'static str) -> Vec<PathBuf> {
    entries(list).filter_map(|name| Some(route(folder, Path::new(name))?.end)).collect()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_starts(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
}

/// Dotfile managers keep the real keys elsewhere and link to them.
fn link_targets(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let links = children(folder).filter(|child| child.is_symlink());
    links.map(|link| resolve(&link)).filter(|target| target.is_file())
}

/// Lines of `user-dirs.dirs` read `XDG_DOWNLOAD_DIR="$HOME/Téléchargements"`.
fn localised_folders(machine: &Machine) -> impl Iterator<Item = PathBuf> {
    let text = read_small(&machine.config_home().join(USER_DIRS), 1 << 20).unwrap_or_default();
    let folder = |line: &str| {
        let (name, value) = line.trim_start_matches(['\u{feff}', ' ', '\t']).split_once('=')?;
        let kind = name.trim().strip_circumfix("XDG_", "_DIR")?;
        let value = shlex::split(value.trim())?.into_iter().next()?;
        let value = value.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1);
        let path = machine.paths.absolute(&value, &machine.paths.home);
        XDG_PROTECTED.contains(&kind).then(|| resolve(&path))
    };
    String::from_utf8_lossy(&text).lines().filter_map(folder).collect::<Vec<_>>().into_iter()
}

/// Every profile on the Windows drive, as nothing tells WSL2 reliably which one is the user's.
fn windows_homes(machine: &Machine) -> Vec<PathBuf> {
    let on_path = machine.search_path().filter_map(|folder| {
        let profile = folder.ancestors().find(|it| it.ends_with("AppData"))?.parent()?;
        Some(profile.to_owned())
    });
    let named = machine.variable("USERPROFILE").map(PathBuf::from).filter(|it| it.is_absolute());
    let profiles = children(Path::new("/mnt/c/Users")).chain(on_path).chain(named);
    let mut homes: Vec<_> = profiles.filter(|it| it.is_dir()).map(|it| resolve(&it)).collect();
    homes.sort();
    homes.dedup();
    homes
}
