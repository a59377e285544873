//! How the rows of two margins fall into each other's cells: a contingency table, and for each
//! continuous part its ranks within each cell of the other column.
//!
//! The work is in the listed rows alone, so a sparse column costs only its entries.

use super::margin::{Margin, Scores, inverse};
use crate::estimate::gaussian::Chance;
use crate::estimate::{Order, spacings};
use crate::runtime::batched::{batched, take_places};
use crate::stats::contingency::Cell;
use crate::stats::linear::{gather, pair_dot};

pub struct Joint<'a> {
    pub margins: [&'a Margin; 2],
    /// y's slot for each listed row of x, which are first those of its continuous part, by rank.
    pub partners: Vec<u32>,
    /// The occupied cells in which both columns are at an atom.
    pub atoms: Vec<Cell>,
    pub lines: [Lines; 2],
}

/// The ranks in one column's continuous part, grouped by the other column's cell.
pub struct Lines {
    ranks: Vec<u32>,
    starts: Vec<u32>,
    pub total: u32,
    /// A cell for which the ranks that are not in it stand here.
    unlisted: Option<usize>,
}

impl Lines {
    /// From the other column's slot at each rank.
    fn new(partners: &[u32], other: &Margin) -> Self {
        let total = partners.len() as u32;
        if !other.has_atoms() {
            return Self {
                ranks: (0..total).collect(),
                starts: vec![0, total],
                total,
                unlisted: None,
            };
        }
        let mut places: Vec<u32> = partners.iter().copied().map(other.cell()).collect();
        let mut starts = vec![0; other.sizes.len() + 2];
        batched(&places, |_, cell| starts[cell as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        take_places(&mut places, &mut starts[1..]);
        starts.pop();
        Self { ranks: inverse(&places), starts, total, unlisted: None }
    }

    /// From the own slot at each listed row of a sparse column.
    fn beside_sparse(slots: &[u32], total: u32, sparse: &Margin) -> Self {
        let (mut ranks, mut starts) = (Vec::new(), vec![0]);
        for slots in sparse.split(slots).chain([slots]) {
            let start = ranks.len();
            ranks.extend(slots.iter().filter(|&&slot| slot < total));
            ranks[start..].sort_unstable();
            starts.push(ranks.len() as u32);
        }
        Self { ranks, starts, total, unlisted: sparse.unlisted() }
    }

    pub fn listed(&self, cell: usize) -> &[u32] {
        &self.ranks[self.starts[cell] as usize..self.starts[cell + 1] as usize]
    }

    pub fn count(&self, cell: usize) -> u32 {
        let listed = self.starts[cell + 1] - self.starts[cell];
        if self.unlisted == Some(cell) { self.total - listed } else { listed }
    }

    /// The other column's cells that hold any of these ranks.
    pub fn occupied(&self) -> impl Iterator<Item = usize> {
        (0..self.starts.len() - 1).filter(|&cell| self.count(cell) > 0)
    }

    /// [`spacings::log_mean`] of a cell.
    pub fn log_mean(&self, cell: usize, order: &Order) -> f64 {
        let read = if self.unlisted == Some(cell) {
            spacings::log_mean_without
        } else {
            spacings::log_mean
        };
        read(self.listed(cell), self.total, order)
    }

    fn score_sum(&self, cell: usize, scores: &Scores) -> f64 {
        let score = |&rank: &u32| f64::from(scores.by_slot[rank as usize]);
        let listed: f64 = self.listed(cell).iter().map(score).sum();
        if self.unlisted == Some(cell) { scores.continuous_sum - listed } else { listed }
    }
}

impl<'a> Joint<'a> {
    /// If just one of the columns is sparse, that is x.
    pub fn new(x: &'a Margin, y: &'a Margin) -> Self {
        let partners = gather(y.slots(), x.rows());
        let along_y = match (x.unlisted(), y.continuous()) {
            (Some(_), total) => Lines::beside_sparse(&partners, total, x),
            (None, 0) => Lines::new(&[], x),
            (None, total) => Lines::new(&gather(x.slots(), &y.rows()[..total as usize]), x),
        };
        let lines = [Lines::new(&partners[..x.continuous() as usize], y), along_y];
        let mut atoms = if y.has_atoms() { tally(x, y, &partners) } else { Vec::new() };
        if let Some(a) = x.unlisted() {
            let mut left = y.sizes.clone();
            atoms.iter().for_each(|&(_, b, count)| left[b as usize] -= count);
            let cell = |b: usize| (a as u32, b as u32, left[b] - lines[0].count(b));
            atoms.extend((1..left.len()).map(cell).filter(|cell| cell.2 > 0));
        }
        Self { margins: [x, y], partners, atoms, lines }
    }

    /// The occupied cells in which a column is continuous.
    pub fn mixed(&self) -> impl Iterator<Item = (usize, usize, u32)> {
        let [x, y] = &self.lines;
        let along_y = y.occupied().filter(|&a| a > 0).map(|a| (a, 0, y.count(a)));
        x.occupied().map(|b| (0, b, x.count(b))).chain(along_y)
    }

    /// The highest lower bound on information that normal scores give: by their correlation, or by
    /// one column's mean score in each cell of the other.
    pub fn gaussian_floor(&self) -> f64 {
        let [x, y] = self.margins;
        let sums = [0, 1].map(|side| self.score_sums(side));
        let by_means = |side: usize| {
            let (own, other) = (self.margins[side], self.margins[1 - side].scores.as_ref()?);
            Some(means_floor(own, other, &sums[side]))
        };
        let by_trend = x.scores.as_ref().zip(y.scores.as_ref()).map(|(own, other)| {
            let (ranks, atoms) = own.by_slot.split_at(x.continuous() as usize);
            let at_atoms: f64 =
                atoms.iter().zip(&sums[0][1..]).map(|(&a, b)| f64::from(a) * b).sum();
            let product =
                at_atoms + pair_dot(ranks, &gather(&other.by_slot, &self.partners[..ranks.len()]));
            let chance = Chance::new(x.column.len(), [1]).scaled(own.share * other.share);
            explained((product / own.untied_squares).powi(2), chance)
        });
        [by_trend, by_means(0), by_means(1)].into_iter().flatten().fold(0.0, f64::max)
    }

    /// For each cell of one side, the sum of the other's scores, if it has any.
    fn score_sums(&self, side: usize) -> Vec<f64> {
        let (own, other) = (self.margins[side], self.margins[1 - side]);
        let Some(scores) = &other.scores else { return Vec::new() };
        let along = |cell: usize| self.lines[1 - side].score_sum(cell, scores);
        let mut sums: Vec<f64> = (0..own.sizes.len()).map(along).collect();
        let of_atom =
            |cell: usize| f64::from(scores.by_slot[other.continuous() as usize + cell - 1]);
        for cell in 1..other.sizes.len() {
            sums[0] += f64::from(self.lines[side].count(cell)) * of_atom(cell);
        }
        for &(a, b, count) in &self.atoms {
            let (own, other) = if side == 0 { (a, b) } else { (b, a) };
            sums[own as usize] += f64::from(count) * of_atom(other as usize);
        }
        sums
    }
}

/// [`Joint::atoms`] among the listed rows of x, in time that is linear in those.
fn tally(x: &Margin, y: &Margin, partners: &[u32]) -> Vec<Cell> {
    let (cell, width) = (y.cell(), y.sizes.len());
    let (mut counts, mut kept) = (vec![0; width], 0);
    let mut cells = vec![(0, 0, 0); partners.len().min(x.sizes.len().saturating_mul(width)) + 1];
    for (slots, a) in x.split(partners).zip(0..).skip(1) {
        batched(slots, |_, slot| counts[cell(slot) as usize] += 1);
        counts[0] = 0;
        // Whether a cell is occupied is a coin toss, so this does not branch on it.
        let mut keep = |b: u32| {
            cells[kept] = (a, b, std::mem::take(&mut counts[b as usize]));
            kept += usize::from(cells[kept].2 > 0);
        };
        if width <= slots.len() {
            (1..width as u32).for_each(keep);
        } else {
            batched(slots, |_, slot| keep(cell(slot)));
        }
    }
    cells.truncate(kept);
    cells
}

/// A one-way analysis of variance of the `other` column's scores, from their `sums` in each cell.
fn means_floor(own: &Margin, other: &Scores, sums: &[f64]) -> f64 {
    let filled = || own.sizes.iter().zip(sums).filter(|cell| *cell.0 > 0);
    let (n, cells) = (own.column.len(), filled().count());
    if cells < 2 || cells + 2 > n {
        return 0.0;
    }
    let between: f64 = filled().map(|(&size, sum)| sum * sum / f64::from(size)).sum();
    // A small cell's mean keeps the long tail of a score that is mostly tied.
    let smallness: f64 = filled().map(|(&size, _)| f64::from(size).recip()).sum();
    let mut chance = Chance::new(n, [cells - 1]);
    chance.variance += other.kurtosis * smallness / (2.0 * n as f64).powi(2);
    explained(between / other.untied_squares, chance.scaled(other.share))
}

/// The information in explaining this share of a normal score's variance, beyond chance.
fn explained(share: f64, chance: Chance) -> f64 {
    chance.discount(-(1.0 - share).max(1e-12).ln() / 2.0)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::data::{Column, NormalScores};
    use crate::runtime::random::shuffled;

    #[test]
    fn cells_lines_and_scores_match_a_pass_over_all_rows() {
        let shapes: [fn(u32) -> u32; 5] =
            [|v| v, |v| v % 7, |v| v.max(900), |v| v.min(70), |v| v.min(90) / 30];
        let normal = NormalScores::new(2000);
        let margin = |shape: fn(u32) -> u32, seed: u64| {
            let keys = shuffled(2000, &[seed]).into_iter().map(|value| shape(value).into());
            Margin::new(Column::new("", keys.collect(), false), &normal, 0)
        };
        for (x, y) in shapes.iter().flat_map(|&a| shapes.map(|b| (margin(a, 1), margin(b, 2)))) {
            let (joint, mut cells) = (Joint::new(&x, &y), BTreeMap::new());
            let (mut sums, mut lines) = (vec![0.0; x.sizes.len()], vec![Vec::new(); x.sizes.len()]);
            for (&own, &other) in x.slots().iter().zip(y.slots()) {
                let (a, b) = (x.cell()(own) as usize, y.cell()(other) as usize);
                *cells.entry((a, b)).or_insert(0) += 1;
                sums[a] += f64::from(y.scores.as_ref().unwrap().by_slot[other as usize]);
                lines[a].extend((b == 0).then_some(other));
            }
            let atoms = joint.atoms.iter().map(|&(a, b, count)| (a as usize, b as usize, count));
            let found = atoms.chain(joint.mixed()).map(|(a, b, count)| ((a, b), count));
            assert_eq!(found.collect::<BTreeMap<_, _>>(), cells);
            assert!(joint.score_sums(0).iter().zip(sums).all(|(a, b)| (a - b).abs() < 1e-6));
            for (a, order) in joint.lines[1].occupied().map(|a| (a, Order::new(0.5))) {
                lines[a].sort_unstable();
                let listed = spacings::log_mean(&lines[a], y.continuous(), &order);
                assert!((joint.lines[1].log_mean(a, &order) - listed).abs() < 1e-9);
            }
        }
    }
}
