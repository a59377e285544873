//! The direction of an image's edges, on a coarse grid.

use nalgebra::SVector;

use crate::register::affine::{Point, Transform, strain_rates};
use crate::register::grid::{map_pixels, place, point};
use crate::register::image::{Image, Layer};
use crate::register::raster::Raster;
use crate::register::window::Window;
use crate::runtime::tuning::tuned;

/// An edge with this share of the mean slope counts half.
const FAINT: f64 = 0.7;
/// The share of the direction around a cell that is taken off its own. A long straight edge then
/// counts for less than the corners and details that tell one place from another.
const TREND: f32 = 0.7;

/// The most that [`Edges`] take for a cell, as they are made and read.
pub const EDGE_BYTES: usize = 80;

/// For each cell of an image's window, the structure tensor of its normalized gradients, without
/// its trace and less its mean. It is small where the cell is flat or has no one direction, and 0
/// if it is missing.
pub struct Edges<const D: usize> {
    /// The tensor's coordinates as a strain. In the plane they are the cosine and sine of twice the
    /// gradient's angle.
    pub parts: Vec<Raster<D>>,
    origin: Point<D>,
    cell: f64,
}

impl<const D: usize> Edges<D> {
    pub fn new(image: &Image<D>, cell: f64) -> Self {
        let shape: [usize; D] = image.window.size().map(|side| (side / cell) as usize + 2).into();
        let origin = image.window.centre() - point(shape).add_scalar(-1.0) / 2.0 * cell;
        let level = image.level(cell / 2.0);
        let quarters = Window::<D> { low: Point::repeat(-0.25), high: Point::repeat(0.25) };
        let slopes = |index: [usize; D]| {
            let at = move |quarter: Point<D>| origin + (point(index) + quarter) * cell;
            quarters.corners().map(move |quarter| level.slope(Layer::Intensity, at(quarter)))
        };
        let count = f64::from(1 << D);
        let steepness = |index| slopes(index).next().map_or(0.0, |slope| slope.norm() as f32);
        let faint = tuned!(FAINT) * f64::from(mean(map_pixels(shape, steepness).into_iter()));
        let tensor = |slope: Point<D>| {
            let square = slope.norm_squared() + (faint * faint).max(f64::MIN_POSITIVE);
            SVector::<f64, 5>::from(strain_rates(slope, slope)) / (square * count)
        };
        let tensors: Vec<[f32; 5]> = map_pixels(shape, |index| {
            slopes(index).map(tensor).sum::<SVector<f64, 5>>().cast().into()
        });
        let part = |part: usize| {
            let centre = mean(tensors.iter().map(|tensor| tensor[part]));
            let own = Raster::from_fn(shape, |index| tensors[place(shape, index)][part] - centre);
            let wide = own.smoothed([2; D]);
            Raster::from_fn(shape, |index| or_zero(own.at(index) - tuned!(TREND) * wide.at(index)))
        };
        let strains = Transform::Affine.freedom(D) - Transform::Similarity.freedom(D);
        Self { parts: (0..strains).map(part).collect(), origin, cell }
    }

    pub fn shape(&self) -> [usize; D] {
        self.parts[0].shape
    }

    /// The place in the image of an index among the cells.
    pub fn place(&self, index: Point<D>) -> Point<D> {
        self.origin + index * self.cell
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
