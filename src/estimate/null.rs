//! Monte Carlo calibration. A graph's statistic has a bias that depends on the number of rows and
//! the dimension. Its mean and variance are simulated on samples whose answer is known, and that
//! mean is subtracted.

use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand::distr::Open01;
use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

use super::Order;
use super::functional::Edges;
use crate::data::Points;
use crate::runtime::cache::Cache;
use crate::runtime::error::Result;
use crate::runtime::random::{Stream, stream};
use crate::runtime::task::checkpoint;

/// Samples are drawn until they hold this many points, which puts the error of a mean log volume
/// near 0.002 in two dimensions.
const POINTS: usize = 40_000;
const MAX_SAMPLES: usize = 400;
/// Or until they hold this many columns, in at least so many samples.
const COLUMNS: usize = 4_000;
const MIN_SAMPLES: usize = 8;

static RECENT: Cache<Key, Null> = Cache::new(1024);

/// The mean and variance of each value of a statistic.
#[derive(Debug, Clone, PartialEq)]
pub struct Null {
    pub means: Vec<f64>,
    /// NaN if there was one sample only.
    pub variances: Vec<f64>,
}

/// What was simulated, and which statistic was taken of it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    /// Uniform points, by the paper's statistic.
    Uniform,
    /// So many samples of independent ranks, by the calibrated statistic.
    Independent(usize),
    /// Ranks of a Gaussian pair with this correlation, by the calibrated statistic.
    Correlated(f64),
    /// Uniform points, by the statistic of Rényi entropy.
    FlatShape,
    /// Gaussian points, by the statistic of Rényi entropy.
    BellShape,
    /// A Gaussian cut down to this densest share, by the statistic of robust entropy.
    Trimmed(f64),
}

/// Everything on which a cached null depends.
#[derive(Debug, Clone, PartialEq)]
pub struct Key {
    family: Family,
    n: usize,
    dim: usize,
    edges: Edges,
    alphas: Vec<f64>,
}

impl Key {
    pub fn new(family: Family, n: usize, dim: usize, edges: &Edges, orders: &[Order]) -> Self {
        let alphas = orders.iter().map(Order::alpha).collect();
        Self { family, n, dim, edges: edges.clone(), alphas }
    }
}

/// [`simulate`], remembered under `key`.
pub fn cached(
    key: Key,
    statistic: impl Fn(&mut Stream) -> Result<Vec<f64>> + Sync,
) -> Result<Null> {
    let samples = samples(key.n, key.dim);
    cached_from(key, samples, statistic)
}

/// [`cached`], from so many `samples`.
pub fn cached_from(
    key: Key,
    samples: usize,
    statistic: impl Fn(&mut Stream) -> Result<Vec<f64>> + Sync,
) -> Result<Null> {
    if let Some(null) = RECENT.get(&key) {
        return Ok(null);
    }
    let null = simulate(key.n, samples, &statistic)?;
    Ok(RECENT.keep(key, null))
}

/// How many samples of `n` points make a null. In many dimensions each costs far more, and a few
/// already leave less error than the sample's own.
pub fn samples(n: usize, dim: usize) -> usize {
    POINTS.div_ceil(n).min((COLUMNS / dim).clamp(MIN_SAMPLES, MAX_SAMPLES))
}

/// Takes `statistic`, which draws `n` points, `samples` times. The streams depend on `n` alone.
pub fn simulate(
    n: usize,
    samples: usize,
    statistic: &(dyn Fn(&mut Stream) -> Result<Vec<f64>> + Sync),
) -> Result<Null> {
    let draw = |sample: usize| {
        checkpoint();
        statistic(&mut stream(&[n as u64, sample as u64]))
    };
    let draws: Vec<Vec<f64>> = (0..samples).into_par_iter().map(draw).collect::<Result<_>>()?;
    let moments = |at: usize| {
        let values = || draws.iter().map(|draw| draw[at]);
        let mean = values().sum::<f64>() / samples as f64;
        (mean, values().map(|value| (value - mean).powi(2)).sum::<f64>() / (samples - 1) as f64)
    };
    let (means, variances) = (0..draws[0].len()).map(moments).unzip();
    Ok(Null { means, variances })
}

pub fn uniform_points(n: usize, dim: usize, rng: &mut Stream) -> Points {
    Points::from_fn(n, dim, |_, _| rng.random())
}

pub fn normal_points(n: usize, dim: usize, rng: &mut Stream) -> Points {
    Points::from_fn(n, dim, |_, _| SQRT_2 * erfc_inv(2.0 * rng.sample::<f64, _>(Open01)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::assert_near;

    #[test]
    fn the_points_have_the_moments_of_their_laws() {
        let draw = |rng: &mut Stream| {
            Ok(vec![uniform_points(1, 1, rng).row(0)[0], normal_points(1, 1, rng).row(0)[0]])
        };
        let Null { means, variances } = simulate(1, 10_000, &draw).unwrap();
        assert_near(means[0], 0.5, 12f64.sqrt().recip(), 10_000);
        assert_near(means[1], 0.0, 1.0, 10_000);
        assert_near(variances[0], 1.0 / 12.0, 180f64.sqrt().recip(), 10_000);
        assert_near(variances[1], 1.0, SQRT_2, 10_000);
    }
}
