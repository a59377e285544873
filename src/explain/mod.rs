//! What matters for a target, and what acts together. docs/importance.md has the methods.

mod additive;
mod cast;
mod game;
mod importance;
mod interactions;
mod ordinal;
mod shapley;
mod terms;
mod unique;

pub use importance::importance;
pub use interactions::interactions;
