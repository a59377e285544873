//! The direction of an image's edges, on a coarse grid.

use nalgebra::Matrix2;
use rustfft::num_complex::Complex32;

use crate::register::image::{Image, Layer, Window};
use crate::register::motion::{Motion, Point};
use crate::register::raster::{Raster, map_pixels};

/// An edge with this share of the mean slope counts half.
const FAINT: f32 = 0.7;
/// The share of the direction around a cell that is taken off its own. A long straight edge then
/// counts for less than the corners and details that tell one place from another.
const TREND: f32 = 0.7;

/// For each cell of an image's window, the direction of its edges as a complex number of twice the
/// angle, less the mean. It is short where the cell is flat or has no one direction, and 0 if missing.
pub struct Edges {
    parts: [Raster; 2],
    origin: Point,
    cell: f64,
}

impl Edges {
    pub fn new(image: &Image, cell: f64) -> Self {
        let shape: [usize; 2] = image.window.size().map(|side| (side / cell) as usize + 2).into();
        let origin =
            image.window.centre() - Point::from(shape.map(|n| (n - 1) as f64 / 2.0)) * cell;
        let level = image.level(Layer::Tone, cell / 2.0);
        let squares = map_pixels(shape, |row, column| {
            let centre = Point::new(row as f64, column as f64);
            [[-0.25, -0.25], [-0.25, 0.25], [0.25, -0.25], [0.25, 0.25]].map(|quarter| {
                let slope = level.slope(origin + (centre + Point::from(quarter)) * cell);
                Complex32::new(slope.x as f32, slope.y as f32).powu(2)
            })
        });
        let length = |square: &Complex32| square.norm_sqr().sqrt();
        let slopes = squares.as_flattened().iter().map(|square| length(square).sqrt());
        let faint = (FAINT * mean(slopes)).powi(2).max(f32::MIN_POSITIVE);
        let direction = |squares: &[Complex32; 4]| -> Complex32 {
            squares.iter().map(|square| square / (length(square) + faint) / 4.0).sum()
        };
        let directions: Vec<_> = squares.iter().map(direction).collect();
        let part = |pick: fn(&Complex32) -> f32| {
            let centre = mean(directions.iter().map(pick));
            let raster = Raster::from_fn(shape, |row, column| {
                pick(&directions[row * shape[1] + column]) - centre
            });
            let wide = raster.smoothed().smoothed().smoothed();
            Raster::from_fn(shape, |row, column| {
                let at = row * shape[1] + column;
                or_zero(raster.values[at] - TREND * wide.values[at])
            })
        };
        Self { parts: [part(|z| z.re), part(|z| z.im)], origin, cell }
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.parts[0].height, self.parts[0].width]
    }

    pub fn cell(&self, row: usize, column: usize) -> Complex32 {
        let [re, im] = self.parts.each_ref().map(|part| part.values[row * part.width + column]);
        Complex32::new(re, im)
    }

    #[inline]
    pub fn between(&self, at: Point) -> Complex32 {
        Complex32::new(or_zero(self.parts[0].value(at)), or_zero(self.parts[1].value(at)))
    }

    pub fn pixel(&self, cell: Point) -> Point {
        self.origin + cell * self.cell
    }

    /// The shape of a grid that holds these cells after `linear`, and the way back from it to them.
    pub fn frame(&self, linear: Matrix2<f64>) -> ([usize; 2], Motion) {
        let high = Point::from(self.shape().map(|n| (n - 1) as f64));
        let frame =
            Window::around(Window { low: Point::zeros(), high }.corners().map(|c| linear * c));
        let shape = frame.size().map(|side| side as usize + 1).into();
        (shape, Motion { linear, shift: -frame.low }.inverse())
    }
}

fn or_zero(value: f32) -> f32 {
    if value.is_nan() { 0.0 } else { value }
}

/// The mean of the values that are not missing.
fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let present = values.filter(|value| !value.is_nan());
    let (sum, count) =
        present.fold((0.0, 0.0), |(sum, count), v| (sum + f64::from(v), count + 1.0));
    (sum / count) as f32
}
