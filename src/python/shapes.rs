//! The bindings for the shapes of pairs.

use nalgebra::DMatrix;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::batch::QuestionArg;
use super::convert::{Runner, copy};
use crate::explain::shape;
use crate::runtime::memory::Need;
use crate::runtime::task;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(trends, module)?)?;
    module.add_function(wrap_pyfunction!(least_information, module)?)?;
    module.add_function(wrap_pyfunction!(ranks_given, module)?)
}

/// For a stack of square tables, and for each the typical values in the bins of x and of y.
#[pyfunction]
fn trends(
    tables: Bound<'_, PyArray3<f64>>,
    values: Bound<'_, PyArray3<f64>>,
    runner: Runner,
) -> PyResult<Vec<&'static str>> {
    let (count, bins) = (tables.shape()[0], tables.shape()[1]);
    let (cells, values) = (copy(&tables, |count| count)?, copy(&values, |value| value)?);
    let name = move |at: usize| {
        let counts = DMatrix::from_row_slice(bins, bins, &cells[at * bins * bins..][..bins * bins]);
        shape::trend(&counts, values[2 * at * bins..][..2 * bins].split_at(bins).into())
    };
    runner.run(tables.py(), Need::shared(100.0 * count as f64), move || Ok(task::each(count, name)))
}

#[pyfunction]
fn least_information(table: Bound<'_, PyArray2<f64>>) -> PyResult<f64> {
    let (cells, shape) = (copy(&table, |count| count)?, table.shape());
    Ok(shape::least_information(&DMatrix::from_row_slice(shape[0], shape[1], &cells)))
}

/// Of the question's one x.
#[pyfunction]
fn ranks_given<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let copied = question.copy()?;
    let job = move || Ok(copied.ask(|own| shape::ranks_given(&own.x[0], own.given)));
    Ok(runner.run(py, question.sizes().models(), job)?.into_pyarray(py))
}
