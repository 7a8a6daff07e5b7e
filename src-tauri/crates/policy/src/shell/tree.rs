//! The shape of a script. Its words stay private: only the policy turns them into arguments.

use std::ops::Range;

use super::{Binding, Word};

/// One pipeline of a chain.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub when: When,
    pub negated: bool,
    pub commands: Vec<Command>,
    /// The length of the text from here to the very end.
    pub(crate) onwards: usize,
}

impl Step {
    pub(super) fn only(when: When, command: Command) -> Self {
        Self { when, negated: false, commands: vec![command], onwards: 0 }
    }
}

/// How a step depends on the exit code before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    AfterSuccess,
    AfterFailure,
}

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    pub body: Body,
    /// Each `$(…)`. They run first, and their outputs complete the words.
    pub substitutions: Vec<Vec<Step>>,
    pub stdout: Option<Sink>,
    pub stderr: Option<Sink>,
    /// Where errors go as its input is opened, since bash redirects from left to right.
    pub input_stderr: Option<Sink>,
    /// The indices of the substitutions that belong to its input.
    pub input_substitutions: Range<usize>,
    /// Tells it from the other commands of its script.
    pub(crate) number: usize,
    pub(crate) source: String,
    /// Those of a simple command, or the list of a `for`.
    pub(crate) words: Vec<Word>,
    pub(crate) input: Option<Source>,
    /// The files that it redirects into.
    pub(crate) outputs: Vec<Word>,
}

impl Command {
    /// Whether the substitution at `index` is a `< <(…)`.
    pub fn is_process_substitution(&self, index: usize) -> bool {
        self.input == Some(Source::Output(index))
    }

    pub fn has_input(&self) -> bool {
        self.input.is_some()
    }

    /// Whether `$?` goes into its words or its input.
    pub(crate) fn has_exit_code(&self) -> bool {
        let input = match &self.input {
            Some(Source::File(word) | Source::Text(word)) => Some(word),
            Some(Source::Output(_)) | None => None,
        };
        self.words.iter().chain(input).any(Word::has_exit_code)
    }
}

#[derive(Debug, Default, PartialEq)]
pub enum Body {
    #[default]
    Simple,
    Group(Vec<Step>),
    Subshell(Vec<Step>),
    /// The tests in `[[ … ]]`.
    Test(Vec<Step>),
    If {
        condition: Vec<Step>,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// `for`, or `while read`.
    Loop(Binding, Vec<Step>),
}

/// Where a redirection sends a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// Where the output went before any redirection.
    Output,
    /// Where the errors went.
    Errors,
    Null,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Source {
    File(Word),
    /// `<<< text`
    Text(Word),
    /// `< <(…)`, by its place among the substitutions.
    Output(usize),
}
