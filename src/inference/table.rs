//! A p-value in closed form for each pair of a table, beside its estimate.

use rayon::prelude::*;

use super::bins::Binned;
use super::independence::{of_pair, pvalue};
use super::min_p::Resamples;
use crate::data::Column;
use crate::estimate::Settings;
use crate::estimate::table::{Cell, Table};
use crate::runtime::error::{Result, try_vec};
use crate::runtime::task::checkpoint;
use crate::stats::tail;

/// Matrices over a table's pairs, row by row. The first two have a number for each order.
pub struct Associations {
    pub information: Vec<f64>,
    pub scores: Vec<f64>,
    pub rows: Vec<i64>,
    pub pvalues: Vec<f64>,
    /// For all the table's tests, after Benjamini and Hochberg.
    pub adjusted: Vec<f64>,
}

/// Each column's bins, which serve all its plain pairs.
pub struct Tests {
    left: Vec<Option<Binned>>,
    right: Option<Vec<Option<Binned>>>,
}

impl Tests {
    pub fn new(table: &Table) -> Self {
        let is_plain = table.given.is_empty() && table.groups.is_none() && table.weights.is_none();
        let binned = |column: &Column| {
            checkpoint();
            (is_plain && column.missing() == 0 && !column.is_constant())
                .then(|| Binned::new(column.clone()))
        };
        let all = |columns: &Vec<Column>| columns.par_iter().map(binned).collect();
        Self { left: all(&table.left), right: table.right.as_ref().map(all) }
    }

    pub fn pvalue(&self, Cell { at: [i, j], measure, sample }: &Cell, settings: &Settings) -> f64 {
        match (sample, &self.left[*i], &self.right.as_ref().unwrap_or(&self.left)[*j]) {
            _ if !measure.is_known() => f64::NAN,
            (Some(sample), ..) => pvalue(sample, Resamples::NONE, settings),
            (None, Some(x), Some(y)) => of_pair(x, y, Resamples::NONE, settings.seed),
            _ => 1.0,
        }
    }
}

/// For all the pairs of a [`Table::prepared`], or `some` of them.
pub fn test_pairs(
    table: &Table,
    some: Option<&[[usize; 2]]>,
    settings: &Settings,
) -> Result<Associations> {
    let (orders, tests) = (settings.orders.len(), Tests::new(table));
    let width = 2 * orders + 2;
    let fill = |cell: Cell, slots: &mut [f64]| {
        let (measure, pvalue) = (&cell.measure, tests.pvalue(&cell, settings));
        let values = measure
            .information
            .iter()
            .copied()
            .chain(measure.scores())
            .chain([measure.rows as f64, pvalue]);
        slots.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    };
    let cells = match some {
        Some(pairs) => table.map_some(pairs, settings, width, fill)?,
        None => table.map(settings, width, fill)?,
    };
    let field = |first: usize, len: usize| -> Result<Vec<f64>> {
        let mut values = try_vec(0.0, cells.len() / width * len)?;
        values
            .chunks_mut(len)
            .zip(cells.chunks(width))
            .for_each(|(own, cell)| own.copy_from_slice(&cell[first..][..len]));
        Ok(values)
    };
    let (pvalues, mut adjusted) = (field(width - 1, 1)?, field(width - 1, 1)?);
    // A square table holds each test twice, which leaves the adjustment as it is.
    tail::adjust(&mut adjusted);
    let rows = cells.chunks(width).map(|cell| cell[width - 2] as i64).collect();
    Ok(Associations {
        information: field(0, orders)?,
        scores: field(orders, orders)?,
        rows,
        pvalues,
        adjusted,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Sample;
    use crate::data::gaussians::Factors;

    #[test]
    fn each_p_value_is_that_of_its_pair_sparse_or_not() {
        let factors = Factors::new(400, 3);
        let left =
            vec![factors.column(|f| f[0] + 5.0 * f[1]), factors.column(|f| (f[0] + f[2]).max(2.0))];
        let (right, settings) = (vec![factors.column(|f| f[0])], Settings::default());
        assert!(left[1].sparse().is_some());
        let table = Table { left: left.clone(), right: Some(right.clone()), ..Table::default() };
        for (found, x) in
            test_pairs(&table, None, &settings).unwrap().pvalues.iter().zip(left.chunks(1))
        {
            assert_eq!(*found, pvalue(&Sample::new(x, &right, &[]), Resamples::NONE, &settings));
            let [x, y] = [&x[0], &right[0]].map(|column| Binned::new(column.clone()));
            let pair = crate::inference::pair::Pair::new(&x, &y);
            assert_eq!(pair.observed(), pair.components(0..400));
        }
    }
}
