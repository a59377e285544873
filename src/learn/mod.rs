//! The model: a cross-fitted distribution of one column given any others, and a score for each row.
//! docs/sets.md has the method.

mod condition;
mod effects;
mod feature;
mod folds;
mod identifier;
mod location;
mod mixture;
mod model;
mod network;
mod noise;
mod ordered;
mod part;
mod partial_squares;
mod pattern;
mod perceptron;
mod problem;
mod regression;
mod screen;
mod stack;
mod tables;
mod target;
mod trees;

pub use condition::{Adjusted, Conditioned, Memory};
pub use feature::Feature;
pub use folds::Folds;
pub use model::{Model, Residual};
pub use noise::Errors;
pub use ordered::{Plan, curve};
pub use part::Part;
pub use problem::EVIDENCE;
pub use regression::predict;
pub use screen::{Factor, products, strongest};
pub use stack::weighed;
pub use target::Target;
