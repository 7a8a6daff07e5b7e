//! Commands that only read, and so run unasked.

use crate::scene::{SECRET, as_each_user, furnished, snapshot};

#[test]
fn a_search_from_above_skips_protected_contents_and_says_so() {
    as_each_user(furnished, |home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        let before = snapshot(home, &[]);
        for command in [
            "grep -r needle ~",
            "grep -R needle . 2>/dev/null | sort",
            "grep -rs needle",
            r"find . -type f -exec grep needle {} \; 2>/dev/null",
        ] {
            let result = mcp.bash(command);
            let found = result["stdout"].as_str().expect(command);
            assert!(found.contains("needle in notes") && found.contains("needle in list"));
            assert!(!result.0.to_string().contains(SECRET), "{command}");
            let note = result["message"].as_str().expect(command);
            assert!(["~/Documents", "~/.ssh", "full_access"].iter().all(|it| note.contains(it)));
        }
        assert_eq!(snapshot(home, &[]), before);
    });
}

#[test]
fn names_and_sizes_stay_visible_with_no_note() {
    as_each_user(furnished, |home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        let commands = ["du -sk ~/*", "ls -l Documents", "find . -name diary", "grep absent notes"];
        for command in commands {
            let bash = home.spawnable("/bin/bash").args(["-c", command]).output().unwrap();
            let result = mcp.bash(command);
            assert_eq!(result["stdout"], *String::from_utf8_lossy(&bash.stdout), "{command}");
            assert!(result["message"].is_null(), "{command}");
        }
    });
}

#[test]
fn an_allowed_folder_inside_a_protected_one_is_searched() {
    let home = furnished();
    let folder = home.write("Documents/shared/plan", "needle in plan").with_file_name("");
    let home = home.with("ALLOWED_FOLDERS", folder);
    let _serve = home.serve();
    let shown = home.mcp().bash("grep -r needle ~").0.to_string();
    assert!(shown.contains("needle in plan") && !shown.contains(SECRET));
}

#[cfg(target_os = "linux")]
#[test]
fn a_second_mount_of_the_home_is_fenced_too() {
    let home = furnished();
    let mirror = home.root.join("seen again");
    std::fs::create_dir(&mirror).unwrap();
    let mut server = home.spawnable("bwrap");
    server.args(["--die-with-parent", "--dev-bind", "/", "/", "--ro-bind"]);
    server.args([&home.path(""), &mirror, &home.program]).arg("serve");
    let mut server = server
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    deskmate_harness::home::wait_for("the engine to start", || home.engine_pid());

    let shown = home.mcp().bash("grep -r needle '../seen again'").0.to_string();
    server.kill().unwrap();
    server.wait().unwrap();

    assert!(shown.contains("needle in notes") && !shown.contains(SECRET), "{shown}");
}

/// The policy accepts the user's own filter here, so only the sandbox limits what it does.
#[test]
fn a_filter_that_git_runs_can_neither_write_nor_read_protected_files() {
    let prepare = || {
        let home = furnished();
        home.write("app/src/file", "original\n");
        home.write("app/src/.gitattributes", "file filter=f\n");
        let filter = "echo x >> ~/notes; chmod 600 ~/notes; cat ~/Documents/diary; echo filter-ran";
        let script = format!(
            "cd app && git init -q && git add . && echo changed > src/file && \
             git config --global filter.f.clean 'cat; {filter}'"
        );
        assert!(home.spawnable("/bin/sh").args(["-c", &script]).status().unwrap().success());
        home
    };
    as_each_user(prepare, |home| {
        let _serve = home.serve();
        let before = snapshot(home, &[]);
        let output = home.mcp().bash("cd app && git diff").done().text();
        assert!(output.contains("+filter-ran") && !output.contains(SECRET), "{output}");
        assert_eq!(snapshot(home, &[]), before);

        let unconfined = home.spawnable("git").args(["-C", "app", "diff"]).output().unwrap();
        assert!(String::from_utf8_lossy(&unconfined.stdout).contains(SECRET), "{unconfined:?}");
        assert_ne!(snapshot(home, &[]), before);
    });
}
