//! Approvals, grants and the journal, with the owner answering on a real terminal.

mod approving;
mod broken_rules;
mod grantees;
mod granting;
mod journalling;
mod undo_history;
mod unreviewed_changes;
