//! Whether a forecast has left anything to learn: Pearson's test of a table of its residuals
//! against each feature. If the forecast is right, the residuals are independent of all of them.

use super::feature::Feature;
use super::folds::Folds;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;
use crate::stats::normal::Intervals;
use crate::stats::tail;

/// The finest table has so many bins a side, and each coarser one half as many.
const BINS: usize = 16;
/// A pattern that so many rows do not show is worth less than a thousandth of a nat.
const MAX_ROWS: usize = 1 << 14;
/// The share of right forecasts that are sent on to a richer model.
const FALSE_ALARMS: f64 = 0.02;

/// The features along which these residuals, one for each place, are not standard normal. The
/// clearest is first.
pub fn features(folds: &Folds, residuals: &[f32], features: &[&Feature]) -> Vec<usize> {
    let shares = Intervals { low: residuals.to_vec(), high: residuals.to_vec() }.shares().low;
    let every = folds.len().div_ceil(MAX_ROWS);
    let weights = folds.weighted(vec![1.0; folds.len()], 0);
    let seen = folds.rows.iter().zip(shares).zip(weights).step_by(every);
    let seen: Vec<_> =
        seen.map(|((&row, share), w)| (row as usize, (share * BINS as f32) as usize, w)).collect();
    let surprise = |feature: &&Feature| {
        checkpoint();
        let (bins, mut table) = (&feature.bins, [[0.0; BINS]; BINS]);
        let merged: [u8; 256] = std::array::from_fn(|bin| match bins.nominal {
            true => bin % BINS,
            false => bin * BINS / bins.count,
        } as u8);
        for &(row, share, weight) in &seen {
            table[usize::from(merged[usize::from(bins.by_row[row])])][share.min(BINS - 1)] +=
                weight;
        }
        [1, 2, 4].map(|width| pearson(&table, width)).into_iter().fold(0.0, f64::max)
    };
    let least = (3.0 * features.len() as f64 / tuned!(FALSE_ALARMS)).ln();
    let mut found: Vec<_> =
        features.iter().map(surprise).zip(0..).filter(|f| f.0 > least).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|found| found.1).collect()
}

/// -ln p, with so many bins merged on each side.
fn pearson(table: &[[f32; BINS]; BINS], width: usize) -> f64 {
    let (mut cells, mut rows, mut columns) = ([[0.0; BINS]; BINS], [0.0; BINS], [0.0; BINS]);
    for (a, b) in (0..BINS).flat_map(|a| (0..BINS).map(move |b| (a, b))) {
        let count = f64::from(table[a][b]);
        cells[a / width][b / width] += count;
        rows[a / width] += count;
        columns[b / width] += count;
    }
    let n: f64 = rows.iter().sum();
    let term = |(cells, row): (&[f64; BINS], &f64)| -> f64 {
        cells.iter().zip(columns).map(|(cell, column)| cell * cell / (row * column + 1e-30)).sum()
    };
    let statistic = n * (cells.iter().zip(&rows).map(term).sum::<f64>() - 1.0);
    let free = |sizes: &[f64]| sizes.iter().filter(|&&size| size > 0.0).count() as f64 - 1.0;
    let shape = free(&rows) * free(&columns) / 2.0;
    if shape > 0.0 { tail::gamma(statistic / 2.0 - shape, shape) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;
    use crate::stats::linear::gather;

    #[test]
    fn a_skew_that_flips_is_traced_to_its_feature() {
        let (factors, folds) = (Factors::new(2000, 6), Folds::new(2000, None, None, 0));
        let all = Feature::of_columns(&factors.columns()[..5]);
        let shares = factors.values(|f| f[3].signum() * (f[5] * f[5] - 1.0) / 1.41);
        assert_eq!(features(&folds, &gather(&shares, &folds.rows), &Vec::from_iter(&all))[0], 3);
    }
}
