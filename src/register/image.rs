//! An image at every coarseness, and the part of it that holds something.
//!
//! Outside this file, places and lengths are physical: millimetres, say, and not pixels.

use std::f64::consts::SQRT_2;

use super::Pixels;
use super::affine::{Linear, Point, determinant, inverse, root, unit};
use super::grid::{index, indices, point};
use super::intensity::{Impulses, intensities};
use super::raster::Raster;
use super::window::Window;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;

/// An axis is halved only while it has this many pixels.
const LEAST_HALVED: usize = 16;
/// The local mean of the detail layer reaches this many of a level's cells. Fewer would take out
/// more of the structure, and more would leave more of the shading.
const DETAIL_RADIUS: f64 = 6.0;
/// The pixels along an axis that hold one independent value, without blur and with it. That is
/// 1 / ∫ k² for the kernel k of linear interpolation, and for the same after a blur by (1, 2, 1) / 4.
const GRAIN_WIDTHS: [f64; 2] = [1.5, 3.0];
/// The share of the squared slopes that the core leaves out on each side.
const STRAY: f64 = 0.03;
/// The window's margin around the core, as a share of the core's side.
const MARGIN: f64 = 0.2;

/// Images are compared in two ways, which fail in different places.
#[derive(Debug, Clone, Copy)]
pub enum Layer {
    /// Keeps any map from one image's intensities to the other's, and is the less noisy.
    Intensity,
    /// The intensity less its local mean, which uneven light and smooth gradients do not mislead.
    Detail,
}

/// How far the filters reach. Both images of a pair get the same ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernels {
    Wide,
    /// For a small region: no blur on the finest level, and half the radius for the local mean.
    ///
    /// A kernel that reaches across the border of a mask averages other pixels in one image than in
    /// the other, and blur moves an edge by an amount that depends on the contrast. Both bias the
    /// pose, and a small region has too few edges to average that out.
    Narrow,
}

pub struct Image<const D: usize> {
    /// Level k is blurred to 2^k times the pixels' shortest side.
    pyramid: Vec<Level<D>>,
    shortest: f64,
    /// The side of a square or cube of a pixel's size.
    pub pixel: f64,
    /// Holds nearly all of the slopes.
    pub core: Window<D>,
    /// Leaves out wide margins that are flat or missing, so that a small subject is searched
    /// closely.
    pub window: Window<D>,
    /// The area or volume in the window that is not missing.
    pub size: f64,
}

pub struct Level<const D: usize> {
    layers: [Raster<D>; 2],
    /// Takes a place to its index in the layers.
    pub to_index: Linear<D>,
    /// The area or volume that holds one independent value.
    pub grain: f64,
}

impl<const D: usize> Level<D> {
    /// Both layers at an index. They are NaN where the image is missing, and outside it.
    #[inline(always)]
    pub fn values_at_index(&self, index: Point<D>) -> [f32; 2] {
        let [intensity, detail] = &self.layers;
        match intensity.between(index) {
            Some(at) => [intensity.value(at), detail.value(at)],
            None => [f32::NAN; 2],
        }
    }

    #[inline(always)]
    pub fn values(&self, at: Point<D>) -> [f32; 2] {
        self.values_at_index(self.to_index * at)
    }

    #[inline(always)]
    pub fn slope(&self, layer: Layer, at: Point<D>) -> Point<D> {
        let raster = &self.layers[layer as usize];
        match raster.between(self.to_index * at) {
            Some(at) => self.to_index.tr_mul(&raster.slope(at)),
            None => Point::repeat(f64::NAN),
        }
    }
}

impl<const D: usize> Image<D> {
    pub fn new(pixels: Pixels<D>, impulses: Impulses, kernels: Kernels) -> Self {
        let (axes, to_index) = (pixels.axes, inverse(&pixels.axes));
        let shortest = spacing(&axes).min();
        let raster = intensities(pixels.values, pixels.shape, impulses);
        let pyramid = pyramid(raster, axes, shortest, kernels);
        let extent = extent(&pyramid[0].layers[0]);
        let window = Window::around(extent.corners().map(|corner| axes * corner));
        let pixel_size = determinant(&axes).abs();
        let pixel = root::<D>(pixel_size);
        let mut image = Self { pyramid, shortest, pixel, core: window, window, size: 0.0 };
        if let Some((core, margin)) = image.subject() {
            (image.core, image.window) = (core, core.widened(Point::repeat(margin)).within(window));
        }
        let inside = Window::around(image.window.corners().map(|corner| to_index * corner));
        image.size = count_present(&image.pyramid[0].layers[0], inside) as f64 * pixel_size;
        image
    }

    /// The level that is blurred to about `cell`, or else the nearest to that.
    pub fn level(&self, cell: f64) -> &Level<D> {
        let k = ((cell / self.shortest).log2() + 0.25) as usize;
        &self.pyramid[k.min(self.pyramid.len() - 1)]
    }

    /// The core, and the margin that it needs.
    fn subject(&self) -> Option<(Window<D>, f64)> {
        // With this many cells a side, noise is faint and a small subject still shows.
        let level = self.level(self.window.side() / if D == 2 { 64.0 } else { 32.0 });
        let (raster, axes) = (&level.layers[0], inverse(&level.to_index));
        let mut profiles = raster.shape.map(|length| vec![0.0; length]);
        for index in indices(raster.shape) {
            let slope = level.slope(Layer::Intensity, axes * point(index).add_scalar(0.5));
            let energy = slope.norm_squared().max(0.0);
            profiles.iter_mut().zip(index).for_each(|(profile, at)| profile[at] += energy);
        }
        let total: f64 = profiles[0].iter().sum();
        let quantile = |share: f64| {
            Point::from_fn(|axis, _| {
                let sums = profiles[axis].iter().scan(0.0, |sum, energy| {
                    *sum += energy;
                    Some(*sum)
                });
                sums.take_while(|&sum| sum < share * total).count() as f64 + 0.5
            })
        };
        let core = Window { low: quantile(tuned!(STRAY)), high: quantile(1.0 - tuned!(STRAY)) };
        let core = Window::around(core.corners().map(|corner| axes * corner));
        let margin =
            tuned!(MARGIN) * core.size().norm() / (D as f64).sqrt() + 2.0 * spacing(&axes).max();
        (total > 0.0).then_some((core, margin))
    }
}

/// The lengths of a pixel's sides.
fn spacing<const D: usize>(axes: &Linear<D>) -> Point<D> {
    Point::from_fn(|axis, _| axes.column(axis).norm())
}

/// Each level is twice as blurred as the last. An axis with thick slices is left as it is until the
/// others have caught up with it.
fn pyramid<const D: usize>(
    mut raster: Raster<D>,
    mut axes: Linear<D>,
    mut cell: f64,
    kernels: Kernels,
) -> Vec<Level<D>> {
    let mut levels = Vec::new();
    let reach = tuned!(DETAIL_RADIUS) * if kernels == Kernels::Wide { 1.0 } else { 0.5 };
    loop {
        let sides: [f64; D] = spacing(&axes).into();
        let is_fine = sides.map(|side| side < SQRT_2 * cell);
        let mut intensity = raster.smoothed(is_fine.map(usize::from));
        let step =
            |axis: usize| 1 + usize::from(is_fine[axis] && intensity.shape[axis] >= LEAST_HALVED);
        let steps = std::array::from_fn(step);
        let coarser = intensity.thinned(steps);
        let is_blurred = kernels == Kernels::Wide || !levels.is_empty();
        if !is_blurred {
            intensity.overwrite(&raster);
        }
        raster = coarser;
        let width = |is_fine: bool| GRAIN_WIDTHS[usize::from(is_fine && is_blurred)];
        let grain = determinant(&axes).abs() * is_fine.map(width).iter().product::<f64>();
        let radius = |side: f64| (reach * (cell / side).min(SQRT_2)).round() as usize;
        let detail = intensity.high_passed(sides.map(radius));
        let is_last = intensity.shape.iter().all(|&length| length < LEAST_HALVED);
        levels.push(Level { layers: [intensity, detail], to_index: inverse(&axes), grain });
        if is_last {
            return levels;
        }
        axes *= Linear::from_diagonal(&point(steps));
        cell *= 2.0;
    }
}

/// Each line of pixels along the last axis, with the index at which it starts.
fn lines<const D: usize>(raster: &Raster<D>) -> impl Iterator<Item = (Point<D>, &[f32])> {
    let lines = raster.values.chunks(raster.shape[D - 1]).enumerate();
    lines
        .inspect(|_| checkpoint())
        .map(|(number, line)| (point(index(raster.shape, number * line.len())), line))
}

/// The indices between which the pixels that are not missing lie.
fn extent<const D: usize>(raster: &Raster<D>) -> Window<D> {
    Window::around(lines(raster).flat_map(|(start, values)| {
        let is_there = |value: &f32| !value.is_nan();
        let ends = [values.iter().position(is_there), values.iter().rposition(is_there)];
        ends.into_iter().flatten().map(move |at| start + unit(D - 1) * at as f64)
    }))
}

fn count_present<const D: usize>(raster: &Raster<D>, indices: Window<D>) -> usize {
    let [low, high] = [indices.low, indices.high].map(|end| end.map(f64::round));
    let is_inside = |start: &Point<D>| (0..D - 1).all(|a| (low[a]..=high[a]).contains(&start[a]));
    let count = |(_, line): (_, &[f32])| {
        let inside = line.iter().take(high[D - 1] as usize + 1).skip(low[D - 1] as usize);
        inside.filter(|value| !value.is_nan()).count()
    };
    lines(raster).filter(|(start, _)| is_inside(start)).map(count).sum()
}
