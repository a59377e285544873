//! The canonical variates of two sets that are correlated beyond chance, without those that only
//! repeat stronger ones.
//!
//! Variates can be uncorrelated and still dependent, as a factor and its square are, and adding up
//! their information would count that factor twice. So each pair that is taken has its curves and
//! products regressed out of the others.

use super::canonical::{Canonical, Sides, chance, nats, unexplained, vouched};
use super::profile::DEVIATIONS;
use crate::data::Column;
use crate::estimate::value::Noisy;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::basis::{Basis, Term, normal_scores};
use crate::stats::linear::{add_scaled, dot, mean, product, standardized};
use crate::stats::span::Span;
use crate::stats::tail;

/// The greatest singular value of p by q Gaussians exceeds sqrt(p) + sqrt(q) + t with a chance of
/// about 0.3% at this t if they are few, and less if they are many.
const MARGIN: f64 = 1.0;
/// A variate repeats others if they predict more than this share of its variance.
const REPEATED: f64 = 0.5;
/// These bound the cost: the cosines of a summary, and the summaries whose products in twos and in
/// threes are regressed out.
const COSINES: usize = 8;
const IN_TWOS: usize = 32;
const IN_THREES: usize = 10;

#[derive(Default)]
pub struct Variates {
    /// The normal scores of the pairs, strongest first.
    pub pairs: Sides,
    /// The nats that they gained by being fitted to these rows.
    pub fitted: f64,
    /// The information of the pairs that are too faint to be told apart, with the noise of all.
    pub faint: Noisy,
    /// Whether the features hold curves of the summaries, and so lie near a sheet.
    pub are_curved: bool,
    /// The squared radius of each side's features, beside the pairs.
    squares: [Vec<f32>; 2],
}

impl Variates {
    /// Of orthonormal features on `n` free rows, beside the `earlier` summaries of each side.
    pub fn new(features: [&[Vec<f32>]; 2], earlier: &Sides, n: usize) -> Self {
        let Canonical { correlations, mut variates } = Canonical::new(features);
        if correlations.is_empty() {
            return Self::default();
        }
        let mut squares = features.map(radii);
        // Rows that swell on both sides at once raise what chance gives, as in a sandwich variance.
        let swell =
            mean(&product(&squares[0], &squares[1])) / mean(&squares[0]) / mean(&squares[1]);
        let left = |taken: usize| features.map(|side| side.len() - taken);
        let edge = |taken: usize| edge(left(taken), n) * swell.sqrt();
        let mut count =
            (0..correlations.len()).take_while(|&at| correlations[at] > edge(at)).count();
        let (mut curves, mut pairs) = (<[Curves; 2]>::default(), Sides::default());
        let mut has_moved = false;
        for side in 0..2 {
            for summary in &earlier[side] {
                has_moved |= curves[side].remove(summary, &mut variates[side]);
            }
        }
        while count > 0 {
            if std::mem::take(&mut has_moved) {
                let turned = Canonical::new(variates.each_ref().map(|side| &side[..count]));
                for (side, turned) in variates.iter_mut().zip(turned.variates) {
                    side.splice(..count, turned);
                }
            }
            let [u, v] = variates.each_mut().map(|side| side.remove(0));
            let rows = u.len() as f64;
            count -= 1;
            if dot(&u, &u).min(dot(&v, &v)) / rows < 1.0 - tuned!(REPEATED)
                || dot(&u, &v) / rows < edge(pairs[0].len())
            {
                continue;
            }
            for (side, values) in [u, v].into_iter().enumerate() {
                add_scaled(&mut squares[side], -1.0, &product(&values, &values));
                let scores = standardized(normal_scores(&values));
                has_moved |= curves[side].remove(&scores, &mut variates[side]);
                pairs[side].push(scores);
            }
        }
        let (taken, are_curved) = (pairs[0].len(), curves.iter().any(|side| side.are_held));
        let [all, rest, own] = [left(0), left(taken), [taken; 2]].map(|widths| chance(n, widths));
        let [all, rest] = [all, rest].map(|chance| chance.scaled(swell));
        // On a sheet, the faint pairs are mostly repeats.
        let faint = match are_curved {
            true => Noisy { value: 0.0, variance: all.variance - rest.variance },
            false => {
                Noisy { value: nats(&correlations[taken..], n) - rest.mean, variance: all.variance }
            }
        };
        Self { pairs, fitted: all.mean - rest.mean - own.mean, faint, are_curved, squares }
    }

    /// The variates of x alone that are correlated with y beyond chance.
    pub fn directions(sides: [&[Vec<f32>]; 2], n: usize) -> Vec<Vec<f32>> {
        let Canonical { correlations, variates: [mut x, _] } = Canonical::new(sides);
        let edge = edge(sides.map(<[_]>::len), n);
        x.truncate(correlations.partition_point(|&rho| rho > edge));
        x
    }

    /// The information of all the pairs, if they are Gaussian.
    pub fn gaussian(&self, seed: u64) -> Noisy {
        let (own, _) = vouched(self.pairs.each_ref().map(Vec::as_slice), seed);
        Noisy { value: own.value - self.fitted + self.faint.value, ..self.faint }
    }

    /// How far the rows have swollen on each side, in all but the first `shown` pairs. Of a pair, y
    /// counts what x leaves, so that Gaussian sets have independent radii.
    pub fn radii(&self, shown: usize) -> Option<[Vec<f32>; 2]> {
        let mut squares = self.squares.clone();
        for (u, v) in self.pairs[0].iter().zip(&self.pairs[1]).skip(shown) {
            let (rho, mut left) = (dot(u, v) / u.len() as f64, v.clone());
            add_scaled(&mut left, -rho as f32, u);
            add_scaled(&mut squares[0], 1.0, &product(u, u));
            let precision = unexplained(rho, u.len()).recip() as f32;
            add_scaled(&mut squares[1], precision, &product(&left, &left));
        }
        // Each variable that is left adds 1 to the mean.
        let are_left = squares.iter().all(|side| mean(side) > 0.5);
        (are_left && !self.are_curved && heuristic!("radii"))
            .then(|| squares.map(|side| standardized(normal_scores(&side))))
    }
}

/// The canonical correlation that chance hardly exceeds, between so many variables.
fn edge([p, q]: [usize; 2], n: usize) -> f64 {
    ((p as f64).sqrt() + (q as f64).sqrt() + MARGIN) / (n as f64).sqrt()
}

fn radii(variables: &[Vec<f32>]) -> Vec<f32> {
    let mut squares = vec![0.0; variables[0].len()];
    variables.iter().for_each(|values| add_scaled(&mut squares, 1.0, &product(values, values)));
    squares
}

/// The functions of one side's summaries that its other variates were found to follow.
#[derive(Default)]
struct Curves {
    summaries: Vec<Vec<f32>>,
    found: Span,
    /// Whether the variates held much of one of them.
    are_held: bool,
}

impl Curves {
    /// Regresses the curves of a new summary, and its products with earlier ones, out of
    /// `variates`, where they matter beyond chance. Says whether any did.
    fn remove(&mut self, summary: &[f32], variates: &mut [Vec<f32>]) -> bool {
        if variates.is_empty() || self.summaries.len() >= IN_TWOS || !heuristic!("repeats") {
            return false;
        }
        self.summaries.push(summary.to_vec());
        let (all, basis) = (&self.summaries, Basis::new(&Column::from_values(summary)));
        let twos = all.iter().map(|other| product(summary, other));
        let few = if all.len() <= IN_THREES { all.len() } else { 0 };
        let threes = (0..few).flat_map(|i| (0..=i).map(move |j| product(&all[i], &all[j])));
        let cosines = basis.cosines(COSINES).chain([Term::Cosine(1)]).map(|term| basis.all(term));
        let terms = twos.chain(threes.map(|two| product(summary, &two))).chain(cosines);
        let (before, width) = (self.found.axes.len(), variates.len() as f64);
        let (mut squares, rows) = (radii(variates), summary.len() as f64);
        for term in terms {
            let mut term = self.found.residuals(standardized(term));
            // The variates have nothing of the summaries themselves.
            for summary in all.iter().take(IN_THREES).chain(all.last()) {
                let shared = dot(summary, &term) / rows;
                add_scaled(&mut term, -shared as f32, summary);
            }
            let sums = Vec::from_iter(variates.iter().map(|values| dot(values, &term)));
            let (sum, size) = (sums.iter().map(|sum| sum * sum).sum::<f64>(), dot(&term, &term));
            // A chi-square, with a sandwich variance, at the level 1 / n.
            let statistic = width * sum / dot(&product(&term, &term), &squares).max(1e-9);
            let is_found = tail::gamma((statistic - width) / 2.0, width / 2.0) > rows.ln();
            if is_found && size > 1e-3 * rows && self.found.extend(term.clone()) {
                self.are_held |= sum / (rows * rows) > tuned!(REPEATED).powi(2);
                // A coefficient that is only noise would blur a variate that repeats nothing.
                for (values, sum) in variates.iter_mut().zip(sums) {
                    if sum * sum > DEVIATIONS.powi(2) * size {
                        add_scaled(values, (-sum / size) as f32, &term);
                    }
                }
                squares = radii(variates);
            }
        }
        self.found.axes.len() > before
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn a_factor_and_its_powers_count_once() {
        let factors = Factors::new(2000, 2);
        let [x, y] = [0.0, 0.5].map(|own| {
            let power = |k| standardized(factors.values(|f| (f[0] + own * f[1]).powi(k)));
            Span::from_iter([1, 2, 3].map(power)).axes
        });
        let variates = Variates::new([&x, &y], &Sides::default(), 2000);
        assert!(variates.pairs[0].len() == 1 && variates.are_curved);
        assert_near(variates.gaussian(0).value, 5f64.ln() / 2.0, 0.9, 2000);
    }

    #[test]
    fn variates_fitted_to_wide_sets_overstate_nothing() {
        let factors = Factors::new(1000, 160);
        let own = |at: usize| factors.values(|f| f[at] + if at == 80 { 2.0 * f[0] } else { 0.0 });
        let [x, y] = [0..80, 80..160].map(|at| Span::from_iter(at.map(own).map(standardized)).axes);
        let found = Variates::new([&x, &y], &Sides::default(), 1000).gaussian(0);
        // Chance adds 3.5 nats, which vary by 0.06.
        assert_near(found.value, 5f64.ln() / 2.0, 2.1, 1000);
    }
}
