//! Extends a fence to hard links, since sandboxes go by a file's name. A hidden file is hidden under
//! all its names, and a file in a trusted folder stays unchanged if it has a name elsewhere.
//!
//! Where listing a hidden directory would prompt (see [`PrivateDirectories`]), the search is
//! reversed: a file within the command's reach is hidden unless all its names are found.

mod crowds;
mod locator;
mod tally;

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use deskmate_policy::{Census, Fence, Link, Listing, PrivateDirectories, Sweep};
use deskmate_system::heap;
use tokio_util::sync::CancellationToken;

use crowds::gather;
use locator::Locator;
use tally::Tally;

/// How long the census may rely on a folder that has not changed.
const MEMORY: Duration = Duration::from_secs(300);
/// A sweep of this many entries is settled with no look behind the fence.
const HEAD_START: usize = 200;
/// How much of the working directory, and of the home, a reversed search lists beyond its roots.
const MAX_NEARBY_ENTRIES: usize = 20_000;

pub struct HardLinks {
    home: PathBuf,
    census: Census,
    locator: Locator,
}

impl HardLinks {
    pub fn new(home: PathBuf) -> Arc<Self> {
        Arc::new(Self { home, census: Census::default(), locator: Locator::default() })
    }

    /// Adds to the end of the fence's lists. A command that opens only the files that it names,
    /// which the policy has judged, pays nothing. Dropping the future ends the search.
    pub async fn tighten(
        self: &Arc<Self>,
        fence: &Arc<Fence>,
        sweeps: &[Sweep],
        trusted: Option<&Path>,
        working_directory: &Path,
    ) -> anyhow::Result<Arc<Fence>> {
        if sweeps.is_empty() && trusted.is_none() {
            return Ok(fence.clone());
        }
        let swept = sweeps.iter().filter_map(|sweep| match sweep {
            Sweep::Below(folder) => Some(folder.as_path()),
            Sweep::Anywhere => None,
        });
        let search = Search {
            links: self.clone(),
            private: PrivateDirectories::detect(&self.home),
            working_directory: working_directory.to_owned(),
            fence: fence.clone(),
            roots: swept.chain(trusted).map(Path::to_owned).collect(),
            is_trusted: trusted.is_some(),
            is_unbounded: sweeps.contains(&Sweep::Anywhere),
            stop: CancellationToken::new(),
        };
        let _stop_on_drop = search.stop.clone().drop_guard();
        let tighten = move || {
            let tightened = search.tightened();
            search.links.forget_later();
            tightened
        };
        Ok(tokio::task::spawn_blocking(tighten).await?.into())
    }

    fn forget_later(self: Arc<Self>) {
        if !self.census.is_empty() {
            let now = SystemTime::now();
            tokio::spawn(async move {
                heap::give_back();
                tokio::time::sleep(MEMORY).await;
                self.census.forget_before(now);
                heap::give_back();
            });
        }
    }
}

struct Search {
    links: Arc<HardLinks>,
    private: PrivateDirectories,
    working_directory: PathBuf,
    fence: Arc<Fence>,
    /// The trusted folder, or those that are swept.
    roots: Vec<PathBuf>,
    is_trusted: bool,
    is_unbounded: bool,
    stop: CancellationToken,
}

impl Search {
    fn tightened(&self) -> Fence {
        let mut fence = Fence::clone(&self.fence);
        let Some((reached, hidden)) = self.tallies() else { return fence };

        let is_hidden = |path: &Path| self.fence.hides(path);
        // Conda links a whole environment to its store, and so to every other environment.
        let is_condas = |path: &Path| {
            let mut folders = path.ancestors().skip(1).take_while(|it| is_hidden(it));
            folders.any(|it| it.join("conda-meta/history").exists())
        };
        let is_secret = |link: &Link| is_hidden(&link.path) && !is_condas(&link.path);
        let exposed = hidden.strays(is_hidden).filter(|found| found.iter().any(is_secret));
        let (files, may_list) = (exposed.map(|found| &found[0]), |path: &Path| self.may_list(path));
        let mut names = self.links.locator.names(files, &self.near(), may_list, &self.stop);
        if self.is_reversed() {
            names.extend(self.find_suspect_names(&reached));
        }
        fence.hidden.extend(gather(names.iter().filter(|name| !is_hidden(name))));

        if self.is_trusted {
            // The command could open these up again, and nobody knows what they hold.
            fence.hidden.extend(gather(reached.closed.iter()));
            let is_free = |path: &Path| !self.fence.read_only.iter().any(|it| path.starts_with(it));
            fence.read_only.extend(gather(reached.strays(is_free).flatten().map(|it| &it.path)));
        }
        fence
    }

    /// What is below the roots and what is behind the fence, or `None` if it cannot matter.
    fn tallies(&self) -> Option<(Tally, Tally)> {
        let now = SystemTime::now();
        let since = if self.is_unbounded { now } else { now - MEMORY };
        let (mut below, mut behind) = (self.below(since), self.behind(since));
        let (mut reached, mut hidden) = (Tally::default(), Tally::default());

        // Either side can clear a sweep, so they take turns and the smaller one decides.
        let mut is_plain = !self.is_trusted && !self.is_unbounded;
        let (mut seen_below, mut seen_behind) = (0, HEAD_START);
        while is_plain {
            if seen_below <= seen_behind {
                let listing = below.next()?;
                is_plain = listing.links.is_empty() && !listing.has_symlink;
                seen_below += listing.entries;
                reached.add(&listing);
            } else {
                let Some(listing) = behind.next() else { break };
                seen_behind += listing.entries;
                hidden.add(&listing);
            }
        }
        let mut hidden = hidden.with(behind);
        if !self.is_trusted && !self.is_reversed() && !hidden.is_older_than(now) {
            return Some((reached, hidden));
        }

        // A new name below the roots means that some older listing misses its file.
        let mut reached = reached.with(below);
        if let Some(newest) = reached.strays(|_| true).map(|found| found[0].settled).max() {
            if reached.is_older_than(newest) {
                reached = Tally::default().with(self.below(newest));
            }
            if hidden.is_older_than(newest) {
                hidden = Tally::default().with(self.behind(newest));
            }
        }
        Some((reached, hidden))
    }

    fn is_reversed(&self) -> bool {
        !self.private.is_empty()
    }

    /// A private directory is listed only if the command may read it and is about to.
    fn may_list(&self, directory: &Path) -> bool {
        let is_reached = || {
            self.roots.iter().any(|root| directory.starts_with(root))
                || (self.is_unbounded
                    && self.private.contains(&self.working_directory)
                    && directory.starts_with(&self.working_directory))
        };
        !self.private.contains(directory) || (is_reached() && !self.fence.hides(directory))
    }

    /// The names within reach of each file that may have another in a private directory.
    fn find_suspect_names(&self, reached: &Tally) -> Vec<PathBuf> {
        let list_suspects = |tally: &Tally| -> Vec<PathBuf> {
            let is_suspect = |link: &Link| self.private.may_share_file(link);
            let strays = tally.strays(|path| !self.fence.hides(path));
            let suspects = strays.filter(|found| found.iter().all(is_suspect));
            suspects.flatten().map(|link| link.path.clone()).collect()
        };
        if !self.is_unbounded && list_suspects(reached).is_empty() {
            return Vec::new();
        }
        // The missing names are often nearby, and so is what `xargs` will be fed.
        let mut nearby = reached.clone();
        for root in [&self.working_directory, &self.links.home] {
            let mut entry_count = 0;
            let enters = |path: &Path| !self.fence.hides(path);
            let roots = root.canonicalize().into_iter().collect();
            for listing in self.list_trees(roots, SystemTime::now(), enters) {
                nearby.add(&listing);
                entry_count += listing.entries;
                if entry_count >= MAX_NEARBY_ENTRIES {
                    break;
                }
            }
        }
        let is_reached = |name: &PathBuf| {
            self.is_unbounded || self.roots.iter().any(|root| name.starts_with(root))
        };
        list_suspects(&nearby).into_iter().filter(is_reached).collect()
    }

    fn below(&self, since: SystemTime) -> impl Iterator<Item = Arc<Listing>> {
        // The walk does not enter a hidden private directory, so it would miss what is opened in it.
        let opened = self
            .fence
            .opened
            .iter()
            .filter(|path| self.private.contains(path) && self.may_list(path));
        self.list_trees(self.roots.iter().chain(opened).cloned().collect(), since, |_| true)
    }

    fn list_trees(
        &self,
        roots: Vec<PathBuf>,
        since: SystemTime,
        enters: impl Fn(&Path) -> bool,
    ) -> impl Iterator<Item = Arc<Listing>> {
        let is_kernels = |path: &Path| path == Path::new("/proc") || path == Path::new("/sys");
        let enters = move |path: &Path, _: &Metadata| {
            !is_kernels(path) && self.may_list(path) && enters(path)
        };
        let listings = self.links.census.below(roots, since, enters);
        listings.take_while(|_| !self.stop.is_cancelled())
    }

    fn behind(&self, since: SystemTime) -> impl Iterator<Item = Arc<Listing>> {
        let listings = self.links.census.behind(&self.fence, &self.private, &self.near(), since);
        listings.take_while(|_| !self.stop.is_cancelled())
    }

    fn near(&self) -> Vec<&Path> {
        self.roots.iter().chain([&self.links.home]).map(AsRef::as_ref).collect()
    }
}
