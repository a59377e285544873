//! Vasicek's (1976) spacing estimator, for how one cell's rows lie along a continuous column.
//!
//! Ranks on a line are a lattice, so a gap enters by [`Order::log_count`], not by its logarithm.
//! With that, the mean volume of a random subset is exactly 1, and no null is needed.

use crate::estimate::Order;
use crate::runtime::logarithm::sum_of_logs;
use crate::stats::power_mean::PowerMean;

/// What the two ends of a line add to its sum's variance,
const ENDS: f64 = 1.6;
/// and this over its length besides.
const SHORT_ENDS: f64 = 6.5;

/// The log volume at each of `ranks`, which ascend below `total`, against that of a random subset.
pub fn log_volumes<'a>(
    ranks: &'a [u32],
    total: u32,
    order: &'a Order,
) -> impl Iterator<Item = f64> + 'a {
    let scale = order.log_count(ranks.len() + 1) - order.log_count(total as usize + 1);
    windows(ranks.len(), order).map(move |window| {
        window.map_or(0.0, |(low, high)| {
            let gap = (ranks[high] - ranks[low]) as usize;
            order.log_count(gap) - order.log_count(high - low) + scale
        })
    })
}

/// The log power mean of the [`log_volumes`].
pub fn log_mean(ranks: &[u32], total: u32, order: &Order) -> f64 {
    let (len, reach) = (ranks.len(), reach(ranks.len()));
    if !order.is_shannon() || len < 2 {
        return PowerMean::of(order.power(), log_volumes(ranks, total, order)).log();
    }
    // One log serves many volumes: 27 of them, each below 2^31, have a finite product.
    let ratio = |at: usize| {
        let (low, high) = (at.saturating_sub(reach), (at + reach).min(len - 1));
        volume(ranks[high] - ranks[low]) / volume((high - low) as u32)
    };
    let sum = if reach == 1 {
        (0..len).map(ratio).product::<f64>().ln()
    } else {
        let ends: f64 = (0..reach).chain(len - reach..len).map(ratio).product();
        let inner = |(low, high): (&u32, &u32)| wide_volume(high - low);
        let volumes: Vec<f32> = ranks.iter().zip(&ranks[2 * reach..]).map(inner).collect();
        ends.ln() + sum_of_logs(&volumes) - volumes.len() as f64 * order.log_count(2 * reach)
    };
    sum / len as f64 + order.log_count(len + 1) - order.log_count(total as usize + 1)
}

/// exp(digamma(`gap`)).
fn volume(gap: u32) -> f64 {
    const NARROW: [f64; 3] = [0.561_459_484, 1.526_205_112, 2.516_286_831];
    NARROW.get(gap as usize - 1).copied().unwrap_or_else(|| wide_volume(gap).into())
}

/// From a gap of 4, this series is [`volume`] to five digits.
#[inline(always)]
fn wide_volume(gap: u32) -> f32 {
    let gap = gap as i32 as f32 - 0.5;
    gap + (1.0 / 24.0 - 37.0 / 5760.0 / (gap * gap)) / gap
}

/// [`log_mean`] of all the ranks below `total` but the few that are `taken`, which ascend. Only the
/// windows that span one of those differ from each other.
pub fn log_mean_without(taken: &[u32], total: u32, order: &Order) -> f64 {
    let len = total as usize - taken.len();
    let (least, mut mean) = (least_reach(order), PowerMean::new(order.power()));
    if len <= least {
        return 0.0;
    }
    let reach = reach(len).max(least);
    // How many of the others lie below each one that is taken.
    let holes: Vec<usize> =
        taken.iter().enumerate().map(|(at, &rank)| rank as usize - at).collect();
    let (mut done, mut plain, mut spanned) = (0, len, 0..0);
    for &hole in &holes {
        for at in hole.saturating_sub(reach).max(done)..(hole + reach).min(len) {
            let (low, high) = (at.saturating_sub(reach), (at + reach).min(len - 1));
            for (end, last) in [(&mut spanned.start, low), (&mut spanned.end, high)] {
                while holes.get(*end).is_some_and(|&hole| hole <= last) {
                    *end += 1;
                }
            }
            mean.add(
                order.log_count(high - low + spanned.len()) - order.log_count(high - low),
                1.0,
            );
            (done, plain) = (at + 1, plain - 1);
        }
    }
    mean.add(0.0, plain as f64);
    mean.log() + order.log_count(len + 1) - order.log_count(total as usize + 1)
}

/// A narrower window's volume would have no mean at this order.
fn least_reach(order: &Order) -> usize {
    (order.alpha() as usize).max(1)
}

/// For each of `len` sorted values, the ends of the window around it, if it is wide enough for the
/// order.
pub fn windows(len: usize, order: &Order) -> impl Iterator<Item = Option<(usize, usize)>> + use<> {
    let least = least_reach(order);
    let reach = reach(len).max(least);
    (0..len)
        .map(move |at| (len > least).then(|| (at.saturating_sub(reach), (at + reach).min(len - 1))))
}

/// About the variance of the sum of Shannon [`log_volumes`] over a random subset of `len` ranks.
/// The first term is that of overlapping spacings. The second is for the two ends.
pub fn variance(len: usize, total: u32) -> f64 {
    let (reach, len) = (reach(len) as f64, len as f64);
    let (inside, ends) = (len / (6.0 * reach - 1.55), ENDS + SHORT_ENDS / len);
    if len < 2.0 { 0.0 } else { (inside + ends) * (1.0 - len / f64::from(total)) }
}

/// Neighbours on each side of a window. A wide one is quiet, but blurs a small cell's tails, so its
/// width grows with the cube root of the rows: 3, 5 and 7 cubed each add one.
fn reach(len: usize) -> usize {
    [27, 125, 343].iter().filter(|&&step| len >= step).count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variance_matches_random_subsets() {
        let (order, mut rng) = (Order::shannon(), crate::runtime::random::stream(&[]));
        for len in [2, 5, 20, 100, 400] {
            let sum = |_| {
                let mut ranks: Vec<u32> = rand::seq::index::sample(&mut rng, 5000, len)
                    .iter()
                    .map(|r| r as u32)
                    .collect();
                ranks.sort_unstable();
                log_volumes(&ranks, 5000, &order).sum::<f64>().powi(2)
            };
            let ratio = (0..3000).map(sum).sum::<f64>() / 3000.0 / variance(len, 5000);
            assert!((0.7..1.4).contains(&ratio), "{len}: {ratio}");
        }
    }

    #[test]
    fn the_fast_mean_matches_the_plain_one() {
        let order = Order::shannon();
        for (len, total) in
            [(2, 3), (9, 12), (26, 90_000), (32, 33), (40, 9000), (500, 700), (3000, 1_000_000)]
        {
            let ranks = crate::runtime::random::some_rows(total, len, 0);
            let plain = PowerMean::of(0.0, log_volumes(&ranks, total as u32, &order)).log();
            assert!((log_mean(&ranks, total as u32, &order) - plain).abs() < 1e-5);
        }
    }

    #[test]
    fn the_rest_of_a_line_reads_as_it_does_when_listed() {
        for order in [0.5, 1.0, 3.0].map(Order::new) {
            for (count, total) in [(0, 40), (3, 5), (9, 10), (30, 100), (200, 900), (40, 9000)] {
                let taken = crate::runtime::random::some_rows(total as usize, count, 1);
                let rest: Vec<u32> = (0..total).filter(|rank| !taken.contains(rank)).collect();
                let plain = PowerMean::of(order.power(), log_volumes(&rest, total, &order)).log();
                assert!((log_mean_without(&taken, total, &order) - plain).abs() < 1e-9, "{count}");
            }
        }
    }

    #[test]
    fn the_mean_volume_over_all_subsets_is_one_at_every_order() {
        for order in [0.3, 1.0, 2.5].map(Order::new) {
            let mut mean = PowerMean::new(order.power());
            for subset in (0u32..1 << 12).filter(|subset| subset.count_ones() == 5) {
                let ranks: Vec<u32> = (0..12).filter(|rank| subset >> rank & 1 == 1).collect();
                log_volumes(&ranks, 12, &order).for_each(|volume| mean.add(volume, 1.0));
            }
            assert!(mean.log().abs() < 1e-9);
        }
    }
}
