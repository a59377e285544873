//! One series as the target of some values of all, past or present: their delay embedding, the
//! search among them, and the test of one given others.

use super::clock::Clock;
use super::timeline::{Past, embed, memory};
use crate::data::{Column, MIN_ROWS, MISSING, Partition, Sample};
use crate::inference::expansion::Functions;
use crate::learn::{Feature, Folds, Model, Plan};
use crate::select::{Residuals, Search};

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
    folds: Folds,
    /// The members', and then the clock's.
    features: Vec<Feature>,
    /// Which members are values of the target itself.
    are_own: Vec<bool>,
    /// The members that were given at the start, and their model.
    first: (Vec<usize>, Model),
}

impl Target<'_> {
    /// The places of those `candidates` that a forward search takes, beside the last value. That is
    /// held from the start: without it, any slow series would pass for the parent of another.
    pub fn search(&self, candidates: &[Past], level: f64) -> Vec<usize> {
        let is_own = |at: &usize| std::ptr::eq(candidates[*at].0, self.series);
        let own = Vec::from_iter((0..candidates.len()).filter(is_own).map(|at| candidates[at]));
        // Hardly a row may have every candidate, so here a gap is a value.
        let mut times = self.clock.timeline.late(candidates.iter().map(|past| past.1).max().unwrap_or(0));
        times.retain(|&time| self.series.codes()[time as usize] != MISSING);
        let Some(Family { sample, .. }) = self.at(&times, &own, own.len()) else {
            return Vec::new();
        };
        let [x, last] = [candidates, &[(self.series, 1)]].map(|pasts| filled(pasts, &times));
        let sample = Sample { x, given: [last, sample.given].concat(), ..sample };
        Search::new(&sample, level, self.seed).grow().iter().map(|choice| choice.index).collect()
    }

    /// The family of these `members`, on the rows that have the first `given` of them.
    pub fn family(&self, members: &[Past], given: usize) -> Option<Family> {
        let mut times = self.clock.timeline.complete(&[&members[..given], &[(self.series, 0)]].concat());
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
        let features = Feature::of_columns(&[&sample.x[..], &sample.given].concat());
        let with = |groups: Option<Partition>, features: Vec<Feature>| {
            let (sample, given) = (Sample { groups, ..sample.clone() }, Vec::from_iter(0..given));
            let folds = Folds::of(&sample, self.seed);
            let known = known(&features, &given, members.len());
            let model = Model::fit(&sample.y[0], &known, &folds, &Plan::smooth());
            let are_own = members.iter().map(|past| std::ptr::eq(past.0, self.series)).collect();
            Family { sample, folds, features, are_own, first: (given, model) }
        };
        // Residuals without memory make the rows independent evidence, whatever the others' memory.
        let plain = with(None, features);
        Some(match memory(Functions::of_residuals(plain.first.1.residuals.iter(), 2), times.len()) {
            None => plain,
            memory => with(self.clock.timeline.blocks(times, memory), plain.features),
        })
    }
}

impl Family {
    /// With these members `held`: the model's nats a row, and the surprise of each that is `tested`.
    pub fn given(&self, held: &[usize], tested: &[usize]) -> (f64, Vec<f64>) {
        let (known, fitted) = (known(&self.features, held, self.are_own.len()), &self.first);
        let model = match held == fitted.0 {
            true => &fitted.1,
            false => &Model::fit(&self.sample.y[0], &known, &self.folds, &Plan::smooth()),
        };
        // Memory in the residuals is no excuse for a link to the target's own past: it is that link.
        let unblocked = Sample { groups: None, ..self.sample.clone() };
        let (samples, mut left) = ([&self.sample, &unblocked], [None, None]);
        let test = |&at: &usize| {
            let kind = usize::from(self.are_own[at] || self.sample.groups.is_none());
            let new = || Residuals::new(samples[kind], &self.folds, model, &known);
            let left: &Residuals = left[kind].get_or_insert_with(new);
            if self.sample.x[at].is_constant() { 0.0 } else { left.test(&self.features[at]) }
        };
        (self.folds.mean(&model.scores), tested.iter().map(test).collect())
    }
}

/// The features that are `held` among the first so many `members`, and all that follow those.
fn known<'a>(features: &'a [Feature], held: &[usize], members: usize) -> Vec<&'a Feature> {
    let all = held.iter().map(|&at| &features[at]).chain(&features[members..]);
    all.filter(|feature| !feature.column().is_constant()).collect()
}

fn filled(pasts: &[Past], times: &[u32]) -> Vec<Column> {
    embed(pasts, times).iter().map(Column::gaps_as_value).collect()
}
