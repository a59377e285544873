//! Gaussian samples for the tests, whose answers have closed forms.

use super::{Column, Points};
use crate::runtime::random::normal_values;

/// `n` rows of independent standard normal factors.
pub struct Factors(Vec<Vec<f32>>);

impl Factors {
    pub fn new(n: usize, count: usize) -> Self {
        Self((1..=count as u64).map(|seed| normal_values(n, seed)).collect())
    }

    /// A function of each row's factors.
    pub fn values(&self, of: impl Fn(&[f32]) -> f32) -> Vec<f32> {
        let row = |at: usize| self.0.iter().map(|factor| factor[at]).collect::<Vec<_>>();
        (0..self.0[0].len()).map(|at| of(&row(at))).collect()
    }

    pub fn column(&self, of: impl Fn(&[f32]) -> f32) -> Column {
        Column::measured(&self.values(of))
    }

    /// Each factor as a column.
    pub fn columns(&self) -> Vec<Column> {
        self.0.iter().map(|factor| Column::measured(factor)).collect()
    }

    pub fn points(&self) -> Points {
        Points::from_fn(self.0[0].len(), self.0.len(), |row, axis| self.0[axis][row].into())
    }
}

/// White noise, and its copy `lag` steps later in as much noise again.
pub fn delayed_copy(n: usize, lag: usize) -> [Column; 2] {
    let [x, noise] = [1, 2].map(|seed| normal_values(n, seed));
    let y = Vec::from_iter((0..n).map(|time| x[(time + n - lag) % n] + noise[time]));
    [x, y].map(|values| Column::from_values(&values))
}

/// Checks an estimate on `n` rows to four standard errors, where one row's term has this
/// `deviation`. For a Gaussian pair's information that is its correlation, and for the entropy of
/// d Gaussian columns the root of d / 2.
#[track_caller]
pub fn assert_near(found: f64, truth: f64, deviation: f64, n: usize) {
    assert!((found - truth).abs() < 4.0 * deviation / (n as f64).sqrt(), "{found} is not {truth}");
}
