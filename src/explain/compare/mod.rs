//! Two tables against each other: what a row says about which it is from. docs/compare.md has the
//! method.
//!
//! Tests use all the rows. Estimates use parts in which both tables have as many, so that the
//! information is the Jensen-Shannon divergence.

mod balls;
mod cloud;
mod pooled;
mod shuffles;
mod together;

use self::pooled::Pooled;
use crate::data::{NanPolicy, Question, Sample, complete_rows, distinct};
use crate::estimate::scores::Scores;
use crate::estimate::{Settings, gaussian, information};
use crate::inference::min_p::Resamples;
use crate::inference::table::test_pairs;
use crate::inference::{independence, tester};
use crate::learn::{EVIDENCE, Plan};
use crate::runtime::error::{Limit, Result};
use crate::runtime::task;
use crate::select::{Choice, Search, measure};
use crate::stats::tail::{self, Component};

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

/// A divergence in nats, and its test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub information: f64,
    pub pvalue: f64,
}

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

impl Difference {
    /// From 0 to 1, as for any pair of which one side is a fair coin.
    pub fn score(&self) -> f64 {
        (gaussian::correlation(self.information) / gaussian::correlation(2f64.ln())).min(1.0)
    }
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

    let (columns, adjusted) = each_column(&pooled, settings)?;
    let sample = Sample { weights: None, ..pooled.sample(settings)? };
    let (mut selected, searched) = search(&pooled, &sample, level, settings)?;
    let least = adjusted.iter().copied().fold(1.0, f64::min);
    let pvalue = test(&sample, [least, searched], settings);

    // A set says no less than any of its subsets.
    let best = columns.iter().map(|column| column.information).fold(0.0, f64::max);
    let rough = selected.iter().map(|choice| choice.gain).sum::<f64>().max(best);
    let parts = pooled.balanced(MODEL_ROWS.max((MODEL_NATS / rough) as usize));
    let information = divergence(&parts, &mut selected, settings)?.max(best);

    let relation = (!question.y.is_empty()).then(|| relation(&pooled, policy, settings));
    let (whole, relation) = (Difference { information, pvalue }, relation.transpose()?);
    task::advance(1);
    Ok(Comparison { whole, columns, adjusted, selected, relation })
}

fn each_column(pooled: &Pooled, settings: &Settings) -> Result<(Vec<Difference>, Vec<f64>)> {
    let tested = |own: &Pooled| test_pairs(&own.table().prepared(true, settings)?, None, settings);
    let all = tested(pooled)?;
    let each = match pooled.is_balanced() {
        true => vec![all.information],
        false => (pooled.balanced(usize::MAX).iter())
            .map(|part| Ok(tested(part)?.information))
            .collect::<Result<_>>()?,
    };
    let column = |(at, &pvalue): (usize, &f64)| Difference {
        information: each.iter().map(|part| part[at]).sum::<f64>() / each.len() as f64,
        pvalue,
    };
    Ok((all.pvalues.iter().enumerate().map(column).collect(), all.adjusted))
}

/// A smallest set of columns that tells the tables apart, and the p-value of its first step.
///
/// A part of long tables shows a clear change as well as all the rows do, for less. All of them are
/// then searched for what else has changed.
fn search(
    pooled: &Pooled,
    sample: &Sample,
    level: f64,
    settings: &Settings,
) -> Result<(Vec<Choice>, f64)> {
    let run = |sample: &Sample, share: f64| {
        let search = Search::new(sample, share * level, settings.seed);
        let chosen = Search { counted: true, is_smooth: !sample.given.is_empty(), ..search }.run();
        let pvalue = chosen.first().map_or(1.0, |first| first.pvalue / share);
        (chosen, pvalue)
    };
    if sample.rows() <= 2 * MODEL_ROWS {
        return Ok(run(sample, 1.0));
    }
    let part = pooled.balanced(MODEL_ROWS)[0].sample(settings)?;
    let (clear, early) = run(&Sample { weights: None, ..part }, FIRST_LOOK);
    let given = clear.iter().map(|choice| sample.x[choice.index].clone()).collect();
    let (faint, late) = run(&Sample { given, ..sample.clone() }, 1.0 - FIRST_LOOK);
    Ok(([clear, faint].concat(), early.min(late)))
}

/// The p-value of the whole, from those of the columns and of the search, and two more tests.
fn test(sample: &Sample, [columns, searched]: [f64; 2], settings: &Settings) -> f64 {
    let mut pvalues = [columns, searched, 1.0, 1.0];
    if columns.min(searched) > SETTLED {
        (pvalues[2], pvalues[3]) = rayon::join(
            || independence::pvalue(sample, Resamples::NONE, settings),
            || together::pvalue(sample, settings.seed),
        );
    }
    let component = |(weight, pvalue): (f64, f64)| Component { weight, surprise: -pvalue.ln() };
    let all = [COLUMNS, SEARCH, SET, SHUFFLED].into_iter().zip(pvalues).map(component);
    tail::combined(&Vec::from_iter(all))
}

/// The divergence of whole rows, as the mean over some `parts`. Measures the gains of the `selected`
/// columns too.
fn divergence(parts: &[Pooled], selected: &mut [Choice], settings: &Settings) -> Result<f64> {
    let of_part = |part: &Pooled| {
        let (sample, mut own) = (part.sample(settings)?, selected.to_vec());
        let mut information = measure(&mut own, &sample, settings)?;
        if others_add(&sample, selected, settings) {
            let whole = information::of_sample(&sample, settings)?;
            information = information.max(whole.information[0]);
        }
        Ok((information, own))
    };
    let each: Vec<(f64, Vec<Choice>)> = parts.iter().map(of_part).collect::<Result<_>>()?;
    for (at, choice) in selected.iter_mut().enumerate() {
        choice.gain = each.iter().map(|part| part.1[at].gain).sum::<f64>() / each.len() as f64;
    }
    Ok(each.iter().map(|part| part.0).sum::<f64>() / each.len() as f64)
}

/// Whether all the columns are worth a full model: none is selected, or regressions gain from the
/// others, as when a change is spread thinly over many.
fn others_add(sample: &Sample, selected: &[Choice], settings: &Settings) -> bool {
    let nats = |sample: &Sample| {
        let scores = Scores::of_set(sample, &Plan::smooth(), settings);
        scores.folds.sum(&scores.stages[0])
    };
    let x = selected.iter().map(|choice| sample.x[choice.index].clone()).collect();
    let [all, some] = [sample.x.clone(), x].map(|x| Sample {
        x: distinct(&x, &[]),
        ..sample.clone()
    });
    some.x.is_empty() || all.x.len() > some.x.len() && nats(&all) > nats(&some) + EVIDENCE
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
