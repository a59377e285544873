//! The Gaussian part of a dependence: its closed form, and its use against noise.

use statrs::function::gamma::digamma;

use super::{Order, Settings};

/// The information of a Gaussian whose correlation matrix has these eigenvalues.
pub fn information(eigenvalues: &[f64], order: &Order) -> f64 {
    let power = order.power();
    let term = |&eigenvalue: &f64| {
        let excess = eigenvalue - 1.0;
        let bent = if order.is_shannon() { excess } else { (power * excess).ln_1p() / power };
        (bent - eigenvalue.max(1e-12).ln()) / 2.0
    };
    eigenvalues.iter().map(term).sum()
}

/// The eigenvalues with the correlations shrunk until [`information`] is finite, with room to spare.
/// Orders up to 1 need no shrinking.
pub fn within_reach(eigenvalues: &[f64], order: &Order) -> Vec<f64> {
    let strain = -order.power() * (eigenvalues.iter().copied().fold(1.0, f64::max) - 1.0);
    let share = if strain > 0.75 { 0.75 / strain } else { 1.0 };
    eigenvalues.iter().map(|eigenvalue| (1.0 + share * (eigenvalue - 1.0)).max(1e-12)).collect()
}

/// Keeps as much of `value` as stands out from a squared noise level.
pub fn shrink(value: f64, noise: f64) -> f64 {
    if value * value > noise { value - noise / value } else { 0.0 }
}

/// What chance alone gives for -ln(1 - R²) / 2, summed over some regressions of normal scores.
#[derive(Debug, Clone, Copy, Default)]
pub struct Chance {
    pub mean: f64,
    pub variance: f64,
}

impl Chance {
    /// For regressions on `n` rows with these numbers of predictors, each at most n - 3.
    pub fn new(n: usize, regressions: impl IntoIterator<Item = usize>) -> Self {
        regressions.into_iter().fold(Self::default(), |sum, predictors| {
            let (all, left) = ((n - 1) as f64, (n - 1 - predictors) as f64);
            Self {
                mean: sum.mean + (digamma(all / 2.0) - digamma(left / 2.0)) / 2.0,
                variance: sum.variance + (1.0 / (left - 1.0) - 1.0 / (all - 1.0)) / 2.0,
            }
        })
    }

    /// The same for scores that have only this share of the normal scores' variance.
    pub fn scaled(self, share: f64) -> Self {
        Self { mean: self.mean * share, variance: self.variance * share * share }
    }

    /// What is left of `found` beyond chance.
    pub fn discount(&self, found: f64) -> f64 {
        shrink((found - self.mean).max(0.0), 4.0 * self.variance)
    }
}

/// A raw estimate at each order, with what is needed to tell it from noise.
#[derive(Debug, Clone, PartialEq)]
pub struct Estimate {
    pub values: Vec<f64>,
    /// Each value's variance under independence. Filled only where `clip` is set.
    pub noise: Vec<f64>,
    /// The Gaussian part beyond chance: a lower bound on Shannon information, with little noise.
    pub floor: f64,
    /// The eigenvalues of a correlation matrix that has the shape of that part.
    pub eigenvalues: Vec<f64>,
}

impl Estimate {
    /// The values, clipped if the settings ask for that.
    pub fn read(self, settings: &Settings) -> Vec<f64> {
        if settings.clip { self.clipped(&settings.orders) } else { self.values }
    }

    /// The Gaussian part, plus as much of the rest as stands out from noise. Never negative.
    pub fn clipped(&self, orders: &[Order]) -> Vec<f64> {
        let clip = |((&value, &noise), order): ((&f64, &f64), &Order)| {
            let centre = self.gaussian_part(order);
            let least = if order.alpha() >= 1.0 { self.floor } else { 0.0 };
            (centre + shrink(value - centre, 4.0 * noise)).max(least)
        };
        self.values.iter().zip(&self.noise).zip(orders).map(clip).collect()
    }

    fn gaussian_part(&self, order: &Order) -> f64 {
        if order.is_shannon() || self.floor == 0.0 {
            return self.floor;
        }
        let eigenvalues = within_reach(&self.eigenvalues, order);
        let shannon = -eigenvalues.iter().map(|eigenvalue| eigenvalue.ln()).sum::<f64>() / 2.0;
        self.floor * information(&eigenvalues, order) / shannon
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closed_form_matches_the_determinants_of_a_pair() {
        let (rho, eigenvalues) = (0.6f64, [1.6, 0.4]);
        assert!((information(&eigenvalues, &Order::shannon()) + 0.64f64.ln() / 2.0).abs() < 1e-12);
        for alpha in [0.5, 0.999, 2.0] {
            let mixed = (1.0 - ((1.0 - alpha) * rho).powi(2)).ln();
            let expected = -(mixed - (1.0 - alpha) * 0.64f64.ln()) / (2.0 * (alpha - 1.0));
            assert!((information(&eigenvalues, &Order::new(alpha)) - expected).abs() < 1e-10);
        }
    }

    #[test]
    fn shrunk_correlations_have_a_finite_closed_form() {
        let order = Order::new(3.0);
        assert!(information(&[1.9, 0.1], &order).is_nan());
        assert!(information(&within_reach(&[1.9, 0.1], &order), &order).is_finite());
    }
}
