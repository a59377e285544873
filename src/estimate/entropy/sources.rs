//! Independent components, by FastICA (Hyvärinen, 1999) with the log-cosh contrast.

use nalgebra::{DMatrix, DMatrixView};

use crate::data::Points;
use crate::runtime::task::checkpoint;

/// The steps end when no axis turns by more than a tenth of a degree, or after so many.
const SETTLED: f64 = 1e-6;
const MAX_STEPS: usize = 50;

/// The rotation under which the coordinates of a whitened cloud are the least Gaussian.
pub fn rotation(white: &Points) -> DMatrix<f64> {
    let (n, dim) = (white.len(), white.dim());
    let points = DMatrixView::from_slice(white.coordinates(), dim, n);
    let (rows, mut turn) = (points.transpose(), DMatrix::identity(dim, dim));
    // So few rows fit no rotation.
    for _ in 0..if n < dim * dim { 0 } else { MAX_STEPS } {
        checkpoint();
        let slopes = (&turn * points).map(f64::tanh);
        let mut next = &slopes * &rows / n as f64;
        for axis in 0..dim {
            let curvature = 1.0 - slopes.row(axis).norm_squared() / n as f64;
            next.set_row(axis, &(next.row(axis) - turn.row(axis) * curvature));
        }
        // The nearest rotation.
        let svd = next.svd(true, true);
        let Some(next) = svd.u.zip(svd.v_t).map(|(u, v)| u * v) else { break };
        let agreement = (&next * turn.transpose()).diagonal().abs().min();
        turn = next;
        if agreement > 1.0 - SETTLED {
            break;
        }
    }
    turn
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;
    use crate::stats::whiten::transform;

    #[test]
    fn a_turned_square_is_turned_back() {
        let (mut rng, half) = (stream(&[]), 3f64.sqrt());
        let square = Points::from_fn(4000, 2, |_, _| rng.random_range(-half..half));
        let turn = DMatrix::from_row_slice(2, 2, &[0.8, -0.6, 0.6, 0.8]);
        let both = rotation(&transform(&square, &turn)) * turn;
        // An angle's error is about 1 / sqrt(n).
        assert!(both.row_iter().all(|row| row.abs().min() < 4.0 / 4000f64.sqrt()), "{both}");
    }
}
