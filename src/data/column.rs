//! A column, reduced to what information can depend on: the order of its values, or which are
//! equal. A column that the model will read also keeps the values themselves.

use std::sync::{Arc, OnceLock};

use rand::seq::SliceRandom;

use super::Sparse;
use super::codes::{MISSING, count, renumber};
use super::ranks::{close_gaps, dense_ranks, float_key};
use crate::runtime::random::{mix, stream};

/// Below this many rows, two columns may have the same ranks by chance.
pub const COPY_BY_CHANCE: usize = 16;

/// One code for each row. Clones share the codes.
///
/// An ordered column's codes are dense ranks, counted from whichever end gives its first rows the
/// lower codes, so that a mirror has the same ones. A nominal column's number its labels by first
/// appearance, and labels seen once share one code, since they say nothing about another row.
///
/// If nearly all rows agree, the column is [`Sparse`], however it was made. Only a clone that is
/// asked for all its codes then holds them.
#[derive(Debug, Clone)]
pub struct Column {
    name: Arc<str>,
    nominal: bool,
    descending: bool,
    len: usize,
    codes: OnceLock<Arc<Vec<u32>>>,
    sparse: Option<Arc<Sparse>>,
    levels: usize,
    pooled: Option<u32>,
    gap: Option<u32>,
    missing: usize,
    key: u64,
    values: Option<Arc<Vec<f64>>>,
}

impl Column {
    /// Ranks `keys`, in which [`super::ranks::MISSING_KEY`] is a missing value. `name` is for
    /// errors.
    pub fn new(name: &str, keys: Vec<u64>, nominal: bool) -> Self {
        let (codes, levels) = dense_ranks(keys);
        Self::from_codes(name.into(), codes, levels, nominal, None)
    }

    /// [`Self::new`] for `len` numbers that are 0 outside `rows`, which ascend.
    pub fn from_sparse(
        name: &str,
        rows: &[u32],
        mut keys: Vec<u64>,
        len: usize,
        nominal: bool,
    ) -> Self {
        let zero = float_key(0.0);
        if !Sparse::suits(rows.len(), len) {
            let mut all = vec![zero; len];
            rows.iter().zip(keys).for_each(|(&row, key)| all[row as usize] = key);
            return Self::new(name, all, nominal);
        }
        // Two zeros where the first one stands give every level the code that all of them would.
        let first = rows.iter().zip(0..).take_while(|&(&row, at)| row == at).count();
        keys.splice(first..first, [zero; 2]);
        let (mut codes, levels) = dense_ranks(keys);
        let (levels, pooled, descending) = renumber(&mut codes, levels, nominal, None);
        let common = codes[first];
        codes.drain(first..first + 2);
        let sparse = Sparse::beside(common, rows.iter().copied().zip(codes));
        Self { pooled, descending, ..Self::of_sparse(name.into(), sparse, len, levels, nominal) }
    }

    /// An ordered column of numbers, in which NaN is missing.
    pub fn from_numbers(name: &str, numbers: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name, numbers.into_iter().map(float_key).collect(), false)
    }

    /// An ordered column of values that were computed for each row.
    pub fn from_values(values: &[f32]) -> Self {
        Self::from_numbers("a fit", values.iter().map(|&value| value.into()))
    }

    /// [`Self::from_values`], which keeps the [`Self::values`].
    pub fn measured(values: &[f32]) -> Self {
        Self::from_values(values).with_values(values.iter().map(|&value| value.into()).enumerate())
    }

    /// The same column with [`Self::values`], from the value at some row of each level. Labels, two
    /// levels and infinities leave it without.
    pub fn with_values(self, by_row: impl Iterator<Item = (usize, f64)>) -> Self {
        if self.nominal || self.levels <= 2 {
            return self;
        }
        let (codes, sign) = (self.shared_codes(), if self.descending { -1.0 } else { 1.0 });
        let mut values = vec![f64::NAN; self.levels + 1];
        by_row.for_each(|(row, value)| values[self.levels.min(codes[row] as usize)] = sign * value);
        values.pop();
        let are_finite = !values.iter().any(|value| value.is_infinite());
        Self { values: are_finite.then(|| values.into()), ..self }
    }

    /// The same column, of which only the order is known.
    pub fn without_values(&self) -> Self {
        Self { values: None, ..self.clone() }
    }

    /// An ordered column with one level for each distinct row of `columns`, which are complete.
    pub fn joint(columns: &[Self]) -> Self {
        let join = |joint: Self, next: &Self| {
            let key = |(&a, &b): (&u32, &u32)| u64::from(a) * next.levels as u64 + u64::from(b);
            Self::new(&joint.name, joint.codes().iter().zip(next.codes()).map(key).collect(), false)
        };
        let first = Self { nominal: false, pooled: None, gap: None, ..columns[0].without_values() };
        columns[1..].iter().fold(first, join)
    }

    fn from_codes(
        name: Arc<str>,
        mut codes: Vec<u32>,
        levels: usize,
        nominal: bool,
        pooled: Option<u32>,
    ) -> Self {
        let (levels, pooled, descending) = renumber(&mut codes, levels, nominal, pooled);
        let len = codes.len();
        if let Some(sparse) = Sparse::find(&codes, levels) {
            return Self {
                pooled,
                descending,
                ..Self::of_sparse(name, sparse, len, levels, nominal)
            };
        }
        let missing = codes.iter().filter(|&&code| code == MISSING).count();
        // Four running keys, so that the multiplications overlap.
        let (blocks, rest) = codes.as_chunks::<4>();
        let lanes = blocks.iter().fold([0, 1, 2, 3], |lanes: [u64; 4], block| {
            std::array::from_fn(|lane| mix(lanes[lane], block[lane].into()))
        });
        let words = lanes.into_iter().chain(rest.iter().map(|&code| code.into()));
        let key = words.fold(0, mix);
        let (codes, sparse) = (Arc::new(codes).into(), None);
        Self {
            name,
            nominal,
            descending,
            len,
            codes,
            sparse,
            levels,
            pooled,
            gap: None,
            missing,
            key,
            values: None,
        }
    }

    fn of_sparse(name: Arc<str>, sparse: Sparse, len: usize, levels: usize, nominal: bool) -> Self {
        Self {
            name,
            nominal,
            descending: false,
            len,
            codes: OnceLock::new(),
            levels,
            pooled: None,
            gap: None,
            missing: sparse.missing(),
            key: sparse.key(len),
            sparse: Some(Arc::new(sparse)),
            values: None,
        }
    }

    /// The same column, with a level of its own for the rows that lack a value.
    pub fn gaps_as_value(&self) -> Self {
        if self.missing == 0 {
            return self.clone();
        }
        let own = self.shared_codes();
        let row = own.iter().position(|&code| code == MISSING);
        let codes = own.iter().map(|&code| code.min(self.levels as u32)).collect();
        self.derived(codes, self.levels + 1, self.pooled, row, |row| own[row])
    }

    /// The same levels, without their order.
    pub fn as_labels(&self) -> Self {
        let codes = self.codes().to_vec();
        Self::from_codes(Arc::clone(&self.name), codes, self.levels, true, self.pooled)
    }

    /// A column like this one, from other codes. `gap_row` is a row whose level stands for a gap,
    /// and `earlier` gives the code that each row had.
    fn derived(
        &self,
        codes: Vec<u32>,
        levels: usize,
        pooled: Option<u32>,
        gap_row: Option<usize>,
        earlier: impl Fn(usize) -> u32,
    ) -> Self {
        let mut column =
            Self::from_codes(Arc::clone(&self.name), codes, levels, self.nominal, pooled);
        if let Some(values) = self.values() {
            let value = |row| (row, *values.get(earlier(row) as usize).unwrap_or(&f64::NAN));
            let by_row = (0..column.len).map(value);
            column = column.with_values(by_row);
        }
        let gap = gap_row.filter(|_| !self.nominal).map(|row| column.shared_codes()[row]);
        Self { descending: column.descending != self.descending, gap, ..column }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_nominal(&self) -> bool {
        self.nominal
    }

    /// Each row's code, below [`Self::levels`], or [`MISSING`].
    #[inline]
    pub fn codes(&self) -> &[u32] {
        self.codes.get_or_init(|| self.shared_codes())
    }

    /// [`Self::codes`], which a sparse column does not keep.
    fn shared_codes(&self) -> Arc<Vec<u32>> {
        let expand = || self.sparse().map_or_else(Vec::new, |sparse| sparse.expanded(self.len));
        self.codes.get().map_or_else(|| Arc::new(expand()), Arc::clone)
    }

    pub fn sparse(&self) -> Option<&Sparse> {
        self.sparse.as_deref()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The code that the labels seen once share, if there are any.
    pub fn pooled(&self) -> Option<u32> {
        self.pooled
    }

    /// The level of an ordered column that stands for a gap. It is the first or the last, but has
    /// no place in the order.
    pub fn gap(&self) -> Option<u32> {
        self.gap
    }

    /// The value at each level, negated if that makes them rise, and NaN at the [`Self::gap`].
    pub fn values(&self) -> Option<&[f64]> {
        self.values.as_ref().map(|values| &values[..])
    }

    /// What puts columns in an order that depends on neither their names, places nor units. Of two
    /// with the same ranks, that with the more evenly spaced values comes first.
    pub fn order(&self) -> (u64, bool, Option<u32>, u32) {
        let unevenness = |values: &[f64]| {
            let [low, middle, high] = [1, 2, 3].map(|at| values[(values.len() - 1) * at / 4]);
            (1e4 * ((middle - low) / (high - low) - 0.5).abs() + 0.3) as u32
        };
        (self.key, self.nominal, self.gap, self.values().map_or(u32::MAX, unevenness))
    }

    /// Whether the codes count from the greatest value.
    pub fn is_descending(&self) -> bool {
        self.descending
    }

    pub fn missing(&self) -> usize {
        self.missing
    }

    /// A hash of the codes. It seeds tie-breaking and puts columns in order, so that no result
    /// depends on a column's name or place.
    pub fn key(&self) -> u64 {
        self.key
    }

    /// True also for a column of unique labels.
    pub fn is_constant(&self) -> bool {
        self.levels <= 1
    }

    pub fn has_ties(&self) -> bool {
        self.levels + self.missing < self.len()
    }

    /// True also for a mirror, and for the same labels under other names.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        self.key == other.key
            && self.sparse == other.sparse
            && (self.sparse.is_some() || self.codes == other.codes)
    }

    /// The number of rows at each level.
    pub fn counts(&self) -> Vec<u32> {
        let Some(sparse) = self.sparse() else { return count(self.codes(), self.levels) };
        let mut counts = count(&sparse.codes, self.levels);
        counts[sparse.common as usize] = (self.len - sparse.rows.len()) as u32;
        counts
    }

    /// The sum of the weights at each level of a complete column.
    pub fn masses(&self, weights: Option<&[f32]>) -> Vec<f64> {
        let Some(weights) = weights else {
            return self.counts().into_iter().map(f64::from).collect();
        };
        let mut masses = vec![0.0; self.levels()];
        self.codes().iter().zip(weights).for_each(|(&at, &w)| masses[at as usize] += f64::from(w));
        masses
    }

    /// Whether each level is an atom, unless none is. See [`atom_rule`].
    pub fn atoms(&self) -> Option<Vec<bool>> {
        let counts = self.has_ties().then(|| self.counts())?;
        let is_atom = atom_rule(&counts, self.len(), self.nominal);
        let atoms: Vec<bool> = counts.into_iter().map(is_atom).collect();
        atoms.contains(&true).then_some(atoms)
    }

    pub fn is_discrete(&self) -> bool {
        self.atoms().is_some_and(|atoms| !atoms.contains(&false))
    }

    /// The column that these rows would make by themselves, in this order.
    pub fn select(&self, rows: &[u32]) -> Self {
        let own = self.shared_codes();
        let mut codes: Vec<u32> = rows.iter().map(|&row| own[row as usize]).collect();
        let find =
            |level: Option<u32>| level.and_then(|l| codes.iter().position(|&code| code == l));
        let (in_pool, in_gap) = (find(self.pooled), find(self.gap));
        let levels = close_gaps(&mut codes, self.levels);
        let pooled = in_pool.map(|at| codes[at]);
        self.derived(codes, levels, pooled, in_gap, |at| own[rows[at] as usize])
    }

    /// Ranks from 0 with ties broken at random; missing rows stay [`MISSING`].
    ///
    /// Equal columns break ties alike, unless they differ in `copy`.
    pub fn ranks(&self, seed: u64, copy: u64) -> Arc<Vec<u32>> {
        if !self.has_ties() {
            return self.shared_codes();
        }
        let mut rng = stream(&[seed, self.key, copy]);
        let mut ranks: Vec<u32> = (0..(self.len() - self.missing) as u32).collect();
        let mut next = self.counts();
        let mut start = 0;
        for slot in &mut next {
            let end = start + std::mem::replace(slot, start);
            ranks[start as usize..end as usize].shuffle(&mut rng);
            start = end;
        }
        let take = |&code: &u32| {
            next.get_mut(code as usize).map_or(MISSING, |slot| {
                *slot += 1;
                ranks[*slot as usize - 1]
            })
        };
        Arc::new(self.shared_codes().iter().map(take).collect())
    }
}

/// Whether a level with a given count is an atom: one to be counted, where others are ranked.
///
/// That is a label, or a value seen sqrt(n) times, which is the width in ranks of a neighbourhood
/// in the plane. If the other values are too few for a graph, they are counted too.
pub fn atom_rule(counts: &[u32], n: usize, nominal: bool) -> impl Fn(u32) -> bool + use<> {
    /// Twice the farthest of the default neighbours.
    const FEW_RARE: usize = 16;
    let frequent = (n as f64).sqrt().ceil() as u32;
    let rare: u32 = counts.iter().filter(|&&count| count < frequent).sum();
    let is_discrete = nominal || counts.len().pow(2) <= n || rare as usize <= FEW_RARE.min(n / 2);
    move |count| is_discrete || count >= frequent
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(keys: &[u64]) -> Column {
        Column::new("labels", keys.to_vec(), true)
    }

    #[test]
    fn labels_are_numbered_by_first_appearance_and_singles_are_pooled() {
        assert_eq!(labels(&[9, 4, 9, 7, 2, 2]).codes(), [0, 1, 0, 1, 2, 2]);
        assert!(labels(&[3, 1, 2]).is_constant());
    }

    #[test]
    fn selected_rows_equal_a_column_of_those_rows() {
        let selected = labels(&[9, 4, 9, 7, 2, 2, 5, 5]).select(&[1, 2, 3, 4, 5, 7]);
        let fresh = labels(&[4, 9, 7, 2, 2, 5]);
        assert_eq!((selected.codes(), selected.key()), (fresh.codes(), fresh.key()));
        assert_eq!(selected.pooled(), Some(0));
    }

    #[test]
    fn a_gap_keeps_its_level_through_a_selection() {
        let column = Column::from_numbers("x", [1.0, f64::NAN, 5.0, 2.0, f64::NAN]).gaps_as_value();
        assert_eq!((column.missing(), column.levels()), (0, 4));
        let selected = column.select(&[4, 0, 2]);
        assert_eq!(selected.gap(), Some(selected.codes()[0]));
        assert_eq!(column.select(&[0, 2]).gap(), None);
    }

    #[test]
    fn stored_entries_make_the_column_that_all_the_rows_do() {
        let values = [3.0, -1.0, 0.0, f64::NAN, 3.0, 7.0];
        let some_rows = [[0, 1, 2, 9, 50, 99], [4, 5, 6, 7, 8, 70]];
        for (rows, nominal) in some_rows.into_iter().flat_map(|rows| [(rows, false), (rows, true)])
        {
            let mut all = vec![float_key(0.0); 100];
            rows.iter().zip(values).for_each(|(&row, value)| all[row as usize] = float_key(value));
            let (mut codes, levels) = dense_ranks(all.clone());
            renumber(&mut codes, levels, nominal, None);
            let stored = Column::from_sparse("", &rows, values.map(float_key).into(), 100, nominal);
            assert!(stored.sparse().is_some() && stored.is_copy_of(&Column::new("", all, nominal)));
            assert_eq!((stored.codes(), stored.missing()), (&codes[..], 1));
            assert_eq!(stored.counts(), count(&codes, stored.levels()));
        }
    }

    #[test]
    fn a_mirror_is_a_copy() {
        let column = |numbers: [f64; 4]| Column::from_numbers("x", numbers);
        assert!(column([1.0, 5.0, 5.0, 2.0]).is_copy_of(&column([9.0, 0.0, 0.0, 3.0])));
        assert!(!column([1.0, 5.0, 5.0, 2.0]).is_copy_of(&column([3.0, 0.0, 0.0, 9.0])));
    }
}
