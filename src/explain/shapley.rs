//! Shapley values as a weighted regression on coalitions (Charnes and others, 1988).
//!
//! Each coalition is drawn with its complement, which makes the values exact where players act at
//! most in pairs, and each size gets as many draws (Musco and Witter, 2025). A size with few
//! coalitions is taken whole, so a small game is enumerated.

use std::collections::BTreeSet;

use nalgebra::{DMatrix, DVector};
use rand::seq::index::sample;

use crate::runtime::random::stream;
use crate::runtime::task;
use crate::stats::linear::{add_scaled, difference};

/// A bit for each player.
pub type Coalition = u128;

/// The pairs of coalitions that are drawn: all there are for 8 players, or so many for each.
const FEWEST_PAIRS: usize = 128;
const PAIRS_A_PLAYER: usize = 8;
/// So many pairs' scores are held at once.
const BATCH: usize = 32;

/// A player's value.
pub struct Value {
    /// Each place's part in it.
    pub scores: Vec<f32>,
    /// The variance that comes of drawing only some coalitions.
    pub variance: f64,
}

struct Draw {
    members: Coalition,
    weight: f64,
    /// The share of the coalitions of its size that were not drawn.
    unseen: f64,
}

/// The values of `count` players, in the game whose worth is the `mean` of a coalition's `scores`.
pub fn values(
    count: usize,
    scores: impl Fn(Coalition) -> Vec<f32> + Sync,
    mean: impl Fn(&[f32]) -> f64,
    seed: u64,
) -> Vec<Value> {
    let (all, draws) = ((1 << count) - 1, draws(count, seed));
    let whole = difference(&scores(all), &scores(0));
    let share = |draw: &Draw| f64::from(draw.members.count_ones()) / count as f64;
    let design = DMatrix::from_fn(draws.len(), count, |at, player| {
        f64::from(draws[at].members >> player & 1 == 1) - share(&draws[at])
    });
    let weighted = DMatrix::from_fn(count, draws.len(), |p, at| design[(at, p)] * draws[at].weight);
    // The values' departures from an even split add up to 0, which the constant matrix fixes.
    let normal = (&weighted * &design).add_scalar(1.0);
    let effects = normal.cholesky().expect("every single player is drawn").solve(&weighted);

    let even = Vec::from_iter(whole.iter().map(|score| score / count as f32));
    let (mut sums, mut worths) = (vec![even; count], Vec::new());
    task::expect(draws.len());
    for batch in draws.chunks(BATCH) {
        let contrast = |draw: &Draw| {
            let mut own = difference(&scores(draw.members), &scores(all ^ draw.members));
            add_scaled(&mut own, (1.0 - 2.0 * share(draw)) as f32, &whole);
            task::advance(1);
            own
        };
        for contrast in task::map(batch, contrast) {
            for (sum, effect) in sums.iter_mut().zip(&effects.column(worths.len())) {
                add_scaled(sum, (effect / 2.0) as f32, &contrast);
            }
            worths.push(mean(&contrast) / 2.0);
        }
    }
    let worths = DVector::from_vec(worths);
    let errors = &worths - &design * (&effects * &worths);
    let value = |(player, scores): (usize, Vec<f32>)| {
        let part = |(at, draw): (usize, &Draw)| {
            let leverage = design.row(at).tr_dot(&effects.column(at)).min(0.9);
            draw.unseen * (effects[(player, at)] * errors[at] / (1.0 - leverage)).powi(2)
        };
        Value { scores, variance: draws.iter().enumerate().map(part).sum() }
    };
    sums.into_iter().enumerate().map(value).collect()
}

/// The smaller coalition of each pair.
fn draws(count: usize, seed: u64) -> Vec<Draw> {
    let (mut rng, mut draws) = (stream(&[seed, count as u64]), Vec::new());
    let (budget, mut ways) = (FEWEST_PAIRS.max(PAIRS_A_PLAYER * count), 1.0);
    let is_small = 2f64.powi(count as i32) <= 2.0 * budget as f64;
    for size in 1..=count / 2 {
        ways *= (count + 1 - size) as f64 / size as f64;
        // The complement of a half is a half.
        let halved = if 2 * size == count { 0.5 } else { 1.0 };
        let pairs = (ways * halved).round();
        let fair = (budget - draws.len()) / (count / 2 + 1 - size);
        let wanted = pairs.min(if size == 1 || is_small { pairs } else { fair as f64 });
        let mut drawn = BTreeSet::new();
        while drawn.len() < wanted as usize {
            let members: Coalition = sample(&mut rng, count, size).iter().map(|at| 1 << at).sum();
            let is_mirrored = halved < 1.0 && members & 1 == 0;
            drawn.insert(if is_mirrored { members ^ ((1 << count) - 1) } else { members });
        }
        let (weight, unseen) =
            (halved / (size * (count - size)) as f64 / wanted, 1.0 - wanted / pairs);
        draws.extend(drawn.into_iter().map(|members| Draw { members, weight, unseen }));
    }
    draws
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three players gain 3 only all together, and a fourth gains 1 alone.
    fn of_unanimity(count: usize) -> Vec<Value> {
        let worth = |own: Coalition| vec![3.0 * f32::from(own & 7 == 7) + f32::from(own & 8 > 0)];
        values(count, worth, |scores| scores[0].into(), 0)
    }

    #[test]
    fn a_small_game_is_exact() {
        for count in 4..=8 {
            for (player, value) in of_unanimity(count).iter().enumerate() {
                assert!((value.scores[0] - f32::from(player < 4)).abs() < 1e-4);
                assert_eq!(value.variance, 0.0);
            }
        }
    }

    #[test]
    fn a_large_game_errs_as_its_variances_say() {
        let square = |(player, value): (usize, Value)| {
            f64::from(value.scores[0] - f32::from(player < 4)).powi(2) / value.variance
        };
        // A chi-square with 40 degrees of freedom, within three standard deviations.
        let sum: f64 = of_unanimity(40).into_iter().enumerate().map(square).sum();
        assert!((13.0..67.0).contains(&sum), "{sum}");
    }
}
