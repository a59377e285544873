//! Linear algebra on variables that are each a list of values.

use fearless_simd::{Simd, dispatch, f32x16, prelude::*};

use crate::runtime::simd::{level, vectorized};

const LANES: usize = 16;
/// Single precision sums so many terms in a lane, and then hands them to double precision.
const DEPTH: usize = 32;
/// So many products are worth handing half of to another thread.
const SHARED: usize = 1 << 18;

/// The dot product, in a fixed order.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
    // Two halves at once, so that one's additions need not wait for the other's.
    let len = a.len().min(b.len());
    let half = len / 2 / LANES * LANES;
    let pairs = [[&a[..half], &b[..half]], [&a[half..], &b[half..]]];
    let [first, second] = dispatch!(level(), simd => sums_of_products(simd, pairs, half));
    first + second + few_products(&a[2 * half..len], &b[2 * half..len])
}

/// The dot product of `a` with each of `others`, which are no shorter. It reads `a` once for four.
pub fn dots(a: &[f32], others: &[&[f32]]) -> Vec<f64> {
    if others.len() >= 8 && a.len() * others.len() >= SHARED {
        let (first, second) = others.split_at(others.len() / 8 * 4);
        let (first, second) = rayon::join(|| dots(a, first), || dots(a, second));
        return [first, second].concat();
    }
    let ((blocks, rest), whole) = (others.as_chunks::<4>(), a.len() / LANES * LANES);
    let mut all = Vec::with_capacity(others.len());
    for &[b, c, d, e] in blocks {
        let pairs = [[a, b], [a, c], [a, d], [a, e]];
        let sums = dispatch!(level(), simd => sums_of_products(simd, pairs, whole));
        let ends = pairs.iter().map(|[a, b]| few_products(&a[whole..], &b[whole..]));
        all.extend(ends.zip(sums).map(|(end, sum)| sum + end));
    }
    all.extend(rest.iter().map(|b| dot(a, b)));
    all
}

/// For the first `len` values of each pair, which is a multiple of [`LANES`].
#[inline(always)]
fn sums_of_products<S: Simd, const N: usize>(
    simd: S,
    pairs: [[&[f32]; 2]; N],
    len: usize,
) -> [f64; N] {
    let mut totals = [0.0; N];
    for first in (0..len).step_by(DEPTH * LANES) {
        let mut sums = [f32x16::splat(simd, 0.0); N];
        for at in first / LANES..len.min(first + DEPTH * LANES) / LANES {
            for pair in 0..N {
                let [a, b] = pairs[pair];
                sums[pair] += f32x16::from_slice(simd, &a[..len].as_chunks::<LANES>().0[at])
                    * f32x16::from_slice(simd, &b[..len].as_chunks::<LANES>().0[at]);
            }
        }
        for pair in 0..N {
            let (low, high) = simd.split_f32x16(sums[pair]);
            let (low, high) = simd.split_f32x8(low + high);
            let four = low + high;
            totals[pair] += f64::from(four[0] + four[2]) + f64::from(four[1] + four[3]);
        }
    }
    totals
}

fn few_products(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum()
}

/// The dot product behind a pair's estimate. It is slower than [`dot`] on short lists, but its order
/// of summing is fixed, since a pair gives the same bits in every release.
pub fn pair_dot(a: &[f32], b: &[f32]) -> f64 {
    const LANES: usize = 32;
    vectorized(
        #[inline(always)]
        || {
            let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
            let mut wide = [0.0f64; LANES];
            for (a, b) in a.chunks(16).zip(b.chunks(16)) {
                let mut lanes = [0.0f32; LANES];
                for (a, b) in a.iter().zip(b) {
                    for lane in 0..LANES {
                        lanes[lane] += a[lane] * b[lane];
                    }
                }
                for lane in 0..LANES {
                    wide[lane] += f64::from(lanes[lane]);
                }
            }
            let [mut a, mut b] = [[0.0; LANES]; 2];
            a[..a_rest.len()].copy_from_slice(a_rest);
            b[..b_rest.len()].copy_from_slice(b_rest);
            for lane in 0..LANES {
                wide[lane] += f64::from(a[lane] * b[lane]);
            }
            let mut width = LANES;
            while width > 1 {
                width /= 2;
                for lane in 0..width {
                    wide[lane] += wide[lane + width];
                }
            }
            wide[0]
        },
    )
}

/// Adds `factor` times `other` to `values`.
pub fn add_scaled(values: &mut [f32], factor: f32, other: &[f32]) {
    vectorized(
        #[inline(always)]
        || values.iter_mut().zip(other).for_each(|(value, other)| *value += factor * other),
    );
}

pub fn product(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

pub fn difference(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The values at `rows`.
pub fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

/// `values` at `rows` of `n`, and `outside` at the others.
pub fn scatter(values: &[f32], rows: &[u32], n: usize, outside: f32) -> Vec<f32> {
    replaced(vec![outside; n], rows, values)
}

/// `all`, with other `values` at `rows`.
pub fn replaced(mut all: Vec<f32>, rows: &[u32], values: &[f32]) -> Vec<f32> {
    rows.iter().zip(values).for_each(|(&row, &value)| all[row as usize] = value);
    all
}

/// The values with 0 in place of NaN.
pub fn zero_gaps(mut values: Vec<f32>) -> Vec<f32> {
    values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
    values
}

pub fn mean(values: &[f32]) -> f64 {
    let ((blocks, rest), mut sums) = (values.as_chunks::<LANES>(), [0.0; LANES]);
    vectorized(
        #[inline(always)]
        || {
            for block in blocks {
                for lane in 0..LANES {
                    sums[lane] += f64::from(block[lane]);
                }
            }
        },
    );
    sums.into_iter().chain(rest.iter().map(|&value| value.into())).sum::<f64>()
        / values.len().max(1) as f64
}

/// The values with mean 0 and variance 1, or all 0 if they are constant.
pub fn standardized(mut values: Vec<f32>) -> Vec<f32> {
    let centre = mean(&values) as f32;
    values.iter_mut().for_each(|value| *value -= centre);
    let variance = dot(&values, &values) / values.len() as f64;
    let scale = if variance > 1e-12 { variance.sqrt().recip() as f32 } else { 0.0 };
    values.iter_mut().for_each(|value| *value *= scale);
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_of_small_whole_numbers_are_exact_at_any_length() {
        for n in [0, 5, 32, 1000, 40_003] {
            let ramp = |period: u32| Vec::from_iter((0..n).map(|at| (at % period) as f32));
            let sum =
                |period: u32| f64::from((0..n).map(|at| (at % 23) * (at % period)).sum::<u32>());
            let (own, others) = (ramp(23), Vec::from_iter((2..13).map(ramp)));
            assert_eq!([dot(&own, &own), pair_dot(&own, &own)], [sum(23); 2]);
            let found = dots(&own, &Vec::from_iter(others.iter().map(Vec::as_slice)));
            assert_eq!(found, Vec::from_iter((2..13).map(sum)));
        }
    }
}
