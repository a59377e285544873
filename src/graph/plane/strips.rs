//! Points in upright strips, each of which is a stack of blocks.

use std::ops::Range;

use rayon::prelude::*;

pub const LANES: usize = 8;
/// Strips that one task takes at least.
pub const GRAIN: usize = 16;
/// The coordinate of the points that fill the last block. Its square is finite.
const FAR: f32 = 1e18;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Block {
    pub x: [f32; LANES],
    pub y: [f32; LANES],
}

pub struct Strip {
    pub left: f32,
    pub right: f32,
    pub rows: Vec<u32>,
    pub blocks: Vec<Block>,
    /// For each block, the least y in it or above it.
    pub floors: Vec<f32>,
    /// For each block, the greatest y in it or below it.
    pub ceilings: Vec<f32>,
}

/// The strips of the points (x, y), where x ascends.
pub fn cut(x: &[f32], y: &[f32]) -> Vec<Strip> {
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
    strips.map_init(Vec::new, |slots, points| Strip::new(points, x, y, slots)).collect()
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
        Self { left, right, rows, blocks, floors, ceilings }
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
