use super::Scratch;
use crate::{Access, Decision, Grant, Plan};

#[test]
fn always_covers_one_command_in_one_folder() {
    let mut scratch = Scratch::new();
    let question = scratch.command("cd src && git status && make build").question();
    assert_eq!(question.reason, "`make build`: no rule says that it only reads.");
    let command = "git status && make build".to_owned();
    assert_eq!(question.always, Some(Grant::Always { command, folder: scratch.path("app/src") }));
    scratch.grants.extend(question.always);
    scratch.check(
        "full cd ~/app/src; git status && make build
         asks git status && make build
         asks cd src || git status && make build
         asks cd src && git status && make build install
         asks cd src && git status && make build; touch x",
    );
    scratch.client_shell = Some("/tmp/other-shell");
    scratch.check("runs ls \n asks cd src && git status && make build");
}

#[test]
fn always_is_not_offered_where_the_text_says_too_little() {
    let scratch = Scratch::new();
    let commands = "bash x.sh, /usr/bin/python3.12 x.py, node x.js, sudo make, ls && rm -r tmp, \
        git clean -fd, git branch -D old, find . -delete, env make, ls | xargs touch, npx tool, \
        uv run x.py, docker exec web sh, make $(cat x), make > log, A=b make, cat .env, \
        cp x ~/.bashrc, rsync -a --delete a b, xdotool key Return, ydotool type a, wtype a, \
        osascript a.scpt, cliclick c:., xte 'key Return', tmux send-keys ls Enter, dbus-send a, \
        gdbus call a, /usr/bin/xdo{t,}ool key a, xvfb-run xdotool key a, make && wtype a, \
        virsh send-key vm KEY_A, adb shell input tap 1 1, kitty @ send-text ls";
    for command in commands.split(", ") {
        assert_eq!(scratch.command(command).question().always, None, "{command}");
    }
}

#[test]
fn trust_names_the_git_root_or_the_folder_but_never_home() {
    let scratch = Scratch::new();
    let for_file = |path| scratch.file(path, Access::Write).question().trust;
    let for_command = |text| scratch.command(text).question().trust;
    assert_eq!(for_file("src/new/a.rs"), Some(scratch.path("app")));
    assert_eq!(for_command("cd src && make"), Some(scratch.path("app")));
    assert_eq!(for_command("cd ~/other && for x in 1; do make; done"), Some(scratch.path("other")));
    scratch.write(".git/config", "");
    assert_eq!(for_file("~/Documents/work/a.txt"), Some(scratch.path("Documents/work")));
    for offer in [for_file("~/a.txt"), for_file("~/.ssh/a"), for_file(".git/hooks/a")] {
        assert_eq!(offer, None);
    }
    assert_eq!(scratch.file("~/Documents/work/a.txt", Access::Read).question().trust, None);
    assert_eq!(for_command("cd ~/Documents/work && cat a.txt"), None);
    for text in ["cd && make", "cd / && make", "cd ~/.ssh && make", "sudo make"] {
        assert_eq!(for_command(text), None, "{text}");
    }
}

#[test]
fn a_trusted_folder_frees_all_but_keys_and_what_runs_later() {
    let mut scratch = Scratch::new().with("TRUSTED_FOLDERS", "~/Documents/work");
    scratch.grants.push(Grant::Trust { folder: scratch.path("app") });
    scratch.link("app/out", "../other");
    scratch.link(".zshrc", "app/zshrc");
    scratch.install("app/bin/tool");
    std::fs::hard_link(scratch.path("other/a.txt"), scratch.path("app/twin")).unwrap();
    std::fs::hard_link(scratch.path("app/src/main.rs"), scratch.path("app/main.rs")).unwrap();
    std::fs::hard_link(scratch.path("app/.git/config"), scratch.path("app/config")).unwrap();
    scratch.check(
        "runs     write src/new.rs
         runs     write src/main.rs
         runs     write ~/Documents/work/a.txt
         runs     cat ~/Documents/work/a.txt
         confined npm test 2>&1 | tail
         confined echo $(date) > log
         confined echo .env >> .gitignore
         confined cd ~/Documents/work && make
         asks     cd ~/other && make
         asks     cd out && make
         asks     cat .env; make
         asks     cp ~/Documents/plan.txt .
         asks     sudo make
         asks     read ~/Documents/plan.txt
         asks     write out/a.txt
         asks     write twin
         asks     write config
         asks     write .env
         asks     write zshrc
         asks     write bin/ls
         asks     write .git/hooks/pre-commit
         asks     write src/.claude/settings.json
         asks     write skills.json
         asks     write ~/.config/deskmate/rules.toml",
    );
    let Decision::Run { how: Plan::Trusted { folder, fence }, .. } = scratch.command("make") else {
        panic!()
    };
    assert_eq!(folder, scratch.path("app"));
    for name in ["app/.git/hooks", "app/.git/config", "app/zshrc", "app/bin"] {
        assert!(fence.read_only.contains(&scratch.path(name)), "{name}");
    }
    assert!(fence.opened.contains(&scratch.path("Documents/work")));
    for text in ["make", "ls"] {
        let decision =
            scratch.decide(&scratch.policy(), |it, context| it.decide_command(context, text, true));
        assert!(decision.question().reason.contains("full access"));
    }
}

#[test]
fn trusting_home_frees_the_file_tools_only() {
    Scratch::new().with("TRUSTED_FOLDERS", "~").check(
        "runs write ~/a.txt
         runs read ~/Documents/plan.txt
         asks write ~/.bashrc
         asks write ~/.config/autostart/a.desktop
         asks read ~/.netrc
         asks cat ~/Documents/plan.txt
         asks make",
    );
}
