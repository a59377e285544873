//! Searches the kd-tree for each query's nearest point in another component.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use crate::graph::space::lanes::{LANES, LaneSet, Row, below, distances, members};
use crate::graph::space::tree::Tree;
use crate::graph::space::walk::Search;

/// No point; or, as a node's label, no single component.
pub const NONE: u32 = u32::MAX;

/// The component of each position, and of each node that lies within one.
pub struct Labels {
    pub points: Vec<Row<u32>>,
    pub nodes: Vec<u32>,
}

pub struct Outsider<'a> {
    pub tree: &'a Tree<f64>,
    pub labels: &'a Labels,
    pub home: usize,
    pub queries: LaneSet,
    /// The squared distance to the best point found; until then, the farthest worth finding.
    pub squared: Row<f64>,
    /// That point's position and row, or [`NONE`].
    pub positions: Row<u32>,
    pub rows: Row<u32>,
}

impl Search<f64> for Outsider<'_> {
    #[inline(always)]
    fn reaching<S: Simd>(&self, simd: S, node: usize, gaps: &Row<f64>) -> LaneSet {
        let inside = equal(simd, &self.labels.points[self.home], self.labels.nodes[node]);
        // Of one point's edges of equal length, the least leads to the least row.
        let wins_ties =
            u32x16::from_slice(simd, &self.rows).simd_gt(self.tree.nodes[node].least_row);
        let within = !below(simd, &self.squared, gaps);
        (below(simd, gaps, &self.squared) | within & wins_ties.to_bitmask() as LaneSet)
            & self.queries
            & !inside
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, leaf: usize, queries: LaneSet) {
        let (tree, labels) = (self.tree, &self.labels.points);
        for query in members(queries) {
            let [squared] = distances(simd, tree.block(self.home), [query], tree.block(leaf));
            let beyond = below(simd, &[self.squared[query]; LANES], &squared);
            let inside = equal(simd, &labels[leaf], labels[self.home][query]);
            for lane in members(tree.filled(leaf) & !beyond & !inside) {
                let position = leaf * LANES + lane;
                let found = (squared[lane], tree.rows[position]);
                if found < (self.squared[query], self.rows[query]) {
                    (self.squared[query], self.rows[query]) = found;
                    self.positions[query] = position as u32;
                }
            }
        }
    }
}

#[inline(always)]
fn equal<S: Simd>(simd: S, labels: &Row<u32>, label: u32) -> LaneSet {
    u32x16::from_slice(simd, labels).simd_eq(label).to_bitmask() as LaneSet
}
