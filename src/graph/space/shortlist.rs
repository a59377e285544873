//! The `k` least squared distances seen so far, for sixteen queries side by side.
//!
//! Offers wait in rows below the list, and sorting networks settle them in all lanes at once.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::lanes::{Aligned, LANES, Real, Row, fill, load, parts, store, tile};
use super::tree::Tree;

/// Up to here an offer is passed down the whole list. Longer lists are sorted now and then.
pub const MAX_INSERTED: usize = 64;

pub struct Shortlist<T> {
    k: usize,
    /// `k` sorted rows, then the offers, then infinities.
    squared: Aligned<T>,
    /// Whose distances those are, if `T::NAMED`.
    names: Aligned<T>,
    /// The first free row in each lane.
    free: Row<u32>,
}

impl Shortlist<f64> {
    /// The position of a query's neighbour; rank 0 is the nearest.
    #[inline]
    pub fn position(&self, rank: usize, query: usize) -> u32 {
        self.names[rank][query] as u32
    }
}

impl<T: Real> Shortlist<T> {
    /// An empty list, with room for a `burst` of offers to each query between chances to settle.
    pub fn new(k: usize, burst: usize) -> Self {
        let rows = k + patience(k) + burst;
        let names = Aligned::new(T::default(), if T::NAMED { rows } else { 0 });
        Self { k, squared: Aligned::new(T::INFINITY, rows), names, free: [k as u32; LANES] }
    }

    /// The settled distances, nearest first.
    #[inline]
    pub fn squared(&self) -> &[Row<T>] {
        &self.squared[..self.k]
    }

    /// No offer at or above its lane's bound can enter the list.
    #[inline(always)]
    pub fn bounds(&self) -> &Row<T> {
        &self.squared[self.k - 1]
    }

    /// Empties a settled list.
    #[inline(always)]
    pub fn clear<S: Simd>(&mut self, simd: S) {
        fill(simd, &mut self.squared[..self.k], T::INFINITY);
    }

    #[inline(always)]
    pub fn offers(&mut self) -> Offers<'_, T> {
        Offers {
            rows: Rows { squared: &mut self.squared, names: &mut self.names },
            free: &mut self.free,
        }
    }

    /// The end of the rows that hold offers.
    #[inline(always)]
    fn end<S: Simd>(&self, simd: S) -> usize {
        u32x16::from_slice(simd, &self.free).reduce_max() as usize
    }

    /// Offers each point of a leaf to every point of `home`, with no test.
    #[inline(always)]
    pub fn offer_leaf<S: Simd>(&mut self, simd: S, tree: &Tree<T>, home: usize, leaf: usize) {
        let (queries, block, start) = (tree.block(home), tree.block(leaf), self.end(simd));
        self.free = [(start + LANES) as u32; LANES];
        let rows = self.squared[start..].first_chunk_mut().expect("a burst has room");
        tile(simd, block, queries, rows);
        if leaf == home {
            (0..LANES).for_each(|lane| rows[lane][lane] = T::INFINITY);
        }
        if T::NAMED {
            for (lane, names) in self.names[start..][..LANES].iter_mut().enumerate() {
                fill(simd, std::slice::from_mut(names), T::name(leaf * LANES + lane));
            }
        }
    }

    /// Settles if there are offers enough to be worth it. Either way, a burst then has room.
    #[inline(always)]
    pub fn settle_if_due<S: Simd>(&mut self, simd: S) {
        if self.end(simd) >= self.k + patience(self.k) {
            self.settle(simd);
        }
    }

    /// Takes all offers into the list.
    #[inline(always)]
    pub fn settle<S: Simd>(&mut self, simd: S) {
        let end = self.end(simd);
        if self.k > MAX_INSERTED {
            self.sort(simd, end);
        } else {
            self.insert(simd, end);
        }
        fill(simd, &mut self.squared[self.k..end], T::INFINITY);
        self.free = [self.k as u32; LANES];
    }

    /// Passes the offers down the list, two at a time.
    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S, end: usize) {
        let mut rows = Rows { squared: &mut self.squared, names: &mut self.names };
        for part in 0..parts::<T>() {
            for offer in (self.k..end).step_by(2) {
                let mut first = rows.get(simd, offer, part);
                let mut second = rows.get(simd, offer + 1, part);
                for rank in 0..self.k {
                    let mut listed = rows.get(simd, rank, part);
                    exchange::<S, T>(&mut listed, &mut first);
                    exchange::<S, T>(&mut listed, &mut second);
                    rows.set(rank, part, listed);
                }
            }
        }
    }

    /// Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2M).
    #[inline(always)]
    fn sort<S: Simd>(&mut self, simd: S, end: usize) {
        let mut rows = Rows { squared: &mut self.squared, names: &mut self.names };
        let half = end.next_power_of_two() / 2;
        let mut run = half;
        while run > 0 {
            let (mut span, mut start, mut step) = (half, 0, run);
            while step > 0 {
                for low in (0..end - step).filter(|low| low & run == start) {
                    for part in 0..parts::<T>() {
                        let (mut a, mut b) =
                            (rows.get(simd, low, part), rows.get(simd, low + step, part));
                        exchange::<S, T>(&mut a, &mut b);
                        rows.set(low, part, a);
                        rows.set(low + step, part, b);
                    }
                }
                (span, start, step) = (span / 2, run, span - run);
            }
            run /= 2;
        }
    }
}

/// How many rows of offers are worth settling.
#[inline(always)]
fn patience(k: usize) -> usize {
    if k > MAX_INSERTED { k } else { 2 }
}

/// Adds offers to a shortlist, one at a time.
pub struct Offers<'a, T> {
    rows: Rows<'a, T>,
    free: &'a mut Row<u32>,
}

impl<T: Real> Offers<'_, T> {
    #[inline(always)]
    pub fn push(&mut self, query: usize, squared: T, position: usize) {
        let row = self.free[query] as usize;
        self.rows.squared[row][query] = squared;
        if T::NAMED {
            self.rows.names[row][query] = T::name(position);
        }
        self.free[query] += 1;
    }
}

/// Squared distances, and their names.
type Entries<S, T> = [<T as Real>::Vector<S>; 2];

/// A shortlist's rows as plain slices, whose addresses then stay in registers.
struct Rows<'a, T> {
    squared: &'a mut [Row<T>],
    names: &'a mut [Row<T>],
}

impl<T: Real> Rows<'_, T> {
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, row: usize, part: usize) -> Entries<S, T> {
        let squared = load(simd, &self.squared[row], part);
        [squared, if T::NAMED { load(simd, &self.names[row], part) } else { squared }]
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, row: usize, part: usize, [squared, names]: Entries<S, T>) {
        store(squared, &mut self.squared[row], part);
        if T::NAMED {
            store(names, &mut self.names[row], part);
        }
    }
}

/// Leaves the nearer entry of each lane in `near`.
#[inline(always)]
fn exchange<S: Simd, T: Real>(near: &mut Entries<S, T>, far: &mut Entries<S, T>) {
    if T::NAMED {
        let swap = far[0].simd_lt(near[0]);
        (near[1], far[1]) = (swap.select(far[1], near[1]), swap.select(near[1], far[1]));
    }
    [near[0], far[0]] = T::sort(near[0], far[0]);
}
