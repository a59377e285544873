//! The walk of one block's points over the blocks around it.

use std::ops::Range;

use fearless_simd::{Simd, f32x8, prelude::*};

use super::strips::Strip;

/// What the points of a block gather on their walk, a lane to a point.
pub trait Gather<S: Simd> {
    /// Whether a point at this squared distance would matter to any lane.
    fn may_gain(&self, squared: f32x8<S>) -> bool;

    fn take(&mut self, strip: usize, block: usize);
}

/// Offers `gather` every other block that may matter to block `index` of strip `at`, the nearer
/// ones first. Gives their number.
#[inline(always)]
pub fn walk<S: Simd>(
    simd: S,
    strips: &[Strip],
    at: usize,
    index: usize,
    gather: &mut impl Gather<S>,
) -> usize {
    let strip = &strips[at];
    let block = &strip.blocks[index];
    let (x, y) = (f32x8::from_slice(simd, &block.x), f32x8::from_slice(simd, &block.y));
    let height = (strip.floors[index] + strip.ceilings[index]) / 2.0;

    // The adjacent blocks come first, since they bound a search the most.
    let own = index.saturating_sub(1)..(index + 2).min(strip.blocks.len());
    let mut taken = own.len() - 1;
    for other in own.clone().filter(|&other| other != index) {
        gather.take(at, other);
    }
    for distance in 1.. {
        let mut near = false;
        for beside in [at.wrapping_sub(distance), at + distance] {
            let Some(side) = strips.get(beside) else { continue };
            let gap = (f32x8::splat(simd, side.left) - x).max(x - side.right);
            if gather.may_gain(gap * gap) {
                near = true;
                let level = side.ceilings.partition_point(|&ceiling| ceiling < height);
                taken += climb(simd, (beside, side), level..level, gap * gap, y, gather);
            }
        }
        if !near {
            break;
        }
    }
    taken + climb(simd, (at, strip), own, f32x8::splat(simd, 0.0), y, gather)
}

/// Offers a strip's blocks above and below `done`, while any lane may gain. `gap` is the squared
/// distance to the strip.
#[inline(always)]
fn climb<S: Simd>(
    simd: S,
    (at, strip): (usize, &Strip),
    done: Range<usize>,
    gap: f32x8<S>,
    y: f32x8<S>,
    gather: &mut impl Gather<S>,
) -> usize {
    let zero = f32x8::splat(simd, 0.0);
    let (mut above, mut below) = (done.end, done.start);
    loop {
        let span = above - below;
        if let Some(&floor) = strip.floors.get(above) {
            let rise = (f32x8::splat(simd, floor) - y).max(zero);
            if gather.may_gain(gap + rise * rise) {
                gather.take(at, above);
                above += 1;
            }
        }
        if let Some(&ceiling) = strip.ceilings.get(below.wrapping_sub(1)) {
            let drop = (y - ceiling).max(zero);
            if gather.may_gain(gap + drop * drop) {
                below -= 1;
                gather.take(at, below);
            }
        }
        if above - below == span {
            return span - done.len();
        }
    }
}
