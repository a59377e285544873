//! What matters for a target, and what acts together. docs/importance.md has the methods.
//! [`compare`] asks the same of which table a row is from.

mod additive;
mod cast;
pub mod compare;
mod game;
mod importance;
mod interactions;
mod ordinal;
mod shapley;
mod terms;
mod unique;

pub use importance::importance;
pub use interactions::interactions;
