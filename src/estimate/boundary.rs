//! Corrects the bias of a pair's nearest-neighbour estimate at sharp edges of the density.
//!
//! Beside an edge, part of the disc around a point is empty, so its neighbours are far and the
//! information reads low. The sign of that is a lopsided disc, whose neighbours lie mostly to one
//! side. A smooth slope of the density also makes discs lopsided, but there the density at the
//! point is lower than at its neighbours. So the bias is modelled as a × lopsidedness - b ×
//! sparseness, each less its mean under independence. The method is our own, and
//! `benches/calibration.py` writes a and b.

use std::ops::RangeInclusive;

use rand::seq::SliceRandom;

use super::value::garrote;
use super::{Order, default_ranks, gaussian, null, null_table};
use crate::data::NormalScores;
use crate::graph::plane::{Plane, Surroundings};
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::linear::pair_dot;

/// With fewer rows every point is at an edge, and with more the loss is a few thousandths of a nat.
const ROWS: RangeInclusive<usize> = 50..=1_000_000;
const PILOT_ROWS: usize = 800;

/// Under independence, rows of: n, the two measures' means times sqrt(n), and times n their
/// variances and their covariance. `make null-table` writes the file.
#[allow(clippy::approx_constant, reason = "simulated numbers may resemble any constant")]
const NULL: &[(usize, [f64; 5])] = include!("boundary_null.in");
/// a, the weight of lopsidedness.
const LOPSIDED: f64 = 2.5;
/// b over a.
const SPARSE: f64 = 2.24;

/// Adds the loss to each order's value, as far as both the loss and the value's part beyond the
/// Gaussian one stand out from noise. So a Gaussian pair seldom pays for the second search.
pub fn correct(
    plane: &Plane,
    ranks: &[usize],
    values: &mut [f64],
    eigenvalues: &[f64],
    orders: &[Order],
) {
    let (n, dim) = plane.shape();
    let is_wanted = ROWS.contains(&n) && heuristic!("boundary");
    let Some(null) = null_table::lookup(n, dim).filter(|_| is_wanted) else { return };
    // The rows that an edge touches are those within a neighbour's distance of it.
    let reach = |ranks: &[usize]| {
        ranks.iter().map(|&rank| (rank as f64).sqrt()).sum::<f64>() / ranks.len() as f64
    };
    let mut loss = None;
    for (value, order) in values.iter_mut().zip(orders) {
        let rest =
            *value - gaussian::information(&gaussian::within_reach(eigenvalues, order), order);
        let beyond_noise = garrote(rest, 4.0 * null.variances[0] * order.alpha().powi(2));
        if beyond_noise > 0.0 {
            let loss = loss
                .get_or_insert_with(|| self::loss(plane) * reach(ranks) / reach(&default_ranks(n)));
            // Near independence, information of order alpha is alpha times Shannon's.
            *value += order.alpha().min(1.0) * beyond_noise / rest * *loss;
        }
    }
}

fn loss(plane: &Plane) -> f64 {
    let n = plane.shape().0;
    // The loss and its noise both fall as the root of n, so a pilot shows an edge about as clearly.
    if n >= 3 * PILOT_ROWS && loss(&plane.thinned(n / PILOT_ROWS)) == 0.0 {
        return 0.0;
    }
    let Some(Surroundings { lopsidedness, sparseness }) = plane.surroundings() else { return 0.0 };
    let a = tuned!(LOPSIDED);
    let b = a * tuned!(SPARSE);
    let [lopsided, sparse, lopsided_variance, sparse_variance, covariance] = without_edges(n);
    let variance = a * a * lopsided_variance + b * b * sparse_variance - 2.0 * a * b * covariance;
    garrote((a * (lopsidedness - lopsided) - b * (sparseness - sparse)).max(0.0), variance)
}

/// The moments of [`NULL`] on `n` rows, interpolated in ln n.
fn without_edges(n: usize) -> [f64; 5] {
    let above = NULL.partition_point(|row| row.0 < n).clamp(1, NULL.len() - 1);
    let (low, high) = (NULL[above - 1], NULL[above]);
    let share = ((n as f64 / low.0 as f64).ln() / (high.0 as f64 / low.0 as f64).ln()).min(1.0);
    std::array::from_fn(|at| {
        (low.1[at] + share * (high.1[at] - low.1[at]))
            / (n as f64).powf(if at < 2 { 0.5 } else { 1.0 })
    })
}

/// The moments of [`NULL`], unscaled, from so many samples of `n` independent ranks.
fn simulate(n: usize, samples: usize) -> Result<[f64; 5]> {
    let draw = |rng: &mut Stream| {
        let x = NormalScores::new(n).by_rank;
        let mut y = x.to_vec();
        y.shuffle(rng);
        let rho = (pair_dot(&x, &y) / pair_dot(&x, &x)) as f32;
        let whitened = |(x, y): (&f32, f32)| (y - rho * x) / (1.0 - rho * rho).sqrt();
        let seen = Plane::new(x.clone(), x.iter().zip(y).map(whitened).collect()).surroundings();
        Ok(seen.map_or(vec![f64::NAN; 3], |s| {
            vec![s.lopsidedness, s.sparseness, s.lopsidedness + s.sparseness]
        }))
    };
    let null::Null { means, variances: v } = null::simulate(n, samples, &draw)?;
    Ok([means[0], means[1], v[0], v[1], (v[2] - v[0] - v[1]) / 2.0])
}

/// Simulates [`NULL`] anew, as the text of its file.
pub fn simulate_table() -> Result<String> {
    let row = |n: usize| {
        let moments = simulate(n, (16 * null_table::POINTS / n).clamp(64, 4000))?;
        let scaled = moments
            .iter()
            .zip([0.5, 0.5, 1.0, 1.0, 1.0])
            .map(|(m, power)| format!("{:.5}", m * (n as f64).powf(power)));
        Ok(format!("    ({n}, [{}]),\n", scaled.collect::<Vec<_>>().join(", ")))
    };
    let sizes = (0..)
        .map(|step| (*ROWS.start() as f64 * 1.6f64.powi(step)) as usize)
        .take_while(|n| ROWS.contains(n));
    Ok(format!("&[\n{}]\n", sizes.map(row).collect::<Result<String>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_matches_a_fresh_simulation_between_its_rows() {
        for n in [61, 160, 700, 6000] {
            let (fresh, table) = (simulate(n, 200).unwrap(), without_edges(n));
            for at in 0..2 {
                // 4.5 standard errors of 200 samples.
                assert!((fresh[at] - table[at]).abs() < 0.32 * table[at + 2].sqrt(), "n = {n}");
                assert!((fresh[at + 2] / table[at + 2]).ln().abs() < 0.45, "n = {n}");
            }
        }
    }
}
