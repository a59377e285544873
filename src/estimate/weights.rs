//! Weights for the estimators that take none, and the weights that copies of rows amount to.
//!
//! A graph reads draws of the rows, each of which keeps a row with a chance in proportion to its
//! weight (rejection sampling). The draws take the light rows in turn, so that their mean is nearly
//! as precise as a weighted estimate would be. The model and tables of counts take weights directly.

use rand::RngExt;
use rayon::prelude::*;

use super::value::{Estimate, mean_by_order};
use super::{GraphKind, Method, Settings};
use crate::data::{Column, Sample, distinct, effective_rows};
use crate::learn::{EVIDENCE, Feature, Folds, predict};
use crate::runtime::error::{Result, ensure};
use crate::runtime::random::stream;
use crate::stats::linear::{gather, mean, product};

/// More draws than this would hardly be more precise.
const MAX_DRAWS: usize = 8;
/// The largest weights are trimmed by this share of the total, lest one of them shrink every draw.
const TRIMMED: f64 = 0.01;
/// Of sparse columns, the fullest so many are fitted, which bounds the cost by their entries.
const MAX_SPARSE: usize = 256;

/// Refuses the estimators that are defined for equal rows alone.
pub fn check(settings: &Settings) -> Result<()> {
    ensure!(
        settings.method == Method::Calibrated
            && matches!(settings.graph, GraphKind::Knn | GraphKind::Mst),
        "weights need method='calibrated', and graph='knn' or 'mst'"
    );
    Ok(())
}

/// The sample with its copies as a part of its weights.
pub fn with_copies(sample: &Sample, seed: u64) -> Sample {
    let columns = || distinct(&[&sample.x[..], &sample.y, &sample.given].concat(), &[]);
    let fitted = sample.copies.as_ref().and_then(|counts| of_copies(&columns(), counts, seed));
    let weights = sample.weights.clone().into_iter().chain(fitted).reduce(|a, b| product(&a, &b));
    Sample { weights, copies: None, ..sample.clone() }
}

/// The weights of rows that came so many times each, or `None` if those would be equal.
///
/// Copies change the law only as far as a row's values foretell their number, as a class does after
/// oversampling and nothing does after a bootstrap. So the number is regressed on the columns.
pub fn of_copies(columns: &[Column], counts: &[f32], seed: u64) -> Option<Vec<f32>> {
    if counts.iter().all(|&count| count == counts[0]) {
        return None;
    }
    let mut columns = columns.to_vec();
    let listed = |column: &Column| column.sparse().map_or(usize::MAX, |sparse| sparse.rows.len());
    columns.sort_by_key(|column| std::cmp::Reverse(listed(column)));
    columns.truncate(columns.partition_point(|column| column.sparse().is_none()) + MAX_SPARSE);
    let (features, folds) =
        (Feature::of_columns(&columns), Folds::new(counts.len(), None, None, seed));
    // Weights cost precision, so the evidence must be strong.
    let (fit, _) =
        predict(&folds, &Vec::from_iter(&features), gather(counts, &folds.rows), 3.0 * EVIDENCE)?;
    Some(folds.by_row(&fit, 1.0).iter().map(|weight| weight.max(1.0)).collect())
}

/// The mean of `estimate` over the [`draws`] of a weighted sample. It is NaN if all are too small.
pub fn on_draws(
    sample: &Sample,
    settings: &Settings,
    estimate: impl Fn(Sample) -> Result<Vec<Estimate>> + Sync,
) -> Result<Vec<Estimate>> {
    let plain = Sample { weights: None, ..sample.clone() };
    let Some(weights) = &sample.weights else { return estimate(plain) };
    let mut draws = draws(weights, settings.seed);
    draws.retain(|rows| settings.check_rows(rows.len()).is_ok());
    let each = draws.par_iter().map(|rows| estimate(plain.select(rows)));
    let each: Vec<_> = each.collect::<Result<_>>()?;
    if each.is_empty() {
        return Ok(vec![Estimate::exact(f64::NAN); settings.orders.len()]);
    }
    // Two draws have this share of their rows in common, and their errors are correlated by its square.
    let shared = (draws[0].len() as f64 / effective_rows(weights)).min(1.0);
    let inflation = 1.0 + (draws.len() - 1) as f64 * shared * shared;
    let mut estimates = mean_by_order(&each);
    for Estimate { gaussian, rest, .. } in &mut estimates {
        gaussian.variance *= inflation;
        rest.variance *= inflation;
    }
    Ok(estimates)
}

/// Several draws of rows that follow the weighted law.
pub fn draws(weights: &[f32], seed: u64) -> Vec<Vec<u32>> {
    let (n, top) = (weights.len(), trimmed_top(weights));
    let count = ((f64::from(top) / mean(weights)).ceil() as usize).clamp(1, MAX_DRAWS);
    let mut rng = stream(&[seed, n as u64]);
    let phases: Vec<f32> = (0..n).map(|_| rng.random()).collect();
    let draw = |at: usize| {
        let (turn, mut rows, mut kept) = (at as f32 / count as f32, vec![0; n + 1], 0);
        for ((phase, weight), row) in phases.iter().zip(weights).zip(0..) {
            let phase = phase + turn;
            rows[kept] = row;
            kept += usize::from((phase - f32::from(phase >= 1.0)) * top < *weight);
        }
        rows.truncate(kept);
        rows
    };
    (0..count).map(draw).collect()
}

/// The weight above which lies the share [`TRIMMED`] of the total, by Newton's method from below.
fn trimmed_top(weights: &[f32]) -> f32 {
    let allowed = TRIMMED * mean(weights) * weights.len() as f64;
    let (mut top, mut above) = (0.0, weights.to_vec());
    loop {
        let count = above.len();
        top = f32::max(top, (mean(&above) - allowed / count as f64) as f32);
        above.retain(|&weight| weight > top);
        if above.len() == count || above.is_empty() {
            return top;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversampled_class_gets_its_share_and_random_copies_change_nothing() {
        let class =
            [Column::new("", (0..2000).map(|row| u64::from(row % 10 == 0)).collect(), false)];
        let by_class: Vec<f32> =
            (0..2000).map(|row| if row % 10 == 0 { 9.0 } else { 1.0 }).collect();
        for rows in draws(&of_copies(&class, &by_class, 0).unwrap(), 0) {
            let share =
                rows.iter().filter(|&&row| row % 10 == 0).count() as f64 / rows.len() as f64;
            // About 400 rows: three standard deviations of the 200 common ones.
            assert!((share - 0.5).abs() < 0.05, "{share}");
        }
        let mut rng = stream(&[]);
        let at_random: Vec<f32> = (0..2000).map(|_| rng.random_range(1..13) as f32).collect();
        assert_eq!(of_copies(&class, &at_random, 0), None);
    }

    #[test]
    fn trimming_takes_its_share_of_the_total() {
        let weights = Vec::from_iter((1..1000).map(|row| 1000.0 / row as f32));
        let (top, total) = (trimmed_top(&weights), weights.iter().sum::<f32>());
        let excess: f32 = weights.iter().map(|weight| (weight - top).max(0.0)).sum();
        assert!((f64::from(excess / total) - TRIMMED).abs() < 1e-5);
    }
}
