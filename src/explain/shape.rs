//! Names the form of a dependence between two ordered columns, from the table of their quantile bins.
//!
//! Each column's mean rank in the other's bins is split into a monotone part and the rest, as shares
//! of its variance. That is Pearson's correlation ratio, less what chance gives. The same ratio for
//! the squared distance from the middle rank measures a change in spread.

use nalgebra::{DMatrix, DVector};

use crate::data::{Column, FEW_VALUES, Partition, complete_rows, select};
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{gather, scatter};
use crate::stats::span::Span;

/// A monotone part must be this many times the rest. A parabola over [-1/2, 1] then counts as curved.
const MOSTLY: f64 = 6.0;
/// In a law with one hump, no stretch of rows is thinner than one on each side of it. This factor is
/// two standard errors of that ratio at 2,000 rows.
const HOLLOW: f64 = 1.3;
/// The curves of a number that is held fixed.
const COSINES: usize = 6;

/// How the ranks of a table's columns change along its rows.
struct Response {
    monotone: f64,
    bend: f64,
    spread: f64,
    /// The mean score for spread in each row.
    widths: DVector<f64>,
}

/// Rising, falling, spread or curved. The table has a row for each bin of x, and `values` has a typical
/// value in each bin of x and of y.
pub fn trend(counts: &DMatrix<f64>, values: [&[f64]; 2]) -> &'static str {
    let rows = counts.sum().max(1.0);
    let tables = [counts / rows, counts.transpose() / rows];
    let [x, y] = tables.each_ref().map(|table| scores(&table.column_sum()));
    let [lines, squares] = [0, 1].map(|degree| x[degree].dot(&(&tables[0] * &y[degree])));
    let sign = if lines < 0.0 { -1.0 } else { 1.0 };
    let [a, b] = &[(&tables[0], &y), (&tables[1], &x)].map(|(t, s)| response(t, s, sign, rows));
    // A Gaussian pair's spreads go together too, but by the square of its correlation.
    if a.monotone.max(b.monotone) > (MOSTLY * a.bend.max(b.bend)).max(squares * squares / 2.0) {
        return if sign > 0.0 { "rising" } else { "falling" };
    }
    // A change in one column's spread shows as a bend or a spread in the other, of a like size.
    let spreads = |side: usize, own: &Response, other: &Response| {
        own.spread > 2.0 * (own.monotone + own.bend)
            && 2.0 * own.spread > other.spread.max(other.monotone + other.bend)
            && !is_hollow(&tables[side], &own.widths, values[1 - side])
    };
    if spreads(0, a, b) || spreads(1, b, a) { "spread" } else { "curved" }
}

/// The share of the rows below the middle of each bin.
fn mid_ranks(shares: &DVector<f64>) -> DVector<f64> {
    let mut below = 0.0;
    shares.map(|share| {
        below += share;
        below - share / 2.0
    })
}

/// Orthonormal polynomials of the first and second degree in each bin's mid-rank.
fn scores(shares: &DVector<f64>) -> [DVector<f64>; 2] {
    let moment = |values: &DVector<f64>, power| shares.dot(&values.map(|value| value.powi(power)));
    let scaled = |values: DVector<f64>| match moment(&values, 2) {
        ..=1e-12 => values * 0.0,
        variance => values / variance.sqrt(),
    };
    let line = scaled(mid_ranks(shares).add_scalar(-0.5));
    let [variance, skewness] = [2, 3].map(|power| moment(&line, power));
    let square = scaled(line.map(|z| z * z - variance - skewness * z));
    [line, square]
}

fn response(joint: &DMatrix<f64>, scores: &[DVector<f64>; 2], sign: f64, rows: f64) -> Response {
    let shares = joint.column_sum();
    let means = |scores: &DVector<f64>| {
        (joint * scores).zip_map(&shares, |sum: f64, share| sum / share.max(1e-300))
    };
    let (centres, widths) = (means(&scores[0]) * sign, means(&scores[1]));
    let variance = |values: &DVector<f64>| shares.dot(&values.component_mul(values));
    // A chi-square's mean, and two of its standard deviations.
    let freedom = shares.iter().filter(|&&share| share > 0.0).count().saturating_sub(1) as f64;
    let chance = (freedom + 2.0 * (2.0 * freedom).sqrt()) / rows;
    let bend = (variance(&(&centres - isotonic(&centres, &shares))) - chance).max(0.0);
    // A faint trend shows against one degree of freedom, where it would not against them all.
    let line = 12.0 * shares.dot(&centres.component_mul(&mid_ranks(&shares))).powi(2);
    let monotone = (variance(&centres) - chance - bend).max(line * f64::from(line * rows > 4.0));
    Response { monotone, bend, spread: variance(&widths) - chance, widths }
}

/// The rising curve of weighted least squares, by pooling adjacent violators.
fn isotonic(values: &DVector<f64>, weights: &DVector<f64>) -> DVector<f64> {
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (&value, &weight) in values.iter().zip(weights) {
        let mut own = (value, weight, 1);
        while let Some((mean, weight, count)) = pools.pop_if(|last| last.0 > own.0) {
            let whole = (weight + own.1).max(1e-300);
            own = ((mean * weight + own.0 * own.1) / whole, whole, count + own.2);
        }
        pools.push(own);
    }
    let fitted = pools.into_iter().flat_map(|(mean, _, count)| std::iter::repeat_n(mean, count));
    DVector::from_iterator(values.len(), fitted)
}

/// Whether the widest quarter of the rows fall into two humps, as on a parabola or a ring. Ranks alone
/// can't tell those from a funnel.
fn is_hollow(joint: &DMatrix<f64>, widths: &DVector<f64>, values: &[f64]) -> bool {
    let (mut order, mut law) = (Vec::from_iter(0..widths.len()), DVector::zeros(values.len()));
    order.sort_by(|&a, &b| widths[b].total_cmp(&widths[a]));
    for at in order {
        if law.sum() < 0.25 {
            law += joint.row(at).transpose();
        }
    }
    let middles = mid_ranks(&law) / law.sum();
    let seen = Vec::from_iter((0..values.len()).filter(|&at| joint.column(at).sum() > 0.0));
    let quantile = |share: f64| {
        let above = seen.partition_point(|&at| middles[at] <= share);
        let [low, high] = [above.saturating_sub(1), above.min(seen.len() - 1)].map(|at| seen[at]);
        let along = (share - middles[low]) / (middles[high] - middles[low]);
        values[low] + if low == high { 0.0 } else { along * (values[high] - values[low]) }
    };
    // Five stretches of equally many rows, between the 5th and the 95th percentile.
    let spans = [0.05, 0.23, 0.41, 0.59, 0.77].map(|from| quantile(from + 0.18) - quantile(from));
    let least = |spans: &[f64]| spans.iter().copied().fold(f64::INFINITY, f64::min);
    (1..4).any(|at| spans[at] > HOLLOW * least(&spans[..at]).max(least(&spans[at + 1..])))
}

/// The plug-in information of a table of counts, less twice Miller's bias: a rough lower bound.
pub fn least_information(counts: &DMatrix<f64>) -> f64 {
    let sum =
        |counts: &[f64]| counts.iter().map(|count| count * count.max(1e-300).ln()).sum::<f64>();
    let freedom = |counts: &[f64]| counts.iter().filter(|&&count| count > 0.0).count() as f64 - 1.0;
    let (across, down, n) = (counts.column_sum(), counts.row_sum(), counts.sum().max(1.0));
    let [cells, across, down] = [counts.as_slice(), across.as_slice(), down.as_slice()];
    (sum(cells) - sum(across) - sum(down) - freedom(across) * freedom(down)) / n + n.ln()
}

/// A column's mid-ranks, less their means by the labels and codes that are `held` fixed, and less an
/// additive fit to the numbers. A row with a gap in the column or in such a number has NaN.
pub fn ranks_given(column: &Column, held: &[Column]) -> Vec<f32> {
    let is_number = |own: &Column| !own.is_nominal() && own.levels() > FEW_VALUES;
    let (mut numbers, labels): (Vec<_>, Vec<_>) = held.iter().cloned().partition(is_number);
    numbers.push(column.clone());
    let rows = complete_rows(&numbers).unwrap_or_else(|| (0..column.len() as u32).collect());
    if rows.is_empty() {
        return vec![f32::NAN; column.len()];
    }
    let labels = Vec::from_iter(labels.iter().map(|own| own.gaps_as_value().select(&rows)));
    let strata =
        if labels.is_empty() { Partition::whole(rows.len()) } else { Partition::by_rows(&labels) };
    let rows = gather(&rows, &strata.rows);
    let centred = |mut values: Vec<f32>| {
        strata.centre(&mut values);
        values
    };
    let shares = |basis: &Basis| {
        let sign = if basis.column.is_descending() { -1.0 } else { 1.0 };
        Vec::from_iter(basis.column.codes().iter().map(|&level| sign * basis.share(level)))
    };
    let mut bases = Vec::from_iter(select(&numbers, &rows).iter().map(Basis::new));
    let own = shares(&bases.remove(bases.len() - 1));
    let curves = bases.iter().flat_map(|own| (1..=COSINES).map(|k| own.all(Term::Cosine(k))));
    let span = Span::from_iter(bases.iter().map(shares).chain(curves).map(centred));
    scatter(&span.residuals(centred(own)), &rows, column.len(), f32::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::normal_values;

    #[test]
    fn the_monotone_fit_is_that_of_the_max_min_formula() {
        let draw =
            |seed| DVector::from_iterator(30, normal_values(30, seed).into_iter().map(f64::from));
        let (values, weights) =
            (draw(0) + DVector::from_fn(30, |at, _| at as f64 / 9.0), draw(1).abs());
        let mean = |from: usize, to: usize| {
            let own = weights.rows_range(from..=to);
            own.dot(&values.rows_range(from..=to)) / own.sum()
        };
        for (at, found) in isotonic(&values, &weights).iter().enumerate() {
            let least = |from| (at..30).map(|to| mean(from, to)).fold(f64::MAX, f64::min);
            assert!((found - (0..=at).map(least).fold(f64::MIN, f64::max)).abs() < 1e-12);
        }
    }

    #[test]
    fn a_copied_coin_counts_ln_2_less_its_one_degree_of_freedom() {
        let found = least_information(&DMatrix::from_diagonal_element(2, 2, 50.0));
        assert!((found - (2f64.ln() - 0.01)).abs() < 1e-12);
    }
}
