//! A short closed tour: a greedy start, then exchanges of up to four edges.

mod candidates;
mod exchange;
mod greedy;
mod improve;
mod ring;

use rayon::prelude::*;

use super::Graph;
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
    let mut places: Vec<&[u32]> = rows.chunk_by(|a, b| at(a) == at(b)).collect();
    gather_neighbours(&mut places, points);
    let distinct = Points::from_fn(places.len(), points.dim(), |i, axis| at(&places[i][0])[axis]);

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
    let (order, candidates) = greedy::greedy(points).expect("k is below the number of points");
    improve::improve(points, &candidates, order)
}

fn gather_neighbours(places: &mut [&[u32]], points: &Points) {
    if places.len() <= 16 {
        return;
    }
    checkpoint();
    let value = |place: &[u32], axis| points.row(place[0] as usize)[axis];
    let width = |axis: usize| {
        let sample = places.iter().step_by(places.len() / 8).map(|place| value(place, axis));
        sample.clone().fold(f64::MIN, f64::max) - sample.fold(f64::MAX, f64::min)
    };
    let axis = (0..points.dim()).max_by(|&a, &b| width(a).total_cmp(&width(b))).unwrap();
    let middle = places.len() / 2;
    places.select_nth_unstable_by(middle, |a, b| value(a, axis).total_cmp(&value(b, axis)));
    let (low, high) = places.split_at_mut(middle);
    rayon::join(|| gather_neighbours(low, points), || gather_neighbours(high, points));
}

#[inline]
fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
}
