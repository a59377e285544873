//! The part of the information that lies in a table of counts, by Grassberger's (2003) logarithm.
//!
//! A row in a cell of N rows, with margins a and b, stands for the volume a b / (n N). Under
//! independence N is hypergeometric, so the null is a sum, and nothing is shuffled.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

use crate::estimate::Order;
use crate::runtime::tuning::tuned;
use crate::stats::contingency::{Hypergeometric, MAX_COUNT, Moments, classes, linear_moments};
use crate::stats::power_mean::PowerMean;

/// From this size on, Grassberger's alternating term is below 0.0001.
const FEW_SIZES: usize = 24;
/// The charge is spread over so many more single cells than are expected, lest one bear it all.
const PRIOR_SINGLES: f64 = 4.0;
/// A margin's cell of so many rows counts half as a large one.
const LARGE: f64 = 6.0;
/// The count by which Grassberger's alternating term has faded to 1 / e.
const FADE: f64 = 10.0;

/// The volumes of cells at one order, for tables with given margins.
pub struct Counts<'a> {
    order: &'a Order,
    n: u32,
    /// A charge on the log count of a cell with one row.
    single: f64,
    /// [`Self::log_cell`] of the small counts.
    small: [f64; MAX_COUNT],
}

/// What independence gives.
pub struct Expected {
    pub log_volume: f64,
    /// The number of cells with one row.
    pub singles: f64,
    /// Of the Shannon sum over rows. Where one cell holds most of a column's rows, and the other
    /// column has rare cells, this is an upper bound, up to 6 times too high.
    pub variance: f64,
    /// Its third cumulant, as far as that comes from coincidences of rare values.
    pub third: f64,
}

/// The distinct sizes of a column's cells, each with how often it occurs.
pub struct Sizes(Vec<(f64, f64)>);

impl Sizes {
    /// Where there are many, sizes within a sixth of each other count as their geometric mean over
    /// the rows. That leaves a sparse table's null as it is, and a dense one's within a thousandth.
    pub fn new(sizes: &[u32]) -> Self {
        let exact = classes(sizes);
        if exact.len() <= FEW_SIZES {
            return Self(exact);
        }
        let band =
            |size: f64| if size < FEW_SIZES as f64 { -size } else { (6.0 * size.ln()).floor() };
        let merged = |run: &[(f64, f64)]| {
            let rows: f64 = run.iter().map(|(size, cells)| size * cells).sum();
            let logs: f64 = run.iter().map(|(size, cells)| size * cells * size.ln()).sum();
            if let [only] = run { *only } else { ((logs / rows).exp(), rows / (logs / rows).exp()) }
        };
        Self(exact.chunk_by(|a, b| band(a.0) == band(b.0)).map(merged).collect())
    }

    /// About how many rows lie in cells that are not small.
    pub fn rows_in_large(&self) -> f64 {
        let weight = |size: f64| 1.0 / (1.0 + (tuned!(LARGE) / size).powi(4));
        self.0.iter().map(|&(size, cells)| size * cells * weight(size)).sum()
    }
}

impl<'a> Counts<'a> {
    /// A sparse table shows information by chance. Subtracting all of that would also rob a table
    /// that dependence has made dense, so it is charged to the cells with one row. Gives the
    /// Shannon volumes with that charge, and what independence gives for them.
    pub fn shannon(order: &'a Order, n: u32, x: &Sizes, y: &Sizes) -> (Self, Expected) {
        let mut counts = Self::new(order, n, 0.0);
        let mut cells = counts.cells(x, y);
        let mut expected = counts.summed(&cells, x, y);
        if expected.singles > 1.0 {
            let charge = -expected.log_volume * f64::from(n) / (expected.singles + PRIOR_SINGLES);
            cells.iter_mut().flatten().for_each(|term| term.lower_at_one(charge));
            counts = Self::new(order, n, charge);
            expected = counts.summed(&cells, x, y);
        }
        (counts, expected)
    }

    pub fn at(&self, order: &'a Order) -> Self {
        Self::new(order, self.n, self.single)
    }

    fn new(order: &'a Order, n: u32, single: f64) -> Self {
        let mut counts = Self { order, n, single, small: [0.0; MAX_COUNT] };
        counts.small = std::array::from_fn(|count| counts.log_margin(count as u32));
        counts.small[1] -= single;
        counts
    }

    pub fn expected(&self, x: &Sizes, y: &Sizes) -> Expected {
        self.summed(&self.cells(x, y), x, y)
    }

    /// For each pair of sizes, what a cell adds to the sum over rows, but for its margins' factor.
    /// `None` if it is well filled.
    fn cells(&self, x: &Sizes, y: &Sizes) -> Vec<Option<Moments>> {
        let terms: [f64; MAX_COUNT] = std::array::from_fn(|count| {
            let log = self.small[count];
            count as f64
                * if self.order.is_shannon() { log } else { (-self.order.power() * log).exp() }
        });
        let cell = |(a, b): (f64, f64)| {
            let cell = Hypergeometric::new(a, b, self.n.into());
            (!cell.is_well_filled()).then(|| cell.moments(|count| terms[count]))
        };
        x.0.iter().flat_map(|a| y.0.iter().map(|b| (a.0, b.0))).map(cell).collect()
    }

    fn summed(&self, moments: &[Option<Moments>], x: &Sizes, y: &Sizes) -> Expected {
        let (n, power) = (f64::from(self.n), self.order.power());
        let log_margin =
            |size: f64| self.log_margin(size as u32) + ((size - 0.5) / (size.floor() - 0.5)).ln();
        let y_logs: Vec<f64> = y.0.iter().map(|&(b, _)| log_margin(b)).collect();
        let (mut volume, mut singles, mut variance) = (PowerMean::new(power), 0.0, 0.0);
        let mut slopes = Vec::with_capacity(x.0.len() * y.0.len());
        for (&(a, a_cells), moments) in x.0.iter().zip(moments.chunks(y.0.len())) {
            let a_log = log_margin(a) - self.log_margin(self.n);
            for ((&(b, b_cells), b_log), moments) in y.0.iter().zip(&y_logs).zip(moments) {
                let (cells, cell) = (a_cells * b_cells, Hypergeometric::new(a, b, n));
                let mean = cell.mean;
                let log_count = if let Some(moments) = moments {
                    let term = moments.term(&cell);
                    singles += cells * moments.single;
                    variance += cells * term.bent;
                    slopes.push(term.slope);
                    let per_row = term.mean / mean;
                    if self.order.is_shannon() { per_row } else { -per_row.ln() / power }
                } else {
                    variance += cells * cell.freedom / 2.0;
                    slopes.push(mean.ln() + 1.0);
                    mean.ln() + self.order.alpha() * (cell.variance - mean) / (2.0 * mean * mean)
                };
                volume.add(a_log + b_log - log_count, cells * mean);
            }
        }
        let [linear, third] = linear_moments([&x.0, &y.0], &slopes, n);
        Expected { log_volume: volume.log(), singles, variance: variance + linear, third }
    }

    /// Grassberger's logarithm of a count. Its alternating term removes most of the bias in sparse
    /// cells and is only noise in others, so it fades out.
    pub fn log_margin(&self, count: u32) -> f64 {
        // The term is the tail of the series 1 - 1/2 + 1/3 - ... = ln 2.
        static TERMS: LazyLock<[f64; 33]> = LazyLock::new(|| {
            let step = |term: usize| if term.is_multiple_of(2) { -1.0 } else { 1.0 } / term as f64;
            std::array::from_fn(|count| {
                ((1..count).map(step).sum::<f64>() - LN_2) * (-(count as f64 / FADE).powi(2)).exp()
            })
        });
        self.order.log_count(count as usize) + TERMS.get(count as usize).unwrap_or(&0.0)
    }

    #[inline]
    pub fn log_cell(&self, count: u32) -> f64 {
        self.small.get(count as usize).copied().unwrap_or_else(|| self.log_margin(count))
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn the_null_matches_shuffling() {
        let cases: [(&[u32], &[u32]); 5] = [
            (&[300, 100], &[150, 150, 100]),
            (&[4; 100], &[10; 40]),
            (&[2; 200], &[200, 200]),
            (&[394, 1, 1, 1, 1, 1, 1], &[394, 1, 1, 1, 1, 1, 1]),
            (&[390, 7, 3], &[380, 15, 4, 1]),
        ];
        let (shannon, half, shuffles) = (Order::shannon(), Order::new(0.5), 3000);
        for (x, y) in cases {
            let codes = |sizes: &[u32]| -> Vec<usize> {
                sizes
                    .iter()
                    .enumerate()
                    .flat_map(|(cell, &size)| vec![cell; size as usize])
                    .collect()
            };
            let (x_codes, mut y_codes, mut rng) = (codes(x), codes(y), stream(&[]));
            let sizes = (Sizes::new(x), Sizes::new(y));
            let (counts, expected) = Counts::shannon(&shannon, 400, &sizes.0, &sizes.1);
            for order in [&shannon, &half] {
                let counts = counts.at(order);
                let shuffled = |_| {
                    y_codes.shuffle(&mut rng);
                    let mut cells: Vec<_> = x_codes.iter().zip(&y_codes).collect();
                    cells.sort_unstable();
                    let mut mean = PowerMean::new(order.power());
                    for cell in cells.chunk_by(|a, b| a == b) {
                        let (a, b) = (x[*cell[0].0], y[*cell[0].1]);
                        let margins =
                            counts.log_margin(a) + counts.log_margin(b) - counts.log_margin(400);
                        mean.add(margins - counts.log_cell(cell.len() as u32), cell.len() as f64);
                    }
                    mean.log()
                };
                let draws: Vec<f64> = (0..shuffles).map(shuffled).collect();
                let mean = PowerMean::of(order.power(), draws.iter().copied()).log();
                let variance =
                    draws.iter().map(|d| (d - mean).powi(2)).sum::<f64>() / shuffles as f64;
                let error = mean - counts.expected(&sizes.0, &sizes.1).log_volume;
                assert!(error.abs() < 4.0 * (variance / shuffles as f64).sqrt(), "{y:?}: {error}");
                let ratio = expected.variance / 400.0 / 400.0 / variance;
                if order.is_shannon() {
                    let is_bound = x[0] > 200 && y.iter().any(|&size| size < 20);
                    assert!(ratio > 0.7 && (is_bound || ratio < 1.4), "{y:?}: {ratio}");
                }
            }
        }
    }
}
