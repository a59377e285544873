//! A mixture density network (Bishop, 1994), for distributions whose shape changes with the
//! features: a skew that flips, two branches, or a sum that wraps round.
//!
//! The perceptron gives each row the weights, means and standard deviations of eight Gaussians.
//! Half of them are laid on the residuals of an earlier forecast, and need learn only what that
//! missed. The others are laid on the target's own normal scores, and owe it nothing.

use std::ops::Range;

use super::folds::Folds;
use super::perceptron::{
    Activity, BATCH, Batch, Batches, Hidden, Inputs, Layer, Pace, Units, WIDTH, looks, multiply,
    transposed,
};
use super::problem::{Stagewise, until_no_gain};
use super::stack::Forecast;
use crate::runtime::logarithm::{exp, log};
use crate::runtime::simd::vectorized;
use crate::runtime::tuning::tuned;
use crate::stats::linear::difference;
use crate::stats::normal::{Intervals, Truncated, below};

const COMPONENTS: usize = 8;
/// Each component's first log weight, mean, and log standard deviation.
const FIRST: [[f32; COMPONENTS]; 3] = [
    [1.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, -0.8, 0.0, 0.8, -1.15, -0.32, 0.32, 1.15],
    [0.0, -0.4, -0.4, -0.4, -0.7, -0.9, -0.9, -0.7],
];
/// The output layer's step size, over the hidden layers'.
const OUTPUT_PACE: f32 = 0.5;

/// A number for each component and each row of a batch.
type Lanes = [[f32; BATCH]; COMPONENTS];

/// `bases` are the earlier forecast, and then the target's own distribution.
pub fn fit(folds: &Folds, inputs: &Inputs, bases: [&Forecast; 2]) -> Forecast {
    let offsets = bases.map(|base| difference(&base.scores, &base.residuals.log_masses()));
    let network = |fold: usize| {
        let mut batches = Batches::new(folds, fold);
        let hidden = Hidden::new(inputs, batches.len(), &mut batches.rng);
        let output = Layer::output(WIDTH, 64 * WIDTH, batches.len(), &mut batches.rng);
        let (best, held_out) =
            ((hidden.clone(), output.averaged.clone()), folds.spans[fold].clone());
        Network { inputs, bases, offsets: &offsets, held_out, hidden, output, best, batches }
    };
    let networks = (0..folds.spans.len()).map(network).collect();
    let by_fold =
        until_no_gain(folds, |s| -folds.sum(s), networks, looks(), -folds.sum(&bases[0].scores));
    let [scores, low, high] =
        [0, 1, 2].map(|at| by_fold.iter().flat_map(|own| &own[at]).copied().collect());
    Forecast { scores, residuals: Intervals::of_shares(Intervals { low, high }) }
}

struct Network<'a> {
    inputs: &'a Inputs,
    bases: [&'a Forecast; 2],
    /// What turns the log of a probability on each base's scale into a score.
    offsets: &'a [Vec<f32>; 2],
    held_out: Range<usize>,
    hidden: Hidden,
    output: Layer,
    best: (Hidden, Vec<Units>),
    batches: Batches,
}

/// The mixtures of a batch of rows.
struct Mixtures {
    scores: [f32; BATCH],
    weights: Lanes,
    /// Each row's interval in each component's standard units.
    ends: [Lanes; 2],
    /// The slopes of the score in the log weights, the means and the log standard deviations.
    slopes: [Lanes; 3],
}

impl Network<'_> {
    #[inline(always)]
    fn mixtures(&self, units: &Batch, output: &[Units], places: &[usize; BATCH]) -> Mixtures {
        let mut raw = [[0.0; WIDTH]; BATCH];
        multiply(units.as_flattened(), [WIDTH, 1], output, &mut raw);
        let raw = transposed(&raw);
        let zeros = [[0.0; BATCH]; COMPONENTS];
        let mut found = Mixtures {
            scores: [-1e30; BATCH],
            weights: zeros,
            ends: [zeros; 2],
            slopes: [zeros; 3],
        };
        let Mixtures { scores, weights, ends: [lows, highs], slopes: [shares, means, spreads] } =
            &mut found;
        let (mut total, mut sum) = ([0.0; BATCH], [0.0; BATCH]);
        for (half, (base, offsets)) in self.bases.iter().zip(self.offsets).enumerate() {
            let [low, high, offset] = [&base.residuals.low, &base.residuals.high, offsets]
                .map(|all| places.map(|at| all[at]));
            for k in half * COMPONENTS / 2..(half + 1) * COMPONENTS / 2 {
                for row in 0..BATCH {
                    let odds = (FIRST[0][k] + raw[k][row]).clamp(-20.0, 20.0);
                    let mean = FIRST[1][k] + raw[COMPONENTS + k][row];
                    let factor =
                        exp(-(FIRST[2][k] + raw[2 * COMPONENTS + k][row]).clamp(-5.0, 2.0));
                    (lows[k][row], highs[k][row]) =
                        ((low[row] - mean) * factor, (high[row] - mean) * factor);
                    let inside = Truncated::new(lows[k][row], highs[k][row]);
                    weights[k][row] = exp(odds);
                    total[row] += weights[k][row];
                    shares[k][row] = odds + inside.log_mass + offset[row];
                    scores[row] = scores[row].max(shares[k][row]);
                    // As in the natural gradient, a narrow component's mean takes no larger steps.
                    means[k][row] = inside.edges[0].clamp(-5.0, 5.0) * factor.sqrt();
                    spreads[k][row] = inside.edges[1].min(10.0);
                }
            }
        }
        for shares in shares.iter_mut() {
            for row in 0..BATCH {
                shares[row] = exp((shares[row] - scores[row]).max(-25.0));
                sum[row] += shares[row];
            }
        }
        for k in 0..COMPONENTS {
            for row in 0..BATCH {
                let share = shares[k][row] / sum[row];
                weights[k][row] /= total[row];
                shares[k][row] = share - weights[k][row];
                means[k][row] *= share;
                spreads[k][row] *= share;
            }
        }
        for row in 0..BATCH {
            scores[row] += log(sum[row] / total[row]);
        }
        found
    }

    /// The scores at these places and, if `with_ends`, the chances of less than each row's value
    /// and of no more.
    fn predict_by(
        &self,
        hidden: &Hidden,
        output: &[Units],
        places: Range<usize>,
        with_ends: bool,
    ) -> [Vec<f32>; 3] {
        let (mut activity, mut batch, mut all) =
            (Activity::new(), Vec::new(), [(); 3].map(|()| Vec::new()));
        for first in places.clone().step_by(BATCH) {
            let own = std::array::from_fn(|row| (first + row).min(places.end - 1));
            vectorized(
                #[inline(always)]
                || {
                    self.inputs.fill(&mut batch, own.iter().copied());
                    activity.forward(&batch, hidden.averaged());
                    let found = self.mixtures(&activity.outputs, output, &own);
                    all[0].extend(found.scores);
                    for (all, ends) in all[1..].iter_mut().zip(&found.ends).filter(|_| with_ends) {
                        let mut shares = [0.0; BATCH];
                        for (weights, ends) in found.weights.iter().zip(ends) {
                            for row in 0..BATCH {
                                shares[row] += weights[row] * below(ends[row]);
                            }
                        }
                        all.extend(shares);
                    }
                },
            );
        }
        all.iter_mut().for_each(|all| all.truncate(places.len()));
        all
    }
}

impl Stagewise for Network<'_> {
    type Output = [Vec<f32>; 3];

    fn advance(&mut self) {
        let (mut activity, mut batch) = (Activity::new(), Vec::new());
        let [mut slopes, mut errors] = [[[0.0; WIDTH]; BATCH]; 2];
        for _ in 0..self.batches.a_step() {
            let places = self.batches.draw();
            let (pace, weights) = (Pace::new(self.batches.drawn), self.batches.weights(&places));
            vectorized(
                #[inline(always)]
                || {
                    self.inputs.fill(&mut batch, places.iter().copied());
                    activity.forward(&batch, self.hidden.weights());
                    let found = self.mixtures(&activity.outputs, &self.output.weights, &places);
                    for (unit, lanes) in found.slopes.as_flattened().iter().enumerate() {
                        for row in 0..BATCH {
                            slopes[row][unit] = -weights[row] * lanes[row];
                        }
                    }
                    let back = transposed(&self.output.weights);
                    multiply(
                        slopes.as_flattened(),
                        [WIDTH, 1],
                        &back[..3 * COMPONENTS],
                        &mut errors,
                    );
                    self.output.learn(
                        activity.outputs.as_flattened(),
                        &slopes,
                        pace.slowed(tuned!(OUTPUT_PACE)),
                    );
                    self.hidden.learn(&batch, &mut activity, &errors, pace);
                },
            );
        }
    }

    fn predict(&self, places: Range<usize>) -> Vec<f32> {
        let [scores, ..] = self.predict_by(&self.hidden, &self.output.averaged, places, false);
        scores
    }

    fn keep(&mut self) {
        self.best = (self.hidden.clone(), self.output.averaged.clone());
    }

    fn finish(self) -> [Vec<f32>; 3] {
        self.predict_by(&self.best.0, &self.best.1, self.held_out.clone(), true)
    }
}
