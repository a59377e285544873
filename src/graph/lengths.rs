//! The distances to each point's nearest neighbours, without their row numbers.

use rayon::prelude::*;

use super::Chunk;
use crate::points::Points;

/// Visits the squared distances from each point to its `k` nearest others, a chunk at a time.
/// The chunks and their order do not depend on the number of threads.
///
/// # Panics
/// Unless `0 < k < points.len()`.
pub fn map_chunks<T: Send>(
    points: &Points<f32>,
    k: usize,
    visit: impl Fn(Chunk) -> T + Sync,
) -> Vec<T> {
    let lengths = super::knn::knn(&points.map(f64::from), k).expect("0 < k < n").lengths;
    let rows: Vec<u32> = (0..points.len() as u32).collect();
    let visit_rows = |rows: &[u32]| {
        let squared = |rank: usize, row: u32| lengths[row as usize * k + rank].powi(2) as f32;
        let squared: Vec<f32> =
            (0..k).flat_map(|rank| rows.iter().map(move |&row| squared(rank, row))).collect();
        visit(Chunk { rows, squared: &squared })
    };
    rows.par_chunks(1024).map(visit_rows).collect()
}
