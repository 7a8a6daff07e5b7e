//! Runs the examples that every rule carries.

use super::{Rules, Usage, table};
use crate::shell::Argument;
use crate::tests::Scratch;

#[test]
fn every_rule_has_examples_that_hold() {
    let scratch = Scratch::new();
    let mut wrong = Vec::new();
    for (rule, names) in table::all().filter(|(rule, _)| rule.applies_to(std::env::consts::OS)) {
        for expected in ["runs", "asks"] {
            assert!(rule.lines(expected).next().is_some(), "{names:?} has no `{expected}` line");
            for example in rule.lines(expected) {
                if scratch.command(example).outcome() != expected {
                    wrong.push(format!("{example}: {}", scratch.command(example).reason()));
                }
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

/// The examples of a rule for one system, on whichever system runs the test.
#[test]
fn a_rule_for_one_system_has_examples_that_hold_there() {
    for (rule, _) in table::all() {
        let Some(system) = rule.words("system").next() else { continue };
        for expected in ["runs", "asks"] {
            for example in rule.lines(expected) {
                let is_covered = check_on_system(system, example).is_ok();
                assert_eq!(is_covered, expected == "runs", "{system}: {example}");
            }
        }
    }
}

#[test]
fn ps_is_never_given_the_flag_that_may_show_environments() {
    for system in ["linux", "macos"] {
        let arguments = check_on_system(system, "ps 1 -A -ef").unwrap().respelt.unwrap();
        let texts: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        assert_eq!(texts, ["-A", "-A", "-f", "1"], "{system}");
    }
}

fn check_on_system(system: &str, command: &str) -> Result<Usage, String> {
    let argv: Vec<_> = command.split(' ').map(Argument::new).collect();
    Rules::load_for(system).check(&argv[0].text, &argv[1..])
}

#[test]
fn every_line_and_shape_is_one_that_is_read() {
    const KEYS: &str = "# filter reader query flags takes instead needs here batch style sets \
                        spells guard system runs asks";
    let known = [include_str!("shapes.rs"), include_str!("mod.rs")].concat();
    for line in table::TABLES.iter().flat_map(|table| table.lines()).filter(|it| !it.is_empty()) {
        let key = line.split(' ').next().unwrap();
        assert!(KEYS.split(' ').any(|it| it == key), "{line}");
        let shapes = line.split('<').skip(1).filter_map(|rest| rest.split_once('>'));
        for (shape, _) in shapes.filter(|_| key == "flags" || key == "takes") {
            assert!(known.contains(&format!("<{shape}>")), "{line}");
        }
    }
}

/// Were such a flag a switch, its value would be a file that nobody had judged.
#[test]
fn a_filter_does_not_work_without_the_value_of_a_flag() {
    let scratch = Scratch::new();
    let mut wrong = Vec::new();
    for (rule, names) in table::all().filter(|(rule, _)| rule.kind == table::Kind::Filter) {
        let short = rule.words("flags").filter(|it| !it.starts_with("--"));
        for letter in short.filter_map(|it| it[1..].strip_suffix('=')).flat_map(str::chars) {
            for name in names.iter().filter(|name| **name != "echo") {
                let script = format!("{name} -{letter} >/dev/null && echo worked");
                wrong.extend((!scratch.bash(&script).is_empty()).then_some(script));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
