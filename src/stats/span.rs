//! Least squares by Gram-Schmidt, on variables that are each a list of values.

use super::linear::{add_scaled, dot, dots};
use crate::runtime::simd::vectorized;
use crate::runtime::task::{self, checkpoint};

/// So many variables are worth projecting together.
pub const AT_ONCE: usize = 8;
/// A variable with less than this share of its square left adds only rounding error.
const ROUNDING: f64 = 1e-4;

/// An orthogonal basis whose axes have a mean square of 1, grown by Gram-Schmidt.
#[derive(Debug, Clone, Default)]
pub struct Span {
    pub axes: Vec<Vec<f32>>,
}

impl Span {
    /// What least squares on the axes leaves of `values`.
    pub fn residuals(&self, values: Vec<f32>) -> Vec<f32> {
        residuals(&self.axes, values)
    }

    /// Adds what is new in `values` as an axis, unless that is rounding error. Says whether it did.
    pub fn extend(&mut self, values: Vec<f32>) -> bool {
        self.extend_beside(&Self::default(), values).is_some()
    }

    /// The same, for a span that is kept orthogonal to a `known` one. Gives the new part's sum of
    /// squares.
    pub fn extend_beside(&mut self, known: &Self, values: Vec<f32>) -> Option<f64> {
        let before = dot(&values, &values);
        self.push(self.residuals(known.residuals(values)), before)
    }

    /// The same for up to [`AT_ONCE`] variables, by block Gram-Schmidt. That reads each earlier axis
    /// twice for all of them, and not twice for each, which is most of the cost on many rows.
    pub fn extend_by_all(&mut self, known: &Self, mut all: Vec<Vec<f32>>) -> Vec<Option<f64>> {
        let (wholes, old) = (task::map(&all, |own| dot(own, own)), self.axes.len());
        project_out(
            &Vec::from_iter(known.axes.iter().chain(&self.axes).map(Vec::as_slice)),
            &mut all,
        );
        let add = |(values, before): (Vec<f32>, f64)| {
            let mut rest = residuals(&self.axes[old..], values);
            // A small remainder holds rounding error, and "twice is enough" (Parlett, 1980).
            if (ROUNDING..ROUNDING.sqrt()).contains(&(dot(&rest, &rest) / before)) {
                rest = self.residuals(known.residuals(rest));
            }
            self.push(rest, before)
        };
        all.into_iter().zip(wholes).map(add).collect()
    }

    fn push(&mut self, mut rest: Vec<f32>, before: f64) -> Option<f64> {
        let left = Some(dot(&rest, &rest)).filter(|&left| left > (ROUNDING * before).max(1e-8))?;
        let scale = (rest.len() as f64 / left).sqrt() as f32;
        rest.iter_mut().for_each(|value| *value *= scale);
        self.axes.push(rest);
        Some(left)
    }
}

/// By modified Gram-Schmidt, on four axes at a time.
fn residuals(axes: &[Vec<f32>], mut values: Vec<f32>) -> Vec<f32> {
    checkpoint();
    for block in axes.chunks(4) {
        let block = Vec::from_iter(block.iter().map(Vec::as_slice));
        let (sums, n) = (dots(&values, &block), values.len());
        subtract(&mut values, &block, &sums, n);
    }
    values
}

/// By classical Gram-Schmidt, on so few rows at a time that they stay in the cache.
fn project_out(axes: &[&[f32]], all: &mut [Vec<f32>]) {
    const TILE: usize = 2048;
    let Some(n) = all.first().map(Vec::len).filter(|_| !axes.is_empty()) else { return };
    let mut tiles = Vec::from_iter(
        (0..n)
            .step_by(TILE)
            .map(|first| (Vec::from_iter(axes.iter().map(|axis| &axis[first..])), Vec::new())),
    );
    for values in all.iter_mut() {
        tiles.iter_mut().zip(values.chunks_mut(TILE)).for_each(|(tile, own)| tile.1.push(own));
    }
    let by_tile = task::map(&tiles, |(axes, all)| {
        checkpoint();
        Vec::from_iter(all.iter().flat_map(|values| dots(values, axes)))
    });
    let sums =
        Vec::from_iter((0..by_tile[0].len()).map(|at| by_tile.iter().map(|own| own[at]).sum()));
    task::map_owned(&mut tiles, |(axes, all)| {
        for (values, sums) in all.iter_mut().zip(sums.chunks(axes.len())) {
            subtract(values, axes, sums, n);
        }
    });
}

/// Takes each axis off the values, times its product with them over the `n` rows.
fn subtract(values: &mut [f32], axes: &[&[f32]], sums: &[f64], n: usize) {
    let ((blocks, rest), len) = (axes.as_chunks::<4>(), values.len());
    let share = |at: usize| (sums[at] / n as f64) as f32;
    for (block, axes) in blocks.iter().enumerate() {
        let [p, q, r, s] = [0, 1, 2, 3].map(|at| share(4 * block + at));
        let ([a, b, c, d], values) = (axes.map(|axis| &axis[..len]), &mut values[..len]);
        vectorized(
            #[inline(always)]
            move || {
                for at in 0..len {
                    values[at] -= (p * a[at] + q * b[at]) + (r * c[at] + s * d[at]);
                }
            },
        );
    }
    rest.iter().zip(4 * blocks.len()..).for_each(|(axis, at)| add_scaled(values, -share(at), axis));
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
    use crate::runtime::random::normal_values;
    use crate::stats::linear::product;

    #[test]
    fn a_line_leaves_nothing_and_adds_no_axis() {
        let ramp: Vec<f32> = (0..100u8).map(f32::from).collect();
        let mut span: Span = [vec![1.0; 100], ramp.clone()].into_iter().collect();
        let line: Vec<f32> = ramp.iter().map(|x| 3.0 - 0.1 * x).collect();
        assert!(span.residuals(line.clone()).iter().all(|left| left.abs() < 1e-5));
        assert!(!span.extend(line) && span.extend(product(&ramp, &ramp)));
    }

    #[test]
    fn nearly_equal_variables_give_orthonormal_axes_in_blocks_as_they_do_one_by_one() {
        let n = 5000;
        let variable = |at: u64| {
            let mut values = normal_values(n, 0);
            add_scaled(&mut values, 0.02 * (at % 7) as f32, &normal_values(n, at));
            values
        };
        let (all, mut span) = (Vec::from_iter((0..30).map(variable)), Span::default());
        for block in all.chunks(AT_ONCE) {
            span.extend_by_all(&Span::default(), block.to_vec());
        }
        let plain = Span::from_iter(all);
        assert_eq!([span.axes.len(), plain.axes.len()], [26; 2]);
        for (i, j) in (0..26).flat_map(|i| (0..26).map(move |j| (i, j))) {
            for (other, tolerance) in [(&span, 1e-5), (&plain, 1e-3)] {
                let found = dot(&span.axes[i], &other.axes[j]) / n as f64;
                assert!((found - f64::from(i == j)).abs() < tolerance, "{i} and {j}: {found}");
            }
        }
    }
}
