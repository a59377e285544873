//! The forecast of an ordered target, in stages. Each stage runs only if the one before it has left
//! something to learn.
//!
//! 1. A stepwise regression is fitted on each scale of the target, and the likeliest scale is kept.
//! 2. The other predictors of the location go on from that regression.
//! 3. A second regression predicts the size of the errors, and their shape is fitted.
//! 4. If the residuals still depend on a feature, a mixture density network is fitted.
//!
//! The results are stacked with the target's own distribution, so that no row can cost much.

use super::feature::Feature;
use super::folds::Folds;
use super::location::{self, Location};
use super::noise::Errors;
use super::perceptron::Inputs;
use super::problem::{EVIDENCE, Problem};
use super::regression::{self, Path, Regression};
use super::stack::{self, Forecast};
use super::target::{Scale, Target};
use super::{mixture, pattern};
use crate::runtime::tuning::heuristic;
use crate::stats::basis::normal_scores;
use crate::stats::linear::{product, standardized};

/// The mixture density network sees so many features at most.
const MAX_INPUTS: usize = 12;

/// The choices that a fit has made, so that a fit on fewer rows can make the same.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub scale: Option<Scale>,
    pub is_dense: Option<bool>,
    pub is_intricate: Option<bool>,
    pub has_spread: Option<bool>,
    /// The features along which the residuals kept a pattern, among them and the summaries.
    pub patterned: Option<Vec<usize>>,
}

impl Plan {
    /// Whether it goes beyond regressions.
    pub fn is_rich(&self) -> bool {
        self.is_intricate == Some(true) || self.patterned.as_ref().is_some_and(|at| !at.is_empty())
    }

    /// Regressions alone, at a small part of the cost.
    pub fn smooth() -> Self {
        Self { is_intricate: Some(false), patterned: Some(Vec::new()), ..Self::default() }
    }
}

/// What the model predicts of an ordered target, at each place.
#[derive(Debug, Clone)]
pub struct Predicted {
    pub forecast: Forecast,
    /// Those of its location and its spread that were predicted, standardized.
    pub summaries: Vec<Vec<f32>>,
    /// The features that were of use, and those whose levels act as labels do.
    pub used: Vec<usize>,
    pub as_labels: Vec<usize>,
}

/// An ordered target on its scales, of which the first is the ranks.
pub struct Ordered<'a> {
    pub scales: &'a [Target],
    /// Whether it has more than two values, and so has errors with a size and a shape.
    pub has_noise: bool,
    /// One for each place, to choose a point in its interval.
    pub uniforms: Vec<f32>,
}

impl Ordered<'_> {
    /// Follows the `plan`, and fills in what that leaves open.
    pub fn predict(&self, folds: &Folds, features: &[&Feature], plan: &mut Plan) -> Predicted {
        let residuals = self.scales[0].bounds.clone();
        let margin = Forecast { scores: vec![0.0; folds.len()], residuals };
        if !folds.can_fit() || features.is_empty() {
            let (summaries, used, as_labels) = Default::default();
            return Predicted { forecast: margin, summaries, used, as_labels };
        }
        self.around(folds, features, self.locate(folds, features, plan), &margin, plan)
    }

    /// Stages 1 and 2.
    fn locate(&self, folds: &Folds, features: &[&Feature], plan: &mut Plan) -> (&Target, Location) {
        let residuals = folds.weighted(self.scales[0].centres.clone(), 0);
        let mut regression = Regression::new(folds, features, &residuals);
        let most = if plan.is_dense == Some(false) { 0 } else { usize::MAX };
        let regress = |(at, target): (usize, &Target)| {
            let problem = Problem::squares(folds, target.centres.clone());
            let path = regression.choose(&problem, target.scale != Scale::Ranks, most);
            let fits = regression.fits(&problem, &path);
            (at, problem, fits, path)
        };
        let wanted = self
            .scales
            .iter()
            .enumerate()
            .filter(|own| plan.scale.is_none_or(|it| it == own.1.scale));
        let mut tries: Vec<(usize, Problem, _, Path)> = wanted.map(regress).collect();
        if tries.len() > 1 {
            tries.sort_by_cached_key(|(at, problem, fits, _)| {
                let (target, location) = (&self.scales[*at], problem.held_out(fits));
                let errors = Errors::gaussian(folds, target, &location, &curve(&location));
                -(16.0 * errors.shaped(folds, &self.uniforms).worth(folds, target)) as i64
            });
        }
        let (at, mut problem, mut fits, path) = tries.swap_remove(0);
        let (target, mut unit) = (&self.scales[at], 1.0);
        (plan.scale, plan.is_dense) = (Some(target.scale), Some(path.is_dense));
        if target.is_coarse {
            if self.has_noise {
                unit = Errors::gaussian(folds, target, &problem.held_out(&fits), &[]).size;
            }
            problem = problem.within(&target.bounds, unit);
            fits = regression.fits(&problem, &path);
        }
        let mut location = location::fit(&problem, features, (fits, path), &mut plan.is_intricate);
        location.predicted.iter_mut().for_each(|value| *value *= unit);
        (target, location)
    }

    /// Stages 3 and 4.
    fn around(
        &self,
        folds: &Folds,
        features: &[&Feature],
        (target, location): (&Target, Location),
        margin: &Forecast,
        plan: &mut Plan,
    ) -> Predicted {
        let Location { predicted, gain, mut used, as_labels } = location;
        let mut summaries = Vec::from_iter((gain > EVIDENCE / 2.0).then(|| predicted.clone()));
        let predicted = if summaries.is_empty() { vec![0.0; folds.len()] } else { predicted };
        let target = if summaries.is_empty() { &self.scales[0] } else { target };
        let mut errors = Errors::gaussian(folds, target, &predicted, &[]);
        let as_feature = |values: &Vec<f32>| Feature::of_values(&folds.by_row(values, f32::NAN));
        let mut derived = Vec::new();
        if self.has_noise && plan.has_spread != Some(false) {
            derived.extend(summaries.iter().map(as_feature));
            let inputs = [features, &Vec::from_iter(&derived)].concat();
            if let Some((spread, by)) = self.spread(folds, &errors, &inputs) {
                errors = Errors::gaussian(folds, target, &predicted, &curve(&spread));
                used.extend(by.into_iter().filter(|&at| at < features.len()));
                plan.has_spread = Some(true);
                summaries.push(spread);
            }
            plan.has_spread.get_or_insert(false);
        }
        let mut forecast = margin.clone();
        if !summaries.is_empty() {
            let errors = if self.has_noise { errors.shaped(folds, &self.uniforms) } else { errors };
            let own = Forecast {
                scores: errors.scores(folds, target),
                residuals: errors.bounds.widened(),
            };
            forecast = stack::mixed(folds, vec![forecast, own]);
        }
        if self.has_noise && plan.patterned.as_ref().is_none_or(|found| !found.is_empty()) {
            derived.extend(summaries[derived.len()..].iter().map(as_feature));
            let patterned = plan.patterned.get_or_insert_with(|| {
                let draws = forecast.residuals.draws(&self.uniforms);
                pattern::features(folds, &draws, &[features, &Vec::from_iter(&derived)].concat())
            });
            if !patterned.is_empty() && heuristic!("mixture") {
                used.extend(patterned.iter().filter(|&&at| at < features.len()));
                let is_seen = |at: &usize| features.len() <= MAX_INPUTS || used.contains(at);
                let seen = (0..features.len()).filter(is_seen).map(|at| features[at]);
                let inputs = Inputs::of_features(derived.iter().chain(seen), &folds.rows);
                let mixture = mixture::fit(folds, &inputs, [&forecast, margin]);
                forecast = stack::mixed(folds, vec![forecast, mixture]);
            }
        }
        used.sort_unstable();
        used.dedup();
        Predicted {
            forecast,
            summaries: summaries.into_iter().map(standardized).collect(),
            used,
            as_labels,
        }
    }

    /// A regression's prediction of the normal score of each error's size, and the features that it
    /// used, unless it finds nothing.
    fn spread(
        &self,
        folds: &Folds,
        errors: &Errors,
        features: &[&Feature],
    ) -> Option<(Vec<f32>, Vec<usize>)> {
        let sizes = Vec::from_iter(errors.bounds.draws(&self.uniforms).iter().map(|e| e.abs()));
        regression::predict(folds, features, normal_scores(&sizes), EVIDENCE)
    }
}

/// A summary and its square, standardized, with wild values drawn in.
pub fn curve(summary: &[f32]) -> Vec<Vec<f32>> {
    let line: Vec<f32> =
        standardized(summary.to_vec()).iter().map(|v| v.clamp(-3.5, 3.5)).collect();
    vec![standardized(product(&line, &line)), line]
}
