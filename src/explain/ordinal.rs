//! The proportional odds model (McCullagh, 1980): P(y <= k) = F(c_k - m), where F is the logistic
//! function and the index m is a sum of terms. With two levels it is logistic regression.
//!
//! Its cuts c are free, so it is h(y) = m + e for any increasing h. Its log-likelihood is concave,
//! and is maximized by Newton's method with step halving.

use nalgebra::{DMatrix, DVector};

use crate::data::Column;
use crate::learn::Folds;
use crate::runtime::task::checkpoint;
use crate::stats::basis::middles;
use crate::stats::linear::{add_scaled, dot, mean, product};

/// So many levels resolve about 3 nats.
const MAX_LEVELS: usize = 48;
/// A normal prior keeps a standardized coefficient finite where levels lie apart. This is its
/// standard deviation, for each cut that the index has to span.
const PRIOR: f64 = 10.0;
/// The share that is added to each curvature, for terms that differ only by rounding.
const DAMPING: f64 = 1e-6;
const MAX_STEPS: usize = 50;
/// A cut that all its rows have left far behind has hardly any curvature, and takes a vast step.
const MAX_HALVINGS: usize = 30;

/// An ordered target in a few levels, listed by place.
pub struct Levels<'a> {
    folds: &'a Folds,
    levels: Vec<usize>,
    masses: Vec<f64>,
}

/// Everything is listed by place.
#[derive(Debug, Clone)]
pub struct Ordinal {
    pub index: Vec<f32>,
    pub log_masses: Vec<f32>,
    /// The slope of each log mass in the index.
    pub residuals: Vec<f32>,
    /// The curvature that comes from a level's lower cut, and from its upper one.
    curvatures: [Vec<f32>; 2],
    cuts: Vec<f64>,
}

impl<'a> Levels<'a> {
    pub fn new(column: &Column, folds: &'a Folds) -> Self {
        let most = folds.len().isqrt().clamp(3, MAX_LEVELS);
        let (mut merged, mut last, mut count) = (Vec::new(), None, 0);
        for (level, share) in middles(&column.counts()).enumerate() {
            // On the arcsine scale, levels are finest in the tails, where values lie far apart.
            let angle = (1.0 - 2.0 * share).acos() / std::f64::consts::PI;
            let bin = if column.levels() <= most { level } else { (angle * most as f64) as usize };
            count += usize::from(last.replace(bin) != Some(bin));
            merged.push(count - 1);
        }
        let levels = Vec::from_iter(column.codes().iter().map(|&code| merged[code as usize]));
        let mut own = Self { folds, levels, masses: vec![0.0; count] };
        own.masses = own.sums(&folds.weighted(vec![1.0; folds.len()], 0));
        own
    }

    /// The fit without any term.
    pub fn margin(&self) -> Ordinal {
        let (total, mut below) = (self.masses.iter().sum::<f64>(), 0.0);
        let cut = |mass: &f64| {
            below += mass;
            (below / (total - below)).ln()
        };
        let cuts = self.masses[..self.masses.len() - 1].iter().map(cut).collect();
        self.at(vec![0.0; self.folds.len()], cuts)
    }

    /// The fit of `terms`, from these first `weights` and the cuts of a `near` fit.
    pub fn fit(&self, terms: &[&[f32]], weights: &[f64], near: &Ordinal) -> Ordinal {
        let count = terms.len();
        let precision = (PRIOR * near.cuts.len().max(1) as f64).powi(-2);
        let prior = Vec::from_iter(terms.iter().map(|t| precision * dot(t, t) / t.len() as f64));
        let at = |all: DVector<f64>| {
            let mut index = vec![0.0; self.folds.len()];
            terms.iter().zip(&all).for_each(|(term, &w)| add_scaled(&mut index, w as f32, term));
            let fit = self.at(index, all.as_slice()[count..].to_vec());
            let penalty: f64 = prior.iter().zip(&all).map(|(prior, w)| prior * w * w / 2.0).sum();
            (self.folds.sum(&fit.log_masses) - penalty, fit, all)
        };
        let first = weights.iter().copied().chain(std::iter::repeat(0.0)).take(count);
        let mut best = at(DVector::from_vec(first.chain(near.cuts.iter().copied()).collect()));
        for _ in 0..MAX_STEPS {
            let (mut slopes, mut curvatures) = self.newton(terms, &best.1);
            for (term, prior) in prior.iter().enumerate() {
                slopes[term] -= prior * best.2[term];
                curvatures[(term, term)] += prior + DAMPING * curvatures[(term, term)];
            }
            let Some(step) = curvatures.cholesky().map(|root| root.solve(&slopes)) else { break };
            let mut tries =
                (0..MAX_HALVINGS).map(|halved| at(&best.2 + &step / f64::from(1 << halved)));
            // Cuts that have crossed give NaN, which is no better.
            let Some(better) = tries.find(|tried| tried.0 >= best.0 - 1e-3) else { break };
            best = better;
            if step.dot(&slopes) < 1.0 {
                break;
            }
        }
        best.1
    }

    fn at(&self, index: Vec<f32>, cuts: Vec<f64>) -> Ordinal {
        checkpoint();
        let ends = [&[f64::NEG_INFINITY][..], &cuts, &[f64::INFINITY]].concat();
        let widths = Vec::from_iter(ends.windows(2).map(|e| (-(e[0] - e[1]).exp_m1()).ln() as f32));
        let [mut log_masses, mut residuals, mut lower, mut upper] = [(); 4].map(|()| Vec::new());
        for (&level, &at) in self.levels.iter().zip(&index) {
            // F(b) - F(a) = F(-a) F(b) (1 - exp(a - b))
            let [below, above] = [ends[level] as f32 - at, at - ends[level + 1] as f32]
                .map(|odds| 1.0 / (1.0 + odds.min(40.0).exp()));
            log_masses.push((below * above).ln() + widths[level]);
            residuals.push(above - below);
            lower.push(below * (1.0 - below));
            upper.push(above * (1.0 - above));
        }
        Ordinal { index, log_masses, residuals, curvatures: [lower, upper], cuts }
    }

    /// The slopes of the log-likelihood in the terms' weights and then the cuts, and the lower
    /// triangle of minus its second derivatives.
    fn newton(&self, terms: &[&[f32]], fit: &Ordinal) -> (DVector<f64>, DMatrix<f64>) {
        let (count, cuts) = (terms.len(), &fit.cuts);
        let size = count + cuts.len();
        let (mut slopes, mut curvatures) = (DVector::zeros(size), DMatrix::zeros(size, size));
        let sides = fit.curvatures.clone().map(|side| self.folds.weighted(side, 0));
        let residuals = self.folds.weighted(fit.residuals.clone(), 0);
        for (a, term) in terms.iter().enumerate() {
            checkpoint();
            let [mut lower, upper] = sides.each_ref().map(|side| product(side, term));
            let [below, above] = [&lower, &upper].map(|side| self.sums(side));
            (0..cuts.len()).for_each(|k| curvatures[(count + k, a)] = -below[k + 1] - above[k]);
            add_scaled(&mut lower, 1.0, &upper);
            (0..=a).for_each(|b| curvatures[(a, b)] = dot(&lower, terms[b]));
            slopes[a] = dot(&residuals, term);
        }
        let [below, above] = sides.each_ref().map(|side| self.sums(side));
        let beyond = |side: usize| {
            let share =
                |(&level, &at): (&usize, &f32)| match cuts.get((level + side).wrapping_sub(1)) {
                    Some(&cut) => 1.0 / (1.0 + ((cut as f32 - at) * [-1.0, 1.0][side]).exp()),
                    None => 0.0,
                };
            self.sums(
                &self.folds.weighted(self.levels.iter().zip(&fit.index).map(share).collect(), 0),
            )
        };
        let [under, over] = [0, 1].map(beyond);
        for k in 0..cuts.len() {
            let at = count + k;
            slopes[at] += over[k] - under[k + 1];
            curvatures[(at, at)] += below[k + 1] + above[k] + 1e-6;
            if k > 0 {
                let odds = (cuts[k] - cuts[k - 1]).exp_m1().recip();
                let (slope, curvature) =
                    (self.masses[k] * odds, self.masses[k] * odds * (1.0 + odds));
                slopes[at] += slope;
                slopes[at - 1] -= slope;
                curvatures[(at, at)] += curvature;
                curvatures[(at - 1, at - 1)] += curvature;
                curvatures[(at, at - 1)] -= curvature;
            }
        }
        (slopes, curvatures)
    }

    fn sums(&self, values: &[f32]) -> Vec<f64> {
        let mut sums = vec![0.0; self.masses.len()];
        self.levels.iter().zip(values).for_each(|(&level, &own)| sums[level] += f64::from(own));
        sums
    }
}

impl Ordinal {
    /// The index, plus each residual over the mean curvature. Least squares on that is a step of
    /// Fisher's scoring.
    pub fn working(&self) -> Vec<f32> {
        let curvature = self.curvatures.iter().map(|side| mean(side)).sum::<f64>().max(1e-3);
        let mut values = self.index.clone();
        add_scaled(&mut values, curvature.recip() as f32, &self.residuals);
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_two_by_two_table_gives_its_log_odds_ratio() {
        let folds = Folds::new(1000, None, None, 0);
        let x = Vec::from_iter((0..1000).map(|row| if row < 500 { -1.0 } else { 1.0 }));
        let y = Column::new(
            "",
            (0..1000).map(|row| u64::from(row % 5 == 0) ^ (row / 500)).collect(),
            false,
        );
        let levels = Levels::new(&y, &folds);
        let index = levels.fit(&[&x], &[], &levels.margin()).index;
        assert!(((index[0] - index[999]).abs() - 16f32.ln()).abs() < 0.01);
    }
}
