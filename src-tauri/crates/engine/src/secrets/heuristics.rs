//! Tells a literal secret from a placeholder, an identifier or a path.

/// Defaults and placeholders. They also occur in ordinary text, which masking them would garble.
const COMMON_VALUES: &str = "pass password passwd secret token apikey api_key postgres postgresql \
    mysql mariadb mongodb redis rabbitmq guest admin root user username test testing development \
    production localhost default required optional disabled enabled undefined string true false \
    none null include same-origin minioadmin";
const PLACEHOLDER_WORDS: [&str; 11] = [
    "changeme",
    "change-me",
    "change_me",
    "your",
    "placeholder",
    "redacted",
    "deskmate:masked",
    "xxxx",
    "****",
    "...",
    "…",
];
/// How the last word of a secret's name ends, as in `GITHUB_TOKEN` or `PGPASSWORD`.
const SECRET_SUFFIXES: [&str; 6] =
    ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
/// `CACHE_KEY` and `TMUX_SESSION` end like this too, so the value must not be a plain word.
const AMBIGUOUS_WORDS: [&str; 6] = ["KEY", "AUTH", "SALT", "COOKIE", "SESSION", "CREDENTIALS"];
/// Words that may follow the one that counts, as in `SECRET_KEY_BASE` or `API_KEY_PROD`.
const QUALIFIERS: &str = "BASE OLD NEW DEV TEST STAGING PROD PRODUCTION LIVE LOCAL B64 BASE64";
/// With one of these words, a name describes a secret without holding it.
const PUBLIC_WORDS: &str = "PUBLIC PUBLISHABLE PATH FILE DIR SOCK URL URI ID NAME TYPE HEADER \
    PREFIX HOST DOMAIN REGION SHA HASH COMMIT VERSION CHECKSUM DIGEST GPG XDG DESKTOP GNOME KDE";

pub fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    value.starts_with(['$', '<', '{', '%', '(', '[', '*', '#', '-', '/', '~', '.', '\\', '`'])
        || ["${", "{{", "$("].iter().any(|expansion| value.contains(expansion))
        || COMMON_VALUES.split(' ').any(|common| common == value)
        || PLACEHOLDER_WORDS.iter().any(|word| value.contains(word))
}

/// A generated password may start with any punctuation, which a placeholder or a path has too.
pub fn is_generated_password(value: &str) -> bool {
    let has_both_cases = value.contains(|character: char| character.is_ascii_uppercase())
        && value.contains(|character: char| character.is_ascii_lowercase());
    match value.starts_with(['/', '~', '.']) {
        true => is_random(value) && !value[1..].contains('.'),
        false => has_both_cases && has_letter_and_digit(value) && !value.starts_with("${"),
    }
}

pub fn has_letter_and_digit(value: &str) -> bool {
    value.contains(|character: char| character.is_ascii_digit())
        && value.contains(|character: char| character.is_ascii_alphabetic())
}

/// Random text changes between letters and digits, or from lower to upper case, at 45% of its
/// characters, and an identifier at under 20%.
pub fn is_random(value: &str) -> bool {
    let is_transition = |[before, after]: &&[u8; 2]| {
        before.is_ascii_alphanumeric()
            && after.is_ascii_alphanumeric()
            && (before.is_ascii_digit() != after.is_ascii_digit()
                || (before.is_ascii_lowercase() && after.is_ascii_uppercase()))
    };
    let transition_count = value.as_bytes().array_windows().filter(is_transition).count();
    value.len() >= 16 && has_letter_and_digit(value) && transition_count * 5 >= value.len()
}

pub fn is_public_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| PUBLIC_WORDS.split(' ').any(|public| public == word))
}

/// Whether a variable's `name` says that `value` is a secret.
pub fn is_secret_assignment(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_qualifier =
        |word: &&str| word.parse::<u32>().is_ok() || QUALIFIERS.split(' ').any(|it| it == *word);
    let mut words = name.rsplit(['_', '-']).skip_while(is_qualifier);
    let (last_word, previous_word) = (words.next().unwrap_or_default(), words.next());
    let is_certain = SECRET_SUFFIXES.iter().any(|suffix| last_word.ends_with(suffix))
        || matches!(
            (previous_word, last_word),
            (_, "PASS" | "PAT")
                | (Some(_), "PWD")
                | (Some("API" | "SECRET" | "ACCESS" | "PRIVATE"), "KEY")
        );
    let is_plain = value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        || value.bytes().all(|byte| byte.is_ascii_digit());
    let is_possible = || {
        AMBIGUOUS_WORDS.iter().any(|word| last_word.ends_with(word))
            && !is_plain
            && !is_public_name(&name)
            && !name.starts_with("GIT_CONFIG_KEY_")
    };
    (is_certain && !name.contains("PUBLIC")) || is_possible()
}
