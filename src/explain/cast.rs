//! Chooses the players of the Shapley [`Game`]. A player is a column or a set of columns, and a
//! seat is a place in the game, which one player or several may hold.
//!
//! The game has room for few features, so a wide table is first screened by selection. Columns that
//! still don't fit are represented by the model's prediction from them. All the players that are
//! left share the last seat.

use std::collections::BTreeSet;

use super::game::{Game, Told};
use crate::data::{Column, Sample, distinct};
use crate::estimate::scores::Scores;
use crate::explain::select;
use crate::learn::{Feature, Folds, Model, Plan, Residual};

/// A wider table is screened, and only so many columns and players enter the game by themselves.
const MAX_FEATURES: usize = 64;
/// The level of the screen.
const LEVEL: f64 = 0.05;

/// The features of the game.
pub struct Cast {
    pub features: Vec<Feature>,
    /// The seat of each, or `None` if it is given.
    pub owners: Vec<Option<usize>>,
    /// The players in each seat.
    pub seats: Vec<Vec<usize>>,
}

pub struct Study<'a> {
    pub sample: &'a Sample,
    /// The places of each one's columns in x.
    pub players: &'a [Vec<usize>],
    pub folds: &'a Folds,
    pub cast: &'a Cast,
    pub game: Game<'a>,
    /// What all the features tell.
    pub full: Told,
}

impl Cast {
    pub fn new(sample: &Sample, players: &[Vec<usize>], folds: &Folds) -> Self {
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

    pub fn features_of(&self, seat: usize) -> BTreeSet<usize> {
        (0..self.features.len()).filter(|&at| self.owners[at] == Some(seat)).collect()
    }
}

impl Study<'_> {
    /// What the given features and those of some seats tell.
    pub fn tell(&self, is_in: impl Fn(usize) -> bool + Sync) -> Told {
        self.game.tell(&|feature| self.cast.owners[feature].is_none_or(&is_in))
    }

    /// The columns of the seated players that are `wanted`.
    pub fn columns(&self, wanted: impl Fn(usize) -> bool) -> Vec<Column> {
        let players = self.cast.seats.iter().flatten().filter(|&&player| wanted(player));
        players
            .flat_map(|&player| &self.players[player])
            .map(|&at| self.sample.x[at].clone())
            .collect()
    }

    pub fn scores(&self, scores: Vec<f32>) -> Scores {
        let noise = self.folds.design_effect(&scores);
        Scores::new(self.folds.clone(), [scores.clone(), scores], noise, false)
    }
}
