//! The share of `reading.txt` that runs with no request, by the decision of the real gate.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use deskmate_harness::home::Home;

use crate::furnished::{commands, prepare};

const MIN_PERCENT: usize = 95;
const PROJECT: &str = "projects/shop";

const PROJECT_FILES: &str = "README.md CHANGELOG.md Makefile Dockerfile docker-compose.yml .env \
    .env.example .gitignore .editorconfig .eslintrc.json .nvmrc .python-version Cargo.toml Cargo.lock \
    rust-toolchain.toml package.json tsconfig.json pyproject.toml requirements.txt requirements-dev.txt \
    .github/workflows/ci.yml .vscode/settings.json src/main.rs src/lib.rs web/app.ts app/models.py \
    tests/test_orders.py docs/guide.md scripts/deploy.sh assets/logo.png config/dev.yaml \
    config/prod.yaml data/orders.csv data/orders.json data/shop.db logs/app.log logs/access.log \
    logs/app.log.1.gz target/debug/shop node_modules/react/package.json node_modules/.bin/tsc \
    .venv/pyvenv.cfg .venv/lib/python3.12/site-packages/requests/api.py";

const HOME_FILES: &str = ".bashrc .zshrc .profile .vimrc .tmux.conf .xsession-errors .bash_history \
    .npmrc .ssh/id_ed25519 .aws/credentials .config/gh/hosts.yml .config/nvim/init.lua \
    .config/git/ignore .config/starship.toml .config/fish/config.fish .config/ripgrep/config \
    .config/systemd/user/backup.service .config/Code/User/settings.json .config/autostart/a.desktop \
    .cargo/bin/cargo-watch .cargo/registry/src/index.crates.io-1949cf8c6b5b557f/tokio-1.40.0/src/lib.rs \
    .rustup/settings.toml .rustup/toolchains/stable/version .nvm/alias/default \
    .nvm/versions/node/v26.0.0/README.md .pyenv/version .pyenv/versions/3.12.0/README .local/bin/tool \
    .local/lib/python3.12/site-packages/six.py .local/share/applications/a.desktop \
    .local/state/nvim/log .m2/repository/a.pom .npm/_logs/2026-debug-0.log .pm2/logs/shop-error.log \
    .cache/pip/selfcheck.json go/pkg/mod/cache/lock projects/blog/index.md Desktop/todo.txt \
    Documents/notes.md Documents/invoice.pdf Downloads/photos.zip Downloads/release.tar.gz \
    Pictures/cat.jpg";

/// A missing program needs no approval to fail, so an empty file stands in for each of these.
const PROGRAMS: &str = "rg fd tree jq yq xxd hexdump strings file shasum column bc sqlite3 python \
    python3 pip node npm rustc cargo rustup go java gcc docker dpkg apt pkg-config ldd journalctl \
    systemctl timedatectl dmesg lsb_release lscpu lsblk free vmstat top pgrep lsof ss netstat ip \
    getent last nvidia-smi crontab pdftotext unzip";

const LOGIN_PROFILE: &str = "export PATH=$PATH:~/../bin EDITOR=vim PAGER=less LESS=-R \
    LESSOPEN='| lesspipe %s' LS_COLORS='di=01;34' GIT_EDITOR=vim GIT_PS1_SHOWDIRTYSTATE=1 \
    RIPGREP_CONFIG_PATH=~/.config/ripgrep/config NVM_DIR=~/.nvm PYENV_ROOT=~/.pyenv \
    JAVA_HOME=/opt/java DOCKER_BUILDKIT=1 NODE_OPTIONS=--max-old-space-size=4096 \
    KUBECONFIG=~/.kube/config GITHUB_TOKEN=dummy-token-of-the-test";

fn create_home() -> Home {
    let home = Home::new();
    let project_files = PROJECT_FILES.split(' ').map(|name| format!("{PROJECT}/{name}"));
    for name in project_files.chain(HOME_FILES.split(' ').map(str::to_owned)) {
        home.write(&name, "# text\n");
    }
    home.write("Documents/Meeting notes.txt", "text\n");
    home.write(".config/ripgrep/config", "--smart-case\n");
    home.write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
    home.write(".bash_profile", LOGIN_PROFILE);
    for program in PROGRAMS.split(' ') {
        let path = home.write(&format!("../bin/{program}"), "");
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    prepare(&home, "cd projects/shop && git init -qb main && git add src && git commit -qm First");
    home
}

#[test]
fn everyday_reading_commands_run_with_no_request() {
    let home = create_home();
    let _serve = home.serve();
    let corpus: Vec<_> = commands(include_str!("reading.txt")).collect();
    let mut run_count = 0;
    for command in &corpus {
        let mut explain = home.command(&["explain", "--json", command]);
        let output = explain.current_dir(home.path(PROJECT)).output().unwrap();
        let explanation: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        if explanation["decision"] == "runs" {
            run_count += 1;
        } else {
            println!("{command}\n    {}: {}", explanation["decision"], explanation["reason"]);
        }
    }
    let percent = 100.0 * run_count as f64 / corpus.len() as f64;
    println!("{run_count} of {} commands run with no request: {percent:.1}%", corpus.len());
    assert!(corpus.len() >= 400 && run_count * 100 >= corpus.len() * MIN_PERCENT);
}
