//! What the exact graphs share: a kd-tree, searched for all the points of a leaf at once, with one
//! SIMD lane for each.

mod all_pairs;
pub mod edge;
pub mod lanes;
mod median;
pub mod nearest;
#[cfg(test)]
pub mod samples;
pub mod scale;
pub mod shortlist;
pub mod tree;
pub mod walk;
