//! Each player's Shapley share of a table's information about a target, and its unique part. A player
//! is a column or a set of them.
//!
//! The [`Game`] answers for every coalition. The full model gives the total, and the unique parts
//! that the game can't be trusted with. What the game misses of the total is shared out last.

use std::collections::BTreeSet;

use super::game::{Game, Told};
use super::shapley::{self, Coalition};
use crate::data::{Column, Question, Sample, distinct};
use crate::estimate::scores::Scores;
use crate::estimate::{Settings, information};
use crate::inference::independence;
use crate::inference::interval::reach;
use crate::inference::min_p::Resamples;
use crate::learn::{EVIDENCE, Feature, Folds, Model, Part, Plan, Residual};
use crate::runtime::error::{Result, ensure};
use crate::runtime::random::some_rows;
use crate::runtime::task;
use crate::select::{self, Residuals};
use crate::stats::linear::difference;
use crate::stats::tail::best_of;

/// A wider table is screened, and only so many columns and players enter the game by themselves.
const MAX_FEATURES: usize = 64;
/// The game reads a sample of so many rows, whose error is under 0.006 nats.
pub const MAX_ROWS: usize = 1 << 15;
/// The level of the screen, and at which a unique part is worth measuring.
const LEVEL: f64 = 0.05;
/// The game is trusted while it misses less than this share of the total, curves explain less of a
/// column beyond what lines do, and the others leave more of it.
const TOLERANCE: f64 = 0.1;

/// In nats.
#[derive(Debug, Clone, Copy, Default)]
pub struct Importance {
    pub share: f64,
    pub interval: [f64; 2],
    pub unique: f64,
    pub pvalue: f64,
}

/// The features of the game.
struct Cast {
    features: Vec<Feature>,
    /// The seat of each, or `None` if it is given.
    owners: Vec<Option<usize>>,
    /// The players in each seat. The last may have many, if there were too many.
    seats: Vec<Vec<usize>>,
}

/// For `players`, which each list some columns of x.
pub fn importance(
    question: &Question,
    players: &[Vec<usize>],
    level: f64,
    settings: &Settings,
) -> Result<Vec<Importance>> {
    let is_known = |own: &Vec<usize>| own.iter().all(|&at| at < question.x.len());
    ensure!(players.iter().all(is_known), "a player names a column that the table lacks");
    let whole = select::sample(question, settings)?;
    let sample = &whole.select(&some_rows(whole.rows(), MAX_ROWS, settings.seed));
    if sample.y[0].is_constant() {
        return Ok(vec![Importance { pvalue: 1.0, ..Importance::default() }; players.len()]);
    }
    task::expect(2);
    let folds = &Folds::of(sample, settings.seed);
    let cast = Cast::new(sample, players, folds);
    let splits = [false, true].map(|by_level| Part::split(&sample.y[0], folds, by_level));
    let game = best_game(&splits, &cast.features, folds);
    task::advance(1);
    let study =
        Study { full: game.tell(&|_| true), sample, players, folds, cast: &cast, game, settings };
    let total = match study.columns(&whole, |_| true) {
        x if x.is_empty() => 0.0,
        x => information::of_sample(&Sample { x, ..whole.clone() }, settings)?.information[0],
    };
    task::advance(1);
    study.rows(total, level)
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
    if (1.0 - TOLERANCE / 2.0) * after > before + EVIDENCE { other } else { plain }
}

impl Cast {
    fn new(sample: &Sample, players: &[Vec<usize>], folds: &Folds) -> Self {
        let (x, mut owner) = (&sample.x, vec![None; sample.x.len()]);
        for (player, columns) in players.iter().enumerate() {
            columns.iter().for_each(|&at| owner[at] = Some(player));
        }
        let mut columns = Vec::from_iter(0..x.len());
        columns.sort_by_key(|&at| x[at].order());
        if x.len() > MAX_FEATURES {
            // A set may hold many columns that are each too faint to be found.
            let in_sets = |&at: &usize| owner[at].is_some_and(|own| players[own].len() > 1);
            let sets = Vec::from_iter(columns.iter().copied().filter(in_sets));
            columns = select::relevant(sample, LEVEL, folds.seed);
            let found = BTreeSet::from_iter(columns.clone());
            columns.extend(sets.into_iter().filter(|at| !found.contains(at)));
        }
        let is_given = |at: usize| sample.given.iter().any(|own| own.is_copy_of(&x[at]));
        columns.retain(|&at| !x[at].is_constant() && !is_given(at));
        let (mut seats, mut members) = (Vec::<Vec<usize>>::new(), Vec::<Vec<Column>>::new());
        let (mut seat_of, mut own) = (vec![None; players.len()], Vec::new());
        for (at, player) in columns.into_iter().filter_map(|at| Some((at, owner[at]?))) {
            let seat = *seat_of[player].get_or_insert_with(|| {
                let seat = seats.len().min(MAX_FEATURES);
                seats.resize(seat + 1, Vec::new());
                seats[seat].push(player);
                seat
            });
            members.resize(seats.len(), Vec::new());
            members[seat].push(x[at].clone());
            own.extend((own.len() < MAX_FEATURES).then(|| (Feature::new(&x[at]), Some(seat))));
        }
        let given = distinct(&sample.given, &[]);
        own.extend(given.iter().take(MAX_FEATURES).map(|column| (Feature::new(column), None)));
        // Columns that found no room are there by what the model predicts from them.
        let sets = members.iter().enumerate().map(|(seat, all)| (Some(seat), all));
        for (seat, all) in sets.chain([(None, &given)]) {
            let seated = own.iter().filter(|own| own.1 == seat).count();
            if all.len() == 1 && seated == 0 {
                own.push((Feature::new(&all[0]), seat));
            } else if all.len() > seated {
                let features = Feature::of_set(&distinct(all, &[]));
                let model =
                    Model::fit(&sample.y[0], &Vec::from_iter(&features), folds, &Plan::default());
                let parts = model.residuals.iter().filter(|part| part.folds.len() == folds.len());
                own.extend(parts.flat_map(Residual::summary_features).map(|own| (own, seat)));
            }
        }
        let (features, owners) = own.into_iter().unzip();
        Self { features, owners, seats }
    }
}

struct Study<'a> {
    sample: &'a Sample,
    players: &'a [Vec<usize>],
    folds: &'a Folds,
    cast: &'a Cast,
    game: Game<'a>,
    full: Told,
    settings: &'a Settings,
}

/// A player's unique part, its p-value, and how much of that part the game missed.
type Unique = [f64; 3];

impl Study<'_> {
    /// What the given features and those of some seats tell.
    fn tell(&self, is_in: impl Fn(usize) -> bool + Sync) -> Told {
        self.game.tell(&|feature| self.cast.owners[feature].is_none_or(&is_in))
    }

    /// The columns of the seated players that are `wanted`.
    fn columns(&self, sample: &Sample, wanted: impl Fn(usize) -> bool) -> Vec<Column> {
        let players = self.cast.seats.iter().flatten().filter(|&&player| wanted(player));
        players.flat_map(|&player| &self.players[player]).map(|&at| sample.x[at].clone()).collect()
    }

    fn scores(&self, scores: Vec<f32>) -> Scores {
        let noise = self.folds.design_effect(&scores);
        Scores::new(self.folds.clone(), [scores.clone(), scores], noise, false)
    }

    fn rows(&self, total: f64, level: f64) -> Result<Vec<Importance>> {
        let (folds, Cast { owners, seats, .. }) = (self.folds, self.cast);
        let start = self.tell(|_| false).scores;
        let seen = folds.mean(&difference(&self.full.scores, &start));
        let gap = total - seen;
        let lack = if gap * folds.size() > 2.0 * folds.size().sqrt() * total.sqrt().min(1.0) {
            gap / total
        } else {
            0.0
        };
        let uniques = self.uniques(lack)?;

        let mut active = BTreeSet::from_iter(
            self.full.used.union(&self.game.joined()).flat_map(|&at| owners[at]),
        );
        let alone = task::each(seats.len(), |seat| self.tell(|other| other == seat).scores);
        let chance = folds.sum(&start) + EVIDENCE + (seats.len() as f64).ln();
        active.extend((0..seats.len()).filter(|&seat| folds.sum(&alone[seat]) > chance));
        let active = Vec::from_iter(active);
        let scores = |coalition: Coalition| {
            let is_in = |seat| active.binary_search(&seat).is_ok_and(|at| coalition >> at & 1 == 1);
            self.tell(is_in).scores
        };
        let values = match active.len() {
            0 => Vec::new(),
            count => shapley::values(count, scores, |scores| folds.mean(scores), folds.seed),
        };

        let idle = self.scores(vec![0.0; folds.len()]).variances();
        let mut rough = vec![(0.0, idle); self.players.len()];
        for (&seat, value) in active.iter().zip(values) {
            let share = folds.mean(&value.scores).max(0.0);
            let variances = self.scores(value.scores).variances().map(|own| own + value.variance);
            for (&player, part) in seats[seat].iter().zip(self.parts(&seats[seat])?) {
                let doubt = if seats[seat].len() > 1 { (share * part).powi(2) } else { 0.0 };
                rough[player] = (share * part, variances.map(|own| own * part * part + doubt));
            }
        }
        let shares =
            self.shared_out(total, &Vec::from_iter(rough.iter().map(|own| own.0)), &uniques);
        let units = self.sample.groups.as_ref().map_or(folds.len(), |groups| groups.len());
        let (reach, count) = (reach(units - 1, level)?, active.len().max(1) as f64);
        let gap = total - rough.iter().map(|own| own.0).sum::<f64>();
        let row = |((share, (before, variances)), [unique, pvalue, _]): (
            (f64, (f64, [f64; 2])),
            Unique,
        )| {
            // The gap may have been shared in any way: a uniform Dirichlet law around these parts.
            let part = if total > 0.0 { share / total } else { 0.0 };
            let doubt =
                (share - before).powi(2) / 4.0 + gap * gap * part * (1.0 - part) / (count + 1.0);
            let [down, up] = variances.map(|own| reach * (own + doubt).sqrt());
            Importance { share, interval: [(share - down).max(0.0), share + up], unique, pvalue }
        };
        Ok(shares.into_iter().zip(rough).zip(uniques).map(row).collect())
    }

    /// The parts in which the players of one seat divide its share: as they tell by themselves.
    fn parts(&self, players: &[usize]) -> Result<Vec<f64>> {
        if players.len() == 1 {
            return Ok(vec![1.0]);
        }
        let alone = |&player: &usize| {
            let x = self.columns(self.sample, |other| other == player);
            let sample = Sample { x, given: Vec::new(), ..self.sample.clone() };
            Ok(information::of_sample(&sample, self.settings)?.information[0] + 1e-9)
        };
        let alone = task::map(players, alone).into_iter().collect::<Result<Vec<f64>>>()?;
        let sum: f64 = alone.iter().sum();
        Ok(alone.iter().map(|own| own / sum).collect())
    }

    /// The game's shares, brought to the `total`. What is lacking goes first to the players whose
    /// unique parts the game missed, and then to all in proportion.
    fn shared_out(&self, total: f64, shares: &[f64], uniques: &[Unique]) -> Vec<f64> {
        let gap = (total - shares.iter().sum::<f64>()).max(0.0);
        let part = (gap / uniques.iter().map(|own| own[2]).sum::<f64>().max(1e-30)).min(1.0);
        let mut shares = Vec::from_iter(shares.iter().zip(uniques).map(|(a, b)| a + part * b[2]));
        if shares.iter().all(|&share| share == 0.0) {
            self.cast.seats.iter().flatten().for_each(|&player| shares[player] = 1.0);
        }
        let sum = shares.iter().sum::<f64>().max(1e-30);
        shares.iter().map(|share| total * share / sum).collect()
    }

    /// For a game that lacks this share of the total.
    fn uniques(&self, lack: f64) -> Result<Vec<Unique>> {
        let Cast { features, owners, seats } = self.cast;
        let left = |told: &Told, known: &BTreeSet<usize>| {
            let known =
                (0..features.len()).filter(|&at| owners[at].is_none() || known.contains(&at));
            let known = Vec::from_iter(known.map(|at| &features[at]));
            Residuals::of_parts(self.sample, self.folds, &self.game.residuals(told), &known)
        };
        let (shared, copied) = (left(&self.full, &self.full.used), self.copied());
        task::expect(self.players.len());
        let of_player = |player: usize| -> Result<Unique> {
            let columns = self.players[player].iter().filter(|&&at| !copied[at]);
            let columns = Vec::from_iter(columns.map(|&at| self.sample.x[at].clone()));
            let test = |left: &Residuals| {
                let each = columns.iter().map(|column| left.test(&Feature::new(column)));
                best_of(columns.len() as f64, each.fold(0.0, f64::max))
            };
            let seat = seats.iter().position(|seat| seat[..] == [player]);
            let own = Vec::from_iter(
                (0..features.len()).filter(|&at| seat.is_some() && owners[at] == seat),
            );
            if columns.is_empty() {
                return Ok([0.0, 1.0, 0.0]);
            }
            let is_blind = lack > 0.5 && seat.is_some();
            if !is_blind && own.iter().all(|at| !self.full.used.contains(at)) {
                return Ok([0.0, test(&shared), 0.0]);
            }
            let without = self.tell(|other| Some(other) != seat);
            let (mut known, mut is_doubtful) = (&self.full.used | &without.used, lack > TOLERANCE);
            for &at in &own {
                let ([by_lines, by_all], used) =
                    self.game.leaves(at, &|other| !own.contains(&other));
                is_doubtful |= by_all < TOLERANCE.max((1.0 - TOLERANCE) * by_lines);
                known.extend(used);
            }
            known.retain(|at| !own.contains(at));
            let pvalue = test(&left(&without, &known));
            let gained =
                self.scores(difference(&self.full.scores, &without.scores)).estimate().clipped();
            let is_set = own.len() > 1 && gained * self.folds.size() > EVIDENCE;
            if !(is_blind || pvalue <= LEVEL && is_doubtful || pvalue > LEVEL && is_set) {
                return Ok([if pvalue <= LEVEL { gained } else { 0.0 }, pvalue, 0.0]);
            }
            let given =
                [self.columns(self.sample, |other| other != player), self.sample.given.clone()];
            let sample = Sample { x: columns, given: given.concat(), ..self.sample.clone() };
            // A memory of its own is let go with the condition, which no other player shares.
            let settings = &Settings { fits: Default::default(), ..self.settings.clone() };
            let unique = information::of_sample(&sample, settings)?.information[0];
            Ok([
                unique,
                independence::pvalue(&sample, Resamples::NONE, settings),
                (unique - gained).max(0.0),
            ])
        };
        let counted = |player| of_player(player).inspect(|_| task::advance(1));
        task::each(self.players.len(), counted).into_iter().collect()
    }

    /// Whether each column is constant, or a copy of another player's or of a given one.
    fn copied(&self) -> Vec<bool> {
        let Sample { x, given, .. } = self.sample;
        let owned = self
            .players
            .iter()
            .enumerate()
            .flat_map(|(own, all)| all.iter().map(move |&at| (at, own)));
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
}
