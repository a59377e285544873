//! A dictionary of terms, each a function of one feature or of a few, and stepwise regression on
//! any part of it.
//!
//! The products of the terms are computed once, so a regression costs nothing in the number of
//! rows. The dictionary grows where residuals show that it lacks a step or a product, as in
//! Friedman's (1991) adaptive splines.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use crate::data::{Column, Sample};
use crate::learn::{EVIDENCE, Feature, Folds, Model, Plan, strongest};
use crate::runtime::random::{mix, some_rows};
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::{MAX_INDICATORS, Term};
use crate::stats::linear::{add_scaled, dot, dots, mean, product, standardized};
use crate::stats::stepwise::Stepwise;

// These bound the cost. More of any finds more, slowly.
const MAX_ROWS: usize = 1 << 15;
const COSINES: usize = 8;
const MAX_CHOSEN: usize = 128;
const MAX_VALUES: usize = 1 << 26;
/// The products that are offered at a time.
pub const OFFERED: usize = 12;
/// So many of a label's indicators enter products.
const FACTORS: usize = 6;
/// A step leaves at least so many rows on either side.
const LEAST_ROWS: f64 = 8.0;
/// The squared z-score that a line needs: two standard errors. Other terms are the best of many.
const LINE: f64 = 4.0;

pub struct Entry {
    /// In order.
    pub features: Vec<usize>,
    /// Listed by place, with a mean of 0 and a variance of about 1.
    pub values: Vec<f32>,
    pub kind: Kind,
    square: f64,
    gram: OnceLock<Vec<f64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Line,
    /// The slowest departure from a line.
    Bend,
    Curve,
    /// Its place was searched for.
    Step,
    /// It rises steeply at one end, where a few rows would decide a fit by least squares.
    Tail,
}

pub struct Terms<'a> {
    pub folds: &'a Folds,
    pub features: &'a [Feature],
    pub entries: Vec<Entry>,
    offered: BTreeSet<u64>,
    /// The features whose smooth terms are in, and those that have had a model of their own.
    opened: BTreeSet<usize>,
    modelled: BTreeSet<usize>,
}

/// A target of regressions, for the dictionary as it stood.
pub struct Aim {
    pub values: Vec<f32>,
    centre: f32,
    square: f64,
    /// Each term's product with it. It is NaN for a term that is barred.
    products: Vec<f64>,
}

#[derive(Debug, Clone, Default)]
pub struct Fit {
    pub chosen: Vec<usize>,
    pub weights: Vec<f64>,
    /// The share of the target's variance that is left.
    pub left: f64,
    /// The number of terms, each times its design effect.
    pub freedom: f64,
    /// Twice the nats that it gains, less what its terms had to show.
    pub worth: f64,
}

/// The rows that a dictionary holds: all, or a sample whose error is under 0.006 nats.
pub fn some_of(sample: &Sample, seed: u64) -> Sample {
    match sample.rows() {
        ..=MAX_ROWS => sample.clone(),
        rows => sample.select(&some_rows(rows, MAX_ROWS, seed)),
    }
}

impl<'a> Terms<'a> {
    pub fn new(folds: &'a Folds, features: &'a [Feature]) -> Self {
        let (entries, offered, opened, modelled) = Default::default();
        Self { folds, features, entries, offered, opened, modelled }
    }

    pub fn values(&self, feature: usize, term: Term) -> Vec<f32> {
        standardized(self.features[feature].basis.at(term, &self.folds.rows))
    }

    pub fn offer(&mut self, mut features: Vec<usize>, values: Vec<f32>, kind: Kind) {
        let mut values = standardized(values);
        let centre = self.folds.mean(&values) as f32;
        values.iter_mut().for_each(|value| *value -= centre);
        features.sort_unstable();
        let rounded = values.iter().map(|value| (64.0 * value.abs()) as u64);
        let key = rounded.chain(features.iter().map(|&at| at as u64)).fold(0, mix);
        let square = self.folds.dot(&values, &values);
        let has_room = self.entries.len() * values.len() < MAX_VALUES;
        if square > 0.0 && has_room && self.offered.insert(key) {
            self.entries.iter_mut().for_each(|entry| drop(entry.gram.take()));
            self.entries.push(Entry { features, values, kind, square, gram: OnceLock::new() });
        }
    }

    /// Offers a feature's lines, cosines and atoms.
    pub fn open(&mut self, at: usize) {
        if !self.opened.insert(at) {
            return;
        }
        checkpoint();
        let Feature { basis, linear, atoms, .. } = &self.features[at];
        let lines = linear.iter().copied().chain(basis.has_values().then_some(Term::Value));
        let curves = (basis.bends().then_some(Term::Cosine(1)).into_iter())
            .chain(basis.has_values().then_some(Term::SquaredValue))
            .chain(basis.cosines(COSINES))
            .chain(atoms.iter().copied());
        let all = (lines.map(|term| (term, Kind::Line)))
            .chain(basis.bends().then_some((Term::Square, Kind::Bend)))
            .chain(curves.map(|term| (term, Kind::Curve)));
        all.for_each(|(term, kind)| self.offer(vec![at], self.values(at, term), kind));
    }

    /// Offers the exponentials of a feature's normal score.
    pub fn open_tails(&mut self, at: usize) {
        let has_tails = self.features[at].basis.cosines(COSINES + 1).count() == COSINES;
        let scores = self.values(at, Term::Score);
        for rate in [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0].into_iter().filter(|_| has_tails) {
            self.offer(
                vec![at],
                scores.iter().map(|own| (rate * own.clamp(-5.0, 5.0)).exp()).collect(),
                Kind::Tail,
            );
        }
    }

    /// Offers the best step in a feature for these `residuals`. If they also differ between its
    /// bins, as with many labels or a fast wave, offers what the model predicts of `target` from it.
    pub fn refine(&mut self, at: usize, residuals: &[f32], target: &[f32]) {
        if let Some((_, step)) = self.step(at, residuals) {
            self.offer(vec![at], step, Kind::Step);
        }
        if self.roughness(at, residuals) > 2.0 * EVIDENCE && self.modelled.insert(at) {
            let target = Column::from_values(&self.folds.by_row(target, 0.0));
            let model = Model::fit(&target, &[&self.features[at]], self.folds, &Plan::smooth());
            for summary in model.residuals.into_iter().flat_map(|part| part.summaries) {
                self.offer(vec![at], summary, Kind::Curve);
            }
        }
    }

    /// The z-score of an analysis of variance by a feature's bins, if it has more than terms follow.
    pub fn roughness(&self, at: usize, residuals: &[f32]) -> f64 {
        let (bins, column) = (&self.features[at].bins, self.features[at].column());
        if column.levels() <= if bins.nominal { MAX_INDICATORS } else { COSINES } {
            return 0.0;
        }
        let mut sums = vec![[0.0; 2]; if bins.nominal { column.levels() } else { bins.count }];
        for (&row, &own) in self.folds.rows.iter().zip(residuals) {
            let (row, own) = (row as usize, f64::from(own));
            let bin = if bins.nominal { column.codes()[row] } else { bins.by_row[row].into() };
            let sum = &mut sums[bin as usize];
            *sum = [sum[0] + own, sum[1] + own * own];
        }
        let filled = Vec::from_iter(sums.iter().filter(|sum| sum[1] > 0.0));
        let excess: f64 = filled.iter().map(|[sum, square]| sum * sum / square - 1.0).sum();
        excess / (2.0 * filled.len().max(1) as f64).sqrt()
    }

    /// The squared z-score of the step in an ordered feature that best follows `residuals`, and it.
    pub fn step(&self, at: usize, residuals: &[f32]) -> Option<(f64, Vec<f32>)> {
        let column = Some(self.features[at].column()).filter(|own| !own.is_nominal())?;
        let (codes, n) = (column.codes(), residuals.len() as f64);
        let mut sums = vec![[0.0f32; 2]; column.levels()];
        for (&row, own) in self.folds.rows.iter().zip(residuals) {
            let sum = &mut sums[codes[row as usize] as usize];
            *sum = [sum[0] + own, sum[1] + 1.0];
        }
        let centre = mean(residuals);
        let (mut sum, mut rows, mut best) = (0.0, 0.0, None);
        for (level, [own, count]) in sums.into_iter().map(|sum| sum.map(f64::from)).enumerate() {
            (sum, rows) = (sum + own - centre * count, rows + count);
            let gain = sum * sum * n / (rows * (n - rows));
            if rows.min(n - rows) >= LEAST_ROWS && best.is_none_or(|(most, _)| gain > most) {
                best = Some((gain, level as u32));
            }
        }
        let (gain, last) = best?;
        let step = self.folds.rows.iter().map(|&row| f32::from(codes[row as usize] > last));
        Some((gain * n / dot(residuals, residuals).max(1e-30), standardized(step.collect())))
    }

    /// A feature's terms in products: its lines, and its bend.
    pub fn factors(&self, at: usize) -> impl Iterator<Item = Term> + use<'a> {
        let feature = &self.features[at];
        feature.linear.iter().copied().take(FACTORS).chain(feature.basis.cosines(2))
    }

    /// Offers the products of two features' terms that best follow `residuals`, and of their steps.
    pub fn pair(&mut self, pair: [usize; 2], residuals: &[f32]) {
        let mut sides = pair.map(|at| {
            self.open(at);
            let basis = &self.features[at].basis;
            let others = (basis.has_values().then_some(Term::Value).into_iter())
                .chain(basis.bends().then_some(Term::Cosine(1)))
                .chain(basis.cosines(4).skip(1));
            Vec::from_iter(self.factors(at).chain(others).map(|term| self.values(at, term)))
        });
        let smooth = sides.each_ref().map(Vec::len);
        // Each step is sought beside the other, starting from a trend.
        for side in [0, 1, 0, 1] {
            let Some(other) = sides[1 - side].get(smooth[1 - side]).or(sides[1 - side].first())
            else {
                return;
            };
            if let Some((_, step)) = self.step(pair[side], &product(residuals, other)) {
                sides[side].truncate(smooth[side]);
                sides[side].push(step);
            }
        }
        let places = (0..sides[0].len()).flat_map(|a| (0..sides[1].len()).map(move |b| [a, b]));
        let of = |[a, b]: [usize; 2]| standardized(product(&sides[0][a], &sides[1][b]));
        let looks = places.map(|at| (dot(&of(at), residuals).abs(), at));
        for at in strongest(looks, OFFERED / 2) {
            let steps = Vec::from_iter((0..2).filter(|&side| at[side] == smooth[side]));
            for &side in &steps {
                self.offer(vec![pair[side]], sides[side][at[side]].clone(), Kind::Step);
            }
            self.offer(
                pair.to_vec(),
                of(at),
                if steps.is_empty() { Kind::Curve } else { Kind::Step },
            );
        }
    }

    pub fn aim(&self, mut values: Vec<f32>, is_allowed: impl Fn(&Entry) -> bool) -> Aim {
        let centre = self.folds.mean(&values) as f32;
        values.iter_mut().for_each(|value| *value -= centre);
        let weighted = self.folds.weighted(values.clone(), 0);
        let with =
            |own: &Entry| if is_allowed(own) { dot(&own.values, &weighted) } else { f64::NAN };
        let products = self.entries.iter().map(with).collect();
        Aim { square: dot(&values, &weighted), values, centre, products }
    }

    /// The same aim, for the terms that have been offered since.
    pub fn renewed(&self, aim: &Aim) -> Aim {
        Aim { centre: aim.centre, ..self.aim(aim.values.clone(), |_| true) }
    }

    /// For each term, the most by which groups raise the variance of its product with any of these.
    pub fn design_effects(&self, residuals: &[&[f32]]) -> Vec<f64> {
        if self.folds.groups.is_none() {
            return vec![1.0; self.entries.len()];
        }
        task::map(&self.entries, |entry| {
            let each = residuals.iter().map(|own| product(own, &entry.values));
            each.map(|values| self.folds.design_effect(&values)).fold(1.0, f64::max)
        })
    }

    /// The better of two paths among the allowed terms: from nothing, and from all the lines, since
    /// two features may tell only by their difference.
    pub fn choose(&self, aim: &Aim, effects: &[f64], is_allowed: impl Fn(&Entry) -> bool) -> Fit {
        let (entries, n) = (&self.entries, self.folds.size());
        let is_open = |&at: &usize| !aim.products[at].is_nan() && is_allowed(&entries[at]);
        let open = Vec::from_iter((0..aim.products.len()).filter(is_open));
        let chance = 2.0 * (aim.products.len() as f64).ln().max(EVIDENCE);
        let cost = |at: usize| match entries[at].kind {
            Kind::Line => LINE * effects[at],
            Kind::Bend | Kind::Curve | Kind::Tail => chance * effects[at],
            Kind::Step => (chance + 2.0 * EVIDENCE) * effects[at],
        };
        let most = MAX_CHOSEN.min(n as usize / 8);
        let path = |forced: &[usize]| {
            let [squares, products] = [0, 1].map(|kind| {
                open.iter().map(|&at| [entries[at].square, aim.products[at]][kind]).collect()
            });
            let (mut steps, mut left) = (Stepwise::new(squares, products), aim.square);
            let (mut forced, mut worth) = (forced.iter().copied(), 0.0);
            while steps.chosen.len() < most && left > 1e-5 * aim.square {
                let rows = n - steps.chosen.len() as f64 - 2.0;
                // Gains that differ by rounding are equal, and the first of them is the simplest.
                let net = |at: usize| steps.gain(at) / left * rows - cost(open[at]);
                let best = || {
                    let nets = (0..open.len()).map(|at| (net(at), at)).filter(|own| own.0 > 0.0);
                    nets.reduce(|a, b| if b.0 > 1.0001 * a.0 { b } else { a }).map(|own| own.1)
                };
                let Some(at) = forced.find(|&at| steps.is_new(at)).or_else(best) else { break };
                let share = (1.0 - steps.gain(at) / left).max(1e-6);
                (left, worth) = (left * share, worth - rows * share.ln() - cost(open[at]));
                let gram = self.gram(open[at]);
                steps.take(at, open.iter().map(|&other| gram[other]).collect());
            }
            let chosen = Vec::from_iter(steps.chosen.iter().map(|&at| open[at]));
            let (weights, left) = (steps.coefficients(chosen.len()), left / aim.square.max(1e-30));
            Fit {
                freedom: chosen.iter().map(|&at| effects[at]).sum(),
                chosen,
                weights,
                left,
                worth,
            }
        };
        let mut lines =
            Vec::from_iter((0..open.len()).filter(|&at| entries[open[at]].kind == Kind::Line));
        lines.dedup_by_key(|at| &entries[open[*at]].features);
        let sparse = path(&[]);
        let dense = (2..most / 2).contains(&lines.len()).then(|| path(&lines));
        dense.filter(|dense| dense.worth > sparse.worth).unwrap_or(sparse)
    }

    fn gram(&self, at: usize) -> &[f64] {
        checkpoint();
        // Made outside the cell, since a thread that waits for help may take up the same task.
        self.entries[at].gram.get().unwrap_or_else(|| {
            let own = self.folds.weighted(self.entries[at].values.clone(), 0);
            let all = Vec::from_iter(self.entries.iter().map(|other| &other.values[..]));
            let gram = dots(&own, &all);
            self.entries[at].gram.get_or_init(|| gram)
        })
    }

    pub fn chosen(&self, fit: &Fit) -> Vec<&[f32]> {
        fit.chosen.iter().map(|&at| &self.entries[at].values[..]).collect()
    }

    /// The features of a fit's terms.
    pub fn used(&self, fit: &Fit) -> BTreeSet<usize> {
        fit.chosen.iter().flat_map(|&at| self.entries[at].features.clone()).collect()
    }

    pub fn predict(&self, aim: &Aim, fit: &Fit) -> Vec<f32> {
        let mut sum = vec![aim.centre; self.folds.len()];
        let terms = self.chosen(fit).into_iter().zip(&fit.weights);
        terms.for_each(|(term, &weight)| add_scaled(&mut sum, weight as f32, term));
        sum
    }

    pub fn residuals(&self, aim: &Aim, fit: &Fit) -> Vec<f32> {
        let fitted = self.predict(aim, fit).into_iter().zip(&aim.values);
        fitted.map(|(fitted, value)| value + aim.centre - fitted).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;
    use crate::stats::linear::gather;

    #[test]
    fn an_exclusive_or_of_two_thresholds_is_learned_exactly() {
        let (factors, folds) = (Factors::new(2000, 2), Folds::new(2000, None, None, 0));
        let features = Feature::of_columns(&factors.columns());
        let y = gather(&factors.values(|f| f32::from((f[0] > 0.3) ^ (f[1] > -0.5))), &folds.rows);
        let mut terms = Terms::new(&folds, &features);
        terms.pair([0, 1], &standardized(y.clone()));
        let fit = terms.choose(&terms.aim(y, |_| true), &terms.design_effects(&[]), |_| true);
        assert!(fit.left < 0.02, "{fit:?}");
    }
}
