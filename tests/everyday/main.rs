//! What a model runs for everyday questions goes unasked and prints what bash would, while nothing
//! changes or leaks with nobody there to approve.

mod builtins;
mod corpus;
mod furnished;
mod protections;
mod scripts;
mod unasked;
mod variables;
