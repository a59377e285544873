//! What a model of the target has left, and the score test of a candidate against that.
//!
//! The target's side is the model's quantile residuals, as in any conditional test. Fitting a model
//! of each candidate too would cost too much, so the known features are taken out of a candidate by
//! regression on their basis.

use statrs::function::beta::beta_reg;

use crate::data::{Partition, Sample};
use crate::inference::blocks::{Blocks, unequal_by};
use crate::inference::expansion::{Expansion, Functions};
use crate::inference::score_test::ScoreTest;
use crate::learn::{Feature, Folds, Model, Residual};
use crate::runtime::task::{self, checkpoint};
use crate::runtime::tuning::tuned;
use crate::stats::basis::{MAX_INDICATORS, Term};
use crate::stats::linear::{dot, gather, product, scatter, standardized};
use crate::stats::span::Span;
use crate::stats::tail::{self, Component};

// These bound the cost. More of any finds more, slowly.
const COSINES: usize = 4;
const MAX_AXES: usize = 192;
const MAX_PARTNERS: usize = 20;
const ALL_PRODUCTS_AMONG: usize = 5;
/// So many of a feature's terms enter products.
const FACTORS: usize = 3;
const COARSE_BINS: usize = 6;
/// The rows are centred within about so many blocks of like predictions.
const BLOCKS: usize = 16;
/// A function with this share of its variance left has its squared z-scores halved.
const SLIVER: f64 = 0.01;

pub struct Residuals<'a> {
    folds: &'a Folds,
    blocks: Blocks,
    /// The known features' trends alone, which are the first of the known functions.
    trends: Span,
    /// The trend of each part's residuals, and their bend, which follows their size.
    target: Expansion,
    /// The functions with which a feature may act, by row, and each times the first residuals.
    partners: Vec<Vec<f32>>,
    probes: Vec<Vec<f32>>,
    /// Whether the blocks know all the partners.
    are_known: bool,
}

impl<'a> Residuals<'a> {
    /// What is left by the `model` and by the `known` features, which are also the partners.
    pub fn new(sample: &Sample, folds: &'a Folds, model: &Model, known: &[&Feature]) -> Self {
        Self::of_parts(sample, folds, &model.residuals, known)
    }

    /// The same, for the residuals of each part of the target.
    pub fn of_parts(
        sample: &Sample,
        folds: &'a Folds,
        parts: &[Residual],
        known: &[&Feature],
    ) -> Self {
        let n = folds.whole;
        let whole = parts.iter().filter(|part| part.folds.len() == n);
        let fits = Vec::from_iter(whole.flat_map(|part| part.summary_features()));
        let axes = Vec::from_iter(fits.iter().map(|fit| fit.basis.all(Term::Score)));
        let mut blocks = Partition::whole(n)
            .split(&axes, (2 * n / BLOCKS).max(64 * unequal_by(sample.weights.as_deref())));
        // Rows in their own order are the quickest to gather.
        blocks.spans.iter().for_each(|span| blocks.rows[span.clone()].sort_unstable());
        let mut blocks = Blocks::new(blocks, sample.groups.as_ref(), sample.weights.as_deref());
        let terms = |of: fn(&Feature) -> Vec<Term>| {
            let all = known.iter().copied().chain(&fits);
            all.flat_map(move |own| task::map(&of(own), |&term| own.basis.all(term)))
        };
        blocks.know(terms(|feature| feature.linear.clone()), n / 2);
        let (trends, mut partners) = (blocks.known.clone(), partners(known));
        partners.extend(fits.iter().take(usize::from(known.len() > 1)).map(trend));
        blocks.know(terms(bends).chain(partners.iter().cloned()), MAX_AXES.min(n / 6));
        let target = Functions::of_residuals(parts.iter(), 2).expand(&blocks);
        let are_known = blocks.known.axes.len() < MAX_AXES.min(n / 6);
        Self { folds, blocks, trends, target, partners: Vec::new(), probes: Vec::new(), are_known }
            .with(partners)
    }

    /// The same residuals, where a feature may act with these others.
    pub fn beside(self, others: &[&Feature]) -> Self {
        Self { are_known: false, ..self }.with(partners(others))
    }

    fn with(self, partners: Vec<Vec<f32>>) -> Self {
        let rows = &self.blocks.partition.rows;
        let firsts = self.target.functions[self.target.range(0)].iter().take(FACTORS);
        let times = |first: &Vec<f32>| {
            let first = scatter(first, rows, rows.len(), 0.0);
            task::map(&partners, |other| standardized(gather(&product(&first, other), rows)))
        };
        Self { probes: firsts.flat_map(times).collect(), partners, ..self }
    }

    pub fn varies(&self) -> bool {
        self.target.varies()
    }

    /// The first trends of the residuals, listed by the places of the folds.
    pub fn trends(&self) -> impl Iterator<Item = Vec<f32>> {
        self.target.functions[self.target.range(0)].iter().map(|values| {
            let by_row = scatter(values, &self.blocks.partition.rows, self.folds.whole, 0.0);
            gather(&by_row, &self.folds.rows)
        })
    }

    /// A rough [`Self::test`], for choosing the features that are worth one.
    pub fn screen(&self, feature: &Feature) -> f64 {
        let (target, n) = (&self.target.functions, self.blocks.len() as f64);
        let sum = |squares: f64, freedom: usize| match freedom as f64 / 2.0 {
            0.0 => 0.0,
            shape => tail::gamma(squares / 2.0 - shape, shape),
        };
        let (mut best, parts) = (0.0f64, self.target.count(0));
        for term in feature.factors().take(2) {
            let values = self.blocks.centred(&feature.basis.all(term));
            let (whole, new) = (dot(&values, &values), self.trends.residuals(values));
            let left = dot(&new, &new).max(1e-12);
            let square = |other: &Vec<f32>| {
                dot(&new, other).powi(2) * damping(left / whole.max(left)) / left
            };
            let largest =
                self.probes.iter().chain(&target[parts..]).map(square).fold(0.0, f64::max);
            let tries = (self.probes.len() + target.len()) as f64;
            best = best.max(sum(target[..parts].iter().map(square).sum(), parts));
            best = best.max(sum(largest, 1) - (4.0 * tries).ln());
        }
        let bins = &feature.bins;
        if !bins.nominal && !feature.basis.bends() {
            return best;
        }
        let by_place = gather(&bins.by_row, &self.blocks.partition.rows);
        let widths = [COARSE_BINS, COARSE_BINS.pow(2)]
            .map(|count| if bins.nominal { 1 } else { bins.count.div_ceil(count) });
        let (mut squares, mut freedoms) = ([0.0; 2], [0; 2]);
        for values in &target[..parts] {
            let mut sums = [[0.0f32; 2]; 256];
            for (&bin, value) in by_place.iter().zip(values) {
                let sum = &mut sums[usize::from(bin)];
                *sum = [sum[0] + value, sum[1] + value * value];
            }
            for (at, width) in widths.into_iter().enumerate() {
                let merged = sums[..1].chunks(1).chain(sums[1..bins.count].chunks(width));
                let merged =
                    merged.map(|run| [0, 1].map(|at| run.iter().map(|s| s[at]).sum::<f32>()));
                let own = Vec::from_iter(
                    merged.filter(|sum| sum[1] > 0.0).map(|[g, h]| g * g / (h + 0.25)),
                );
                squares[at] += f64::from(own.iter().sum::<f32>()).min(n);
                freedoms[at] += own.len().saturating_sub(1);
            }
        }
        best.max(sum(squares[0], freedoms[0]) - 1.0).max(sum(squares[1], freedoms[1]) - 2.0)
    }

    /// -ln p, for a feature's functions by themselves and times the partners.
    pub fn test(&self, feature: &Feature) -> f64 {
        let mut functions = Functions::default();
        functions.add_basis(&feature.basis, COSINES);
        functions = functions.modified(&self.partners, 2);
        if self.are_known {
            functions = functions.of_known_modifiers();
        }
        feature.atoms.iter().for_each(|&atom| functions.add(2, feature.basis.all(atom)));
        let plain = self.surprise(functions, 1.0);
        if feature.column().levels() <= if feature.bins.nominal { MAX_INDICATORS } else { COSINES }
        {
            return plain;
        }
        // These are tested apart, since taking other functions out of them would undo the martingale.
        let mut means = Functions::default();
        for trend in self.trends().take(FACTORS) {
            // Levels that are more even than chance, as when a table meets its copy, tell nothing.
            let earlier = self.earlier_means(feature, &trend);
            if dot(&gather(&earlier, &self.folds.rows), &trend) > 0.0 {
                means.add(0, earlier);
            }
        }
        let weight = if feature.bins.nominal { 1.0 } else { 0.05 };
        let means = Component { weight, surprise: self.surprise(means, self.novelty(feature).0) };
        tail::combined_surprise(&[Component { weight: 1.0, surprise: plain }, means])
    }

    /// The same for the product of two features' terms.
    pub fn test_pair(&self, factors: [(&Feature, Term); 2]) -> f64 {
        let mut both = Functions::default();
        factors.iter().for_each(|(feature, term)| both.add(0, feature.basis.all(*term)));
        let both = both.expand(&self.blocks);
        let plain = Vec::from_iter(both.functions.iter().map(|own| self.blocks.plain(own)));
        let [a, b] = &plain[..] else { return 0.0 };
        // The product must not stand in for its factors.
        let values = Span { axes: plain.clone() }.residuals(product(a, b));
        let (mut functions, rows) = (Functions::default(), &self.blocks.partition.rows);
        functions.add(0, scatter(&values, rows, rows.len(), 0.0));
        self.surprise(functions, both.novelties[0].min(both.novelties[1]))
    }

    /// No function counts as newer than the newest trend, nor than `most`.
    fn surprise(&self, functions: Functions, most: f64) -> f64 {
        let own = functions.expand(&self.blocks);
        if !own.varies() || !self.varies() || self.blocks.known.axes.len() + 4 > self.blocks.len() {
            return 0.0;
        }
        let most = own.novelties[own.range(0)].iter().copied().fold(0.0, f64::max).min(most);
        let mut test = ScoreTest::new([&own, &self.target], &self.blocks);
        test.trust = own.novelties.iter().map(|novelty| damping(novelty.min(most))).collect();
        tail::combined_surprise(&test.components())
    }

    /// The share of the variance of a feature's trends that the known features leave, adjusted as
    /// R² is for their number, and the surprise that it is so little.
    pub fn novelty(&self, feature: &Feature) -> (f64, f64) {
        let left = |&term: &Term| {
            let values = self.blocks.centred(&standardized(feature.basis.all(term)));
            let (whole, new) = (dot(&values, &values), self.blocks.known.residuals(values));
            dot(&new, &new) / whole.max(1e-12)
        };
        let novelty =
            feature.linear.iter().map(left).sum::<f64>() / feature.linear.len().max(1) as f64;
        let (terms, n) = (self.blocks.known.axes.len() as f64, self.blocks.len() as f64);
        // A column that is nearly all one value has only the rows that differ from that.
        let varied = n - f64::from(feature.basis.counts.iter().copied().max().unwrap_or(0));
        let rows = self.blocks.groups.as_ref().map_or(n, |groups| groups.len() as f64);
        let chance = match terms > 0.0 && rows > terms + 1.0 {
            true => beta_reg((rows - terms - 1.0) / 2.0, terms / 2.0, novelty.clamp(0.0, 1.0)),
            false => f64::from(novelty > 1e-6),
        };
        let coincidences = varied * (n / (terms + varied)).ln_1p();
        let surprise = (-chance.max(f64::MIN_POSITIVE).ln()).min(coincidences);
        ((novelty * (n - 1.0) / (n - 1.0 - terms)).min(1.0), surprise)
    }

    /// The shrunken mean of `residuals` at each row's level in the groups before it. Since no row
    /// sees a later one, its product with the residuals is a martingale, however many levels there
    /// are.
    fn earlier_means(&self, feature: &Feature, residuals: &[f32]) -> Vec<f32> {
        let (Folds { rows, groups, .. }, column) = (self.folds, feature.column());
        let width = feature.bins.count.div_ceil(COARSE_BINS * COARSE_BINS);
        let level = |place: usize| match column.is_nominal() {
            true => column.codes()[rows[place] as usize] as usize,
            false => usize::from(feature.bins.by_row[rows[place] as usize]).div_ceil(width),
        };
        let count = if column.is_nominal() { column.levels() } else { feature.bins.count };
        let (mut sums, mut means, mut first) = (vec![[0.0, 4.0]; count], vec![0.0; rows.len()], 0);
        for place in 0..rows.len() {
            if groups.as_ref().is_none_or(|groups| groups[place] != groups[first]) {
                for at in std::mem::replace(&mut first, place)..place {
                    let sum = &mut sums[level(at)];
                    *sum = [sum[0] + residuals[at], sum[1] + 1.0];
                }
            }
            let [sum, weight] = sums[level(place)];
            means[rows[place] as usize] = sum / weight;
        }
        means
    }
}

/// How much of a squared z-score counts. The last sliver of a column that others nearly fix is
/// mostly what the basis missed of them.
fn damping(novelty: f64) -> f64 {
    let sliver = tuned!(SLIVER);
    (1.0 + sliver) * novelty / (novelty + sliver)
}

fn bends(feature: &Feature) -> Vec<Term> {
    let slow = [Term::Square, Term::Cosine(1)].into_iter().filter(|_| feature.basis.bends());
    let values = feature.basis.has_values().then_some(Term::Value);
    slow.chain(values).chain(feature.basis.cosines(COSINES)).chain(feature.atoms.clone()).collect()
}

/// A feature's terms in the search for pairs: its trends, and its bend.
pub fn factors(feature: &Feature) -> impl Iterator<Item = Term> {
    feature.factors().take(FACTORS).chain(feature.basis.cosines(2))
}

/// The first term in products of a feature that is not constant, standardized.
pub fn trend(feature: &Feature) -> Vec<f32> {
    standardized(feature.basis.all(feature.factors().next().unwrap_or(Term::Score)))
}

/// The features' trends; the products of the first few, and of each with the next, since two that
/// act only together are taken together; and the first few's other terms.
fn partners(features: &[&Feature]) -> Vec<Vec<f32>> {
    checkpoint();
    let mut partners = task::map_owned(features.iter().take(MAX_PARTNERS), |own| trend(own));
    let count = partners.len();
    for b in 1..count {
        for a in if b < ALL_PRODUCTS_AMONG { 0..b } else { b - 1..b } {
            partners.push(standardized(product(&partners[a], &partners[b])));
        }
    }
    let others =
        features.iter().flat_map(|own| factors(own).skip(1).map(|term| own.basis.all(term)));
    partners.extend(others.take(2 * ALL_PRODUCTS_AMONG).map(standardized));
    partners.truncate(features.first().map_or(0, |own| own.column().len() / 8));
    partners
}
