//! Estimators of information and entropy, by Euclidean graphs and by the model's scores.
//!
//! [`information`] and [`table`] are the entry points: they apply the rules for input and pick an
//! estimator. Every graph estimator compares the volumes between neighbouring points with those in
//! a reference sample whose answer is known.

mod boundary;
mod bounded;
mod cloud;
pub mod continuous;
mod dequantize;
pub mod entropy;
mod functional;
pub mod gaussian;
mod histogram;
pub mod information;
pub mod link;
mod null;
mod null_simulation;
mod null_table;
mod order;
mod pair;
mod paper;
mod radial;
pub mod robust;
pub mod scores;
mod settings;
mod spacings;
pub mod table;
pub mod thinning;
mod total;
pub mod value;
mod weighted_table;
pub mod weights;
mod whole;
pub mod wide;

pub use boundary::simulate_table as simulate_boundary_null;
pub use null_simulation::simulate as simulate_null;
pub use order::Order;
pub use settings::{GraphKind, Method, Settings, default_ranks};
