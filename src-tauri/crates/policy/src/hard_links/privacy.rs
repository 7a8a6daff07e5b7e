//! Knows the directories that macOS guards with a consent prompt. Listing one blocks until somebody
//! clicks, so the hard-link search stays out of them, and distrusts a file whose other names it
//! cannot find.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Link;
use super::census::SHARED_BY_TOOLS;
use crate::resolve::{read_small, resolve, within};

/// Marks a Mac's home directory. A virtual machine that mounts one gets the same prompts.
const CONSENT_DATABASE: &str = "Library/Application Support/com.apple.TCC";
const PRIVATE_IN_HOME: [&str; 8] =
    ["Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures", ".Trash"];
/// Removable and network volumes, and the paths that expose every directory a second time.
const PRIVATE_IN_ROOT: [&str; 6] =
    ["/Volumes", "/Network", "/System/Volumes", "/.vol", "/.nofollow", "/.resolve"];
/// Conda's list of environments. Unlike a marker file in a project, no confined command can write it.
const CONDA_REGISTRY: &str = ".conda/environments.txt";

/// Empty where no listing prompts, and then the search covers every hidden directory.
#[derive(Clone, Debug, Default)]
pub struct PrivateDirectories {
    directories: Vec<PathBuf>,
    conda_environments: Vec<PathBuf>,
    owner_uid: Option<u32>,
}

impl PrivateDirectories {
    pub fn detect(home: &Path) -> Self {
        if !cfg!(target_os = "macos") && !home.join(CONSENT_DATABASE).exists() {
            return Self::default();
        }
        let home = resolve(home);
        let in_home = PRIVATE_IN_HOME.iter().map(|name| home.join(name));
        let registry = read_small(&home.join(CONDA_REGISTRY), 1 << 20).unwrap_or_default();
        let registry = String::from_utf8_lossy(&registry);
        let environments = registry.lines().map(PathBuf::from).filter(|path| path.is_absolute());
        Self {
            directories: in_home.chain(PRIVATE_IN_ROOT.map(PathBuf::from)).collect(),
            conda_environments: environments.collect(),
            owner_uid: home.metadata().ok().map(|metadata| metadata.uid()),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.directories.is_empty()
    }

    /// `path` is resolved.
    pub fn contains(&self, path: &Path) -> bool {
        self.directories.iter().any(|directory| within(path, directory))
    }

    /// Whether `link` may be another name of a personal file in one of the directories. Package
    /// managers and the system link their own files widely, and those are exempt.
    pub fn may_share_file(&self, link: &Link) -> bool {
        let is_package_directory = |directory: &Path| {
            SHARED_BY_TOOLS.iter().any(|name| directory.ends_with(name))
                || self.conda_environments.iter().any(|prefix| prefix == directory)
        };
        self.owner_uid == Some(link.owner_uid)
            && !link.path.ancestors().skip(1).any(is_package_directory)
    }
}
