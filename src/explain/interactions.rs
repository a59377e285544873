//! The pairs of features that act together on a target.
//!
//! Pairs are screened, and tested against an [`Additive`] model. The best is let into that model, if
//! the best of so many idle pairs would seldom do as well, and the search goes on from there. So a
//! pair that only stands in for a stronger one gets no credit. Last, each pair is measured and tested
//! beside all the others that were let in.

use std::collections::BTreeSet;

use super::additive::{Additive, Null, Pair};
use super::terms::some_of;
use crate::data::{Question, Sample, distinct};
use crate::estimate::Settings;
use crate::estimate::scores::Scores;
use crate::explain::select;
use crate::inference::interval::reach;
use crate::learn::{EVIDENCE, Feature, Folds, Part, strongest};
use crate::runtime::error::Result;
use crate::runtime::task;
use crate::stats::linear::add_scaled;
use crate::stats::tail::{self, best_of};

// These bound the cost. More of any finds more, slowly.
const MAX_FOUND: usize = 20;
const MAX_CLASSES: usize = 6;
/// The products that each fold puts forward at a step, and at the least for the result.
const SHORTLIST: usize = 4;
const LONGLIST: usize = 20;
/// The chance of letting in any idle pair, and the adjusted p-value above which a pair counts as 0.
const LEVEL: f64 = 0.05;
/// The share of a gain that a few levels and logistic noise may fail to show. On products with
/// Gaussian noise, from 0.1 to 1 nat, they miss 2% to 9%.
const UNSEEN: f64 = 0.1;

#[derive(Debug, Clone, Copy)]
pub struct Interaction {
    /// Among the columns of x, in order.
    pub pair: Pair,
    /// In nats.
    pub information: f64,
    pub interval: [f64; 2],
    pub pvalue: f64,
    /// For all the pairs of the table, after Benjamini and Hochberg.
    pub adjusted: f64,
}

/// The `top` pairs, the strongest first.
pub fn interactions(
    question: &Question,
    top: usize,
    level: f64,
    settings: &Settings,
) -> Result<Vec<Interaction>> {
    let sample = &some_of(&select::sample(question, settings)?, settings.seed);
    let (given, open) = (distinct(&sample.given, &[]), select::candidates(sample));
    let (count, folds) = (open.len(), &Folds::of(sample, settings.seed));
    if count < 2 || sample.y[0].is_constant() {
        return Ok(Vec::new());
    }
    let columns = Vec::from_iter(open.iter().map(|&at| sample.x[at].clone()).chain(given));
    let (features, (parts, weight)) = (Feature::of_columns(&columns), parts(sample, folds));
    let mut models = task::map(&parts, |part| Additive::new(sample, part, &features));
    let pairs = |count: usize| count * (count - 1) / 2;
    let mut found = Vec::new();
    while found.len() < MAX_FOUND {
        task::expect(1);
        let nulls = task::map(&models, |model| model.null(None));
        let best = [SHORTLIST, LONGLIST].into_iter().find_map(|most| {
            let mut tested = tested(&nulls, listed(&nulls, features.len(), most), &found);
            tested.retain(|own| best_of(pairs(features.len()) as f64, own.0) <= LEVEL);
            strongest(tested.into_iter(), 1).pop()
        });
        task::advance(1);
        let Some(best) = best else { break };
        found.push(best);
        task::map_owned(&mut models, |model| model.learn(&[best]));
    }

    let nulls = task::map(&models, |model| model.null(None));
    let is_asked = |pair: &Pair| pair[1] < count;
    let mut others = listed(&nulls, features.len(), top.max(LONGLIST));
    others.retain(is_asked);
    // Pairs that look idle fill the places that are left.
    let mut all = (1..count).flat_map(|b| (0..b).map(move |a| [a, b]));
    while others.len() < top
        && let Some(pair) = all.next()
    {
        others.insert(pair);
    }
    let mut kept = strongest(tested(&nulls, others, &found).into_iter(), top.max(LONGLIST));
    kept.extend(found.iter().filter(|pair| is_asked(pair)));
    let units = sample.groups.as_ref().map_or(folds.len(), |groups| groups.len());
    let reach = reach(units - 1, level)?;
    task::expect(kept.len());
    let measure = |&pair: &Pair| {
        let own = found.contains(&pair).then(|| task::map(&models, |model| model.null(Some(pair))));
        let (nulls, mut gains) = (own.as_ref().unwrap_or(&nulls), vec![0.0; folds.len()]);
        for (null, part) in nulls.iter().zip(&parts) {
            add_scaled(&mut gains, weight, &part.folds.among(folds, null.gains(pair)));
        }
        // Each pair is measured, whether it was found or not.
        let scores = Scores::new(folds.clone(), [gains.clone(), gains], EVIDENCE.powi(2), false);
        let scores = Scores { unseen: 0.0, ..scores };
        let (information, pvalue) =
            (scores.estimate().clipped(), best_of(1.0, surprise(nulls, pair)));
        let [down, up] = scores.variances().map(|own| reach * own.sqrt());
        let [a, b] = pair.map(|at| open[at]);
        task::advance(1);
        Interaction {
            pair: [a.min(b), a.max(b)],
            information,
            interval: [(information - down).max(0.0), (1.0 + UNSEEN) * information + up],
            pvalue,
            adjusted: pvalue * pairs(count) as f64 / kept.len() as f64,
        }
    };
    let mut rows = task::map(&kept, measure);
    let mut adjusted = Vec::from_iter(rows.iter().map(|row| row.adjusted));
    tail::adjust(&mut adjusted);
    for (row, adjusted) in rows.iter_mut().zip(adjusted) {
        row.adjusted = adjusted;
        // The best of many idle pairs gains something by chance.
        if adjusted > LEVEL {
            (row.information, row.interval[0]) = (0.0, 0.0);
        }
    }
    rows.sort_by(|a, b| {
        b.information.total_cmp(&a.information).then(a.pvalue.total_cmp(&b.pvalue))
    });
    rows.truncate(top);
    Ok(rows)
}

/// The parts of the target, and the weight with which their gains add up.
///
/// A multinomial logit is a plain one between any two classes, but not between a class and all the
/// rest. So labels are compared two at a time. For k equal classes and a faint effect, the gains of
/// those comparisons add up to k / 2 times that of the whole.
fn parts(sample: &Sample, folds: &Folds) -> (Vec<Part>, f32) {
    let y = &sample.y[0];
    if !y.is_nominal() {
        return (Part::split(y, folds, false), 1.0);
    }
    let classes = strongest(y.counts().into_iter().map(f64::from).zip(0u32..), MAX_CLASSES);
    let part = |pair: [u32; 2]| {
        let folds = folds.only(|row| pair.contains(&y.codes()[row as usize]));
        Part { column: y.select(&folds.rows), folds }
    };
    let pairs =
        classes.iter().enumerate().flat_map(|(at, &b)| classes[..at].iter().map(move |&a| [a, b]));
    (
        pairs.map(part).filter(|part| !part.column.is_constant()).collect(),
        2.0 / classes.len() as f32,
    )
}

/// The pairs that are worth a test: all, if a screen would list as many.
fn listed(nulls: &[Null], features: usize, most: usize) -> BTreeSet<Pair> {
    if features * (features - 1) / 2 <= 4 * most {
        return (1..features).flat_map(|b| (0..b).map(move |a| [a, b])).collect();
    }
    task::map(nulls, |null| null.screen(most)).into_iter().flatten().collect()
}

/// The surprise of each pair that is not yet `found`.
fn tested(nulls: &[Null], pairs: BTreeSet<Pair>, found: &[Pair]) -> Vec<(f64, Pair)> {
    let pairs = Vec::from_iter(pairs.into_iter().filter(|pair| !found.contains(pair)));
    task::map(&pairs, |&pair| (surprise(nulls, pair), pair))
}

fn surprise(nulls: &[Null], pair: Pair) -> f64 {
    let component = |null: &Null| tail::Component { weight: 1.0, surprise: null.test(pair) };
    tail::combined_surprise(&Vec::from_iter(nulls.iter().map(component)))
}
