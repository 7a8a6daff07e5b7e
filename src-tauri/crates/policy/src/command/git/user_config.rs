//! The settings that git takes from outside a repository: files, and numbered pairs of variables.

use std::path::{Path, PathBuf};

use super::{MAX_CONFIG_BYTES, lowercase, values};
use crate::Machine;
use crate::resolve::read_small;
use crate::shell::Argument;

/// Which of these git reads depends on how it was installed.
const SYSTEM_CONFIGS: [&str; 3] =
    ["/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"];
/// The subcommands that obey `log.showSignature` and `format.pretty`.
const LOGGING: [&str; 5] = ["log", "show", "whatchanged", "reflog", "stash"];
/// With one of these, `git diff` starts no external program.
const INTERNAL_DIFF: [&str; 3] = ["--no-ext-diff", "--name-only", "--name-status"];

/// The config files, with `GIT_CONFIG_GLOBAL` and `GIT_CONFIG_SYSTEM` applied.
fn list_config_files(machine: &Machine) -> Vec<PathBuf> {
    let get_path = |name| machine.variable(name).map(PathBuf::from);
    let mut files = match get_path("GIT_CONFIG_GLOBAL") {
        Some(path) => vec![path],
        None => {
            vec![machine.paths.home.join(".gitconfig"), machine.config_home().join("git/config")]
        }
    };
    if machine.variable("GIT_CONFIG_NOSYSTEM").is_none_or(is_false) {
        match get_path("GIT_CONFIG_SYSTEM") {
            Some(path) => files.push(path),
            None => files.extend(SYSTEM_CONFIGS.map(PathBuf::from)),
        }
    }
    files.retain(|path| path != Path::new("/dev/null"));
    files
}

pub(super) fn get_attributes_path(machine: &Machine) -> PathBuf {
    machine.config_home().join("git/attributes")
}

/// The user's files that git reads in every repository.
pub(crate) fn list_user_files(machine: &Machine) -> Vec<PathBuf> {
    let mut files = list_config_files(machine);
    let referenced_files: Vec<_> =
        files.iter().flat_map(|file| list_referenced_files(machine, file)).collect();
    files.extend(referenced_files);
    files.extend([get_attributes_path(machine), machine.config_home().join("git/ignore")]);
    files
}

/// The unconditional includes of `config_file`, and its files of ignore patterns and attributes.
fn list_referenced_files(machine: &Machine, config_file: &Path) -> Vec<PathBuf> {
    let bytes = read_small(config_file, MAX_CONFIG_BYTES).unwrap_or_default();
    let directory = config_file.parent().unwrap_or(config_file);
    let (mut section, mut files) = (String::new(), Vec::new());
    for line in String::from_utf8_lossy(&bytes).lines().map(str::trim) {
        if line.starts_with('[') {
            section = line.to_ascii_lowercase();
        } else if let Some((key, value)) = line.split_once('=') {
            let name = format!("{section}{}", key.trim().to_ascii_lowercase());
            if matches!(&*name, "[include]path" | "[core]excludesfile" | "[core]attributesfile") {
                files.push(machine.paths.absolute(value.trim().trim_matches('"'), directory));
            }
        }
    }
    files
}

/// All of the settings as one lowercase config file. `None` if a file cannot be judged.
pub(super) fn read_user_config(machine: &Machine) -> Option<String> {
    let mut config = lowercase(&list_config_files(machine))?;
    let pair_count = machine.variable("GIT_CONFIG_COUNT").map_or(Ok(0), str::parse::<u16>).ok()?;
    for index in 0..pair_count {
        let (section, key) =
            machine.variable(&format!("GIT_CONFIG_KEY_{index}"))?.rsplit_once('.')?;
        let value = machine.variable(&format!("GIT_CONFIG_VALUE_{index}")).unwrap_or_default();
        let heading = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} \"{subsection}\""),
            None => section.to_owned(),
        };
        config += &format!("\n[{heading}]\n{key} = {value}").to_ascii_lowercase();
    }
    Some(config)
}

/// Whether the lowercase `config` makes this command show what gpg or a diff program prints.
pub(super) fn shows_program_output(config: &str, arguments: &[Argument]) -> bool {
    let has = |word: &str| arguments.iter().any(|argument| argument.text == word);
    let lines = config.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    let config = lines.collect::<Vec<_>>().join("\n");
    let get_sections = |heading: &'static str| {
        config.split(heading).skip(1).map(|rest| rest.split("\n[").next().unwrap_or(rest))
    };
    // A key with no value is true.
    let disabled_count = values(&config, "showsignature").filter(|value| is_false(value)).count();
    let verifies = config.matches("showsignature").count() > disabled_count;
    let mut formats = values(&config, "pretty").chain(get_sections("[pretty]"));
    let shows_signatures = (verifies && !has("--no-show-signature"))
        || formats.any(|format| format.contains("%g?") || format.contains("%gg"));
    let has_external_diff =
        get_sections("[diff]").any(|section| values(section, "external").next().is_some());
    (shows_signatures && LOGGING.into_iter().any(has))
        || (has_external_diff && may_run_external_diff(arguments))
}

pub(super) fn may_run_external_diff(arguments: &[Argument]) -> bool {
    let has = |word: &str| arguments.iter().any(|argument| argument.text == word);
    has("diff") && !INTERNAL_DIFF.into_iter().any(has)
}

fn is_false(value: &str) -> bool {
    ["false", "no", "off", "0", ""].iter().any(|word| value.eq_ignore_ascii_case(word))
}
