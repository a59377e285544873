//! A short closed tour: a greedy start, then exchanges of up to four edges.

mod candidates;
mod exchange;
mod greedy;
mod improve;
mod ring;

use fearless_simd::Level;
use rayon::prelude::*;

use super::Graph;
use super::space::scale::Scale;
use super::space::tree::Tree;
use crate::points::Points;
use crate::task::checkpoint;

/// A tour's n edges, in order, from row 0 and back to it. Fewer than two points have no edges.
pub fn tsp(points: &Points) -> Graph {
    if points.len() < 2 {
        return Graph::default();
    }
    // Copies of a point would fill each other's neighbour lists, so one stands for them all.
    let mut rows: Vec<u32> = (0..points.len() as u32).collect();
    let at = |row: &u32| points.row(*row as usize);
    rows.par_sort_by(|a, b| at(a).partial_cmp(at(b)).expect("coordinates are finite"));
    let places: Vec<&[u32]> = rows.chunk_by(|a, b| at(a) == at(b)).collect();
    checkpoint();
    let distinct = points.select(&places.iter().map(|place| place[0]).collect::<Vec<_>>());

    let tour = distinct_tour(&distinct);
    let mut order: Vec<u32> = tour.iter().flat_map(|&i| places[i as usize]).copied().collect();
    let start = order.iter().position(|&row| row == 0).expect("the tour visits every row");
    order.rotate_left(start);
    let edges: Vec<[u32; 2]> =
        order.iter().zip(order.iter().cycle().skip(1)).map(|(&a, &b)| [a, b]).collect();
    let lengths = edges.par_iter().map(|[a, b]| distance(at(a), at(b))).collect();
    Graph { edges, lengths }
}

fn distinct_tour(points: &Points) -> Vec<u32> {
    if points.len() < 4 {
        return (0..points.len() as u32).collect();
    }
    // In the order of a kd-tree's leaves, neighbours in space are neighbours in memory.
    let Scale { factors, .. } = Scale::of(points);
    let mut rows = Tree::new(Level::new(), points, &factors).rows;
    rows.truncate(points.len());
    let points = points.select(&rows);
    let (order, candidates) = greedy::greedy(&points).expect("k is below the number of points");
    improve::improve(&points, &candidates, order).iter().map(|&at| rows[at as usize]).collect()
}

#[inline]
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}
