//! The order alpha of a Rényi entropy, and the bias-corrected logarithm of a count at that order,
//! which generalizes the digamma function.

use std::sync::Arc;

use statrs::function::gamma::{digamma, ln_gamma};

use crate::runtime::cache::Cache;
use crate::stats::power_mean::PowerMean;

/// The Rényi order alpha. 1 is Shannon.
#[derive(Debug, Clone)]
pub struct Order {
    alpha: f64,
    small_logs: Arc<[f64]>,
}

impl Order {
    /// Powers of counts stay finite up to this order.
    pub const MAX: f64 = 100.0;

    pub fn new(alpha: f64) -> Self {
        // This close to 1, rounding would exceed the difference from Shannon.
        let alpha = if (alpha - 1.0).abs() < 1e-7 { 1.0 } else { alpha };
        let small_logs = (0..512).map(|count| log_count(f64::from(count), 1.0 - alpha)).collect();
        Self { alpha, small_logs }
    }

    pub fn shannon() -> Self {
        static SHANNON: Cache<(), Order> = Cache::new(1);
        SHANNON.get(&()).unwrap_or_else(|| SHANNON.keep((), Self::new(1.0)))
    }

    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// s = 1 - alpha, the power to which volumes are raised.
    pub fn power(&self) -> f64 {
        1.0 - self.alpha
    }

    pub fn is_shannon(&self) -> bool {
        self.alpha == 1.0
    }

    /// The log power mean of the volume in which a unit Poisson process has `count` points:
    /// (ln Γ(count + s) - ln Γ(count)) / s, which is digamma(count) for Shannon.
    #[inline]
    pub fn log_count(&self, count: usize) -> f64 {
        self.small_logs.get(count).copied().unwrap_or_else(|| log_count(count as f64, self.power()))
    }
}

/// The plug-in entropy of order 1 - `power`, of the shares that these counts or weights make.
pub(super) fn discrete_entropy<T: Copy + PartialEq + Into<f64>>(counts: &[T], power: f64) -> f64 {
    let total: f64 = counts.iter().map(|&count| count.into()).sum();
    let mut mean = PowerMean::new(power);
    for run in counts.chunk_by(|a, b| a == b) {
        let count: f64 = run[0].into();
        mean.add((total / count).ln(), count * run.len() as f64);
    }
    mean.log()
}

fn log_count(count: f64, power: f64) -> f64 {
    // Below -power the mean is infinite. Callers that come here calibrate on a null.
    let count = count.max(0.5 - power).max(1.0);
    if count > 32.0 * power.abs().max(1.0) {
        let centre = count + (power - 1.0) / 2.0;
        centre.ln() + (1.0 - power * power) / (24.0 * centre * centre)
    } else if power.abs() < 1e-4 {
        digamma(count + power / 2.0)
    } else {
        (ln_gamma(count + power) - ln_gamma(count)) / power
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_count_has_its_closed_form_at_whole_orders() {
        let (shannon, collision) = (Order::shannon(), Order::new(2.0));
        for count in [2, 3, 32, 33, 511, 512, 1_000_000] {
            assert!((shannon.log_count(count) - digamma(count as f64)).abs() < 1e-8);
            assert!((collision.log_count(count) - (count as f64 - 1.0).ln()).abs() < 1e-8);
        }
    }

    #[test]
    fn discrete_entropy_has_its_closed_form() {
        assert!((discrete_entropy(&[2u32, 1, 1], 0.0) - 1.5 * 2f64.ln()).abs() < 1e-12);
        assert!((discrete_entropy(&[0.5, 0.25, 0.25], -1.0) + 0.375f64.ln()).abs() < 1e-12);
    }
}
