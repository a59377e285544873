//! Tests of independence, and intervals. docs/significance.md has the methods.
//!
//! A test weighs several component statistics, each keen for one kind of dependence. Two plain
//! columns are read from a table of counts ([`pair`]), and discrete ones given others from several
//! ([`stratified`]). All else is a [`score_test`] on each side's [`expansion`]. A p-value comes
//! from the components' closed forms, or from resamples by [`min_p`].

mod allowance;
mod bins;
pub mod blocks;
pub mod conditional;
pub mod expansion;
pub mod independence;
pub mod interval;
pub mod min_p;
mod pair;
pub mod score_test;
mod stratified;
pub mod table;
pub mod tester;
