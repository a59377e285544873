//! Dimension reduction for the information between two sets. Each side is reduced to the columns
//! that have a nonlinear link, and to canonical variates of the others. Those are then measured
//! together.

use super::canonical::{Sides, chance, vouched};
use super::features::{bumps, extend, linear};
use super::joint;
use super::profile::DEVIATIONS;
use super::screen::{FEW_LINKED, MAX_CURVED, Related};
use super::variates::Variates;
use crate::data::Column;
use crate::estimate::Settings;
use crate::estimate::value::{Estimate, Noisy};
use crate::runtime::random::shuffled;
use crate::runtime::task;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::linear::dot;
use crate::stats::span::Span;

/// A side has at most one feature for so many rows.
pub const ROWS_A_FEATURE: usize = 6;
/// The principal components of a sheet, those that are tried first, and the most.
const WIDTHS: [usize; 3] = [32, 64, 512];
const BUMPS: usize = 128;
/// Variates join the graph up to so many dimensions. The others count as Gaussian.
pub const GRAPH_DIM: usize = 8;

pub struct Summaries {
    /// Columns that are kept as they are, and what the other columns predict of them.
    kept: [Vec<Column>; 2],
    pub variates: Variates,
}

impl Summaries {
    /// Beside the `related` columns that are curved, and the terms that are `held` fixed.
    pub fn new(sides: [&[Column]; 2], related: &Related, held: &Span, seed: u64) -> Self {
        let n = sides[0][0].len() - held.axes.len();
        let (terms, most) = (sides.map(linear), n / ROWS_A_FEATURE);
        let curved = related.curved.each_ref().map(|side| linear(side));
        let known =
            curved.each_ref().map(|own| Span::from_iter(held.axes.iter().chain(own).cloned()));
        let components = |width: usize| {
            task::each(2, |side| {
                let (mut span, known, width) = (Span::default(), &known[side], width.min(most));
                // Components would miss a few links among many idle columns.
                if terms[side].len() > width && related.linked[side].len() <= FEW_LINKED {
                    extend(&mut span, known, &linear(&related.linked[side]), width);
                }
                extend(&mut span, known, &terms[side], width);
                span
            })
        };
        let fit = |spans: &[Span]| {
            Self::of_features(
                [0, 1].map(|side| spans[side].axes.clone()),
                &related.curved,
                &curved,
                n,
            )
        };
        // More features find more, and blur faint pairs. So they must gain beyond chance.
        let or_wider = |narrow: Self, wide: Self| {
            let [before, after] = [&narrow, &wide].map(|own| own.variates.gaussian(seed));
            let gain = Noisy { value: after.value - before.value, ..after };
            if gain.clipped() > 0.0 { wide } else { narrow }
        };
        let mut spans = components(WIDTHS[1]);
        let mut best = fit(&spans);
        if !best.variates.are_curved {
            let is_cut = most > WIDTHS[1] && terms.iter().any(|side| side.len() > WIDTHS[1]);
            return if is_cut { or_wider(best, fit(&components(WIDTHS[2]))) } else { best };
        }
        // A sheet has few dimensions, and needs curves more than it needs components.
        if terms.iter().any(|side| side.len() > WIDTHS[1]) {
            let cut = spans.iter_mut().zip(&terms).filter(|(_, terms)| terms.len() > WIDTHS[1]);
            cut.for_each(|(span, _)| span.axes.truncate(WIDTHS[0]));
            best = or_wider(fit(&spans), best);
        }
        if !curved[0].is_empty() || !heuristic!("bumps") {
            return best;
        }
        // Bumps around the same rows would be related by that alone.
        let rows = shuffled(sides[0][0].len(), &[seed]);
        for (side, span) in spans.iter_mut().enumerate() {
            let centres = &rows[side * most..][..BUMPS.min(most - span.axes.len())];
            extend(span, &known[side], &bumps(sides[side], centres), usize::MAX);
        }
        or_wider(best, fit(&spans))
    }

    fn of_features(
        mut features: Sides,
        columns: &[Vec<Column>; 2],
        scores: &Sides,
        n: usize,
    ) -> Self {
        let (mut kept, mut earlier, mut fitted) = (columns.clone(), scores.clone(), 0.0);
        for side in 0..2 {
            let targets = Span::from_iter(scores[1 - side].iter().cloned()).axes;
            let found = Variates::directions([&features[side], &targets], n);
            if !found.is_empty() {
                let width = features[side].len();
                fitted += chance(n, [width - found.len(), found.len()]).mean;
                let all = found.iter().cloned().chain(std::mem::take(&mut features[side]));
                features[side] = Span::from_iter(all).axes.split_off(found.len());
                kept[side].extend(found.iter().map(|values| Column::from_values(values)));
                earlier[side].extend(found);
            }
        }
        let mut variates = Variates::new(features.each_ref().map(Vec::as_slice), &earlier, n);
        variates.fitted += fitted;
        Self { kept, variates }
    }

    /// The graph reads the kept columns, the radii if they are related, and as many pairs of
    /// variates as fill its space. The other pairs add what they would to a Gaussian. There is no
    /// estimate if the kept columns are too many, or lie on a sheet, alone or with the others.
    pub fn estimate(&self, settings: &Settings) -> Option<Estimate> {
        let Self { kept, variates } = self;
        let (pairs, dim) = (&variates.pairs, kept[0].len() + kept[1].len());
        if dim > MAX_CURVED || dim > 0 && variates.are_curved {
            return None;
        }
        let scores = kept.each_ref().map(|side| linear(side));
        let gaussian = |shown: usize| {
            let [x, y] = [0, 1].map(|side| [&scores[side][..], &pairs[side][..shown]].concat());
            vouched([&x, &y], settings.seed).0
        };
        let are_related = |[x, y]: &[Vec<f32>; 2]| {
            dot(x, y) > DEVIATIONS * (x.len() as f64).sqrt() && dim + 2 <= MAX_CURVED
        };
        let room = tuned!(GRAPH_DIM).saturating_sub(dim) / 2;
        let read = |shown: usize| {
            let radii = variates.radii(shown).filter(are_related);
            // Pairs that are weaker than the radii would only blur them.
            let is_weaker = |[x, y]: &[Vec<f32>; 2]| {
                dot(&pairs[0][shown - 1], &pairs[1][shown - 1]) < dot(x, y)
            };
            if shown > 0 && radii.as_ref().is_some_and(is_weaker) {
                return None;
            }
            let [x, y] = [0, 1].map(|side| {
                let made = pairs[side][..shown].iter().chain(radii.as_ref().map(|all| &all[side]));
                let made = made.map(|values| Column::from_values(values));
                Vec::from_iter(kept[side].iter().cloned().chain(made))
            });
            Some((shown, joint::estimate([&x, &y], settings)?))
        };
        let (shown, mut found) = (0..=room.min(pairs[0].len())).rev().find_map(read)?;
        if shown < pairs[0].len() {
            found.gaussian.value +=
                (gaussian(pairs[0].len()).value - gaussian(shown).value).max(0.0);
        }
        found.gaussian.value += variates.faint.value - variates.fitted;
        found.gaussian.variance += variates.faint.variance;
        Some(Estimate { least: 0.0, ..found })
    }
}
