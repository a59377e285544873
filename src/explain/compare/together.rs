//! The test for changes that no column or pair shows by itself: those that are spread thinly over
//! many columns, and those that are local. All its statistics are judged by the same shuffles.

use rand::RngExt;

use super::balls;
use super::cloud::Cloud;
use super::shuffles::{self, Lanes, Shuffles, Statistic};
use crate::data::{Points, Sample, distinct};
use crate::graph::knn::knn;
use crate::runtime::random::{shuffled, stream};
use crate::runtime::task;
use crate::stats::linear::product;

/// The shares of the false alarms for all axes' means, all their spreads, the distance from the
/// middle, the spreads of the principal components, and neighbours. The balls have the rest.
const MEANS: f64 = 0.17;
const SPREADS: f64 = 0.05;
const RADIUS: f64 = 0.06;
const FACTORS: f64 = 0.08;
const NEIGHBOURS: f64 = 0.09;

// These bound the cost. More of any finds more, slowly.
/// The rows of each table.
const MAX_ROWS: usize = 1 << 16;
const COMPONENTS: usize = 4;
const NEAREST: usize = 8;
/// In more dimensions than these, a search for neighbours compares nearly all pairs of rows,
const FEW_AXES: usize = 4;
/// and takes only as many as need so many multiplications.
const EFFORT: usize = 1 << 28;

/// For a sample whose y is the table that a row is from.
pub fn pvalue(sample: &Sample, seed: u64) -> f64 {
    let (columns, sides) = (distinct(&sample.x, &[]), sample.y[0].codes());
    let rows = exchangeable_rows(sample, seed);
    let shuffles =
        Shuffles::new(&Vec::from_iter(rows.iter().map(|&r| sides[r as usize] == 1)), seed);
    if columns.is_empty() || !(1..rows.len()).contains(&shuffles.marked) {
        return 1.0;
    }
    let cloud = Cloud::new(&columns, &rows);
    let spread = |axis: &Vec<f32>| shuffles.squared_deviates(product(axis, axis));
    let factors = task::map(&cloud.components(COMPONENTS), spread);
    let mut statistics = balls::statistics(&cloud, &shuffles);
    statistics.extend([
        Statistic::sum(MEANS, task::map(&cloud.axes, |own| shuffles.squared_deviates(own.clone()))),
        Statistic::sum(SPREADS, task::map(&cloud.axes, spread)),
        Statistic::sum(RADIUS, [shuffles.squared_deviates(cloud.distances(|_| 0.0))]),
        Statistic::largest(FACTORS, factors, COMPONENTS),
        neighbours(&cloud, &shuffles),
    ]);
    shuffles::pvalue(&statistics)
}

/// Rows in a random order, so that shuffling them is exact: only one of each group, and each with a
/// chance in proportion to its weight.
fn exchangeable_rows(sample: &Sample, seed: u64) -> Vec<u32> {
    let mut rows = shuffled(sample.rows(), &[seed, u64::from_le_bytes(*b"together")]);
    if let Some(groups) = &sample.groups {
        let (numbers, mut is_seen) = (groups.numbers(), vec![false; groups.len()]);
        rows.retain(|&row| !std::mem::replace(&mut is_seen[numbers[row as usize] as usize], true));
    }
    if let Some(weights) = &sample.weights {
        let (mut rng, most) = (stream(&[seed]), weights.iter().copied().fold(0.0, f32::max));
        rows.retain(|&row| most * rng.random::<f32>() < weights[row as usize]);
    }
    let (sides, mut taken) = (sample.y[0].codes(), [0; 2]);
    rows.retain(|&row| {
        taken[sides[row as usize] as usize] += 1;
        taken[sides[row as usize] as usize] <= MAX_ROWS
    });
    // A table that was cut has all its rows early.
    shuffled(rows.len(), &[seed]).into_iter().map(|at| rows[at as usize]).collect()
}

/// How often a row's nearest neighbours are from its own table (Schilling, 1986).
fn neighbours(cloud: &Cloud, shuffles: &Shuffles) -> Statistic {
    let (dim, share) = (cloud.axes.len(), shuffles.share());
    let n = cloud.rows().min(if dim <= FEW_AXES { usize::MAX } else { (EFFORT / dim).isqrt() });
    let (points, k) =
        (Points::from_fn(n, dim, |row, axis| cloud.axes[axis][row].into()), NEAREST.min(n / 2));
    let graph = knn(&points, k).expect("there are more points than neighbours");
    let agreement = |(edges, lengths): (&[[u32; 2]], &[f64])| -> Lanes {
        // Chance chose among the rows that are as far as the last, so they are left out.
        let near = lengths.partition_point(|&length| length < lengths[k - 1]);
        let own = shuffles.count(&edges[..1], |edge| edge[0]);
        let others = shuffles.count(&edges[..near], |edge| edge[1]);
        std::array::from_fn(|lane| (own[lane] - share) * (others[lane] - near as f32 * share))
    };
    Statistic::sum(NEIGHBOURS, graph.edges.chunks(k).zip(graph.lengths.chunks(k)).map(agreement))
}
