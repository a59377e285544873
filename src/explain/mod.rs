//! What matters for a target, what acts together, and which columns to keep. docs/importance.md and
//! docs/selection.md have the methods.
//! [`compare`] asks the same of which table a row is from.

mod additive;
mod cast;
pub mod compare;
mod game;
mod importance;
mod interactions;
mod ordinal;
pub mod select;
pub mod shape;
mod shapley;
mod terms;
mod unique;

pub use importance::importance;
pub use interactions::interactions;
