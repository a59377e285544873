//! The score test of a sample, with its condition taken out of both sides.
//!
//! If enough rows share their condition with another, rows are compared only within those strata,
//! and shuffling there is exact. Otherwise the functions are those of the model's quantile
//! residuals, centred within blocks of rows that are alike in the condition (local permutation:
//! Runge, 2018), and each sum is reduced by an allowance for residual confounding.

use super::allowance::Allowance;
use super::blocks::Blocks;
use super::blocks::unequal_by;
use super::expansion::{COSINES, Expansion, Functions};
use super::score_test::ScoreTest;
use crate::data::{Column, Partition, Sample};
use crate::estimate::Settings;
use crate::learn::{Conditioned, Feature};
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{dot, scatter};
use crate::stats::tail;

/// A block has at most so many rows, and at least half as many. Each costs a degree of freedom.
const BLOCK: usize = 48;
/// The most functions of the condition along which blocks are cut.
const MAX_AXES: usize = 12;
/// A predicted location or spread is this much longer than the other axes, so it is cut first.
const SUMMARY_LENGTH: f32 = 1.5;

/// Both sides of a test, and what may be confounding in them.
pub struct Prepared {
    pub sides: [Expansion; 2],
    pub blocks: Blocks,
    allowance: Allowance,
}

impl Prepared {
    /// For a [`Sample::reduced`]. `None` if a side says nothing that the condition does not.
    pub fn new(sample: &Sample, settings: &Settings) -> Option<Self> {
        let Sample { x, y, given, .. } = sample;
        let prepared = match exact_strata(given, y.first()?.len()) {
            Some(strata) => Self::of_strata(sample, strata),
            None => Self::of_residuals(
                sample,
                &settings.fits.conditioned([x, y], sample, true, settings.seed),
            ),
        };
        prepared.sides.iter().all(Expansion::varies).then_some(prepared)
    }

    /// The test without any allowance.
    pub fn trusting(&self) -> ScoreTest<'_> {
        ScoreTest::new(self.sides.each_ref(), &self.blocks)
    }

    pub fn test(&self) -> ScoreTest<'_> {
        let (mut test, n) = (self.trusting(), self.blocks.len() as f64);
        for (a, b, grades) in test.pairs() {
            let [x, y] = [&self.sides[0].functions[a], &self.sides[1].functions[b]];
            test.allowances[(a, b)] = n * self.allowance.of(grades, dot(x, y).signum());
        }
        test
    }

    /// The share of the evidence, -ln p in closed form, that the allowance takes. Evidence that would
    /// not reach the 5% level counts as that much, so that none is lost where there was none.
    pub fn power_lost(&self) -> f64 {
        let [with, without] =
            [self.test(), self.trusting()].map(|test| tail::combined_surprise(&test.components()));
        (without - with).max(0.0) / without.max(-0.05f64.ln())
    }

    fn of_strata(Sample { x, y, given, groups, weights, .. }: &Sample, strata: Partition) -> Self {
        let modifiers = Feature::modifiers(&Feature::of_set(given), 2);
        let blocks = Blocks::new(strata, groups.as_ref(), weights.as_deref());
        let expand = |side: &[Column], modifiers: &[Vec<f32>]| {
            let within = side.iter().map(|column| centred(column, &blocks.partition));
            let within = Vec::from_iter(within.filter(|column| !column.is_constant()));
            if within.is_empty() {
                Expansion::default()
            } else {
                Expansion::plain(&within, &blocks, modifiers)
            }
        };
        Self {
            sides: [expand(x, &modifiers), expand(y, &[])],
            blocks,
            allowance: Allowance::default(),
        }
    }

    fn of_residuals(sample: &Sample, conditioned: &Conditioned) -> Self {
        let (features, n) = (&conditioned.condition.features, sample.rows());
        // A later part's summary is missing where the column took another way, and so tells of it.
        let whole = |side| {
            conditioned
                .residuals(side, 0)
                .filter(|part| part.folds.len() == conditioned.condition.folds.len())
                .take(4)
        };
        let summaries = whole(0)
            .chain(whole(1))
            .flat_map(|part| part.summaries.iter().map(|s| part.folds.by_row(s, 0.0)));
        let summaries = Vec::from_iter(summaries);
        let used = conditioned.sides.iter().flatten().flat_map(|own| &own.models[0].used);
        let used = std::collections::BTreeSet::from_iter(used.copied());
        let axes = used.iter().flat_map(|&at| features[at].basis.axes()).take(MAX_AXES);
        let axes = Vec::from_iter(
            axes.chain(summaries.iter().map(|s| s.iter().map(|v| SUMMARY_LENGTH * v).collect())),
        );
        let strata = conditioned.strata().cloned().unwrap_or_else(|| Partition::whole(n));
        let mut blocks = Blocks::new(
            strata.split(&axes, BLOCK * unequal_by(sample.weights.as_deref())),
            sample.groups.as_ref(),
            sample.weights.as_deref(),
        );
        let linear = features.iter().flat_map(|f| f.straight().map(|term| f.basis.all(term)));
        blocks.know(summaries.iter().cloned().chain(linear), blocks.partition.freedom() / 8);

        let functions = |side| Functions::of_residuals(conditioned.residuals(side, 0), COSINES);
        let (x, y) = rayon::join(
            || functions(0).modified(&Feature::modifiers(features, 2), 1).expand(&blocks),
            || functions(1).expand(&blocks),
        );
        Self { sides: [x, y], allowance: Allowance::new(conditioned, &blocks), blocks }
    }
}

/// The strata of a condition, if comparing within them leaves a third of the degrees of freedom.
pub fn exact_strata(given: &[Column], n: usize) -> Option<Partition> {
    if given.is_empty() {
        return Some(Partition::whole(n));
    }
    let strata = given.iter().all(Column::has_ties).then(|| Partition::by_rows(given));
    strata.filter(|strata| 3 * strata.freedom() >= n)
}

/// A continuous column less its stratum's mean score, which shows its shape around that. Atoms
/// would not survive that, so a column that has any is left whole.
fn centred(column: &Column, strata: &Partition) -> Column {
    if strata.len() == 1 || column.atoms().is_some() {
        return column.clone();
    }
    let mut by_place = Basis::new(column).at(Term::Score, &strata.rows);
    strata.centre(&mut by_place);
    Column::from_values(&scatter(&by_place, &strata.rows, column.len(), 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inference::min_p::Resamples;
    use crate::runtime::random::normal_values;

    #[test]
    fn a_common_cause_keeps_the_level_and_a_link_beside_it_is_found() {
        let pvalue = |trial: u64, link: f32| {
            let [z, a, b] = [0, 1, 2].map(|at| normal_values(300, 3 * trial + at));
            let column =
                |of: &dyn Fn(usize) -> f32| [Column::measured(&Vec::from_iter((0..300).map(of)))];
            let (x, y) = (
                column(&|at| z[at] * z[at] + a[at]),
                column(&|at| z[at] * z[at] + link * a[at] + b[at]),
            );
            let sample = Sample::new(&x, &y, &column(&|at| z[at]));
            Prepared::new(&sample, &Settings::default()).unwrap().test().pvalue(Resamples::NONE, 0)
        };
        // 20 are expected at most, give or take 4.4, and twice as many would be seen.
        assert!((0..400).filter(|&trial| pvalue(trial, 0.0) <= 0.05).count() < 33);
        assert!((0..5).all(|trial| pvalue(trial, 0.7) < 1e-3));
    }
}
