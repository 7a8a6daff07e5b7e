//! What a read-only mount alone would leave open to a command in a trusted folder.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use deskmate_harness::home::{Home, wait_until};
use serde_json::json;
use tempfile::TempDir;

use crate::scene::{SECRET, as_each_user, furnished, snapshot};

/// Unlike a scratch home, this is not below `/tmp`, which a sandbox treats as its own.
fn elsewhere() -> TempDir {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    folder
}

fn make(home: &Home, program: &str, path: &Path, more: &[&str]) -> bool {
    let mut command = std::process::Command::new(program);
    command.env_clear().envs(&home.variables).args(["-m", "666"]).arg(path).args(more);
    command.output().unwrap().status.success()
}

#[test]
fn a_named_pipe_is_written_only_inside() {
    as_each_user(
        || furnished().trusting("app"),
        |home| {
            let (_serve, outside) = (home.serve(), elsewhere());
            for pipe in [home.path("pipe"), outside.path().join("pipe"), home.path("app/pipe")] {
                assert!(make(home, "mkfifo", &pipe, &[]));
                let mut reader =
                    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&pipe).unwrap();
                home.write("app/script", format!("echo x > {}", pipe.display()));
                assert_eq!(home.mcp().bash("cd app && sh script")["status"], "done");

                let mut received = String::new();
                reader.read_to_string(&mut received).unwrap();
                assert_eq!(received == "x\n", pipe.ends_with("app/pipe"), "{pipe:?}");
            }
        },
    );
}

#[test]
fn only_the_sandboxs_own_devices_open() {
    let (home, outside) = (furnished().trusting("app"), elsewhere());
    let _serve = home.serve();
    // Twins of /dev/null, which only root can make.
    let devices = [home.path("app/null"), home.path("null"), outside.path().join("null")];
    let made = devices.iter().filter(|path| make(&home, "mknod", path, &["c", "1", "3"]));
    let made: String = made.map(|path| format!("{} ", path.display())).collect();
    let script = format!(
        "for it in {made} /dev/null /dev/stderr /dev/shm/new /tmp/new; \
         do (: > $it) && echo $it; done; \
         grep -c \"^$(awk '/mnt_id/ {{ print $2 }}' /proc/$$/fdinfo/0) \" /proc/$$/mountinfo"
    );
    home.write("app/script", script);

    let result = home.mcp().bash("cd app && sh script");

    assert_eq!(result["stdout"], "/dev/null\n/dev/stderr\n/dev/shm/new\n/tmp/new\n1\n");
}

#[test]
fn a_key_that_appears_or_is_replaced_meanwhile_stays_unread() {
    let folder = elsewhere();
    let write = |name: &str, content: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path.with_extension("new"), content).unwrap();
        fs::rename(path.with_extension("new"), path).unwrap();
    };
    let script = "cat ~/.npmrc && touch began; until [ -e go ]; do sleep 0.01; done; \
        cat ~/.npmrc ~/.netrc ~/.aws/credentials ~/.config/gh/hosts.yml ~/Documents/diary ~/notes";
    for (name, content) in [(".npmrc", SECRET), ("notes", "notes"), ("app/script", script)] {
        write(name, content);
    }
    let app = folder.path().join("app");
    let home = Home::new().with("HOME", folder.path()).with("TRUSTED_FOLDERS", &app);
    let home = home.with("WORKING_DIR", &app);
    let (_serve, mut mcp) = (home.serve(), home.mcp());

    let call = mcp.begin("bash", json!({"command": "sh script"}));
    wait_until("the command to begin", || app.join("began").exists());
    for name in [".npmrc", ".netrc", ".aws/credentials", ".config/gh/hosts.yml", "Documents/diary"]
    {
        write(name, SECRET);
    }
    write("app/go", "");

    assert_eq!(mcp.finish(call)["stdout"], "notes");
}

/// A project inside the trusted folder, whose files that run later a first command can still move.
fn nested_project() -> Home {
    let home = furnished().trusting("app");
    home.write("app/.git/config", "");
    home.write("app/inner/.git/config", "");
    home.write(".claude/settings.json", "mine");
    home
}

#[test]
fn tidying_up_follows_no_link_that_another_command_made() {
    let home = nested_project();
    symlink("planted", home.path("app/inner/.claude")).unwrap();
    let wait = |name| format!("until [ -e {name} ]; do sleep 0.01; done");
    home.write(
        "app/first",
        format!("{}; mv inner old; ln -s .. inner; touch go", wait("inner/began")),
    );
    home.write("app/inner/second", format!("touch began; {}", wait("../go")));
    let (_serve, mut mcp) = (home.serve(), home.mcp());

    mcp.bash("cd app && (sh first &)").done();
    mcp.bash("cd app/inner && sh second").done();

    assert_eq!(home.read(".claude/settings.json"), "mine");
}

#[test]
fn a_folder_swapped_for_a_link_meanwhile_brings_nothing_into_a_sandbox() {
    let home = nested_project();
    symlink("..", home.path("app/link")).unwrap();
    let swap = format!(
        r#"my @names = qw(inner link); my $end = time + 60; my $swap_count = 0;
           until (-e "stop" or time > $end) {{
               $swap_count++ if syscall({}, {at}, $names[0], {at}, $names[1], {}) == 0;
               mkdir "swapping" if $swap_count == 2;
           }}"#,
        libc::SYS_renameat2,
        libc::RENAME_EXCHANGE,
        at = libc::AT_FDCWD,
    );
    home.write("app/swap", swap);
    home.write(
        "app/script",
        "cd ~/app; for it in inner link ..; do chmod 600 $it/notes; cat $it/.netrc; done
         echo script-finished",
    );
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    mcp.bash("cd app && (perl swap &)").done();
    wait_until("the first swaps", || home.path("app/swapping").exists());
    let before = snapshot(&home, &["app"]);

    let shown = [(); 150].map(|()| mcp.bash("cd app/inner && sh ~/app/script").0.to_string());
    home.write("app/stop", "");

    // A call may be refused or fail to start when the swap falls inside it, but not every call.
    assert!(shown.concat().contains("script-finished"), "no call ran: {}", shown[0]);
    assert!(!shown.concat().contains(SECRET));
    assert_eq!(snapshot(&home, &["app"]), before);
}
