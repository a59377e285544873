//! The steps of a recording, trial by trial, and the delay embedding of series on them.

use std::ops::Range;

use crate::data::{Column, MIN_ROWS, MISSING, Partition};
use crate::runtime::error::{Result, ensure};
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;
use crate::stats::linear::dot;

/// A cluster-robust variance needs about this many clusters,
const ENOUGH_BLOCKS: usize = 32;
/// and signs that are flipped among fewer than this many give no p-value below 1%.
const FEWEST_BLOCKS: usize = 8;
/// Blocks that span so many autocorrelation times are as good as independent.
const MEMORIES_PER_BLOCK: f64 = 8.0;

pub struct Timeline {
    /// The times of each trial. They follow each other.
    pub trials: Vec<Range<usize>>,
    trial_of: Vec<u32>,
}

/// A series, so many steps ago.
pub type Past<'a> = (&'a Column, usize);

/// Each of the series at each of the lags.
pub fn pasts<'a>(series: &'a [Column], lags: &[usize]) -> Vec<Past<'a>> {
    series.iter().flat_map(|column| lags.iter().map(move |&lag| (column, lag))).collect()
}

/// The values that `pasts` have at `times`.
pub fn embed(pasts: &[Past], times: &[u32]) -> Vec<Column> {
    let values = |&(column, lag): &Past| {
        checkpoint();
        column.select(&times.iter().map(|time| time - lag as u32).collect::<Vec<_>>())
    };
    pasts.iter().map(values).collect()
}

/// The longest autocorrelation time of some centred `series`, if any has memory. By batch means, it
/// is the variance of a sum of neighbours over their number, at the length where that is greatest.
pub fn memory(series: impl Iterator<Item = Vec<f32>>) -> Option<f64> {
    let mut times = Vec::new();
    for mut sums in series {
        let whole = dot(&sums, &sums);
        while sums.len() >= ENOUGH_BLOCKS {
            sums = sums.chunks(2).map(|pair| pair.iter().sum()).collect();
            // Without memory it is a chi-square over its degrees of freedom.
            let (time, deviation) = (dot(&sums, &sums) / whole, (2.0 / sums.len() as f64).sqrt());
            times.extend((time > 1.0 + 3.0 * deviation).then_some(time));
        }
    }
    times.into_iter().reduce(f64::max)
}

/// The steps that a block needs under a [`memory`].
pub fn block_for(memory: f64) -> f64 {
    tuned!(MEMORIES_PER_BLOCK) * memory
}

impl Timeline {
    /// For trials with these numbers of steps.
    pub fn new(lengths: &[usize]) -> Self {
        let (mut trials, mut trial_of) = (Vec::new(), Vec::new());
        for (&len, trial) in lengths.iter().zip(0..) {
            trials.push(trial_of.len()..trial_of.len() + len);
            trial_of.resize(trial_of.len() + len, trial);
        }
        Self { trials, trial_of }
    }

    pub fn steps(&self) -> usize {
        self.trial_of.len()
    }

    pub fn longest(&self) -> usize {
        self.trials.iter().map(Range::len).max().unwrap_or(0)
    }

    /// A time's trial, and the steps since its start.
    pub fn locate(&self, time: u32) -> (usize, usize) {
        let trial = self.trial_of[time as usize] as usize;
        (trial, time as usize - self.trials[trial].start)
    }

    /// Refuses to look so far back that too few steps are left.
    pub fn check_reach(&self, name: &str, reach: usize) -> Result<()> {
        let left: usize = self.trials.iter().map(|trial| trial.len().saturating_sub(reach)).sum();
        let within = if self.trials.len() > 1 { "trials of up to" } else { "a series of" };
        ensure!(
            left >= MIN_ROWS,
            "a {name} of {reach} steps is too long for {within} {} rows: at least {MIN_ROWS} must remain",
            self.longest()
        );
        Ok(())
    }

    /// The times that have so many steps of their trial before them.
    pub fn late(&self, reach: usize) -> Vec<u32> {
        let late = |trial: &Range<usize>| (trial.start + reach) as u32..trial.end as u32;
        self.trials.iter().flat_map(late).collect()
    }

    /// The times at which all of `pasts` lie in the same trial, and are known.
    pub fn complete(&self, pasts: &[Past]) -> Vec<u32> {
        let mut times = self.late(pasts.iter().map(|past| past.1).max().unwrap_or(0));
        for (column, lag) in pasts.iter().filter(|past| past.0.missing() > 0) {
            checkpoint();
            times.retain(|&time| column.codes()[time as usize - lag] != MISSING);
        }
        times
    }

    /// Groups of the rows at these ascending `times`, such that a row is like hardly any outside
    /// its own: whole trials if they are many, and else about sqrt(n) blocks of time, or as few as
    /// a [`memory`] asks for.
    pub fn blocks(&self, times: &[u32], memory: Option<f64>) -> Option<Partition> {
        let n = times.len();
        let trial = |row: &u32| self.trial_of[times[*row as usize] as usize];
        let rows: Vec<u32> = (0..n as u32).collect();
        let trials: Partition =
            rows.chunk_by(|a, b| trial(a) == trial(b)).map(|rows| rows.iter().copied()).collect();
        let most = memory.map_or(n, |steps| (n as f64 / block_for(steps)) as usize);
        let count = n.isqrt().max(ENOUGH_BLOCKS).min(most.max(FEWEST_BLOCKS)).min(n);
        let blocks = match trials.typical_size() * count.min(ENOUGH_BLOCKS) <= n {
            true => trials,
            false => {
                let spans = (0..count).map(|at| at * n / count..(at + 1) * n / count).collect();
                Partition { rows, spans }
            }
        };
        (blocks.len() < n).then_some(blocks)
    }

    /// The steps since its trial's start, at each of `times`.
    pub fn positions(&self, times: &[u32]) -> Column {
        let keys = times.iter().map(|&time| self.locate(time).1 as u64).collect();
        Column::new("the step of a trial", keys, false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_lag_crosses_into_another_trial_or_lands_on_a_gap() {
        let series = [Column::from_numbers("", [0.0, 1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0, 7.0])];
        let timeline = Timeline::new(&[3, 5]);
        assert_eq!(timeline.complete(&pasts(&series, &[0, 2])), [2, 5, 7]);
        assert!(timeline.check_reach("lag", 1).is_ok() && timeline.check_reach("lag", 2).is_err());
    }
}
