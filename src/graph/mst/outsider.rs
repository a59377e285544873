//! Searches the kd-tree for each query's nearest point in another component.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use rayon::prelude::*;

use crate::graph::space::lanes::{
    LANES, LaneSet, Row, below, distances, gaps_from_one, members, take_first,
};
use crate::graph::space::tree::Tree;
use crate::graph::space::walk::Search;

/// No point; or, as a node's label, no single component.
pub const NONE: u32 = u32::MAX;

/// The component of each position, and of each leaf and node that lies within one.
pub struct Labels {
    pub points: Vec<Row<u32>>,
    pub leaves: Vec<Row<u32>>,
    pub nodes: Vec<u32>,
}

impl Labels {
    /// Each point on its own.
    pub fn new(tree: &Tree<f64>) -> Self {
        let own = |leaf: usize| {
            std::array::from_fn(|lane| (leaf * LANES + lane).min(tree.len - 1) as u32)
        };
        Self {
            points: (0..tree.leaves()).map(own).collect(),
            leaves: vec![[NONE; LANES]; tree.leaves().div_ceil(LANES)],
            nodes: vec![NONE; tree.nodes.len()],
        }
    }

    /// Gives each label its new name.
    pub fn rename(&mut self, tree: &Tree<f64>, names: &[u32]) {
        let groups = self.points.par_chunks_mut(LANES).zip(&mut self.leaves);
        groups.with_min_len(LANES).for_each(|(points, leaves)| {
            for (labels, leaf) in points.iter_mut().zip(leaves) {
                if *leaf == NONE {
                    *labels = labels.map(|label| names[label as usize]);
                    *leaf = shared(labels);
                } else {
                    *leaf = names[*leaf as usize];
                    *labels = [*leaf; LANES];
                }
            }
        });
        self.label_nodes(tree, 0);
    }

    fn label_nodes(&mut self, tree: &Tree<f64>, index: usize) -> u32 {
        let node = tree.nodes[index];
        self.nodes[index] = match node.group() {
            Some(group) => shared(&self.leaves[group][..node.leaves as usize]),
            None => shared(
                &[1, node.to_right as usize].map(|step| self.label_nodes(tree, index + step)),
            ),
        };
        self.nodes[index]
    }
}

#[inline]
fn shared(labels: &[u32]) -> u32 {
    let differences = labels.iter().fold(0, |bits, label| bits | label ^ labels[0]);
    if differences == 0 { labels[0] } else { NONE }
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
        let wins_ties =
            u32x16::from_slice(simd, &self.rows).simd_gt(self.tree.nodes[node].least_row);
        may_beat(simd, gaps, &self.squared, wins_ties.to_bitmask() as LaneSet)
            & self.queries
            & !inside
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, group: usize, queries: LaneSet) {
        let (tree, labels) = (self.tree, self.labels);
        let least_rows = u32x16::from_slice(simd, &tree.least_rows[group]);
        for query in members(queries) {
            let gaps = gaps_from_one(simd, tree.block(self.home), query, tree.leaf_bounds(group));
            let inside = equal(simd, &labels.leaves[group], labels.points[self.home][query]);
            let mut leaves = tree.leaves_of(group) & !inside;
            loop {
                let wins_ties = least_rows.simd_lt(self.rows[query]).to_bitmask() as LaneSet;
                leaves &= may_beat(simd, &gaps, &[self.squared[query]; LANES], wins_ties);
                if leaves == 0 {
                    break;
                }
                self.measure(simd, query, group * LANES + take_first(&mut leaves));
            }
        }
    }
}

impl Outsider<'_> {
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, query: usize, leaf: usize) {
        let (tree, labels) = (self.tree, &self.labels.points);
        let [squared] = distances(simd, tree.block(self.home), [query], [tree.block(leaf)]);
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

/// The lanes whose box may hold a better point than the `best`. Of one point's edges of equal
/// length, the least leads to the least row: a box that has a lower one `wins_ties`.
#[inline(always)]
fn may_beat<S: Simd>(simd: S, gaps: &Row<f64>, best: &Row<f64>, wins_ties: LaneSet) -> LaneSet {
    below(simd, gaps, best) | !below(simd, best, gaps) & wins_ties
}

#[inline(always)]
fn equal<S: Simd>(simd: S, labels: &Row<u32>, label: u32) -> LaneSet {
    u32x16::from_slice(simd, labels).simd_eq(label).to_bitmask() as LaneSet
}
