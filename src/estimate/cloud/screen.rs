//! Which columns of two sets are related to a column of the other, by Neyman's smooth test with
//! Bonferroni's correction.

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

#[derive(Debug, Clone, Default)]
pub struct Related {
    /// On each side, the columns that are related in any way.
    pub linked: [Vec<Column>; 2],
    /// Those that are fine enough for a graph, and whose link is neither a Gaussian's nor that of
    /// rows that swell as a whole. There are none if they would be too many for a graph.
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
        let links_of = |i: usize| {
            checkpoint();
            let tests = y.iter().map(|y| x[i].test(y)).enumerate();
            let links = tests.filter(|(_, test)| test.is_linked(count));
            Vec::from_iter(links.map(|(j, test)| ([i, j], bends(test, count))))
        };
        let links = task::each(x.len(), links_of).concat();
        let columns = |pairs: &[[usize; 2]]| {
            [0, 1].map(|side| {
                let places = BTreeSet::from_iter(pairs.iter().map(|pair| pair[side]));
                Vec::from_iter(places.into_iter().map(|at| sides[side][at].clone()))
            })
        };
        let fine = sides.map(|side| Vec::from_iter(side.iter().map(|column| !is_coarse(column))));
        let bent = links.iter().filter(|&&([i, j], bends)| bends && fine[0][i] && fine[1][j]);
        let mut bent = Vec::from_iter(bent.map(|link| link.0));
        if !bent.is_empty() {
            let [x, y] = screened.map(|side| Expanded::all(&directions(&side), groups));
            bent.retain(|&[i, j]| bends(x[i].test(&y[j]), count));
        }
        let curved = Some(columns(&bent)).filter(|[x, y]| x.len() + y.len() <= MAX_CURVED);
        let linked = columns(&Vec::from_iter(links.iter().map(|link| link.0)));
        Self { linked, curved: curved.unwrap_or_default() }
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
    fn a_line_is_linked_and_only_a_parabola_is_curved() {
        let factors = Factors::new(2000, 20);
        let mut columns = factors.columns();
        columns[10] = factors.column(|f| 2.0 * f[0] + f[10]);
        columns[11] = factors.column(|f| f[1] * f[1] + f[11]);
        let Related { linked, curved } = Related::new([&columns[..10], &columns[10..]], 0);
        assert_eq!(linked.map(|side| side.len()), [2, 2]);
        assert_eq!(curved.concat().iter().map(Column::key).collect::<Vec<_>>(), [1, 11].map(|at| columns[at].key()));
    }
}
