//! Predicts where a target lies, by stacked regressions (Breiman, 1996).
//!
//! The stepwise regression comes first, and a few trees then probe what it leaves. Only if they
//! find more, or if columns act together, are the network and the full trees fitted. The members
//! are blended with the non-negative weights that suit the held-out rows.

use super::feature::{Bins, Feature};
use super::folds::FEWEST_ROWS;
use super::perceptron::Inputs;
use super::problem::{EVIDENCE, Fits, Problem};
use super::regression::Path;
use super::trees::{self, Effort};
use super::{effects, network, partial_squares, screen};
use crate::runtime::tuning::heuristic;
use crate::stats::linear::{add_scaled, difference, dot, product};

/// The most features for a fold's trees.
const MAX_FEATURES: usize = 128;
/// The held-out nats that the first trees must gain for more to be tried.
const PROBE_GAIN: f64 = 1.0;
/// A feature was of use if it has this share of the trees' gain,
const USED_SHARE: f32 = 0.01;
/// or so many times that of the features' lower quartile.
const USED_FLOOR: f32 = 3.0;
/// Up to so many features, the network sees them all. From there on, partial least squares is a
/// member.
const FEW_FEATURES: usize = 12;

#[derive(Debug, Clone, Default)]
pub struct Location {
    /// At each place, by a model that saw neither it nor its group.
    pub predicted: Vec<f32>,
    /// By how many nats in all the held-out rows are likelier than without the features.
    pub gain: f64,
    /// The features that were of use, and those whose levels act as labels do.
    pub used: Vec<usize>,
    pub as_labels: Vec<usize>,
}

/// Goes on from the `smooth` fits of the regression's `path`. Trees and network are fitted if the
/// problem `is_intricate`, which is found out here if it is not known.
pub fn fit(
    problem: &Problem,
    features: &[&Feature],
    (smooth, path): (Fits, Path),
    is_intricate: &mut Option<bool>,
) -> Location {
    let (mut used, mut as_labels, mut members) = (path.used, Vec::new(), vec![smooth]);
    let least = problem.held_out_nats(&members[0]) - EVIDENCE;
    if let Some((fits, found)) = effects::fit(problem, features, &members[0]) {
        as_labels = found.iter().filter(|each| each.1).map(|each| each.0).collect();
        if problem.held_out_nats(&fits) < least {
            used.iter_mut().for_each(|used| used.extend(found.iter().map(|each| each.0)));
            members.push(fits);
        }
    }
    if features.len() > FEW_FEATURES && heuristic!("partial_squares") {
        members.push(partial_squares::fit(problem, features));
    }
    let mut blended = blend(problem, &members);
    let is_worth_a_probe = || match features {
        [only] if !only.bins.nominal => {
            trees::has_step(problem, &only.bins, &problem.held_out(&blended))
        }
        _ => true,
    };
    if is_intricate.unwrap_or_else(is_worth_a_probe) {
        let forest = Forest::new(problem, features, &used);
        let probed = forest.boost(Some(&members[0]), &blended, Effort::Probe, None);
        let gain = problem.held_out_nats(&blended) - problem.held_out_nats(&probed);
        if *is_intricate.get_or_insert(gain > PROBE_GAIN || path.from_products > EVIDENCE) {
            let trees = forest.boost(None, &problem.unfitted(), Effort::Full, Some(&mut used));
            members.extend([probed, trees]);
            if features.len() > 1 && problem.len() >= 5 * FEWEST_ROWS && heuristic!("network") {
                let rival = problem.held_out_nats(&blend(problem, &members));
                members.push(network::fit(problem, &inputs(problem, features, &used), rival));
            }
            blended = blend(problem, &members);
        }
    }
    is_intricate.get_or_insert(false);
    let predicted = problem.held_out(&blended);
    let by_most =
        |at: &usize| 2 * used.iter().filter(|used| used.contains(at)).count() > used.len();
    Location {
        gain: problem.nats(&problem.start) - problem.nats(&predicted),
        used: (0..features.len()).filter(by_most).collect(),
        predicted,
        as_labels,
    }
}

/// The features that each fold's trees may cut, listed by place.
struct Forest<'a> {
    problem: &'a Problem<'a>,
    bins: Vec<Option<Bins>>,
    allowed: Vec<Vec<usize>>,
}

impl<'a> Forest<'a> {
    fn new(problem: &'a Problem, features: &[&Feature], used: &[Vec<usize>]) -> Self {
        let residuals = problem.residuals(&problem.start);
        let mut allowed = screen::features(problem.folds, &residuals, features, MAX_FEATURES);
        let mut bins = vec![None; features.len()];
        for (allowed, used) in allowed.iter_mut().zip(used) {
            allowed.extend(used);
            allowed.sort_unstable();
            allowed.dedup();
            for &at in allowed.iter() {
                bins[at].get_or_insert_with(|| features[at].bins.select(&problem.folds.rows));
            }
        }
        Self { problem, bins, allowed }
    }

    /// Boosts on from `start`, with cuts `along` another fit as well. Adds to `used` what was cut.
    fn boost(
        &self,
        along: Option<&Fits>,
        start: &Fits,
        effort: Effort,
        used: Option<&mut Vec<Vec<usize>>>,
    ) -> Fits {
        let folds = 0..self.allowed.len();
        let along = along.filter(|_| self.bins.len() > 1).into_iter().flatten();
        let directions = Vec::from_iter(along.map(|fit| Bins::of_values(fit)));
        let own = |fold: usize| {
            self.allowed[fold]
                .iter()
                .flat_map(|&at| &self.bins[at])
                .chain(directions.get(fold))
                .collect()
        };
        let boosted = trees::fit(self.problem, &folds.map(own).collect::<Vec<_>>(), start, effort);
        for ((used, allowed), importance) in
            used.into_iter().flatten().zip(&self.allowed).zip(boosted.importance)
        {
            let mut sorted = importance[..allowed.len()].to_vec();
            sorted.sort_by(f32::total_cmp);
            // Idle features are cut too, now and then. They set the floor.
            let least = (importance.iter().sum::<f32>() * USED_SHARE)
                .min(USED_FLOOR * sorted[sorted.len() / 4]);
            used.extend(
                allowed.iter().zip(importance).filter(|pair| pair.1 > least).map(|pair| *pair.0),
            );
            used.sort_unstable();
            used.dedup();
        }
        boosted.fits
    }
}

/// For each fold, the linear terms of the features that it used, or of all if they are few.
fn inputs(problem: &Problem, features: &[&Feature], used: &[Vec<usize>]) -> Vec<Inputs> {
    let of_fold = |used: &Vec<usize>| {
        let all = features.len() <= FEW_FEATURES || used.is_empty();
        let chosen = (0..features.len()).filter(|at| all || used.contains(at));
        Inputs::of_features(chosen.map(|at| features[at]), &problem.folds.rows)
    };
    used.iter().map(of_fold).collect()
}

/// The start, plus each member's change to it, by the non-negative weights that suit held-out rows.
fn blend(problem: &Problem, members: &[Fits]) -> Fits {
    let changes: Vec<_> =
        members.iter().map(|fits| difference(&problem.held_out(fits), &problem.start)).collect();
    let combined = |weights: &[f64], changes: &mut dyn Iterator<Item = Vec<f32>>| {
        let mut sum = problem.start.clone();
        weights
            .iter()
            .zip(changes)
            .for_each(|(&weight, change)| add_scaled(&mut sum, weight as f32, &change));
        sum
    };
    let loss = |weights: &[f64]| problem.nats(&combined(weights, &mut changes.iter().cloned()));
    let alone =
        |at: usize| (0..members.len()).map(|other| f64::from(other == at)).collect::<Vec<_>>();
    let tries = (0..=members.len()).map(alone).map(|weights| (loss(&weights), weights));
    let (mut least, mut weights) = tries.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    // Newton steps, each solved by coordinate descent. One is exact for squares.
    for _ in 0..if problem.bounds.is_none() { 1 } else { 5 } {
        let [residuals, curvatures] =
            problem.slopes(0..problem.len(), &combined(&weights, &mut changes.iter().cloned()));
        let line = |a: &Vec<f32>| {
            let weighted = product(a, &curvatures);
            changes.iter().map(|b| dot(&weighted, b)).collect()
        };
        let gram: Vec<Vec<f64>> = changes.iter().map(line).collect();
        let mut slopes: Vec<f64> = changes.iter().map(|change| dot(change, &residuals)).collect();
        let mut moved = weights.clone();
        for at in (0..members.len()).cycle().take(200 * members.len()) {
            // A weight over 2 would blow up a member that is little but noise.
            let step =
                (moved[at] + slopes[at] / gram[at][at].max(1e-12)).clamp(0.0, 2.0) - moved[at];
            moved[at] += step;
            slopes.iter_mut().zip(&gram[at]).for_each(|(slope, shared)| *slope -= step * shared);
        }
        match loss(&moved) {
            lower if lower < least => (least, weights) = (lower, moved),
            _ => break,
        }
    }
    let of_fold = |fold: usize| {
        combined(&weights, &mut members.iter().map(|fits| difference(&fits[fold], &problem.start)))
    };
    (0..problem.folds.spans.len()).map(of_fold).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;
    use crate::learn::Folds;
    use crate::learn::regression::Regression;
    use crate::stats::linear::gather;

    /// The share of the signal's variance that the fit misses, whether it is intricate, and it.
    fn missed(signal: fn(&[f32]) -> f32) -> (f64, bool, Location) {
        let (factors, folds) = (Factors::new(2000, 4), Folds::new(2000, None, None, 0));
        let [truth, y] = [0.0, 0.5]
            .map(|noise| gather(&factors.values(|f| signal(f) + noise * f[3]), &folds.rows));
        let features = Feature::of_columns(&factors.columns()[..3]);
        let (features, problem) = (Vec::from_iter(&features), Problem::squares(&folds, y));
        let (mut regression, mut is_intricate) =
            (Regression::new(&folds, &features, &problem.y), None);
        let path = regression.choose(&problem, true, usize::MAX);
        let smooth = (regression.fits(&problem, &path), path);
        let found = fit(&problem, &features, smooth, &mut is_intricate);
        let errors = difference(&truth, &found.predicted);
        (dot(&errors, &errors) / dot(&truth, &truth).max(1.0), is_intricate == Some(true), found)
    }

    #[test]
    fn a_sum_needs_only_the_regression_and_a_rule_needs_more() {
        let (sum, rule) =
            (missed(|f| f[0] + f[1]), missed(|f| (f[0] + 0.3).signum() * f[1].signum()));
        assert!(sum.0 < 0.01 && !sum.1 && sum.2.used.starts_with(&[0, 1]));
        assert!(rule.0 < 0.05 && rule.1);
    }

    #[test]
    fn noise_gains_nothing() {
        assert!(missed(|_| 0.0).2.gain < 2.0 * EVIDENCE);
    }
}
