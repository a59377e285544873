//! Runs one job on each sample or table of a batch, in parallel. A plain call is a batch of one.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::columns::{ColumnArg, Unranked};
use super::convert::{Runner, copy};
use crate::data::{Counts, Question};
use crate::estimate::Settings;
use crate::estimate::information::Measure;
use crate::estimate::table::Table;
use crate::inference::table::Associations;
use crate::runtime::error::Result;
use crate::runtime::task;

/// `regomi._input.questions.Question`.
#[derive(FromPyObject)]
pub struct QuestionArg<'py> {
    pub x: Vec<ColumnArg<'py>>,
    y: Vec<ColumnArg<'py>>,
    given: Vec<ColumnArg<'py>>,
    pub groups: Vec<ColumnArg<'py>>,
    weights: Option<Bound<'py, PyArray1<f32>>>,
    /// The counts, and whether they matter.
    copies: Option<(Bound<'py, PyArray1<f32>>, bool)>,
}

/// A copy of a question, not yet ranked.
pub struct Copied {
    parts: [Unranked; 4],
    weights: Option<Vec<f32>>,
    copies: Option<Counts>,
}

impl QuestionArg<'_> {
    pub fn copy(&self) -> PyResult<Copied> {
        let [x, y, given, groups] =
            [&self.x, &self.y, &self.given, &self.groups].map(|part| Unranked::copy(part));
        let copies = |(counts, matter): &(_, bool)| {
            PyResult::Ok(Counts { counts: copy(counts, |count| count)?, matter: *matter })
        };
        Ok(Copied {
            parts: [x?, y?, given?, groups?],
            weights: self.weights()?,
            copies: self.copies.as_ref().map(copies).transpose()?,
        })
    }

    pub fn weights(&self) -> PyResult<Option<Vec<f32>>> {
        self.weights.as_ref().map(|all| copy(all, |weight| weight)).transpose()
    }
}

impl Copied {
    /// Each column of x against each of y, or against each other if there is no y.
    pub fn table(self) -> Table {
        let is_conditional = self.parts[2].len() > 0;
        self.ranked(is_conditional)
    }

    /// [`Self::table`], whose columns keep their values if the model `may_read` them.
    pub fn ranked(self, may_read: bool) -> Table {
        let [x, y, given, groups] = self.parts;
        let (left, right) = rayon::join(|| x.rank(may_read), || y.rank(may_read));
        let right = (!right.is_empty()).then_some(right);
        Table {
            left,
            right,
            given: given.rank(true),
            groups: groups.rank(false).pop(),
            weights: self.weights,
            copies: self.copies,
        }
    }

    /// For x against y as a whole, or for the total of x if there is no y.
    pub fn ask<T>(self, answer: impl FnOnce(&Question) -> T) -> T {
        let [x, y, given, _] = self.parts.each_ref().map(Unranked::len);
        self.ask_with(y > 0 && x + y + given > 2, answer)
    }

    /// [`Self::ask`], for columns that keep their values if the model `may_read` them.
    pub fn ask_with<T>(self, may_read: bool, answer: impl FnOnce(&Question) -> T) -> T {
        answer(&self.ranked(may_read).whole())
    }
}

/// Too few rows are NaN in a batch, and otherwise an error.
pub fn known(measure: Measure, is_batch: bool, settings: &Settings) -> Result<Measure> {
    if is_batch { Ok(measure) } else { measure.required(settings) }
}

/// Runs `job` on each item. If they are a batch, they are the steps of its progress.
pub fn each<S: Send + 'static, T: Send + 'static>(
    py: Python<'_>,
    items: Vec<S>,
    is_batch: bool,
    runner: &Runner,
    job: impl Fn(S) -> Result<T> + Send + Sync + 'static,
) -> PyResult<Vec<T>> {
    let step = usize::from(is_batch);
    let counted = move |item| job(item).inspect(|_| task::advance(step));
    runner.run(py, move || {
        task::expect(step * items.len());
        items.into_par_iter().panic_fuse().map(counted).collect()
    })
}

pub fn copies(questions: &[QuestionArg]) -> PyResult<Vec<Copied>> {
    questions.iter().map(QuestionArg::copy).collect()
}

/// One row for each sample, and one column for each order.
pub fn by_order(
    py: Python<'_>,
    rows: impl ExactSizeIterator<Item = Vec<f64>>,
    orders: usize,
) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let shape = [rows.len(), orders];
    rows.flatten().collect::<Vec<_>>().into_pyarray(py).reshape(shape)
}

/// `regomi._core.Measures`: a row for each sample or pair.
#[pyclass(frozen, get_all, module = "regomi._core")]
pub struct Measures {
    /// In nats, and as scores, with a column for each order.
    info: Py<PyArray2<f64>>,
    score: Py<PyArray2<f64>>,
    n: Py<PyArray1<i64>>,
    /// Empty unless they were asked for.
    pvalue: Py<PyArray1<f64>>,
    adjusted: Py<PyArray1<f64>>,
}

impl Measures {
    pub fn new(py: Python<'_>, found: Associations, orders: usize) -> PyResult<Self> {
        let matrix = |values: Vec<f64>| {
            let shape = [values.len() / orders, orders];
            values.into_pyarray(py).reshape(shape).map(Bound::unbind)
        };
        Ok(Self {
            info: matrix(found.information)?,
            score: matrix(found.scores)?,
            n: found.rows.into_pyarray(py).unbind(),
            pvalue: found.pvalues.into_pyarray(py).unbind(),
            adjusted: found.adjusted.into_pyarray(py).unbind(),
        })
    }

    pub fn of(
        py: Python<'_>,
        measures: &[Measure],
        pvalues: Vec<f64>,
        orders: usize,
    ) -> PyResult<Self> {
        let found = Associations {
            information: measures.iter().flat_map(|measure| measure.information.clone()).collect(),
            scores: measures.iter().flat_map(Measure::scores).collect(),
            rows: measures.iter().map(|measure| measure.rows as i64).collect(),
            pvalues,
            adjusted: Vec::new(),
        };
        Self::new(py, found, orders)
    }
}
