//! The graph constant, from simulated samples whose entropy is known.
//!
//! In a finite sample the constant depends on the cloud's outline: points at a wall lack
//! neighbours, and thin tails are missed. At d = 10 the two errors differ by a nat. So the
//! reference is a Gaussian cut down to its densest share, which runs from a flat ball to the whole
//! bell, with the share chosen to give the same kurtosis as the kept points.

use std::f64::consts::TAU;

use rayon::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::gamma::ln_gamma;

use super::frame::whiten;
use crate::data::Points;
use crate::estimate::Order;
use crate::estimate::functional::Edges;
use crate::estimate::null::{self, Family, Key};
use crate::graph::mst::{Algorithm, mst};
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::task::checkpoint;
use crate::stats::power_mean::PowerMean;

const SHARES: [f64; 13] = [0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99, 0.997, 1.0];
/// Beyond this many points the constant is extrapolated.
const LARGEST: usize = 1 << 14;

/// For each order, the entropy up to the graph constant, from a tree's `lengths` above 0.
pub fn readings(lengths: &[f64], dim: usize, log_volume: f64, orders: &[Order]) -> Vec<f64> {
    let reading = |order: &Order| {
        let part = |lengths: &[f64]| {
            checkpoint();
            PowerMean::of(order.power(), lengths.iter().map(|length| dim as f64 * length.ln()))
        };
        let mut mean = PowerMean::new(order.power());
        lengths
            .par_chunks(1 << 14)
            .map(part)
            .collect::<Vec<_>>()
            .iter()
            .for_each(|&p| mean.merge(p));
        mean.log() + log_volume + (lengths.len() as f64).ln()
    };
    orders.iter().map(reading).collect()
}

/// The standard Gaussian, given that it falls in the ball that holds `share` of it.
#[derive(Debug, Clone, Copy)]
pub struct Reference {
    dim: usize,
    share: f64,
    squared_radius: f64,
}

impl Reference {
    /// The reference most like a cloud whose squared Mahalanobis distances are `squared`.
    pub fn resembling(squared: &[f64], dim: usize) -> Self {
        let moment = |power| squared.iter().map(|r| r.powi(power)).sum::<f64>();
        let kurtosis = moment(2) * squared.len() as f64 / moment(1).powi(2);
        let mismatch = |reference: &Self| (reference.kurtosis() - kurtosis).abs();
        let references = SHARES.into_iter().map(|share| Self::new(dim, share));
        references.min_by(|a, b| mismatch(a).total_cmp(&mismatch(b))).expect("there are shares")
    }

    pub fn whole(dim: usize) -> Self {
        Self::new(dim, 1.0)
    }

    /// For each order, by how much the tree's reading on `len` points exceeds the entropy.
    pub fn excess(self, len: usize, orders: &[Order]) -> Result<Vec<f64>> {
        let mut excess = self.simulated_excess(len.min(LARGEST), orders)?;
        if len > LARGEST {
            // The share of points at the outline falls as n^(-1/d).
            let outline = |len: usize| (len as f64).powf(-1.0 / self.dim as f64);
            let smaller = (LARGEST / 16).max(4 * self.dim);
            let ahead = (outline(LARGEST) - outline(len)) / (outline(smaller) - outline(LARGEST));
            for (excess, earlier) in excess.iter_mut().zip(self.simulated_excess(smaller, orders)?)
            {
                *excess += ahead * (*excess - earlier);
            }
        }
        Ok(excess)
    }

    fn new(dim: usize, share: f64) -> Self {
        let squared_radius =
            if share < 1.0 { chi_squared(dim).inverse_cdf(share) } else { f64::INFINITY };
        Self { dim, share, squared_radius }
    }

    fn mean_square(self) -> f64 {
        self.dim as f64 * chi_squared(self.dim + 2).cdf(self.squared_radius) / self.share
    }

    fn kurtosis(self) -> f64 {
        let inside = chi_squared(self.dim + 4).cdf(self.squared_radius) / self.share;
        (self.dim * (self.dim + 2)) as f64 * inside / self.mean_square().powi(2)
    }

    fn entropy(self, order: &Order) -> f64 {
        let half_dim = self.dim as f64 / 2.0;
        let beyond_peak = if order.is_shannon() {
            self.mean_square() / 2.0
        } else {
            self.log_moment(order.alpha()) / order.power()
        };
        half_dim * TAU.ln() + self.share.ln() + beyond_peak
    }

    /// The log of the mean of exp((1 - alpha) r^2 / 2).
    fn log_moment(self, alpha: f64) -> f64 {
        let (half_dim, edge) = (self.dim as f64 / 2.0, alpha * self.squared_radius / 2.0);
        let inside = chi_squared(self.dim).cdf(2.0 * edge);
        let log_inside = if inside > 1e-200 {
            inside.ln()
        } else {
            // Where the distribution function underflows, its series is all but geometric.
            let first = half_dim * edge.ln() - edge - ln_gamma(half_dim + 1.0);
            first - (-edge / (half_dim + 1.0)).ln_1p()
        };
        log_inside - self.share.ln() - half_dim * alpha.ln()
    }

    fn simulated_excess(self, len: usize, orders: &[Order]) -> Result<Vec<f64>> {
        // Sizes within 3% of each other have the same constant, and may as well share it.
        let len = len.next_multiple_of(1 << len.ilog2().saturating_sub(5));
        let key = Key::new(Family::Trimmed(self.share), len, self.dim, &Edges::Tree, orders);
        let null = null::cached(key, |rng| {
            let white = whiten(&self.sample(len, rng))?;
            let tree = mst(&white.points, Algorithm::Auto);
            Ok(readings(&tree.lengths, self.dim, white.log_volume, orders))
        })?;
        Ok(null.means.iter().zip(orders).map(|(mean, order)| mean - self.entropy(order)).collect())
    }

    fn sample(self, len: usize, rng: &mut Stream) -> Points {
        let is_inside = |row: &&[f64]| row.iter().map(|z| z * z).sum::<f64>() < self.squared_radius;
        let mut coordinates = Vec::new();
        while coordinates.len() < len * self.dim {
            checkpoint();
            let drawn = null::normal_points(len.min(256), self.dim, rng);
            coordinates.extend(drawn.rows().filter(is_inside).flatten());
        }
        coordinates.truncate(len * self.dim);
        Points::new(coordinates, self.dim)
    }
}

fn chi_squared(freedom: usize) -> ChiSquared {
    ChiSquared::new(freedom as f64).expect("there is at least one dimension")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_bell_has_a_gaussian_s_kurtosis_and_entropies() {
        let bell = Reference::whole(3);
        assert!((bell.kurtosis() - 5.0 / 3.0).abs() < 1e-12);
        for (alpha, shape) in [(1.0, 1.0), (0.5, 2.0 * 2f64.ln())] {
            assert!((bell.entropy(&Order::new(alpha)) - 1.5 * (TAU.ln() + shape)).abs() < 1e-9);
        }
    }

    #[test]
    fn a_tiny_share_is_a_flat_disc() {
        let disc = Reference::new(2, 1e-3);
        assert!((disc.kurtosis() - 4.0 / 3.0).abs() < 1e-3);
        assert!((disc.entropy(&Order::new(0.5)) - (TAU * 1e-3).ln()).abs() < 1e-3);
    }
}
