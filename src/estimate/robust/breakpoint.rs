//! Where the clean points end: the rule behind `keep="auto"`.
//!
//! The curve of length against k steepens on clean data too, as the tails thin out, and a cut at
//! its knee would take those tails off. So the rule looks for what clean tails do not have: an
//! empty gap, or a sharp rise in slope that then levels off, as on a floor of noise.

use rayon::prelude::*;

/// The least rise, in the log of the volume per point, beyond what the tail's own trend explains.
const LEAST_RISE: f64 = 0.5;
const STANDARD_ERRORS: f64 = 3.0;
const FEWEST_DROPPED: usize = 4;

/// How many points lie inside the first wide gap in their distances from the middle. That is a
/// majority, and all of them if there is no gap.
///
/// A gap as wide as the radius within it cuts off up to a tenth of the points. A larger group may
/// well be a second cluster, and must lie farther out: 20 radii for nearly half of the points.
pub fn inside_gap(squared_radii: &[f64]) -> usize {
    let (len, mut squared) = (squared_radii.len(), squared_radii.to_vec());
    squared.select_nth_unstable_by(len / 2, f64::total_cmp);
    squared[len / 2..].par_sort_unstable_by(f64::total_cmp);
    let is_gap = |&inside: &usize| {
        let beyond = 1.0 - inside as f64 / len as f64;
        let ratio = 1.0 + (80.0 * beyond * beyond).max(1.0);
        squared[inside] > ratio * ratio * squared[inside - 1]
    };
    (len / 2 + 1..len).find(is_gap).unwrap_or(len)
}

/// How many points come before the first floor of noise, or all of them if there is none.
/// `steps` is what each point adds to the length, and at most `most_dropped` may be cut off.
///
/// For a cut that drops j points, compare the mean log volume over three stretches: the j points
/// before the cut, the j / 2 after it, and the j / 4 after those. On any exponential or power tail
/// it rises equally from each to the next. On a floor, only the first rise is left.
pub fn before_floor(steps: &[f64], dim: usize, most_dropped: usize) -> usize {
    let ranks: Vec<usize> = (0..steps.len()).filter(|&rank| steps[rank] > 0.0).collect();
    let volumes: Vec<f64> = ranks.par_iter().map(|&rank| dim as f64 * steps[rank].ln()).collect();
    let len = volumes.len();
    let mut sums = vec![0.0; len + 1];
    (0..len).for_each(|at| sums[at + 1] = sums[at] + volumes[at]);
    let mean_between =
        |far: usize, near: usize| (sums[len - near] - sums[len - far]) / (far - near) as f64;
    let squares: f64 = volumes.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    let deviation = (squares / (2 * len) as f64).sqrt();

    let mut best: Option<(f64, usize)> = None;
    let mut dropped = len / 2;
    while dropped >= FEWEST_DROPPED {
        let before = mean_between(2 * dropped, dropped);
        let after = mean_between(dropped, dropped / 2);
        let later = mean_between(dropped / 2, dropped / 4);
        let rise = after - before;
        let noise = deviation * (13.0 / dropped as f64).sqrt();
        let kept = ranks[len - dropped];
        if rise - (later - after).max(0.0) > LEAST_RISE + STANDARD_ERRORS * noise {
            if steps.len() - kept <= most_dropped && best.is_none_or(|(most, _)| rise > most) {
                best = Some((rise, kept));
            }
        } else if best.is_some_and(|(_, kept)| 2 * dropped < steps.len() - kept) {
            break;
        }
        dropped -= 1 + dropped / 200;
    }
    best.map_or(steps.len(), |(_, kept)| kept)
}
