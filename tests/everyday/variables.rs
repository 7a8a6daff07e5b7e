//! A login variable that changes what a program does reaches it, or the command asks.

use deskmate_harness::home::Home;

use crate::furnished::{self, PRIVATE, bash, commands, prepare};
use crate::unasked::{Compare, runs_as_in_bash};

/// Each stand-in prints the variables that its program acts on.
const STAND_INS: &str = r#"mkdir ../bin && cd ../bin
    printf '#!/bin/sh\ncat "$RIPGREP_CONFIG_PATH"' > rg
    printf '#!/bin/sh\necho "$DOCKER_CONFIG $COMPOSE_PROJECT_NAME $NODE_ENV"' > docker
    printf '#!/bin/sh\necho "$NPM_CONFIG_PREFIX $NODE_OPTIONS"' > npm
    printf '#!/bin/sh\necho "$PIP_FORMAT"' > pip
    chmod +x *; echo "export PATH=$PWD:/usr/bin:/bin" > ~/.bash_profile"#;

/// `exports` has a `NAME=value` a line, where `~` stands for the home.
fn create_home(exports: &str) -> Home {
    let mut home = furnished::home();
    prepare(&home, STAND_INS);
    for (name, value) in commands(exports).map(|line| line.split_once('=').unwrap()) {
        let value = value.replace('~', home.path("").to_str().unwrap());
        home = home.with(name, value);
    }
    let path = format!("{}/bin:/usr/bin:/bin", home.root.display());
    home.with("PATH", path)
}

#[track_caller]
fn assert_each_asks(home: &Home, list: &str, expected_reason: &str) {
    let _serve = home.serve();
    for command in commands(list) {
        let explanation = home.json(&["explain", "--json", command]);
        assert_eq!(explanation["decision"], "asks", "{command}: {explanation}");
        let reason = explanation["reason"].as_str().unwrap();
        assert!(reason.contains(expected_reason), "{command}: {reason}");
    }
}

#[test]
fn git_prints_the_users_settings_and_not_the_overrides() {
    let list = "
        cd app && git config core.hooksPath
        cd app && git config -l --show-origin
        cd app && git config --get-regexp 'gpg|fsmonitor|protocol'
        cd app && git rev-parse --git-path hooks";
    let home = create_home("");
    runs_as_in_bash(&home, list, Compare::Output);
    prepare(&home, "cd app && git config core.hooksPath .husky");
    runs_as_in_bash(&home, list, Compare::Output);
}

#[test]
fn harmless_variables_reach_their_programs_with_no_request() {
    let home = create_home(
        "GIT_CONFIG_GLOBAL=~/dotfiles/gitconfig
         GIT_CONFIG_COUNT=1
         GIT_CONFIG_KEY_0=core.abbrev
         GIT_CONFIG_VALUE_0=12
         GIT_DIFF_OPTS=-u0
         GIT_CEILING_DIRECTORIES=~/app/docs
         GIT_EDITOR=vim
         GIT_PAGER=less
         GIT_SSH_COMMAND=ssh -i ~/.ssh/id_ed25519
         GIT_PS1_SHOWDIRTYSTATE=1
         RIPGREP_CONFIG_PATH=~/.ripgreprc
         GREP_COLORS=mt=01;32
         LS_COLORS=di=01;35
         CDPATH=:~/app
         COLUMNS=30
         XZ_DEFAULTS=-T0
         TAR_OPTIONS=--numeric-owner
         KUBECONFIG=~/.kube/work
         DOCKER_CONFIG=~/.config/docker
         DOCKER_BUILDKIT=1
         COMPOSE_PROJECT_NAME=shop
         NODE_ENV=test
         NODE_OPTIONS=--max-old-space-size=4096
         NPM_CONFIG_PREFIX=~/npm
         PIP_FORMAT=freeze",
    );
    home.write("dotfiles/gitconfig", "[user]\nname = Other\n[status]\nshort = true\n");
    home.write(
        ".ripgreprc",
        "# Mine\n--smart-case\n--glob=!.git/*\n--type-add\nweb:*.{html,css}\n",
    );
    home.write("app/compose.yaml", "services:\n  web:\n    image: web:${NODE_ENV:-dev}\n");
    let list = "
        git config user.name
        cd app && git status && git log --oneline && git diff
        timeout 60 git config -l
        rg word
        grep --color=always two notes.txt
        echo notes.txt | xargs grep --color=always two
        ls -C --color=always app
        COLUMNS=200 ls -C app
        tar -tvzf backup.tar.gz
        cd app && docker compose ps
        npm root -g
        pip list";
    runs_as_in_bash(&home, list, Compare::Output);
}

#[test]
#[cfg(target_os = "linux")]
fn ps_and_nproc_get_their_variables() {
    let home = create_home("PS_FORMAT=pid,ppid\nOMP_NUM_THREADS=77");
    runs_as_in_bash(&home, "ps -p 1\nnproc", Compare::Output);
}

#[test]
fn a_variable_that_is_not_known_to_be_harmless_asks_by_name() {
    let rows = [
        ("GIT_DIR=~/app/.git", "git log"),
        ("GIT_TRACE=~/trace", "git -C app status"),
        ("GIT_CONFIG_GLOBAL=gitconfig", "git -C app status"),
        ("RIPGREP_CONFIG_PATH=~/preprocessor", "rg word \n timeout 5 rg word"),
        ("RIPGREP_CONFIG_PATH=~/operand", "rg word"),
        ("GREP_OPTIONS=-r", "grep two notes.txt \n ls | xargs grep two"),
        ("TAR_OPTIONS=--checkpoint-action=exec=id", "tar -tf backup.tar.gz"),
        ("PS_FORMAT=pid,environ", "ps"),
        ("PS_PERSONALITY=bsd", "ps -A"),
        ("POSIXLY_CORRECT=", "ls app -l \n echo text"),
        ("NODE_OPTIONS=--require ./hook.js", "npm ls"),
        ("DOCKER_CONFIG=~/app/docker", "cd app && docker ps"),
        ("COMPOSE_FILE=other.yaml", "cd app && docker compose ps"),
        ("IMAGE_TAG=1", "cd app && docker compose config --images"),
    ];
    let home = create_home("");
    home.write("preprocessor", "--smart-case\n--pre=./tool\n");
    home.write("operand", "-e\nword\n");
    home.write("app/compose.yaml", "services:\n  web:\n    image: web:${IMAGE_TAG:-dev}\n");
    rows.into_iter().fold(home, |home, (export, list)| {
        let (name, value) = export.split_once('=').unwrap();
        let value = value.replace('~', home.path("").to_str().unwrap());
        let mut home = home.with(name, value);
        assert_each_asks(&home, list, name);
        home.variables.remove(std::ffi::OsStr::new(name));
        home
    });
}

#[test]
fn git_settings_from_a_variable_that_run_a_program_ask() {
    let home = create_home("GIT_CONFIG_GLOBAL=~/gitconfig");
    home.write("app/.gitattributes", "*.py filter=tool\n");
    for (config, command) in [
        ("[filter \"tool\"]\nclean = tool", "git -C app status"),
        ("[diff]\nexternal = tool", "git -C app diff"),
        ("[log]\nshowSignature", "git -C app log"),
        ("[format]\npretty = %h %G?", "git -C app log"),
    ] {
        home.write("gitconfig", config);
        assert_each_asks(&home, command, "run a program");
    }
    let pair = "GIT_CONFIG_COUNT=1\nGIT_CONFIG_KEY_0=filter.tool.clean\nGIT_CONFIG_VALUE_0=tool";
    for exports in [pair, "GIT_EXTERNAL_DIFF=tool"] {
        let home = create_home(exports);
        home.write("app/.gitattributes", "*.py filter=tool\n");
        assert_each_asks(&home, "git -C app diff", "run a program");
        runs_as_in_bash(&home, "git -C app log -p", Compare::Output);
    }
}

#[test]
fn what_the_sandbox_or_a_missing_shell_would_change_asks() {
    let home = create_home("GIT_CONFIG_GLOBAL=~/Documents/plan.txt\nCDPATH=~/app")
        .with("BASH_FUNC_du%%", "() { echo mine; }");
    home.write(".npmrc", "prefix = /opt/npm\n");
    let list = "git config user.name \n cd src \n du \n type du \n npm ls -g \n jq -n env.EDITOR";
    assert_each_asks(&home, list, "");
    runs_as_in_bash(&home, "cd logs && ls \n npm ls", Compare::Output);
}

#[test]
fn git_asks_for_a_protected_file_that_the_users_settings_name() {
    let home = create_home("");
    for config in
        ["[include]\npath = Documents/plan.txt", "[core]\nexcludesFile = ~/Documents/plan.txt"]
    {
        home.write(".gitconfig", config);
        assert_each_asks(&home, "git -C app status", "~/Documents");
    }
}

#[test]
fn a_trusted_command_gets_the_variables_and_no_credentials() {
    let home = create_home(&format!(
        "GIT_CONFIG_GLOBAL=~/gitconfig
         GIT_CONFIG_COUNT=2
         GIT_CONFIG_KEY_0=http.extraHeader
         GIT_CONFIG_VALUE_0=Bearer {PRIVATE}
         GIT_CONFIG_KEY_1=user.email
         GIT_CONFIG_VALUE_1=pair@example.com
         RIPGREP_CONFIG_PATH=~/.ripgreprc
         NPM_CONFIG_REGISTRY=https://me:{PRIVATE}@example.com
         npm_config__authToken={PRIVATE}
         HOMEBREW_GITHUB_API_TOKEN={PRIVATE}
         LD_LIBRARY_PATH=~/app/{PRIVATE}"
    ));
    let home = home.trusting("app");
    home.write("gitconfig", "[user]\nname = Other\n");
    home.write(".ripgreprc", "--pre=./tool\n");
    let _serve = home.serve();
    let mut mcp = home.mcp();

    let command = "cd app && git commit -q --allow-empty -m Third && git log -1 --format='%an %ae'";
    assert_eq!(mcp.bash(command).done()["stdout"], "Other pair@example.com\n");
    assert_eq!(mcp.bash("cd app && rg word").done()["stdout"], "--pre=./tool\n");
    // Read from a file, since a result would mask them.
    mcp.bash("cd app && env > variables").done();
    assert!(!home.read("app/variables").contains(PRIVATE));
    assert!(String::from_utf8_lossy(&bash(&home, "env").stdout).contains(PRIVATE));
}
