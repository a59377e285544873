//! Which scales and poses to scan, and how finely.

use std::f64::consts::TAU;

use crate::register::image::Window;
use crate::register::motion::{Nudge, Point, Transform};
use crate::register::pair::{Effort, Pair};

/// Along each axis, this share of the smaller image may hang over the edge of the larger.
pub const OVERHANG: f64 = 0.7;
/// The smaller image spans at most this many cells.
const MOST_CELLS: f64 = 96.0;
/// To keep this many, a plan may go over its budget, up to a ceiling.
const FEW_CELLS: f64 = 20.0;
/// The most cells in a grid, which bounds the memory.
const MAX_GRID: usize = 1 << 22;
/// The step between the logs of the scales tried.
const SCALE_STEP: f64 = 0.08;
/// A thorough affine scan tries no shear, and this much in each of six directions.
const SHEAR: f64 = 0.15;

/// A half to double, and around the ratio of the images' sizes.
pub fn scales(pair: Pair) -> Vec<f64> {
    if !pair.transform.scales() {
        return vec![1.0];
    }
    let ratio = (pair.moving.window.side() / pair.fixed.window.side()).ln();
    let is_wanted =
        |&log: &f64| log.abs() < 2f64.ln() + SCALE_STEP / 2.0 || (log - ratio).abs() < 0.3;
    (-150..=150).map(|step| f64::from(step) * SCALE_STEP).filter(is_wanted).map(f64::exp).collect()
}

/// The scan at one scale.
pub struct Plan {
    /// In the smaller image's pixels.
    pub cell: f64,
    /// The least shape on which no shift in reach wraps round.
    pub grid: [usize; 2],
    angles: usize,
    shears: usize,
}

impl Plan {
    /// The finest that is affordable. `large` is the larger window's size, in the smaller's pixels.
    pub fn new(small: Window, large: Point, transform: Transform, effort: Effort) -> Self {
        // Both are in poses times cells.
        let (budget, ceiling) =
            if transform.scales() { (300_000, 1 << 23) } else { (500_000, 1 << 25) };
        let budget = if effort == Effort::Thorough { 10 * budget } else { budget };
        let is_sheared = (transform, effort) == (Transform::Affine, Effort::Thorough);
        let (shears, stretch) = if is_sheared { (7, 1.0 + SHEAR) } else { (1, 1.0) };
        let diagonal = small.size().norm();
        let mut cell = (small.side() / MOST_CELLS).max(1.0);
        loop {
            let (angles, span) = match transform {
                Transform::Translation => (1, small.size()),
                // Half a step moves the middle of a square's side by under a cell.
                _ => {
                    (4 * ((0.35 * diagonal / cell) as usize + 1), Point::repeat(stretch * diagonal))
                }
            };
            let grid: [usize; 2] =
                (large + OVERHANG * span).map(|length| (length / cell) as usize + 4).into();
            let cells = grid[0].saturating_mul(grid[1]);
            let most = if small.side() > FEW_CELLS * cell { budget } else { ceiling };
            if cells <= MAX_GRID.min(most / (angles * shears)) {
                return Self { cell, grid, angles, shears };
            }
            cell *= 1.02;
        }
    }

    pub fn poses(&self) -> Vec<Nudge> {
        let pose = |at: usize| {
            let (angle, shear) = (at % self.angles, at / self.angles);
            let (sin, cos) = (TAU * shear as f64 / 6.0).sin_cos();
            let size = if shear == 0 { 0.0 } else { SHEAR };
            Nudge::new(
                0.0,
                0.0,
                TAU * angle as f64 / self.angles as f64,
                0.0,
                size * cos,
                size * sin,
            )
        };
        (0..self.angles * self.shears).map(pose).collect()
    }
}
