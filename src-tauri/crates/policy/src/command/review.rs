//! Completes the words of one command and puts it to the rules, noting all that it needs.

mod input;
mod state;

use std::cell::Cell;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::named::Findings;
use super::owner::{self, CommandRule};
use super::{builtins, programs, risky, stage};
use crate::rights::{Obstacle, Rights};
use crate::rules::picks_keys;
use crate::shell::{Argument, Expander, Unknown, Values, Word};
use crate::{Body, Command, Confinement, Machine, Shell, Stage, Task};

pub(super) struct Review<'a> {
    pub rights: &'a Rights<'a>,
    pub expander: Expander<'a>,
    spent: usize,
    picks_keys: bool,
    reads_found_files: bool,
    pub findings: Findings,
    pub allowed_by: Option<&'a CommandRule>,
    pub restricted_by: Option<&'a CommandRule>,
    /// Whether some command starts programs that its arguments or its input name.
    pub runs_others: bool,
    pub elevates: bool,
    /// Whether the same text may do something else, or worse, another time.
    pub is_risky: bool,
    /// Whether some argument depends on more than its text and the names of files.
    pub computes: bool,
    /// Whether a command may turn out otherwise than it was rehearsed.
    pub may_differ: bool,
    /// Every expanded word list, with the resolved directory in which it was expanded.
    pub expansions: Vec<(PathBuf, Vec<Argument>)>,
}

impl<'a> Review<'a> {
    pub fn new(rights: &'a Rights<'a>) -> Self {
        Self {
            rights,
            expander: Expander::new(&rights.policy.machine),
            spent: 0,
            picks_keys: false,
            reads_found_files: false,
            findings: Findings::default(),
            allowed_by: None,
            restricted_by: None,
            runs_others: false,
            elevates: false,
            is_risky: false,
            computes: false,
            may_differ: false,
            expansions: Vec::new(),
        }
    }

    /// Does to `shell` what the command would. The error completes "It asks, as …".
    pub fn stage(
        &mut self,
        command: &Command,
        shell: &mut Shell,
        outputs: &[Vec<u8>],
    ) -> Result<Stage, String> {
        // A command that the owner allows may change what any later one finds.
        self.may_differ |= self.allowed_by.is_some();
        let (before, known_sweeps) = (shell.clone(), self.findings.sweeps.len());
        let (machine, spent) = (&self.rights.policy.machine, Cell::new(self.spent));
        let values = Values { machine, shell: &before, outputs, spent: &spent };
        let (input, failure) = match self.input(command, values) {
            Ok(input) => (input, None),
            Err(failure) => (None, Some(failure)),
        };
        let task = match &command.body {
            Body::Simple => self.simple(command, values, shell),
            _ => self.compound(command, values),
        };
        if self.reads_found_files && self.picks_keys {
            let reason = "It reads files that it picks by a name that keys and logins have.";
            self.findings.add(Obstacle::Asks(reason.to_owned()));
        }
        for target in &command.outputs {
            let target = self.whole(target, values)?;
            self.findings.mention(self.rights, &before.resolved, &target);
            self.is_risky = true;
        }
        self.spent = spent.get();
        command.outputs.is_empty().ok_or("it writes to a file")?;
        let mut task = task?;
        if let Some(failure) = failure {
            (task, *shell) = (failure?, before.clone());
        }
        let sweeps = self.findings.sweeps.split_off(known_sweeps);
        Ok(Stage { task, folder: before.folder, input, sweeps })
    }

    fn unknown(&mut self, unknown: Unknown) -> String {
        self.runs_others = true;
        format!("it uses {unknown}")
    }

    fn expand(&mut self, words: &[Word], values: Values) -> Result<Vec<Argument>, String> {
        let arguments = self.expander.expand(words, values).map_err(|it| self.unknown(it))?;
        self.picks_keys |=
            arguments.iter().any(|it| it.text.contains(['.', '_']) && picks_keys(&it.text));
        self.expansions.push((values.shell.resolved.clone(), arguments.clone()));
        Ok(arguments)
    }

    fn whole(&mut self, word: &Word, values: Values) -> Result<Argument, String> {
        values.whole(word).map(|it| Argument::from_bytes(it, false)).map_err(|it| self.unknown(it))
    }

    fn compound(&mut self, command: &Command, values: Values) -> Result<Task, String> {
        if let Body::Loop(binding, _) = &command.body {
            binding.names.iter().try_for_each(|name| self.check_variable(name))?;
        }
        let items = self.expand(&command.words, values)?;
        Ok(Task::Enter { items: items.into_iter().map(|item| item.raw.into_vec()).collect() })
    }

    fn simple(
        &mut self,
        command: &Command,
        values: Values,
        shell: &mut Shell,
    ) -> Result<Task, String> {
        let settings = command.words.iter().take_while(|word| word.is_assignment()).count();
        let (settings, words) = command.words.split_at(settings);
        if words.is_empty() {
            return self.assign(command, values, shell);
        }
        let argv = self.expand(words, values)?;
        let earlier_runs_others = std::mem::take(&mut self.runs_others);
        let task = self.task(settings, &argv, values, shell);
        if task.is_err() {
            self.is_risky |= !settings.is_empty();
            self.note_uncovered(&argv, &values.shell.resolved);
        }
        self.note_restrictions(&texts(&argv));
        self.runs_others |= earlier_runs_others;
        task
    }

    fn task(
        &mut self,
        settings: &[Word],
        argv: &[Argument],
        values: Values,
        shell: &mut Shell,
    ) -> Result<Task, String> {
        self.check_login_variables(argv)?;
        let mut chosen = Vec::new();
        for setting in settings {
            let setting = self.whole(setting, values)?.text;
            let pair = setting.split_once('=').filter(|it| stage::is_harmless_variable(it.0, it.1));
            let (name, value) = pair.ok_or("it sets a variable")?;
            chosen.push((name.into(), value.into()));
        }
        let mut task = match argv.first().map(|program| program.text.as_str()) {
            Some("cd") => self.cd(&argv[1..], shell)?,
            Some("set") if builtins::set(&argv[1..], shell).is_some() => {
                self.may_differ = true;
                builtins::printed("", 0)
            }
            Some("." | "source") if texts(&argv[1..]) == [state::OS_RELEASE] => {
                self.read_os_release(values, shell).ok_or("that file is missing or is not plain")?
            }
            Some("printenv") if !chosen.is_empty() => return Err("it sets a variable".to_owned()),
            _ => match builtins::answer(self.rights, argv, shell) {
                Some(task) => task,
                None => self.program(argv, shell)?,
            },
        };
        if let Task::Program { variables, .. } = &mut task {
            variables.extend(chosen);
        }
        Ok(task)
    }

    fn program(&mut self, argv: &[Argument], shell: &Shell) -> Result<Task, String> {
        let problem = match stage::check(self.rights, argv, shell, &mut self.findings) {
            Ok(checked) => {
                self.reads_found_files |= checked.reads_found_files;
                self.runs_others |= checked.wraps;
                return Ok(checked.task);
            }
            Err(problem) => problem,
        };
        let (words, folder) = (texts(argv), &shell.resolved);
        let rule = owner::allowing(&self.rights.policy.rules, &words).ok_or(problem)?;
        let path = allowed_program(self.rights, words.first().unwrap_or(&""), folder)?;
        self.allowed_by = Some(rule);
        self.runs_others |= risky::runs_others(&words);
        for argument in &argv[1..] {
            self.findings.mention(self.rights, folder, argument);
        }
        let argv = argv.iter().map(|argument| argument.raw.clone()).collect();
        let variables = Machine::select_program_variables(&self.rights.policy.machine.variables);
        Ok(Task::Program {
            path,
            argv,
            variables: variables.into_iter().collect(),
            confinement: Confinement::Unconfined,
        })
    }

    /// Behind a wrapper, any of the finished words may be the program.
    fn note_restrictions(&mut self, words: &[&str]) {
        let rules = &self.rights.policy.rules;
        let wrapped = self.runs_others.then(|| owner::mentioned(rules, &words.join(" ")));
        let found = [self.restricted_by, owner::restricting(rules, words), wrapped.flatten()];
        self.restricted_by = found.into_iter().flatten().max_by_key(|it| it.verdict);
    }

    fn note_uncovered(&mut self, argv: &[Argument], folder: &Path) {
        let words = texts(argv);
        let is_text = matches!(words.first(), Some(&("echo" | "printf")));
        for argument in argv.iter().skip(if is_text { argv.len() } else { 1 }) {
            self.findings.mention(self.rights, folder, argument);
        }
        self.runs_others |= risky::runs_others(&words);
        self.elevates |= words.first().is_some_and(|program| risky::elevates(program));
        self.is_risky |= risky::deletes(&words);
    }
}

fn allowed_program(rights: &Rights, word: &str, folder: &Path) -> Result<PathBuf, String> {
    let path = programs::find(&rights.policy.machine, word, folder);
    let is_meant =
        |path: &PathBuf| word.contains('/') || !programs::is_look_alike(rights, path, folder);
    path.filter(is_meant).ok_or_else(|| "its program is missing, or may be a look-alike".to_owned())
}

fn texts(argv: &[Argument]) -> Vec<&str> {
    argv.iter().map(|argument| argument.text.as_str()).collect()
}
