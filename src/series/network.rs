//! Multivariate transfer entropy by non-uniform embedding: for each series, a stepwise [`Search`]
//! among the past values of all, with the [`Clock`] held fixed.
//!
//! Each target has an equal share of the level, by Bonferroni's rule. The search's p-values are in
//! closed form, so they reach as low as that needs on any record.

use rayon::prelude::*;

use super::clock::Clock;
use super::timeline::{Past, Timeline, embed, pasts};
use super::with_gaps;
use crate::data::{Column, MIN_ROWS, MISSING, Partition, Question, Sample};
use crate::estimate::{Settings, information};
use crate::runtime::error::{Error, Limit, Result};
use crate::runtime::task;
use crate::select::{Choice, Search};

#[derive(Debug, Clone)]
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObject))]
pub struct Link {
    pub source: usize,
    pub target: usize,
    pub lag: usize,
    /// In nats, given the target's other links.
    pub info: f64,
    /// For the whole table.
    pub pvalue: f64,
}

pub struct Network<'a> {
    pub timeline: &'a Timeline,
    pub max_lag: usize,
    /// The chance of any false link.
    pub level: f64,
}

impl Network<'_> {
    /// The links from the series in x into those that are `targets`.
    pub fn links(
        &self,
        table: &Question,
        targets: &[usize],
        settings: &Settings,
    ) -> Result<Vec<Link>> {
        let Self { timeline, max_lag, level } = *self;
        timeline.check_reach("max_lag", max_lag)?;
        Limit::SET_COLUMNS.check(table.x.len() * max_lag)?;
        table.check(settings.nan_policy)?;
        let [series] = &with_gaps([table.x], settings.nan_policy).ok_or_else(|| {
            Error::Invalid("table has missing values, which a network cannot propagate".into())
        })?;
        let (clock, width) = (Clock::of(series, timeline), series.len() as f64);
        let candidates = &pasts(series, &Vec::from_iter(1..=max_lag));
        task::expect(targets.len());
        let into = |&target: &usize| {
            let (own, level, seed) = (&series[target], level / width, settings.seed);
            let clock = &clock.with_own(own);
            let chosen = Parents { candidates, clock, timeline, level, seed }.of(own);
            let parents: Vec<Past> = chosen.iter().map(|choice| candidates[choice.index]).collect();
            let times = timeline.complete(&[&parents[..], &[(own, 0)]].concat());
            let (y, mut known) = (embed(&[(own, 0)], &times), embed(&parents, &times));
            known.extend(clock.columns(&times));
            let link = |(at, choice): (usize, &Choice)| {
                // What the parents leave of the target has no memory, so the rows need no thinning.
                let mut others = known.clone();
                let sample = Sample::new(&[others.remove(at)], &y, &others);
                Ok(Link {
                    source: choice.index / max_lag,
                    target,
                    lag: parents[at].1,
                    info: information::of_sample(&sample, settings)?.information[0],
                    pvalue: choice.pvalue * width,
                })
            };
            let links = chosen.par_iter().enumerate().map(link).collect::<Result<Vec<_>>>();
            task::advance(1);
            links
        };
        let by_target = targets.par_iter().with_max_len(1).panic_fuse().map(into);
        Ok(by_target.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The search for the past values that tell about a series.
pub struct Parents<'a> {
    pub candidates: &'a [Past<'a>],
    pub clock: &'a Clock<'a>,
    pub timeline: &'a Timeline,
    pub level: f64,
    pub seed: u64,
}

impl Parents<'_> {
    /// The target's last value is held from the start. A slow series has too few independent blocks
    /// to show even that link, and without it any other slow series would pass for a parent.
    pub fn of(&self, target: &Column) -> Vec<Choice> {
        let is_last = |past: &Past| std::ptr::eq(past.0, target) && past.1 == 1;
        let Some(index) = self.candidates.iter().position(is_last) else { return Vec::new() };
        let mut chosen = self.beside_last(target);
        chosen.retain(|choice| choice.index != index);

        // If the last value adds nothing, the others leave no memory, so its test needs no blocks.
        let others: Vec<Past> = chosen.iter().map(|choice| self.candidates[choice.index]).collect();
        let times = self.timeline.complete(&[&others[..], &[(target, 0), (target, 1)]].concat());
        let count = self.candidates.len() as f64;
        let last = self.search(&[(target, 1)], &others, target, &times, self.level / count, None);
        chosen.extend(last.iter().map(|own| Choice { index, pvalue: own.pvalue * count, ..*own }));
        chosen
    }

    /// Hardly a row may have every candidate, so at first a gap is a value. But where a parent is
    /// unknown, others stand in for it. So those that were chosen compete again on complete rows.
    fn beside_last(&self, target: &Column) -> Vec<Choice> {
        let search = |among: &[Past], times: &[u32], level: f64| {
            let blocks = self.timeline.blocks(times);
            self.search(among, &[(target, 1)], target, times, level, blocks.as_ref())
        };
        let reach = self.candidates.iter().map(|past| past.1).max().unwrap_or(0);
        let mut times = self.timeline.late(reach);
        times.retain(|&time| target.codes()[time as usize] != MISSING);
        let first = search(self.candidates, &times, self.level);
        let chosen: Vec<Past> = first.iter().map(|choice| self.candidates[choice.index]).collect();
        if chosen.is_empty() || chosen.iter().all(|past| past.0.missing() + target.missing() == 0) {
            return first;
        }
        let share = chosen.len() as f64 / self.candidates.len() as f64;
        let times = self.timeline.complete(&[&chosen[..], &[(target, 0), (target, 1)]].concat());
        let among_all = |choice: Choice| Choice {
            index: first[choice.index].index,
            pvalue: choice.pvalue / share,
            ..choice
        };
        search(&chosen, &times, self.level * share).into_iter().map(among_all).collect()
    }

    fn search(
        &self,
        among: &[Past],
        known: &[Past],
        target: &Column,
        times: &[u32],
        level: f64,
        groups: Option<&Partition>,
    ) -> Vec<Choice> {
        let target = target.select(times);
        if times.len() < MIN_ROWS || target.is_constant() || among.is_empty() {
            return Vec::new();
        }
        let [candidates, known] = [among, known]
            .map(|pasts| embed(pasts, times).iter().map(Column::gaps_as_value).collect::<Vec<_>>());
        let held = [known, self.clock.columns(times)].concat();
        let sample =
            Sample { groups: groups.cloned(), ..Sample::new(&candidates, &[target], &held) };
        Search::new(&sample, level, self.seed).run()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{assert_near, delayed_copy};

    #[test]
    fn a_delayed_copy_in_noise_is_the_only_link() {
        let (series, timeline) = (delayed_copy(3000, 2), Timeline::new(&[3000]));
        let network = Network { timeline: &timeline, max_lag: 4, level: 0.05 };
        let links = network
            .links(&Question::new(&series, &[], &[]), &[0, 1], &Settings::default())
            .unwrap();
        assert_eq!(
            Vec::from_iter(links.iter().map(|link| [link.source, link.target, link.lag])),
            [[0, 1, 2]]
        );
        assert_near(links[0].info, 2f64.ln() / 2.0, 0.71, 3000);
    }
}
