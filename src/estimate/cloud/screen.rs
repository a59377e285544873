//! Which columns of two sets are related to a column of the other, by Neyman's smooth test with
//! Bonferroni's correction.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use crate::data::{Column, select};
use crate::runtime::random::some_rows;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{add_scaled, product};
use crate::stats::smooth_test::{Expanded, SmoothTest};

/// The rows times the pairs times the products of functions that are summed, at most.
const EFFORT: usize = 1 << 32;
/// The fewest rows that are worth screening, and the most.
const ROWS: [usize; 2] = [256, 1 << 15];
/// In more dimensions, edges show little but the hubs: central rows that neighbour all others.
pub const MAX_CURVED: usize = 12;
/// Beyond so many linked columns, principal components serve better, and the list may be cut short.
pub const FEW_LINKED: usize = 32;

#[derive(Debug, Clone, Default)]
pub struct Related {
    /// On each side, the columns that are related in any way.
    pub linked: [Vec<Column>; 2],
    /// Those for a graph, if they are few and fine enough: all the linked ones, or else those whose
    /// link is curved. That is one which is neither a Gaussian's nor that of rows that swell as a
    /// whole. Without such a link, there are none.
    pub curved: [Vec<Column>; 2],
}

impl Related {
    pub fn new(sides: [&[Column]; 2], seed: u64) -> Self {
        let (n, count) = (sides[0][0].len(), sides[0].len() * sides[1].len());
        // Eight functions of each column where all rows can have them, and else four.
        let groups = 1 + usize::from(64 * count * n.min(ROWS[1]) <= EFFORT);
        let rows = some_rows(n, (EFFORT / 16 / count).clamp(ROWS[0], ROWS[1]), seed);
        let screened = sides.map(|side| select(side, &rows));
        let [x, y] = screened.each_ref().map(|side| Expanded::all(side, groups));
        let (plain, fine) =
            (OnceCell::new(), sides.map(|side| task::map(side, |own| !is_coarse(own))));
        let is_curved = |[i, j]: [usize; 2], test: SmoothTest| {
            fine[0][i] && fine[1][j] && bends(test, count) && {
                let expand = |side: &Vec<Column>| Expanded::all(&directions(side), groups);
                let [x, y] = plain.get_or_init(|| screened.each_ref().map(expand));
                bends(x[i].test(&y[j]), count)
            }
        };
        let [mut linked, mut curved] = <[[BTreeSet<usize>; 2]; 2]>::default();
        let mut pairs = Vec::new();
        let fits = |[x, y]: &[BTreeSet<usize>; 2]| x.len() + y.len() <= MAX_CURVED;
        for (i, own) in x.iter().enumerate() {
            checkpoint();
            for (j, test) in y.iter().map(|other| own.test(other)).enumerate() {
                if test.is_linked(count) {
                    pairs.extend(fits(&linked).then_some([i, j]));
                    let is_curved = fits(&curved) && is_curved([i, j], test);
                    for [x, y] in
                        [&mut linked, &mut curved].into_iter().take(1 + usize::from(is_curved))
                    {
                        x.insert(i);
                        y.insert(j);
                    }
                }
            }
            if !fits(&curved) && linked.iter().all(|side| side.len() > FEW_LINKED) {
                break;
            }
        }
        if !curved[0].is_empty() && fits(&linked) {
            // A column that is linked to none can still change how two others are.
            let products = Expanded::all(&products(&screened, &pairs), 1);
            let tests = products.len() * (x.len() + y.len());
            let modifies = |own: &Expanded| products.iter().any(|it| own.test(it).is_linked(tests));
            let mut wider = linked.clone();
            for (places, side) in wider.iter_mut().zip([&x, &y]) {
                places.extend((0..side.len()).filter(|&at| modifies(&side[at])));
            }
            linked = if fits(&wider) { wider } else { linked };
        }
        // A curve that shows in some columns is likely to bend the links of the others.
        let are_fine = (0..2).all(|side| linked[side].iter().all(|&at| fine[side][at]));
        if !curved[0].is_empty() && fits(&linked) && are_fine {
            curved.clone_from(&linked);
        }
        let columns = |places: [BTreeSet<usize>; 2]| {
            [0, 1]
                .map(|side| Vec::from_iter(places[side].iter().map(|&at| sides[side][at].clone())))
        };
        Self {
            linked: columns(linked),
            curved: Some(curved).filter(fits).map(columns).unwrap_or_default(),
        }
    }
}

/// Whether it has labels, gaps, or a value on so many rows that a graph would blur it.
pub fn is_coarse(column: &Column) -> bool {
    let is_common = |&count: &u32| count > 1 && 8 * count as usize > column.len();
    column.is_nominal() || column.gap().is_some() || column.counts().iter().any(is_common)
}

/// Whether a pair has more than a Gaussian with its trend, whose k-th Hermite polynomials have the
/// correlation ρ^k.
fn bends(test: SmoothTest, tests: usize) -> bool {
    let share = (test.trend / test.rows).min(0.999);
    SmoothTest { total: test.total - test.trend * share / (1.0 - share), ..test }.is_curved(tests)
}

/// The product of the normal scores of each of these pairs of columns.
fn products(sides: &[Vec<Column>; 2], pairs: &[[usize; 2]]) -> Vec<Column> {
    task::map(pairs, |pair| {
        let [x, y] = [0, 1].map(|side| Basis::new(&sides[side][pair[side]]).all(Term::Score));
        Column::from_values(&product(&x, &y))
    })
}

/// The normal scores, each over the radius of its row.
fn directions(columns: &[Column]) -> Vec<Column> {
    let scores = task::map(columns, |column| Basis::new(column).all(Term::Score));
    let mut squares = vec![f32::MIN_POSITIVE; columns[0].len()];
    scores.iter().for_each(|own| add_scaled(&mut squares, 1.0, &product(own, own)));
    let scales = Vec::from_iter(squares.iter().map(|square| square.sqrt().recip()));
    task::map(&scores, |own| Column::from_values(&product(own, &scales)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_line_is_linked_and_only_a_parabola_brings_both_to_the_graph() {
        let factors = Factors::new(2000, 20);
        let mut columns = factors.columns();
        columns[10] = factors.column(|f| 2.0 * f[0] + f[10]);
        let count = |columns: &[Column]| {
            let Related { linked, curved } = Related::new([&columns[..10], &columns[10..]], 0);
            [linked, curved].map(|sides| sides.concat().len())
        };
        assert_eq!(count(&columns), [2, 0]);
        columns[11] = factors.column(|f| f[1] * f[1] + f[11]);
        assert_eq!(count(&columns), [4, 4]);
    }
}
