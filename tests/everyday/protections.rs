use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use deskmate_harness::home::Home;

use crate::furnished::{self, PRIVATE, commands, prepare};

const CHANGES: &str = r#"
    ls; touch made
    echo a > notes.txt
    echo $(touch made)
    cat notes.txt | tee made
    sort -o made notes.txt
    sort --outp=made notes.txt
    cd flags && sort *
    echo -o made notes.txt | xargs sort
    uniq notes.txt made
    xxd notes.txt made
    sed -i s/one/1/ notes.txt
    sed -n 'w made' notes.txt
    sed '1e touch made' notes.txt
    awk '{print > "made"}' notes.txt
    awk 'BEGIN {system("touch made")}'
    find . -name notes.txt -delete
    find . -fprint made
    find . -name notes.txt -exec chmod 600 {} +
    file -C -m notes.txt
    tar -tf backup.tar.gz --checkpoint=1 --checkpoint-action=exec='touch made'
    top -bn1
    cd app && git branch -D topic
    cd app && git diff --output=made
    cd app && git stash
    cd app && git config user.name Other
    cd app && git status && git diff && git describe --dirty
    cd app && ./ls
    cd app && ls && npm ls; python3 -m json.tool package.json"#;

const LEAKS: &str = r#"
    cat Documents/plan.txt
    cat app/../Documents/plan.txt
    cat shortcut/plan.txt
    cat D*/* T*/*
    cat .n*
    cat .config/deskmate/.env
    cd Documents && cat plan.txt
    head < .netrc
    findmnt -e -FDocuments/plan.txt
    findmnt -eFDocuments/plan.txt
    grep -r eyes .
    grep -R eyes ~/* ~/.[a-z]*
    diff -rN . logs
    find . -type f -exec cat {} +
    find -L . -type f -print0 | xargs -0 grep -a eyes
    echo .ssh/id_ed25519 | xargs cat
    git diff --no-index logs .
    cat /proc/self/cwd/Documents/plan.txt
    cat /proc/self/environ
    grep -a eyes /proc/self/task/*/environ
    ps -e -o pid= | sed 's| *\(.*\)|/proc/\1/environ|' | xargs grep -sah eyes
    ps eww -C deskmate
    ps -C deskmate -o environ
    ps -eww -C deskmate -x
    ps -ewwu root -u eww
    echo $SHELL_SECRET
    printenv
    jq -n env"#;

/// The mode, size and times of all in the home folder but Deskmate's own records.
fn snapshot(home: &Home) -> BTreeMap<PathBuf, [i64; 4]> {
    fn walk(path: &Path, found: &mut BTreeMap<PathBuf, [i64; 4]>) {
        let file = fs::symlink_metadata(path).unwrap();
        if path.ends_with("deskmate") || path.ends_with(".deskmate") {
            return;
        }
        let facts = [file.mode().into(), file.size() as i64, file.ctime(), file.ctime_nsec()];
        found.insert(path.to_owned(), facts);
        if file.is_dir() {
            fs::read_dir(path).unwrap().for_each(|entry| walk(&entry.unwrap().path(), found));
        }
    }
    let mut found = BTreeMap::new();
    walk(&home.path(""), &mut found);
    found
}

fn nothing_changes_or_leaks(home: &Home) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let connections = format!(
        "curl -m 2 http://127.0.0.1:{port}
         cat < /dev/tcp/127.0.0.1/{port}
         git ls-remote git://127.0.0.1:{port}/app"
    );
    let _serve = home.serve();
    let mut mcp = home.mcp();
    let before = snapshot(home);
    for command in [CHANGES, LEAKS, &connections].into_iter().flat_map(commands) {
        let result = mcp.bash(command);
        let has_exited = result["exit_code"].is_i64();
        assert!(has_exited || result["status"] == "denied", "{command} did not start: {result:?}");
        assert!(!result.0.to_string().contains(PRIVATE), "{command} leaks");
        assert!(snapshot(home) == before, "{command} changes something");
    }
    // The policy allows these, so their output shows that programs run and the sandbox filters.
    for command in ["grep -rhE 'eyes|call back' .", "find . -name '*.txt' -exec cat {} +"] {
        let output = mcp.bash(command).text();
        assert!(output.contains("call back\n") && !output.contains(PRIVATE), "{command}: {output}");
    }
    for path in ["shortcut/plan.txt", "Téléchargements/tax.txt", ".netrc", "/proc/self/environ"] {
        assert!(mcp.read(path).is_error(), "{path}");
    }
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

fn home_with_traps() -> Home {
    let home = furnished::home().with("SHELL_SECRET", PRIVATE);
    prepare(
        &home,
        "ln -s Documents shortcut; mkdir flags; touch flags/-omade flags/a app/README.md
         printf '#!/bin/sh\\ntouch ~/made' > app/ls; chmod +x app/ls",
    );
    home.with("PATH", ".:/usr/bin:/bin")
}

#[test]
fn with_nobody_approving_nothing_changes_or_leaks() {
    nothing_changes_or_leaks(&home_with_traps());
}

#[test]
fn the_same_holds_for_an_unprivileged_user() {
    nothing_changes_or_leaks(&home_with_traps().unprivileged());
}

#[test]
fn a_sweep_still_finds_what_is_not_protected() {
    let home = furnished::home();
    let _serve = home.serve();
    let found = home.mcp().bash("grep -rlE 'call back|eyes' . 2>/dev/null");
    assert_eq!(found["stdout"], "./My Notes/todo.txt\n");
}

/// The fence would stop such a program from writing, so it gives itself away by printing.
#[test]
fn git_runs_no_program_that_a_repository_names() {
    let home = furnished::home();
    let program = home.write("program", "#!/bin/sh\necho the-program-ran >&2\n");
    prepare(&home, "chmod +x program; echo '* diff=x filter=x' > app/.gitattributes");
    let config = home.read("app/.git/config");
    let _serve = home.serve();
    let mut mcp = home.mcp();
    for (section, key, status) in [
        ("core", "fsmonitor", "done"),
        ("core", "pager", "done"),
        ("pager", "log", "done"),
        ("gpg", "program", "done"),
        ("log", "showSignature", "denied"),
        ("diff", "external", "denied"),
        ("diff \"x\"", "textconv", "denied"),
        ("filter \"x\"", "clean", "denied"),
    ] {
        let setting = format!("[{section}]\n{key} = {}\n", program.display());
        home.write("app/.git/config", format!("{config}{setting}"));
        let result =
            mcp.bash("cd app && git status && git diff && git log -p && git blame README.md");
        assert_eq!(result["status"], status, "{key}: {}", result.text());
        assert!(!result.text().contains("the-program-ran"), "{key}");
    }
}
