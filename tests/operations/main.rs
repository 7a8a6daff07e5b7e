//! Set-up, settings, the keychain and the commands that look after an installation.

mod commands;
mod connect;
mod fixtures;
mod form;
mod logs;
mod settings;
mod spellings;

// These need a private keyring and systemd's tools.
#[cfg(target_os = "linux")]
mod linux {
    mod dialogue;
    mod init;
    mod keychain;
    mod keyring;
    mod service;
    mod uninstall;
}
