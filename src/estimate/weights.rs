//! The weight of copied rows, by rejection sampling.
//!
//! Copies change the law only as far as a row's values foretell its weight, as a class does after
//! oversampling and nothing does after a bootstrap. So the weight is regressed on the columns, and
//! each distinct row is kept with a chance in proportion to its fitted weight.

use rand::RngExt;

use crate::data::{Column, MIN_ROWS};
use crate::learn::{EVIDENCE, Feature, Folds, predict};
use crate::runtime::random::stream;
use crate::stats::linear::gather;

/// More draws than this would repeat each other.
const MAX_DRAWS: usize = 8;
/// Of sparse columns, the fullest so many are fitted, which bounds the cost by their entries.
const MAX_SPARSE: usize = 256;

/// Several draws of rows that follow the weighted law, or `None` if all the rows do.
pub fn draws(columns: &[Column], weights: &[f32], seed: u64) -> Option<Vec<Vec<u32>>> {
    let n = weights.len();
    if weights.iter().all(|&weight| weight == weights[0]) {
        return None;
    }
    let mut columns = columns.to_vec();
    let listed = |column: &Column| column.sparse().map_or(usize::MAX, |sparse| sparse.rows.len());
    columns.sort_by_key(|column| std::cmp::Reverse(listed(column)));
    columns.truncate(columns.partition_point(|column| column.sparse().is_none()) + MAX_SPARSE);
    let (features, folds) = (Feature::of_columns(&columns), Folds::new(n, None, None, seed));
    // Thinning costs rows, so the evidence must be strong.
    let (fit, _) =
        predict(&folds, &Vec::from_iter(&features), gather(weights, &folds.rows), 3.0 * EVIDENCE)?;
    let mut fitted: Vec<f32> =
        folds.by_row(&fit, 1.0).iter().map(|weight| weight.max(1.0)).collect();
    let chances = fitted.clone();
    // The heaviest rows, which hold a tenth of the weight, are always kept.
    fitted.sort_unstable_by_key(|weight| std::cmp::Reverse(weight.to_bits()));
    let total: f32 = fitted.iter().sum();
    let mut seen = 0.0;
    let top = *fitted.iter().find(|&&weight| {
        seen += weight;
        seen >= total / 10.0
    })?;
    let count = ((top * n as f32 / total).ceil() as usize).clamp(1, MAX_DRAWS);
    let mut rng = stream(&[seed, n as u64]);
    let phases: Vec<f32> = (0..n).map(|_| rng.random()).collect();
    let draw = |at: usize| -> Vec<u32> {
        let is_kept = |&row: &u32| {
            (phases[row as usize] + at as f32 / count as f32).fract() * top < chances[row as usize]
        };
        (0..n as u32).filter(is_kept).collect()
    };
    let draws: Vec<_> = (0..count).map(draw).collect();
    draws.iter().all(|rows| rows.len() >= 4 * MIN_ROWS).then_some(draws)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oversampled_class_gets_its_share_and_random_weights_change_nothing() {
        let class =
            [Column::new("", (0..2000).map(|row| u64::from(row % 10 == 0)).collect(), false)];
        let by_class: Vec<f32> =
            (0..2000).map(|row| if row % 10 == 0 { 9.0 } else { 1.0 }).collect();
        for rows in draws(&class, &by_class, 0).unwrap() {
            let share =
                rows.iter().filter(|&&row| row % 10 == 0).count() as f64 / rows.len() as f64;
            // About 400 rows: three standard deviations of the 200 common ones.
            assert!((share - 0.5).abs() < 0.05, "{share}");
        }
        let mut rng = stream(&[]);
        let at_random: Vec<f32> = (0..2000).map(|_| rng.random_range(1..13) as f32).collect();
        assert_eq!(draws(&class, &at_random, 0), None);
    }
}
