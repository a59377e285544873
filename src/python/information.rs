//! Bindings for information, entropy and the copula. Each result's last axis is the order.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use rayon::iter::Either;
use rayon::prelude::*;

use super::columns::{ColumnArg, Options, Unranked};
use super::convert::Runner;
use crate::copula;
use crate::error::Result;
use crate::estimate::Settings;
use crate::estimate::entropy::{differential, discrete};
use crate::estimate::information::{self, Measure};
use crate::estimate::table::Table;
use crate::task;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(empirical_copula, module)?)?;
    module.add_function(wrap_pyfunction!(mutual_info, module)?)?;
    module.add_function(wrap_pyfunction!(total_correlation, module)?)?;
    module.add_function(wrap_pyfunction!(entropy, module)?)?;
    module.add_function(wrap_pyfunction!(pairs, module)?)
}

#[pyfunction]
fn empirical_copula<'py>(
    py: Python<'py>,
    data: Vec<ColumnArg<'py>>,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (data, settings) = (Unranked::copy(&data)?, options.settings()?);
    let shares = runner.run(py, move || copula::empirical(&data.rank(), settings.seed))?;
    Ok(shares.into_pyarray(py))
}

/// One row for each sample of x, y and the condition.
#[pyfunction]
fn mutual_info<'py>(
    py: Python<'py>,
    samples: Vec<[Vec<ColumnArg<'py>>; 3]>,
    is_batch: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let copy = |[x, y, given]: &[Vec<ColumnArg>; 3]| {
        Ok((Unranked::copy(x)?, Unranked::copy(y)?, Unranked::copy(given)?))
    };
    let samples = samples.iter().map(copy).collect::<Result<Vec<_>>>()?;
    each_sample(py, samples, options, &runner, move |(x, y, given), settings| {
        let (x, y) = rayon::join(|| x.rank(), || y.rank());
        values(information::mutual(&x, &y, &given.rank(), settings)?, is_batch, settings)
    })
}

/// One row for each sample.
#[pyfunction]
fn total_correlation<'py>(
    py: Python<'py>,
    samples: Vec<Vec<ColumnArg<'py>>>,
    is_batch: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let samples = samples.iter().map(|data| Unranked::copy(data)).collect::<Result<Vec<_>>>()?;
    each_sample(py, samples, options, &runner, move |data, settings| {
        values(information::total(&data.rank(), settings)?, is_batch, settings)
    })
}

/// One row for each sample. Its columns are all labels, or all floats.
#[pyfunction]
fn entropy<'py>(
    py: Python<'py>,
    samples: Vec<Vec<ColumnArg<'py>>>,
    is_batch: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let copy = |data: &Vec<ColumnArg>| match data.iter().map(ColumnArg::numbers).collect() {
        Some(numbers) => Ok(Either::Left(numbers)),
        None => Unranked::copy(data).map(Either::Right),
    };
    let samples = samples.iter().map(copy).collect::<Result<Vec<_>>>()?;
    each_sample(py, samples, options, &runner, move |data, settings| match data {
        Either::Left(numbers) => differential(numbers, is_batch, settings),
        Either::Right(labels) => discrete(&labels.rank(), is_batch, settings),
    })
}

pub fn values(measure: Measure, is_batch: bool, settings: &Settings) -> Result<Vec<f64>> {
    Ok(if is_batch { measure } else { measure.required(settings)? }.values(settings))
}

fn each_sample<'py, S: Send + 'static>(
    py: Python<'py>,
    samples: Vec<S>,
    options: Options,
    runner: &Runner,
    estimate: impl Fn(S, &Settings) -> Result<Vec<f64>> + Send + Sync + 'static,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let settings = options.settings()?;
    let shape = [samples.len(), settings.orders.len()];
    let row = move |sample| estimate(sample, &settings).inspect(|_| task::advance(1));
    let rows: Vec<Vec<f64>> = runner.run(py, move || {
        task::expect(samples.len());
        samples.into_par_iter().panic_fuse().map(row).collect()
    })?;
    rows.concat().into_pyarray(py).reshape(shape)
}

/// The left columns, the right ones if they are others, and the condition.
type TableArg<'py> = (Vec<ColumnArg<'py>>, Option<Vec<ColumnArg<'py>>>, Vec<ColumnArg<'py>>);

/// A matrix for each table.
#[pyfunction]
fn pairs<'py>(
    py: Python<'py>,
    tables: Vec<TableArg<'py>>,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Bound<'py, PyArray3<f64>>>> {
    let settings = options.settings()?;
    let width = settings.orders.len();
    let copy = |(left, right, given): &TableArg| {
        let right = right.as_deref().map(Unranked::copy).transpose()?;
        Ok((Unranked::copy(left)?, right, Unranked::copy(given)?))
    };
    let tables = tables.iter().map(copy).collect::<Result<Vec<_>>>()?;
    let matrix = move |(left, right, given): (Unranked, Option<Unranked>, Unranked)| {
        let fill = |_, measure: &Measure, cell: &mut [f64]| {
            cell.copy_from_slice(&measure.values(&settings));
            Ok(())
        };
        let (left, right, given) = (left.rank(), right.map(Unranked::rank), given.rank());
        let table = Table { left: &left, right: right.as_deref(), given: &given };
        Ok((table.map(&settings, width, fill)?, table.shape()))
    };
    let matrices: Vec<_> =
        runner.run(py, move || tables.into_par_iter().panic_fuse().map(matrix).collect())?;
    let array = |(cells, [rows, columns]): (Vec<f64>, [usize; 2])| {
        cells.into_pyarray(py).reshape([rows, columns, width])
    };
    matrices.into_iter().map(array).collect()
}
