//! The inner loop: sample both images at the same places, under several poses.

use nalgebra::SMatrix;
use rand::RngExt;
use rayon::prelude::*;

use super::affine::{Affine, PARAMETERS, Point, rates};
use super::grid::{indices, point};
use super::image::Layer;
use super::objective::graph_information;
use super::order::order;
use super::pair::Pair;
use super::window::Window;
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::tuning::tuned;

/// Fewer points than this say nothing.
const MIN_POINTS: usize = 24;
/// Places looked at for each point of a sample.
const LOOKS: f64 = 2.0;
/// More points than this in a cell would repeat each other.
const DENSITY: f64 = 2.0;
/// The share of the points that are spread evenly, whatever the slope.
const EVEN: f64 = 0.2;
/// The width of the noise that breaks ties, on the scale of the intensities.
const DITHER: f32 = 0.02;

/// A quadratic form in an increment.
pub type Metric = SMatrix<f64, PARAMETERS, PARAMETERS>;

#[derive(Clone, Copy)]
pub struct Site<const D: usize> {
    pub at: Point<D>,
    /// The unit vector across the fixed image's edge here, or zero where it is flat.
    pub normal: Point<D>,
    /// The fixed image's layers, dithered.
    fixed: [f32; 2],
    /// Faint noise for the moving image's values, which breaks their ties.
    dither: f32,
}

/// Points of the fixed image that a pose takes into the moving one.
///
/// They lie anywhere between pixels, so that interpolation blurs alike at every shift and whole
/// shifts gain nothing. They crowd where the fixed image is steep: a flat part says little of
/// place.
pub struct Sample<const D: usize> {
    pub sites: Vec<Site<D>>,
    /// The blur of the levels that are read.
    pub cell: f64,
    /// The share of the smaller image that overlaps the other.
    pub overlap: f64,
    /// The overlap's area or volume, over Kish's design effect for the unequal density of the
    /// points. It is small if they all crowd on a few spots.
    pub effective_size: f64,
}

impl<const D: usize> Sample<D> {
    /// Up to `count` points, for images blurred to `cell`.
    pub fn draw(
        pair: Pair<D>,
        pose: &Affine<D>,
        cell: f64,
        count: usize,
        rng: &mut Stream,
    ) -> Option<Self> {
        let (looks, size) = look(pair, pose, cell, LOOKS * count as f64, rng);
        let count = count.min((DENSITY * size / cell.powi(D as i32)) as usize);
        let total: f64 = looks.iter().map(|look| look.steepness).sum();
        if count < MIN_POINTS || total <= 0.0 {
            return None;
        }
        let level = pair.fixed.level(cell);
        let mut sites = Vec::with_capacity(count);
        let mut due: f64 = rng.random();
        let even = tuned!(EVEN);
        let share =
            |look: &Look<D>| (1.0 - even) * look.steepness / total + even / looks.len() as f64;
        for look @ &Look { at, slope, steepness } in &looks {
            due += count as f64 * share(look);
            while due >= 1.0 {
                due -= 1.0;
                let at = at + unit_cube::<D>(rng).add_scalar(-0.5) * cell;
                let mut dither = || tuned!(DITHER) * rng.random::<f32>();
                let fixed = level.values(at).map(|value| value + dither());
                if !fixed[0].is_nan() {
                    let normal = slope / steepness.max(f64::MIN_POSITIVE);
                    sites.push(Site { at, normal, fixed, dither: dither() });
                }
            }
        }
        let smaller = pair.fixed.size.min(pair.moving.size / pose.scale().powi(D as i32));
        let squares: f64 = looks.iter().map(|look| share(look).powi(2)).sum();
        let (overlap, effective_size) = (size / smaller, size / (looks.len() as f64 * squares));
        (sites.len() >= MIN_POINTS).then_some(Self { sites, cell, overlap, effective_size })
    }

    pub fn centre(&self) -> Point<D> {
        self.sites.iter().map(|site| site.at).sum::<Point<D>>() / self.sites.len() as f64
    }

    /// The mean square of how far an increment about `pivot` moves the points across their edges,
    /// scaled so that a unit shift of edges that run every way gives 1.
    pub fn metric(&self, pivot: Point<D>, freedom: usize) -> Metric {
        let mut sum = Metric::zeros();
        for site in &self.sites {
            let rates = rates(site.at - pivot, site.normal);
            for (mut column, &rate) in sum.column_iter_mut().zip(&rates).take(freedom) {
                column += rates * rate;
            }
        }
        sum * (D as f64 / self.sites.len() as f64)
    }

    /// The points of two samples under one pose.
    pub fn joined(mut self, other: Self) -> Self {
        self.sites.extend(other.sites);
        self
    }

    /// The points dealt into `count` samples, like cards.
    pub fn dealt(&self, count: usize) -> impl Iterator<Item = Self> {
        let hand = move |first| self.sites.iter().skip(first).step_by(count).copied().collect();
        (0..count).map(move |first| Self { sites: hand(first), ..*self })
    }

    /// The halves on either side of the median, along the axis on which the points spread most.
    pub fn halves(mut self) -> [Self; 2] {
        let axis = Window::around(self.sites.iter().map(|site| site.at)).size().imax();
        let middle = self.sites.len() / 2;
        self.sites.select_nth_unstable_by(middle, |a, b| a.at[axis].total_cmp(&b.at[axis]));
        let upper = Self { sites: self.sites.split_off(middle), ..self };
        [self, upper]
    }

    /// Each layer's information under each pose, all on the same points: those that no pose loses.
    pub fn information(&self, pair: Pair<D>, poses: &[Affine<D>]) -> Result<Option<Vec<[f64; 2]>>> {
        let moving = pair.moving.level(self.cell * poses[0].scale());
        let read = |pose: &Affine<D>| -> Vec<[f32; 2]> {
            let to_index = pose.then(&moving.to_index);
            let values = |site: &Site<D>| {
                let [intensity, detail] = moving.values_at_index(to_index.apply(site.at));
                [intensity + site.dither, detail + site.dither]
            };
            self.sites.iter().map(values).collect()
        };
        let values: Vec<_> = poses.par_iter().map(read).collect();
        let is_kept = |&row: &usize| values.iter().all(|values| !values[row][0].is_nan());
        let kept: Vec<usize> = (0..self.sites.len()).filter(is_kept).collect();
        if kept.len() < MIN_POINTS {
            return Ok(None);
        }
        let orders = [0, 1].map(|layer| {
            let fixed = kept.iter().map(|&row| self.sites[row].fixed[layer]);
            order(fixed).map(|at| kept[at]).collect::<Vec<_>>()
        });
        let measure = |values: &Vec<[f32; 2]>| {
            let of = |at: usize| graph_information(orders[at].iter().map(|&row| values[row][at]));
            Ok([of(0)?, of(1)?])
        };
        values.par_iter().map(measure).collect::<Result<_>>().map(Some)
    }
}

struct Look<const D: usize> {
    at: Point<D>,
    slope: Point<D>,
    steepness: f64,
}

/// A stratified sample of about `count` places in the overlap, and the overlap's size.
fn look<const D: usize>(
    pair: Pair<D>,
    pose: &Affine<D>,
    cell: f64,
    count: f64,
    rng: &mut Stream,
) -> (Vec<Look<D>>, f64) {
    let (fixed, moving) = (pair.fixed.level(cell), pair.moving.level(cell * pose.scale()));
    let (region, to_index) = (pair.overlap(pose), pose.then(&moving.to_index));
    // A narrow region has a single stratum across it, and so wider ones along it.
    let mut sides: [f64; D] = region.size().into();
    sides.sort_by(|a, b| b.total_cmp(a));
    let spread =
        |axes: usize| (sides[..axes].iter().product::<f64>() / count).powf(1.0 / axes as f64);
    let spacing = (1..=D).map(spread).fold(cell / 2.0, f64::max);
    let counts = region.size().map(|side| (side / spacing).ceil());
    let step = region.size().component_div(&counts);
    let mut looks = Vec::with_capacity(counts.product() as usize);
    for stratum in indices(counts.map(|count| count as usize).into()) {
        let at = region.low + (point(stratum) + unit_cube(rng)).component_mul(&step);
        let slope = fixed.slope(Layer::Detail, at);
        if !(slope[0].is_nan() || moving.values_at_index(to_index.apply(at))[0].is_nan()) {
            looks.push(Look { at, slope, steepness: slope.norm() });
        }
    }
    let size = if looks.is_empty() { 0.0 } else { looks.len() as f64 * step.product() };
    (looks, size)
}

#[inline(always)]
fn unit_cube<const D: usize>(rng: &mut Stream) -> Point<D> {
    Point::from_fn(|_, _| rng.random())
}
