//! Bindings for tests, intervals and series.

use pyo3::prelude::*;

pub fn export(_module: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}
