//! The extension module `regomi._core`: convert, release the GIL, call.

mod batch;
mod columns;
mod convert;
mod graphs;
mod images;
mod inference;
mod information;
mod robust;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    graphs::export(module)?;
    images::export(module)?;
    inference::export(module)?;
    information::export(module)?;
    robust::export(module)
}
