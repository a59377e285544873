//! Spreads rounded columns over their steps, where some of the values may be wild.

use rand::RngExt;
use rayon::prelude::*;

use crate::estimate::rounding::{grid_step, spread};
use crate::points::Points;
use crate::random::stream;

/// The points with each rounded column spread over its step, if any column is rounded.
///
/// Ties off any grid, such as a code for "missing" or a repeated row, stay as they are.
pub fn unrounded(points: &Points, seed: u64) -> Option<Points> {
    let (len, dim) = (points.len(), points.dim());
    let values = |axis: usize| points.rows().map(move |row| row[axis]);
    // A grid matters only if it is about as coarse as the distance between neighbours.
    let enough = (16.0 * (len as f64).powf(1.0 / dim as f64)).max(4096.0) as usize;
    let unrounded = |axis: usize| {
        let step = grid_step(values(axis).step_by((len / enough).max(1)).collect())?;
        let mut rng = stream(&[seed, axis as u64]);
        let mut column: Vec<f64> = values(axis).collect();
        // `spread` follows steps that grow with the values, but stops at an atom.
        if spread(&mut column, &mut rng).is_err() {
            column = values(axis).map(|value| value + step * rng.random_range(-0.5..0.5)).collect();
        }
        Some(column)
    };
    let columns: Vec<Option<Vec<f64>>> = (0..dim).into_par_iter().map(unrounded).collect();
    columns.iter().any(Option::is_some).then(|| {
        Points::from_fn(len, dim, |row, axis| {
            columns[axis].as_ref().map_or(points.row(row)[axis], |column| column[row])
        })
    })
}
