//! Bindings for regomi.graphs.

use numpy::{IntoPyArray, PyArray2, PyArrayMethods};
use pyo3::prelude::*;

use super::convert::{self, GraphArrays, Runner};
use super::room::results;
use crate::estimate::GraphKind;
use crate::graph::knn::{Engine, knn_by};
use crate::graph::mst::Algorithm;
use crate::graph::{self, Graph};
use crate::runtime::error::Error;
use crate::runtime::simd;

#[pyfunction]
fn knn<'py>(
    py: Python<'py>,
    points: Bound<'py, PyArray2<f64>>,
    k: usize,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    // An edge is two rows and a length, and half a number more during the search.
    let edges = points.len() * k.min(points.len());
    let need = convert::size(&points).graph(GraphKind::Knn) + results(edges.div_ceil(2), 7);
    let search = move || knn_by::<i64>(simd::level(), Engine::Auto, &points, k);
    let Graph { edges, lengths } = runner.run(py, need, search)?;
    let edges = edges.into_flattened().into_pyarray(py).reshape([lengths.len(), 2])?;
    Ok((edges, lengths.into_pyarray(py)))
}

#[pyfunction]
fn mst<'py>(
    py: Python<'py>,
    points: Bound<'py, PyArray2<f64>>,
    algorithm: &str,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let algorithm = match algorithm {
        "auto" => Algorithm::Auto,
        "prim" => Algorithm::Prim,
        "boruvka" => Algorithm::Boruvka,
        _ => return Err(Error::Invalid(format!("unknown algorithm {algorithm:?}")).into()),
    };
    let points = convert::points(&points, "points")?;
    let need = convert::size(&points).graph(GraphKind::Mst);
    convert::graph_arrays(
        py,
        runner.run(py, need, move || Ok(graph::mst::mst(&points, algorithm)))?,
    )
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("simd", simd::name()?)?;
    module.add_function(wrap_pyfunction!(knn, module)?)?;
    module.add_function(wrap_pyfunction!(mst, module)?)
}
