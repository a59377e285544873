//! From edge lengths to information and entropy.

pub mod group;
pub mod robust;
