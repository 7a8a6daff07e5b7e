//! Output that users and their scripts rely on, compared with the files in `expected/`.
//!
//! After an intended change, run with `UPDATE_SNAPSHOTS=1` and review the diff.

mod approval_requests;
mod cli;
mod snapshot;
mod tools;
