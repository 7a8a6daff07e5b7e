//! Commands that find their own files skip those that would ask when named, and say so.

use std::os::unix::fs::symlink;

use crate::fixtures::*;

#[test]
fn a_scan_skips_secret_files_and_names_them() {
    let home = create_home();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for command in [
        "grep -r KEY .",
        "grep -rh KEY 2>/dev/null | rev | rev",
        "timeout 20 grep -r --include='*' -- KEY .",
        "ls -A | xargs head",
        "find . -type f -print0 | xargs -0 cat",
        "find . -type f -exec cat {} + 2>/dev/null",
        "echo ../app | xargs grep -r KEY",
    ] {
        let result = mcp.bash(command).done();
        assert!(result["stdout"].as_str().unwrap().contains("process.env.API_KEY"), "{command}");
        assert_no_secret(&result, command);
        assert_message_contains(&result, &["~/app/.env", "full_access"]);
    }
}

#[test]
fn a_search_in_a_trusted_script_is_masked_by_path() {
    let home = create_home().trusting("app");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let result = mcp.bash("grep -rn -C3 KEY . > /tmp/found; cat /tmp/found").done();
    assert!(result.text().contains("./index.js:1:const key = process.env.API_KEY;"));
    assert_no_secret(&result, "grep");
}

#[test]
fn a_search_that_skips_a_file_still_succeeds() {
    let home = create_home();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    let result = mcp.bash("grep -rl --include='*.js' --include='*.tfstate' KEY . && echo found");
    assert_eq!([&result["stdout"], &result["stderr"]], ["./index.js\nfound\n", ""]);
    assert_message_contains(&result, &["~/app/infra/terraform.tfstate", "~/app/keys/server.pem"]);
}

#[test]
fn a_skip_is_reported_whatever_the_exit_code_redirection_and_locale() {
    let home = create_home().with("LANG", "zh_CN.UTF-8").with("LANGUAGE", "zh_CN");
    home.write("Documents/plan.txt", "WORD\n");
    home.write("links/sums", format!("{}  ../Documents/plan.txt\n", "0".repeat(64)));
    symlink("../Documents/plan.txt", home.path("links/plan")).unwrap();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for command in [
        "find ~/Documents -type f | xargs grep -l WORD 2>/dev/null | wc -l",
        "find ~/Documents -type f | xargs grep -l WORD | wc -l",
        "echo plan.txt | xargs -I{} grep -l WORD ~/links/../Documents/{} 2>&1 | grep -c WORD",
        "grep -Rl WORD ~/links 2>/dev/null | wc -l",
    ] {
        let result = mcp.bash(command);
        let is_request = result.text().contains("needs approval");
        assert!(is_request || result["stdout"] == "0\n", "{command}: {}", result.0);
        assert!(result.text().contains("~/Documents"), "{command}: {}", result.0);
    }
    let result = mcp.bash("cd ~/links && sha256sum -c sums >/dev/null 2>&1; echo done");
    assert_message_contains(&result, &["skipped"]);
}

#[test]
fn error_text_in_the_output_is_not_taken_for_a_skip() {
    let home = create_home();
    home.write("logs/app.log", "open: Permission denied\n");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for command in ["ls ~/logs/* | xargs cat", "cat ~/logs/app.log missing", "wc -l *"] {
        assert!(mcp.bash(command).done()["message"].is_null(), "{command}");
    }
}

#[test]
fn git_shows_nothing_of_a_committed_secret_file() {
    let home = create_home();
    run_setup(
        &home,
        "git init -q; git add .; git commit -qm First; echo B=2 | tee -a .env >> index.js",
    );
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for command in [
        "git log -p",
        "git show --color | cat",
        "git log -p | grep '^+'",
        "git diff",
        "git grep KEY HEAD",
        "git grep -h KEY",
        "git grep -h KEY HEAD -- .",
        "git grep --cached KEY",
        "git show --word-diff",
    ] {
        let result = mcp.bash(command).done();
        assert_no_secret(&result, command);
        assert_message_contains(&result, &["full_access"]);
    }
    mcp.bash("git show HEAD:keys/server.pem").refused("needs approval");
    assert!(mcp.bash("git diff").text().contains("process.env.API_KEY;\n+B=2\n"));
}
