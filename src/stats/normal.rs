//! The standard normal distribution on intervals: their probabilities, the moments within them, and
//! random draws from them.
//!
//! An interval may be as narrow as a point or reach far into a tail, so probabilities come from
//! Mills' ratio R(x) = (1 - Φ(x)) / φ(x), which loses no digits there. All is in single precision,
//! and has no branch that would keep the compiler from vectorizing it.

use std::f32::consts::PI;

use super::basis::cos_pi;
use super::linear::{gather, replaced};
use crate::runtime::logarithm::{exp, log};
use crate::runtime::simd::vectorized;

/// The end of an interval that has none.
pub const FAR: f32 = 1e7;
/// Single precision holds the ends of an interval of this width, around 1, to a thousandth of it.
pub const LEAST_WIDTH: f32 = 2e-4;
/// Across an interval where the log density changes by less, Taylor's series to second order serves.
const NARROW: f32 = 0.1;
/// ln sqrt(2 pi)
const LOG_ROOT: f32 = 0.918_938_5;

/// The normal distribution truncated to an interval (a, b) of probability P.
#[derive(Debug, Clone, Copy)]
pub struct Truncated {
    /// ln P
    pub log_mass: f32,
    /// (aᵏ φ(a) - bᵏ φ(b)) / P, for k from 0. The first is the mean, and the second is the mean
    /// square less 1. They are also the slopes of ln P in the location and in the log of the scale.
    pub edges: [f32; 4],
}

impl Truncated {
    #[inline(always)]
    pub fn new(low: f32, high: f32) -> Self {
        let sign = 1f32.copysign(low + high);
        let (a, b) = if sign > 0.0 { (low, high) } else { (-high, -low) };
        let (c, square) = (0.5 * (a + b), 0.25 * (a + b) * (a + b));
        let width = (b - a).max(1e-7 * (1.0 + c));
        let is_narrow = width * (1.0 + c) < NARROW;

        let (ratio, at_a) = (fading(width * c), fading(0.5 * a * a + LOG_ROOT));
        let [own, beyond] = [mills(a.abs()), ratio * mills(b)];
        let mass = if a < 0.0 { 1.0 - at_a * (own + beyond) } else { own - beyond }.max(1e-30);
        let near = if a < 0.0 { at_a } else { 1.0 } / mass;
        let (far, bend) = (ratio * near, width * width / 12.0);
        let pick = |narrow: f32, wide: f32| if is_narrow { narrow } else { wide };
        let exponent =
            pick(narrow_exponent(square, bend), if a < 0.0 { 0.0 } else { 0.5 * a * a + LOG_ROOT });
        Self {
            log_mass: log(pick(width, mass)) - exponent,
            edges: [
                sign * pick(c * (1.0 - bend), near - far),
                pick(square - 1.0, a * near - b * far),
                sign * pick(c * (square - 2.0), a * a * near - b * (b * far)),
                pick(square * (square - 3.0), a * a * (a * near) - b * (b * (b * far))),
            ],
        }
    }

    #[inline(always)]
    pub fn mean(self) -> f32 {
        self.edges[0]
    }

    /// One less the variance: the share of a point's information about the location that the
    /// interval keeps.
    #[inline(always)]
    pub fn precision(self) -> f32 {
        let precision = self.edges[0] * self.edges[0] - self.edges[1];
        // Far in a tail that difference is rounding error, and the variance is about 0.
        if self.edges[0].abs() > 30.0 { 1.0 } else { precision.clamp(1e-6, 1.0) }
    }
}

/// ln(width / P) for a narrow interval, from its centre's square and a twelfth of its width's.
#[inline(always)]
fn narrow_exponent(square: f32, bend: f32) -> f32 {
    0.5 * (square - bend * (square - 1.0)) + LOG_ROOT
}

/// exp(-x), and 0 where that would be too small to matter.
#[inline(always)]
fn fading(x: f32) -> f32 {
    if x > 50.0 { 0.0 } else { exp(-x) }
}

/// R(x) for x >= 0, to seven digits: a polynomial in 1 / (1 + x / 3), fitted by least squares.
#[inline(always)]
fn mills(x: f32) -> f32 {
    let t = 3.0 / (3.0 + x);
    let high = 0.027_304_92 + t * (-0.255_059_33 + t * (0.209_798_96 - t * 0.052_691_225));
    let middle = 0.223_086_88 + t * (0.120_920_53 + t * (0.017_077_808 + t * high));
    t * (0.333_333_3 + t * (0.333_336_45 + t * (0.296_205_7 + t * middle)))
}

/// Φ(x)
#[inline(always)]
pub fn below(x: f32) -> f32 {
    let tail = fading(0.5 * x * x + LOG_ROOT) * mills(x.abs());
    if x < 0.0 { tail } else { 1.0 - tail }
}

/// The inverse of [`below`], which is [`FAR`] out at 0 and 1. It is formula 26.2.23 of Abramowitz
/// and Stegun, and one step of Newton's method.
#[inline(always)]
pub fn quantile(share: f32) -> f32 {
    let tail = share.min(1.0 - share);
    let log_tail = log(tail.max(1e-30));
    let t = (-2.0 * log_tail).sqrt();
    let z = t
        - (2.515_517 + t * (0.802_853 + t * 0.010_328))
            / (1.0 + t * (1.432_788 + t * (0.189_269 + t * 0.001_308)));
    let ratio = mills(z);
    let z = z + (log(ratio) - 0.5 * z * z - LOG_ROOT - log_tail) * ratio;
    if tail > 0.0 { z } else { FAR }.copysign(share - 0.5)
}

/// One interval for each row.
#[derive(Debug, Clone, Default)]
pub struct Intervals {
    pub low: Vec<f32>,
    pub high: Vec<f32>,
}

impl Intervals {
    /// Those between the normal quantiles of these shares.
    pub fn of_shares(mut shares: Self) -> Self {
        for ends in [&mut shares.low, &mut shares.high] {
            vectorized(
                #[inline(always)]
                || ends.iter_mut().for_each(|end| *end = quantile(*end)),
            );
        }
        shares.widened()
    }

    /// The inverse of [`Self::of_shares`].
    pub fn shares(&self) -> Self {
        let low = self.map(
            #[inline(always)]
            |low, _| below(low),
        );
        let high = self.map(
            #[inline(always)]
            |_, high| below(high),
        );
        Self { low, high }
    }

    /// The same, with none narrower than single precision can hold. One that has run off an end of
    /// the scale starts at the last quantile that can be told from that end.
    pub fn widened(mut self) -> Self {
        for (low, high) in self.low.iter_mut().zip(&mut self.high) {
            let (a, b) = (low.min(5.3), high.max(-5.3));
            let lacking = (LEAST_WIDTH - (b - a)).max(0.0) / 2.0;
            (*low, *high) = (a - lacking, b + lacking);
        }
        self
    }

    pub fn len(&self) -> usize {
        self.low.len()
    }

    /// A function of each interval's ends, which should be `#[inline(always)]`.
    #[inline(always)]
    pub fn map(&self, of: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let mut values = vec![0.0; self.len()];
        vectorized(
            #[inline(always)]
            || {
                for (value, (&low, &high)) in values.iter_mut().zip(self.low.iter().zip(&self.high))
                {
                    *value = of(low, high);
                }
            },
        );
        values
    }

    /// Each less its centre, times its factor.
    pub fn standardized(&self, centres: &[f32], factors: &[f32]) -> Self {
        let moved = |ends: &[f32]| {
            let moves = centres.iter().zip(factors);
            ends.iter().zip(moves).map(|(end, (centre, factor))| (end - centre) * factor).collect()
        };
        Self { low: moved(&self.low), high: moved(&self.high) }
    }

    /// The rows whose intervals are not narrow, and those intervals. Most columns have few, and the
    /// density is about level across the others.
    fn wide(&self) -> (Vec<u32>, Self) {
        let reaches = self.map(
            #[inline(always)]
            |low, high| (high - low) * (1.0 + 0.5 * (low + high).abs()),
        );
        let rows =
            Vec::from_iter((0..).zip(reaches).filter(|own| own.1 >= NARROW).map(|own| own.0));
        let wide = Self { low: gather(&self.low, &rows), high: gather(&self.high, &rows) };
        (rows, wide)
    }

    pub fn log_masses(&self) -> Vec<f32> {
        let narrow = self.map(
            #[inline(always)]
            |low, high| {
                let c = 0.5 * (low + high).abs();
                let width = (high - low).max(1e-7 * (1.0 + c));
                log(width) - narrow_exponent(c * c, width * width / 12.0)
            },
        );
        let (rows, wide) = self.wide();
        let wide = wide.map(
            #[inline(always)]
            |low, high| Truncated::new(low, high).log_mass,
        );
        replaced(narrow, &rows, &wide)
    }

    pub fn means(&self) -> Vec<f32> {
        let narrow = self.map(
            #[inline(always)]
            |low, high| 0.5 * (low + high) * (1.0 - (high - low) * (high - low) / 12.0),
        );
        let (rows, wide) = self.wide();
        let wide = wide.map(
            #[inline(always)]
            |low, high| Truncated::new(low, high).mean(),
        );
        replaced(narrow, &rows, &wide)
    }

    /// For [`Self::shares`]: the mean of cos(k pi u) over each.
    pub fn cosines(&self, k: usize) -> Vec<f32> {
        let k = k as f32;
        self.map(
            #[inline(always)]
            |low, high| {
                let half = 0.5 * k * (high - low);
                let damping = if half < 0.01 { 1.0 } else { cos_pi(half + 1.5) / (PI * half) };
                cos_pi(0.5 * k * (low + high)) * damping
            },
        )
    }

    /// The point of each interval that has this share of its probability below it. With uniform
    /// shares, these are the randomized quantile residuals of Dunn and Smyth (1996).
    pub fn draws(&self, shares: &[f32]) -> Vec<f32> {
        let ends = self.low.iter().zip(&self.high).zip(shares);
        let narrow = ends.map(|((low, high), share)| low + share * (high - low)).collect();
        let (rows, wide) = self.wide();
        let mut points = gather(shares, &rows);
        vectorized(
            #[inline(always)]
            || {
                for (point, (&low, &high)) in points.iter_mut().zip(wide.low.iter().zip(&wide.high))
                {
                    // In the lower tail, where probabilities keep their digits.
                    let sign = -1f32.copysign(low + high);
                    let [from, to] = [below(sign * low), below(sign * high)];
                    let drawn = sign * quantile((from + *point * (to - from)).max(1e-30));
                    *point = drawn.max(low).min(high);
                }
            },
        );
        replaced(narrow, &rows, &points)
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Continuous, ContinuousCDF, Normal};

    use super::*;

    #[test]
    fn an_interval_s_mass_and_moments_are_those_of_double_precision() {
        let normal = Normal::standard();
        let ends = [-FAR, -9.0, -2.5, -0.3, -0.29, 0.0, 0.001, 0.05, 1.0, 1.02, 3.0, 7.0, FAR];
        for (at, &low) in ends.iter().enumerate() {
            for &high in &ends[at + 1..] {
                let (found, [a, b]) = (Truncated::new(low, high), [low, high].map(f64::from));
                let mass = match a + b > 0.0 {
                    true => normal.sf(a) - normal.sf(b),
                    false => normal.cdf(b) - normal.cdf(a),
                };
                assert!((f64::from(found.log_mass) - mass.ln()).abs() < 1e-4, "{low} {high}");
                for (k, found) in (0..).zip(found.edges) {
                    let exact = (a.powi(k) * normal.pdf(a) - b.powi(k) * normal.pdf(b)) / mass;
                    let error = (f64::from(found) - exact).abs() / (1.0 + exact.abs());
                    assert!(error < 2e-3, "{low} {high} {k}");
                }
            }
        }
    }

    #[test]
    fn quantiles_invert_the_distribution_function() {
        for share in [1e-12, 1e-6, 0.02, 0.3, 0.5, 0.9, 0.999] {
            let exact = Normal::standard().inverse_cdf(share.into());
            assert!((f64::from(quantile(share)) - exact).abs() < 1e-5, "{share}");
            assert!((below(exact as f32) / share - 1.0).abs() < 1e-4, "{share}");
        }
        assert_eq!([0.0, 1.0].map(quantile), [-FAR, FAR]);
    }

    #[test]
    fn a_half_line_has_the_median_and_mean_cosine_of_a_quarter_turn() {
        let half = Intervals { low: vec![0.0, -FAR], high: vec![FAR, 0.0] };
        let found = [half.draws(&[0.5; 2]), half.shares().cosines(1)].concat();
        let exact = [0.674_49, -0.674_49, -2.0 / PI, 2.0 / PI];
        assert!(found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-4));
    }
}
