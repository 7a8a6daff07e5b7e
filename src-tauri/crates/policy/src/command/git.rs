//! Keeps an unasked git from running a program that a repository chose.
//!
//! Settings with fixed names are overridden. Drivers have names of the repository's choosing and
//! shape the output, so a repository that uses one asks.

mod index;
mod user_config;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub(super) use user_config::list_user_files;
use user_config::{
    get_attributes_path, may_run_external_diff, read_user_config, shows_program_output,
};

use crate::Machine;
use crate::resolve::{read_small, resolve};
use crate::shell::Argument;

const OVERRIDES: [(&str, &str); 9] = [
    ("core.fsmonitor", ""),
    ("core.hooksPath", "/dev/null"),
    ("core.alternateRefsCommand", "false"),
    ("log.showSignature", "false"),
    ("gpg.program", "false"),
    ("gpg.openpgp.program", "false"),
    ("gpg.x509.program", "false"),
    ("gpg.ssh.program", "false"),
    ("protocol.allow", "never"),
];

/// The subcommands that may pass a working file through a filter.
const FILTERING: [&str; 6] = ["status", "diff", "blame", "describe", "ls-files", "grep"];

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const MAX_SUBMODULES: usize = 200;

/// Whether git will look inside submodules, where their own settings hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Repository,
    Submodules,
}

/// `-c` is passed on to submodules, and unlike `GIT_CONFIG_COUNT` every version knows it.
/// `printed_key` is a setting that the command prints and does not act on.
pub(super) fn overrides(printed_key: Option<&str>) -> String {
    let pairs = OVERRIDES.iter().filter(|(key, _)| Some(*key) != printed_key);
    pairs.map(|(key, value)| format!("'{key}={value}'")).collect::<Vec<_>>().join(" ")
}

/// Checks every repository that git could settle on from the resolved `folder`.
pub(super) fn runs_no_program(
    machine: &Machine,
    folder: &Path,
    arguments: &[Argument],
    reach: Reach,
) -> bool {
    let Some(user_config) = read_user_config(machine) else { return false };
    if shows_program_output(&user_config, arguments)
        || (machine.variable("GIT_EXTERNAL_DIFF").is_some() && may_run_external_diff(arguments))
    {
        return false;
    }
    let filters = arguments.iter().any(|argument| FILTERING.contains(&argument.text.as_str()));
    let drivers: &[&str] = if filters { &["diff", "filter"] } else { &["diff"] };
    let mut pending: Vec<PathBuf> = folder.ancestors().map(Path::to_owned).collect();
    let limit = pending.len() + MAX_SUBMODULES;
    for _ in 0..=limit {
        let Some(tree) = pending.pop() else { return true };
        let bare = tree.join("HEAD").symlink_metadata().is_ok().then(|| tree.clone());
        for store in store_of(&tree).into_iter().chain(bare) {
            let is_harmless = |(config, attributes): (String, String)| {
                !shows_program_output(&config, arguments)
                    && !picks_users_driver(&user_config, &attributes, drivers)
            };
            if !read_inert_settings(machine, &tree, &store).is_some_and(is_harmless) {
                return false;
            }
            if reach == Reach::Submodules {
                let Some(paths) = index::submodules(&store) else { return false };
                pending.extend(paths.iter().map(|path| tree.join(path)));
            }
        }
    }
    false
}

/// The `.git` folder of a working tree, or the one that its `.git` file points to.
fn store_of(tree: &Path) -> Option<PathBuf> {
    let entry = tree.join(".git");
    if entry.metadata().ok()?.is_dir() {
        return Some(entry);
    }
    Some(tree.join(pointer(read_small(&entry, MAX_CONFIG_BYTES)?.strip_prefix(b"gitdir: ")?)))
}

fn pointer(line: &[u8]) -> &OsStr {
    let end = line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1);
    OsStr::from_bytes(line[..end].split(|byte| *byte == 0).next().unwrap_or_default())
}

/// Empty for a file that is absent, and `None` for one that cannot be judged.
fn contents(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let Ok(file) = path.metadata() else { return Some(Vec::new()) };
    (file.is_file() && file.len() <= limit).then_some(())?;
    let mut bytes = vec![0; file.len() as usize];
    File::open(path).ok()?.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn lowercase(paths: &[PathBuf]) -> Option<String> {
    let texts: Option<Vec<_>> = paths.iter().map(|it| contents(it, MAX_CONFIG_BYTES)).collect();
    Some(String::from_utf8_lossy(&texts?.join(&b'\n')).to_ascii_lowercase())
}

/// The config and the attributes of a repository, unless its config names a program.
fn read_inert_settings(machine: &Machine, tree: &Path, store: &Path) -> Option<(String, String)> {
    let common = store.join(pointer(&contents(&store.join("commondir"), MAX_CONFIG_BYTES)?));
    let mut config = lowercase(&[common.join("config")])?;
    if config.contains("worktreeconfig") {
        config = config + "\n" + &lowercase(&[store.join("config.worktree")])?;
    }
    let attributes = lowercase(&[
        tree.join(".gitattributes"),
        common.join("info/attributes"),
        get_attributes_path(machine),
    ])?;
    let is_elsewhere = config.contains("worktree") && !is_own_tree(&config, tree, store);
    (!names_program(&config) && !is_elsewhere).then_some((config, attributes))
}

/// Git allows no escape or line break in a section's or key's name, so a search finds them all.
fn names_program(config: &str) -> bool {
    let sets = |section: &str, keys: &[&str]| {
        let after = config.find(section).map_or("", |at| &config[at..]);
        keys.iter().any(|key| is_set(after, key))
    };
    config.contains("[include")
        || sets("[filter", &["clean", "smudge", "process"])
        || sets("[diff", &["textconv", "command", "external", "submodule"])
        || sets("[merge", &["driver"])
        || sets("[extensions", &["objectformat"])
}

fn is_set(config: &str, key: &str) -> bool {
    values(config, key).next().is_some()
}

fn values<'a>(config: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let value = |after: &'a str| after.trim_start().strip_prefix('=')?.lines().next().or(Some(""));
    config.split(key).skip(1).filter_map(value).map(str::trim)
}

/// Submodules set `core.worktree` to their own folder. Any other value hides where theirs are.
fn is_own_tree(config: &str, tree: &Path, store: &Path) -> bool {
    let tree = resolve(tree).as_os_str().to_ascii_lowercase();
    values(config, "worktree")
        .all(|it| resolve(&store.join(it)).as_os_str().eq_ignore_ascii_case(&tree))
}

/// Attributes can also call on a driver from the user's own settings, as Git LFS does.
fn picks_users_driver(config: &str, attributes: &str, kinds: &[&str]) -> bool {
    let driver = |word: &str| {
        let (kind, name) = word.split_once('=')?;
        kinds.contains(&kind).then(|| format!("[{kind} \"{name}\"]"))
    };
    let sections: Vec<String> = attributes.split_whitespace().filter_map(driver).collect();
    // Git has no filters of its own, so one that is named may well be in an included file.
    let may_be_included = |it: &str| it.starts_with("[filter") && config.contains("[include");
    sections.iter().any(|section| config.contains(section) || may_be_included(section))
}
