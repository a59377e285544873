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
use crate::stats::linear::{dot, gather};
use crate::stats::span::Span;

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
        known.get(&key).unwrap_or_else(|| {
            known.keep(
                key,
                Condition::new(sample.given.clone(), Folds::of(sample, seed), key).into(),
            )
        })
    }

    /// The column given the condition.
    pub fn adjusted(&self, column: &Column, condition: &Condition) -> Arc<Adjusted> {
        let key = mix(condition.key, identity(column));
        let adjust = || match &condition.held {
            None => condition.adjust(column, &Default::default()),
            Some((plain, at)) => {
                let (model, others) =
                    (&self.adjusted(column, plain).models[0], &condition.features);
                let others = Vec::from_iter(others);
                let own =
                    plain.identifiers[*at].stand_ins(column, model, &others, &condition.folds);
                condition.adjust(column, &own)
            }
        };
        let known = &self.caches(column.len()).adjusted;
        known.get(&key).unwrap_or_else(|| known.keep(key, Arc::new(adjust())))
    }

    /// Two sides given the sample's condition. An identifier is held exactly where that is needed.
    pub fn conditioned(
        &self,
        sides: [&[Column]; 2],
        sample: &Sample,
        is_test: bool,
        seed: u64,
    ) -> Conditioned {
        let given = |condition: Arc<Condition>| {
            let mut x = task::map(&sides.concat(), |column| self.adjusted(column, &condition));
            let y = x.split_off(sides[0].len());
            Conditioned { condition, sides: [x, y] }
        };
        let plain = given(self.condition(sample, seed));
        let models = plain
            .sides
            .each_ref()
            .map(|side| Vec::from_iter(side.iter().map(|own| (&own.column, &own.models[0]))));
        match plain.condition.identifiers.iter().position(|it| it.is_needed(&models, is_test)) {
            Some(at) => given(Condition::holding(plain.condition, at, sample).into()),
            None => plain,
        }
    }
}

pub struct Conditioned {
    pub condition: Arc<Condition>,
    pub sides: [Vec<Arc<Adjusted>>; 2],
}

impl Conditioned {
    /// The strata of the identifier that is held exactly.
    pub fn strata(&self) -> Option<&Partition> {
        self.condition.identifier().map(|identifier| &identifier.strata)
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

/// [`LEFT`] for a smooth function of so many columns, whose errors fall as n^(-4 / (4 + d)) (Stone,
/// Annals of Statistics 10, 1982).
fn left_of_a_curve(columns: usize) -> f64 {
    1.0 / ((4.0 / (4 + columns.clamp(1, MAX_AXES)) as f64).exp2() - 1.0)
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
    /// The whole condition and its identifier, if this is the rest of it.
    held: Option<(Arc<Self>, usize)>,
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
    /// The same if the rest is learned as slowly as a curve in so many columns can be.
    pub unlearned_curve: f64,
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
    fn new(columns: Vec<Column>, folds: Folds, key: u64) -> Self {
        let (features, (neighbours, lines)) = (Feature::of_set(&columns), Default::default());
        let identifiers = Identifier::among(&features, columns.len(), &folds);
        Self { columns, features, folds, identifiers, held: None, neighbours, lines, key }
    }

    /// What is left of a condition once its identifier `at` is held, with the sizes of the strata.
    fn holding(plain: Arc<Self>, at: usize, sample: &Sample) -> Self {
        let (identifier, mut columns) = (&plain.identifiers[at], plain.columns.clone());
        columns.retain(|own| !own.is_nominal() || !identifier.fixes(own));
        columns.push(Column::measured(&identifier.sizes()));
        columns.retain(|own| !own.is_constant());
        let folds = identifier.folds(&plain.folds, sample.groups.as_ref());
        let rest = Self::new(columns, folds, mix(plain.key, at as u64));
        Self { held: Some((plain, at)), ..rest }
    }

    fn identifier(&self) -> Option<&Identifier> {
        self.held.as_ref().map(|(plain, at)| &plain.identifiers[*at])
    }

    /// For each row, another of its fold, and so of its model, that is near it in the condition.
    pub fn neighbours(&self) -> &[u32] {
        self.neighbours.get_or_init(|| self.neighbours_along(0..self.columns.len()))
    }

    /// What is no straight line in a part's predicted location, listed by row. The whole has variance 1.
    pub fn curve(&self, part: &Residual) -> Vec<f32> {
        let n = self.folds.whole;
        let within =
            |values: Vec<f32>| self.identifier().map(|it| it.centred(&values)).unwrap_or(values);
        let lines = self.lines.get_or_init(|| {
            let terms = self.features[..self.columns.len()].iter().flat_map(|own| {
                own.straight().chain(own.linear.clone()).map(|term| within(own.basis.all(term)))
            });
            [vec![1.0; n]].into_iter().chain(terms.take(MAX_LINES.min(n / 4))).collect()
        });
        part.location().map_or(vec![0.0; n], |location| lines.residuals(within(location)))
    }

    fn neighbours_along(&self, features: impl Iterator<Item = usize>) -> Vec<u32> {
        let terms = features.flat_map(|at| self.features[at].basis.axes());
        let folds = Partition { rows: self.folds.rows.clone(), spans: self.folds.spans.clone() };
        // Parts that follow each other in the list are close, so the list is a path through the rows.
        let path = folds.split(&Vec::from_iter(terms.take(MAX_AXES)), 2).rows;
        let mut partners = Vec::from_iter(0..self.folds.whole as u32);
        // Rows of one group share more than the model's error, so a neighbour is of the next group.
        let groups = self.folds.groups.as_ref().map(|groups| {
            let mut by_row = vec![0; self.folds.whole];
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

    /// The column's model has its own `stand_ins` for an identifier too, at each of the two stages.
    fn adjust(&self, column: &Column, stand_ins: &[Vec<Feature>; 2]) -> Adjusted {
        let [now, earlier] =
            stand_ins.each_ref().map(|own| Vec::from_iter(self.features.iter().chain(own)));
        let mut model = Model::fit(column, &now, &self.folds, &Plan::default());
        let earlier = model.earlier(column, &earlier, &self.folds);
        model.used.retain(|&at| at < self.features.len());
        let rise = model.smooth_score - earlier.smooth_score;
        let used = model.used.iter().copied().filter(|&at| at < self.columns.len());
        let neighbours = match used.clone().count() {
            count if count == 0 || count == self.columns.len() => self.neighbours().to_vec(),
            _ => self.neighbours_along(used),
        };
        let sums = model.residuals.iter().map(Residual::trend).fold([0.0, 1e-9], |sums, trend| {
            [sums[0] + dot(&trend, &gather(&trend, &neighbours)), sums[1] + dot(&trend, &trend)]
        });
        let is_fixed = self.identifier().is_some_and(|identifier| identifier.fixes(column));
        let nearby = if is_fixed { 1.0 } else { sums[0] / sums[1] };
        let share = |left: f64| nearby.max(0.0) + left * (2.0 * rise.max(0.0)).exp_m1();
        // A feature that is made of the columns, such as their radius, reads them all.
        let reads_all = model.used.last() >= Some(&self.columns.len());
        let dim = if reads_all { self.columns.len() } else { model.used.len() };
        let [unlearned, unlearned_curve] = [tuned!(LEFT), left_of_a_curve(dim)].map(share);
        Adjusted { column: column.clone(), models: [model, earlier], unlearned, unlearned_curve }
    }
}
