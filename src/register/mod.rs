//! Image registration: the motion under which two images share the most information.
//!
//! Each image is ranked and blurred to a pyramid. A scan of all angles, scales and shifts makes a
//! shortlist. Its candidates climb the graph estimate on ever finer levels, fewer at each, and the
//! last one left settles to a fraction of a pixel.

mod climb;
mod image;
mod motion;
mod raster;
mod sample;
mod scan;
mod tones;

use rayon::prelude::*;

use self::climb::{Step, View, climb, step};
use self::image::{Image, Window};
pub use self::motion::{Motion, Point, Transform};
use crate::copula::{Column, MISSING};
use crate::error::{Error, Result, ensure};
use crate::estimate::{Settings, information};
use crate::random::stream;
use crate::task::{advance, expect};

/// An image has at least this many rows and columns.
const MIN_SIDE: usize = 8;
/// The reported information is taken on at most about this many pixels.
const REPORTED_PIXELS: usize = 1 << 16;

/// An image's pixels, row by row.
#[derive(Debug, Clone, Copy)]
pub struct Pixels<'a> {
    pub values: &'a Column,
    pub shape: [usize; 2],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Registration {
    /// From the fixed image to the moving one.
    pub motion: Motion,
    /// In nats, between the fixed image's pixels and the moving one's nearest to where they land.
    pub information: f64,
}

#[derive(Clone, Copy)]
struct Pair<'a> {
    fixed: &'a Image,
    moving: &'a Image,
    transform: Transform,
}

#[derive(Debug, Clone, Copy)]
struct Candidate {
    motion: Motion,
    /// About how closely the motion is known, in the fixed image's pixels.
    cell: f64,
    score: f64,
}

/// One round of the contest between candidates.
struct Heat {
    entrants: usize,
    /// The smaller image spans at least this many cells.
    cells: f64,
    points: usize,
    rounds: usize,
}

pub fn register(
    fixed: Pixels,
    moving: Pixels,
    transform: Transform,
    seed: u64,
) -> Result<Registration> {
    fixed.check()?;
    moving.check()?;
    let heats = [
        Heat { entrants: 4 * transform.freedom(), cells: 0.0, points: 600, rounds: 4 },
        Heat { entrants: 6, cells: 64.0, points: 1_500, rounds: 5 },
        Heat { entrants: 3, cells: 128.0, points: 3_000, rounds: 5 },
    ];
    let prepare = |pixels: Pixels| Image::new(pixels.values, pixels.shape);
    let images = rayon::join(|| prepare(fixed), || prepare(moving));
    let pair = Pair { fixed: &images.0, moving: &images.1, transform };
    let apart = || {
        Error::Invalid("the images have too few pixels, or too little detail, to be aligned".into())
    };
    if pair.fixed.area.min(pair.moving.area) < (MIN_SIDE * MIN_SIDE) as f64 {
        return Err(apart());
    }

    let scales = scan::scales(pair);
    expect(scales.len() + heats.len() + 1);
    let scan = |&scale: &f64| {
        let found = scan::scan(pair, scale);
        advance(1);
        found
    };
    let mut candidates = scales.par_iter().map(scan).collect::<Vec<_>>().concat();
    for (number, heat) in heats.iter().enumerate() {
        let entrants = pair.best_distinct(candidates, heat.entrants);
        let run = |(at, entrant): (usize, &Candidate)| {
            let cell = entrant
                .cell
                .min(pair.side(&entrant.motion) / heat.cells)
                .max(finest(&entrant.motion));
            let view = View { cell, stride: cell * 1.0, points: heat.points };
            let rng = &mut stream(&[seed, number as u64, at as u64]);
            let top = climb(pair, entrant.motion, view, heat.rounds, rng)?;
            Ok(top.map(|top| Candidate { motion: top.motion, cell, score: score(&top) }))
        };
        let tops: Vec<_> = entrants.par_iter().enumerate().map(run).collect::<Result<_>>()?;
        candidates = tops.into_iter().flatten().collect();
        advance(1);
    }
    let winner = pair.best_distinct(candidates, 1).pop().ok_or_else(apart)?;
    let motion = settle(pair, winner, seed)?;
    advance(1);
    Ok(Registration { motion, information: shared_information(fixed, moving, &motion, seed)? })
}

fn score(top: &Step) -> f64 {
    (0.3 * top.information + top.prominence) * top.overlap.min(1.0).powf(0.5)
}

/// The width of the coarser image's pixels, in the fixed one's.
fn finest(motion: &Motion) -> f64 {
    motion.scale().recip().max(1.0)
}

/// Goes on to finer levels while they show a peak, then averages the noise out of the last steps.
fn settle(pair: Pair, winner: Candidate, seed: u64) -> Result<Motion> {
    let rng = &mut stream(&[seed]);
    let (mut motion, mut cell) = (winner.motion, winner.cell);
    let points = 6_000;
    while cell > 1.2 * finest(&motion) {
        let finer = (cell / 2.0).max(finest(&motion));
        match climb(pair, motion, View { cell: finer, stride: finer, points }, 4, rng)? {
            Some(top) if top.prominence > 0.04 => (motion, cell) = (top.motion, finer),
            _ => break,
        }
    }
    let view = View { cell, stride: cell * 0.7, points };
    for round in 0..4 {
        let gain = 1.0 / f64::from(round.max(1));
        motion = step(pair, &motion, view, gain, rng)?.map_or(motion, |step| step.motion);
    }
    Ok(motion)
}

impl Pair<'_> {
    /// The side of the smaller image, in the fixed one's pixels.
    fn side(&self, motion: &Motion) -> f64 {
        self.fixed.window.side().min(self.moving.window.side() / motion.scale())
    }

    /// The `count` best, leaving out each that is within a few cells of a better one.
    fn best_distinct(&self, mut candidates: Vec<Candidate>, count: usize) -> Vec<Candidate> {
        candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut best: Vec<Candidate> = Vec::new();
        for candidate in candidates {
            let back = candidate.motion.inverse();
            let corners = self.moving.window.corners().map(|corner| back.apply(corner));
            let corners = Window::around(corners).within(self.fixed.window).corners();
            let is_near = |better: &Candidate| {
                let gap =
                    |&corner: &Point| (back.apply(better.motion.apply(corner)) - corner).norm();
                corners.iter().map(gap).sum::<f64>() / 4.0 < 2.5 * candidate.cell
            };
            if !best.iter().any(is_near) {
                best.push(candidate);
            }
            if best.len() == count {
                break;
            }
        }
        best
    }
}

impl Pixels<'_> {
    fn check(&self) -> Result<()> {
        let (name, [height, width]) = (self.values.name(), self.shape);
        ensure!(
            height * width == self.values.len(),
            "{name} does not fill {height} by {width} pixels"
        );
        ensure!(
            height.min(width) >= MIN_SIDE,
            "{name} is {height} by {width} pixels, and must be at least {MIN_SIDE} by {MIN_SIDE}"
        );
        ensure!(self.values.levels() > 0, "{name} is empty: every pixel is masked or NaN");
        ensure!(!self.values.is_constant(), "{name} is constant, so there is nothing to align");
        Ok(())
    }

    /// The code of the pixel nearest to a point.
    fn nearest(&self, at: Point) -> u32 {
        let [row, column]: [f64; 2] = at.map(f64::round).into();
        let is_inside = |at: f64, axis: usize| (0.0..self.shape[axis] as f64).contains(&at);
        if is_inside(row, 0) && is_inside(column, 1) {
            self.values.codes()[row as usize * self.shape[1] + column as usize]
        } else {
            MISSING
        }
    }
}

fn shared_information(fixed: Pixels, moving: Pixels, motion: &Motion, seed: u64) -> Result<f64> {
    let [height, width] = fixed.shape;
    let mut pairs = Vec::new();
    for row in 0..height {
        for column in 0..width {
            let at = Point::new(row as f64, column as f64);
            let pair = [fixed.nearest(at), moving.nearest(motion.apply(at))];
            if !pair.contains(&MISSING) {
                pairs.push(pair);
            }
        }
    }
    let stride = pairs.len().div_ceil(REPORTED_PIXELS).max(1);
    let column = |side: usize| {
        Column::from_numbers("", pairs.iter().step_by(stride).map(|pair| pair[side].into()))
    };
    let settings = Settings { seed, ..Settings::default() };
    Ok(information::mutual(&[column(0)], &[column(1)], &[], &settings)?.information[0])
}
