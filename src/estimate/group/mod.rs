//! Information between groups of columns, and given others.

use super::Settings;
use crate::copula::Column;
use crate::error::{Error, Result};

/// I(x; y | given), on complete rows.
pub fn information(_: &[Column], _: &[Column], _: &[Column], _: &Settings) -> Result<f64> {
    Err(Error::Invalid("x and y must be one column each, with no condition".into()))
}

/// The total correlation of three or more columns, some with atoms.
pub fn total(_: &[Column], _: &Settings) -> Result<f64> {
    Err(Error::Invalid("three or more columns must be continuous".into()))
}
