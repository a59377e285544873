//! The periodogram, |Σ v[t] exp(-2πi f t)|², of functions of a series.

use std::sync::Arc;

use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::trend::times;
use crate::data::{Column, MIN_ROWS};
use crate::inference::blocks::Blocks;
use crate::inference::expansion::Functions;
use crate::runtime::task::checkpoint;
use crate::stats::linear::scatter;

pub struct Periodogram(Arc<dyn Fft<f32>>);

impl Periodogram {
    /// For series of up to `steps` values. They are padded with zeros.
    pub fn new(steps: usize) -> Self {
        Self(FftPlanner::new().plan_fft_forward(steps.next_power_of_two()))
    }

    /// The padded length. Entry k of a periodogram is at k / size cycles a step.
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn of(&self, values: &[f32]) -> Vec<f32> {
        checkpoint();
        let mut waves: Vec<Complex32> = values.iter().map(Complex32::from).collect();
        waves.resize(self.size(), Complex32::ZERO);
        self.0.process(&mut waves);
        waves[..=self.size() / 2].iter().map(Complex32::norm_sqr).collect()
    }
}

/// The first functions of a series' basis, with mean 0 and variance 1, and NaN in its gaps.
pub fn functions(series: &Column, most: usize) -> Vec<Vec<f32>> {
    let times = times(std::slice::from_ref(series));
    let known = series.select(&times);
    if times.len() < MIN_ROWS || known.is_constant() {
        return Vec::new();
    }
    let all = Functions::of_columns(&[known]).expand(&Blocks::whole(times.len())).functions;
    all.iter().take(most).map(|values| scatter(values, &times, series.len(), f32::NAN)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cosine_has_all_its_power_at_its_frequency() {
        let wave = Vec::from_iter(
            (0..64).map(|time| (time as f32 * std::f32::consts::TAU * 5.0 / 64.0).cos()),
        );
        let powers = Periodogram::new(64).of(&wave);
        assert!(
            powers
                .iter()
                .enumerate()
                .all(|(at, power)| (power - f32::from(at == 5) * 32.0 * 32.0).abs() < 0.01)
        );
    }
}
