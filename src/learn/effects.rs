//! Random effects for the levels of a column, and kernel smoothing along its ranks: for many
//! labels, numbers that act as labels, and waves that are too fast for the basis.
//!
//! With G and H the sums of the residuals and curvatures at a level, weighted by a triangular
//! kernel over the levels around it, its effect is G / (H + s² / t²). At a width of one level, that
//! is the best linear unbiased predictor (Robinson, 1991). The ratio of the variances comes from a
//! one-way analysis of variance, and the width from leaving one row out.

use std::ops::Range;

use super::feature::Feature;
use super::problem::{Fits, Problem};
use crate::runtime::batched::batched;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::MAX_INDICATORS;
use crate::stats::linear::{difference, dot, gather, mean};

/// Backfitting passes over the columns that have effects.
const PASSES: usize = 3;
/// The columns that stand out most get effects.
const MAX_FACTORS: usize = 8;
/// A curve is smoothed over so many bins at most, which caps the effort.
const MAX_LEVELS: usize = 1 << 12;

/// One column's effects.
struct Factor {
    feature: usize,
    excess: f64,
    /// The level at each place, and their number.
    levels: Vec<u32>,
    count: usize,
    width: usize,
    shrinkage: f32,
}

/// The fits with effects added, and each feature that has them with whether its levels act as
/// labels.
pub fn fit(
    problem: &Problem,
    features: &[&Feature],
    fits: &Fits,
) -> Option<(Fits, Vec<(usize, bool)>)> {
    let slopes = problem.slopes(0..problem.len(), &problem.held_out(fits));
    // Looking at all rows only decides what is worth trying: each fold still fits its own.
    let chance = (2.0 * (100.0 * features.len() as f64).ln()).sqrt();
    let factor = |at: usize| Factor::new(problem, at, features[at], &slopes, chance);
    let mut factors: Vec<_> = task::each(features.len(), factor).into_iter().flatten().collect();
    factors.sort_by(|a, b| b.excess.total_cmp(&a.excess));
    factors.truncate(MAX_FACTORS);
    if factors.is_empty() {
        return None;
    }
    let refit = |fold: usize| {
        let mut fit = fits[fold].clone();
        let mut effects: Vec<Vec<f32>> =
            factors.iter().map(|factor| vec![0.0; factor.count]).collect();
        for _ in 0..if factors.len() > 1 || problem.bounds.is_some() { PASSES } else { 1 } {
            for (Factor { levels, count, width, shrinkage, .. }, effects) in
                factors.iter().zip(&mut effects)
            {
                checkpoint();
                let mut sums = vec![[0.0; 2]; *count];
                for span in problem.folds.training(fold) {
                    let slopes = problem.slopes(span.clone(), &fit[span.clone()]);
                    add_by_level(&mut sums, &levels[span], slopes.each_ref().map(Vec::as_slice));
                }
                sums.iter_mut()
                    .zip(effects.iter())
                    .for_each(|([g, h], &own)| *g += *h * f64::from(own));
                let sums = smoothed(sums, *width);
                let before = std::mem::replace(
                    effects,
                    sums.iter().map(|[g, h]| *g as f32 / (*h as f32 + shrinkage)).collect(),
                );
                let moves = difference(effects, &before);
                fit.iter_mut()
                    .zip(levels)
                    .for_each(|(value, &level)| *value += moves[level as usize]);
            }
        }
        fit
    };
    let found = factors
        .iter()
        .map(|factor| {
            (
                factor.feature,
                factor.width == 1 && factor.count == features[factor.feature].column().levels(),
            )
        })
        .collect();
    Some((task::each(fits.len(), refit), found))
}

impl Factor {
    /// `None` unless the levels, or the bins of an ordered column, differ by `chance` deviations.
    fn new(
        problem: &Problem,
        at: usize,
        feature: &Feature,
        slopes: &[Vec<f32>; 2],
        chance: f64,
    ) -> Option<Self> {
        checkpoint();
        let (column, bins, all) =
            (feature.column(), &feature.bins, || std::iter::once(0..problem.len()));
        let mut count = Some(column.levels()).filter(|&count| count > MAX_INDICATORS / 2)?;
        let mut levels = gather(column.codes(), &problem.folds.rows);
        let by_level = column
            .has_ties()
            .then(|| analysis(problem, &sums(&levels, count, slopes, all()), slopes));
        let by_bin = (!column.is_nominal()).then(|| {
            let binned: Vec<u32> =
                problem.folds.rows.iter().map(|&row| bins.by_row[row as usize].into()).collect();
            analysis(problem, &sums(&binned, bins.count, slopes, all()), slopes)
        });
        let (excess, shrinkage) = by_level
            .into_iter()
            .chain(by_bin)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .filter(|best| best.0 > chance)?;
        if count > MAX_LEVELS && by_level.is_none_or(|own| own.0 <= chance) {
            let merged = count.div_ceil(MAX_LEVELS);
            levels.iter_mut().for_each(|level| *level /= merged as u32);
            count = count.div_ceil(merged);
        }
        let trained = sums(&levels, count, slopes, problem.folds.training(0));
        let left_out = |width: usize| {
            let sums = smoothed(trained.clone(), width);
            let sums: Vec<_> = sums.iter().map(|&[g, h]| [g as f32, h as f32]).collect();
            let error = |span: Range<usize>| {
                let own = slopes[0][span.clone()].iter().zip(&slopes[1][span.clone()]);
                let error = |([g, h], (own_g, own_h)): (&[f32; 2], (&f32, &f32))| {
                    let effect = (g - own_g) / ((h - own_h).max(0.0) + shrinkage);
                    effect * (own_h * effect - 2.0 * own_g)
                };
                let errors: Vec<f32> =
                    gather(&sums, &levels[span]).iter().zip(own).map(error).collect();
                mean(&errors) * errors.len() as f64
            };
            (problem.folds.training(0).map(error).sum::<f64>(), width)
        };
        let widths = (0..)
            .map(|step| 1 << step)
            .take_while(|&width| width == 1 || !column.is_nominal() && 8 * width <= count);
        let width = widths.map(left_out).min_by(|a, b| a.0.total_cmp(&b.0))?.1;
        Some(Self { feature: at, excess, levels, count, width, shrinkage })
    }
}

/// G and H at each level, over these places.
fn sums(
    levels: &[u32],
    count: usize,
    [residuals, curvatures]: &[Vec<f32>; 2],
    places: impl Iterator<Item = Range<usize>>,
) -> Vec<[f64; 2]> {
    let mut sums = vec![[0.0; 2]; count];
    for span in places {
        add_by_level(
            &mut sums,
            &levels[span.clone()],
            [&residuals[span.clone()], &curvatures[span]],
        );
    }
    sums
}

fn add_by_level(sums: &mut [[f64; 2]], levels: &[u32], [residuals, curvatures]: [&[f32]; 2]) {
    batched(levels, |at, level| {
        let sum = &mut sums[level as usize];
        *sum = [sum[0] + f64::from(residuals[at]), sum[1] + f64::from(curvatures[at])];
    });
}

/// The sums under the kernel 1 - |distance| / `width`, as two moving sums.
fn smoothed(mut sums: Vec<[f64; 2]>, width: usize) -> Vec<[f64; 2]> {
    if width == 1 {
        return sums;
    }
    let kept = width - 1..width - 1 + sums.len();
    for scale in [1.0, (width as f64).recip()] {
        let (line, mut total) =
            ([&vec![[0.0; 2]; width], &sums[..], &vec![[0.0; 2]; width]].concat(), [0.0; 2]);
        let step = |(entering, leaving): (&[f64; 2], &[f64; 2])| {
            total = [0, 1].map(|at| total[at] + (entering[at] - leaving[at]));
            total.map(|sum| sum * scale)
        };
        sums = line[width..].iter().zip(&line).map(step).collect();
    }
    sums[kept].to_vec()
}

/// By how many standard deviations the levels differ more than chance would have it, and s² / t².
fn analysis(
    problem: &Problem,
    sums: &[[f64; 2]],
    [residuals, curvatures]: &[Vec<f32>; 2],
) -> (f64, f32) {
    let seen = || sums.iter().filter(|sum| sum[1] > 0.0);
    let sum = |of: &dyn Fn(f64, f64) -> f64| seen().map(|&[g, h]| of(g, h)).sum::<f64>();
    let squares = dot(residuals, residuals);
    // The products of residuals that share a level, and how many such pairs there are.
    let shared = sum(&|g, _| g * g) - squares;
    let pairs = (sum(&|_, h| h * h) - dot(curvatures, curvatures)).max(1e-9);
    let within = match problem.bounds {
        Some(_) => 1.0,
        None => {
            let whole = residuals.iter().zip(curvatures).map(|(g, h)| f64::from(g * g / h));
            let freedom = 1.0 - seen().count() as f64 / residuals.len() as f64;
            (whole.sum::<f64>() - sum(&|g, h| g * g / h)) / (freedom * sum(&|_, h| h)).max(1.0)
        }
    };
    let deviation = squares / sum(&|_, h| h) * (2.0 * pairs).sqrt();
    (
        shared / deviation.max(1e-30),
        (within.max(1e-30) / (shared / pairs).max(1e-30)).clamp(1e-3, 1e6) as f32,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_level_is_spread_as_a_triangle() {
        let mut sums = vec![[0.0; 2]; 7];
        sums[2] = [4.0, 1.0];
        let spread: Vec<f64> = smoothed(sums.clone(), 4).iter().map(|sum| sum[0]).collect();
        assert_eq!(spread, [2.0, 3.0, 4.0, 3.0, 2.0, 1.0, 0.0]);
    }
}
