//! Stacking of predictive distributions (Smyth and Wolpert, 1999): the mixture of some forecasts
//! that makes the held-out rows likeliest, with its weights found by the EM algorithm.

use super::folds::Folds;
use crate::runtime::logarithm::{exp, log};
use crate::runtime::simd::vectorized;
use crate::runtime::task::checkpoint;
use crate::stats::linear::add_scaled;
use crate::stats::normal::Intervals;

/// By then a step gains under a ten-thousandth of a nat a row.
const STEPS: usize = 24;

/// What a member of the model says of each place.
#[derive(Debug, Clone)]
pub struct Forecast {
    /// ln q(y | features) / q(y)
    pub scores: Vec<f32>,
    /// The quantile residuals: the normal quantiles of the chances of less than y, and of no more.
    pub residuals: Intervals,
}

/// The best mixture of forecasts of one target.
pub fn mixed(folds: &Folds, mut members: Vec<Forecast>) -> Forecast {
    let (weights, scores) = weighed(folds, &Vec::from_iter(members.iter().map(|m| &m.scores[..])));
    if let Some(only) = weights.iter().position(|&weight| weight == 1.0) {
        return members.swap_remove(only);
    }
    let mut shares = Intervals { low: vec![0.0; folds.len()], high: vec![0.0; folds.len()] };
    for (member, weight) in members.iter().zip(weights) {
        let own = member.residuals.shares();
        add_scaled(&mut shares.low, weight, &own.low);
        add_scaled(&mut shares.high, weight, &own.high);
    }
    Forecast { scores, residuals: Intervals::of_shares(shares) }
}

/// The weights of members with these scores, and the scores of their mixture. The best member
/// stands alone unless the mixture gains a nat for each of the others, as Akaike's criterion asks.
pub fn weighed(folds: &Folds, members: &[&[f32]]) -> (Vec<f32>, Vec<f32>) {
    let totals: Vec<f64> = members.iter().map(|scores| folds.sum(scores)).collect();
    let best =
        (0..members.len()).fold(0, |best, at| if totals[at] > totals[best] { at } else { best });
    let mut top = members[0].to_vec();
    for scores in members {
        top.iter_mut().zip(*scores).for_each(|(top, score)| *top = top.max(*score));
    }
    let ratios = members.iter().map(|scores| {
        let mut ratios = top.clone();
        vectorized(
            #[inline(always)]
            || ratios.iter_mut().zip(*scores).for_each(|(r, s)| *r = exp((s - *r).max(-40.0))),
        );
        ratios
    });
    let ratios: Vec<Vec<f32>> = ratios.collect();
    let mixture = |weights: &[f32]| {
        let mut sums = vec![0.0; top.len()];
        ratios
            .iter()
            .zip(weights)
            .for_each(|(ratios, &weight)| add_scaled(&mut sums, weight, ratios));
        sums
    };
    let alone = Vec::from_iter((0..members.len()).map(|at| f32::from(at == best)));
    // The likelihood is concave, so if no other member raises it from the best, no mixture does.
    let inverses = Vec::from_iter(ratios[best].iter().map(|ratio| ratio.recip()));
    if (0..members.len()).all(|at| at == best || folds.dot(&ratios[at], &inverses) <= folds.size())
    {
        return (alone, members[best].to_vec());
    }
    let mut weights = Vec::from_iter(alone.iter().map(|own| 0.8 * own + 0.2 / alone.len() as f32));
    for _ in 0..STEPS {
        checkpoint();
        let mut inverses = mixture(&weights);
        vectorized(
            #[inline(always)]
            || inverses.iter_mut().for_each(|sum| *sum = sum.recip()),
        );
        for (weight, ratios) in weights.iter_mut().zip(&ratios) {
            *weight =
                (f64::from(*weight) * folds.dot(ratios, &inverses) / folds.size()).max(1e-9) as f32;
        }
    }
    let mut scores = mixture(&weights);
    vectorized(
        #[inline(always)]
        || scores.iter_mut().zip(&top).for_each(|(sum, top)| *sum = log(*sum) + top),
    );
    match folds.sum(&scores) > totals[best] + (members.len() - 1) as f64 {
        true => (weights, scores),
        false => (alone, members[best].to_vec()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_that_are_each_right_on_some_rows_get_the_shares_of_those() {
        let right = |first: bool| {
            Vec::from_iter((0..400).map(|row| if (row < 100) == first { 0.0 } else { -30.0 }))
        };
        let (weights, _) = weighed(&Folds::new(400, None, None, 0), &[&right(true), &right(false)]);
        assert!((weights[0] - 0.25).abs() < 1e-5 && (weights[1] - 0.75).abs() < 1e-5);
    }
}
