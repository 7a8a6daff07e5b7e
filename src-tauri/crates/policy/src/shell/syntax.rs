//! Splits text into chains, pipelines, commands and redirections.

use super::word::{self, Word, ends_word};
use super::{Body, Command, Sink, Source, Step, Unknown, When};

/// Longer text is not looked into.
const MAX_RECOGNISED_BYTES: usize = 16 << 10;
const MAX_COMMANDS: usize = 100;
const MAX_DEPTH: usize = 8;

const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "coproc", "{", "}", "!", "[[", "]]",
];
const REDIRECTION: Unknown = "a here-document or a rare redirection";
pub(super) const COMPOUND: Unknown = "a rare kind of loop, test or group";
const MISPLACED: Unknown = "a background job, a function, a <(…) or a misplaced operator";

/// All the steps, or those before the unknown part.
pub(crate) fn parse(text: &str) -> (Vec<Step>, Option<Unknown>) {
    let mut parser = Parser { rest: text, substitutions: Vec::new(), commands: 0, depth: 0 };
    let mut steps = Vec::new();
    let unknown = if text.len() > MAX_RECOGNISED_BYTES {
        Some("more than 16 KiB of text")
    } else if text.contains(|it: char| it.is_ascii_control() && it != '\t' && it != '\n') {
        Some("a control character")
    } else {
        parser.steps(&mut steps, &[""]).err()
    };
    (steps, unknown)
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    /// Those of the command that is being read.
    substitutions: Vec<Vec<Step>>,
    commands: usize,
    depth: usize,
}

impl Parser<'_> {
    pub fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        let after = self.rest.strip_prefix(keyword);
        after.is_some_and(|it| it.bytes().next().is_none_or(ends_word)) && self.take(keyword)
    }

    pub fn take_separator(&mut self) -> bool {
        self.skip_blanks();
        self.take(";") || self.take("\n")
    }

    fn take_end(&mut self, ends: &[&'static str]) -> Option<&'static str> {
        ends.iter().copied().find(|end| match *end {
            "" => self.rest.is_empty(),
            ")" => self.take(end),
            _ => self.take_keyword(end),
        })
    }

    pub fn skip_blanks(&mut self) {
        while self.take(" ") || self.take("\t") || self.take("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.take("\n") {
            self.skip_blanks();
        }
    }

    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Unknown>,
    ) -> Result<T, Unknown> {
        if self.depth == MAX_DEPTH {
            return Err("more than 8 levels of nesting");
        }
        self.depth += 1;
        let found = read(self)?;
        self.depth -= 1;
        Ok(found)
    }

    /// Reads an inner chain and whichever of `ends` comes after it. `""` is the end of the text.
    pub fn chain(&mut self, ends: &[&'static str]) -> Result<(Vec<Step>, &'static str), Unknown> {
        let mut steps = Vec::new();
        let end = self.nested(|parser| parser.steps(&mut steps, ends))?;
        if steps.is_empty() { Err(MISPLACED) } else { Ok((steps, end)) }
    }

    /// Gives its place among those of the command.
    pub fn substitution(&mut self, end: &'static str) -> Result<usize, Unknown> {
        let (steps, _) = self.chain(&[end])?;
        self.substitutions.push(steps);
        Ok(self.substitutions.len() - 1)
    }

    fn steps(
        &mut self,
        steps: &mut Vec<Step>,
        ends: &[&'static str],
    ) -> Result<&'static str, Unknown> {
        let mut when = When::Always;
        loop {
            self.skip_lines();
            if let Some(end) = (when == When::Always).then(|| self.take_end(ends)).flatten() {
                return Ok(end);
            }
            let (onwards, negated) = (self.rest.len(), self.take_keyword("!"));
            let step = Step { when, onwards, negated, commands: self.pipeline()? };
            // Versions of bash differ over whether `!` inverts the failure of that redirection.
            if let [Command { body, input: Some(Source::File(_)), .. }] = step.commands.as_slice()
                && negated
                && *body != Body::Simple
            {
                return Err(REDIRECTION);
            }
            when = if self.take("&&") {
                When::AfterSuccess
            } else if self.take("||") {
                When::AfterFailure
            } else if self.take_separator() || self.rest.is_empty() || self.rest.starts_with(')') {
                When::Always
            } else {
                return Err(MISPLACED);
            };
            steps.push(step);
        }
    }

    fn pipeline(&mut self) -> Result<Vec<Command>, Unknown> {
        let mut commands = Vec::new();
        loop {
            let mut command = self.command(Self::command_parts)?;
            let with_errors = self.take("|&");
            if with_errors {
                command.stderr = command.stdout.or(Some(Sink::Output));
            }
            commands.push(command);
            if !with_errors && (self.rest.starts_with("||") || !self.take("|")) {
                return Ok(commands);
            }
            self.skip_lines();
        }
    }

    /// The command that `fill` reads.
    pub fn command(
        &mut self,
        fill: impl FnOnce(&mut Self, &mut Command) -> Result<(), Unknown>,
    ) -> Result<Command, Unknown> {
        self.commands += 1;
        if self.commands > MAX_COMMANDS {
            return Err("more than 100 commands");
        }
        self.skip_blanks();
        let (start, outer) = (self.rest, std::mem::take(&mut self.substitutions));
        let mut command = Command { number: self.commands, ..Command::default() };
        fill(self, &mut command)?;
        command.source = start[..start.len() - self.rest.len()].trim_end().to_owned();
        command.substitutions = std::mem::replace(&mut self.substitutions, outer);
        // Bash expands from left to right, while here every substitution runs first.
        let sees_earlier = command.has_exit_code()
            || (command.words.len() > 1 && command.words.iter().all(Word::is_assignment));
        if sees_earlier && !command.substitutions.is_empty() {
            return Err("a substitution beside `$?` or a second assignment");
        }
        // Bash assigns even if the input is missing, and expands a loop's list with that input.
        let uses_input_early = match command.body {
            Body::Simple => command.words.iter().all(Word::is_assignment),
            _ => command.input_substitutions.start > 0,
        };
        if uses_input_early && command.has_input() {
            return Err(REDIRECTION);
        }
        Ok(command)
    }

    fn command_parts(&mut self, command: &mut Command) -> Result<(), Unknown> {
        let is_closed = self.compound(command)?;
        loop {
            self.skip_blanks();
            let after_digits = self.rest.trim_start_matches(|it: char| it.is_ascii_digit());
            if after_digits.starts_with(['<', '>']) || self.rest.starts_with("&>") {
                self.redirection(command)?;
            } else if !is_closed && self.rest.bytes().next().is_some_and(|it| !ends_word(it)) {
                command.words.push(self.word()?);
            } else {
                break;
            }
        }
        match (&command.body, command.words.first()) {
            (Body::Simple, None) => Err(MISPLACED),
            (Body::Simple, Some(first)) if is_keyword(&first.source) => Err(COMPOUND),
            _ => Ok(()),
        }
    }

    pub fn word(&mut self) -> Result<Word, Unknown> {
        self.skip_blanks();
        let word = word::read(self)?;
        // Just before a redirection, bash takes `{name}` and digits for a file descriptor.
        let is_descriptor =
            word.source.starts_with('{') || word.source.bytes().all(|it| it.is_ascii_digit());
        if is_descriptor && self.rest.starts_with(['<', '>']) {
            return Err(REDIRECTION);
        }
        if word.source.is_empty() { Err(MISPLACED) } else { Ok(word) }
    }

    fn source(&mut self) -> Result<Source, Unknown> {
        if self.take("<<") {
            return self.word().map(Source::Text);
        }
        if self.take(" <(") {
            return self.substitution(")").map(Source::Output);
        }
        self.word().map(Source::File)
    }

    fn redirection(&mut self, command: &mut Command) -> Result<(), Unknown> {
        if self.take("<") {
            let first_index = self.substitutions.len();
            let earlier = command.input.replace(self.source()?);
            command.input_substitutions = first_index..self.substitutions.len();
            command.input_stderr = command.stderr;
            return earlier.map_or(Ok(()), |_| Err(REDIRECTION));
        }
        let both = self.take("&>");
        let errors_only = !both && self.take("2>");
        if !(both || errors_only || self.take("1>") || self.take(">")) {
            return Err(REDIRECTION);
        }
        let sink = if !both && self.take("&") {
            match self.word()?.source.as_str() {
                "1" => command.stdout.unwrap_or(Sink::Output),
                "2" => command.stderr.unwrap_or(Sink::Errors),
                _ => return Err(REDIRECTION),
            }
        } else {
            self.take(">");
            let target = self.word()?;
            if target.literal().as_deref() != Some("/dev/null") {
                command.outputs.push(target);
            }
            Sink::Null
        };
        if both || errors_only {
            command.stderr = Some(sink);
        }
        if !errors_only {
            command.stdout = Some(sink);
        }
        Ok(())
    }
}

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}
