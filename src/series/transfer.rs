//! Transfer entropy (Schreiber, 2000): I(the source's past; target[t] | the target's past, other
//! series' pasts, and the [`Clock`]).
//!
//! It is the conditional information of a delay embedding, with blocks of time as groups. The test
//! flips the signs of those blocks, which holds however the source follows the target's past.

use super::clock::Clock;
use super::family::Target;
use super::timeline::{Timeline, embed, memory, pasts};
use super::with_gaps;
use crate::data::{Column, Question, Sample, Unknown};
use crate::estimate::Settings;
use crate::estimate::information::{self, Measure};
use crate::inference::conditional::Prepared;
use crate::inference::expansion::Functions;
use crate::inference::interval;
use crate::inference::min_p::Resamples;
use crate::runtime::error::{Limit, Result};

/// A history is searched for over so many steps, or to just beyond the source's `lag`.
const SEARCHED: usize = 10;
/// A cap on the effort of an interval, where the condition is idle and so the graph gives it.
const SPLITS: usize = 16;
use super::network::knob;

/// The lags that make up each past, ascending. If the target has none, they are searched for.
pub struct Lags {
    pub source: Vec<usize>,
    pub target: Vec<usize>,
}

pub struct Transfer {
    /// The estimate, and the ends of its interval.
    pub measures: [Measure; 3],
    /// NaN without resamples.
    pub pvalue: f64,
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
        return Ok(Transfer { measures, pvalue: f64::NAN, held: Default::default() });
    };
    let mut clock = Clock::of(&[&x[..], y].concat(), timeline);
    if knob("CYC", 1.0) == 0.0 { clock.cycles.clear(); }
    let history = match lags.target.is_empty() {
        true => history(y, lag, &clock, settings.seed),
        false => lags.target.clone(),
    };
    check_width(&history)?;
    let every = Vec::from_iter(1..=lag.max(farthest(&history)));
    let held = [pasts(y, &history), pasts(given, &every)].concat();
    let parts = [pasts(x, &lags.source), pasts(y, &[0]), held];
    let times = timeline.complete(&parts.concat());
    settings.check_rows(times.len())?;

    let [source, target, state] = parts.map(|part| embed(&part, &times));
    let held = [state, clock.columns(&times)].concat();
    let groups = timeline.blocks(&times, None);
    let sample = Sample { groups, ..Sample::new(&source, &target, &held) };
    let splits = Resamples { count: SPLITS, counted: false };
    let periods = clock.cycles.iter().map(|cycle| cycle.period).collect();
    Ok(Transfer {
        measures: interval::of_sample(&sample, level, splits, false, settings)?,
        pvalue: if count == 0 { f64::NAN } else { pvalue(&sample.reduced(), &times, timeline, count, settings) },
        held: (history, periods, clock.drifts),
    })
}

/// The first lag, and those at which the target's own past tells about it.
pub fn history(y: &[Column], lag: usize, clock: &Clock, seed: u64) -> Vec<usize> {
    // A needless lag costs little, and one that is missed makes a false transfer.
    const LEVEL: f64 = 0.2;
    let reach = SEARCHED.max(lag + 1).min(clock.timeline.longest() / 4);
    let candidates = pasts(y, &Vec::from_iter(1..=reach));
    let search = |series| Target { series, clock, seed }.search(&candidates, knob("HL", LEVEL));
    let mut lags = Vec::from_iter(y.iter().flat_map(search).map(|at| candidates[at].1).chain([1]));
    lags.sort_unstable();
    lags.dedup();
    if knob("FILL", 0.0) > 0.0 { return (1..=lags[lags.len() - 1]).collect(); }
    lags
}

fn pvalue(sample: &Sample, times: &[u32], timeline: &Timeline, count: usize, settings: &Settings) -> f64 {
    let Some(mut prepared) = Prepared::new(sample, settings) else { return 1.0 };
    let rows = &prepared.blocks.partition.rows;
    // The products remember no longer than the side that forgets sooner.
    let [x, y] = prepared.sides.each_ref().map(|side| {
        let mut functions = Functions::default();
        side.functions.iter().take(2).for_each(|own| functions.add(0, crate::stats::linear::scatter(own, rows, rows.len(), 0.0)));
        memory(functions, rows.len())
    });
    let blocks = timeline.blocks(times, x.zip(y).map(|(x, y)| x.min(y)));
    prepared.blocks.groups = blocks.map(|blocks| blocks.select(rows));
    if knob("DBG", 0.0) > 0.0 { eprintln!("   mem {x:.0?} {y:.0?} blocks {:?} closed {:.2e} trusting {:.2e} resampled {} {:?}", prepared.blocks.groups.as_ref().map(|g| g.len()), prepared.test().pvalue(Resamples::NONE, 0), prepared.trusting().pvalue(Resamples::NONE, 0), prepared.trusting().pvalue(Resamples { count, counted: false }, 0), prepared.allowance); }
    let test = if knob("TRUST", 0.0) > 0.0 { prepared.trusting() } else { prepared.test() };
    test.pvalue(Resamples { count, counted: true }, settings.seed)
}
