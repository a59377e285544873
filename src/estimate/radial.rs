//! Radial Gaussianization (Lyu and Simoncelli, 2009): each point of a whitened cloud moves along
//! its ray, until the radii are those of a Gaussian.
//!
//! In many dimensions, the points nearest the centre are everyone's neighbours. Where columns swell
//! together, as returns do, there are more such hubs than in a null, and edges read far too much
//! dependence. The move takes them away. It loses nothing, since its Jacobian is known: a squared
//! radius s that becomes g(s) grows volumes by (g / s)^(d / 2) d ln g / d ln s.
//!
//! Normal scores press such a cloud's tails towards a cube, whose corners a graph would miss. So
//! they are first given the margins that a round cloud with the same radii would have. That changes
//! the radii, so it is repeated while the likelihood rises.

use std::f64::consts::SQRT_2;

use statrs::function::erf::{erfc, erfc_inv};

use super::Order;
use super::spacings::windows;
use crate::data::{NormalScores, Points};
use crate::runtime::random::some_rows;
use crate::runtime::sort::sort_by;
use crate::stats::whiten::square;

/// In fewer dimensions, hubs move a total by less than its noise. The tabulated nulls depend on it.
pub const FROM_DIM: usize = 8;
/// These bound the effort. Any margin is an exact change of variables.
const MAX_STEPS: usize = 24;
const SCALES: usize = 64;
const KNOTS: usize = 128;
const SEARCHED_ROWS: usize = 1024;

/// A cloud after a change of variables.
pub struct Moved {
    pub points: Points,
    /// The log of the factor by which volumes grew at each point.
    pub log_growths: Vec<f64>,
}

impl Moved {
    /// The radii are Gaussian whatever the move, so this is the log-likelihood but for a constant.
    pub fn mean_log_growth(&self) -> f64 {
        self.log_growths.iter().sum::<f64>() / self.points.len() as f64
    }
}

/// Normal scores, with their tails stretched, then under the linear map `whiten`, and then with
/// Gaussian radii. The growth leaves out that of the linear map.
pub fn rounded(scores: &Points, whiten: impl Fn(&Points) -> Points) -> Moved {
    let sample = scores.select(&some_rows(scores.len(), SEARCHED_ROWS, 0));
    let (mut best, mut white) = (None, whiten(&sample));
    let mut likelihood = gaussianize(&white).mean_log_growth();
    for _ in 0..MAX_STEPS {
        let margin = Margin::of_round(&white);
        let (next, moved) = margin.apply(&sample, &whiten);
        if moved.mean_log_growth() <= likelihood {
            break;
        }
        (best, white, likelihood) = (Some(margin), next, moved.mean_log_growth());
    }
    best.map_or_else(|| gaussianize(&whiten(scores)), |margin| margin.apply(scores, &whiten).1)
}

/// An odd, rising map of normal scores, which is straight between knots.
struct Margin {
    /// From 0 up: a score, its image, and the slope from there on.
    knots: Vec<[f64; 3]>,
}

impl Margin {
    /// To the quantiles of a mixture of Gaussians, whose scales are those of these points.
    fn of_round(white: &Points) -> Self {
        let scale = |row: &[f64]| (square(row) / white.dim() as f64).sqrt().max(1e-6);
        let mut all = Vec::from_iter(white.rows().map(scale));
        sort_by(&mut all, &f64::total_cmp);
        let scales: [f64; SCALES] =
            std::array::from_fn(|at| all[(2 * at + 1) * all.len() / (2 * SCALES)]);
        // Even steps within the least scale, and then even ratios, to far out in the greatest.
        let step = (5.0 * scales[SCALES - 1] / scales[0]).asinh() / KNOTS as f64;
        let knot = |at: usize| {
            let image = scales[0] * (step * at as f64).sinh();
            let tails: f64 = scales.iter().map(|scale| erfc(image / scale / SQRT_2)).sum();
            [SQRT_2 * erfc_inv(tails / SCALES as f64), image]
        };
        let points = Vec::from_iter((0..=KNOTS).map(knot));
        let line = |ends: &[[f64; 2]]| {
            let ([score, image], [next, its_image]) = (ends[0], ends[1]);
            [score, image, (its_image - image) / (next - score)]
        };
        Self { knots: points.windows(2).map(line).collect() }
    }

    /// The whitened images, and those with Gaussian radii.
    fn apply(&self, scores: &Points, whiten: impl Fn(&Points) -> Points) -> (Points, Moved) {
        let knot = |z: f64| self.knots[self.knots[1..].partition_point(|knot| knot[0] < z.abs())];
        let white = whiten(&Points::par_from_fn(scores.len(), scores.dim(), |row, axis| {
            let z = scores.row(row)[axis];
            let [score, image, slope] = knot(z);
            (image + slope * (z.abs() - score)).copysign(z)
        }));
        let mut moved = gaussianize(&white);
        for (growth, row) in moved.log_growths.iter_mut().zip(scores.rows()) {
            *growth += row.iter().map(|&z| knot(z)[2].ln()).sum::<f64>();
        }
        (white, moved)
    }
}

fn gaussianize(white: &Points) -> Moved {
    let (n, dim) = (white.len(), white.dim());
    let log_square = |row: &[f64]| square(row).max(1e-12).ln();
    let mut sorted: Vec<(f64, usize)> = white.rows().map(log_square).zip(0..).collect();
    sort_by(&mut sorted, &|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    // Chi-square's quantiles, after Wilson and Hilferty (1931).
    let spread = (2.0 / (9.0 * dim as f64)).sqrt();
    let quantile = |&z: &f32| (dim as f64).ln() + 3.0 * (spread * (f64::from(z) - spread)).ln_1p();
    let wanted: Vec<f64> = NormalScores::new(n).by_rank.iter().map(quantile).collect();
    let (mut scales, mut log_growths) = (vec![0.0; n], vec![0.0; n]);
    for (rank, window) in windows(n, &Order::shannon()).enumerate() {
        let slope = window.map_or(1.0, |(low, high)| {
            (wanted[high] - wanted[low]) / (sorted[high].0 - sorted[low].0).max(1e-12)
        });
        let (own, row) = sorted[rank];
        let log_scale = (wanted[rank] - own) / 2.0;
        (scales[row], log_growths[row]) = (log_scale.exp(), dim as f64 * log_scale + slope.ln());
    }
    let points = Points::par_from_fn(n, dim, |row, axis| white.row(row)[axis] * scales[row]);
    Moved { points, log_growths }
}

#[cfg(test)]
mod tests {
    use statrs::function::gamma::{digamma, ln_gamma};

    use super::*;
    use crate::data::gaussians::assert_near;
    use crate::estimate::null::normal_points;
    use crate::runtime::random::stream;

    #[test]
    fn volumes_grow_by_the_difference_of_the_entropies() {
        let (n, dim, freedom) = (4000, 12, 4);
        let z = normal_points(n, dim + freedom, &mut stream(&[]));
        let (d, v) = (dim as f64, freedom as f64);
        let scale = |row| (v / square(&z.row(row)[dim..])).sqrt();
        let student = Points::from_fn(n, dim, |row, axis| z.row(row)[axis] * scale(row));
        let (half, whole) = (v / 2.0, (v + d) / 2.0);
        let excess = d / 2.0 * (half.ln() - 1.0) + ln_gamma(half) - ln_gamma(whole)
            + whole * (digamma(whole) - digamma(half));
        // A point's log growth is about d / 2 times the log of a chi-square, which varies by 0.8.
        assert_near(gaussianize(&student).mean_log_growth(), -excess, 0.8 * d / 2.0, n);
    }
}
