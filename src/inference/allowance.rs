//! The allowance for residual confounding in the conditional test: how much the residuals of x and
//! y may correlate only because the models have not fully learned the condition.
//!
//! That is the covariance of the two models' errors, which can't be observed. It is estimated from
//! two things that can. One is the covariance of the changes in the two fits, from half of the rows
//! to all, since errors that are alike shrink alike. The other is the correlation r between the
//! nonlinear parts of the two fits, since a model misses a share of each curve. The fine detail of
//! two curves agrees less than their outline does, so that counts as r³. The allowance is near 0
//! where the fits have converged, and where they are unrelated.

use super::blocks::Blocks;
use crate::learn::{Adjusted, Conditioned};
use crate::runtime::tuning::tuned;
use crate::stats::linear::{difference, dot, standardized};

/// The covariance of the errors, over that of the moves.
const MOVES: f64 = 2.5;
/// What a fit misses of a curve has at most so many times the variance of what it has found.
const HIDDEN: f64 = 4.5;
/// The share of the trends' allowance that their bends and products get.
const SPILL: f64 = 0.3;
/// The variance of the estimate where nothing is confounded, times the rows.
const NOISE: f64 = 0.55;
/// So many parts of a side are compared with the other's.
const MAX_PARTS: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub struct Allowance {
    /// The correlation between the trends' errors.
    trends: f64,
    /// Whether its sign holds for the test's trends, as it does if each side has one.
    is_signed: bool,
    /// Of a condition that fixes both sides, whose residuals are then functions of it, and so may
    /// agree in any way.
    fixed: f64,
    noise: f64,
}

/// What is seen of one part's error.
struct Signs {
    moved: Vec<f32>,
    curve: Vec<f32>,
    /// The shares of the residuals' variance that may be the rest of that curve, and any error.
    missed: f64,
    unlearned: f64,
}

impl Allowance {
    pub fn new(conditioned: &Conditioned, blocks: &Blocks) -> Self {
        let n = blocks.len() as f64;
        let signs = |own: &Adjusted, part: usize| {
            let [now, earlier] = own.models.each_ref().map(|model| {
                standardized(blocks.known.residuals(blocks.centred(&model.residuals[part].trend())))
            });
            let curve = conditioned.condition.curve(&own.models[0].residuals[part]);
            // A score of s nats means a location with exp(2 s) - 1 times the variance of the noise.
            let found =
                dot(&curve, &curve) / n * (2.0 * own.models[0].smooth_score.max(0.0)).exp_m1();
            let missed = own.unlearned_curve.min(tuned!(HIDDEN) * found);
            let curve = standardized(curve);
            Signs { moved: difference(&earlier, &now), curve, missed, unlearned: own.unlearned }
        };
        let [x, y] = conditioned.sides.each_ref().map(|side| {
            let parts = side.iter().flat_map(|own| (0..own.parts()).map(move |part| (own, part)));
            Vec::from_iter(parts.take(MAX_PARTS).map(|(own, part)| signs(own, part)))
        });
        let shared = |(a, b): (&Signs, &Signs)| {
            let size = (a.missed * b.missed).sqrt().min(2.0);
            let alike = dot(&a.curve, &b.curve) / n;
            size * alike.powi(3) + tuned!(MOVES) * dot(&a.moved, &b.moved) / n
        };
        let all = x.iter().flat_map(|a| y.iter().map(move |b| (a, b))).map(shared);
        let worst = |side: &[Signs]| side.iter().map(|own| own.unlearned).fold(0.0, f64::max);
        Self {
            trends: all.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0),
            is_signed: x.len() * y.len() == 1,
            fixed: (worst(&x).min(1.0) * worst(&y).min(1.0)).powi(2),
            noise: tuned!(NOISE) / n,
        }
    }

    /// As a correlation, for functions of these grades whose own correlation has this sign.
    pub fn of(&self, grades: [usize; 2], sign: f64) -> f64 {
        let (size, spill) = (self.trends.abs(), tuned!(SPILL));
        let share = match grades {
            [0, 0] if self.is_signed && self.trends * sign < 0.0 => 0.0,
            [0, 0] => size,
            // Gaussian errors that correlate by r have squares that correlate by r².
            [1 | 2, 1 | 2] => spill * size + size * size,
            _ => spill * size,
        };
        // The non-negative garrote (Breiman, 1995) takes off what noise alone would give.
        ((share - self.noise / share.max(1e-30)).max(0.0) + self.fixed).copysign(sign)
    }
}
