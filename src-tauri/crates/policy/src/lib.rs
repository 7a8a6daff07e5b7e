//! Decides what may run, what asks and what is refused. It looks at the file system to resolve
//! paths, globs and programs, and never changes anything. Whatever it does not understand asks.

mod command;
mod decision;
mod files;
mod hard_links;
mod owner_rules;
mod places;
mod plan;
mod policy;
mod resolve;
mod rights;
mod rules;
mod shell;
#[cfg(test)]
mod tests;
mod walk;

pub use command::Script;
pub use decision::*;
pub use hard_links::{Census, Link, Listing, PrivateDirectories};
pub use owner_rules::{MAX_RULES_BYTES, OwnerRules};
pub use places::{is_environment_file_name, is_secret_file, is_secret_file_name};
pub use plan::*;
pub use policy::*;
pub use shell::{Binding, Body, Command, Shell, Sink, Step, When};
pub use walk::walk;
