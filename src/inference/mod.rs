//! Tests of independence, intervals, and time series. docs/significance.md has the methods.

mod axis;
mod contingency;
mod pair;
pub mod table;
mod tail;
