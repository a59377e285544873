//! Columns and settings, as the façade hands them over.

use numpy::{PyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::convert::{copy, copy_each};
use super::room::Size;
use crate::data::{Column, NanPolicy, float_key, key_float};
use crate::estimate::entropy::Numbers;
use crate::estimate::{GraphKind, Method, Order, Settings};
use crate::runtime::error::{Error, Result};
use crate::runtime::task::checkpoint;

/// Borrowed only while it is copied: each borrow is checked against all others of its base array.
#[derive(FromPyObject)]
enum Values<'py> {
    /// NaN is missing.
    Floats(Bound<'py, PyArray1<f64>>),
    /// The greatest is missing.
    Keys(Bound<'py, PyArray1<u64>>),
    /// `regomi._input.columns.Sparse`: the rows that are not 0, their floats, and the number of all rows.
    Sparse(Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<f64>>, usize),
}

/// `regomi._input.columns.Column`.
#[derive(FromPyObject)]
pub struct ColumnArg<'py> {
    name: String,
    values: Values<'py>,
    nominal: bool,
    ordinal: bool,
}

/// Copies of columns, not yet ranked.
pub struct Unranked(Vec<Keys>);

struct Keys {
    name: String,
    keys: Vec<u64>,
    /// For a sparse column, the keys' rows and the number of all rows.
    sparse: Option<(Vec<u32>, usize)>,
    nominal: bool,
    /// What a key's value is, if the keys say more than their order.
    value: Option<fn(u64) -> f64>,
}

impl Unranked {
    pub fn copy(columns: &[ColumnArg]) -> PyResult<Self> {
        copy_each(columns, ColumnArg::copy).map(Self)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Only the model reads a column's values, so they are kept only if they are `wanted`.
    pub fn rank(self, wanted: bool) -> Vec<Column> {
        let rank = |Keys { name, keys, sparse, nominal, value }| {
            checkpoint();
            let value = value.filter(|_| wanted);
            let values = value.map(|value| Vec::from_iter(keys.iter().copied().map(value)));
            let column = match &sparse {
                Some((rows, len)) => Column::from_sparse(&name, rows, keys, *len, nominal),
                None => Column::new(&name, keys, nominal),
            };
            match (values, sparse) {
                (None, _) => column,
                (Some(values), None) => column.with_values(values.into_iter().enumerate()),
                (Some(values), Some((rows, len))) => {
                    let zero = (0..len).find(|&row| rows.get(row) != Some(&(row as u32)));
                    let listed = rows.iter().map(|&row| row as usize).zip(values);
                    column.with_values(listed.chain(zero.map(|row| (row, 0.0))))
                }
            }
        };
        self.0.into_par_iter().map(rank).collect()
    }
}

pub fn size(columns: &[ColumnArg]) -> Size {
    let own = |column: &ColumnArg| {
        let (rows, values) = match &column.values {
            Values::Floats(values) => (values.len(), values.len()),
            Values::Keys(keys) => (keys.len(), keys.len()),
            // Unless they are few, the core holds the zeros too.
            Values::Sparse(listed, _, rows) if 8 * listed.len() < *rows => (*rows, listed.len()),
            Values::Sparse(_, _, rows) => (*rows, *rows),
        };
        Size::column(rows, values, column.nominal)
    };
    columns.iter().map(own).sum()
}

impl ColumnArg<'_> {
    /// A copy of the values themselves, if they are floats.
    pub fn numbers(&self) -> PyResult<Option<Numbers>> {
        let Values::Floats(values) = &self.values else { return Ok(None) };
        Ok(Some(Numbers { name: self.name.clone(), values: copy(values, |value| value)? }))
    }

    fn copy(&self) -> PyResult<Keys> {
        let (keys, sparse) = match &self.values {
            Values::Floats(values) => (copy(values, float_key)?, None),
            Values::Keys(values) => (copy(values, |key| key)?, None),
            Values::Sparse(rows, values, len) => {
                (copy(values, float_key)?, Some((copy(rows, |row| row)?, *len)))
            }
        };
        let value: fn(u64) -> f64 = match self.values {
            Values::Keys(_) => |key| key as f64,
            _ => key_float,
        };
        let value = (!self.nominal && !self.ordinal).then_some(value);
        Ok(Keys { name: self.name.clone(), keys, sparse, nominal: self.nominal, value })
    }
}

/// `regomi._input.options.Options`.
#[derive(FromPyObject)]
pub struct Options {
    orders: Vec<f64>,
    graph: String,
    ranks: Option<Vec<usize>>,
    keep: Option<f64>,
    method: String,
    normalize: bool,
    clip: bool,
    nan_policy: String,
    seed: u64,
}

impl Options {
    pub fn settings(self) -> Result<Settings> {
        use {GraphKind::*, Method::*, NanPolicy::*};
        let graphs = [("knn", Knn), ("mst", Mst), ("tsp", Tsp), ("kmst", Kmst)];
        let methods = [("calibrated", Calibrated), ("paper", Paper), ("histogram", Histogram)];
        let policies = [
            ("auto", Auto),
            ("omit", Omit),
            ("value", Value),
            ("raise", Raise),
            ("propagate", Propagate),
        ];
        Settings {
            orders: self.orders.into_iter().map(Order::new).collect(),
            graph: named(&self.graph, &graphs)?,
            ranks: self.ranks,
            keep: self.keep,
            method: named(&self.method, &methods)?,
            normalize: self.normalize,
            clip: self.clip,
            nan_policy: named(&self.nan_policy, &policies)?,
            seed: self.seed,
            ..Settings::default()
        }
        .checked()
    }
}

fn named<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<T> {
    let choice = choices.iter().find(|choice| choice.0 == name);
    choice.map(|choice| choice.1).ok_or_else(|| Error::Invalid(format!("unknown choice {name:?}")))
}
