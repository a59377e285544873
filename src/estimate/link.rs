//! The row scores of I(x; y | z), where y is one column.
//!
//! Each way to predict one side from the other gives a row the likelihood ratio q(y | x, z) /
//! q(y | z), or the same with x and y exchanged. All of them estimate p(x, y | z) / (p(x | z)
//! p(y | z)), so they are stacked, and the result is symmetric. There are three ways:
//!
//! 1. A Gaussian copula between the two sides' quantile residuals.
//! 2. The model of one side's residuals, given z and the other side with its residuals. What the
//!    same model gains from z alone is taken off.
//! 3. The model of one side itself given z and the other, less its model given z.
//!
//! The last two are fitted only if a score test finds that the first has left something.

use super::scores::Scores;
use super::settings::Fitting;
use crate::data::{Column, Sample, distinct};
use crate::learn::{Adjusted, Conditioned, EVIDENCE, Feature, Model, Plan, Residual, weighed};
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::MAX_INDICATORS;
use crate::stats::linear::{add_scaled, difference, dot, gather, product, standardized};
use crate::stats::tail::{self, Component};

use super::Settings;

/// The condition is taken out of the columns of a set of up to so many. A wider set is only read
/// as it is.
const MAX_ADJUSTED: usize = 4;
/// The score test looks at the cosines of a residual up to this one.
const COSINES: usize = 4;
/// The share of straight links that the test sends on to the richer models.
const BENT: f64 = 0.05;
/// The same share of links that the condition has no part in, but is kept for.
const MODIFIED: f64 = 0.002;
/// A way with less weight is not worth a second fit on half of the rows.
const LEAST_WEIGHT: f32 = 0.1;

pub struct Link<'a> {
    sample: &'a Sample,
    conditioned: Conditioned,
    /// The first way, for each side that can be predicted: y, and then x.
    straight: Vec<Straight>,
    /// The p-values of what it has left: of anything, and of what changes with the condition.
    left: [f64; 2],
    /// Two steps are for the sides, four for the richer ways, and two for the fits on half of the rows.
    fitting: Fitting,
}

struct Straight {
    scores: Vec<f32>,
    freedom: f64,
    left: Vec<Residual>,
}

/// A way's scores, and the means to fit it again on half of the rows.
type Way<'a> = (Vec<f32>, Box<dyn Fn() -> Vec<f32> + Send + Sync + 'a>);

impl<'a> Link<'a> {
    /// For a [`Sample::reduced`] whose y is one column.
    pub fn new(sample: &'a Sample, settings: &Settings) -> Self {
        let Sample { x, y, .. } = sample;
        let adjusted = if x.len() <= MAX_ADJUSTED { &x[..] } else { &[] };
        let fitting = settings.expect_fits(8);
        let conditioned = settings.fits.conditioned([y, adjusted], sample, false, settings.seed);
        fitting.done(2);
        let mut link = Self { sample, conditioned, straight: Vec::new(), left: [0.0; 2], fitting };
        link.straight = task::each(1 + usize::from(x.len() == 1), |side| link.correlated(side, 0));
        if !adjusted.is_empty() {
            link.left = link.test();
        }
        link
    }

    /// Whether the condition tells nothing of either side, nor of their link.
    pub fn has_idle_condition(&self) -> bool {
        let Conditioned { condition, sides, .. } = &self.conditioned;
        let is_free = |own: &Adjusted| condition.folds.sum(&own.models[0].scores) <= 2.0 * EVIDENCE;
        self.left[1] > MODIFIED
            && self.conditioned.strata().is_none()
            && sides.iter().flatten().all(|own| is_free(own))
    }

    pub fn scores(&self) -> Scores {
        let (folds, count) = (&self.conditioned.condition.folds, self.straight.len());
        let straight = |(side, own): (usize, &Straight)| -> Way {
            (own.scores.clone(), Box::new(move || self.correlated(side, 1).scores))
        };
        let mut ways = Vec::from_iter(self.straight.iter().enumerate().map(straight));
        let is_bent = self.left[0] < BENT || (0..count).any(|side| self.lacks_tables(side));
        // The other side would help a column's own model to learn an identifier's effects.
        let kinds = usize::from(is_bent) * if self.conditioned.strata().is_some() { 1 } else { 2 };
        ways.extend(task::each(kinds * count, |at| {
            let way = if at < count { self.of_residuals(at) } else { self.of_column(at - count) };
            self.fitting.done(1);
            way
        }));
        self.fitting.done(4 - kinds * count);
        let (weights, _) = weighed(folds, &Vec::from_iter(ways.iter().map(|way| &way.0[..])));
        let mut weights = weights.into_iter();
        ways.retain(|_| weights.next() > Some(LEAST_WEIGHT));
        let earlier = task::map(&ways, |way| way.1());
        self.fitting.done(2);
        let now = Vec::from_iter(ways.into_iter().map(|way| way.0));
        let stack =
            |all: Vec<Vec<f32>>| weighed(folds, &Vec::from_iter(all.iter().map(|s| &s[..]))).1;

        let sides = self.conditioned.sides[..count].iter();
        let cap = sides.map(|side| side[0].most_to_tell()).fold(f64::INFINITY, f64::min);
        let is_rich = is_bent
            || self.conditioned.sides.iter().flatten().any(|own| own.models[0].is_intricate());
        let stages = [now, earlier].map(stack);
        let noise = self.null_variance(&stages, cap, is_bent);
        Scores { cap, ..Scores::new(folds.clone(), stages, noise, is_rich) }
    }

    /// The variance of the sum of the scores, if the sides are independent given the condition.
    ///
    /// Under a design effect D, a log-likelihood ratio is D times what independent rows give (Rao
    /// and Scott, 1981). The degrees of freedom have one of the two factors already. Rows that are
    /// alike also let a fit gain by luck, where x stands in for the group or the time. Their scores
    /// don't show that variance, but a second fit does, so the squared difference between the two
    /// stages is added, by the share 1 - 1 / D of the variance that the groups cause.
    fn null_variance(&self, [now, earlier]: &[Vec<f32>; 2], cap: f64, is_bent: bool) -> f64 {
        let folds = &self.conditioned.condition.folds;
        let (effect, gain) = (folds.design_effect(now), folds.mean(now));
        // A gain that is cut down to the `cap` has its noise cut down with it.
        let kept = if gain > cap.max(0.0) { cap / gain } else { 1.0 };
        let rise = kept * (folds.sum(now) - folds.sum(earlier));
        let searched = if is_bent { (effect * EVIDENCE).powi(2) } else { 0.0 };
        let fitted = effect * self.straight[0].freedom.max(1.0) / 2.0;
        fitted + searched + (1.0 - effect.recip()) * rise * rise
    }

    /// A side's columns. Side 0 is y.
    fn columns(&self, side: usize) -> &[Column] {
        [&self.sample.y, &self.sample.x][side]
    }

    fn parts(&self, side: usize, stage: usize) -> &[Residual] {
        &self.conditioned.sides[side][0].models[stage].residuals
    }

    /// The sum of the scores of a side's parts.
    fn summed<'s>(&self, scores: impl Iterator<Item = (&'s Residual, Vec<f32>)>) -> Vec<f32> {
        let folds = &self.conditioned.condition.folds;
        let mut sum = vec![0.0; folds.len()];
        scores.for_each(|(part, own)| add_scaled(&mut sum, 1.0, &part.folds.among(folds, own)));
        sum
    }

    fn correlated(&self, side: usize, stage: usize) -> Straight {
        let others = self.conditioned.residuals(1 - side, stage).take(MAX_INDICATORS);
        let (terms, parts) = (Vec::from_iter(others.map(Residual::trend)), self.parts(side, stage));
        let (scores, freedoms, left): (Vec<_>, Vec<f64>, _) =
            parts.iter().map(|part| part.correlated(&terms)).collect();
        Straight {
            scores: self.summed(parts.iter().zip(scores)),
            freedom: freedoms.iter().sum(),
            left,
        }
    }

    fn of_residuals(&self, side: usize) -> Way<'_> {
        let fit = move |stage: usize, plans: &[[Plan; 2]]| -> (Vec<f32>, Vec<[Plan; 2]>) {
            let others = self.conditioned.residuals(1 - side, stage).take(MAX_INDICATORS / 2);
            let mut added = Feature::of_set(self.columns(1 - side));
            added.extend(others.clone().map(|part| Feature::of_values(&part.trend())));
            // A later part's summary is missing where the column took another way, which tells.
            let whole =
                others.filter(|part| part.folds.len() == self.conditioned.condition.folds.len());
            let known = Vec::from_iter(whole.flat_map(Residual::summary_features));
            let of_part = |at: usize| {
                let (part, [mut with, mut without]) =
                    (&self.parts(side, stage)[at], plans[at].clone());
                let own = Vec::from_iter(part.summary_features());
                let all = [&added, &self.conditioned.condition.features, &known, &own];
                let all = Vec::from_iter(all.into_iter().flatten());
                let gained = part.explained(&all, &mut with);
                without.is_intricate = with.is_intricate;
                (
                    difference(&gained, &part.explained(&all[added.len()..], &mut without)),
                    [with, without],
                )
            };
            let (scores, plans): (Vec<_>, _) = task::each(plans.len(), of_part).into_iter().unzip();
            (self.summed(self.parts(side, stage).iter().zip(scores)), plans)
        };
        let (scores, plans) = fit(0, &vec![Default::default(); self.parts(side, 0).len()]);
        (scores, Box::new(move || fit(1, &plans).0))
    }

    fn of_column(&self, side: usize) -> Way<'_> {
        let Conditioned { condition, sides, .. } = &self.conditioned;
        let features =
            Feature::of_set(&distinct(&[self.columns(1 - side), &condition.columns].concat(), &[]));
        let (Adjusted { column, models, .. }, folds) = (&*sides[side][0], &condition.folds);
        let model = Model::fit(column, &Vec::from_iter(&features), folds, &Plan::default());
        // By luck, the larger model may gain all that the smaller has not learned. So the side that
        // is the less well learned is handicapped by the difference.
        let within_reach = |side: &Vec<_>| {
            side.first().map_or(f64::INFINITY, |own: &std::sync::Arc<Adjusted>| {
                -(-own.unlearned.min(0.99)).ln_1p() / 2.0
            })
        };
        let handicap = (within_reach(&sides[side]) - within_reach(&sides[1 - side])).max(0.0)
            as f32
            * f32::from(self.straight.len() == 2);
        let gains = move |larger: &Model, stage: usize| {
            Vec::from_iter(
                larger.scores.iter().zip(&models[stage].scores).map(|(a, b)| a - b - handicap),
            )
        };
        (
            gains(&model, 0),
            Box::new(move || gains(&model.earlier(column, &Vec::from_iter(&features), folds), 1)),
        )
    }

    fn lacks_tables(&self, side: usize) -> bool {
        let (own, others) = (&self.conditioned.sides[side][0], self.columns(1 - side));
        others.iter().any(Column::has_ties) && {
            let (features, folds) = (Feature::of_set(others), &self.conditioned.condition.folds);
            own.models[0].lacks_tables(&own.column, &Vec::from_iter(&features), folds)
        }
    }

    /// Correlates functions of what the better of the straight fits has left with functions of the
    /// other side's residuals: by themselves, times functions of the condition, and between rows
    /// that are neighbours in it.
    fn test(&self) -> [f64; 2] {
        let condition = &self.conditioned.condition;
        let totals =
            Vec::from_iter(self.straight.iter().map(|own| condition.folds.sum(&own.scores)));
        let side = usize::from(totals.last() > totals.first());
        let functions = |parts: &mut dyn Iterator<Item = &Residual>| -> Vec<(usize, Vec<f32>)> {
            let all =
                |part: &Residual| [part.trend()].into_iter().chain(part.bends(COSINES)).enumerate();
            let all = parts.take(MAX_INDICATORS / 2).flat_map(all);
            all.map(|(grade, values)| (grade, standardized(values))).collect()
        };
        let left = &self.straight[side].left;
        let own = functions(&mut left.iter());
        let others = functions(&mut self.conditioned.residuals(1 - side, 0));
        let modifiers = Feature::modifiers(&condition.features, COSINES - 1);
        let (n, mut plain, mut modified) = (condition.folds.whole as f64, Vec::new(), Vec::new());
        for ((i, a), (j, b)) in own.iter().flat_map(|a| others.iter().map(move |b| (a, b))) {
            checkpoint();
            let (products, share) = (product(a, b), ((i + j).max(1) as f64).powi(-3));
            let component = |weight: f64, z: f64| Component {
                weight: share * weight,
                surprise: tail::two_sided(z),
            };
            plain.push(component(
                f64::from(i + j > 0).max(0.01),
                dot(a, b) / dot(&products, &products).max(n).sqrt(),
            ));
            let products = standardized(products);
            let by_modifier = |g: &Vec<f32>| {
                component(1.0 / modifiers.len() as f64, dot(&products, g) / n.sqrt())
            };
            modified.extend(modifiers.iter().map(by_modifier));
            let nearby = dot(&products, &gather(&products, condition.neighbours()));
            modified.push(component(0.25, nearby.max(0.0) / n.sqrt()));
        }
        let raw = Feature::of_columns(self.columns(1 - side));
        let is_patterned = left.iter().any(|part| part.is_patterned(&Vec::from_iter(&raw)));
        plain.extend(&modified);
        [if is_patterned { 0.0 } else { tail::combined(&plain) }, tail::combined(&modified)]
    }
}
