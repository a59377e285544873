//! The total correlation of some columns from a single graph on their ranks, as Póczos, Kirshner
//! and Szepesvári (2010) estimate it.

use super::continuous::{self, Ranks};
use super::value::Estimate;
use super::{Method, Settings, histogram, paper};
use crate::data::{Column, tie_broken};
use crate::runtime::error::Result;

/// Any method on the columns' ranks, with ties broken at random.
pub fn on_one_graph(columns: &[Column], settings: &Settings) -> Result<Vec<Estimate>> {
    let ranks = tie_broken(columns, settings.seed);
    let values = match settings.method {
        Method::Paper => paper::information(&ranks, settings)?,
        Method::Histogram => histogram::information(&ranks, &settings.orders),
        Method::Calibrated => return continuous::estimate(Ranks::Columns(&ranks), &[], settings),
    };
    Ok(values.into_iter().map(Estimate::exact).collect())
}
