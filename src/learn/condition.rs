//! Takes a condition out of a column: the model's residuals, from all the training rows and from
//! half of them, and the share of those residuals that is still the model's own error.

use std::sync::{Arc, OnceLock};

use super::feature::Feature;
use super::folds::Folds;
use super::identifier::Identifier;
use super::model::{Model, Residual};
use super::ordered::Plan;
use crate::data::{Column, Partition, Sample};
use crate::runtime::cache::Cache;
use crate::runtime::random::mix;
use crate::runtime::task;
use crate::runtime::tuning::tuned;
use crate::stats::basis::MAX_INDICATORS;
use crate::stats::linear::{Span, dot, gather, standardized};

/// The most columns of the condition along which rows are neighbours.
const MAX_AXES: usize = 12;
/// A cap on the effort of telling a curve from a line.
const MAX_LINES: usize = 64;
/// What is left to learn, over what the second half of the rows has taught. If errors fall as n^-b,
/// it is 1 / (2^b - 1).
const LEFT: f64 = 1.5;

/// The fits of one call, or of one `Tester`, so that no column is fitted twice on a condition.
#[derive(Default)]
pub struct Memory(OnceLock<Caches>);

struct Caches {
    conditions: Cache<u64, Arc<Condition>>,
    adjusted: Cache<u64, Arc<Adjusted>>,
}

impl Memory {
    /// The first sample sets their sizes, for about 250 MB in all.
    fn caches(&self, n: usize) -> &Caches {
        let [conditions, adjusted] =
            [((1 << 20) / n).clamp(1, 256), ((1 << 21) / n).clamp(2, 8192)];
        self.0.get_or_init(|| Caches {
            conditions: Cache::new(conditions),
            adjusted: Cache::new(adjusted),
        })
    }

    /// The condition of a sample, whose columns have no constants or copies.
    pub fn condition(&self, sample: &Sample, seed: u64) -> Arc<Condition> {
        let groups = sample.groups.iter().flat_map(Partition::numbers);
        let weights = sample.weights.iter().flatten().map(|weight| weight.to_bits());
        let words = sample.given.iter().map(identity).chain(groups.chain(weights).map(u64::from));
        let (key, known) = (words.fold(seed, mix), &self.caches(sample.rows()).conditions);
        known.get(&key).unwrap_or_else(|| known.keep(key, Condition::new(sample, key, seed).into()))
    }

    /// The column given the condition, with one of its identifiers held exactly or not.
    pub fn adjusted(
        &self,
        column: &Column,
        condition: &Condition,
        held: Option<usize>,
    ) -> Arc<Adjusted> {
        let key = mix(mix(condition.key, identity(column)), held.map_or(0, |at| at as u64 + 1));
        let adjust = || match held {
            None => condition.adjust(column),
            Some(at) => condition.within(&self.adjusted(column, condition, None), at),
        };
        let known = &self.caches(column.len()).adjusted;
        known.get(&key).unwrap_or_else(|| known.keep(key, Arc::new(adjust())))
    }

    /// Two sides given the condition. An identifier that bears on both is held exactly.
    pub fn conditioned(&self, sides: [&[Column]; 2], condition: Arc<Condition>) -> Conditioned {
        let adjusted = |held| {
            let mut x =
                task::map(&sides.concat(), |column| self.adjusted(column, &condition, held));
            let y = x.split_off(sides[0].len());
            [x, y]
        };
        let plain = adjusted(None);
        let bears_on_both = |identifier: &Identifier| {
            let bears = |own: &Arc<Adjusted>| own.models[0].as_labels.contains(&identifier.feature);
            identifier.is_unseen
                || plain.iter().all(|side| side.is_empty() || side.iter().any(bears))
        };
        let held = condition.identifiers.iter().position(bears_on_both);
        Conditioned { sides: if held.is_some() { adjusted(held) } else { plain }, held, condition }
    }
}

pub struct Conditioned {
    pub condition: Arc<Condition>,
    pub sides: [Vec<Arc<Adjusted>>; 2],
    held: Option<usize>,
}

impl Conditioned {
    /// The strata of the identifier that is held exactly.
    pub fn strata(&self) -> Option<&Partition> {
        self.held.map(|at| &self.condition.identifiers[at].strata)
    }

    /// The residuals of a side's largest parts, from all the training rows at stage 0, and from half
    /// at stage 1.
    pub fn residuals(&self, side: usize, stage: usize) -> impl Iterator<Item = &Residual> + Clone {
        let columns = self.sides[side].iter().take(4 * MAX_INDICATORS);
        columns.flat_map(move |own| own.models[stage].residuals.iter().take(MAX_INDICATORS))
    }
}

impl std::fmt::Debug for Memory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Memory")
    }
}

fn identity(column: &Column) -> u64 {
    let values = column.values().into_iter().flatten().map(|value| value.to_bits());
    let kind = [column.is_nominal().into(), column.gap().map_or(u64::MAX, u64::from)];
    values.chain(kind).fold(column.key(), mix)
}

pub struct Condition {
    pub columns: Vec<Column>,
    /// [`Feature::of_set`] of them.
    pub features: Vec<Feature>,
    pub folds: Folds,
    identifiers: Vec<Identifier>,
    neighbours: OnceLock<Vec<u32>>,
    lines: OnceLock<Span>,
    key: u64,
}

/// A column, less what a condition predicts of it.
pub struct Adjusted {
    pub column: Column,
    /// From all the training rows, and from half of them.
    pub models: [Model; 2],
    /// The share of the residuals' variance that is the model's error.
    pub unlearned: f64,
}

impl Adjusted {
    /// The most nats that another column can be shown to add. It can't predict more finely than the
    /// model errs, nor tell more than the model's cross-entropy leaves.
    pub fn most_to_tell(&self) -> f64 {
        let parts = &self.models[0].residuals;
        let nats: f64 = parts.iter().map(|part| part.folds.sum(&part.bounds.log_masses())).sum();
        let entropy = parts.first().map_or(0.0, |whole| -nats / whole.folds.size());
        entropy.min(-self.unlearned.clamp(1e-30, 1.0).ln() / 2.0)
    }

    pub fn parts(&self) -> usize {
        self.models[0].residuals.len()
    }
}

impl Condition {
    fn new(sample: &Sample, key: u64, seed: u64) -> Self {
        let folds = Folds::of(sample, seed);
        Self {
            columns: sample.given.clone(),
            features: Feature::of_set(&sample.given),
            identifiers: Identifier::among(&sample.given, &folds),
            folds,
            neighbours: OnceLock::new(),
            lines: OnceLock::new(),
            key,
        }
    }

    /// For each row, another of its fold, and so of its model, that is near it in the condition.
    pub fn neighbours(&self) -> &[u32] {
        self.neighbours.get_or_init(|| self.neighbours_along(0..self.columns.len()))
    }

    /// What is no straight line in a part's predicted location, standardized and listed by row.
    pub fn curve(&self, part: &Residual) -> Vec<f32> {
        let n = self.folds.len();
        let lines = self.lines.get_or_init(|| {
            let terms = self.features[..self.columns.len()].iter().flat_map(|own| {
                own.straight().chain(own.linear.clone()).map(|term| own.basis.all(term))
            });
            [vec![1.0; n]].into_iter().chain(terms.take(MAX_LINES.min(n / 4))).collect()
        });
        let curve = |summary: &Vec<f32>| lines.residuals(part.folds.by_row(summary, 0.0));
        part.summaries.first().map_or(vec![0.0; n], |summary| standardized(curve(summary)))
    }

    fn neighbours_along(&self, features: impl Iterator<Item = usize>) -> Vec<u32> {
        let terms = features.flat_map(|at| self.features[at].basis.axes());
        let folds = Partition { rows: self.folds.rows.clone(), spans: self.folds.spans.clone() };
        // Parts that follow each other in the list are close, so the list is a path through the rows.
        let path = folds.split(&Vec::from_iter(terms.take(MAX_AXES)), 2).rows;
        let mut partners = vec![0; path.len()];
        // Rows of one group share more than the model's error, so a neighbour is of the next group.
        let groups = self.folds.groups.as_ref().map(|groups| {
            let mut by_row = vec![0; path.len()];
            folds.rows.iter().zip(groups).for_each(|(&row, &group)| by_row[row as usize] = group);
            by_row
        });
        let are_together =
            |a: &u32, b: &u32| groups.as_ref().is_some_and(|of| of[*a as usize] == of[*b as usize]);
        let runs = path.chunk_by(are_together);
        for (run, next) in runs.clone().zip(runs.cycle().skip(1)) {
            for (&row, &next) in run.iter().zip(next.iter().cycle()) {
                partners[row as usize] = next;
            }
        }
        partners
    }

    fn adjust(&self, column: &Column) -> Adjusted {
        let (features, folds) = (&Vec::from_iter(&self.features), &self.folds);
        let model = Model::fit(column, features, folds, &Plan::default());
        let earlier = model.earlier(column, features, folds);
        let rise = model.smooth_score - earlier.smooth_score;
        let used = model.used.iter().copied().filter(|&at| at < self.columns.len());
        let neighbours = match used.clone().count() {
            count if count == 0 || count == self.columns.len() => self.neighbours().to_vec(),
            _ => self.neighbours_along(used),
        };
        let sums = model.residuals.iter().map(Residual::trend).fold([0.0, 1e-9], |sums, trend| {
            [sums[0] + dot(&trend, &gather(&trend, &neighbours)), sums[1] + dot(&trend, &trend)]
        });
        let nearby = if self.fixes(column) { 1.0 } else { sums[0] / sums[1] };
        let unlearned = nearby.max(0.0) + tuned!(LEFT) * (2.0 * rise.max(0.0)).exp_m1();
        Adjusted { column: column.clone(), models: [model, earlier], unlearned }
    }

    fn fixes(&self, column: &Column) -> bool {
        self.identifiers.iter().any(|identifier| identifier.fixes(column))
    }

    fn within(&self, plain: &Adjusted, identifier: usize) -> Adjusted {
        let (column, mut models) = (plain.column.clone(), plain.models.clone());
        let features = &self.features[..self.columns.len()];
        let size;
        ([models[0].residuals, models[1].residuals], size) = self.identifiers[identifier]
            .residuals(&column, &plain.models[0], features, &self.folds);
        // These residuals have no shrinkage in them. They err only as far as the plain ones are smaller.
        let excess = 1.0 - (-2.0 * plain.models[0].smooth_score).exp() / (size * size);
        let most = if self.fixes(&column) { 1.0 } else { excess.max(0.0) };
        Adjusted { column, models, unlearned: plain.unlearned.min(most) }
    }
}
