//! The binding for feature selection.

use pyo3::prelude::*;

use super::batch::QuestionArg;
use super::columns::Options;
use super::convert::Runner;
use crate::explain::select::Wanted;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Selection>()?;
    module.add_function(wrap_pyfunction!(select, module)?)
}

#[pyclass(frozen, get_all, module = "regomi._core")]
struct Selection {
    places: Vec<usize>,
    gains: Vec<f64>,
    pvalues: Vec<f64>,
    information: f64,
}

#[pyfunction]
fn select<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    count: Option<usize>,
    all: bool,
    level: f64,
    options: Options,
    runner: Runner,
) -> PyResult<Selection> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let wanted = Wanted { count, all, level };
    let found = runner.run(py, question.sizes().models(), move || {
        copied
            .ask_with(true, |question| crate::explain::select::select(question, wanted, &settings))
    })?;
    Ok(Selection {
        places: found.chosen.iter().map(|choice| choice.index).collect(),
        gains: found.chosen.iter().map(|choice| choice.gain).collect(),
        pvalues: found.chosen.iter().map(|choice| choice.pvalue).collect(),
        information: found.information,
    })
}
