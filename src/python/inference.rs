//! Bindings for tests, intervals and series.

use numpy::{IntoPyArray, PyArray3, PyArrayMethods};
use pyo3::prelude::*;

use super::columns::{ColumnArg, Options, Unranked};
use super::convert::Runner;
use crate::estimate::table::Table;
use crate::inference::table;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pair_tests, module)?)
}

/// A matrix over `left` and `right`, or `left` twice, with the cells of [`table::test`].
#[pyfunction]
fn pair_tests<'py>(
    py: Python<'py>,
    left: Vec<ColumnArg<'py>>,
    right: Option<Vec<ColumnArg<'py>>>,
    given: Vec<ColumnArg<'py>>,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let settings = options.settings()?;
    let (left, given) = (Unranked::copy(&left)?, Unranked::copy(&given)?);
    let right = right.as_deref().map(Unranked::copy).transpose()?;
    let width = table::width(&settings);
    let (cells, [rows, columns]) = runner.run(py, move || {
        let (left, right, given) = (left.rank(), right.map(Unranked::rank), given.rank());
        let pairs = Table { left: &left, right: right.as_deref(), given: &given };
        Ok((table::test(pairs, &settings)?, pairs.shape()))
    })?;
    cells.into_pyarray(py).reshape([rows, columns, width])
}
