//! An estimate in two parts, each with its noise, so that sums can be clipped once, at the end.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use crate::estimate::gaussian::Estimate;

/// A value starts to count at this many standard deviations from 0.
const STANDS_OUT: f64 = 3.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Noisy {
    pub value: f64,
    /// Under independence.
    pub variance: f64,
}

impl Noisy {
    /// As much of the value as stands out from its noise: nearly all of it at twice the threshold.
    pub fn settled(self) -> f64 {
        let noise = (STANDS_OUT.powi(2) * self.variance / self.value.powi(2)).powi(2);
        if noise < 1.0 { self.value * (1.0 - noise) } else { 0.0 }
    }
}

/// Information, as what correlations explain and the far noisier rest.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Reading {
    pub gaussian: Noisy,
    pub rest: Noisy,
}

impl Reading {
    pub fn exact(value: f64) -> Self {
        Self { gaussian: Noisy { value, variance: 0.0 }, rest: Noisy::default() }
    }

    /// A Shannon estimate, whose floor has been told from noise already.
    pub fn of(estimate: &Estimate) -> Self {
        let rest =
            Noisy { value: estimate.values[0] - estimate.floor, variance: estimate.noise[0] };
        Self { rest, ..Self::exact(estimate.floor) }
    }

    pub fn value(self, clip: bool) -> f64 {
        if clip { self.settled().max(0.0) } else { self.raw() }
    }

    /// Unbiased under independence.
    pub fn raw(self) -> f64 {
        self.gaussian.value + self.rest.value
    }

    pub fn settled(self) -> f64 {
        self.gaussian.settled() + self.rest.settled()
    }

    pub fn at_most(self, bound: f64) -> Self {
        if self.raw().min(self.settled()) > bound { Self::exact(bound) } else { self }
    }

    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        let part = |a: Noisy, b: Noisy| Noisy {
            value: combine(a.value, b.value),
            variance: a.variance + b.variance,
        };
        Self { gaussian: part(self.gaussian, other.gaussian), rest: part(self.rest, other.rest) }
    }
}

impl Add for Reading {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Reading {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

impl Mul<f64> for Reading {
    type Output = Self;
    fn mul(self, weight: f64) -> Self {
        let part = |part: Noisy| Noisy {
            value: part.value * weight,
            variance: part.variance * weight * weight,
        };
        Self { gaussian: part(self.gaussian), rest: part(self.rest) }
    }
}

impl Sum for Reading {
    fn sum<I: Iterator<Item = Self>>(readings: I) -> Self {
        readings.fold(Self::default(), Self::add)
    }
}
