//! Simulates the mean and variance of the default statistic under independence, for the table that
//! `make null-table` writes.

use std::fmt::Write;

use rayon::prelude::*;

use super::continuous::independent_sample;
use super::null_table::POINTS;
use super::{Settings, null};
use crate::data::MIN_ROWS;
use crate::runtime::error::Result;

/// Simulates the table anew, as the text of its file.
pub fn simulate() -> Result<String> {
    /// Up to here the neighbour ranks change with n, so every n has a row.
    const EVERY_N_TO: usize = 16;
    let (settings, mut text) = (Settings::default(), String::from("&[\n"));
    for dim in 2..=10 {
        let (octaves, points) = if dim == 2 { (16, 32 * POINTS) } else { (10, POINTS) };
        let grown = |half: u32| (EVERY_N_TO as f64 * 2f64.powf(f64::from(half) / 2.0)) as usize;
        let sizes: Vec<usize> =
            (MIN_ROWS..=EVERY_N_TO).chain((1..=2 * octaves).map(grown)).collect();
        let row = |&n: &usize| {
            let edges = settings.edges(n);
            let sample = |rng: &mut _| independent_sample(n, dim, &edges, &settings.orders, rng);
            let null = null::simulate(n, (points / n).clamp(8, points / 50), &sample)?;
            let (mean, variance) = (null.means[0] + (n as f64).ln(), null.variances[0] * n as f64);
            Ok(format!("({n}, {mean:.5}, {variance:.3}),"))
        };
        let rows: Vec<String> = sizes.par_iter().map(row).collect::<Result<_>>()?;
        let lines: Vec<String> = rows.chunks(4).map(|line| line.join(" ")).collect();
        _ = writeln!(
            text,
            "    // {dim} dimensions\n    &[\n        {}\n    ],",
            lines.join("\n        ")
        );
    }
    Ok(text + "]\n")
}
