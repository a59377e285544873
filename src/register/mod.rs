//! Registration of images and volumes: the affine map under which two share the most information.
//!
//! Each is ranked ([`intensity`]) and blurred to a pyramid ([`image`]). A [`scan`] of all turns,
//! scales and shifts makes a shortlist. A multi-start [`search`] lets its candidates [`refine`] the
//! [`objective`] on a [`sample`], and cross-validation says if the winner holds ([`validate`]).
//!
//! All but the scan is written once, for `D` = 2 or 3 axes. A voxel is a pixel here.

mod affine;
mod grid;
mod image;
mod intensity;
mod objective;
mod order;
mod pair;
mod raster;
mod refine;
mod sample;
mod scan;
mod search;
mod significance;
mod validate;
mod window;

pub use self::affine::{Affine, Linear, Point, Transform};
use self::image::{Image, Kernels};
use self::intensity::Impulses;
use self::pair::Pair;
use self::scan::Scan;
use self::search::{Outcome, search};
use crate::data::{Column, MISSING};
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::random::mix;
use crate::runtime::task::checkpoint;

/// An image has at least this many pixels that are not missing.
const MIN_PIXELS: f64 = 64.0;
/// A region is small if it has fewer pixels than a square or cube of this side. Most of them are
/// then within a wide kernel's reach of its border.
const SMALL_SIDE: usize = 32;
/// The reported information is taken on about this many pixels at most.
const REPORTED_PIXELS: f64 = 16_384.0;

/// An image's pixels, with the last axis varying fastest.
#[derive(Debug, Clone, Copy)]
pub struct Pixels<'a, const D: usize> {
    pub values: &'a Column,
    pub shape: [usize; D],
    /// Takes an index to its place, in any unit that both images share. It is about diagonal: how
    /// the images are turned to each other is in [`Request::start`].
    pub axes: Linear<D>,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a, const D: usize> {
    pub fixed: Pixels<'a, D>,
    pub moving: Pixels<'a, D>,
    pub transform: Transform,
    /// The rigid map between the images' places if nothing has moved.
    pub start: Affine<D>,
    pub seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Registration<const D: usize> {
    /// From the fixed image's places to the moving one's.
    pub pose: Affine<D>,
    /// In nats, between the fixed image's pixels and the moving one's nearest to where they land.
    pub information: f64,
    /// No other pose comes close, and each part of the overlap bears out what the others chose.
    pub reliable: bool,
}

pub fn register_images(request: Request<2>) -> Result<Registration<2>> {
    register(request, scan::PLANE)
}

pub fn register_volumes(request: Request<3>) -> Result<Registration<3>> {
    register(request, scan::SPACE)
}

fn register<const D: usize>(request: Request<D>, scan: Scan<D>) -> Result<Registration<D>> {
    let Request { fixed, moving, transform, start, seed } = request;
    fixed.check()?;
    moving.check()?;
    let guesses = [Affine::through(start.linear, fixed.centre(), moving.centre()), start];
    let is_small = fixed.present().min(moving.present()) < SMALL_SIDE.pow(D as u32);
    let kernels = if is_small { Kernels::Narrow } else { Kernels::Wide };
    let attempt = |impulses, kernels, guesses: &[Affine<D>]| {
        let prepare = |pixels| Image::new(pixels, impulses, kernels);
        let (fixed, moving) = &rayon::join(|| prepare(fixed), || prepare(moving));
        if [fixed, moving].iter().any(|it| it.size < (MIN_PIXELS - 0.5) * it.pixel.powi(D as i32)) {
            return Ok(None);
        }
        search(
            Pair { fixed, moving, transform, upright: start.linear, focus: None },
            scan,
            guesses,
            seed,
        )
    };
    let is_sure = |found: Option<Outcome<D>>| found.is_some_and(|found| found.reliable);
    let mut found = attempt(Impulses::Noise, kernels, &guesses)?;
    if is_small && !is_sure(found) {
        // Wide kernels bias a small region's pose, but their broader peak is easier to find.
        let rough = attempt(Impulses::Subject, Kernels::Wide, &guesses)?;
        let leads = Vec::from_iter(rough.iter().chain(&found).map(|own| own.pose));
        found = attempt(Impulses::Noise, kernels, &leads)?.or(found);
    }
    if !is_sure(found) {
        let second = attempt(Impulses::Subject, kernels, &guesses)?;
        found = second.filter(|second| second.reliable).or(found).or(second);
    }
    let Outcome { pose, reliable } = found.ok_or_else(|| {
        Error::Invalid("the images have too few pixels, or too little detail, to be aligned".into())
    })?;
    let information = objective::reported_information(&aligned_pixels(fixed, moving, &pose), seed)?;
    Ok(Registration { pose, information, reliable })
}

impl<const D: usize> Pixels<'_, D> {
    fn check(&self) -> Result<()> {
        let (name, shape) = (self.values.name(), self.shape);
        ensure!(shape.iter().product::<usize>() == self.values.len(), "{name} is not {shape:?}");
        ensure!(affine::determinant(&self.axes).is_normal(), "{name} has pixels of no size");
        ensure!(self.values.levels() > 0, "{name} is empty: every pixel is masked or NaN");
        ensure!(!self.values.is_constant(), "{name} is constant, so there is nothing to align");
        Ok(())
    }

    /// How many pixels are not missing.
    fn present(&self) -> usize {
        self.values.len() - self.values.missing()
    }

    fn centre(&self) -> Point<D> {
        self.axes * grid::point(self.shape).add_scalar(-1.0) / 2.0
    }

    /// The code of the pixel nearest to an index.
    #[inline(always)]
    fn nearest(&self, index: Point<D>) -> u32 {
        let index: [f64; D] = index.add_scalar(0.5).into();
        if (0..D).all(|axis| (0.0..self.shape[axis] as f64).contains(&index[axis])) {
            self.values.codes()[grid::place(self.shape, index.map(|at| at as usize))]
        } else {
            MISSING
        }
    }
}

/// The codes of an even sample of the fixed pixels in the overlap, each with the moving one's.
fn aligned_pixels<const D: usize>(
    fixed: Pixels<D>,
    moving: Pixels<D>,
    pose: &Affine<D>,
) -> Vec<[u32; 2]> {
    let to_moving = Affine { linear: pose.linear * fixed.axes, shift: pose.shift }
        .then(&affine::inverse(&moving.axes));
    let codes = fixed.values.codes();
    let pairs = |step: usize| {
        let pair = move |place: usize| {
            let index = grid::point(grid::index(fixed.shape, place));
            [codes[place], moving.nearest(to_moving.apply(index))]
        };
        // One pixel from each run, at a scrambled place: a fixed one could fall in a single column.
        let place = move |run: usize| run * step + (mix(0, run as u64) % step as u64) as usize;
        (0..codes.len() / step).map(place).map(pair).filter(|pair| !pair.contains(&MISSING))
    };
    let step = |pixels: usize| (pixels as f64 / REPORTED_PIXELS).ceil().max(1.0) as usize;
    let rough = step(codes.len());
    pairs(step(pairs(rough).count() * rough)).inspect(|_| checkpoint()).collect()
}

#[cfg(test)]
mod tests {
    use super::affine::{Increment, linear_part};
    use super::*;

    /// Registers a scene with its moved copy, whose contrast is folded and whose pixels are `axes`.
    fn check<const D: usize>(
        register: fn(Request<D>) -> Result<Registration<D>>,
        scene: fn(Point<D>) -> f64,
        shape: [usize; D],
        axes: Linear<D>,
    ) {
        let turn =
            linear_part(&Increment::from_fn(|at, _| if at < D * (D + 1) / 2 { 2.0 } else { 0.0 }));
        let centre = grid::point(shape) / 2.0;
        let truth = Affine::through(turn, centre, axes * centre + affine::unit(0) * 2.3);
        let draw = |value: &dyn Fn(Point<D>) -> f64| {
            Column::from_numbers("", grid::indices(shape).map(grid::point).map(value))
        };
        let images = [draw(&scene), draw(&|p| scene(truth.inverse().apply(axes * p)).powi(2))];
        let found = register(Request {
            fixed: Pixels { values: &images[0], shape, axes: Linear::identity() },
            moving: Pixels { values: &images[1], shape, axes },
            transform: Transform::Rigid,
            start: Affine { linear: Linear::identity(), shift: Point::zeros() },
            seed: 0,
        })
        .unwrap();
        for corner in (window::Window { low: Point::zeros(), high: 2.0 * centre }).corners() {
            assert!((found.pose.apply(corner) - truth.apply(corner)).norm() < 0.3);
        }
        assert!(found.reliable);
    }

    fn waves(x: f64, y: f64) -> f64 {
        (x / 5.0 + (y / 9.0).powi(2)).sin() + (y / 4.0 + x * y / 300.0).cos()
    }

    #[test]
    fn a_turned_image_with_a_folded_contrast_is_found() {
        check(register_images, |p| waves(p.x, p.y), [64, 64], Linear::identity());
    }

    #[test]
    fn so_is_a_volume_with_thick_slices_in_mirrored_order() {
        let axes = Linear::from_diagonal(&[1.0, 1.0, -1.5].into());
        check(register_volumes, |p| waves(p.x, p.y) + waves(p.z, p.x + 9.0), [40; 3], axes);
    }
}
