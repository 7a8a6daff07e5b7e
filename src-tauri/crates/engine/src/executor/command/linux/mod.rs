//! Confinement on Linux: Landlock and seccomp for a reading command, bubblewrap for a trusted one.

mod aliases;
mod bpf;
mod bubblewrap;
mod diagnosis;
mod inside;
mod mount_table;
mod mounts;
mod placeholders;
mod rulesets;
mod sandbox_exit;
mod seccomp;
mod spawn;
mod stamps;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use deskmate_policy::Fence;
use deskmate_system::Environment;
use libc::sock_filter;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use super::child::Program;
use super::sandbox_health::{SandboxError, SandboxErrors};
use super::variables::use_temporary_folder;
use bubblewrap::Bubblewrap;
pub use bubblewrap::Lease;
pub use inside::enter_sandbox;
use rulesets::{Built, Rulesets};
pub use spawn::{Restraint, spawn};

/// Keeps the temporary folder of a fenced program for as long as it is held.
pub type Scratch = Arc<Built>;

pub struct Sandbox {
    reading: Result<Reading, SandboxError>,
    trusted: Result<Bubblewrap, SandboxError>,
}

impl Sandbox {
    /// Tries each sandbox out, as a kernel may offer one and a container then forbid it.
    pub async fn detect(environment: &Environment) -> Self {
        let (reading, trusted) =
            tokio::join!(Reading::detect(environment), Bubblewrap::detect(environment));
        let reading = reading.map_err(|error| {
            SandboxError::new(
                error.context("Landlock or seccomp failed"),
                diagnosis::ENABLE_LANDLOCK,
            )
        });
        Self { reading, trusted }
    }

    pub fn get_errors(&self) -> SandboxErrors {
        SandboxErrors {
            reading: self.reading.as_ref().err().cloned(),
            trusted: self.trusted.as_ref().err().cloned(),
        }
    }

    pub fn fence(&self, program: &mut Program, fence: &Arc<Fence>) -> anyhow::Result<Scratch> {
        self.reading.as_ref().ok().context("Landlock is not available")?.confine(program, fence)
    }

    pub fn keep_offline(&self, program: &mut Program) -> anyhow::Result<()> {
        program.restraint = Restraint::Filtered(seccomp::for_offline()?);
        Ok(())
    }

    pub fn trust(
        &self,
        program: &mut Program,
        folder: &Path,
        fence: &Fence,
    ) -> anyhow::Result<Lease> {
        self.trusted
            .as_ref()
            .ok()
            .context("bubblewrap is not available")?
            .confine(program, folder, fence)
    }
}

struct Reading {
    rulesets: Rulesets,
    filter: Arc<[sock_filter]>,
}

impl Reading {
    async fn detect(environment: &Environment) -> anyhow::Result<Self> {
        let filter = seccomp::for_reading(rulesets::signals())?.into();
        let reading =
            Self { rulesets: Rulesets::new(environment.paths.state.join("scratch")), filter };
        let mut probe = Program::probe();
        reading.confine(&mut probe, &Arc::default())?;
        probe.succeeds().await?;
        Ok(reading)
    }

    fn confine(&self, program: &mut Program, fence: &Arc<Fence>) -> anyhow::Result<Scratch> {
        let built = self.rulesets.for_fence(fence)?;
        if let Some(scratch) = &built.scratch {
            use_temporary_folder(&mut program.variables, scratch.path());
        }
        program.restraint = Restraint::Fenced { built: built.clone(), filter: self.filter.clone() };
        Ok(built)
    }
}

/// A command adopts its own orphans here, so parentage alone finds all of them.
pub struct Tree {
    pub leader: Pid,
}

impl Tree {
    pub fn kill(&self) {
        deskmate_system::process::kill_tree(self.leader.as_raw_pid().unsigned_abs());
    }
}

/// Lives in memory, so that a full disk does not matter.
pub fn nameless_file() -> io::Result<File> {
    Ok(memfd_create("deskmate", MemfdFlags::CLOEXEC)?.into())
}
