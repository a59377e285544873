//! A test of two columns whose rows are in the order of time: correlations with Bartlett's
//! variance.
//!
//! For unrelated series, Σ a[t] b[t] has the variance n Σ ρa(k) ρb(k), which is the product of
//! their spectra, summed over frequency. Two slow series hold little evidence that way. So the same
//! is asked of their innovations (prewhitening), from step to step and between ever longer
//! stretches.
//!
//! A condition is taken out at each scale by itself. One fit of slow series errs by a share of the
//! condition, whose innovations would then be in both sides.

use std::sync::OnceLock;

use super::spectrum::{Periodogram, functions};
use super::trend::innovations;
use crate::data::{Column, distinct};
use crate::learn::Feature;
use crate::stats::basis::Term;
use crate::stats::linear::{dot, gather, product, scatter, zero_gaps};
use crate::stats::span::Span;
use crate::stats::tail::{self, Component};

/// The functions of each column that are correlated.
const FUNCTIONS: usize = 4;
/// Each scale has stretches of so many of the last, while there are enough of them.
const COARSER: usize = 4;
const FEWEST_STRETCHES: usize = 32;
/// Memory that raises a variance by less than this share is ignored.
const HARMLESS: f64 = 0.1;
/// These cap the effort on a condition: the cosines of a column and of all, and the share of terms.
const COSINES: usize = 16;
const ALL_COSINES: usize = 32;
const ROWS_PER_TERM: usize = 8;

/// The columns that are held fixed, as terms to regress on.
pub struct Held {
    levels: Terms,
    /// At each scale, the terms of a stretch and of the one before it.
    scales: Vec<(Terms, Periodogram)>,
}

struct Terms(Span);

impl Held {
    pub fn new(given: &[Column], steps: usize) -> Self {
        let given = Vec::from_iter(given.iter().map(Column::gaps_as_value));
        let features = Feature::of_columns(&distinct(&given, &[]));
        let trends =
            features.iter().flat_map(|own| own.linear.iter().map(move |&term| (own, term)));
        let bends = |k| {
            let has_room = move |own: &&Feature| own.basis.bends() && own.column().levels() > k + 1;
            features.iter().filter(has_room).map(move |own| (own, Term::Cosine(k)))
        };
        let all = trends.chain((1..=COSINES).flat_map(bends).take(ALL_COSINES));
        let mut terms =
            Vec::from_iter(all.take(steps / ROWS_PER_TERM).map(|(own, term)| own.basis.all(term)));
        let (levels, mut scales, mut steps) =
            (Terms::new(terms.iter().cloned()), Vec::new(), steps);
        loop {
            let both =
                terms.iter().flat_map(|term| [term[1..].to_vec(), term[..steps - 1].to_vec()]);
            scales.push((Terms::new(both.take(steps / ROWS_PER_TERM)), Periodogram::new(steps)));
            if steps / COARSER < FEWEST_STRETCHES {
                return Self { levels, scales };
            }
            (terms, steps) = (coarser(&terms), steps.div_ceil(COARSER));
        }
    }
}

impl Terms {
    fn new(terms: impl Iterator<Item = Vec<f32>>) -> Self {
        let mut terms = terms.peekable();
        let ones = terms.peek().map(|first| vec![1.0; first.len()]);
        Self(ones.into_iter().chain(terms).collect())
    }

    /// What least squares leaves of some values, which have NaN in their gaps.
    fn left(&self, values: &[f32]) -> Vec<f32> {
        if self.0.axes.is_empty() || !values.iter().any(|value| value.is_nan()) {
            return self.0.residuals(values.to_vec());
        }
        let known =
            Vec::from_iter((0..values.len() as u32).filter(|&at| !values[at as usize].is_nan()));
        let axes = self.0.axes.iter().take(1 + known.len() / ROWS_PER_TERM);
        let span = Span::from_iter(axes.map(|axis| gather(axis, &known)));
        scatter(&span.residuals(gather(values, &known)), &known, values.len(), f32::NAN)
    }
}

/// One column's functions, with NaN in its gaps, and what a condition leaves of them and of their
/// innovations at each scale.
pub struct Record<'a> {
    held: &'a Held,
    functions: Vec<Vec<f32>>,
    levels: Vec<Signal>,
    innovations: OnceLock<Vec<Vec<Signal>>>,
}

impl<'a> Record<'a> {
    pub fn new(column: &Column, held: &'a Held) -> Self {
        let (functions, terms) = (functions(column, FUNCTIONS), &held.levels);
        let level = |values: &Vec<f32>| {
            Signal::new(terms.left(values), &held.scales[0].1, terms.0.axes.len())
        };
        Self {
            held,
            levels: functions.iter().map(level).collect(),
            functions,
            innovations: OnceLock::new(),
        }
    }

    /// What the condition leaves of its trend.
    pub fn rest(&self) -> Option<Column> {
        self.functions.first().map(|first| Column::from_values(&self.held.levels.left(first)))
    }

    /// The same, standardized, with 0 in its gaps.
    pub fn trend(&self) -> Option<&[f32]> {
        self.levels.first().map(|first| &first.values[..])
    }

    /// The size of the greatest sum of products of their functions.
    pub fn likeness(&self, other: &Self) -> f64 {
        let sums =
            self.levels.iter().flat_map(|a| other.levels.iter().map(|b| dot(&a.values, &b.values)));
        sums.map(f64::abs).fold(0.0, f64::max)
    }

    pub fn shares_memory(&self, other: &Self) -> bool {
        self.levels.iter().any(|a| other.levels.iter().any(|b| a.shares_memory(b)))
    }

    pub fn pvalue(&self, other: &Self) -> f64 {
        let levels = [self, other].map(|own| Vec::from_iter(&own.levels));
        let [x, y] = [self, other].map(|own| own.innovations());
        let scales = x.iter().zip(y).map(|(x, y)| [x, y].map(Vec::from_iter));
        let mut components = Vec::new();
        // The levels, the steps, and all the coarser scales each get a third of the false alarms.
        for (at, [x, y]) in [levels].into_iter().chain(scales).enumerate() {
            let share = if at < 2 { 1.0 } else { 1.0 / (self.held.scales.len() - 1) as f64 };
            let pairs = x.iter().flat_map(|a| y.iter().map(move |b| (a, b)));
            components.extend(pairs.enumerate().map(|(pair, (a, b))| Component {
                weight: share * if pair == 0 { 1.0 } else { 1.0 / (x.len() * y.len()) as f64 },
                surprise: tail::two_sided(a.z_score(b)),
            }));
        }
        tail::combined(&components)
    }

    fn innovations(&self) -> &[Vec<Signal>] {
        self.innovations.get_or_init(|| {
            let mut means = self.functions.clone();
            let at_scale = |(terms, periodogram): &(Terms, Periodogram)| {
                let signal = |values: &Vec<f32>| {
                    let [now, last] =
                        [&values[1..], &values[..values.len() - 1]].map(|v| terms.left(v));
                    Signal::new(innovations(&now, &last), periodogram, terms.0.axes.len())
                };
                let signals = means.iter().map(signal).collect();
                means = coarser(&means);
                signals
            };
            self.held.scales.iter().map(at_scale).collect()
        })
    }
}

/// The means of each series over the stretches of the next scale.
fn coarser(series: &[Vec<f32>]) -> Vec<Vec<f32>> {
    series.iter().map(|values| values.chunks(COARSER).map(known_mean).collect()).collect()
}

/// A series with mean 0 and variance 1, which is 0 in its gaps.
struct Signal {
    values: Vec<f32>,
    /// Its spectrum in bands, scaled so that the dot product of two is Σ ρa(k) ρb(k).
    bands: Vec<f32>,
}

impl Signal {
    /// For values from which so many `terms` were taken out.
    fn new(mut values: Vec<f32>, periodogram: &Periodogram, terms: usize) -> Self {
        let (centre, n) = (known_mean(&values), values.len() as f64);
        values.iter_mut().for_each(|value| *value -= centre);
        let mut values = zero_gaps(values);
        let scale = (n / dot(&values, &values).max(1e-12)).sqrt() as f32;
        values.iter_mut().for_each(|value| *value *= scale);

        let (powers, size) = (periodogram.of(&values), periodogram.size() as f64);
        let (mut bands, mut start) = (Vec::new(), 1);
        while start < powers.len() {
            // A drift is resolved in full. A cycle's line is spread out, the more the oftener it
            // has come round, since what recurs is evidence.
            let band = &powers[start..powers.len().min(start + (start / 2).isqrt().max(1))];
            let sum: f64 = band.iter().map(|&power| f64::from(power)).sum();
            bands.push(
                (sum / (n * (n - terms as f64)).sqrt() * (2.0 / size / band.len() as f64).sqrt())
                    as f32,
            );
            start += band.len();
        }
        Self { values, bands }
    }

    /// Whether memory raises the variance of the sum of products by more than chance would.
    fn shares_memory(&self, other: &Self) -> bool {
        let (bands, n) = (self.bands.len() as f64, self.values.len() as f64);
        // Correlated series share the noise of their spectra too.
        let shared = 2.0 * bands / n * (dot(&self.values, &other.values) / n).powi(2);
        dot(&self.bands, &other.bands) > 1.0 + HARMLESS + shared + 6.0 * bands.sqrt() / n
    }

    /// The squared products allow for spreads and gaps that the two share.
    fn z_score(&self, other: &Self) -> f64 {
        let products = product(&self.values, &other.values);
        let squares = dot(&products, &products).max(products.len() as f64);
        dot(&self.values, &other.values)
            / (squares * dot(&self.bands, &other.bands)).max(1e-9).sqrt()
    }
}

/// The mean of the values that are not NaN.
fn known_mean(values: &[f32]) -> f32 {
    let known = values.iter().filter(|value| !value.is_nan());
    let (sum, count) = known.fold((0.0, 0.0), |(sum, n), &value| (sum + f64::from(value), n + 1.0));
    (sum / count) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::shuffled;

    #[test]
    fn two_autoregressions_have_bartlett_s_variance() {
        let n = 50_000;
        let signal = |seed: u64, slope: f32| {
            let drive = shuffled(n, &[seed]).into_iter().map(|rank| rank as f32 / n as f32 - 0.5);
            let step = |last: &mut f32, drive: f32| {
                *last = slope * *last + drive;
                Some(*last)
            };
            Signal::new(drive.scan(0.0, step).collect(), &Periodogram::new(n), 0)
        };
        for (a, b) in [(0.0, 0.9), (0.8, 0.9), (-0.5, 0.5)] {
            let (found, both) = (dot(&signal(1, a).bands, &signal(2, b).bands), f64::from(a * b));
            assert!((found * (1.0 - both) / (1.0 + both) - 1.0).abs() < 0.06, "{a}, {b}: {found}");
        }
    }
}
