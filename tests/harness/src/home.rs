//! A scratch home, and the real binary running in it with a cleared environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Generous, because a passing test never waits for it.
pub const DEADLINE: Duration = Duration::from_secs(90);

/// In the order of `/etc/profile`, so that a test and the engine find the same programs.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";

/// Waits for something that sends no event, such as a file appearing.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(
            (start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)),
        );
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// A program of this build. Cargo names only those of the package under test, and puts all together.
pub fn built(program: &str) -> PathBuf {
    let names = ["CARGO_BIN_EXE_deskmate", "CARGO_BIN_EXE_deskmate-tray"];
    let named = names.into_iter().find_map(std::env::var_os).expect("run this through Cargo");
    Path::new(&named).with_file_name(program)
}

/// A program of the machine's, found on the `PATH` that the tests were started with.
pub fn installed(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|it| it.join(program)).find(|it| it.is_file()).expect(program)
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// A zombie that nobody has reaped counts as gone.
pub fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub struct Home {
    /// Holds `home/` and, beside it, `tmp/` and whatever a test keeps outside the home.
    pub root: PathBuf,
    pub program: PathBuf,
    /// The whole environment of each program that this home starts.
    pub variables: BTreeMap<OsString, OsString>,
    user: Option<u32>,
    _cleanup: TempDir,
}

impl Home {
    #[expect(clippy::new_without_default, reason = "it creates folders")]
    pub fn new() -> Self {
        let cleanup = tempfile::Builder::new().prefix("dm").tempdir_in("/tmp").unwrap();
        let root = cleanup.path().canonicalize().unwrap();
        for folder in ["home", "tmp"] {
            fs::create_dir(root.join(folder)).unwrap();
        }
        // Lets the same tests try a release build or an installed package.
        let program = std::env::var_os("DESKMATE_UNDER_TEST")
            .map_or_else(|| built("deskmate"), |path| fs::canonicalize(path).unwrap());
        Self {
            root: root.clone(),
            program,
            variables: [("PATH".into(), DEFAULT_PATH.into())].into(),
            user: None,
            _cleanup: cleanup,
        }
        .with("HOME", root.join("home"))
        .with("TMPDIR", root.join("tmp"))
        .with("SHELL", "/bin/bash")
        .with("LANG", "C.UTF-8")
    }

    /// A `PATH` is also put first on the login shell's, which takes precedence in Deskmate. A test
    /// that writes `.bash_profile` overrides that.
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        let value = value.into();
        if name == "PATH" {
            self.write(".profile", format!("export PATH='{}':\"$PATH\"\n", value.display()));
        }
        self.variables.insert(name.into(), value);
        self
    }

    /// Lets file tools and confined commands work in the home's `name` folder unasked.
    pub fn trusting(self, name: &str) -> Self {
        let folder = self.path(name);
        fs::create_dir_all(&folder).unwrap();
        self.with("TRUSTED_FOLDERS", folder)
    }

    /// Where tests run as root, hands all that is here so far to `nobody`, who then runs the binary.
    pub fn unprivileged(mut self) -> Self {
        if rustix::process::geteuid().is_root() {
            let chown = Command::new("chown").args(["-hR", "65534:65534"]).arg(&self.root).status();
            assert!(chown.unwrap().success());
            // The build folder may be closed to other users.
            let program = self.root.join("deskmate");
            fs::hard_link(&self.program, &program)
                .or_else(|_| fs::copy(&self.program, &program).map(drop))
                .unwrap();
            self.program = program;
            self.user = Some(65534);
        }
        self
    }

    /// `path("")` is the home folder itself.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join("home").join(name).components().collect()
    }

    /// Where Deskmate keeps its own files in this home.
    pub fn paths(&self) -> deskmate_protocol::Paths {
        deskmate_protocol::Paths::new(&self.path(""), None, None)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, in this home and its environment.
    pub fn spawnable(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.variables).current_dir(self.path("")).stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.spawnable(&self.program);
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(arguments);
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("not JSON: {output:?}"))
    }

    /// The engine that holds the lock, whoever started it.
    pub fn engine_pid(&self) -> Option<u32> {
        let status: Value = serde_json::from_slice(&self.run(&["status", "--json"]).stdout).ok()?;
        status["pid"].as_u64().map(|pid| pid as u32)
    }

    /// Starts `deskmate serve` with no terminal, and waits until it answers.
    pub fn serve(&self) -> Serve {
        self.serve_by(self.command(&["serve"]))
    }

    pub fn serve_by(&self, mut command: Command) -> Serve {
        let output = self.root.join("serve.log");
        let file = File::options().create(true).append(true).open(&output).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let mut serve = Serve { child, output };
        wait_until("the engine to start", || {
            assert!(serve.child.try_wait().unwrap().is_none(), "serve ended: {}", serve.output());
            self.engine_pid() == Some(serve.pid())
        });
        serve
    }

    /// The journal, newest first.
    pub fn activity(&self) -> Vec<Value> {
        serde_json::from_value(self.json(&["activity", "--json", "--limit", "1000"])).unwrap()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if let Some(pid) =
            self.path(".deskmate/socket").exists().then(|| self.engine_pid()).flatten()
        {
            signal(pid, Signal::KILL);
        }
    }
}

pub struct Serve {
    pub child: Child,
    output: PathBuf,
}

impl Serve {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Both streams of every `serve` in this home so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(&self.output).unwrap_or_default())
    }

    /// Asks for a clean shutdown, and waits for it.
    pub fn stop(mut self) -> ExitStatus {
        signal(self.pid(), Signal::TERM);
        wait_for("the engine to stop", || self.child.try_wait().unwrap())
    }

    pub fn crash(self) {}
}

impl Drop for Serve {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- deskmate serve ---\n{}", self.output());
        }
    }
}
