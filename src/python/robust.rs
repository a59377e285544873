//! Bindings for the tour, the k-MST and robust entropy.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use super::convert::{self, GraphArrays, Runner};
use crate::graph;

#[pyfunction]
fn tsp<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    convert::graph_arrays(py, runner.run(py, || Ok(graph::tsp::tsp(&points)))?)
}

#[pyfunction]
fn k_mst<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
    n_keep: usize,
    cells: Option<usize>,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    convert::graph_arrays(py, runner.run(py, || graph::kmst::k_mst(&points, n_keep, cells))?)
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tsp, module)?)?;
    module.add_function(wrap_pyfunction!(k_mst, module)?)
}
