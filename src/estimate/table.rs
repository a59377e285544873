//! All the pairs of a table, or each of its columns against a target.

use rayon::prelude::*;

use super::information::{self, Measure};
use super::pair::Margin;
use super::{Settings, weights};
use crate::data::{
    Column, Copies, Counts, NanPolicy, NormalScores, Question, Sample, distinct, select, unequal,
};
use crate::runtime::error::{Limit, Result, try_vec};
use crate::runtime::task;

/// Each column of `left` against each of `right`, or against each other one of `left`.
#[derive(Debug, Clone, Default)]
pub struct Table {
    pub left: Vec<Column>,
    pub right: Option<Vec<Column>>,
    pub given: Vec<Column>,
    pub groups: Option<Column>,
    /// Sampling weights, all above 0.
    pub weights: Option<Vec<f32>>,
    /// `None` until copies of whole rows have been looked for. It is empty if there are none.
    pub copies: Option<Counts>,
}

/// One pair of a [`Table`], with its estimate.
pub struct Cell<'a> {
    pub at: [usize; 2],
    pub measure: Measure,
    /// `None` if the pair is just its two columns as they stand in the table, or has no estimate.
    pub sample: Option<&'a Sample>,
}

impl Table {
    /// The table with one of each set of copied rows. If `left` holds `features` of a target, their
    /// gaps are values by default.
    pub fn prepared(mut self, features: bool, settings: &Settings) -> Result<Self> {
        information::check(&self.whole(), false, settings)?;
        settings.check_k(self.left[0].len())?;
        let policy = settings.nan_policy;
        let as_values =
            |columns: &mut Vec<Column>| columns.par_iter_mut().for_each(|c| *c = policy.feature(c));
        if features || policy == NanPolicy::Value {
            as_values(&mut self.left);
        }
        if policy == NanPolicy::Value {
            self.right.iter_mut().chain([&mut self.given]).for_each(as_values);
        }
        if self.copies.is_some() {
            return Ok(self);
        }
        Ok(match without_copies(&self.all(), settings.seed) {
            Some((found, copies)) => Self {
                weights: self.weights.as_ref().and_then(|all| unequal(found.means(all))),
                copies: Some(copies),
                ..self.select(&found.rows)
            },
            None => self,
        })
    }

    fn all(&self) -> Vec<Column> {
        [
            &self.left[..],
            self.right.as_deref().unwrap_or_default(),
            &self.given,
            self.groups.as_slice(),
        ]
        .concat()
    }

    /// The columns on these rows, with nothing that weights them.
    fn select(&self, rows: &[u32]) -> Self {
        Self {
            left: select(&self.left, rows),
            right: self.right.as_ref().map(|right| select(right, rows)),
            given: select(&self.given, rows),
            groups: self.groups.as_ref().map(|groups| groups.select(rows)),
            ..Self::default()
        }
    }

    /// The numbers of rows and columns of the result.
    pub fn shape(&self) -> [usize; 2] {
        [self.left.len(), self.right().len()]
    }

    pub fn right(&self) -> &[Column] {
        self.right.as_ref().unwrap_or(&self.left)
    }

    /// The number of rows that were passed.
    pub fn rows(&self) -> usize {
        self.copies().map_or(self.left[0].len(), |copies| Counts::rows(&copies.counts))
    }

    fn copies(&self) -> Option<&Counts> {
        self.copies.as_ref().filter(|copies| !copies.counts.is_empty())
    }

    /// All of `left` against all of `right`.
    pub fn whole(&self) -> Question<'_> {
        Question {
            x: &self.left,
            y: self.right.as_deref().unwrap_or_default(),
            given: &self.given,
            groups: self.groups.as_ref(),
            weights: self.weights.as_deref(),
            copies: self.copies(),
        }
    }

    /// The question that a cell answers.
    pub fn question(&self, [i, j]: [usize; 2]) -> Question<'_> {
        Question { x: &self.left[i..=i], y: &self.right()[j..=j], ..self.whole() }
    }

    /// A matrix with `width` numbers in each cell, which `fill` writes, for a [`Self::prepared`]
    /// table. A table against itself is symmetric, and NaN on its diagonal.
    pub fn map(
        &self,
        settings: &Settings,
        width: usize,
        fill: impl Fn(Cell, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let [rows, columns] = self.shape();
        Limit::MATRIX_COLUMNS.check(columns)?;
        let mut cells = try_vec(f64::NAN, rows * columns * width)?;
        let margins = self.margins(settings);
        let is_square = self.right.is_none();
        task::expect(if is_square { rows * (rows - 1) / 2 } else { rows * columns });
        let by_row = cells.par_chunks_mut(columns * width).enumerate().with_max_len(1).panic_fuse();
        by_row.try_for_each(|(i, row)| {
            let first = if is_square { i + 1 } else { 0 };
            row.par_chunks_mut(width).enumerate().skip(first).panic_fuse().try_for_each(
                |(j, slots)| {
                    self.visit([i, j], &margins, settings, |cell| fill(cell, slots))
                        .map(|()| task::advance(1))
                },
            )
        })?;
        for i in (0..rows).filter(|_| is_square) {
            task::checkpoint();
            for j in 0..i {
                let above = (j * columns + i) * width;
                cells.copy_within(above..above + width, (i * columns + j) * width);
            }
        }
        Ok(cells)
    }

    /// [`Self::map`] for some pairs alone, one after another.
    pub fn map_some(
        &self,
        pairs: &[[usize; 2]],
        settings: &Settings,
        width: usize,
        fill: impl Fn(Cell, &mut [f64]) + Sync,
    ) -> Result<Vec<f64>> {
        let (mut cells, margins) =
            (try_vec(f64::NAN, pairs.len() * width)?, self.margins(settings));
        task::expect(pairs.len());
        cells.par_chunks_mut(width).zip(pairs).panic_fuse().try_for_each(|(slots, &at)| {
            self.visit(at, &margins, settings, |cell| fill(cell, slots)).map(|()| task::advance(1))
        })?;
        Ok(cells)
    }

    /// Estimates one pair, from the table's [`Self::margins`] where they serve.
    pub fn visit<T>(
        &self,
        at: [usize; 2],
        margins: &Margins,
        settings: &Settings,
        visit: impl FnOnce(Cell) -> T,
    ) -> Result<T> {
        let right = margins.right.as_ref().unwrap_or(&margins.left);
        let own = margins.left.is_empty().then(|| margins.of(&self.left[at[0]]));
        let left = own.as_ref().unwrap_or_else(|| &margins.left[at[0]]);
        if let (Some(x), Some(y)) = (left, &right[at[1]])
            && !Copies::may_be_in(&[x.column.clone(), y.column.clone()])
        {
            let measure = information::of_margins(x, y, margins.rows, settings)?;
            return Ok(visit(Cell { at, measure, sample: None }));
        }
        Ok(match information::sample_of(&self.question(at), settings) {
            Ok(sample) => visit(Cell {
                at,
                measure: information::of_sample(&sample, settings)?,
                sample: Some(&sample),
            }),
            Err(why) => visit(Cell { at, measure: Measure::unknown(why, settings), sample: None }),
        })
    }

    /// The margins of complete columns, if the rows are plain: no condition, groups or weights.
    pub fn margins(&self, settings: &Settings) -> Margins {
        let n = self.left[0].len();
        let is_plain = self.given.is_empty()
            && self.groups.is_none()
            && settings.check_rows(n).is_ok()
            && self.weights.is_none()
            && !self.copies().is_some_and(|copies| copies.matter);
        let normal = is_plain.then(|| NormalScores::new(n));
        let empty = Margins {
            left: Vec::new(),
            right: None,
            rows: self.rows(),
            normal,
            seed: settings.seed,
        };
        let all = |columns: &Vec<Column>| columns.par_iter().map(|c| empty.of(c)).collect();
        // Against one target, each margin is used once, and is not kept.
        let left = if self.right.as_ref().is_some_and(|right| right.len() == 1) {
            Vec::new()
        } else {
            all(&self.left)
        };
        Margins { left, right: self.right.as_ref().map(all), ..empty }
    }
}

/// What each column of a table can prepare once for all its pairs.
pub struct Margins {
    left: Vec<Option<Margin>>,
    right: Option<Vec<Option<Margin>>>,
    rows: usize,
    normal: Option<NormalScores>,
    seed: u64,
}

impl Margins {
    fn of(&self, column: &Column) -> Option<Margin> {
        task::checkpoint();
        let normal = self.normal.as_ref().filter(|_| column.missing() == 0)?;
        Some(Margin::new(column.clone(), normal, self.seed))
    }
}

/// One of each set of copied rows, and what they stand for, if the table has copies.
pub fn without_copies(columns: &[Column], seed: u64) -> Option<(Copies, Counts)> {
    let found = Copies::find(columns)?;
    let whole = Vec::from_iter(select(columns, &found.rows).iter().map(Column::gaps_as_value));
    let matter = weights::of_copies(&distinct(&whole, &[]), &found.counts, seed).is_some();
    let counts = found.counts.clone();
    Some((found, Counts { counts, matter }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn each_cell_is_the_estimate_of_its_two_columns() {
        let factors = Factors::new(300, 3);
        let shapes: [fn(&[f32]) -> f32; 4] =
            [|f| f[0], |f| (f[0] + f[1]).round(), |f| f[0].max(1.5), |f| (f[0] + f[2]).ln()];
        let left: Vec<_> = shapes.iter().map(|shape| factors.column(shape)).collect();
        let (table, settings) = (Table { left, ..Table::default() }, Settings::default());
        let cells =
            table.map(&settings, 1, |cell, slots| slots[0] = cell.measure.information[0]).unwrap();
        for at in (0..16).filter(|at| at / 4 != at % 4) {
            let alone = information::mutual(&table.question([at / 4, at % 4]), &settings).unwrap();
            assert_eq!(cells[at], alone.information[0]);
        }
    }
}
