//! The problem that each predictor of a location solves, and how its fits are judged.
//!
//! The target is its location plus Gaussian noise. If its intervals are narrow, that is least
//! squares. If they are coarse, it is interval regression, of which the probit and the tobit are
//! cases.

use std::ops::Range;

use super::folds::Folds;
use crate::runtime::simd::vectorized;
use crate::runtime::task;
use crate::stats::linear::difference;
use crate::stats::normal::{Intervals, Truncated};

/// A held-out likelihood ratio of e^3 = 20 comes by chance once in 20 times at most, by Markov's
/// inequality. Less is no reason to try harder.
pub const EVIDENCE: f64 = 3.0;

/// For each fold, its model's prediction at every place: held out in the fold, and fitted
/// elsewhere.
pub type Fits = Vec<Vec<f32>>;

/// Everything is listed by place.
pub struct Problem<'a> {
    pub folds: &'a Folds,
    pub y: Vec<f32>,
    /// The intervals of a coarse target, in units of the noise.
    pub bounds: Option<Intervals>,
    /// What is predicted without any of the features.
    pub start: Vec<f32>,
}

/// A model that is improved a step at a time.
pub trait Stagewise: Send + Sync {
    type Output: Send;
    fn advance(&mut self);
    /// Its prediction at these places.
    fn predict(&self, places: Range<usize>) -> Vec<f32>;
    /// Marks the present state as the best so far.
    fn keep(&mut self);
    /// What that state predicts.
    fn finish(self) -> Self::Output;
}

impl<'a> Problem<'a> {
    pub fn squares(folds: &'a Folds, y: Vec<f32>) -> Self {
        Self { folds, start: vec![folds.mean(&y) as f32; y.len()], y, bounds: None }
    }

    /// The same target as these intervals, with noise of this standard deviation. All is divided
    /// by that.
    pub fn within(&self, bounds: &Intervals, noise: f32) -> Self {
        let n = self.len();
        let bounds = Some(bounds.standardized(&vec![0.0; n], &vec![noise.recip(); n]));
        let y = self.y.iter().map(|y| y / noise).collect();
        let mut problem = Self { bounds, ..Self::squares(self.folds, y) };
        for _ in 0..4 {
            let [g, h] = problem.slopes(0..n, &problem.start).map(|all| all.iter().sum::<f32>());
            problem.start.iter_mut().for_each(|start| *start += (g / h).clamp(-2.0, 2.0));
        }
        problem
    }

    pub fn len(&self) -> usize {
        self.y.len()
    }

    /// The slope of the log-likelihood at these places, and its curvature, for a Newton step. For
    /// least squares they are the weighted residual and the weight.
    pub fn slopes(&self, places: Range<usize>, predicted: &[f32]) -> [Vec<f32>; 2] {
        let mut slopes = difference(&self.y[places.clone()], predicted);
        let mut curvatures = vec![1.0; slopes.len()];
        if let Some(Intervals { low, high }) = &self.bounds {
            let ends = low[places.clone()].iter().zip(&high[places.clone()]).zip(predicted);
            vectorized(
                #[inline(always)]
                || {
                    for ((g, h), ((low, high), at)) in
                        slopes.iter_mut().zip(&mut curvatures).zip(ends)
                    {
                        let inside = Truncated::new(low - at, high - at);
                        (*g, *h) = (inside.mean(), inside.precision());
                    }
                },
            );
        }
        [slopes, curvatures].map(|values| self.folds.weighted(values, places.start))
    }

    /// The slopes at all places.
    pub fn residuals(&self, predicted: &[f32]) -> Vec<f32> {
        let [residuals, _] = self.slopes(0..self.len(), predicted);
        residuals
    }

    /// Each place's weighted loss: its squared error, or minus its log-likelihood.
    pub fn losses(&self, predicted: &[f32]) -> Vec<f32> {
        let mut losses = difference(&self.y, predicted);
        vectorized(
            #[inline(always)]
            || match &self.bounds {
                None => losses.iter_mut().for_each(|error| *error *= *error),
                Some(Intervals { low, high }) => {
                    for (loss, ((low, high), at)) in
                        losses.iter_mut().zip(low.iter().zip(high).zip(predicted))
                    {
                        *loss = -Truncated::new(low - at, high - at).log_mass;
                    }
                }
            },
        );
        self.folds.weighted(losses, 0)
    }

    /// Minus the log-likelihood of one prediction for each place, up to a constant.
    pub fn nats(&self, predicted: &[f32]) -> f64 {
        let sum = crate::stats::linear::mean(&self.losses(predicted)) * self.len() as f64;
        if self.bounds.is_some() { sum } else { nats_of_squares(sum, self.folds.size()) }
    }

    /// Each place's prediction by the model that did not see it.
    pub fn held_out(&self, fits: &Fits) -> Vec<f32> {
        let spans = self.folds.spans.iter();
        Vec::from_iter(spans.zip(fits).map(|(span, fit)| &fit[span.clone()])).concat()
    }

    pub fn held_out_nats(&self, fits: &Fits) -> f64 {
        self.nats(&self.held_out(fits))
    }

    /// The start, as each fold's fit.
    pub fn unfitted(&self) -> Fits {
        vec![self.start.clone(); self.folds.spans.len()]
    }
}

/// Minus the Gaussian log-likelihood of so many rows whose squared errors have this sum, up to a
/// constant. Errors below what single precision resolves are no better than that.
pub fn nats_of_squares(sum: f64, rows: f64) -> f64 {
    rows / 2.0 * (sum.max(0.0) / rows + 1e-7).ln()
}

/// Early stopping: advances one model for each fold, in step, while the `nats` of their held-out
/// predictions fall, and at most `most` times. It waits `patience` steps, and a quarter of those
/// taken, for a gain that matters: a nat, `RESOLUTION` for each row, and `CATCH_UP` of the way to
/// the nats of a `rival`.
pub fn until_no_gain<M: Stagewise>(
    folds: &Folds,
    nats: impl Fn(&[f32]) -> f64,
    mut models: Vec<M>,
    [patience, most]: [usize; 2],
    rival: f64,
) -> Vec<M::Output> {
    /// A tenth of the noise of an estimate on 10,000 rows.
    const RESOLUTION: f64 = 1e-3;
    /// A member that closes less of its gap would be given little weight in the end.
    const CATCH_UP: f64 = 1.0 / 3.0;
    let loss = |models: &[M]| {
        nats(&task::each(models.len(), |at| models[at].predict(folds.spans[at].clone())).concat())
    };
    let matters = (RESOLUTION * folds.size()).max(1.0);
    let mut best = loss(&models);
    let (mut mark, mut marked) = (best, 0);
    for step in 1..=most {
        task::map_owned(&mut models, M::advance);
        let now = loss(&models);
        if now < best {
            best = now;
            models.iter_mut().for_each(M::keep);
        }
        if now < mark - matters.max(CATCH_UP * (mark - rival)) {
            (mark, marked) = (now, step);
        } else if step >= marked + patience + marked / 4 {
            break;
        }
    }
    task::map_owned(models, M::finish)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::normal::FAR;

    #[test]
    fn a_yes_and_a_no_at_even_odds_have_the_loss_and_slopes_of_the_probit() {
        let folds = Folds::new(2, None, None, 0);
        let bounds = Intervals { low: vec![0.0, -FAR], high: vec![FAR, 0.0] };
        let problem = Problem::squares(&folds, vec![1.0, -1.0]).within(&bounds, 1.0);
        let [slopes, curvatures] = problem.slopes(0..2, &problem.start);
        let found = [problem.losses(&problem.start), slopes, curvatures].concat();
        let (bit, share) = (2f32.ln(), std::f32::consts::FRAC_2_PI);
        let exact = [bit, bit, share.sqrt(), -share.sqrt(), share, share];
        assert!(found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-5));
    }

    #[test]
    fn halving_every_error_gains_a_bit_a_row() {
        let gain = nats_of_squares(8.0, 10.0) - nats_of_squares(2.0, 10.0);
        assert!((gain - 10.0 * 2f64.ln()).abs() < 1e-5);
    }
}
