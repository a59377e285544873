//! Shannon and Rényi entropy: differential for numbers, discrete for labels.

mod calibrated;
mod measured;
mod sources;

pub use measured::Numbers;
use measured::Standard;

use rayon::prelude::*;

use super::functional::Cloud;
use super::information::Measure;
use super::order::discrete_entropy;
use super::{GraphKind, Method, Settings, histogram, information, paper, weights};
use crate::data::{
    COPY_BY_CHANCE, Column, Copies, NanPolicy, Partition, Points, Question, Sample, at_rows,
    complete_rows, select, unequal,
};
use crate::runtime::error::{Limit, Result, ensure};
use crate::stats::linear::gather;
use crate::stats::linear::product;

/// Rows in groups are dealt to at most so many samples, each of at least so many rows.
const MAX_SAMPLES: usize = 8;
const FEWEST_DEALT: usize = 64;

/// The joint differential entropy at each order. Too few complete rows are an error, or NaN in a
/// batch.
pub fn differential(
    columns: Vec<Numbers>,
    groups: Option<&Column>,
    weights: Option<&[f32]>,
    is_batch: bool,
    settings: &Settings,
) -> Result<Vec<f64>> {
    weights.map_or(Ok(()), |_| weights::check(settings))?;
    Limit::GRAPH_COLUMNS.check(columns.len())?;
    ensure!(
        settings.graph != GraphKind::Kmst || settings.method == Method::Paper,
        "for entropy, graph='kmst' needs method='paper'; robust_entropy is the calibrated form"
    );
    let (policy, all) = (settings.nan_policy, columns[0].values.len());
    let mut has_gaps = false;
    for Numbers { name, values } in &columns {
        ensure!(
            !values.iter().any(|v| v.is_infinite()),
            "{name} has an infinite value: entropy needs finite ones"
        );
        let has_missing = values.iter().any(|value| value.is_nan());
        policy.check(name, has_missing)?;
        ensure!(
            !has_missing || policy != NanPolicy::Value,
            "{name} has gaps, and as a value they would have no density: use nan_policy='omit'"
        );
        has_gaps |= has_missing;
    }
    // One whole column needs no ranks: the rules for rows leave it as it is.
    let rank = |column: &Numbers| Column::from_numbers(&column.name, column.values.iter().copied());
    let mut ranked: Vec<Column> =
        columns.par_iter().filter(|_| has_gaps || columns.len() > 1).map(rank).collect();
    let rows = complete_rows(&ranked);
    let n = rows.as_ref().map_or(all, Vec::len);
    if has_gaps && policy == NanPolicy::Propagate || is_batch && settings.check_rows(n).is_err() {
        return Ok(vec![f64::NAN; settings.orders.len()]);
    }
    settings.check_rows(n)?;
    rows.iter().for_each(|rows| ranked = select(&ranked, rows));
    if settings.method == Method::Calibrated {
        refuse_functions(&ranked)?;
    }
    let groups = groups.and_then(|labels| {
        Partition::of_groups(
            &rows.as_ref().map_or_else(|| labels.clone(), |rows| labels.select(rows)),
        )
    });
    let weights = weights.and_then(|all| unequal(at_rows(all, &rows)));
    let samples = match (independent_rows(&ranked, groups, weights, settings), rows) {
        (None, None) => return of_complete(columns, settings),
        (None, Some(rows)) => vec![rows],
        (Some(samples), rows) => samples
            .into_iter()
            .map(|own| rows.as_ref().map_or_else(|| own.clone(), |rows| gather(rows, &own)))
            .collect(),
    };
    let mut mean = vec![0.0; settings.orders.len()];
    for rows in &samples {
        let kept = |column: &Numbers| Numbers {
            name: column.name.clone(),
            values: gather(&column.values, rows),
        };
        settings.check_rows(rows.len())?;
        let entropies = of_complete(columns.iter().map(kept).collect(), settings)?;
        mean.iter_mut()
            .zip(entropies)
            .for_each(|(mean, entropy)| *mean += entropy / samples.len() as f64);
    }
    Ok(mean)
}

/// Samples that follow the weights, and in which neither copies nor the rows of a group are each
/// other's neighbours, unless the rows are such a sample already.
fn independent_rows(
    columns: &[Column],
    groups: Option<Partition>,
    weights: Option<Vec<f32>>,
    settings: &Settings,
) -> Option<Vec<Vec<u32>>> {
    let drawn = |rows: Vec<u32>, weights: Option<Vec<f32>>| match weights {
        Some(own) => {
            weights::draws(&own, settings.seed).iter().map(|at| gather(&rows, at)).collect()
        }
        None => vec![rows],
    };
    if let Some(groups) = groups {
        let largest = groups.parts().map(<[u32]>::len).max()?;
        let stride = largest.min(groups.rows.len() / FEWEST_DEALT.max(4 * columns.len())).max(1);
        let count = stride.min(MAX_SAMPLES);
        let dealt = |at: usize| {
            let rows = Vec::from_iter(
                groups.rows.iter().copied().skip(at * stride / count).step_by(stride),
            );
            let own = weights.as_ref().map(|all| gather(all, &rows));
            drawn(rows, own)
        };
        return Some((0..count).flat_map(dealt).collect());
    }
    let Some(copies) = Copies::find(columns) else {
        return weights.map(|all| weights::draws(&all, settings.seed));
    };
    let fitted = weights::of_copies(&select(columns, &copies.rows), &copies.counts, settings.seed);
    let all = weights.map(|all| copies.means(&all)).into_iter().chain(fitted);
    Some(drawn(copies.rows.clone(), all.reduce(|a, b| product(&a, &b))))
}

/// Refuses a column that rises or falls with another, ties and all.
fn refuse_functions(columns: &[Column]) -> Result<()> {
    for (at, b) in
        columns.iter().enumerate().filter(|(_, b)| b.len() >= COPY_BY_CHANCE && !b.is_constant())
    {
        for a in &columns[..at] {
            let (first, second) = (a.name(), b.name());
            ensure!(
                !a.is_copy_of(b),
                "{second} is a function of {first}, so the data have no density: leave it out"
            );
        }
    }
    Ok(())
}

fn of_complete(columns: Vec<Numbers>, settings: &Settings) -> Result<Vec<f64>> {
    let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    let Standard { points, log_units } = Standard::new(columns, settings.seed)?;
    let entropies = match settings.method {
        Method::Calibrated => calibrated::entropy(&points, &names, settings)?,
        Method::Paper => as_printed(&points, &log_units, settings)?,
        Method::Histogram => histogram::entropy(&points, &settings.orders),
    };
    Ok(entropies.iter().map(|entropy| entropy + log_units.iter().sum::<f64>()).collect())
}

/// The joint entropy of the labels' shares, at each order. The columns must not be nominal ones,
/// which pool their rare labels. Shares are what they are, whatever the copies and groups.
pub fn discrete(question: &Question, is_batch: bool, settings: &Settings) -> Result<Vec<f64>> {
    information::check(question, false, settings)?;
    match question.complete(settings.nan_policy) {
        Ok(Sample { x, weights, .. }) => {
            let masses = Column::joint(&x).masses(weights.as_deref());
            Ok(settings.orders.iter().map(|own| discrete_entropy(&masses, own.power())).collect())
        }
        Err(why) if is_batch => Ok(Measure::unknown(why, settings).information),
        Err(why) => Ok(Measure::unknown(why, settings).required(settings)?.information),
    }
}

/// The paper's estimate for standard points, whose graph is that of the columns in their own units.
fn as_printed(points: &Points, log_units: &[f64], settings: &Settings) -> Result<Vec<f64>> {
    let widest = log_units.iter().copied().fold(f64::MIN, f64::max);
    let scales: Vec<f64> = log_units.iter().map(|unit| (unit - widest).exp()).collect();
    let scaled = Points::from_fn(points.len(), points.dim(), |row, axis| {
        points.row(row)[axis] * scales[axis]
    });
    // The k-MST of the uniform null covers only the share `keep` of its cube.
    let shift = log_units.iter().map(|unit| widest - unit).sum::<f64>()
        + settings.keep.map_or(0.0, f64::ln);
    Ok(paper::entropy(Cloud::Measured(&scaled), settings)?.iter().map(|h| h + shift).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn doubled_rows_in_other_units_have_the_gaussian_s_entropy() {
        let factors = Factors::new(2000, 2);
        let column = |axis: usize| Numbers {
            name: axis.to_string(),
            values: factors
                .values(|f| 50.0 * f[axis])
                .repeat(2)
                .into_iter()
                .map(f64::from)
                .collect(),
        };
        let found =
            differential(vec![column(0), column(1)], None, None, false, &Settings::default())
                .unwrap();
        assert_near(found[0], (std::f64::consts::TAU * 2500.0).ln() + 1.0, 1.1, 2000);
    }
}
