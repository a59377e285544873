//! Bindings for regomi.graphs.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use super::convert::{self, GraphArrays, Runner};
use crate::error::Error;
use crate::graph;
use crate::graph::mst::Algorithm;

#[pyfunction]
fn knn<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
    k: usize,
    runner: Runner,
) -> PyResult<GraphArrays<'py>> {
    let points = convert::points(&points, "points")?;
    convert::graph_arrays(py, runner.run(py, move || graph::knn::knn(&points, k))?)
}

#[pyfunction]
fn mst<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f64>,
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
    convert::graph_arrays(py, runner.run(py, move || Ok(graph::mst::mst(&points, algorithm)))?)
}

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("simd", crate::simd::name()?)?;
    module.add_function(wrap_pyfunction!(knn, module)?)?;
    module.add_function(wrap_pyfunction!(mst, module)?)
}
