//! A basis of functions of one column, in which dependence on it can be written.
//!
//! With u a value's mid-rank over n, the functions are its normal score, the square of that, and
//! the cosine basis cos(k pi u), as in Neyman's smooth test. Labels, atoms and gaps have
//! indicators. A column that has kept its values adds those, and their squares. No function depends
//! on how ties are broken.

use std::cmp::Reverse;
use std::f32::consts::PI;
use std::sync::Arc;

use super::linear::{gather, product};
use crate::data::{Column, NormalScores};
use crate::runtime::simd::vectorized;
use crate::runtime::task;

/// Only a column's commonest levels have indicators.
pub const MAX_INDICATORS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    Score,
    Square,
    Value,
    SquaredValue,
    Cosine(usize),
    /// Whether the row is at this level.
    Is(u32),
}

#[derive(Debug, Clone)]
pub struct Basis {
    pub column: Column,
    pub counts: Arc<Vec<u32>>,
    /// For each level, its mean normal score, and u. A gap has those of the median.
    scores: Arc<Vec<f32>>,
    shares: Arc<Vec<f32>>,
    /// Its [`standard_values`], or none.
    values: Vec<f32>,
}

impl Basis {
    /// For a complete column.
    pub fn new(column: &Column) -> Self {
        let counts = column.counts();
        let mut ordered = counts.clone();
        let gap =
            column.gap().map(|level| (level as usize, ordered.remove(level as usize) as usize));
        let present = column.len() - gap.map_or(0, |gap| gap.1);
        let mut scores = NormalScores::new(present).by_level(&ordered);
        let mut shares: Vec<f32> = middles(&ordered).map(|share| share as f32).collect();
        if let Some((level, _)) = gap {
            scores.insert(level, 0.0);
            shares.insert(level, 0.5);
        }
        Self::of_tables(column, counts.into(), [scores, shares].map(Arc::new))
    }

    /// For complete columns of one length. Those without ties share their tables by level.
    pub fn of_columns(columns: &[Column]) -> Vec<Self> {
        let is_untied = |column: &Column| !column.has_ties() && column.gap().is_none();
        let first = columns.iter().find(|column| is_untied(column)).map(Self::new);
        task::map(columns, |column| match first.as_ref().filter(|_| is_untied(column)) {
            Some(Self { counts, scores, shares, .. }) => {
                Self::of_tables(column, Arc::clone(counts), [scores, shares].map(Arc::clone))
            }
            None => Self::new(column),
        })
    }

    fn of_tables(column: &Column, counts: Arc<Vec<u32>>, tables: [Arc<Vec<f32>>; 2]) -> Self {
        let ([scores, shares], values) = (tables, column.values().map(standard_values));
        Self { column: column.clone(), counts, scores, shares, values: values.unwrap_or_default() }
    }

    pub fn has_values(&self) -> bool {
        !self.values.is_empty() && self.bends()
    }

    /// Whether the column has an order that a curve could follow.
    pub fn bends(&self) -> bool {
        !self.column.is_nominal() && self.values() > 2
    }

    /// The terms that say plainly where a row lies: its score and whether it is a gap, or its
    /// label.
    pub fn linear(&self) -> Vec<Term> {
        if self.column.is_nominal() && self.counts.len() > 2 {
            return self.commonest(|_| true);
        }
        let score = (self.values() > 1).then_some(Term::Score);
        score.into_iter().chain(self.column.gap().map(Term::Is)).collect()
    }

    /// The values of the [`Self::linear`] terms.
    pub fn axes(&self) -> Vec<Vec<f32>> {
        self.linear().into_iter().map(|term| self.all(term)).collect()
    }

    /// The cosines with 2 to `most` half-periods, as far as the column has the values for them.
    pub fn cosines(&self, most: usize) -> impl Iterator<Item = Term> + use<> {
        (2..=if self.bends() { most.min(self.values() - 1) } else { 0 }).map(Term::Cosine)
    }

    /// The indicators of the commonest levels that are `wanted`.
    pub fn commonest(&self, wanted: impl Fn(u32) -> bool) -> Vec<Term> {
        let mut levels: Vec<u32> =
            (0..self.counts.len() as u32).filter(|&level| wanted(level)).collect();
        levels.sort_by_key(|&level| Reverse(self.counts[level as usize]));
        levels.into_iter().take(MAX_INDICATORS).map(Term::Is).collect()
    }

    /// u at a level.
    pub fn share(&self, level: u32) -> f32 {
        self.shares[level as usize]
    }

    /// The term's value at each of `rows`.
    pub fn at(&self, term: Term, rows: &[u32]) -> Vec<f32> {
        self.of_rows(term, &gather(self.column.codes(), rows))
    }

    /// The same for several terms, which look up each row once.
    pub fn each_at(&self, terms: impl Iterator<Item = Term>, rows: &[u32]) -> Vec<Vec<f32>> {
        let (codes, mut shares) = (gather(self.column.codes(), rows), None);
        let at = |term| match term {
            Term::Cosine(k) => {
                cosines(shares.get_or_insert_with(|| gather(&self.shares, &codes)).clone(), k)
            }
            _ => self.of_rows(term, &codes),
        };
        terms.map(at).collect()
    }

    /// The term's value at every row.
    pub fn all(&self, term: Term) -> Vec<f32> {
        self.of_rows(term, self.column.codes())
    }

    /// The term's value at each level.
    pub fn by_level(&self, term: Term) -> Vec<f32> {
        self.of_levels(term, &Vec::from_iter(0..self.counts.len() as u32))
    }

    fn of_rows(&self, term: Term, codes: &[u32]) -> Vec<f32> {
        match 2 * self.counts.len() > codes.len() {
            true => self.of_levels(term, codes),
            false => gather(&self.by_level(term), codes),
        }
    }

    fn of_levels(&self, term: Term, levels: &[u32]) -> Vec<f32> {
        let squared = |values: Vec<f32>| product(&values, &values);
        match term {
            Term::Score => gather(&self.scores, levels),
            Term::Square => squared(gather(&self.scores, levels)),
            Term::Value => gather(&self.values, levels),
            Term::SquaredValue => squared(gather(&self.values, levels)),
            Term::Is(wanted) => levels.iter().map(|&level| f32::from(level == wanted)).collect(),
            Term::Cosine(k) => cosines(gather(&self.shares, levels), k),
        }
    }

    /// The number of levels that are no gap.
    fn values(&self) -> usize {
        self.counts.len() - usize::from(self.column.gap().is_some())
    }
}

fn cosines(mut shares: Vec<f32>, k: usize) -> Vec<f32> {
    let (all, k) = (&mut shares[..], k as f32);
    vectorized(
        #[inline(always)]
        move || all.iter_mut().for_each(|share| *share = cos_pi(*share * k)),
    );
    shares
}

/// Ascending values, about their median and in units that make a Gaussian's standard. The NaN of a
/// gap becomes 0, and no wild value lies so far out that its fourth power would overflow.
pub fn standard_values(values: &[f64]) -> Vec<f32> {
    let known = &values[usize::from(values[0].is_nan())..];
    let last = known.len() - 1 - usize::from(known[known.len() - 1].is_nan());
    // Halves, whose differences cannot overflow.
    let [low, middle, high] = [last / 4, last / 2, last - last / 4].map(|at| known[at] / 2.0);
    let standard = |value: &f64| 1.349 * ((value / 2.0 - middle) / (high - low)).clamp(-1e5, 1e5);
    values.iter().map(standard).map(|v| if v.is_nan() { 0.0 } else { v as f32 }).collect()
}

/// The normal scores of `values`, which rise with them.
pub fn normal_scores(values: &[f32]) -> Vec<f32> {
    let column = Column::from_values(values);
    let mut scores = Basis::new(&column).all(Term::Score);
    if column.is_descending() {
        scores.iter_mut().for_each(|score| *score = -*score);
    }
    scores
}

/// The share of the rows that lies below the middle of each bin.
pub fn middles(sizes: &[u32]) -> impl Iterator<Item = f64> {
    let share = sizes.iter().map(|&size| f64::from(size)).sum::<f64>().recip();
    sizes.iter().scan(0.0, move |below, &size| {
        *below += f64::from(size);
        Some((*below - f64::from(size) / 2.0) * share)
    })
}

/// cos(pi t) for t >= 0, by the sine's Taylor series, which the compiler can vectorize.
#[inline(always)]
pub fn cos_pi(t: f32) -> f32 {
    // Adding and taking away 1.5 * 2^23 rounds to a whole number.
    let turns = (t * 0.5 + 12_582_912.0) - 12_582_912.0;
    let x = PI * (0.5 - (t - 2.0 * turns).abs());
    let s = x * x;
    x * (1.0 - s * (1.0 / 6.0 - s * (1.0 / 120.0 - s * (1.0 / 5040.0 - s / 362_880.0))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cosines_are_those_of_the_mid_rank() {
        let basis = Basis::new(&Column::from_numbers("", (0..200).map(f64::from)));
        for k in [1, 2, 7, 40] {
            let exact = |row: usize| (k as f32 * PI * (row as f32 + 0.5) / 200.0).cos();
            let values = basis.all(Term::Cosine(k));
            assert!(
                values.iter().enumerate().all(|(row, value)| (value - exact(row)).abs() < 1e-4)
            );
        }
    }

    #[test]
    fn a_gap_has_an_indicator_and_no_score() {
        let column = Column::from_numbers("", [1.0, 2.0, 3.0, f64::NAN]).gaps_as_value();
        let basis = Basis::new(&column);
        let values: Vec<_> = basis.linear().into_iter().map(|term| basis.all(term)).collect();
        assert_eq!(values, [[-0.674_489_74, 0.0, 0.674_489_74, 0.0], [0.0, 0.0, 0.0, 1.0]]);
    }
}
