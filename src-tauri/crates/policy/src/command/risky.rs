//! The programs for which approving the text once says too little about the next time.

use super::owner::{loose_words, unquoted};

/// They run whatever their arguments, their input or a file tells them to.
const RUNS_OTHERS: &str = "sh bash zsh dash ksh fish csh tcsh nu pwsh powershell cmd busybox \
    python pypy ipython node nodejs deno bun tsx ts-node ruby irb perl php lua luajit tclsh \
    rscript julia java jshell osascript expect awk gawk mawk sed sqlite psql mysql vi vim nvim emacs \
    ed npx pnpx bunx uvx pipx eval exec source . command builtin trap alias env xargs find fd \
    parallel nohup nice ionice timeout time watch setsid stdbuf flock chroot nsenter unshare strace \
    gdb script screen tmux ssh at systemd-run caffeinate arch xcrun open xdg-open wsl";

/// They send keys, clicks or messages to another program, so the effect depends on what has the
/// focus. These names are distinctive enough to count anywhere in a command, as behind `xvfb-run`.
const INPUT_PROGRAMS: &str = "xdotool ydotool kdotool dotool dotoolc wtype wlrctl xte xvkbd xdo \
    xmacroplay cnee wmctrl evemu-event evemu-play input-emulator vncdo vncdotool osascript cliclick \
    sendkeys nircmd autohotkey dbus-send gdbus qdbus qdbus-qt busctl swaymsg i3-msg hyprctl";

/// As `INPUT_PROGRAMS`, but the names are also common words, so they count only as the program.
const AMBIGUOUS_INPUT_PROGRAMS: &str =
    "zellij byobu kitty kitten wezterm keyd skhd hs shortcuts automator peekaboo emacsclient";

/// Subcommands that send input, as in `virsh send-key`.
const INPUT_SUBCOMMANDS: &str =
    "send-key send-keys send-text sendkey keyevent keyboardputstring keyboardputscancode";

const ELEVATES: &str = "sudo sudoedit doas su pkexec run runuser";

const DELETES: &str = "rm rmdir unlink shred srm trash trash-put truncate dd mkfs wipefs";

/// Subcommands and flags that delete, as in `git clean` and `docker system prune`.
const DELETING_WORDS: &str = "rm rmi remove delete del prune purge clean drop clear destroy erase \
    uninstall autoremove reset restore down -delete --delete --remove --prune --force -D";

/// Subcommands that run a command of the caller's choosing.
const RUNNING_WORDS: &str = "exec dlx x -c";
const RUNS_WITH_RUN: &str = "uv poetry pipenv conda docker podman go";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

/// `/usr/bin/Python3.12` is `python`.
fn family(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or(program).to_lowercase();
    let stem = name.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(&name);
    stem.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned()
}

pub(super) fn elevates(program: &str) -> bool {
    lists(ELEVATES, &family(program))
}

pub(super) fn runs_others(argv: &[&str]) -> bool {
    let Some((program, arguments)) = argv.split_first() else { return false };
    let runs = |word: &&str| {
        lists(RUNNING_WORDS, word) || (*word == "run" && lists(RUNS_WITH_RUN, &family(program)))
    };
    elevates(program)
        || lists(RUNS_OTHERS, &family(program))
        || arguments.iter().take(2).any(runs)
        || sends_input(program, arguments)
}

/// Input to a terminal or a launcher runs any command.
fn sends_input(program: &str, arguments: &[&str]) -> bool {
    let name = family(program);
    lists(INPUT_PROGRAMS, &name)
        || lists(AMBIGUOUS_INPUT_PROGRAMS, &name)
        || (name == "adb" && arguments.contains(&"shell"))
        || arguments.iter().any(|argument| lists(INPUT_SUBCOMMANDS, argument))
}

/// Whether any word of the command `text` names a program that sends input.
pub fn mentions_input_program(text: &str) -> bool {
    loose_words(&unquoted(text)).any(|word| lists(INPUT_PROGRAMS, &family(word)))
}

pub(super) fn deletes(argv: &[&str]) -> bool {
    let Some((program, arguments)) = argv.split_first() else { return false };
    let deleting = |word: &&str| {
        lists(DELETING_WORDS, word)
            || word.starts_with("--delete-")
            || (*program == "git" && *word == "-d")
    };
    lists(DELETES, &family(program)) || arguments.iter().any(deleting)
}
