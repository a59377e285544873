//! The information of a weighted pair in which a column has few values, from a weighted table.
//!
//! A column with many values is cut into √n bins of equally many rows. The bins ignore the weights,
//! so they are fine where the evidence is, as among the rows of a rare class that was kept whole.
//! The plug-in estimate's bias is taken off by Miller's (1955) term, with weights. What that misses in
//! sparse cells, and the noise, are those of an unweighted table with the same margins, times the
//! cells' mean design effect (Rao and Scott, 1981).

use super::Settings;
use super::order::discrete_entropy;
use super::value::{Estimate, Noisy};
use crate::data::{Column, Sample};
use crate::stats::contingency::{Hypergeometric, classes};

/// The usual least mean count of a table's cells (Cochran, 1954).
const ROWS_A_CELL: usize = 5;
/// So many bins hold most of a smooth link, with far less noise than √n have.
const COARSE_BINS: usize = 4;

/// `None` unless the sample is a weighted pair of independent rows that fills such a table, and the
/// order is Shannon's.
pub fn estimate(sample: &Sample, settings: &Settings) -> Option<Vec<Estimate>> {
    let Sample { x, y, weights: Some(weights), groups: None, .. } = sample else { return None };
    let ([x], [y], n) = (&x[..], &y[..], weights.len()) else { return None };
    let count =
        |own: &Column| if own.is_nominal() { own.levels() } else { own.levels().min(n.isqrt()) };
    if !settings.is_shannon() || count(x) * count(y) * ROWS_A_CELL > n {
        return None;
    }
    let [fine, coarse] = [n.isqrt(), COARSE_BINS].map(|bins| {
        let bins = |own: &Column| if own.levels() > bins { bins } else { n };
        of_table([x, y].map(|own| (own.codes(), binned(own, bins(own)))), weights)
    });
    let rest = Noisy {
        value: fine.value - coarse.value,
        variance: (fine.variance - coarse.variance).max(0.0),
    };
    Some(vec![Estimate { gaussian: coarse, rest, least: 0.0 }; settings.orders.len()])
}

/// Each level's bin, of about so many. A label or a gap is a bin by itself.
fn binned(column: &Column, count: usize) -> Vec<usize> {
    let (mut below, mut bin, mut last) = (0, 0, None);
    let of_level = |(rows, level): (u32, u32)| {
        let is_apart = column.is_nominal() || column.gap() == Some(level);
        let place = (2 * below + rows as usize) * count / (2 * column.len());
        let own = Some((place, is_apart.then_some(level)));
        bin += usize::from(last.is_some() && last != own);
        (below, last) = (below + rows as usize, own);
        bin
    };
    column.counts().into_iter().zip(0..).map(of_level).collect()
}

/// For each column's codes, and the bin of each code.
fn of_table([(x, x_bins), (y, y_bins)]: [(&[u32], Vec<usize>); 2], weights: &[f32]) -> Noisy {
    let [height, width] = [&x_bins, &y_bins].map(|bins| bins[bins.len() - 1] + 1);
    // Each cell's sums of w⁰, w and w².
    let mut cells = vec![[0.0; 3]; height * width];
    for ((&a, &b), &weight) in x.iter().zip(y).zip(weights) {
        let (cell, w) =
            (&mut cells[x_bins[a as usize] * width + y_bins[b as usize]], f64::from(weight));
        *cell = [cell[0] + 1.0, cell[1] + w, cell[2] + w * w];
    }
    let occupied = || cells.iter().enumerate().filter(|(_, cell)| cell[0] > 0.0);
    let margins = |power: usize| {
        let mut sums = [vec![0.0; height], vec![0.0; width]];
        for (at, cell) in occupied() {
            sums[0][at / width] += cell[power];
            sums[1][at % width] += cell[power];
        }
        sums
    };
    let (masses, n) = (margins(1), weights.len() as f64);
    let total: f64 = masses[0].iter().sum();
    let joint = Vec::from_iter(occupied().map(|(_, cell)| cell[1]));
    let [a, b, both] = [&masses[0], &masses[1], &joint].map(|own| discrete_entropy(own, 0.0));

    // Miller's term is half the sum of the cells' typical weights, Σw² / Σw, less the margins'.
    let (mut miller, mut sum, mut freedom) = (0.0, 0.0, 1e-30);
    for (at, cell) in occupied() {
        let [row, column] = [masses[0][at / width], masses[1][at % width]];
        miller += cell[2] * (1.0 / cell[1] - 1.0 / row - 1.0 / column + 1.0 / total) / 2.0;
        let own = (1.0 - row / total) * (1.0 - column / total);
        (sum, freedom) = (sum + own * cell[2] / cell[1], freedom + own);
    }
    let (effect, [mean, beyond]) = (sum / freedom / total, chance(&margins(0), n));
    // Twice the rows' information is nearly χ², whose variance is twice its mean.
    Noisy {
        value: a + b - both - miller / total - effect * beyond,
        variance: effect * effect * mean,
    }
}

/// The mean of n times an unweighted table's plug-in information under independence, and the part
/// of that which Miller's term misses in sparse cells.
fn chance(margins: &[Vec<f64>; 2], n: f64) -> [f64; 2] {
    let sizes = |own: &Vec<f64>| classes(&Vec::from_iter(own.iter().map(|&rows| rows as u32)));
    let ([x, y], mut sums) = (margins.each_ref().map(sizes), [0.0; 2]);
    for (&(a, a_cells), &(b, b_cells)) in x.iter().flat_map(|a| y.iter().map(move |b| (a, b))) {
        let cell = Hypergeometric::new(a, b, n);
        let mean = |empty: f64| {
            let term = |rows: usize| match rows {
                0 => empty,
                _ => rows as f64 * (rows as f64 / cell.mean).ln(),
            };
            if cell.is_well_filled() {
                cell.freedom / 2.0
            } else {
                cell.moments(term).term(&cell).mean
            }
        };
        sums[0] += a_cells * b_cells * mean(0.0);
        sums[1] += a_cells * b_cells * (mean(0.5) - cell.freedom / 2.0);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_link_that_only_the_sampling_made_is_weighted_away() {
        // Two fair coins, whose agreements are sampled three times as often as the rest.
        let coin = |of: fn(u64) -> bool| {
            [Column::new("", (0..8000).map(|row| of(row).into()).collect(), false)]
        };
        let (x, y) = (coin(|row| row % 2 == 0), coin(|row| (row % 2 == 0) ^ (row % 8 < 2)));
        let weights = Some((0..8000).map(|row| if row % 8 < 2 { 3.0 } else { 1.0 }).collect());
        let sample = Sample { weights, ..Sample::new(&x, &y, &[]) };
        // Only the allowance for chance is left: 1 / 2n, times the design effect of 4/3.
        let found = estimate(&sample, &Settings::default()).unwrap()[0].raw();
        assert!((found * 8000.0 + 2.0 / 3.0).abs() < 0.01, "{found}");
    }

    #[test]
    fn bins_have_equally_many_rows() {
        let bins = binned(&Factors::new(100, 1).column(|f| f[0]), 4);
        assert!(bins.into_iter().eq((0..100).map(|level| level / 25)));
    }
}
