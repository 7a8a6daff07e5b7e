//! Turns one argv into a task, if a rule covers it.

mod environment;

use std::ffi::OsString;
use std::path::Path;

use super::git::{self, Reach};
use super::named::Findings;
use super::{builtins, compose, owner, programs, unnamed};
use crate::resolve::route;
use crate::rights::{Obstacle, Rights};
use crate::rules::{Depth, Kind, NO_RULE, Usage};
use crate::shell::Argument;
use crate::{Confinement, Shell, Task};

/// Below a longer one, the checks on a repository would miss files whose paths the kernel refuses.
const MAX_FOLDER_BYTES: usize = 2048;

pub(super) struct Checked {
    pub task: Task,
    pub reads_found_files: bool,
    pub wraps: bool,
}

/// The error completes "It asks, as …".
pub(super) fn check(
    rights: &Rights,
    argv: &[Argument],
    shell: &Shell,
    findings: &mut Findings,
) -> Result<Checked, String> {
    let folder = &shell.resolved;
    let (program, arguments) = argv.split_first().ok_or(NO_RULE)?;
    let name = programs::rule_name(&program.text).ok_or(NO_RULE)?;
    let mut usage = rights.policy.tables().check(name, arguments)?;
    // By a path or behind a wrapper it is the program, and not bash's builtin.
    if program.text == "printf" {
        let translated = builtins::translate_printf(arguments);
        usage.respelt =
            Some(translated.ok_or("it has a rare format, or a value that does not fit")?);
    }
    if name == "npm" && environment::depends_on_npmrc(rights, arguments) {
        return Err("it depends on a setting in ~/.npmrc, which may hold keys".to_owned());
    }
    let inside = route(folder, &usage.folder).ok_or(NO_RULE)?.end;
    if inside.as_os_str().len() > MAX_FOLDER_BYTES {
        return Err("the path of its folder is too long".to_owned());
    }
    if let Some(rule) = usage.fed.iter().find_map(|it| owner::about(&rights.policy.rules, it)) {
        findings.add(Obstacle::Asks(format!(
            "What it is fed could match `{}` in the owner's rules.toml.",
            rule.text
        )));
    }
    for named in &usage.paths {
        findings.read(rights, &inside, named);
    }
    findings.sweeps.extend(unnamed::sweeps(name, &usage, arguments, &inside));
    let (reads_found_files, wraps) = (usage.reads_found_files, !usage.wrapped.is_empty());
    let task = match find(rights, &program.text, folder)? {
        None => builtins::failed(rights, &format!("{}: command not found", program.text), 127),
        Some(path) => {
            for wrapped in &usage.wrapped {
                find(rights, wrapped, folder)?;
            }
            let mut variables = Vec::new();
            for program in usage.wrapped.iter().map(String::as_str).chain([name]) {
                variables.extend(environment::select_variables(rights, program, folder, findings)?);
            }
            let arguments = usage.respelt.as_deref().unwrap_or(arguments);
            variables.extend(guard(rights, &usage, arguments, &inside, shell, findings)?);
            let mut argv =
                [program].into_iter().chain(arguments).map(|it| it.raw.clone()).collect();
            let can_confine = rights.policy.machine.sandboxes.reading;
            let offline = unnamed::without_look_ups(name, &usage, &mut argv, can_confine);
            Task::Program {
                path,
                argv,
                confinement: offline.unwrap_or(confinement(rights, &usage)?),
                variables,
            }
        }
    };
    Ok(Checked { task, reads_found_files, wraps })
}

fn find(rights: &Rights, word: &str, folder: &Path) -> Result<Option<std::path::PathBuf>, String> {
    match programs::find(&rights.policy.machine, word, folder) {
        Some(path) if programs::is_look_alike(rights, &path, folder) => {
            Err(format!("it would run {}, which may be a look-alike", rights.show(&path)))
        }
        found => Ok(found),
    }
}

fn confinement(rights: &Rights, usage: &Usage) -> Result<Confinement, String> {
    let opens_files = usage.paths.iter().any(|named| named.depth == Depth::Contents);
    match (usage.kind, rights.policy.machine.sandboxes.reading) {
        (Kind::Query, _) => Ok(Confinement::Unconfined),
        (Kind::Filter | Kind::Reader, true) => Ok(Confinement::Fenced),
        (Kind::Filter, false) if !opens_files => Ok(Confinement::Unconfined),
        (Kind::Filter | Kind::Reader, false) => {
            Err("this machine cannot confine it to reading (see `deskmate doctor`)".to_owned())
        }
    }
}

/// Runs the checks that a table cannot express, and gives the variables to set.
fn guard(
    rights: &Rights,
    usage: &Usage,
    arguments: &[Argument],
    folder: &Path,
    shell: &Shell,
    findings: &mut Findings,
) -> Result<Vec<(OsString, OsString)>, String> {
    let machine = &rights.policy.machine;
    let pairs = usage.variables.iter().filter_map(|pair| pair.split_once('='));
    let mut variables: Vec<_> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    let has = |guard| usage.guards.contains(&guard);
    if has("git") {
        let reach = if has("submodules") { Reach::Submodules } else { Reach::Repository };
        if arguments.iter().any(|it| it.text.contains("%G") || it.text.contains("%(signature")) {
            return Err("checking signatures runs another program".to_owned());
        }
        if !git::runs_no_program(machine, folder, arguments, reach) {
            return Err(
                "this repository's settings or the user's could make git run a program".to_owned()
            );
        }
        for path in git::list_user_files(machine) {
            environment::note_config_file(rights, &path, findings);
        }
        // `git config` acts on none of the overrides, and would print them as the user's own.
        if !has("git-config") {
            let overrides = git::overrides(has("git-paths").then_some("core.hooksPath"));
            variables.push(("GIT_CONFIG_PARAMETERS".into(), overrides.into()));
        }
    }
    // After a `cd` through a link, Compose looks for its project above the link.
    let is_self_contained = |folder: &Path| compose::is_self_contained(folder, &usage.paths);
    if has("compose") && !(is_self_contained(folder) && is_self_contained(&shell.folder)) {
        return Err("its Compose project draws on other files, which may be fetched".to_owned());
    }
    if has("compose") {
        let mut choosers = ["COMPOSE_FILE", "COMPOSE_ENV_FILES"].into_iter();
        let selected = match choosers.find(|name| machine.variable(name).is_some()) {
            Some(name) => Err(name.to_owned()),
            None => compose::select_interpolated_variables(machine, shell, &usage.paths),
        };
        let describe = |name| format!("its Compose project depends on the login variable {name}");
        variables.extend(selected.map_err(describe)?);
    }
    if has("test") && has_misplaced_connective(arguments) {
        return Err("bash's own test would read that `-a` or `-o` otherwise".to_owned());
    }
    // Some queries are Python scripts, and an empty entry here means the working folder.
    if usage.kind == Kind::Query {
        variables.push(("PYTHONPATH".into(), "".into()));
    }
    // Before 3.11, Python ignores PYTHONSAFEPATH and imports from the working folder first.
    if has("python") && holds_python_modules(folder) {
        return Err("Python could import a look-alike from the working folder".to_owned());
    }
    let settings = ["supervisord.conf", "etc/supervisord.conf"];
    if has("supervisor") && settings.iter().any(|name| folder.join(name).exists()) {
        return Err("the supervisord.conf here could name a host or a plugin".to_owned());
    }
    Ok(variables)
}

/// Where `-a` or `-o` joins no two tests, bash takes it for a unary test or for text.
fn has_misplaced_connective(arguments: &[Argument]) -> bool {
    let get_text = |index: usize| arguments.get(index).map(|argument| argument.text.as_str());
    let is_connective = |index: usize| matches!(get_text(index), Some("-a" | "-o"));
    let is_operand = |text: &str| {
        let flag = text.strip_prefix('-').filter(|flag| flag.starts_with(char::is_alphabetic));
        flag.is_none() && text != "!" && text != "("
    };
    (0..arguments.len()).filter(|index| is_connective(*index)).any(|index| {
        let is_last = arguments[index + 1..].iter().all(|argument| argument.text == "]");
        is_last
            || is_connective(index + 1)
            || !index.checked_sub(1).and_then(get_text).is_some_and(is_operand)
    })
}

fn holds_python_modules(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.any(|path| {
        path.extension().is_some_and(|it| it == "py" || it == "pyc" || it == "so")
            || path.join("__init__.py").exists()
    })
}

/// Variables that only choose a language, a time zone or a width.
pub(super) fn is_harmless_variable(name: &str, value: &str) -> bool {
    let is_name = |it: char| it.is_ascii_alphanumeric() || "_-+.@".contains(it);
    match name {
        "TZ" => value.split('/').all(|it| !it.is_empty() && it != ".." && it.chars().all(is_name)),
        "PAGER" | "GIT_PAGER" | "SYSTEMD_PAGER" => value.is_empty() || value == "cat",
        "LANG" | "COLUMNS" | "NO_COLOR" => value.chars().all(is_name),
        _ => {
            name.starts_with("LC_")
                && name.chars().chain(value.chars()).all(is_name)
                && !name.ends_with('+')
        }
    }
}
