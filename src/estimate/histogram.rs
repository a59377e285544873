//! The plug-in estimator that the paper calls cop-hist, with the bins of Scott (1979).
//!
//! Only occupied bins are stored, so it runs in any dimension. It is of use in two or three.

use std::sync::Arc;

use super::Order;
use super::order::discrete_entropy;
use crate::data::{Column, Points};

/// Scott's bin width for a column with this standard deviation.
fn bin_width(deviation: f64, n: usize, dim: usize) -> f64 {
    3.49 * deviation * (n as f64).powf(-1.0 / (dim + 2) as f64)
}

/// The entropy of the bins' shares, where `bin(row, axis)` is a whole number.
fn binned_entropy(
    (n, dim): (usize, usize),
    bin: impl Fn(usize, usize) -> f64,
    orders: &[Order],
) -> Vec<f64> {
    let axis = |axis| Column::from_numbers("", (0..n).map(|row| bin(row, axis)));
    let counts = Column::joint(&(0..dim).map(axis).collect::<Vec<_>>()).counts();
    orders.iter().map(|order| discrete_entropy(&counts, order.power())).collect()
}

/// The differential entropy of the histogram of the points.
pub(super) fn entropy(points: &Points, orders: &[Order]) -> Vec<f64> {
    let (n, dim) = (points.len(), points.dim());
    let grid = |axis: usize| {
        let values = || points.rows().map(|point| point[axis]);
        let mean = values().sum::<f64>() / n as f64;
        let deviation =
            values().fold(0.0, |sum, value| (value - mean).hypot(sum)) / (n as f64).sqrt();
        (values().fold(f64::MAX, f64::min), bin_width(deviation, n, dim))
    };
    let (starts, widths): (Vec<f64>, Vec<f64>) = (0..dim).map(grid).unzip();
    let bin = |row, axis: usize| ((points.row(row)[axis] - starts[axis]) / widths[axis]).floor();
    let log_volume: f64 = widths.iter().map(|width| width.ln()).sum();
    binned_entropy((n, dim), bin, orders).iter().map(|entropy| entropy + log_volume).collect()
}

/// Minus the entropy of the histogram of the empirical copula.
pub(super) fn information(ranks: &[Arc<Vec<u32>>], orders: &[Order]) -> Vec<f64> {
    let (n, dim) = (ranks[0].len(), ranks.len());
    let bins = bin_width(12f64.sqrt().recip(), n, dim).recip().ceil();
    let bin = |row, axis: usize| {
        let ranks: &[u32] = &ranks[axis];
        ((f64::from(ranks[row]) + 0.5) / n as f64 * bins).floor()
    };
    binned_entropy((n, dim), bin, orders)
        .iter()
        .map(|entropy| dim as f64 * bins.ln() - entropy)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_the_log_of_the_number_of_bins() {
        // Scott's width for 1,296 uniform pairs is 0.168, which makes 6 bins of 216 rows.
        let ranks = Arc::new(Vec::from_iter(0..1296));
        for found in information(&[Arc::clone(&ranks), ranks], &[0.5, 1.0].map(Order::new)) {
            assert!((found - 6f64.ln()).abs() < 1e-12);
        }
    }

    #[test]
    fn an_even_line_has_the_log_of_its_length_to_within_a_bin() {
        let line = Points::from_fn(8000, 1, |row, _| row as f64 / 1000.0);
        assert!((entropy(&line, &[Order::shannon()])[0] - 8f64.ln()).abs() < 1.0 / 19.0);
    }
}
