//! Finds `tunnel-client`, runs it with a scrubbed environment, and starts it again when it ends.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use deskmate_mcp::{CLIENT_HEADER, SECRET_HEADER};
use deskmate_protocol::{Check, Control, Secret, visible};
use deskmate_system::process::kill_tree;
use deskmate_system::{Backoff, Environment};
use hyper_util::client::proxy::matcher::Matcher;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{CHECK, reachability, report};

pub const HOW_TO_INSTALL: &str = "Run `brew install openai/tools/tunnel-client`, or put a release \
    from https://github.com/openai/tunnel-client/releases on your PATH.";

/// What it needs to get through a company's proxy. Never `OPENAI_API_KEY`, which it would use.
const INHERITED: [&str; 12] = [
    "HOME",
    "PATH",
    "TMPDIR",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "CA_BUNDLE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CONTROL_PLANE_HTTP_PROXY",
    "CONTROL_PLANE_BASE_URL",
];

/// Ends the process group when its stdin closes, as it does even if the engine is killed. A client
/// left behind would keep taking ChatGPT's calls from the next one.
const TETHER: &str = r#"exec 3<&0; (read -r _ <&3; kill -TERM 0) >/dev/null 2>&1 &
exec "$0" run </dev/null 3<&- 2>&1"#;

const TIME_TO_STOP: Duration = Duration::from_secs(3);
const MAX_LINE_BYTES: u64 = 8192;

pub async fn find_client(environment: &Environment) -> Option<PathBuf> {
    match environment.find_program("tunnel-client").await {
        Some(program) => Some(program),
        None => environment.find_program("tunnel-client-runtime").await,
    }
}

pub struct Tunnel<'a> {
    pub id: &'a str,
    pub key: &'a Secret,
    /// The endpoint, and its secret.
    pub url: &'a str,
    pub secret: &'a Secret,
    pub health_interval: Duration,
}

impl Tunnel<'_> {
    pub async fn keep_running(
        &self,
        environment: &Environment,
        control: &dyn Control,
        stop: &CancellationToken,
    ) {
        let mut backoff = Backoff::default();
        while let Some(program) = stop.run_until_cancelled(find_client(environment)).await {
            let failure = match program {
                None => Check::bad(CHECK, "tunnel-client is not installed.", HOW_TO_INSTALL),
                Some(program) => {
                    let ending = self.run(&program, environment, control, stop).await;
                    let detail = ending.unwrap_or_else(|error| {
                        format!("{} cannot start: {error}", program.display())
                    });
                    Check::bad(CHECK, detail, reachability::CURE)
                }
            };
            if stop.is_cancelled() {
                return;
            }
            tracing::warn!("{}", failure.detail);
            report(control, failure).await;
            stop.run_until_cancelled(backoff.pause()).await;
        }
    }

    /// Runs it once, and says how it ended.
    async fn run(
        &self,
        program: &Path,
        environment: &Environment,
        control: &dyn Control,
        stop: &CancellationToken,
    ) -> io::Result<String> {
        let url_file = environment.paths.runtime.join("tunnel-url");
        std::fs::write(&url_file, "")?;
        let mut child = self.command(program, environment, &url_file).await.spawn()?;
        let (tether, output) = (child.stdin.take(), child.stdout.take());
        let complaint = watch::Sender::new(None);

        let living = async {
            let watching =
                reachability::watch(&url_file, self.health_interval, &complaint, control);
            tokio::select! {
                _ = child.wait() => {}
                () = watching => {}
                () = stop.cancelled() => {}
            }
            drop(tether);
            end(&mut child).await
        };
        let listening = stop.run_until_cancelled(self.listen(output, &complaint));
        let (status, _) = tokio::join!(living, listening);
        let words = complaint.borrow().clone().unwrap_or_default();
        Ok(format!("tunnel-client ended with {}, and will be started again. {words}", status?))
    }

    async fn command(&self, program: &Path, environment: &Environment, url_file: &Path) -> Command {
        let headers = format!("{SECRET_HEADER}: env:MCP_HTTP_SECRET, {CLIENT_HEADER}: ChatGPT");
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", TETHER])
            .arg(program)
            .env_clear()
            .envs(list_inherited_variables(environment).await)
            .env("CONTROL_PLANE_TUNNEL_ID", self.id)
            .env("CONTROL_PLANE_API_KEY", self.key.expose())
            .env("MCP_SERVER_URL", self.url)
            .env("MCP_HTTP_SECRET", self.secret.expose())
            .env("MCP_EXTRA_HEADERS", headers)
            .env("HEALTH_LISTEN_ADDR", "127.0.0.1:0")
            .env("HEALTH_URL_FILE", url_file)
            .env("LOG_FORMAT", "json")
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command
    }

    /// Passes its log to ours, and keeps its latest complaint for the health view.
    async fn listen(&self, output: Option<ChildStdout>, complaint: &watch::Sender<Option<String>>) {
        let Some(mut output) = output.map(BufReader::new) else { return };
        let mut line = Vec::new();
        while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            let text = String::from_utf8_lossy(line.trim_ascii())
                .replace(self.key.expose(), "[redacted]")
                .replace(self.secret.expose(), "[redacted]");
            tracing::debug!("tunnel-client: {text}");
            if let Some(words) = complaint_in(&text) {
                let words: String = words.chars().take(300).collect();
                complaint.send_replace(Some(format!("It said: {}", visible(&words))));
            }
            line.clear();
        }
    }
}

async fn list_inherited_variables(environment: &Environment) -> Vec<(&'static str, String)> {
    let mut variables = Vec::new();
    for name in INHERITED {
        let value = environment.get_login_variable(name).await;
        variables.extend(value.map(|value| (name, value.to_owned())));
    }
    if !variables.iter().any(|(name, _)| name.eq_ignore_ascii_case("HTTPS_PROXY")) {
        variables.extend(get_system_proxy().map(|url| ("HTTPS_PROXY", url)));
    }
    variables
}

/// The HTTPS proxy in the network settings of macOS, which a Go program does not read. The matcher
/// also follows `ALL_PROXY`, whose credentials it strips from the URL, so that case is left out.
fn get_system_proxy() -> Option<String> {
    let proxy = Matcher::from_system().intercept(&"https://api.openai.com".parse().ok()?)?;
    let has_credentials = proxy.basic_auth().is_some() || proxy.raw_auth().is_some();
    (!has_credentials).then(|| proxy.uri().to_string())
}

/// The tether has asked it to stop; one that does not is killed.
async fn end(child: &mut Child) -> io::Result<std::process::ExitStatus> {
    if timeout(TIME_TO_STOP, child.wait()).await.is_err() {
        child.id().into_iter().for_each(kill_tree);
    }
    child.wait().await
}

/// A line that is not JSON is what it prints when it cannot even start its log.
fn complaint_in(line: &str) -> Option<String> {
    let Ok(record) = serde_json::from_str::<Value>(line) else {
        return (!line.is_empty()).then(|| line.to_owned());
    };
    let parts: Vec<&str> = ["msg", "error"].iter().filter_map(|key| record[key].as_str()).collect();
    matches!(record["level"].as_str()?, "WARN" | "ERROR").then(|| parts.join(": "))
}
