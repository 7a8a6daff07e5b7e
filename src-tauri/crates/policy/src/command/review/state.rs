//! The commands that change the shell itself: its variables and its folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::Review;
use crate::command::builtins;
use crate::resolve::{read_small, route};
use crate::rules::{Depth, Named};
use crate::shell::{Argument, Values, parse};
use crate::{Command, Shell, Task};

pub(super) const OS_RELEASE: &str = "/etc/os-release";

/// Each changes how bash reads a script. The first also changes how programs read their flags.
const SHELL_MODES: [&str; 4] = ["POSIXLY_CORRECT", "SHELLOPTS", "BASHOPTS", "BASH_COMPAT"];

impl Review<'_> {
    /// Fails where the login environment would make bash run `argv` differently.
    pub(super) fn check_login_variables(&self, argv: &[Argument]) -> Result<(), String> {
        let machine = &self.rights.policy.machine;
        let is_set = |name: &&str| machine.variables.contains_key(OsStr::new(name));
        if let Some(name) = SHELL_MODES.into_iter().find(is_set) {
            return Err(format!("the login variable {name} changes how bash runs it"));
        }
        let name = argv.first().map_or("", |program| program.text.as_str());
        // Fedora's `which` function only adds aliases and functions to the program's answer.
        if name != "which" && builtins::is_exported_function(machine, name) {
            return Err("the login shell exports a function of that name".to_owned());
        }
        Ok(())
    }

    pub(super) fn check_variable(&mut self, name: &str) -> Result<(), String> {
        match Shell::may_set(&self.rights.policy.machine, name) && !name.ends_with('+') {
            true => Ok(()),
            false => Err(self.unknown("a variable that bash or a program could act on")),
        }
    }

    pub(super) fn assign(
        &mut self,
        command: &Command,
        values: Values,
        shell: &mut Shell,
    ) -> Result<Task, String> {
        (self.computes, self.may_differ) = (true, true);
        for word in &command.words {
            let name = word.source.split('=').next().unwrap_or_default();
            self.check_variable(name)?;
            let pair = self.whole(word, Values { shell, ..values })?.raw.into_vec();
            shell.set(name, pair[name.len() + 1..].to_vec());
        }
        if shell.is_full() {
            return Err(self.unknown("variables that hold over 4 MiB"));
        }
        let exit_code = if command.substitutions.is_empty() { 0 } else { shell.exit_code };
        Ok(builtins::printed("", exit_code))
    }

    /// It holds only assignments, and models take the system's name from it this way.
    pub(super) fn read_os_release(&mut self, values: Values, shell: &mut Shell) -> Option<Task> {
        let named = Named { argument: Argument::new(OS_RELEASE), depth: Depth::Contents };
        self.findings.read(self.rights, &shell.resolved, &named);
        let text = String::from_utf8(read_small(Path::new(OS_RELEASE), 1 << 16)?).ok()?;
        let (steps, None) = parse(&text) else { return None };
        for command in steps.iter().flat_map(|step| &step.commands) {
            let [word] = command.words.as_slice() else { return None };
            (word.is_assignment() && command.substitutions.is_empty()).then_some(())?;
            self.assign(command, values, shell).ok()?;
        }
        Some(builtins::printed("", 0))
    }

    pub(super) fn cd(&self, arguments: &[Argument], shell: &mut Shell) -> Result<Task, String> {
        const UNCLEAR: &str = "where it leads is not known in advance";
        let folder = match builtins::cd(self.rights, arguments, &shell.folder).ok_or(UNCLEAR)? {
            Ok(folder) => folder,
            Err(failure) => return Ok(failure),
        };
        let onwards = folder.strip_prefix(&shell.folder).unwrap_or(&folder);
        shell.resolved = route(&shell.resolved, onwards).ok_or(UNCLEAR)?.end;
        shell.folder = folder;
        Ok(builtins::printed("", 0))
    }
}
