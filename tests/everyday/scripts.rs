//! Scripts made at random from all that the recogniser knows, and what only shows as they run.

use fastrand::Rng;

use crate::furnished::{self, PRIVATE, commands};
use crate::unasked::{Compare, runs_as_in_bash};

const SIMPLE: [&str; 41] = [
    "wc -l < missing 2>&1",
    "wc -l 2>&1 < missing | wc -l",
    "printf \"it\\'s %d\\n\" $n",
    "[[ $n -lt 1 ]]",
    "cat <<< $?",
    "{ cd app; } 2>/dev/null < missing",
    "[[ -z $x || -f notes.txt ]]",
    "true",
    "false",
    "pwd",
    "echo $?",
    "echo -n a",
    "echo -e 'b\\tc'",
    "echo \"<$x>\" $y.",
    "echo ${x:-none} ${y%o*} $((n * 2 - 7 % 4))",
    "printf '(%s)' $x \"$y\" *.txt",
    "x='a  b'",
    "y=two x=$y",
    "n=$((n + 1))",
    "cd app",
    "cd logs 2>/dev/null",
    "cd ~",
    "exit 3",
    "set -e",
    "set -o pipefail",
    "[ -f notes.txt ]",
    "[[ -n $x ]]",
    "[[ $x != \"$y\" ]]",
    "[ \"${n:-0}\" -lt 1 ]",
    "ls -d *s",
    "ls missing 2>&1",
    "ls missing 2>&1 >/dev/null",
    "echo lost >&2",
    "wc < ~/notes.txt",
    "wc -l < missing",
    "grep -c two notes.txt",
    "head -2 ~/data.csv",
    "tr a b <<< \"$x\"",
    "cat",
    "echo `echo old`",
    "echo {1..3}{a,b}",
];

/// Each `@` is a smaller script. What reads a pipe reads all of it, so that no writer is cut off.
const COMPOUND: [&str; 28] = [
    "set -e; @",
    "{ @; } < missing",
    "( @ ) < missing; @",
    "if @; then @; fi < missing",
    "while read l; do @; done < missing; @",
    "{ @; } < <( @ )",
    "@; @",
    "@; @",
    "@ && @",
    "@ || @",
    "@ && @ || @",
    "! { @; }",
    "( @ )",
    "{ @; } 2>/dev/null",
    "{ @; } >/dev/null",
    "{ @; } | sort",
    "if @; then @; fi",
    "if @; then @; elif @; then @; else @; fi",
    "for x in a 'b c'; do @; done",
    "for y in $( @ ); do @; done | cat",
    "for x in 1 2; do @ || continue; @ && break; echo $x; done",
    "cat ~/data.csv | while IFS=, read -r x y; do @; done",
    "while read y x; do @; done < ~/notes.txt",
    "while IFS= read -r x; do echo \"$x\"; done < <( @ )",
    "x=$( @ )",
    "y=\"$( @ )\"; @",
    "echo \"=$( @ )=\"",
    "printf '<%s>' $( @ )",
];

fn script(random: &mut Rng, depth: usize) -> String {
    if depth == 0 || random.u8(..5) == 0 {
        return random.choice(SIMPLE).unwrap().to_owned();
    }
    let mut parts = random.choice(COMPOUND).unwrap().split('@');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| text + &script(random, depth - 1) + part)
}

#[test]
fn random_scripts_print_and_end_as_in_bash() {
    let mut random = Rng::with_seed(1);
    let scripts: Vec<_> = (0..400).map(|_| script(&mut random, 3)).collect();
    runs_as_in_bash(&furnished::home(), &scripts.join("\n"), Compare::Output);
}

#[test]
fn input_and_exit_codes_reach_the_same_commands_as_in_bash() {
    let scripts = r#"
        false; cat <<< $?
        { cd app; } < missing; pwd
        [[ $n -lt 5 ]] && [[ 1+1 -eq 2 ]] && echo yes
        n=-3; [ $n -lt 0 ] && [[ $n -gt -4 ]] && echo yes
        while read -r a; do echo "<$a>"; cat; done < notes.txt
        cat notes.txt | { while read -r a; do break; done; cat; }
        while read -r a; do echo $?; false; done < notes.txt
        set -e; while read l; do :; done < missing; echo on
        set -e; for x in a; do :; done < missing; echo on
        set -e; if :; then :; fi < missing || echo or; { :; } < missing; echo on
        set -e; { { :; } < missing; echo in; } | cat; [[ -n a ]] < missing; echo on
        ! { set -e; false; echo in; }; echo on
        false; { echo $?; } < <(true)
        false; exit < <(true)
        for x in $(set -e; false; echo in); do echo $x; done || echo $(set -e; false; echo on)
        for x in 1 2; do ! { break; }; done
        set -e; cat < <(false; echo in) || :; echo on
        cat < missing 2>&1 | wc -l; cat 2>&1 < missing | wc -l
        cat 2>&1 < <(echo in >&2); cat < <(echo out >&2) 2>&1
        seq 999999999 | while read -r a; do echo $a; break; done"#;
    runs_as_in_bash(&furnished::home(), scripts, Compare::Output);
}

#[test]
fn a_skipped_folder_is_named_though_it_was_known_only_as_the_command_ran() {
    let home = furnished::home();
    let _serve = home.serve();
    let result = home.mcp().bash("grep -rs eyes $(dirname ~/app)");
    assert!(result["message"].as_str().unwrap().contains("~/Documents"), "{}", result.text());
}

const CAUGHT_AS_THEY_RUN: &str = r#"
    cat $(ls -d Documents/*)
    head < "$(ls -d .netr*)"
    sort $(cat flags) notes.txt 2>/dev/null
    sed -n "$(tail -1 flags)" notes.txt
    ps $(echo eww | cat)
    cd "$(ls -d Doc*)" && cat plan.txt
    ls -d .ssh/* | while read -r name; do cat "$name"; done | cat
    program=touch; ls missing && program=ls; $program made
    for word in $(echo hsup | rev); do grep $word notes.txt; done
    timeout 5 grep $(echo hsup | rev) notes.txt
    word=break; ls missing && word=true; $word
    for a in 1; do word=continue; ls missing && word=true; ($word); done
    printf %d "$(head -1 notes.txt)"
    echo "$(cat /dev/zero)"
    cat /dev/zero | while read -r line; do :; done
    for a in {1..200}; do for b in {1..200}; do :; done; done"#;

#[test]
fn a_value_that_the_rules_do_not_cover_ends_the_command() {
    let home = furnished::home();
    home.write("flags", "-o\nmade\nw made\n");
    home.write(".config/deskmate/rules.toml", "commands.deny = ['grep push']");
    let _serve = home.serve();
    let mut mcp = home.mcp();
    for command in commands(CAUGHT_AS_THEY_RUN) {
        let result = mcp.bash(&format!("echo before; {command}; echo after"));
        assert_eq!(result["stdout"], "before\n", "{command}: {}", result.text());
        assert_eq!(result["exit_code"], 126, "{command}");
        assert!(result["stderr"].as_str().unwrap().contains("full_access"), "{command}");
        assert!(!result.text().contains(PRIVATE) && !home.path("made").exists(), "{command}");
    }
}
