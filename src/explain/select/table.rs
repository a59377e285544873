//! Selection from a table as the caller passed it, with each feature's gain by the chain rule.
//!
//! The gain of the k-th feature is I(first k; y) - I(first k - 1; y). The information is estimated
//! for each of the first few sets and then at each doubling, and the search's own gains share out
//! the rise in between. On many rows those gains share out all, and the whole set is measured on as
//! many rows as its size calls for.

use rayon::prelude::*;

use super::relevant;
use super::search::{Choice, Search, Searcher};
use super::smaller::MANY_ROWS;
use crate::data::{Column, Question, Sample, Unknown};
use crate::estimate::{Settings, information};
use crate::inference::blocks::unequal_by;
use crate::runtime::error::{Error, Limit, Result};
use crate::runtime::random::some_rows;
use crate::runtime::task;

const EACH_UP_TO: usize = 4;
/// An estimate of I nats has a variance of 2 I / n at most. So rows that hold so many nats in all give
/// it to 2%.
const ENOUGH_NATS: f64 = 5000.0;

#[derive(Debug, Clone, Copy)]
pub struct Wanted {
    /// Exactly so many features, if the table has them.
    pub count: Option<usize>,
    /// Every relevant feature, and not only a smallest set.
    pub all: bool,
    pub level: f64,
}

#[derive(Debug, Clone)]
pub struct Selection {
    pub chosen: Vec<Choice>,
    /// The sum of the gains.
    pub information: f64,
}

/// Chooses among the columns of x, for the one of y.
pub fn select(question: &Question, wanted: Wanted, settings: &Settings) -> Result<Selection> {
    let sample = sample(question, settings)?;
    let most = wanted.count.unwrap_or(usize::MAX);
    // The estimates at the end are the last step.
    task::expect(1);
    let plain = Sample { copies: None, ..sample.clone() };
    let search = Search::new(&plain, wanted.level, settings.seed);
    let searcher = Searcher::new(Search { most, counted: true, ..search });
    let state = searcher.minimal();
    let mut chosen = state.chosen.clone();
    if wanted.all && chosen.len() < most {
        chosen.extend(relevant::others(&searcher, &state.chosen));
        chosen.truncate(most);
    }
    if let Some(count) = wanted.count.filter(|&count| chosen.len() < count) {
        relevant::fill(&searcher, &state, &mut chosen, count);
    }
    let information = measure(&mut chosen[..state.chosen.len()], &sample, settings)?;
    task::advance(1);
    Ok(Selection { chosen, information })
}

/// The sample of a table against a target, in which a gap in a feature is a value by default.
pub fn sample(question: &Question, settings: &Settings) -> Result<Sample> {
    Limit::SET_COLUMNS.check(question.x.len())?;
    question.check(settings.nan_policy)?;
    let x: Vec<Column> = question.x.par_iter().map(|x| settings.nan_policy.feature(x)).collect();
    information::sample_of(&Question { x: &x, ..*question }, settings).map_err(|why| match why {
        Unknown::TooFew(rows) => settings.check_rows(rows).expect_err("the rows are too few"),
        Unknown::Propagated(_) => Error::Invalid(
            "there are missing values, and these results can't be NaN as nan_policy='propagate' asks"
                .into(),
        ),
    })
}

/// Replaces the search's rough gains by measured ones, and gives their sum.
pub fn measure(chosen: &mut [Choice], sample: &Sample, settings: &Settings) -> Result<f64> {
    let count = chosen.len();
    let is_measured = |&size: &usize| {
        let is_step = size <= EACH_UP_TO || size.is_power_of_two() && 3 * size <= 2 * count;
        size <= 1 || size == count || is_step && sample.rows() < MANY_ROWS
    };
    let sizes: Vec<usize> = (0..=count).filter(is_measured).collect();
    let rough: f64 = chosen.iter().map(|choice| choice.gain).sum();
    let enough = MANY_ROWS
        .max((ENOUGH_NATS / rough) as usize)
        .saturating_mul(unequal_by(sample.weights.as_deref()));
    let estimate = |&size: &usize| {
        if size == 0 {
            return Ok(0.0);
        }
        let x = chosen[..size].iter().map(|choice| sample.x[choice.index].clone()).collect();
        let mut own = Sample { x, ..sample.clone() };
        if size > 1 && enough < own.rows() && own.groups.is_none() {
            own = own.select(&some_rows(own.rows(), enough, settings.seed));
        }
        Ok(information::of_sample(&own, settings)?.information[0])
    };
    let estimates = task::map(&sizes, estimate).into_iter().collect::<Result<Vec<f64>>>()?;
    for (ends, estimates) in sizes.windows(2).zip(estimates.windows(2)) {
        let between = &mut chosen[ends[0]..ends[1]];
        let rough: f64 = between.iter().map(|choice| choice.gain).sum();
        // A small gain is lost in the noise of two estimates, but the search has seen it.
        let rise = (estimates[1] - estimates[0]).max(rough / 2.0);
        let even = 1.0 / between.len() as f64;
        for choice in between {
            choice.gain = rise * if rough > 0.0 { choice.gain / rough } else { even };
        }
    }
    let Some((first, rest)) = chosen.split_first_mut() else { return Ok(0.0) };
    first.gain = estimates[1];
    let rise = (estimates[sizes.len() - 1] - first.gain).max(0.0);
    let (sum, even) = (rest.iter().map(|choice| choice.gain).sum::<f64>(), 1.0 / rest.len() as f64);
    rest.iter_mut().for_each(|own| own.gain = rise * if sum > 0.0 { own.gain / sum } else { even });
    Ok(estimates[sizes.len() - 1].max(first.gain))
}
