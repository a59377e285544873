//! An interval for an estimate. The model's comes from its rows' scores. The graph's comes from
//! repeated half-sampling, a form of subsampling (Politis and Romano, 1994).
//!
//! Disjoint halves are independent samples, each with twice the variance of the whole, so a quarter
//! of their squared difference estimates its variance. A group goes whole into one half.

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::min_p::Resamples;
use crate::data::{Partition, Question, Sample};
use crate::estimate::information::{self, Bounded, Measure, Route};
use crate::estimate::{Settings, weights};
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::random::mix;
use crate::runtime::task;

/// The estimate of I(x; y | given), and the low and high ends. The ends are unknown if half the
/// rows are too few, which is an error if they are `required`.
pub fn interval(
    question: &Question,
    level: f64,
    splits: Resamples,
    required: bool,
    settings: &Settings,
) -> Result<[Measure; 3]> {
    information::check_mutual(question, settings)?;
    match information::sample_of(question, settings) {
        Ok(sample) => of_sample(
            &weights::with_copies(&sample, settings.seed),
            level,
            splits,
            required,
            settings,
        ),
        Err(why) => Ok([(); 3].map(|()| Measure::unknown(why, settings))),
    }
}

/// [`interval`], for a sample with enough rows.
pub fn of_sample(
    sample: &Sample,
    level: f64,
    splits: Resamples,
    required: bool,
    settings: &Settings,
) -> Result<[Measure; 3]> {
    let raw = &Settings { clip: false, ..settings.clone() };
    let units = sample.groups.as_ref().map_or(sample.rows(), Partition::len);
    let (deviations, freedom, [estimate, unclipped]) = match Route::new(sample.reduced(), settings)
    {
        Route::Model(links) => {
            let variance = |end: usize| links.iter().map(|link| link.variances()[end]).sum::<f64>();
            let deviations = vec![[0, 1].map(|end| variance(end).sqrt()); settings.orders.len()];
            let estimates = Route::Model(links).estimates(settings)?;
            let read = |own| Measure::new(Bounded::of(sample, estimates.clone()), sample.used, own);
            (deviations, units - 1, [settings, raw].map(read))
        }
        Route::Graph(plain) => {
            let deviations = match deviations(&plain, splits, raw) {
                Err(Error::Invalid(why)) if required => {
                    let n = sample.rows();
                    return Err(Error::Invalid(format!(
                        "an interval estimates on half of the {n} rows, and {why}"
                    )));
                }
                Err(Error::Invalid(_)) => vec![f64::NAN; settings.orders.len()],
                other => other?,
            };
            let read = |own| information::of_sample(sample, own);
            let deviations = deviations.into_iter().map(|deviation| [deviation; 2]).collect();
            (deviations, splits.count.min(units / 2), [read(settings)?, read(raw)?])
        }
    };
    let reach = reach(freedom, level)?;
    let [mut low, mut high] = [estimate.clone(), estimate.clone()];
    for (at, ([down, up], unclipped)) in
        deviations.into_iter().zip(unclipped.information).enumerate()
    {
        // Clipping moves an estimate by as much as its noise, so the interval spans both values.
        let value = estimate.information[at];
        let ends =
            [value.min(unclipped) - reach * down, value.max(unclipped).max(0.0) + reach * up];
        let most =
            if settings.orders[at].alpha() <= 1.0 { estimate.ceiling } else { f64::INFINITY };
        [low.information[at], high.information[at]] =
            ends.map(|end| if settings.clip { end.clamp(0.0, most.max(value)) } else { end });
    }
    Ok([estimate, low, high])
}

/// Student's multiple of a standard error, for an interval at this `level`.
pub fn reach(freedom: usize, level: f64) -> Result<f64> {
    let law = StudentsT::new(0.0, 1.0, freedom.max(1) as f64);
    Ok(law.map_err(|error| Error::Internal(error.to_string()))?.inverse_cdf((1.0 + level) / 2.0))
}

/// The standard deviation of the estimate at each order.
fn deviations(sample: &Sample, splits: Resamples, settings: &Settings) -> Result<Vec<f64>> {
    let on = |rows: &[u32]| -> Result<Vec<f64>> {
        settings.check_rows(rows.len())?;
        Ok(information::of_sample(&sample.select(rows), settings)?.information)
    };
    let split = |at: usize| {
        task::advance(splits.counted.into());
        let halves = Partition::folds(
            sample.rows(),
            sample.groups.as_ref(),
            2,
            mix(settings.seed, at as u64),
        );
        ensure!(halves.len() == 2, "they are all in one group");
        Ok([on(halves.part(0))?, on(halves.part(1))?])
    };
    task::expect(if splits.counted { splits.count } else { 0 });
    let halves: Vec<Result<_>> =
        (0..splits.count).into_par_iter().panic_fuse().map(split).collect();
    let halves = halves.into_iter().collect::<Result<Vec<_>>>()?;
    let deviation = |order: usize| {
        let squares: f64 = halves.iter().map(|[a, b]| (a[order] - b[order]).powi(2)).sum();
        (squares / halves.len() as f64).sqrt() / 2.0
    };
    Ok((0..settings.orders.len()).map(deviation).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_gaussian_pair_s_deviation_is_its_correlation_over_the_root_of_n() {
        let factors = Factors::new(4000, 2);
        let [x, y] = [0.0, 0.5].map(|own| [factors.column(|f| f[0] + own * f[1])]);
        let splits = Resamples { count: 200, counted: false };
        let found = deviations(&Sample::new(&x, &y, &[]), splits, &Settings::default()).unwrap()[0];
        // 200 splits give a deviation to 5%.
        assert!((found / (0.8f64 / 4000.0).sqrt() - 1.0).abs() < 0.2, "{found}");
    }
}
