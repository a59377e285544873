//! Shannon and Rényi information and entropy, from ranks and Euclidean graphs.
//!
//! Data flows one way, and so do imports: [`copula`] turns columns into ranks and points,
//! [`graph`] joins points, and [`estimate`] reads a number off the edges. [`inference`] and
//! [`register`] build on those estimates.

pub mod cache;
pub mod copula;
pub mod error;
pub mod estimate;
pub mod graph;
pub mod inference;
mod logarithm;
pub mod points;
pub mod random;
pub mod register;
pub mod simd;
pub mod sort;
pub mod task;

#[cfg(feature = "python")]
mod python;
