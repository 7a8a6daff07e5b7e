//! Lists the paths that `xargs` could pass on, from all of its input.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use memchr::memmem;

use super::Invocation;

/// Splits `input` in every way that `xargs` might, since a surplus candidate costs only a `stat`.
pub fn list_candidate_paths(xargs: Invocation, input: &[u8]) -> HashSet<OsString> {
    let delimiter = xargs.get_flag_value("-d").or_else(|| xargs.get_flag_value("--delimiter"));
    let delimiter = delimiter.map(|value| match value {
        br"\t" | br"=\t" => b'\t',
        _ => value.last().copied().filter(|_| !value.contains(&b'\\')).unwrap_or(b'\n'),
    });
    let mut items: HashSet<Vec<u8>> = HashSet::new();
    if let Some(separator) = input.contains(&0).then_some(0).or(delimiter) {
        items.extend(input.split(|byte| *byte == separator).map(<[u8]>::to_vec));
    }
    for line in input.split(|byte| matches!(byte, b'\n' | 0)) {
        items.extend(split_words(line, b" \t"));
        // With `-I`, blanks separate nothing.
        items.extend(split_words(line.trim_ascii_start(), b""));
    }
    items.remove(&Vec::new());
    if let Some(placeholder) = xargs.get_flag_value("-I") {
        let templates = xargs.arguments.iter().map(|argument| argument.as_bytes());
        let templates = templates.filter(|word| memmem::find(word, placeholder).is_some());
        let templates: HashSet<&[u8]> = templates.collect();
        let fill = |item: Vec<u8>| {
            Vec::from_iter(templates.iter().map(|word| replace_all(word, placeholder, &item)))
        };
        items = items.into_iter().flat_map(fill).collect();
    }
    items.into_iter().map(OsString::from_vec).collect()
}

/// Removes quotes and backslashes as `xargs` does.
fn split_words(line: &[u8], separators: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = line.iter().copied();
    while let Some(byte) = bytes.next() {
        match (open_quote, byte) {
            (Some(quote), _) if quote == byte => open_quote = None,
            (None, b'\'' | b'"') => open_quote = Some(byte),
            (None, b'\\') => word.extend(bytes.next()),
            (None, _) if separators.contains(&byte) => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.push(word);
    words
}

fn replace_all(text: &[u8], pattern: &[u8], replacement: &[u8]) -> Vec<u8> {
    let (mut result, mut start) = (Vec::new(), 0);
    for index in memmem::find_iter(text, pattern) {
        result.extend(text[start..index].iter().chain(replacement));
        start = index + pattern.len();
    }
    result.extend(&text[start..]);
    result
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_argument_of_the_real_xargs_is_a_candidate(
            input in r#"([ab.]{1,3}|'a b'|"b "|\\[ ']| |\t|\n){1,12}"#,
            flags in prop::sample::select(vec!["", "-0", "-I{}"]),
        ) {
            let template = if flags == "-I{}" { "{}/x" } else { "" };
            let argv = format!(r"xargs {flags} printf %s\0 {template}");
            let argv: Vec<OsString> = argv.split_whitespace().map(Into::into).collect();
            let input = if flags == "-0" { format!("{input}\0") } else { input };
            let mut xargs = Command::new("xargs");
            xargs.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = xargs.spawn().unwrap();
            child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
            let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
            let candidates = list_candidate_paths(Invocation::new(&argv), input.as_bytes());
            for argument in printed.split('\0').filter(|argument| !argument.is_empty()) {
                prop_assert!(candidates.contains(&OsString::from(argument)), "{argument:?}");
            }
        }
    }
}
