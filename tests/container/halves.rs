//! The host's home and the container's, and how to start and watch each.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;

use deskmate_harness::home::{Home, Serve, wait_until};
use deskmate_harness::telegram::Telegram;
use serde_json::json;

pub const KEY: &str = "0123456789abcdef0123456789abcdef";

pub struct Host {
    pub home: Home,
    pub address: String,
}

impl Host {
    pub fn new() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let home = Home::new()
            .with("INSTALL_MODE", "container")
            .with("SIDECAR_KEY", KEY)
            .with("SIDECAR_LISTEN", &address);
        fs::set_permissions(&home.root, Permissions::from_mode(0o700)).unwrap();
        Self { home, address }
    }

    pub fn start(&self) -> Serve {
        let sidecar = self.home.serve_by(self.home.command(&["sidecar"]));
        self.wait_for_link("container");
        sidecar
    }

    /// Waits until the detail of the Container check holds `words`.
    pub fn wait_for_link(&self, words: &str) {
        let mut mcp = self.home.mcp();
        wait_until(&format!("the link to say {words:?}"), || {
            let health = mcp.call("get_health", json!({}));
            let mut checks = health["checks"].as_array().into_iter().flatten();
            checks.any(|check| {
                check["name"] == "Container" && check["detail"].as_str().unwrap().contains(words)
            })
        });
    }

    /// The home of a container that dials this host. Only root can run the agent as a second user.
    pub fn container(&self, telegram: &Telegram) -> Home {
        assert!(rustix::process::geteuid().is_root(), "this test must run as root");
        let mut home = telegram.configure(Home::new()).with("SIDECAR_ADDRESS", &self.address);
        home.write(".config/deskmate/.env", format!("SIDECAR_KEY={KEY}\n"));
        fs::set_permissions(&home.root, Permissions::from_mode(0o711)).unwrap();
        fs::set_permissions(home.root.join("tmp"), Permissions::from_mode(0o1777)).unwrap();
        home.program = install(&home, &home.program);
        home
    }
}

/// Puts a program where the agent's user can run it, which the build folder may not be.
pub fn install(container: &Home, program: &Path) -> PathBuf {
    let installed = container.root.join(program.file_name().unwrap());
    let program = program.canonicalize().unwrap();
    fs::hard_link(&program, &installed)
        .or_else(|_| fs::copy(&program, &installed).map(drop))
        .unwrap();
    installed
}

/// The container's `deskmate serve`, killed when dropped.
pub struct Gateway<'a> {
    child: Child,
    home: &'a Home,
}

impl<'a> Gateway<'a> {
    pub fn start(home: &'a Home) -> Self {
        let log = File::create(home.root.join("gateway.log")).unwrap();
        Self { child: home.command(&["serve"]).stderr(log).spawn().unwrap(), home }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.home.root.join("gateway.log")).unwrap()
    }
}

impl Drop for Gateway<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- the container ---\n{}", self.log());
        }
    }
}
