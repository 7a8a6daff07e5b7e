//! What an operand or a flag's value may be.

use std::ffi::OsStr;
use std::net::Ipv4Addr;

use super::{Depth, Usage, awk, sed};
use crate::places::is_key_name;
use crate::shell::{Argument, wildcard_matches};

/// The parts of a container, an image or a volume that hold no environment and no password.
const CONTAINER_FIELDS: &str = "State NetworkSettings IPAddress Mounts Source Destination Name Id \
    Image Created RestartCount Size Os Architecture RepoTags LogPath Config.Image \
    Config.ExposedPorts Config.Cmd Config.Entrypoint Config.WorkingDir Config.User Config.Hostname \
    Config.Healthcheck Path Args Type RW Gateway HostPort HostIp Output ExitCode RepoDigests \
    ID CreatedAt CreatedSince Mountpoint Driver Scope HostConfig.RestartPolicy HostConfig.Binds \
    HostConfig.PortBindings HostConfig.NetworkMode HostConfig.Memory HostConfig.MemorySwap \
    HostConfig.NanoCpus HostConfig.CpuShares HostConfig.Privileged HostConfig.CapAdd \
    HostConfig.LogConfig.Type";

/// The fields of a journal entry that hold no environment.
const JOURNAL_FIELDS: &str = "MESSAGE MESSAGE_ID PRIORITY SYSLOG_IDENTIFIER SYSLOG_FACILITY UNIT \
    USER_UNIT CONTAINER_NAME _SYSTEMD_UNIT _SYSTEMD_USER_UNIT _PID _UID _GID _COMM _EXE _BOOT_ID \
    _HOSTNAME _TRANSPORT";

/// What Spotlight knows of a file without reading it.
const SPOTLIGHT_FIELDS: &str = "FSSize FSName DisplayName Kind ContentType ContentTypeTree \
    FSContentChangeDate FSCreationDate ContentModificationDate DateAdded LastUsedDate \
    CFBundleIdentifier";

/// Whether `argument` has one of the shapes in `a|b|c`. A path that fits is noted in `usage`.
pub(super) fn fits(shapes: &str, argument: &Argument, usage: &mut Usage) -> bool {
    shapes.split('|').any(|shape| fits_one(shape, argument, usage))
}

fn fits_one(shape: &str, argument: &Argument, usage: &mut Usage) -> bool {
    let text = argument.text.as_str();
    match shape {
        "" | "<text>" => {}
        "<file>" if matches!(text, "-" | "/dev/stdin") => {}
        "<file>" => usage.note(argument, Depth::Contents),
        "<name>" => usage.note(argument, Depth::Names),
        "<revision>" => {
            let path = text.rsplit([':', ')']).next().unwrap_or(text);
            usage.note(&Argument::new(path), Depth::Contents);
            return !picks_keys(path);
        }
        // Only bash's own `test` is sure to know `<` and `>`.
        "<no-dash>" if text.starts_with('-') || text == "<" || text == ">" => return false,
        "<no-dash>" => usage.note(argument, Depth::Names),
        "<folder>" => usage.folder.push(&argument.raw),
        "<number>" => return is_number(text),
        "<negative>" => return text.strip_prefix('-').is_some_and(is_number),
        "<glob>" => return !picks_keys(text),
        "<word>" => return text.chars().all(|it| it.is_alphanumeric() || "@_-.:*".contains(it)),
        "<words>" => {
            return text.split(' ').all(|it| fits_one("<word>", &Argument::new(it), usage));
        }
        // Some programs fetch `host:file`, and some read their options from `@file`.
        "<named-file>" if text == "-" || text.contains(':') || text.starts_with('@') => {
            return false;
        }
        "<named-file>" => usage.note(argument, Depth::Contents),
        "<app-info>" if !is_app_info(text) => return false,
        "<app-info>" => usage.note(argument, Depth::Contents),
        "<service>" => return text != "status" && fits_one("<word>", argument, usage),
        "<socket-or-path>" => return !text.contains(','),
        "<user>" => {}
        "<local>" => return !text.starts_with('+') && names_no_host(text),
        "<address>" => return is_address(text),
        "<socket-filter>" => return is_socket_filter(text),
        // A list with nothing in it selects everything.
        "<no-environment>" if !text.contains(char::is_alphabetic) => return false,
        // systemctl drops a backslash from a name.
        "<no-environment>" if text.contains('\\') => return false,
        "<no-environment>" => {
            let text = text.to_lowercase();
            return !["env", "credential", "inputdata"].iter().any(|part| text.contains(part));
        }
        "<journal-fields>" => {
            return text
                .split(',')
                .all(|name| JOURNAL_FIELDS.split(' ').any(|field| field == name));
        }
        "<container-fields>" => return names_container_fields(text),
        "<spotlight>" => return text.split("&&").all(compares_outward_field),
        "<yq>" if ["load", "eval", "system"].iter().any(|it| text.contains(it)) => return false,
        "<jq>" | "<yq>" if reads_environment(text) => return false,
        "<jq>" => {}
        "<yq>" if text == "e" || text == "ea" => return false,
        // Where a file has this name, yq prints it.
        "<yq>" => usage.note(argument, Depth::Contents),
        "<sed>" => return sed::only_prints(text),
        "<awk>" => return awk::only_prints(text),
        literal => return wildcard_matches(literal, text),
    }
    true
}

/// Whether a name or a pattern such as `**/.env*` singles out files that hold keys.
pub(crate) fn picks_keys(pattern: &str) -> bool {
    let name = pattern.rsplit('/').next().unwrap_or(pattern);
    let is_aimed = name.contains(|it: char| it.is_ascii_alphabetic()) && !name.starts_with('!');
    is_key_name(OsStr::new(name.trim_matches('*')))
        || (is_aimed && wildcard_matches(&name.replace('?', "*"), ".env"))
}

/// Whether a jq or yq filter uses the environment, most of which a checked command lacks.
fn reads_environment(filter: &str) -> bool {
    let is_word = |letter: char| letter.is_alphanumeric() || "_.$\"".contains(letter);
    // `.env` is a field, and `"env"` a string.
    let mut words = filter.split(|letter| !is_word(letter));
    filter.contains("$ENV")
        || words.any(|word| matches!(word.split('.').next(), Some("env" | "strenv" | "envsubst")))
}

/// The `Info.plist` of an installed app, which `defaults` also takes without its ending.
fn is_app_info(path: &str) -> bool {
    (path.starts_with("/Applications/") || path.starts_with("/System/Applications/"))
        && path.trim_end_matches(".plist").ends_with(".app/Contents/Info")
        && !path.contains("..")
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || b",.".contains(&byte))
}

/// A host's name would be looked up, which sends it over the network.
fn names_no_host(text: &str) -> bool {
    let host = text.split_once('@').and_then(|(_, rest)| rest.split(':').next());
    host.is_none_or(|host| host == "localhost" || is_address(host))
}

fn is_address(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

fn is_socket_filter(text: &str) -> bool {
    const WORDS: &str = "state exclude established listening connected all time-wait close-wait \
                         syn-sent sport dport src dst and or not eq ne gt lt = == != ( )";
    let is_service = |word: &str| matches!(word, ":ssh" | ":http" | ":https" | ":domain");
    // After `src` or `dst` even a keyword would be taken for a host, but it carries no data.
    text.split_whitespace().all(|word| {
        WORDS.split(' ').any(|it| it == word)
            || is_service(word)
            || word
                .split(':')
                .all(|it| it.is_empty() || is_address(it) || it.parse::<u16>().is_ok())
    })
}

fn names_container_fields(template: &str) -> bool {
    let is_listed = |path: &str| {
        let rest = |field| path.strip_prefix(field);
        CONTAINER_FIELDS.split(' ').filter_map(rest).any(|it| it.is_empty() || it.starts_with('.'))
    };
    let mut words = template.split(|it: char| !it.is_alphanumeric() && it != '.');
    // With no field, as in `{{json}}`, Podman prints everything.
    template.contains("{{")
        && template.contains('.')
        && !template.contains('$')
        && words.all(|it| !it.contains('.') || it.strip_prefix('.').is_some_and(is_listed))
}

/// Such as `kMDItemFSSize > 1000000`.
fn compares_outward_field(test: &str) -> bool {
    let compare = || {
        let test = test.trim_matches([' ', '(', ')']).strip_prefix("kMDItem")?;
        let (field, rest) = test.split_at(test.find([' ', '=', '<', '>', '!'])?);
        let value = rest.trim_start().strip_prefix(['=', '<', '>', '!'])?;
        let value = value.trim_start_matches(['=', ' ']);
        let is_plain = value.chars().all(|it| it.is_alphanumeric() || "'\"*.-_$(".contains(it));
        Some(is_plain && SPOTLIGHT_FIELDS.split(' ').any(|it| it == field))
    };
    compare().unwrap_or(false)
}
