//! A grid of values, in which NaN is missing.

use rayon::prelude::*;

use super::motion::Point;
use crate::task::checkpoint;

/// A smoothed pixel is missing if less than this much of the kernel fell on values. It is above the
/// quarter that a pixel just outside a straight border gets: small holes close, and borders stay.
const LEAST_WEIGHT: f32 = 0.3;

#[derive(Debug, Clone)]
pub struct Raster {
    pub values: Vec<f32>,
    pub height: usize,
    pub width: usize,
}

/// The values `pixel(row, column)`, row by row, computed in parallel.
pub fn map_pixels<T: Copy + Default + Send>(
    [height, width]: [usize; 2],
    pixel: impl Fn(usize, usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); height * width];
    let rows = values.par_chunks_mut(width).enumerate().with_min_len((1 << 14) / width + 1);
    rows.for_each(|(row, values)| {
        checkpoint();
        values.iter_mut().enumerate().for_each(|(column, value)| *value = pixel(row, column));
    });
    values
}

/// The 3 by 3 pixels around one, row by row, with `outside` past the border.
#[inline(always)]
pub fn around<T: Copy>(
    values: &[T],
    width: usize,
    [row, column]: [usize; 2],
    outside: T,
) -> [T; 9] {
    let at = row * width + column;
    if row > 0 && column > 0 && column + 1 < width && at + width < values.len() {
        let block = &values[at - width - 1..at + width + 2];
        return std::array::from_fn(|cell| block[cell / 3 * width + cell % 3]);
    }
    std::array::from_fn(|cell| {
        let (row, column) = ((row + cell / 3).checked_sub(1), (column + cell % 3).checked_sub(1));
        let at = row.zip(column.filter(|&column| column < width));
        at.and_then(|(row, column)| values.get(row * width + column).copied()).unwrap_or(outside)
    })
}

impl Raster {
    pub fn from_fn(shape: [usize; 2], pixel: impl Fn(usize, usize) -> f32 + Sync) -> Self {
        Self { values: map_pixels(shape, pixel), height: shape[0], width: shape[1] }
    }

    /// Blurred by the kernel (1, 2, 1) / 4 along each axis, over the values that are there.
    pub fn smoothed(&self) -> Self {
        const KERNEL: [f32; 9] = [1.0, 2.0, 1.0, 2.0, 4.0, 2.0, 1.0, 2.0, 1.0];
        Self::from_fn([self.height, self.width], |row, column| {
            let block = around(&self.values, self.width, [row, column], f32::NAN);
            let terms = || block.iter().zip(KERNEL);
            let whole: f32 = terms().map(|(value, weight)| value * weight).sum();
            if !whole.is_nan() {
                return whole / 16.0;
            }
            let present = terms().filter(|(value, _)| !value.is_nan());
            let (sum, weight) = present.fold((0.0, 0.0), |(s, w), (v, k)| (s + v * k, w + k));
            if weight >= 16.0 * LEAST_WEIGHT { sum / weight } else { f32::NAN }
        })
    }

    /// Every other row and column, from the first.
    pub fn halved(&self) -> Self {
        let shape = [self.height.div_ceil(2), self.width.div_ceil(2)];
        Self::from_fn(shape, |row, column| self.values[2 * (row * self.width + column)])
    }

    /// The bilinear interpolant, which is NaN outside the grid.
    #[inline]
    pub fn value(&self, at: Point) -> f32 {
        self.value_and_slope(at).0
    }

    #[inline(always)]
    pub fn value_and_slope(&self, at: Point) -> (f32, [f32; 2]) {
        let (row, column) = (at.x as i32 as usize, at.y as i32 as usize);
        if !(at.x >= 0.0 && at.y >= 0.0 && row + 1 < self.height && column + 1 < self.width) {
            return (f32::NAN, [f32::NAN; 2]);
        }
        let down = (at.x - f64::from(row as i32)) as f32;
        let right = (at.y - f64::from(column as i32)) as f32;
        let block = &self.values[row * self.width + column..][..self.width + 2];
        let (above, below) = (block[1] - block[0], block[self.width + 1] - block[self.width]);
        let top = block[0] + right * above;
        let rise = block[self.width] + right * below - top;
        (top + down * rise, [rise, above + down * (below - above)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ramp() -> Raster {
        Raster::from_fn([9, 12], |row, column| (3 * row + 5 * column) as f32)
    }

    #[test]
    fn a_ramp_survives_smoothing_halving_and_interpolation() {
        let at = Point::new(1.25, 2.5);
        assert_eq!(ramp().smoothed().value_and_slope(at), (16.25, [3.0, 5.0]));
        assert_eq!(ramp().halved().value(at / 2.0), 16.25);
        for outside in [[-0.1, 1.0], [1.0, -0.1], [8.1, 1.0], [1.0, 11.1], [1e30, 1.0]] {
            assert!(ramp().value(outside.into()).is_nan());
        }
    }

    #[test]
    fn smoothing_closes_a_small_hole_and_keeps_a_border() {
        let is_missing = |row, column| (row, column) == (2, 2) || column >= 6;
        let holed = Raster::from_fn([9, 12], |r, c| if is_missing(r, c) { f32::NAN } else { 7.0 });
        for (at, value) in holed.smoothed().values.into_iter().enumerate() {
            assert!(if at % 12 < 6 { value == 7.0 } else { value.is_nan() });
        }
    }
}
