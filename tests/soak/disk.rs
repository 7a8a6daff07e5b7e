//! A disk that can be filled: a tmpfs in a mount namespace of the test's own. Where the kernel
//! allows none, a limit on the size of the engine's files stands in.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, prlimit};

/// Set in the process that runs the soak, to one of the two values below.
const KIND: &str = "SOAK_DISK";
const TMPFS: &str = "tmpfs";
const LIMIT: &str = "limit";

const ROOMY: u64 = 2 << 30;

/// Above any file that a client writes, and below the size that the database's log reaches.
const FILE_LIMIT: u64 = 1 << 20;

/// Runs the test `name` again in a new process, since only that can enter a user namespace.
pub fn in_a_process_of_its_own(name: &str, test: impl FnOnce()) {
    if std::env::var_os(KIND).is_some() {
        return test();
    }
    let unshare = |program: &Path| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount"]).arg(program);
        command
    };
    let (program, trial) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let mounted = unshare("mount".as_ref()).args(["-t", TMPFS, TMPFS]).arg(trial.path()).output();
    let (mut command, kind) = match mounted.is_ok_and(|output| output.status.success()) {
        true => (unshare(&program), TMPFS),
        false => (Command::new(program), LIMIT),
    };
    command.env(KIND, kind).args([name, "--exact", "--include-ignored", "--nocapture"]);
    assert!(command.status().unwrap().success(), "the test failed, as it says above");
}

pub struct Disk {
    mount_point: Option<CString>,
}

impl Disk {
    pub fn under(folder: &Path) -> Self {
        let is_tmpfs = std::env::var(KIND).unwrap() == TMPFS;
        let mount_point = is_tmpfs.then(|| CString::new(folder.as_os_str().as_bytes()).unwrap());
        assert!(mount_point.iter().all(|point| mount(point, 0, ROOMY)));
        Self { mount_point }
    }

    pub fn is_tmpfs(&self) -> bool {
        self.mount_point.is_some()
    }

    /// Leaves about `room` bytes free.
    pub fn fill(&self, engine: u32, room: u64) {
        let Some(point) = &self.mount_point else { return limit(engine, Some(FILE_LIMIT)) };
        // A size below what is in use is refused, and that changes from moment to moment.
        deskmate_harness::home::wait_until("the disk to shrink", || {
            let disk = rustix::fs::statvfs(point).unwrap();
            mount(point, libc::MS_REMOUNT, (disk.f_blocks - disk.f_bfree) * disk.f_frsize + room)
        });
    }

    pub fn free(&self, engine: u32) {
        match &self.mount_point {
            Some(point) => assert!(mount(point, libc::MS_REMOUNT, ROOMY)),
            None => limit(engine, None),
        }
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        if let Some(point) = &self.mount_point {
            // SAFETY: the path is a C string that outlives the call.
            unsafe { libc::umount2(point.as_ptr(), libc::MNT_DETACH) };
        }
    }
}

fn mount(point: &CString, flags: libc::c_ulong, size: u64) -> bool {
    let (kind, options) =
        (c"tmpfs".as_ptr(), CString::new(format!("size={size},mode=700")).unwrap());
    // SAFETY: each pointer is to a C string that outlives the call.
    unsafe { libc::mount(kind, point.as_ptr(), kind, flags, options.as_ptr().cast()) == 0 }
}

fn limit(engine: u32, bytes: Option<u64>) {
    let limit = Rlimit { current: bytes, maximum: None };
    prlimit(Pid::from_raw(engine as i32), Resource::Fsize, limit).unwrap();
}
