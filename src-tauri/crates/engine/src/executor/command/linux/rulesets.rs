//! Landlock rulesets that allow few writes, and reads of everything outside a fence.
//!
//! Landlock can only allow, so each folder above a hidden place is walked and its other entries
//! are allowed one by one. A rule sticks to a file and not to its name, so a ruleset is reused only
//! while no folder that was walked has changed.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use deskmate_policy::Fence;
use deskmate_system::files::private_folder;
use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope, make_bitflags,
};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use super::aliases;
use super::mounts::TEMPORARY;
use super::seccomp::Signals;
use super::stamps::{Identity, Stamp, identity, identity_at};

const MAX_KEPT: usize = 8;
/// The rest of `/dev` holds terminals and raw disks, and so what the fence hides.
const READABLE_DEVICES: [&str; 5] =
    ["/dev/full", "/dev/random", "/dev/shm", "/dev/urandom", "/dev/zero"];

/// Whether this kernel's Landlock keeps signals inside the sandbox.
pub fn signals() -> Signals {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if ruleset.scope(Scope::Signal).is_ok() { Signals::Scoped } else { Signals::Unscoped }
}

pub struct Rulesets {
    scratch_root: PathBuf,
    /// The most recently built come first.
    kept: Mutex<VecDeque<Arc<Built>>>,
}

pub struct Built {
    pub ruleset: OwnedFd,
    /// The one writable folder, where `sort` and `tac` spill. Each ruleset has its own, so that
    /// nothing passes to a command with another fence. A full disk leaves none.
    pub scratch: Option<TempDir>,
    fence: Arc<Fence>,
    stamps: Vec<Stamp>,
}

impl Rulesets {
    pub fn new(scratch_root: PathBuf) -> Self {
        // A crash leaves its scratch folders behind.
        let _ = fs::remove_dir_all(&scratch_root);
        Self { scratch_root, kept: Mutex::default() }
    }

    pub fn for_fence(&self, fence: &Arc<Fence>) -> anyhow::Result<Arc<Built>> {
        let mut kept = self.kept.lock();
        if let Some(index) = kept.iter().position(|built| built.fence == *fence) {
            // One that was built on a full disk, or whose directory was deleted, is built again.
            let has_scratch = kept[index].scratch.as_ref().is_some_and(|temp| temp.path().is_dir());
            if has_scratch && kept[index].stamps.iter().all(Stamp::is_current) {
                return Ok(kept[index].clone());
            }
            kept.remove(index);
        }
        let scratch =
            private_folder(&self.scratch_root).and_then(|()| TempDir::new_in(&self.scratch_root));
        let built = Arc::new(build(fence, scratch.ok())?);
        kept.truncate(MAX_KEPT - 1);
        kept.push_front(built.clone());
        Ok(built)
    }
}

fn build(fence: &Arc<Fence>, scratch: Option<TempDir>) -> anyhow::Result<Built> {
    // The first version's rights are a must. The system call filter covers what later ones add.
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI::V6))?
        .scope(Scope::from_all(ABI::V6))?
        .create()?;
    let (wide, mount_table) = aliases::widen(fence)?;
    let hidden: Vec<&Path> =
        wide.hidden.iter().map(AsRef::as_ref).chain([Path::new("/dev")]).collect();
    let mut walk = Walk::new(ruleset, &hidden);
    walk.stamps.push(Stamp::Mounts(mount_table));

    walk.add_rule(open(Path::new("/"))?, AccessFs::ReadDir.into())?;
    walk.add_rule(open(Path::new("/dev/null"))?, AccessFs::ReadFile | AccessFs::WriteFile)?;
    if let Some(scratch) = &scratch {
        let rights =
            make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | MakeReg | RemoveFile});
        walk.add_rule(open(scratch.path())?, rights)?;
    }
    let opened = wide.opened.iter().map(AsRef::as_ref);
    for root in opened.chain(READABLE_DEVICES.map(Path::new)).chain([Path::new("/")]) {
        walk.stamps.push(Stamp::of_identity(root));
        walk.allow(root, &hidden)?;
    }
    let ruleset = Option::from(walk.ruleset).context("Landlock is switched off")?;
    Ok(Built { ruleset, scratch, fence: fence.clone(), stamps: walk.stamps })
}

/// Confines this process, inside bubblewrap's mounts. Before its second version Landlock would
/// forbid every move between folders, so there the mounts stand alone.
pub fn restrict_trusted(folder: &Path, fence: &Fence) -> anyhow::Result<()> {
    let rights = make_bitflags!(AccessFs::{ReadFile | Execute | WriteFile | Refer});
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = ruleset.handle_access(rights) else { return Ok(()) };
    let hidden: Vec<&Path> = fence.hidden.iter().map(AsRef::as_ref).collect();
    let mut walk = Walk::new(ruleset.create()?, &hidden);
    for own in [TEMPORARY, "/dev", "/proc"].map(Path::new).into_iter().chain([folder]) {
        walk.add_rule(open(own)?, rights)?;
    }
    for cover in hidden.iter().filter_map(|path| open_cover(path)) {
        walk.add_rule(cover, AccessFs::ReadFile.into())?;
    }
    for root in fence.opened.iter().map(AsRef::as_ref).chain([Path::new("/")]) {
        walk.allow(root, &hidden)?;
    }
    walk.ruleset.restrict_self()?;
    Ok(())
}

/// The empty file that is mounted on a hidden one.
fn open_cover(path: &Path) -> Option<File> {
    let file = open(path).ok()?;
    let (found, (device, _)) = (file.metadata().ok()?, identity_at(path.parent()?)?);
    (found.is_file() && found.len() == 0 && identity(&found).0 != device).then_some(file)
}

struct Walk {
    ruleset: RulesetCreated,
    /// The hidden places and the folders above them, which a hard link, a second mount or another
    /// letter case could offer under a different name.
    guarded: HashSet<Identity>,
    stamps: Vec<Stamp>,
}

impl Walk {
    fn new(ruleset: RulesetCreated, hidden: &[&Path]) -> Self {
        let guarded: HashSet<&Path> = hidden.iter().flat_map(|path| path.ancestors()).collect();
        let guarded = guarded.into_iter().filter_map(identity_at).collect();
        Self { ruleset, guarded, stamps: Vec::new() }
    }

    fn allow(&mut self, path: &Path, hidden: &[&Path]) -> anyhow::Result<()> {
        let inside: Vec<&Path> = hidden.iter().copied().filter(|it| it.starts_with(path)).collect();
        if inside.is_empty() {
            self.allow_whole(path)
        } else if inside.contains(&path) {
            Ok(())
        } else {
            self.allow_entries(path, &inside)
        }
    }

    fn allow_entries(&mut self, folder: &Path, hidden: &[&Path]) -> anyhow::Result<()> {
        match fs::symlink_metadata(folder) {
            Ok(metadata) if metadata.is_dir() => {
                self.stamps.push(Stamp::of_entries(folder, &metadata))
            }
            // A `.git` file, say, in the place of a folder that would hold something hidden.
            Ok(metadata) if metadata.is_file() => {
                self.guarded.remove(&identity(&metadata));
                return self.allow_whole(folder);
            }
            _ => return Ok(()),
        }
        // The way down is known even through a folder that cannot be listed.
        let step_towards = |path: &&Path| {
            path.ancestors().find(|it| it.parent() == Some(folder)).map(Path::to_owned)
        };
        let ways_down: HashSet<PathBuf> = hidden.iter().filter_map(step_towards).collect();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if !ways_down.contains(&entry) {
                self.allow_whole(&entry)?;
            }
        }
        ways_down.iter().try_for_each(|entry| self.allow(entry, hidden))
    }

    /// A link gets no rule: what it leads to is judged where that lies.
    fn allow_whole(&mut self, path: &Path) -> anyhow::Result<()> {
        use rustix::io::Errno;

        let file = match open(path) {
            Err(error @ (Errno::MFILE | Errno::NFILE | Errno::NOMEM)) => return Err(error.into()),
            Err(_) => return Ok(()),
            Ok(file) => file,
        };
        let is_allowed = |it: Metadata| !it.is_symlink() && !self.guarded.contains(&identity(&it));
        if file.metadata().is_ok_and(is_allowed) {
            self.add_rule(file, AccessFs::ReadFile | AccessFs::Execute)?;
        }
        Ok(())
    }

    fn add_rule(&mut self, file: File, rights: BitFlags<AccessFs>) -> anyhow::Result<()> {
        (&mut self.ruleset).add_rule(PathBeneath::new(file, rights))?;
        Ok(())
    }
}

fn open(path: &Path) -> rustix::io::Result<File> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::empty()).map(File::from)
}
