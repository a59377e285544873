//! The shortlist of the global search: where the edges of two images line up, on a coarse grid.
//!
//! An edge's direction, taken modulo a half turn, is the same under any change of contrast. For one
//! angle and scale, Fourier transforms compare the directions at every shift at once, at the cost of
//! one or two graphs. The shortlist only says where to look: information decides.

use std::f64::consts::TAU;
use std::sync::Arc;

use nalgebra::Matrix2;
use rayon::prelude::*;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::image::{Image, Window};
use super::motion::{Motion, Nudge, Point, Transform, linear_part};
use super::raster::Raster;
use super::{Candidate, Pair};
use crate::task::checkpoint;

/// The smaller image spans as many cells in this range as the budget allows.
const CELLS: std::ops::RangeInclusive<usize> = 20..=96;
/// The grid's side, in cells, past which a very small image gets even fewer.
const MAX_GRID: f64 = 1024.0;
/// Along each axis, this share of the smaller image may hang over the edge of the larger.
const OVERHANG: f64 = 0.7;
/// The step between the logs of the scales tried.
const SCALE_STEP: f64 = 0.08;

/// The scales to try: a half to double, and on to the ratio of the images' sizes.
pub fn scales(pair: Pair) -> Vec<f64> {
    if matches!(pair.transform, Transform::Translation | Transform::Rigid) {
        return vec![1.0];
    }
    let ratio = (pair.moving.window.side() / pair.fixed.window.side()).ln();
    let is_wanted =
        |&log: &f64| log.abs() < 2f64.ln() + SCALE_STEP / 2.0 || (log - ratio).abs() < 0.3;
    (-150..=150).map(|step| f64::from(step) * SCALE_STEP).filter(is_wanted).map(f64::exp).collect()
}

/// The best few shifts at each angle, for one scale. Their scores are comparable between scales.
pub fn scan(pair: Pair, scale: f64) -> Vec<Candidate> {
    if pair.fixed.window.side() * scale <= pair.moving.window.side() {
        return scan_within(pair.fixed, pair.moving, scale, pair.transform);
    }
    let turn_round = |found: Candidate| Candidate {
        motion: found.motion.inverse(),
        cell: found.cell / scale,
        ..found
    };
    let found = scan_within(pair.moving, pair.fixed, scale.recip(), pair.transform);
    found.into_iter().map(turn_round).collect()
}

/// Motions from `small` to `large`, with cells in the pixels of `small`.
fn scan_within(small: &Image, large: &Image, scale: f64, transform: Transform) -> Vec<Candidate> {
    let plan = Plan::new(small.window, large.window.size() / scale, transform);
    let (pattern, scene) = (Edges::new(small, plan.cell), Edges::new(large, plan.cell * scale));
    let fourier = Fourier::new(plan.grid.map(fast_length));
    let mut spectra = [fourier.zeros(), fourier.zeros()];
    let (shape, width) = (scene.shape(), fourier.shape[1]);
    lay_out(&mut spectra, shape, width, |row, column| scene.cell(row, column));
    spectra.iter_mut().for_each(|grid| fourier.forward(grid, shape[0], &mut fourier.work()));

    let pose = |(grids, work): &mut ([Vec<Complex32>; 2], Work), nudge: &Nudge| {
        checkpoint();
        let linear = linear_part(nudge);
        let turn = Complex32::cis(2.0 * nudge[2] as f32);
        let (shape, back) = pattern.frame(linear);
        lay_out(grids, shape, width, |row, column| {
            turn * pattern.between(back.apply(Point::new(row as f64, column as f64)))
        });
        for (grid, spectrum) in grids.iter_mut().zip(&spectra) {
            fourier.forward(grid, shape[0], work);
            grid.iter_mut().zip(spectrum).for_each(|(own, other)| *own = own.conj() * other);
            fourier.inverse(grid, work);
        }
        let reach = |axis: usize| {
            let overhang = (OVERHANG * shape[axis] as f64) as isize;
            -overhang..scene.shape()[axis] as isize - shape[axis] as isize + overhang + 1
        };
        let candidate = |(score, offset): (f32, Point)| {
            let (from, to) = (pattern.pixel(back.shift), scene.pixel(offset));
            let motion = Motion::through(linear * scale, from, to);
            Candidate { motion, cell: plan.cell, score: score.into() }
        };
        peaks(grids, fourier.shape, [reach(0), reach(1)]).into_iter().map(candidate).collect()
    };
    let buffers = || ([fourier.zeros(), fourier.zeros()], fourier.work());
    let found: Vec<Vec<_>> = plan.poses.par_iter().map_init(buffers, pose).collect();
    found.concat()
}

/// How finely to scan at one scale.
struct Plan {
    cell: f64,
    poses: Vec<Nudge>,
    /// The least shape on which no shift in reach wraps round.
    grid: [usize; 2],
}

impl Plan {
    /// `large` is the larger window's size, in the pixels of the smaller.
    fn new(small: Window, large: Point, transform: Transform) -> Self {
        // Poses times cells.
        let budget = match transform {
            Transform::Translation | Transform::Rigid => 1_000_000,
            _ => 500_000,
        };
        let plan = |cells: usize| {
            let cell = (small.side() / cells as f64).max(large.max() / MAX_GRID).max(1.0);
            let (angles, span) = match transform {
                Transform::Translation => (1, small.size()),
                // Half a step moves the middle of a side by under a cell.
                _ => (
                    4 * (small.side() / cell / 2.0).ceil() as usize,
                    Point::repeat(small.size().norm()),
                ),
            };
            let pose = |at: usize| Nudge::ith(2, TAU * at as f64 / angles as f64);
            let grid = (large + OVERHANG * span).map(|length| (length / cell) as usize + 4).into();
            Self { cell, poses: (0..angles).map(pose).collect(), grid }
        };
        let is_cheap = |plan: &Self| plan.poses.len() * plan.grid[0] * plan.grid[1] <= budget;
        CELLS.rev().map(plan).find(is_cheap).unwrap_or_else(|| plan(*CELLS.start()))
    }
}

/// For each cell of an image's window, the direction of its edges as a complex number of twice the
/// angle, less the mean. It is short where the cell is flat or has no one direction, and 0 if missing.
struct Edges {
    parts: [Raster; 2],
    origin: Point,
    cell: f64,
}

impl Edges {
    fn new(image: &Image, cell: f64) -> Self {
        let shape: [usize; 2] = image.window.size().map(|side| (side / cell) as usize + 2).into();
        let origin =
            image.window.centre() - Point::from(shape.map(|n| (n - 1) as f64 / 2.0)) * cell;
        let level = image.level(cell / 2.0);
        let squares = |at: usize| {
            let centre = Point::new((at / shape[1]) as f64, (at % shape[1]) as f64);
            [[-0.25, -0.25], [-0.25, 0.25], [0.25, -0.25], [0.25, 0.25]].map(|quarter| {
                let slope = level.slope(origin + (centre + Point::from(quarter)) * cell);
                Complex32::new(slope.x as f32, slope.y as f32).powu(2)
            })
        };
        let squares: Vec<_> = (0..shape[0] * shape[1]).map(squares).collect();
        let length = |square: &Complex32| square.norm_sqr().sqrt();
        let slopes = squares.as_flattened().iter().map(|square| length(square).sqrt());
        let faint = (0.7 * mean(slopes)).powi(2).max(f32::MIN_POSITIVE);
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
            let hp = 0.7;
            Raster::from_fn(shape, |row, column| {
                let at = row * shape[1] + column;
                or_zero(raster.values[at] - hp * wide.values[at])
            })
        };
        Self { parts: [part(|z| z.re), part(|z| z.im)], origin, cell }
    }

    fn shape(&self) -> [usize; 2] {
        [self.parts[0].height, self.parts[0].width]
    }

    fn cell(&self, row: usize, column: usize) -> Complex32 {
        let [re, im] = self.parts.each_ref().map(|part| part.values[row * part.width + column]);
        Complex32::new(re, im)
    }

    #[inline]
    fn between(&self, at: Point) -> Complex32 {
        Complex32::new(or_zero(self.parts[0].value(at)), or_zero(self.parts[1].value(at)))
    }

    fn pixel(&self, cell: Point) -> Point {
        self.origin + cell * self.cell
    }

    /// The shape of a grid that holds these cells after `linear`, and the way back from it to them.
    fn frame(&self, linear: Matrix2<f64>) -> ([usize; 2], Motion) {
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

/// Puts directions in the top left of the first grid, and their squared lengths in the second.
fn lay_out(
    [directions, energies]: &mut [Vec<Complex32>; 2],
    shape: [usize; 2],
    width: usize,
    direction: impl Fn(usize, usize) -> Complex32,
) {
    directions.fill(Complex32::ZERO);
    energies.fill(Complex32::ZERO);
    let rows = directions.chunks_mut(width).zip(energies.chunks_mut(width)).take(shape[0]);
    for (row, (directions, energies)) in rows.enumerate() {
        for (column, (own, energy)) in
            directions.iter_mut().zip(energies).take(shape[1]).enumerate()
        {
            *own = direction(row, column);
            energy.re = own.norm_sqr();
        }
    }
}

/// The highest local peaks of the agreement, in units of its spread between unrelated edges. That
/// grows as the root of the overlap, so a sliver cannot win.
fn peaks(
    [agreement, variance]: &[Vec<Complex32>; 2],
    [height, width]: [usize; 2],
    [rows, columns]: [std::ops::Range<isize>; 2],
) -> Vec<(f32, Point)> {
    const PEAKS: usize = 6;
    let floor = 0.02
        * variance.iter().fold(f32::MIN_POSITIVE, |most, v| if v.re > most { v.re } else { most });
    // The transforms leave both sums too large by the number of cells.
    let unit = (agreement.len() as f32).sqrt().recip();
    let score = |at: usize| unit * agreement[at].re / (variance[at].re + floor).sqrt();
    let wrap = |offset: isize, len: usize| if offset < 0 { offset + len as isize } else { offset } as usize % len;
    let mut best = vec![(0.0, Point::zeros()); PEAKS];
    let wrapped: Vec<usize> = columns.clone().map(|column| wrap(column, width)).collect();
    for row in rows {
        let start = wrap(row, height) * width;
        for (column, at) in columns.clone().zip(&wrapped) {
            let own = score(start + at);
            if own > best[PEAKS - 1].0 {
                let beside = |cell: isize| {
                    score(
                        wrap(row + cell / 3 - 1, height) * width
                            + wrap(column + cell % 3 - 1, width),
                    )
                };
                if (0..9).all(|cell| beside(cell) <= own) {
                    best[PEAKS - 1] = (own, Point::new(row as f64, column as f64));
                    best.sort_by(|a, b| b.0.total_cmp(&a.0));
                }
            }
        }
    }
    best.retain(|peak| peak.0 > 0.0);
    best
}

/// The least multiple of 4 from `least` on that has no prime factor above 5.
fn fast_length(least: usize) -> usize {
    let is_smooth = |&len: &usize| 30u128.pow(16).is_multiple_of(len as u128);
    (least.next_multiple_of(4)..).step_by(4).find(is_smooth).unwrap_or(least)
}

/// The two-dimensional transform, unnormalized. Spectra are held transposed.
struct Fourier {
    shape: [usize; 2],
    forward: [Arc<dyn Fft<f32>>; 2],
    inverse: [Arc<dyn Fft<f32>>; 2],
}

struct Work {
    spare: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Fourier {
    fn new(shape: [usize; 2]) -> Self {
        let mut planner = FftPlanner::new();
        let forward = shape.map(|len| planner.plan_fft_forward(len));
        Self { shape, forward, inverse: shape.map(|len| planner.plan_fft_inverse(len)) }
    }

    fn zeros(&self) -> Vec<Complex32> {
        vec![Complex32::ZERO; self.shape[0] * self.shape[1]]
    }

    fn work(&self) -> Work {
        let needs =
            self.forward.iter().chain(&self.inverse).map(|fft| fft.get_inplace_scratch_len());
        Work { spare: self.zeros(), scratch: vec![Complex32::ZERO; needs.max().unwrap_or(0)] }
    }

    /// Only the first `rows` rows may hold anything but zeros.
    fn forward(&self, grid: &mut Vec<Complex32>, rows: usize, work: &mut Work) {
        let [height, width] = self.shape;
        self.forward[1]
            .process_with_scratch(&mut grid[..rows.min(height) * width], &mut work.scratch);
        transpose(grid, width, &mut work.spare);
        self.forward[0].process_with_scratch(grid, &mut work.scratch);
    }

    fn inverse(&self, grid: &mut Vec<Complex32>, work: &mut Work) {
        self.inverse[0].process_with_scratch(grid, &mut work.scratch);
        transpose(grid, self.shape[0], &mut work.spare);
        self.inverse[1].process_with_scratch(grid, &mut work.scratch);
    }
}

/// Transposes a grid whose sides are multiples of 4, four rows at a time.
fn transpose(grid: &mut Vec<Complex32>, width: usize, spare: &mut Vec<Complex32>) {
    let height = grid.len() / width;
    for (band, rows) in grid.chunks_exact(4 * width).enumerate() {
        for (column, out) in spare.chunks_exact_mut(height).enumerate() {
            out.as_chunks_mut::<4>().0[band] =
                std::array::from_fn(|row| rows[row * width + column]);
        }
    }
    std::mem::swap(grid, spare);
}
