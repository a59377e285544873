//! Partial least squares: conjugate gradient steps towards the regression on all the linear terms,
//! stopped when held-out rows no longer improve. It shrinks much as ridge regression does, so it
//! gathers what many faint or correlated columns say together, however many they are.

use std::ops::Range;

use super::feature::Feature;
use super::problem::{Fits, Problem, Stagewise, until_no_gain};
use crate::runtime::task::{self, checkpoint};
use crate::stats::linear::{add_scaled, dot, product, standardized};

/// Caps on the memory and the time. The terms beyond them are left to the other members.
const MAX_VALUES: usize = 1 << 25;
const MAX_STEPS: usize = 30;

pub fn fit(problem: &Problem, features: &[&Feature]) -> Fits {
    let terms = features.iter().flat_map(|f| f.linear.iter().map(move |&term| (f, term)));
    let terms: Vec<_> = terms.take(MAX_VALUES / problem.len()).collect();
    let terms = task::map(&terms, |(f, term)| standardized(f.basis.at(*term, &problem.folds.rows)));
    let descent = |fold: usize| {
        let mut is_trained = vec![0.0; problem.len()];
        problem.folds.training(fold).for_each(|span| is_trained[span].fill(1.0));
        let (fit, best) = (problem.start.clone(), problem.start.clone());
        let direction = vec![0.0; problem.len()];
        Descent { problem, terms: &terms, is_trained, fit, best, direction, steepness: 1.0 }
    };
    let descents = (0..problem.folds.spans.len()).map(descent).collect();
    until_no_gain(problem.folds, |fit| problem.nats(fit), descents, [1, MAX_STEPS], f64::INFINITY)
}

struct Descent<'a> {
    problem: &'a Problem<'a>,
    terms: &'a [Vec<f32>],
    is_trained: Vec<f32>,
    fit: Vec<f32>,
    best: Vec<f32>,
    /// How the last step moved the fit, and the square of the gradient before it.
    direction: Vec<f32>,
    steepness: f64,
}

impl Stagewise for Descent<'_> {
    type Output = Vec<f32>;

    fn advance(&mut self) {
        let n = self.fit.len();
        let slopes = self.problem.slopes(0..n, &self.fit);
        let [residuals, curvatures] = slopes.map(|values| product(&values, &self.is_trained));
        let (mut direction, mut steepness) = (vec![0.0; n], 1e-30);
        for term in self.terms {
            checkpoint();
            let slope = dot(term, &residuals) / n as f64;
            add_scaled(&mut direction, slope as f32, term);
            steepness += slope * slope;
        }
        add_scaled(&mut direction, (steepness / self.steepness) as f32, &self.direction);
        let curvature = dot(&product(&direction, &curvatures), &direction).max(1e-30);
        add_scaled(&mut self.fit, (dot(&direction, &residuals) / curvature) as f32, &direction);
        (self.direction, self.steepness) = (direction, steepness);
    }

    fn predict(&self, places: Range<usize>) -> Vec<f32> {
        self.fit[places].to_vec()
    }

    fn keep(&mut self) {
        self.best.copy_from_slice(&self.fit);
    }

    fn finish(self) -> Vec<f32> {
        self.best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::learn::Folds;
    use crate::stats::linear::gather;

    #[test]
    fn a_hundred_faint_columns_leave_the_error_of_least_squares() {
        let (factors, folds) = (Factors::new(2000, 101), Folds::new(2000, None, None, 0));
        let y = factors.values(|f| f[..100].iter().sum::<f32>() / 10.0 + f[100]);
        let problem = Problem::squares(&folds, gather(&y, &folds.rows));
        let features = Feature::of_columns(&factors.columns()[..100]);
        let nats = problem.held_out_nats(&fit(&problem, &Vec::from_iter(&features)));
        // 100 coefficients on 1,600 rows raise the variance of the errors by 100 / 1,500.
        assert_near(nats / 2000.0, (1.0f64 / 15.0).ln_1p() / 2.0, 0.71, 2000);
    }
}
