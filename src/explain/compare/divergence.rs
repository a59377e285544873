//! The divergence of whole rows, and each selected column's part in it. A full model costs far more
//! than regressions do, so one is fitted only where they leave a doubt.

use super::pooled::Pooled;
use crate::data::{Column, Sample, distinct};
use crate::estimate::{Settings, information};
use crate::learn::{EVIDENCE, Feature, Folds, Model, Plan};
use crate::runtime::error::Result;
use crate::select::{Choice, measure};

/// The search's rough gains stand if their sum is within this share of the estimate, and two of its
/// standard errors.
const BORNE_OUT: f64 = 0.1;

/// The mean over some balanced `parts`. Replaces the rough gains of the `selected` columns too.
pub fn mean(parts: &[Pooled], selected: &mut [Choice], settings: &Settings) -> Result<f64> {
    let of_part = |part: &Pooled| of_sample(&part.sample(settings)?, selected.to_vec(), settings);
    let each: Vec<_> = parts.iter().map(of_part).collect::<Result<_>>()?;
    for (at, choice) in selected.iter_mut().enumerate() {
        choice.gain = each.iter().map(|part| part.1[at].gain).sum::<f64>() / each.len() as f64;
    }
    Ok(each.iter().map(|part| part.0).sum::<f64>() / each.len() as f64)
}

fn of_sample(
    sample: &Sample,
    mut selected: Vec<Choice>,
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
    let (n, error) = (sample.rows() as f64, (2.0 * nats / sample.rows() as f64).sqrt());
    if (nats - rough).abs() < BORNE_OUT * nats + 2.0 * error && rough > 0.0 {
        selected.iter_mut().for_each(|choice| choice.gain *= nats / rough);
    } else {
        nats = measure(&mut selected, sample, settings)?;
    }
    // The others gain together if a change is spread thinly over them. That counts if it would
    // move the estimate by more than its standard error.
    let smooth = |x: &[Column]| smooth_nats(x, sample, settings.seed);
    if chosen.len() < sample.x.len() && smooth(&sample.x) > smooth(&chosen) + EVIDENCE + n * error {
        nats = nats.max(estimate(&sample.x)?);
    }
    Ok((nats, selected))
}

/// What regressions on x gain on all the held-out rows.
fn smooth_nats(x: &[Column], sample: &Sample, seed: u64) -> f64 {
    let (features, folds) = (Feature::of_set(&distinct(x, &[])), Folds::of(sample, seed));
    folds.sum(&Model::fit(&sample.y[0], &Vec::from_iter(&features), &folds, &Plan::smooth()).scores)
}
