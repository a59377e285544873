//! The regression of one series on past and present values of all: its delay embedding, the forward
//! search for the values that predict it, and the test of one value given others.

use std::borrow::Cow;

use super::clock::Clock;
use super::timeline::{Past, embed, memory};
use super::trend::may_be_a_walk;
use crate::data::{Column, MIN_ROWS, MISSING, Partition, Sample};
use crate::explain::select::{Residuals, Search};
use crate::inference::blocks::Blocks;
use crate::inference::expansion::Functions;
use crate::learn::{Feature, Folds, Model, Plan};
use crate::stats::basis::Basis;

/// A score test discounts a value of which the others leave less than this share.
const SLIVER: f64 = 0.1;

/// What all that is asked of a target has in common.
pub struct Target<'a> {
    pub series: &'a Column,
    /// It is always held fixed.
    pub clock: &'a Clock<'a>,
    pub seed: u64,
}

/// Some values beside a target, at the times when those that matter are known.
pub struct Family {
    /// Its groups are blocks of time, if the target's residuals have memory.
    sample: Sample,
    /// The blocks for any other model whose residuals have.
    blocks: Option<Partition>,
    folds: Folds,
    /// The members', and then the clock's.
    features: Vec<Feature>,
    /// Which members are values of the target itself.
    are_own: Vec<bool>,
    is_walk: bool,
    /// The members that were given at the start, and their model.
    first: (Vec<usize>, Model),
}

impl Target<'_> {
    /// The places of those `candidates` that a forward search takes. The last value is held from
    /// the start, as are those before it while each gains on held-out rows. Without them, any slow
    /// series would pass for the parent of another.
    pub fn search(&self, candidates: &[Past], level: f64) -> Vec<usize> {
        let is_own = |at: &usize| std::ptr::eq(candidates[*at].0, self.series);
        let mut places = Vec::from_iter((0..candidates.len()).filter(is_own));
        let own = Vec::from_iter(places.iter().map(|&at| candidates[at]));
        // Hardly a row may have every candidate, so here a gap is a value.
        let mut times =
            self.clock.timeline.late(candidates.iter().map(|past| past.1).max().unwrap_or(0));
        times.retain(|&time| self.series.codes()[time as usize] != MISSING);
        let Some(family) = self.at(&times, &own, own.len()) else { return Vec::new() };
        let nats = |count: usize| family.nats(&Vec::from_iter(0..count));
        let (mut run, mut last, enough) = (1, nats(1), (candidates.len() as f64 / level).ln());
        while let Some(next) =
            (run < own.len()).then(|| nats(run + 1)).filter(|next| next - last > enough)
        {
            (run, last) = (run + 1, next);
        }
        let Family { sample, .. } = family;
        let given = [&sample.x[..run], &sample.given].concat();
        let sample = Sample { x: filled(candidates, &times), given, ..sample };
        places.truncate(run);
        places.extend(
            Search::new(&sample, level, self.seed).grow().iter().map(|choice| choice.index),
        );
        places
    }

    /// The family of these `members`, on the rows that have the first `given` of them.
    pub fn family(&self, members: &[Past], given: usize) -> Option<Family> {
        let mut times =
            self.clock.timeline.complete(&[&members[..given], &[(self.series, 0)]].concat());
        let reach = members.iter().map(|past| past.1).max().unwrap_or(0);
        times.retain(|&time| self.clock.timeline.locate(time).1 >= reach);
        self.at(&times, members, given)
    }

    fn at(&self, times: &[u32], members: &[Past], given: usize) -> Option<Family> {
        let y = self.series.select(times);
        if times.len() < MIN_ROWS || y.is_constant() || members.is_empty() {
            return None;
        }
        let sample = Sample::new(&filled(members, times), &[y], &self.clock.columns(times));
        let is_walk = may_be_a_walk(&Basis::new(&sample.y[0]));
        let features = Feature::of_columns(&[&sample.x[..], &sample.given].concat());
        let with = |groups: Option<Partition>, features: Vec<Feature>| {
            let (sample, given) = (Sample { groups, ..sample.clone() }, Vec::from_iter(0..given));
            let folds = Folds::of(&sample, self.seed);
            let known = known(&features, &given, members.len());
            let model = Model::fit(&sample.y[0], &known, &folds, &Plan::smooth());
            let are_own = members.iter().map(|past| std::ptr::eq(past.0, self.series)).collect();
            let blocks = self.clock.timeline.blocks(times, None);
            Family { sample, blocks, folds, features, are_own, is_walk, first: (given, model) }
        };
        // Residuals without memory make the rows independent evidence, whatever the others' memory.
        let plain = with(None, features);
        Some(match memory_of(&plain.first.1, times.len()) {
            None => plain,
            memory => with(self.clock.timeline.blocks(times, memory), plain.features),
        })
    }
}

impl Family {
    /// With these members `held`: the model's nats a row, and the surprise of each that is `tested`.
    pub fn given(&self, held: &[usize], tested: &[usize]) -> (f64, Vec<f64>) {
        let (known, model) = (known(&self.features, held, self.are_own.len()), self.model(held));
        let has_memory = || !tested.is_empty() && memory_of(&model, self.sample.rows()).is_some();
        let blocks = self.sample.groups.as_ref().or(self.blocks.as_ref().filter(|_| has_memory()));
        let mut left = [None, None];
        let test = |&at: &usize| {
            if self.sample.x[at].is_constant() {
                return 0.0;
            }
            // Between two random walks a z-score has heavy tails, even without such memory.
            let are_walks = self.is_walk && may_be_a_walk(&self.features[at].basis);
            let groups = blocks.or(self.blocks.as_ref().filter(|_| are_walks));
            // Memory in the residuals is no excuse for a link to the target's past: it is that link.
            let groups = groups.filter(|_| !self.are_own[at]);
            let left: &Residuals = left[usize::from(groups.is_some())].get_or_insert_with(|| {
                let sample = Sample { groups: groups.cloned(), ..self.sample.clone() };
                Residuals::new(&sample, &self.folds, &model, &known)
            });
            let surprise = left.test(&self.features[at]);
            // The last values of a smooth series differ by slivers, and those are what predicts it.
            match self.are_own[at] && left.novelty(&self.features[at]).0 < SLIVER {
                true => {
                    surprise.max(self.nats(&[held, &[at]].concat()) - self.folds.sum(&model.scores))
                }
                false => surprise,
            }
        };
        (self.folds.mean(&model.scores), tested.iter().map(test).collect())
    }

    /// The sum of the held-out scores, with these members `held`.
    fn nats(&self, held: &[usize]) -> f64 {
        self.folds.sum(&self.model(held).scores)
    }

    fn model(&self, held: &[usize]) -> Cow<'_, Model> {
        if held == self.first.0 {
            return Cow::Borrowed(&self.first.1);
        }
        let known = known(&self.features, held, self.are_own.len());
        Cow::Owned(Model::fit(&self.sample.y[0], &known, &self.folds, &Plan::smooth()))
    }
}

/// The [`memory`] of a model's residuals on so many rows, in where they lie or in how far out.
fn memory_of(model: &Model, rows: usize) -> Option<f64> {
    let functions = Functions::of_residuals(model.residuals.iter(), 2);
    memory(functions.expand(&Blocks::whole(rows)).functions.into_iter())
}

/// The features that are `held` among the first so many `members`, and all that follow those.
fn known<'a>(features: &'a [Feature], held: &[usize], members: usize) -> Vec<&'a Feature> {
    let all = held.iter().map(|&at| &features[at]).chain(&features[members..]);
    all.filter(|feature| !feature.column().is_constant()).collect()
}

fn filled(pasts: &[Past], times: &[u32]) -> Vec<Column> {
    embed(pasts, times).iter().map(Column::gaps_as_value).collect()
}
