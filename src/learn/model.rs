//! The model of a column y of any kind given some features S: a distribution q(y | S) for each row,
//! fitted on other rows.
//!
//! A row's score is ln q(y | S) / q(y), whose mean estimates I(S; y). Its residual is its quantile
//! in q, which is independent of S if the model is right.

use std::sync::Arc;

use super::feature::Feature;
use super::folds::Folds;
use super::noise::Errors;
use super::ordered::{Ordered, Plan, Predicted};
use super::part::Part;
use super::tables::{self, Table};
use super::target::{Scale, Target};
use super::{pattern, stack};
use crate::data::Column;
use crate::runtime::task;
use crate::runtime::tuning::heuristic;
use crate::stats::linear::{add_scaled, difference, gather, product};
use crate::stats::normal::Intervals;
use crate::stats::span::Span;

#[derive(Debug, Clone)]
pub struct Model {
    /// At each place.
    pub scores: Vec<f32>,
    /// The mean score of the forecasts that gave the residuals, which leave out the tables.
    pub smooth_score: f64,
    /// One for each part of the column.
    pub residuals: Vec<Residual>,
    /// The features that were of use, and those whose levels act as labels do.
    pub used: Vec<usize>,
    pub as_labels: Vec<usize>,
    /// The plans of the parts of the column as it is, and of it parted by level if that was tried.
    plans: [Vec<Plan>; 2],
    is_by_level: bool,
    tables: Vec<Table>,
}

/// The quantile residuals of one part of a column, on the normal scale.
#[derive(Debug, Clone)]
pub struct Residual {
    /// The part's rows. The other fields are listed by their places.
    pub folds: Arc<Folds>,
    pub bounds: Intervals,
    /// What was predicted of the part's location and spread, standardized.
    pub summaries: Vec<Vec<f32>>,
    /// Whether the part has more than two values.
    pub has_noise: bool,
    key: u64,
}

impl Model {
    /// For a complete column. Each of its parts starts from the same `plan`.
    pub fn fit(column: &Column, features: &[&Feature], folds: &Folds, plan: &Plan) -> Self {
        let mut model = Self::of_best_parts(column, features, folds, plan);
        if plan.patterned.is_none() && folds.can_fit() && heuristic!("tables") {
            let patterned = model.plans[0].iter().flat_map(|plan| plan.patterned.iter().flatten());
            let mut along = Vec::from_iter(patterned.copied());
            along.extend(
                model.used.iter().filter(|_| !along.is_empty()).copied().collect::<Vec<_>>(),
            );
            let mut seen = std::collections::BTreeSet::new();
            along.retain(|&at| at < features.len() && seen.insert(at));
            model.tables = tables::promising(column, features, &along, folds, &model.scores);
        }
        model.with_tables(folds)
    }

    /// The same model with the same choices, trained on half of the rows.
    pub fn earlier(&self, column: &Column, features: &[&Feature], folds: &Folds) -> Self {
        Self { tables: self.tables.clone(), ..self.earlier_parts(column, features, folds) }
            .with_tables(&folds.halved())
    }

    /// Whether a table of these other features would improve on it.
    pub fn lacks_tables(&self, column: &Column, others: &[&Feature], folds: &Folds) -> bool {
        !tables::promising(column, others, &[], folds, &self.scores).is_empty()
    }

    /// The scale on which a part of the column was predicted.
    pub(super) fn scale(&self, part: usize) -> Scale {
        self.plans[0][part].scale.unwrap_or(Scale::Ranks)
    }

    fn with_tables(mut self, folds: &Folds) -> Self {
        self.smooth_score = folds.mean(&self.scores);
        if !self.tables.is_empty() {
            let tables = Vec::from_iter(self.tables.iter().map(|table| table.scores(folds)));
            let members = Vec::from_iter([&self.scores].into_iter().chain(&tables).map(|s| &s[..]));
            self.scores = stack::weighed(folds, &members).1;
        }
        self
    }

    fn of_best_parts(column: &Column, features: &[&Feature], folds: &Folds, plan: &Plan) -> Self {
        let plain = Self::of_parts(&Part::split(column, folds, false), features, folds, |_| plan);
        // The order of a few codes, or the place of an atom among numbers, may mean nothing.
        let is_misfit = |plan: &Plan| plan.patterned.as_ref().is_some_and(|at| !at.is_empty());
        let has_atoms = || !column.is_nominal() && column.atoms().is_some();
        if !(plain.plans[0].iter().any(is_misfit) && has_atoms()) {
            return plain;
        }
        let parts = Part::split(column, folds, true);
        if parts.len() <= plain.residuals.len() {
            return plain;
        }
        let other = plain.by_level(&parts, features, folds, |_| plan);
        let is_by_level = folds.sum(&other.scores) > folds.sum(&plain.scores);
        plain.beside(other, is_by_level, folds)
    }

    fn earlier_parts(&self, column: &Column, features: &[&Feature], folds: &Folds) -> Self {
        let parts = |by_level| {
            let mut parts = Part::split(column, folds, by_level);
            parts.iter_mut().for_each(|part| part.folds = part.folds.halved());
            parts
        };
        let plain = Self::of_parts(&parts(false), features, folds, |at| &self.plans[0][at]);
        if self.plans[1].is_empty() {
            return plain;
        }
        let other = plain.by_level(&parts(true), features, folds, |at| &self.plans[1][at]);
        plain.beside(other, self.is_by_level, folds)
    }

    /// Whether any part needed more than regressions.
    pub fn is_intricate(&self) -> bool {
        !self.tables.is_empty() || self.plans.iter().flatten().any(Plan::is_rich)
    }

    fn of_parts<'a>(
        parts: &[Part],
        features: &[&Feature],
        whole: &Folds,
        plan: impl Fn(usize) -> &'a Plan + Sync,
    ) -> Self {
        let fit = |at: usize| {
            let Part { folds, column } = &parts[at];
            let mut plan = plan(at).clone();
            let scales = &Target::scales(column, folds, plan.scale);
            let (has_noise, uniforms) = (column.levels() > 2, folds.uniforms(column.key()));
            (Ordered { scales, has_noise, uniforms }.predict(folds, features, &mut plan), plan)
        };
        let (predicted, plans): (Vec<_>, _) = task::each(parts.len(), fit).into_iter().unzip();
        let (residuals, used, as_labels) = Default::default();
        let (scores, plans) = (vec![0.0; whole.len()], [plans, Vec::new()]);
        let mut model = Self {
            scores,
            smooth_score: 0.0,
            residuals,
            used,
            as_labels,
            plans,
            is_by_level: false,
            tables: Vec::new(),
        };
        for (part, Predicted { forecast, summaries, used, as_labels }) in
            parts.iter().zip(predicted)
        {
            add_scaled(&mut model.scores, 1.0, &part.folds.among(whole, forecast.scores));
            model.used.extend(used);
            model.as_labels.extend(as_labels);
            model.residuals.push(Residual {
                folds: Arc::new(part.folds.clone()),
                bounds: forecast.residuals,
                summaries,
                has_noise: part.column.levels() > 2,
                key: part.column.key(),
            });
        }
        model.used.sort_unstable();
        model.used.dedup();
        model
    }

    /// The model of other `parts` of the same column, which have this one's summaries as features.
    fn by_level<'a>(
        &self,
        parts: &[Part],
        features: &[&Feature],
        whole: &Folds,
        plan: impl Fn(usize) -> &'a Plan + Sync,
    ) -> Self {
        let known = self.residuals.iter().filter(|own| own.folds.len() == whole.len());
        let known: Vec<Feature> = known.flat_map(Residual::summary_features).collect();
        let mut model =
            Self::of_parts(parts, &[features, &Vec::from_iter(&known)].concat(), whole, plan);
        model.used.retain(|&at| at < features.len());
        model
    }

    /// The stack of this model and that by level, with the residuals of one of them.
    fn beside(self, other: Self, is_by_level: bool, folds: &Folds) -> Self {
        let (_, scores) = stack::weighed(folds, &[&self.scores, &other.scores]);
        let plans = [self.plans[0].clone(), other.plans[0].clone()];
        Self { scores, plans, is_by_level, ..if is_by_level { other } else { self } }
    }
}

impl Residual {
    /// The residuals of these values, one for each place, by their ranks.
    pub fn of_values(values: &[f32], folds: Folds) -> Self {
        let column = Column::from_values(values);
        let Intervals { low, high } =
            Target::scales(&column, &folds, Some(Scale::Ranks)).swap_remove(0).bounds;
        let negated = |ends: Vec<f32>| ends.into_iter().map(|end| -end).collect();
        let bounds = match column.is_descending() {
            true => Intervals { low: negated(high), high: negated(low) },
            false => Intervals { low, high },
        };
        Self {
            folds: folds.into(),
            bounds,
            summaries: Vec::new(),
            has_noise: true,
            key: column.key(),
        }
    }

    /// The mean normal score in each row's interval, listed by row. It is 0 outside the part.
    pub fn trend(&self) -> Vec<f32> {
        self.folds.by_row(&self.bounds.means(), 0.0)
    }

    /// The same for the cosines of the quantile with 2 to `most` half-periods.
    pub fn bends(&self, most: usize) -> Vec<Vec<f32>> {
        let shares = self.has_noise.then(|| self.bounds.shares());
        let cosine = |k| Some(self.folds.by_row(&shares.as_ref()?.cosines(k), 0.0));
        (2..=most).filter_map(cosine).collect()
    }

    /// Whether they are not uniform along one of these features.
    pub fn is_patterned(&self, features: &[&Feature]) -> bool {
        let uniforms = self.folds.uniforms(!self.key);
        self.has_noise
            && !pattern::features(&self.folds, &self.bounds.draws(&uniforms), features).is_empty()
    }

    /// The first of the summaries, listed by row. It is 0 outside the part.
    pub fn location(&self) -> Option<Vec<f32>> {
        self.summaries.first().map(|values| self.folds.by_row(values, 0.0))
    }

    pub fn summary_features(&self) -> impl Iterator<Item = Feature> {
        self.summaries.iter().map(|values| Feature::of_values(&self.folds.by_row(values, f32::NAN)))
    }

    /// Each place's score if these residuals are Gaussian around a linear function of `terms`, which
    /// are listed by row. That is a Gaussian copula, and its mean is -ln(1 - R²) / 2 less what chance
    /// gives. Also gives the degrees of freedom, times the design effect, and what is then left.
    pub fn correlated(&self, terms: &[Vec<f32>]) -> (Vec<f32>, f64, Self) {
        let (folds, target) = (&self.folds, Target::normal(self.bounds.clone()));
        let ones = vec![1.0; folds.len()];
        let roots =
            Vec::from_iter(folds.weighted(ones.clone(), 0).iter().map(|weight| weight.sqrt()));
        let terms = terms.iter().take(folds.len() / 4).map(|term| gather(term, &folds.rows));
        let mut span = Span::from_iter([roots.clone()]);
        let fitted = |span: &Span| {
            let left = span.residuals(product(&target.centres, &roots));
            let fitted = target.centres.iter().zip(left).zip(&roots);
            Vec::from_iter(fitted.map(|((centre, left), root)| centre - left / root))
        };
        let (level, mut freedom) = (fitted(&span), 0.0);
        for term in terms {
            if span.extend(product(&term, &roots)) {
                freedom += folds.design_effect(&product(&term, &target.centres));
            }
        }
        let [with, without] =
            [fitted(&span), level].map(|at| Errors::gaussian(folds, &target, &at, &[]));
        let mut scores = difference(&with.log_masses, &without.log_masses);
        add_scaled(&mut scores, (-freedom / 2.0 / folds.size()) as f32, &ones);
        (scores, freedom, Self { bounds: with.bounds.widened(), ..self.clone() })
    }

    /// Each place's score when these residuals are the target of a model in their turn.
    pub fn explained(&self, features: &[&Feature], plan: &mut Plan) -> Vec<f32> {
        let (scales, uniforms) =
            (&[Target::normal(self.bounds.clone())], self.folds.uniforms(!self.key));
        let target = Ordered { scales, has_noise: self.has_noise, uniforms };
        target.predict(&self.folds, features, plan).forecast.scores
    }
}
