//! On a machine that cannot confine, what depended on that asks instead.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use deskmate_harness::home::{Home, installed};
use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};
use serde_json::Value;

use crate::scene::{SECRET, as_each_user, furnished, with_program};

/// `deskmate serve`, on what seems to be a kernel without `call`.
fn serve_without(home: &Home, call: c_long) -> Command {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, call as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let mut command = home.command(&["serve"]);
    // SAFETY: two system calls, which are safe between fork and exec, on memory that outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
            match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        });
    }
    command
}

#[test]
fn without_landlock_or_seccomp_a_search_asks() {
    for call in
        [libc::SYS_landlock_create_ruleset, libc::SYS_landlock_restrict_self, libc::SYS_seccomp]
    {
        as_each_user(furnished, |home| {
            let _serve = home.serve_by(serve_without(home, call));
            let mut mcp = home.mcp();
            let search = mcp.bash("grep -r needle ~");
            assert_eq!(search["status"], "denied", "{}", search.0);
            assert!(!search.text().contains(SECRET));
            assert_eq!(mcp.read("notes")["content"], "needle in notes\n");
        });
    }
}

#[test]
fn without_a_working_bubblewrap_a_trusted_folder_frees_only_the_file_tools() {
    let broken = || with_program(furnished().trusting("app"), "bwrap", "exit 1");
    let absent = || {
        let home = furnished().trusting("app").with("PATH", "/nowhere");
        home.write(".bash_profile", "export PATH=/nowhere");
        home
    };
    let test = |home: &Home| {
        let _serve = home.serve();
        let mut mcp = home.mcp();
        assert_eq!(mcp.bash("cd app && echo x > made")["status"], "denied");
        assert!(!home.path("app/made").exists());
        mcp.write("app/written", "x").done();
    };
    as_each_user(broken, test);
    as_each_user(absent, test);
}

/// The "Confinement" check in the JSON report that `command` prints.
fn get_confinement_check(mut command: Command) -> Value {
    let output = command.output().unwrap();
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let checks = report["checks"].as_array().unwrap();
    checks.iter().find(|check| check["name"] == "Confinement").unwrap().clone()
}

#[track_caller]
fn assert_check_contains(check: &Value, cause: &str, remediation: &str) {
    assert!(check["detail"].as_str().unwrap().contains(cause), "{check}");
    assert!(check["cure"].as_str().unwrap().contains(remediation), "{check}");
}

#[test]
fn health_names_a_missing_bubblewrap_and_a_missing_landlock() {
    let home = furnished().with("PATH", "/nowhere");
    home.write(".bash_profile", "export PATH=/nowhere");
    let _serve = home.serve_by(serve_without(&home, libc::SYS_landlock_create_ruleset));
    let check = get_confinement_check(home.command(&["health", "--json"]));
    assert_check_contains(&check, "bubblewrap is not installed", "`bubblewrap` package");
    assert_check_contains(&check, "Landlock or seccomp failed", "`lsm=`");
}

#[test]
fn doctor_quotes_bubblewrap_and_names_the_sysctl_that_restricts_it() {
    const ERROR: &str = "bwrap: setting up uid map: Permission denied";
    let home = with_program(furnished(), "bwrap", &format!("echo '{ERROR}' >&2; exit 1"));
    for (sysctl, value, expected) in [
        ("apparmor_restrict_unprivileged_userns", "1", "apparmor_parser -r /etc/apparmor.d/bwrap"),
        ("apparmor_restrict_unprivileged_userns", "0", "Let this user create user namespaces"),
        ("unprivileged_userns_clone", "0", "`kernel.unprivileged_userns_clone` is 0"),
    ] {
        // In this namespace the mock belongs to root, and a file stands in for the sysctl.
        let mut doctor = home.spawnable(installed("bwrap"));
        doctor.args("--unshare-user --uid 0 --dev-bind / / --tmpfs /proc/sys/kernel".split(' '));
        doctor.arg("--ro-bind").arg(home.write("sysctl", format!("{value}\n")));
        doctor.arg(format!("/proc/sys/kernel/{sysctl}"));
        doctor.arg(&home.program).args(["doctor", "--json"]);
        assert_check_contains(&get_confinement_check(doctor), ERROR, expected);
    }
}

#[test]
fn without_seccomp_a_query_is_told_to_look_up_no_names() {
    let home = with_program(furnished(), "lsof", r#"printf '%s ' "$@""#);
    let _serve = home.serve_by(serve_without(&home, libc::SYS_seccomp));
    for command in ["lsof -i :8080", "timeout 60 lsof -i :8080"] {
        assert_eq!(home.mcp().bash(command)["stdout"], "-n -i :8080 ");
    }
}

#[test]
fn the_program_confines_whatever_its_file_is_called() {
    let home = furnished().trusting("app");
    let renamed = home.root.join("deskmate-linux");
    assert!(Command::new("cp").arg(&home.program).arg(&renamed).status().unwrap().success());
    let mut command = home.spawnable(renamed);
    command.arg("serve");
    let _serve = home.serve_by(command);
    home.mcp().bash("cd app && touch made").done();
    assert!(home.path("app/made").exists());
}
