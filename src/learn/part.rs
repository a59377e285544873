//! Splits a column of any kind into ordered parts, since the model predicts only ordered targets.
//!
//! Labels are halved again and again, which is a tree of nested dichotomies (Frank and Kramer,
//! 2004). Whether a value is missing is a part of its own. So may be whether it is a frequent
//! value, such as 0, as in a hurdle model. By the chain rule, a row's score is the sum of its
//! scores in the parts that it belongs to.

use super::folds::{FEWEST_ROWS, Folds};
use crate::data::Column;
use crate::stats::basis::MAX_INDICATORS;

/// The largest so many parts are kept. The rest would add little, slowly.
const MAX_PARTS: usize = 48;
/// Up to this many labels, each is set against the rest, which is simpler than a union of labels
/// is.
const ONE_BY_ONE: usize = 6;
/// An atom with one part in so many of the rows would dominate the ranks around it.
const ATOM_PART: usize = 5;

#[derive(Debug, Clone)]
pub struct Part {
    /// The rows that it is about, and its values at their places.
    pub folds: Folds,
    pub column: Column,
}

impl Part {
    /// The parts of a complete column, the largest first. If `by_level`, an ordered column's atoms
    /// and few values are parted as labels are.
    pub fn split(column: &Column, folds: &Folds, by_level: bool) -> Vec<Self> {
        if !column.is_nominal() && column.gap().is_none() && !by_level {
            return vec![Self { column: column.select(&folds.rows), folds: folds.clone() }];
        }
        let counts = column.counts();
        let size = |levels: &[u32]| {
            levels.iter().map(|&level| counts[level as usize] as usize).sum::<usize>()
        };
        let mut all: Vec<u32> = (0..column.levels() as u32).collect();
        if column.is_nominal() {
            all.sort_by_key(|&level| std::cmp::Reverse(counts[level as usize]));
        }
        let (mut parts, mut pending) = (Vec::new(), vec![all]);
        while let Some(at) = (0..pending.len())
            .max_by_key(|&at| size(&pending[at]))
            .filter(|_| parts.len() < MAX_PARTS)
        {
            let levels = pending.swap_remove(at);
            let total = size(&levels);
            if levels.len() < 2 || total < FEWEST_ROWS && !parts.is_empty() {
                continue;
            }
            let is_few = column.is_nominal()
                || by_level && levels.len() <= MAX_INDICATORS && total >= levels.len().pow(2);
            let is_apart = |&&level: &&u32| {
                Some(level) == column.gap()
                    || by_level
                        && !is_few
                        && ATOM_PART * counts[level as usize] as usize >= total.max(FEWEST_ROWS)
            };
            let first: Vec<u32> = match levels.iter().find(is_apart) {
                Some(&level) => vec![level],
                None if column.is_nominal() && levels.len() <= ONE_BY_ONE => {
                    vec![levels[0]]
                }
                None if is_few => {
                    let uneven = |&cut: &usize| (2 * size(&levels[..cut])).abs_diff(total);
                    let cut = (1..levels.len().min(1 << 12)).min_by_key(uneven).unwrap_or(1);
                    levels[..cut].to_vec()
                }
                None => Vec::new(),
            };
            let mut sides = vec![None; column.levels()];
            levels.iter().for_each(|&level| sides[level as usize] = Some(0));
            first.iter().for_each(|&level| sides[level as usize] = Some(1));
            let side = |row: u32| sides[column.codes()[row as usize] as usize];
            let folds = folds.only(|row| side(row).is_some());
            if first.is_empty() {
                parts.push(Self { column: column.select(&folds.rows), folds });
                continue;
            }
            let keys = folds.rows.iter().filter_map(|&row| side(row)).collect();
            parts.push(Self { column: Column::new("", keys, false), folds });
            let rest = levels.into_iter().filter(|&level| sides[level as usize] == Some(0));
            pending.extend([rest.collect(), first]);
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entropy(counts: &[u32]) -> f64 {
        let n: f64 = counts.iter().map(|&count| f64::from(count)).sum();
        counts.iter().map(|&count| f64::from(count) / n * (n / f64::from(count)).ln()).sum()
    }

    #[test]
    fn the_entropies_of_the_parts_add_up_to_the_column_s() {
        let labels = Column::new("", (0..1000).map(|row| row * row % 23).collect(), true);
        let zeros = Column::new("", (0..1000).map(|row| row * (row % 2)).collect(), false);
        for column in [labels, zeros] {
            let parts = Part::split(&column, &Folds::new(1000, None, None, 0), true);
            let sum: f64 = parts
                .iter()
                .map(|part| part.folds.len() as f64 / 1000.0 * entropy(&part.column.counts()))
                .sum();
            assert!(parts.len() > 1 && (sum - entropy(&column.counts())).abs() < 1e-9);
        }
    }
}
