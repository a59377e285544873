//! Chooses which of a target's past values a transfer entropy holds fixed.
//!
//! They are all the lags that help to predict the target, since one that is missed lets a source
//! that only echoes it pass for a cause. Without noise that goes too far: enough lags of a driven
//! series reconstruct the state of its driver (Takens, 1981), and holding them hides the drive.

use std::f64::consts::LN_2;

use super::clock::Clock;
use super::family::Target;
use super::timeline::pasts;
use crate::data::{Column, Sample, distinct};
use crate::estimate::Settings;
use crate::learn::{Feature, Folds, Model, Plan};
use crate::runtime::error::Result;
use crate::runtime::task;

/// A history is searched for over so many steps, or to just beyond the source's `lag`.
pub const SEARCHED: usize = 10;
/// The nats that are gained by halving the variance of an error.
const HALVED: f64 = LN_2 / 2.0;

/// The first lag, and those at which the target's own past tells about it.
pub fn searched(y: &[Column], lag: usize, clock: &Clock, seed: u64) -> Vec<usize> {
    // A needless lag costs little, and one that is missed makes a false transfer.
    const LEVEL: f64 = 0.2;
    let reach = SEARCHED.max(lag + 1).min(clock.timeline.longest() / 4);
    let candidates = pasts(y, &Vec::from_iter(1..=reach));
    let search = |series| Target { series, clock, seed }.search(&candidates, LEVEL);
    let mut lags = Vec::from_iter(y.iter().flat_map(search).map(|at| candidates[at].1).chain([1]));
    lags.sort_unstable();
    lags.dedup();
    lags
}

/// How many of the first `count` lags to hold. `sample` gives the embedding with so many of them.
///
/// It is the fewest with which the source predicts the target far better than all of them do
/// without it, which a source that only echoes the other lags can't do. The gain must halve the
/// error's variance, and be more than a transfer given all the lags could read. Where noise is
/// left it seldom is, and all are held. If regressions leave that noise, no fewer are even tried.
pub fn needed(
    count: usize,
    sample: impl Fn(usize) -> Result<Sample>,
    settings: &Settings,
) -> Result<usize> {
    let (whole, seed) = (sample(count)?, settings.seed);
    if count == 1 || whole.y.len() > 1 || whole.x.iter().chain(&whole.y).any(Column::is_constant) {
        return Ok(count);
    }
    // The estimate needs these fits too, and will find them in the cache.
    let condition = settings.fits.condition(&whole.reduced(), seed);
    let single = whole.x.iter().filter(|_| whole.x.len() == 1);
    let sides = Vec::from_iter(whole.y.iter().chain(single));
    let sides = task::map(&sides, |side| settings.fits.adjusted(side, &condition));
    let alone = &sides[0].models[0];
    let cap = sides.iter().map(|side| side.most_to_tell()).fold(f64::INFINITY, f64::min);
    if !alone.is_intricate() && cap > HALVED {
        return Ok(count);
    }
    let needed = condition.folds.mean(&alone.scores) + cap.max(HALVED);
    // A reconstruction of two systems takes about twice the lags that one needs.
    for fewer in 1..=count.div_ceil(2) {
        let sample = sample(fewer)?;
        let features = Feature::of_set(&distinct(&[&sample.x[..], &sample.given].concat(), &[]));
        let (features, folds) = (Vec::from_iter(&features), Folds::of(&sample, seed));
        let model = Model::fit(&sample.y[0], &features, &folds, &Plan::default());
        if folds.mean(&model.scores) > needed {
            return Ok(fewer);
        }
    }
    Ok(count)
}
