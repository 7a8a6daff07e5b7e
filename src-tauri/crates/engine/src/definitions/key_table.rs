//! The keys that each kind of object accepts, and the words that people write instead of them.
//!
//! Synonyms, opposites and stems are in the form that `keys::normalize_key` returns.

#[derive(Clone, Copy)]
pub enum ObjectKind {
    Job,
    Action,
    Skill,
    Parameter,
    Step,
}

pub struct Key {
    pub name: &'static str,
    pub synonyms: &'static [&'static str],
    pub opposites: &'static [&'static str],
    /// Any key that contains one of these is a near miss, as in `requireConfirmation`.
    pub stems: &'static [&'static str],
    /// It is optional and changes how the entry runs, so a near miss counts even beside it.
    pub is_option: bool,
    /// What to do instead, for an object that does not accept it. `None` ignores it there.
    pub misplaced_hint: Option<&'static str>,
    /// The kind of its value, or of its value's items.
    pub child_kind: Option<ObjectKind>,
}

impl Key {
    const fn new(name: &'static str, synonyms: &'static [&'static str]) -> Self {
        Self {
            name,
            synonyms,
            opposites: &[],
            stems: &[],
            is_option: false,
            misplaced_hint: None,
            child_kind: None,
        }
    }

    const fn new_option(
        name: &'static str,
        synonyms: &'static [&'static str],
        misplaced_hint: &'static str,
    ) -> Self {
        Self { is_option: true, misplaced_hint: Some(misplaced_hint), ..Self::new(name, synonyms) }
    }
}

const NAME: Key = Key::new("name", &["id"]);
const DESCRIPTION: Key = Key::new("description", &[]);
const TAGS: Key = Key::new("tags", &[]);
pub const TYPE: Key = Key::new("type", &["kind"]);
const SCHEDULE: Key = Key::new("schedule", &["cron", "expression", "when", "every", "interval"]);
const ACTION: Key =
    Key { child_kind: Some(ObjectKind::Action), ..Key::new("action", &["task", "run"]) };
const STEPS: Key = Key {
    child_kind: Some(ObjectKind::Step),
    ..Key::new("steps", &["actions", "commands", "tasks"])
};
const COMMAND: Key = Key::new("command", &["cmd", "run", "script", "exec"]);
const PROMPT: Key = Key::new("prompt", &["query", "text", "message"]);
const SKILL_NAME: Key = Key::new("skillName", &["skill", "name"]);

pub const ENABLED: Key = Key {
    opposites: &[
        "disabled",
        "disable",
        "inactive",
        "paused",
        "pause",
        "suspended",
        "suspend",
        "off",
        "skip",
        "isdisabled",
        "ispaused",
    ],
    stems: &["enable", "disable"],
    ..Key::new_option(
        "enabled",
        &["active", "isactive"],
        "only a job has \"enabled\", beside its \"schedule\"",
    )
};
const TIMEZONE: Key = Key {
    stems: &["timezone"],
    ..Key::new_option(
        "timezone",
        &["tz", "zone", "crontz", "tzname", "utc", "utcoffset"],
        "only a job has \"timezone\", beside its \"schedule\"",
    )
};
const NOTIFY: Key = Key {
    opposites: &["silent", "quiet", "mute", "muted"],
    stems: &["notif"],
    ..Key::new_option(
        "notify",
        &["notification", "notifications", "alert", "announce"],
        "only a job has \"notify\", beside its \"schedule\"",
    )
};
const MISSED: Key = Key {
    stems: &["missed", "misfire", "catchup"],
    ..Key::new_option(
        "missed",
        &["onmiss", "persistent"],
        "only a job has \"missed\", beside its \"schedule\"",
    )
};
const MAX_LATE_HOURS: Key = Key {
    stems: &["maxlate", "maxdelay"],
    ..Key::new_option(
        "maxLateHours",
        &["latehours", "graceperiod"],
        "only a job has \"maxLateHours\", beside its \"schedule\"",
    )
};
pub const CONFIRM_BEFORE_RUN: Key = Key {
    opposites: &["autoapprove", "noconfirm", "skipconfirm", "skipconfirmation", "unattended"],
    stems: &["confirm", "approval", "askbefore"],
    ..Key::new_option(
        "confirmBeforeRun",
        &["confirm", "ask", "askfirst", "approve"],
        "only a skill has \"confirmBeforeRun\", beside its \"steps\"",
    )
};
const CONTINUE_ON_ERROR: Key = Key {
    opposites: &["stoponerror", "failonerror", "abortonerror", "exitonerror", "failfast"],
    stems: &["continueon", "ignoreerror", "ignorefail", "allowfail"],
    ..Key::new_option(
        "continueOnError",
        &["continue", "onerror"],
        "only a skill's step has \"continueOnError\"",
    )
};
const TIMEOUT_MS: Key = Key {
    stems: &["timeout"],
    ..Key::new_option(
        "timeoutMs",
        &["timeout", "timelimit", "maxduration"],
        "\"timeoutMs\" goes beside a \"command\", in milliseconds",
    )
};
const PARAMS: Key = Key::new_option(
    "params",
    &["parameters", "args", "arguments", "inputs", "with", "vars", "variables"],
    "\"params\" goes beside a \"skillName\", and a command's arguments go in its text",
);
const PARAMETERS: Key = Key {
    is_option: true,
    child_kind: Some(ObjectKind::Parameter),
    ..Key::new("parameters", &["params", "args", "arguments", "inputs", "vars", "variables"])
};
const REQUIRED: Key = Key {
    opposites: &["optional"],
    is_option: true,
    ..Key::new("required", &["mandatory", "isrequired"])
};
const DEFAULT: Key =
    Key { is_option: true, ..Key::new("default", &["defaultvalue", "value", "fallback"]) };

// Other schedulers have these. No object accepts them, and ignoring one would change what runs.
const WORKING_DIRECTORY: Key = Key::new_option(
    "cwd",
    &["workdir", "workingdir", "workingdirectory"],
    "start the command with `cd DIRECTORY &&`",
);
const ENVIRONMENT: Key = Key::new_option("env", &[], "set the variables in the command's text");
const DRY_RUN: Key = Key::new_option("dryRun", &[], "there is no dry run");

/// Every key that has a `misplaced_hint`.
pub const OPTIONS: &[Key] = &[
    ENABLED,
    TIMEZONE,
    NOTIFY,
    MISSED,
    MAX_LATE_HOURS,
    CONFIRM_BEFORE_RUN,
    CONTINUE_ON_ERROR,
    TIMEOUT_MS,
    PARAMS,
    WORKING_DIRECTORY,
    ENVIRONMENT,
    DRY_RUN,
];

impl ObjectKind {
    /// `type_name` is the value of the object's `type`.
    pub fn get_keys(self, type_name: Option<&str>) -> &'static [Key] {
        match (self, type_name) {
            (Self::Job, _) => &[
                NAME,
                DESCRIPTION,
                SCHEDULE,
                TIMEZONE,
                ACTION,
                ENABLED,
                NOTIFY,
                MISSED,
                MAX_LATE_HOURS,
            ],
            (Self::Skill, _) => &[NAME, DESCRIPTION, STEPS, PARAMETERS, CONFIRM_BEFORE_RUN, TAGS],
            (Self::Parameter, _) => &[NAME, DESCRIPTION, REQUIRED, DEFAULT],
            (Self::Action, Some("command")) => &[TYPE, COMMAND, TIMEOUT_MS],
            (Self::Action, Some("agent_query")) => &[TYPE, PROMPT],
            (Self::Action, Some("skill")) => &[TYPE, SKILL_NAME, PARAMS],
            (Self::Step, Some("command")) => &[TYPE, COMMAND, TIMEOUT_MS, CONTINUE_ON_ERROR],
            (Self::Step, Some("prompt")) => &[TYPE, PROMPT, CONTINUE_ON_ERROR],
            (Self::Step, Some("skill")) => &[TYPE, SKILL_NAME, PARAMS, CONTINUE_ON_ERROR],
            // Deserialization rejects the `type`.
            (Self::Action | Self::Step, _) => &[TYPE, TIMEOUT_MS, PARAMS, CONTINUE_ON_ERROR],
        }
    }
}
