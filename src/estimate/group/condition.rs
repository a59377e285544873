//! Information given other columns.
//!
//! Discrete conditions split the rows into strata. Inside each, I(x; y | z) = I(x; y, z) - I(x; z).
//! Taking a function of z from a column of x or y leaves that as it is, so what z predicts is taken
//! out first: then both terms are small where the columns merely follow z, and so are their errors.

use rayon::prelude::*;

use super::columns::{atoms, cells, distinct, is_discrete, rows_by_level, select, typical_size};
use super::features::{Features, MAX_ATOMS};
use super::linear::residuals;
use super::reading::Reading;
use super::views;
use crate::copula::Column;
use crate::error::{Result, ensure};
use crate::estimate::{MIN_ROWS, Settings};
use crate::task::checkpoint;

/// The rows that the typical stratum needs if all is counted, and if there is a cloud to read.
const ROWS_TO_COUNT: usize = 10;
const ROWS_FOR_CLOUD: usize = 50;
const ROWS_PER_CONDITION: usize = 4;

/// I(x; y | z) for groups without constants or copies.
pub fn given(x: &[Column], y: &[Column], z: &[Column], settings: &Settings) -> Result<Reading> {
    let n = x[0].len();
    ensure!(
        n >= ROWS_PER_CONDITION * z.len(),
        "given has {} columns, too many for {n} complete rows: keep {} at most",
        z.len(),
        n / ROWS_PER_CONDITION
    );
    let all_discrete = [x, y, z].into_iter().flatten().all(is_discrete);
    let enough = if all_discrete { ROWS_TO_COUNT } else { ROWS_FOR_CLOUD };
    // No regression can take out the effect of many labels, however small their strata.
    let many_labels = |column: &Column| column.is_nominal() && column.levels() > MAX_ATOMS;
    let filled = cells(z, |_| true).filter(|strata| typical_size(strata) >= enough);
    let Some(strata) = filled.or_else(|| cells(z, many_labels)) else {
        return Ok(difference(x, y, z, settings));
    };
    ensure!(
        typical_size(&strata) >= MIN_ROWS,
        "most rows share their labels in given with fewer than {} others, which is too few to \
         compare: merge labels, or give fewer columns",
        MIN_ROWS - 1
    );
    let mut parts = rows_by_level(&strata);
    parts.retain(|rows| rows.len() >= MIN_ROWS);
    let used: usize = parts.iter().map(Vec::len).sum();
    let weighted = |rows: &Vec<u32>| {
        checkpoint();
        let z = distinct(&select(z, rows), &[]);
        let [x, y] = [x, y].map(|side| distinct(&select(side, rows), &z));
        difference(&x, &y, &z, settings) * (rows.len() as f64 / used as f64)
    };
    Ok(parts.par_iter().panic_fuse().map(weighted).collect::<Vec<_>>().into_iter().sum())
}

fn difference(x: &[Column], y: &[Column], z: &[Column], settings: &Settings) -> Reading {
    if x.is_empty() || y.is_empty() {
        return Reading::default();
    }
    if z.is_empty() {
        return views::best(x, y, settings);
    }
    let features = Features::new(z);
    let [x, y] = [x, y].map(|side| -> Vec<_> {
        side.par_iter().map(|column| unexplained(column, &features, settings.seed)).collect()
    });
    // The side that stands alone is the one of which z has least left to say.
    let cost = |side: &[Column]| (side.iter().filter_map(atoms).count(), side.len());
    let (alone, other) = if cost(&y) < cost(&x) { (y, x) } else { (x, y) };
    let (with, without) = rayon::join(
        || views::best(&alone, &[z, &other].concat(), settings),
        || views::best(&alone, z, settings),
    );
    with - without
}

/// A continuous column less what `z` predicts of it. Atoms would not survive that, and stay.
fn unexplained(column: &Column, z: &Features, seed: u64) -> Column {
    if atoms(column).is_some() {
        return column.clone();
    }
    let own = Features::new(std::slice::from_ref(column));
    let score = own.plain();
    let chosen: Vec<_> = z.predictors(&own, &score, seed).iter().map(|hit| hit[0]).collect();
    if chosen.is_empty() {
        return column.clone();
    }
    let left = residuals(&own.values(&score), &z.values(&chosen));
    Column::from_numbers(column.name(), left.iter().copied())
}
