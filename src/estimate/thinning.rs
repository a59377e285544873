//! Graph estimates for rows that are not independent, as in a time series or a panel.
//!
//! Rows that are close in time, or in one group, are each other's nearest neighbours, and that
//! reads as dependence. So they are thinned: dealt out in turn to `stride` samples, whose estimates
//! are averaged. Surrogate samples pair x with other rows of y, which keeps each side's
//! autocorrelation and ends any link. The stride is the least that brings their estimates near
//! their minimum. Their remaining mean is the baseline, and is subtracted.

use rand::RngExt;
use rayon::prelude::*;

use super::value::{Estimate, Noisy, garrote, mean_by_order};
use crate::data::Partition;
use crate::runtime::error::Result;
use crate::runtime::random::stream;
use crate::runtime::task::checkpoint;

/// The baseline's error is a twelfth of the estimate's variance.
const SURROGATES: usize = 12;
/// More samples than this would repeat each other.
const MAX_SAMPLES: usize = 8;
/// A baseline, or a gain in it, of fewer nats than this is not worth the rows: it is the noise of
/// an estimate on 2,000 of them. A third of that is not taken off.
const NEGLIGIBLE: f64 = 0.015;

/// Rows of x and rows of the other columns that belong together, with like rows next to each other.
pub type Pairing = Vec<[u32; 2]>;

/// The estimate at each order, on these rows of x and of the other columns.
pub type Read<'a> = &'a (dyn Fn(&[u32], &[u32]) -> Result<Vec<Estimate>> + Sync);

pub struct Thinning<'a> {
    read: Read<'a>,
    /// A sample keeps this many rows.
    fewest: usize,
    pub stride: usize,
    /// At each order: the surrogates' mean, and their variance.
    pub baseline: Vec<Noisy>,
}

impl<'a> Thinning<'a> {
    /// `surrogate` pairs the rows with x moved round by a share of a full turn.
    pub fn new(
        read: Read<'a>,
        surrogate: impl Fn(f64) -> Pairing + Sync,
        fewest: usize,
        seed: u64,
    ) -> Result<Self> {
        let mut rng = stream(&[seed]);
        // One turn at random from each part of the middle three quarters, lest they share a period.
        let turn = |at| 0.125 + 0.75 * (at as f64 + rng.random::<f64>()) / SURROGATES as f64;
        let turns: Vec<f64> = (0..SURROGATES).map(turn).collect();
        let longest =
            (turns.iter().map(|&turn| surrogate(turn).len()).sum::<usize>() / SURROGATES / fewest)
                .max(1);

        let mut tried: Vec<Self> = Vec::new();
        for stride in (0..).map(|step| (2 << step) - 1).take_while(|&stride| stride <= longest) {
            let thinning = Self { read, fewest, stride, baseline: Vec::new() };
            let readings: Result<Vec<_>> =
                turns.par_iter().map(|&turn| thinning.averaged(&surrogate(turn))).collect();
            tried.push(Self { baseline: moments(&readings?), ..thinning });
            if tried[tried.len() - 1].height() <= NEGLIGIBLE {
                break;
            }
        }
        let lowest = tried.iter().map(Self::height).fold(f64::INFINITY, f64::min);
        let best = tried.iter().position(|tried| tried.height() <= lowest + NEGLIGIBLE);
        let mut best = tried.swap_remove(best.unwrap_or(0));
        for Noisy { value, .. } in &mut best.baseline {
            *value = garrote(value.max(0.0), (NEGLIGIBLE / 3.0).powi(2));
        }
        Ok(best)
    }

    /// The estimate for these rows, less the baseline, and with the surrogates' noise.
    pub fn estimate(&self, pairing: &Pairing) -> Result<Vec<Estimate>> {
        let corrected = |(own, baseline): (Estimate, &Noisy)| match (self.stride, baseline.value) {
            (1, 0.0) => own,
            _ => Estimate::noisy(own.raw() - baseline.value, baseline.variance.max(own.variance())),
        };
        Ok(self.averaged(pairing)?.into_iter().zip(&self.baseline).map(corrected).collect())
    }

    fn height(&self) -> f64 {
        self.baseline.iter().map(|baseline| baseline.value).fold(0.0, f64::max)
    }

    fn averaged(&self, pairing: &Pairing) -> Result<Vec<Estimate>> {
        let stride = self.stride.min(pairing.len() / self.fewest).max(1);
        let samples = stride.min(MAX_SAMPLES);
        let on = |at: usize| {
            checkpoint();
            let dealt = pairing.iter().skip(at * stride / samples).step_by(stride);
            let (x_rows, rows): (Vec<_>, Vec<_>) = dealt.map(|&[a, b]| (a, b)).unzip();
            (self.read)(&x_rows, &rows)
        };
        Ok(mean_by_order(&(0..samples).map(on).collect::<Result<Vec<_>>>()?))
    }
}

/// The estimate on rows in two or more `groups`. A surrogate gives each group's y the x of another
/// group of about its size.
pub fn across_groups(
    groups: &Partition,
    read: Read,
    fewest: usize,
    seed: u64,
) -> Result<Vec<Estimate>> {
    /// Groups change places among so many that are next in size.
    const PEERS: usize = 16;
    let mut parts: Vec<&[u32]> = groups.parts().collect();
    parts.sort_by_key(|rows| rows.len());
    let runs = (parts.len() / PEERS).max(1);
    let surrogate = |turn: f64| {
        let mut pairing = Pairing::with_capacity(groups.rows.len());
        for run in 0..runs {
            let peers = &parts[run * parts.len() / runs..(run + 1) * parts.len() / runs];
            let step = ((turn * peers.len() as f64) as usize).max(1);
            for (at, own) in peers.iter().enumerate() {
                let other = peers[(at + step) % peers.len()];
                pairing.extend(
                    other.iter().cycle().zip(*own).take(other.len()).map(|(&a, &b)| [a, b]),
                );
            }
        }
        pairing
    };
    let own = parts.iter().copied().flatten().map(|&row| [row; 2]).collect();
    Thinning::new(read, surrogate, fewest, seed)?.estimate(&own)
}

/// The mean and variance at each order, without the highest reading, which may have met a real
/// link.
fn moments(readings: &[Vec<Estimate>]) -> Vec<Noisy> {
    let of_order = |order: usize| {
        let mut values: Vec<f64> = readings.iter().map(|reading| reading[order].raw()).collect();
        values.retain(|value| !value.is_nan());
        values.sort_by(f64::total_cmp);
        values.pop();
        let share = 1.0 / values.len().max(1) as f64;
        let value = values.iter().sum::<f64>() * share;
        Noisy {
            value,
            variance: values.iter().map(|each| (each - value).powi(2)).sum::<f64>() * share,
        }
    };
    (0..readings[0].len()).map(of_order).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;

    #[test]
    fn the_stride_grows_until_no_two_rows_of_a_group_meet() {
        let groups =
            Partition::by_level(&Column::new("", (0..3000).map(|row| row / 6).collect(), false));
        // Reads the share of rows that follow one of their own group, beside a true 0.2.
        let read = |x_rows: &[u32], rows: &[u32]| {
            let alike = rows.windows(2).filter(|pair| pair[0] / 6 == pair[1] / 6).count();
            let link = if x_rows == rows { 0.2 } else { 0.0 };
            Ok(vec![Estimate::exact(link + alike as f64 / rows.len() as f64)])
        };
        assert!((across_groups(&groups, &read, 64, 0).unwrap()[0].raw() - 0.2).abs() < 1e-12);
    }
}
