//! The scan in space: template matching on precomputed responses.
//!
//! The smaller volume becomes a few hundred edge points, each with its direction. The larger has a
//! map, a byte to a cell, of how well it agrees with each of 27 directions. Under one turn, a point
//! picks a map and an offset into it, and the agreement at every shift is a sum of runs of bytes.

mod responses;
mod rotations;

use nalgebra::Vector3;
use rayon::prelude::*;

use self::responses::{Responses, directions, response};
use super::edges::{EDGE_BYTES, Edges};
use crate::register::affine::{Affine, Linear, Point, Transform, strain};
use crate::register::grid::{indices, point};
use crate::register::pair::{Candidate, Effort, Pair};
use crate::register::window::Window;
use crate::runtime::error::Result;
use crate::runtime::task::checkpoint;

/// What a scan spends. Each number trades time for the odds that the true pose makes the shortlist.
struct Plan {
    /// The smaller volume's side spans this many cells, if the larger then has few enough.
    cells: f64,
    most_cells: f64,
    turns: usize,
    /// A multiple of 32, and at most 2,048, so that the sum of their responses fits in 16 bits.
    points: usize,
    /// The shifts kept for each turn.
    peaks: usize,
    /// How far the smaller volume's middle may lie outside the larger's core, in its own radii.
    overhang: f64,
}

impl Plan {
    fn new(transform: Transform, effort: Effort) -> Self {
        let quick = Self {
            cells: 20.0,
            most_cells: 3e4,
            turns: 2000,
            points: 256,
            peaks: 1,
            overhang: 0.0,
        };
        let thorough = Self { most_cells: 1e5, turns: 5000, overhang: 0.6, ..quick };
        match (transform, effort) {
            (Transform::Translation, _) => {
                Self { cells: 40.0, most_cells: 1e6, turns: 1, points: 2048, peaks: 64, ..thorough }
            }
            (_, Effort::Quick) => quick,
            (Transform::Rigid, Effort::Thorough) => thorough,
            // There are a dozen scales to scan.
            (_, Effort::Thorough) => Self { turns: quick.turns, ..thorough },
        }
    }
}

/// A point on an edge, in cells from the middle of them all.
struct EdgePoint {
    arm: Point<3>,
    normal: Point<3>,
}

pub fn scan(pair: Pair<3>, scale: f64, effort: Effort) -> Result<Vec<Candidate<3>>> {
    let (small, large, plan) = (pair.fixed, pair.moving, Plan::new(pair.transform, effort));
    let mut cell = (small.window.side() / plan.cells).max(small.pixel);
    let count = |window: Window<3>, cell: f64| (window.size() / cell).add_scalar(2.0).product();
    let diagonal = Window { low: Point::zeros(), high: Point::repeat(small.core.size().max()) };
    while count(large.window, cell * scale).max(count(diagonal, cell)) > plan.most_cells {
        cell *= 1.02;
    }
    let cells = count(small.window, cell) + count(large.window, cell * scale);
    pair.check_room(cells as usize * EDGE_BYTES)?;
    let (pattern, scene) = (Edges::new(small, cell), Edges::new(large, cell * scale));
    let Some((middle, points)) = template(&pattern, plan.points) else { return Ok(Vec::new()) };
    let radius = points.iter().map(|point| point.arm.norm()).fold(0.0, f64::max);
    let in_cells = |place: Point<3>| (place - scene.place(Point::zeros())) / (cell * scale);
    let middles = Window { low: in_cells(large.core.low), high: in_cells(large.core.high) };
    let responses = Responses::new(
        &scene,
        middles.widened(Point::repeat(plan.overhang * radius / 2.0)),
        radius,
        |bytes| pair.check_room(bytes),
    )?;

    let at_turn = |turn: &Linear<3>| {
        checkpoint();
        let linear = pair.upright * turn;
        let turned = points.iter().map(|point| (linear * point.arm, linear * point.normal));
        let candidate = |(score, to): (f64, Point<3>)| {
            let pose = Affine::through(linear * scale, pattern.place(middle), scene.place(to));
            Candidate { pose, cell, score }
        };
        responses.peaks(turned, plan.peaks).into_iter().map(candidate).collect()
    };
    let turns = rotations::spread(plan.turns);
    Ok(turns.par_iter().map(at_turn).collect::<Vec<Vec<_>>>().concat())
}

/// A systematic sample of `count` cells, each with odds as the squared strength of its edge,
/// and their middle. `None` if there are no edges.
fn template(edges: &Edges<3>, count: usize) -> Option<(Point<3>, Vec<EdgePoint>)> {
    let tensor = |index| std::array::from_fn(|part| edges.parts[part].at(index));
    let directions = directions();
    let strength = |index| {
        let best = directions.iter().map(|d| response(tensor(index), d)).fold(0.0, f32::max);
        f64::from(best).powi(2)
    };
    let strengths: Vec<f64> = indices(edges.shape()).map(strength).collect();
    let total: f64 = strengths.iter().sum();
    if total <= 0.0 {
        return None;
    }
    let (mut points, mut due) = (Vec::with_capacity(count), 0.5);
    for (index, strength) in indices(edges.shape()).zip(strengths) {
        due += count as f64 * strength / total;
        while due >= 1.0 {
            due -= 1.0;
            let axes = strain(tensor(index).map(f64::from)).symmetric_eigen();
            let normal = axes.eigenvectors.column(axes.eigenvalues.imax()).into();
            points.push(EdgePoint { arm: point(index), normal });
        }
    }
    // A whole cell, so that with no turn the points fall on the cells of the other volume.
    let middle =
        (points.iter().map(|p| p.arm).sum::<Vector3<f64>>() / count as f64).map(f64::round);
    points.iter_mut().for_each(|point| point.arm -= middle);
    Some((middle, points))
}
