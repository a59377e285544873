//! Distances to the nearest neighbours in the plane, for points that come sorted along one axis.
//!
//! Ranks give that order for free, so no tree is built. The points are cut into upright strips, and
//! each strip, bottom to top, into blocks of eight. A block searches as one, a SIMD lane to a point:
//! up and down its own strip, then those beside it, for as long as any lane could still gain.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f32x8, i32x8, prelude::*};
use rayon::prelude::*;

use super::{Chunk, lengths};
use crate::points::Points;
use crate::task::checkpoint;

const LANES: usize = 8;
/// The coordinate of the points that fill the last block. Its square is finite.
const FAR: f32 = 1e18;
/// Most clouds compare each block with about 12 others. Past this many, a tree is faster.
const BUDGET: usize = 64;
/// Strips that one task takes at least.
const GRAIN: usize = 16;

/// [`lengths::map_chunks`] for the points (x, y), where x ascends.
pub fn map_chunks<T: Send>(
    x: &[f32],
    y: &[f32],
    k: usize,
    visit: impl Fn(Chunk) -> T + Sync,
) -> Vec<T> {
    let by_strips = || Strips::new(x, y).map_chunks(crate::simd::level(), k, &visit);
    (k <= LANES).then(by_strips).flatten().unwrap_or_else(|| {
        lengths::map_chunks(&Points::from_fn(x.len(), 2, |row, axis| [x, y][axis][row]), k, &visit)
    })
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block {
    x: [f32; LANES],
    y: [f32; LANES],
}

struct Strip {
    points: Range<usize>,
    left: f32,
    right: f32,
    rows: Vec<u32>,
    blocks: Vec<Block>,
    /// For each block, the least y in it or above it.
    floors: Vec<f32>,
    /// For each block, the greatest y in it or below it.
    ceilings: Vec<f32>,
}

struct Strips(Vec<Strip>);

impl Strips {
    fn new(x: &[f32], y: &[f32]) -> Self {
        // Blocks come out about square where width * points = LANES * height.
        let sample = || y.iter().step_by(y.len().div_ceil(256));
        let mean = sample().sum::<f32>() / sample().len() as f32;
        let deviation = sample().map(|y| (y - mean).abs()).sum::<f32>() / sample().len() as f32;
        let area = LANES as f32 * 4.4 * deviation;
        let most_points = 16 * x.len().isqrt();
        let mut ranges = Vec::new();
        let mut start = 0;
        while start < x.len() {
            let is_wide = |&end: &usize| {
                end - start >= most_points || (x[end] - x[start]) * (end - start) as f32 >= area
            };
            let end = (start + LANES..x.len()).step_by(LANES).find(is_wide).unwrap_or(x.len());
            ranges.push(start..end);
            start = end;
        }
        let strips = ranges.into_par_iter().with_min_len(GRAIN);
        Self(strips.map_init(Vec::new, |slots, points| Strip::new(points, x, y, slots)).collect())
    }

    /// `None` if the cloud does not suit strips, as when it holds a thin level band.
    fn map_chunks<T: Send>(
        &self,
        level: Level,
        k: usize,
        visit: &(impl Fn(Chunk) -> T + Sync),
    ) -> Option<Vec<T>> {
        let search = |squared: &mut Vec<f32>, at: usize| {
            checkpoint();
            let rows = &self.0[at].rows;
            squared.resize(k * rows.len(), 0.0);
            self.search(level, at, squared).then(|| visit(Chunk { rows, squared }))
        };
        (0..self.0.len()).into_par_iter().with_min_len(GRAIN).map_init(Vec::new, search).collect()
    }

    fn search(&self, level: Level, at: usize, squared: &mut [f32]) -> bool {
        dispatch!(level, simd => search_strip(simd, &self.0, at, squared))
    }
}

impl Strip {
    fn new(points: Range<usize>, x: &[f32], y: &[f32], slots: &mut Vec<u32>) -> Self {
        let rows = rows_by_height(&y[points.clone()], points.start as u32, slots);
        let mut blocks =
            vec![Block { x: [FAR; LANES], y: [FAR; LANES] }; rows.len().div_ceil(LANES)];
        let (mut floors, mut ceilings) = (vec![0.0; blocks.len()], vec![0.0; blocks.len()]);
        let mut ceiling = f32::MIN;
        for (at, (block, rows)) in blocks.iter_mut().zip(rows.chunks(LANES)).enumerate() {
            for (lane, &row) in rows.iter().enumerate() {
                (block.x[lane], block.y[lane]) = (x[row as usize], y[row as usize]);
            }
            let (low, high) = extent(&block.y[..rows.len()]);
            ceiling = ceiling.max(high);
            (floors[at], ceilings[at]) = (low, ceiling);
        }
        (1..floors.len()).rev().for_each(|at| floors[at - 1] = floors[at - 1].min(floors[at]));
        let (left, right) = (x[points.start], x[points.end - 1]);
        Self { points, left, right, rows, blocks, floors, ceilings }
    }
}

/// The least and the greatest value.
#[inline(always)]
fn extent(values: &[f32]) -> (f32, f32) {
    let widen = |(low, high): (f32, f32), value: f32| {
        (if value < low { value } else { low }, if value > high { value } else { high })
    };
    let (blocks, rest) = values.as_chunks::<4>();
    let lanes = blocks.iter().fold([(f32::MAX, f32::MIN); 4], |lanes, block| {
        std::array::from_fn(|lane| widen(lanes[lane], block[lane]))
    });
    let ends = lanes.into_iter().reduce(|(a, b), (c, d)| (a.min(c), b.max(d)));
    rest.iter().copied().fold(ends.unwrap_or_default(), widen)
}

/// Rows from `first` on, in nearly the order of their `heights`, which is all that a search needs.
fn rows_by_height(heights: &[f32], first: u32, slots: &mut Vec<u32>) -> Vec<u32> {
    let (low, high) = extent(heights);
    let last = heights.len() as u32;
    let scale = last as f32 / (high - low).max(f32::MIN_POSITIVE.sqrt());
    let mut rows: Vec<u32> = vec![0; heights.len()];
    slots.clear();
    slots.extend(heights.iter().map(|y| (((y - low) * scale) as i32 as u32).min(last)));
    slots.resize(2 * heights.len() + 1, 0);
    let (buckets, next) = slots.split_at_mut(heights.len());
    buckets.iter().for_each(|&bucket| next[bucket as usize] += 1);
    let crowded = next.iter().fold(0, |most, &count| count.max(most)) > 2 * LANES as u32;
    next.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
    for (&bucket, row) in buckets.iter().zip(first..) {
        rows[next[bucket as usize] as usize] = row;
        next[bucket as usize] += 1;
    }
    if crowded {
        let height = |row: u32| heights[(row - first) as usize];
        rows.sort_unstable_by(|&a, &b| height(a).total_cmp(&height(b)));
    }
    rows
}

/// Fills `squared`, rank by rank, for one strip. False if that ran over budget.
#[inline(always)]
fn search_strip<S: Simd>(simd: S, strips: &[Strip], at: usize, squared: &mut [f32]) -> bool {
    let strip = &strips[at];
    let len = strip.points.len();
    let budget = BUDGET * strip.blocks.len() + 8 * strips.len();
    let mut work = 0;
    for (index, block) in strip.blocks.iter().enumerate() {
        let lanes = LANES.min(len - index * LANES);
        let mut search = Search::new(simd, block, lanes);
        let height = (strip.floors[index] + strip.ceilings[index]) / 2.0;

        // The adjacent blocks come first, since they bound the search the most.
        let own = index.saturating_sub(1)..(index + 2).min(strip.blocks.len());
        for other in own.clone().filter(|&other| other != index) {
            search.take(&strip.blocks[other]);
        }
        for distance in 1.. {
            let mut near = false;
            for side in [at.wrapping_sub(distance), at + distance] {
                let Some(side) = strips.get(side) else { continue };
                let gap = search.gap_to(side);
                if search.may_gain(gap) {
                    near = true;
                    let level = side.ceilings.partition_point(|&ceiling| ceiling < height);
                    search.climb(side, level..level, gap);
                }
            }
            if !near {
                break;
            }
        }
        search.climb(strip, own, f32x8::splat(simd, 0.0));

        work += search.work;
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
struct Search<S: Simd> {
    simd: S,
    x: f32x8<S>,
    y: f32x8<S>,
    best: [i32x8<S>; LANES],
    work: usize,
}

macro_rules! order {
    ($values:expr; $($low:literal $high:literal),+) => {
        $(($values[$low], $values[$high]) =
            ($values[$low].min($values[$high]), $values[$low].max($values[$high]));)+
    };
}

impl<S: Simd> Search<S> {
    /// Starts from the block's own points, of which the first `lanes` are real.
    #[inline(always)]
    fn new(simd: S, block: &Block, lanes: usize) -> Self {
        let (x, y) = (f32x8::from_slice(simd, &block.x), f32x8::from_slice(simd, &block.y));
        let zero = i32x8::splat(simd, 0);
        let mut search = Self { simd, x, y, best: [zero; LANES], work: 0 };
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

    /// Merges a block's points into the best: half of a bitonic merge of two sorted runs.
    #[inline(always)]
    fn take(&mut self, block: &Block) {
        let found = sorted(self.distances(block));
        for rank in 0..LANES {
            self.best[rank] = self.best[rank].min(found[LANES - 1 - rank]);
        }
        order!(self.best; 0 4, 1 5, 2 6, 3 7, 0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7);
        self.work += 1;
    }

    /// Takes the strip's blocks above and below `done`, while any lane may gain. `gap` is the
    /// squared distance to the strip.
    #[inline(always)]
    fn climb(&mut self, strip: &Strip, done: Range<usize>, gap: f32x8<S>) {
        let zero = f32x8::splat(self.simd, 0.0);
        let (mut above, mut below) = (done.end, done.start);
        loop {
            let work = self.work;
            if let Some(&floor) = strip.floors.get(above) {
                let rise = (f32x8::splat(self.simd, floor) - self.y).max(zero);
                if self.may_gain(gap + rise * rise) {
                    self.take(&strip.blocks[above]);
                    above += 1;
                }
            }
            if let Some(&ceiling) = strip.ceilings.get(below.wrapping_sub(1)) {
                let drop = (self.y - ceiling).max(zero);
                if self.may_gain(gap + drop * drop) {
                    below -= 1;
                    self.take(&strip.blocks[below]);
                }
            }
            if self.work == work {
                return;
            }
        }
    }

    #[inline(always)]
    fn gap_to(&self, strip: &Strip) -> f32x8<S> {
        let gap = (f32x8::splat(self.simd, strip.left) - self.x).max(self.x - strip.right);
        gap * gap
    }

    #[inline(always)]
    fn may_gain(&self, squared: f32x8<S>) -> bool {
        squared.bitcast::<i32x8<S>>().simd_lt(self.best[LANES - 1]).any_true()
    }
}

/// Sorts each lane, by the shortest network for eight values.
#[inline(always)]
fn sorted<S: Simd>(mut values: [i32x8<S>; LANES]) -> [i32x8<S>; LANES] {
    order!(values; 0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7);
    order!(values; 2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6);
    values
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::{Stream, stream};

    fn cloud(n: usize, draw: fn(&mut Stream) -> [f32; 2]) -> (Vec<f32>, Vec<f32>) {
        let mut rng = stream(&[n as u64]);
        let mut points: Vec<[f32; 2]> = (0..n).map(|_| draw(&mut rng)).collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        points.into_iter().map(|[x, y]| (x, y)).unzip()
    }

    /// Checks each point of the chunk against brute force, and counts them.
    fn check(x: &[f32], y: &[f32], k: usize, chunk: Chunk) -> usize {
        for (at, &row) in chunk.rows.iter().enumerate() {
            let row = row as usize;
            let mut all: Vec<f32> = (0..x.len())
                .filter(|&other| other != row)
                .map(|other| (x[row] - x[other]).powi(2) + (y[row] - y[other]).powi(2))
                .collect();
            all.select_nth_unstable_by(k - 1, f32::total_cmp);
            all[..k].sort_by(f32::total_cmp);
            assert!((1..=k).map(|rank| chunk.at_rank(rank)[at]).eq(all[..k].iter().copied()));
        }
        chunk.rows.len()
    }

    #[test]
    fn every_level_matches_brute_force() {
        let shapes: [fn(&mut Stream) -> [f32; 2]; 5] = [
            |rng| [rng.random(), rng.random()],
            |rng| [rng.random_range(0..9) as f32, rng.random_range(0..9) as f32],
            |rng| [rng.random::<f32>().powi(9), rng.random::<f32>().powi(-2)],
            |rng| rng.random_range(0.0..6.3f32).sin_cos().into(),
            |_| [1.0, 2.0],
        ];
        for level in crate::simd::levels() {
            for shape in shapes {
                for (n, k) in [(2, 1), (5, 4), (9, 8), (16, 8), (61, 3), (1003, 8)] {
                    let (x, y) = cloud(n, shape);
                    let visit = |chunk: Chunk| check(&x, &y, k, chunk);
                    let checked = Strips::new(&x, &y).map_chunks(level, k, &visit).unwrap();
                    assert_eq!(checked.iter().sum::<usize>(), n);
                }
            }
        }
    }

    #[test]
    fn a_thin_level_band_goes_to_the_tree() {
        let (x, y) = cloud(6000, |rng| [rng.random(), rng.random_range(0..2) as f32 * 1e3]);
        assert!(Strips::new(&x, &y).map_chunks(crate::simd::level(), 8, &|_| ()).is_none());
        assert_eq!(
            map_chunks(&x, &y, 8, |chunk| check(&x, &y, 8, chunk)).iter().sum::<usize>(),
            6000
        );
    }
}
