//! Bindings for the tour, the k-MST and robust entropy.

use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;

use super::convert::{self, GraphArrays, Runner};
use crate::estimate::GraphKind;
use crate::estimate::robust::{self, RobustEntropy, RobustSettings};
use crate::graph;

#[pyfunction]
fn tsp<'py>(
    py: Python<'py>,
    points: Bound<'py, PyArray2<f64>>,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    let need = convert::size(&points).graph(GraphKind::Tsp);
    convert::graph_arrays(py, runner.run(py, need, move || Ok(graph::tsp::tsp(&points)))?)
}

#[pyfunction]
fn k_mst<'py>(
    py: Python<'py>,
    points: Bound<'py, PyArray2<f64>>,
    n_keep: usize,
    cells: Option<usize>,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    let need = convert::size(&points).graph(GraphKind::Kmst);
    convert::graph_arrays(
        py,
        runner.run(py, need, move || graph::kmst::k_mst(&points, n_keep, cells))?,
    )
}

type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// The entropies, the ends of the edges in pairs, and the curve.
#[pyfunction]
fn robust_entropy<'py>(
    py: Python<'py>,
    data: Bound<'py, PyArray2<f64>>,
    orders: Vec<f64>,
    keep: Option<f64>,
    cells: Option<usize>,
    seed: u64,
    runner: Runner,
) -> PyResult<(Floats<'py>, Bound<'py, PyArray1<u32>>, Floats<'py>)> {
    let data = convert::points(&data, "data")?;
    let need = convert::size(&data).cloud();
    let job = move || {
        robust::robust_entropy(&data, &RobustSettings { orders: &orders, keep, cells, seed })
    };
    let RobustEntropy { entropies, edges, curve } = runner.run(py, need, job)?;
    let ends = edges.into_flattened().into_pyarray(py);
    Ok((entropies.into_pyarray(py), ends, curve.into_pyarray(py)))
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tsp, module)?)?;
    module.add_function(wrap_pyfunction!(k_mst, module)?)?;
    module.add_function(wrap_pyfunction!(robust_entropy, module)?)
}
