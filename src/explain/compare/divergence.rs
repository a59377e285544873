//! The Jensen-Shannon divergence between the whole rows of two tables, and each selected column's
//! part in it. The model is slow to fit, so it is fitted to the selected columns, and to other sets
//! only where the tests suggest that those miss something.

use super::pooled::Pooled;
use crate::data::{Column, Sample};
use crate::estimate::{Settings, information};
use crate::explain::select::{Choice, measure};
use crate::runtime::error::Result;

/// The search's rough gains stand if their sum is within this share of the estimate, and two of its
/// standard errors.
const BORNE_OUT: f64 = 0.1;

/// The mean over some balanced `parts`. Replaces the rough gains of the `selected` columns too. The
/// `others` show about so many nats by themselves.
pub fn mean(
    parts: &[Pooled],
    selected: &mut [Choice],
    others: f64,
    settings: &Settings,
) -> Result<f64> {
    let of_part =
        |part: &Pooled| of_sample(&part.sample(settings)?, selected.to_vec(), others, settings);
    let each: Vec<_> = parts.iter().map(of_part).collect::<Result<_>>()?;
    for (at, choice) in selected.iter_mut().enumerate() {
        choice.gain = each.iter().map(|part| part.1[at].gain).sum::<f64>() / each.len() as f64;
    }
    Ok(each.iter().map(|part| part.0).sum::<f64>() / each.len() as f64)
}

fn of_sample(
    sample: &Sample,
    mut selected: Vec<Choice>,
    others: f64,
    settings: &Settings,
) -> Result<(f64, Vec<Choice>)> {
    let estimate = |x: &[Column]| -> Result<f64> {
        let own = Sample { x: x.to_vec(), ..sample.clone() };
        Ok(information::of_sample(&own, settings)?.information[0])
    };
    if selected.is_empty() {
        return Ok((estimate(&sample.x)?, selected));
    }
    let chosen = Vec::from_iter(selected.iter().map(|choice| sample.x[choice.index].clone()));
    let rough: f64 = selected.iter().map(|choice| choice.gain).sum();
    let mut nats = estimate(&chosen)?;
    let error = (2.0 * nats / sample.rows() as f64).sqrt();
    if (nats - rough).abs() < BORNE_OUT * nats + 2.0 * error && rough > 0.0 {
        selected.iter_mut().for_each(|choice| choice.gain *= nats / rough);
    } else {
        nats = measure(&mut selected, sample, settings)?;
    }
    // The others count if they could move the estimate by more than its standard error.
    if others > error {
        nats = nats.max(estimate(&sample.x)?);
    }
    Ok((nats, selected))
}
