//! Dense ranks of 64-bit keys.

use super::MISSING;
use crate::runtime::batched::batched;
use crate::runtime::simd::vectorized;
use crate::runtime::sort::sort;
use crate::runtime::task::checkpoint;

/// The key of a missing value.
pub const MISSING_KEY: u64 = u64::MAX;
/// The key of 0.0.
const ZERO: u64 = 1 << 63;

/// A key that sorts as the number does. Both zeros have the same key, and NaN is missing.
#[inline]
pub fn float_key(value: f64) -> u64 {
    let magnitude = value.abs().to_bits();
    let key = if value < 0.0 { ZERO - magnitude } else { ZERO + magnitude };
    if value.is_nan() { MISSING_KEY } else { key }
}

/// The number that has this [`float_key`].
#[cfg(feature = "python")]
pub fn key_float(key: u64) -> f64 {
    let magnitude = f64::from_bits(key.abs_diff(ZERO));
    if key < ZERO { -magnitude } else { magnitude }
}

/// Each key's rank among the distinct keys, from 0, and how many of those there are.
pub fn dense_ranks(keys: Vec<u64>) -> (Vec<u32>, usize) {
    let Some(&first) = keys.iter().find(|&&key| key != MISSING_KEY) else {
        return (vec![MISSING; keys.len()], 0);
    };
    let (low, high, varying, missing) = vectorized(
        #[inline(always)]
        || {
            keys.iter().fold((first, first, 0, 0), |(low, high, varying, missing), &key| {
                let own = if key == MISSING_KEY { first } else { key };
                (
                    low.min(own),
                    high.max(own),
                    varying | (own ^ first),
                    missing + usize::from(own != key),
                )
            })
        },
    );
    let idle_bits = varying.trailing_zeros().min(63);
    let span = (high - low) >> idle_bits;
    if span < keys.len() as u64 {
        let slot =
            |key| if key == MISSING_KEY { MISSING } else { ((key - low) >> idle_bits) as u32 };
        let mut codes: Vec<u32> = keys.iter().map(|&key| slot(key)).collect();
        let levels = close_gaps(&mut codes, span as usize + 1);
        return (codes, levels);
    }

    // One word holds a key's leading bits and its row, which sorts twice as fast as a pair does.
    let row_bits = usize::BITS - keys.len().leading_zeros();
    let lost_bits = row_bits.saturating_sub(span.leading_zeros());
    let row_of = |word: u64| (word & ((1 << row_bits) - 1)) as usize;
    let word = |(&key, row): (&u64, u64)| (key - low) >> (idle_bits + lost_bits) << row_bits | row;
    let rows = keys.iter().zip(0..keys.len() as u64);
    let mut words: Vec<u64> = match missing {
        0 => rows.map(word).collect(),
        _ => rows.filter(|&(&key, _)| key != MISSING_KEY).map(word).collect(),
    };
    sort(&mut words);

    let mut codes = vec![MISSING; keys.len()];
    let same_lead = |a: &u64, b: &u64| a >> row_bits == b >> row_bits;
    let next = words.iter().zip(&words[1..]);
    if !next.fold(false, |any, (a, b)| any | same_lead(a, b)) {
        for (words, first) in words.chunks(1 << 20).zip((0..).step_by(1 << 20)) {
            checkpoint();
            batched(words, |at, word| codes[row_of(word)] = first + at as u32);
        }
        return (codes, words.len());
    }
    let mut levels = 0;
    let mut assign = |same: &[u64]| {
        same.iter().for_each(|&word| codes[row_of(word)] = levels);
        levels += 1;
        if levels.is_multiple_of(1 << 20) {
            checkpoint();
        }
    };
    for run in words.chunk_by_mut(same_lead) {
        if run.len() == 1 || lost_bits == 0 {
            assign(run);
        } else {
            for word in &mut *run {
                let row = row_of(*word);
                let lost = ((keys[row] - low) >> idle_bits) & ((1 << lost_bits) - 1);
                *word = lost << row_bits | row as u64;
            }
            if !run.is_sorted() {
                sort(run);
            }
            run.chunk_by(same_lead).for_each(&mut assign);
        }
    }
    (codes, levels as usize)
}

/// Renumbers codes below `bound` so that none is unused, in order. Gives the number in use.
pub(super) fn close_gaps(codes: &mut [u32], bound: usize) -> usize {
    if bound > 16 * codes.len() {
        let key = |&code: &u32| if code == MISSING { MISSING_KEY } else { code.into() };
        let (ranks, levels) = dense_ranks(codes.iter().map(key).collect());
        codes.copy_from_slice(&ranks);
        return levels;
    }
    // The last slot stands for MISSING, which spares the loops a branch.
    let mut renamed = vec![0; bound + 1];
    batched(codes, |_, code| renamed[bound.min(code as usize)] = 1);
    let mut levels = 0;
    for slot in &mut renamed[..bound] {
        levels += std::mem::replace(slot, levels);
    }
    renamed[bound] = MISSING;
    codes.iter_mut().for_each(|code| *code = renamed[bound.min(*code as usize)]);
    levels as usize
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::{Stream, stream};

    fn naive(keys: &[u64]) -> (Vec<u32>, usize) {
        let mut distinct: Vec<u64> = keys.iter().copied().filter(|&k| k != MISSING_KEY).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let rank = |key| distinct.binary_search(key).map_or(MISSING, |rank| rank as u32);
        (keys.iter().map(rank).collect(), distinct.len())
    }

    #[test]
    fn ranks_match_a_plain_sort_for_every_spread_of_keys() {
        let draws: [fn(&mut Stream) -> u64; 6] = [
            |rng| rng.random(),
            |rng| rng.random_range(0..5) << 40,
            |rng| rng.random_range(0..1_000_000),
            |rng| rng.random_range(0..2) << 63 | rng.random_range(0..1000),
            |rng| [MISSING_KEY, 0, MISSING_KEY - 1, rng.random()][rng.random_range(0..4)],
            |_| MISSING_KEY,
        ];
        for draw in draws {
            for len in [0, 1, 2, 17, 1000, 400_000] {
                let mut rng = stream(&[len as u64]);
                let keys: Vec<u64> = (0..len).map(|_| draw(&mut rng)).collect();
                assert!(dense_ranks(keys.clone()) == naive(&keys), "{len} keys");
            }
        }
    }

    #[test]
    fn float_keys_sort_as_numbers() {
        let numbers = [f64::NEG_INFINITY, -1.5, -5e-324, 0.0, 5e-324, 2.0, f64::INFINITY];
        assert!(numbers.map(float_key).is_sorted_by(|a, b| a < b));
        assert_eq!(float_key(-0.0), float_key(0.0));
        assert_eq!(float_key(-f64::NAN), MISSING_KEY);
    }
}
