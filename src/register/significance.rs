//! Whether a match is better than the best that chance would give.
//!
//! A search over many poses finds a good fit for a small region almost anywhere. So the winner is
//! tested against that null, with a Bonferroni correction for the size of the search.
//!
//! For n independent pairs of values, n I is the log-likelihood ratio of dependence to
//! independence, and the chance that it reaches t under the null is at most exp(-t). Among N poses
//! it is at most N exp(-t). A match is thus significant at the level α if
//!
//! ```text
//! n I > ln N + ln(1 / α)
//! ```
//!
//! - I counts only the information that is lost when one image is shifted by a cell. Any two smooth
//!   patches share the rest, whether or not they show the same thing.
//! - n is the effective sample size of the overlap, which allows for the correlation that blur and
//!   interpolation put between neighbours, and for the unequal weights of the points.
//! - N is the number of poses that differ from each other by a cell or more.
//!
//! Each of the three is an approximation, so α is nominal. `benches/accuracy/masks.py` measures the
//! rate of mistakes.

use super::affine::{Affine, Point, Transform, root, unit};
use super::pair::Pair;
use super::refine::{drops, mean};
use super::sample::Sample;
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::task::checkpoint;

/// The level α of the test.
const LEVEL: f64 = 0.05;
/// The statistic is averaged over up to this many samples, of up to this many points each.
const SAMPLES: usize = 8;
const POINTS: usize = 2000;

/// `cell` is the blur at which the images are compared.
pub fn is_significant<const D: usize>(
    pair: Pair<D>,
    pose: &Affine<D>,
    cell: f64,
    rng: &mut Stream,
) -> Result<bool> {
    let shifted = |by: Point<D>| Affine { shift: pose.apply(by * cell), ..*pose };
    let sides = (0..D).flat_map(|axis| [shifted(unit(axis)), shifted(-unit(axis))]);
    let poses: Vec<_> = std::iter::once(*pose).chain(sides).collect();
    // Sizes in the moving image are this many times those in the fixed one.
    let growth = pose.scale().powi(D as i32);
    let grains = [pair.fixed.level(cell).grain, pair.moving.level(cell * pose.scale()).grain];
    let grain = grains[0].max(grains[1] / growth);
    let cells = [pair.fixed.size, pair.moving.size / growth].map(|it| it / cell.powi(D as i32));
    let critical = log_poses::<D>(cells, pair.transform) - LEVEL.ln();

    let mut statistics = Vec::new();
    for _ in 0..SAMPLES {
        checkpoint();
        let Some(sample) = Sample::draw(pair, pose, cell, POINTS, rng) else { return Ok(false) };
        let Some(layers) = sample.information(pair, &poses)? else { return Ok(false) };
        statistics.push(sample.effective_size / grain * mean(&drops(&layers)));
        // Most matches pass by far, and need no second sample.
        if mean(&statistics) > 2.0 * critical {
            break;
        }
    }
    Ok(mean(&statistics) > critical)
}

/// ln N, for two images of so many cells. The smaller can be put on any cell of the larger. Each
/// further parameter moves its rim, and has about as many values as it has cells along a side.
fn log_poses<const D: usize>([first, second]: [f64; 2], transform: Transform) -> f64 {
    let side = root::<D>(first.min(second));
    first.max(second).ln() + (transform.freedom(D) - D) as f64 * side.ln()
}
