//! Reports which sandboxes work on this machine, and why one does not.

use deskmate_policy::Sandboxes;
use deskmate_protocol::Check;

use crate::Engine;

const CHECK_NAME: &str = "Confinement";

/// Why a sandbox failed its probe.
#[derive(Clone, Debug)]
pub struct SandboxError {
    pub cause: String,
    pub remediation: &'static str,
}

/// The result of probing each sandbox. `None` means that it works.
pub struct SandboxErrors {
    pub reading: Option<SandboxError>,
    pub trusted: Option<SandboxError>,
}

impl SandboxError {
    pub fn new(error: impl Into<anyhow::Error>, remediation: &'static str) -> Self {
        let cause = format!("{:#}", error.into()).trim_end_matches('.').to_owned();
        tracing::info!("A sandbox is unavailable, so the commands that need it ask: {cause}");
        Self { cause, remediation }
    }
}

impl SandboxErrors {
    pub fn to_sandboxes(&self) -> Sandboxes {
        Sandboxes { reading: self.reading.is_none(), trusted: self.trusted.is_none() }
    }
}

impl Engine {
    /// Publishes the health check, and returns the sandboxes that the policy may rely on.
    pub(crate) async fn report_sandboxes(&self) -> Sandboxes {
        self.report_check(build_check(&self.executor.runner.sandbox().await.get_errors()));
        self.executor.sandboxes().await
    }
}

fn build_check(errors: &SandboxErrors) -> Check {
    let sandboxes =
        [("Reading commands", &errors.reading), ("Commands in trusted folders", &errors.trusted)];
    let mut remediations: Vec<_> =
        sandboxes.iter().filter_map(|(_, error)| Some(error.as_ref()?.remediation)).collect();
    if remediations.is_empty() {
        return Check::good(CHECK_NAME, "Reading commands and trusted folders are confined");
    }
    remediations.dedup();
    let details = sandboxes.map(|(commands, error)| match error {
        Some(error) => format!("{commands} cannot be confined, so they ask: {}.", error.cause),
        None => format!("{commands} are confined."),
    });
    let cure = Some(format!("{} Then run `deskmate restart`.", remediations.join(" ")));
    Check { cure, ..Check::off(CHECK_NAME, details.join(" ")) }
}
