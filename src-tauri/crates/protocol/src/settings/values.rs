//! Reads one setting as a number, a switch, a folder or a list, and names it when it is bad.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use super::directories::{self, InvalidPath, SEPARATORS, trim_entry};
use super::{AllowedUser, SettingError};
use crate::Paths;

pub struct Values<'a> {
    pub values: &'a BTreeMap<String, String>,
    pub paths: &'a Paths,
}

type Parsed<T> = Result<Option<T>, SettingError>;

impl Values<'_> {
    /// An empty value counts as unset.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn owned(&self, key: &str) -> Option<String> {
        self.text(key).map(str::to_owned)
    }

    fn checked<T>(
        &self,
        key: &'static str,
        expected: &str,
        convert: impl Fn(&str) -> Option<T>,
    ) -> Parsed<T> {
        let Some(value) = self.text(key) else { return Ok(None) };
        let error = || SettingError { key, value: value.to_owned(), expected: expected.to_owned() };
        convert(value).map(Some).ok_or_else(error)
    }

    pub fn parsed<T: FromStr>(&self, key: &'static str, expected: &str) -> Parsed<T> {
        self.checked(key, expected, |value| value.parse().ok())
    }

    pub fn number(&self, key: &'static str, range: RangeInclusive<u64>) -> Parsed<u64> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        self.checked(key, &expected, |value| {
            value.parse().ok().filter(|number| range.contains(number))
        })
    }

    pub fn one_of<T: Copy>(&self, key: &'static str, choices: &[(&str, T)]) -> Parsed<T> {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        self.checked(key, &format!("one of {}", names.join(", ")), |value| {
            choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(value))
                .map(|(_, choice)| *choice)
        })
    }

    pub fn switch(&self, key: &'static str) -> Parsed<bool> {
        self.checked(key, "true or false (or on or off)", |value| {
            match value.to_lowercase().as_str() {
                "true" | "on" | "yes" | "1" => Some(true),
                "false" | "off" | "no" | "0" => Some(false),
                _ => None,
            }
        })
    }

    pub fn folder(&self, key: &'static str) -> Parsed<PathBuf> {
        let parsed = self.text(key).map(|text| directories::parse_path(text, self.paths));
        parsed.transpose().map_err(|invalid| invalid.into_setting_error(key))
    }

    pub fn folders(&self, key: &'static str) -> Result<Vec<PathBuf>, SettingError> {
        directories::parse_list(self.text(key).unwrap_or_default(), self.paths)
            .map_err(|invalid| invalid.into_setting_error(key))
    }

    /// A bare name, such as `zsh`, is left for the `PATH` lookup.
    pub fn parse_program(&self, key: &'static str) -> Parsed<PathBuf> {
        match self.text(key) {
            Some(text) if directories::is_rooted(text) => self.folder(key),
            text => Ok(text.map(PathBuf::from)),
        }
    }

    pub fn allowed_users(&self) -> Result<Vec<AllowedUser>, SettingError> {
        let single = self.parsed::<u64>("ALLOWED_USER_ID", "a numeric Telegram id")?;
        let single = single.filter(|id| *id != 0).map(|id| format!("telegram:{id}"));
        let mut users = Vec::new();
        let list = self.text("ALLOWED_USERS").unwrap_or_default().replace('：', ":");
        for entry in split_users(&list).chain(single.as_deref()) {
            let user = AllowedUser::parse(entry).ok_or_else(|| SettingError {
                key: "ALLOWED_USERS",
                value: entry.to_owned(),
                expected: "a comma-separated list of ids such as telegram:123456789".to_owned(),
            })?;
            if !users.contains(&user) {
                users.push(user);
            }
        }
        Ok(users)
    }
}

impl AllowedUser {
    fn parse(entry: &str) -> Option<Self> {
        let (platform, id) = entry.split_once(':')?;
        let user = Self { platform: platform.trim().to_lowercase(), id: id.trim().to_owned() };
        // A Telegram @username would never match, since messages carry the numeric id.
        let is_valid_id = match user.platform.as_str() {
            "telegram" => user.id == "*" || user.id.parse::<i64>().is_ok(),
            _ => !user.id.is_empty(),
        };
        (!user.platform.is_empty() && is_valid_id).then_some(user)
    }
}

/// Whitespace separates entries only where each word is a whole `platform:id`.
fn split_users(list: &str) -> impl Iterator<Item = &str> {
    list.split(SEPARATORS)
        .flat_map(|entry| match entry.split_whitespace().all(|word| word.contains(':')) {
            true => entry.split_whitespace().collect(),
            false => vec![entry],
        })
        .map(trim_entry)
        .filter(|entry| !entry.is_empty())
}

impl InvalidPath {
    fn into_setting_error(self, key: &'static str) -> SettingError {
        SettingError { key, value: self.entry, expected: self.expected.to_owned() }
    }
}
