//! Forward stepwise selection with backward elimination (Borboudakis and Tsamardinos, 2019).
//!
//! Each step tests the candidates against what the cross-fitted model leaves of the target, and
//! takes the best, if the best of so many idle ones would seldom do as well. Two that act only
//! together are one step. A feature that later ones have made needless is then dropped. The smooth
//! model serves until it finds no more, and the full one has the last word.
//!
//! A long table is first searched on a [`smaller`] sample, at a strict level. All its rows then only
//! have to settle what that has left open.

use super::residuals::{Residuals, factors, trend};
use super::smaller::{MANY_ROWS, smaller};
use crate::data::{Sample, distinct};
use crate::learn::{self, EVIDENCE, Factor, Feature, Folds, Model, Plan, strongest};
use crate::runtime::task;
use crate::stats::linear::dot;
use crate::stats::tail::best_of;

// The shares of the false alarms that go to single features, and to pairs.
const SINGLES: f64 = 0.85;
const PAIRS: f64 = 0.15;
/// The share of the level for a second look, at what the full model leaves.
const SECOND_LOOK: f64 = 0.08;
/// The share for the search of a smaller sample.
const FIRST_LOOK: f64 = 0.02;
/// All the rows get a second look if the full model has taken a third off the residuals' variance in
/// the smaller sample. That is so many nats a row.
const RICH: f64 = 0.2;

// These bound the cost. More of any finds more, slowly.
/// The candidates that are screened at each step, between screenings of all.
const POOL: usize = 128;
/// The candidates that are tested at each step, and before the search gives up.
const SHORTLIST: usize = 5;
const LONGLIST: usize = 20;
const MAX_FACTORS: usize = 2048;
const PARTS_FOR_PAIRS: usize = 3;
const MAX_REVIEWED: usize = 16;
const ROUNDS: usize = 3;
/// The model is fitted anew when the chosen features have grown by this factor.
const GROWTH: f64 = 1.2;
/// Steps with this share of the best one's surprise are compared on held-out rows,
const CLOSE: f64 = 0.7;
/// so many of them at most.
const TRIES: usize = 3;
/// A gain below this share of the test's surprise puts the test in doubt.
const BORNE_OUT: f64 = 0.2;

/// Which columns of a sample's x tell of its y, which is one column. Those that are given are known
/// from the start, and never dropped.
#[derive(Debug, Clone, Copy)]
pub struct Search<'a> {
    pub sample: &'a Sample,
    /// The chance of taking any candidate that adds nothing.
    pub level: f64,
    /// The most candidates to take.
    pub most: usize,
    pub seed: u64,
    /// Whether its steps are the call's progress.
    pub counted: bool,
    /// Whether what is left to find is faint, so that one pass with few fits and tests will do.
    pub is_faint: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Choice {
    /// Among the candidates.
    pub index: usize,
    /// Roughly what it added, in nats a row. Of a pair, the second has all the gain.
    pub gain: f64,
    /// How often the best of so many idle candidates would do as well.
    pub pvalue: f64,
}

impl<'a> Search<'a> {
    /// With no limit on their number.
    pub fn new(sample: &'a Sample, level: f64, seed: u64) -> Self {
        Self { sample, level, most: usize::MAX, seed, counted: false, is_faint: false }
    }

    /// A smallest set that holds what the candidates add, in the order in which it was taken.
    pub fn run(self) -> Vec<Choice> {
        Searcher::new(self).minimal().chosen
    }

    /// The forward steps of the smooth model alone, for a caller that drops the needless itself.
    pub fn grow(self) -> Vec<Choice> {
        let searcher = Searcher::new(self);
        let mut state = searcher.blank();
        searcher.forward(&mut state, false);
        state.chosen
    }
}

#[derive(Clone)]
pub struct Fitted {
    model: Model,
    /// The sum of its scores.
    nats: f64,
    /// The number of chosen features that it saw.
    size: usize,
}

#[derive(Clone)]
pub struct State {
    pub chosen: Vec<Choice>,
    pub model: Fitted,
    /// How many of the first were taken on a smaller sample, and whether a full model can add much.
    settled: usize,
    is_rich: bool,
}

/// One feature or two that could be taken.
struct Step {
    features: Vec<usize>,
    surprise: f64,
    pvalue: f64,
}

/// The candidates that looked best when all were last screened.
#[derive(Default)]
struct Leads {
    pool: Vec<usize>,
    pairs: Vec<[Factor; 2]>,
}

pub struct Searcher<'a> {
    pub search: Search<'a>,
    pub features: Vec<Feature>,
    /// The [`candidates`].
    open: Vec<usize>,
    held: Vec<Feature>,
    folds: Folds,
}

/// The columns of x that are neither constant nor a copy of a given or an earlier one, in the order
/// of their keys.
pub fn candidates(Sample { x, given, .. }: &Sample) -> Vec<usize> {
    let mut open = Vec::from_iter(0..x.len());
    open.retain(|&at| !x[at].is_constant() && !given.iter().any(|own| own.is_copy_of(&x[at])));
    open.sort_by_key(|&at| x[at].order());
    open.dedup_by(|a, b| x[*a].is_copy_of(&x[*b]));
    open
}

impl<'a> Searcher<'a> {
    pub fn new(search: Search<'a>) -> Self {
        let Sample { x, given, .. } = search.sample;
        let (open, held) = (candidates(search.sample), distinct(given, &[]));
        let folds = Folds::of(search.sample, search.seed);
        Self {
            features: Feature::of_columns(x),
            held: Feature::of_columns(&held),
            search,
            open,
            folds,
        }
    }

    pub fn minimal(&self) -> State {
        if self.search.is_faint {
            let mut state = self.blank();
            self.forward(&mut state, false);
            return state;
        }
        let mut state = self.settled().unwrap_or_else(|| self.blank());
        for round in 0..ROUNDS {
            let before = state.chosen.len();
            self.forward(&mut state, false);
            if round + 1 == ROUNDS || state.chosen.len() == before || !self.backward(&mut state) {
                break;
            }
        }
        if state.is_rich && state.chosen.len() < self.search.most {
            // What the full model explains no longer hides a faint feature.
            let full = self.fit(true, &state.chosen);
            let gain = full.nats - state.model.nats;
            state.is_rich = gain > RICH * self.folds.size();
            if gain > EVIDENCE {
                state.model = full;
                self.forward(&mut state, true);
            }
        }
        state
    }

    fn blank(&self) -> State {
        State { chosen: Vec::new(), model: self.start(), settled: 0, is_rich: true }
    }

    /// What a smaller sample shows, with its gains brought to the sum that all the rows give.
    fn settled(&self) -> Option<State> {
        let sample = &smaller(self.search.sample, self.search.seed)?;
        let search = Search { sample, level: FIRST_LOOK * self.search.level, ..self.search };
        let State { mut chosen, is_rich, .. } = Searcher::new(search).minimal();
        let model = self.fit(false, &chosen);
        let nats = chosen.iter().map(|choice| choice.gain).sum::<f64>() * self.folds.size();
        let factor = ((model.nats - self.start().nats) / nats).clamp(0.01, 1.0);
        chosen.iter_mut().for_each(|choice| choice.gain *= factor);
        Some(State { settled: chosen.len(), chosen, model, is_rich })
    }

    /// Takes steps while they can be told from noise.
    fn forward(&self, state: &mut State, full: bool) {
        let mut leads = Leads::default();
        // A fit costs far more than a test, which allows for the new features in any case.
        let (growth, share) = match !full {
            true if self.search.is_faint => (f64::INFINITY, 1.0),
            true => (GROWTH, 1.0 - SECOND_LOOK - FIRST_LOOK),
            false => (f64::INFINITY, SECOND_LOOK),
        };
        while state.chosen.len() < self.search.most {
            let size = state.chosen.len();
            let is_stale = state.model.size < size;
            let steps = self.steps(state, &mut leads, share, !is_stale);
            let Some(first) = steps.first() else {
                if !is_stale {
                    return;
                }
                state.model = self.fit(full, &state.chosen);
                continue;
            };
            if (size + first.features.len()) as f64 <= growth * (state.model.size as f64).max(0.1) {
                state.chosen = self.after(state, first, 0.0);
                continue;
            }
            // The tests are rough guides to a gain, so held-out rows decide between close ones.
            let is_close = |step: &&Step| {
                step.features.len() == first.features.len()
                    && step.surprise >= CLOSE * first.surprise
            };
            let tries = if is_stale { 1 } else { TRIES };
            let tried = steps.iter().filter(is_close).take(tries);
            let fitted = tried.map(|step| (step, self.fit(full, &self.after(state, step, 0.0))));
            let worth = |(step, model): &(&Step, Fitted)| model.nats + step.surprise / 2.0;
            let best = fitted.reduce(|a, b| if worth(&b) > worth(&a) { b } else { a });
            let (step, model) = best.expect("the first step is close to itself");
            let gain = if is_stale { 0.0 } else { model.nats - state.model.nats };
            (state.chosen, state.model) = (self.after(state, step, gain), model);
        }
    }

    /// The choices after a step that gained so many held-out `nats`.
    fn after(&self, state: &State, step: &Step, nats: f64) -> Vec<Choice> {
        let gain = nats.max(step.surprise) / self.folds.size();
        let choice = |(at, &index): (usize, &usize)| {
            let gain = if at + 1 == step.features.len() { gain } else { 0.0 };
            Choice { index, gain, pvalue: step.pvalue }
        };
        state.chosen.iter().copied().chain(step.features.iter().enumerate().map(choice)).collect()
    }

    /// The steps that can be told from noise, the best first, with this `share` of the level. Only
    /// a `thorough` look goes past the `leads`.
    fn steps(&self, state: &State, leads: &mut Leads, share: f64, thorough: bool) -> Vec<Step> {
        self.count_step();
        let left = &self.residuals(&state.model, &state.chosen);
        let is_free = |at: &usize| state.chosen.iter().all(|choice| choice.index != *at);
        let has_room = state.chosen.len() + 2 <= self.search.most;
        let mut tried = Leads::default();
        let mut significant = |leads: &Leads, count: usize| {
            let pool = Vec::from_iter(leads.pool.iter().copied().filter(is_free));
            let (mut pool, mut pairs) = (self.near(left, &pool, count, share), leads.pairs.clone());
            pool.retain(|at| !tried.pool.contains(at));
            pairs.retain(|p| {
                has_room && p.iter().all(|f| is_free(&f.0)) && !tried.pairs.contains(p)
            });
            let mut steps = task::map(&pool, |&at| self.single(left, at, share * SINGLES));
            steps.extend(task::map(&pairs, |&pair| self.pair(left, pair, share * PAIRS)));
            tried = Leads { pool, pairs };
            self.significant(steps)
        };
        let steps = significant(leads, SHORTLIST);
        if !steps.is_empty() || !thorough || !left.varies() {
            return steps;
        }
        let free = self.free(&state.chosen);
        leads.pool = self.screened(left, &free, POOL);
        if has_room {
            leads.pairs = self.screened_pairs(left, &free);
        }
        significant(leads, if self.search.is_faint { SHORTLIST } else { LONGLIST })
    }

    fn significant(&self, mut steps: Vec<Step>) -> Vec<Step> {
        steps.retain(|step| step.pvalue <= self.search.level);
        let worth = |step: &Step| step.surprise / step.features.len() as f64;
        steps.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        steps
    }

    /// The `count` best looking of these candidates, of those that may pass with this `share` of the
    /// level. A test costs as much as many looks, and on many rows a look is nearly as good.
    fn near(&self, left: &Residuals, among: &[usize], count: usize, share: f64) -> Vec<usize> {
        let needed = (self.open.len() as f64 / share / self.search.level).ln();
        let least = if self.folds.len() < MANY_ROWS { needed / 2.0 } else { needed - 1.0 };
        self.looking_best(left, among, count, least)
    }

    fn single(&self, left: &Residuals, at: usize, share: f64) -> Step {
        let surprise = left.test(&self.features[at]);
        Step { features: vec![at], surprise, pvalue: self.pvalue(surprise, share) }
    }

    fn pair(&self, left: &Residuals, pair: [Factor; 2], share: f64) -> Step {
        let surprise = left.test_pair(pair.map(|(at, term)| (&self.features[at], term)));
        let terms: usize = self.open.iter().map(|&at| self.factors(at).count()).sum();
        let pvalue = best_of((terms * (terms - 1) / 2) as f64 / share, surprise);
        Step { features: pair.map(|factor| factor.0).to_vec(), surprise, pvalue }
    }

    fn factors(&self, at: usize) -> impl Iterator<Item = Factor> {
        factors(&self.features[at]).map(move |term| (at, term))
    }

    /// The pairs whose products look best. If the candidates are too many, those that look best by
    /// themselves are paired: a number that follows a product spreads out with either factor.
    fn screened_pairs(&self, left: &Residuals, among: &[usize]) -> Vec<[Factor; 2]> {
        let terms: usize = among.iter().map(|&at| self.factors(at).count()).sum();
        let among = self.screened(left, among, MAX_FACTORS * among.len() / terms.max(1));
        let factors: Vec<Factor> = among.iter().flat_map(|&at| self.factors(at)).collect();
        if among.len() < 2 || self.folds.spans.len() < 2 {
            return Vec::new();
        }
        let features: Vec<&Feature> = self.features.iter().collect();
        let best = |trend: Vec<f32>| learn::products(&self.folds, &trend, &features, &factors, 2);
        let mut pairs: Vec<_> =
            left.trends().take(PARTS_FOR_PAIRS).flat_map(best).flatten().collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Drops the features that the others have made needless. Says whether there were any.
    fn backward(&self, state: &mut State) -> bool {
        let before = state.chosen.len();
        if state.model.size < before {
            state.model = self.fit(false, &state.chosen);
        }
        for index in self.most_alike(state) {
            self.count_step();
            let mut rest = state.chosen.clone();
            rest.retain(|choice| choice.index != index);
            if rest.is_empty() && self.held.is_empty() {
                break;
            }
            let model = self.fit(false, &rest);
            let (mut needed, surprise) = self.review(&model, &rest, index);
            // A test also fires on what a fit has missed of the others. Then the feature gains far
            // less than it promised, and a better fit of them shows it.
            let gain = state.model.nats - model.nats;
            if needed && gain < BORNE_OUT * surprise - EVIDENCE {
                needed = self.review(&self.fit(true, &rest), &rest, index).0;
            }
            if !needed {
                (state.chosen, state.model) = (rest, model);
            } else if let Some(choice) = state.chosen.iter_mut().find(|c| c.index == index)
                && choice.gain > 0.0
                && rest.len() + 1 < before
            {
                choice.gain = choice.gain.max(gain / self.folds.size());
            }
        }
        state.chosen.len() < before
    }

    /// Whether a feature is needed beside the `rest`, and its surprise.
    fn review(&self, model: &Fitted, rest: &[Choice], index: usize) -> (bool, f64) {
        let surprise = self.residuals(model, rest).test(&self.features[index]);
        (self.pvalue(surprise, SINGLES) <= self.search.level, surprise)
    }

    /// The chosen features that are most correlated with another, in their order. Settled ones were
    /// reviewed beside each other, so only a clear likeness to a later one calls for more.
    fn most_alike(&self, &State { ref chosen, settled, .. }: &State) -> Vec<usize> {
        let trends: Vec<_> =
            chosen.iter().map(|choice| trend(&self.features[choice.index])).collect();
        let likeness = |at: usize| {
            task::checkpoint();
            let others = (0..trends.len()).filter(|&other| other != at && other.max(at) >= settled);
            (others.map(|other| dot(&trends[at], &trends[other]).abs()).fold(0.0, f64::max), at)
        };
        let chance = if settled > 0 { EVIDENCE * (self.folds.len() as f64).sqrt() } else { 0.0 };
        let alike = (0..chosen.len()).map(likeness).filter(|own| own.0 >= chance);
        let places = strongest(alike, MAX_REVIEWED);
        places.into_iter().map(|at| chosen[at].index).collect()
    }

    pub fn free(&self, chosen: &[Choice]) -> Vec<usize> {
        self.open.iter().copied().filter(|&at| chosen.iter().all(|c| c.index != at)).collect()
    }

    pub fn known(&self, chosen: &[Choice]) -> Vec<&Feature> {
        self.held.iter().chain(chosen.iter().map(|choice| &self.features[choice.index])).collect()
    }

    /// By regressions alone, unless it is to be `full`.
    fn fit(&self, full: bool, chosen: &[Choice]) -> Fitted {
        let plan = Plan { is_intricate: (!full).then_some(false), ..Plan::smooth() };
        let model = Model::fit(&self.search.sample.y[0], &self.known(chosen), &self.folds, &plan);
        Fitted { nats: self.folds.sum(&model.scores), model, size: chosen.len() }
    }

    /// The model of the held columns alone.
    pub fn start(&self) -> Fitted {
        self.fit(false, &[])
    }

    pub fn residuals(&self, fitted: &Fitted, chosen: &[Choice]) -> Residuals<'_> {
        Residuals::new(self.search.sample, &self.folds, &fitted.model, &self.known(chosen))
    }

    /// The `count` best looking of these candidates, in their order.
    pub fn screened(&self, left: &Residuals, among: &[usize], count: usize) -> Vec<usize> {
        self.looking_best(left, among, count, f64::MIN)
    }

    /// The same, of those whose rough surprise is above the `least`.
    fn looking_best(
        &self,
        left: &Residuals,
        among: &[usize],
        count: usize,
        least: f64,
    ) -> Vec<usize> {
        if among.len() <= count && least < 0.0 {
            return among.to_vec();
        }
        let looks = task::map(among, |&at| left.screen(&self.features[at]));
        let best = strongest(looks.into_iter().zip(0..).filter(|look| look.0 > least), count);
        best.into_iter().map(|place: usize| among[place]).collect()
    }

    /// For the best of all the candidates, in a test with this `share` of the false alarms.
    pub fn pvalue(&self, surprise: f64, share: f64) -> f64 {
        best_of(self.open.len() as f64 / share, surprise)
    }

    /// The number of steps isn't known beforehand, so the total grows with them.
    pub fn count_step(&self) {
        let step = usize::from(self.search.counted);
        task::expect(step);
        task::advance(step);
    }
}
