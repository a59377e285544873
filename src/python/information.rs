//! Bindings for information, entropy and the copula. Each result's last axis is the order.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArrayMethods};
use pyo3::prelude::*;
use rayon::iter::Either;

use super::batch::{Measures, QuestionArg, by_order, copies, each, known, need_of, need_of_tables};
use super::columns::{ColumnArg, Options, Unranked, size};
use super::convert::{Runner, copy_each, listed};
use super::room::Sizes;
use crate::data::{self, Counts};
use crate::estimate::Settings;
use crate::estimate::entropy::{differential, discrete};
use crate::estimate::{information, table};

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Measures>()?;
    module.add_function(wrap_pyfunction!(empirical_copula, module)?)?;
    module.add_function(wrap_pyfunction!(mutual_info, module)?)?;
    module.add_function(wrap_pyfunction!(entropy, module)?)?;
    module.add_function(wrap_pyfunction!(distinct_rows, module)?)?;
    module.add_function(wrap_pyfunction!(pairs, module)?)
}

#[pyfunction]
fn empirical_copula<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] data: Vec<ColumnArg<'py>>,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let need = size(&data).ranks();
    let (data, settings) = (Unranked::copy(&data)?, options.settings()?);
    let shares = runner.run(py, need, move || data::empirical(&data.rank(false), settings.seed))?;
    Ok(shares.into_pyarray(py))
}

/// The information of each question. With no y, that is the total among x.
#[pyfunction]
fn mutual_info<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] questions: Vec<QuestionArg<'py>>,
    is_batch: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Measures> {
    let settings = Settings { counted: !is_batch, ..options.settings()? };
    let orders = settings.orders.len();
    let need = need_of(&questions, orders, |sizes| sizes.estimate(&settings));
    let measures = each(py, copies(&questions)?, is_batch, &runner, need, move |copied| {
        let measure = copied.ask(|question| match question.y {
            [] => information::total(question, &settings),
            _ => information::mutual(question, &settings),
        });
        known(measure?, is_batch, &settings)
    })?;
    Measures::of(py, &measures, Vec::new(), orders)
}

/// One row for each question. The columns of its x are all labels, or all floats.
#[pyfunction]
fn entropy<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] questions: Vec<QuestionArg<'py>>,
    is_batch: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let copy = |question: &QuestionArg| match question
        .x
        .iter()
        .map(ColumnArg::numbers)
        .collect::<PyResult<_>>()?
    {
        Some(numbers) => {
            Ok(Either::Left((numbers, Unranked::copy(&question.groups)?, question.weights()?)))
        }
        None => question.copy().map(Either::Right),
    };
    let samples = copy_each(&questions, copy)?;
    let settings = options.settings()?;
    let orders = settings.orders.len();
    let are_numbers = samples.iter().any(Either::is_left);
    let need = |Sizes { x, .. }| if are_numbers { x.cloud() } else { x.ranks() + x.ranks() };
    let need = need_of(&questions, orders, need);
    let rows = each(py, samples, is_batch, &runner, need, move |data| match data {
        Either::Left((numbers, groups, weights)) => differential(
            numbers,
            groups.rank(false).first(),
            weights.as_deref(),
            is_batch,
            &settings,
        ),
        Either::Right(labels) => labels.ask(|question| discrete(question, is_batch, &settings)),
    })?;
    by_order(py, rows.into_iter(), orders)
}

/// One of each set of copied rows, their weights, how many each stands for, and whether that changes
/// the law.
type DistinctRows<'py> = (Bound<'py, PyArray1<u32>>, Option<Floats<'py>>, Floats<'py>, bool);
type Floats<'py> = Bound<'py, PyArray1<f32>>;

/// `None` if no rows are copies.
#[pyfunction]
fn distinct_rows<'py>(
    py: Python<'py>,
    table: QuestionArg<'py>,
    options: Options,
    runner: Runner,
) -> PyResult<Option<DistinctRows<'py>>> {
    let (data, weights) = (Unranked::copy(&table.x)?, table.weights()?);
    let settings = options.settings()?;
    let need = size(&table.x).ranks();
    let found = runner
        .run(py, need, move || Ok(table::without_copies(&data.rank(false), settings.seed)))?;
    Ok(found.map(|(copies, Counts { counts, matter })| {
        let weights = weights.map(|all| copies.means(&all).into_pyarray(py));
        (copies.rows.into_pyarray(py), weights, counts.into_pyarray(py), matter)
    }))
}

/// A matrix for each table. If x holds `features` of y, their gaps are values by default.
#[pyfunction]
fn pairs<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] tables: Vec<QuestionArg<'py>>,
    features: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Bound<'py, PyArray3<f64>>>> {
    let settings = options.settings()?;
    let width = settings.orders.len();
    let need = need_of_tables(&tables, width, &settings);
    let matrices = each(py, copies(&tables)?, false, &runner, need, move |copied| {
        let table = copied.table().prepared(features, &settings)?;
        let cells = table.map(&settings, width, |cell, slots| {
            slots.copy_from_slice(&cell.measure.values(&settings))
        })?;
        Ok((cells, table.shape()))
    })?;
    matrices
        .into_iter()
        .map(|(cells, [rows, columns])| cells.into_pyarray(py).reshape([rows, columns, width]))
        .collect()
}
