//! Tests of independence for columns and sets, perhaps given others: picks the test.

use super::bins::Binned;
use super::conditional::{Prepared, exact_strata};
use super::min_p::{self, Resamples};
use super::pair::Pair;
use super::stratified;
use crate::data::{Partition, Question, Sample};
use crate::estimate::Settings;
use crate::estimate::information::{self, Measure};
use crate::runtime::error::Result;
use crate::runtime::random::stream;
use crate::stats::tail;

/// From so many rows on, a pair's closed form stands in for its shuffles. The benchmark of the
/// tests checks its level down to 1e-5.
const CLOSED_FROM: usize = 10_000;

/// What a test has found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub pvalue: f64,
    /// As [`Prepared::power_lost`].
    pub power_lost: f64,
}

/// The estimate of I(x; y | given), and its test. All are NaN if it is unknown.
pub fn test(
    question: &Question,
    resamples: Resamples,
    settings: &Settings,
) -> Result<(Measure, Verdict)> {
    information::check_mutual(question, settings)?;
    let sample = match information::sample_of(question, settings) {
        Ok(sample) => sample,
        Err(why) => {
            let verdict = Verdict { pvalue: f64::NAN, power_lost: f64::NAN };
            return Ok((Measure::unknown(why, settings), verdict));
        }
    };
    let measure = information::of_sample(&sample, settings)?;
    let (pvalue, prepared) = tested(&sample, resamples, settings);
    Ok((measure, Verdict { pvalue, power_lost: prepared.map_or(0.0, |own| own.power_lost()) }))
}

/// The p-value alone. Copies of a row count once.
pub fn pvalue(sample: &Sample, resamples: Resamples, settings: &Settings) -> f64 {
    tested(sample, resamples, settings).0
}

/// The p-value, and the sides of the score test if that gave it.
fn tested(sample: &Sample, resamples: Resamples, settings: &Settings) -> (f64, Option<Prepared>) {
    let sample = sample.reduced();
    if let Sample { x, y, groups: None, weights: None, .. } = &sample
        && let ([x], [y]) = (&x[..], &y[..])
    {
        if sample.given.is_empty() {
            let [x, y] = [x, y].map(|column| Binned::new(column.clone()));
            return (of_pair(&x, &y, resamples, settings.seed), None);
        }
        if resamples.count == 0
            && stratified::suits(x, y)
            && let Some(strata) = exact_strata(&sample.given, x.len())
        {
            return (tail::combined(&stratified::components(x, y, &strata)), None);
        }
    }
    let prepared = Prepared::new(&sample, settings);
    (prepared.as_ref().map_or(1.0, |own| own.test().pvalue(resamples, settings.seed)), prepared)
}

/// The p-value of two plain columns.
pub fn of_pair(x: &Binned, y: &Binned, resamples: Resamples, seed: u64) -> f64 {
    let key = |binned: &Binned| (binned.column.key(), binned.column.is_nominal());
    let (x, y) = if key(x) <= key(y) { (x, y) } else { (y, x) };
    let (pair, n) = (Pair::new(x, y), x.column.len());
    let components = pair.observed();
    if resamples.count == 0 {
        return tail::combined(&components);
    }
    if n >= CLOSED_FROM {
        return tail::combined(&components).max(1.0 / (resamples.count + 1) as f64);
    }
    let (weights, observed): (Vec<_>, Vec<_>) =
        components.iter().map(|c| (c.weight, c.surprise)).unzip();
    let rows = Partition::whole(n);
    let null = resamples.draw(|at| {
        let partners = rows.shuffled(&mut stream(&[seed, at as u64]));
        pair.components(partners.iter().map(|&row| row as usize))
            .iter()
            .map(|c| c.surprise)
            .collect()
    });
    min_p::pvalue(&weights, &observed, &null)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn shuffles_and_the_closed_form_have_the_same_least_p_value() {
        for n in [200, CLOSED_FROM] {
            let factors = Factors::new(n, 2);
            let [x, y] = [0.0, 1.0].map(|own| [factors.column(|f| f[0] + own * f[1])]);
            let resamples = Resamples { count: 99, counted: false };
            assert_eq!(pvalue(&Sample::new(&x, &y, &[]), resamples, &Settings::default()), 0.01);
        }
    }
}
