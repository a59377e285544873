//! From edge lengths to information and entropy.
//!
//! [`information`] and [`table`] are the ways in: they apply the input contract and pick an
//! estimator. Every estimator compares the volume that a sample's edges stand for ([`functional`])
//! with that of a sample whose answer is known ([`null`]).

pub mod continuous;
pub mod entropy;
pub mod functional;
pub mod gaussian;
pub mod group;
mod histogram;
pub mod information;
pub mod null;
mod null_table;
mod order;
pub mod pair;
pub mod paper;
pub mod robust;
pub mod rounding;
mod settings;
pub mod table;
mod total;
mod walls;

pub use order::Order;
pub use settings::{GraphKind, MIN_ROWS, Method, NanPolicy, Settings, default_ranks};
