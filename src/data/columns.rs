//! Operations on a list of columns: dropping constants and duplicates, and taking some rows.

use super::column::Column;
use crate::runtime::task;

/// The columns in key order, without constants, copies of each other, or copies of `known` ones.
pub fn distinct(columns: &[Column], known: &[Column]) -> Vec<Column> {
    let is_new = |column: &&Column| !known.iter().any(|other| column.is_copy_of(other));
    let mut kept: Vec<Column> = columns.iter().filter(is_new).cloned().collect();
    kept.retain(|column| !column.is_constant());
    kept.sort_by_key(Column::order);
    kept.dedup_by(|a, b| a.is_copy_of(b));
    kept
}

/// [`Column::select`] of each column.
pub fn select(columns: &[Column], rows: &[u32]) -> Vec<Column> {
    task::map(columns, |column| column.select(rows))
}
