use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Scratch;
use crate::{MAX_RULES_BYTES, OwnerRules};

const RULES: &str = r#"
[commands]
allow = ["touch *", "mkdir build", "git push *"]
ask = ["git log"]
deny = ["git push", "rm -rf", "curl"]

[paths]
allow = ["~/other"]
ask = ["~/app/data.csv"]
deny = ["$HOME/other/private/**"]
"#;

fn ruled() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.rules = format!("\u{feff}{}", RULES.replace('\n', " \r\n"));
    scratch
}

#[test]
fn the_strictest_rule_wins() {
    ruled().check(
        "runs    touch a b && ls
         runs    mkdir build
         runs    grep curl notes.txt
         runs    write ~/other/a.txt
         runs    read ~/other/private-not/a
         asks    mkdir build more
         asks    touch a; mkdir b
         asks    touch a > b
         asks    touch ~/.ssh/id_ed25519
         runs    touch a && ls *
         asks    git -C . log -1
         asks    cat *.csv
         asks    git commit -m 'drop curl'
         asks    write ~/other/.envrc
         refused git push
         refused read ~/other/private/a
         refused cd ~/other && cat private/a",
    );
}

#[test]
fn a_deny_cannot_be_dodged() {
    for scratch in [ruled().with("TRUSTED_FOLDERS", "~/app"), ruled().with("APPROVALS", "off")] {
        scratch.check(
            r#"refused ls && git push origin
               refused ls | /usr/bin/curl x
               refused c\u'r'l x
               refused {curl,x}
               refused A=b git -C . push
               refused rm -f -v -r x
               refused sudo env rm -fr x
               refused sh -c "cu''rl x"
               refused echo curl x | sh
               refused if true; then curl x; fi
               refused echo $(cat ~/other/private/a)
               refused a=cu; ${a}rl x
               asks    a=cu; ls || a=; ${a}rl x
               asks    $(echo lruc | rev) x
               asks    printf 'cu%s' rl | sh"#,
        );
    }
}

#[test]
fn rules_hold_behind_a_wrapper_that_only_reads() {
    let mut scratch = Scratch::new();
    scratch.rules = "[commands]\ndeny = ['tac']\nask = ['git log', 'wc notes.txt']".to_owned();
    scratch.check(
        "refused timeout 5 ta${x}c notes.txt
         refused ls | xargs t{a,a}c
         refused find . -exec ta$'c' {} +
         asks    timeout 5 git lo${x}g
         asks    timeout 5 wc note?.txt
         asks    ls | xargs wc
         asks    find . -exec wc {} +
         runs    timeout 5 wc data.csv
         runs    ls | xargs cat",
    );
}

#[test]
fn what_a_reader_computes_asks_where_a_shell_would_run_it_unchecked() {
    ruled().check("runs git show $(cat notes.txt)");
    ruled().with("APPROVALS", "off").check("asks git show $(cat notes.txt)");
}

#[test]
fn a_broken_file_names_the_line_and_the_cure() {
    let paths = Scratch::new().machine.paths;
    for (text, expected) in [
        ("[commands]\nalow = []", "line 2: unknown field `alow`"),
        ("[commands]\n\ndeny = \"rm\"", "line 3: invalid type"),
        ("[commands]\nallow = [\n\"a && b\"]", "line 3: \"a && b\" is a chain"),
        ("[commands]\nallow = [\"a;b\"]", "is a chain"),
        ("[commands]\ndeny = [\" \"]", "names no program"),
        ("[paths]\ndeny = [\"taxes\"]", "Start it with / or ~/"),
        ("[paths]\ndeny = [\"~/*.pdf\"]", "has a wildcard"),
        ("[paths]\ndeny = [\"~/a, ~/b\"]", "lists several paths"),
        ("[paths]\ndeny = [\"~/{a,b}\"]", "shell syntax"),
        ("[paths]\ndeny = [\"/home/$USER/a\"]", "shell syntax"),
        (&"#".repeat(MAX_RULES_BYTES + 1), "over 256 KiB"),
    ] {
        let error = OwnerRules::parse(text, &paths).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_mistyped_entry_has_its_intended_meaning() {
    let mut scratch = Scratch::new();
    scratch.rules = "commands.deny = ['git\u{3000}push']\n\
        paths.allow = ['~/OTHER']\n\
        paths.deny = ['～／app／data.csv', '~/APP/Src', '~/App/missing']"
        .to_owned();
    scratch.check(
        "refused git push
         refused read data.csv
         refused read src/main.rs
         refused write missing/a
         runs    read notes.txt
         runs    write ~/other/a.txt",
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_restriction_survives_any_later_damage(damage in r#"[\[\]{}"'=,.#a-c～ \n]{0,30}"#) {
        let paths = deskmate_protocol::Paths::new("/home/a".as_ref(), None, None);
        let intact_text = "[commands]\ndeny = ['curl']\n";
        let intact = OwnerRules::parse(intact_text, &paths).unwrap();
        let recovered = OwnerRules::recover_restrictions(&format!("{intact_text}{damage}"), &paths);
        prop_assert!(!recovered.drops_restriction_of(&intact));
    }
}
