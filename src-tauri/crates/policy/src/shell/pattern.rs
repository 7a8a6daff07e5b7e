//! Matches one file name against `*`, `?` and `[…]`, without recursion.

use std::ops::RangeInclusive;

use super::Unknown;
use super::word::Letter;

const RARE_SET: Unknown = "a rare kind of [set] in a glob";

#[derive(Debug, PartialEq)]
enum Token {
    Byte(u8),
    Anything,
    /// One character. `?` is the negation of no ranges.
    OneOf {
        ranges: Vec<RangeInclusive<u8>>,
        negated: bool,
    },
}

pub(crate) struct Pattern(Vec<Token>);

impl Pattern {
    /// `None` where the letters are a plain name.
    pub fn parse(mut letters: &[Letter]) -> Result<Option<Self>, Unknown> {
        let mut tokens = Vec::new();
        let after_last_close = letters.iter().rev().take_while(|it| !it.is(b']')).count();
        while let Some((&letter, rest)) = letters.split_first() {
            letters = rest;
            tokens.push(if letter.is(b'*') {
                Token::Anything
            } else if letter.is(b'?') {
                Token::OneOf { ranges: Vec::new(), negated: true }
            } else if letter.is(b'[') && rest.len() > after_last_close + 1 {
                set(&mut letters)?
            } else {
                Token::Byte(letter.byte)
            });
        }
        Ok(tokens.iter().any(|token| !matches!(token, Token::Byte(_))).then_some(Self(tokens)))
    }

    /// Only a written dot matches the one that hides a file.
    pub fn matches_file(&self, name: &[u8], utf8: bool) -> bool {
        let may_be_hidden = self.0.first() == Some(&Token::Byte(b'.'));
        (may_be_hidden || !name.starts_with(b".")) && self.matches(name, utf8)
    }

    fn matches(&self, name: &[u8], utf8: bool) -> bool {
        let width = |at: usize| {
            let first = name[at..].utf8_chunks().next().and_then(|it| it.valid().chars().next());
            first.filter(|_| utf8).map_or(1, char::len_utf8)
        };
        let (mut token, mut at) = (0, 0);
        let mut last_star = None;
        while let Some(byte) = name.get(at) {
            match self.0.get(token) {
                Some(Token::Anything) => last_star = Some((token, at)),
                Some(Token::Byte(wanted)) if wanted == byte => at += 1,
                Some(Token::OneOf { ranges, negated })
                    if ranges.iter().any(|range| range.contains(byte)) != *negated =>
                {
                    at += width(at);
                }
                _ => {
                    let Some((star, from)) = last_star else { return false };
                    (token, at) =
                        (star, from + if name[from].is_ascii() { 1 } else { width(from) });
                    last_star = Some((token, at));
                }
            }
            token += 1;
        }
        self.0[token..].iter().all(|token| *token == Token::Anything)
    }
}

/// Reads a set, up to and with its `]`.
fn set(letters: &mut &[Letter]) -> Result<Token, Unknown> {
    let length = letters.iter().position(|letter| letter.is(b']')).ok_or(RARE_SET)?;
    let negated = letters[0].is(b'!') || letters[0].is(b'^');
    let mut members = &letters[usize::from(negated)..length];
    *letters = &letters[length + 1..];
    if members.is_empty() || members.iter().any(|it| it.byte == b'[' || !it.byte.is_ascii()) {
        return Err(RARE_SET);
    }
    let mut ranges = Vec::new();
    loop {
        let (range, rest) = match members {
            [low, dash, high, rest @ ..] if dash.is(b'-') => (low.byte..=high.byte, rest),
            [only, rest @ ..] => (only.byte..=only.byte, rest),
            [] => return Ok(Token::OneOf { ranges, negated }),
        };
        ranges.push(range);
        members = rest;
    }
}

/// Matches text against a pattern in which only `*` is special.
pub(crate) fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, _)) = pattern.split_once('*') else { return pattern == text };
    if !text.starts_with(prefix) {
        return false;
    }
    let token = |byte| if byte == b'*' { Token::Anything } else { Token::Byte(byte) };
    Pattern(pattern.bytes().map(token).collect()).matches(text.as_bytes(), false)
}
