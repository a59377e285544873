//! An ordered column on the scales on which the model may predict it: its normal scores, its values
//! and their logarithms.
//!
//! On each scale a row is an interval: all that would have been recorded as its value. So a tie, a
//! count, a zero and a yes or no need no code of their own. A model that gives the interval the
//! probability P, where the column's own distribution gives it P0, scores ln(P / P0). That does not
//! depend on the scale, so scales can be compared.

use super::folds::Folds;
use crate::data::Column;
use crate::runtime::logarithm::log;
use crate::runtime::tuning::heuristic;
use crate::stats::basis::standard_values;
use crate::stats::linear::{difference, dot, gather};
use crate::stats::normal::{FAR, Intervals, LEAST_WIDTH, quantile};

/// The density of values comes from the span of so many rows on either side (Vasicek, 1976). More
/// would blur a tail, and fewer are noisy.
const REACH: u32 = 3;
/// Intervals are coarse if they hide this share of the variance of the normal scores. Below it,
/// least squares on their centres is as good as their likelihood.
const COARSE: f64 = 0.03;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Ranks,
    Values,
    Logarithms,
}

/// Everything is listed by place.
#[derive(Debug, Clone)]
pub struct Target {
    pub scale: Scale,
    pub bounds: Intervals,
    /// A point in each interval.
    pub centres: Vec<f32>,
    /// ln P0
    pub reference: Vec<f32>,
    pub is_coarse: bool,
}

impl Target {
    /// For intervals of a variable that is standard normal, such as a model's residuals.
    pub fn normal(bounds: Intervals) -> Self {
        let centres = bounds.means();
        let is_coarse = dot(&centres, &centres) < (1.0 - COARSE) * centres.len() as f64 - 1.0;
        Self { scale: Scale::Ranks, reference: bounds.log_masses(), centres, is_coarse, bounds }
    }

    /// The scales of a column that is listed by place: the ranks, and then the others, or `only` one.
    pub fn scales(column: &Column, folds: &Folds, only: Option<Scale>) -> Vec<Self> {
        let mut masses = column.masses(folds.weights.as_deref());
        let total: f64 = masses.iter().sum();
        masses.iter_mut().for_each(|mass| *mass /= total);

        let ranks = Self::of_ranks(column, &masses);
        let of = |scale, values: &[f64]| Self {
            scale,
            is_coarse: ranks.is_coarse,
            ..Self::of_values(column, &standard_values(values), &masses, folds)
        };
        let values = column.values().filter(|_| heuristic!("values"));
        let on = |scale| values.filter(|_| only.is_none_or(|only| only == scale));
        let (values, logs) = (on(Scale::Values), on(Scale::Logarithms).and_then(logarithms));
        let (values, logs) = rayon::join(
            || values.map(|values| of(Scale::Values, values)),
            || logs.map(|logs| of(Scale::Logarithms, &logs)),
        );
        [ranks].into_iter().chain(values).chain(logs).collect()
    }

    fn of_ranks(column: &Column, masses: &[f64]) -> Self {
        let below =
            masses.iter().scan(0.0, |below, mass| Some(std::mem::replace(below, *below + mass)));
        let (low, high) =
            below.map(|share| (share.min(1.0 - share) as f32, (share - 0.5) as f32)).unzip();
        // The nearer tail keeps its digits, and the other number has the sign.
        let mut edges = Intervals { low, high }.map(
            #[inline(always)]
            |tail, sign| quantile(tail).copysign(sign),
        );
        edges.push(FAR);
        let [low, high] = [0, 1].map(|end| gather(&edges[end..], column.codes()));
        Self::normal(Intervals { low, high }.widened())
    }

    /// A value that many rows share is the interval up to its neighbours' halfway points, and at an
    /// end of the range all beyond. Any other is as wide as the step to which values are rounded.
    fn of_values(column: &Column, values: &[f32], masses: &[f64], folds: &Folds) -> Self {
        let (counts, last) = (column.counts(), values.len() - 1);
        // Unequal weights need as many effective rows.
        let reach = REACH * (folds.len() as f64 / folds.size()).powi(2).round().min(30.0) as u32;
        let gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
        let step = if column.has_ties() { gaps.fold(f32::MAX, f32::min) } else { 0.0 };
        let up_to = |amounts: &mut dyn Iterator<Item = f64>| -> Vec<f64> {
            amounts
                .scan(0.0, |sum, own| Some(std::mem::replace(sum, *sum + own) + own / 2.0))
                .collect()
        };
        let rows = up_to(&mut counts.iter().map(|&count| count.into()));
        let shares = up_to(&mut masses.iter().copied());

        let (mut low, mut high, mut reference) = (Vec::new(), Vec::new(), Vec::new());
        let (mut from, mut to) = (0, 0);
        for (level, &value) in values.iter().enumerate() {
            let half = step.max(LEAST_WIDTH * value.abs().max(2.0)) / 2.0;
            let mut ends = [value - half, value + half];
            let mass = if counts[level] >= 2 * reach {
                let halfway = |other: usize| (value + values[other]) / 2.0;
                ends[0] = if level == 0 { -FAR } else { halfway(level - 1).min(ends[0]) };
                ends[1] = if level == last { FAR } else { halfway(level + 1).max(ends[1]) };
                // The log of a row's own count is too high by Miller's (1955) term.
                masses[level] * (-0.5 / f64::from(counts[level])).exp()
            } else {
                while from + 1 < level && rows[level] - rows[from + 1] >= reach.into() {
                    from += 1;
                }
                while to < last && rows[to] - rows[level] < reach.into() {
                    to += 1;
                }
                // The log of a span of g gaps falls short of that of its mean by 1 / (2g - 1/3).
                let short = 1.0 - 0.5 / (rows[to] - rows[from] + 0.08);
                let span = f64::from(values[to] - values[from]).max(1e-9);
                (shares[to] - shares[from]) * short * f64::from(ends[1] - ends[0]) / span
            };
            low.push(ends[0]);
            high.push(ends[1]);
            reference.push(log(mass as f32));
        }
        let widths = Vec::from_iter(low.iter().zip(&high).map(|(low, high)| log(high - low)));
        let mut densities = difference(&reference, &widths);
        smooth(&mut densities, &counts, masses);
        let reference =
            Vec::from_iter(densities.iter().zip(widths).map(|(own, width)| own + width));
        let [low, high, centres, reference] =
            [&low[..], &high, values, &reference].map(|by_level| gather(by_level, column.codes()));
        let bounds = Intervals { low, high };
        Self { scale: Scale::Values, bounds, centres, reference, is_coarse: false }
    }
}

/// Averages the levels' log densities over the √n rows on either side, and keeps their mean. Their
/// noise would be in every score on this scale, and a mixture with other forecasts would gain by it.
/// A level that has as many rows by itself, or that ends the range, is left alone.
fn smooth(densities: &mut [f32], counts: &[u32], masses: &[f64]) {
    let reach = counts.iter().sum::<u32>().isqrt();
    let is_light = |&level: &usize| counts[level] < reach;
    let light = Vec::from_iter((1..counts.len() - 1).filter(is_light));
    let mut sums = vec![0.0];
    for &level in &light {
        for _ in 0..counts[level] {
            sums.push(sums[sums.len() - 1] + f64::from(densities[level]));
        }
    }
    let (mut first, mut moved, mut mass) = (0, 0.0, 1e-30);
    for &level in &light {
        let end = first + counts[level] as usize;
        let reach = (reach as usize).min(first).min(sums.len() - 1 - end);
        let mean = (sums[end + reach] - sums[first - reach]) / (end - first + 2 * reach) as f64;
        moved += masses[level] * (mean - f64::from(densities[level]));
        (densities[level], first, mass) = (mean as f32, end, mass + masses[level]);
    }
    light.iter().for_each(|&level| densities[level] -= (moved / mass) as f32);
}

/// The logarithms of skewed values, which ascend. They are counted from Stedinger's (1980) estimate
/// of a lognormal's lower bound, which puts the median halfway between the extremes. So no change
/// of unit or origin moves them.
fn logarithms(values: &[f64]) -> Option<Vec<f64>> {
    let [least, middle, most] = [0, values.len() / 2, values.len() - 1].map(|at| values[at]);
    let (end, sign) = if most - middle > middle - least { (least, 1.0) } else { (most, -1.0) };
    let (short, long) = ((middle - end).abs(), (least + most - end - middle).abs());
    let margin = short * short / (long - short);
    let log = |value: &f64| sign * (sign * (value - end) / margin).ln_1p();
    (long > 2.01 * short && margin > 0.0).then(|| values.iter().map(log).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::stats::linear::mean;

    #[test]
    fn a_column_s_true_law_scores_nothing_on_any_scale() {
        let (factors, folds) = (Factors::new(4000, 1), Folds::new(4000, None, None, 0));
        for (column, at) in [
            (factors.column(|f| f[0]), 1),
            (factors.column(|f| (3.0 * f[0]).round()), 1),
            (factors.column(|f| (40.0 * f[0]).round()), 1),
            (factors.column(|f| f[0].exp()), 2),
        ] {
            let target = &Target::scales(&column, &folds, None)[at];
            let centre = mean(&target.centres);
            let square = dot(&target.centres, &target.centres) / 4000.0 - centre * centre;
            let [centres, factors] = [centre, square.powf(-0.5)].map(|v| vec![v as f32; 4000]);
            let masses = target.bounds.standardized(&centres, &factors).log_masses();
            // The spans of 6 gaps leave a row's term the variance 1 / 18.
            assert_near(mean(&difference(&masses, &target.reference)), 0.0, 0.24, 4000);
        }
    }
}
