//! Keeps an unasked `docker compose` to the project's own files. It runs unconfined, can fetch
//! what a project includes, and quotes in its errors whatever it fails to parse.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use crate::resolve::read_small;
use crate::rules::Named;
use crate::{Machine, Shell};

const STEMS: [&str; 4] =
    ["compose", "compose.override", "docker-compose", "docker-compose.override"];
/// The keys that bring in other projects, and YAML's ways to spell a key otherwise.
const REACHES_OUT: [&str; 7] = ["include", "extends", r"\x", r"\u", r"\U", "!!binary", "? "];

/// `named` holds any file that `-f` chose.
pub(super) fn is_self_contained(folder: &Path, named: &[Named]) -> bool {
    // Compose tidies a path before it opens it, so it could open another file than the kernel.
    let is_plain = |path: &Path| {
        folder.join(path).exists() && !path.components().any(|it| it == Component::ParentDir)
    };
    if !named.iter().all(|it| is_plain(Path::new(&it.argument.raw))) {
        return false;
    }
    let files = list_project_files(folder, named);
    let mut projects = files.iter().filter_map(|file| file.parent()).chain([folder]);
    files.iter().all(|file| stays_beside(file))
        && projects.all(|project| text(&project.join(".env")).is_some_and(chooses_no_file))
}

/// The login variables that Compose would interpolate into the project. The error is the name of
/// one that may hold a secret.
pub(super) fn select_interpolated_variables(
    machine: &Machine,
    shell: &Shell,
    named: &[Named],
) -> Result<Vec<(OsString, OsString)>, String> {
    let files = list_project_files(&shell.folder, named);
    let texts: Vec<String> = files.iter().filter_map(|file| text(file)).collect();
    let references = texts.iter().flat_map(|text| text.split('$').skip(1));
    let names = references.filter_map(|reference| {
        let is_delimiter = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        reference.trim_start_matches('{').split(is_delimiter).next()
    });
    let select = |name: &str| match shell.get(machine, name) {
        Ok(_) => Ok((name.into(), machine.variable(name).unwrap_or_default().into())),
        Err(_) => Err(name.to_owned()),
    };
    names.filter(|name| machine.variable(name).is_some()).map(select).collect()
}

fn list_project_files(folder: &Path, named: &[Named]) -> Vec<PathBuf> {
    let usual = folder.ancestors().flat_map(|folder| {
        STEMS.iter().flat_map(|stem| ["yaml", "yml"].map(|it| folder.join(format!("{stem}.{it}"))))
    });
    let chosen = named.iter().map(|it| folder.join(&it.argument.raw)).filter(|it| !it.is_dir());
    usual.chain(chosen).filter(|it| it.symlink_metadata().is_ok()).collect()
}

/// Empty where there is no file, and `None` for a link or what cannot be read.
fn text(path: &Path) -> Option<String> {
    let bytes = match path.symlink_metadata() {
        Ok(file) if file.is_symlink() => None,
        Ok(file) if !file.is_dir() => read_small(path, 1 << 20),
        Ok(_) | Err(_) => Some(Vec::new()),
    };
    String::from_utf8(bytes?).ok().filter(|text| !text.contains('\0'))
}

fn chooses_no_file(settings: String) -> bool {
    !settings.contains("COMPOSE_FILE") && !settings.contains("COMPOSE_ENV_FILES")
}

fn stays_beside(file: &Path) -> bool {
    let Some(text) = text(file) else { return false };
    let is_beside = |name: &str| {
        let name = name.trim_start_matches("./");
        name.contains(".env")
            && !name.contains(['/', '$'])
            && !file.with_file_name(name).is_symlink()
    };
    let mut lists = ["env_file", "label_file"].iter().flat_map(|key| text.split(key).skip(1));
    !REACHES_OUT.iter().any(|word| text.contains(word))
        && lists.all(|after| values(after).all(is_beside))
}

/// The words between a key and the next one.
fn values(after_key: &str) -> impl Iterator<Item = &str> {
    let words = after_key.split(|it: char| it.is_whitespace() || "[],\"'".contains(it));
    let is_inner_key =
        |word: &str| ["path:", "required:", "format:"].iter().any(|it| word.ends_with(it));
    let words = words.filter(|word| !matches!(*word, "" | ":" | "-"));
    words.take_while(move |word| !word.ends_with(':') || is_inner_key(word))
}
