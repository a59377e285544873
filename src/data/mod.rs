//! Columns, their ranks and normal scores, and points; the rules for input; partitions of rows.

mod clumps;
mod codes;
mod column;
mod columns;
mod copies;
mod copula;
#[cfg(test)]
pub mod gaussians;
mod partition;
mod points;
mod ranks;
mod sample;
mod scores;
mod sparse;

pub use clumps::clumps;
pub use codes::MISSING;
pub use column::{COPY_BY_CHANCE, Column, atom_rule};
pub use columns::{distinct, select};
pub use copies::{Copies, FEW_VALUES};
pub use copula::{empirical, tie_broken};
pub use partition::Partition;
pub use points::Points;
pub use ranks::float_key;
#[cfg(feature = "python")]
pub use ranks::key_float;
pub use sample::{
    Counts, MIN_ROWS, NanPolicy, Question, Sample, Unknown, at_rows, complete_rows, effective_rows,
    unequal,
};
pub use scores::NormalScores;
pub use sparse::Sparse;
