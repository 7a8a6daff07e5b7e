//! Matches one argv against the rule tables, and says what it would look at.

mod awk;
#[cfg(test)]
mod examples;
mod find;
mod flags;
mod sed;
mod shapes;
mod table;
mod variables;

use std::path::PathBuf;

use flags::Sorted;
pub(crate) use shapes::picks_keys;
use table::Rule;
pub(crate) use table::{Kind, Rules};
pub(crate) use variables::{LoginVariable, Treatment, find_login_variables};

use crate::shell::Argument;

pub(crate) const NO_RULE: &str = "no rule says that it only reads";
pub(crate) const LACKS_VALUE: &str = "has no value after it";

/// Names and sizes are never protected, so most decisions turn on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Names,
    Contents,
}

#[derive(Debug)]
pub(crate) struct Named {
    pub argument: Argument,
    pub depth: Depth,
}

/// What a command that matches a rule does.
#[derive(Debug)]
pub(crate) struct Usage {
    pub kind: Kind,
    /// Where it moves first, as with `git -C`. Its paths start there.
    pub folder: PathBuf,
    pub paths: Vec<Named>,
    /// The programs that it starts in turn.
    pub wrapped: Vec<String>,
    /// Those of them whose arguments it completes as it runs.
    pub fed: Vec<String>,
    /// Whether it opens files whose names it learns only as it runs.
    pub reads_found_files: bool,
    /// The checks beyond the tables that it must pass as well.
    pub guards: Vec<&'static str>,
    /// `NAME=value` pairs to set.
    pub variables: Vec<&'static str>,
    /// The arguments to run in place of those written.
    pub respelt: Option<Vec<Argument>>,
    batch: Option<&'static str>,
    opens_operands: bool,
    takes_only_paths: bool,
}

impl Usage {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            folder: PathBuf::new(),
            paths: Vec::new(),
            wrapped: Vec::new(),
            fed: Vec::new(),
            reads_found_files: false,
            guards: Vec::new(),
            variables: Vec::new(),
            respelt: None,
            batch: None,
            opens_operands: false,
            takes_only_paths: false,
        }
    }

    fn note(&mut self, argument: &Argument, depth: Depth) {
        self.paths.push(Named { argument: argument.clone(), depth });
    }

    fn absorb(&mut self, inner: Self) {
        self.folder.push(inner.folder);
        self.paths.extend(inner.paths);
        self.wrapped.extend(inner.wrapped);
        self.fed.extend(inner.fed);
        self.reads_found_files |= inner.reads_found_files;
        self.guards.extend(inner.guards);
        self.variables.extend(inner.variables);
    }

    fn absorb_batch(&mut self, inner: Self) {
        self.reads_found_files |= inner.opens_operands;
        self.fed.extend(inner.wrapped.iter().cloned());
        self.absorb(inner);
    }
}

impl Rules {
    /// The error completes "It asks, as …".
    pub fn check(&self, program: &str, arguments: &[Argument]) -> Result<Usage, String> {
        match program {
            "find" => find::check(self, arguments),
            _ if program.contains(' ') => Err(NO_RULE.to_owned()),
            _ => self.check_named(program, arguments),
        }
    }

    fn check_named(&self, name: &str, arguments: &[Argument]) -> Result<Usage, String> {
        let rules = self.named(name).ok_or(NO_RULE)?;
        let mut problem = None;
        for rule in rules {
            match self.check_rule(name, *rule, arguments) {
                Ok(usage) => return Ok(usage),
                Err(_) if rule.words("needs").next() == Some("--version") => {}
                Err(error) => problem = Some(error),
            }
        }
        // A rule that leads to subcommands has guards that they must not get around.
        if rules.iter().any(|rule| rule.lines("takes").next() == Some("<subcommand>")) {
            return Err(problem.unwrap_or_default());
        }
        self.check_subcommand(name, arguments)
            .map_err(|error| problem.filter(|_| error == NO_RULE).unwrap_or(error))
    }

    fn check_subcommand(&self, name: &str, arguments: &[Argument]) -> Result<Usage, String> {
        let (first, rest) = arguments.split_first().ok_or(NO_RULE)?;
        match first.text.contains(' ') {
            true => Err(NO_RULE.to_owned()),
            false => self.check_named(&format!("{name} {}", first.text), rest),
        }
    }

    /// A wrapper may not wrap another, which bounds the depth of these checks.
    fn check_wrapped(&self, argv: &[Argument]) -> Result<Usage, String> {
        let (program, arguments) = argv.split_first().ok_or(NO_RULE)?;
        if matches!(program.text.as_str(), "xargs" | "timeout") {
            return Err(NO_RULE.to_owned());
        }
        let mut usage = self.check(&program.text, arguments)?;
        usage.wrapped.push(program.text.clone());
        if usage.respelt.is_some() { Err(NO_RULE.to_owned()) } else { Ok(usage) }
    }

    /// Checks a command that `xargs` adds arguments to, which could be flags. With none, it echoes.
    fn check_fed(
        &self,
        sorted: &Sorted,
        all: &[Argument],
        usage: &mut Usage,
    ) -> Result<(), String> {
        if sorted.rest.is_empty() {
            usage.wrapped.push("echo".to_owned());
            return Ok(());
        }
        let inner = self.check_wrapped(sorted.rest)?;
        match inner.batch {
            Some("any") => {}
            Some("paths") if inner.takes_only_paths && !sorted.has("-I") => {
                usage.respelt = Some([all, &[Argument::new("--")]].concat());
            }
            _ => return Err("what it is fed could make that program write".to_owned()),
        }
        usage.absorb_batch(inner);
        Ok(())
    }

    fn check_rule(&self, name: &str, rule: Rule, arguments: &[Argument]) -> Result<Usage, String> {
        let sorted = flags::sort(rule, arguments)?;
        if let Some(line) = rule.lines("needs").find(|it| !it.split(' ').any(|it| sorted.has(it))) {
            return Err(format!("it is known to only read with one of `{line}`"));
        }
        let mut usage = Usage::new(rule.kind);
        usage.guards.extend(rule.words("guard"));
        usage.variables.extend(rule.words("sets"));
        usage.batch = rule.words("batch").next();
        usage.respelt = respell(rule, &sorted);
        check_values(rule, &sorted, &mut usage)?;
        match rule.lines("takes").next() {
            Some("<subcommand>") => {
                let inner = self.check_subcommand(name, sorted.rest)?;
                usage.kind = inner.kind;
                usage.absorb(inner);
            }
            Some("<command>") => self.check_fed(&sorted, arguments, &mut usage)?,
            Some("<number> <command>") => {
                let inner = self.check_wrapped(sorted.rest.get(1..).unwrap_or_default())?;
                usage.kind = inner.kind;
                usage.absorb(inner);
            }
            _ => {}
        }
        Ok(usage)
    }
}

fn check_values(rule: Rule, sorted: &Sorted, usage: &mut Usage) -> Result<(), String> {
    let replaced = rule.words("instead").any(|flag| sorted.flags.iter().any(|it| it.name == flag));
    let slots: Vec<&str> = rule.words("takes").skip(usize::from(replaced)).collect();
    let repeated = slots.last().and_then(|slot| slot.strip_suffix("..."));
    usage.opens_operands = repeated == Some("<file>");
    usage.takes_only_paths = matches!(slots.as_slice(), ["<file>..." | "<name>..."]);
    let misfit = |it: &Argument| format!("with `{:.80}` it is not known to only read", it.text);
    for (index, operand) in sorted.operands.iter().enumerate() {
        let slot = slots.get(index).map(|slot| slot.trim_end_matches("...")).or(repeated);
        if !slot.is_some_and(|slot| shapes::fits(slot, operand, usage)) {
            return Err(misfit(operand));
        }
    }
    let has_no_paths = usage.paths.is_empty();
    for flag in &sorted.flags {
        if let Some(value) = flag.values.iter().find(|it| !shapes::fits(flag.shape, it, usage)) {
            return Err(misfit(value));
        }
    }
    let reads_here = |when| match when {
        "always" => true,
        "by-default" => has_no_paths,
        flag => has_no_paths && sorted.has(flag),
    };
    if rule.words("here").any(reads_here) {
        usage.note(&Argument::new("."), Depth::Contents);
    }
    Ok(())
}

/// Each flag on its own and under its safer name, if the rule has one for any that is used.
fn respell(rule: Rule, sorted: &Sorted) -> Option<Vec<Argument>> {
    let safer =
        |name: &str| rule.words("spells").find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
    if !sorted.flags.iter().any(|flag| safer(&flag.name).is_some()) {
        return None;
    }
    let flags = sorted.flags.iter().flat_map(|flag| {
        let name = Argument::new(safer(&flag.name).unwrap_or(&flag.name));
        std::iter::once(name).chain(flag.values.iter().cloned())
    });
    Some(flags.chain(sorted.operands.iter().copied().cloned()).collect())
}
