//! Exact nearest neighbours, with their row numbers.

use std::num::NonZero;

use fearless_simd::Level;
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rayon::prelude::*;

use super::Graph;
use super::space::lanes::LANES;
use super::space::nearest::Neighbours;
use super::space::scale::Scale;
use super::space::tree::Tree;
use crate::error::{Error, Limit, Result, ensure, try_vec};
use crate::points::Points;
use crate::simd;
use crate::task::checkpoint;

/// From this many neighbours on, our own search is not 1.5 times as fast as kiddo's.
const KIDDO_NEIGHBOURS: usize = 65;

/// Leaves that a thread takes at a time.
const CHUNK_LEAVES: usize = 16;

/// One point's part of the graph: its edges and their lengths.
type Slot<'a> = (&'a mut [[u32; 2]], &'a mut [f64]);

/// The directed graph from each point to its `k` nearest others: point `i`'s edges start at
/// `i * k`, nearest first. Among equally far points the choice is arbitrary, but repeatable.
pub fn knn(points: &Points, k: usize) -> Result<Graph> {
    knn_at(simd::level(), points, k, k >= KIDDO_NEIGHBOURS)
}

fn knn_at(level: Level, points: &Points, k: usize, prefer_kiddo: bool) -> Result<Graph> {
    let len = points.len();
    Limit::NEIGHBOURS.check(k)?;
    ensure!(0 < k && k < len, "k must be from 1 to n - 1, but is {k} for {len} points");
    let mut graph = Graph { edges: try_vec([0; 2], len * k)?, lengths: try_vec(0.0, len * k)? };
    let scale = Scale::of(points);
    let tree = Tree::new(level, points, &scale.factors);
    // Both searches go in the tree's order, in which one query warms the cache for the next.
    let mut by_row: Vec<Slot> =
        graph.edges.chunks_mut(k).zip(graph.lengths.chunks_mut(k)).collect();
    let mut slots: Vec<Slot> =
        tree.rows[..len].iter().map(|&row| std::mem::take(&mut by_row[row as usize])).collect();
    drop(by_row);
    match points.dim() {
        2 if prefer_kiddo && few_ties(points, k) => on_kiddo::<2>(&tree, &scale, k, &mut slots)?,
        3 if prefer_kiddo && few_ties(points, k) => on_kiddo::<3>(&tree, &scale, k, &mut slots)?,
        _ => on_lanes(&tree, &scale, k, &mut slots),
    }
    sharpen(&mut graph, points, &scale, k)?;
    Ok(graph)
}

fn on_lanes(tree: &Tree<f64>, scale: &Scale, k: usize, slots: &mut [Slot]) {
    let neighbours = Neighbours::new(tree, k);
    slots.par_chunks_mut(CHUNK_LEAVES * LANES).enumerate().for_each(|(index, slots)| {
        let first = index * CHUNK_LEAVES;
        neighbours.for_each(first..first + slots.len().div_ceil(LANES), &mut |leaf, found| {
            let slots = slots[(leaf - first) * LANES..].iter_mut();
            for (lane, (edges, lengths)) in (0..LANES).zip(slots) {
                let row = tree.rows[leaf * LANES + lane];
                for (rank, squared) in found.squared().iter().enumerate() {
                    edges[rank] = [row, tree.rows[found.position(rank, lane) as usize]];
                    lengths[rank] = scale.length(squared[lane]);
                }
            }
        });
    });
}

/// Whether no axis has a value more than `k` times. kiddo never parts points that tie on the axis of
/// a split, so its leaves grow with the ties, and its time with their square.
fn few_ties(points: &Points, k: usize) -> bool {
    (0..points.dim()).all(|axis| {
        checkpoint();
        let mut values: Vec<f64> = points.rows().map(|row| row[axis]).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.iter().zip(&values[k..]).all(|(low, high)| low < high)
    })
}

fn on_kiddo<const DIM: usize>(
    order: &Tree<f64>,
    scale: &Scale,
    k: usize,
    slots: &mut [Slot],
) -> Result<()> {
    let point = |at: usize| std::array::from_fn(|axis| order.block(at / LANES)[axis][at % LANES]);
    let points: Vec<[f64; DIM]> = (0..order.len).map(point).collect();
    let tree = ImmutableKdTree::new_from_slice(&points)
        .map_err(|error| Error::Internal(error.to_string()))?;
    let with_itself = NonZero::<usize>::MIN.saturating_add(k);
    slots.par_iter_mut().enumerate().panic_fuse().for_each(|(position, (edges, lengths))| {
        checkpoint();
        let found =
            tree.query(&points[position]).nearest_n::<SquaredEuclidean<f64>>(with_itself).execute();
        let others = found.iter().filter(|found| found.item as usize != position);
        for (rank, found) in others.take(k).enumerate() {
            edges[rank] = [order.rows[position], order.rows[found.item as usize]];
            lengths[rank] = scale.length(found.distance);
        }
    });
    Ok(())
}

/// Replaces the edges that are too short for `scale`, by a search of their own surroundings.
fn sharpen(graph: &mut Graph, points: &Points, scale: &Scale, k: usize) -> Result<()> {
    for rows in scale.blurred_groups(points) {
        let found = k.min(rows.len() - 1);
        let fine = knn(&points.select(&rows), found)?;
        for (at, (ends, length)) in fine.edges.iter().zip(fine.lengths).enumerate() {
            let ends = ends.map(|end| rows[end as usize]);
            let slot = ends[0] as usize * k + at % found;
            if scale.blurs(graph.lengths[slot]) {
                (graph.edges[slot], graph.lengths[slot]) = (ends, length);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::space::samples::{clouds, sorted_squares, squared_distance};
    use crate::simd::levels;

    #[test]
    fn the_neighbours_are_those_of_brute_force_and_the_same_at_every_level() {
        for (len, dim) in [(2, 1), (9, 2), (33, 1), (300, 2), (300, 3), (400, 6), (70, 40)] {
            for (shape, points) in clouds(len, dim) {
                let expected = sorted_squares(&points);
                for k in [1, 8, 19, 100].map(|k| k.min(len - 1)) {
                    let case = format!("{shape}, {len} by {dim}, k = {k}");
                    let graph = knn(&points, k).unwrap();
                    for (row, edges) in (0..).zip(graph.edges.chunks(k)) {
                        let squares = edges.iter().map(|&ends| squared_distance(&points, ends));
                        assert!(squares.eq(expected[row as usize][..k].iter().copied()), "{case}");
                        let mut others: Vec<u32> = edges.iter().map(|ends| ends[1]).collect();
                        others.sort_unstable();
                        assert!(others.is_sorted_by(|a, b| a < b), "{case}");
                        assert!(
                            edges.iter().all(|ends| ends[0] == row && ends[1] != row),
                            "{case}"
                        );
                    }
                    let lengths =
                        graph.edges.iter().map(|&ends| squared_distance(&points, ends).sqrt());
                    assert!(lengths.eq(graph.lengths.iter().copied()), "{case}");
                    let at = |level| knn_at(level, &points, k, k >= KIDDO_NEIGHBOURS).unwrap();
                    assert!(levels().into_iter().all(|level| at(level) == graph), "{case}");
                }
            }
        }
    }

    #[test]
    fn our_search_agrees_with_kiddo() {
        for (len, dim, k) in [(20_000, 2, 8), (20_000, 3, 8), (3_000, 2, 150)] {
            let (_, points) = clouds(len, dim).swap_remove(0);
            assert!(few_ties(&points, k));
            let [ours, kiddos] =
                [false, true].map(|kiddo| knn_at(simd::level(), &points, k, kiddo).unwrap());
            assert!(ours == kiddos, "{len} by {dim}, k = {k}");
        }
    }
}
