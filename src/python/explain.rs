//! The bindings for importance and interactions. Each result has a row of numbers for each answer.

use numpy::PyArray2;
use pyo3::prelude::*;

use super::batch::{QuestionArg, by_order};
use super::columns::Options;
use super::convert::Runner;
use crate::explain;

type Rows<'py> = Bound<'py, PyArray2<f64>>;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(importance, module)?)?;
    module.add_function(wrap_pyfunction!(interactions, module)?)
}

/// For each player: its share, the ends of that, its unique part and the p-value.
#[pyfunction]
fn importance<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    players: Vec<Vec<usize>>,
    level: f64,
    unique: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Rows<'py>> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let found = runner.run(py, move || {
        copied.ask_with(true, |question| {
            explain::importance(question, &players, level, unique, &settings)
        })
    })?;
    let rows = found
        .iter()
        .map(|own| vec![own.share, own.interval[0], own.interval[1], own.unique, own.pvalue]);
    by_order(py, rows, 5)
}

/// The pairs, and for each its information, the ends of that, and its plain and adjusted p-values.
#[pyfunction]
fn interactions<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    top: usize,
    level: f64,
    options: Options,
    runner: Runner,
) -> PyResult<(Vec<[usize; 2]>, Rows<'py>)> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let found = runner.run(py, move || {
        copied.ask_with(true, |question| explain::interactions(question, top, level, &settings))
    })?;
    let rows = found.iter().map(|own| {
        vec![own.information, own.interval[0], own.interval[1], own.pvalue, own.adjusted]
    });
    Ok((found.iter().map(|own| own.pair).collect(), by_order(py, rows, 5)?))
}
