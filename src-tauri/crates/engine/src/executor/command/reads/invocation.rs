//! What the argv of a checked command says about how it reads files and prints their contents.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::secrets::Source;

/// Names and sizes are not protected, so these programs skip nothing.
const METADATA_PROGRAMS: &str = "basename df dirname du echo eza exa fd fdfind ls namei printf readlink realpath stat test tree [";
/// These print input in a form in which a secret can no longer be recognised.
const TRANSFORMING_PROGRAMS: &str = "awk gawk mawk base32 base64 column cut fmt fold hexdump iconv \
    jq od pr rev sdiff sed tr xmllint xxd yq";
const GREP_PROGRAMS: &str = "grep egrep fgrep";
const GIT_CONTENT_COMMANDS: &str = "diff diff-tree grep log reflog show stash whatchanged";

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    name: &'a str,
    pub arguments: &'a [OsString],
}

impl<'a> Invocation<'a> {
    /// Looks through `timeout DURATION`.
    pub fn new(argv: &'a [OsString]) -> Self {
        let get_name = |word: &'a OsString| Path::new(word).file_name()?.to_str();
        let name = argv.first().and_then(get_name).unwrap_or_default();
        let arguments = argv.get(1..).unwrap_or_default();
        if name != "timeout" {
            return Self { name, arguments };
        }
        let is_program = |word: &OsString| {
            word.as_bytes().first().is_some_and(|byte| byte.is_ascii_lowercase() || *byte == b'/')
        };
        Self::new(&arguments[arguments.iter().position(is_program).unwrap_or(arguments.len())..])
    }

    pub fn is_one_of(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }

    pub fn reads_only_metadata(&self) -> bool {
        self.is_one_of(METADATA_PROGRAMS)
            || (self.name == "find" && !self.has_word("-exec -execdir"))
            || (self.name == "rg" && self.has_word("--files"))
    }

    /// Whether it opens files in the directories that it is given.
    pub fn enters_directories(&self) -> bool {
        let is_recursive = || self.has_flag("rR", "--recursive --dereference-recursive");
        let takes_files = self.is_one_of("cat tac nl head tail wc file sort uniq strings")
            || self.is_one_of(TRANSFORMING_PROGRAMS)
            || self.name.ends_with("sum")
            || (self.is_one_of(GREP_PROGRAMS) && !is_recursive());
        !takes_files && !self.reads_only_metadata()
    }

    pub fn follows_symlinks(&self) -> bool {
        match self.name {
            "git" => false,
            "rg" => self.has_flag("L", "--follow"),
            _ if self.is_one_of(GREP_PROGRAMS) => self.has_flag("R", "--dereference-recursive"),
            _ => true,
        }
    }

    /// Whether it opens the files that a list of checksums names.
    pub fn verifies_checksums(&self) -> bool {
        self.name.ends_with("sum") && self.has_flag("c", "--check")
    }

    pub fn transforms_input(&self) -> bool {
        match self.name {
            "head" | "tail" => self.has_flag("c", "--bytes"),
            "cmp" => self.has_flag("bl", "--print-bytes --verbose"),
            "rg" => self.has_flag("oM", "--only-matching --replace --max-columns"),
            _ if self.is_one_of(GREP_PROGRAMS) => self.has_flag("o", "--only-matching"),
            _ => self.is_one_of(TRANSFORMING_PROGRAMS),
        }
    }

    /// For `xargs`, the program that it runs. No value of its own flags is a word of two letters
    /// or more, but for the placeholder of `-I`.
    pub fn get_wrapped_program(&self) -> Self {
        let placeholder = self.get_flag_value("-I");
        let is_program = |word: &OsString| {
            matches!(word.as_bytes(), [b'a'..=b'z', _, ..]) && Some(word.as_bytes()) != placeholder
        };
        let mut indexes = 0..self.arguments.len();
        let start = indexes.find(|index| is_program(&self.arguments[*index]));
        Self::new(&self.arguments[start.unwrap_or(self.arguments.len())..])
    }

    /// Git prints committed files, which no sandbox can hide. Its output is masked before a later
    /// command removes the headers that name them.
    pub fn get_git_source(&self) -> Option<Source> {
        let source = if self.has_word("grep") {
            Source::Search
        } else if self.has_flag("", "--word-diff --color-words") {
            Source::WordDiff
        } else {
            Source::Other
        };
        (self.name == "git" && self.has_word(GIT_CONTENT_COMMANDS)).then_some(source)
    }

    /// `git diff` gives up at a file that it cannot read, so its output is masked instead.
    pub fn tolerates_unreadable_files(&self) -> bool {
        self.name != "git" || self.has_word("grep")
    }

    /// The argument that makes a search pass over `file_name`, so that its exit code is not an error.
    pub fn build_exclusion(&self, file_name: &OsStr) -> Option<OsString> {
        let prefix = match self.name {
            "rg" => "--glob=!",
            "git" => ":(exclude,glob)**/",
            _ if self.is_one_of(GREP_PROGRAMS) => "--exclude=",
            _ => return None,
        };
        let is_literal = !file_name.as_bytes().iter().any(|byte| b"*?[]{}\\".contains(byte));
        is_literal.then(|| [OsStr::new(prefix), file_name].into_iter().collect())
    }

    /// How many arguments follow the last flag. A later `--exclude` outranks an `--include`.
    pub fn count_trailing_operands(&self) -> usize {
        if self.name == "git" {
            return 0;
        }
        let is_pattern = |index: usize| {
            let previous = index.checked_sub(1).map(|index| self.arguments[index].as_bytes());
            previous.is_some_and(|flag| flag == b"--regexp" || matches!(flag, [b'-', .., b'e']))
        };
        let mut indexes = 0..self.arguments.len();
        let end = indexes.find(|index| self.arguments[*index] == "--" && !is_pattern(*index));
        end.map_or(0, |index| self.arguments.len() - index)
    }

    /// The value of a short flag, attached or in the next argument.
    pub fn get_flag_value(&self, flag: &str) -> Option<&'a [u8]> {
        let mut words = self.arguments.iter().map(|word| word.as_bytes());
        match words.find_map(|word| word.strip_prefix(flag.as_bytes()))? {
            [] => words.next(),
            attached => Some(attached),
        }
    }

    fn has_word(&self, words: &str) -> bool {
        self.arguments.iter().any(|argument| words.split(' ').any(|word| argument == word))
    }

    fn has_flag(&self, letters: &str, long_names: &str) -> bool {
        self.arguments.iter().any(|argument| match argument.as_bytes() {
            long @ [b'-', b'-', ..] => {
                long_names.split(' ').any(|it| long.starts_with(it.as_bytes()))
            }
            [b'-', short @ ..] => short.iter().any(|letter| letters.as_bytes().contains(letter)),
            _ => false,
        })
    }
}
