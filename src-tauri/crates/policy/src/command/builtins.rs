//! Answers for the shell's own commands, which have no program to run.

mod escapes;
mod printf;

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use escapes::{Dialect, decode_text};
pub(super) use printf::translate_printf;

use super::{inherited, programs};
use crate::rights::Rights;
use crate::shell::Argument;
use crate::{Leave, Machine, Shell, Task};

const BUILTINS: &str = ". : [ alias bg bind break builtin caller cd command compgen complete \
    compopt continue declare dirs disown echo enable eval exec exit export false fc fg getopts \
    hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray \
    readonly return set shift shopt source suspend test times trap true type typeset ulimit umask \
    unalias unset wait";

const NOT_EXPORTED: [&str; 3] = ["EUID", "HOSTNAME", "UID"];

pub(super) fn is_builtin(name: &str) -> bool {
    BUILTINS.split(' ').any(|builtin| builtin == name)
}

/// Whether bash would import a function of this name from the login environment.
pub(super) fn is_exported_function(machine: &Machine, name: &str) -> bool {
    // The second form is that of macOS's bash.
    let variables = [format!("BASH_FUNC_{name}%%"), format!("__BASH_FUNC<{name}>()")];
    variables.iter().any(|variable| machine.variable(variable).is_some())
}

pub(super) fn printed(stdout: impl Into<Vec<u8>>, exit_code: i32) -> Task {
    Task::Known { stdout: stdout.into(), stderr: Vec::new(), exit_code }
}

pub(super) fn failed(rights: &Rights, message: &str, exit_code: i32) -> Task {
    Task::Known { stdout: Vec::new(), stderr: complaint(rights, message).into(), exit_code }
}

fn complaint(rights: &Rights, message: &str) -> String {
    format!("{}: line 1: {message}\n", rights.policy.settings.tools.shell.display())
}

/// `None` for any other command, and for a rare use of these.
pub(super) fn answer(rights: &Rights, argv: &[Argument], shell: &Shell) -> Option<Task> {
    let line = |text: &[u8]| printed([text, b"\n"].concat(), 0);
    let words: Vec<&str> = argv.iter().map(|argument| argument.text.as_str()).collect();
    match words.as_slice() {
        ["true" | ":"] => Some(printed("", 0)),
        ["false"] => Some(printed("", 1)),
        ["pwd"] | ["pwd", "-L"] => Some(line(shell.folder.as_os_str().as_bytes())),
        ["pwd", "-P"] => Some(line(shell.resolved.as_os_str().as_bytes())),
        ["ulimit", flags @ ..] => inherited::limit(flags).map(|limit| line(limit.as_bytes())),
        ["umask"] => inherited::umask().map(|mask| line(mask.as_bytes())),
        ["echo", ..] => echo(&argv[1..]).map(|text| printed(text, 0)),
        ["exit"] => Some(Task::Leave(Leave::Exit, None)),
        ["exit", code] => Some(Task::Leave(Leave::Exit, Some(code.parse::<u8>().ok()?.into()))),
        ["break"] => Some(Task::Leave(Leave::Break, Some(0))),
        ["continue"] => Some(Task::Leave(Leave::Continue, Some(0))),
        ["printenv", name]
            if name.starts_with(char::is_alphabetic) && !NOT_EXPORTED.contains(name) =>
        {
            let value = Shell::new(&shell.folder).get(&rights.policy.machine, name).ok()?;
            // Bash does not export the `TERM` that it makes up.
            let value =
                value.filter(|_| *name != "TERM" || rights.policy.machine.variable(name).is_some());
            Some(value.map_or(printed("", 1), |value| line(&value)))
        }
        ["command", "-v", names @ ..] => locate(rights, names, Wording::Path),
        ["type", "-p" | "-P", name] if !is_builtin(name) => locate(rights, &[name], Wording::Path),
        ["type", "-a", name] if !is_builtin(name) => locate_all(rights, name),
        ["type", names @ ..] => locate(rights, names, Wording::Sentence),
        _ => None,
    }
}

fn echo(arguments: &[Argument]) -> Option<Vec<u8>> {
    let is_option = |it: &&Argument| {
        let letters = it.text.strip_prefix('-').unwrap_or_default();
        !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let options: String = options.iter().map(|option| option.text.as_str()).collect();
    let mut text = words.iter().map(|word| word.raw.as_bytes()).collect::<Vec<_>>().join(&b' ');
    if options.trim_end_matches(['n', '-']).ends_with('e') {
        text = decode_text(&text, Dialect::Echo)?;
    }
    if !options.contains('n') {
        text.push(b'\n');
    }
    Some(text)
}

/// `set -euo pipefail`, or a part of that.
pub(super) fn set(arguments: &[Argument], shell: &mut Shell) -> Option<()> {
    let mut words = arguments.iter().map(|argument| argument.text.as_str()).peekable();
    words.peek()?;
    while let Some(word) = words.next() {
        for letter in word.strip_prefix('-')?.chars() {
            *match letter {
                'e' => &mut shell.exits_on_failure,
                'u' => &mut shell.needs_values,
                'o' if words.next() == Some("pipefail") => &mut shell.fails_with_pipe,
                _ => return None,
            } = true;
        }
    }
    Some(())
}

#[derive(Clone, Copy, PartialEq)]
enum Wording {
    Path,
    Sentence,
}

fn locate(rights: &Rights, names: &[&str], wording: Wording) -> Option<Task> {
    let is_plain = |name: &&str| {
        name.starts_with(char::is_alphanumeric)
            && !name.contains('/')
            && !crate::shell::is_keyword(name)
            && !is_exported_function(&rights.policy.machine, name)
    };
    if names.is_empty() || !names.iter().all(is_plain) {
        return None;
    }
    let (mut stdout, mut stderr, mut missing) = (String::new(), String::new(), 0);
    for name in names {
        let path = programs::search(&rights.policy.machine, name);
        stdout += &match (is_builtin(name), path, wording) {
            (true, _, Wording::Path) => format!("{name}\n"),
            (true, _, Wording::Sentence) => format!("{name} is a shell builtin\n"),
            (false, Some(path), Wording::Path) => format!("{}\n", path.display()),
            (false, Some(path), Wording::Sentence) => format!("{name} is {}\n", path.display()),
            (false, None, _) => {
                missing += 1;
                if wording == Wording::Sentence {
                    stderr += &complaint(rights, &format!("type: {name}: not found"));
                }
                continue;
            }
        };
    }
    let fails = if wording == Wording::Path { missing == names.len() } else { missing > 0 };
    Some(Task::Known { stdout: stdout.into(), stderr: stderr.into(), exit_code: fails.into() })
}

fn locate_all(rights: &Rights, name: &str) -> Option<Task> {
    let first = locate(rights, &[name], Wording::Sentence)?;
    let paths = programs::search_all(&rights.policy.machine, name);
    let lines: String = paths.map(|path| format!("{name} is {}\n", path.display())).collect();
    Some(if lines.is_empty() { first } else { printed(lines, 0) })
}

/// Where `cd` leads, or how it fails. As in bash, `..` undoes a link and does not follow it.
pub(super) fn cd(
    rights: &Rights,
    arguments: &[Argument],
    from: &Path,
) -> Option<Result<PathBuf, Task>> {
    let target = match arguments {
        [] => rights.policy.machine.paths.home.as_path(),
        [only] if !only.text.starts_with('-') => Path::new(&only.raw),
        _ => return None,
    };
    // Bash keeps exactly two leading slashes in what `pwd` prints.
    let slash_count =
        target.as_os_str().as_bytes().iter().take_while(|byte| **byte == b'/').count();
    if slash_count == 2 || is_found_by_cdpath(&rights.policy.machine, target, from) {
        return None;
    }
    let mut folder = PathBuf::new();
    for component in from.join(target).components() {
        match component {
            Component::ParentDir if !folder.is_dir() => return None,
            Component::ParentDir => _ = folder.pop(),
            other => folder.push(other),
        }
    }
    // The final dot makes the look-up need the right to enter.
    let Err(error) = folder.join(".").metadata() else { return Some(Ok(folder)) };
    if from.join(target).is_dir() && error.kind() != std::io::ErrorKind::PermissionDenied {
        return None;
    }
    Some(Err(failed_on(rights, &format!("cd: {}", target.display()), &error)))
}

/// Bash then prints the directory, and may choose another than `from.join(target)`.
fn is_found_by_cdpath(machine: &Machine, target: &Path, from: &Path) -> bool {
    let entries = machine.variable("CDPATH").into_iter().flat_map(|path| path.split(':'));
    let mut matching = entries.filter(|entry| from.join(entry).join(target).is_dir());
    matches!(target.components().next(), Some(Component::Normal(_)))
        && matching.next().is_some_and(|entry| !entry.is_empty())
}

pub(super) fn failed_on(rights: &Rights, subject: &str, error: &std::io::Error) -> Task {
    let error = error.to_string();
    let cause = error.split(" (os error").next().unwrap_or_default();
    failed(rights, &format!("{subject}: {cause}"), 1)
}
