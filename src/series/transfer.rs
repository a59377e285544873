//! Transfer entropy (Schreiber, 2000): I(the source's past; target[t] | the target's past, other
//! series' pasts, and the [`Clock`]).
//!
//! It is the conditional information of a delay embedding, with blocks of time as groups. Its test
//! is a wild cluster bootstrap, which flips the signs of those blocks, and is valid even if the
//! target drives the source. If the residuals' autocorrelation outlasts a block, a second test
//! shifts the source's residuals in time, which is valid for unrelated series of any memory. Where
//! there are enough trials, it swaps them instead. The p-value is the larger of the two.

use super::clock::Clock;
use super::history::{self, SEARCHED};
use super::surrogates::Surrogates;
use super::timeline::{Timeline, block_for, embed, memory, pasts};
use super::with_gaps;
use crate::data::{Question, Sample, Unknown};
use crate::estimate::Settings;
use crate::estimate::information::{self, Measure};
use crate::inference::conditional::Prepared;
use crate::inference::expansion::Expansion;
use crate::inference::interval;
use crate::inference::min_p::{self, Resamples};
use crate::runtime::error::{Limit, Result};
use crate::stats::linear::{gather, scatter};

/// No level that anyone tests at lies above this p-value.
const IDLE: f64 = 0.5;
/// A cap on the effort of an interval, where the condition is idle and so the graph gives it.
const SPLITS: usize = 16;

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

pub struct Transfer {
    /// The estimate, and the ends of its interval.
    pub measures: [Measure; 3],
    /// The p-value, and the power that was lost to the allowance. They are NaN without resamples.
    pub test: [f64; 2],
    /// What was held fixed: the target's lags, the cycles' periods, and whether the time was.
    pub held: (Vec<usize>, Vec<f64>, bool),
}

/// From x to y, with so many resamples and an interval of this level.
pub fn transfer(
    question: &Question,
    timeline: &Timeline,
    lags: &Lags,
    (count, level): (usize, f64),
    settings: &Settings,
) -> Result<Transfer> {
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
        let measures = [(); 3].map(|()| Measure::unknown(Unknown::Propagated(0), settings));
        return Ok(Transfer { measures, test: [f64::NAN; 2], held: Default::default() });
    };
    let clock = Clock::of(&[&x[..], y].concat(), timeline);
    let embedding = |history: &[usize]| -> Result<(Vec<u32>, Sample)> {
        check_width(history)?;
        let every = Vec::from_iter(1..=lag.max(farthest(history)));
        let held = [pasts(y, history), pasts(given, &every)].concat();
        let parts = [pasts(x, &lags.source), pasts(y, &[0]), held];
        let times = timeline.complete(&parts.concat());
        settings.check_rows(times.len())?;
        let [source, target, state] = parts.map(|part| embed(&part, &times));
        let held = [state, clock.columns(&times)].concat();
        let groups = timeline.blocks(&times, None);
        Ok((times, Sample { groups, ..Sample::new(&source, &target, &held) }))
    };
    let mut history = lags.target.clone();
    if history.is_empty() {
        history = history::searched(y, lag, &clock, settings.seed);
        let sample = |count: usize| Ok(embedding(&history[..count])?.1);
        history.truncate(history::needed(history.len(), sample, settings)?);
    }
    let (times, sample) = embedding(&history)?;
    let splits = Resamples { count: SPLITS, counted: false };
    let periods = clock.cycles.iter().map(|cycle| cycle.period).collect();
    Ok(Transfer {
        measures: interval::of_sample(&sample, level, splits, false, settings)?,
        test: match count {
            0 => [f64::NAN; 2],
            _ => test(&sample.reduced(), &times, timeline, count, settings),
        },
        held: (history, periods, clock.drifts),
    })
}

/// The p-value, and the share of the evidence that the allowance took.
fn test(
    sample: &Sample,
    times: &[u32],
    timeline: &Timeline,
    count: usize,
    settings: &Settings,
) -> [f64; 2] {
    let Some(mut prepared) = Prepared::new(sample, settings) else { return [1.0, 0.0] };
    // A table's counts would keep the memory that the condition takes out.
    prepared.sides[0].cells.clear();
    let (blocks, lost) = (&prepared.blocks.partition, prepared.power_lost());
    let flipped = prepared.test().pvalue(Resamples { count, counted: true }, settings.seed);
    let by_place = gather(times, &blocks.rows);
    let surrogates = Surrogates::new(timeline, timeline.longest(), by_place.clone(), by_place);
    let block = sample.groups.as_ref().map_or(1, |blocks| blocks.typical_size()) as f64;
    let forgets = |side: &Expansion| {
        let in_order =
            side.functions.iter().map(|own| scatter(own, &blocks.rows, times.len(), 0.0));
        memory(in_order).is_none_or(|steps| block_for(steps) <= block)
    };
    if flipped > IDLE || !surrogates.swaps_trials() && prepared.sides.iter().all(forgets) {
        return [flipped, lost];
    }
    // The flips have allowed for what the model lacks. The shifts have only the memory to allow for.
    let test = prepared.trusting();
    // Centring shrinks both sides, and only in the data does it do so along the same directions.
    let shrinkage = (blocks.freedom() as f64 / times.len() as f64).powi(2);
    let observed: Vec<_> = test.observed().iter().map(|size| size * shrinkage).collect();
    let null = surrogates.null(&test, 0, count, settings.seed);
    let shifted = min_p::pvalue(&test.weights(), &observed, null.iter().map(|draw| &draw.1));
    [flipped.max(shifted), lost]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{assert_near, delayed_copy};

    #[test]
    fn a_delayed_copy_in_noise_transfers_its_closed_form() {
        let (series, timeline) = (delayed_copy(3000, 2), Timeline::new(&[3000]));
        let question = Question::new(&series[..1], &series[1..], &[]);
        let lags = Lags { source: vec![2], target: Vec::new() };
        let found =
            transfer(&question, &timeline, &lags, (19, 0.95), &Settings::default()).unwrap();
        assert_near(found.measures[0].information[0], 2f64.ln() / 2.0, 0.71, 3000);
        assert_eq!(found.test[0], 0.05);
    }
}
