//! Selects the remediation for a sandbox that failed its probe.

use std::fs;

pub const ENABLE_LANDLOCK: &str = "Use Linux 5.13 or later on x86-64 or ARM64, with `landlock` \
    in the `lsm=` boot parameter. In a container, allow the Landlock and seccomp system calls.";

pub const INSTALL_BUBBLEWRAP: &str = "Install your distribution's `bubblewrap` package, so that \
    the first `bwrap` on `PATH` belongs to root.";

pub const INSTALL_CLI: &str =
    "Install the `deskmate` program in the directory of `deskmate-tray`, or on `PATH`.";

const ENABLE_NAMESPACES: &str = "Let this user create user namespaces and mount file systems in \
    them. A container or a systemd unit may forbid that.";

/// Each sysctl that can restrict user namespaces, the value that does, and the remediation.
const NAMESPACE_SYSCTLS: [(&str, &str, &str); 3] = [
    (
        "/proc/sys/user/max_user_namespaces",
        "0",
        "`user.max_user_namespaces` is 0. Set it to 15000 in a file in `/etc/sysctl.d`, and run \
         `sudo sysctl --system`.",
    ),
    (
        "/proc/sys/kernel/unprivileged_userns_clone",
        "0",
        "`kernel.unprivileged_userns_clone` is 0. Set it to 1 in a file in `/etc/sysctl.d`, and \
         run `sudo sysctl --system`.",
    ),
    (
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces: `kernel.apparmor_restrict_unprivileged_userns` is 1. \
         Enable the profile for bubblewrap with `sudo apt install apparmor-profiles`, \
         `sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/` and \
         `sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`.",
    ),
];

/// For a bubblewrap that is installed and cannot create its sandbox.
pub fn find_namespace_remediation() -> &'static str {
    let restriction = NAMESPACE_SYSCTLS.into_iter().find(|(path, restricted_value, _)| {
        fs::read_to_string(path).is_ok_and(|value| value.trim() == *restricted_value)
    });
    restriction.map_or(ENABLE_NAMESPACES, |(_, _, remediation)| remediation)
}
