//! The nearest neighbours of all the points of a leaf.

use std::ops::Range;

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::lanes::{LANES, LaneSet, Real, Row, below, distances, take_first};
use super::shortlist::Shortlist;
use super::tree::Tree;
use super::walk::{Search, Walk};
use crate::task::checkpoint;

/// A leaf that fewer queries reach is never offered whole.
const CROWD: usize = 4;

/// Hands each of the `leaves` to `found`, with the `k` nearest others of its points.
pub fn search<T: Real>(
    tree: &Tree<T>,
    k: usize,
    leaves: Range<usize>,
    found: &mut dyn FnMut(usize, &Shortlist<T>),
) {
    let mut walk = Walk::new(tree);
    let mut nearest = Nearest {
        tree,
        home: 0,
        filled: 0,
        shortlist: Shortlist::new(k),
        crowded_visits: 0,
        tile: [[T::default(); LANES]; LANES],
        hits: [0; 2 * LANES * LANES],
    };
    for home in leaves {
        checkpoint();
        dispatch!(tree.level, simd => nearest.run(simd, &mut walk, home));
        found(home, &nearest.shortlist);
    }
}

struct Nearest<'a, T> {
    tree: &'a Tree<T>,
    home: usize,
    filled: LaneSet,
    shortlist: Shortlist<T>,
    /// How many more leaves are likely to hold neighbours for most of the queries.
    crowded_visits: usize,
    /// Each query's squared distances to the leaf being visited.
    tile: [Row<T>; LANES],
    /// A queue of queries, each above the set of that leaf's points that it has yet to list.
    hits: [u32; 2 * LANES * LANES],
}

impl<T: Real> Search<T> for Nearest<'_, T> {
    #[inline(always)]
    fn reaching<S: Simd>(&self, simd: S, _node: usize, gaps: &Row<T>) -> LaneSet {
        below(simd, gaps, self.shortlist.bounds()) & self.filled
    }

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, leaf: usize, queries: LaneSet) {
        if self.crowded_visits > 0 && queries.count_ones() as usize >= CROWD || leaf == self.home {
            self.crowded_visits -= 1;
            self.offer_to_all(simd, leaf);
        } else {
            self.offer_to_some(simd, leaf, queries);
            if self.shortlist.waiting() >= self.shortlist.patience() {
                self.shortlist.settle(simd);
            }
        }
    }
}

impl<T: Real> Nearest<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, walk: &mut Walk<T>, home: usize) {
        (self.home, self.filled) = (home, self.tree.filled(home));
        self.crowded_visits = self.shortlist.k().div_ceil(2);
        self.shortlist.clear();
        walk.run(simd, self.tree, home, self);
        self.shortlist.settle(simd);
    }

    /// Offers each point of a leaf to every query, with no test and no branch.
    #[inline(always)]
    fn offer_to_all<S: Simd>(&mut self, simd: S, leaf: usize) {
        let (queries, block) = (self.tree.block(self.home), self.tree.block(leaf));
        let rows = self.shortlist.offer_block(leaf);
        for (pair, rows) in rows.as_chunks_mut().0.iter_mut().enumerate() {
            *rows = distances(simd, block, [2 * pair, 2 * pair + 1], queries);
        }
        if leaf == self.home {
            (0..LANES).for_each(|lane| rows[lane][lane] = T::INFINITY);
        }
        rows[self.tree.filled(leaf).count_ones() as usize..].fill([T::INFINITY; LANES]);
        if self.shortlist.waiting() >= self.shortlist.patience() {
            self.shortlist.settle(simd);
        }
    }

    /// Measures a leaf for these queries only, and offers each the points within its bound.
    #[inline(always)]
    fn offer_to_some<S: Simd>(&mut self, simd: S, leaf: usize, mut queries: LaneSet) {
        let (home, block) = (self.tree.block(self.home), self.tree.block(leaf));
        let (filled, bounds) = (self.tree.filled(leaf), self.shortlist.bounds());
        let (hits, mut end) = (&mut self.hits, 0);
        while queries != 0 {
            let first = take_first(&mut queries);
            let points = [filled, if queries == 0 { 0 } else { filled }];
            let lanes = [first, if queries == 0 { first } else { take_first(&mut queries) }];
            let rows = distances(simd, home, lanes, block);
            for at in 0..2 {
                let near = below(simd, &rows[at], &[bounds[lanes[at]]; LANES]) & points[at];
                self.tile[lanes[at]] = rows[at];
                hits[end % hits.len()] = (lanes[at] as u32) << LANES | near;
                end += usize::from(near != 0);
            }
        }
        if end == 0 {
            return;
        }
        // A query with more hits goes back into the queue: one loop mispredicts less than two.
        let mut next = 0;
        while next < end {
            let mut hit = hits[next % hits.len()];
            let (query, lane) = ((hit >> LANES) as usize % LANES, take_first(&mut hit));
            self.shortlist.offer(query, self.tile[query][lane], leaf * LANES + lane);
            hits[end % hits.len()] = hit;
            end += usize::from(hit as u16 != 0);
            next += 1;
        }
    }
}
