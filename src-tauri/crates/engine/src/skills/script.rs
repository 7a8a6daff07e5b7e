//! Expands a skill into exactly what would run, before any of it does.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use deskmate_protocol::Paths;

use super::placeholders::{self, Piece, Values};
use super::{Skill, Step, shell};
use crate::definitions::{Catalog, is_misspelling};

const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 10_000;
const MAX_BYTES: usize = 4 << 20;

/// A skill with its nested skills and parameters filled in.
pub struct Script {
    pub name: String,
    /// This skill, or any that it runs, asks for it.
    pub confirm_before_run: bool,
    pub(super) tasks: Vec<Task>,
}

pub(super) struct Task {
    pub work: Work,
    pub continue_on_error: bool,
}

pub(super) enum Work {
    Single(Single),
    Nested(Vec<Task>),
}

pub(super) enum Single {
    Command { text: String, timeout_ms: Option<u64> },
    Prompt(String),
}

impl Single {
    pub fn text(&self) -> &str {
        match self {
            Self::Command { text, .. } | Self::Prompt(text) => text,
        }
    }
}

impl Script {
    pub(super) fn expand(
        catalog: &Catalog<Skill>,
        paths: &Paths,
        name: &str,
        params: &BTreeMap<String, String>,
    ) -> anyhow::Result<Self> {
        let skill = catalog.find(name)?;
        let mut expansion = Expansion {
            catalog,
            paths,
            callers: Vec::new(),
            confirm: false,
            steps: 0,
            bytes: 0,
            given_names: params.keys().map(String::as_str).collect(),
            used_names: BTreeSet::new(),
            omitted_names: BTreeSet::new(),
        };
        let values = params.iter().map(|(name, value)| (name.as_str(), expand_tilde(value, paths)));
        let tasks = expansion.skill(skill, values.collect())?;
        expansion.check_parameter_names()?;
        Ok(Self { name: skill.name.clone(), confirm_before_run: expansion.confirm, tasks })
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.singles()
            .into_iter()
            .filter(|single| matches!(single, Single::Command { .. }))
            .map(Single::text)
    }

    /// Every step, for the card.
    pub fn describe(&self) -> String {
        let line = |(number, single): (u32, &Single)| {
            let kind = if let Single::Prompt(_) = single { "Ask the agent: " } else { "" };
            // Indented, so that a line inside a value cannot pass for the next step.
            format!("{number}. {kind}{}", single.text().replace('\n', "\n   "))
        };
        (1..).zip(self.singles()).map(line).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn singles(&self) -> Vec<&Single> {
        let (mut singles, mut rest) = (Vec::new(), Vec::from_iter(self.tasks.iter().rev()));
        while let Some(task) = rest.pop() {
            match &task.work {
                Work::Single(single) => singles.push(single),
                Work::Nested(tasks) => rest.extend(tasks.iter().rev()),
            }
        }
        singles
    }
}

struct Expansion<'a> {
    catalog: &'a Catalog<Skill>,
    paths: &'a Paths,
    callers: Vec<&'a str>,
    confirm: bool,
    steps: usize,
    bytes: usize,
    /// The parameters that the caller or a `skill` step gave a value.
    given_names: BTreeSet<&'a str>,
    /// The parameters that a skill declared, or a placeholder took the value of.
    used_names: BTreeSet<String>,
    /// The declared parameters that were given no value.
    omitted_names: BTreeSet<&'a str>,
}

impl<'a> Expansion<'a> {
    fn skill(&mut self, skill: &'a Skill, mut values: Values<'a>) -> anyhow::Result<Vec<Task>> {
        let name = skill.name.as_str();
        if let Some(first) = self.callers.iter().position(|caller| *caller == name) {
            let circle = self.callers[first..].join(" → ");
            bail!(
                "Nothing was run, since there is a cycle of skills: {circle} → {name}. Remove one of those steps."
            );
        }
        ensure!(
            self.callers.len() < MAX_DEPTH,
            "The skill {name} is nested past the limit of {MAX_DEPTH} skills. Flatten them."
        );
        self.apply_defaults(skill, &mut values)?;
        self.spend(values.keys().map(|name| name.len() + 1).sum())?;
        self.confirm |= skill.confirm_before_run;
        self.callers.push(name);
        let mut tasks = Vec::new();
        for step in &skill.steps {
            let work = self.step(name, step, &values)?;
            let (Step::Command { continue_on_error, .. }
            | Step::Prompt { continue_on_error, .. }
            | Step::Skill { continue_on_error, .. }) = step;
            tasks.push(Task { work, continue_on_error: *continue_on_error == Some(true) });
        }
        self.callers.pop();
        Ok(tasks)
    }

    fn apply_defaults(&mut self, skill: &'a Skill, values: &mut Values<'a>) -> anyhow::Result<()> {
        let mut missing = Vec::new();
        for parameter in &skill.parameters {
            let name = parameter.name.as_str();
            // Phones capitalise words, and `Env=x` must not quietly leave `env` at its default.
            let declared = |given: &str| skill.parameters.iter().any(|other| other.name == given);
            let capitalised = || {
                values
                    .iter()
                    .find(|(given, _)| given.eq_ignore_ascii_case(name) && !declared(given))
            };
            let given = values.get_key_value(name).or_else(capitalised);
            self.used_names.insert(given.map_or(name, |(given_name, _)| *given_name).to_owned());
            self.omitted_names.extend(given.is_none().then_some(name));
            let given = given.map(|(_, value)| value.clone());
            match given
                .or_else(|| parameter.default.as_deref().map(|text| expand_tilde(text, self.paths)))
            {
                Some(value) => drop(values.insert(name, value)),
                None if parameter.required => missing.push(name),
                None => {}
            }
        }
        let Some(example) = missing.first() else { return Ok(()) };
        let (skill, names) = (&skill.name, missing.join(", "));
        bail!(
            "The skill {skill} lacks a required parameter: {names}. Give it, as in {example}=value."
        )
    }

    /// Undeclared parameters are accepted, but `dset=x` must not leave `dest` at its default.
    fn check_parameter_names(&self) -> anyhow::Result<()> {
        for unused in self.given_names.iter().filter(|name| !self.used_names.contains(**name)) {
            if let Some(expected) =
                self.omitted_names.iter().find(|name| is_misspelling(unused, name))
            {
                bail!(
                    "Nothing was run, since no step uses the parameter {unused:?}. Did you mean {expected:?}?"
                );
            }
        }
        Ok(())
    }

    fn step(&mut self, skill: &str, step: &'a Step, values: &Values<'a>) -> anyhow::Result<Work> {
        self.steps += 1;
        ensure!(
            self.steps <= MAX_STEPS,
            "With its nested skills, this is over the limit of {MAX_STEPS} steps. Split it up."
        );
        Ok(match step {
            Step::Command { command, timeout_ms, .. } => {
                self.spend_on(command, values)?;
                let text = shell::fill(command, values)
                    .with_context(|| format!("The skill {skill} was not run"))?;
                Work::Single(Single::Command {
                    text,
                    timeout_ms: timeout_ms.map(|timeout| timeout.0),
                })
            }
            Step::Prompt { prompt, .. } => Work::Single(Single::Prompt(self.fill(prompt, values)?)),
            Step::Skill { skill_name, params, .. } => {
                let nested = self
                    .catalog
                    .find(skill_name)
                    .with_context(|| format!("The skill {skill} was not run"))?;
                let mut passed = values.clone();
                for (name, template) in params {
                    // Passing on a parameter that was not given leaves it not given.
                    let absent = |(name, after): (&str, &str)| {
                        after.is_empty() && !values.contains_key(name)
                    };
                    if !placeholders::leading(template).is_some_and(absent) {
                        passed
                            .insert(name, expand_tilde(&self.fill(template, values)?, self.paths));
                        self.given_names.insert(name);
                    }
                }
                Work::Nested(self.skill(nested, passed)?)
            }
        })
    }

    fn fill(&mut self, template: &str, values: &Values) -> anyhow::Result<String> {
        self.spend_on(template, values)?;
        Ok(placeholders::fill(template, values))
    }

    fn spend_on(&mut self, template: &str, values: &Values) -> anyhow::Result<()> {
        for piece in placeholders::pieces(template, values) {
            if let Piece::Value { name, .. } = piece {
                self.used_names.insert(name.to_owned());
            }
        }
        self.spend(placeholders::filled_bytes(template, values).max(template.len()))
    }

    fn spend(&mut self, bytes: usize) -> anyhow::Result<()> {
        self.bytes += bytes;
        ensure!(
            self.bytes <= MAX_BYTES,
            "With its parameters filled in, this skill is over the limit of 4 MiB. Pass long text in a file."
        );
        Ok(())
    }
}

/// Values are quoted, so the shell would take a leading `~` literally. CJK keyboards type `～`.
fn expand_tilde(value: &str, paths: &Paths) -> Rc<str> {
    match value.strip_prefix(['~', '～']).filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        Some(rest) => format!("{}{rest}", paths.home.display()).into(),
        None => value.into(),
    }
}
