//! The nearest-neighbour estimator of Kozachenko and Leonenko (1987), and its Rényi form (Leonenko,
//! Pronzato and Savani, 2008), for the information among continuous columns.
//!
//! Ranks become normal scores z, which are whitened. In d dimensions, a neighbour at the distance e
//! then marks out a ball whose log volume in the copula is d ln e - G - |z|² / 2, up to a constant.
//! G is the log of the factor by which whitening grew volumes. Dependence crowds the points, and so
//! shrinks those volumes. The estimate is how far their mean falls short of that of a reference
//! sample, plus the reference's known information.

use std::f64::consts::PI;
use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::functional::{Cloud, Edges, Offsets, Tilt, log_volumes, query_step};
use super::gaussian::{self, Chance};
use super::null::{self, Family, Key, Null};
use super::value::{Estimate, Noisy};
use super::{Order, Settings, boundary, null_table, radial};
use crate::data::{Column, NormalScores, Points, tie_broken};
use crate::graph::plane::Plane;
use crate::runtime::batched::batched;
use crate::runtime::error::Result;
use crate::runtime::random::Stream;
use crate::runtime::simd::vectorized;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::linear::pair_dot;
use crate::stats::whiten::{Spectrum, square, stretch};

/// A null's variance falls as 1 / n, so it is simulated on no more rows than this.
const NOISE_ROWS: usize = 400;
/// A pair's null at other neighbour ranks is simulated on so many rows, and carried on from there.
const SIMULATED_ROWS: usize = 2048;
/// Pairs with more rows than this share a null of nearly their length.
const SHARED_FROM: usize = 256;
/// A pair's Gaussian null is shared by correlations this close on Fisher's scale.
const CORRELATION_STEP: f64 = 0.125;
/// The factor on [`lattice_share`], since dependence shrinks some discs more than others.
const LATTICE: f64 = 1.4;

/// Ranks from 0.
#[derive(Debug, Clone, Copy)]
pub enum Ranks<'a> {
    /// For each rank of one column, the other's rank in the same row. Rows count in this order.
    Pair(&'a [u32]),
    Columns(&'a [Arc<Vec<u32>>]),
}

impl Ranks<'_> {
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Pair(partners) => (partners.len(), 2),
            Self::Columns(columns) => (columns[0].len(), columns.len()),
        }
    }
}

/// [`Ranks::Pair`] of two columns of ranks.
pub fn partners(x: &[u32], y: &[u32]) -> Vec<u32> {
    let mut partners = vec![0; x.len()];
    batched(x, |row, x| partners[x as usize] = y[row]);
    partners
}

/// The information among all the columns.
///
/// `tilts`, if not empty, holds for each order a log factor on the volume at each row.
pub fn estimate(ranks: Ranks, tilts: &[Tilt], settings: &Settings) -> Result<Vec<Estimate>> {
    estimate_with(ranks, tilts, true, settings)
}

/// The raw value at the first order, without the boundary correction: half the work, for a search
/// that only compares values.
pub fn uncorrected(ranks: Ranks, settings: &Settings) -> Result<f64> {
    Ok(estimate_with(ranks, &[], false, settings)?[0].raw())
}

fn estimate_with(
    ranks: Ranks,
    tilts: &[Tilt],
    corrects: bool,
    settings: &Settings,
) -> Result<Vec<Estimate>> {
    let (n, dim) = ranks.shape();
    let (orders, edges) = (&settings.orders, &settings.edges(n));
    let sample = Statistic::of(ranks, edges, orders, tilts)?;
    let references = references(n, &sample.spectrum, edges, orders)?;
    let eigenvalues = sample.spectrum.variances;
    let found = -eigenvalues.iter().map(|value| value.max(1e-12).ln()).sum::<f64>() / 2.0;
    let hidden = if dim == 2 { lattice_share(n, edges) } else { 0.0 };
    let value =
        |(null, own): (&f64, f64)| null - own + hidden * ((null - own - found) / 2.0).exp_m1();
    let mut values: Vec<f64> = references.iter().zip(sample.volumes).map(value).collect();
    if let (Some(plane), Edges::Neighbours(ranks), true) = (sample.plane, edges, corrects) {
        boundary::correct(&plane, ranks, &mut values, &eigenvalues, orders);
    }
    let noise = if settings.clip { noise(n, dim, settings)? } else { vec![0.0; orders.len()] };
    let floor = if dim + 2 <= n { Chance::new(n, 1..dim).discount(found) } else { 0.0 };
    let estimate = |((value, variance), order)| {
        gaussian::above_floor(Noisy { value, variance }, floor, &eigenvalues, order)
    };
    Ok(values.into_iter().zip(noise).zip(orders).map(estimate).collect())
}

/// In the plane, no neighbour shares a point's row or column of ranks, which hides 4 / (pi r) of a
/// disc of r steps. This is that share without dependence, which the null takes care of. Dependence
/// that whitening leaves shrinks the disc, and so hides more.
fn lattice_share(n: usize, edges: &Edges) -> f64 {
    let Edges::Neighbours(ranks) = edges else { return 0.0 };
    let share = |&rank: &usize| 4.0 / (PI * rank as f64 * n as f64).sqrt();
    tuned!(LATTICE) * ranks.iter().map(share).sum::<f64>() / ranks.len() as f64
}

/// The statistic on one draw of independent ranks.
pub fn independent_sample(
    n: usize,
    dim: usize,
    edges: &Edges,
    orders: &[Order],
    rng: &mut Stream,
) -> Result<Vec<f64>> {
    let mut shuffled = || {
        let mut ranks: Vec<u32> = (0..n as u32).collect();
        ranks.shuffle(rng);
        Arc::new(ranks)
    };
    let columns: Vec<_> = (0..if dim == 2 { 1 } else { dim }).map(|_| shuffled()).collect();
    let ranks = if dim == 2 { Ranks::Pair(&columns[0]) } else { Ranks::Columns(&columns) };
    Ok(Statistic::of(ranks, edges, orders, &[])?.volumes)
}

struct Statistic {
    /// For each order, up to a constant that depends on the sample's shape alone.
    volumes: Vec<f64>,
    /// Of the correlation matrix.
    spectrum: Spectrum,
    /// The whitened scores of a pair.
    plane: Option<Plane>,
}

impl Statistic {
    fn of(ranks: Ranks, edges: &Edges, orders: &[Order], tilts: &[Tilt]) -> Result<Self> {
        let (n, dim) = ranks.shape();
        let scores = NormalScores::new(n);
        // Where every point has as many edges as any other, Shannon's offsets cancel.
        let needs_offsets = !matches!(edges, Edges::Neighbours(_))
            || query_step(n, dim) > 1
            || !orders.iter().all(Order::is_shannon);
        let offsets = |square: &dyn Fn(usize) -> f64| -> Vec<f32> {
            let offset = |row| ((dim as f64 * scores.variance - square(row)) / 2.0) as f32;
            (0..if needs_offsets { n } else { 0 }).map(offset).collect()
        };
        let measure = |cloud: Cloud, shared: &[f32], log_growth: f64| -> Result<Vec<f64>> {
            let volumes = log_volumes(cloud, edges, orders, Offsets { shared, by_order: tilts })?;
            Ok(volumes.iter().map(|volume| volume - log_growth).collect())
        };
        let stretch = |variance| stretch(variance, n, dim);
        match ranks {
            Ranks::Pair(partners) => {
                let x = &scores.by_rank;
                let mut y = vec![0.0; n];
                y.par_chunks_mut(1 << 16).zip(partners.par_chunks(1 << 16)).for_each(
                    |(y, ranks)| {
                        let x = &x[..];
                        y.iter_mut().zip(ranks).for_each(|(y, &rank)| *y = x[rank as usize]);
                    },
                );
                let shared = offsets(&|row| f64::from(x[row] * x[row] + y[row] * y[row]));
                let rho = (pair_dot(x, &y) / (n as f64 * scores.variance)).clamp(-1.0, 1.0);
                // The same distances as on the principal axes, by a shear that leaves x sorted.
                let [along, across] =
                    [1.0 + rho, 1.0 - rho].map(|v| stretch(v * scores.variance).powi(2));
                let shear = (across - along) / (across + along);
                let scale = (across + along) / (2.0 * (across * along).sqrt());
                vectorized(
                    #[inline(always)]
                    || {
                        for (y, &x) in y.iter_mut().zip(x.iter()) {
                            *y = (scale * (f64::from(*y) - shear * f64::from(x))) as f32;
                        }
                    },
                );
                let plane = Plane::new(Arc::clone(x), y);
                let volumes = measure(Cloud::Plane(&plane), &shared, scale.ln())?;
                Ok(Self { volumes, spectrum: Spectrum::of_pair(rho), plane: Some(plane) })
            }
            Ranks::Columns(columns) => {
                let z = scores.points(columns);
                let mut shared = offsets(&|row| square(z.row(row)));
                let mut spectrum = Spectrum::of(&z);
                // With fewer rows, whitening makes all radii equal.
                let is_rounded = dim >= radial::FROM_DIM && dim + 2 <= n && heuristic!("radial");
                let (white, log_growth) = if is_rounded {
                    let moved = radial::rounded(&z, |points| spectrum.rescale(points, stretch).0);
                    let mean = moved.mean_log_growth();
                    for (offset, own) in shared.iter_mut().zip(moved.log_growths) {
                        *offset -= (own - mean) as f32;
                    }
                    (moved.points, spectrum.log_growth(stretch) + mean)
                } else {
                    spectrum.rescale(&z, stretch)
                };
                drop(z);
                spectrum.variances.iter_mut().for_each(|variance| *variance /= scores.variance);
                let volumes = measure(Cloud::Ranked(&white), &shared, log_growth)?;
                Ok(Self { volumes, spectrum, plane: None })
            }
        }
    }
}

/// For each order, what the statistic would be without dependence.
fn references(n: usize, spectrum: &Spectrum, edges: &Edges, orders: &[Order]) -> Result<Vec<f64>> {
    let dim = spectrum.variances.len();
    // Pairs with gaps all differ in length. They share a null whose length has five binary digits,
    // since in the plane volumes shrink as 1 / n, and nothing else changes by 0.001 within 3%.
    let is_tabulated =
        matches!(orders, [order] if order.is_shannon()) && *edges == Settings::default_edges(n);
    let farthest = if let Edges::Neighbours(ranks) = edges { ranks[ranks.len() - 1] } else { 0 };
    let step = 1 << n.ilog2().saturating_sub(4);
    if dim == 2 && n > SHARED_FROM.max(2 * farthest) && !n.is_multiple_of(step) && !is_tabulated {
        let near = (n + step / 2) / step * step;
        let shift = (near as f64 / n as f64).ln();
        return Ok(references(near, spectrum, edges, orders)?.iter().map(|v| v + shift).collect());
    }
    // So few rows fit no Gaussian.
    if n < dim + 2 {
        let own = |order| Ok(independent(n, dim, edges, std::slice::from_ref(order))?.means[0]);
        return orders.iter().map(own).collect();
    }
    // All orders below 1 share one null sample. Each of the others has its own.
    let low: Vec<Order> = orders.iter().filter(|order| order.alpha() < 1.0).cloned().collect();
    let mut low =
        if low.is_empty() { Vec::new() } else { fitted(n, spectrum, edges, &low)? }.into_iter();
    let reference = |order: &Order| {
        Ok(match order.alpha() {
            1.0 => independent(n, dim, edges, std::slice::from_ref(order))?.means[0],
            ..1.0 => low.next().unwrap_or(f64::NAN),
            _ => fitted(n, spectrum, edges, std::slice::from_ref(order))?[0],
        })
    };
    orders.iter().map(reference).collect()
}

fn independent(n: usize, dim: usize, edges: &Edges, orders: &[Order]) -> Result<Null> {
    let tabulated =
        |n| null_table::lookup(n, dim).filter(|_| matches!(orders, [order] if order.is_shannon()));
    let simulated = |n, samples| {
        let key = Key::new(Family::Independent(samples), n, dim, edges, orders);
        null::cached_from(key, samples, |rng| independent_sample(n, dim, edges, orders, rng))
    };
    let (Some(table), Edges::Neighbours(ranks)) = (tabulated(n), edges) else {
        return simulated(n, null::samples(n, dim));
    };
    if *edges == Settings::default_edges(n) {
        return Ok(table);
    }
    let base = SIMULATED_ROWS.max(64 * ranks[ranks.len() - 1]);
    if n < base || dim > 2 {
        return simulated(n, (null_table::POINTS / n).clamp(8, 128).max(null::samples(n, dim)));
    }
    // In the limit, the log volume at rank k is digamma(k) and a constant. What is left of the
    // difference from the default's comes from the lattice and the outskirts, and falls as n^-1/2.
    let limit = |ranks: &[usize]| {
        ranks.iter().map(|&rank| orders[0].log_count(rank)).sum::<f64>() / ranks.len() as f64
    };
    let limit = limit(ranks) - limit(&super::default_ranks(n));
    let own = simulated(base, 4 * null_table::POINTS / SIMULATED_ROWS)?;
    let left = own.means[0] - tabulated(base).map_or(f64::NAN, |table| table.means[0]) - limit;
    let share = base as f64 / n as f64;
    Ok(Null {
        means: vec![table.means[0] + limit + left * share.sqrt()],
        variances: vec![own.variances[0] * share],
    })
}

/// The statistic on a Gaussian with the sample's correlations, plus that Gaussian's information.
/// Away from Shannon, the tails that a finite sample lacks carry weight, and this null lacks them
/// too.
fn fitted(n: usize, spectrum: &Spectrum, edges: &Edges, orders: &[Order]) -> Result<Vec<f64>> {
    let dim = spectrum.variances.len();
    let variances = gaussian::within_reach(&spectrum.variances, &orders[0]);
    let statistic = |spectrum: &Spectrum, rng: &mut Stream| {
        let points = spectrum.colour(&null::normal_points(n, dim, rng));
        let column = |axis| Column::from_numbers("", points.rows().map(|row| row[axis]));
        let columns = tie_broken(&(0..dim).map(column).collect::<Vec<_>>(), 0);
        let pair = if dim == 2 { partners(&columns[0], &columns[1]) } else { Vec::new() };
        let ranks = if dim == 2 { Ranks::Pair(&pair) } else { Ranks::Columns(&columns) };
        let volumes = Statistic::of(ranks, edges, orders, &[])?.volumes;
        let luck = if dim == 2 { fisher_error(&points, spectrum) } else { 0.0 };
        let reference = |(volume, order): (&f64, &Order)| {
            let known = |shift: f64| {
                let rho = (((spectrum.variances[0] - 1.0).atanh()) + shift).tanh();
                gaussian::information(&[1.0 + rho, 1.0 - rho], order)
            };
            let slope = if dim == 2 { (known(1e-4) - known(-1e-4)) / 2e-4 } else { 0.0 };
            volume + gaussian::information(&spectrum.variances, order) + slope * luck
        };
        Ok(volumes.iter().zip(orders).map(reference).collect())
    };
    let null = if dim == 2 {
        let fisher = (variances[0] / variances[1]).ln().abs() / 2.0;
        let rho = ((fisher / CORRELATION_STEP).floor() * CORRELATION_STEP).tanh();
        let key = Key::new(Family::Correlated(rho), n, dim, edges, orders);
        null::cached(key, |rng| statistic(&Spectrum::of_pair(rho), rng))
    } else {
        let spectrum = Spectrum { variances, axes: spectrum.axes.clone() };
        null::simulate(n, null::samples(n, dim), &|rng| statistic(&spectrum, rng))
    };
    Ok(null?.means)
}

/// How far a Gaussian pair's correlation lies from its mean, on Fisher's scale. It is a control
/// variate: most of a null's noise is that its sample happens to be more or less correlated.
fn fisher_error(points: &Points, law: &Spectrum) -> f64 {
    let sum = |a: usize, b: usize| points.rows().map(|row| row[a] * row[b]).sum::<f64>();
    let (found, rho) = (sum(0, 1) / (sum(0, 0) * sum(1, 1)).sqrt(), law.variances[0] - 1.0);
    found.atanh() - rho.atanh() - rho / (2.0 * points.len() as f64)
}

/// Each order's variance under independence.
fn noise(n: usize, dim: usize, settings: &Settings) -> Result<Vec<f64>> {
    let rows = n.min(NOISE_ROWS.max(4 * dim.max(settings.farthest_rank())));
    let null = independent(rows, dim, &settings.edges(rows), &settings.orders)?;
    let is_thinned = matches!(settings.edges(n), Edges::Neighbours(_));
    // The simulated null is as noisy as the sample where it has one draw, and few points are asked.
    let asked = match query_step(n, dim) {
        step if step > 1 && is_thinned => n / (2 * step),
        _ => n,
    };
    Ok(null.variances.iter().map(|variance| variance * rows as f64 / asked as f64).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::stream;

    #[test]
    fn the_table_matches_a_fresh_simulation() {
        let (settings, samples) = (Settings::default(), 300);
        for (n, dim) in [(5, 2), (13, 2), (77, 2), (1500, 2), (9, 3), (333, 3), (200, 6), (150, 10)]
        {
            let edges = settings.edges(n);
            let draw = |rng: &mut Stream| {
                let mut unseen = stream(&[rand::RngExt::random(rng), 1]);
                independent_sample(n, dim, &edges, &settings.orders, &mut unseen)
            };
            let fresh = null::simulate(n, samples, &draw).unwrap();
            let table = null_table::lookup(n, dim).unwrap();
            let error = (fresh.variances[0] / samples as f64).sqrt();
            assert!((fresh.means[0] - table.means[0]).abs() < 4.5 * error, "n = {n}, d = {dim}");
            assert!(
                (fresh.variances[0] / table.variances[0]).ln().abs() < 0.5,
                "n = {n}, d = {dim}"
            );
        }
    }
}
