//! Expands one side of a test, a column or a set, in orthonormal functions, as Neyman's smooth test
//! does. They come in grades: monotone functions (trends), U-shaped ones (bends), faster cosines,
//! and the trends times functions of the condition.

use std::ops::Range;

use super::blocks::Blocks;
use crate::data::{Column, Partition};
use crate::learn::Residual;
use crate::runtime::task;
use crate::stats::basis::{Basis, MAX_INDICATORS};
use crate::stats::linear::{add_scaled, dot, gather, mean, product};
use crate::stats::span::{AT_ONCE, Span};

pub const COSINES: usize = 8;
/// The most functions of each grade. Any more are added to the first ones.
const WIDTHS: [usize; GRADES] = [64, 40, 24, 72];
pub const GRADES: usize = 4;
/// Products of two columns are functions among this many columns at most.
const MAX_FACTORS: usize = 8;
const COARSE_CELLS: usize = 12;
/// So many of a side's trends are multiplied by functions of the condition.
const MAX_MODIFIED: usize = 3;
/// Residuals with this sum of squares hold less than one row's worth.
const LEAST_SQUARE: f64 = 0.5;

/// Functions of the rows, by grade.
#[derive(Debug, Clone, Default)]
pub struct Functions {
    by_grade: [Vec<Vec<f32>>; GRADES],
    offered: [usize; GRADES],
    modifiers: Vec<Vec<f32>>,
}

#[derive(Debug, Clone, Default)]
pub struct Expansion {
    /// Listed by place: uncorrelated, and with variance 1.
    pub functions: Vec<Vec<f32>>,
    /// The share of each one's variance that the blocks and the functions before it had left.
    pub novelties: Vec<f64>,
    /// The number of functions up to each grade.
    pub grades: [usize; GRADES],
    /// The cell of each place, in a coarse and a fine partition. Empty if they are of no use.
    pub cells: Vec<Vec<u32>>,
}

impl Functions {
    /// For complete columns that are not constant.
    pub fn of_columns(columns: &[Column]) -> Self {
        let mut functions = Self::default();
        columns.iter().for_each(|column| functions.add_basis(&Basis::new(column), COSINES));
        if columns.len() <= MAX_FACTORS {
            let first = |column: &Column| {
                let basis = Basis::new(column);
                basis.all(basis.linear()[0])
            };
            functions.add_products(&columns.iter().map(first).collect::<Vec<_>>());
        }
        functions
    }

    /// For the model's residuals, with cosines up to this one.
    pub fn of_residuals<'a>(parts: impl Iterator<Item = &'a Residual>, cosines: usize) -> Self {
        let (mut functions, mut trends) = (Self::default(), Vec::new());
        for part in parts {
            let trend = part.trend();
            // A condition that fixes a column leaves residuals that say nothing.
            if dot(&trend, &trend) > LEAST_SQUARE {
                trends.extend(part.has_noise.then(|| trend.clone()));
                functions.add(0, trend);
                for (at, values) in part.bends(cosines).into_iter().enumerate() {
                    functions.add(1 + usize::from(at > 0), values);
                }
            }
        }
        functions.add_products(&trends);
        functions
    }

    /// The same, with the first functions of so many `grades` times each of the `modifiers`, for a
    /// link whose sign turns.
    pub fn modified(mut self, modifiers: &[Vec<f32>], grades: usize) -> Self {
        let firsts = self.by_grade[..grades].iter().flatten().take(MAX_MODIFIED);
        let pairs = firsts.flat_map(|own| modifiers.iter().map(move |other| (own, other)));
        self.by_grade[3] =
            task::map_owned(pairs.take(WIDTHS[3]), |(own, other)| product(own, other));
        self.modifiers = modifiers.to_vec();
        self
    }

    /// The same, where the blocks know the modifiers already.
    pub fn of_known_modifiers(self) -> Self {
        Self { modifiers: Vec::new(), ..self }
    }

    pub fn add(&mut self, grade: usize, values: Vec<f32>) {
        match self.by_grade[grade].get_mut(self.offered[grade] % WIDTHS[grade]) {
            Some(earlier) => add_scaled(earlier, 1.0, &values),
            None => self.by_grade[grade].push(values),
        }
        self.offered[grade] += 1;
    }

    /// Adds a column's functions, with cosines up to this one.
    pub fn add_basis(&mut self, basis: &Basis, cosines: usize) {
        let mut trends = basis.linear();
        if basis.column.is_nominal() && (3..=MAX_INDICATORS).contains(&basis.counts.len()) {
            trends.remove(0);
        }
        let bends =
            basis.cosines(cosines).zip(0..).map(|(term, at)| (term, 1 + usize::from(at > 0)));
        for (term, grade) in trends.into_iter().map(|term| (term, 0)).chain(bends) {
            self.add(grade, basis.all(term));
        }
    }

    pub fn add_products(&mut self, trends: &[Vec<f32>]) {
        for (at, first) in trends.iter().enumerate().filter(|_| trends.len() <= MAX_FACTORS) {
            trends[..at].iter().for_each(|second| self.add(1, product(first, second)));
        }
    }

    /// Centres the functions within `blocks`, and makes them orthogonal to what is known there and to
    /// each other. Those that have nothing new are left out.
    pub fn expand(self, blocks: &Blocks) -> Expansion {
        let (mut own, mut expansion) = (Span::default(), Expansion::default());
        let mut add = |functions: Vec<Vec<f32>>| {
            let (mut functions, mut novelties) = (functions.into_iter(), Vec::new());
            while functions.len() > 0 {
                let next = Vec::from_iter(functions.by_ref().take(AT_ONCE));
                let centred = task::map(&next, |values| {
                    let whole = dot(values, values) - values.len() as f64 * mean(values).powi(2);
                    (blocks.centred(values), whole.max(1e-30))
                });
                let (centred, wholes): (_, Vec<f64>) = centred.into_iter().unzip();
                let lefts = own.extend_by_all(&blocks.known, centred).into_iter().zip(wholes);
                novelties.extend(lefts.filter_map(|(left, whole)| Some((left? / whole).min(1.0))));
            }
            novelties
        };
        let [trends, squares, bends, products] = self.by_grade;
        let plain = [trends, squares, bends].map(&mut add);
        // A product must not stand in for its modifier, as it does if the two seldom meet.
        let modifiers = add(self.modifiers).len();
        for (grade, novelties) in plain.into_iter().chain([add(products)]).enumerate() {
            expansion.novelties.extend(novelties);
            expansion.grades[grade] = expansion.novelties.len();
        }
        own.axes.drain(expansion.grades[2]..expansion.grades[2] + modifiers);
        expansion.functions = own.axes;
        if let Some(factors) = blocks.restoring() {
            expansion.functions.iter_mut().for_each(|own| *own = product(own, &factors));
        }
        expansion
    }
}

impl Expansion {
    /// For columns that need no adjustment but centring, with cells.
    pub fn plain(columns: &[Column], blocks: &Blocks, modifiers: &[Vec<f32>]) -> Self {
        let (n, rows) = (blocks.len(), &blocks.partition.rows);
        let axes: Vec<_> =
            columns.iter().flat_map(|column| Basis::new(column).axes()).take(WIDTHS[0]).collect();
        // Labels that have no indicators are cells by themselves.
        let many: Vec<_> = columns
            .iter()
            .filter(|c| c.is_nominal() && c.levels() > MAX_INDICATORS)
            .cloned()
            .collect();
        let labels = if many.is_empty() {
            Partition::whole(n)
        } else {
            Partition::by_level(&Column::joint(&many))
        };
        let cells = [
            Partition::whole(n).split(&axes, n.div_ceil(COARSE_CELLS)),
            labels.split(&axes, n.isqrt()),
        ];
        let cells = cells.iter().map(|cells| gather(&cells.numbers(), rows)).collect();
        Self { cells, ..Functions::of_columns(columns).modified(modifiers, 1).expand(blocks) }
    }

    /// The functions of a grade.
    pub fn range(&self, grade: usize) -> Range<usize> {
        grade.checked_sub(1).map_or(0, |lower| self.grades[lower])..self.grades[grade]
    }

    pub fn count(&self, grade: usize) -> usize {
        self.range(grade).len()
    }

    /// Each function's index and grade.
    pub fn graded(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..GRADES).flat_map(|grade| self.range(grade).map(move |at| (at, grade)))
    }

    pub fn varies(&self) -> bool {
        !self.functions.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn the_functions_are_orthonormal_and_centred_in_each_block() {
        let blocks = Partition::folds(200, None, 4, 0);
        let rows = Blocks::new(blocks.clone(), None, None);
        let functions = Expansion::plain(&Factors::new(200, 2).columns(), &rows, &[]).functions;
        assert_eq!(functions.len(), 2 * COSINES + 1);
        for (at, own) in functions.iter().enumerate() {
            assert!(blocks.spans.iter().all(|span| mean(&own[span.clone()]).abs() < 1e-4));
            let error = |other: usize| dot(own, &functions[other]) / 200.0 - f64::from(other == at);
            assert!((0..=at).all(|other| error(other).abs() < 1e-3));
        }
    }
}
