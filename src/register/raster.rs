//! A grid of values, in which NaN is missing: blurring, halving and interpolation.

use fearless_simd::dispatch;

use super::affine::Point;
use super::grid::{fill_runs, map_pixels, place, strides};
use crate::runtime::simd;

/// A smoothed pixel is missing if less than this much of the kernel fell on values. It is above the
/// quarter that a pixel just outside a straight border gets: small holes close, and borders stay.
const LEAST_SHARE: f32 = 0.3;

#[derive(Debug, Clone)]
pub struct Raster<const D: usize> {
    pub values: Vec<f32>,
    pub shape: [usize; D],
}

/// A place between pixels.
#[derive(Clone, Copy)]
pub struct Between<const D: usize> {
    /// Where the first of the pixels around it is held.
    first: usize,
    fractions: [f32; D],
}

impl<const D: usize> Raster<D> {
    pub fn from_fn(shape: [usize; D], pixel: impl Fn([usize; D]) -> f32 + Sync) -> Self {
        Self { values: map_pixels(shape, pixel), shape }
    }

    #[inline(always)]
    pub fn at(&self, index: [usize; D]) -> f32 {
        self.values[place(self.shape, index)]
    }

    /// The mean of the values around each pixel, out to `radii` pixels along the axes.
    pub fn smoothed(&self, radii: [usize; D]) -> Self {
        self.blurred(radii, |_, mean, share| if share >= LEAST_SHARE { mean } else { f32::NAN })
    }

    /// Each value less that mean, which takes out shading and slow trends.
    pub fn high_passed(&self, radii: [usize; D]) -> Self {
        self.blurred(radii, |own, mean, _| own - mean)
    }

    /// Normalized convolution with a triangular kernel along each axis. `finish` gets a pixel's own
    /// value, the weighted mean around it, and the share of the weight that fell on values.
    fn blurred(&self, radii: [usize; D], finish: impl Fn(f32, f32, f32) -> f32 + Sync) -> Self {
        let slab = strides(self.shape)[0];
        let values = fill_runs(self.shape, slab, |start, out| {
            dispatch!(simd::level(), _simd => self.blur_slab(start / slab, radii, &finish, out));
        });
        Self { values, shape: self.shape }
    }

    /// One row of an image, or one slice of a volume.
    #[inline(always)]
    fn blur_slab(
        &self,
        number: usize,
        radii: [usize; D],
        finish: &impl Fn(f32, f32, f32) -> f32,
        out: &mut [f32],
    ) {
        let length = out.len();
        let mut totals = vec![0.0; 2 * length];
        let (sums, weights) = totals.split_at_mut(length);
        for other in number.saturating_sub(radii[0])..self.shape[0].min(number + radii[0] + 1) {
            let tap = (radii[0] + 1 - other.abs_diff(number)) as f32;
            let values = &self.values[other * length..][..length];
            for ((value, sum), weight) in values.iter().zip(&mut *sums).zip(&mut *weights) {
                *sum += if value.is_nan() { 0.0 } else { tap * value };
                *weight += if value.is_nan() { 0.0 } else { tap };
            }
        }
        let mut padded = Vec::new();
        for axis in (1..D).filter(|&axis| radii[axis] > 0) {
            let stride = strides(self.shape)[axis];
            let (run, margin) = (self.shape[axis] * stride, radii[axis] * stride);
            padded.clear();
            padded.resize(run + 2 * margin, 0.0);
            for totals in totals.chunks_exact_mut(run) {
                padded[margin..margin + run].copy_from_slice(totals);
                totals.iter_mut().for_each(|total| *total *= (radii[axis] + 1) as f32);
                for tap in 1..=radii[axis] {
                    let inset = (tap - 1) * stride;
                    let sides = padded[inset..].iter().zip(&padded[2 * margin - inset..]);
                    for (total, (before, after)) in totals.iter_mut().zip(sides) {
                        *total += tap as f32 * (before + after);
                    }
                }
            }
        }
        let whole = radii.iter().map(|radius| (radius + 1).pow(2)).product::<usize>() as f32;
        let totals = totals[..length].iter().zip(&totals[length..]);
        for ((out, &own), (sum, weight)) in
            out.iter_mut().zip(&self.values[number * length..]).zip(totals)
        {
            *out = finish(own, sum / weight, weight / whole);
        }
    }

    /// Takes the values of `other`, which has the same shape, wherever they are not missing.
    pub fn overwrite(&mut self, other: &Self) {
        let pairs = self.values.iter_mut().zip(&other.values);
        pairs.filter(|(_, value)| !value.is_nan()).for_each(|(own, &value)| *own = value);
    }

    /// Every `steps`-th pixel along each axis, from the first.
    pub fn thinned(&self, steps: [usize; D]) -> Self {
        let shape = std::array::from_fn(|axis| self.shape[axis].div_ceil(steps[axis]));
        Self::from_fn(shape, |index| self.at(std::array::from_fn(|axis| index[axis] * steps[axis])))
    }

    /// `None` outside the grid.
    #[inline(always)]
    pub fn between(&self, at: Point<D>) -> Option<Between<D>> {
        let index: [usize; D] = std::array::from_fn(|axis| at[axis] as i32 as usize);
        let fraction = |axis: usize| (at[axis] - f64::from(index[axis] as i32)) as f32;
        (0..D).all(|axis| at[axis] >= 0.0 && index[axis] + 1 < self.shape[axis]).then(|| Between {
            first: place(self.shape, index),
            fractions: std::array::from_fn(fraction),
        })
    }

    /// The multilinear interpolant.
    #[inline(always)]
    pub fn value(&self, at: Between<D>) -> f32 {
        self.interpolate(at, None)
    }

    /// Its gradient.
    #[inline(always)]
    pub fn slope(&self, at: Between<D>) -> Point<D> {
        let mut slope = Point::zeros();
        for axis in 0..D {
            slope[axis] = self.interpolate(at, Some(axis)).into();
        }
        slope
    }

    /// The interpolant, or its derivative along an axis.
    #[inline(always)]
    fn interpolate(&self, Between { first, fractions }: Between<D>, along: Option<usize>) -> f32 {
        let strides = strides(self.shape);
        let mut corners = [0.0; 8];
        for pair in 0..1 << (D - 1) {
            let offset: usize =
                (0..D - 1).map(|bit| (pair >> bit & 1) * strides[D - 2 - bit]).sum();
            corners[2 * pair..][..2].copy_from_slice(&self.values[first + offset..][..2]);
        }
        for axis in (0..D).rev() {
            for at in 0..1 << axis {
                let (low, rise) = (corners[2 * at], corners[2 * at + 1] - corners[2 * at]);
                corners[at] = if along == Some(axis) { rise } else { low + fractions[axis] * rise };
            }
        }
        corners[0]
    }
}

#[cfg(test)]
mod tests {
    use super::super::grid::indices;
    use super::*;

    #[test]
    fn a_ramp_survives_smoothing_halving_and_interpolation() {
        let ramp = Raster::from_fn([9, 12, 7], |[i, j, k]| (3 * i + 5 * j + 2 * k) as f32);
        let (at, smooth) = (Point::from([1.25, 2.5, 3.5]), ramp.smoothed([1; 3]));
        let between = smooth.between(at).unwrap();
        assert_eq!((smooth.value(between), smooth.slope(between)), (23.25, [3.0, 5.0, 2.0].into()));
        let halved = ramp.thinned([2, 2, 1]);
        assert_eq!(halved.value(halved.between([0.625, 1.25, 3.5].into()).unwrap()), 23.25);
        for outside in [[-0.1, 1.0, 1.0], [8.1, 1.0, 1.0], [1.0, 1.0, 6.1], [1.0, 1e30, 1.0]] {
            assert!(ramp.between(outside.into()).is_none());
        }
    }

    #[test]
    fn blurring_matches_the_sum_over_the_whole_kernel() {
        let (shape, radii) = ([5, 9, 4], [1, 3, 6]);
        let pixel = |[i, j, k]: [usize; 3]| match (7 * i + 3 * j * j + 5 * k) % 11 {
            0 => f32::NAN,
            value => value as f32,
        };
        let found = Raster::from_fn(shape, pixel).high_passed(radii);
        for own in indices(shape).filter(|&own| !pixel(own).is_nan()) {
            let tap = |other: [usize; 3], a: usize| {
                (radii[a] + 1).saturating_sub(own[a].abs_diff(other[a])) as f32
            };
            let weight = |other| (0..3).map(|axis| tap(other, axis)).product::<f32>();
            let present = indices(shape).filter(|&other| !pixel(other).is_nan());
            let sum: f32 = present.clone().map(|other| weight(other) * pixel(other)).sum();
            let mean = sum / present.map(weight).sum::<f32>();
            assert!((found.at(own) - (pixel(own) - mean)).abs() < 1e-4);
        }
    }

    #[test]
    fn smoothing_closes_a_small_hole_and_keeps_a_border() {
        let is_missing = |[row, column]: [usize; 2]| (row, column) == (2, 2) || column >= 6;
        let holed = Raster::from_fn([9, 12], |at| if is_missing(at) { f32::NAN } else { 7.0 });
        for (at, value) in holed.smoothed([1; 2]).values.into_iter().enumerate() {
            assert!(if at % 12 < 6 { value == 7.0 } else { value.is_nan() });
        }
    }
}
