//! The rows of a sample, dealt into folds for cross-fitting (Chernozhukov and others, 2018): each
//! fold is predicted by a model that was trained on other folds. A group is never split.
//!
//! The model lists the rows fold by fold, and calls a row's index in that list its place.

use std::ops::Range;

use rand::RngExt;

use crate::data::{Partition, Sample};
use crate::runtime::random::stream;
use crate::stats::linear::{dot, gather, mean, product, scatter};

const FOLDS: usize = 5;
/// From so many rows on there are three folds, at half the cost. Their models see a sixth fewer rows,
/// which by then loses little, and the learning curve makes up for that.
const MANY_ROWS: usize = 1 << 13;
/// With fewer rows than this, nothing is fitted.
pub const FEWEST_ROWS: usize = 4 * FOLDS;

#[derive(Debug, Clone)]
pub struct Folds {
    /// The row at each place. Within a fold they are in a random order, group by group.
    pub rows: Vec<u32>,
    /// The places of each fold.
    pub spans: Vec<Range<usize>>,
    /// For each fold, the folds on which its model is trained.
    pub trained_on: Vec<Vec<usize>>,
    /// Each place's weight. They add up to Kish's effective number of rows, (Σw)² / Σw², so that a
    /// weighted log-likelihood counts as evidence as a plain one does.
    pub weights: Option<Vec<f32>>,
    /// The number of each place's group.
    pub groups: Option<Vec<u32>>,
    /// The rows of the whole sample, of which these may be some.
    pub whole: usize,
    pub seed: u64,
}

impl Folds {
    /// For `n` rows, which may have `groups` and `weights`.
    pub fn new(n: usize, groups: Option<&Partition>, weights: Option<&[f32]>, seed: u64) -> Self {
        let Partition { rows, spans } =
            Partition::folds(n, groups, if n < MANY_ROWS { FOLDS } else { 3 }, seed);
        let weights = weights.map(|weights| {
            let mut own = gather(weights, &rows);
            let scale = (mean(&own) * n as f64 / dot(&own, &own)) as f32;
            own.iter_mut().for_each(|weight| *weight *= scale);
            own
        });
        let groups = groups.map(|groups| gather(&groups.numbers(), &rows));
        Self { trained_on: others(spans.len()), rows, spans, weights, groups, whole: n, seed }
    }

    pub fn of(sample: &Sample, seed: u64) -> Self {
        Self::new(sample.rows(), sample.groups.as_ref(), sample.weights.as_deref(), seed)
    }

    /// The same folds, with the rows that are `wanted` alone.
    pub fn only(&self, wanted: impl Fn(u32) -> bool) -> Self {
        let kept = |span: &Range<usize>| {
            let places = span.start as u32..span.end as u32;
            Vec::from_iter(places.filter(|&place| wanted(self.rows[place as usize])))
        };
        let Partition { rows: places, spans } =
            self.spans.iter().map(kept).filter(|places| !places.is_empty()).collect();
        Self {
            rows: gather(&self.rows, &places),
            trained_on: others(spans.len()),
            spans,
            weights: self.weights.as_ref().map(|weights| gather(weights, &places)),
            groups: self.groups.as_ref().map(|groups| gather(groups, &places)),
            ..*self
        }
    }

    /// The same folds, whose models are each trained on half as many: an earlier point on the
    /// learning curve.
    pub fn halved(&self) -> Self {
        let half = |all: &Vec<usize>| all[..all.len().div_ceil(2)].to_vec();
        Self { trained_on: self.trained_on.iter().map(half).collect(), ..self.clone() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn can_fit(&self) -> bool {
        self.len() >= FEWEST_ROWS && self.spans.len() > 1
    }

    /// The places on which a fold's model is trained.
    pub fn training(&self, fold: usize) -> impl Iterator<Item = Range<usize>> + Clone {
        self.trained_on[fold].iter().map(|&other| self.spans[other].clone())
    }

    pub fn training_places(&self, fold: usize) -> Vec<u32> {
        self.training(fold).flatten().map(|place| place as u32).collect()
    }

    /// The effective number of rows.
    pub fn size(&self) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| mean(weights)) * self.len() as f64
    }

    /// Each of `values`, which are listed from the place `first` on, times its weight.
    pub fn weighted(&self, mut values: Vec<f32>, first: usize) -> Vec<f32> {
        if let Some(weights) = &self.weights {
            values.iter_mut().zip(&weights[first..]).for_each(|(value, weight)| *value *= weight);
        }
        values
    }

    /// The weighted sum of a value for each place.
    pub fn sum(&self, values: &[f32]) -> f64 {
        self.weights.as_ref().map_or_else(|| mean(values) * self.len() as f64, |w| dot(w, values))
    }

    pub fn mean(&self, values: &[f32]) -> f64 {
        self.sum(values) / self.size()
    }

    /// The weighted sum of the products of two values for each place.
    pub fn dot(&self, a: &[f32], b: &[f32]) -> f64 {
        self.weights.as_ref().map_or_else(|| dot(a, b), |weights| dot(&product(weights, a), b))
    }

    /// The variance of [`Self::sum`]: the sandwich estimate, which with groups is cluster-robust.
    pub fn variance(&self, values: &[f32]) -> f64 {
        let centre = self.mean(values) as f32;
        let terms = self.weighted(values.iter().map(|value| value - centre).collect(), 0);
        let Some(groups) = &self.groups else { return dot(&terms, &terms) };
        let mut rest = &terms[..];
        let sum = |group: &[u32]| rest.split_off(..group.len()).unwrap_or_default().iter().sum();
        let sums: Vec<f32> = groups.chunk_by(|a, b| a == b).map(sum).collect();
        dot(&sums, &sums) * sums.len() as f64 / (sums.len() - 1).max(1) as f64
    }

    /// By what factor groups raise the variance of a sum of these values: its design effect.
    pub fn design_effect(&self, values: &[f32]) -> f64 {
        let alone = || Self { groups: None, ..self.clone() }.variance(values).max(1e-30);
        self.groups.as_ref().map_or(1.0, |_| (self.variance(values) / alone()).max(1.0))
    }

    /// A value for each place, listed by row, with `outside` at the rows that have none.
    pub fn by_row(&self, values: &[f32], outside: f32) -> Vec<f32> {
        scatter(values, &self.rows, self.whole, outside)
    }

    /// A value for each place, listed by the places of `all` the rows, with 0 at the others.
    pub fn among(&self, all: &Self, values: Vec<f32>) -> Vec<f32> {
        if self.rows == all.rows { values } else { gather(&self.by_row(&values, 0.0), &all.rows) }
    }

    /// A uniform number for each place, which belongs to the column with this `key`.
    pub fn uniforms(&self, key: u64) -> Vec<f32> {
        let mut rng = stream(&[self.seed, key, self.len() as u64]);
        (0..self.len()).map(|_| rng.random_range(1e-6..1.0)).collect()
    }
}

/// For each of `count` folds, the others.
fn others(count: usize) -> Vec<Vec<usize>> {
    (0..count).map(|fold| (1..count).map(|step| (fold + step) % count).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_copies_of_each_value_are_no_more_evidence_than_one() {
        let groups: Partition = (0..50).map(|group| 10 * group..10 * group + 10).collect();
        let folds = Folds::new(500, Some(&groups), None, 0);
        let values = Vec::from_iter(folds.rows.iter().map(|row| (row / 10 % 2) as f32));
        assert!((folds.design_effect(&values) - 10.0 * 50.0 / 49.0).abs() < 1e-6);
    }

    #[test]
    fn weights_add_up_to_the_effective_rows() {
        let weights = Vec::from_iter((0..100).map(|row| if row < 50 { 1.0 } else { 3.0 }));
        let folds = Folds::new(100, None, Some(&weights), 0);
        assert!((folds.size() - 200.0 * 200.0 / 500.0).abs() < 1e-4);
        assert!((folds.only(|row| row < 50).size() - 20.0).abs() < 1e-4);
    }
}
