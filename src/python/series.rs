//! Bindings for time series. `trials` are the numbers of rows of the trials, which follow each
//! other.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::batch::{Measures, QuestionArg};
use super::columns::Options;
use super::convert::{Runner, copy};
use super::room::results;
use crate::series::{self, LaggedInfo, Lags, Link, Network, Timeline, allow_for_memory};
use crate::stats::tail;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lagged_info, module)?)?;
    module.add_function(wrap_pyfunction!(transfer_entropy, module)?)?;
    module.add_function(wrap_pyfunction!(network, module)?)?;
    module.add_function(wrap_pyfunction!(serial_pvalues, module)?)
}

/// The estimates with their p-values, the stride, and the baseline at each order.
#[pyfunction]
fn lagged_info<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    lags: Vec<i64>,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<(Measures, usize, Floats<'py>)> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let orders = settings.orders.len();
    let need = question.sizes().lagged(count, &settings) + results(lags.len(), 100 + 10 * orders);
    let LaggedInfo { tests, stride, baseline } = runner.run(py, need, move || {
        copied.ask(|asked| series::lagged(asked, &Timeline::new(&trials), &lags, count, &settings))
    })?;
    let (measures, pvalues): (Vec<_>, _) = tests.into_iter().unzip();
    Ok((Measures::of(py, &measures, pvalues, orders)?, stride, baseline.into_pyarray(py)))
}

/// For the lags of the source and of the target, which are searched for if there are none.
#[pyfunction]
fn transfer_entropy<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    lags: [Vec<usize>; 2],
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<Measures> {
    let (copied, settings, [source, target]) = (question.copy()?, options.settings()?, lags);
    let (orders, lags) = (settings.orders.len(), Lags { source, target });
    let need = question.sizes().history(lags.most(), count);
    let (measure, pvalue) = runner.run(py, need, move || {
        copied.ask_with(true, |asked| {
            series::transfer(asked, &Timeline::new(&trials), &lags, count, &settings)
        })
    })?;
    Measures::of(py, &[measure], vec![pvalue], orders)
}

/// The links into `targets`, for the longest lag and the level.
#[pyfunction]
fn network<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    targets: Vec<usize>,
    search: (usize, f64),
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Link>> {
    let (copied, settings, (max_lag, level)) = (question.copy()?, options.settings()?, search);
    runner.run(py, question.sizes().history([max_lag; 3], 0), move || {
        let network = Network { timeline: &Timeline::new(&trials), max_lag, level };
        copied.ask_with(true, |asked| network.links(asked, &targets, &settings))
    })
}

/// The p-values of these cells of a table whose rows are in the order of time, and the adjusted
/// ones.
#[pyfunction]
fn serial_pvalues<'py>(
    py: Python<'py>,
    table: QuestionArg<'py>,
    cells: Bound<'py, PyArray1<i64>>,
    pvalues: Floats<'py>,
    options: Options,
    runner: Runner,
) -> PyResult<[Floats<'py>; 2]> {
    let (copied, settings) = (table.copy()?, options.settings()?);
    let (cells, mut pvalues) = (copy(&cells, |cell| cell as usize)?, copy(&pvalues, |p| p)?);
    let need = table.sizes().memories() + results(cells.len(), 8);
    let found = runner.run(py, need, move || {
        let table = copied.table();
        let has_target = table.right.is_some();
        let table = table.prepared(has_target, &settings)?;
        let width = table.shape()[1];
        let pairs: Vec<_> = cells.iter().map(|cell| [cell / width, cell % width]).collect();
        allow_for_memory(&table, &pairs, &mut pvalues, &settings);
        let mut adjusted = pvalues.clone();
        tail::adjust(&mut adjusted);
        Ok([pvalues, adjusted])
    })?;
    Ok(found.map(|values| values.into_pyarray(py)))
}
