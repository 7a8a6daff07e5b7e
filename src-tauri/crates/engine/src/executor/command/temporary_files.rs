//! Redirects the macOS programs that ignore `TMPDIR` to a sandbox's temporary directory, since they
//! cannot write to their default one.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::child::Program;
use super::variables::use_temporary_folder;

const SYSTEM_MKTEMP: &str = "/usr/bin/mktemp";

/// With `-t` or with no template, Apple's `mktemp` prefers `_CS_DARWIN_USER_TEMP_DIR` to `TMPDIR`.
/// This turns both forms into an explicit template, and passes every other form on unchanged.
const MKTEMP_WRAPPER: &str = r#"#!/bin/sh
flags= prefix=tmp has_prefix=false
while getopts :dqut:-: option; do
    case $option:$OPTARG in
        [dqu]:*) flags="$flags -$option" ;;
        -:directory | -:quiet | -:dry-run) flags="$flags --$OPTARG" ;;
        t:*) prefix=$OPTARG has_prefix=true ;;
        *) exec /usr/bin/mktemp "$@" ;;
    esac
done
$has_prefix || [ "$OPTIND" -gt $# ] || exec /usr/bin/mktemp "$@"
shift $((OPTIND - 1))
directory=${TMPDIR:-${0%/*}}
exec /usr/bin/mktemp $flags "${directory%/}/$prefix.XXXXXXXXXX" "$@"
"#;

pub fn redirect_temporary_files(program: &mut Program, directory: &Path) {
    use_temporary_folder(&mut program.variables, directory);
    program.variables.extend([
        // The cache of the shims in /usr/bin, such as git, make and python3.
        ("xcrun_db".into(), directory.join("xcrun_db").into()),
        // The prefix of zsh's here-documents.
        ("TMPPREFIX".into(), directory.join("zsh").into()),
        ("HOMEBREW_TEMP".into(), directory.into()),
    ]);
    // brew uses here-strings at each start, and bash 3.2 falls back to the working directory for them.
    if program.path.ends_with("brew") {
        program.folder = directory.to_owned();
        program.variables.insert("PWD".into(), directory.into());
    }
}

/// Puts the wrapper first on `PATH`, unless that would shadow a `mktemp` other than the system's.
pub fn install_mktemp_wrapper(program: &mut Program, directory: &Path) -> anyhow::Result<()> {
    let Some(search_path) = program.variables.get_mut(OsStr::new("PATH")) else { return Ok(()) };
    let mut entries: Vec<_> = std::env::split_paths(search_path).collect();
    let mktemp = entries.iter().map(|entry| entry.join("mktemp")).find(|path| path.is_file());
    if mktemp.as_deref() != Some(Path::new(SYSTEM_MKTEMP)) {
        return Ok(());
    }
    let wrapper_directory = directory.join(".bin");
    fs::create_dir(&wrapper_directory)?;
    let wrapper = wrapper_directory.join("mktemp");
    let mut file = File::options().write(true).create_new(true).mode(0o700).open(wrapper)?;
    file.write_all(MKTEMP_WRAPPER.as_bytes())?;
    entries.insert(0, wrapper_directory);
    *search_path = std::env::join_paths(entries)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;

    fn build_program(path: &str, search_path: &str) -> Program {
        let variables = [("PATH".into(), search_path.into())].into_iter().collect();
        Program::new(Path::new(path), Vec::new(), variables, Path::new("/project"))
    }

    #[test]
    fn mktemp_creates_its_file_in_the_temporary_directory() {
        let (temporary, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let mut program = build_program("/bin/sh", "/usr/bin:/bin");
        redirect_temporary_files(&mut program, temporary.path());
        install_mktemp_wrapper(&mut program, temporary.path()).unwrap();

        for (arguments, directory, prefix, is_directory) in [
            ("", &temporary, "tmp.", false),
            ("-d", &temporary, "tmp.", true),
            ("--directory --quiet", &temporary, "tmp.", true),
            ("-t 'my app'", &temporary, "my app.", false),
            ("-qdt build", &temporary, "build.", true),
            ("-d local.XXXXXX", &project, "local.", true),
            ("-p \"$PWD\"", &project, "tmp.", false),
        ] {
            let mut shell = Command::new("/bin/sh");
            shell.env_clear().envs(&program.variables).current_dir(project.path());
            let output = shell.arg("-c").arg(format!("mktemp {arguments}")).output().unwrap();
            assert!(output.status.success(), "{arguments}: {output:?}");
            let printed = String::from_utf8(output.stdout).unwrap();
            let created = project.path().join(printed.trim_end()).canonicalize().unwrap();
            assert_eq!(created.parent().unwrap(), directory.path().canonicalize().unwrap());
            assert!(created.file_name().unwrap().to_str().unwrap().starts_with(prefix));
            assert_eq!(created.is_dir(), is_directory, "{arguments}");
        }
    }

    #[test]
    fn another_mktemp_on_the_path_is_not_shadowed() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("mktemp"), "").unwrap();
        let search_path = format!("{}:/usr/bin", directory.path().display());
        let mut program = build_program("/bin/sh", &search_path);
        install_mktemp_wrapper(&mut program, directory.path()).unwrap();
        assert_eq!(program.variables[OsStr::new("PATH")], *search_path);
    }

    #[test]
    fn only_brew_changes_its_working_directory() {
        for (path, expected) in [("/opt/homebrew/bin/brew", "/temp"), ("/usr/bin/git", "/project")]
        {
            let mut program = build_program(path, "/usr/bin");
            redirect_temporary_files(&mut program, Path::new("/temp"));
            assert_eq!(program.folder, PathBuf::from(expected));
            assert_eq!(program.variables[OsStr::new("PWD")], expected);
            assert_eq!(program.variables[OsStr::new("xcrun_db")], "/temp/xcrun_db");
        }
    }
}
