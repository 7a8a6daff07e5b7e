//! Starts a program the way `posix_spawn` does, with no copy of the engine's page tables, and
//! confines it before its first instruction. No thread of the engine ever enters the sandbox,
//! which would let the program inspect the engine as one of its own.

use std::ffi::{CString, c_char, c_int, c_long, c_uint, c_ulong, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::ptr;
use std::sync::Arc;

use libc::sock_filter;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::{Built, Tree};
use crate::executor::command::child::Program;
use crate::executor::command::watchdog::Slot;

const STACK_BYTES: usize = 64 << 10;
const LAST_SIGNAL: c_int = 64;
const ON: c_ulong = 1;
const UNUSED: c_ulong = 0;

pub enum Restraint {
    None,
    Filtered(Vec<sock_filter>),
    Fenced {
        built: Arc<Built>,
        filter: Arc<[sock_filter]>,
    },
    /// The program is bubblewrap, whose options name these descriptors.
    Wrapped {
        inherited: Vec<OwnedFd>,
        /// One for each hidden file. Only the child opens them, so they cost the engine none.
        empty_inputs: Vec<RawFd>,
    },
}

/// All that the child needs. It shares our memory until it execs, so it may not allocate or lock.
struct Prepared<'a> {
    path: CString,
    argv: Strings,
    variables: Strings,
    folder: CString,
    streams: [BorrowedFd<'a>; 3],
    slot: Option<&'a Slot>,
    restraint: &'a Restraint,
    failure: Option<io::Error>,
}

pub fn spawn(program: Program, streams: [BorrowedFd; 3]) -> io::Result<Tree> {
    let assignments = program.variables.iter();
    let mut prepared = Prepared {
        path: CString::new(program.path.as_os_str().as_bytes())?,
        argv: Strings::new(program.argv.iter().map(|word| word.as_bytes().to_vec()))?,
        variables: Strings::new(
            assignments.map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat()),
        )?,
        folder: CString::new(program.folder.as_os_str().as_bytes())?,
        streams,
        slot: program.slot.as_ref(),
        restraint: &program.restraint,
        failure: None,
    };
    let pid = clone_and_exec(&mut prepared)?;
    match prepared.failure {
        None => Ok(Tree { leader: pid }),
        Some(failure) => {
            rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()))?;
            Err(failure)
        }
    }
}

fn clone_and_exec(prepared: &mut Prepared) -> io::Result<Pid> {
    extern "C" fn in_child(prepared: *mut c_void) -> c_int {
        // SAFETY: this is the `Prepared` passed below, whose owner sleeps until we exec or exit.
        let prepared = unsafe { &mut *prepared.cast::<Prepared>() };
        let Err(failure) = prepared.exec();
        prepared.failure = Some(failure);
        127
    }

    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    let top = stack.as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let (mut all, mut usual) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the child has a stack of its own, and CLONE_VFORK suspends this thread while the
    // child uses that and `prepared`. Blocked signals keep our handlers from running in the child.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), usual.as_mut_ptr());
        let pid = libc::clone(in_child, top, flags, ptr::from_mut(prepared).cast());
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, usual.as_ptr(), ptr::null_mut());
        pid
    }
}

impl Prepared<'_> {
    fn exec(&self) -> io::Result<!> {
        self.slot.inspect(|slot| slot.enter());
        // SAFETY: these are plain system calls, on open descriptors and terminated strings.
        unsafe {
            check(libc::setsid())?;
            // Orphans stay below the command while it runs, where a timeout will find them.
            libc::prctl(libc::PR_SET_CHILD_SUBREAPER, ON);
            for (number, stream) in (0..).zip(self.streams) {
                check(libc::dup2(stream.as_raw_fd(), number))?;
            }
            // Whoever started the engine may have left descriptors open in it.
            libc::syscall(libc::SYS_close_range, 3, c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
            check(libc::chdir(self.folder.as_ptr()))?;
            reset_signals();
            self.restraint.apply()?;
            libc::execve(self.path.as_ptr(), self.argv.as_ptr(), self.variables.as_ptr());
        }
        Err(io::Error::last_os_error())
    }
}

impl Restraint {
    fn apply(&self) -> io::Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Filtered(filter) => restrict(None, filter),
            Self::Fenced { built, filter } => {
                drop_capabilities()?;
                restrict(Some(&built.ruleset), filter)
            }
            Self::Wrapped { inherited, empty_inputs } => {
                open_empty_inputs(empty_inputs)?;
                for descriptor in inherited {
                    rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::empty())?;
                }
                if rustix::process::geteuid().is_root() { freeze_devices() } else { Ok(()) }
            }
        }
    }
}

/// Opens `/dev/null` as each of `descriptors`.
fn open_empty_inputs(descriptors: &[RawFd]) -> io::Result<()> {
    // SAFETY: the string is terminated. The child has its own descriptor table, in which it no
    // longer uses these numbers.
    unsafe {
        let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        check(null)?;
        for &descriptor in descriptors {
            check(libc::dup2(null, descriptor))?;
            // `dup2` leaves close-on-exec set if `descriptor` equals `null`.
            check(libc::fcntl(descriptor, libc::F_SETFD, 0))?;
        }
    }
    Ok(())
}

fn restrict(ruleset: Option<&OwnedFd>, filter: &[sock_filter]) -> io::Result<()> {
    let filter = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel only reads `filter`, which outlives the call.
    unsafe {
        check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, ON, UNUSED, UNUSED, UNUSED))?;
        if let Some(ruleset) = ruleset {
            check(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
        }
        check(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &filter))
    }
}

/// Root keeps only its right to read any file. With more it could read the environment and memory
/// of other processes in spite of Landlock.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const DAC_OVERRIDE: u32 = 1 << 1;
    const DAC_READ_SEARCH: u32 = 1 << 2;

    let mut header = [VERSION_3, 0];
    // The low and the high halves of the effective, permitted and inheritable sets.
    let mut sets = [[0_u32; 3]; 2];
    // SAFETY: both arrays have the layout that this version of the calls expects.
    unsafe {
        check(libc::syscall(libc::SYS_capget, &mut header, &mut sets))?;
        let kept = sets[0][0] & (DAC_OVERRIDE | DAC_READ_SEARCH);
        check(libc::syscall(libc::SYS_capset, &mut header, &[[kept, kept, 0], [0; 3]]))
    }
}

/// bubblewrap lends the real `/dev/null` and its like, whose modes root could change as their owner.
fn freeze_devices() -> io::Result<()> {
    let flags = libc::MS_REMOUNT | libc::MS_BIND | libc::MS_RDONLY;
    // SAFETY: the one string is terminated, and a remount takes no others. It changes only the
    // child's new copy of the mounts.
    unsafe {
        check(libc::unshare(libc::CLONE_NEWNS))?;
        check(libc::mount(ptr::null(), c"/dev".as_ptr(), ptr::null(), flags, ptr::null()))
    }
}

/// Rust ignores SIGPIPE and `nohup` SIGHUP, and a program would inherit that.
fn reset_signals() {
    let mut none = MaybeUninit::uninit();
    // SAFETY: the child has its own table of handlers, and `none` is filled before it is read.
    unsafe {
        for signal in 1..=LAST_SIGNAL {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
    }
}

fn check(result: impl Into<c_long>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A list of strings as `execve` takes it.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = Vec<u8>>) -> io::Result<Self> {
        let owned = strings.map(CString::new).collect::<Result<Vec<_>, _>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect();
        Ok(Self { _owned: owned, pointers })
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}
