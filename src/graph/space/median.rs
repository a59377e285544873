//! Splits keys at a rank, by a quickselect in SIMD.

use std::ops::Range;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

/// Room after the keys, in each buffer, for whole vectors to be read and written.
pub const SLACK: usize = 32;

/// Above every key. It fills the last vector.
const FILLER: i32 = i32::MAX;

/// Each pass should halve the keys. After this many, their order is against us.
const MAX_PASSES: usize = 40;

/// Writes to `order` the indices of the first `len` keys: those below the key of this `rank`, those
/// equal to it, and those above, each in rising order. Returns where the equal ones are.
#[simd]
pub fn partition<S: Simd>(
    simd: S,
    keys: &mut [i32],
    len: usize,
    rank: usize,
    order: &mut [i32],
) -> Range<usize> {
    keys[len..len + SLACK].fill(FILLER);
    order[..len + SLACK].copy_from_slice(&keys[..len + SLACK]);
    let pivot = select(simd, order, len, rank);
    let keys = &keys[..len.next_multiple_of(S::i32s::LEN)];
    let less = list(simd, keys, [i32::MIN, pivot - 1], order);
    let equal = list(simd, keys, [pivot, pivot], &mut order[less..]);
    list(simd, keys, [pivot + 1, FILLER - 1], &mut order[less + equal..]);
    less..less + equal
}

/// Lists the indices of the keys from `low` to `high`, and returns how many there are.
#[inline(always)]
fn list<S: Simd>(simd: S, keys: &[i32], [low, high]: [i32; 2], indices: &mut [i32]) -> usize {
    let width = S::i32s::LEN;
    let (mut count, mut index) = (0, S::i32s::from_fn(simd, |lane| lane as i32));
    for keys in keys.chunks_exact(width) {
        let keys = S::i32s::from_slice(simd, keys);
        let within = keys.max(low).min(high).simd_eq(keys);
        index.compress(within).store_slice(&mut indices[count..count + width]);
        count += within.to_bitmask().count_ones() as usize;
        index += width as i32;
    }
    count
}

/// The key of this `rank` among the first `len`, which it overwrites.
#[inline(always)]
fn select<S: Simd>(simd: S, keys: &mut [i32], mut len: usize, mut rank: usize) -> i32 {
    let width = S::i32s::LEN;
    for _ in 0..MAX_PASSES {
        if len <= SLACK {
            return select_by_counting(simd, keys, len, rank);
        }
        let pivot = middle([keys[len / 6], keys[len / 2], keys[len - len / 6]]);
        let (mut less, mut equal) = (0, 0);
        for keys in keys[..len.next_multiple_of(width)].chunks_exact(width) {
            let keys = S::i32s::from_slice(simd, keys);
            less += keys.simd_lt(pivot).to_bitmask().count_ones() as usize;
            equal += keys.simd_eq(pivot).to_bitmask().count_ones() as usize;
        }
        if (less..less + equal).contains(&rank) {
            return pivot;
        }
        let (low, high, passed) = if rank < less {
            (i32::MIN, pivot - 1, 0)
        } else {
            (pivot + 1, FILLER - 1, less + equal)
        };
        let mut kept = 0;
        for at in (0..len).step_by(width) {
            let vector = S::i32s::from_slice(simd, &keys[at..at + width]);
            let within = vector.max(low).min(high).simd_eq(vector);
            vector.compress(within).store_slice(&mut keys[kept..kept + width]);
            kept += within.to_bitmask().count_ones() as usize;
        }
        (len, rank) = (kept, rank - passed);
        keys[len..len + SLACK].fill(FILLER);
    }
    *keys[..len].select_nth_unstable(rank).1
}

/// The greatest key with at most `rank` keys below it.
#[inline(always)]
fn select_by_counting<S: Simd>(simd: S, keys: &[i32], len: usize, rank: usize) -> i32 {
    let halves =
        [i32x16::from_slice(simd, &keys[..16]), i32x16::from_slice(simd, &keys[16..SLACK])];
    let mut spare = [i32x16::splat(simd, rank as i32); 2];
    for &key in &keys[..len] {
        // A true lane is -1.
        spare[0] += halves[0].simd_gt(key).to_vector();
        spare[1] += halves[1].simd_gt(key).to_vector();
    }
    let least = i32x16::splat(simd, i32::MIN);
    let first = spare[0].simd_lt(0).select(least, halves[0]);
    first.max(spare[1].simd_lt(0).select(least, halves[1])).reduce_max()
}

/// The median of three.
#[inline(always)]
pub fn middle<T: PartialOrd>([a, b, c]: [T; 3]) -> T {
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    let capped = if c < high { c } else { high };
    if capped < low { low } else { capped }
}
