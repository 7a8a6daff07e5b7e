//! Writes Seatbelt profiles. Whatever a profile does not allow is denied, and of two rules for one
//! operation the later wins. Paths are passed as parameters, so no name can become a rule.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use deskmate_policy::Fence;

/// `kern.procargs2` would show the environment of any other process of the user's.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read* file-map-executable file-clone)
(deny file-read-data (require-all (subpath "/dev") (require-not (vnode-type DIRECTORY))))
(allow file-read-data (subpath "/dev/fd") (literal "/dev/null") (literal "/dev/zero")
  (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/dtracehelper"))
(deny file-link)
(allow file-write-data (subpath "/dev/fd") (literal "/dev/null"))
"#;

/// What build tools and test runners need: semaphores, libomp's registration, the JVM's CPU query,
/// power notifications and pseudo-terminals. The extension limits terminals to the sandbox's own.
/// `cfprefsd` stays unreachable, as it would read hidden property lists for the command.
const TRUSTED: &str = r#"(allow ipc-posix-sem)
(allow ipc-posix-shm-read-data ipc-posix-shm-write-create ipc-posix-shm-write-unlink
  (ipc-posix-name-regex #"^/__KMP_REGISTERED_LIB_[0-9]+$"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.PowerManagement.control"))
(allow user-preference-read)
(allow pseudo-tty)
(allow file-read-data file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/tty"))
(allow file-read-data file-write*
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
"#;

/// Ends every profile, so that no rule overrides it. Cloning a directory copies the hidden files in
/// it. `(deny default)` covers neither XPC services nor `F_MAKECOMPRESSED` (80) and
/// `F_TRANSFEREXTENTS` (110), which change a file through a read-only descriptor.
const FINAL_DENIALS: &str = r#"(deny file-clone (vnode-type DIRECTORY))
(deny system-fcntl (fcntl-command 80 110))
(deny mach-lookup (xpc-service-name-prefix ""))
"#;

pub struct Profile {
    text: String,
    parameters: Vec<OsString>,
}

impl Profile {
    /// No network, no contents from behind the fence, and writes only in `temporary`.
    pub fn reading(temporary: &Path, fence: &Fence) -> Self {
        let mut profile = Self { text: BASE.to_owned(), parameters: Vec::new() };
        profile.rule("allow file-write* file-link", "subpath", temporary);
        let opened = fence.opened.iter().map(AsRef::as_ref).chain([temporary]);
        let hidden = fence.hidden.iter().map(|path| (path.as_path(), "deny"));
        let mut entries: Vec<_> = opened.map(|path| (path, "allow")).chain(hidden).collect();
        // The deepest entry wins, and at equal depth the hidden one. Sorting by name would not do,
        // as Seatbelt ignores case where the volume does.
        entries.sort_by_key(|(path, _)| path.components().count());
        for (path, verdict) in entries {
            let path = profile.parameter(path);
            profile.text += &format!(
                "({verdict} file-read-data file-read-xattr file-clone \
                 (require-all (subpath {path}) (require-not (vnode-type DIRECTORY))))\n"
            );
        }
        profile
    }

    /// As for reading, with writes in `folder` too.
    pub fn trusted(folder: &Path, temporary: &Path, fence: &Fence) -> Self {
        let mut profile = Self::reading(temporary, fence);
        profile.text += TRUSTED;
        profile.rule("allow file-write* file-link", "subpath", folder);
        let hidden = fence.hidden.iter().filter(|path| path.starts_with(folder));
        let frozen =
            fence.read_only.iter().filter(|it| it.starts_with(folder) || folder.starts_with(it));
        let mut parents = BTreeSet::from([folder]);
        for path in hidden.chain(frozen) {
            profile.rule("deny file-write* file-link", "subpath", path);
            parents.extend(path.ancestors().skip(1).take_while(|it| it.starts_with(folder)));
        }
        // Rules go by name, so moving a folder away, or another into its place, would evade them.
        for parent in parents {
            profile.rule("deny file-write-unlink file-write-create", "literal", parent);
        }
        profile
    }

    /// The options of `sandbox-exec`.
    pub fn into_options(self) -> Vec<OsString> {
        let parameters = self.parameters.into_iter().flat_map(|parameter| ["-D".into(), parameter]);
        ["-p".into(), (self.text + FINAL_DENIALS).into()].into_iter().chain(parameters).collect()
    }

    fn rule(&mut self, rule: &str, filter: &str, path: &Path) {
        let path = self.parameter(path);
        self.text += &format!("({rule} ({filter} {path}))\n");
    }

    fn parameter(&mut self, path: &Path) -> String {
        let name = format!("PATH_{}", self.parameters.len());
        self.parameters
            .push([format!("{name}=").into(), OsString::from(path)].into_iter().collect());
        format!("(param \"{name}\")")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn fence(hidden: &[&str], opened: &[&str], read_only: &[&str]) -> Fence {
        let paths = |paths: &[&str]| paths.iter().map(Into::into).collect();
        Fence {
            hidden: paths(hidden),
            opened: paths(opened),
            read_only: paths(read_only),
            ..Fence::default()
        }
    }

    /// The generated rules, with each parameter filled in.
    fn rules(profile: Profile) -> Vec<String> {
        let mut text = profile.text.replace(BASE, "").replace(TRUSTED, "");
        for parameter in &profile.parameters {
            let (name, path) = parameter.to_str().unwrap().split_once('=').unwrap();
            text = text.replace(&format!("(param \"{name}\")"), path);
        }
        text.lines().map(str::to_owned).collect()
    }

    /// Evaluates the read rules as Seatbelt does on a case-insensitive volume: the last match wins.
    fn is_read_denied(profile: Profile, file: &str) -> bool {
        let is_match = |rule: &&String| {
            let filter = rule.split_once("(require-all (subpath ");
            let subpath = filter.and_then(|(_, rest)| rest.split(')').next());
            subpath.is_some_and(|path| {
                Path::new(&file.to_lowercase()).starts_with(path.to_lowercase())
            })
        };
        rules(profile).iter().rfind(is_match).is_some_and(|rule| rule.starts_with("(deny "))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_deepest_entry_wins_for_any_nesting(
            hidden in prop::collection::vec("(/(a|A|a-b)){1,4}", 0..8),
            opened in prop::collection::vec("(/(a|A|a-b)){1,4}", 0..8),
            file in "(/(a|a-b)){4,5}",
        ) {
            let build_fence = |convert: fn(&str) -> String| Fence {
                hidden: hidden.iter().map(|path| convert(path).into()).collect(),
                opened: opened.iter().map(|path| convert(path).into()).collect(),
                ..Fence::default()
            };
            let expected = build_fence(str::to_lowercase).hides(Path::new(&file));
            let (fence, temporary) = (build_fence(str::to_owned), Path::new("/temp"));
            prop_assert_eq!(is_read_denied(Profile::reading(temporary, &fence), &file), expected);
            let trusted = Profile::trusted(Path::new("/a"), temporary, &fence);
            prop_assert_eq!(is_read_denied(trusted, &file), expected);
        }
    }

    #[test]
    fn the_temporary_directory_is_readable_inside_a_hidden_one() {
        let profile = || Profile::reading(Path::new("/cache/temp"), &fence(&["/cache"], &[], &[]));
        assert!(!is_read_denied(profile(), "/cache/temp/file"));
        assert!(is_read_denied(profile(), "/cache/file"));
    }

    #[test]
    fn every_profile_ends_with_the_final_denials_and_only_a_trusted_one_has_terminals() {
        let (fence, temporary) = (fence(&["/d"], &["/d/app"], &[]), Path::new("/temp"));
        for (profile, is_trusted) in [
            (Profile::reading(temporary, &fence), false),
            (Profile::trusted(Path::new("/d/app"), temporary, &fence), true),
        ] {
            let text = profile.into_options().remove(1).into_string().unwrap();
            assert!(text.ends_with(FINAL_DENIALS), "{text}");
            assert_eq!(text.contains("(allow pseudo-tty)"), is_trusted);
            assert_eq!(text.matches('(').count(), text.matches(')').count());
        }
    }

    #[test]
    fn a_trusted_folder_keeps_its_hooks_and_the_way_to_them() {
        let fence = fence(&[], &[], &["/app/.git/hooks", "/elsewhere/.zshrc"]);
        assert_eq!(
            rules(Profile::trusted(Path::new("/app"), Path::new("/scratch"), &fence))[2..],
            [
                "(allow file-write* file-link (subpath /app))",
                "(deny file-write* file-link (subpath /app/.git/hooks))",
                "(deny file-write-unlink file-write-create (literal /app))",
                "(deny file-write-unlink file-write-create (literal /app/.git))",
            ]
        );
    }

    #[test]
    fn a_name_never_becomes_part_of_the_profile() {
        let name = "/a\")) (allow default) ;";
        let options = Profile::reading(Path::new(name), &fence(&[name], &[], &[])).into_options();
        assert!(!options[1].to_str().unwrap().contains("allow default"));
        assert_eq!(options[6..], ["-D".into(), OsString::from(format!("PATH_2={name}"))]);
    }
}
