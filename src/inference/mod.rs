//! Tests of independence, intervals, and time series. docs/significance.md has the methods.
//!
//! A test weighs several clues, each keen for one kind of dependence. Two plain columns are read by
//! [`pair`]. Groups, conditions and series are read by a [`probe`], from each [`side`]'s features.
//! A p-value comes from the clues' closed forms ([`tail`]), or from [`resample`].

mod axis;
mod blocks;
mod clock;
mod condition;
mod contingency;
mod curves;
mod drift;
pub mod independence;
pub mod interval;
mod leftover;
mod pair;
mod probe;
mod regression;
mod resample;
pub mod series;
mod side;
pub mod table;
mod tail;
mod thinning;
