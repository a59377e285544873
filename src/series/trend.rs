//! Finds and removes the slow trend of a series. Two series that each drift look related, and
//! circular shifts don't allow for that, since a shifted trend is no longer a trend.

use std::f64::consts::PI;

use crate::data::{Column, MIN_ROWS, NormalScores, complete_rows, distinct, select};
use crate::inference::blocks::Blocks;
use crate::inference::expansion::{Expansion, Functions};
use crate::learn::Feature;
use crate::runtime::tuning::tuned;
use crate::stats::basis::{Basis, Term, cos_pi};
use crate::stats::linear::{dot, product, standardized};
use crate::stats::span::Span;

/// The slow course has this many half-periods at most, and one for so many rows.
const WAVES: usize = 8;
const ROWS_PER_WAVE: usize = 16;
/// A series drifts if a slow wave holds this many times the power of one of the next faster ones.
const STANDS_OUT: f64 = 3.0;
/// That is judged from the means of this many stretches at most.
const STRETCHES: usize = 1024;

/// A column or group at the times when it is complete.
pub struct Series {
    pub times: Vec<u32>,
    /// Each column that is no constant or copy, and its [`drift`].
    columns: Vec<(Column, Option<f64>)>,
}

/// The times at which all the columns are present.
pub fn times(columns: &[Column]) -> Vec<u32> {
    complete_rows(columns).unwrap_or_else(|| (0..columns[0].len() as u32).collect())
}

impl Series {
    pub fn new(columns: &[Column]) -> Self {
        let times = times(columns);
        let judged = |column: Column| {
            let drift = drift(&column, &times, |values| values);
            (column, drift)
        };
        let columns = if times.len() < MIN_ROWS { &[] } else { columns };
        Self {
            columns: distinct(&select(columns, &times), &[]).into_iter().map(judged).collect(),
            times,
        }
    }

    pub fn drifts(&self) -> bool {
        self.columns.iter().any(|(_, drift)| drift.is_some())
    }

    /// Whether it drifts even given its last value, as a trend under noise does and a random walk
    /// does not.
    ///
    /// A steep trend would pass for memory, so the weight of the last value is measured without the
    /// slow course. With m waves taken out, a random walk's falls short of 1 by π² (m + 1/2) / 2n on
    /// average. That is added back ln(n) / 2 times, so that ever fewer walks pass for trends.
    pub fn has_trend(&self) -> bool {
        let (Some(slow), n) = (self.slow(), self.times.len()) else { return false };
        let (waves, n) = (WAVES.min(n / ROWS_PER_WAVE) as f64, n as f64);
        let short = PI * PI * (waves + 0.5) / (2.0 * n) * n.ln() / 2.0;
        let whitened = &|values: Vec<f32>| {
            let (values, mut new) = (standardized(values), vec![0.0]);
            let rest = slow.residuals(values.clone());
            let weight = (dot(&rest[1..], &rest) / dot(&rest, &rest).max(1e-12) + short).min(1.0);
            new.extend(values.windows(2).map(|pair| pair[1] - weight as f32 * pair[0]));
            new
        };
        let mut drifting = self.columns.iter().filter(|(_, drift)| drift.is_some());
        drifting.any(|(column, _)| drift(column, &self.times, whitened).is_some())
    }

    /// How much of a squared correlation's variance the slow course may hold.
    pub fn lost(&self) -> f64 {
        self.columns.iter().filter_map(|(_, drift)| *drift).fold(0.0, f64::max)
    }

    /// The columns at each of so many `steps`, less their slow course. Only the `times` mean anything.
    pub fn detrended(&self, steps: usize) -> Vec<Column> {
        let mut places = vec![0; steps];
        self.times.iter().zip(0..).for_each(|(&time, place)| places[time as usize] = place);
        select(&self.without(self.slow().as_ref()), &places)
    }

    fn slow(&self) -> Option<Span> {
        self.drifts().then(|| shapes(&self.times, slow_shapes(self.times.len())))
    }

    /// The ranks of the numbers that drift, less their regression on the `slow` shapes.
    fn without(&self, slow: Option<&Span>) -> Vec<Column> {
        let steadied = |(column, drift): &(Column, Option<f64>)| match slow {
            Some(slow) if drift.is_some() && column.atoms().is_none() => {
                let ranks = standardized(column.codes().iter().map(|&code| code as f32).collect());
                // Rounded, so that a pure trend leaves nothing.
                Column::from_values(
                    &slow
                        .residuals(ranks)
                        .iter()
                        .map(|rest| (rest * 1e5).round())
                        .collect::<Vec<_>>(),
                )
            }
            _ => column.clone(),
        };
        self.columns.iter().map(steadied).collect()
    }

    /// The side that the columns make without their slow course, unless that leaves nothing.
    pub fn steadied(&self) -> Option<Expansion> {
        let (rows, slow) = (Blocks::whole(self.times.len()), self.slow());
        let columns = distinct(&self.without(slow.as_ref()), &[]);
        let expand = || {
            slow.as_ref().map_or_else(
                || Expansion::plain(&columns, &rows, &[]),
                |slow| {
                    Functions::of_columns(&columns)
                        .expand(&Blocks { known: slow.clone(), ..rows.clone() })
                },
            )
        };
        (!columns.is_empty()).then(expand).filter(Expansion::varies)
    }
}

/// Whether a column follows a line or a parabola in time more closely than a random walk would.
///
/// A walk's k-th cosine transform is Gaussian with a deviation in proportion to 1 / k, and apart from
/// the others. So the slowest few, times k, give an exact F test. Noise only makes it more cautious.
pub fn outruns_a_walk(column: &Column) -> bool {
    // More of them would hold mostly the noise. A false pair needs two false columns.
    const TRANSFORMS: usize = 8;
    const LEVEL: f64 = 0.02;
    let times = times(std::slice::from_ref(column));
    if times.len() < 2 * TRANSFORMS {
        return false;
    }
    let shares = Vec::from_iter(shares(&times));
    let wave =
        |k: usize| Vec::from_iter(shares.iter().map(|share| k as f32 * cos_pi(share * k as f32)));
    let waves = Vec::from_iter((1..=TRANSFORMS).map(wave));
    let transformed = |values: Vec<f32>| {
        let values = standardized(values);
        Vec::from_iter(waves.iter().map(|wave| (dot(wave, &values) / values.len() as f64) as f32))
    };
    let curves = Span::from_iter([shares.clone(), product(&shares, &shares)].map(transformed));
    let feature = Feature::new(&column.select(&times));
    let pvalue = |term| {
        let all = transformed(feature.basis.all(term));
        let left = curves.residuals(all.clone());
        (dot(&left, &left) / dot(&all, &all)).powf((TRANSFORMS - 2) as f64 / 2.0)
    };
    feature.factors().any(|term| pvalue(term) * feature.linear.len() as f64 <= LEVEL)
}

/// Whether the test of Dickey and Fuller (1979) leaves a unit root standing, at 1%.
pub fn may_be_a_walk(basis: &Basis) -> bool {
    const CRITICAL: f64 = 20.7;
    let scores = standardized(basis.all(Term::Score));
    let (now, last) = (&scores[1..], &scores[..scores.len() - 1]);
    scores.len() as f64 * (1.0 - dot(now, last) / dot(last, last)) < CRITICAL
}

/// The autocorrelation time of steadied series, at most.
pub fn memory(sides: [&Option<Expansion>; 2]) -> f64 {
    let steps = |side: &Expansion| {
        let values = &side.functions[0];
        let likeness = dot(&values[..values.len() - 1], &values[1..]).abs() / values.len() as f64;
        (1.0 + likeness) / (1.0 - likeness)
    };
    sides.into_iter().flatten().map(steps).fold(1.0, f64::max)
}

/// If a column drifts, in where it lies or in how far out, the share of the rest that is nearly as
/// slow. That is large if few independent rows are left.
fn drift(column: &Column, times: &[u32], filter: impl Fn(Vec<f32>) -> Vec<f32>) -> Option<f64> {
    let (basis, len) = (Basis::new(column), times.len().div_ceil(STRETCHES));
    let middles: Vec<u32> = times.chunks_exact(len).map(|stretch| stretch[len / 2]).collect();
    let slow = slow_shapes(times.len());
    let spans = [slow, 3 * slow].map(|count| shapes(&middles, count));
    let judged = |term| {
        let values = standardized(
            filter(basis.all(term)).chunks_exact(len).map(|stretch| stretch.iter().sum()).collect(),
        );
        let all = dot(&values, &values);
        let [steady, rest] = spans
            .each_ref()
            .map(|span| span.residuals(values.clone()))
            .map(|left| dot(&left, &left));
        // The power in so many faster waves: those next in line, or any.
        let usual =
            ((steady - rest) / 2.0).max(steady * slow as f64 / (middles.len() - slow) as f64);
        (all - steady > tuned!(STANDS_OUT) * usual).then(|| (steady - rest) / steady.max(1e-9))
    };
    basis.linear().into_iter().chain(basis.cosines(2)).find_map(judged)
}

/// The residuals of a first-order autoregression, of the values `now` on the `last`. They are NaN
/// where either is.
pub fn innovations(now: &[f32], last: &[f32]) -> Vec<f32> {
    let known = now.iter().zip(last).filter(|&(now, last)| !(now + last).is_nan());
    let (shared, squares) = known.fold((0.0, 1e-12), |(shared, squares), (now, last)| {
        (shared + f64::from(now * last), squares + f64::from(last * last))
    });
    let slope = (shared / squares) as f32;
    now.iter().zip(last).map(|(now, last)| now - slope * last).collect()
}

fn slow_shapes(n: usize) -> usize {
    2 + WAVES.min(n / ROWS_PER_WAVE)
}

/// How far along each of these ascending times is, from 0 to 1.
fn shares(times: &[u32]) -> impl Iterator<Item = f32> {
    let span = (times[times.len() - 1] - times[0] + 1) as f32;
    times.iter().map(move |time| ((time - times[0]) as f32 + 0.5) / span)
}

/// At ascending times, the slowest functions of time: itself, its normal score, and then cosines.
fn shapes(times: &[u32], count: usize) -> Span {
    let shape = |at: usize| match at {
        0 => shares(times).collect(),
        1 => NormalScores::new(times.len()).by_rank.to_vec(),
        _ => shares(times).map(|share| cos_pi(share * (at - 1) as f32)).collect(),
    };
    (0..count).map(shape).map(standardized).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::normal_values;

    #[test]
    fn a_ramp_under_noise_has_a_trend_and_the_noise_has_none() {
        let noise = normal_values(1000, 1);
        let series = |slope: f32| {
            Series::new(&[Column::from_values(&Vec::from_iter(
                (0..1000).map(|time| noise[time] + slope * time as f32),
            ))])
        };
        assert!(series(0.002).has_trend() && !series(0.0).has_trend());
    }

    #[test]
    fn a_geometric_decay_has_no_innovations() {
        assert!(
            innovations(&[4.0, 2.0, 1.0], &[8.0, 4.0, 2.0]).iter().all(|left| left.abs() < 1e-6)
        );
    }
}
