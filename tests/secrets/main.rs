//! Secrets reach a model only with approval, whichever tool or command would print them.

mod application_data;
mod changes;
mod fixtures;
mod masking;
mod scans;
