//! A learned critic for two sets, and the contrastive lower bound InfoNCE (van den Oord and others,
//! 2018).
//!
//! Two perceptrons embed x and y, and the critic f is the product of the embeddings. For any f and
//! any K rows, the mean of f(x_i, y_i) - log mean_j exp f(x_i, y_j) is at most I(x; y), and at most
//! log K. The critic is fitted on other folds, so the bound holds whatever the dimension of the
//! data.

use std::ops::Range;

use super::feature::Feature;
use super::folds::{FEWEST_ROWS, Folds};
use super::perceptron::{
    Activity, BATCH, Batch, Batches, Hidden, Inputs, Layer, Pace, Units, WIDTH, multiply,
    transposed,
};
use super::problem::{Stagewise, until_no_gain};
use crate::runtime::logarithm::exp;
use crate::runtime::simd::vectorized;
use crate::runtime::tuning::tuned;

/// K while training is watched, and for the bound itself.
const WATCHED: usize = 128;
const CONTRASTED: usize = 2048;
/// The steps without a gain after which training stops,
const PATIENCE: usize = 3;
/// and the most steps.
const MAX_STEPS: usize = 40;
/// The penalty on the embedding layer, times the root of the rows.
const OUTPUT_LASSO: f32 = 0.01;

/// The bound, in nats for each row.
pub fn contrast(folds: &Folds, sides: [&[Feature]; 2]) -> f64 {
    if folds.len() < 4 * FEWEST_ROWS || !folds.can_fit() {
        return 0.0;
    }
    let inputs = sides.map(|side| Inputs::of_features(side.iter(), &folds.rows));
    let critics = (0..folds.spans.len()).map(|fold| Critic::new(folds, fold, &inputs)).collect();
    folds.mean(
        &until_no_gain(folds, |bounds| -folds.sum(bounds), critics, [PATIENCE, MAX_STEPS]).concat(),
    )
}

#[derive(Clone)]
struct Tower {
    hidden: Hidden,
    output: Layer,
}

struct Critic<'a> {
    inputs: &'a [Inputs; 2],
    held_out: Range<usize>,
    towers: [Tower; 2],
    best: [Tower; 2],
    batches: Batches,
}

impl<'a> Critic<'a> {
    fn new(folds: &Folds, fold: usize, inputs: &'a [Inputs; 2]) -> Self {
        let mut batches = Batches::new(folds, fold);
        let lasso = tuned!(OUTPUT_LASSO) * BATCH as f32 / (batches.len() as f32).sqrt();
        let towers = inputs.each_ref().map(|inputs| {
            let mut output = Layer::new(WIDTH, 16 * WIDTH, lasso, &mut batches.rng);
            output.averaged.fill([0.0; WIDTH]);
            Tower { hidden: Hidden::new(inputs, batches.len(), &mut batches.rng), output }
        });
        Self { inputs, held_out: folds.spans[fold].clone(), best: towers.clone(), towers, batches }
    }

    /// Each place's bound, among runs of at most `most` places.
    fn bounds(&self, towers: &[Tower; 2], places: Range<usize>, most: usize) -> Vec<f32> {
        let [x, y] = [0, 1].map(|side| {
            let (mut activity, mut batch, mut embedded) = (Activity::new(), Vec::new(), Vec::new());
            for first in places.clone().step_by(BATCH) {
                self.inputs[side].fill(&mut batch, first..places.end.min(first + BATCH));
                vectorized(
                    #[inline(always)]
                    || activity.forward(&batch, towers[side].hidden.averaged()),
                );
                let mut units = [[0.0; WIDTH]; BATCH];
                multiply(
                    activity.outputs.as_flattened(),
                    [WIDTH, 1],
                    &towers[side].output.averaged,
                    &mut units,
                );
                embedded.push(units);
            }
            embedded
        });
        let y: Vec<Batch> = y.iter().map(|units| transposed(units)).collect();
        let runs = x.len().div_ceil(most / BATCH);
        let mut bounds = Vec::with_capacity(places.len());
        for run in (0..runs).map(|run| run * x.len() / runs..(run + 1) * x.len() / runs) {
            let count = (places.len().min(run.end * BATCH) - run.start * BATCH) as f32;
            for own in run.clone() {
                let mut scores = [[0.0; WIDTH]; BATCH];
                multiply(x[own].as_flattened(), [WIDTH, 1], &y[own], &mut scores);
                let (matched, mut sums): (Units, _) =
                    (std::array::from_fn(|row| scores[row][row]), [[0.0; WIDTH]; BATCH]);
                for other in run.clone() {
                    multiply(x[own].as_flattened(), [WIDTH, 1], &y[other], &mut scores);
                    let live: Units =
                        std::array::from_fn(|lane| f32::from(other * BATCH + lane < places.len()));
                    vectorized(
                        #[inline(always)]
                        || {
                            for ((sums, scores), matched) in
                                sums.iter_mut().zip(&scores).zip(matched)
                            {
                                for lane in 0..WIDTH {
                                    sums[lane] +=
                                        live[lane] * exp((scores[lane] - matched).min(60.0));
                                }
                            }
                        },
                    );
                }
                bounds.extend(sums.iter().map(|sums| -(sums.iter().sum::<f32>() / count).ln()));
            }
        }
        bounds.truncate(places.len());
        bounds
    }
}

impl Stagewise for Critic<'_> {
    type Output = Vec<f32>;

    fn advance(&mut self) {
        let (mut activities, mut rows) =
            ([Activity::new(), Activity::new()], [Vec::new(), Vec::new()]);
        let zeros = [[0.0; WIDTH]; BATCH];
        let (mut embedded, mut scores, mut slopes, mut errors) = ([zeros; 2], zeros, zeros, zeros);
        for _ in 0..self.batches.a_step() {
            let places = self.batches.draw();
            let pace = Pace::new(self.batches.drawn);
            vectorized(
                #[inline(always)]
                || {
                    for side in 0..2 {
                        self.inputs[side].fill(&mut rows[side], places.iter().copied());
                        activities[side].forward(&rows[side], self.towers[side].hidden.weights());
                        multiply(
                            activities[side].outputs.as_flattened(),
                            [WIDTH, 1],
                            &self.towers[side].output.weights,
                            &mut embedded[side],
                        );
                    }
                    // A column of the scores holds one row of x against each of y, a lane to a row
                    // of x.
                    multiply(
                        embedded[1].as_flattened(),
                        [WIDTH, 1],
                        &transposed(&embedded[0]),
                        &mut scores,
                    );
                    softmax_slopes(&mut scores);
                    for (side, strides) in [(0, [1, WIDTH]), (1, [WIDTH, 1])] {
                        let Tower { hidden, output } = &mut self.towers[side];
                        multiply(scores.as_flattened(), strides, &embedded[1 - side], &mut slopes);
                        multiply(
                            slopes.as_flattened(),
                            [WIDTH, 1],
                            &transposed(&output.weights),
                            &mut errors,
                        );
                        output.learn(activities[side].outputs.as_flattened(), &slopes, pace);
                        hidden.learn(&rows[side], &mut activities[side], &errors, pace);
                    }
                },
            );
        }
    }

    fn predict(&self, places: Range<usize>) -> Vec<f32> {
        self.bounds(&self.towers, places, WATCHED)
    }

    fn keep(&mut self) {
        self.best.clone_from(&self.towers);
    }

    fn finish(self) -> Vec<f32> {
        self.bounds(&self.best, self.held_out.clone(), CONTRASTED)
    }
}

/// Turns scores into the slope of the cross-entropy of picking each column's own row.
#[inline(always)]
fn softmax_slopes(scores: &mut Batch) {
    let (mut top, mut sums) = (scores[0], [0.0; WIDTH]);
    for line in scores.iter() {
        for lane in 0..WIDTH {
            top[lane] = if line[lane] > top[lane] { line[lane] } else { top[lane] };
        }
    }
    for line in scores.iter_mut() {
        for lane in 0..WIDTH {
            line[lane] = exp((line[lane] - top[lane]).max(-30.0));
            sums[lane] += line[lane];
        }
    }
    for line in scores.iter_mut() {
        for lane in 0..WIDTH {
            line[lane] /= sums[lane];
        }
    }
    (0..BATCH).for_each(|own| scores[own][own] -= 1.0);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;
    use crate::runtime::random::normal_values;

    #[test]
    fn the_bound_lies_just_below_a_gaussian_pair_s_information() {
        let [x, noise, a, b] = [1, 2, 3, 4].map(|seed| normal_values(2000, seed));
        let y = x.iter().zip(noise).map(|(x, noise)| x + noise).collect();
        let sides = [[x, a], [y, b]]
            .map(|side| Feature::of_columns(&side.map(|v| Column::from_values(&v))));
        let bound = contrast(&Folds::new(2000, None, None, 0), sides.each_ref().map(Vec::as_slice));
        // ln(2) / 2, which varies by 0.016 from sample to sample.
        assert!((0.26..0.395).contains(&bound), "{bound}");
    }
}
