//! How a score test sees the rows: in blocks that are alike in the condition, and beside functions
//! of the condition that are known.
//!
//! A function of the rows is centred within each block, and what the known functions explain of it
//! is taken out. With weights, it is first multiplied by their roots, so that the plain product of
//! two functions is their weighted one. A row's index in the list of the blocks is its place.

use crate::data::{Partition, effective_rows};
use crate::runtime::task;
use crate::stats::linear::{add_scaled, dot, gather, product, standardized};
use crate::stats::span::{AT_ONCE, Span};

#[derive(Debug, Clone)]
pub struct Blocks {
    pub partition: Partition,
    /// Listed by place.
    pub known: Span,
    pub roots: Option<Vec<f32>>,
    /// The places of each group.
    pub groups: Option<Partition>,
}

impl Blocks {
    /// All of `n` independent rows in one block.
    pub fn whole(n: usize) -> Self {
        Self::new(Partition::whole(n), None, None)
    }

    pub fn new(partition: Partition, groups: Option<&Partition>, weights: Option<&[f32]>) -> Self {
        let roots = |all: &[f32]| gather(all, &partition.rows).iter().map(|w| w.sqrt()).collect();
        let groups = groups.filter(|all| all.len() > 1).map(|all| all.select(&partition.rows));
        Self { known: Span::default(), roots: weights.map(roots), groups, partition }
    }

    pub fn len(&self) -> usize {
        self.partition.rows.len()
    }

    /// Whether the rows of a block may be shuffled.
    pub fn are_exchangeable(&self) -> bool {
        self.groups.is_none() && self.roots.is_none()
    }

    /// Adds `functions`, which are listed by row, to the known ones, while those are under `most`.
    pub fn know(&mut self, mut functions: impl Iterator<Item = Vec<f32>>, most: usize) {
        loop {
            let room = most.saturating_sub(self.known.axes.len());
            let next = Vec::from_iter(functions.by_ref().take(room.min(AT_ONCE)));
            if next.is_empty() {
                return;
            }
            self.known.extend_by_all(&Span::default(), task::map(&next, |own| self.centred(own)));
        }
    }

    /// With weights, the factor 1 / √(1 - leverage) at each place. Centring and the known functions
    /// take most from the heaviest rows, which would bias a sum of products if those rows are special.
    pub fn restoring(&self) -> Option<Vec<f32>> {
        let roots = self.roots.as_ref()?;
        let mut leverages = product(roots, roots);
        for span in &self.partition.spans {
            let total: f32 = leverages[span.clone()].iter().sum();
            leverages[span.clone()].iter_mut().for_each(|own| *own /= total);
        }
        for axis in &self.known.axes {
            add_scaled(&mut leverages, 1.0 / self.len() as f32, &product(axis, axis));
        }
        Some(leverages.iter().map(|own| (1.0 - own).max(1e-3).powf(-0.5)).collect())
    }

    /// An expanded function without the factors that weights gave it, still listed by place.
    pub fn plain(&self, values: &[f32]) -> Vec<f32> {
        let Some((roots, restoring)) = self.roots.as_ref().zip(self.restoring()) else {
            return values.to_vec();
        };
        standardized(values.iter().zip(product(roots, &restoring)).map(|(v, f)| v / f).collect())
    }

    /// Values that are listed by row, now by place, and centred.
    pub fn centred(&self, values: &[f32]) -> Vec<f32> {
        let mut values = gather(values, &self.partition.rows);
        let Some(roots) = &self.roots else {
            self.partition.centre(&mut values);
            return values;
        };
        values = product(&values, roots);
        for span in &self.partition.spans {
            let (values, roots) = (&mut values[span.clone()], &roots[span.clone()]);
            add_scaled(values, -(dot(values, roots) / dot(roots, roots)) as f32, roots);
        }
        values
    }
}

/// The square of Kish's design effect. Blocks need so many times as many rows, for the heaviest to
/// have company.
pub fn unequal_by(weights: Option<&[f32]>) -> usize {
    weights.map_or(1, |all| (all.len() as f64 / effective_rows(all)).powi(2).round() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_loses_its_weighted_mean() {
        let blocks =
            Blocks::new([[0, 2], [1, 3]].into_iter().collect(), None, Some(&[4.0, 1.0, 1.0, 1.0]));
        assert_eq!(blocks.centred(&[0.0, 1.0, 5.0, 3.0]), [-2.0, 4.0, -1.0, 1.0]);
    }
}
