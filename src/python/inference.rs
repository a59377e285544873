//! Bindings for tests and intervals.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::batch::{Measures, QuestionArg, copies, each, known, need_of, need_of_tables};
use super::columns::Options;
use super::convert::{Runner, copy, listed};
use super::room::{Sizes, results};
use crate::estimate::{Settings, wide};
use crate::inference::min_p::Resamples;
use crate::inference::{independence, interval, table, tester};
use crate::runtime::memory::Need;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tester>()?;
    module.add_function(wrap_pyfunction!(independence_test, module)?)?;
    module.add_function(wrap_pyfunction!(confidence_interval, module)?)?;
    module.add_function(wrap_pyfunction!(screen_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(some_pair_tests, module)?)?;
    module.add_function(wrap_pyfunction!(pvalue, module)?)?;
    module.add_function(wrap_pyfunction!(pair_tests, module)?)
}

/// The numbers that are held for a tested pair: as it is written, sorted into fields, and adjusted.
fn held(orders: usize) -> usize {
    4 * orders + 8
}

/// Every pair of each table, row by row.
#[pyfunction]
fn pair_tests<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] tables: Vec<QuestionArg<'py>>,
    features: bool,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Measures>> {
    let settings = options.settings()?;
    let orders = settings.orders.len();
    let need = need_of_tables(&tables, held(orders), &settings);
    let found = each(py, copies(&tables)?, false, &runner, need, move |copied| {
        table::test_pairs(&copied.table().prepared(features, &settings)?, None, &settings)
    })?;
    found.into_iter().map(|found| Measures::new(py, found, orders)).collect()
}

/// The places of each pair's two columns, one pair after another, and the guess at its score.
type Screened<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<f32>>);

/// The `count` likeliest pairs of a table without copies of rows, in no order.
#[pyfunction]
fn screen_pairs<'py>(
    py: Python<'py>,
    table: QuestionArg<'py>,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<Screened<'py>> {
    let (copied, settings) = (table.copy()?, options.settings()?);
    let need = table.sizes().all().screen(count.min(table.sizes().cells()));
    let found = runner.run(py, need, move || {
        let table = copied.table().prepared(false, &settings)?;
        Ok(wide::screen(&table.left, table.right.as_deref(), count, settings.seed))
    })?;
    let (places, guesses): (Vec<_>, Vec<_>) = found.iter().map(|c| (c.at, c.guess)).unzip();
    Ok((places.into_flattened().into_pyarray(py), guesses.into_pyarray(py)))
}

/// The pairs whose columns are at these `places`, two by two.
#[pyfunction]
fn some_pair_tests<'py>(
    py: Python<'py>,
    table: QuestionArg<'py>,
    places: Bound<'py, PyArray1<i64>>,
    options: Options,
    runner: Runner,
) -> PyResult<Measures> {
    let (copied, settings) = (table.copy()?, options.settings()?);
    let (places, orders) = (copy(&places, |place| place as usize)?, settings.orders.len());
    let need = table.sizes().pairs(&settings) + results(places.len() / 2, held(orders));
    let found = runner.run(py, need, move || {
        let table = copied.table().prepared(false, &settings)?;
        table::test_pairs(&table, Some(places.as_chunks().0), &settings)
    })?;
    Measures::new(py, found, orders)
}

/// The estimates with their p-values, and the power that each test has lost.
#[pyfunction]
fn independence_test<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] questions: Vec<QuestionArg<'py>>,
    is_batch: bool,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<(Measures, Bound<'py, PyArray1<f64>>)> {
    let settings = Settings { counted: !is_batch, ..options.settings()? };
    let (resamples, orders) = (Resamples { count, counted: !is_batch }, settings.orders.len());
    let need = need_of(&questions, orders, |sizes| sizes.test(count, &settings));
    let found = each(py, copies(&questions)?, is_batch, &runner, need, move |copied| {
        let (measure, verdict) =
            copied.ask(|question| independence::test(question, resamples, &settings))?;
        Ok((known(measure, is_batch, &settings)?, (verdict.pvalue, verdict.power_lost)))
    })?;
    let (measures, (pvalues, lost)): (Vec<_>, (_, Vec<_>)) = found.into_iter().unzip();
    Ok((Measures::of(py, &measures, pvalues, orders)?, lost.into_pyarray(py)))
}

/// The estimates, the low ends and the high ones.
#[pyfunction]
fn confidence_interval<'py>(
    py: Python<'py>,
    #[pyo3(from_py_with = listed)] questions: Vec<QuestionArg<'py>>,
    is_batch: bool,
    level: f64,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<Vec<Measures>> {
    let settings = Settings { counted: !is_batch, ..options.settings()? };
    let (splits, orders) = (Resamples { count, counted: !is_batch }, settings.orders.len());
    let need = need_of(&questions, 3 * orders, |sizes| sizes.test(count, &settings));
    let found = each(py, copies(&questions)?, is_batch, &runner, need, move |copied| {
        let [estimate, low, high] = copied
            .ask(|question| interval::interval(question, level, splits, !is_batch, &settings))?;
        Ok([known(estimate, is_batch, &settings)?, low, high])
    })?;
    let part = |at: usize| {
        Measures::of(
            py,
            &found.iter().map(|each| each[at].clone()).collect::<Vec<_>>(),
            Vec::new(),
            orders,
        )
    };
    (0..3).map(part).collect()
}

#[pyfunction]
fn pvalue<'py>(
    py: Python<'py>,
    question: QuestionArg<'py>,
    count: usize,
    options: Options,
    runner: Runner,
) -> PyResult<f64> {
    let (copied, settings) = (question.copy()?, options.settings()?);
    let resamples = Resamples { count, counted: false };
    let need = question.sizes().test(count, &settings);
    runner.run(py, need, move || {
        copied.ask(|question| tester::pvalue(question, resamples, &settings))
    })
}

#[pyclass(frozen, module = "regomi._core")]
struct Tester {
    core: std::sync::Arc<tester::Tester>,
    settings: Settings,
    /// Those of the table, with one of its columns as x.
    sizes: Sizes,
}

impl Tester {
    fn need(&self, places: &[Vec<usize>; 3], resamples: usize) -> Need {
        let [x, y, given] = places.each_ref().map(|places| self.sizes.x.times(places.len()));
        Sizes { x, y, given, ..self.sizes }.test(resamples, &self.settings)
    }
}

#[pymethods]
impl Tester {
    #[new]
    fn new<'py>(
        py: Python<'py>,
        table: QuestionArg<'py>,
        options: Options,
        runner: Runner,
    ) -> PyResult<Self> {
        let (copied, settings) = (table.copy()?, options.settings()?);
        let (sizes, own) = (table.sizes(), settings.clone());
        let job = move || tester::Tester::new(copied.ranked(true), own);
        let core = runner.run(py, sizes.x.ranks(), job)?.into();
        Ok(Self { core, settings, sizes: Sizes { x: sizes.x.widest(), ..sizes } })
    }

    /// For the places of the columns of x, of y and of the condition.
    fn pvalue(
        &self,
        py: Python<'_>,
        places: [Vec<usize>; 3],
        count: usize,
        runner: Runner,
    ) -> PyResult<f64> {
        let (tester, need) = (self.core.clone(), self.need(&places, count));
        runner.run(py, need, move || tester.pvalue(&places, Resamples { count, counted: false }))
    }

    fn score(&self, py: Python<'_>, places: [Vec<usize>; 3], runner: Runner) -> PyResult<f64> {
        let (tester, need) = (self.core.clone(), self.need(&places, 0));
        runner.run(py, need, move || tester.score(&places))
    }
}
