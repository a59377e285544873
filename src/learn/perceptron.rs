//! A multilayer perceptron of two layers, trained by Adam (Kingma and Ba, 2014) with weight
//! averaging (Polyak and Juditsky, 1992).
//!
//! Each layer has `WIDTH` units, a SIMD lane to a unit. Every sum runs in a fixed order, so the
//! bits are the same on any machine. A lasso penalty on the first layer lets idle inputs fade.

use fearless_simd::{Simd, dispatch, f32x16, prelude::*};
use rand::RngExt;

use super::feature::Feature;
use super::folds::Folds;
use crate::runtime::random::{Stream, stream};
use crate::runtime::simd;
use crate::runtime::tuning::tuned;
use crate::stats::linear::standardized;

pub const WIDTH: usize = 32;
const HALF: usize = WIDTH / 2;
/// Rows in a batch. [`multiply`] takes them four at a time.
pub const BATCH: usize = 32;

const MAX_INPUTS: usize = 63;
/// Inputs beyond so many standard deviations grow only as their roots.
const WILD: f32 = 4.0;
/// The penalty on the first layer, times the root of the rows.
const INPUT_LASSO: f32 = 0.03;
/// The same on the later layers.
const LATER_LASSO: f32 = 0.01;
/// After so many batches, the step size has fallen by the root of 2.
const DECAY_STEPS: f32 = 2000.0;
/// Adam's first step size.
const STEP_SIZE: f32 = 0.02;
/// Batch t renews this over t of the averaged weights.
const RENEWAL: f32 = 5.3;
/// The looks at the held-out rows without a gain after which training stops, and the most looks.
const PATIENCE: usize = 3;
const MAX_LOOKS: usize = 60;

pub type Units = [f32; WIDTH];
pub type Batch = [Units; BATCH];

/// The patience of early stopping, and its limit.
pub fn looks() -> [usize; 2] {
    [tuned!(PATIENCE), MAX_LOOKS]
}

/// A matrix of weights that is being trained: one line of units for each input.
#[derive(Clone)]
pub struct Layer {
    pub weights: Vec<Units>,
    /// A running mean of the weights, which predicts better than the last ones do.
    pub averaged: Vec<Units>,
    slopes: Vec<Units>,
    moments: [Vec<Units>; 2],
    lasso: f32,
}

/// Adam's step size, and the share of the average that is renewed.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    rate: f32,
    renewed: f32,
}

impl Pace {
    /// For the batch of this number, from 1.
    pub fn new(step: usize) -> Self {
        let step = step as f32;
        let unbiased = (1.0 - 0.99f32.powf(step)).sqrt() / (1.0 - 0.9f32.powf(step));
        let slowed = (1.0 + step / DECAY_STEPS).sqrt();
        Self {
            rate: tuned!(STEP_SIZE) * unbiased / slowed,
            renewed: (tuned!(RENEWAL) / step).min(1.0),
        }
    }

    pub fn slowed(self, share: f32) -> Self {
        Self { rate: share * self.rate, ..self }
    }
}

impl Layer {
    /// For so many `inputs`, a multiple of 4, of which `live` are not always 0. The first weights
    /// have LeCun's variance.
    pub fn new(inputs: usize, live: usize, lasso: f32, rng: &mut Stream) -> Self {
        let reach = (3.0 / live as f32).sqrt();
        let weights: Vec<Units> =
            (0..inputs).map(|_| std::array::from_fn(|_| rng.random_range(-reach..reach))).collect();
        let zeros = vec![[0.0; WIDTH]; inputs];
        Self {
            averaged: weights.clone(),
            weights,
            moments: [zeros.clone(), zeros.clone()],
            slopes: zeros,
            lasso,
        }
    }

    /// An output layer of so many `lines`, for `rows` to train on. It starts by predicting nothing.
    pub fn output(lines: usize, live: usize, rows: usize, rng: &mut Stream) -> Self {
        let lasso = tuned!(LATER_LASSO) * BATCH as f32 / (rows as f32).sqrt();
        Self { averaged: vec![[0.0; WIDTH]; lines], ..Self::new(lines, live, lasso, rng) }
    }

    /// One step down the loss, whose slope at each row's units is `errors`.
    #[inline(always)]
    pub fn learn(&mut self, inputs: &[f32], errors: &Batch, pace: Pace) {
        multiply(inputs, [1, self.weights.len()], errors, &mut self.slopes);
        let Self { weights, averaged, slopes, moments: [first, second], lasso } = self;
        let [weights, averaged, slopes, first, second] =
            [weights, averaged, slopes, first, second].map(|lines| lines.as_flattened_mut());
        let moments = first.iter_mut().zip(second);
        for ((weight, averaged), (slope, (first, second))) in
            weights.iter_mut().zip(averaged).zip(slopes.iter().zip(moments))
        {
            let slope = slope + *lasso * (*weight * 100.0).clamp(-1.0, 1.0);
            // The tiny terms keep the moments of an idle weight from becoming subnormal.
            *first = 0.9 * *first + 0.1 * slope + 1e-20;
            *second = 0.99 * *second + 0.01 * slope * slope + 1e-8;
            *weight -= pace.rate * *first / second.sqrt();
            *averaged += pace.renewed * (*weight - *averaged);
        }
    }
}

/// `out[i] = sum over k of a[i * strides[0] + k * strides[1]] * lines[k]`, for 4 times so many i.
pub fn multiply(a: &[f32], strides: [usize; 2], lines: &[Units], out: &mut [Units]) {
    // Eight registers of sums keep the multipliers busy: four lines with AVX-512, and else four halves.
    dispatch!(simd::level(), simd => match register_lanes(simd) {
        HALF => multiply_by::<_, 2>(simd, a, strides, lines, out),
        _ => multiply_by::<_, 1>(simd, a, strides, lines, out),
    });
}

#[inline(always)]
fn register_lanes<S: Simd>(_: S) -> usize {
    S::f32s::LEN
}

/// On so many `HALVES` of each line at a time.
#[inline(always)]
fn multiply_by<S: Simd, const HALVES: usize>(
    simd: S,
    a: &[f32],
    strides: [usize; 2],
    lines: &[Units],
    out: &mut [Units],
) {
    for (block, out) in out.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        for first in (0..2).step_by(HALVES) {
            let mut sums = [[f32x16::splat(simd, 0.0); HALVES]; 4];
            let mut at = 4 * block * strides[0];
            for line in lines {
                let (line, factors) = (line.as_chunks::<HALF>().0, &a[at..][..3 * strides[0] + 1]);
                for i in 0..4 {
                    let factor = f32x16::splat(simd, factors[i * strides[0]]);
                    for half in 0..HALVES {
                        let line = f32x16::from_slice(simd, &line[first + half]);
                        sums[i][half] = line.mul_add_precise(factor, sums[i][half]);
                    }
                }
                at += strides[1];
            }
            for i in 0..4 {
                for (half, &sum) in sums[i].iter().enumerate() {
                    out[i].as_chunks_mut::<HALF>().0[first + half] = sum.into();
                }
            }
        }
    }
}

/// Turns each unit's input into its output, and gives the slope between them in `slopes`.
///
/// The curve is a rectifier with a rounded corner: 0 below -1, a parabola up to 1, then a line. The
/// last unit is always 1, and so serves the next layer as its constant.
#[inline(always)]
fn activate(units: &mut Batch, slopes: &mut Batch) {
    for (unit, slope) in units.as_flattened_mut().iter_mut().zip(slopes.as_flattened_mut()) {
        *slope = (0.5 * *unit + 0.5).clamp(0.0, 1.0);
        *unit = *slope * (*unit + 1.0 - *slope);
    }
    for (units, slopes) in units.iter_mut().zip(slopes) {
        (units[WIDTH - 1], slopes[WIDTH - 1]) = (1.0, 0.0);
    }
}

/// The two hidden layers. The second's outputs are added to the first's, so that it need only learn
/// what one layer cannot.
#[derive(Clone)]
pub struct Hidden {
    pub layers: [Layer; 2],
}

/// What a batch does in the hidden layers.
pub struct Activity {
    first: Batch,
    slopes: [Batch; 2],
    pub outputs: Batch,
}

impl Activity {
    pub fn new() -> Box<Self> {
        let zeros = [[0.0; WIDTH]; BATCH];
        Box::new(Self { first: zeros, slopes: [zeros; 2], outputs: zeros })
    }

    /// Runs a batch of inputs, row by row, through layers with these weights.
    #[inline(always)]
    pub fn forward(&mut self, inputs: &[f32], [first, second]: [&[Units]; 2]) {
        multiply(inputs, [first.len(), 1], first, &mut self.first);
        activate(&mut self.first, &mut self.slopes[0]);
        multiply(self.first.as_flattened(), [WIDTH, 1], second, &mut self.outputs);
        activate(&mut self.outputs, &mut self.slopes[1]);
        for (output, first) in
            self.outputs.as_flattened_mut().iter_mut().zip(self.first.as_flattened())
        {
            *output += first;
        }
    }
}

impl Hidden {
    /// For `inputs` that are standardized, and `rows` to train on.
    pub fn new(inputs: &Inputs, rows: usize, rng: &mut Stream) -> Self {
        // The noise in a mean slope falls as the root of the rows, and a lasso must match that.
        let lasso = BATCH as f32 / (rows as f32).sqrt();
        let first = Layer::new(inputs.width, inputs.live, tuned!(INPUT_LASSO) * lasso, rng);
        Self { layers: [first, Layer::new(WIDTH, WIDTH, tuned!(LATER_LASSO) * lasso, rng)] }
    }

    pub fn weights(&self) -> [&[Units]; 2] {
        self.layers.each_ref().map(|layer| &layer.weights[..])
    }

    pub fn averaged(&self) -> [&[Units]; 2] {
        self.layers.each_ref().map(|layer| &layer.averaged[..])
    }

    /// Backpropagation, where the loss has the slope `errors` at the outputs of `activity`.
    #[inline(always)]
    pub fn learn(&mut self, inputs: &[f32], activity: &mut Activity, errors: &Batch, pace: Pace) {
        let Activity { first, slopes: [first_slopes, second_slopes], outputs } = activity;
        second_slopes
            .as_flattened_mut()
            .iter_mut()
            .zip(errors.as_flattened())
            .for_each(|(s, e)| *s *= e);
        multiply(
            second_slopes.as_flattened(),
            [WIDTH, 1],
            &transposed(&self.layers[1].weights),
            outputs,
        );
        let back = outputs.as_flattened().iter().zip(errors.as_flattened());
        first_slopes.as_flattened_mut().iter_mut().zip(back).for_each(|(s, (a, b))| *s *= a + b);
        self.layers[1].learn(first.as_flattened(), second_slopes, pace);
        self.layers[0].learn(inputs, first_slopes, pace);
    }
}

pub fn transposed(lines: &[Units]) -> [Units; WIDTH] {
    dispatch!(simd::level(), simd => transposed_by(simd, lines))
}

/// Each quarter is transposed by four perfect shuffles of its lines.
#[inline(always)]
fn transposed_by<S: Simd>(simd: S, lines: &[Units]) -> [Units; WIDTH] {
    let (lines, mut turned) = (&lines[..WIDTH], [[0.0; WIDTH]; WIDTH]);
    for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut quarter = [f32x16::splat(simd, 0.0); HALF];
        for at in 0..HALF {
            quarter[at] =
                f32x16::from_slice(simd, &lines[down * HALF + at].as_chunks::<HALF>().0[across]);
        }
        for _ in 0..HALF.ilog2() {
            let old = quarter;
            for at in 0..HALF / 2 {
                (quarter[2 * at], quarter[2 * at + 1]) = old[at].interleave(old[at + HALF / 2]);
            }
        }
        for at in 0..HALF {
            turned[across * HALF + at].as_chunks_mut::<HALF>().0[down] = quarter[at].into();
        }
    }
    turned
}

/// A table of inputs, row by row, with a constant and then padded to a multiple of 4.
pub struct Inputs {
    values: Vec<f32>,
    width: usize,
    live: usize,
}

impl Inputs {
    /// The standardized linear terms of `features` at `rows`, each one's first before any's second.
    /// Wild values are drawn in, or they would swamp the rest.
    pub fn of_features<'a>(features: impl Iterator<Item = &'a Feature>, rows: &[u32]) -> Self {
        let mut terms: Vec<_> = features
            .flat_map(|feature| {
                let terms = Vec::from_iter(feature.straight());
                terms.into_iter().zip(0..).map(move |(term, rank)| (rank, feature, term))
            })
            .collect();
        terms.sort_by_key(|term| term.0);
        let columns: Vec<_> = terms
            .iter()
            .take(MAX_INPUTS)
            .map(|&(_, feature, term)| feature.basis.at(term, rows))
            .map(|values| standardized(values.into_iter().map(drawn_in).collect()))
            .collect();
        let live = columns.len() + 1;
        let width = live.next_multiple_of(4);
        let mut values = vec![0.0; width * rows.len()];
        for (place, row) in values.chunks_exact_mut(width).enumerate() {
            row.iter_mut().zip(&columns).for_each(|(value, column)| *value = column[place]);
            row[live - 1] = 1.0;
        }
        Self { values, width, live }
    }

    /// Fills `batch` with the rows at these places, and then with zeros.
    #[inline(always)]
    pub fn fill(&self, batch: &mut Vec<f32>, places: impl Iterator<Item = usize>) {
        batch.resize(BATCH * self.width, 0.0);
        let (mut rows, width) = (batch.as_chunks_mut::<4>().0.iter_mut(), self.width / 4);
        for place in places {
            let own = &self.values.as_chunks::<4>().0[place * width..][..width];
            own.iter().zip(&mut rows).for_each(|(own, row)| *row = *own);
        }
        rows.for_each(|rest| *rest = [0.0; 4]);
    }
}

/// The value itself near 0, and a root of it far out.
fn drawn_in(value: f32) -> f32 {
    value / (1.0 + (value / WILD).powi(2)).sqrt().sqrt()
}

/// Training places, a batch at a time, shuffled anew for each pass.
pub struct Batches {
    places: Vec<u32>,
    /// Each place's weight, over their mean.
    weights: Option<Vec<f32>>,
    next: usize,
    pub drawn: usize,
    pub rng: Stream,
}

impl Batches {
    pub fn new(folds: &Folds, fold: usize) -> Self {
        let (places, rng) = (folds.training_places(fold), stream(&[folds.seed, fold as u64]));
        let scale = (folds.len() as f64 / folds.size()) as f32;
        let weights = folds.weights.as_ref().map(|all| all.iter().map(|w| scale * w).collect());
        Self { next: places.len(), places, weights, drawn: 0, rng }
    }

    #[inline(always)]
    pub fn weights(&self, places: &[usize; BATCH]) -> [f32; BATCH] {
        self.weights.as_ref().map_or([1.0; BATCH], |weights| places.map(|place| weights[place]))
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The batches between two looks at the held-out rows: a pass, or enough to show a change.
    pub fn a_step(&self) -> usize {
        (self.len() / BATCH).max((2.5 * (self.len() as f64).sqrt()) as usize).min(2000)
    }

    pub fn draw(&mut self) -> [usize; BATCH] {
        self.drawn += 1;
        std::array::from_fn(|_| {
            if self.next == self.places.len() {
                rand::seq::SliceRandom::shuffle(&mut self.places[..], &mut self.rng);
                self.next = 0;
            }
            self.next += 1;
            self.places[self.next - 1] as usize
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::normal_values;

    #[test]
    fn the_product_is_the_plain_one_with_either_strides() {
        let a = normal_values(8 * 8, 0);
        let lines: Vec<Units> =
            (1..=8).map(|seed| normal_values(WIDTH, seed).try_into().unwrap()).collect();
        for strides in [[8, 1], [1, 8]] {
            let mut out = [[0.0; WIDTH]; 8];
            multiply(&a, strides, &lines, &mut out);
            let plain = |i: usize, unit: usize| {
                (0..8).fold(0.0, |sum, k| {
                    a[i * strides[0] + k * strides[1]].mul_add(lines[k][unit], sum)
                })
            };
            assert!((0..8).all(|i| (0..WIDTH).all(|unit| out[i][unit] == plain(i, unit))));
        }
    }

    #[test]
    fn the_activation_s_slope_is_its_derivative() {
        let at = |shift: f32| {
            let mut units = [std::array::from_fn(|unit| unit as f32 / 8.0 - 2.06 + shift); BATCH];
            let mut slopes = units;
            activate(&mut units, &mut slopes);
            (units[0], slopes[0])
        };
        let ((low, _), (_, slopes), (high, _)) = (at(-0.01), at(0.0), at(0.01));
        assert!(
            (0..WIDTH).all(|unit| ((high[unit] - low[unit]) / 0.02 - slopes[unit]).abs() < 1e-4)
        );
    }
}
