//! Information from the model's row scores: their mean, plus what the learning curve says is left.

use super::Settings;
use super::value::Estimate;
use crate::data::Sample;
use crate::learn::{EVIDENCE, Feature, Folds, Model, Plan};
use crate::runtime::tuning::tuned;
use crate::stats::linear::difference;

/// What a rich model has left to learn, over what the second half of the rows has taught it. If its
/// errors fall as n^-b, that is 1 / (2^b - 1). A regression has b = 1.
const LEFT: f64 = 1.8;
/// The standard deviation of what is left to learn, over its estimate.
const DOUBT: f64 = 0.5;
/// That of the nats, summed over the rows, which a link of any form can have and not be found.
const UNSEEN: f64 = 27.0;
/// A rich model may stall. The share that it then misses has this variance, times the rows.
const PLATEAU: f64 = 6.0;

pub struct Scores {
    pub folds: Folds,
    /// Each place's score, from all the training rows and from half of them.
    pub stages: [Vec<f32>; 2],
    /// The variance of their sum, if x says nothing.
    pub noise: f64,
    /// The most that the model can vouch for.
    pub cap: f64,
    /// The scale of the nats that the search for a link may have missed.
    pub unseen: f64,
    pub is_rich: bool,
}

impl Scores {
    pub fn new(folds: Folds, stages: [Vec<f32>; 2], noise: f64, is_rich: bool) -> Self {
        Self { folds, stages, noise, cap: f64::INFINITY, unseen: tuned!(UNSEEN), is_rich }
    }

    /// Of I(x; y), for a [`Sample::reduced`] whose y is one column.
    pub fn of_set(sample: &Sample, plan: &Plan, settings: &Settings) -> Self {
        let (features, folds) = (Feature::of_set(&sample.x), Folds::of(sample, settings.seed));
        let (features, y) = (&Vec::from_iter(&features), &sample.y[0]);
        let fitting = settings.expect_fits(4);
        fitting.done(1);
        let model = Model::fit(y, features, &folds, plan);
        fitting.done(2);
        let stages = [model.scores.clone(), model.earlier(y, features, &folds).scores];
        fitting.done(1);
        let noise = EVIDENCE.powi(2) * folds.design_effect(&stages[0]);
        Self::new(folds, stages, noise, model.is_intricate())
    }

    pub fn estimate(&self) -> Estimate {
        let value = (self.folds.mean(&self.stages[0]) + self.left().0).min(self.cap);
        Estimate::noisy(value, self.noise / self.folds.size().powi(2))
    }

    /// The variance of the estimate's error where it is too high, and where it is too low. The
    /// second has room for what a model may miss without any sign on its learning curve.
    pub fn variances(&self) -> [f64; 2] {
        let (n, (left, of_rise)) = (self.folds.size(), self.left());
        let sampling =
            (self.folds.variance(&self.stages[0]) + self.noise) / (n * n) + 2.0 * of_rise;
        let plateau =
            if self.is_rich { tuned!(PLATEAU) * self.estimate().raw().powi(2) / n } else { 0.0 };
        let doubt = (tuned!(DOUBT) * left).powi(2);
        [sampling + doubt / 9.0, sampling + doubt + (self.unseen / n).powi(2) + plateau]
    }

    /// What is left to learn, and the variance of the rise that it is taken from. A rise counts as
    /// far as it stands out from that noise.
    fn left(&self) -> (f64, f64) {
        let rises = difference(&self.stages[0], &self.stages[1]);
        let rise = self.folds.mean(&rises);
        let variance = self.folds.variance(&rises) / self.folds.size().powi(2);
        let factor = if self.is_rich { tuned!(LEFT) } else { 1.0 };
        let left = factor * rise.powi(3) / (rise * rise + 3.0 * variance + 1e-30);
        // A curve that has only just left 0 follows no power of n yet.
        let earlier = self.folds.mean(&self.stages[1]);
        (left.min((earlier / 2.0).max(-earlier)), variance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_regression_s_errors_fall_as_one_over_n_so_its_rise_is_what_is_left() {
        let stages = [vec![0.5; 100], vec![0.4; 100]];
        let scores = Scores::new(Folds::new(100, None, None, 0), stages, 0.0, false);
        assert!((scores.estimate().raw() - 0.6).abs() < 1e-6);
    }

    #[test]
    fn a_gaussian_set_has_its_closed_form_and_the_delta_method_s_variance() {
        let factors = Factors::new(4000, 4);
        let (x, y) = (&factors.columns()[..3], [factors.column(|f| f.iter().sum())]);
        let scores =
            Scores::of_set(&Sample::new(x, &y, &[]), &Plan::default(), &Settings::default());
        // R² is 3/4, and the variance is R² / n.
        let deviation = (0.75f64 / 4000.0).sqrt();
        assert!((scores.estimate().raw() - 2f64.ln()).abs() < 3.0 * deviation);
        assert!((scores.variances()[0].sqrt() / deviation - 1.0).abs() < 0.15);
    }
}
