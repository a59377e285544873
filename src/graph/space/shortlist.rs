//! The `k` least squared distances seen so far, for sixteen queries side by side.
//!
//! Offers wait in rows below the list, and sorting networks settle them in all lanes at once.

use fearless_simd::prelude::*;

use super::lanes::{LANES, Real, Row, load, parts, store};

/// Up to here an offer is passed down the whole list. Longer lists are sorted now and then.
const MAX_INSERTED: usize = 64;

pub struct Shortlist<T> {
    k: usize,
    /// `k` sorted rows, then the offers, then infinities.
    squared: Vec<Row<T>>,
    /// Whose distances those are, if `T::NAMED`.
    names: Vec<Row<T>>,
    /// The first free row in each lane, and the greatest of those.
    free: Row<u32>,
    end: usize,
}

impl Shortlist<f64> {
    /// The position of a query's neighbour; rank 0 is the nearest.
    #[inline]
    pub fn position(&self, rank: usize, query: usize) -> u32 {
        self.names[rank][query] as u32
    }
}

impl<T: Real> Shortlist<T> {
    pub fn new(k: usize) -> Self {
        let rows = 2 * k + 3 * LANES;
        let names = vec![[T::default(); LANES]; if T::NAMED { rows } else { 0 }];
        Self {
            k,
            squared: vec![[T::INFINITY; LANES]; rows],
            names,
            free: [k as u32; LANES],
            end: k,
        }
    }

    pub fn k(&self) -> usize {
        self.k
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
    pub fn clear(&mut self) {
        self.squared[..self.k].fill([T::INFINITY; LANES]);
    }

    #[inline(always)]
    pub fn waiting(&self) -> usize {
        self.end - self.k
    }

    #[inline(always)]
    pub fn patience(&self) -> usize {
        if self.k > MAX_INSERTED { self.k } else { 3 }
    }

    #[inline(always)]
    pub fn offer(&mut self, query: usize, squared: T, position: usize) {
        let row = self.free[query] as usize;
        self.squared[row][query] = squared;
        if T::NAMED {
            self.names[row][query] = T::name(position);
        }
        self.free[query] += 1;
        self.end = self.end.max(row + 1);
    }

    /// Room for the distances from each point of a leaf to all the queries.
    #[inline(always)]
    pub fn offer_block(&mut self, leaf: usize) -> &mut [Row<T>] {
        let rows = self.end..self.end + LANES;
        (self.end, self.free) = (rows.end, [rows.end as u32; LANES]);
        if T::NAMED {
            for (lane, names) in self.names[rows.clone()].iter_mut().enumerate() {
                *names = [T::name(leaf * LANES + lane); LANES];
            }
        }
        &mut self.squared[rows]
    }

    /// Takes all offers into the list.
    #[inline(always)]
    pub fn settle<S: Simd>(&mut self, simd: S) {
        if self.k > MAX_INSERTED {
            self.sort(simd);
        } else {
            self.insert(simd);
        }
        self.squared[self.k..self.end].fill([T::INFINITY; LANES]);
        (self.end, self.free) = (self.k, [self.k as u32; LANES]);
    }

    /// Passes the offers down the list, two at a time.
    #[inline(always)]
    fn insert<S: Simd>(&mut self, simd: S) {
        let mut rows = Rows { squared: &mut self.squared, names: &mut self.names };
        for part in 0..parts::<T>() {
            for offer in (self.k..self.end).step_by(2) {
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
    fn sort<S: Simd>(&mut self, simd: S) {
        let mut rows = Rows { squared: &mut self.squared, names: &mut self.names };
        let half = self.end.next_power_of_two() / 2;
        let mut run = half;
        while run > 0 {
            let (mut span, mut start, mut step) = (half, 0, run);
            while step > 0 {
                for low in (0..self.end - step).filter(|low| low & run == start) {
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
