//! Transfer entropy (Schreiber, 2000): I(the source's past; target[t] | the target's past, other
//! series' pasts, and the [`Clock`]).
//!
//! It is the conditional information of a delay embedding, with blocks of time as groups.
//! The test flips the signs of those blocks, which holds however the source follows
//! the target's past. Where the residuals remember too much for that, it also shifts the source's,
//! which holds for unrelated series of any memory. Trials are swapped instead. The p-value is the
//! larger.

use super::clock::Clock;
use super::network::Parents;
use super::surrogates::Surrogates;
use super::timeline::{Timeline, embed, pasts};
use super::with_gaps;
use crate::data::{Column, Question, Sample, Unknown};
use crate::estimate::Settings;
use crate::estimate::information::{self, Measure};
use crate::inference::conditional::Prepared;
use crate::inference::expansion::Expansion;
use crate::inference::min_p::{self, Resamples};
use crate::runtime::error::{Limit, Result};
use crate::runtime::tuning::tuned;
use crate::stats::linear::{dot, gather, scatter};

/// Blocks that span so many autocorrelation times are as good as independent.
const MEMORIES_PER_BLOCK: f64 = 8.0;
/// No level that anyone tests at lies above this p-value.
const IDLE: f64 = 0.5;

/// A history is searched for over so many steps, or to just beyond the source's `lag`.
const SEARCHED: usize = 10;

/// The lags that make up each past, ascending. If the target has none, they are searched for.
pub struct Lags {
    pub source: Vec<usize>,
    pub target: Vec<usize>,
}

impl Lags {
    /// The most lags that are taken of the source, of the target and of the condition.
    pub fn most(&self) -> [usize; 3] {
        let lag = self.source.last().copied().unwrap_or(1);
        let history = self.target.last().copied().unwrap_or(SEARCHED.max(lag + 1));
        [self.source.len(), history, lag.max(history)]
    }
}

/// The estimate from x to y, and its p-value, which is NaN without resamples.
pub fn transfer(
    question: &Question,
    timeline: &Timeline,
    lags: &Lags,
    count: usize,
    settings: &Settings,
) -> Result<(Measure, f64)> {
    let farthest = |lags: &[usize]| lags.last().copied().unwrap_or(1);
    let lag = farthest(&lags.source);
    timeline.check_reach("lag", lag)?;
    timeline.check_reach("history", farthest(&lags.target))?;
    information::check(question, true, settings)?;
    let Question { x, y, given, .. } = *question;
    let check_width = |history: &[usize]| {
        let held = y.len() * history.len() + given.len() * lag.max(farthest(history));
        Limit::GRAPH_COLUMNS.check(x.len() * lags.source.len() + y.len() + held)
    };
    check_width(&lags.target)?;
    let Some([x, y, given]) = &with_gaps([x, y, given], settings.nan_policy) else {
        return Ok((Measure::unknown(Unknown::Propagated(0), settings), f64::NAN));
    };
    let clock = Clock::of(&[&x[..], y].concat(), timeline);
    let history = match lags.target.is_empty() {
        true => history(y, lag, &clock, timeline, settings.seed),
        false => lags.target.clone(),
    };
    check_width(&history)?;
    let every = Vec::from_iter(1..=lag.max(farthest(&history)));
    let held = [pasts(y, &history), pasts(given, &every)].concat();
    let parts = [pasts(x, &lags.source), pasts(y, &[0]), held];
    let times = timeline.complete(&parts.concat());
    settings.check_rows(times.len())?;

    let [source, target, state] = parts.map(|part| embed(&part, &times));
    let clock = clock.columns(&times);
    let held = [&state[..], &clock].concat();
    let sample = Sample { groups: timeline.blocks(&times), ..Sample::new(&source, &target, &held) };
    let measure = information::of_sample(&sample, settings)?;
    let pvalue = match count {
        0 => f64::NAN,
        _ => pvalue(&sample.reduced(), &times, timeline, count, settings),
    };
    Ok((measure, pvalue))
}

/// The first lag, and those at which the target's own past tells about it.
fn history(y: &[Column], lag: usize, clock: &Clock, timeline: &Timeline, seed: u64) -> Vec<usize> {
    // A needless lag costs little, and one that is missed makes a false transfer.
    const LEVEL: f64 = 0.2;
    let reach = SEARCHED.max(lag + 1).min(timeline.longest() / 4);
    let candidates = pasts(y, &Vec::from_iter(1..=reach));
    let parents = Parents { candidates: &candidates, clock, timeline, level: LEVEL, seed };
    let chosen = y.iter().flat_map(|column| parents.of(column));
    let mut lags: Vec<_> = chosen.map(|choice| candidates[choice.index].1).chain([1]).collect();
    lags.sort_unstable();
    lags.dedup();
    lags
}

fn pvalue(
    sample: &Sample,
    times: &[u32],
    timeline: &Timeline,
    count: usize,
    settings: &Settings,
) -> f64 {
    let Some(mut prepared) = Prepared::new(sample, settings) else { return 1.0 };
    // A table's counts would keep the memory that the condition takes out.
    prepared.sides[0].cells.clear();
    let (test, blocks) = (prepared.test(), &prepared.blocks.partition);
    let flipped = test.pvalue(Resamples { count, counted: true }, settings.seed);
    let by_place = gather(times, &blocks.rows);
    let surrogates = Surrogates::new(timeline, timeline.longest(), by_place.clone(), by_place);
    let block = sample.groups.as_ref().map_or(1, |blocks| blocks.typical_size()) as f64;
    let forgets = |side| tuned!(MEMORIES_PER_BLOCK) * memory(side, &blocks.rows) <= block;
    if flipped > IDLE || !surrogates.swaps_trials() && prepared.sides.iter().all(forgets) {
        return flipped;
    }
    // Centring shrinks both sides, and only in the data does it do so along the same directions.
    let shrinkage = (blocks.freedom() as f64 / times.len() as f64).powi(2);
    let observed: Vec<_> = test.observed().iter().map(|size| size * shrinkage).collect();
    let null = surrogates.null(&test, 0, count, settings.seed);
    flipped.max(min_p::pvalue(&test.weights(), &observed, null.iter().map(|draw| &draw.1)))
}

/// The longest autocorrelation time of a side's functions, which are listed at `rows`, by batch
/// means: the variance of a sum of neighbours over their number, at the length where that is
/// greatest.
fn memory(side: &Expansion, rows: &[u32]) -> f64 {
    const FEWEST_BATCHES: usize = 64;
    let of_function = |values: &Vec<f32>| {
        let (mut sums, mut longest) = (scatter(values, rows, rows.len(), 0.0), 1.0f64);
        while sums.len() >= 2 * FEWEST_BATCHES {
            sums = sums.chunks(2).map(|pair| pair.iter().sum()).collect();
            longest = longest.max(dot(&sums, &sums) / rows.len() as f64);
        }
        longest
    };
    side.functions.iter().map(of_function).fold(1.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{assert_near, delayed_copy};

    #[test]
    fn a_delayed_copy_in_noise_transfers_its_closed_form() {
        let (series, timeline) = (delayed_copy(3000, 2), Timeline::new(&[3000]));
        let (question, lags) = (
            Question::new(&series[..1], &series[1..], &[]),
            Lags { source: vec![2], target: vec![1] },
        );
        let (measure, pvalue) =
            transfer(&question, &timeline, &lags, 19, &Settings::default()).unwrap();
        assert_near(measure.information[0], 2f64.ln() / 2.0, 0.71, 3000);
        assert_eq!(pvalue, 0.05);
    }
}
