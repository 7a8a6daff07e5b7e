//! Walks a script before it runs, to learn whether it must ask. Every branch is entered, and a
//! stand-in takes the place of what programs will print.

use std::path::PathBuf;

use super::review::Review;
use crate::{Binding, Body, Command, Leave, Shell, Stage, Step, Task, When};

/// A number, since that also passes for a name, a word or a path.
pub(super) const STAND_IN: &str = "54321";
/// After this many commands, a loop is rehearsed with its first item only.
const MAX_REHEARSED: usize = 200;

pub(super) struct Rehearsal<'a> {
    /// As the script starts.
    pub shell: Shell,
    /// The resolved folder after any leading `cd`, and the text from there on.
    pub start: (PathBuf, &'a str),
    /// By the number of their command.
    pub stages: Vec<(usize, Stage)>,
    /// Each command that no rule covers, with the reason.
    pub uncovered: Vec<String>,
}

impl<'a> Rehearsal<'a> {
    pub fn of(review: &mut Review, steps: &[Step], text: &'a str) -> Self {
        let mut shell = Shell::new(review.rights.context.folder);
        let start = (shell.resolved.clone(), text);
        let mut all =
            Self { shell: shell.clone(), start, stages: Vec::new(), uncovered: Vec::new() };
        let mut walk = Walk { review, all: &mut all, commands: 0, loops: 0, in_loop: false };
        let (mut succeeded, mut is_leading) = (Some(true), true);
        for (index, step) in steps.iter().enumerate() {
            succeeded = walk.step(step, &mut shell, succeeded, true);
            let next = steps.get(index + 1);
            is_leading &= is_cd(step)
                && succeeded == Some(true)
                && next.is_none_or(|next| next.when != When::AfterFailure);
            if is_leading {
                let onwards = &text[text.len() - next.map_or(0, |next| next.onwards)..];
                walk.all.start = (shell.resolved.clone(), onwards);
            }
        }
        all
    }
}

struct Walk<'w, 'r, 'a> {
    review: &'w mut Review<'r>,
    all: &'w mut Rehearsal<'a>,
    commands: usize,
    /// How many loops lie around the command.
    loops: usize,
    /// Whether `break` would have a loop to leave.
    in_loop: bool,
}

impl Walk<'_, '_, '_> {
    fn chain(&mut self, steps: &[Step], shell: &mut Shell, is_sure: bool) {
        steps.iter().fold(None, |succeeded, step| self.step(step, shell, succeeded, is_sure));
    }

    fn apart<T>(&mut self, shell: &Shell, walk: impl FnOnce(&mut Self, &mut Shell) -> T) -> T {
        let in_loop = std::mem::take(&mut self.in_loop);
        let result = walk(self, &mut shell.clone());
        self.in_loop = in_loop;
        result
    }

    /// Takes and gives whether the last step succeeded, where that is known before it runs.
    fn step(
        &mut self,
        step: &Step,
        shell: &mut Shell,
        succeeded: Option<bool>,
        is_sure: bool,
    ) -> Option<bool> {
        let runs = match step.when {
            When::Always => Some(true),
            When::AfterSuccess => succeeded,
            When::AfterFailure => succeeded.map(|succeeded| !succeeded),
        };
        let [only] = step.commands.as_slice() else {
            for command in &step.commands {
                self.apart(shell, |walk, shell| walk.command(command, shell, true));
            }
            return succeeded.filter(|_| runs == Some(false));
        };
        if runs == Some(false) {
            self.command(only, &mut shell.clone(), true);
            return succeeded;
        }
        let ended = self.command(only, shell, is_sure && runs.is_some());
        runs.and(ended).map(|succeeded| succeeded != step.negated)
    }

    /// `is_sure` is whether it runs whenever the commands after it do.
    fn command(&mut self, command: &Command, shell: &mut Shell, is_sure: bool) -> Option<bool> {
        self.commands += 1;
        let outputs: Vec<_> =
            command.substitutions.iter().map(|it| self.output(it, shell)).collect();
        let (folder, has_exit_code) = (shell.folder.clone(), command.has_exit_code());
        let is_echo = command.words.first().is_some_and(|it| it.source == "echo");
        self.review.computes |= has_exit_code && !is_echo;
        self.review.findings.are_found = self.loops > 0;
        let stage = self.review.stage(command, shell, &outputs).and_then(|it| self.admit(it));
        self.review.may_differ |= has_exit_code || (!is_sure && shell.folder != folder);
        let (mut items, mut succeeded) = (Vec::new(), None);
        match stage {
            Ok(stage) => {
                match &stage.task {
                    Task::Known { exit_code, .. } => succeeded = Some(*exit_code == 0),
                    Task::Enter { items: listed } => items.clone_from(listed),
                    Task::Program { .. } | Task::Leave(..) => {}
                }
                self.all.stages.push((command.number, stage));
            }
            Err(problem) => {
                let problem = problem.replace(STAND_IN, "$(…)");
                let line = format!("`{}`: {problem}", abridged(&command.source));
                if !self.all.uncovered.contains(&line) {
                    self.all.uncovered.push(line);
                }
            }
        }
        // A body whose input is missing is never entered.
        self.body(&command.body, items, shell, is_sure && succeeded.is_none());
        succeeded.filter(|_| !self.review.computes)
    }

    fn admit(&mut self, stage: Stage) -> Result<Stage, String> {
        match stage.task {
            Task::Leave(Leave::Break | Leave::Continue, _) if !self.in_loop => {
                Err("it has no loop to leave".to_owned())
            }
            _ => Ok(stage),
        }
    }

    fn body(&mut self, body: &Body, items: Vec<Vec<u8>>, shell: &mut Shell, is_sure: bool) {
        match body {
            Body::Simple => {}
            Body::Group(steps) | Body::Test(steps) => self.chain(steps, shell, is_sure),
            Body::Subshell(steps) => {
                self.apart(shell, |walk, shell| walk.chain(steps, shell, true))
            }
            Body::If { condition, then, otherwise } => {
                self.chain(condition, shell, is_sure);
                self.chain(then, shell, false);
                self.chain(otherwise, shell, false);
            }
            Body::Loop(binding, steps) => self.passes(binding, items, steps, shell),
        }
    }

    fn passes(
        &mut self,
        binding: &Binding,
        items: Vec<Vec<u8>>,
        steps: &[Step],
        shell: &mut Shell,
    ) {
        self.review.may_differ = true;
        // A `break` could leave the variable with a value that slips past a deny rule.
        self.review.computes |= !self.review.rights.policy.rules.commands.is_empty();
        let in_loop = std::mem::replace(&mut self.in_loop, true);
        self.loops += 1;
        if items.is_empty() {
            self.review.computes = true;
            binding.names.iter().for_each(|name| shell.set(name, STAND_IN.into()));
            self.chain(steps, shell, false);
        }
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 && self.commands > MAX_REHEARSED {
                self.review.computes = true;
                break;
            }
            binding.names.iter().for_each(|name| shell.set(name, item.clone()));
            self.chain(steps, shell, false);
        }
        self.loops -= 1;
        self.in_loop = in_loop;
    }

    /// What a substitution prints, if that is known, as for `$(pwd)`.
    fn output(&mut self, steps: &[Step], shell: &Shell) -> Vec<u8> {
        self.review.may_differ = true;
        let before = self.all.stages.len();
        self.apart(shell, |walk, shell| walk.chain(steps, shell, true));
        let is_plain = matches!(steps, [step] if matches!(step.commands.as_slice(), [only]
            if only.stdout.is_none() && !only.has_exit_code()));
        match &self.all.stages[before..] {
            [(_, Stage { task: Task::Known { stdout, exit_code: 0, .. }, .. })] if is_plain => {
                stdout.clone()
            }
            _ => {
                self.review.computes = true;
                STAND_IN.into()
            }
        }
    }
}

fn is_cd(step: &Step) -> bool {
    matches!(step.commands.as_slice(), [only] if only.body == Body::Simple
        && only.words[0].source == "cd" && only.substitutions.is_empty() && !step.negated)
}

/// The card shows the whole command, so its reason need only point at the part.
pub(super) fn abridged(source: &str) -> String {
    match source.char_indices().nth(80) {
        Some((end, _)) => format!("{}…", &source[..end]),
        None => source.to_owned(),
    }
}
