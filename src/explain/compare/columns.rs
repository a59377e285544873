//! Compares two tables column by column: each column's Jensen-Shannon divergence, and its
//! two-sample test.

use super::pooled::Pooled;
use crate::data::{Column, Sample};
use crate::estimate::{Settings, gaussian};
use crate::inference::independence;
use crate::inference::min_p::Resamples;
use crate::inference::table::test_pairs;
use crate::runtime::error::Result;
use crate::runtime::task;
use crate::stats::tail::{self, Component};

/// The share of a column's false alarms for its very values, if they repeat. A pair's test bins
/// them, and so misses a change in rounding, or a shift of less than their step.
const VALUES: f64 = 0.1;
/// Up to so many values are never binned.
const FEW_VALUES: usize = 16;
/// The chance that the search reads some unchanged column's values as labels.
const MISREAD: f64 = 1e-4;

/// A divergence in nats, and its test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub information: f64,
    pub pvalue: f64,
}

pub struct Columns {
    pub each: Vec<Difference>,
    /// Their p-values after Benjamini and Hochberg.
    pub adjusted: Vec<f64>,
    /// The columns whose change lies in their very values, more than in their order.
    pub by_values: Vec<usize>,
}

impl Difference {
    /// From 0 to 1, as for any pair of which one side is a fair coin.
    pub fn score(&self) -> f64 {
        (gaussian::correlation(self.information) / gaussian::correlation(2f64.ln())).min(1.0)
    }
}

impl Columns {
    /// `sample` is that of all the `pooled` rows.
    pub fn new(pooled: &Pooled, sample: &Sample, settings: &Settings) -> Result<Self> {
        let tested =
            |own: &Pooled| test_pairs(&own.table().prepared(true, settings)?, None, settings);
        let all = tested(pooled)?;
        let parts = match pooled.is_balanced() {
            true => vec![all.information],
            false => (pooled.balanced(usize::MAX).iter())
                .map(|part| Ok(tested(part)?.information))
                .collect::<Result<_>>()?,
        };
        let (mut each, mut by_values) = (Vec::new(), Vec::new());
        let as_labels = task::map(&sample.x, |column| as_labels(column, sample, settings));
        for (at, (mut pvalue, values)) in all.pvalues.into_iter().zip(as_labels).enumerate() {
            if let Some(values) = values {
                by_values
                    .extend((values < pvalue.min(MISREAD / sample.x.len() as f64)).then_some(at));
                pvalue = combined([(1.0 - VALUES, pvalue), (VALUES, values)]);
            }
            let information = parts.iter().map(|part| part[at]).sum::<f64>() / parts.len() as f64;
            each.push(Difference { information, pvalue });
        }
        let mut adjusted = Vec::from_iter(each.iter().map(|column| column.pvalue));
        tail::adjust(&mut adjusted);
        Ok(Self { each, adjusted, by_values })
    }
}

/// The p-value of a column's values as labels, if it has many and they repeat.
fn as_labels(column: &Column, sample: &Sample, settings: &Settings) -> Option<f64> {
    (!column.is_nominal() && column.has_ties() && column.levels() > FEW_VALUES).then(|| {
        let own = Sample::new(&[column.as_labels()], &sample.y, &[]);
        let own = Sample { groups: sample.groups.clone(), weights: sample.weights.clone(), ..own };
        independence::pvalue(&own, Resamples::NONE, settings)
    })
}

/// One p-value from several, each after its share of the false alarms.
pub fn combined<const N: usize>(tests: [(f64, f64); N]) -> f64 {
    tail::combined(&tests.map(|(weight, pvalue)| Component { weight, surprise: -pvalue.ln() }))
}
