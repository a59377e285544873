//! The binding that compares two tables.

use pyo3::prelude::*;

use super::batch::QuestionArg;
use super::columns::Options;
use super::convert::Runner;
use crate::explain::compare::Difference;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Compared>()?;
    module.add_function(wrap_pyfunction!(compare, module)?)
}

/// A difference is its information, its score and its p-value.
#[pyclass(frozen, get_all, module = "regomi._core")]
struct Compared {
    whole: [f64; 3],
    columns: Vec<[f64; 3]>,
    adjusted: Vec<f64>,
    places: Vec<usize>,
    gains: Vec<f64>,
    relation: Option<[f64; 3]>,
}

#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    first: usize,
    level: f64,
    options: Options,
    runner: Runner,
) -> PyResult<Compared> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let found = runner.run(py, move || {
        copied.ask_with(true, |own| crate::explain::compare::compare(own, first, level, &settings))
    })?;
    let numbers = |own: Difference| [own.information, own.score(), own.pvalue];
    Ok(Compared {
        whole: numbers(found.whole),
        columns: found.columns.into_iter().map(numbers).collect(),
        adjusted: found.adjusted,
        places: found.selected.iter().map(|choice| choice.index).collect(),
        gains: found.selected.iter().map(|choice| choice.gain).collect(),
        relation: found.relation.map(numbers),
    })
}
