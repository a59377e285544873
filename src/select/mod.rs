//! Feature selection: a stepwise search by score tests. docs/selection.md has the method.

mod relevant;
mod residuals;
mod search;
mod table;

pub use search::{Choice, Search};
pub use table::{Wanted, select};
