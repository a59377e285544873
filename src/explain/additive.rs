//! The null hypothesis of the test for an interaction: a proportional odds model in which each
//! feature has its own additive effect, beside the pairs that are already known to interact. A new
//! pair is tested by the score test of its products.
//!
//! The hypothesis allows any law of the noise, but this model's is logistic. Under another law, the
//! link function is slightly wrong, so the residuals follow a function of the linear predictor, and
//! thereby products of its terms. A slight misfit of that kind is taken out of the residuals. A
//! strong one is kept, since a rule such as "both at once" has the same form.

use std::collections::BTreeSet;

use super::ordinal::{Levels, Ordinal};
use super::terms::{Entry, Fit, Kind, Terms};
use crate::data::{Partition, Sample};
use crate::inference::blocks::Blocks;
use crate::inference::expansion::{Expansion, Functions};
use crate::inference::score_test::ScoreTest;
use crate::learn::{self, EVIDENCE, Factor, Feature, Part, strongest};
use crate::runtime::task;
use crate::stats::basis::Term;
use crate::stats::linear::{add_scaled, difference, dot, product, standardized};
use crate::stats::span::Span;
use crate::stats::tail;

// These bound the cost. More of any finds more, slowly.
const ROUNDS: usize = 8;
const OPENED_AT_ONCE: usize = 32;
const MAX_FACTORS: usize = 1024;
const LINK_COSINES: usize = 5;
/// The nats a row that a bend may be worth and still be put down to the noise's law. It is the
/// divergence between a Gaussian and the nearest logistic law.
const BEND: f64 = 0.014;

/// Two features, in order.
pub type Pair = [usize; 2];

/// The terms of one part of the target.
pub struct Additive<'a> {
    sample: &'a Sample,
    terms: Terms<'a>,
    levels: Levels<'a>,
    /// With every pair that has been let in.
    odds: Ordinal,
    fit: Fit,
    /// Whether each feature's effect may soar at its ends.
    has_tails: bool,
}

/// One of its fits, ready for tests.
pub struct Null<'a> {
    model: &'a Additive<'a>,
    fit: Fit,
    odds: Ordinal,
    /// The same with a bend in its link.
    bent: Ordinal,
    residuals: Vec<f32>,
    blocks: Blocks,
    target: Expansion,
}

impl<'a> Additive<'a> {
    pub fn new(sample: &'a Sample, part: &'a Part, features: &'a [Feature]) -> Self {
        let (terms, levels) =
            (Terms::new(&part.folds, features), Levels::new(&part.column, &part.folds));
        let mut model = Self {
            sample,
            odds: levels.margin(),
            terms,
            levels,
            fit: Fit::default(),
            has_tails: false,
        };
        model.learn(&[]);
        // A sum of effects that soar is nearly their maximum, which plain curves take for an interaction.
        let worth = |fit: &Fit, odds: &Ordinal| part.folds.sum(&odds.log_masses) - fit.freedom;
        model.terms.used(&model.fit).into_iter().for_each(|at| model.terms.open_tails(at));
        model.has_tails = true;
        let (fit, odds) = model.refit(&model.odds, |_| true);
        model.has_tails = worth(&fit, &odds) > worth(&model.fit, &model.odds) + EVIDENCE;
        if model.has_tails {
            (model.fit, model.odds) = (fit, odds);
            model.learn(&[]);
        }
        model
    }

    /// Offers what the residuals ask for, of single features and of these `pairs`, until that no
    /// longer helps.
    pub fn learn(&mut self, pairs: &[Pair]) {
        let folds = self.terms.folds;
        for _ in 0..ROUNDS {
            let (terms, working) = (&mut self.terms, self.odds.working());
            let left = standardized(folds.weighted(self.odds.residuals.clone(), 0));
            let looks = task::each(terms.features.len(), |at| (look(terms, at, &left), at));
            let looks = looks.into_iter().filter(|look| look.0 > 3.0 * EVIDENCE);
            for at in
                &terms.used(&self.fit) | &BTreeSet::from_iter(strongest(looks, OPENED_AT_ONCE))
            {
                terms.open(at);
                terms.refine(at, &left, &working);
            }
            pairs.iter().for_each(|&pair| terms.pair(pair, &left));
            let (fit, odds) = self.refit(&self.odds, |_| true);
            let gain = folds.sum(&odds.log_masses) - folds.sum(&self.odds.log_masses);
            if gain > 0.0 {
                (self.fit, self.odds) = (fit, odds);
            }
            if gain < 2.0 * EVIDENCE {
                break;
            }
        }
    }

    /// Chooses among the allowed terms by a step from a `near` fit, and fits them.
    fn refit(&self, near: &Ordinal, is_allowed: impl Fn(&Entry) -> bool) -> (Fit, Ordinal) {
        let effects = self.terms.design_effects(&[&near.residuals]);
        let aim = self.terms.aim(near.working(), is_allowed);
        let mut fit =
            self.terms.choose(&aim, &effects, |own| self.has_tails || own.kind != Kind::Tail);
        // Least squares can't see what skewed terms are worth, so they enter with their feature.
        let used = self.terms.used(&fit);
        for (at, Entry { features, kind, .. }) in self.terms.entries.iter().enumerate() {
            let is_skewed = match kind {
                Kind::Line => self.terms.features[features[0]].basis.has_values(),
                _ => *kind == Kind::Tail && self.has_tails,
            };
            if is_skewed && used.contains(&features[0]) && !fit.chosen.contains(&at) {
                fit.chosen.push(at);
                fit.weights.push(0.0);
                fit.freedom += effects[at];
            }
        }
        let odds = self.levels.fit(&self.terms.chosen(&fit), &fit.weights, near);
        (fit, odds)
    }

    /// The null with all the pairs that were let in, or `without` one of them.
    pub fn null(&'a self, without: Option<Pair>) -> Null<'a> {
        let (folds, is_allowed) =
            (self.terms.folds, |own: &Entry| without.is_none_or(|pair| own.features != pair));
        let (fit, odds) =
            match self.fit.chosen.iter().all(|&at| is_allowed(&self.terms.entries[at])) {
                true => (self.fit.clone(), self.odds.clone()),
                false => self.refit(&self.refit(&self.odds, is_allowed).1, is_allowed),
            };
        let (mut terms, index) = (self.terms.chosen(&fit), Feature::of_values(&odds.index).basis);
        let whole = Partition { rows: folds.rows.clone(), ..Partition::whole(folds.len()) };
        let mut blocks =
            Blocks::new(whole, self.sample.groups.as_ref(), self.sample.weights.as_deref());
        blocks.know(terms.iter().map(|term| folds.by_row(term, 0.0)), usize::MAX);

        let slow = [Term::Square, Term::Cosine(1)].into_iter().filter(|_| index.bends());
        let bends = Vec::from_iter(
            slow.chain(index.cosines(LINK_COSINES)).map(|own| standardized(index.all(own))),
        );
        terms.insert(0, &odds.index);
        terms.extend(bends.iter().map(Vec::as_slice));
        let bent = self.levels.fit(&terms, &[1.0], &odds);
        let worth = folds.mean(&difference(&bent.log_masses, &odds.log_masses));
        let kept = 1.0 - (BEND / worth.max(BEND)).sqrt();
        let mut residuals = bent.residuals.clone();
        add_scaled(&mut residuals, kept as f32, &difference(&odds.residuals, &bent.residuals));
        let mut target = Functions::default();
        target.add(0, folds.by_row(&residuals, 0.0));
        Null { model: self, target: target.expand(&blocks), fit, odds, bent, residuals, blocks }
    }
}

/// The greatest squared z-score of a feature's terms and steps, against standardized residuals.
fn look(terms: &Terms, at: usize, left: &[f32]) -> f64 {
    let smooth = terms.factors(at).chain(terms.features[at].basis.cosines(4).skip(1));
    let squares = smooth.map(|term| dot(&terms.values(at, term), left).powi(2) / left.len() as f64);
    let step = terms.step(at, left).map_or(0.0, |step| step.0 - 2.0 * EVIDENCE);
    squares.fold(step.max(terms.roughness(at, left).max(0.0).powi(2)), f64::max)
}

impl Null<'_> {
    /// The pairs whose products look best: so many in each fold. If the features are too many, those
    /// are paired that look best for the residuals or for their size.
    pub fn screen(&self, most: usize) -> Vec<Pair> {
        let terms = &self.model.terms;
        let (folds, features) = (terms.folds, Vec::from_iter(terms.features));
        let of = |at: usize| terms.factors(at).map(move |term| (at, term));
        let mut factors = Vec::<Factor>::from_iter((0..features.len()).flat_map(of));
        if factors.len() > MAX_FACTORS {
            let sizes = standardized(self.residuals.iter().map(|own| own.abs()).collect());
            let used = terms.used(&self.fit);
            let looks = task::each(features.len(), |at| {
                (if used.contains(&at) { f64::MAX } else { look(terms, at, &sizes) }, at)
            });
            let room = MAX_FACTORS * features.len() / factors.len();
            factors = strongest(looks.into_iter(), room).into_iter().flat_map(of).collect();
        }
        if factors.len() < 2 || folds.spans.len() < 2 {
            return Vec::new();
        }
        let found = learn::products(folds, &self.residuals, &features, &factors, most);
        found.into_iter().flatten().map(|pair| pair.map(|factor| factor.0)).collect()
    }

    /// -ln p
    pub fn test(&self, pair: Pair) -> f64 {
        let (folds, mut functions) = (self.model.terms.folds, Functions::default());
        for (grade, values) in self.products(pair) {
            functions.add(grade, folds.by_row(&values, 0.0));
        }
        let own = functions.expand(&self.blocks);
        if !own.varies() || !self.target.varies() {
            return 0.0;
        }
        tail::combined_surprise(&ScoreTest::new([&own, &self.target], &self.blocks).components())
    }

    /// Each place's gain from a pair, less chance: by the terms that were learned for it, or else by
    /// the products that are tested.
    pub fn gains(&self, pair: Pair) -> Vec<f32> {
        let Additive { terms, levels, odds, fit, .. } = self.model;
        let (mut gains, freedom) = if fit.chosen != self.fit.chosen {
            (difference(&odds.log_masses, &self.odds.log_masses), fit.freedom - self.fit.freedom)
        } else {
            let products = self.products(pair);
            let all = [&self.bent.index].into_iter().chain(products.iter().map(|own| &own.1));
            let with = levels.fit(&Vec::from_iter(all.map(Vec::as_slice)), &[1.0], &self.bent);
            let effect = |own: &(usize, Vec<f32>)| {
                terms.folds.design_effect(&product(&own.1, &self.residuals))
            };
            (difference(&with.log_masses, &self.bent.log_masses), products.iter().map(effect).sum())
        };
        let luck = (freedom / 2.0 / terms.folds.size()) as f32;
        gains.iter_mut().for_each(|gain| *gain -= luck);
        gains
    }

    /// Products of the two features' trends, bends and fitted effects, with their grades in the test.
    /// What either feature could do by itself is taken out.
    fn products(&self, pair: Pair) -> Vec<(usize, Vec<f32>)> {
        let terms = &self.model.terms;
        let sides = pair.map(|at| {
            let feature = &terms.features[at];
            let trends = feature.factors().take(terms.factors(at).count()).map(|term| (0, term));
            let graded = trends.chain(feature.basis.cosines(2).map(|term| (1, term)));
            let mut own =
                Vec::from_iter(graded.map(|(grade, term)| (grade, terms.values(at, term))));
            let mut effect = vec![0.0; terms.folds.len()];
            for (&term, &weight) in self.fit.chosen.iter().zip(&self.fit.weights) {
                let Entry { features, values, .. } = &terms.entries[term];
                add_scaled(&mut effect, weight as f32 * f32::from(features[..] == [at]), values);
            }
            own.push((2, standardized(effect)));
            own
        });
        let finer = pair.into_iter().flat_map(|at| {
            terms.features[at].basis.cosines(4).skip(1).map(move |term| terms.values(at, term))
        });
        let alone = sides.iter().flatten().map(|own| own.1.clone()).chain(finer);
        let alone = Span::from_iter([vec![1.0; terms.folds.len()]].into_iter().chain(alone));
        let mut products = Vec::new();
        for ((i, a), (j, b)) in sides[0].iter().flat_map(|a| sides[1].iter().map(move |b| (a, b))) {
            let grade = match [i, j] {
                [0, 0] => 0,
                [2, 2] | [0, 1] | [1, 0] => 3,
                _ => 1,
            };
            let whole = product(a, b);
            let (before, own) = (dot(&whole, &whole), alone.residuals(whole));
            // The last sliver of a product of near-copies is mostly what the terms missed of them.
            products.extend((dot(&own, &own) > 0.01 * before).then_some((grade, own)));
        }
        products
    }
}
