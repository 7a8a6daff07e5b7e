//! The working folder, and which folders are protected.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use deskmate_protocol::Settings;
use serde::Serialize;
use ts_rs::TS;

use super::{Saved, Setup, values};

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct FoldersView {
    pub working: String,
    /// Each folder that is protected, or whose protection was lifted.
    pub folders: Vec<FolderView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct FolderView {
    /// Such as `~/Documents`.
    pub path: String,
    /// Reading what is in it asks first.
    pub protected: bool,
}

impl Setup {
    pub async fn folders(&self) -> FoldersView {
        let (settings, paths) = (self.host.settings(), &self.host.environment().paths);
        let mut folders = self.host.engine().protected_folders().await;
        folders.extend(settings.allowed_folders.iter().cloned());
        folders.retain(|folder| folder.is_dir());
        folders.sort();
        folders.dedup();
        let view = |folder: &PathBuf| FolderView {
            path: paths.shorten(folder),
            protected: !settings.allowed_folders.iter().any(|lifted| folder.starts_with(lifted)),
        };
        FoldersView {
            working: paths.shorten(&settings.tools.working_dir),
            folders: folders.iter().map(view).collect(),
        }
    }

    /// An empty `folder` means the home folder.
    pub async fn set_working_folder(&self, folder: &str) -> Result<Saved> {
        self.save(values([("WORKING_DIR", folder)])).await
    }

    /// Protects any existing folder, or lifts the protection of one.
    pub async fn set_protected(&self, folder: &str, protected: bool) -> Result<Saved> {
        let folder = self.existing_folder(folder)?;
        ensure!(
            !folder.to_string_lossy().contains(':'),
            "A list of folders cannot hold a name with a colon. Choose the folder above it."
        );
        // The file may list directories that were added by hand since the last reload.
        let settings = self.host.config().load_without_keychain()?;
        let mut allowed = settings.allowed_folders.clone();
        let mut extra = settings.protected_folders.clone();
        let is_usual = self.host.engine().protected_folders().await.contains(&folder);
        allowed.retain(|listed| *listed != folder);
        if !protected {
            allowed.push(folder);
        } else if let Some(above) = allowed.iter().find(|lifted| folder.starts_with(lifted)) {
            bail!("Protect {} first, since it holds this folder.", above.display());
        } else if !is_usual && !extra.contains(&folder) {
            extra.push(folder);
        }
        let (allowed, extra) = (self.folder_list(&allowed), self.folder_list(&extra));
        self.apply(values([("ALLOWED_FOLDERS", &allowed), ("PROTECTED_FOLDERS", &extra)])).await
    }

    pub(super) fn existing_folder(&self, text: &str) -> Result<PathBuf> {
        let paths = &self.host.environment().paths;
        let as_setting = Settings::parse(&values([("WORKING_DIR", text)]), paths)?;
        let folder: PathBuf = as_setting.tools.working_dir.components().collect();
        ensure!(
            folder.is_dir(),
            "{} is not a folder. Create it, or choose another.",
            folder.display()
        );
        Ok(folder)
    }

    pub(super) fn folder_list(&self, folders: &[PathBuf]) -> String {
        let paths = &self.host.environment().paths;
        folders.iter().map(|folder| paths.shorten(folder)).collect::<Vec<_>>().join(":")
    }
}
