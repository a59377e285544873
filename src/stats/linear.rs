//! Linear algebra on variables that are each a list of values: products and least squares.

use crate::runtime::simd::vectorized;
use crate::runtime::task::checkpoint;

const LANES: usize = 32;

/// The dot product, in a fixed order. Single precision sums only a few terms at a time.
pub fn dot(a: &[f32], b: &[f32]) -> f64 {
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
    let mut all = vec![outside; n];
    rows.iter().zip(values).for_each(|(&row, &value)| all[row as usize] = value);
    all
}

/// The values with 0 in place of NaN.
pub fn zero_gaps(mut values: Vec<f32>) -> Vec<f32> {
    values.iter_mut().filter(|value| value.is_nan()).for_each(|value| *value = 0.0);
    values
}

pub fn mean(values: &[f32]) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let add = |sums: [f64; 8], block: &[f32; 8]| {
        std::array::from_fn(|at| sums[at] + f64::from(block[at]))
    };
    let sums = blocks.iter().fold([0.0; 8], add);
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

/// An orthogonal basis whose axes have a mean square of 1, grown by Gram-Schmidt.
#[derive(Debug, Clone, Default)]
pub struct Span {
    pub axes: Vec<Vec<f32>>,
}

impl Span {
    /// What least squares on the axes leaves of `values`.
    pub fn residuals(&self, mut values: Vec<f32>) -> Vec<f32> {
        checkpoint();
        for axis in &self.axes {
            let shared = dot(axis, &values) / axis.len() as f64;
            add_scaled(&mut values, -shared as f32, axis);
        }
        values
    }

    /// Adds what is new in `values` as an axis, unless that is rounding error. Says whether it did.
    pub fn extend(&mut self, values: Vec<f32>) -> bool {
        self.extend_beside(&Self::default(), values).is_some()
    }

    /// The same, for a span that is kept orthogonal to a `known` one. Gives the new part's sum of
    /// squares.
    pub fn extend_beside(&mut self, known: &Self, values: Vec<f32>) -> Option<f64> {
        let before = dot(&values, &values);
        let mut rest = self.residuals(known.residuals(values));
        let left = Some(dot(&rest, &rest)).filter(|&left| left > (1e-4 * before).max(1e-8))?;
        let scale = (rest.len() as f64 / left).sqrt() as f32;
        rest.iter_mut().for_each(|value| *value *= scale);
        self.axes.push(rest);
        Some(left)
    }
}

impl FromIterator<Vec<f32>> for Span {
    fn from_iter<I: IntoIterator<Item = Vec<f32>>>(variables: I) -> Self {
        let mut span = Self::default();
        variables.into_iter().for_each(|values| _ = span.extend(values));
        span
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dot_product_is_the_sum_of_squares_formula() {
        for n in [0u32, 5, 32, 1000] {
            let values: Vec<f32> = (1..=n).map(|value| value as f32).collect();
            assert_eq!(dot(&values, &values), f64::from(n * (n + 1) * (2 * n + 1) / 6));
        }
    }

    #[test]
    fn a_line_leaves_nothing_and_adds_no_axis() {
        let ramp: Vec<f32> = (0..100u8).map(f32::from).collect();
        let mut span: Span = [vec![1.0; 100], ramp.clone()].into_iter().collect();
        let line: Vec<f32> = ramp.iter().map(|x| 3.0 - 0.1 * x).collect();
        assert!(span.residuals(line.clone()).iter().all(|left| left.abs() < 1e-5));
        assert!(!span.extend(line) && span.extend(product(&ramp, &ramp)));
    }
}
