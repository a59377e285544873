//! The Kozachenko-Leonenko statistic at each neighbour rank, and how far two clouds differ in it.
//!
//! Curvature biases the statistic at rank k by an amount that grows as k^(2 / d), so the difference
//! is extrapolated to rank 0 by least squares.

use std::iter::Sum;

use nalgebra::{SMatrix, SVector};
use statrs::function::gamma::digamma;

use crate::data::Points;
use crate::estimate::settings::{FAR, NEAR};
use crate::estimate::value::{Noisy, garrote};
use crate::estimate::{GraphKind, Settings};
use crate::graph::lengths::map_chunks;
use crate::graph::mst::{Algorithm, mst};
use crate::graph::tsp::tsp;
use crate::graph::{Chunk, Graph};
use crate::runtime::logarithm::log;
use crate::runtime::tuning::heuristic;

/// A point whose nearest neighbour's ball is smaller than this share of the eighth's is taken
/// for a repeated row, and left out. By chance, that is one point in 1,400.
const REPEAT_SHARE: f64 = 1e-4;

/// The farthest neighbour from which the statistic is extrapolated.
pub const REACH: usize = 16;
/// A dependence stands out from so many standard deviations.
pub const DEVIATIONS: f64 = 3.0;

// A point's terms: its log edge at each rank up to `REACH`, and then these.
const AVERAGE: usize = REACH;
const RADIUS: usize = REACH + 1;
const ONE: usize = REACH + 2;
type Terms = SVector<f64, { ONE + 1 }>;

/// The neighbours that are looked at.
#[derive(Debug, Clone)]
pub struct Neighbours {
    averaged: Vec<usize>,
    graph: GraphKind,
}

impl Neighbours {
    /// The caller's ranks or the default ones, for clouds of `len` > [`REACH`] points.
    pub fn new(settings: &Settings, len: usize) -> Self {
        let averaged = match &settings.ranks {
            Some(chosen) => chosen.iter().map(|&rank| rank.min(len - 1)).collect(),
            None => (NEAR..=FAR).collect(),
        };
        Self { averaged, graph: settings.graph }
    }
}

/// The sums, over points, of the products of their terms.
#[derive(Debug, Clone)]
pub struct Profile(SMatrix<f64, { ONE + 1 }, { ONE + 1 }>);

impl Sum for Profile {
    fn sum<I: Iterator<Item = Self>>(profiles: I) -> Self {
        Self(profiles.map(|profile| profile.0).sum())
    }
}

impl Profile {
    /// For points of a whitened cloud.
    pub fn of(points: &Points<f32>, ranks: &Neighbours) -> Self {
        let dim = points.dim() as f64;
        let other_graph = match ranks.graph {
            GraphKind::Mst => {
                Some(mean_log_edges(&mst(&points.map(f64::from), Algorithm::Auto), points.len()))
            }
            GraphKind::Tsp => Some(mean_log_edges(&tsp(&points.map(f64::from)), points.len())),
            GraphKind::Knn | GraphKind::Kmst => None,
        };
        let visit = |chunk: Chunk| {
            let mut sums = SMatrix::zeros();
            let logs: Vec<f32> = chunk.squared.iter().map(|&squared| log(squared) / 2.0).collect();
            for (at, &row) in chunk.rows.iter().enumerate() {
                let log_edge = |rank: usize| f64::from(logs[(rank - 1) * chunk.rows.len() + at]);
                let mut terms = Terms::zeros();
                (0..REACH).for_each(|term| terms[term] = log_edge(term + 1));
                if dim * (terms[0] - terms[FAR - 1]) < REPEAT_SHARE.ln() {
                    continue;
                }
                let sum: f64 = ranks.averaged.iter().copied().map(log_edge).sum();
                let radius: f32 = points.row(row as usize).iter().map(|z| z * z).sum();
                let average = sum / ranks.averaged.len() as f64;
                terms[AVERAGE] = other_graph.as_ref().map_or(average, |logs| logs[row as usize]);
                terms[RADIUS] = f64::from(radius) - dim;
                terms[ONE] = 1.0;
                sums += terms * terms.transpose();
            }
            Self(sums)
        };
        map_chunks(points, ranks.averaged.iter().fold(REACH, |most, &rank| most.max(rank)), visit)
            .into_iter()
            .sum()
    }

    fn len(&self) -> f64 {
        self.0[(ONE, ONE)]
    }

    /// The mean of a weighted sum of terms. Edges grow with the squared radius, whose mean
    /// whitening has fixed, so what the radius explains is no noise.
    fn mean(&self, weights: &Terms) -> Noisy {
        let means = self.0.column(ONE) / self.len();
        let covariance = self.0 / self.len() - means * means.transpose();
        let with = covariance * weights;
        let slope = with[RADIUS] / covariance[(RADIUS, RADIUS)].max(1e-6);
        let variance = (with.dot(weights) - slope * with[RADIUS]).max(0.0) / self.len();
        Noisy { value: means.dot(weights) - slope * means[RADIUS], variance }
    }

    /// Whether the edges grow as they would in more than so many dimensions.
    pub fn fills(&self, dim: f64) -> bool {
        let growth = self.mean(&(unit(FAR - 1) - unit(NEAR - 1))).value;
        self.len() > FAR as f64 && dim * growth < digamma(FAR as f64) - digamma(NEAR as f64)
    }

    /// By how much this cloud's entropy is below that of `null`.
    pub fn gain_over(&self, null: &Self, ranks: &Neighbours, dim: usize) -> Noisy {
        if self.len().min(null.len()) <= FAR as f64 {
            return Noisy::default();
        }
        let dimension = dim as f64;
        let gain = |weights: Terms| {
            let (data, null) = (self.mean(&weights), null.mean(&weights));
            let variance = dimension.powi(2) * (data.variance + null.variance);
            Noisy { value: dimension * (null.value - data.value), variance }
        };
        let mut average = gain(unit(AVERAGE));
        // Where edges show no dependence, there is no bias to extrapolate away.
        if ranks.graph == GraphKind::Knn && average.exceeds(DEVIATIONS) && heuristic!("extrapolate")
        {
            let step = gain(intercept(dimension) - unit(AVERAGE));
            average.value += garrote(step.value.max(0.0), step.variance);
        }
        average
    }
}

/// The mean log length of the edges at each of `n` connected points.
fn mean_log_edges(graph: &Graph, n: usize) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0); n];
    for (ends, length) in graph.edges.iter().zip(&graph.lengths) {
        for &end in ends {
            let (logs, count) = &mut sums[end as usize];
            *logs += length.max(1e-15).ln();
            *count += 1.0;
        }
    }
    sums.into_iter().map(|(logs, count)| logs / count).collect()
}

fn unit(term: usize) -> Terms {
    Terms::ith(term, 1.0)
}

/// The weights that extrapolate to rank 0 by least squares. Curvature biases the estimate at rank
/// k by an amount that grows as the squared edge, k^(2 / dimension), and its variance is 1 / k.
fn intercept(dimension: f64) -> Terms {
    let ranks = SVector::<f64, REACH>::from_fn(|at, _| at as f64 + 1.0);
    let (shares, squares) =
        (ranks / ranks.sum(), ranks.map(|k| (digamma(k) * 2.0 / dimension).exp()));
    let centred = squares.add_scalar(-squares.dot(&shares));
    let slopes = centred.component_mul(&shares);
    (shares - slopes * (squares.dot(&shares) / slopes.dot(&centred))).fixed_resize(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extrapolation_removes_a_bias_that_grows_as_the_squared_edge() {
        let biased = Terms::from_fn(|at, _| 1.5 - 0.3 * (digamma(at as f64 + 1.0) / 3.0).exp());
        assert!((intercept(6.0).dot(&biased) - 1.5).abs() < 1e-12);
    }
}
