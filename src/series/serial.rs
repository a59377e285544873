//! A test of two columns whose rows are in the order of time: correlations with Bartlett's
//! variance.
//!
//! For unrelated series, Σ a[t] b[t] has the variance n Σ ρa(k) ρb(k), which is the product of
//! their spectra, summed over frequency. Two slow series hold little evidence that way. So the same
//! is asked of their innovations (prewhitening), from step to step and between ever longer
//! stretches.

use std::sync::OnceLock;

use rayon::prelude::*;

use super::clock::Clock;
use super::timeline::Timeline;
use super::spectrum::{Periodogram, at_times, functions};
use super::trend::{prewhitened, times};
use crate::data::{Column, MIN_ROWS, Sample, distinct, select};
use crate::estimate::Settings;
use crate::estimate::table::Table;
use crate::inference::expansion::Functions;
use crate::runtime::task::{self, checkpoint};
use crate::runtime::tuning::tuned;
use crate::stats::linear::{dot, product, zero_gaps};
use crate::stats::tail::{self, Component};

/// The functions of each column that are correlated.
const FUNCTIONS: usize = 4;
/// Each scale has stretches of so many of the last, while there are enough of them.
const COARSER: usize = 4;
const FEWEST_STRETCHES: usize = 32;
/// Memory that raises a variance by less than this share is ignored.
const HARMLESS: f64 = 0.1;

/// Raises the p-values that these pairs of a [`Table::prepared`] have for independent rows, and adjusts
/// them for their number. Also says which pairs are linked through time alone: both columns follow a
/// trend or the same cycle, and a p-value at the `level` is lost to that or has nothing else behind it.
pub fn allow_for_memory(
    table: &Table,
    pairs: &[[usize; 2]],
    pvalues: &mut [f64],
    level: f64,
    settings: &Settings,
) -> (Vec<f64>, Vec<bool>) {
    let columns: Vec<_> = table.left.iter().chain(table.right.iter().flatten()).collect();
    let first_right = table.right.as_ref().map_or(0, |_| table.left.len());
    let mut steps = vec![table.left[0].len()];
    while let Some(&last) = steps.last().filter(|&last| last / COARSER >= FEWEST_STRETCHES) {
        steps.push(last.div_ceil(COARSER));
    }
    let periodograms: Vec<_> = steps.into_iter().map(Periodogram::new).collect();
    let record = |column, given: &[Column]| Record::new(adjusted(column, given, settings), &periodograms[0]);
    let records = task::map(&columns, |&column| record(column, &table.given));
    let mut plain = pvalues.to_vec();
    let has_memory = Vec::from_par_iter(pvalues.par_iter_mut().zip(pairs).map(|(pvalue, &[i, j])| {
        checkpoint();
        let (x, y) = (&records[i], &records[first_right + j]);
        let has_memory = !pvalue.is_nan() && x.shares_memory(y);
        *pvalue = if has_memory { pvalue.max(x.pvalue(y, &periodograms)) } else { *pvalue };
        has_memory
    }));
    let mut adjusted = pvalues.to_vec();
    [&mut plain, &mut adjusted].into_iter().for_each(|pvalues| tail::adjust(pvalues));

    let sides = |at: usize| [pairs[at][0], first_right + pairs[at][1]];
    let among = |places: &[usize]| {
        let mut is_in = vec![false; columns.len()];
        places.iter().flat_map(|&at| sides(at)).for_each(|side| is_in[side] = true);
        is_in
    };
    let mut places = Vec::from_iter((0..pairs.len()).filter(|&at| has_memory[at] && plain[at] <= level));
    let (timeline, is_in) = (Timeline::new(&[columns[0].len()]), among(&places));
    let clocks = task::each(columns.len(), |at| is_in[at].then(|| Clock::followed_by(columns[at], &timeline)));
    places.retain(|&at| matches!(sides(at).map(|side| &clocks[side]), [Some(x), Some(y)] if x.meets(y)));
    let mut through_time = vec![false; pairs.len()];
    places.iter().for_each(|&at| through_time[at] = true);

    places.retain(|&at| adjusted[at] <= level);
    let (times, is_in) = (timeline.late(0), among(&places));
    let rests = task::each(columns.len(), |at| {
        let clock = clocks[at].as_ref().filter(|_| is_in[at])?;
        Some(record(columns[at], &[&table.given[..], &clock.columns(&times)].concat()))
    });
    let mut left = task::map(&places, |&at| match sides(at).map(|side| &rests[side]) {
        [Some(x), Some(y)] => x.pvalue(y, &periodograms),
        _ => 1.0,
    });
    tail::adjust(&mut left);
    places.iter().zip(left).for_each(|(&at, pvalue)| through_time[at] = pvalue > level);
    (adjusted, through_time)
}

/// The functions of a column, or of what `given` leaves of it.
fn adjusted(column: &Column, given: &[Column], settings: &Settings) -> Vec<Vec<f32>> {
    let times = times(&[given, std::slice::from_ref(column)].concat());
    let (known, given) = (column.select(&times), distinct(&select(given, &times), &[]));
    if given.is_empty() || known.is_constant() || times.len() < MIN_ROWS {
        return functions(column, FUNCTIONS);
    }
    let condition = settings.fits.condition(&Sample::new(&given, &[], &given), settings.seed);
    let adjusted = settings.fits.adjusted(&known, &condition, None);
    let residuals = Functions::of_residuals(adjusted.models[0].residuals.iter(), FUNCTIONS);
    at_times(residuals, &times, column.len(), FUNCTIONS)
}

/// One column's functions, each also with NaN in its gaps, and their innovations at each scale.
struct Record {
    levels: Vec<(Signal, Vec<f32>)>,
    innovations: OnceLock<Vec<Vec<Signal>>>,
}

impl Record {
    fn new(functions: Vec<Vec<f32>>, periodogram: &Periodogram) -> Self {
        let level = |values: Vec<f32>| (Signal::new(values.clone(), periodogram), values);
        Self { levels: functions.into_iter().map(level).collect(), innovations: OnceLock::new() }
    }

    fn shares_memory(&self, other: &Self) -> bool {
        self.levels.iter().any(|a| other.levels.iter().any(|b| a.0.shares_memory(&b.0)))
    }

    fn pvalue(&self, other: &Self, periodograms: &[Periodogram]) -> f64 {
        let levels = [self, other].map(|own| Vec::from_iter(own.levels.iter().map(|each| &each.0)));
        let [x, y] = [self, other].map(|own| own.innovations(periodograms));
        let scales = x.iter().zip(y).map(|(x, y)| [x, y].map(Vec::from_iter));
        let mut components = Vec::new();
        // The levels, the steps, and all the coarser scales each get a third of the false alarms.
        for (at, [x, y]) in [levels].into_iter().chain(scales).enumerate() {
            let share = if at < 2 { 1.0 } else { 1.0 / (periodograms.len() - 1) as f64 };
            let pairs = x.iter().flat_map(|a| y.iter().map(move |b| (a, b)));
            components.extend(pairs.enumerate().map(|(pair, (a, b))| Component {
                weight: share * if pair == 0 { 1.0 } else { 1.0 / (x.len() * y.len()) as f64 },
                surprise: tail::two_sided(a.z_score(b)),
            }));
        }
        tail::combined(&components)
    }

    fn innovations(&self, periodograms: &[Periodogram]) -> &[Vec<Signal>] {
        self.innovations.get_or_init(|| {
            let mut means: Vec<Vec<f32>> = self.levels.iter().map(|each| each.1.clone()).collect();
            let at_scale = |periodogram| {
                let signals =
                    means.iter().map(|v| Signal::new(prewhitened(v), periodogram)).collect();
                means = means.iter().map(|v| v.chunks(COARSER).map(known_mean).collect()).collect();
                signals
            };
            periodograms.iter().map(at_scale).collect()
        })
    }
}

/// A series with mean 0 and variance 1, which is 0 in its gaps.
struct Signal {
    values: Vec<f32>,
    /// Its spectrum in bands, scaled so that the dot product of two is Σ ρa(k) ρb(k).
    bands: Vec<f32>,
}

impl Signal {
    fn new(mut values: Vec<f32>, periodogram: &Periodogram) -> Self {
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
            bands.push((sum / n * (2.0 / size / band.len() as f64).sqrt()) as f32);
            start += band.len();
        }
        Self { values, bands }
    }

    /// Whether memory raises the variance of the sum of products by more than chance would.
    fn shares_memory(&self, other: &Self) -> bool {
        let (bands, n) = (self.bands.len() as f64, self.values.len() as f64);
        // Correlated series share the noise of their spectra too.
        let shared = 2.0 * bands / n * (dot(&self.values, &other.values) / n).powi(2);
        dot(&self.bands, &other.bands) > 1.0 + tuned!(HARMLESS) + shared + 6.0 * bands.sqrt() / n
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
            Signal::new(drive.scan(0.0, step).collect(), &Periodogram::new(n))
        };
        for (a, b) in [(0.0, 0.9), (0.8, 0.9), (-0.5, 0.5)] {
            let (found, both) = (dot(&signal(1, a).bands, &signal(2, b).bands), f64::from(a * b));
            assert!((found * (1.0 - both) / (1.0 + both) - 1.0).abs() < 0.06, "{a}, {b}: {found}");
        }
    }
}
