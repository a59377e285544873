//! A column as an input of the model: its basis functions for regressions, and its bins for trees.
//! They are made once, and serve every fit.

use crate::data::{Column, clumps};
use crate::runtime::task;
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{add_scaled, gather, standardized};

/// A value with one part in so many of the rows may break a curve, as a zero often does.
const ATOM_PART: usize = 20;
/// The fewest rows in a bin of a long column.
const ROWS_A_BIN: usize = 8;
/// The rows of more columns than this hardly ever repeat.
const MAX_JOINED: usize = 32;
/// A cap on the effort of a test.
const MAX_MODIFIERS: usize = 48;
/// The regression finds the squares of fewer columns one by one.
const FEWEST_SWELLING: usize = 3;

#[derive(Debug, Clone)]
pub struct Feature {
    pub basis: Basis,
    pub bins: Bins,
    /// The terms that say where a row lies, and those that follow a curve or an atom.
    pub linear: Vec<Term>,
    pub atoms: Vec<Term>,
}

/// A small number for each row: its quantile's, or its label's. Bin 0 holds the gaps or the rare
/// labels.
#[derive(Debug, Clone)]
pub struct Bins {
    pub by_row: Vec<u8>,
    pub count: usize,
    pub nominal: bool,
}

impl Feature {
    /// For a complete column that is not constant.
    pub fn new(column: &Column) -> Self {
        Self::of_basis(Basis::new(column))
    }

    fn of_basis(basis: Basis) -> Self {
        let column = &basis.column;
        let is_atom =
            |level: u32| ATOM_PART * basis.counts[level as usize] as usize >= column.len();
        let atoms = match basis.bends() && column.has_ties() {
            true => basis.commonest(|level| is_atom(level) && Some(level) != column.gap()),
            false => Vec::new(),
        };
        Self { bins: Bins::new(&basis), linear: basis.linear(), atoms, basis }
    }

    /// For a number that was computed for each row, or NaN.
    pub fn of_values(values: &[f32]) -> Self {
        Self::new(&Column::measured(values).gaps_as_value())
    }

    pub fn of_columns(columns: &[Column]) -> Vec<Self> {
        task::map_owned(Basis::of_columns(columns), Self::of_basis)
    }

    /// The features of a set: one for each column, and then those that are made of them. Clumps of
    /// values that nearly tie are labels, and so are its distinct rows, if most of them repeat. The sum
    /// of its squared normal scores is a radius, which tells how far its columns have swollen together.
    pub fn of_set(columns: &[Column]) -> Vec<Self> {
        let mut features = Self::of_columns(columns);
        features.extend(task::map(columns, clumps).iter().flatten().map(Self::new));
        if (2..=MAX_JOINED).contains(&columns.len()) && columns.iter().all(Column::has_ties) {
            let cells = Column::joint(columns);
            let is_filled = 4 * cells.levels() <= cells.len();
            features.extend(is_filled.then(|| Self::new(&cells.as_labels())));
        }
        let numbers = features.iter().filter(|f| f.basis.bends() && f.column().sparse().is_none());
        if numbers.clone().count() >= FEWEST_SWELLING {
            let mut squares = vec![0.0; columns[0].len()];
            numbers.for_each(|f| add_scaled(&mut squares, 1.0, &f.basis.all(Term::Square)));
            features.push(Self::of_values(&squares));
        }
        features
    }

    /// Standardized functions of some features, along which a link may change: each one's trend, and
    /// its cosines up to this one.
    pub fn modifiers(features: &[Self], most: usize) -> Vec<Vec<f32>> {
        let trends = features.iter().flat_map(|own| own.factors().map(move |term| (own, term)));
        let bends =
            features.iter().flat_map(|own| own.basis.cosines(most).map(move |term| (own, term)));
        let terms = trends.chain(bends).take(MAX_MODIFIERS);
        terms.map(|(own, term)| standardized(own.basis.all(term))).collect()
    }

    /// Its terms in products. They are bounded, or a few rows would decide every product.
    pub fn factors(&self) -> impl Iterator<Item = Term> + Clone {
        let bends = self.basis.bends();
        self.linear
            .iter()
            .map(move |&t| if t == Term::Score && bends { Term::Cosine(1) } else { t })
    }

    /// The linear terms, with the values in place of their normal scores if it has them.
    pub fn straight(&self) -> impl Iterator<Item = Term> {
        let has_values = self.basis.has_values();
        self.linear
            .iter()
            .map(move |&t| if t == Term::Score && has_values { Term::Value } else { t })
    }

    pub fn column(&self) -> &Column {
        &self.basis.column
    }
}

impl Bins {
    fn new(basis: &Basis) -> Self {
        let (column, most) = (&basis.column, Self::most(basis.column.len()));
        let mut by_level = vec![0u8; column.levels()];
        let mut count = 1;
        if column.is_nominal() {
            let mut levels: Vec<usize> = (0..column.levels()).collect();
            levels.sort_by_key(|&level| std::cmp::Reverse(basis.counts[level]));
            for level in levels.into_iter().take(u8::MAX.into()) {
                by_level[level] = count as u8;
                count += 1;
            }
        } else {
            let mut last = None;
            for level in (0..column.levels() as u32).filter(|&level| Some(level) != column.gap()) {
                let quantile = (basis.share(level) * most as f32) as u32;
                let bin = Some(if column.levels() <= most {
                    level
                } else {
                    quantile.min(most as u32 - 1)
                });
                count += usize::from(std::mem::replace(&mut last, bin) != bin);
                by_level[level as usize] = (count - 1) as u8;
            }
        }
        Self { by_row: gather(&by_level, column.codes()), count, nominal: column.is_nominal() }
    }

    /// Bins of equal width over the range of `values`.
    pub fn of_values(values: &[f32]) -> Self {
        let (low, high) =
            values.iter().fold((f32::MAX, f32::MIN), |(l, h), &v| (l.min(v), h.max(v)));
        let most = Self::most(values.len());
        let scale = (most - 1) as f32 / (high - low).max(1e-20);
        let by_row = values.iter().map(|value| ((value - low) * scale + 1.0) as u8).collect();
        Self { by_row, count: most + 1, nominal: false }
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        Self { by_row: gather(&self.by_row, rows), ..*self }
    }

    /// As many as a byte holds, while each has [`ROWS_A_BIN`].
    fn most(n: usize) -> usize {
        (n / ROWS_A_BIN).clamp(16, 255)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_fall_into_equal_bins_in_order_and_gaps_into_the_first() {
        let values: Vec<f32> =
            (0..4000).map(|row| if row < 3825 { row as f32 } else { f32::NAN }).collect();
        let bins = Feature::of_values(&values).bins;
        let (known, gaps) = bins.by_row.split_at(3825);
        assert!(known.iter().enumerate().all(|(row, &bin)| usize::from(bin) == 1 + row / 15));
        assert!(bins.count == 256 && gaps.iter().all(|&bin| bin == 0));
    }
}
