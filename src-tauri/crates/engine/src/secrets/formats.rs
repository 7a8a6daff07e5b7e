//! Finds secrets by their format. Each pattern names the secret as its first group, and has a test
//! of that group, so that hashes, lock files and ordinary code do not match.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::heuristics::{
    has_letter_and_digit, is_generated_password, is_placeholder, is_random, is_secret_assignment,
};

struct Format {
    pattern: &'static str,
    /// Takes the text of the match before the group, and the group.
    is_secret: fn(&str, &str) -> bool,
}

/// Tests and documentation use passwords such as `Password123`.
const FIXTURE_WORDS: [&str; 8] =
    ["password", "secret", "token", "test", "example", "dummy", "fake", "string"];

const FORMATS: [Format; 11] = [
    // Provider tokens, by their documented prefixes.
    Format {
        pattern: r"\b(
            (?: gh[pousr]_ | hf_ | npm_ | gsk_ | r8_ | pplx- | xai- | ntn_ | lin_api_ | sbp_
              | do[opr]_v1_ | shp(?:at|ss|ca|pa)_ ) [A-Za-z0-9]{20,}
          | (?: github_pat_ | gl(?:pat|rt|dt)- | pypi-Ag | dckr_pat_ | GOCSPX- | ya29\. | hvs\.
              | tskey-[a-z]+- | sk-(?:ant|proj|svcacct|admin|or-v1)- | AIza ) [\w-]{20,}
          | (?: [sr]k_(?:live|test)_ | whsec_ | AGE-SECRET-KEY-1 | LTAI ) [A-Za-z0-9]{16,}
          | (?: xox[abeprs] | xapp ) -[0-9][\w-]{9,}
          | A[KS]IA [A-Z0-9]{16} \b
          | SG\. [\w-]{22} \. [\w-]{43}
          | eyJ [\w-]{8,} \.eyJ [\w-]{8,} \. [\w-]{16,}
        )",
        is_secret: |_, value| !value.to_ascii_lowercase().contains("xxxxxxxx"),
    },
    // `sk-` also starts CSS classes and package names.
    Format { pattern: r"\b( sk-[\w-]{20,} )", is_secret: |_, value| is_random(value) },
    // A Telegram bot token, also in the URL of an API call, and the webhooks of Slack and Discord.
    Format {
        pattern: r"(?: [0-9]{8}: | hooks\.slack\.com/services/\w+/\w+/ | /api/webhooks/[0-9]+/ )
            ( [\w-]{24,} )",
        is_secret: |prefix, value| {
            !is_placeholder(value) && (!prefix.ends_with(':') || value.starts_with("AA"))
        },
    },
    Format {
        pattern: r#":// [^\s/:@'"<>]* : ( [^\s/'"<>`]+ ) @ [\w\[]"#,
        is_secret: |prefix, password| {
            !is_placeholder(password) && prefix != format!("://{password}:")
        },
    },
    // A token in the place of the user name.
    Format { pattern: r"https?:// ( [\w-]{20,} ) [:@]", is_secret: |_, value| is_random(value) },
    Format {
        pattern: r"(?i) [?&;] [\w-]* (?: token | key | secret | password | signature | sig )
            = ( [\w%.~+/-]{8,} )",
        is_secret: |prefix, value| {
            let is_ambiguous = prefix[1..].eq_ignore_ascii_case("key=");
            !is_placeholder(value)
                && if is_ambiguous { is_random(value) } else { has_letter_and_digit(value) }
        },
    },
    Format {
        pattern: r#"(?:
            (?: \s- | -- ) [\w.-]* (?i: passw(?:or)?d | token | secret | (?:api|access|secret)-?key )
              [=\x20]
          | \s--(?: pass | requirepass ) [=\x20]
          | \bcurl\x20 (?: [^\n]{0,200}\x20 )? (?: -u | --user ) \x20? ['"]? [^\s:]+ :
          | \b(?: mysql | mariadb )\w* \x20 (?: [^\n]{0,200}\x20 )? -p
          | \bsshpass\x20-p\x20?
        ) ['"]? ( [^\s'"`]{4,} )"#,
        // After a space, the next word of a sentence or a help text is far more likely.
        is_secret: |prefix, value| {
            let is_metavariable = value.bytes().all(|it| it.is_ascii_uppercase() || it == b'_');
            let is_attached = !prefix.trim_end_matches(['\'', '"']).ends_with(' ');
            !is_placeholder(value)
                && !value.contains(['(', '['])
                && (has_letter_and_digit(value) || (is_attached && !is_metavariable))
        },
    },
    Format {
        pattern: r#"(?i) \b (?: bearer | authorization ['"]? \x20? [:=] \x20* ['"]? (?: basic | token ) )
            \x20+ ( [\w.~+/=-]{12,} )"#,
        is_secret: |prefix, value| {
            let is_basic = prefix.to_ascii_lowercase().contains("basic");
            !is_placeholder(value) && (is_basic || has_letter_and_digit(value))
        },
    },
    // A variable as a shell, an environment file, a unit file or `ps` shows it.
    Format {
        pattern: r#"\b [A-Z0-9_]* (?: KEY | TOKEN | SECRET | PASS | _PAT | _PWD ) [A-Z0-9_]*
            = ['"]? ( [^\s'"`;,]{8,} )"#,
        is_secret: |prefix, value| {
            let name = prefix.split('=').next().unwrap_or_default();
            let is_literal = !prefix.ends_with('=') || !value.contains(['.', '_']);
            let is_password = name.contains("PASS") && is_literal;
            is_secret_assignment(name, value)
                && !is_placeholder(value)
                && !value.contains(['(', ')', '[', '{'])
                && (has_letter_and_digit(value) || is_password)
        },
    },
    // A password in YAML, in a quoted literal, in PHP's `define` or in fish's `set`.
    Format {
        pattern: r#"(?im) \b [\w-]* (?: passw(?:or)?d | secret | (?: api | secret ) [_-]? key | token )
            (?: ['"]? \x20* (?: [:=,] | => ) \x20* ['"] | :? \x20+ )
            ( [^\s'"]{8,} ) (?: ['"] | \r?$ )"#,
        is_secret: |prefix, value| {
            let is_constant = !prefix.contains(|character: char| character.is_ascii_lowercase());
            let is_assigned = is_constant || prefix.contains([':', '=']);
            let is_code =
                !prefix.ends_with(['\'', '"']) && value.contains(['(', '<', '[', ',', ';']);
            let lower_value = value.to_ascii_lowercase();
            let is_fixture = FIXTURE_WORDS.iter().any(|word| lower_value.contains(word));
            let is_strong = is_generated_password(value) || is_constant;
            is_assigned
                && is_strong
                && has_letter_and_digit(value)
                && !(is_code || is_fixture || is_placeholder(value) || value.contains("://"))
                && !is_public(prefix)
        },
    },
    // A field of a configuration file, or a constant in code.
    Format {
        pattern: r#"(?i) (?: public[_-]? (?:key)? )?
            (?: (?: api | access | secret | private | license ) [_-]? key | token | secret | passw(?:or)?d )
            \\?['"]? \x20* [:=] \x20* \\?['"]? ( [\w+/=.~-]{16,} )"#,
        is_secret: |prefix, value| {
            let is_version = value.split('.').next().is_some_and(|major| major.len() <= 2);
            is_random(value) && !is_version && !is_public(prefix) && !is_placeholder(value)
        },
    },
];

fn is_public(name: &str) -> bool {
    name.to_ascii_lowercase().contains("public")
}

/// One pass with the set clears most text. Each expression is compiled when it first matches.
static FORMAT_SET: LazyLock<RegexSet> = LazyLock::new(|| {
    let mut builder = RegexSetBuilder::new(FORMATS.iter().map(|format| format.pattern));
    builder.unicode(false).ignore_whitespace(true).build().expect("the patterns are valid")
});
static EXPRESSIONS: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; _];

/// The byte ranges of the secrets in `text`, in no order. None spans lines.
pub fn find_formatted_secrets(text: &[u8]) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for index in FORMAT_SET.matches(text) {
        let format = &FORMATS[index];
        let expression = EXPRESSIONS[index].get_or_init(|| {
            let mut builder = RegexBuilder::new(format.pattern);
            builder.unicode(false).ignore_whitespace(true).build().expect("the pattern is valid")
        });
        for captures in expression.captures_iter(text) {
            let secret = captures.get(1).expect("each pattern has a group");
            let prefix =
                String::from_utf8_lossy(&text[captures.get_match().start()..secret.start()]);
            if (format.is_secret)(&prefix, &String::from_utf8_lossy(secret.as_bytes())) {
                ranges.push(secret.range());
            }
        }
    }
    ranges
}
