//! Finds the sandboxes that are still alive. A process that a trusted command left in the background
//! outlives the command and the engine, so only the process table knows of it.

use std::path::PathBuf;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// The directories that sandboxed processes can write to. The root directory stands for an unknown one.
pub fn list_sandboxed_directories() -> Vec<PathBuf> {
    let Ok(mut system) = System::new() else { return vec!["/".into()] };
    let details = ProcessRefreshKind::nothing().without_tasks();
    let details = match cfg!(target_os = "linux") {
        true => details.with_cmd(UpdateKind::Always),
        false => details.with_environ(UpdateKind::Always),
    };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    system.processes().values().filter_map(find_writable_directory).collect()
}

/// bubblewrap stays until the last process in its sandbox ends. In its arguments, the trusted
/// directory follows the program that every sandbox starts with.
#[cfg(target_os = "linux")]
fn find_writable_directory(process: &Process) -> Option<PathBuf> {
    let arguments = process.cmd();
    let index = arguments.array_windows().position(|[program, directory]| {
        program == "/dev/.deskmate" && std::path::Path::new(directory).is_absolute()
    })?;
    let arguments = &arguments[index + 1..];
    // An engine's start-up probe names /tmp and changes nothing. Only it has no hidden paths.
    let mut from_separator = arguments.iter().skip_while(|argument| *argument != "+");
    let is_probe = arguments[0] == "/tmp" && from_separator.nth(1).is_some_and(|next| next == "+");
    (!is_probe).then(|| arguments[0].clone().into())
}

/// Seatbelt leaves no supervisor, so a sandboxed process is known by its private temporary directory.
#[cfg(not(target_os = "linux"))]
fn find_writable_directory(process: &Process) -> Option<PathBuf> {
    let mut variables = process.environ().iter().filter_map(|variable| variable.to_str());
    let temporary_directory = variables.find_map(|variable| variable.strip_prefix("TMPDIR="))?;
    let name = std::path::Path::new(temporary_directory).file_name()?.to_str()?;
    name.starts_with("deskmate-").then(|| "/".into())
}
