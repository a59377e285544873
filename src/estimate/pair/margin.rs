//! One column, split into its frequent values and a continuous rest. That is done once, and serves
//! every pair that the column is in.

use std::sync::{Arc, OnceLock};

use rand::seq::SliceRandom;

use crate::data::{Column, NormalScores, atom_rule};
use crate::estimate::order::discrete_entropy;
use crate::runtime::batched::{batched, take_places};
use crate::runtime::random::stream;

/// A value seen this often has a cell in the finer margin. A bootstrap draws a row so often with
/// a chance of 1 in 100,000.
const REPEATED: u32 = 8;

/// A complete column, split into cells: one for each atom (a label or a frequent value), and cell
/// 0, which may be empty, for the continuous rest.
///
/// A row's slot is its rank in cell 0, with ties broken at random. Each atom has one slot after
/// those. The common value of a sparse column is the last atom, and its rows are never listed.
#[derive(Debug, Clone)]
pub struct Margin {
    pub column: Column,
    /// The Shannon entropy of the levels, which bounds any information about them.
    pub entropy: f64,
    /// The number of rows in each cell.
    pub sizes: Vec<u32>,
    /// The number of labels seen once, which share a cell.
    pub pooled: f64,
    // Either is made from the other when it is first needed.
    rows: OnceLock<Vec<u32>>,
    slots: OnceLock<Arc<Vec<u32>>>,
    /// `None` for labels, which have no order. Two labels do, up to a mirror.
    pub scores: Option<Scores>,
    /// The same column with a cell for every repeated value, if that takes in many more rows.
    pub finer: Option<Box<Margin>>,
}

/// The normal score of each slot, averaged over ties.
#[derive(Debug, Clone)]
pub struct Scores {
    pub by_slot: Arc<Vec<f32>>,
    /// Their sum over cell 0.
    pub continuous_sum: f64,
    /// The sum of squares that the scores would have without ties.
    pub untied_squares: f64,
    /// The share of it that they have.
    pub share: f64,
    /// Their kurtosis, as far as it exceeds a Gaussian's.
    pub kurtosis: f64,
}

impl Margin {
    /// `normal` are the scores for the column's length.
    pub fn new(column: Column, normal: &NormalScores, seed: u64) -> Self {
        let n = column.len();
        if !column.has_ties() {
            let scores = Scores {
                by_slot: Arc::clone(&normal.by_rank),
                continuous_sum: 0.0,
                untied_squares: n as f64 * normal.variance,
                share: 1.0,
                kurtosis: 0.0,
            };
            return Self {
                entropy: (n as f64).ln(),
                sizes: vec![n as u32],
                pooled: 0.0,
                rows: OnceLock::new(),
                slots: column.ranks(seed, 0).into(),
                scores: Some(scores),
                finer: None,
                column,
            };
        }
        let levels = Levels::new(column, normal);
        let is_atom = atom_rule(&levels.counts, n, levels.column.is_nominal());
        let repeated = levels.counts.iter().filter(|&&count| count >= REPEATED && !is_atom(count));
        let finer = (repeated.sum::<u32>() as usize > n / 4)
            .then(|| Box::new(levels.margin(|count| count >= REPEATED, seed)));
        Self { finer, ..levels.margin(is_atom, seed) }
    }

    pub fn has_atoms(&self) -> bool {
        self.sizes.len() > 1
    }

    /// The number of rows in cell 0.
    pub fn continuous(&self) -> u32 {
        self.sizes[0]
    }

    /// The cell whose rows are not listed.
    pub fn unlisted(&self) -> Option<usize> {
        self.column.sparse().map(|_| self.sizes.len() - 1)
    }

    /// The cell of a slot.
    #[inline]
    pub fn cell(&self) -> impl Fn(u32) -> u32 + use<> {
        let continuous = self.continuous();
        move |slot| (slot + 1).saturating_sub(continuous)
    }

    /// The listed rows, in the order of their slots.
    pub fn rows(&self) -> &[u32] {
        self.rows.get_or_init(|| inverse(self.slots()))
    }

    /// Each row's slot.
    pub fn slots(&self) -> &[u32] {
        self.slots.get_or_init(|| {
            let atoms = self.continuous()..self.continuous() + self.sizes.len() as u32 - 1;
            let mut slots = vec![atoms.end - 1; self.column.len()];
            let mut cells = self.split(self.rows());
            batched(cells.next().unwrap_or_default(), |rank, row| {
                slots[row as usize] = rank as u32
            });
            for (rows, slot) in cells.zip(atoms) {
                batched(rows, |_, row| slots[row as usize] = slot);
            }
            Arc::new(slots)
        })
    }

    /// Splits values that go with the listed [`Self::rows`] into their cells.
    pub fn split<'a, T>(&'a self, mut values: &'a [T]) -> impl Iterator<Item = &'a [T]> {
        self.sizes.iter().map_while(move |&size| values.split_off(..size as usize))
    }
}

/// Where each number stands in a permutation.
pub(super) fn inverse(permutation: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    batched(permutation, |at, number| inverse[number as usize] = at as u32);
    inverse
}

/// What all the margins of a column with ties share.
struct Levels {
    column: Column,
    counts: Vec<u32>,
    scores: Vec<f32>,
    untied_squares: f64,
}

impl Levels {
    fn new(column: Column, normal: &NormalScores) -> Self {
        let (counts, untied_squares) = (column.counts(), column.len() as f64 * normal.variance);
        Self { scores: normal.by_level(&counts), counts, untied_squares, column }
    }

    fn margin(&self, is_atom: impl Fn(u32) -> bool, seed: u64) -> Margin {
        let Self { column, counts, .. } = self;
        let sparse = column.sparse();
        let common = sparse.map(|sparse| sparse.common as usize);
        let (mut atoms, rest): (Vec<usize>, Vec<usize>) = (0..counts.len())
            .filter(|&level| Some(level) != common)
            .partition(|&level| is_atom(counts[level]));
        atoms.extend(common);

        let (mut next, mut start) = (vec![0; counts.len()], 0);
        for &level in rest.iter().chain(&atoms) {
            next[level] = start;
            start += counts[level];
        }
        let mut places = sparse.map_or_else(|| column.codes(), |sparse| &sparse.codes).to_vec();
        take_places(&mut places, &mut next);
        let mut rows = inverse(&places);
        if let Some(sparse) = sparse {
            rows.iter_mut().for_each(|row| *row = sparse.rows[*row as usize]);
        }
        let mut rng = stream(&[seed, column.key()]);
        for &level in rest.iter().filter(|&&level| counts[level] > 1) {
            rows[(next[level] - counts[level]) as usize..next[level] as usize].shuffle(&mut rng);
        }

        let continuous = rest.iter().map(|&level| counts[level]).sum();
        Margin {
            column: column.clone(),
            entropy: discrete_entropy(counts, 0.0),
            sizes: [continuous]
                .into_iter()
                .chain(atoms.iter().map(|&level| counts[level]))
                .collect(),
            pooled: column.pooled().map_or(0.0, |level| counts[level as usize].into()),
            rows: rows.into(),
            slots: OnceLock::new(),
            scores: (!column.is_nominal() || counts.len() == 2).then(|| self.scores(&rest, &atoms)),
            finer: None,
        }
    }

    /// For the levels of cell 0, and those of the other cells.
    fn scores(&self, rest: &[usize], atoms: &[usize]) -> Scores {
        let term = |level: usize, power: i32| {
            f64::from(self.counts[level]) * f64::from(self.scores[level]).powi(power)
        };
        let [squares, fourths] =
            [2, 4].map(|power| (0..self.counts.len()).map(|level| term(level, power)).sum::<f64>());
        let mut by_slot = Vec::new();
        for &level in rest {
            by_slot.resize(by_slot.len() + self.counts[level] as usize, self.scores[level]);
        }
        by_slot.extend(atoms.iter().map(|&level| self.scores[level]));
        Scores {
            by_slot: Arc::new(by_slot),
            continuous_sum: rest.iter().map(|&level| term(level, 1)).sum(),
            untied_squares: self.untied_squares,
            share: squares / self.untied_squares,
            kurtosis: (self.column.len() as f64 * fourths / (squares * squares) - 3.0).max(0.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frequent_values_become_cells_and_the_rest_keep_their_order() {
        let value = |row: i32| if row % 2 == 1 { 31.0 } else { f64::from(row) };
        let column = Column::from_numbers("x", (0..100).map(value));
        let margin = Margin::new(column, &NormalScores::new(100), 0);
        assert_eq!(margin.sizes, [50, 50]);
        for (row, &slot) in margin.slots().iter().enumerate() {
            assert_eq!(margin.cell()(slot), row as u32 % 2);
            assert!(row % 2 == 1 || slot as usize == row / 2);
        }
    }
}
