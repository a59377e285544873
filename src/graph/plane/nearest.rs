//! The distances to each point's eight nearest neighbours.

use fearless_simd::{Simd, f32x8, i32x8, prelude::*};

use super::strips::{Block, LANES, Strip};
use super::walk::{Gather, walk};

/// Most clouds compare each block with about 12 others. Past this many, a tree is faster.
const BUDGET: usize = 64;

/// Fills `squared`, rank by rank, for one strip. False if that ran over budget.
#[inline(always)]
pub fn search<S: Simd>(simd: S, strips: &[Strip], at: usize, squared: &mut [f32]) -> bool {
    let strip = &strips[at];
    let len = strip.rows.len();
    let budget = BUDGET * strip.blocks.len() + 8 * strips.len();
    let mut work = 0;
    for (index, block) in strip.blocks.iter().enumerate() {
        let lanes = LANES.min(len - index * LANES);
        let mut search = Search::new(simd, strips, block, lanes);
        work += walk(simd, strips, at, index, &mut search);
        if work > budget {
            return false;
        }
        for (best, out) in search.best.iter().zip(squared.chunks_exact_mut(len)) {
            let best: f32x8<S> = best.bitcast();
            match out[index * LANES..].first_chunk_mut::<LANES>() {
                Some(out) => best.store_slice(out),
                None => out[index * LANES..].copy_from_slice(&best.as_slice()[..lanes]),
            }
        }
    }
    true
}

/// The eight least squared distances of each lane so far, ascending. They are held as their bits,
/// which sort alike, since integer min and max are the faster.
struct Search<'a, S: Simd> {
    strips: &'a [Strip],
    x: f32x8<S>,
    y: f32x8<S>,
    best: [i32x8<S>; LANES],
}

macro_rules! order {
    ($values:expr; $($low:literal $high:literal),+) => {
        $(($values[$low], $values[$high]) =
            ($values[$low].min($values[$high]), $values[$low].max($values[$high]));)+
    };
}

impl<'a, S: Simd> Search<'a, S> {
    /// Starts from the block's own points, of which the first `lanes` are real.
    #[inline(always)]
    fn new(simd: S, strips: &'a [Strip], block: &Block, lanes: usize) -> Self {
        let (x, y) = (f32x8::from_slice(simd, &block.x), f32x8::from_slice(simd, &block.y));
        let zero = i32x8::splat(simd, 0);
        let mut search = Self { strips, x, y, best: [zero; LANES] };
        let lane = i32x8::from_slice(simd, &[0, 1, 2, 3, 4, 5, 6, 7]);
        let never = i32x8::splat(simd, f32::MAX.to_bits() as i32);
        let mut own = search.distances(block);
        for (point, distance) in own.iter_mut().enumerate() {
            *distance = lane.simd_eq(point as i32).select(never, *distance);
        }
        search.best = sorted(own);
        if lanes < LANES {
            for best in &mut search.best {
                *best = lane.simd_lt(lanes as i32).select(*best, zero);
            }
        }
        search
    }

    #[inline(always)]
    fn distances(&self, block: &Block) -> [i32x8<S>; LANES] {
        let mut distances = self.best;
        for (point, distance) in distances.iter_mut().enumerate() {
            let (dx, dy) = (self.x - block.x[point], self.y - block.y[point]);
            *distance = (dx * dx + dy * dy).bitcast();
        }
        distances
    }
}

impl<S: Simd> Gather<S> for Search<'_, S> {
    #[inline(always)]
    fn may_gain(&self, squared: f32x8<S>) -> bool {
        squared.bitcast::<i32x8<S>>().simd_lt(self.best[LANES - 1]).any_true()
    }

    /// Merges a block's points into the best: half of a bitonic merge of two sorted runs.
    #[inline(always)]
    fn take(&mut self, strip: usize, block: usize) {
        let found = sorted(self.distances(&self.strips[strip].blocks[block]));
        for rank in 0..LANES {
            self.best[rank] = self.best[rank].min(found[LANES - 1 - rank]);
        }
        order!(self.best; 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
    }
}

/// Sorts each lane, by the shortest network for eight values.
#[inline(always)]
fn sorted<S: Simd>(mut values: [i32x8<S>; LANES]) -> [i32x8<S>; LANES] {
    order!(values; 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7);
    order!(values; 2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6);
    values
}
