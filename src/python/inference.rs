//! Bindings for tests, intervals and series.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::columns::{ColumnArg, Options, Unranked};
use super::convert::Runner;
use super::information::values;
use crate::copula::Column;
use crate::error::Result;
use crate::estimate::Settings;
use crate::estimate::information::Measure;
use crate::estimate::table::Table;
use crate::inference::independence::{self, Resamples};
use crate::inference::series::{self, Findings};
use crate::inference::{interval, table};
use crate::task;

/// x, y and the condition.
type Sample<'py> = [Vec<ColumnArg<'py>>; 3];

/// A row for each estimate, with its value at each order and then its p-value; the stride; and the
/// baseline at each order.
type SeriesArrays<'py> = (Bound<'py, PyArray2<f64>>, usize, Bound<'py, PyArray1<f64>>);

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(independence_test, module)?)?;
    module.add_function(wrap_pyfunction!(confidence_interval, module)?)?;
    module.add_function(wrap_pyfunction!(lagged_info, module)?)?;
    module.add_function(wrap_pyfunction!(transfer_entropy, module)?)?;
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

/// One row for each sample: the estimate at each order, then the p-value.
#[pyfunction]
fn independence_test<'py>(
    py: Python<'py>,
    samples: Vec<Sample<'py>>,
    is_batch: bool,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let settings = options.settings()?;
    let resamples = Resamples { count, counted: !is_batch };
    each_sample(py, &samples, is_batch, settings.orders.len() + 1, &runner, move |sample| {
        let (measure, pvalue) = independence::test(sample, resamples, &settings)?;
        Ok([values(measure, is_batch, &settings)?, vec![pvalue]].concat())
    })
}

/// One row for each sample: the estimate at each order, then the low ends, then the high ones.
#[pyfunction]
fn confidence_interval<'py>(
    py: Python<'py>,
    samples: Vec<Sample<'py>>,
    is_batch: bool,
    level: f64,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let settings = options.settings()?;
    let splits = Resamples { count, counted: !is_batch };
    each_sample(py, &samples, is_batch, 3 * settings.orders.len(), &runner, move |sample| {
        let measures = interval::interval(sample, level, splits, !is_batch, &settings)?;
        let parts = measures.into_iter().map(|measure| values(measure, is_batch, &settings));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    })
}

#[pyfunction]
fn lagged_info<'py>(
    py: Python<'py>,
    series: [Vec<ColumnArg<'py>>; 2],
    lags: Vec<i64>,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<SeriesArrays<'py>> {
    of_series(py, &series, options, &runner, move |x, y, settings| {
        series::lagged(x, y, &lags, count, settings)
    })
}

#[pyfunction]
fn transfer_entropy<'py>(
    py: Python<'py>,
    series: [Vec<ColumnArg<'py>>; 2],
    lag: usize,
    history: usize,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<SeriesArrays<'py>> {
    of_series(py, &series, options, &runner, move |source, target, settings| {
        series::transfer(source, target, [lag, history], count, settings)
    })
}

fn each_sample<'py>(
    py: Python<'py>,
    samples: &[Sample<'py>],
    is_batch: bool,
    width: usize,
    runner: &Runner,
    row: impl Fn([&[Column]; 3]) -> Result<Vec<f64>> + Send + Sync + 'static,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let copy = |[x, y, given]: &Sample| {
        Ok([Unranked::copy(x)?, Unranked::copy(y)?, Unranked::copy(given)?])
    };
    let copies = samples.iter().map(copy).collect::<Result<Vec<_>>>()?;
    let ranked_row = move |sample: [Unranked; 3]| {
        let [x, y, given] = sample.map(Unranked::rank);
        row([&x, &y, &given]).inspect(|_| task::advance(is_batch.into()))
    };
    let rows: Vec<Vec<f64>> = runner.run(py, move || {
        task::expect(if is_batch { copies.len() } else { 0 });
        copies.into_par_iter().panic_fuse().map(ranked_row).collect()
    })?;
    rows.concat().into_pyarray(py).reshape([samples.len(), width])
}

fn of_series<'py>(
    py: Python<'py>,
    [x, y]: &[Vec<ColumnArg<'py>>; 2],
    options: Options,
    runner: &Runner,
    find: impl Fn(&[Column], &[Column], &Settings) -> Result<Findings> + Send + Sync + 'static,
) -> PyResult<SeriesArrays<'py>> {
    let (x, y, settings) = (Unranked::copy(x)?, Unranked::copy(y)?, options.settings()?);
    let width = settings.orders.len() + 1;
    let (rows, stride, baseline) = runner.run(py, move || {
        let Findings { tests, stride, baseline } = find(&x.rank(), &y.rank(), &settings)?;
        let row = |(measure, p): &(Measure, f64)| [measure.values(&settings), vec![*p]].concat();
        Ok((tests.iter().flat_map(row).collect::<Vec<f64>>(), stride, baseline))
    })?;
    let shape = [rows.len() / width, width];
    let rows = rows.into_pyarray(py).reshape(shape)?;
    Ok((rows, stride, baseline.into_pyarray(py)))
}
