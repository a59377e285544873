//! Forward stepwise regression on each column's basis, and on products of columns.
//!
//! Each fold chooses its own terms, and held-out rows decide how many. There are two paths: one
//! from nothing, for a few strong effects, and one from all the linear terms, for many faint ones.
//! The terms are chosen by least squares. For a coarse target their coefficients are then fitted
//! anew, by the likelihood of its intervals.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::feature::Feature;
use super::folds::Folds;
use super::problem::{Fits, Problem, nats_of_squares};
use super::screen::{self, Factor};
use crate::data::Partition;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::Term;
use crate::stats::linear::{add_scaled, difference, dot, dots, gather, mean, product};
use crate::stats::stepwise::Stepwise;

// These bound the cost. More of any finds more, slowly.
const MAX_FEATURES: usize = 96;
const MAX_FACTORS: usize = 1024;
const SCREENED_PRODUCTS: usize = 48;
const ALL_PAIRS_AMONG: usize = 20;
const ALL_TRIPLES_AMONG: usize = 8;
const BENT_PAIRS_AMONG: usize = 4;
/// The linear terms that a quick regression may start from.
const MAX_FORCED: usize = 48;
const MAX_STEPS: usize = 64;
const MAX_VALUES: usize = 1 << 23;
const PATIENCE: usize = 3;

/// A product of factors. That of none is the constant.
type Monomial = Vec<Factor>;

/// The candidate terms of some features, which serve any target on the same folds.
pub struct Regression<'a> {
    features: &'a [&'a Feature],
    monomials: Vec<Monomial>,
    /// For each monomial, a bit for each fold that may choose it.
    allowed: Vec<u32>,
    /// The places that are searched, the roots of their weights, and each candidate's values there
    /// times those. They lie at these spans, fold by fold.
    places: Vec<u32>,
    roots: Option<Vec<f32>>,
    values: Vec<Vec<f32>>,
    spans: Vec<Range<usize>>,
    /// For each fold, each candidate's square.
    squares: Vec<Vec<f64>>,
    /// The same products with each candidate that some fold chose.
    grams: BTreeMap<usize, Vec<Vec<f64>>>,
}

/// For each fold, each candidate's product with a target, and then the target's square.
type Products = Vec<Vec<f64>>;

pub struct Path {
    /// For each fold, its candidates and their coefficients.
    models: Vec<Vec<(usize, f64)>>,
    nats: f64,
    /// For each fold, the features that it chose.
    pub used: Vec<Vec<usize>>,
    /// The nats that held-out rows gained from products of columns.
    pub from_products: f64,
    /// Whether it started from all the linear terms.
    pub is_dense: bool,
}

impl<'a> Regression<'a> {
    /// If the features are many, those are kept that best predict `residuals`.
    pub fn new(folds: &Folds, features: &'a [&'a Feature], residuals: &[f32]) -> Self {
        let (monomials, allowed): (Vec<_>, Vec<_>) =
            monomials(folds, features, residuals).into_iter().unzip();
        let most = MAX_VALUES / monomials.len() / folds.spans.len();
        let searched = |span: &Range<usize>| (span.start as u32..span.end as u32).take(most);
        let Partition { rows: places, spans } = folds.spans.iter().map(searched).collect();
        let rows = gather(&folds.rows, &places);
        let roots: Option<Vec<f32>> = (folds.weights.as_ref())
            .map(|weights| places.iter().map(|&place| weights[place as usize].sqrt()).collect());
        let values = evaluate(features, &Vec::from_iter(&monomials), &rows);
        let values = Vec::from_iter(values.into_iter().map(|values| scaled(values, &roots)));
        let squares = |span: &Range<usize>| {
            values.iter().map(|v| dot(&v[span.clone()], &v[span.clone()])).collect()
        };
        let (squares, grams) = (spans.iter().map(squares).collect(), BTreeMap::new());
        Self { features, monomials, allowed, places, roots, values, spans, squares, grams }
    }

    /// The better path for `problem`. The linear terms are the features' values if `by_value`, and
    /// else their normal scores. The second path is tried if they are `most` or fewer.
    pub fn choose(&mut self, problem: &Problem, by_value: bool, most: usize) -> Path {
        let target =
            scaled(gather(&difference(&problem.y, &problem.start), &self.places), &self.roots);
        let in_fold = |span: &Range<usize>| {
            let all = self.values.iter().chain([&target]).map(|values| &values[span.clone()]);
            dots(&target[span.clone()], &Vec::from_iter(all))
        };
        let products: Products = self.spans.iter().map(in_fold).collect();
        let sparse = self.path(problem.folds, &products, &[0]);
        let is_linear = |&at: &usize| match self.monomials[at][..] {
            [(at, term)] if by_value => self.features[at].straight().any(|own| own == term),
            [(at, term)] => self.features[at].linear.contains(&term),
            ref factors => factors.is_empty(),
        };
        let linear: Vec<usize> = (0..self.monomials.len()).filter(is_linear).collect();
        let has_room = (3..=most).contains(&linear.len()) && 8 * linear.len() < problem.len();
        match has_room.then(|| self.path(problem.folds, &products, &linear)) {
            Some(dense) if dense.nats < sparse.nats => {
                Path { used: sparse.used, is_dense: true, ..dense }
            }
            _ => sparse,
        }
    }

    /// The fits of a path that was chosen for the same target, in any unit if that is coarse.
    pub fn fits(&self, problem: &Problem, path: &Path) -> Fits {
        let chosen = BTreeSet::from_iter(path.models.iter().flatten().map(|term| term.0));
        let is_whole = self.places.len() == problem.len() && self.roots.is_none();
        let anew =
            Vec::from_iter(chosen.iter().filter(|_| !is_whole).map(|&at| &self.monomials[at]));
        let anew = evaluate(self.features, &anew, &problem.folds.rows);
        let mut values = BTreeMap::from_iter(chosen.iter().map(|at| (at, &self.values[*at])));
        values.extend(chosen.iter().zip(&anew));
        let predict = |fold: usize| {
            let model = &path.models[fold];
            let terms: Vec<&[f32]> = model.iter().map(|(at, _)| &values[at][..]).collect();
            match problem.bounds {
                None => combine(&problem.start, &terms, model.iter().map(|term| term.1)),
                Some(_) => by_likelihood(problem, fold, &terms),
            }
        };
        task::each(path.models.len(), predict)
    }

    /// Takes the `forced` candidates, and then the best ones while held-out rows improve.
    fn path(&mut self, folds: &Folds, products: &Products, forced: &[usize]) -> Path {
        let start = |fold: usize| {
            let mut squares = training(folds, fold, &self.squares);
            let allowed = self.allowed.iter().map(|bits| f64::from(bits >> fold & 1));
            squares.iter_mut().zip(allowed).for_each(|(square, allowed)| *square *= allowed);
            Stepwise::new(squares, training(folds, fold, products))
        };
        let mut fits: Vec<Stepwise> = (0..self.spans.len()).map(start).collect();
        for &at in forced {
            fits.iter_mut().enumerate().for_each(|(fold, fit)| self.take(folds, fit, fold, at));
        }
        let mut before = self.held_out(&fits, products);
        let mut best = (before, models(&fits), 0.0);
        let (mut from_products, mut idle) = (0.0, 0);
        for step in 0..MAX_STEPS.min(folds.len() / 8) {
            let (mut share, picks) = (0.0, Vec::from_iter(fits.iter().map(Stepwise::best)));
            // The best of m idle candidates gains about 2 ln m variances (Foster and George, 1994).
            let chance = 2.0 * (self.values.len() as f64).ln() * (2.0 * before / self.rows()).exp();
            let gain = picks.iter().map(|pick| pick.0).sum::<f64>() / picks.len() as f64;
            if gain <= chance {
                break;
            }
            for (fold, (fit, (_, at))) in fits.iter_mut().zip(picks).enumerate() {
                share += f64::from(self.monomials[at].len() > 1) / folds.spans.len() as f64;
                self.take(folds, fit, fold, at);
            }
            let nats = self.held_out(&fits, products);
            from_products += (std::mem::replace(&mut before, nats) - nats) * share;
            idle += 1;
            if nats < best.0 {
                (best, idle) = ((nats, models(&fits), from_products), 0);
            } else if idle >= PATIENCE + step / 8 {
                break;
            }
        }
        let (nats, models, from_products) = best;
        let used = |model: &Vec<(usize, f64)>| {
            let factors = model.iter().flat_map(|(at, _)| &self.monomials[*at]);
            Vec::from_iter(BTreeSet::from_iter(factors.map(|factor| factor.0)))
        };
        Path {
            used: models.iter().map(used).collect(),
            models,
            nats,
            from_products,
            is_dense: false,
        }
    }

    fn take(&mut self, folds: &Folds, fit: &mut Stepwise, fold: usize, at: usize) {
        if !fit.is_new(at) {
            return;
        }
        let Self { values, spans, grams, .. } = self;
        if !grams.contains_key(&at) {
            checkpoint();
            let new = Vec::from_iter((0..values.len()).filter(|other| !grams.contains_key(other)));
            let in_fold = |(fold, span): (usize, &Range<usize>)| {
                let others = Vec::from_iter(new.iter().map(|&other| &values[other][span.clone()]));
                let mut gram = vec![0.0; values.len()];
                let products = dots(&values[at][span.clone()], &others);
                new.iter().zip(products).for_each(|(&other, product)| gram[other] = product);
                grams.iter().for_each(|(&other, known)| gram[other] = known[fold][at]);
                gram
            };
            let gram = spans.iter().enumerate().map(in_fold).collect();
            grams.insert(at, gram);
        }
        fit.take(at, training(folds, fold, &self.grams[&at]));
    }

    fn held_out(&self, fits: &[Stepwise], products: &Products) -> f64 {
        let squares = |(fold, model): (usize, &Vec<(usize, f64)>)| {
            let term = |&(at, weight): &(usize, f64)| {
                let gram = &self.grams[&at][fold];
                let fitted: f64 = model.iter().map(|&(other, weight)| weight * gram[other]).sum();
                weight * (fitted - 2.0 * products[fold][at])
            };
            products[fold][self.values.len()] + model.iter().map(term).sum::<f64>()
        };
        nats_of_squares(models(fits).iter().enumerate().map(squares).sum(), self.rows())
    }

    /// The weight of the rows, which is the square of the first candidate, the constant.
    fn rows(&self) -> f64 {
        self.squares.iter().map(|squares| squares[0]).sum()
    }
}

/// The held-out predictions of `y`, which is listed by place, and the features that they used, if
/// they gain so many `nats`.
pub fn predict(
    folds: &Folds,
    features: &[&Feature],
    y: Vec<f32>,
    nats: f64,
) -> Option<(Vec<f32>, Vec<usize>)> {
    let problem = (folds.can_fit() && !features.is_empty()).then(|| Problem::squares(folds, y))?;
    let mut regression = Regression::new(folds, features, &problem.residuals(&problem.start));
    let mut path = regression.choose(&problem, false, MAX_FORCED);
    let predicted = problem.held_out(&regression.fits(&problem, &path));
    let is_found = problem.nats(&predicted) < problem.nats(&problem.start) - nats;
    is_found.then(|| (predicted, path.used.swap_remove(0)))
}

fn scaled(values: Vec<f32>, factors: &Option<Vec<f32>>) -> Vec<f32> {
    factors.as_ref().map(|factors| product(&values, factors)).unwrap_or(values)
}

/// The sums, over the folds on which `fold` is trained, of a number for each candidate.
fn training(folds: &Folds, fold: usize, by_fold: &[Vec<f64>]) -> Vec<f64> {
    let mut sums = vec![0.0; by_fold[0].len()];
    for &other in &folds.trained_on[fold] {
        sums.iter_mut().zip(&by_fold[other]).for_each(|(sum, value)| *sum += value);
    }
    sums
}

fn models(fits: &[Stepwise]) -> Vec<Vec<(usize, f64)>> {
    let model = |fit: &Stepwise| {
        fit.chosen.iter().copied().zip(fit.coefficients(fit.chosen.len())).collect()
    };
    fits.iter().map(model).collect()
}

/// The constant first, and then all that some fold may choose, each with the bits of those folds.
fn monomials(folds: &Folds, features: &[&Feature], residuals: &[f32]) -> Vec<(Monomial, u32)> {
    let factors_of = |chosen: &[usize]| -> Vec<Factor> {
        chosen
            .iter()
            .flat_map(|&at| features[at].linear.iter().map(move |&term| (at, term)))
            .collect()
    };
    let mut found: BTreeMap<(usize, Monomial), u32> = BTreeMap::new();
    let mut offer = |monomial: Monomial, folds: u32| {
        *found.entry((monomial.len(), monomial)).or_default() |= folds
    };
    offer(Vec::new(), u32::MAX);
    // The fewer the columns, the finer the curves that are worth trying.
    let cosines = (24 / features.len()).clamp(6, 16);
    for (fold, chosen) in
        screen::features(folds, residuals, features, MAX_FEATURES).iter().enumerate()
    {
        for (&at, feature) in chosen.iter().map(|at| (at, features[*at])) {
            let bends =
                [Term::Square, Term::Cosine(1)].into_iter().filter(|_| feature.basis.bends());
            let values = [Term::Value, Term::SquaredValue]
                .into_iter()
                .filter(|_| feature.basis.has_values());
            let terms = bends.chain(values).chain(feature.basis.cosines(cosines));
            let terms = terms.chain(feature.atoms.iter().copied());
            terms
                .chain(feature.linear.iter().copied())
                .for_each(|term| offer(vec![(at, term)], 1 << fold));
        }
    }
    let by_value = |pair: [Factor; 2]| {
        let has_values =
            |(at, term): Factor| term == Term::Score && features[at].basis.has_values();
        pair.map(|factor| if has_values(factor) { (factor.0, Term::Value) } else { factor })
            .to_vec()
    };
    let mut factors = factors_of(&(0..features.len()).collect::<Vec<_>>());
    if factors.len() > ALL_PAIRS_AMONG {
        factors.truncate(MAX_FACTORS);
        let screened = screen::products(folds, residuals, features, &factors, SCREENED_PRODUCTS);
        for (fold, pairs) in screened.into_iter().enumerate() {
            pairs.iter().for_each(|pair| offer(pair.to_vec(), 1 << fold));
            pairs.into_iter().for_each(|pair| offer(by_value(pair), 1 << fold));
        }
    } else {
        let later = |at: usize| {
            (at + 1..factors.len()).filter({
                let factors = &factors;
                move |&other| factors[other].0 != factors[at].0
            })
        };
        for (a, b) in (0..factors.len()).flat_map(|a| later(a).map(move |b| (a, b))) {
            offer(vec![factors[a], factors[b]], u32::MAX);
            offer(by_value([factors[a], factors[b]]), u32::MAX);
            for [bent, other] in
                [[a, b], [b, a]].into_iter().filter(|_| factors.len() <= BENT_PAIRS_AMONG)
            {
                if features[factors[bent].0].basis.bends() && factors[bent].1 == Term::Score {
                    offer(vec![(factors[bent].0, Term::Cosine(2)), factors[other]], u32::MAX);
                }
            }
            for c in later(b).filter(|_| factors.len() <= ALL_TRIPLES_AMONG) {
                offer(vec![factors[a], factors[b], factors[c]], u32::MAX);
            }
        }
    }
    found.into_iter().map(|((_, monomial), folds)| (monomial, folds)).collect()
}

/// Each monomial's values at `rows`. Indicators are centred, so that a product is an interaction.
fn evaluate(features: &[&Feature], monomials: &[&Monomial], rows: &[u32]) -> Vec<Vec<f32>> {
    let factors = Vec::from_iter(BTreeSet::from_iter(monomials.iter().copied().flatten().copied()));
    let of_feature = |own: &&[Factor]| {
        let basis = &features[own[0].0].basis;
        let mut all = basis.each_at(own.iter().map(|factor| factor.1), rows);
        for (values, factor) in all.iter_mut().zip(*own) {
            if let Term::Is(level) = factor.1 {
                let share = basis.counts[level as usize] as f32 / basis.column.len() as f32;
                values.iter_mut().for_each(|value| *value -= share);
            }
        }
        all
    };
    let values = task::map(&Vec::from_iter(factors.chunk_by(|a, b| a.0 == b.0)), of_feature);
    let mut values = BTreeMap::from_iter(factors.iter().zip(values.into_iter().flatten()));
    let mut all = task::map(monomials, |monomial| match &monomial[..] {
        [] => vec![1.0; rows.len()],
        [_] => Vec::new(),
        [a, b, rest @ ..] => {
            rest.iter().fold(product(&values[a], &values[b]), |all, c| product(&all, &values[c]))
        }
    });
    for (own, monomial) in all.iter_mut().zip(monomials).filter(|pair| pair.1.len() == 1) {
        *own = values.remove(&monomial[0]).unwrap_or_default();
    }
    all
}

fn combine(start: &[f32], terms: &[&[f32]], weights: impl Iterator<Item = f64>) -> Vec<f32> {
    let mut sum = start.to_vec();
    terms.iter().zip(weights).for_each(|(term, weight)| add_scaled(&mut sum, weight as f32, term));
    sum
}

/// Interval regression on a fold's training rows, by Newton's method with step halving.
///
/// Each standardized coefficient has a normal prior, which keeps it finite where classes lie apart.
fn by_likelihood(problem: &Problem, fold: usize, terms: &[&[f32]]) -> Vec<f32> {
    /// The prior's precision: a standard deviation of twice the noise.
    const PRECISION: f64 = 0.25;
    let spans = || problem.folds.training(fold);
    let over = |a: &[f32], b: &[f32]| spans().map(|s| dot(&a[s.clone()], &b[s])).sum::<f64>();
    let prior = DVector::from_iterator(
        terms.len(),
        terms.iter().map(|t| PRECISION * dot(t, t) / t.len() as f64),
    );
    let at = |weights: &DVector<f64>| {
        let fit = combine(&problem.start, terms, weights.iter().copied());
        let losses = problem.losses(&fit);
        let loss: f64 = spans().map(|span| mean(&losses[span.clone()]) * span.len() as f64).sum();
        (loss + weights.component_mul(weights).dot(&prior) / 2.0, fit)
    };
    let mut weights = DVector::zeros(terms.len());
    let (mut loss, mut fit) = at(&weights);
    for _ in 0..12 {
        checkpoint();
        let [residuals, curvatures] = problem.slopes(0..fit.len(), &fit);
        let mut hessian = DMatrix::from_diagonal(&prior);
        for (a, term) in terms.iter().enumerate() {
            let weighted = product(term, &curvatures);
            (0..=a).for_each(|b| hessian[(a, b)] += over(&weighted, terms[b]));
        }
        let slope = DVector::from_fn(terms.len(), |a, _| {
            over(terms[a], &residuals) - prior[a] * weights[a]
        });
        let Some(step) = hessian.cholesky().map(|root| root.solve(&slope)) else { break };
        let tries = (0..5).map(|halvings| &weights + &step / f64::from(1 << halvings));
        let Some(((lower, better), moved)) =
            tries.map(|w| (at(&w), w)).find(|tried| tried.0.0 < loss)
        else {
            break;
        };
        (weights, fit) = (moved, better);
        if std::mem::replace(&mut loss, lower) - lower < 0.5 {
            break;
        }
    }
    fit
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn a_product_is_chosen_and_leaves_only_the_noise() {
        let (factors, folds) = (Factors::new(2000, 4), Folds::new(2000, None, None, 0));
        let problem =
            Problem::squares(&folds, gather(&factors.values(|f| f[0] * f[1] + f[3]), &folds.rows));
        let features = Feature::of_columns(&factors.columns()[..3]);
        let features = Vec::from_iter(&features);
        let mut regression = Regression::new(&folds, &features, &problem.y);
        let path = regression.choose(&problem, true, MAX_FORCED);
        assert_near(
            problem.held_out_nats(&regression.fits(&problem, &path)) / 2000.0,
            0.0,
            0.71,
            2000,
        );
        assert!(
            path.from_products > 500.0 && path.used.iter().all(|used| used.starts_with(&[0, 1]))
        );
    }
}
