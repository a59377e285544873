//! Two tables against each other: what a row says about which it is from. docs/compare.md has the
//! method.
//!
//! Tests use all the rows. Estimates use parts in which both tables have as many, so that the
//! information is the Jensen-Shannon divergence.

mod balls;
mod cloud;
mod columns;
mod divergence;
mod pooled;
mod shuffles;
mod together;

pub use self::columns::Difference;
use self::columns::{Columns, combined};
use self::pooled::Pooled;
use crate::data::{NanPolicy, Question, Sample, complete_rows};
use crate::estimate::{Settings, information};
use crate::explain::select::{Choice, Search};
use crate::inference::min_p::Resamples;
use crate::inference::{independence, tester};
use crate::runtime::error::{Limit, Result};
use crate::runtime::task;

/// The shares of the false alarms for each column by itself, the search, the set's score test, and
/// the statistics that are judged by shuffles. They are a choice, and any give a valid test.
const COLUMNS: f64 = 0.25;
const SEARCH: f64 = 0.2;
const SET: f64 = 0.1;
const SHUFFLED: f64 = 0.45;
/// Below this p-value the verdict is in, and no more tests are made.
const SETTLED: f64 = 1e-12;

/// The model reads at least so many rows, if there are as many,
const MODEL_ROWS: usize = 8192;
/// and enough to hold so many nats. The standard error is then about sqrt(2 / 400) of the estimate.
const MODEL_NATS: f64 = 400.0;
/// The share of the search's false alarms for a first look at a part of long tables.
const FIRST_LOOK: f64 = 0.1;

#[derive(Debug, Clone)]
pub struct Comparison {
    pub whole: Difference,
    pub columns: Vec<Difference>,
    /// The columns' p-values after Benjamini and Hochberg.
    pub adjusted: Vec<f64>,
    pub selected: Vec<Choice>,
    /// I(table; target | columns).
    pub relation: Option<Difference>,
}

/// Compares the `first` rows of x with the rest. y is a target, or empty. The search takes an idle
/// column with the chance `level`.
pub fn compare(
    question: &Question,
    first: usize,
    level: f64,
    settings: &Settings,
) -> Result<Comparison> {
    Limit::SET_COLUMNS.check(question.x.len())?;
    question.check(settings.nan_policy)?;
    task::expect(1);
    let policy = settings.nan_policy;
    let settings = &Settings { nan_policy: NanPolicy::Value, ..settings.clone() };
    let known = complete_rows(question.x).filter(|_| policy == NanPolicy::Omit);
    let pooled = Pooled::new(question, first, known, settings.seed)?;

    let sample = Sample { copies: None, ..pooled.sample(settings)? };
    let Columns { each: columns, adjusted, by_values } = Columns::new(&pooled, &sample, settings)?;
    let (mut selected, searched) = search(&pooled, &sample, &by_values, level, settings)?;
    let least = adjusted.iter().copied().fold(1.0, f64::min);
    let pvalue = test(&sample, [least, searched], settings);

    // A set says no less than any of its subsets.
    let best = columns.iter().map(|column| column.information).fold(0.0, f64::max);
    let rough = selected.iter().map(|choice| choice.gain).sum::<f64>().max(best);
    let parts = pooled.balanced(MODEL_ROWS.max((MODEL_NATS / rough) as usize));
    // -ln p has a mean of 1 for an idle column, and grows by about the nats in all the rows.
    let left = (0..columns.len()).filter(|&at| selected.iter().all(|choice| choice.index != at));
    let others = left.map(|at| -columns[at].pvalue.ln() - 1.0).sum::<f64>() / fair_rows(&sample);
    let information = divergence::mean(&parts, &mut selected, others, settings)?.max(best);

    let relation = (!question.y.is_empty()).then(|| relation(&pooled, policy, settings));
    let (whole, relation) = (Difference { information, pvalue }, relation.transpose()?);
    task::advance(1);
    Ok(Comparison { whole, columns, adjusted, selected, relation })
}

/// A smallest set of columns that tells the tables apart, and the p-value of its first step.
///
/// A part of long tables shows a clear change as well as all the rows do, for less. All of them are
/// then searched for what else has changed.
fn search(
    pooled: &Pooled,
    sample: &Sample,
    as_labels: &[usize],
    level: f64,
    settings: &Settings,
) -> Result<(Vec<Choice>, f64)> {
    let run = |sample: &Sample, known: Option<&[Choice]>, share: f64| {
        let mut sample = sample.clone();
        as_labels.iter().for_each(|&at| sample.x[at] = sample.x[at].as_labels());
        sample.given =
            known.into_iter().flatten().map(|choice| sample.x[choice.index].clone()).collect();
        let search = Search::new(&sample, share * level, settings.seed);
        let mut chosen = Search { counted: true, is_faint: known.is_some(), ..search }.run();
        let scale = sample.rows() as f64 / fair_rows(&sample);
        chosen.iter_mut().for_each(|choice| choice.gain *= scale);
        let pvalue = chosen.first().map_or(1.0, |first| first.pvalue / share);
        (chosen, pvalue)
    };
    if sample.rows() <= 2 * MODEL_ROWS {
        return Ok(run(sample, None, 1.0));
    }
    let part = pooled.balanced(MODEL_ROWS)[0].sample(settings)?;
    let (clear, early) = run(&Sample { copies: None, ..part }, None, FIRST_LOOK);
    let (faint, late) = run(sample, Some(&clear), 1.0 - FIRST_LOOK);
    Ok(([clear, faint].concat(), early.min(late)))
}

/// The rows in all of two tables of one size that would show a small change as well as these do.
fn fair_rows(sample: &Sample) -> f64 {
    let sizes = sample.y[0].counts().into_iter().map(f64::from);
    4.0 * sizes.product::<f64>() / sample.rows() as f64
}

/// The p-value of the whole, from those of the columns and of the search, and two more tests.
fn test(sample: &Sample, [columns, searched]: [f64; 2], settings: &Settings) -> f64 {
    let (set, shuffled) = match columns.min(searched) > SETTLED {
        true => rayon::join(
            || independence::pvalue(sample, Resamples::NONE, settings),
            || together::pvalue(sample, settings.seed),
        ),
        false => (1.0, 1.0),
    };
    combined([(COLUMNS, columns), (SEARCH, searched), (SET, set), (SHUFFLED, shuffled)])
}

/// I(table; target | columns), on the rows that have the target, unless a gap is to be a value.
fn relation(pooled: &Pooled, policy: NanPolicy, settings: &Settings) -> Result<Difference> {
    let pooled = if policy == NanPolicy::Value { pooled } else { &pooled.with_target()? };
    let pvalue = tester::pvalue(&pooled.relation(), Resamples::NONE, settings)?;
    let estimate = |own: &Pooled| {
        Ok(information::mutual(&own.relation(), settings)?.required(settings)?.information[0])
    };
    let each: Vec<f64> = match pooled.is_balanced() {
        true => vec![estimate(pooled)?],
        false => pooled.balanced(usize::MAX).iter().map(estimate).collect::<Result<_>>()?,
    };
    Ok(Difference { information: each.iter().sum::<f64>() / each.len() as f64, pvalue })
}
