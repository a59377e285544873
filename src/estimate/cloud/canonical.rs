//! Hotelling's canonical correlations, and the information of the Gaussian that has them.

use std::f64::consts::FRAC_1_SQRT_2;

use nalgebra::DMatrix;

use crate::estimate::gaussian::Chance;
use crate::estimate::value::Noisy;
use crate::runtime::random::some_rows;
use crate::runtime::task::{self, checkpoint};
use crate::stats::linear::{add_scaled, dot, gather};
use crate::stats::span::Span;

/// The rows that are paired with each other to check a Gaussian.
const CHECKED_ROWS: usize = 256;

/// Some centred variables of each side, as lists of values.
pub type Sides = [Vec<Vec<f32>>; 2];

/// Pairs of variates, from the most correlated down.
pub struct Canonical {
    pub correlations: Vec<f64>,
    pub variates: Sides,
}

impl Canonical {
    /// For orthonormal variables. Of others, it gives the directions of the greatest covariance.
    pub fn new([x, y]: [&[Vec<f32>]; 2]) -> Self {
        if x.is_empty() || y.is_empty() {
            return Self { correlations: Vec::new(), variates: Sides::default() };
        }
        let n = x[0].len();
        let products = task::map(y, |b| Vec::from_iter(x.iter().map(|a| dot(a, b) / n as f64)));
        let svd = DMatrix::from_vec(x.len(), y.len(), products.concat()).svd(true, true);
        let weights = [svd.u, svd.v_t.map(|v| v.transpose())].map(|w| w.expect("it was asked for"));
        let variates = [(x, &weights[0]), (y, &weights[1])].map(|(side, weights)| {
            task::each(weights.ncols(), |at| {
                checkpoint();
                let mut sum = vec![0.0; n];
                let terms = side.iter().zip(weights.column(at).into_iter().copied());
                terms.for_each(|(values, weight)| add_scaled(&mut sum, weight as f32, values));
                sum
            })
        });
        Self { correlations: svd.singular_values.data.into(), variates }
    }
}

/// What chance gives for the Gaussian information between so many variables.
pub fn chance(n: usize, [p, q]: [usize; 2]) -> Chance {
    // Each variable of y is regressed on x and those before it, and on those alone.
    let [with, without] = [p..p + q, 0..q].map(|widths| Chance::new(n, widths));
    Chance { mean: with.mean - without.mean, variance: with.variance - without.variance }
}

/// 1 - ρ², as far as `n` ranks can show it.
pub fn unexplained(correlation: f64, n: usize) -> f64 {
    (1.0 - correlation * correlation).max((n as f64).powi(-2))
}

/// The information of Gaussian pairs with these correlations.
pub fn nats(correlations: &[f64], n: usize) -> f64 {
    correlations.iter().map(|&rho| -unexplained(rho, n).ln() / 2.0).sum()
}

/// The Gaussian information beyond chance and less its [`overstatement`], and then that.
pub fn vouched(sides: [&[Vec<f32>]; 2], seed: u64) -> (Noisy, f64) {
    let [x, y] = sides.map(|side| Span::from_iter(side.iter().cloned()).axes);
    let Some(n) = x.first().and(y.first()).map(Vec::len) else { return Default::default() };
    let (canonical, Chance { mean, variance }) =
        (Canonical::new([&x, &y]), chance(n, [x.len(), y.len()]));
    let value = nats(&canonical.correlations, n) - mean;
    let excess = overstatement(&canonical, seed).min(value).max(0.0);
    (Noisy { value: value - excess, variance }, excess)
}

/// How far the Gaussian information lies above what it can vouch for.
///
/// It is the mean of a log density ratio f over the rows. For any f, that mean less the log of the
/// mean of exp(f) over mismatched rows is a lower bound on the information. The second term is 0
/// if either side is Gaussian, and large if both are clusters or sheets. Then a share of f loses less.
fn overstatement(Canonical { correlations, variates }: &Canonical, seed: u64) -> f64 {
    let n = variates[0][0].len();
    let rows = some_rows(n, CHECKED_ROWS, seed);
    let mut logs = vec![vec![nats(correlations, n); rows.len()]; rows.len()];
    for (at, &rho) in correlations.iter().enumerate() {
        let [x, y] = variates.each_ref().map(|side| gather(&side[at], &rows));
        let precision = unexplained(rho, n).recip();
        for (logs, &x) in logs.iter_mut().zip(&x) {
            for (log, y) in logs.iter_mut().zip(y.iter().map(|&y| f64::from(y))) {
                *log += (y * y - precision * (y - rho * f64::from(x)).powi(2)) / 2.0;
            }
        }
    }
    let excess = |share: f64| {
        let mut sums = [vec![0.0; rows.len()], vec![0.0; rows.len()]];
        for (i, logs) in logs.iter().enumerate() {
            for (j, log) in logs.iter().enumerate().filter(|&(j, _)| j != i) {
                let ratio = (share * log).min(500.0).exp();
                sums[0][i] += ratio;
                sums[1][j] += ratio;
            }
        }
        let len = rows.len() as f64;
        let mean_log = |sums: Vec<f64>| sums.iter().map(|sum| (sum / (len - 1.0)).ln() / len).sum();
        (1.0 - share) * nats(correlations, n)
            + sums.into_iter().map(mean_log).fold(f64::INFINITY, f64::min)
    };
    // The bound is concave in the share of f, so the search ends at its first fall.
    let (mut share, mut least) = (1.0, excess(1.0));
    while least > 0.0 {
        share *= FRAC_1_SQRT_2;
        match excess(share) {
            own if own < least - 1e-3 => least = own,
            _ => break,
        }
    }
    least
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::stats::linear::standardized;

    #[test]
    fn a_gaussian_has_its_closed_form_and_a_copied_coin_no_more_than_its_entropy() {
        let factors = Factors::new(4000, 3);
        let variable = |of: fn(&[f32]) -> f32| standardized(factors.values(of));
        let (x, y) = ([variable(|f| f[0]), variable(|f| f[1])], [variable(|f| f.iter().sum())]);
        assert_near(vouched([&x, &y], 0).0.value, 3f64.ln() / 2.0, 0.82, 4000);
        let coin = [variable(|f| f[0].signum() + 0.01 * f[1])];
        assert!(vouched([&coin, &[variable(|f| f[0].signum())]], 0).0.value < 0.75);
    }
}
