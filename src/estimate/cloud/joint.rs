//! Information between a few columns on each side: Gaussian-copula information in closed form, and
//! the rest by the Kozachenko-Leonenko estimator, against the same cloud with one side's rows
//! shuffled.

use super::canonical::{chance, vouched};
use super::profile::{DEVIATIONS, Neighbours, Profile, REACH};
use crate::data::{Column, NormalScores, Points, tie_broken};
use crate::estimate::value::{Estimate, Noisy};
use crate::estimate::{Settings, pair};
use crate::runtime::random::{shuffled, some_rows};
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::linear::gather;
use crate::stats::whiten::{Spectrum, stretch};

/// A null is made of about so many rows, or of one shuffle.
const SHUFFLED_ROWS: usize = 4000;
/// A cloud fills its space if its edges show this share of its dimensions.
const SOLID: f64 = 0.72;

/// I(x; y), unless a side lies on a sheet, where edges stand for no volumes.
pub fn estimate([x, y]: [&[Column]; 2], settings: &Settings) -> Option<Estimate> {
    match (x, y) {
        ([], _) | (_, []) => return Some(Estimate::default()),
        ([x], [y]) => return Some(pair::of_columns(x, y, None, settings).ok()?[0]),
        _ => (),
    }
    let (n, dim, seed) = (x[0].len(), x.len() + y.len(), settings.seed);
    let (normal, ranks) = (NormalScores::new(n), tie_broken(&[x, y].concat(), seed));
    let scores = Vec::from_iter(ranks.iter().map(|ranks| gather(&normal.by_rank, ranks)));
    let (x_scores, y_scores) = scores.split_at(x.len());
    let (gaussian, _) = vouched([x_scores, y_scores], seed);
    if n <= 2 * REACH || !heuristic!("graph") {
        return Some(Estimate { gaussian, ..Estimate::default() });
    }
    let whitened = |scores: &[Vec<f32>]| {
        let points = Points::par_from_fn(n, scores.len(), |row, axis| scores[axis][row].into());
        Spectrum::of(&points).rescale(&points, |variance| stretch(variance, n, dim))
    };
    let (neighbours, rows) = (Neighbours::new(settings, n), some_rows(n, graph_rows(dim), seed));
    let profile = |white: Points| Profile::of(&white.map(|z| z as f32).select(&rows), &neighbours);
    let apart = |round| {
        let order = shuffled(n, &[seed, round]);
        let x_scores = x_scores.iter().map(|scores| gather(scores, &order));
        profile(whitened(&Vec::from_iter(x_scores.chain(y_scores.iter().cloned()))).0)
    };
    // Several shuffles for few rows, where they are cheap and the noise is large.
    let null: Profile = (0..(SHUFFLED_ROWS / n).clamp(1, 4) as u64).map(apart).sum();
    if !null.fills(tuned!(SOLID) * dim as f64) {
        return None;
    }
    let (white, log_growth) = whitened(&scores);
    let fitted = log_growth - whitened(x_scores).1 - whitened(y_scores).1;
    let Noisy { value, mut variance } = profile(white).gain_over(&null, &neighbours, dim);
    let value = value + fitted - chance(n, [x.len(), y.len()]).mean - gaussian.value;
    // `clip` then drops a rest that fails the test, and is no harder on one that passes.
    if value.abs() < DEVIATIONS * variance.sqrt() {
        variance *= (DEVIATIONS / 2.0).powi(2);
    }
    Some(Estimate { gaussian, rest: Noisy { value, variance }, least: 0.0 })
}

/// The most rows in a graph. The more columns, the nearer a search comes to comparing all pairs,
/// and the less more rows help.
fn graph_rows(dim: usize) -> usize {
    1 << 32usize.saturating_sub(2 * dim).max(15)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn a_gaussian_cloud_has_its_closed_form_and_a_sheet_is_refused() {
        let (factors, settings) = (Factors::new(4000, 3), &Settings::default());
        let y = [factors.column(|f| f.iter().sum())];
        let found = estimate([&factors.columns()[..2], &y], settings).unwrap();
        assert_near(found.clipped(), 3f64.ln() / 2.0, 0.82, 4000);
        let curve = [1.0, 2.0, 3.0].map(|pace| factors.column(|f| (pace * f[0]).sin()));
        assert_eq!(estimate([&curve, &y], settings), None);
    }
}
