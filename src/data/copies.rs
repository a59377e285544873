//! Copies of rows, as a join, a bootstrap or oversampling makes.
//!
//! Rows are copies if they agree in every column, of which two are numbers with many values, and if
//! rounding does not explain that. With L rows to a cell of the grid, an occupied cell holds a
//! second row with a chance of about L / 2, and a given cell beside it is occupied with a chance of
//! about L. So chance repeats fewer cells than it gives a neighbour, and copies repeat far more.

use super::{Column, Partition, distinct};
use crate::runtime::random::mix;
use crate::runtime::simd::vectorized;
use crate::runtime::sort::sort;

/// A number with no more values than this is a code or a rating, which agree all the time.
pub const FEW_VALUES: usize = 16;
/// Rows that typically come this often are the cells of a table, and not copies.
const MANY_TIMES: usize = 16;
/// The comparison looks at about so many rows: those in some runs of adjacent values.
const LOOKED_AT: usize = 2048;
const RUN: u32 = 8;

#[derive(Debug, Clone)]
pub struct Copies {
    /// One row of each set of copies, in order.
    pub rows: Vec<u32>,
    /// How many rows each of them stands for.
    pub counts: Vec<f32>,
    /// Rows that agree have the same code.
    cells: Column,
}

impl Copies {
    /// Whether [`Self::find`] has more to do than return `None`.
    pub fn may_be_in(columns: &[Column]) -> bool {
        suspects(columns).is_some()
    }

    /// `None` unless some rows of `columns` are copies. Gaps agree with each other.
    pub fn find(columns: &[Column]) -> Option<Self> {
        let columns = suspects(columns)?;
        let all: Vec<u32> = (0..columns[0].len() as u32).collect();
        let mut ranked = Column::joint(&columns[..2]);
        if columns.len() > 2 {
            let mut keys = fingerprints(&columns[2..], &all);
            keys.iter_mut()
                .zip(ranked.codes())
                .for_each(|(key, &code)| *key = mix(*key, code.into()) >> 1);
            ranked = Column::new("", keys, false);
        }
        let cells = Partition::by_level(&ranked);
        let mut sizes: Vec<usize> = cells.parts().map(<[u32]>::len).collect();
        sizes.sort_unstable();
        if sizes[sizes.len() / 2] >= MANY_TIMES {
            return None;
        }
        // A row far commoner than the usual copy is an atom of the law, such as a row of zeros.
        let repeated = &sizes[sizes.partition_point(|&size| size == 1)..];
        let most = MANY_TIMES * repeated.get(repeated.len() / 2)?;
        let usual = &sizes[..sizes.partition_point(|&size| size <= most)];
        let mean = usual.iter().sum::<usize>() as f32 / usual.len() as f32;
        let mut by_row = vec![0.0; all.len()];
        for rows in cells.parts() {
            let count = if rows.len() > most { (rows.len() as f32 / mean) as usize } else { 1 };
            let weight = rows.len() as f32 / count.max(1) as f32;
            rows[..count.max(1)].iter().for_each(|&row| by_row[row as usize] = weight);
        }
        let (rows, counts) = all.into_iter().zip(by_row).filter(|kept| kept.1 > 0.0).unzip();
        Some(Self { rows, counts, cells: ranked })
    }

    /// For each of the rows, the mean of these values over its copies.
    pub fn means(&self, values: &[f32]) -> Vec<f32> {
        let (sums, sizes) = (self.cells.masses(Some(values)), self.cells.counts());
        let cells = self.rows.iter().map(|&row| self.cells.codes()[row as usize] as usize);
        cells.map(|cell| (sums[cell] / f64::from(sizes[cell])) as f32).collect()
    }
}

/// The distinct columns, those with many values first, if their rows repeat beyond chance.
fn suspects(columns: &[Column]) -> Option<Vec<Column>> {
    let may_agree = |column: &Column| column.has_ties() || column.missing() > 1;
    if !columns.iter().all(may_agree) || columns.iter().filter(|c| has_many_values(c)).count() < 2 {
        return None;
    }
    let mut columns = distinct(&columns.iter().map(Column::gaps_as_value).collect::<Vec<_>>(), &[]);
    columns.sort_by_key(|column| std::cmp::Reverse((has_many_values(column), column.levels())));
    (columns.get(1).is_some_and(has_many_values) && repeat_beyond_chance(&columns))
        .then_some(columns)
}

fn has_many_values(column: &Column) -> bool {
    !column.is_nominal() && column.levels() - usize::from(column.gap().is_some()) > FEW_VALUES
}

/// A 64-bit hash of each of these rows. Of a billion distinct rows, two agree once in 20 tables.
fn fingerprints(columns: &[Column], rows: &[u32]) -> Vec<u64> {
    let (mut keys, mut by_row) = (vec![0u64; rows.len()], Vec::new());
    for column in columns {
        let hash = |code: u32| mix(mix(column.key(), code.into()), 0);
        if let Some(sparse) = column.sparse() {
            by_row.resize(column.len(), 0);
            sparse.listed().for_each(|(row, code)| by_row[row] ^= hash(code));
        } else {
            let codes = column.codes();
            keys.iter_mut().zip(rows).for_each(|(key, &row)| *key ^= hash(codes[row as usize]));
        }
    }
    keys.iter().zip(rows).map(|(key, &row)| key ^ by_row.get(row as usize).unwrap_or(&0)).collect()
}

/// Whether over twice as many cells repeat as have a neighbour in any one direction of the first
/// two columns, by three standard deviations of those counts.
fn repeat_beyond_chance(columns: &[Column]) -> bool {
    let (first, second) = (columns[0].codes(), columns[1].codes());
    let every = (first.len().div_ceil(LOOKED_AT).next_power_of_two() as u32)
        .min((columns[0].levels() as u32 / RUN / 4).next_power_of_two());
    let mut rows = Vec::new();
    for (codes, start) in first.chunks(64).zip((0..).step_by(64)) {
        let is_seen = |&code: &u32| u64::from((code / RUN) & (every - 1) == every / 2);
        let mut bits = vectorized(
            #[inline(always)]
            || codes.iter().map(is_seen).zip(0..64).fold(0, |bits, (bit, at)| bits | bit << at),
        );
        while bits != 0 {
            rows.push(start + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    let cell = |(&row, rest): (&u32, u64)| {
        let own = u64::from(first[row as usize]) << 32 | u64::from(second[row as usize] + 1);
        own.wrapping_add(rest << 32)
    };
    let rests = fingerprints(&columns[2..], &rows);
    let mut cells: Vec<u64> = rows.iter().zip(rests).map(cell).collect();
    sort(&mut cells);
    let repeated = cells.chunk_by(|a, b| a == b).filter(|run| run.len() > 1).count() as f64;
    cells.dedup();
    let with_neighbour = |step: u64| {
        let mut ahead = cells.iter().peekable();
        let has_one = |cell: &&u64| {
            let wanted = cell.wrapping_add(step);
            while ahead.next_if(|&&other| other < wanted).is_some() {}
            ahead.peek() == Some(&&wanted)
        };
        cells.iter().filter(has_one).count()
    };
    let steps = [1, (1 << 32) - 1, 1 << 32, (1 << 32) + 1];
    let is_beyond =
        |beside: usize| repeated > 2.0 * beside as f64 + 3.0 * (beside as f64 + 1.0).sqrt();
    is_beyond(0) && steps.into_iter().map(with_neighbour).all(is_beyond)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::runtime::random::stream;

    /// Two columns of `n` uniform values below `levels`, all of it `times` over.
    fn table(n: usize, levels: u64, times: usize) -> Vec<Column> {
        let mut rng = stream(&[levels]);
        let mut column = || {
            let keys: Vec<u64> = (0..n).map(|_| rng.random_range(0..levels)).collect();
            Column::new("", keys.repeat(times), false)
        };
        vec![column(), column()]
    }

    #[test]
    fn doubled_rows_are_found_at_any_size() {
        for n in [40, 500, 50_000] {
            let copies = Copies::find(&table(n, 1 << 40, 2)).unwrap();
            assert!(copies.rows.into_iter().eq(0..n as u32) && copies.counts == vec![2.0; n]);
        }
    }

    #[test]
    fn rounding_and_well_filled_tables_make_no_copies() {
        for levels in [10, 20, 50, 200, 1000] {
            assert!(Copies::find(&table(5000, levels, 1)).is_none(), "{levels}");
        }
        assert!(Copies::find(&table(100, 1 << 40, 20)).is_none());
    }

    #[test]
    fn a_row_of_zeros_keeps_its_share() {
        let zeroed = |column: &Column| {
            let key = |(row, &code): (usize, &u32)| u64::from(code + 1) * (row % 2) as u64;
            Column::new("", column.codes().iter().enumerate().map(key).collect(), false)
        };
        let [once, twice] =
            [1, 2].map(|times| table(600, 1 << 40, times).iter().map(zeroed).collect::<Vec<_>>());
        assert!(Copies::find(&once).is_none());
        assert_eq!(Copies::find(&twice).unwrap().rows.len(), 600);
    }
}
