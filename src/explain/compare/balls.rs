//! A scan for local changes: the rows nearest to each of many centres, at every scale.
//!
//! A ball gives two squared deviates. Its *level* is Kulldorff's (1997) likelihood ratio for holding
//! more of one table than the rest does, as a new cluster would. Its *slope* is Wilcoxon's statistic
//! for one table lying nearer to the centre, as where a cluster has shrunk or moved. Their largest
//! find one change, and their sums many.

use super::cloud::Cloud;
use super::shuffles::{LANES, Lanes, Shuffles, Statistic};
use crate::runtime::task;

/// The shares of the false alarms for the largest level and slope, and for their sums.
const WEIGHTS: [f64; 4] = [0.15, 0.2, 0.1, 0.1];
/// Balls grow by √2 from so many rows, and those of four sizes are judged together, as a band.
const SMALLEST: f64 = 4.0;
const BAND: usize = 4;
/// The first so many sizes are only the cores of larger balls.
const CORES: usize = 3;

// These bound the cost. More of any finds more, slowly.
const MAX_CENTRES: usize = 512;
/// A row lies in about so many balls of each size, at most.
const COVER: usize = 64;
/// The coordinates that are read, over all centres.
const EFFORT: usize = 1 << 31;

/// The levels and slopes of one centre's balls, from the smallest that is tested.
type Balls = Vec<[Lanes; 2]>;

/// For a cloud whose rows are in a random order, so that its first ones can be the centres.
pub fn statistics(cloud: &Cloud, shuffles: &Shuffles) -> Vec<Statistic> {
    let n = cloud.rows();
    let sizes = (0..).map(|step| (SMALLEST * 2f64.powf(f64::from(step) / 2.0)).round() as usize);
    let sizes = Vec::from_iter(sizes.take_while(|&size| size < n).chain([n]));
    let entropies = entropy_terms(n);
    let centres = (EFFORT / (n * cloud.axes.len())).clamp(COVER, MAX_CENTRES).min(n);
    let scanned = task::each(centres, |centre| {
        let count = sizes.partition_point(|size| size * centre < COVER * n);
        scan(&cloud.distances(|axis| axis[centre]), &sizes[..count], &entropies, shuffles)
    });
    let bands = sizes.len().saturating_sub(CORES).div_ceil(BAND);
    let of_band = |band: usize| {
        let balls = || scanned.iter().flat_map(|own| own.iter().skip(band * BAND).take(BAND));
        [0, 1, 2, 3].map(|at| {
            let (weight, terms) = (WEIGHTS[at] / bands as f64, balls().map(|ball| ball[at % 2]));
            match at < 2 {
                true => Statistic::largest(weight, terms, balls().count()),
                false => Statistic::sum(weight, terms),
            }
        })
    };
    (0..bands).flat_map(of_band).collect()
}

/// k ln k, for each count up to `n`.
fn entropy_terms(n: usize) -> Vec<f64> {
    (0..=n).map(|count| count as f64 * (count.max(1) as f64).ln()).collect()
}

/// Rows in an order in which each ball is a prefix, and the balls' true sizes. A ball grows to hold
/// all the rows that are as near as its last, so that chance parts no equal rows.
fn nested(distances: &[f32], sizes: &[usize]) -> (Vec<(u32, u32)>, Vec<usize>) {
    let mut rows = Vec::from_iter(distances.iter().map(|distance| distance.to_bits()).zip(0..));
    let (mut sizes, mut outer) = (sizes.to_vec(), rows.len());
    for size in sizes.iter_mut().rev() {
        let edge = rows[..outer].select_nth_unstable_by_key(*size - 1, |row| row.0).1.0;
        for at in *size..outer {
            if rows[at].0 == edge {
                rows.swap(*size, at);
                *size += 1;
            }
        }
        outer = *size;
    }
    (rows, sizes)
}

fn scan(distances: &[f32], sizes: &[usize], terms: &[f64], shuffles: &Shuffles) -> Balls {
    let ((keys, sizes), n, marked) = (nested(distances, sizes), shuffles.rows(), shuffles.marked);
    let split = |part: usize, all: usize| terms[part] + terms[all - part] - terms[all];
    // The rows between two sizes share their mid-rank. Sums are over the ball so far.
    let (mut counts, mut ranks) = ([0.0; LANES], [0.0; LANES]);
    let (mut inner, mut squares, mut balls) = (0, 0.0, Vec::new());
    for (at, &size) in sizes.iter().enumerate() {
        let shell = shuffles.count(&keys[inner..size], |key| key.1);
        let (middle, rows) = ((inner + size) as f64 / 2.0, size as f64);
        for lane in 0..LANES {
            counts[lane] += f64::from(shell[lane]);
            ranks[lane] += middle * f64::from(shell[lane]);
        }
        squares += (size - inner) as f64 * middle * middle;
        inner = size;
        let spread = (squares - rows.powi(3) / 4.0) / (rows * (rows - 1.0));
        let slope = |lane: usize| {
            let (count, rank) = (counts[lane], ranks[lane]);
            ((rank - count * rows / 2.0).powi(2) / (spread * count * (rows - count)).max(1e-9))
                as f32
        };
        let level = |count: usize| {
            2.0 * (split(count, size) + split(marked - count, n - size) - split(marked, n)) as f32
        };
        if at >= CORES {
            balls.push([counts.map(|count| level(count as usize)), std::array::from_fn(slope)]);
        }
    }
    balls
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::linear::mean;

    #[test]
    fn a_ball_s_deviates_have_their_closed_forms_and_a_mean_square_of_one() {
        let shuffles = Shuffles::new(&Vec::from_iter((0..400).map(|row| row < 100)), 0);
        // The ties take the last ball from 95 rows to 100.
        let distances = Vec::from_iter((0..400u16).map(|row| f32::from(row / 10)));
        let [level, slope] = scan(&distances, &[20, 50, 70, 95], &entropy_terms(400), &shuffles)[0];
        // The ball holds one table whole: 2 n times the entropy of a quarter.
        let entropy = -(0.25 * 0.25f32.ln() + 0.75 * 0.75f32.ln());
        assert!((level[0] - 800.0 * entropy).abs() < 1e-2 && slope[0] == 0.0);
        for null in [level, slope] {
            assert!((mean(&null[1..]) - 1.0).abs() < 3.0 * (2.0f64 / 255.0).sqrt());
        }
    }
}
