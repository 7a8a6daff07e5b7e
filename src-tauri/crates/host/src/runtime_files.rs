//! The engine's lock and socket, which are created again if they are deleted while it runs.

use anyhow::{Context, ensure};
use deskmate_engine::Engine;
use deskmate_protocol::{Notice, Paths};
use deskmate_system::files::{FileId, get_file_id};
use tokio::net::UnixListener;
use tokio_util::sync::DropGuard;

use crate::lock::Lock;

pub struct RuntimeFiles {
    lock: Lock,
    socket_id: Option<FileId>,
    _accepting: DropGuard,
}

/// The caller must hold the lock.
pub fn bind_socket(paths: &Paths) -> anyhow::Result<UnixListener> {
    let _ = std::fs::remove_file(paths.socket());
    deskmate_system::socket::bind(&paths.socket())
        .with_context(|| format!("Cannot listen on {}", paths.socket().display()))
}

impl RuntimeFiles {
    pub fn serve(paths: &Paths, engine: &Engine, lock: Lock, listener: UnixListener) -> Self {
        let _accepting = deskmate_engine::socket::serve(engine, listener);
        Self { lock, socket_id: get_file_id(&paths.socket()), _accepting }
    }

    /// Returns `false` if another engine has taken the lock meanwhile.
    pub fn restore(&mut self, paths: &Paths, engine: &Engine) -> anyhow::Result<bool> {
        if self.lock.is_current(paths) && self.has_current_socket(paths) {
            return Ok(true);
        }
        ensure!(paths.home.is_dir(), "The home directory {} does not exist", paths.home.display());
        if !self.lock.try_renew(paths)? {
            return Ok(false);
        }
        if !self.has_current_socket(paths) {
            self._accepting = deskmate_engine::socket::serve(engine, bind_socket(paths)?);
            self.socket_id = get_file_id(&paths.socket());
        }
        let body = format!(
            "The socket or the lock in {} was deleted while Deskmate was running. Deskmate has \
             created it again, and nothing was lost.",
            paths.shorten(&paths.runtime)
        );
        tracing::warn!("{body}");
        engine.notify(Notice { title: "The socket or the lock was deleted".to_owned(), body });
        Ok(true)
    }

    /// Leaves another engine's socket alone.
    pub fn remove_socket(&self, paths: &Paths) {
        if self.has_current_socket(paths) {
            let _ = std::fs::remove_file(paths.socket());
        }
    }

    fn has_current_socket(&self, paths: &Paths) -> bool {
        self.socket_id.is_some() && get_file_id(&paths.socket()) == self.socket_id
    }
}
