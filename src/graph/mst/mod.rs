//! The exact Euclidean minimum spanning tree.

use super::Graph;
use crate::points::Points;
use crate::task::checkpoint;

/// How to find the tree. All give the same edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Auto,
    Prim,
    Boruvka,
}

/// The tree's n - 1 edges, sorted by (length, low row, high row).
pub fn mst(points: &Points, _algorithm: Algorithm) -> Graph {
    let mut outside: Vec<(f64, u32, u32)> =
        (1..points.len() as u32).map(|row| (f64::INFINITY, row, 0)).collect();
    let (mut tree, mut newest) = (Vec::new(), 0);
    while !outside.is_empty() {
        checkpoint();
        let (from, mut best) = (points.row(newest as usize), (f64::INFINITY, 0));
        for (at, (least, row, via)) in outside.iter_mut().enumerate() {
            let squared: f64 =
                points.row(*row as usize).iter().zip(from).map(|(a, b)| (a - b) * (a - b)).sum();
            if squared < *least {
                (*least, *via) = (squared, newest);
            }
            if *least < best.0 {
                best = (*least, at);
            }
        }
        let (squared, row, via) = outside.swap_remove(best.1);
        tree.push((squared.sqrt().to_bits(), [row.min(via), row.max(via)]));
        newest = row;
    }
    tree.sort_unstable();
    let (lengths, edges) =
        tree.into_iter().map(|(bits, ends)| (f64::from_bits(bits), ends)).unzip();
    Graph { edges, lengths }
}
