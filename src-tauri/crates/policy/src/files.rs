//! Decides what the file tools may read and write.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::hard_links::has_name_elsewhere;
use crate::owner_rules::{Verdict, strictest_for};
use crate::places::Place;
use crate::resolve::{Route, resolve, route, within};
use crate::rights::{Obstacle, Rights};
use crate::{Access, Decision, Question, ResolvedPath};

/// The kernel's own limit.
const MAX_PATH_BYTES: usize = 4096;

pub(crate) fn decide(rights: &Rights, text: &str, access: Access) -> Decision<ResolvedPath> {
    let route = match find(rights, text) {
        Ok(route) => route,
        Err(problem) => return Decision::Refuse(problem),
    };
    let obstacle = rights.obstacle_to_contents(&route);
    if let Some(Obstacle::Refused(reason)) = obstacle {
        return Decision::Refuse(reason);
    }
    if access == Access::Write && rights.places.is_shared(&route.end) {
        let path = rights.show(&route.end);
        return Decision::Refuse(format!(
            "{path} is Deskmate's own copy. Write to another folder."
        ));
    }
    let verdict = match rights.find_mandatory_question() {
        Some(question) => Err(question),
        None if rights.approvals_are_off() => Ok("APPROVALS is off".to_owned()),
        None => judge(rights, &route, obstacle, access),
    };
    Decision::of(ResolvedPath(route.end), verdict)
}

fn find(rights: &Rights, text: &str) -> Result<Route, String> {
    if text.is_empty() || text.contains('\0') || text.len() > MAX_PATH_BYTES {
        return Err(format!("Give a path of 1 to {MAX_PATH_BYTES} bytes, with no NUL in it."));
    }
    let path = rights.policy.machine.paths.absolute(text, rights.context.folder);
    route(Path::new("/"), &path)
        .ok_or_else(|| format!("{text} leads into a loop of links. Name the file itself."))
}

/// The reason to run, or the question to ask.
fn judge(
    rights: &Rights,
    route: &Route,
    obstacle: Option<Obstacle>,
    access: Access,
) -> Result<String, Question> {
    let path = route.end.as_path();
    let ask = |reason: &str| Question::because(format!("{} {reason}", rights.show(path)));
    let protected = match obstacle {
        Some(Obstacle::Asks(why) | Obstacle::Refused(why)) => return Err(Question::because(why)),
        Some(Obstacle::Folder(folder)) => Some(folder),
        None => None,
    };
    match access {
        Access::Read if protected.is_none() => return Ok("reads a file".to_owned()),
        Access::Write if rights.places.runs_later(route) || is_program(rights, path) => {
            return Err(ask("can run later or widen rights, so every change to it asks."));
        }
        Access::Write if has_name_elsewhere(rights, path) => {
            return Err(ask("has a hard link that may lie outside a trusted folder."));
        }
        Access::Read | Access::Write => {}
    }
    if let Some(reason) = freedom(rights, route) {
        return Ok(reason);
    }
    let question = match (access, protected) {
        (Access::Read, Some(folder)) => rights.folder_question(vec![folder]),
        (Access::Write, Some(_)) => ask("would change, and it is in a protected folder."),
        (Access::Read | Access::Write, None) => ask("would change."),
    };
    // Trust allows changes, so a request to read must not offer it.
    let directory = path.parent().filter(|_| access == Access::Write);
    Err(Question { trust: directory.and_then(|parent| rights.trust_offer(parent)), ..question })
}

/// The innermost trusted or allowed directory around `path`, widened to its git root, since build
/// tools read files from all over a project.
pub(crate) fn find_changed_directory(rights: &Rights, path: &Path) -> Option<PathBuf> {
    if rights.approvals_are_off() {
        return None;
    }
    let allow_rules = rights.path_rules.iter().filter(|rule| rule.verdict == Verdict::Allow);
    let roots = rights.trusted().iter().chain(allow_rules.map(|rule| &rule.subject));
    let root = roots.filter(|root| within(path, root)).max_by_key(|root| root.as_os_str().len());
    // A link to a trusted directory may have been retargeted since the decision.
    let root = root.map_or(path, PathBuf::as_path);
    let mut ancestors =
        root.ancestors().take_while(|parent| !rights.places.is_home_or_above(parent));
    Some(ancestors.find(|parent| parent.join(".git").exists()).unwrap_or(root).to_owned())
}

/// What frees the file tools at this path, if anything does.
fn freedom(rights: &Rights, route: &Route) -> Option<String> {
    let rule = strictest_for(&rights.path_rules, &route.end);
    if let Some(rule) = rule.filter(|rule| rule.verdict == Verdict::Allow) {
        return Some(format!("rules.toml allows {}", rule.text));
    }
    let reaches = |trusted: &Path| match rights.places.classify(route) {
        Place::Protected(it) => within(trusted, it) || rights.places.is_home_or_above(trusted),
        Place::Ordinary => true,
        Place::Keys | Place::Opaque | Place::Own => false,
    };
    let folder = rights.trusted().iter().find(|it| within(&route.end, it) && reaches(it))?;
    Some(format!("{} is trusted", rights.show(folder)))
}

/// A file on the search path runs whenever its name is typed.
fn is_program(rights: &Rights, path: &Path) -> bool {
    let mut search_path = rights.policy.machine.search_path();
    let Some(parent) = path.parent() else { return false };
    let leads_to = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    match leads_to(parent) {
        None => search_path.any(|folder| resolve(&folder) == parent),
        existing => search_path.any(|folder| leads_to(&folder) == existing),
    }
}
