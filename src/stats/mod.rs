//! Textbook tools that know nothing of information.

pub mod basis;
pub mod contingency;
pub mod linear;
pub mod normal;
pub mod power_mean;
pub mod smooth_test;
pub mod span;
pub mod stepwise;
pub mod tail;
pub mod whiten;
