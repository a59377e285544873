//! Normal scores (van der Waerden's): rank r of n becomes the Gaussian quantile of r / (n + 1).
//!
//! Ranks fill a cube, whose faces bias the distances between neighbours. Normal scores have no such
//! boundary.

use std::f64::consts::{SQRT_2, TAU};
use std::sync::Arc;

use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

use crate::data::Points;
use crate::runtime::cache::Cache;

const MAX_CACHED_LEN: usize = 1 << 20;
/// Past the first so many ranks, each run shares one quantile and its Taylor series, whose fifth
/// term is below single precision.
const EXACT: usize = 256;
const RUN: usize = 16;
static RECENT: Cache<usize, NormalScores> = Cache::new(16);

/// The standard normal quantile of (rank + 1) / (n + 1), for each rank from 0.
#[derive(Debug, Clone)]
pub struct NormalScores {
    pub by_rank: Arc<Vec<f32>>,
    /// Their mean square, a little under 1. Their mean is 0.
    pub variance: f64,
}

impl NormalScores {
    pub fn new(n: usize) -> Self {
        if n > MAX_CACHED_LEN {
            return Self::compute(n);
        }
        RECENT.get(&n).unwrap_or_else(|| RECENT.keep(n, Self::compute(n)))
    }

    fn compute(n: usize) -> Self {
        let mut by_rank = vec![0.0; n];
        let (lower, upper) = by_rank.split_at_mut(n / 2);
        let runs = lower.par_chunks_mut(RUN).zip(upper.par_rchunks_mut(RUN)).enumerate();
        runs.with_min_len(1 << 10).for_each(|(run, (low, high))| {
            quantiles(run * RUN, n, low);
            high.iter_mut().rev().zip(low).for_each(|(high, low)| *high = -*low);
        });
        let squares: f64 = lower.iter().map(|&score| f64::from(score).powi(2)).sum();
        Self { by_rank: Arc::new(by_rank), variance: 2.0 * squares / n as f64 }
    }

    /// The points whose coordinates are the scores of these columns of ranks.
    pub fn points(&self, ranks: &[Arc<Vec<u32>>]) -> Points {
        let score = |row: usize, axis: usize| self.by_rank[ranks[axis][row] as usize].into();
        Points::par_from_fn(self.by_rank.len(), ranks.len(), score)
    }

    /// The mean score of each level of a column with these `counts`: what breaking its ties at
    /// random gives on average.
    pub fn by_level(&self, counts: &[u32]) -> Vec<f32> {
        let (mut rest, n) = (&self.by_rank[..], self.by_rank.len());
        let is_most = |count: u32| 2 * count as usize > n;
        let sum = |&count: &u32| -> f64 {
            let own = rest.split_off(..count as usize).filter(|_| !is_most(count));
            own.into_iter().flatten().map(|&score| f64::from(score)).sum()
        };
        let sums: Vec<f64> = counts.iter().map(sum).collect();
        // All add up to 0, which spares the sum of a level that holds most rows.
        let mean = |(&count, &sum): (&u32, &f64)| {
            (if is_most(count) { -sums.iter().sum::<f64>() } else { sum } / f64::from(count)) as f32
        };
        counts.iter().zip(&sums).map(mean).collect()
    }
}

/// Fills `scores` with those of the ranks from `first` on, among `n`.
fn quantiles(first: usize, n: usize, scores: &mut [f32]) {
    let exact = |rank: usize| -SQRT_2 * erfc_inv(2.0 * (rank + 1) as f64 / (n + 1) as f64);
    if first < EXACT {
        return scores
            .iter_mut()
            .zip(first..)
            .for_each(|(score, rank)| *score = exact(rank) as f32);
    }
    let z = exact(first + RUN / 2);
    let step = TAU.sqrt() * (z * z / 2.0).exp() / (n + 1) as f64;
    let [second, third, fourth] =
        [z / 2.0, (1.0 + 2.0 * z * z) / 6.0, z * (7.0 + 6.0 * z * z) / 24.0];
    for (score, offset) in scores.iter_mut().zip(-(RUN as i32) / 2..) {
        let t = step * f64::from(offset);
        *score = (z + t * (1.0 + t * (second + t * (third + t * fourth)))) as f32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_gives_the_quantiles_to_single_precision() {
        for n in [513, 600, 20_001] {
            for (rank, &score) in NormalScores::new(n).by_rank.iter().enumerate() {
                let exact = -SQRT_2 * erfc_inv(2.0 * (rank + 1) as f64 / (n + 1) as f64);
                assert!((f64::from(score) - exact).abs() < 2e-7, "{rank} of {n}");
            }
        }
    }

    #[test]
    fn a_level_with_most_rows_has_the_mean_of_their_scores() {
        let scores = NormalScores::new(10);
        let mean = scores.by_rank[1..8].iter().sum::<f32>() / 7.0;
        assert!((scores.by_level(&[1, 7, 2])[1] - mean).abs() < 1e-6);
    }

    #[test]
    fn three_ranks_score_the_quartiles() {
        assert_eq!(*NormalScores::new(3).by_rank, [-0.674_489_74, 0.0, 0.674_489_74]);
    }
}
