//! The places that need care, by name. Each list is separated by commas.

/// In the home folder, and in the Windows user's under WSL2.
pub const PROTECTED: &str = "Desktop, Documents, Downloads, Pictures, Videos, Movies, Music";

pub const PROTECTED_ON_MACOS: &str = "Library/Mobile Documents, Library/CloudStorage";

/// Keys and logins in the home folder.
pub const KEYS: &str = "\
    .ssh, .gnupg, .netrc, .npmrc, .yarnrc.yml, .pypirc, .pgpass, .my.cnf, .git-credentials, \
    .password-store, .vault-token, .env, .Xauthority, .pki, .cargo/credentials, \
    .cargo/credentials.toml, .gem/credentials, .m2/settings.xml, .gradle/gradle.properties, \
    .aws, .azure, .kube, .oci, .docker/config.json, .terraform.d, .terraformrc, .s3cfg, .boto, \
    .claude, .claude.json, .claude.json.backup, .codex, .gemini, .cache/huggingface/token, \
    .m2/settings-security.xml, .sbt/.credentials, .ivy2/.credentials, \
    .bash_history, .zsh_history, .zhistory, .zsh_sessions, .bash_sessions, .sh_history, .history, \
    .python_history, .node_repl_history, .psql_history, .mysql_history, .sqlite_history, \
    .rediscli_history, .mozilla, .thunderbird, .librewolf, .var/app, snap/firefox, snap/chromium, \
    .local/share/keyrings, .local/share/kwalletd, .local/share/fish/fish_history, \
    .local/share/atuin, .local/share/opencode";

/// Keys and logins in `~/.config`, and in `XDG_CONFIG_HOME`.
pub const KEYS_IN_CONFIG: &str = "\
    gcloud, gh, hub, glab-cli, git/credentials, doctl, rclone, op, sops, github-copilot, opencode, \
    containers/auth.json, Claude, Bitwarden, 1Password, Signal, Slack, discord, mozilla, \
    google-chrome, google-chrome-beta, chromium, BraveSoftware, microsoft-edge, vivaldi, opera";

pub const KEYS_ON_MACOS: &str = "\
    Library/Keychains, Library/Cookies, Library/Safari, Library/Mail, Library/Messages, \
    Library/Containers/com.apple.Safari, Library/Application Support/Google/Chrome, \
    Library/Application Support/Chromium, Library/Application Support/Firefox, \
    Library/Application Support/BraveSoftware, Library/Application Support/Microsoft Edge, \
    Library/Application Support/Arc, Library/Application Support/Claude";

pub const KEYS_ON_WINDOWS: &str =
    "AppData, .ssh, .aws, .azure, .kube, .docker, .claude, .codex, .gemini, .git-credentials";

/// Each XDG base directory: its variable, its default in the home, and its readable entries.
pub const XDG_CONTAINERS: [(&str, &str, &str); 4] = [
    (
        "XDG_CONFIG_HOME",
        ".config",
        "git, go, pip, uv, ruff, pnpm, yarn, nvm, mise, direnv, ripgrep, fd, bat, nvim, helix, tmux, \
         fish, zsh, starship.toml, alacritty, kitty, wezterm, ghostty, i3, sway, hypr, htop, \
         fontconfig, matplotlib, autostart, systemd, user-dirs.dirs, mimeapps.list",
    ),
    (
        "XDG_CACHE_HOME",
        ".cache",
        "pip, uv, pypoetry, pipenv, pre-commit, go-build, yarn, pnpm, node, node-gyp, typescript, \
         deno, prisma, ms-playwright, puppeteer, Cypress, electron, ccache, sccache, bazel, zig, \
         coursier, composer, mise, Homebrew, fontconfig, matplotlib, torch, huggingface/hub",
    ),
    (
        "XDG_DATA_HOME",
        ".local/share",
        "pnpm, fnm, mise, pipx, pypoetry, virtualenv, virtualenvs, uv/python, uv/tools, gem, mamba, \
         coursier, nvim, fonts, icons, man, mime, applications, bash-completion, xorg",
    ),
    ("XDG_STATE_HOME", ".local/state", "nix, mise"),
];

/// Further directories of the home in which each entry belongs to another program.
pub const CONTAINERS: &str = ".local, snap";

pub const CONTAINERS_ON_MACOS: &str = "\
    Library, Library/Application Support, Library/Caches, Library/Containers, \
    Library/Group Containers, Library/Preferences";

/// Toolchains, shell set-up and logs in the home. Their logins are listed in `KEYS`.
pub const READABLE_IN_HOME: &str = "\
    .cargo, .rustup, .nvm, .npm, .fnm, .volta, .bun, .deno, .yarn, .pnpm-store, .node-gyp, .nodenv, \
    .pyenv, .venv, .virtualenvs, .conda, .rye, .pixi, .rbenv, .rvm, .gem, .sdkman, .jdks, .m2, \
    .gradle, .ivy2, .sbt, .dotnet, .nuget/packages, .ghcup, .cabal/packages, .opam, .elan, .julia, \
    .mix, .pub-cache, .asdf, .linuxbrew, .nix-profile, .ccache, .docker/cli-plugins, .oh-my-zsh, \
    .bashrc.d, .dotfiles, .vim, .tmux, .fzf, .fonts, .pm2/logs, .local/bin, .local/lib, \
    .local/include, .local/pipx";

pub const READABLE_ON_MACOS: &str = "\
    Library/Logs, Library/Fonts, Library/Developer, Library/Python, Library/pnpm, Library/Java, \
    Library/Android, Library/LaunchAgents, Library/Caches/Homebrew, Library/Caches/pip, \
    Library/Caches/pypoetry, Library/Caches/go-build, Library/Caches/Yarn, Library/Caches/pnpm, \
    Library/Caches/node-gyp, Library/Caches/deno, Library/Caches/ms-playwright, \
    Library/Caches/Cypress, Library/Application Support/fnm, Library/Application Support/go, \
    Library/Application Support/pipx, Library/Application Support/virtualenv";

/// Variables that name a toolchain or a tool's settings, which commands must be able to read.
pub const TOOLCHAIN_VARIABLES: &str = "\
    CARGO_HOME, RUSTUP_HOME, NVM_DIR, FNM_DIR, VOLTA_HOME, PNPM_HOME, BUN_INSTALL, DENO_DIR, \
    COREPACK_HOME, GOROOT, GOPATH, GOMODCACHE, JAVA_HOME, MAVEN_HOME, SDKMAN_DIR, ANDROID_HOME, \
    DOTNET_ROOT, PYENV_ROOT, VIRTUAL_ENV, CONDA_PREFIX, RBENV_ROOT, GEM_HOME, ASDF_DIR, \
    ASDF_DATA_DIR, MISE_DATA_DIR, HOMEBREW_PREFIX, GIT_CONFIG_GLOBAL, RIPGREP_CONFIG_PATH";

/// Files that hold keys wherever they lie. They ask when named.
pub const KEY_NAMES: &str = "\
    .env, .envrc, .netrc, .npmrc, .pypirc, .pgpass, .git-credentials, .dev.vars, .flaskenv, .htpasswd, \
    .secrets, .vault_pass, .dockercfg, .msmtprc, .authinfo, .fetchmailrc, .mbsyncrc, \
    .offlineimaprc, .mylogin.cnf, .wakatime.cfg, .databrickscfg, .sentryclirc, id_rsa, id_dsa, id_ecdsa, id_ed25519";

/// Endings of `.env.*` files that by custom hold no values.
pub const SAMPLE_ENDINGS: &str = "example, sample, template, dist";

/// The system's own logins, and the paths by which macOS opens a file without naming it.
pub const SYSTEM_KEYS: &str = "\
    /etc/shadow, /etc/shadow-, /etc/gshadow, /etc/ssl/private, /run/secrets, \
    /etc/ssh/ssh_host_rsa_key, /etc/ssh/ssh_host_ecdsa_key, /etc/ssh/ssh_host_ed25519_key, \
    /.vol, /.nofollow, /.resolve";

/// Devices that show nobody's data.
pub const HARMLESS_DEVICES: &str = "/dev/null, /dev/zero, /dev/random, /dev/urandom, /dev/shm";

/// What runs later or widens rights, in the home folder.
pub const RUNS_LATER: &str = "\
    .profile, .bashrc, .bash_profile, .bash_login, .bash_logout, .bash_aliases, .bashrc.d, \
    .bash_completion, .zshrc, .zshenv, .zprofile, .zlogin, .zlogout, .oh-my-zsh, .cshrc, .tcshrc, \
    .kshrc, .login, .inputrc, .xprofile, .xinitrc, .xsession, .xsessionrc, .pam_environment, \
    .gitconfig, .vimrc, .vim, .emacs, .emacs.d, .tmux.conf, .cargo/env, .cargo/config.toml, \
    .docker, bin, .local/bin, .local/lib, .local/share/applications, .local/share/systemd, \
    .local/share/dbus-1, .local/share/bash-completion, Library/LaunchAgents";

pub const RUNS_LATER_IN_CONFIG: &str = "\
    autostart, systemd, environment.d, fish, zsh, nushell, git, nvim, direnv, plasma-workspace, \
    user-dirs.dirs";

pub const RUNS_LATER_IN_SYSTEM: &str =
    "/etc, /var/spool/cron, /Library/LaunchAgents, /Library/LaunchDaemons";

/// What runs later or widens rights in whichever folder it lies.
pub const RUNS_LATER_NAMES: &str = "\
    .githooks, .husky, .envrc, .vscode, .claude, .codex, .gemini, .cursor, .opencode, .mcp.json, \
    opencode.json, opencode.jsonc, skills.json, crons.json";

/// The parts of `.git` that choose programs. Commits need the rest to be writable.
pub const RUNS_LATER_IN_GIT: &str = "hooks, config, config.worktree, commondir, modules";

/// The owner's own files in Deskmate's config folder. All else there is Deskmate's.
pub const OWNER_FILES: &str = "rules.toml, skills.json, crons.json";

pub fn entries(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split(',').map(str::trim_ascii)
}
