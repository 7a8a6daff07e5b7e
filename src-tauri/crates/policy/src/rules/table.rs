//! Reads the rule tables. `tables/README.md` describes their form.

use std::collections::HashMap;

pub(super) const TABLES: [&str; 9] = [
    include_str!("tables/files.rules"),
    include_str!("tables/text.rules"),
    include_str!("tables/git.rules"),
    include_str!("tables/system.rules"),
    include_str!("tables/network.rules"),
    include_str!("tables/services.rules"),
    include_str!("tables/desktop.rules"),
    include_str!("tables/macos.rules"),
    include_str!("tables/tools.rules"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Opens no file but those it is given.
    Filter,
    /// Opens files of its own choosing, so it never runs without the fence.
    Reader,
    /// Asks the system, which the fence would break.
    Query,
}

/// One paragraph of a table. Its lines are looked at only when its program is named.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rule {
    pub kind: Kind,
    text: &'static str,
}

impl Rule {
    /// The value on each line that starts with `key`.
    pub fn lines(self, key: &'static str) -> impl Iterator<Item = &'static str> {
        let value = move |line: &'static str| line.strip_prefix(key)?.strip_prefix(' ');
        self.text.split('\n').filter_map(value).map(str::trim_ascii)
    }

    pub fn applies_to(self, system: &str) -> bool {
        self.words("system").all(|name| name == system)
    }

    pub fn words(self, key: &'static str) -> impl Iterator<Item = &'static str> {
        self.lines(key).flat_map(str::split_ascii_whitespace)
    }
}

pub(crate) fn all() -> impl Iterator<Item = (Rule, Vec<&'static str>)> {
    let kinds = [(Kind::Filter, "filter"), (Kind::Reader, "reader"), (Kind::Query, "query")];
    TABLES.iter().flat_map(|table| table.split("\n\n")).filter_map(move |text| {
        let heading = text.lines().find(|line| !line.starts_with('#'))?;
        let (kind, key) = kinds.into_iter().find(|(_, key)| heading.starts_with(key))?;
        let rule = Rule { kind, text };
        Some((rule, rule.lines(key).flat_map(|line| line.split(", ")).collect()))
    })
}

/// The rules by program, or by program and subcommand.
pub(crate) struct Rules {
    named: HashMap<&'static str, Vec<Rule>>,
}

impl Rules {
    pub fn load() -> Self {
        Self::load_for(std::env::consts::OS)
    }

    /// `system` is `linux` or `macos`.
    pub fn load_for(system: &str) -> Self {
        let mut named: HashMap<_, Vec<_>> = HashMap::with_capacity(1024);
        for (rule, names) in all().filter(|(rule, _)| rule.applies_to(system)) {
            for name in names {
                named.entry(name).or_default().push(rule);
                for (space, _) in name.match_indices(' ') {
                    named.entry(&name[..space]).or_default();
                }
            }
        }
        Self { named }
    }

    /// Empty for a name that only starts longer ones, as `docker image` does.
    pub fn named(&self, name: &str) -> Option<&[Rule]> {
        self.named.get(name).map(Vec::as_slice)
    }
}
