//! Exact nearest neighbours, with their row numbers.

use std::num::NonZero;

use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;

use super::Graph;
use crate::error::{Limit, Result, ensure, try_vec};
use crate::points::Points;
use crate::task::checkpoint;

/// The directed graph from each point to its `k` nearest others: point `i`'s edges start at
/// `i * k`, nearest first.
pub fn knn(points: &Points, k: usize) -> Result<Graph> {
    let len = points.len();
    Limit::NEIGHBOURS.check(k)?;
    ensure!(0 < k && k < len, "k must be from 1 to n - 1, but is {k} for {len} points");
    let mut graph = Graph { edges: try_vec([0; 2], len * k)?, lengths: try_vec(0.0, len * k)? };
    match points.dim() {
        2 => on_kiddo::<2>(points, k, &mut graph),
        ..=5 => on_kiddo::<5>(points, k, &mut graph),
        _ => fill(&mut graph, k, |row| {
            let query = points.row(row);
            let squared =
                |other: &[f64]| query.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum();
            let mut all: Vec<(f64, u32)> = points.rows().map(squared).zip(0..).collect();
            all.select_nth_unstable_by(k, |a, b| a.0.total_cmp(&b.0));
            all.truncate(k + 1);
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            all
        }),
    }
    Ok(graph)
}

fn on_kiddo<const DIM: usize>(points: &Points, k: usize, graph: &mut Graph) {
    let padded: Vec<[f64; DIM]> = points
        .rows()
        .map(|row| std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0)))
        .collect();
    let tree = ImmutableKdTree::<f64, DIM>::new_from_slice(&padded).expect("rows fit in u32");
    let count = NonZero::<usize>::MIN.saturating_add(k);
    fill(graph, k, |row| {
        let found = tree.query(&padded[row]).nearest_n::<SquaredEuclidean<f64>>(count).execute();
        found.iter().map(|found| (found.distance, found.item)).collect()
    });
}

fn fill(graph: &mut Graph, k: usize, nearest: impl Fn(usize) -> Vec<(f64, u32)> + Sync) {
    let rows = graph.edges.par_chunks_mut(k).zip(graph.lengths.par_chunks_mut(k));
    rows.enumerate().for_each(|(row, (edges, lengths))| {
        checkpoint();
        let others = nearest(row).into_iter().filter(|found| found.1 as usize != row);
        for (rank, (squared, other)) in others.take(k).enumerate() {
            (edges[rank], lengths[rank]) = ([row as u32, other], squared.sqrt());
        }
    });
}
