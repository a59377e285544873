//! Cycles that keep time, such as a day's: lines in the periodogram, by Whittle's form of Fisher's
//! test.
//!
//! A line is a peak far above the median power on either side of it. Its frequency is the one that
//! maximizes the tapered periodogram, summed over trials, each of which has a phase of its own.

use std::f64::consts::{PI, TAU};

use rustfft::num_complex::Complex64;

use super::spectrum::{Periodogram, functions};
use super::timeline::Timeline;
use crate::data::Column;
use crate::runtime::task::{self, checkpoint};
use crate::stats::linear::{add_scaled, mean, product, zero_gaps};

/// Each takes a column of the condition.
const MAX_CYCLES: usize = 3;
/// With fewer turns in a trial, a cycle is a trend.
const FEWEST_TURNS: f64 = 4.5;
/// In turns a trial: the half-width of the taper's main lobe, and of the background around it.
const LOBE: f64 = 2.5;
const BACKGROUND: f64 = 48.0;
/// The highest of n ordinates of noise is about ln n / ln 2 medians. A line is twice that.
const MEDIANS_PER_NAT: f32 = 2.9;
/// A function of the phase follows so many harmonics.
const HARMONICS: f64 = 8.0;
/// A whole number of steps is the period, unless another explains so many more medians of power.
/// A median is ln 2 of the noise's mean power, so this is a likelihood ratio of about e⁸.
const WHOLE_PERIOD: f64 = 12.0;

#[derive(Clone)]
pub struct Cycle {
    /// In steps.
    pub period: f64,
    /// The least difference in frequency that a trial can show.
    resolution: f64,
    /// For each trial, the steps that the cycle has gone at its start.
    starts: Vec<f64>,
}

struct Line {
    series: usize,
    function: usize,
    frequency: f64,
    /// The peak's power, and the median around it.
    power: f32,
    background: f32,
}

impl Cycle {
    /// The phase at each of `times`.
    pub fn phases(&self, timeline: &Timeline, times: &[u32]) -> Column {
        let phase = |&time: &u32| {
            let (trial, step) = timeline.locate(time);
            (self.starts[trial] + step as f64).rem_euclid(self.period)
        };
        Column::from_numbers("a cycle's phase", times.iter().map(phase))
    }

    fn new(line: &Line, values: &[f32], timeline: &Timeline) -> Self {
        let (trials, resolution) = (&timeline.trials, 1.0 / timeline.longest() as f64);
        let trials: Vec<_> = trials.iter().map(|trial| tapered(&values[trial.clone()])).collect();
        let power = |frequency: f64| -> f64 {
            checkpoint();
            trials.iter().map(|trial| amplitude(trial, frequency).norm_sqr()).sum()
        };
        // The taper makes a peak's logarithm nearly a parabola.
        let climb = |frequency: f64, step: f64| {
            let [low, middle, high] = [-step, 0.0, step].map(|by| power(frequency + by).ln());
            let offset = (high - low) / (2.0 * (2.0 * middle - low - high).max(1e-12));
            frequency + step * offset.clamp(-2.0, 2.0)
        };
        let frequency =
            [resolution / 4.0, resolution / 16.0].into_iter().fold(line.frequency, climb);
        let whole = frequency.recip().round();
        let is_whole =
            power(frequency) - power(whole.recip()) < WHOLE_PERIOD * f64::from(line.background);
        let period = if is_whole { whole } else { frequency.recip() };
        let start = |trial: &Vec<f32>| {
            let steps = amplitude(trial, period.recip()).arg() / TAU * period;
            if is_whole { steps.round() } else { steps }
        };
        Self { period, resolution, starts: trials.iter().map(start).collect() }
    }

    /// Whether a function of its phase can follow this frequency.
    pub fn covers(&self, frequency: f64) -> bool {
        let multiple = (frequency * self.period).round().clamp(1.0, HARMONICS);
        (frequency - multiple / self.period).abs() < self.resolution
    }
}

/// The lines of some series, in where they lie or in how far out, the clearest first.
pub struct Lines<'a> {
    series: &'a [Column],
    timeline: &'a Timeline,
    all: Vec<Line>,
}

impl<'a> Lines<'a> {
    pub fn new(series: &'a [Column], timeline: &'a Timeline) -> Self {
        let longest = timeline.longest();
        let periodogram = Periodogram::new(2 * longest);
        let lines_of = |own: usize| {
            let mut lines = Vec::new();
            for (function, values) in signals(&series[own]).enumerate() {
                let mut powers = vec![0.0; periodogram.size() / 2 + 1];
                for trial in timeline.trials.iter().filter(|trial| 4 * trial.len() > longest) {
                    add_scaled(&mut powers, 1.0, &periodogram.of(&tapered(&values[trial.clone()])));
                }
                for (at, background) in peaks(&powers, longest) {
                    let (frequency, power) = (at as f64 / periodogram.size() as f64, powers[at]);
                    lines.push(Line { series: own, function, frequency, power, background });
                }
            }
            lines
        };
        let mut all = Vec::from_iter(task::each(series.len(), lines_of).into_iter().flatten());
        // A bend has the harmonics of the cycle that the series itself follows.
        let weight = |line: &Line| line.power / (1 + line.function) as f32;
        all.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        Self { series, timeline, all }
    }

    /// The clearest cycles of any series, or `only` of one.
    pub fn cycles(&self, only: Option<usize>) -> Vec<Cycle> {
        let mut cycles: Vec<Cycle> = Vec::new();
        for line in self.all.iter().filter(|line| only.is_none_or(|at| at == line.series)) {
            if cycles.len() < MAX_CYCLES && !cycles.iter().any(|own| own.covers(line.frequency)) {
                let values = signals(&self.series[line.series]).nth(line.function);
                cycles.push(Cycle::new(line, &values.unwrap_or_default(), self.timeline));
            }
        }
        cycles
    }
}

fn signals(series: &Column) -> impl Iterator<Item = Vec<f32>> {
    functions(series, if series.is_nominal() { 4 } else { 2 }).into_iter().map(zero_gaps)
}

/// The places of the lines in the periodogram of so many `steps`, each with its background.
fn peaks(powers: &[f32], steps: usize) -> Vec<(usize, f32)> {
    let bins = |turns: f64| (turns * (2 * powers.len() - 2) as f64 / steps as f64) as usize;
    let (ratio, lobe, reach) =
        (MEDIANS_PER_NAT * (steps as f32).ln(), bins(LOBE), bins(BACKGROUND));
    let around = |from: usize, to: usize| &powers[from.min(powers.len())..to.min(powers.len())];
    let median = |side: &[f32]| {
        let mut side = side.to_vec();
        let middle = side.len() / 2;
        if side.is_empty() { 0.0 } else { *side.select_nth_unstable_by(middle, f32::total_cmp).1 }
    };
    let line = |at: usize| {
        let power = powers[at];
        let sides = [around(at.saturating_sub(reach), at - lobe), around(at + lobe, at + reach)];
        let is_below = |side: &&[f32]| {
            2 * side.iter().filter(|&&other| ratio * other >= power).count() < side.len().max(1)
        };
        (around(at - lobe, at + lobe).iter().all(|&other| other <= power)
            && sides.iter().all(is_below))
        .then(|| (at, median(sides[0]).max(median(sides[1]))))
    };
    (bins(FEWEST_TURNS)..powers.len()).filter_map(line).collect()
}

/// The values about their mean, under a Hann window.
fn tapered(values: &[f32]) -> Vec<f32> {
    let (centre, len) = (mean(values) as f32, values.len() as f64);
    let window = (0..values.len()).map(|at| (PI * (at as f64 + 0.5) / len).sin().powi(2) as f32);
    let centred: Vec<f32> = values.iter().map(|value| value - centre).collect();
    product(&centred, &window.collect::<Vec<_>>())
}

/// Σ v[t] exp(-2πi f t), by Horner's rule.
fn amplitude(values: &[f32], frequency: f64) -> Complex64 {
    let turn = Complex64::cis(-TAU * frequency);
    values.iter().rfold(Complex64::ZERO, |sum, &value| sum * turn + f64::from(value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::shuffled;

    fn periods(wave: impl Fn(f64) -> f64) -> Vec<f64> {
        let noise = shuffled(3000, &[]).into_iter().map(|rank| f64::from(rank) / 1000.0);
        let series = Column::from_numbers("", noise.zip(0..).map(|(e, t)| e + wave(f64::from(t))));
        Lines::new(&[series], &Timeline::new(&[3000]))
            .cycles(None)
            .iter()
            .map(|cycle| cycle.period)
            .collect()
    }

    #[test]
    fn a_period_is_found_once_whole_or_not_and_noise_has_none() {
        assert_eq!(periods(|t| (TAU * t / 24.0).sin() + 0.5 * (TAU * t / 12.0).cos()), [24.0]);
        let [period] = periods(|t| (t / 10.0).sin())[..] else { panic!("not one cycle") };
        assert!((period - 10.0 * TAU).abs() < 0.05, "{period}");
        assert!(periods(|_| 0.0).is_empty());
    }
}
