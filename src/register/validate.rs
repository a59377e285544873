//! Whether a pose can be relied on: leave-one-block-out cross-validation.
//!
//! A search returns some peak, whatever it is given, and a few pixels are enough to make one. So
//! the overlap is cut into blocks, and each says where its own information peaks, without regard to
//! the others. The pose is refitted with each block left out in turn. It holds if the refits agree
//! with it and with each other (the jackknife), and put the blocks that they left out where those
//! say.
//!
//! Each limit here trades right poses doubted for wrong ones trusted, which
//! `benches/accuracy/reliable.py` counts.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::affine::{Affine, Increment, Point, Transform, rates};
use super::pair::{Candidate, Pair};
use super::refine::{View, ascend, displacement, drops, mean, rise};
use super::sample::{Metric, Sample};
use super::significance::is_significant;
use super::window::Window;
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;

/// With fewer blocks the jackknife is too rough. With more, each has too little structure.
const BLOCKS: usize = 16;
/// The points of a block in one sample.
const POINTS: usize = 300;
/// How many samples to average, and the share of the limits that the errors may then use up. Most
/// poses pass on one sample. A faint match needs more.
const STAGES: [(usize, f64); 2] = [(1, 0.5), (8, 1.0)];
/// Errors count in tolerances. One is a pixel, or this share of a larger image's side.
const TOLERANCE: f64 = 1.0 / 512.0;
/// The limits on the [`Errors`], as the half-axes of an ellipsoid. A bias is corrected, so it may
/// be the largest.
const BIAS: f64 = 1.5;
const SPREAD: f64 = 0.55;
const HELD_OUT: f64 = 0.8;
/// The fit of a wider transform may differ from the pose by this much, beyond so many of its own
/// standard errors.
const MISFIT: f64 = 0.5;
const WIDER: [(Transform, f64); 3] =
    [(Transform::Rigid, 1.0), (Transform::Similarity, 1.0), (Transform::Affine, 1.5)];
/// The peak along the flattest direction has at least this share of the sharpest one's curvature.
/// Along stripes, noise alone gives up to about as much.
const FLATTEST: f64 = 0.12;
/// The middle of the subject may gain this many nats by a pose of its own.
const MIDDLE_GAIN: f64 = 0.1;

/// What a block says of one direction: it peaks `pull / curvature` tolerances along it.
struct Vote {
    /// How fast each entry of an increment moves the block that way.
    rates: Increment,
    curvature: f64,
    pull: f64,
}

/// Root mean square distances, in tolerances.
struct Errors {
    /// The mean of the refits.
    correction: Increment,
    /// How far that moves the smaller image.
    bias: f64,
    /// The jackknife's standard error of that.
    spread: f64,
    /// From where each block peaks to where the others put it, along one direction.
    held_out: f64,
}

/// The pose as the blocks correct it, or `None` if it does not hold.
pub fn validated<const D: usize>(
    pair: Pair<D>,
    &Candidate { pose, cell, .. }: &Candidate<D>,
    rng: &mut Stream,
) -> Result<Option<Affine<D>>> {
    let tolerance = pair.pixel(&pose).max(TOLERANCE * pair.side(&pose));
    let (cell, window) = (cell.max(tolerance), smaller_window(pair, &pose));
    if pair.transform.scales() && middle_gain(pair, &pose, cell, rng)? > tuned!(MIDDLE_GAIN) {
        return Ok(None);
    }
    let metric = displacement(window, window.centre()) / tolerance.powi(2);
    for (samples, share) in STAGES {
        let draws = (0..samples).map(|_| Sample::draw(pair, &pose, cell, BLOCKS * POINTS, rng));
        let Some(sample) = draws.flatten().reduce(Sample::joined) else { break };
        let mut blocks = vec![sample];
        while blocks.len() < BLOCKS {
            blocks = blocks.into_iter().flat_map(Sample::halves).collect();
        }
        let poll = |block: Sample<D>| votes(pair, &pose, &block, tolerance, window.centre());
        let votes: Vec<_> = blocks.into_par_iter().map(poll).collect::<Result<_>>()?;
        let errors = |transform: Transform| cross_validate(&votes, &metric, transform.freedom(D));
        let Some(Errors { correction, bias, spread, held_out }) = errors(pair.transform) else {
            continue;
        };
        let is_precise =
            (bias / tuned!(BIAS)).hypot(spread / tuned!(SPREAD)).hypot(held_out / tuned!(HELD_OUT))
                < share;
        // The fewer entries a wider map adds, the more surely it shows that they are needed.
        let mut wider = WIDER.into_iter().filter(|w| w.0.freedom(D) > pair.transform.freedom(D));
        let is_too_simple = wider.any(|(transform, margin)| {
            errors(transform).is_some_and(|wide| wide.bias - margin * wide.spread > tuned!(MISFIT))
        });
        if is_precise && !is_too_simple && flattest::<D>(&votes) > tuned!(FLATTEST) {
            if !is_significant(pair, &pose, cell, rng)? {
                break;
            }
            // Positive-part shrinkage, which leaves a pose alone if its bias may be noise.
            let gain = (1.0 - (spread / bias).powi(2)).max(0.0);
            return Ok(Some(pose.incremented(&(correction * gain), window.centre())));
        }
    }
    Ok(None)
}

/// The window of the smaller image, as it lies in the fixed one.
fn smaller_window<const D: usize>(pair: Pair<D>, pose: &Affine<D>) -> Window<D> {
    let moving = pair.moving_window(pose);
    if moving.side() < pair.fixed.window.side() { moving } else { pair.fixed.window }
}

/// What the middle of the subject gains, on fresh points, if the pose is refined on it alone.
///
/// With a scale to choose, one image's outline can lock onto an edge that runs beside the other's,
/// as a brain's does onto a skull. Nearly every block holds some of that outline, and agrees.
fn middle_gain<const D: usize>(
    pair: Pair<D>,
    pose: &Affine<D>,
    cell: f64,
    rng: &mut Stream,
) -> Result<f64> {
    let core = pair.fixed.core.within(pair.overlap(pose));
    // A box of 0.6 times the sides has its corners about on the ellipsoid that fills the core.
    let (pair, mut refit) = (Pair { focus: Some(core.widened(-0.2 * core.size())), ..pair }, *pose);
    for cell in [2.0 * cell, cell] {
        let view = View { cell, stride: cell, points: 1000 };
        refit = ascend(pair, refit, view, 4, rng)?.map_or(refit, |top| top.pose);
    }
    let Some(sample) = Sample::draw(pair, pose, cell, 3000, rng) else { return Ok(0.0) };
    // A sharp peak gains much from a slight move, which is no disagreement.
    if pair.gap(pose, &refit) < cell {
        return Ok(0.0);
    }
    Ok(sample.information(pair, &[refit, *pose])?.map_or(0.0, |layers| drops(&layers)[0]))
}

/// A vote for each principal direction of the block's edges, or none if it has too few points.
fn votes<const D: usize>(
    pair: Pair<D>,
    pose: &Affine<D>,
    block: &Sample<D>,
    tolerance: f64,
    pivot: Point<D>,
) -> Result<Vec<Vote>> {
    let centre = block.centre();
    let normals = corner(&block.metric(centre, D), D).symmetric_eigen().eigenvectors;
    let axes: [Point<D>; D] = std::array::from_fn(|at| normals.fixed_view::<D, 1>(0, at).into());
    let shifted = |by: Point<D>| Affine { shift: pose.apply(by * block.cell), ..*pose };
    let sides = axes.iter().flat_map(|&axis| [shifted(axis), shifted(-axis)]);
    let poses: Vec<_> = std::iter::once(*pose).chain(sides).collect();
    let mut readings = Vec::new();
    for part in block.dealt(block.sites.len().div_ceil(2 * POINTS)) {
        checkpoint();
        readings.extend(part.information(pair, &poses)?.map(|layers| drops(&layers)));
    }
    let vote = |(number, &axis): (usize, &Point<D>)| {
        let total =
            |side: usize| readings.iter().map(|drops| drops[2 * number + side]).sum::<f64>();
        let drops = [0, 1].map(|side| total(side) / readings.len() as f64);
        // The parabola of refinement, scaled so that the sharpest block does not outvote the rest.
        let rises = drops.map(|drop| rise(drop) / (1.0 + rise(mean(&drops).max(0.0))));
        Vote {
            rates: rates(centre - pivot, axis) / tolerance,
            curvature: mean(&rises),
            pull: (rises[1] - rises[0]) / 4.0 * block.cell / tolerance,
        }
    };
    Ok(axes.iter().enumerate().filter(|_| !readings.is_empty()).map(vote).collect())
}

/// Weighted least squares in the first `freedom` entries of an increment, without each block in
/// turn. `metric` gives an increment's mean square displacement. `None` if some block's absence
/// leaves an entry without a peak.
fn cross_validate(blocks: &[Vec<Vote>], metric: &Metric, freedom: usize) -> Option<Errors> {
    let refit = |left_out: usize| {
        let others = blocks.iter().enumerate().filter(|&(at, _)| at != left_out);
        let others = others.flat_map(|(_, votes)| votes);
        let pull: Increment = others.clone().map(|vote| vote.rates * vote.pull).sum();
        let factors = corner(&hessian(others), freedom).cholesky()?;
        let solution = factors.solve(&DVector::from(pull.rows(0, freedom)));
        Some(Increment::from_fn(|at, _| solution.get(at).copied().unwrap_or(0.0)))
    };
    let refits: Vec<Increment> = (0..blocks.len()).map(refit).collect::<Option<_>>()?;
    let count = refits.len() as f64;
    let correction = refits.iter().sum::<Increment>() / count;
    let square = |increment: Increment| increment.dot(&(metric * increment));
    let scatter: f64 = refits.iter().map(|refit| square(refit - correction)).sum();
    let (mut misfit, mut weight) = (0.0, 0.0);
    for (votes, refit) in blocks.iter().zip(&refits) {
        for Vote { rates, curvature, pull } in votes {
            misfit += (pull - curvature * rates.dot(refit)).powi(2);
            weight += curvature * curvature;
        }
    }
    Some(Errors {
        correction,
        bias: square(correction).sqrt(),
        spread: (scatter * (count - 1.0) / count).sqrt(),
        held_out: (misfit / weight).sqrt(),
    })
}

/// The least curvature under a shift in any direction, as a share of the greatest.
fn flattest<const D: usize>(blocks: &[Vec<Vote>]) -> f64 {
    let curvatures = corner(&hessian(blocks.iter().flatten()), D).symmetric_eigenvalues();
    curvatures.min() / curvatures.max()
}

fn hessian<'a>(votes: impl Iterator<Item = &'a Vote>) -> Metric {
    votes.map(|vote| vote.rates * (vote.rates.transpose() * vote.curvature)).sum()
}

fn corner(form: &Metric, size: usize) -> DMatrix<f64> {
    form.view((0, 0), (size, size)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Blocks of equal weight, which peak at these places along the first axis.
    fn errors(peaks: &[f64]) -> Option<Errors> {
        let vote =
            |&at: &f64| Vote { rates: Increment::ith(0, 1.0), curvature: 0.5, pull: 0.5 * at };
        let blocks: Vec<_> = peaks.iter().map(|at| vec![vote(at)]).collect();
        cross_validate(&blocks, &Metric::identity(), 1)
    }

    /// The jackknife of a mean is s / √n, and a value is n / (n - 1) times as far from the mean of
    /// the others as from that of all.
    #[test]
    fn a_shift_has_the_textbook_errors_of_a_mean() {
        let Errors { correction, bias, spread, held_out } = errors(&[1.0, 2.0, 3.0, 6.0]).unwrap();
        let expected = [3.0, 3.0, (14f64 / 3.0 / 4.0).sqrt(), 4.0 / 3.0 * (14f64 / 4.0).sqrt()];
        for (found, expected) in [correction[0], bias, spread, held_out].into_iter().zip(expected) {
            assert!((found - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn one_block_alone_proves_nothing() {
        assert!(errors(&[0.0]).is_none());
    }
}
