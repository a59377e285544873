//! Neyman's (1937) smooth test of independence, for all pairs of many columns at once.
//!
//! Each column is expanded in a few orthonormal functions of its rank. Under independence, n times
//! the sum of the squared correlations between two columns' functions is chi-square. The functions
//! are held as 16-bit integers, whose products are exact, and twice as fast as those of floats.

use fearless_simd::{Simd, dispatch, i16x16, i32x8, prelude::*};
use rayon::prelude::*;

use super::basis::Basis;
use super::linear::{dot, standardized};
use super::span::Span;
use super::tail;
use crate::data::{Column, complete_rows};
use crate::runtime::simd::level;
use crate::runtime::task::checkpoint;

/// Functions come in groups of so many.
const GROUP: usize = 4;
const LANES: usize = 16;
/// The length of a function, at which no value and no product overflows.
const LENGTH: f64 = 30_000.0;

/// Aligned, so that no load straddles two lines of the cache.
#[derive(Clone)]
#[repr(align(64))]
struct Lanes([[i16; LANES]; GROUP]);

/// One column's functions, which are 0 at its gaps.
pub struct Expanded {
    /// For each group of functions, their values on each run of rows.
    groups: Vec<Vec<Lanes>>,
    functions: usize,
    /// The rows that have a value, and all of them.
    pub present: usize,
    rows: usize,
}

/// The chi-square of one pair.
#[derive(Debug, Clone, Copy)]
pub struct SmoothTest {
    pub total: f64,
    /// The part of the two first functions.
    pub trend: f64,
    pub freedom: usize,
    /// The rows that both columns have, if their gaps are independent.
    pub rows: f64,
}

impl SmoothTest {
    /// Whether the pair has more than a trend, so that chance would show it once in 100 tables with
    /// this many `tests`.
    pub fn is_curved(&self, tests: usize) -> bool {
        stands_out(self.total - self.trend, self.freedom.saturating_sub(1), tests)
    }

    /// The same for any link, or for a trend.
    pub fn is_linked(&self, tests: usize) -> bool {
        stands_out(self.total, self.freedom, tests) || stands_out(self.trend, 1, tests)
    }
}

fn stands_out(chi_square: f64, freedom: usize, tests: usize) -> bool {
    let (shape, level) = (freedom as f64 / 2.0, (100.0 * tests as f64).ln());
    let excess = chi_square / 2.0 - shape;
    // No tail is that thin so near its mean, which spares most of the work.
    shape > 0.0 && excess > level / 2.0 && tail::gamma(excess, shape) > level
}

impl Expanded {
    /// In so many `groups` of four functions at most.
    pub fn all(columns: &[Column], groups: usize) -> Vec<Self> {
        columns.par_iter().panic_fuse().map(|column| Self::new(column, groups * GROUP)).collect()
    }

    fn new(column: &Column, most: usize) -> Self {
        checkpoint();
        let (n, rows) = (column.len(), complete_rows(std::slice::from_ref(column)));
        let own = rows.as_ref().map_or_else(|| column.clone(), |rows| column.select(rows));
        let mut span = Span::default();
        if !own.is_constant() {
            let basis = Basis::new(&own);
            let terms = basis.linear().into_iter().chain(basis.cosines(most)).take(most);
            span = terms.map(|term| standardized(basis.all(term))).collect();
        }
        let empty = vec![Lanes([[0; LANES]; GROUP]); n.div_ceil(LANES)];
        let mut groups = vec![empty; span.axes.len().div_ceil(GROUP)];
        for (at, values) in span.axes.iter().enumerate() {
            let scale = (LENGTH / dot(values, values).sqrt()) as f32;
            for (place, value) in values.iter().enumerate() {
                let row = rows.as_ref().map_or(place, |rows| rows[place] as usize);
                let rounded = (scale * value + 0.5f32.copysign(*value)) as i16;
                groups[at / GROUP][row / LANES].0[at % GROUP][row % LANES] = rounded;
            }
        }
        Self { groups, functions: span.axes.len(), present: own.len(), rows: n }
    }

    /// The first function at a row, where it has length 1.
    pub fn trend(&self, row: usize) -> f32 {
        let value = self.groups.first().map_or(0, |group| group[row / LANES].0[0][row % LANES]);
        f32::from(value) / LENGTH as f32
    }

    pub fn test(&self, other: &Self) -> SmoothTest {
        let (mut total, mut trend) = (0.0, None);
        for (x, y) in self.groups.iter().flat_map(|x| other.groups.iter().map(move |y| (x, y))) {
            let sums = dispatch!(level(), simd => products(simd, x, y));
            // By Bessel's inequality, these squares add up to 4 LENGTH⁴ at most, which fits.
            total +=
                sums.as_flattened().iter().map(|&sum| i64::from(sum).pow(2)).sum::<i64>() as f64;
            trend.get_or_insert(sums[0][0]);
        }
        let scale = self.rows as f64 * LENGTH.powi(-4);
        SmoothTest {
            total: total * scale,
            trend: f64::from(trend.unwrap_or(0)).powi(2) * scale,
            freedom: self.functions * other.functions,
            rows: (self.present * other.present) as f64 / self.rows as f64,
        }
    }
}

/// Each of x's functions times each of y's. Half of them at a time fit the registers.
#[inline(always)]
fn products<S: Simd>(simd: S, x: &[Lanes], y: &[Lanes]) -> [[i32; GROUP]; GROUP] {
    let mut products = [[0; GROUP]; GROUP];
    for first in [0, 2] {
        let mut sums = [[i32x8::splat(simd, 0); GROUP]; 2];
        for (x, y) in x.iter().zip(y) {
            for (at, sums) in sums.iter_mut().enumerate() {
                let x = i16x16::from_slice(simd, &x.0[first + at]);
                for (sum, y) in sums.iter_mut().zip(&y.0) {
                    *sum += x.pairwise_dot_product(i16x16::from_slice(simd, y));
                }
            }
        }
        for (products, sums) in products[first..].iter_mut().zip(sums) {
            for (product, sum) in products.iter_mut().zip(sums) {
                *product = sum.reduce_sum();
            }
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::shuffled;

    #[test]
    fn a_parabola_is_curved_and_a_shuffle_is_not() {
        let line = Column::from_numbers("", (0..500).map(f64::from));
        let parabola = Column::from_numbers("", (0..500).map(|x| (f64::from(x) - 249.7).powi(2)));
        let all = Expanded::all(&[parabola, line.select(&shuffled(500, &[])), line], 2);
        assert_eq!([0, 1].map(|at| all[at].test(&all[2]).is_curved(3)), [true, false]);
    }

    #[test]
    fn a_column_against_itself_has_n_for_each_function() {
        let gappy = (0..333).map(|row| if row % 7 == 0 { f64::NAN } else { f64::from(row % 50) });
        let [own] = &Expanded::all(&[Column::from_numbers("", gappy)], 1)[..] else { panic!() };
        let SmoothTest { total, trend, freedom, .. } = own.test(own);
        assert!(freedom == 16 && (total / 333.0 - 4.0).abs() + (trend / 333.0 - 1.0).abs() < 0.01);
    }
}
