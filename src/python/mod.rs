//! The extension module `regomi._core`: convert, release the GIL, call.

mod batch;
mod columns;
mod compare;
mod convert;
mod explain;
mod graphs;
mod images;
mod inference;
mod information;
mod robust;
mod room;
mod select;
mod series;
mod shapes;

use pyo3::prelude::*;

// Input is copied from arrays that only the GIL keeps other threads from writing to.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(convert::clock_keys, module)?)?;
    module.add_function(wrap_pyfunction!(convert::decimal_floats, module)?)?;
    compare::export(module)?;
    explain::export(module)?;
    graphs::export(module)?;
    images::export(module)?;
    inference::export(module)?;
    information::export(module)?;
    select::export(module)?;
    series::export(module)?;
    shapes::export(module)?;
    robust::export(module)?;
    // Last, so that it finds every function.
    module.py().import("regomi._run.panics")?.call_method1("guard_functions", (module,)).map(drop)
}
