//! Keeps the policy in step with the settings and with `rules.toml`. A broken, empty or half-saved
//! file never loosens anything: the last good restrictions stay in force, across restarts too.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskmate_policy::{MAX_RULES_BYTES, Machine, OwnerRules, Policy};
use deskmate_protocol::{Check, Settings};
use encoding_rs_io::DecodeReaderBytes;
use tokio::sync::Mutex;

use crate::Engine;

const LAST_GOOD: (&str, &str) = ("rules", "last good");
/// A save can truncate the file, write it in parts or move it away first. A version that drops a
/// restriction counts only once it has been unchanged for this long.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(300);
const MAX_DEBOUNCE_COUNT: usize = 10;

type Stamp = Option<[i64; 4]>;

#[derive(Default)]
pub struct Rules(Mutex<Option<Current>>);

#[derive(Clone)]
pub struct Current {
    pub policy: Arc<Policy>,
    /// What is wrong with the file as it stands.
    pub problem: Option<String>,
    /// The file may hold a restriction that could not be read.
    pub is_broken: bool,
    settings: Arc<Settings>,
    stamp: Stamp,
    checked: Instant,
}

enum RulesFile {
    Missing,
    Blank,
    Valid { rules: OwnerRules, text: String },
    Broken { cause: String, text: String },
}

impl Engine {
    pub(crate) async fn rules(&self) -> Current {
        self.rules_as_of(Instant::now()).await
    }

    /// One `stat` for each decision costs less than a watcher, and is never late.
    pub(crate) async fn rules_as_of(&self, moment: Instant) -> Current {
        let settings = self.settings();
        let mut cached = self.rules.0.lock().await;
        let was_broken = cached.as_ref().is_some_and(|current| current.is_broken);
        cached.take_if(|current| !Arc::ptr_eq(&current.settings, &settings));
        if let Some(current) = cached.as_ref().filter(|current| current.checked > moment) {
            return current.clone();
        }
        let checked = Instant::now();
        let stamp = read_stamp(&self.paths().rules_file());
        let current = match cached.take().filter(|current| current.stamp == stamp) {
            Some(current) => Current { checked, ..current },
            None => {
                let last_good = self.load_last_good_rules();
                let (file, stamp) = self.read_stable_rules_file(&last_good, was_broken).await;
                let is_broken = matches!(file, RulesFile::Broken { .. });
                let (rules, problem) = self.owner_rules(file, last_good);
                let policy = Arc::new(Policy::new(self.machine().await, &settings, rules));
                Current { policy, problem, is_broken, settings, stamp, checked }
            }
        };
        cached.insert(current).clone()
    }

    async fn machine(&self) -> Machine {
        let (variables, sandboxes) =
            tokio::join!(self.environment.login(), self.report_sandboxes());
        Machine { paths: self.paths().clone(), variables: variables.clone(), sandboxes }
    }

    fn load_last_good_rules(&self) -> OwnerRules {
        let (collection, key) = LAST_GOOD;
        let text = self.store.record(collection, key).ok().flatten().unwrap_or_default();
        // One entry that is no longer valid must not discard the other restrictions.
        OwnerRules::parse(&text, self.paths())
            .unwrap_or_else(|_| OwnerRules::recover_restrictions(&text, self.paths()))
    }

    fn owner_rules(&self, file: RulesFile, last_good: OwnerRules) -> (OwnerRules, Option<String>) {
        let name = self.paths().shorten(&self.paths().rules_file());
        let restrictions = last_good.into_restrictions();
        let (rules, problem, remediation) = match file {
            RulesFile::Broken { cause, text } => {
                let kept = match restrictions.is_empty() {
                    true => "",
                    false => " What the last good rules deny is still refused.",
                };
                let problem = format!(
                    "{name} is broken, so every file action and command asks until it is corrected.{kept} {cause}"
                );
                let remediation = format!(
                    "Correct {name} and save it, or have the agent correct it and approve the edit."
                );
                (restrictions.fail_closed(&text, &problem, self.paths()), problem, remediation)
            }
            RulesFile::Blank if !restrictions.is_empty() => (
                restrictions,
                format!(
                    "{name} is empty, so what the last good rules deny or ask about stays in force."
                ),
                format!(
                    "Save your rules in {name}. To have none, delete it or leave a # comment in it."
                ),
            ),
            RulesFile::Valid { rules, text } => {
                // A file with no entry yet may be the start of a save.
                if !rules.is_empty() {
                    self.save_last_good_rules(Some(&text));
                }
                self.report_check(Check::good("Rules", "rules.toml is in force"));
                return (rules, None);
            }
            RulesFile::Missing | RulesFile::Blank => {
                self.save_last_good_rules(None);
                self.report_check(Check::good("Rules", "The built-in rules"));
                return (OwnerRules::default(), None);
            }
        };
        self.report_check(Check::bad("Rules", &problem, remediation));
        (rules, Some(problem))
    }

    fn save_last_good_rules(&self, text: Option<&str>) {
        let (collection, key) = LAST_GOOD;
        if let Err(error) = self.store.set_record(collection, key, text) {
            tracing::warn!("Cannot keep a copy of the rules: {error}");
        }
    }

    async fn read_stable_rules_file(
        &self,
        last_good: &OwnerRules,
        was_broken: bool,
    ) -> (RulesFile, Stamp) {
        let path = self.paths().rules_file();
        let mut stamp = read_stamp(&path);
        for _ in 0..MAX_DEBOUNCE_COUNT {
            let file = self.read_rules_file(&path);
            let drops_restriction = match &file {
                RulesFile::Blank if was_broken => {
                    let cause =
                        "It is empty. To have no rules, delete it or leave a # comment in it.";
                    return (RulesFile::Broken { cause: cause.into(), text: String::new() }, stamp);
                }
                RulesFile::Missing | RulesFile::Valid { .. } if was_broken => true,
                RulesFile::Missing => OwnerRules::default().drops_restriction_of(last_good),
                RulesFile::Valid { rules, .. } => rules.drops_restriction_of(last_good),
                RulesFile::Blank | RulesFile::Broken { .. } => false,
            };
            if !drops_restriction {
                return (file, stamp);
            }
            tokio::time::sleep(DEBOUNCE_DELAY).await;
            let previous_stamp = std::mem::replace(&mut stamp, read_stamp(&path));
            if stamp == previous_stamp {
                return (file, stamp);
            }
        }
        let cause = "Another program keeps rewriting it.".to_owned();
        // No file has this stamp, so the next decision reads it again.
        (RulesFile::Broken { cause, text: String::new() }, Some([-1; 4]))
    }

    fn read_rules_file(&self, path: &Path) -> RulesFile {
        match read_text(path) {
            // A dangling link stands for rules that are out of reach, as on an unmounted disk.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => {
                RulesFile::Missing
            }
            Err(error) => RulesFile::Broken {
                cause: format!("It cannot be read: {error}."),
                text: String::new(),
            },
            Ok(text) if text.trim().is_empty() => RulesFile::Blank,
            Ok(text) => match OwnerRules::parse(&text, self.paths()) {
                Ok(rules) => RulesFile::Valid { rules, text },
                Err(cause) => RulesFile::Broken { cause, text },
            },
        }
    }
}

fn read_stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).ok()?;
    Some([file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()])
}

fn read_text(path: &Path) -> io::Result<String> {
    // Without `O_NONBLOCK`, opening a FIFO waits for a writer.
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(file).take(MAX_RULES_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_RULES_BYTES {
        return Err(io::Error::other(format!("it is over {} KiB", MAX_RULES_BYTES >> 10)));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not saved as UTF-8 text"))
}
