//! Each player's Shapley share of a table's information about a target, and its unique part. A
//! player is a column or a set of columns.
//!
//! The [`Game`]'s quick regressions give the value of every coalition, and the full model gives the
//! total. Whatever the regressions miss of that total is shared out last, and widens the intervals.

use std::collections::BTreeSet;

use super::cast::{Cast, Study};
use super::game::Game;
use super::shapley::{self, Coalition};
use super::terms::some_of;
use super::unique::{Unique, uniques};
use crate::data::{Question, Sample};
use crate::estimate::scores::Scores;
use crate::estimate::{Settings, information};
use crate::explain::select;
use crate::inference::interval::reach;
use crate::learn::{EVIDENCE, Feature, Folds, Part};
use crate::runtime::error::{Result, ensure};
use crate::runtime::task;
use crate::stats::linear::difference;

/// Parting a target by level costs power, so it must tell this much more.
const CLEARLY: f64 = 1.05;

/// In nats.
#[derive(Debug, Clone, Copy, Default)]
pub struct Importance {
    pub share: f64,
    pub interval: [f64; 2],
    pub unique: f64,
    pub pvalue: f64,
}

/// A share in the game, with its variances downwards and upwards.
type Rough = (f64, [f64; 2]);

/// For `players`, which each list some columns of x.
pub fn importance(
    question: &Question,
    players: &[Vec<usize>],
    level: f64,
    wants_unique: bool,
    settings: &Settings,
) -> Result<Vec<Importance>> {
    let is_known = |own: &Vec<usize>| own.iter().all(|&at| at < question.x.len());
    ensure!(players.iter().all(is_known), "a player names a column that the table lacks");
    let whole = select::sample(question, settings)?;
    let sample = &some_of(&whole, settings.seed);
    if sample.y[0].is_constant() {
        return Ok(vec![Importance { pvalue: 1.0, ..Importance::default() }; players.len()]);
    }
    task::expect(2);
    let folds = &Folds::of(sample, settings.seed);
    let cast = &Cast::new(sample, players, folds);
    let splits = [false, true].map(|by_level| Part::split(&sample.y[0], folds, by_level));
    let seated = cast.seats.iter().flatten().flat_map(|&player| &players[player]);
    let total = || match Vec::from_iter(seated.map(|&at| whole.x[at].clone())) {
        x if x.is_empty() => Ok(0.0),
        x => information::of_sample(&Sample { x, ..whole.clone() }, settings)
            .map(|found| found.information[0]),
    };
    let (game, total) = rayon::join(|| best_game(&splits, &cast.features, folds), total);
    let (full, total) = (game.tell(&|_| true), total?);
    let study = &Study { full, sample, players, folds, cast, game };
    task::advance(2);

    let (rough, count) = rough_shares(study, settings)?;
    let gap = total - sum(rough.iter().map(|own| own.0));
    // An estimate of I nats has a variance of about 1 - exp(-2 I), over the rows.
    let is_lacking = gap > 2.0 * (-(-2.0 * total).exp_m1() / folds.size()).sqrt();
    let uniques = if wants_unique {
        uniques(study, if is_lacking && total > 0.0 { gap / total } else { 0.0 }, settings)
    } else {
        vec![Unique::default(); players.len()]
    };
    let reach = reach(sample.groups.as_ref().map_or(folds.len(), |all| all.len()) - 1, level)?;
    let row = |(player, share): (usize, f64)| {
        let ((before, variances), Unique { part, pvalue, .. }) = (rough[player], uniques[player]);
        // The gap might have been shared in any way, as by a Dirichlet law around these shares.
        let own = if total > 0.0 { share / total } else { 0.0 };
        let doubt =
            (share - before).powi(2) / 4.0 + gap * gap * own * (1.0 - own) / (count + 1) as f64;
        let [down, up] = variances.map(|variance| reach * (variance + doubt).sqrt());
        let interval = [(share - down).max(0.0), share + up];
        Importance { share, interval, unique: part.min(total).abs(), pvalue }
    };
    Ok(shared_out(cast, total, &rough, &uniques).into_iter().enumerate().map(row).collect())
}

/// The game of the column as it is, unless parting it by level tells clearly more.
fn best_game<'a>(
    splits: &'a [Vec<Part>; 2],
    features: &'a [Feature],
    folds: &'a Folds,
) -> Game<'a> {
    let plain = Game::new(&splits[0], features, folds);
    if splits[1].len() <= splits[0].len() {
        return plain;
    }
    let other = Game::new(&splits[1], features, folds);
    let [before, after] = [&plain, &other].map(|game| folds.sum(&game.tell(&|_| true).scores));
    if after > CLEARLY * before + EVIDENCE { other } else { plain }
}

/// Each player's share in the game, and the number of seats that played. A seat is idle unless it
/// is used beside all the others, is in a product, or tells something by itself.
fn rough_shares(study: &Study, settings: &Settings) -> Result<(Vec<Rough>, usize)> {
    let (folds, Cast { owners, seats, .. }) = (study.folds, study.cast);
    let (start, joined) = (study.tell(|_| false).scores, study.game.joined());
    let mut active = BTreeSet::from_iter(study.full.used.union(&joined).flat_map(|&at| owners[at]));
    let needed = EVIDENCE + (seats.len().max(1) as f64).ln();
    let tells = task::each(seats.len(), |seat| {
        let gains = difference(&study.tell(|other| other == seat).scores, &start);
        folds.sum(&gains) > needed * folds.design_effect(&gains)
    });
    active.extend((0..seats.len()).filter(|&seat| tells[seat]));
    let active = Vec::from_iter(active);
    // What the whole table may hide is no one player's. A seat hides about what it needs to play.
    let variances = |scores| Scores { unseen: needed, ..study.scores(scores) }.variances();
    let idle = variances(vec![0.0; folds.len()]);
    let mut rough = vec![(0.0, idle); study.players.len()];
    if active.is_empty() {
        return Ok((rough, 0));
    }
    let scores = |coalition: Coalition| {
        study
            .tell(|seat| active.binary_search(&seat).is_ok_and(|at| coalition >> at & 1 == 1))
            .scores
    };
    let values = shapley::values(active.len(), scores, |scores| folds.mean(scores), folds.seed);
    for (&seat, value) in active.iter().zip(values) {
        let share = folds.mean(&value.scores).max(0.0);
        let variances = variances(value.scores).map(|own| own + value.variance);
        for (&player, part) in seats[seat].iter().zip(parts(study, &seats[seat], settings)?) {
            // A part of a seat's share may be anything from nothing to twice as much.
            let doubt = if seats[seat].len() > 1 { (share * part / 2.0).powi(2) } else { 0.0 };
            rough[player] = (share * part, variances.map(|own| own * part * part + doubt));
        }
    }
    Ok((rough, active.len()))
}

/// The parts in which the players of one seat divide its share: as they tell by themselves.
fn parts(study: &Study, players: &[usize], settings: &Settings) -> Result<Vec<f64>> {
    if players.len() == 1 {
        return Ok(vec![1.0]);
    }
    let alone = |&player: &usize| {
        let x = study.columns(|other| other == player);
        let sample = Sample { x, given: Vec::new(), ..study.sample.clone() };
        Ok(information::of_sample(&sample, settings)?.information[0] + 1e-9)
    };
    let alone = task::map(players, alone).into_iter().collect::<Result<Vec<f64>>>()?;
    let whole: f64 = alone.iter().sum();
    Ok(alone.iter().map(|own| own / whole).collect())
}

/// The game's shares, brought to the `total`. What is lacking goes first to the players whose unique
/// parts the game missed, and then to all in proportion.
fn shared_out(cast: &Cast, total: f64, rough: &[Rough], uniques: &[Unique]) -> Vec<f64> {
    let gap = (total - sum(rough.iter().map(|own| own.0))).max(0.0);
    let part = (gap / sum(uniques.iter().map(|own| own.missed)).max(1e-30)).min(1.0);
    let mut shares = Vec::from_iter(rough.iter().zip(uniques).map(|(a, b)| a.0 + part * b.missed));
    if shares.iter().all(|&share| share == 0.0) {
        cast.seats.iter().flatten().for_each(|&player| shares[player] = 1.0);
    }
    let whole = sum(shares.iter().copied()).max(1e-30);
    shares.iter().map(|share| total * share / whole).collect()
}

/// A sum whose rounding does not depend on the order of the players.
fn sum(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.iter().sum()
}
