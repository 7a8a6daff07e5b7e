//! Works out, before a fenced program starts, which files it would read that it may not, and which
//! secrets its files hold. What is skipped is known from this alone, never from error text.

mod invocation;
mod scan;
mod xargs;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use deskmate_policy::{Fence, Sweep};
use deskmate_protocol::Paths;
use deskmate_system::files::private_folder;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

pub use self::invocation::Invocation;
use self::scan::Scan;
use crate::secrets::{Masker, SecretValues};

/// Beyond these, secrets are still masked in the output by their format.
const MAX_INSPECTED_BYTES: u64 = 16 << 20;
const MAX_INSPECTED_DIRECTORIES: usize = 16;
/// Each trusted command pays for the search for its project's environment files.
const MAX_PROJECT_ENTRIES: usize = 5000;
const MAX_INSPECTED_SECRET_FILES: usize = 100;
const MAX_EXCLUSIONS: usize = 200;

pub struct ReadRequest {
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    pub sweeps: Vec<Sweep>,
    /// All that `xargs` will be fed, if this is `xargs` and its program opens files.
    pub xargs_input: Option<Vec<u8>>,
    pub fence: Arc<Fence>,
    pub masker: Option<Arc<Masker>>,
    pub copies_directory: PathBuf,
}

pub struct ReadPlan {
    pub argv: Vec<OsString>,
    pub fence: Arc<Fence>,
    pub xargs_input: Option<Vec<u8>>,
    pub skipped_paths: BTreeSet<PathBuf>,
    /// What `argv` names in place of each operand that holds a secret. Dropping one deletes it.
    pub masked_copies: Vec<(OsString, NamedTempFile)>,
}

impl ReadRequest {
    /// Blocks for as long as it takes to list the directories that the program scans.
    pub fn plan_reads(self, stop: &CancellationToken) -> io::Result<ReadPlan> {
        let invocation = Invocation::new(&self.argv);
        let mut scan = Scan::new(&self.fence, stop);
        let mut files = Vec::new();
        if !invocation.reads_only_metadata() {
            files = self.scan_paths(invocation, &mut scan);
        }
        let Scan { mut secret_files, hidden_paths: mut skipped_paths, .. } = scan;
        let (mut argv, mut masked_copies) = (self.argv.clone(), Vec::new());
        if let Some(masker) = &self.masker {
            learn_secret_files(masker, &secret_files, &files);
            for (word, path, contents) in inspect_files(masker, files) {
                if self.xargs_input.is_some() && invocation.get_wrapped_program().transforms_input()
                {
                    secret_files.insert(path);
                } else if invocation.transforms_input() {
                    let copy = self.create_masked_copy(&path, &masker.mask_from(&contents, 0))?;
                    let operands = argv.iter_mut().skip(1).filter(|argument| **argument == word);
                    operands.for_each(|argument| *argument = copy.path().into());
                    masked_copies.push((word, copy));
                }
            }
        }
        if !invocation.tolerates_unreadable_files() {
            secret_files.clear();
        }
        let names: BTreeSet<&OsStr> = secret_files.iter().filter_map(|it| it.file_name()).collect();
        let exclusions = names.into_iter().filter_map(|name| invocation.build_exclusion(name));
        let index = argv.len() - invocation.count_trailing_operands();
        argv.splice(index..index, exclusions.take(MAX_EXCLUSIONS));

        let mut fence = self.fence;
        if !secret_files.is_empty() || !masked_copies.is_empty() {
            let fence = Arc::make_mut(&mut fence);
            fence.hidden.extend(secret_files.iter().cloned());
            for (_, copy) in &masked_copies {
                fence.opened.push(copy.path().canonicalize()?);
            }
        }
        skipped_paths.append(&mut secret_files);
        Ok(ReadPlan { argv, fence, xargs_input: self.xargs_input, skipped_paths, masked_copies })
    }

    /// Returns each word that names a readable file, with where it leads.
    fn scan_paths(&self, invocation: Invocation, scan: &mut Scan) -> Vec<(OsString, PathBuf)> {
        let follows_symlinks = invocation.follows_symlinks();
        let mut words = Vec::new();
        if let Some(input) = &self.xargs_input {
            words.extend(xargs::list_candidate_paths(invocation, input));
        }
        for sweep in self.sweeps.iter().filter(|_| invocation.enters_directories()) {
            match sweep {
                Sweep::Below(root) => scan.add_tree(root, follows_symlinks, usize::MAX),
                Sweep::Anywhere if self.xargs_input.is_some() => {}
                // What `jq` imports lies below its working directory.
                Sweep::Anywhere => scan.add_tree(
                    &self.directory.canonicalize().unwrap_or_default(),
                    true,
                    usize::MAX,
                ),
            }
        }
        let is_recursive = invocation.get_wrapped_program().enters_directories();
        let mut files = Vec::new();
        for word in words {
            match scan.add_path(&self.directory.join(&word)) {
                Some(path) if is_recursive && path.is_dir() => {
                    scan.add_tree(&path, true, usize::MAX)
                }
                path => files.extend(path.map(|path| (word, path))),
            }
        }
        // The policy has judged the operands, so an argument that names a secret file is a pattern.
        let secret_files = std::mem::take(&mut scan.secret_files);
        for word in invocation.arguments.iter().filter(|word| !word.is_empty()) {
            files
                .extend(scan.add_path(&self.directory.join(word)).map(|path| (word.clone(), path)));
        }
        scan.secret_files = secret_files;
        files
    }

    fn create_masked_copy(&self, path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
        private_folder(&self.copies_directory)?;
        let suffix: OsString =
            ["-".as_ref(), path.file_name().unwrap_or_default()].into_iter().collect();
        let mut copy = NamedTempFile::with_suffix_in(suffix, &self.copies_directory)?;
        copy.write_all(contents)?;
        Ok(copy)
    }
}

/// Teaches `masker` the secrets of the project that a trusted command can read.
pub fn learn_project(
    masker: &Masker,
    command: &str,
    directory: &Path,
    fence: &Fence,
    stop: &CancellationToken,
) {
    let mut scan = Scan::new(fence, stop);
    scan.add_tree(directory, false, MAX_PROJECT_ENTRIES);
    learn_secret_files(masker, &scan.secret_files, &[]);
    if !scan.secret_files.is_empty() && ["grep", "rg "].iter().any(|name| command.contains(name)) {
        masker.expect_search_results();
    }
}

/// Teaches `masker` the secrets of each project that the shell text `command` enters with `cd`.
pub fn learn_entered_projects(masker: &Masker, command: &str, directory: &Path, paths: &Paths) {
    let (mut values, mut directory) = (SecretValues::default(), directory.to_owned());
    let words = shlex::split(command).unwrap_or_default();
    for [_, target] in words.array_windows().filter(|[program, _]| program == "cd") {
        directory = paths.absolute(target.trim_end_matches(';'), &directory);
        values.add_project(&directory);
    }
    masker.add_values(values);
}

fn learn_secret_files(
    masker: &Masker,
    secret_files: &BTreeSet<PathBuf>,
    files: &[(OsString, PathBuf)],
) {
    let mut values = SecretValues::default();
    for path in secret_files.iter().take(MAX_INSPECTED_SECRET_FILES) {
        values.add_secret_file(path);
    }
    let directories: BTreeSet<&Path> = files.iter().filter_map(|(_, path)| path.parent()).collect();
    directories.into_iter().take(MAX_INSPECTED_DIRECTORIES).for_each(|it| values.add_project(it));
    masker.add_values(values);
}

/// Yields the files that hold a secret, with their contents.
fn inspect_files(
    masker: &Masker,
    files: Vec<(OsString, PathBuf)>,
) -> impl Iterator<Item = (OsString, PathBuf, Vec<u8>)> {
    let mut byte_count = 0;
    let is_within_limit = move |(_, path): &(OsString, PathBuf)| {
        byte_count += path.metadata().map_or(0, |file| file.len().clamp(4 << 10, 1 << 20));
        byte_count <= MAX_INSPECTED_BYTES
    };
    files.into_iter().take_while(is_within_limit).filter_map(|(word, path)| {
        let contents = masker.learn_file(&path)?;
        Some((word, path, contents))
    })
}
