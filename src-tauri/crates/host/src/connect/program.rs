//! The path of `deskmate` for other programs to save, which must outlive this process.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use deskmate_system::Environment;
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::cli_program;

/// Fails when the app runs from a location that disappears once it quits.
pub fn find_persistent_program(environment: &Environment) -> Result<PathBuf> {
    if let Some(image) = find_app_image(environment) {
        return Ok(image);
    }
    let program = cli_program();
    ensure!(
        !is_translocated(&program) && !is_on_disk_image(&program),
        "Deskmate is running from a temporary location, {}. Quit it, drag it to Applications in \
         Finder, and open it from there.",
        program.display()
    );
    Ok(program)
}

/// The AppImage that this process runs from. Its mount point, `APPDIR`, changes at each start.
pub fn find_app_image(environment: &Environment) -> Option<PathBuf> {
    // A terminal inside another program's AppImage passes on that program's variables.
    let mount_point = Path::new(environment.get("APPDIR")?).canonicalize().ok()?;
    environment.get("APPIMAGE").filter(|_| cli_program().starts_with(mount_point)).map(Into::into)
}

/// Gatekeeper runs a downloaded app from a random mount point until the user moves it.
fn is_translocated(program: &Path) -> bool {
    program.iter().any(|component| component == "AppTranslocation")
}

fn is_on_disk_image(program: &Path) -> bool {
    program.starts_with("/Volumes")
        && statvfs(program).is_ok_and(|volume| volume.f_flag.contains(StatVfsMountFlags::RDONLY))
}
