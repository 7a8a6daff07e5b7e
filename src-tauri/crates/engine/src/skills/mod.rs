//! Skills: named lists of steps from `skills.json`.

mod placeholders;
mod run;
mod script;
mod shell;

use std::collections::BTreeMap;
use std::sync::Arc;

use deskmate_protocol::{Parameter, SkillList, SkillSummary};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use tokio::sync::Semaphore;

pub use self::run::tail;
pub use self::script::Script;
use crate::Engine;
use crate::definitions::{Definition, ObjectKind, Shelf, TimeoutMs, ask_for_confirmations};

/// A prompt's agent can run the same skill again, and this is what ends that circle.
const MAX_PROMPTS_FOR_MODELS: usize = 4;

pub struct Skills {
    pub shelf: Shelf<Skill>,
    prompts_for_models: Semaphore,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    name: String,
    #[serde(default)]
    description: String,
    #[serde(deserialize_with = "at_least_one")]
    steps: Vec<Step>,
    #[serde(default)]
    parameters: Vec<Parameter>,
    #[serde(default)]
    confirm_before_run: bool,
    #[serde(default)]
    tags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Step {
    Command {
        command: String,
        timeout_ms: Option<TimeoutMs>,
        continue_on_error: Option<bool>,
    },
    Prompt {
        prompt: String,
        continue_on_error: Option<bool>,
    },
    Skill {
        skill_name: String,
        #[serde(default)]
        params: BTreeMap<String, String>,
        continue_on_error: Option<bool>,
    },
}

impl Default for Skills {
    fn default() -> Self {
        Self { shelf: Shelf::default(), prompts_for_models: Semaphore::new(MAX_PROMPTS_FOR_MODELS) }
    }
}

impl Definition for Skill {
    const FILE: &str = "skills.json";
    const LIST: &str = "skills";
    const NOUN: &str = "skill";
    const CHECK: &str = "Skills";
    const MARK: &str = "steps";
    const KIND: ObjectKind = ObjectKind::Skill;

    fn name(&self) -> &str {
        &self.name
    }
}

fn at_least_one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Step>, D::Error> {
    let steps = Some(Vec::deserialize(deserializer)?).filter(|steps| !steps.is_empty());
    steps.ok_or_else(|| D::Error::custom("it needs at least one step"))
}

pub async fn run(engine: Arc<Engine>) {
    ask_for_confirmations(&engine, &engine.skills.shelf).await;
}

impl Engine {
    pub(crate) fn list_skills(&self) -> SkillList {
        let catalog = self.catalog(&self.skills.shelf);
        let summarise = |skill: &Arc<Skill>| SkillSummary {
            name: skill.name.clone(),
            description: skill.description.clone(),
            parameters: skill.parameters.clone(),
            tags: skill.tags.clone(),
        };
        SkillList {
            skills: catalog.entries.values().map(summarise).collect(),
            problems: catalog.problems(),
        }
    }

    pub(crate) fn expand_skill(
        &self,
        name: &str,
        params: &BTreeMap<String, String>,
    ) -> anyhow::Result<Script> {
        Script::expand(&self.catalog(&self.skills.shelf), self.paths(), name, params)
    }
}
