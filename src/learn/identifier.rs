//! An identifier with a few rows each, such as a patient's, is held exactly, by Mundlak's (1978)
//! device: a column is predicted from its own mean in each stratum, in place of the identifier.
//!
//! That mean is sufficient for the stratum's effect, on a number as on a count or a yes or no, so
//! nothing of the effect is left in the residuals. Random effects would shrink it. What they left
//! would be in the residuals of both sides, and would look like a link.

use super::feature::Feature;
use super::folds::Folds;
use super::model::{Model, Residual};
use super::ordered::Plan;
use super::problem::EVIDENCE;
use super::regression::predict;
use super::target::Target;
use crate::data::{Column, Partition};
use crate::stats::basis::Term;
use crate::stats::linear::{add_scaled, difference, dot, gather, mean, product, standardized};
use crate::stats::span::Span;

/// Each pass of backfitting leaves 1 / m of the error, in strata of m rows.
const PASSES: usize = 3;
/// The means of so many of a column's labels are taken.
const MAX_LABELS: usize = 5;
/// With so many training rows to a stratum, shrinkage leaves a correlation of 1% at most.
const ENOUGH_ROWS: usize = 25;

pub struct Identifier {
    /// Among the features of the condition.
    pub feature: usize,
    pub strata: Partition,
    /// Whether most rows lie in small strata. If only some do, it is mostly a label like any other.
    is_fine: bool,
    /// Whether it is a column of labels, and so says nothing by its order.
    is_nominal: bool,
    /// Whether it is made of labels that mostly lie in one fold each, as when they are the groups.
    is_unseen: bool,
}

impl Identifier {
    /// The features that could be identifiers, the finest first. So many are `columns` of the caller's.
    pub fn among(features: &[Feature], columns: usize, folds: &Folds) -> Vec<Self> {
        let n = folds.len();
        if n < folds.whole {
            return Vec::new();
        }
        let fold_of = Partition { rows: folds.rows.clone(), spans: folds.spans.clone() }.numbers();
        let identifier = |(feature, column): (usize, &Column)| {
            let strata =
                column.has_ties().then(|| Partition::by_rows(std::slice::from_ref(column)))?;
            // The rows in strata whose first row has fewer than so many of them to learn from.
            let with_fewer = |than: usize| -> usize {
                let is_apart =
                    |rows: &[u32], row: u32| fold_of[row as usize] != fold_of[rows[0] as usize];
                let lacks = |rows: &&[u32]| {
                    rows.iter().filter(|&&row| is_apart(rows, row)).nth(than - 1).is_none()
                };
                strata.parts().filter(lacks).map(<[u32]>::len).sum()
            };
            // Rows without company are lost, so numbers must leave more of them than labels.
            let is_nominal = column.is_nominal() && feature < columns;
            let has_company = strata.freedom() * if is_nominal { 10 } else { 3 } >= n;
            let is_fine = 2 * with_fewer(ENOUGH_ROWS) > n;
            let is_few = is_fine || ENOUGH_ROWS * with_fewer(3) > n;
            let is_unseen = is_nominal && 2 * with_fewer(1) > n;
            (has_company && is_few).then_some(Self {
                feature,
                strata,
                is_fine,
                is_nominal,
                is_unseen,
            })
        };
        let mut found: Vec<_> =
            features.iter().map(Feature::column).enumerate().filter_map(identifier).collect();
        found.sort_by_key(|identifier| identifier.strata.freedom());
        found
    }

    /// Whether all the rows of a stratum agree in a column, which varies too much for that to be
    /// chance.
    pub fn fixes(&self, column: &Column) -> bool {
        let (codes, commonest) = (column.codes(), column.counts().into_iter().max().unwrap_or(0));
        let agree =
            |rows: &[u32]| rows.iter().all(|&row| codes[row as usize] == codes[rows[0] as usize]);
        let differing = 1.0 - f64::from(commonest) / codes.len() as f64;
        self.strata.parts().all(agree)
            && differing * self.strata.freedom() as f64 > ENOUGH_ROWS as f64
    }

    /// Whether to hold it, for two sides' columns and the models that had it as a feature like any
    /// other. It must bear on both sides. Fine labels have no other use, so one side is enough, and a
    /// test holds them in any case: an effect that is too faint to be seen could mislead it.
    pub fn is_needed(&self, sides: &[Vec<(&Column, &Model)>; 2], is_test: bool) -> bool {
        let are_fine_labels = self.is_nominal && self.is_fine;
        let bears = |&(column, model): &(&Column, &Model)| {
            let effects = if are_fine_labels { &model.used } else { &model.as_labels };
            let trends = model.residuals.iter().map(Residual::trend);
            effects.contains(&self.feature)
                || trends.into_iter().any(|trend| self.is_shared(&trend, &trend))
                || self.scales(model)
                || self.fixes(column)
        };
        let [x, y] = sides.each_ref().map(|side| side.is_empty() || side.iter().any(bears));
        let first = |side: &[(&Column, &Model)]| Some(side.first()?.1.residuals.first()?.trend());
        let confounds = || {
            let both = first(&sides[0]).zip(first(&sides[1]));
            both.is_some_and(|(x, y)| self.is_shared(&x, &y))
        };
        x && y
            || are_fine_labels && (x || y || is_test || self.is_unseen)
            || self.is_fine && (sides.iter().flatten().any(|own| self.fixes(own.0)) || confounds())
    }

    /// Whether the residuals of some strata spread more than those of others.
    fn scales(&self, model: &Model) -> bool {
        let mut bends = model.residuals.iter().flat_map(|part| part.bends(2));
        bends.any(|bend| self.is_shared(&bend, &bend))
    }

    /// Whether `a` correlates with `b` at the other rows of its stratum: beyond chance, and beyond the
    /// share of an effect that shrinkage may leave. Of one variable, that is its intraclass correlation.
    fn is_shared(&self, a: &[f32], b: &[f32]) -> bool {
        let (is_one, mut sum, mut pairs) = (std::ptr::eq(a, b), 0.0, 0.0);
        let [a, b] = [a, b].map(|values| standardized(values.to_vec()));
        for rows in self.strata.parts().flat_map(|rows| rows.chunks(ENOUGH_ROWS)) {
            let ([a, b], m) = ([&a, &b].map(|all| gather(all, rows)), rows.len() as f64);
            sum += m * m * mean(&a) * mean(&b) - dot(&a, &b);
            pairs += m * (m - 1.0);
        }
        let (size, variance) = if is_one { (sum, 2.0 * pairs) } else { (sum.abs(), pairs) };
        size > EVIDENCE * variance.sqrt() + pairs / ENOUGH_ROWS as f64
    }

    /// The folds of the rows that have company. Without other groups, small strata are kept whole.
    pub fn folds(&self, plain: &Folds, groups: Option<&Partition>) -> Folds {
        let parts = self.strata.parts().flat_map(|rows| rows.chunks(ENOUGH_ROWS));
        let own = Partition::from_iter(parts.map(|rows| rows.iter().copied()));
        let weights = plain.weights.as_ref().map(|weights| plain.by_row(weights, 0.0));
        let (all, sizes) = (
            Folds::new(plain.whole, groups.or(Some(&own)), weights.as_deref(), plain.seed),
            self.sizes(),
        );
        all.only(|row| sizes[row as usize] > 1.0)
    }

    /// The number of rows in each row's stratum.
    pub fn sizes(&self) -> Vec<f32> {
        let sizes = Vec::from_iter(self.strata.parts().map(|rows| rows.len() as f32));
        gather(&sizes, &self.strata.numbers())
    }

    /// What stands in for the identifier in the model of a column, from all the training rows and from
    /// half of them: the column's mean in each stratum, that mean moved by what the `others` predict of
    /// the row within it, and the stratum's spread if that varies. The `plain` model knows the scale.
    pub fn stand_ins(
        &self,
        column: &Column,
        plain: &Model,
        others: &[&Feature],
        folds: &Folds,
    ) -> [Vec<Feature>; 2] {
        let own = Feature::new(column);
        let numbers = match own.linear[..] {
            [Term::Score] if !column.is_nominal() => {
                let placed = column.select(&folds.rows);
                let sign =
                    if placed.is_descending() == column.is_descending() { 1.0 } else { -1.0 };
                let scale = Target::scales(&placed, folds, Some(plain.scale(0))).pop();
                let centres = scale.iter().flat_map(|it| &it.centres).map(|centre| sign * centre);
                vec![folds.by_row(&Vec::from_iter(centres), 0.0)]
            }
            _ => own.linear.iter().take(MAX_LABELS).map(|&term| own.basis.all(term)).collect(),
        };
        let lines = others.iter().flat_map(|own| own.straight().map(|term| own.basis.all(term)));
        let lines =
            Span::from_iter(lines.take(self.strata.freedom() / 8).map(|own| self.centred(&own)));
        // Trees for each of several labels would cost more than all the rest.
        let plan = if numbers.len() > 1 { Plan::smooth() } else { Plan::default() };
        let mut stages = [Vec::new(), Vec::new()];
        for values in numbers {
            let within = self.centred(&values);
            let (mean, target) = (self.means(&values), self.backfitted(&within, others, folds));
            let others = if target.is_constant() { &[] } else { others };
            let now = Model::fit(&target, others, folds, &plan);
            let models = [now.earlier(&target, others, folds), now];
            for (all, model) in stages.iter_mut().zip(models.iter().rev()) {
                // Centring weakens the fit, so its size is fitted anew, beside the linear terms.
                let (mut span, location) =
                    (lines.clone(), model.residuals.iter().flat_map(Residual::location));
                location.for_each(|values| _ = span.extend(self.centred(&values)));
                let left = span.residuals(within.clone());
                all.push(mean.clone());
                all.extend((!others.is_empty()).then(|| difference(&values, &left)));
                all.extend(self.scales(plain).then(|| self.spreads(&left)));
            }
        }
        stages.map(|all| {
            let known = all.iter().filter(|values| values.iter().any(|value| !value.is_nan()));
            known.map(|values| Feature::of_values(values)).collect()
        })
    }

    /// Centring takes a stratum's mean of what the `others` predict out of a column, with its effect.
    /// A few regressions put that back, so that it is no noise to the model.
    fn backfitted(&self, within: &[f32], others: &[&Feature], folds: &Folds) -> Column {
        let mut target = within.to_vec();
        for _ in 0..PASSES {
            let placed = gather(&target, &folds.rows);
            let Some((fit, _)) = predict(folds, others, placed, EVIDENCE) else { break };
            target = self.means(&folds.by_row(&fit, 0.0));
            add_scaled(&mut target, 1.0, within);
        }
        Column::measured(&target)
    }

    /// The log of the variance of the other rows in each row's stratum, from centred values. It says
    /// nothing of the row but its scale. It is NaN where they are fewer than two.
    fn spreads(&self, centred: &[f32]) -> Vec<f32> {
        let squares = product(centred, centred);
        let rows = self.means(&squares).into_iter().zip(&squares).zip(self.sizes());
        let spread = |((mean, own), m): ((f32, &f32), f32)| {
            let others = (m * mean - own * m / (m - 1.0)).max(1e-9);
            if m > 2.0 { (others / (m - 2.0)).ln() } else { f32::NAN }
        };
        rows.map(spread).collect()
    }

    /// Each value less the mean of its stratum.
    pub fn centred(&self, values: &[f32]) -> Vec<f32> {
        difference(values, &self.means(values))
    }

    /// The mean of each row's stratum.
    fn means(&self, values: &[f32]) -> Vec<f32> {
        let mean = |rows: &[u32]| mean(&gather(values, rows)) as f32;
        gather(&Vec::from_iter(self.strata.parts().map(mean)), &self.strata.numbers())
    }
}
