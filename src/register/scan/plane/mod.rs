//! The scan in the plane: for each turn, Fourier transforms correlate the directions of the edges,
//! as complex numbers, at every shift.

mod fourier;
mod plan;

use rayon::prelude::*;
use rustfft::num_complex::Complex32;

use self::fourier::{Fourier, Work};
use self::plan::Plan;
use super::edges::{EDGE_BYTES, Edges};
use crate::register::affine::{Affine, Increment, Linear, Point, linear_part};
use crate::register::grid::point;
use crate::register::pair::{Candidate, Effort, Pair};
use crate::register::window::Window;
use crate::runtime::error::Result;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;

/// The shifts kept for each pose.
const PEAKS: usize = 6;
/// The spread at any shift counts as if it had this share of the greatest variance too.
const VARIANCE_FLOOR: f32 = 0.02;

pub fn scan(pair: Pair<2>, scale: f64, effort: Effort) -> Result<Vec<Candidate<2>>> {
    let (small, large) = (pair.fixed, pair.moving);
    let plan = Plan::new(small, large.window.size() / scale, pair.transform, effort);
    let fourier = Fourier::new(plan.grid);
    // Two spectra, and three grids for each thread that takes a pose.
    let poses = plan.poses();
    let grids = 2 + 3 * rayon::current_num_threads().min(poses.len());
    let cell_bytes = EDGE_BYTES + grids * size_of::<Complex32>();
    pair.check_room(fourier.shape[0] * fourier.shape[1] * cell_bytes)?;
    let (pattern, scene) = (Edges::new(small, plan.cell), Edges::new(large, plan.cell * scale));
    let mut spectra = [fourier.zeros(), fourier.zeros()];
    let (shape, width) = (scene.shape(), fourier.shape[1]);
    lay_out(&mut spectra, shape, width, |index| {
        Complex32::new(scene.parts[0].at(index), scene.parts[1].at(index))
    });
    spectra.iter_mut().for_each(|grid| fourier.forward(grid, shape[0], &mut fourier.work()));

    let pose = |(grids, work): &mut ([Vec<Complex32>; 2], Work), increment: &Increment| {
        checkpoint();
        let linear = pair.upright * linear_part(increment);
        let turn = Complex32::cis(2.0 * (linear.m21 - linear.m12).atan2(linear.trace()) as f32);
        let (shape, back) = frame(pattern.shape(), linear);
        lay_out(grids, shape, width, |index| turn * direction(&pattern, back.apply(point(index))));
        for (grid, spectrum) in grids.iter_mut().zip(&spectra) {
            fourier.forward(grid, shape[0], work);
            grid.iter_mut().zip(spectrum).for_each(|(own, other)| *own = own.conj() * other);
            fourier.inverse(grid, work);
        }
        let reach = |axis: usize| {
            let overhang = (plan.overhang * shape[axis] as f64) as isize;
            -overhang..scene.shape()[axis] as isize - shape[axis] as isize + overhang + 1
        };
        let candidate = |(score, offset): (f32, Point<2>)| {
            let (from, to) = (pattern.place(back.shift), scene.place(offset));
            let pose = Affine::through(linear * scale, from, to);
            Candidate { pose, cell: plan.cell, score: score.into() }
        };
        peaks(grids, fourier.shape, [reach(0), reach(1)]).into_iter().map(candidate).collect()
    };
    let buffers = || ([fourier.zeros(), fourier.zeros()], fourier.work());
    let found: Vec<Vec<_>> = poses.par_iter().map_init(buffers, pose).collect();
    Ok(found.concat())
}

#[inline(always)]
fn direction(edges: &Edges<2>, index: Point<2>) -> Complex32 {
    let (re, im) = (&edges.parts[0], &edges.parts[1]);
    re.between(index).map_or(Complex32::ZERO, |at| Complex32::new(re.value(at), im.value(at)))
}

/// The shape of a grid that holds one of `shape` after `linear`, and the way back from it.
fn frame(shape: [usize; 2], linear: Linear<2>) -> ([usize; 2], Affine<2>) {
    let cells = Window { low: Point::zeros(), high: point(shape).add_scalar(-1.0) };
    let frame = Window::around(cells.corners().map(|corner| linear * corner));
    let shape = frame.size().map(|side| side as usize + 1).into();
    (shape, Affine { linear, shift: -frame.low }.inverse())
}

/// Puts directions in the top left of the first grid, and their squared lengths in the second.
fn lay_out(
    [directions, energies]: &mut [Vec<Complex32>; 2],
    shape: [usize; 2],
    width: usize,
    direction: impl Fn([usize; 2]) -> Complex32,
) {
    directions.fill(Complex32::ZERO);
    energies.fill(Complex32::ZERO);
    let rows = directions.chunks_mut(width).zip(energies.chunks_mut(width)).take(shape[0]);
    for (row, (directions, energies)) in rows.enumerate() {
        for (column, (own, energy)) in
            directions.iter_mut().zip(energies).take(shape[1]).enumerate()
        {
            *own = direction([row, column]);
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
) -> Vec<(f32, Point<2>)> {
    let floor = tuned!(VARIANCE_FLOOR) * variance.iter().map(|v| v.re).fold(1e-30, f32::max);
    // The transforms leave both sums too large by the number of cells.
    let unit = (agreement.len() as f32).sqrt().recip();
    let score = |at: usize| unit * agreement[at].re / (variance[at].re + floor).sqrt();
    let wrap = |offset: isize, len: usize| offset.rem_euclid(len as isize) as usize;
    let mut best = vec![(0.0, Point::<2>::zeros()); PEAKS];
    let wrapped: Vec<usize> = columns.clone().map(|column| wrap(column, width)).collect();
    for row in rows {
        let start = wrap(row, height) * width;
        for (column, at) in columns.clone().zip(&wrapped) {
            let own = score(start + at);
            if own > best[PEAKS - 1].0 {
                let beside = |cell: isize| {
                    let (row, column) = (row + cell / 3 - 1, column + cell % 3 - 1);
                    score(wrap(row, height) * width + wrap(column, width))
                };
                if (0..9).all(|cell| beside(cell) <= own) {
                    best[PEAKS - 1] = (own, [row as f64, column as f64].into());
                    best.sort_by(|a, b| b.0.total_cmp(&a.0));
                }
            }
        }
    }
    best.retain(|peak| peak.0 > 0.0);
    best
}
