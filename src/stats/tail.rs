//! Tails of null distributions, and ways to combine p-values.
//!
//! A tail is given as its surprise, -ln p, which cannot underflow.

use std::f64::consts::{LN_2, PI, SQRT_2};

use statrs::function::erf::erfc;

/// No p-value is reported below this.
const LEAST_PVALUE: f64 = 1e-300;

/// A component statistic: one way of looking for dependence, and what it found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Component {
    /// Its share of the false alarms, in proportion to the other components'.
    pub weight: f64,
    pub surprise: f64,
}

/// The p-value of the best of some components, by Šidák's (1967) rule: exact if they are
/// independent, and cautious if they overlap.
pub fn combined(components: &[Component]) -> f64 {
    let total: f64 = components.iter().map(|component| component.weight).sum();
    let alone = |component: &Component| best_of(total / component.weight, component.surprise);
    components.iter().map(alone).fold(1.0, f64::min)
}

/// -ln of [`combined`]. Far in the tail that is Bonferroni's rule, which cannot underflow.
pub fn combined_surprise(components: &[Component]) -> f64 {
    let total: f64 = components.iter().map(|component| component.weight).sum();
    let alone = |component: &Component| component.surprise + (component.weight / total).ln();
    components.iter().map(alone).fold(-combined(components).ln(), f64::max)
}

/// The p-value of the best of so many `tries`, by the same rule.
pub fn best_of(tries: f64, surprise: f64) -> f64 {
    (-((-(-surprise.max(0.0)).exp()).ln_1p() * tries).exp_m1()).max(LEAST_PVALUE)
}

/// Of a standard normal above `z`.
pub fn normal(z: f64) -> f64 {
    if z < 30.0 { LN_2 - erfc(z / SQRT_2).ln() } else { (z * z + (2.0 * PI * z * z).ln()) / 2.0 }
}

/// Of a standard normal beyond `z` on either side.
pub fn two_sided(z: f64) -> f64 {
    normal(z.abs()) - LN_2
}

/// The same for a sum with this `skewness`, whose tail on that side is widened to a Poisson
/// count's.
pub fn skewed(z: f64, skewness: f64) -> f64 {
    two_sided(unskewed(z, skewness))
}

/// The standard normal deviate that has the [`skewed`] tail.
pub fn unskewed(z: f64, skewness: f64) -> f64 {
    let step = skewness * z;
    if step < 1e-4 { z } else { z * (2.0 * ((1.0 + step) * step.ln_1p() - step)).sqrt() / step }
}

/// Of a gamma variable of scale 1 lying `excess` above its mean, by the saddlepoint formula r*
/// (Barndorff-Nielsen, 1986).
pub fn gamma(excess: f64, shape: f64) -> f64 {
    let ratio = excess / shape;
    if ratio <= -1.0 {
        return 0.0;
    }
    let linear = excess / shape.sqrt();
    if ratio.abs() < 1e-4 {
        return normal(linear + 1.0 / (3.0 * shape.sqrt()));
    }
    let root = (2.0 * shape * (ratio - ratio.ln_1p())).sqrt().copysign(excess);
    normal(root + (linear / root).ln() / root)
}

/// Replaces p-values by those of Benjamini and Hochberg (1995). NaN stays, and is not counted.
pub fn adjust(pvalues: &mut [f64]) {
    let mut known: Vec<&mut f64> = pvalues.iter_mut().filter(|p| !p.is_nan()).collect();
    crate::runtime::task::checkpoint();
    crate::runtime::sort::sort_by(&mut known, &|a, b| a.total_cmp(b));
    let (tests, mut least) = (known.len() as f64, 1.0);
    for (below, pvalue) in known.into_iter().enumerate().rev() {
        least = (*pvalue * (tests / (below + 1) as f64)).min(least);
        *pvalue = least;
    }
}

/// A studentized sum after Hall's (1992) transformation for its `skewness`, where that lowers it. A
/// sample that lacks the rare terms which balance the others has a large sum and a small variance.
pub fn lowered(z: f64, skewness: f64) -> f64 {
    let (size, skewness) = (z.abs(), (skewness * z.signum()).min(0.0));
    let step = skewness * size / 3.0;
    (size * (1.0 + step + step * step / 3.0) + skewness / 6.0).clamp(0.0, size).copysign(z)
}

#[cfg(test)]
mod tests {
    use statrs::function::gamma::gamma_ur;

    use super::*;

    #[test]
    fn the_gamma_tail_matches_the_incomplete_gamma_function() {
        for shape in [0.5f64, 2.0, 40.0, 5000.0] {
            for deviations in [-0.5, 0.0, 1.0, 4.0, 20.0] {
                let excess = deviations * shape.sqrt();
                let exact = -gamma_ur(shape, shape + excess).ln();
                assert!((gamma(excess, shape) - exact).abs() < 0.15, "{shape}, {deviations}");
            }
        }
    }

    #[test]
    fn the_normal_tail_goes_on_where_a_p_value_would_underflow() {
        assert!((two_sided(-1.959_964) + 0.05f64.ln()).abs() < 1e-6);
        assert!((normal(30.0 - 1e-9) - normal(30.0)).abs() < 0.01);
        assert_eq!(combined(&[Component { weight: 1.0, surprise: normal(1e3) }]), LEAST_PVALUE);
    }

    #[test]
    fn two_equal_components_are_two_tries() {
        let component = |pvalue: f64| Component { weight: 3.0, surprise: -pvalue.ln() };
        assert!((combined(&[component(0.1), component(0.7)]) - 0.19).abs() < 1e-12);
        assert_eq!(combined(&[]), 1.0);
    }
}
