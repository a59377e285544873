//! Feature selection: a stepwise search by score tests. docs/selection.md has the method.

mod relevant;
mod residuals;
mod search;
mod smaller;
mod table;

pub use relevant::relevant;
pub use residuals::Residuals;
pub use search::{Choice, Search, candidates};
pub use table::{Wanted, measure, sample, select};
