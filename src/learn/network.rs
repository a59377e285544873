//! The perceptron as a regression: it follows ridges, kinks and products along any direction.

use std::ops::Range;

use super::perceptron::{
    Activity, BATCH, Batches, Hidden, Inputs, Layer, Pace, Units, WIDTH, looks,
};
use super::problem::{Fits, Problem, Stagewise, until_no_gain};
use crate::runtime::simd::vectorized;
use crate::stats::linear::{difference, dot};
use crate::stats::normal::Truncated;

/// Fits one network for each fold, on its own `inputs`. Other fits have reached the `rival` nats.
pub fn fit(problem: &Problem, inputs: &[Inputs], rival: f64) -> Fits {
    let errors = difference(&problem.y, &problem.start);
    let scale = match problem.bounds {
        None => (dot(&errors, &errors) / errors.len() as f64).sqrt().max(1e-6) as f32,
        Some(_) => 1.0,
    };
    let network = |(fold, inputs)| Network::new(problem, fold, inputs, scale);
    let networks = inputs.iter().enumerate().map(network).collect();
    until_no_gain(problem.folds, |fit| problem.nats(fit), networks, looks(), rival)
}

struct Network<'a> {
    problem: &'a Problem<'a>,
    inputs: &'a Inputs,
    /// The unit of its output.
    scale: f32,
    hidden: Hidden,
    /// Only the first of its four lines is used.
    output: Layer,
    best: (Hidden, Units),
    batches: Batches,
}

impl<'a> Network<'a> {
    fn new(problem: &'a Problem, fold: usize, inputs: &'a Inputs, scale: f32) -> Self {
        let mut batches = Batches::new(problem.folds, fold);
        let hidden = Hidden::new(inputs, batches.len(), &mut batches.rng);
        let output = Layer::output(4, 8 * WIDTH, batches.len(), &mut batches.rng);
        Self {
            problem,
            inputs,
            scale,
            best: (hidden.clone(), [0.0; WIDTH]),
            hidden,
            output,
            batches,
        }
    }

    fn predict_by(&self, hidden: &Hidden, output: &Units, places: Range<usize>) -> Vec<f32> {
        let mut fit = self.problem.start[places.clone()].to_vec();
        let (mut activity, mut batch) = (Activity::new(), Vec::new());
        vectorized(
            #[inline(always)]
            || {
                for (fit, first) in fit.chunks_mut(BATCH).zip(places.step_by(BATCH)) {
                    self.inputs.fill(&mut batch, first..first + fit.len());
                    activity.forward(&batch, hidden.averaged());
                    for (fit, units) in fit.iter_mut().zip(&activity.outputs) {
                        *fit += self.scale * weighted(units, output);
                    }
                }
            },
        );
        fit
    }
}

impl Stagewise for Network<'_> {
    type Output = Vec<f32>;

    fn advance(&mut self) {
        let Problem { y, bounds, start, .. } = self.problem;
        let (mut activity, mut batch) = (Activity::new(), Vec::new());
        let (mut slopes, mut errors) = ([0.0; 4 * BATCH], [[0.0; WIDTH]; BATCH]);
        for _ in 0..self.batches.a_step() {
            let places = self.batches.draw();
            let pace = Pace::new(self.batches.drawn);
            vectorized(
                #[inline(always)]
                || {
                    self.inputs.fill(&mut batch, places.iter().copied());
                    activity.forward(&batch, self.hidden.weights());
                    let output = self.output.weights[0];
                    let (mut residuals, weights) = ([0.0; BATCH], self.batches.weights(&places));
                    for (fit, units) in residuals.iter_mut().zip(&activity.outputs) {
                        *fit = start[0] + self.scale * weighted(units, &output);
                    }
                    if let Some(bounds) = bounds {
                        let [low, high] =
                            [&bounds.low, &bounds.high].map(|ends| places.map(|at| ends[at]));
                        for (row, fit) in residuals.iter_mut().enumerate() {
                            *fit = Truncated::new(low[row] - *fit, high[row] - *fit).mean();
                        }
                    } else {
                        residuals.iter_mut().zip(places).for_each(|(fit, at)| *fit = y[at] - *fit);
                    }
                    for row in 0..BATCH {
                        let slope = -weights[row] * residuals[row] / self.scale;
                        slopes[4 * row] = slope;
                        for unit in 0..WIDTH {
                            errors[row][unit] = slope * output[unit];
                        }
                    }
                    self.output.learn(&slopes, &activity.outputs, pace);
                    self.hidden.learn(&batch, &mut activity, &errors, pace);
                },
            );
        }
    }

    fn predict(&self, places: Range<usize>) -> Vec<f32> {
        self.predict_by(&self.hidden, &self.output.averaged[0], places)
    }

    fn keep(&mut self) {
        self.best = (self.hidden.clone(), self.output.averaged[0]);
    }

    fn finish(self) -> Vec<f32> {
        self.predict_by(&self.best.0, &self.best.1, 0..self.problem.len())
    }
}

#[inline(always)]
fn weighted(units: &Units, weights: &Units) -> f32 {
    let mut sums = [0.0; 8];
    for (units, weights) in units.as_chunks::<8>().0.iter().zip(weights.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += units[lane] * weights[lane];
        }
    }
    ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;
    use crate::learn::{Feature, Folds};
    use crate::stats::linear::gather;

    #[test]
    fn a_kink_along_a_slanted_direction_is_learned() {
        let (factors, folds) = (Factors::new(2000, 2), Folds::new(2000, None, None, 0));
        let y = gather(&factors.values(|f| (f[0] - f[1]).abs()), &folds.rows);
        let (problem, features) =
            (Problem::squares(&folds, y), Feature::of_columns(&factors.columns()));
        let inputs =
            Vec::from_iter((0..5).map(|_| Inputs::of_features(features.iter(), &folds.rows)));
        // It has no noise, so any gain short of infinity is the network's own error: here under 5%.
        let gain =
            problem.nats(&problem.start) - problem.held_out_nats(&fit(&problem, &inputs, 0.0));
        assert!(gain > 1000.0 * 20f64.ln(), "{gain}");
    }
}
