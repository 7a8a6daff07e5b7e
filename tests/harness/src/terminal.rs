//! A foreground `deskmate serve` on a real terminal, where a test answers y or n.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::ptr::null_mut;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::home::{Home, wait_for, wait_until};

pub struct Terminal {
    pub child: Child,
    keyboard: File,
    unread: Arc<Mutex<Vec<u8>>>,
}

/// The controlling end of a new pseudoterminal, and the end that a program gets.
pub fn open_pty() -> (OwnedFd, OwnedFd) {
    let (mut outer, mut inner) = (0, 0);
    // SAFETY: `openpty` fills in two new descriptors, which nothing else owns.
    unsafe {
        assert_eq!(libc::openpty(&mut outer, &mut inner, null_mut(), null_mut(), null_mut()), 0);
        (OwnedFd::from_raw_fd(outer), OwnedFd::from_raw_fd(inner))
    }
}

impl Home {
    pub fn serve_in_terminal(&self) -> Terminal {
        let (outer, inner) = open_pty();
        let copy = |end: &OwnedFd| File::from(end.try_clone().unwrap());
        let (keyboard, mut screen) = (copy(&outer), copy(&outer));
        let mut command = self.command(&["serve"]);
        command.stdin(copy(&inner)).stdout(copy(&inner)).stderr(copy(&inner));
        // SAFETY: both calls are plain system calls, which are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let terminal =
            Terminal { child: command.spawn().unwrap(), keyboard, unread: Arc::default() };
        let unread = terminal.unread.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                unread.lock().extend(&chunk[..length]);
            }
        });
        wait_until("the engine to start", || self.engine_pid() == Some(terminal.child.id()));
        terminal
    }
}

impl Terminal {
    /// Waits for `words`, and returns all that was printed up to and including them.
    #[track_caller]
    pub fn shows(&self, words: &str) -> String {
        wait_for(&format!("{words:?} on the terminal"), || {
            let mut unread = self.unread.lock();
            let start =
                unread.windows(words.len()).position(|window| window == words.as_bytes())?;
            let seen: Vec<u8> = unread.drain(..start + words.len()).collect();
            Some(String::from_utf8_lossy(&seen).replace("\r\n", "\n"))
        })
    }

    /// Waits for the next card, and returns it.
    #[track_caller]
    pub fn card(&self) -> String {
        self.shows("Approve? ") + &self.shows("] ")
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.keyboard, "{line}").unwrap();
    }

    /// Answers the next card with `y`, `n`, `a` (always) or `t` (trust), and returns the card.
    #[track_caller]
    pub fn answer(&mut self, key: &str) -> String {
        let card = self.card();
        self.type_line(key);
        card
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- terminal ---\n{}", String::from_utf8_lossy(&self.unread.lock()));
        }
    }
}
