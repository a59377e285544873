//! From columns to points: ranks, ties, normal scores, whitening.

mod column;
mod scores;
mod sort;
mod whiten;

pub use column::{Column, MISSING, complete_rows, empirical, tie_broken};
pub use scores::NormalScores;
pub use sort::{MISSING_KEY, dense_ranks, float_key};
pub use whiten::{Spectrum, stretch};
