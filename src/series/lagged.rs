//! Time-delayed mutual information, I(x[t - lag]; y[t]), tested against [`Surrogates`].
//!
//! Autocorrelation biases the estimate upwards. So the rows are thinned, and the surrogates' mean
//! estimate is subtracted. Two series that both have a trend are detrended first. Nothing is
//! subtracted for a series against itself, since its cycles and trends are part of what is asked.

use std::borrow::Cow;

use rayon::prelude::*;

use super::surrogates::{Draw, Surrogates, circle};
use super::timeline::Timeline;
use super::trend::{Series, memory};
use super::with_gaps;
use crate::data::{Partition, Question, Sample, Unknown, distinct, select};
use crate::estimate::Settings;
use crate::estimate::information::{self, Bounded, Measure};
use crate::estimate::thinning::{Pairing, Thinning};
use crate::estimate::value::Estimate;
use crate::inference::blocks::Blocks;
use crate::inference::expansion::Expansion;
use crate::inference::independence;
use crate::inference::min_p::{self, Resamples};
use crate::inference::score_test::ScoreTest;
use crate::runtime::error::{Limit, Result};
use crate::runtime::task;
use crate::stats::linear::{dot, gather, mean, standardized};

/// A thinned sample keeps this many rows for each column.
const ROWS_PER_COLUMN: usize = 32;
/// Responses with less than this share of the variance make under a thousandth of a nat.
const FAINT: f64 = 0.02;

pub struct LaggedInfo {
    /// For each lag, the estimate and its p-value, which is NaN without one or without resamples.
    pub tests: Vec<(Measure, f64)>,
    /// The estimates use every so many rows, and have this taken off at each order.
    pub stride: usize,
    pub baseline: Vec<f64>,
}

pub fn lagged(
    question: &Question,
    timeline: &Timeline,
    lags: &[i64],
    count: usize,
    settings: &Settings,
) -> Result<LaggedInfo> {
    let width = question.x.len() + question.y.len();
    lags.iter().try_for_each(|lag| timeline.check_reach("lag", lag.unsigned_abs() as usize))?;
    Limit::GRAPH_COLUMNS.check(width)?;
    information::check(question, width > 2, settings)?;
    settings.check_k(timeline.steps())?;
    let Some([x, y]) = &with_gaps([question.x, question.y], settings.nan_policy) else {
        let measure = Measure::unknown(Unknown::Propagated(0), settings);
        let baseline = measure.information.clone();
        return Ok(LaggedInfo {
            tests: vec![(measure, f64::NAN); lags.len()],
            stride: 1,
            baseline,
        });
    };
    let is_itself = distinct(x, y).is_empty() && distinct(y, x).is_empty();

    let (x_series, y_series) = rayon::join(|| Series::new(x), || Series::new(y));
    // A shared trend ties the two at every lag, and more closely than any surrogate can imitate.
    let detrended = (!is_itself && x_series.has_trend() && y_series.has_trend())
        .then(|| [&x_series, &y_series].map(|series| series.detrended(timeline.steps())));
    let [x, y] = detrended.as_ref().map_or([x, y], <[_; 2]>::each_ref);
    let (mut x_side, mut y_side) = rayon::join(|| x_series.steadied(), || y_series.steadied());
    let evoked = [(&mut x_side, &x_series), (&mut y_side, &y_series)].map(|(side, series)| {
        side.as_mut().map_or(0.0, |side| take_out_evoked(side, &series.times, timeline))
    });
    // Two evoked responses meet differently at each lag, so each lag needs surrogates of its own.
    let by_lag = !is_itself && evoked.iter().all(|&share| share > FAINT);
    let memory = (x_series.drifts() && y_series.drifts()).then(|| memory([&x_side, &y_side]));
    // Drifts take the same directions from both sides, but not once one side is shifted.
    let inflation = 1.0 + x_series.lost() + y_series.lost();
    let circle = match (&x_side, timeline.trials.len()) {
        (Some(side), 1) => circle(side, &x_series.times, timeline.steps()),
        _ => timeline.longest(),
    };
    let surrogates = Surrogates::new(timeline, circle, x_series.times, y_series.times);

    let sample =
        |x_rows: &[u32], rows: &[u32]| Sample::new(&select(x, x_rows), &select(y, rows), &[]);
    let read = |x_rows: &[u32], rows: &[u32]| match settings.check_rows(rows.len()) {
        Ok(()) => Ok(information::bounded(&sample(x_rows, rows), settings)?.estimates),
        Err(_) => Ok(vec![Estimate::exact(f64::NAN); settings.orders.len()]),
    };
    let fewest = (ROWS_PER_COLUMN * width).max(settings.farthest_rank() + 1);
    let thinning_at = |lag: i64| {
        Thinning::new(&read, |turn| surrogates.turned(turn, lag, memory), fewest, settings.seed)
    };
    let mut thinning = thinning_at(0)?;
    if is_itself {
        thinning.baseline.fill(Default::default());
    }

    task::expect(lags.len());
    let sides = x_side.zip(y_side).filter(|_| count > 0 && !is_itself);
    let sides = sides.map(|(x, y)| (Blocks::whole(y.functions[0].len()), [x, y]));
    let test = sides.as_ref().map(|(rows, sides)| ScoreTest::new(sides.each_ref(), rows));
    // One more than asked for, since a lag is no null for itself.
    let null_at = |test, lag| surrogates.null(test, lag, count + 1, settings.seed);
    let is_shared = !(by_lag && surrogates.swaps_trials());
    let shared = test.as_ref().filter(|_| is_shared).map(|test| null_at(test, 0));
    let at_lag = |&lag: &i64| {
        task::advance(1);
        let partners = surrogates.lagged(lag);
        let pairing: Pairing = surrogates.pairing(&partners);
        let (x_rows, rows): (Vec<_>, Vec<_>) = pairing.iter().map(|&[a, b]| (a, b)).unzip();
        if settings.check_rows(rows.len()).is_err() {
            return Ok((Measure::unknown(Unknown::TooFew(rows.len()), settings), f64::NAN));
        }
        let own = sample(&x_rows, &rows);
        let estimates = match by_lag {
            true => thinning_at(lag)?.estimate(&pairing)?,
            false => thinning.estimate(&pairing)?,
        };
        let bounded = Bounded::of(&own, estimates);
        let pvalue = match &test {
            _ if count == 0 => f64::NAN,
            // A shift of a series against itself is just another lag, so blocks of time are the
            // evidence.
            _ if is_itself => independence::pvalue(
                &Sample { groups: timeline.blocks(&rows, None), ..own },
                Resamples { count, counted: false },
                settings,
            ),
            None => 1.0,
            Some(test) => {
                let null =
                    shared.as_ref().map_or_else(|| Cow::Owned(null_at(test, lag)), Cow::Borrowed);
                let sizes = test.statistics(&partners);
                let observed: Vec<_> = sizes.iter().map(|size| size / inflation).collect();
                let others = null.iter().filter(|draw| !surrogates.is_at(draw, lag)).take(count);
                min_p::pvalue(&test.weights(), &observed, others.map(|draw: &Draw| &draw.1))
            }
        };
        Ok((Measure::new(bounded, rows.len(), settings), pvalue))
    };
    Ok(LaggedInfo {
        tests: lags.par_iter().panic_fuse().map(at_lag).collect::<Result<_>>()?,
        stride: thinning.stride,
        baseline: thinning.baseline.iter().map(|baseline| baseline.value).collect(),
    })
}

/// Takes from a side's functions their mean over the trials at each step. Gives the greatest share
/// of a variance that this was, beyond chance.
fn take_out_evoked(side: &mut Expansion, times: &[u32], timeline: &Timeline) -> f64 {
    if timeline.trials.len() == 1 {
        return 0.0;
    }
    side.cells.clear();
    let steps = Partition::by_level(&timeline.positions(times));
    let shared = || steps.parts().filter(|places| places.len() > 1);
    let take_out = |values: &mut Vec<f32>| {
        let before = dot(values, values);
        for places in shared() {
            let evoked = mean(&gather(values, places)) as f32;
            places.iter().for_each(|&place| values[place as usize] -= evoked);
        }
        let taken = before - dot(values, values);
        *values = standardized(std::mem::take(values));
        (taken - shared().count() as f64) / times.len() as f64
    };
    side.functions.iter_mut().map(take_out).fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{assert_near, delayed_copy};

    #[test]
    fn a_delayed_copy_in_noise_shows_at_its_lag_alone() {
        let (series, timeline) = (delayed_copy(3000, 2), Timeline::new(&[3000]));
        let question = Question::new(&series[..1], &series[1..], &[]);
        let found = lagged(&question, &timeline, &[-2, 0, 2], 0, &Settings::default()).unwrap();
        for ((measure, _), truth) in found.tests.iter().zip([0.0, 0.0, 2f64.ln() / 2.0]) {
            assert_near(measure.information[0], truth, 0.71, 3000);
        }
    }
}
