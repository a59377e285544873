//! Conversions that all bindings share.
//!
//! Input is copied while the GIL is held, so another thread's writes cannot reach a running job.

use std::num::NonZero;

use numpy::ndarray::{ArrayViewMut, Axis, Dimension, Zip};
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray1, PyArray2};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use super::room::Size;
use crate::data::Points;
use crate::graph::Graph;
use crate::runtime::error::{Error, Limit, Result, try_vec, try_with_capacity};
use crate::runtime::memory::{LEAST_BYTES, Need, check_room};
use crate::runtime::task::{self, Progress};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Invalid(_) | Error::OverLimit { .. } => PyValueError::new_err(message),
            Error::OutOfMemory { .. } | Error::Threads { .. } => PyMemoryError::new_err(message),
            Error::Internal(_) => PyRuntimeError::new_err(message),
        }
    }
}

/// How to run a call: `regomi._input.options.Runner`.
#[derive(FromPyObject)]
pub struct Runner {
    /// 0 is all the threads that the process may use.
    threads: usize,
    report: Option<Py<PyAny>>,
}

impl Runner {
    /// Runs `job` with the GIL released, if there is room for its `need`. Ctrl-C cancels it.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        need: Need,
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
        py.detach(|| task::run_within(need, NonZero::new(self.threads), watch, job))
    }
}

/// Checks for room for the small blocks that describe so many `items`: names, views and lists.
///
/// For a few it asks `malloc`, which is far quicker than the system, and keeps the block at hand.
fn headroom(items: usize) -> Result<()> {
    const FEW: usize = 64;
    const ITEM_BYTES: usize = 512;
    if items > FEW {
        return check_room(LEAST_BYTES + items * ITEM_BYTES);
    }
    try_with_capacity::<u8>(FEW * ITEM_BYTES).map(|block| drop(std::hint::black_box(block)))
}

/// The items of a list that may be long.
pub fn listed<'py, T: FromPyObjectOwned<'py>>(list: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    headroom(list.len()?)?;
    list.extract()
}

/// A copy of each item.
pub fn copy_each<S, T>(items: &[S], copy: impl Fn(&S) -> PyResult<T>) -> PyResult<Vec<T>> {
    let mut copies = try_with_capacity(items.len())?;
    for item in items {
        headroom(0)?;
        copies.push(copy(item)?);
    }
    Ok(copies)
}

/// Copies an array with any strides, row by row, and hears Ctrl-C between blocks of rows.
///
/// A signal's handler may touch the array, so no borrow lasts from one block to the next.
pub fn copy<T: Element + Copy, U: Clone + Default, D: Dimension>(
    array: &Bound<'_, PyArray<T, D>>,
    convert: impl Fn(T) -> U,
) -> PyResult<Vec<U>> {
    const BLOCK: usize = 1 << 16;
    let (len, width) = (array.shape()[0], array.shape()[1..].iter().product::<usize>());
    Limit::ROWS.check(len)?;
    let mut copies = try_with_capacity(len * width)?;
    headroom(0)?;
    let step = BLOCK.div_ceil(width.max(1));
    for start in (0..len).step_by(step) {
        array.py().check_signals()?;
        let (borrowed, end) = (array.readonly(), len.min(start + step));
        let block = borrowed.as_array().slice_axis_move(Axis(0), (start..end).into());
        copies.resize(end * width, U::default());
        let slots = ArrayViewMut::from_shape(block.raw_dim(), &mut copies[start * width..]);
        let slots = slots.map_err(|_| Error::Invalid("an array changed while it was read".into()));
        Zip::from(slots?).and(block).for_each(|slot, &value| *slot = convert(value));
    }
    Ok(copies)
}

/// Copies an (n, d) array. Its coordinates must be finite.
pub fn points(array: &Bound<'_, PyArray2<f64>>, name: &str) -> PyResult<Points> {
    let dim = array.shape()[1];
    Limit::GRAPH_COLUMNS.check(dim)?;
    if dim == 0 {
        return Err(PyValueError::new_err(format!("{name} has no columns")));
    }
    let coordinates = copy(array, |value| value)?;
    if let Some(at) = coordinates.iter().position(|value| !value.is_finite()) {
        let (value, row, column) = (coordinates[at], at / dim, at % dim);
        return Err(PyValueError::new_err(format!(
            "{name} must be finite, but has {value} in row {row}, column {column}"
        )));
    }
    Ok(Points::new(coordinates, dim))
}

pub fn size(points: &Points) -> Size {
    Size::dense(points.len(), points.dim())
}

/// A graph's edges, shape (m, 2), and lengths, shape (m,).
pub type GraphArrays<'py> = (Bound<'py, PyArray2<i64>>, Bound<'py, PyArray1<f64>>);

pub fn graph_arrays(py: Python<'_>, graph: Graph) -> PyResult<GraphArrays<'_>> {
    let mut ends = try_vec(0, 2 * graph.edges.len())?;
    ends.iter_mut().zip(graph.edges.as_flattened()).for_each(|(end, &row)| *end = i64::from(row));
    Ok((ends.into_pyarray(py).reshape([graph.edges.len(), 2])?, graph.lengths.into_pyarray(py)))
}

/// The floats that decimals print as, and whether each has so few digits that no other has its
/// float. Python's own conversion takes twice as long.
#[pyfunction]
pub fn decimal_floats<'py>(
    decimals: &Bound<'py, PyList>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, bool)> {
    let (mut floats, mut are_short) = (try_with_capacity(decimals.len())?, true);
    for decimal in decimals {
        let text = decimal.str()?;
        let text = text.to_str()?;
        are_short &= text.len() <= f64::DIGITS as usize && !text.contains(['E', 'e']);
        floats.push(text.parse()?);
    }
    Ok((floats.into_pyarray(decimals.py()), are_short))
}

/// The microseconds of times or datetimes, from the bytes that pickle keeps: a datetime's year in
/// two, its month and its day; then the hour, the minute, the second, and the microsecond in three.
///
/// A zone would change the order. It is a second argument, and so raises a `ValueError`.
#[pyfunction]
pub fn clock_keys<'py>(clocks: &Bound<'py, PyList>) -> PyResult<(Bound<'py, PyArray1<u64>>, bool)> {
    let reduce = clocks.get_item(0)?.get_type().getattr("__reduce__")?;
    let key = |clock| {
        let (_, (state,)): (Bound<PyAny>, (Bound<PyBytes>,)) = reduce.call1((clock,))?.extract()?;
        let (date, time) = state.as_bytes().split_at(state.as_bytes().len() - 6);
        let number = |bytes: &[u8], radix| bytes.iter().fold(0, |n, &b| n * radix + u64::from(b));
        let days = match *date {
            [_, _, month, day] => day_number(number(&date[..2], 256), month.into(), day.into()),
            _ => 0,
        };
        PyResult::Ok((days * 86_400 + number(&time[..3], 60)) * 1_000_000 + number(&time[3..], 256))
    };
    let mut keys = try_with_capacity(clocks.len())?;
    for clock in clocks {
        keys.push(key(clock)?);
    }
    Ok((keys.into_pyarray(clocks.py()), true))
}

/// Counts days in the Gregorian calendar, with years that start in March, so that leap days end
/// them.
fn day_number(year: u64, month: u64, day: u64) -> u64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day
}
