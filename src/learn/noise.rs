//! The distribution of a target around its predicted location: first the size of the errors, and
//! then their shape.
//!
//! Each step is an increasing map of a row's interval, which leaves it nearer to standard normal.
//! The model's probability of the row is then the normal probability of what the interval has
//! become. These steps have few parameters, which are fitted on all the rows and counted, so that
//! Akaike's penalty can stand in for holding rows out.

use std::f64::consts::FRAC_PI_2;

use nalgebra::{DMatrix, DVector};

use super::folds::Folds;
use super::problem::EVIDENCE;
use super::target::Target;
use crate::runtime::logarithm::exp;
use crate::runtime::simd::vectorized;
use crate::runtime::task::checkpoint;
use crate::stats::linear::{add_scaled, difference, product};
use crate::stats::normal::{Intervals, LEAST_WIDTH, Truncated, quantile};

/// The numbers of straight pieces that are tried for the shape, each of at least so many rows.
const PIECES: [usize; 4] = [4, 8, 16, 32];
const ROWS_A_PIECE: usize = 12;
/// The shape is read off so many rows at most, which leaves an error of a thousandth of a nat.
const MAX_ROWS: usize = 1 << 14;

/// A target's errors, on the scale on which the model takes them to be standard normal.
#[derive(Debug, Clone)]
pub struct Errors {
    pub bounds: Intervals,
    pub log_masses: Vec<f32>,
    /// Their weighted sum.
    pub nats: f64,
    /// How many were fitted, each times the design effect of the rows.
    pub parameters: f64,
    /// The standard deviation of the typical row's error, before its shape was taken out.
    pub size: f32,
}

impl Errors {
    fn new(folds: &Folds, bounds: Intervals, parameters: f64, size: f32) -> Self {
        let log_masses = bounds.log_masses();
        Self { nats: folds.sum(&log_masses), log_masses, bounds, parameters, size }
    }

    /// By how many nats they beat the target's own distribution, less Akaike's penalty.
    pub fn worth(&self, folds: &Folds, target: &Target) -> f64 {
        self.nats - folds.sum(&target.reference) - self.parameters
    }

    /// Each row's score, less its share of what fitting the parameters gains by chance.
    pub fn scores(&self, folds: &Folds, target: &Target) -> Vec<f32> {
        let luck = (self.parameters / 2.0 / folds.size()) as f32;
        self.log_masses
            .iter()
            .zip(&target.reference)
            .map(|(own, plain)| own - plain - luck)
            .collect()
    }

    /// Gaussian errors, whose mean is a line in `location`, and the log of whose standard deviation
    /// is linear in the standardized `spreads`. All is fitted by maximum likelihood.
    pub fn gaussian(
        folds: &Folds,
        target: &Target,
        location: &[f32],
        spreads: &[Vec<f32>],
    ) -> Self {
        let (n, errors) = (folds.len(), difference(&target.centres, location));
        let size =
            (folds.dot(&errors, &errors) / folds.size()).sqrt().max((LEAST_WIDTH / 4.0).into());
        let size = if target.is_coarse { size.max(0.1) } else { size };
        let effect = folds.design_effect(&errors);
        let ones = vec![1.0; n];
        let terms = [
            vec![&ones[..], location],
            [&ones].into_iter().chain(spreads).map(|s| &s[..]).collect(),
        ];
        let at = |weights: &DVector<f64>| {
            let mut weights = weights.iter();
            let [centres, mut factors] = terms.each_ref().map(|terms| {
                let mut sum = vec![0.0; n];
                terms
                    .iter()
                    .zip(&mut weights)
                    .for_each(|(t, &w)| add_scaled(&mut sum, w as f32, t));
                sum
            });
            let middle = size.ln() as f32;
            vectorized(
                #[inline(always)]
                || factors.iter_mut().for_each(|log| *log = exp(-middle - log.clamp(-5.0, 5.0))),
            );
            (target.bounds.standardized(&centres, &factors), factors)
        };
        let mut weights = DVector::from_fn(3 + spreads.len(), |at, _| f64::from(at == 1));
        let (bounds, mut factors) = at(&weights);
        let mut best = Self::new(folds, bounds, 0.0, size as f32);
        if !target.is_coarse && spreads.is_empty() {
            return best;
        }
        // Levenberg and Marquardt's method: Newton's, with shorter steps after each that fails.
        let (mut damping, mut system) = (1e-3, newton(folds, &best.bounds, &factors, &terms));
        for _ in 0..20 {
            checkpoint();
            let (slopes, curvatures) = &system;
            let extra = curvatures.diagonal().map(|own| damping * (own.abs() + 1e-3));
            let root = (curvatures + DMatrix::from_diagonal(&extra)).cholesky();
            let step = root.map(|root| root.solve(slopes));
            if step.as_ref().is_some_and(|step| step.dot(slopes) < 0.2) {
                break;
            }
            let tried = step.map(|step| &weights + step).map(|moved| {
                let (bounds, factors) = at(&moved);
                let size = (size * moved[2].clamp(-5.0, 5.0).exp()) as f32;
                (Self::new(folds, bounds, 0.0, size), moved, factors)
            });
            if let Some(better) = tried.filter(|tried| tried.0.nats > best.nats) {
                (best, weights, factors) = better;
                (damping, system) = (damping / 5.0, newton(folds, &best.bounds, &factors, &terms));
            } else {
                damping = (8.0 * damping).max(0.1);
            }
        }
        Self { parameters: effect * spreads.len() as f64, ..best }
    }

    /// The same errors under the broken line that takes their quantiles to a normal's, if that is
    /// worth its parameters. `uniforms` choose a point in each interval.
    pub fn shaped(self, folds: &Folds, uniforms: &[f32]) -> Self {
        let points = self.bounds.draws(uniforms);
        if look_normal(folds, &points) {
            return self;
        }
        let effect =
            folds.design_effect(&points.iter().map(|point| point.abs()).collect::<Vec<_>>());
        let weighted = points.into_iter().zip(folds.weighted(vec![1.0; folds.len()], 0));
        let mut sorted: Vec<_> = weighted.step_by(folds.len().div_ceil(MAX_ROWS)).collect();
        sorted.sort_unstable_by_key(|&(point, _)| crate::data::float_key(point.into()));
        let mut total = 0.0;
        for (_, weight) in &mut sorted {
            total += std::mem::replace(weight, total + *weight / 2.0);
        }
        let with = |pieces: usize| {
            // Equal steps of the angle put more knots in the tails than equal shares would.
            let share = |at: usize| (FRAC_PI_2 * at as f64 / pieces as f64).sin().powi(2) as f32;
            let knot = |at: usize| {
                let place = sorted.partition_point(|point| point.1 < share(at) * total);
                let (point, below) = sorted[place.min(sorted.len() - 1)];
                [point, quantile(below / total)]
            };
            let mut knots: Vec<_> = (0..=pieces).map(knot).collect();
            knots.dedup_by(|next, kept| next[0] - kept[0] < 1e-4);
            let [low, high] =
                [&self.bounds.low, &self.bounds.high].map(|ends| broken(ends, &knots));
            let parameters = self.parameters + effect * (pieces - 1) as f64;
            Self::new(folds, Intervals { low, high }, parameters, self.size)
        };
        let worth = |errors: &Self| errors.nats - errors.parameters;
        let tries =
            PIECES.into_iter().filter(|pieces| pieces * ROWS_A_PIECE <= folds.len()).map(with);
        let best = tries.max_by(|a, b| worth(a).total_cmp(&worth(b)));
        best.filter(|best| worth(best) > worth(&self) + EVIDENCE / 2.0).unwrap_or(self)
    }
}

/// Whether Neyman's smooth test finds too little in these points to be worth a shape. It looks at
/// the Hermite polynomials of degrees 3 to 6, which follow skew, tails and lumps.
fn look_normal(folds: &Folds, points: &[f32]) -> bool {
    let (mut last, mut own) = (points.to_vec(), Vec::from_iter(points.iter().map(|p| p * p - 1.0)));
    let (mut squares, mut variance) = (0.0, 2.0 * folds.size());
    for degree in 3..=6u8 {
        let mut next = product(&own, points);
        add_scaled(&mut next, -f32::from(degree - 1), &last);
        variance *= f64::from(degree);
        squares += folds.sum(&next).powi(2) / variance;
        last = std::mem::replace(&mut own, next);
    }
    squares < 2.0 * EVIDENCE
}

/// The slopes of the log-likelihood in the coefficients of the location's and the spread's `terms`,
/// and minus its second derivatives. Each row's error was multiplied by its `factor`.
fn newton(
    folds: &Folds,
    errors: &Intervals,
    factors: &[f32],
    terms: &[Vec<&[f32]>; 2],
) -> (DVector<f64>, DMatrix<f64>) {
    let [mut g0, mut g1, mut h0, mut h1, mut h2] = [(); 5].map(|()| vec![0.0f32; factors.len()]);
    vectorized(
        #[inline(always)]
        || {
            let n = factors.len();
            let (low, high) = (&errors.low[..n], &errors.high[..n]);
            let [g0, g1, h0, h1, h2] =
                [&mut g0, &mut g1, &mut h0, &mut h1, &mut h2].map(|v| &mut v[..n]);
            for at in 0..n {
                let (inside, factor) = (Truncated::new(low[at], high[at]), factors[at]);
                let [mean, excess, second, third] = inside.edges;
                (g0[at], g1[at]) = (mean * factor, excess);
                h0[at] = inside.precision() * factor * factor;
                h1[at] = (mean * (1.0 + excess) - second) * factor;
                h2[at] = excess * (1.0 + excess) - third;
            }
        },
    );
    let all: Vec<_> = (0..2).flat_map(|kind| terms[kind].iter().map(move |t| (kind, t))).collect();
    let slopes = DVector::from_fn(all.len(), |a, _| folds.dot([&g0, &g1][all[a].0], all[a].1));
    let mut curvatures = DMatrix::zeros(all.len(), all.len());
    for (a, b) in (0..all.len()).flat_map(|a| (0..=a).map(move |b| (a, b))) {
        let weighted = product([&h0, &h1, &h2][all[a].0 + all[b].0], all[a].1);
        curvatures[(a, b)] = folds.dot(&weighted, all[b].1);
    }
    (slopes, curvatures)
}

/// The broken line through `knots`, whose outer pieces go on for ever.
fn broken(points: &[f32], knots: &[[f32; 2]]) -> Vec<f32> {
    let mut mapped = vec![knots[0][1]; points.len()];
    for (at, pair) in knots.windows(2).enumerate() {
        let ([from, below], [to, above]) = (pair[0], pair[1]);
        let least = if at == 0 { f32::MIN } else { 0.0 };
        let most = if at + 2 == knots.len() { f32::MAX } else { to - from };
        let slope = (above - below) / (to - from);
        vectorized(
            #[inline(always)]
            || {
                for (mapped, point) in mapped.iter_mut().zip(points) {
                    *mapped += slope * (point - from).max(least).min(most);
                }
            },
        );
    }
    mapped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::stats::linear::mean;

    #[test]
    fn a_probit_s_slope_is_found_from_a_poor_start() {
        let (factors, folds) = (Factors::new(4000, 2), Folds::new(4000, None, None, 0));
        let target = &Target::scales(&factors.column(|f| f32::from(f[0] > f[1])), &folds, None)[0];
        let errors = Errors::gaussian(&folds, target, &factors.values(|f| f[0] / 10.0), &[]);
        // The chance of a yes is uniform, so its entropy is 1/2 on average.
        assert_near(mean(&errors.scores(&folds, target)), 2f64.ln() - 0.5, 0.5, 4000);
    }

    #[test]
    fn the_shape_of_exponential_errors_is_learned() {
        let (factors, folds) = (Factors::new(4000, 3), Folds::new(4000, None, None, 0));
        let noise = factors.values(|f| (f[1] * f[1] + f[2] * f[2]) / 2.0 - 1.0);
        let [low, high] = [0.0, 1e-3].map(|step| noise.iter().map(|e| e + step).collect());
        let errors = Errors::new(&folds, Intervals { low, high }, 0.0, 1.0);
        let entropy = 1e-3f64.ln() - errors.shaped(&folds, &folds.uniforms(0)).nats / 4000.0;
        assert_near(entropy, 1.0, 1.0, 4000);
    }
}
