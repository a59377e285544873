//! Each player's unique part, I(player; y | all the others), and its test. A player is a column or
//! a set of columns.
//!
//! For most players, the regressions of the Shapley game give the value, and selection's score test
//! the p-value. Two cases need the full model. If the other players predict this one nonlinearly,
//! it may only be correcting the regressions' fit of them, so it gets the conditional test, which
//! allows for that. And if the regressions miss much of the total, they can't measure a part
//! either, so the conditional estimate does.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cast::Study;
use super::game::Told;
use crate::data::{Column, Sample, distinct};
use crate::estimate::Settings;
use crate::estimate::information::Route;
use crate::explain::select::Residuals;
use crate::inference::independence;
use crate::inference::min_p::Resamples;
use crate::learn::{Adjusted, Feature};
use crate::runtime::task;
use crate::stats::linear::difference;
use crate::stats::tail::best_of;

/// A part that its test can't tell from noise at this level counts as 0.
const LEVEL: f64 = 0.05;
/// The game is trusted while it lacks less than this share of the total, and while curves explain
/// less than this share of what lines leave of a player.
const TOLERANCE: f64 = 0.1;
/// A game that lacks this share may have overlooked a player altogether.
const BLIND: f64 = 0.5;

/// In nats.
#[derive(Debug, Clone, Copy, Default)]
pub struct Unique {
    pub part: f64,
    pub pvalue: f64,
    /// How much of the part the game did not see.
    pub missed: f64,
}

struct Judge<'a> {
    study: &'a Study<'a>,
    settings: &'a Settings,
    /// What the game leaves with all the players.
    left: Residuals<'a>,
    /// Whether the game can't be trusted to measure a part, nor even to see one.
    is_lacking: bool,
    is_blind: bool,
    copied: Vec<bool>,
}

/// For each player of a game that has this `lack`, as a share of the total.
pub fn uniques(study: &Study, lack: f64, settings: &Settings) -> Vec<Unique> {
    let judge = Judge {
        left: residuals(study, &study.full, &study.full.used),
        is_lacking: lack > TOLERANCE,
        is_blind: lack > BLIND,
        copied: copied(study),
        study,
        settings,
    };
    task::expect(study.players.len());
    task::each(study.players.len(), |player| {
        let unique = judge.unique(player);
        task::advance(1);
        unique
    })
}

impl Judge<'_> {
    fn unique(&self, player: usize) -> Unique {
        let study = self.study;
        let places = study.players[player].iter().filter(|&&at| !self.copied[at]);
        let columns = Vec::from_iter(places.map(|&at| study.sample.x[at].clone()));
        if columns.is_empty() {
            return Unique { pvalue: 1.0, ..Unique::default() };
        }
        let seat = study.cast.seats.iter().position(|seat| seat[..] == [player]);
        let own = seat.map_or_else(BTreeSet::new, |seat| study.cast.features_of(seat));
        let test = |left: &Residuals| {
            let each = columns.iter().map(|column| left.test(&Feature::new(column)));
            best_of(columns.len() as f64, each.fold(0.0, f64::max))
        };
        let is_blind = self.is_blind && seat.is_some();
        if !is_blind && own.is_disjoint(&study.full.used) {
            return Unique { pvalue: test(&self.left), ..Unique::default() };
        }
        // The test knows what predicts either side, which is double selection (Belloni and others, 2014).
        let without = study.tell(|other| Some(other) != seat);
        let (mut known, mut is_curved) = (&study.full.used | &without.used, false);
        for &at in &own {
            let ([by_lines, by_all], used) = study.game.leaves(at, &|other| !own.contains(&other));
            is_curved |= by_all < (1.0 - TOLERANCE) * by_lines;
            known.extend(used);
        }
        let mut pvalue = test(&residuals(study, &without, &(&known - &own)));
        let seen =
            study.scores(difference(&study.full.scores, &without.scores)).estimate().clipped();
        // The columns of a set may act only together, which a test of each one can't see.
        let is_hidden = is_blind || columns.len() > 1 && seen > 0.0;
        let is_retested = if pvalue <= LEVEL { is_curved } else { is_hidden };

        let seats = BTreeSet::from_iter(known.iter().flat_map(|&at| study.cast.owners[at]));
        let is_known = |other| seats.iter().any(|&seat| study.cast.seats[seat].contains(&other));
        let near =
            with_others(study, columns, |other| other != player && (is_hidden || is_known(other)));
        // A memory of its own is let go with the condition, which no other player shares.
        let settings = &Settings { fits: Arc::default(), ..self.settings.clone() };
        if is_retested {
            pvalue = independence::pvalue(&near, Resamples::NONE, settings);
        }
        if pvalue > LEVEL && !is_hidden {
            return Unique { pvalue, ..Unique::default() };
        }
        let part = match &near.x[..] {
            _ if self.is_lacking => Route::new(near.reduced(), settings)
                .estimates(settings)
                .map_or(seen, |found| found[0].clipped()),
            [x] if is_curved => [x, &near.y[0]]
                .map(|side| adjusted(side, &near, settings).most_to_tell())
                .into_iter()
                .fold(seen, f64::min),
            _ => seen,
        };
        Unique { part, pvalue, missed: (part - seen).max(0.0) }
    }
}

/// What a subset has left, beside the given features and these `known` ones.
fn residuals<'a>(study: &'a Study, told: &Told, known: &BTreeSet<usize>) -> Residuals<'a> {
    let is_known = |at: &usize| study.cast.owners[*at].is_none() || known.contains(at);
    let known = (0..study.cast.features.len()).filter(is_known).map(|at| &study.cast.features[at]);
    Residuals::of_parts(
        study.sample,
        study.folds,
        &study.game.residuals(told),
        &Vec::from_iter(known),
    )
}

/// The sample of `x` against the target, given the players that are `held`.
fn with_others(study: &Study, x: Vec<Column>, held: impl Fn(usize) -> bool) -> Sample {
    let others = study.columns(held);
    let given = distinct(&[&others[..], &study.sample.given].concat(), &[]);
    Sample { x, given, ..study.sample.clone() }
}

fn adjusted(column: &Column, sample: &Sample, settings: &Settings) -> Arc<Adjusted> {
    settings.fits.adjusted(column, &settings.fits.condition(sample, settings.seed))
}

/// Whether each column is constant, or a copy of another player's or of a given one.
fn copied(Study { sample: Sample { x, given, .. }, players, .. }: &Study) -> Vec<bool> {
    let owned =
        players.iter().enumerate().flat_map(|(own, all)| all.iter().map(move |&at| (at, own)));
    let mut owned = Vec::from_iter(owned);
    owned.sort_by_key(|&(at, _)| x[at].key());
    let mut copied = vec![true; x.len()];
    for alike in owned.chunk_by(|a, b| x[a.0].is_copy_of(&x[b.0])) {
        let column = &x[alike[0].0];
        let is_known = column.is_constant() || given.iter().any(|own| own.is_copy_of(column));
        let is_shared = alike.iter().any(|own| own.1 != alike[0].1);
        alike.iter().for_each(|own| copied[own.0] = is_known || is_shared);
    }
    copied
}
