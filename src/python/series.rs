//! Bindings for time series. `trials` are the numbers of rows of the trials, which follow each
//! other.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::batch::{Measures, QuestionArg};
use super::columns::Options;
use super::convert::{Runner, copy};
use super::room::results;
use crate::series::{
    self, LaggedInfo, Lags, Link, Network, Node, Timeline, Transfer, allow_for_memory,
};

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Held = (Vec<usize>, Vec<f64>, bool);

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lagged_info, module)?)?;
    module.add_function(wrap_pyfunction!(transfer_entropy, module)?)?;
    module.add_function(wrap_pyfunction!(suspects, module)?)?;
    module.add_function(wrap_pyfunction!(network, module)?)?;
    module.add_function(wrap_pyfunction!(least_pvalues, module)?)?;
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

/// For the lags of the source and of the target, which are searched for if there are none; and the
/// resamples and the interval's level. Gives the estimate and its ends, the power lost, and what was
/// held fixed.
#[pyfunction]
fn transfer_entropy<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    lags: [Vec<usize>; 2],
    asked: (usize, f64),
    options: Options,
    runner: Runner,
) -> PyResult<(Vec<Measures>, f64, Held)> {
    let (copied, settings, [source, target]) = (question.copy()?, options.settings()?, lags);
    let (orders, lags) = (settings.orders.len(), Lags { source, target });
    let need = question.sizes().history(lags.most(), asked.0);
    let Transfer { measures, test: [pvalue, lost], held } = runner.run(py, need, move || {
        copied.ask_with(true, |question| {
            series::transfer(question, &Timeline::new(&trials), &lags, asked, &settings)
        })
    })?;
    let each = measures.map(|measure| Measures::of(py, &[measure], vec![pvalue], orders));
    Ok((each.into_iter().collect::<PyResult<_>>()?, lost, held))
}

/// The values that may bear on each of `targets`, for the least and greatest lags and the level.
#[pyfunction]
fn suspects<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    search: ([usize; 2], f64),
    targets: Vec<usize>,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Vec<Node>>> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    runner.run(py, question.sizes().history([search.0[1]; 3], 0), move || {
        let timeline = &Timeline::new(&trials);
        let network = copied.ask_with(true, |x| Network::new(x, timeline, search, &settings))?;
        Ok(network.suspects(&targets))
    })
}

/// The links, from the [`suspects`] of all the series if those have been found elsewhere.
#[pyfunction]
fn network<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    trials: Vec<usize>,
    search: ([usize; 2], f64),
    found: Option<Vec<Vec<Node>>>,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Link>> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    runner.run(py, question.sizes().history([search.0[1]; 3], 0), move || {
        let timeline = &Timeline::new(&trials);
        let network = copied.ask_with(true, |x| Network::new(x, timeline, search, &settings))?;
        Ok(network.links(found))
    })
}

/// For these cells of a table whose rows are in the order of time: the p-values, the adjusted ones,
/// and whether each is a link through time at this level.
#[pyfunction]
fn serial_pvalues<'py>(
    py: Python<'py>,
    table: QuestionArg<'py>,
    cells: Bound<'py, PyArray1<i64>>,
    pvalues: Floats<'py>,
    level: f64,
    options: Options,
    runner: Runner,
) -> PyResult<(Floats<'py>, Floats<'py>, Bound<'py, PyArray1<bool>>)> {
    let (copied, settings) = (table.copy()?, options.settings()?);
    let (cells, mut pvalues) = (copy(&cells, |cell| cell as usize)?, copy(&pvalues, |p| p)?);
    let need = table.sizes().memories() + results(cells.len(), 8);
    let ((adjusted, through_time), pvalues) = runner.run(py, need, move || {
        let table = copied.table();
        let has_target = table.right.is_some();
        let table = table.prepared(has_target, &settings)?;
        let width = table.shape()[1];
        let pairs: Vec<_> = cells.iter().map(|cell| [cell / width, cell % width]).collect();
        Ok((allow_for_memory(&table, &pairs, &mut pvalues, level), pvalues))
    })?;
    Ok((pvalues.into_pyarray(py), adjusted.into_pyarray(py), through_time.into_pyarray(py)))
}

/// For rows in the order of time: the least p-value that memory allows each feature of the target.
#[pyfunction]
fn least_pvalues<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    level: f64,
    runner: Runner,
) -> PyResult<Floats<'py>> {
    let copied = question.copy()?;
    let least = move || Ok(copied.ask_with(false, |asked| series::least_pvalues(asked, level)));
    Ok(runner.run(py, question.sizes().memories(), least)?.into_pyarray(py))
}
