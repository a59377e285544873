//! The value function of the Shapley game: what any subset of the features tells about the target.
//!
//! The full model would be too slow for so many subsets. So only its regressions are used: a
//! stepwise one for the location, one for the spread, and the shape of the errors. They choose from
//! one dictionary of terms, which is grown once, on all the features and with some of them hidden.
//! A subset then costs only a few passes over the rows. The few parameters are fitted on all the
//! rows, and what they gain by chance is subtracted.

use std::collections::BTreeSet;

use rand::RngExt;

use super::ordinal::{Levels, Ordinal};
use super::terms::{Aim, Entry, Fit, Kind, OFFERED, Terms};
use crate::learn::{EVIDENCE, Errors, Feature, Folds, Part, Residual, Target, curve, strongest};
use crate::runtime::logarithm::log;
use crate::runtime::random::stream;
use crate::runtime::task;
use crate::stats::linear::{add_scaled, difference, dot, product, standardized};
use crate::stats::normal::Intervals;

// These bound the cost. More of any finds more, slowly.
const ROUNDS: usize = 6;
const MAX_HIDDEN: usize = 8;
const HALVES: usize = 4;
const MAX_PARENTS: usize = 24;
const ALL_TRIPLES_AMONG: usize = 12;
/// An error counts as so many standard deviations at most, in the regression for the spread.
const WILD: f32 = 3.0;

/// Says whether the feature at an index may be used.
pub type Subset<'a> = &'a (dyn Fn(usize) -> bool + Sync);

pub struct Game<'a> {
    folds: &'a Folds,
    stages: Vec<Stage<'a>>,
}

/// What a subset tells of the target.
pub struct Told {
    /// At each place.
    pub scores: Vec<f32>,
    pub used: BTreeSet<usize>,
    /// For each part, its predicted location and its quantile residuals.
    forecasts: Vec<(Vec<f32>, Intervals)>,
}

/// The regressions of one part of the target.
struct Stage<'a> {
    part: &'a Part,
    terms: Terms<'a>,
    /// The ranks first. A yes or no is aimed at by its log odds.
    scales: Vec<(Target, Aim)>,
    effects: Vec<f64>,
    uniforms: Vec<f32>,
}

impl<'a> Game<'a> {
    pub fn new(parts: &'a [Part], features: &'a [Feature], folds: &'a Folds) -> Self {
        Self { folds, stages: task::map(parts, |part| Stage::new(part, features)) }
    }

    pub fn tell(&self, subset: Subset) -> Told {
        let mut told = Told::nothing(self.folds.len());
        for stage in &self.stages {
            let own = stage.tell(subset).1;
            add_scaled(&mut told.scores, 1.0, &stage.part.folds.among(self.folds, own.scores));
            told.used.extend(own.used);
            told.forecasts.extend(own.forecasts);
        }
        told
    }

    pub fn residuals(&self, told: &Told) -> Vec<Residual> {
        let of = |(stage, (location, bounds)): (&Stage, &(Vec<f32>, Intervals))| {
            let mut own = Residual::of_values(location, stage.part.folds.clone());
            (own.bounds, own.has_noise) = (bounds.clone().widened(), stage.has_noise());
            own.summaries.extend(Some(standardized(location.clone())).filter(|s| dot(s, s) > 0.0));
            own
        };
        self.stages.iter().zip(&told.forecasts).map(of).collect()
    }

    /// The features that some term multiplies.
    pub fn joined(&self) -> BTreeSet<usize> {
        let entries = self.stages.iter().flat_map(|stage| &stage.terms.entries);
        entries.filter(|own| own.features.len() > 1).flat_map(|own| own.features.clone()).collect()
    }

    /// The shares of the variance of a feature's trend that a subset leaves, by lines and by all
    /// terms, and the features that it uses for that.
    pub fn leaves(&self, feature: usize, subset: Subset) -> ([f64; 2], BTreeSet<usize>) {
        let Stage { terms, effects, .. } = &self.stages[0];
        let Some(trend) = terms.factors(feature).next() else { return Default::default() };
        let aim = terms.aim(terms.values(feature, trend), within(subset));
        let [lines, all] = [true, false]
            .map(|only| terms.choose(&aim, effects, |own| !only || own.kind == Kind::Line));
        ([lines.left, all.left], terms.used(&all))
    }
}

impl Told {
    fn nothing(places: usize) -> Self {
        Self { scores: vec![0.0; places], used: BTreeSet::new(), forecasts: Vec::new() }
    }
}

fn within(subset: Subset<'_>) -> impl Fn(&Entry) -> bool {
    |entry| entry.features.iter().all(|&at| subset(at))
}

impl<'a> Stage<'a> {
    fn new(part: &'a Part, features: &'a [Feature]) -> Self {
        let Part { folds, column } = part;
        let mut terms = Terms::new(folds, features);
        (0..features.len()).for_each(|at| terms.open(at));
        let aimed = |target: Target| {
            let aim = terms.aim(target.centres.clone(), |_| true);
            (target, aim)
        };
        let wanted = if column.levels() > 2 { usize::MAX } else { 1 };
        let scales =
            Vec::from_iter(Target::scales(column, folds, None).into_iter().take(wanted).map(aimed));
        let (effects, uniforms) = (terms.design_effects(&[&scales[0].1.values]), folds.uniforms(0));
        let mut stage = Self { part, terms, scales, effects, uniforms };
        let best = stage.tell(&|_| true).0;
        let mut scales = 0..;
        stage.scales.retain(|_| scales.next().is_some_and(|at| at == 0 || at == best));

        let levels = (!stage.has_noise()).then(|| Levels::new(column, folds));
        let mut odds = levels.as_ref().map(|levels| (levels, levels.margin()));
        let mut worth = f64::NEG_INFINITY;
        stage.grow(&Fit::default(), &|_| true, true);
        for round in 0..=ROUNDS {
            stage.aim_anew();
            let fit = stage.fit(&|_| true);
            let gained = match &mut odds {
                Some((levels, odds)) => stage.aim_at_odds(levels, odds, &fit),
                None => fit.worth / 2.0,
            };
            if round == ROUNDS || gained < std::mem::replace(&mut worth, gained) + EVIDENCE {
                break;
            }
            stage.grow(&stage.fit(&|_| true), &|_| true, true);
        }
        stage.grow_with_some_hidden();
        stage.aim_anew();
        stage
    }

    fn has_noise(&self) -> bool {
        self.part.column.levels() > 2
    }

    /// The aim on the best scale.
    fn aim(&self) -> &Aim {
        &self.scales[self.scales.len() - 1].1
    }

    fn fit(&self, subset: Subset) -> Fit {
        self.terms.choose(self.aim(), &self.effects, within(subset))
    }

    /// Takes in the terms that have been offered since.
    fn aim_anew(&mut self) {
        let left = self.terms.residuals(self.aim(), &self.fit(&|_| true));
        self.effects = self.terms.design_effects(&[&self.aim().values, &left]);
        for (_, aim) in &mut self.scales {
            *aim = self.terms.renewed(aim);
        }
    }

    /// Fits the chosen terms by logistic regression, and gives its log-likelihood.
    fn aim_at_odds(&mut self, levels: &Levels, odds: &mut Ordinal, fit: &Fit) -> f64 {
        *odds = levels.fit(&self.terms.chosen(fit), &fit.weights, odds);
        self.scales[0].1 = self.terms.aim(odds.working(), |_| true);
        self.part.folds.sum(&odds.log_masses)
    }

    /// Where a feature of a product is hidden, another may stand in for it.
    fn grow_with_some_hidden(&mut self) {
        let products =
            self.fit(&|_| true).chosen.into_iter().map(|at| &self.terms.entries[at].features);
        let joined = BTreeSet::from_iter(products.filter(|own| own.len() > 1).flatten().copied());
        let (count, mut rng) = (self.terms.features.len(), stream(&[self.part.folds.seed]));
        let singly =
            joined.iter().take(MAX_HIDDEN).map(|&own| (0..count).map(|at| at != own).collect());
        let halves = (0..HALVES).map(|_| (0..count).map(|_| rng.random()).collect());
        for shown in Vec::<Vec<bool>>::from_iter(singly.chain(halves)) {
            self.grow(&self.fit(&|at| shown[at]), &|at| shown[at], false);
        }
    }

    /// Offers the terms of a subset that a fit seems to lack: products, and steps if `thorough`.
    fn grow(&mut self, fit: &Fit, subset: Subset, thorough: bool) {
        let (aim, terms) = (&self.scales[self.scales.len() - 1].1, &mut self.terms);
        let left = standardized(terms.folds.weighted(terms.residuals(aim, fit), 0));
        let shown = Vec::from_iter((0..terms.features.len()).filter(|&at| subset(at)));
        let products = fit.chosen.iter().map(|&at| &terms.entries[at].features[..]);
        let pairs =
            BTreeSet::from_iter(products.filter_map(|own| <[usize; 2]>::try_from(own).ok()));
        for (features, values, kind) in promising(terms, fit, &shown, &left) {
            terms.offer(features, values, kind);
        }
        if thorough {
            let used = terms.used(fit);
            for at in shown {
                let stands_out =
                    || terms.step(at, &left).is_some_and(|step| step.0 > 4.0 * EVIDENCE);
                if used.contains(&at) || stands_out() || terms.roughness(at, &left) > EVIDENCE {
                    terms.refine(at, &left, &aim.values);
                }
            }
            pairs.into_iter().take(OFFERED).for_each(|pair| terms.pair(pair, &left));
        }
    }

    /// The likeliest scale, and what the subset tells on it.
    fn tell(&self, subset: Subset) -> (usize, Told) {
        let folds = &self.part.folds;
        let mut best = (0, Told::nothing(folds.len()));
        best.1.forecasts.push((vec![0.0; folds.len()], self.scales[0].0.bounds.clone()));
        let mut to_beat = 0.0;
        for (scale, (target, aim)) in self.scales.iter().enumerate() {
            let fit = self.terms.choose(aim, &self.effects, within(subset));
            let (location, mut used) = (self.terms.predict(aim, &fit), self.terms.used(&fit));
            let (mut scores, bounds) = match self.has_noise() {
                true => self.around(target, &location, subset, &mut used),
                false => calibrated(folds, target, &location),
            };
            let luck = (fit.freedom / 2.0 / folds.size()) as f32;
            scores.iter_mut().for_each(|score| *score -= luck);
            let nats = folds.sum(&scores);
            if nats > to_beat && !used.is_empty() {
                // Another scale's reference has noise of its own, which grows as the root of n.
                to_beat = nats + folds.size().sqrt() / 2.0;
                best = (scale, Told { scores, used, forecasts: vec![(location, bounds)] });
            }
        }
        best
    }

    /// The scores and residuals of a target with this location, and the spread that a subset shows.
    fn around(
        &self,
        target: &Target,
        location: &[f32],
        subset: Subset,
        used: &mut BTreeSet<usize>,
    ) -> (Vec<f32>, Intervals) {
        let (folds, terms) = (&self.part.folds, &self.terms);
        let errors = standardized(difference(&target.centres, location));
        let sizes = standardized(errors.iter().map(|error| error.abs().min(WILD)).collect());
        let is_slow =
            |own: &Entry| matches!(own.kind, Kind::Line | Kind::Bend) && within(subset)(own);
        let aim = terms.aim(sizes, is_slow);
        let fit = terms.choose(&aim, &self.effects, |_| true);
        let is_seen =
            |own: &Vec<f32>| folds.dot(own, &aim.values).powi(2) > 4.0 * EVIDENCE * folds.size();
        let mut spreads = curve(location);
        spreads.retain(is_seen);
        let mut freedom = 0.0;
        if fit.worth > 4.0 * EVIDENCE {
            spreads.extend(curve(&terms.predict(&aim, &fit)));
            used.extend(terms.used(&fit));
            freedom = fit.freedom;
        }
        let mut errors =
            Errors::gaussian(folds, target, location, &spreads).shaped(folds, &self.uniforms);
        errors.parameters += freedom;
        (errors.scores(folds, target), errors.bounds)
    }
}

/// The products that best follow the standardized residuals `left`, beyond chance: of two features'
/// terms, of a chosen term with another feature's term or step, and of three features if they are few.
fn promising(
    terms: &Terms,
    fit: &Fit,
    shown: &[usize],
    left: &[f32],
) -> Vec<(Vec<usize>, Vec<f32>, Kind)> {
    let of_feature =
        |&at: &usize| terms.factors(at).map(move |term| (vec![at], terms.values(at, term)));
    let factors = Vec::from_iter(shown.iter().flat_map(of_feature));
    let chosen =
        fit.chosen.iter().map(|&at| &terms.entries[at]).filter(|own| own.kind != Kind::Line);
    let mut parents = factors.clone();
    parents.extend(chosen.take(MAX_PARENTS).map(|own| (own.features.clone(), own.values.clone())));
    let stepped = factors.len()..parents.len();
    if fit.chosen.is_empty() && shown.len() <= ALL_TRIPLES_AMONG {
        let mut trends = Vec::from_iter(&factors);
        trends.dedup_by_key(|own| own.0[0]);
        for (a, b) in (0..trends.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let (a, b) = (trends[a], trends[b]);
            parents.push((vec![a.0[0], b.0[0]], standardized(product(&a.1, &b.1))));
        }
    }
    let (chance, used) = (2.0 * ((parents.len() * factors.len()) as f64).ln(), terms.used(fit));
    let looks = task::each(parents.len(), |parent| {
        let (features, values) = &parents[parent];
        let (own, is_new) = (product(left, values), |at: &usize| !features.contains(at));
        let (square, mut looks) = (dot(&own, &own).max(1e-30), Vec::new());
        for (at, factor) in factors.iter().enumerate().take(parent).filter(|f| is_new(&f.1.0[0])) {
            looks.push((dot(&own, &factor.1).powi(2) / square, (parent, Ok(at))));
        }
        for &at in used.iter().filter(|at| stepped.contains(&parent) && is_new(at)) {
            looks.extend(
                terms.step(at, &own).map(|step| (step.0 - 2.0 * EVIDENCE, (parent, Err(at)))),
            );
        }
        looks
    });
    let offer = |(parent, other): (usize, Result<usize, usize>)| {
        let (features, values) = &parents[parent];
        let (at, other, kind) = match other {
            Ok(factor) => (factors[factor].0[0], factors[factor].1.clone(), Kind::Curve),
            Err(at) => (at, terms.step(at, &product(left, values))?.1, Kind::Step),
        };
        Some(([&features[..], &[at]].concat(), product(values, &other), kind))
    };
    let looks = looks.into_iter().flatten().filter(|look| look.0 > chance);
    strongest(looks, 2 * OFFERED).into_iter().filter_map(offer).collect()
}

/// The scores and residuals of a yes or no whose chance rises with `index`, by isotonic regression.
/// Each run of equal chances is a parameter (Meyer and Woodroofe, 2000).
fn calibrated(folds: &Folds, target: &Target, index: &[f32]) -> (Vec<f32>, Intervals) {
    let (n, weights) = (folds.len(), folds.weighted(vec![1.0; folds.len()], 0));
    let is_yes = |place: usize| target.centres[place] > 0.0;
    let mut order = Vec::from_iter(index.iter().copied().zip(0..n));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    // Each run's weight of yes, its weight, and its rows.
    let mut runs: Vec<(f64, f64, usize)> = Vec::new();
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let mut run = tied.iter().fold((0.0, 0.0, tied.len()), |run, &(_, place)| {
            let weight = f64::from(weights[place]);
            (run.0 + weight * f64::from(is_yes(place)), run.1 + weight, run.2)
        });
        while let Some(last) = runs.pop_if(|last| last.0 * run.1 >= run.0 * last.1) {
            run = (run.0 + last.0, run.1 + last.1, run.2 + last.2);
        }
        runs.push(run);
    }
    let mut shares = Intervals { low: vec![0.0; n], high: vec![1.0; n] };
    let (mut scores, mut places) = (vec![0.0; n], order.iter().map(|own| own.1));
    for &(yes, all, rows) in &runs {
        let no = (1.0 - yes / all) as f32;
        let logs = [no, 1.0 - no].map(|chance| log(chance.max(1e-9)));
        for place in places.by_ref().take(rows) {
            scores[place] = logs[usize::from(is_yes(place))] - target.reference[place];
            *if is_yes(place) { &mut shares.low[place] } else { &mut shares.high[place] } = no;
        }
    }
    let luck = (runs.len() - 1) as f64 * folds.design_effect(&scores) / 2.0 / folds.size();
    scores.iter_mut().for_each(|score| *score -= luck as f32);
    (scores, Intervals::of_shares(shares))
}
