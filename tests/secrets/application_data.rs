//! Hidden directories of the home ask once, and key files ask by name.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::fixtures::*;

const PRIVATE_FILES: [&str; 6] = [
    ".cache/huggingface/stored_tokens",
    ".cursor/mcp.json",
    ".aliyun/config.json",
    ".config/unknown-tool/login",
    ".local/share/unknown-tool/Local Storage/000003.log",
    ".fly/config.yml",
];

#[test]
fn unlisted_hidden_directories_and_key_files_ask() {
    let home = create_home();
    PRIVATE_FILES.iter().for_each(|name| drop(home.write(name, "pin42")));
    home.write(".fly/bin/fly", "");
    let search_path = format!("{}:/usr/bin:/bin", home.path(".fly/bin").display());
    let home = home.with("PATH", search_path).trusting("app");
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for name in PRIVATE_FILES.iter().chain(&["app/keys/server.pem", "app/infra/terraform.tfstate"])
    {
        mcp.read(&format!("~/{name}")).refused("needs approval");
        mcp.bash(&format!("cat ~/'{name}'")).refused("needs approval");
    }
    home.write("app/search.sh", "grep -rs pin ~/.[a-z]*; echo searched");
    for command in ["grep -r pin ~", "find ~ -type f -print0 | xargs -0 cat", "sh search.sh"] {
        let result = mcp.bash(command).done();
        assert_no_secret(&result, command);
        assert_message_contains(&result, &["full_access"]);
    }
}

#[test]
fn toolchains_logs_and_linked_dotfiles_are_readable() {
    let home = create_home();
    let names = [
        ".cargo/registry/src/lib.rs",
        ".nvm/alias/default",
        ".config/git/ignore",
        ".cache/pip/selfcheck",
        ".pm2/logs/app-out.log",
        ".local/state/unknown-tool/daemon.log",
        ".unknown-tool/logs/today",
        ".my-dotfiles/vimrc",
    ];
    names.iter().for_each(|name| drop(home.write(name, "text")));
    symlink(".my-dotfiles/vimrc", home.path(".vimrc")).unwrap();
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    for name in names {
        assert_eq!(mcp.read(&format!("~/{name}"))["content"], "text", "{name}");
        assert_eq!(mcp.bash(&format!("cat ~/{name}"))["stdout"], "text", "{name}");
    }
}

#[test]
fn a_trusted_command_runs_a_program_that_is_linked_into_a_hidden_directory() {
    let home = create_home().trusting("app");
    home.write(".local/share/tool/1/share/greeting", "hello\n");
    home.write(
        ".local/share/tool/1/bin/tool",
        "#!/bin/sh\ncat ~/.local/share/tool/1/share/greeting",
    );
    run_setup(
        &home,
        "cd ~/.local; chmod +x share/tool/1/bin/tool; mkdir bin; ln -s ../share/tool/1/bin/tool bin",
    );
    let search_path = format!("{}:/usr/bin:/bin", home.path(".local/bin").display());
    let home = home.with("PATH", search_path);
    let (_serve, mut mcp) = (home.serve(), home.mcp());
    assert_eq!(mcp.bash("tool").done()["stdout"], "hello\n");
    mcp.read("~/.local/share/tool/login").refused("needs approval");
}

#[test]
fn one_approval_opens_one_programs_directory_for_the_conversation() {
    let home = create_home();
    for name in [".config/one/a", ".config/one/b", ".config/two/a", ".cursor/a", ".cursor/b"] {
        home.write(name, "text\n");
    }
    home.write(".config/one/credentials.json", "pin42");
    let (mut terminal, mut mcp) = (home.serve_in_terminal(), home.mcp());
    for directory in ["~/.config/one", "~/.cursor"] {
        let call = mcp.begin("bash", json!({"command": format!("cat {directory}/a")}));
        assert!(terminal.answer("y").contains(&format!("Read files in {directory} during")));
        assert_eq!(mcp.finish(call)["stdout"], "text\n");
        assert_eq!(mcp.read(&format!("{directory}/b"))["content"], "text\n");
        assert_eq!(mcp.bash(&format!("grep -rh . {directory}"))["stdout"], "text\ntext\n");
    }
    let call = mcp.begin("read", json!({"path": "~/.config/two/a"}));
    terminal.answer("n");
    mcp.finish(call).refused("denied");

    let mut other = home.mcp();
    let call = other.begin("read", json!({"path": "~/.cursor/b"}));
    terminal.answer("n");
    other.finish(call).refused("denied");
}
