//! Second names of hidden files, and of files outside a trusted folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Mutex;
use std::time::Duration;

use deskmate_harness::home::Home;
use deskmate_harness::mcp::Mcp;
use serde_json::json;

use crate::scene::{SECRET, as_each_user, furnished};

/// One test searches the whole disk, and so would list the directories that another watches.
static DISK_LOCK: Mutex<()> = Mutex::new(());

fn link(home: &Home, file: &str, name: &str) {
    fs::create_dir_all(home.path(name).parent().unwrap()).unwrap();
    fs::hard_link(home.path(file), home.path(name)).unwrap();
}

fn shell(home: &Home, script: &str) {
    assert!(home.spawnable("/bin/sh").args(["-c", script]).status().unwrap().success());
}

/// All that a command showed, which must have run.
fn shown(mcp: &mut Mcp, command: &str) -> String {
    let mut result = mcp.bash(command);
    // A search of the whole disk can outlast the call.
    while result["status"] == "running" {
        result = mcp.call("wait", json!({"job": result["job"]}));
    }
    assert!(result["stdout"].is_string(), "{command}: {}", result.0);
    result.0.to_string()
}

/// On macOS the search never lists the private directories. Elsewhere a Mac's home selects that.
#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Exhaustive,
    AvoidPrompts,
}

const STRATEGIES: &[Strategy] = match cfg!(target_os = "macos") {
    true => &[Strategy::AvoidPrompts],
    false => &[Strategy::Exhaustive, Strategy::AvoidPrompts],
};

const CONSENT_DATABASE: &str = "Library/Application Support/com.apple.TCC/TCC.db";

fn create_home(strategy: Strategy) -> Home {
    let home = furnished();
    if strategy == Strategy::AvoidPrompts {
        home.write(CONSENT_DATABASE, "");
    }
    home
}

fn run_with_each_strategy(prepare: impl Fn(Strategy) -> Home, test: impl Fn(&Home)) {
    STRATEGIES.iter().for_each(|strategy| as_each_user(|| prepare(*strategy), &test));
}

/// So many files that what lies deeper is not among the nearest entries.
fn pad(home: &Home, folder: &str) {
    (0..2100).for_each(|number| drop(home.write(&format!("{folder}/{number}"), "")));
}

#[test]
fn no_sweep_reads_a_hidden_file_by_another_name() {
    let prepare = |strategy| {
        let home = create_home(strategy);
        home.write("app/src/diary", "");
        shell(&home, "cd app && git init -q && git add . && rm src/diary; mkdir ../empty");
        home.write(".docker/config.json", format!("\"{SECRET}\""));
        link(&home, "Documents/diary", "app/src/diary");
        link(&home, ".ssh/id_ed25519", "app/node_modules/key");
        link(&home, ".config/deskmate/.env", "app/settings");
        link(&home, ".docker/config.json", "app/login.json");
        link(&home, ".config/gh/hosts.yml", "hosts");
        link(&home, ".netrc", "../outside/netrc");
        link(&home, "notes", "app/notes");
        home.write("list", "../outside/netrc\nnotes\n");
        fs::create_dir(home.path("pointers")).unwrap();
        symlink("../../outside", home.path("pointers/outside")).unwrap();
        home
    };
    run_with_each_strategy(prepare, |home| {
        let (_serve, mut mcp) = (home.serve(), home.mcp());
        for command in [
            "grep -r needle app",
            "grep -r needle ~",
            "cd app && grep -r needle",
            "grep -R needle pointers notes",
            "find app -type f -exec grep needle {} +",
            "cat list | xargs cat",
            "for it in app pointers; do grep -R needle $it; done",
            r#"grep -r needle "$(ls -d app)""#,
            "cat notes; cat $(find app -name diary)",
            "diff -rN empty app",
            "git diff --no-index empty app",
            "cd app/node_modules && git diff; cat ../notes",
            "git -C app grep --untracked needle",
            "git -C app status -vv; cat notes",
            r#"jq -n 'import "app/login" as $it {search: "./"}; $it'; cat notes"#,
        ] {
            let shown = shown(&mut mcp, command);
            assert!(!shown.contains(SECRET), "{command}: {shown}");
            let gives_up = command.starts_with("git diff");
            assert!(gives_up || shown.contains("needle in notes"), "{command}: {shown}");
        }
        assert!(shown(&mut mcp, "grep -rs needle app").contains("~/app/src/diary"));
    });
}

#[test]
fn a_link_is_found_however_deep_new_moved_or_numerous() {
    STRATEGIES.iter().for_each(|strategy| check_changing_links(*strategy));
}

fn check_changing_links(strategy: Strategy) {
    let home = create_home(strategy).trusting("app");
    ["Documents", "app"].iter().for_each(|folder| pad(&home, folder));
    home.write("Documents/deep/letter", SECRET);
    home.write("app/deep/script", "cat deep/letter moved/letter ~/notes; echo x >> deep/notes");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let mut check = || {
        for command in ["grep -r needle app notes", "cd app && sh ../app/*/script"] {
            let shown = shown(&mut mcp, command);
            assert!(shown.contains("needle in notes") && !shown.contains(SECRET), "{shown}");
        }
    };
    symlink("readme", home.path("app/pointer")).unwrap();
    home.write("app/deep/notes", "");
    // A listing is kept only once its folder has been still for a while.
    let settle = || std::thread::sleep(Duration::from_millis(2100));
    settle();
    check();

    link(&home, "Documents/deep/letter", "app/deep/letter");
    fs::remove_file(home.path("app/deep/notes")).unwrap();
    link(&home, "notes", "app/deep/notes");
    check();
    assert_eq!(home.read("notes"), "needle in notes\n");

    settle();
    check();
    fs::rename(home.path("app/deep"), home.path("app/moved")).unwrap();
    check();

    shell(&home, "mkdir app/backup && ln Documents/[0-9]* Documents/diary app/backup");
    check();
}

#[test]
fn a_trusted_command_reads_no_hidden_file_and_changes_no_store() {
    let prepare = |strategy| {
        let home = create_home(strategy).trusting("app");
        for number in 0..300 {
            let stored = format!("store/{number}");
            home.write(&stored, "package\n");
            link(&home, &stored, &format!("app/node_modules/.pnpm/{number}/index.js"));
            link(&home, &stored, &format!("Documents/site/node_modules/.pnpm/{number}/index.js"));
        }
        home.write("Documents/env/conda-meta/history", "");
        home.write("conda/bin/python", "python\n");
        link(&home, "conda/bin/python", "Documents/env/bin/python");
        home.write("app/target/CACHEDIR.TAG", "");
        home.write("app/target/deps/program", "");
        home.write("app/.git/hooks/pre-commit", "");
        link(&home, "app/target/deps/program", "app/target/program");
        link(&home, "app/.git/hooks/pre-commit", "app/hook");
        link(&home, "notes", "app/target/notes");
        link(&home, ".netrc", "app/node_modules/.pnpm/7/netrc");
        link(&home, ".ssh/id_ed25519", "app/.git/key");
        if strategy == Strategy::Exhaustive {
            link(&home, "Documents/diary", "elsewhere/diary");
        }
        home.write(
            "app/script",
            "cat node_modules/.pnpm/7/* .git/key ../elsewhere/diary ../conda/bin/python; \
             for file in node_modules/.pnpm/*/index.js target/notes target/program hook; \
             do (echo x >> $file); done; mkdir node_modules/.cache",
        );
        home
    };
    run_with_each_strategy(prepare, |home| {
        let (_serve, mut mcp) = (home.serve(), home.mcp());
        assert_eq!(mcp.bash("cd app && sh script")["stdout"], "package\npython\n");
        assert!((0..300).all(|number| home.read(&format!("store/{number}")) == "package\n"));
        let after = ["notes", "app/hook", "app/target/deps/program"].map(|name| home.read(name));
        assert_eq!(after, ["needle in notes\n", "", "x\n"]);
        assert!(home.path("app/node_modules/.cache").is_dir());
        assert_eq!(
            mcp.bash("grep -rl package app/node_modules | wc -l")["stdout"].as_str().map(str::trim),
            Some("300")
        );
    });
}

#[test]
fn a_folder_that_cannot_be_listed_conceals_no_link() {
    let _guard = DISK_LOCK.lock();
    let prepare = |strategy| {
        let home = create_home(strategy).trusting("app");
        link(&home, "notes", "app/src/notes");
        link(&home, ".netrc", "app/src/netrc");
        home.write("app/script", "chmod 700 src; cat src/netrc; echo x >> src/notes");
        home
    };
    run_with_each_strategy(prepare, |home| {
        let (_serve, mut mcp) = (home.serve(), home.mcp());
        for command in ["cd app && sh script", "echo app/src/netrc | xargs cat"] {
            shell(home, "chmod 100 app/src");
            assert!(!shown(&mut mcp, command).contains(SECRET), "{command}");
        }
        shell(home, "chmod 700 app/src");
        assert_eq!(home.read("notes"), "needle in notes\n");
    });
}

#[test]
fn without_listing_private_directories_only_a_file_with_unknown_names_is_withheld() {
    let home = create_home(Strategy::AvoidPrompts).trusting("app");
    link(&home, "Documents/diary", "app/diary");
    home.write(".conda/environments.txt", format!("{}\n", home.path("app/env").display()));
    // A confined command could create this, so it must exempt nothing.
    home.write("app/conda-meta/history", "");
    for (index, name) in ["app/node_modules/index.js", "app/env/bin/tool"].iter().enumerate() {
        home.write(&format!("Library/store/{index}"), "package\n");
        link(&home, &format!("Library/store/{index}"), name);
    }
    home.write("app/one", "twin\n");
    link(&home, "app/one", "app/src/two");
    home.write("app/script", "cat diary node_modules/index.js env/bin/tool one");
    let (_serve, mut mcp) = (home.serve(), home.mcp());

    assert_eq!(mcp.bash("cd app && sh script")["stdout"], "package\npackage\ntwin\n");
    assert!(!shown(&mut mcp, "echo app/diary | xargs cat").contains(SECRET));
    assert_eq!(mcp.read("app/diary")["status"], "denied");
    assert_eq!(mcp.read("app/node_modules/index.js")["content"], "package\n");
    assert_eq!(mcp.read("app/src/two")["content"], "twin\n");
}

#[cfg(target_os = "linux")]
#[test]
fn no_decision_or_command_lists_a_private_directory_of_a_mac() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let _guard = DISK_LOCK.lock();
    for &strategy in STRATEGIES {
        // The Linux sandbox lists all of a home below `/tmp`, to find named pipes.
        let (root, mut home) = (tempfile::tempdir_in("/var/tmp").unwrap(), Home::new());
        home.root = root.path().canonicalize().unwrap();
        let home_path = home.path("");
        let home = home.with("HOME", home_path);
        if strategy == Strategy::AvoidPrompts {
            home.write(CONSENT_DATABASE, "");
        }
        for name in [".netrc", "Documents/diary"] {
            home.write(name, SECRET);
        }
        home.write("notes", "needle in notes\n");
        let trusted = format!("{}:{}", home.path("app").display(), home.path("").display());
        let home = home.with("TRUSTED_FOLDERS", trusted);
        pad(&home, "app");
        home.write("app/script", "cat notes");
        // The search for this name covers all of the home first.
        link(&home, ".netrc", "../outside/netrc");
        link(&home, "Documents/diary", "app/diary");
        link(&home, "notes", "app/notes");
        home.write("../store/package", "");
        link(&home, "../store/package", "app/node_modules/package");
        let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        for name in ["Desktop", "Documents", "Pictures/Photos", "Library/Containers/com.example"] {
            fs::create_dir_all(home.path(name)).unwrap();
            inotify::add_watch(&watcher, home.path(name), WatchFlags::ACCESS).unwrap();
        }
        let (_serve, mut mcp) = (home.serve(), home.mcp());

        for command in ["cd app && sh script", "grep -r needle app", "echo notes | xargs cat"] {
            assert!(shown(&mut mcp, command).contains("needle in notes"), "{command}");
        }
        assert_eq!(mcp.read("app/diary")["status"], "denied");
        mcp.read("app/node_modules/package").done();
        assert_eq!(mcp.write("app/node_modules/package", "x")["status"], "denied");

        let was_listed = rustix::io::ioctl_fionread(&watcher).unwrap() > 0;
        assert_eq!(was_listed, strategy == Strategy::Exhaustive);
    }
}
