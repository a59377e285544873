//! The shortlist of the global search: where the edges of two images line up, on a coarse grid.
//!
//! An edge's direction, taken modulo a half turn, is the same under any change of contrast. For
//! each turn and scale, the directions are compared at every shift at once: by Fourier transforms
//! in the [`plane`], and by sparse templates in [`space`], which has too many turns for those. The
//! shortlist only says where to look: information decides.

mod edges;
mod plane;
mod space;

use rayon::prelude::*;

use super::pair::{Candidate, Effort, Pair};
use crate::runtime::error::Result;
use crate::runtime::task::{advance, expect};

/// How to scan in `D` dimensions.
#[derive(Clone, Copy)]
pub struct Scan<const D: usize> {
    /// The best shifts at each turn, for a scale at which the fixed image is the smaller.
    at_scale: fn(Pair<D>, f64, Effort) -> Result<Vec<Candidate<D>>>,
    /// The step between the logs of the scales tried. Half of it moves an edge by about a cell.
    scale_step: f64,
}

pub const PLANE: Scan<2> = Scan { at_scale: plane::scan, scale_step: 0.08 };
pub const SPACE: Scan<3> = Scan { at_scale: space::scan, scale_step: 0.16 };

/// Likely poses, with scores that are comparable among them.
pub fn shortlist<const D: usize>(
    pair: Pair<D>,
    scan: Scan<D>,
    effort: Effort,
) -> Result<Vec<Candidate<D>>> {
    let scales = scales(pair, scan.scale_step);
    expect(scales.len());
    let at_scale = |&scale: &f64| {
        let reverse = |found: Candidate<D>| Candidate {
            pose: found.pose.inverse(),
            cell: found.cell / scale,
            ..found
        };
        let found = if pair.fixed.window.side() * scale <= pair.moving.window.side() {
            (scan.at_scale)(pair, scale, effort)?
        } else {
            let found = (scan.at_scale)(pair.reversed(), scale.recip(), effort)?;
            found.into_iter().map(reverse).collect()
        };
        advance(1);
        Ok(found)
    };
    Ok(scales.par_iter().map(at_scale).collect::<Result<Vec<_>>>()?.concat())
}

/// A half to double, and around the ratio of the images' sizes.
fn scales<const D: usize>(pair: Pair<D>, step: f64) -> Vec<f64> {
    if !pair.transform.scales() {
        return vec![1.0];
    }
    let ratio = (pair.moving.window.side() / pair.fixed.window.side()).ln();
    let is_wanted = |&log: &f64| log.abs() < 2f64.ln() + step / 2.0 || (log - ratio).abs() < 0.3;
    (-150..=150).map(|at| f64::from(at) * step).filter(is_wanted).map(f64::exp).collect()
}
