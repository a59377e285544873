//! Columns of measurements, made ready for a density: complete, without ties, and near unit scale.

use rayon::prelude::*;

use crate::data::Points;
use crate::estimate::dequantize::{Atom, spread};
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::random::stream;
use crate::runtime::sort::median;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::tuned;
use crate::stats::whiten::Spectrum;

/// The bulk reaches to so many times the median point's greatest coordinate.
const BULK: f64 = 10.0;

/// A column of numbers, in which NaN is missing.
#[derive(Debug, Clone)]
pub struct Numbers {
    pub name: String,
    pub values: Vec<f64>,
}

/// Points whose columns each have a median of 0 and a median deviation of 1.
pub struct Standard {
    pub points: Points,
    /// The log of the unit of each column.
    pub log_units: Vec<f64>,
}

impl Standard {
    /// For complete, finite columns.
    pub fn new(mut columns: Vec<Numbers>, seed: u64) -> Result<Self> {
        let standardize = |(axis, column): (usize, &mut Numbers)| column.standardize(seed, axis);
        let log_units = columns.par_iter_mut().enumerate().map(standardize).collect::<Vec<_>>();
        let (n, dim) = (columns[0].values.len(), columns.len());
        let points = Points::from_fn(n, dim, |row, axis| columns[axis].values[row]);
        Ok(Self { points, log_units: log_units.into_iter().collect::<Result<_>>()? })
    }
}

impl Numbers {
    fn standardize(&mut self, seed: u64, axis: usize) -> Result<f64> {
        checkpoint();
        let Self { name, values } = self;
        ensure!(
            values.iter().any(|&value| value != values[0]),
            "{name} is constant, so it has no density and no differential entropy"
        );
        // Halves have a finite difference.
        let (given, centre) = (values.clone(), median(&mut values.clone()));
        values.iter_mut().for_each(|value| *value = *value / 2.0 - centre / 2.0);
        spread(values, &mut stream(&[seed, axis as u64])).map_err(|Atom { row, count }| {
            let value = format!("{:?}", given[row] + 0.0);
            let value = value.trim_end_matches(".0");
            Error::Invalid(format!(
                "{name} has {count} rows at {value}, an atom off any grid, so it has no \
                 density: leave those rows out, or pass labels for discrete entropy"
            ))
        })?;
        let unit = median(&mut values.iter().map(|value| value.abs()).collect::<Vec<_>>());
        values.iter_mut().for_each(|value| *value /= unit);
        ensure!(
            values.iter().all(|value| value.abs() < 1e300),
            "{name} spans more than 300 orders of magnitude"
        );
        Ok(unit.ln() + std::f64::consts::LN_2)
    }
}

/// The principal axes of the [`bulk`], which a few wild points do not move.
pub fn bulk_spectrum(points: &Points) -> Spectrum {
    Spectrum::of(&bulk(points))
}

/// Standard points without the wild ones, about their mean.
pub fn bulk(points: &Points) -> Points {
    let size = |point: &[f64]| point.iter().fold(0.0, |size, value| value.abs().max(size));
    let reach = tuned!(BULK) * median(&mut points.rows().map(size).collect::<Vec<_>>());
    let rows: Vec<u32> = (0..)
        .zip(points.rows())
        .filter(|(_, point)| size(point) <= reach)
        .map(|(row, _)| row)
        .collect();
    let bulk = points.select(&rows);
    let mean = |axis| bulk.rows().map(|point| point[axis]).sum::<f64>() / bulk.len() as f64;
    let means: Vec<f64> = (0..bulk.dim()).map(mean).collect();
    Points::from_fn(bulk.len(), bulk.dim(), |row, axis| bulk.row(row)[axis] - means[axis])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_column_gets_a_median_of_zero_and_a_median_deviation_of_one() {
        let column = Numbers { name: "x".into(), values: vec![1.0, 4.0, 10.0, 13.0, 90.0] };
        let Standard { points, log_units } = Standard::new(vec![column], 0).unwrap();
        assert_eq!(points.coordinates()[..4], [-1.5, -1.0, 0.0, 0.5]);
        assert!((log_units[0] - 6f64.ln()).abs() < 1e-12);
    }

    #[test]
    fn a_wild_point_leaves_the_bulk_as_it_is() {
        let points = Factors::new(500, 2).points();
        let wild = Points::new([points.coordinates(), &[1e9, 0.0]].concat(), 2);
        assert_eq!(bulk_spectrum(&wild).variances, bulk_spectrum(&points).variances);
    }
}
