//! The inner loop: sample both images, rank, and read the information off the graph.

use nalgebra::Matrix6;
use rand::RngExt;
use rayon::prelude::*;

use super::Pair;
use super::image::Window;
use super::motion::{Motion, Point, rates};
use crate::copula::{dense_ranks, float_key};
use crate::error::Result;
use crate::estimate::Settings;
use crate::estimate::continuous::{Ranks, estimate};
use crate::random::Stream;

/// Fewer points than this say nothing.
const MIN_POINTS: usize = 24;
/// Places looked at for each point of a sample.
const LOOKS: f64 = 2.0;

/// Points of the fixed image that a motion takes into the moving one.
///
/// They lie anywhere between pixels, so that interpolation blurs alike at every shift and whole
/// shifts gain nothing. They crowd where the fixed image is steep: a flat part says little of place.
pub struct Sample {
    /// In the order of the fixed image's values.
    points: Vec<Point>,
    /// Faint noise for the moving image's value at each point, which breaks its ties.
    dither: Vec<f32>,
    cell: f64,
    pub centre: Point,
    /// The mean square of how far a nudge about the centre moves the points across their edges.
    pub metric: Matrix6<f64>,
    /// The share of the smaller image that overlaps the other.
    pub overlap: f64,
}

impl Sample {
    /// Up to `size` points, for images blurred to `cell` of the fixed one's pixels.
    pub fn draw(
        pair: Pair,
        motion: &Motion,
        cell: f64,
        size: usize,
        rng: &mut Stream,
    ) -> Option<Self> {
        let (fixed, moving) = (pair.fixed.level(cell), pair.moving.level(cell * motion.scale()));
        let back = motion.inverse();
        let region = Window::around(pair.moving.window.corners().map(|corner| back.apply(corner)))
            .within(pair.fixed.window);
        let spacing = (region.size().product() / (LOOKS * size as f64)).sqrt().max(cell / 2.0);
        let counts = region.size().map(|side| (side / spacing).ceil());
        let step = region.size().component_div(&counts);
        let mut looks = Vec::with_capacity(counts.product() as usize);
        for row in 0..counts.x as usize {
            for column in 0..counts.y as usize {
                let place = Point::new(row as f64, column as f64) + unit_square(rng);
                let at = region.low + place.component_mul(&step);
                let slope = fixed.slope(at);
                if !(slope.x.is_nan() || moving.value(motion.apply(at)).is_nan()) {
                    looks.push((at, slope, slope.norm()));
                }
            }
        }
        let area = looks.len() as f64 * step.product();
        let overlap = area / pair.fixed.area.min(pair.moving.area / motion.scale().powi(2));
        let size = size.min((2.0 * area / (cell * cell)) as usize);
        let total: f64 = looks.iter().map(|look| look.2).sum();
        if size < MIN_POINTS || total <= 0.0 {
            return None;
        }

        let centre = looks.iter().map(|&(at, _, steepness)| at * steepness).sum::<Point>() / total;
        let flat = 0.2;
        let dither = 0.02f32;
        let (mut points, mut keys) = (Vec::with_capacity(size), Vec::with_capacity(size));
        let mut metric = Matrix6::zeros();
        let mut due: f64 = rng.random();
        for &(at, slope, steepness) in &looks {
            due += size as f64 * ((1.0 - flat) * steepness / total + flat / looks.len() as f64);
            while due >= 1.0 {
                due -= 1.0;
                let point = at + unit_square(rng).add_scalar(-0.5) * cell;
                let value = fixed.value(point) + dither * rng.random::<f32>();
                if !value.is_nan() {
                    points.push(point);
                    keys.push(value);
                    let rates = rates(at - centre, slope / steepness.max(f64::MIN_POSITIVE));
                    metric += rates * rates.transpose();
                }
            }
        }
        let mut sorted = points.clone();
        ranks(keys.into_iter())
            .iter()
            .zip(&points)
            .for_each(|(&rank, &point)| sorted[rank as usize] = point);
        let dither = points.iter().map(|_| dither * rng.random::<f32>()).collect();

        // Where all edges run one way, this keeps a step along them in bounds.
        let plain = |direction: Point| {
            let squares = region.corners().map(|corner| rates((corner - centre) / 2.0, direction));
            squares.iter().map(|rates| rates * rates.transpose()).sum::<Matrix6<f64>>() / 4.0
        };
        let metric = 2.0 * metric / points.len().max(1) as f64
            + 0.05 * (plain(Point::x()) + plain(Point::y()));
        Some(Self { points: sorted, dither, cell, centre, metric, overlap })
    }

    /// The information under each motion, all on the same points: those that none of them loses.
    pub fn information(&self, pair: Pair, motions: &[Motion]) -> Result<Option<Vec<f64>>> {
        let moving = pair.moving.level(self.cell * motions[0].scale());
        let read = |motion: &Motion| -> Vec<f32> {
            let value = |(&point, dither)| moving.value(motion.apply(point)) + dither;
            self.points.iter().zip(&self.dither).map(value).collect()
        };
        let values: Vec<Vec<f32>> = motions.par_iter().map(read).collect();
        let is_kept = |&row: &usize| values.iter().all(|values| !values[row].is_nan());
        let kept: Vec<usize> = (0..self.points.len()).filter(is_kept).collect();
        if kept.len() < MIN_POINTS {
            return Ok(None);
        }
        let settings = Settings { clip: false, ..Settings::default() };
        let measure = |values: &Vec<f32>| {
            let partners = ranks(kept.iter().map(|&row| values[row]));
            Ok(estimate(Ranks::Pair(&partners), &[], &settings)?.values[0])
        };
        values.par_iter().map(measure).collect::<Result<_>>().map(Some)
    }
}

fn unit_square(rng: &mut Stream) -> Point {
    Point::new(rng.random(), rng.random())
}

/// Ranks without ties. What ties the dither has left go by a scrambled place in the list.
fn ranks(values: impl Iterator<Item = f32>) -> Vec<u32> {
    // Single precision leaves the low 29 bits of a key empty.
    let key = |(value, at): (f32, u32)| float_key(value.into()) | u64::from(at.reverse_bits() >> 3);
    dense_ranks(values.zip(0..).map(key).collect()).0
}
