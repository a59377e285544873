//! Information between two sets of columns. docs/sets.md has the method.
//!
//! Each side is reduced to [`summaries`]: the columns that the [`screen`] finds to have a curved
//! link, the canonical [`variates`] of the others' [`features`], and their radius. Those are
//! measured together, by one [`joint`] graph. Labels and conditions need the model instead, which
//! predicts one column after another.

mod canonical;
mod features;
mod joint;
mod profile;
mod screen;
mod summaries;
mod variates;

use std::cell::LazyCell;

use screen::{Related, is_coarse};
use summaries::{GRAPH_DIM, ROWS_A_FEATURE, Summaries};

use super::Settings;
use super::link::Link;
use super::scores::Scores;
use super::thinning::across_groups;
use super::value::Estimate;
use crate::data::{COPY_BY_CHANCE, Column, Sample, select};
use crate::learn::Plan;
use crate::runtime::error::Result;
use crate::runtime::task;
use crate::stats::basis::Basis;
use crate::stats::linear::standardized;
use crate::stats::span::Span;

/// So many columns at most are predicted one by one.
const MAX_LINKS: usize = 8;

/// I(x; y) by the graph, for a [`Sample::reduced`] without a condition.
pub fn estimate(Sample { x, y, groups, .. }: &Sample, settings: &Settings) -> Result<Estimate> {
    if shares_a_measurement(x, y) {
        return Ok(Estimate::exact(y.len() as f64 * (x[0].len() as f64).ln()));
    }
    let Some(groups) = groups.as_ref().filter(|groups| groups.len() > 1) else {
        return Ok(of_rows([x, y], settings));
    };
    let read = |x_rows: &[u32], rows: &[u32]| {
        Ok(vec![of_rows([&select(x, x_rows), &select(y, rows)], settings)])
    };
    let fewest = 32 * (x.len() + y.len()).min(screen::MAX_CURVED);
    Ok(across_groups(groups, &read, fewest, settings.seed)?[0])
}

/// Whether a column without ties is on both sides, so that the information is infinite.
fn shares_a_measurement(x: &[Column], y: &[Column]) -> bool {
    x[0].len() >= COPY_BY_CHANCE
        && y.iter().any(|y| !y.has_ties() && x.iter().any(|x| x.is_copy_of(y)))
}

fn of_rows(sides: [&[Column]; 2], settings: &Settings) -> Estimate {
    let (n, dim) = (sides[0][0].len(), sides[0].len() + sides[1].len());
    let mut related = Related::new(sides, settings.seed);
    let are_all = related.curved.concat().len() == related.linked.concat().len();
    // In so few columns, a graph sees a link that no two of them show.
    let is_whole =
        related.curved[0].is_empty() && dim <= GRAPH_DIM && 2 * n >= ROWS_A_FEATURE * dim;
    if is_whole {
        related.curved = sides.map(<[Column]>::to_vec);
    }
    let reduce =
        |related: &Related| Summaries::new(sides, related, &Span::default(), settings.seed);
    let reduced =
        LazyCell::new(|| reduce(&Related { curved: Default::default(), ..related.clone() }));
    // On a sheet, a few curved columns are only noisy views of what all the others show.
    let keeps =
        !related.curved[0].is_empty() && (is_whole || are_all || !reduced.variates.are_curved);
    let with_columns = keeps.then(|| reduce(&related).estimate(settings)).flatten();
    with_columns.or_else(|| reduced.estimate(settings)).unwrap_or_default()
}

/// The model's scores of the links whose sum is I(x; y | given), for a [`Sample::reduced`] of two
/// sets, unless the graph serves.
pub fn chain(sample: &Sample, settings: &Settings) -> Option<Vec<Scores>> {
    let Sample { x, y, given, .. } = sample;
    let has_coarse = |sides: [&[Column]; 2]| sides.into_iter().flatten().any(is_coarse);
    if given.is_empty() && (!has_coarse([x, y]) || shares_a_measurement(x, y)) {
        return None;
    }
    let ranked = |side: &[Column]| Vec::from_iter(side.iter().map(Column::without_values));
    let by_columns = |y: &[Column]| {
        let [x, y] = [x, y].map(|side| if given.is_empty() { ranked(side) } else { side.to_vec() });
        let one = |at: usize| link(sample, &x, &y[at], &y[..at], settings);
        task::each(y.len(), one).into_iter().flatten().collect()
    };
    if y.len() <= MAX_LINKS {
        return Some(by_columns(y));
    }
    let related = Related { curved: Default::default(), ..Related::new([x, y], settings.seed) };
    let [x_linked, y_linked] = &related.linked;
    let needs_model = !given.is_empty() || has_coarse([x_linked, y_linked]);
    if needs_model && (1..=MAX_LINKS).contains(&y_linked.len()) {
        return Some(by_columns(y_linked));
    }
    (!given.is_empty()).then(|| by_variates(sample, &related, settings))
}

/// The links between the pairs of variates of what a regression on the condition leaves.
fn by_variates(sample: &Sample, related: &Related, settings: &Settings) -> Vec<Scores> {
    let bases = Vec::from_iter(sample.given.iter().map(Basis::new));
    let curves = bases.iter().flat_map(|basis| basis.cosines(4).map(|term| basis.all(term)));
    let terms = bases.iter().flat_map(Basis::axes).chain(curves).map(standardized);
    let held = Span::from_iter(terms.take(sample.rows() / ROWS_A_FEATURE));
    let variates = Summaries::new([&sample.x, &sample.y], related, &held, settings.seed).variates;
    let [x, y] = variates.pairs.each_ref().map(|side| task::map(side, |own| Column::measured(own)));
    // The faint pairs may only follow the condition, so they add nothing.
    let (_, excess) = canonical::vouched([&variates.pairs[0], &variates.pairs[1]], settings.seed);
    let overstated = ((variates.fitted + excess) / y.len() as f64) as f32;
    let one = |at: usize| {
        let mut scores = link(sample, &x[at..=at], &y[at], &[], settings)?;
        scores.stages.iter_mut().flatten().for_each(|score| *score -= overstated);
        Some(scores)
    };
    task::each(y.len(), one).into_iter().flatten().collect()
}

/// The scores of I(x; y | the sample's condition, earlier), unless that leaves nothing of a side.
fn link(
    sample: &Sample,
    x: &[Column],
    y: &Column,
    earlier: &[Column],
    settings: &Settings,
) -> Option<Scores> {
    let (x, y, given) = (x.to_vec(), vec![y.clone()], [&sample.given, earlier].concat());
    let own = Sample { x, y, given, ..sample.clone() }.reduced();
    (own.y.len() == 1).then(|| match own.given[..] {
        [] => Scores::of_set(&own, &Plan::default(), settings),
        _ => Link::new(&own, settings).scores(),
    })
}

/// The Gaussian-copula information between some columns and one more.
pub fn gaussian_part(x: &[Column], y: &Column) -> f64 {
    let [x, y] =
        [x, std::slice::from_ref(y)].map(|side| Span::from_iter(features::linear(side)).axes);
    let n = y[0].len();
    let found = canonical::nats(&canonical::Canonical::new([&x, &y]).correlations, n);
    found - canonical::chance(n, [x.len().min(n - 3), 1]).mean
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn two_channels_side_by_side_add_up() {
        let factors = Factors::new(2000, 4);
        let y = [0, 1].map(|at| factors.column(|f| f[at] + f[at + 2]));
        let sample = Sample::new(&factors.columns()[..2], &y, &[]);
        let found = estimate(&sample, &Settings::default()).unwrap();
        assert_near(found.clipped(), 2f64.ln(), 1.0, 2000);
    }
}
