//! A short closed tour: a greedy start, then exchanges of up to four edges.

mod candidates;
mod exchange;
mod greedy;
mod improve;
mod ring;

use fearless_simd::Level;
use rayon::prelude::*;

use self::candidates::{Candidates, NEIGHBOURS, neighbours, offers};
use self::greedy::greedy;
use self::improve::improve;
use super::Graph;
use super::space::scale::Scale;
use super::space::tree::Tree;
use crate::points::Points;
use crate::task::checkpoint;

/// An edge this many times as long as the distance to a point's last neighbour leaves its cluster.
const LEAP: f64 = 5.0;
const GATE_ROUNDS: usize = 2;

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
    short_tour(&points.select(&rows)).iter().map(|&at| rows[at as usize]).collect()
}

fn short_tour(points: &Points) -> Vec<u32> {
    let (len, nearest) = (points.len(), neighbours(points, NEIGHBOURS));
    let (order, offered) = greedy(points, &nearest);
    let everyone = (0..len as u32).collect();
    let mut order = improve(points, &Candidates::new(len, &nearest, offered), order, everyone);
    // The search moves the gates of a tight cluster to points that know no way out of it.
    for _ in 0..GATE_ROUNDS {
        let gates = gates(points, &nearest, &order);
        if gates.len() < 4 {
            break;
        }
        let offered = offers(&neighbours(&points.select(&gates), 2 * NEIGHBOURS), &gates).collect();
        order = improve(points, &Candidates::new(len, &nearest, offered), order, gates);
    }
    order
}

/// The points at which the tour `order` leaps far beyond their neighbours.
fn gates(points: &Points, nearest: &Graph, order: &[u32]) -> Vec<u32> {
    let (len, k) = (order.len(), nearest.lengths.len() / order.len());
    let is_gate = |&at: &usize| {
        let point = order[at] as usize;
        let reach = LEAP * nearest.lengths[point * k + k - 1];
        let leaps = |to: usize| distance(points.row(point), points.row(order[to] as usize)) > reach;
        leaps((at + 1) % len) || leaps((at + len - 1) % len)
    };
    (0..len).into_par_iter().filter(is_gate).map(|at| order[at]).collect()
}

#[inline]
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}
