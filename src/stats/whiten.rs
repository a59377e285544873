//! Whitening: a linear map that gives a cloud the same spread in every direction.

use std::f64::consts::FRAC_1_SQRT_2;

use nalgebra::{DMatrix, DMatrixView};
use rayon::prelude::*;

use crate::data::Points;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;

/// Up to this many dimensions nalgebra multiplies column by column, so the columns should be long.
const NARROW: usize = 5;

/// The principal axes of a cloud's second moments about the origin.
#[derive(Debug, Clone)]
pub struct Spectrum {
    /// The variance along each axis, never negative.
    pub variances: Vec<f64>,
    /// One axis to a column.
    pub axes: DMatrix<f64>,
}

impl Spectrum {
    /// For points whose mean is 0, such as normal scores.
    pub fn of(points: &Points) -> Self {
        let dim = points.dim();
        let mut moments = DMatrix::zeros(dim, dim);
        for block in points.coordinates().chunks(block_len(dim)) {
            checkpoint();
            let block = DMatrixView::from_slice(block, dim, block.len() / dim);
            let (columns, share) = (block.transpose(), 1.0 / points.len() as f64);
            if dim <= NARROW {
                moments.gemm_tr(share, &columns, &columns, 1.0);
            } else {
                moments.gemm(share, &block, &columns, 1.0);
            }
        }
        let eigen = moments.symmetric_eigen();
        let variances = eigen.eigenvalues.iter().map(|variance| variance.max(0.0)).collect();
        Self { variances, axes: eigen.eigenvectors }
    }

    /// For two columns of unit variance with this correlation.
    pub fn of_pair(rho: f64) -> Self {
        let axes = DMatrix::from_row_slice(2, 2, &[1.0, 1.0, 1.0, -1.0]) * FRAC_1_SQRT_2;
        Self { variances: vec![1.0 + rho, 1.0 - rho], axes }
    }

    /// Turns `points` onto the axes, and multiplies each by `scale` of its variance. Gives the new
    /// points, and the log of the factor by which volumes grew.
    pub fn rescale(&self, points: &Points, scale: impl Fn(f64) -> f64) -> (Points, f64) {
        let mut map = self.axes.transpose();
        for (mut row, &variance) in map.row_iter_mut().zip(&self.variances) {
            row *= scale(variance);
        }
        (transform(points, &map), self.log_growth(scale))
    }

    /// The second part of [`Self::rescale`], which needs no points.
    pub fn log_growth(&self, scale: impl Fn(f64) -> f64) -> f64 {
        self.variances.iter().map(|&variance| scale(variance).ln()).sum()
    }

    /// Maps points with independent standard coordinates to ones with this spectrum.
    pub fn colour(&self, points: &Points) -> Points {
        let mut map = self.axes.clone();
        for (mut axis, variance) in map.column_iter_mut().zip(&self.variances) {
            axis *= variance.sqrt();
        }
        transform(points, &map)
    }
}

/// The factor that whitens an axis of `n` points of normal scores, in `dim` > 1 dimensions.
///
/// That is 1 / sqrt(variance), except on the thin axis of a near-copy. There, ranks differ by a few
/// whole steps, and whitening would pull the cloud apart into sheets, each of which reads as
/// perfect dependence. So a step is never stretched far beyond the distance between neighbours.
pub fn stretch(variance: f64, n: usize, dim: usize) -> f64 {
    /// How long a step may become, in units of (thickness / n)^(1 / dim).
    const REACH: f64 = 4.5;
    /// Ranks cannot show a thickness of less than this many steps.
    const RESOLUTION: f64 = 1.0;
    let (n, dim) = (n as f64, dim as f64);
    let step = std::f64::consts::TAU.sqrt() / n;
    let deviation = variance.sqrt().max(RESOLUTION * step);
    let thickness = ((tuned!(REACH) * deviation / step).ln() * dim - n.ln()) / (dim - 1.0);
    thickness.min(0.0).exp() / deviation
}

/// A point's squared distance from the origin.
pub fn square(point: &[f64]) -> f64 {
    point.iter().map(|z| z * z).sum()
}

/// The points under a linear map.
pub fn transform(points: &Points, map: &DMatrix<f64>) -> Points {
    let dim = points.dim();
    let mut coordinates = points.coordinates().to_vec();
    coordinates.par_chunks_mut(block_len(dim)).for_each(|block| {
        checkpoint();
        let rows = DMatrixView::from_slice(block, dim, block.len() / dim);
        let mapped = if dim <= NARROW {
            (rows.transpose() * map.transpose()).transpose()
        } else {
            map * rows
        };
        block.copy_from_slice(mapped.as_slice());
    });
    Points::new(coordinates, dim)
}

/// Coordinates in a block of rows that is worth one matrix product.
fn block_len(dim: usize) -> usize {
    dim * (8192 / dim).max(64)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn whitened_points_have_unit_variance_on_every_axis() {
        let mut rng = stream(&[]);
        let independent = Points::from_fn(5000, 3, |_, _| rng.random_range(-1.0..1.0));
        let map = DMatrix::from_row_slice(3, 3, &[2.0, 0.0, 0.0, 1.0, 1.0, 0.0, 5.0, 1.0, 0.1]);
        let points = transform(&independent, &map);
        let whiten = |points: &Points| Spectrum::of(points).rescale(points, |v| v.sqrt().recip());
        let (white, log_growth) = whiten(&points);
        assert!(Spectrum::of(&white).variances.iter().all(|v| (v - 1.0).abs() < 1e-9));
        assert!((whiten(&independent).1 - log_growth - 0.2f64.ln()).abs() < 1e-9);
    }

    #[test]
    fn only_a_near_copy_is_stretched_less_than_whitening_would() {
        assert_eq!(stretch(0.01, 2000, 2), 10.0);
        assert!(stretch(1e-6, 2000, 2) < 100.0);
    }
}
