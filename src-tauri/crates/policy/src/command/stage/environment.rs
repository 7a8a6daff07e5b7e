//! Gives a checked program the login variables that it acts on, or says why it must ask.

use std::ffi::OsString;
use std::path::Path;

use crate::command::named::Findings;
use crate::command::programs;
use crate::resolve::read_small;
use crate::rights::Rights;
use crate::rules::{Depth, LoginVariable, Named, Treatment, find_login_variables};
use crate::shell::Argument;

const MAX_CONFIG_BYTES: u64 = 64 << 10;

/// `directory` is the resolved working directory. The error completes "It asks, as …".
pub(super) fn select_variables(
    rights: &Rights,
    program: &str,
    directory: &Path,
    findings: &mut Findings,
) -> Result<Vec<(OsString, OsString)>, String> {
    let mut variables = Vec::new();
    for variable in find_login_variables(&rights.policy.machine.variables, program) {
        let LoginVariable { name, value, treatment } = variable;
        let path = Path::new(value);
        let is_harmless = match treatment {
            Treatment::Ignore => continue,
            Treatment::Pass => true,
            Treatment::Ask => false,
            // The working directory could supply the target of a relative path.
            Treatment::File | Treatment::Path if path.is_relative() => false,
            Treatment::File => {
                note_config_file(rights, path, findings);
                name != "RIPGREP_CONFIG_PATH" || is_harmless_ripgrep_config(rights, path, findings)
            }
            Treatment::Path => !programs::is_look_alike(rights, &path.join(program), directory),
        };
        if !is_harmless {
            return Err(format!("with the login variable {name} it is not known to only read"));
        }
        variables.push((name.into(), value.into()));
    }
    Ok(variables)
}

/// A program that the sandbox kept from its config file would go on with other settings.
pub(super) fn note_config_file(rights: &Rights, path: &Path, findings: &mut Findings) {
    if path.exists() {
        let argument = Argument::from_bytes(path.as_os_str().as_encoded_bytes().to_vec(), false);
        findings.read(rights, Path::new("/"), &Named { argument, depth: Depth::Contents });
    }
}

/// Each line is an argument that precedes those of the command, so the rule for `rg` judges them.
fn is_harmless_ripgrep_config(rights: &Rights, path: &Path, findings: &mut Findings) -> bool {
    let Some(bytes) = read_small(path, MAX_CONFIG_BYTES) else { return !path.is_file() };
    let text = String::from_utf8_lossy(&bytes);
    let lines =
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let arguments: Vec<_> = lines.chain(["pattern"]).map(Argument::new).collect();
    let Ok(mut usage) = rights.policy.tables().check("rg", &arguments) else { return false };
    // It searches `.` only if no line took the position of the pattern or made it a value.
    let has_only_flags = usage.paths.pop().is_some_and(|named| named.argument.text == ".")
        && !arguments.iter().any(|argument| argument.text == "--");
    for named in &usage.paths {
        note_config_file(rights, Path::new(&named.argument.raw), findings);
    }
    has_only_flags
}

/// The sandbox hides `~/.npmrc`, which holds tokens, and npm then falls back on its defaults.
pub(super) fn depends_on_npmrc(rights: &Rights, arguments: &[Argument]) -> bool {
    let path = rights.policy.machine.paths.home.join(".npmrc");
    let bytes = read_small(&path, MAX_CONFIG_BYTES).unwrap_or_default();
    let is_global =
        |text: &str| matches!(text, "-g" | "--global") || text.starts_with("--location");
    let uses_key = |key: &str| {
        let mut texts = arguments.iter().map(|argument| argument.text.as_str());
        texts.any(|text| text == key || (key == "prefix" && is_global(text)))
    };
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter_map(|line| line.split_once('=')).any(|(key, _)| uses_key(key.trim()))
}
