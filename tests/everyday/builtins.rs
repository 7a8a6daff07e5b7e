//! Bash's builtins give what bash gives, or ask.

use fastrand::Rng;

use crate::furnished::{self, bash, commands};
use crate::unasked::{Compare, runs_as_in_bash};

const FORMAT_PIECES: &str = r#"a é - 7 \a \b \e \E \f \n \r \t \v \\ \' \" \? \0 \1 \8 \01 \045 \101 \0101 \400 \x \x4 \x41 \x414 \xg \u00e9 \U000000e9 \c \d \% \ % %% %s %s %5s %-5s %.1s %05s %*s %.*s %b %6b %c %3c %d %d %i %+d %03d %.3d %#d %'d %ld %u %o %#x %X %f %.1f %8.2f %e %g %a %q %Q %(%Y)T %1$s %n %z"#;
const VALUES: [&str; 22] = [
    "",
    "a",
    "é",
    "a b",
    "0",
    "3",
    "12",
    "-4",
    "+5",
    " 6",
    "7 ",
    "010",
    "09",
    "0x1f",
    "'A",
    "2.5",
    "2.675",
    "1e3",
    "99999999999999999999",
    r"a\tb\0101\101\'\x41",
    r"a\cb",
    "--help",
];

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn generate_command(random: &mut Rng) -> String {
    let pieces: Vec<_> = FORMAT_PIECES.split(' ').collect();
    let format: String =
        (0..random.usize(1..4)).map(|_| *random.choice(&pieces).unwrap()).collect();
    let values: Vec<_> =
        (0..random.usize(..3)).map(|_| quote(random.choice(VALUES).unwrap())).collect();
    let starts = ["printf", "printf", "printf --", "printf %b", "echo -e", "echo -ne", "echo -eE"];
    let start = random.choice(starts).unwrap();
    format!("{start} {} {} 2>&1 | od -An -c", quote(&format), values.join(" "))
}

#[test]
fn random_formats_and_escapes_print_as_in_bash_or_ask() {
    let home = furnished::home();
    let _serve = home.serve();
    let (mut mcp, mut random, mut run_count) = (home.mcp(), Rng::with_seed(1), 0);
    for _ in 0..600 {
        let command = format!("set -o pipefail; {}", generate_command(&mut random));
        let result = mcp.bash(&command);
        if result["status"] != "denied" {
            let expected = bash(&home, &command);
            assert_eq!(result["stdout"], *String::from_utf8_lossy(&expected.stdout), "{command}");
            assert_eq!(result["exit_code"], expected.status.code().unwrap(), "{command}");
            run_count += 1;
        }
    }
    assert!(run_count > 300, "only {run_count} commands ran");
}

#[test]
fn common_formats_run() {
    let scripts = r#"
        printf "it\'s\n"
        printf 'a\"b\?\n' surplus 2>&1
        printf '%-6s|%5.2f|%03d|%x%%\n' a 2.675 7 255 b
        printf -- '-%.0s' {1..20}; printf '%*s|\n' 4 ''
        printf '%b\n' 'a\tb\"'; printf '\033[1m\x41\n'
        printf '%d lines\n' "$(wc -l < notes.txt)" "$unset"
        echo -e 'a\.b\x41\0101\101\r'"#;
    runs_as_in_bash(&furnished::home(), scripts, Compare::Output);
}

#[test]
fn what_bash_would_run_differently_asks() {
    let scripts = r#"
        cd //; pwd
        cd //usr; pwd
        ! { :; } < missing; echo $?
        x=1 < missing; echo $x
        for x in $(cat); do echo $x; done < notes.txt
        printf %d word
        printf"#;
    let home = furnished::home();
    let _serve = home.serve();
    let mut mcp = home.mcp();
    for command in commands(scripts) {
        assert_eq!(mcp.bash(command)["status"], "denied", "{command}");
    }
}
