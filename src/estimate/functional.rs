//! The Euclidean functional, as a mean over edges in the log domain.
//!
//! An edge of length e in d dimensions stands for the volume e^d. With s = 1 - alpha, the paper's L
//! is the sum of volume^s. Here it is the log power mean, log(mean volume^s) / s, which has no
//! trouble near alpha = 1 and becomes the mean log volume there.

use rayon::prelude::*;

use super::Order;
use crate::data::Points;
use crate::graph::mst::{Algorithm, mst};
use crate::graph::plane::Plane;
use crate::graph::{Chunk, Graph, kmst, knn, lengths, tsp};
use crate::runtime::error::Result;
use crate::runtime::logarithm::sum_of_logs;
use crate::runtime::task::checkpoint;
use crate::stats::power_mean::PowerMean;

/// Which edges count.
#[derive(Debug, Clone, PartialEq)]
pub enum Edges {
    /// Each point's edges to its neighbours of these ranks, ascending from 1.
    Neighbours(Vec<usize>),
    Tree,
    Tour,
    /// The greedy k-MST over this share of the points.
    PrunedTree {
        keep: f64,
    },
}

/// The points of a graph.
#[derive(Clone, Copy)]
pub enum Cloud<'a> {
    /// Ranks or scores in two dimensions.
    Plane(&'a Plane),
    /// Ranks or scores, which single precision holds well enough.
    Ranked(&'a Points),
    /// Measurements, whose neighbours may be far closer than the cloud is wide.
    Measured(&'a Points),
}

impl Cloud<'_> {
    /// The numbers of points and of dimensions.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::Plane(plane) => plane.shape(),
            Self::Ranked(points) | Self::Measured(points) => (points.len(), points.dim()),
        }
    }
}

/// Log factors, one for each point, that turn a volume near it into one in another space.
#[derive(Debug, Clone, Copy, Default)]
pub struct Offsets<'a> {
    /// For all orders, with a mean of 0. May be empty.
    pub shared: &'a [f32],
    /// One for each order, or none.
    pub by_order: &'a [Tilt],
}

/// One order's own [`Offsets`].
#[derive(Debug)]
pub enum Tilt {
    ByRow(Vec<f32>),
    /// Enough at Shannon's order, if every point has as many edges as any other.
    Mean(f64),
}

impl Offsets<'_> {
    #[inline]
    fn at(&self, order: usize, row: u32) -> f64 {
        let pick = |offsets: &[f32]| offsets.get(row as usize).map_or(0.0, |&o| f64::from(o));
        pick(self.shared)
            + match self.by_order.get(order) {
                Some(Tilt::ByRow(offsets)) => pick(offsets),
                Some(Tilt::Mean(mean)) => *mean,
                None => 0.0,
            }
    }
}

/// For each order, the log power mean of the volumes that the edges stand for.
pub fn log_volumes(
    cloud: Cloud,
    edges: &Edges,
    orders: &[Order],
    offsets: Offsets,
) -> Result<Vec<f64>> {
    let functional = Functional { dim: cloud.shape().1 as f64, orders, offsets };
    let parts = match (cloud, edges) {
        (Cloud::Plane(plane), Edges::Neighbours(ranks)) => {
            plane.map_chunks(ranks[ranks.len() - 1], |chunk| functional.chunk(chunk, ranks))
        }
        (Cloud::Ranked(points), Edges::Neighbours(ranks)) => {
            let (k, step) = (ranks[ranks.len() - 1], query_step(points.len(), points.dim()));
            let points = points.map(|coordinate| coordinate as f32);
            lengths::map_some_chunks(&points, k, step, |chunk| functional.chunk(chunk, ranks))
        }
        (Cloud::Plane(plane), _) => functional.graph(&build(&plane.points(), edges)?),
        (Cloud::Ranked(points) | Cloud::Measured(points), _) => {
            functional.graph(&build(points, edges)?)
        }
    };
    let total = |(at, order): (usize, &Order)| {
        let mut mean = PowerMean::new(order.power());
        parts.iter().for_each(|part| mean.merge(part[at]));
        mean.log()
    };
    Ok(orders.iter().enumerate().map(total).collect())
}

/// Only one in so many points looks for its neighbours, among all the points. In many dimensions a
/// search slows as the points grow, while the bias, which needs them all, stays far above the
/// noise.
pub fn query_step(n: usize, dim: usize) -> usize {
    const ALL_UP_TO: f64 = 8192.0;
    if dim < 6 { 1 } else { (n as f64 / ALL_UP_TO).powf(2.0 / 3.0).max(1.0) as usize }
}

fn build(points: &Points, edges: &Edges) -> Result<Graph> {
    Ok(match edges {
        Edges::Neighbours(ranks) => {
            let k = ranks[ranks.len() - 1];
            let all = knn::knn(points, k)?;
            let chosen =
                (0..points.len()).flat_map(|row| ranks.iter().map(move |r| row * k + r - 1));
            let (edges, lengths) = chosen.map(|at| (all.edges[at], all.lengths[at])).unzip();
            Graph { edges, lengths }
        }
        Edges::Tree => mst(points, Algorithm::Auto),
        Edges::Tour => tsp::tsp(points),
        Edges::PrunedTree { keep } => {
            kmst::k_mst(points, ((keep * points.len() as f64) as usize).max(2), None)?
        }
    })
}

struct Functional<'a> {
    dim: f64,
    orders: &'a [Order],
    offsets: Offsets<'a>,
}

impl Functional<'_> {
    fn chunk(&self, chunk: Chunk, ranks: &[usize]) -> Vec<PowerMean> {
        let squared =
            || ranks.chunk_by(|a, b| a + 1 == *b).map(|run| chunk.at_ranks(run[0], run.len()));
        let mut logs: Vec<f64> = Vec::new();
        let mean = |(at, order): (usize, &Order)| {
            let mut mean = PowerMean::new(order.power());
            if order.is_shannon() {
                let own = match (self.offsets.shared, self.offsets.by_order.get(at)) {
                    ([], None | Some(Tilt::Mean(_))) => {
                        self.offsets.at(at, 0) * chunk.rows.len() as f64
                    }
                    _ => chunk.rows.iter().map(|&row| self.offsets.at(at, row)).sum(),
                };
                let edges = squared().map(sum_of_logs).sum::<f64>() / ranks.len() as f64;
                let points = chunk.rows.len() as f64;
                mean.add((self.dim / 2.0 * edges + own) / points, points);
                return mean;
            }
            if logs.is_empty() {
                let log = |&squared: &f32| f64::from(squared.max(f32::MIN_POSITIVE)).ln();
                logs.extend(squared().flatten().map(log));
            }
            for (log, &row) in logs.iter().zip(chunk.rows.iter().cycle()) {
                mean.add(self.dim / 2.0 * log + self.offsets.at(at, row), 1.0);
            }
            mean
        };
        self.orders.iter().enumerate().map(mean).collect()
    }

    fn graph(&self, graph: &Graph) -> Vec<Vec<PowerMean>> {
        const PART: usize = 1 << 14;
        let part = |(edges, lengths): (&[[u32; 2]], &[f64])| {
            checkpoint();
            let logs: Vec<f64> = lengths.iter().map(|e| e.max(f64::MIN_POSITIVE).ln()).collect();
            let mean = |(at, order): (usize, &Order)| {
                let volume = |(&[a, b], log): (&[u32; 2], &f64)| {
                    self.dim * log + (self.offsets.at(at, a) + self.offsets.at(at, b)) / 2.0
                };
                PowerMean::of(order.power(), edges.iter().zip(&logs).map(volume))
            };
            self.orders.iter().enumerate().map(mean).collect()
        };
        graph.edges.par_chunks(PART).zip(graph.lengths.par_chunks(PART)).map(part).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn every_kind_of_cloud_gives_the_same_volumes() {
        let mut rng = stream(&[]);
        let x: Vec<f32> = (0..700u16).map(|rank| f32::from(rank) / 700.0).collect();
        let y: Vec<f32> = x.iter().map(|_| rng.random()).collect();
        let plane = Plane::new(x.into(), y);
        let points = plane.points();
        let orders = [0.5, 1.0, 2.0].map(Order::new);
        let volumes = |cloud| {
            log_volumes(cloud, &Edges::Neighbours(vec![2, 5]), &orders, Offsets::default()).unwrap()
        };
        let exact = volumes(Cloud::Measured(&points));
        // The plane rounds each of 1,400 volumes by 0.2%.
        for (cloud, error) in [(Cloud::Plane(&plane), 3e-4), (Cloud::Ranked(&points), 1e-6)] {
            assert!(volumes(cloud).iter().zip(&exact).all(|(a, b)| (a - b).abs() < error));
        }
    }
}
