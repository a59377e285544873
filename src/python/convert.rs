//! Conversions that all bindings share.
//!
//! Input is copied while the GIL is held, so another thread's writes cannot reach a running job.

use std::num::NonZero;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::error::{Error, Limit, Result, ensure, try_vec};
use crate::graph::Graph;
use crate::points::Points;
use crate::task::{self, Progress};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) | Error::OverLimit { .. } => PyValueError::new_err(message),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::Internal(_) => PyRuntimeError::new_err(message),
        }
    }
}

/// How to run a call: `regomi._options.Runner`.
#[derive(FromPyObject)]
pub struct Runner {
    /// 0 is all the threads that the process may use.
    threads: usize,
    report: Option<Py<PyAny>>,
}

impl Runner {
    /// Runs `job` with the GIL released. Ctrl-C cancels it.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let watch = |Progress { done, total }| {
            Python::attach(|py| {
                if let Some(report) = self.report.as_ref().filter(|_| total > 0) {
                    report.call1(py, (done, total))?;
                }
                py.check_signals()
            })
        };
        py.detach(|| task::run(NonZero::new(self.threads), watch, job))
    }
}

/// Copies an (n, d) array with any strides. Its coordinates must be finite.
pub fn points(array: &PyReadonlyArray2<'_, f64>, name: &str) -> Result<Points> {
    let view = array.as_array();
    let (len, dim) = view.dim();
    Limit::ROWS.check(len)?;
    Limit::GRAPH_COLUMNS.check(dim)?;
    ensure!(dim > 0, "{name} has no columns");
    let mut coordinates = try_vec(0.0, len * dim)?;
    coordinates.iter_mut().zip(view).for_each(|(copy, &value)| *copy = value);
    if let Some(at) = coordinates.iter().position(|value| !value.is_finite()) {
        let (value, row, column) = (coordinates[at], at / dim, at % dim);
        return Err(Error::Invalid(format!(
            "{name} must be finite, but has {value} in row {row}, column {column}"
        )));
    }
    Ok(Points::new(coordinates, dim))
}

/// A graph's edges, shape (m, 2), and lengths, shape (m,).
pub type GraphArrays<'py> = (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f64>>);

pub fn graph_arrays(py: Python<'_>, graph: Graph) -> PyResult<GraphArrays<'_>> {
    let mut ends = try_vec(0, 2 * graph.edges.len())?;
    ends.iter_mut().zip(graph.edges.as_flattened()).for_each(|(end, &row)| *end = i64::from(row));
    Ok((ends.into_pyarray(py).reshape([graph.edges.len(), 2])?, graph.lengths.into_pyarray(py)))
}
