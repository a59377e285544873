//! Power means, in the log domain.

/// A running weighted power mean of values that are given as logs.
#[derive(Debug, Clone, Copy)]
pub struct PowerMean {
    power: f64,
    /// The greatest exponent so far, which `sum` leaves out so as not to overflow.
    shift: f64,
    sum: f64,
    weight: f64,
}

impl PowerMean {
    /// A power of 0 is the geometric mean.
    pub fn new(power: f64) -> Self {
        Self { power, shift: f64::MIN, sum: 0.0, weight: 0.0 }
    }

    pub fn of(power: f64, logs: impl IntoIterator<Item = f64>) -> Self {
        let mut mean = Self::new(power);
        logs.into_iter().for_each(|log| mean.add(log, 1.0));
        mean
    }

    #[inline]
    pub fn add(&mut self, log: f64, weight: f64) {
        self.weight += weight;
        let exponent = self.power * log;
        if self.power == 0.0 {
            self.sum += weight * log;
        } else if exponent <= self.shift {
            self.sum += weight * (exponent - self.shift).exp();
        } else {
            self.sum = self.sum * (self.shift - exponent).exp() + weight;
            self.shift = exponent;
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.add(other.log(), other.weight);
    }

    /// The log of the mean.
    pub fn log(&self) -> f64 {
        let mean = self.sum / self.weight;
        if self.power == 0.0 { mean } else { (self.shift + mean.ln()) / self.power }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn power_means_match_the_formula_and_never_overflow() {
        let logs = [1.0f64, 4.0, 16.0].map(f64::ln);
        assert!((PowerMean::of(1.0, logs).log() - 7f64.ln()).abs() < 1e-12);
        assert!((PowerMean::of(0.0, logs).log() - 4f64.ln()).abs() < 1e-12);
        assert!((PowerMean::of(-1.0, logs).log() - (16.0f64 / 7.0).ln()).abs() < 1e-12);
        assert_eq!(PowerMean::of(0.5, [1e4, 1e4]).log(), 1e4);
    }
}
