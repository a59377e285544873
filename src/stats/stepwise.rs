//! Forward stepwise regression, from the products of the variables alone.
//!
//! Each step takes the candidate that most lowers the residual sum of squares, and updates a
//! Cholesky factor of the Gram matrix, so that it costs nothing in the number of rows.

use crate::runtime::simd::vectorized;

/// A candidate with less than this share of its square left adds only rounding error.
const COLLINEAR: f64 = 2e-5;

#[derive(Debug, Clone)]
pub struct Stepwise {
    pub chosen: Vec<usize>,
    squares: Vec<f64>,
    /// For each candidate, the square, and the product with the target, of what the chosen leave.
    left: Vec<f64>,
    products: Vec<f64>,
    /// For each chosen one, the products of its new direction with the candidates and the target.
    directions: Vec<(Vec<f64>, f64)>,
}

impl Stepwise {
    /// From each candidate's product with itself, and with the target. A square of 0 bars it.
    pub fn new(squares: Vec<f64>, products: Vec<f64>) -> Self {
        Self {
            chosen: Vec::new(),
            left: squares.clone(),
            squares,
            products,
            directions: Vec::new(),
        }
    }

    pub fn is_new(&self, candidate: usize) -> bool {
        self.squares[candidate] > 0.0 && self.left[candidate] > COLLINEAR * self.squares[candidate]
    }

    /// By how much a candidate would lower the residual sum of squares.
    pub fn gain(&self, candidate: usize) -> f64 {
        if self.is_new(candidate) {
            self.products[candidate].powi(2) / self.left[candidate]
        } else {
            0.0
        }
    }

    /// The greatest gain, and its candidate. Of equal gains, the first is taken.
    pub fn best(&self) -> (f64, usize) {
        let gains = (0..self.squares.len()).map(|at| (self.gain(at), at));
        gains.fold((0.0, 0), |best, next| if next.0 > best.0 * 1.0001 { next } else { best })
    }

    /// Takes a new candidate, whose products with all the candidates are `gram`.
    pub fn take(&mut self, candidate: usize, mut gram: Vec<f64>) {
        for (earlier, _) in &self.directions {
            let shared = earlier[candidate];
            let pairs = gram.iter_mut().zip(earlier);
            vectorized(
                #[inline(always)]
                move || pairs.for_each(|(value, earlier)| *value -= shared * earlier),
            );
        }
        let scale = self.left[candidate].sqrt().recip();
        let reach = self.products[candidate] * scale;
        for ((value, left), product) in gram.iter_mut().zip(&mut self.left).zip(&mut self.products)
        {
            *value *= scale;
            *left -= *value * *value;
            *product -= *value * reach;
        }
        self.chosen.push(candidate);
        self.directions.push((gram, reach));
    }

    /// The least squares coefficients of the first `count` chosen, by back-substitution.
    pub fn coefficients(&self, count: usize) -> Vec<f64> {
        let mut coefficients = vec![0.0; count];
        for (at, (direction, reach)) in self.directions[..count].iter().enumerate().rev() {
            let later: f64 =
                (at + 1..count).map(|j| direction[self.chosen[j]] * coefficients[j]).sum();
            coefficients[at] = (reach - later) / direction[self.chosen[at]];
        }
        coefficients
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_combination_is_recovered_and_leaves_no_gain() {
        let columns = [[1.0, 1.0, 1.0, 1.0], [0.0, 1.0, 2.0, 3.0], [0.0, 1.0, 4.0, 9.0]];
        let y: Vec<f64> = (0..4).map(|row| 2.0 * columns[0][row] - 3.0 * columns[2][row]).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let with = |other: &[f64]| columns.iter().map(|column| dot(column, other)).collect();
        let mut fit = Stepwise::new(columns.iter().map(|c| dot(c, c)).collect(), with(&y));
        assert!(fit.gain(2) > fit.gain(1));
        [2, 0].into_iter().for_each(|at| fit.take(at, with(&columns[at])));
        let found = fit.coefficients(2);
        assert!((found[0] + 3.0).abs() < 1e-9 && (found[1] - 2.0).abs() < 1e-9);
        assert!(fit.gain(1) < 1e-12 && !fit.is_new(2));
    }
}
