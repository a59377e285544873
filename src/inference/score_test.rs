//! The score test of independence that all questions with sets or conditions use. Given a condition,
//! it is the generalised covariance measure of Shah and Peters (Annals of Statistics 48, 2020).
//!
//! Each function a of x with each function b of y gives the sum S = Σ a b, and the z-score S / √V.
//!
//! - V is the variance that shuffling within blocks gives. It is raised to the sandwich estimate
//!   Σ a² b² as far as that is clearly larger, as it is when both sides spread out on the same rows.
//! - Rare events make S a count of coincidences, whose tail is Poisson's. The third cumulant K of
//!   shuffling gives that tail. It also says that Σ a² b² rises with S by K S / V under the null, so
//!   that much of the sandwich is no sign of a wider spread.
//! - With weights, S = Σ w a b, and V and K are those of weights that are a function of x times one
//!   of y. The sandwich covers any others. A few heavy rows may then balance many light ones, so
//!   the tail allows for the terms' skewness, and is Student's with Satterthwaite's degrees of freedom.
//! - With groups, V is multiplied by their design effect, and the tail is Student's.
//!
//! The p-value is that of the best of these z-scores and of sums of their squares, in closed form or
//! from resamples. With groups or weights a resample flips the signs of whole groups or of rows,
//! which is the wild bootstrap (Cameron, Gelbach and Miller, 2008). Otherwise it is a shuffle.

use nalgebra::DMatrix;
use rand::RngExt;

use super::blocks::Blocks;
use super::expansion::{Expansion, GRADES};
use super::min_p::{self, Resamples};
use crate::data::MISSING;
use crate::estimate::value::garrote;
use crate::runtime::random::stream;
use crate::runtime::task::{self, checkpoint};
use crate::stats::contingency::pearson;
use crate::stats::linear::{dot, gather, product};
use crate::stats::tail::{self, Component};

/// The share of the false alarms for each grade of x with each grade of y. They are a choice, and
/// any give a valid test. With 0.85 for the trends, a straight link loses 3 points of power at most.
const WEIGHTS: [[f64; GRADES - 1]; GRADES] =
    [[0.85, 0.025, 0.008], [0.025, 0.02, 0.002], [0.008, 0.002, 0.005], [0.055, 0.0, 0.0]];
/// The same for the largest z-score of all, and for a table of counts, among resamples.
const LARGEST: f64 = 0.06;
const TABLE: f64 = 0.06;
/// A resample is summed so many places at a time, so that its functions stay in the cache.
const TILE: usize = 1024;

pub struct ScoreTest<'a> {
    sides: [&'a Expansion; 2],
    blocks: &'a Blocks,
    /// y's squares, raised by the degrees of freedom that their block has lost.
    y_squares: Vec<Vec<f32>>,
    /// V and K under shuffling.
    variances: DMatrix<f64>,
    thirds: DMatrix<f64>,
    /// How much of each sum may be residual confounding. It has the sign that the confounding has.
    pub allowances: DMatrix<f64>,
    /// The share of its squared z-scores that counts, for each function of x.
    pub trust: Vec<f64>,
}

impl<'a> ScoreTest<'a> {
    /// For sides that were expanded in `blocks`. In one block, x may differ from y in length.
    pub fn new(sides: [&'a Expansion; 2], blocks: &'a Blocks) -> Self {
        let (spans, freedom) = (&blocks.partition.spans, blocks.partition.freedom());
        let lost = freedom as f32 / freedom.saturating_sub(blocks.known.axes.len()).max(1) as f32;
        let sizes = Vec::from_iter(spans.iter().map(|span| span.len() as f32));
        let raised = Vec::from_iter(sizes.iter().map(|size| lost * size / (size - 1.0).max(1.0)));
        let by_place =
            Vec::from_iter(spans.iter().zip(&raised).flat_map(|(s, &r)| s.clone().map(move |_| r)));
        // Each function's mean square and mean cube in each block. With weights w these are the means
        // of w²f² and w³f³, and a pair's product of them is over the mean of w² or w³.
        let powers = |values: &[f32]| -> [Vec<f32>; 2] {
            let values =
                blocks.roots.as_ref().map_or_else(|| values.to_vec(), |r| product(r, values));
            let (squares, whole) = (product(&values, &values), 0..values.len());
            let spans = if spans.len() == 1 { std::slice::from_ref(&whole) } else { spans };
            let mean = |of: &[f32]| of.iter().sum::<f32>() / of.len() as f32;
            let cubes = product(&squares, &values);
            [squares, cubes].map(|all| spans.iter().map(|span| mean(&all[span.clone()])).collect())
        };
        let [x, mut y] = sides.map(|side| task::map(&side.functions, |f| powers(f)));
        let of_weights = blocks.roots.as_deref().map(powers);
        for [squares, cubes] in &mut y {
            for (at, (size, raised)) in sizes.iter().zip(&raised).enumerate() {
                let [two, three] =
                    of_weights.as_ref().map_or([1.0; 2], |own| own.each_ref().map(|p| p[at]));
                squares[at] *= size * raised / two;
                cubes[at] *= size * raised * size / (size - 2.0).max(1.0) / three;
            }
        }
        let mut test = Self {
            y_squares: sides[1]
                .functions
                .iter()
                .map(|b| product(&product(b, b), &by_place))
                .collect(),
            variances: DMatrix::zeros(0, 0),
            thirds: DMatrix::zeros(0, 0),
            allowances: DMatrix::zeros(x.len(), y.len()),
            trust: vec![1.0; x.len()],
            sides,
            blocks,
        };
        [test.variances, test.thirds] =
            [0, 1].map(|at| test.each(|a, b| dot(&x[a][at], &y[b][at])));
        test
    }

    /// The p-value from so many resamples, or in closed form.
    pub fn pvalue(&self, resamples: Resamples, seed: u64) -> f64 {
        if resamples.count == 0 {
            return tail::combined(&self.components());
        }
        if self.blocks.are_exchangeable() {
            let shuffled = |at| self.blocks.partition.shuffled(&mut stream(&[seed, at as u64]));
            let null = resamples.draw(|at| self.statistics(&shuffled(at)));
            return min_p::pvalue(&self.weights(), &self.observed(), &null);
        }
        let [x, y] = self.sides.map(|side| &side.functions);
        let totals =
            Vec::from_iter(self.pairs().map(|(a, b, _)| self.by_group(&product(&x[a], &y[b]))));
        let sizes = |signs: &[f32], is_data: bool| {
            let mut totals = totals.iter();
            self.sizes(&self.each(|a, b| {
                let totals = totals.next().map_or(&[][..], |totals| totals);
                let sum = dot(totals, &signs[..totals.len()]);
                if is_data && self.blocks.roots.is_some() {
                    // Flips are symmetric, and can't show the skewness that weights give.
                    return self.deviate(a, b, &product(&x[a], &x[a])).powi(2);
                }
                // The totals are taken about the allowance, which the null expects of them.
                let kept = if is_data { self.allowed(sum, a, b) } else { sum };
                let expected = (sum * sum - kept * kept) / totals.len() as f64;
                kept * kept / (dot(totals, totals) - expected).max(1e-9)
            }))
        };
        let units = totals.first().map_or(0, Vec::len);
        let null = resamples.draw(|at| {
            let mut rng = stream(&[seed, at as u64]);
            sizes(&Vec::from_iter((0..units).map(|_| if rng.random() { 1.0 } else { -1.0 })), false)
        });
        let observed = sizes(&vec![1.0; units], true);
        min_p::pvalue(&self.weights()[..observed.len()], &observed, &null)
    }

    /// The components in closed form: each z-score, and the sum of squares of several trends.
    pub fn components(&self) -> Vec<Component> {
        let [x, y] = self.sides;
        let trends = x.count(0) * y.count(0);
        // With groups or weights the z-scores may be correlated, and their sum has no closed form.
        let has_sum = trends > 1 && self.blocks.are_exchangeable();
        let (mut components, mut sum, mut freedom) = (Vec::new(), 0.0, 0.0);
        let pairs = Vec::from_iter(self.pairs());
        let deviates = task::map_owned(pairs.chunk_by(|p, q| p.0 == q.0), |run| {
            checkpoint();
            let own = &x.functions[run[0].0];
            let squares = product(own, own);
            Vec::from_iter(run.iter().map(|&(a, b, _)| self.deviate(a, b, &squares)))
        });
        for (&(a, _, [i, j]), z) in pairs.iter().zip(deviates.concat()) {
            let (z, is_trend) = (z * self.trust[a].sqrt(), i + j == 0);
            let share = if is_trend && has_sum { 0.4 } else { 1.0 };
            let weight = share * WEIGHTS[i][j] / (x.count(i) * y.count(j)) as f64;
            components.push(Component { weight, surprise: tail::two_sided(z) });
            (sum, freedom) = if is_trend { (sum + z * z, freedom + 1.0) } else { (sum, freedom) };
        }
        if has_sum && freedom > 0.0 {
            let surprise = tail::gamma((sum - freedom) / 2.0, freedom / 2.0);
            components.push(Component { weight: 0.6 * WEIGHTS[0][0], surprise });
        }
        components
    }

    /// The weight of each of the [`Self::statistics`].
    pub fn weights(&self) -> Vec<f64> {
        let sums = self.sums().map(|[i, j]| WEIGHTS[i][j]);
        sums.chain([LARGEST]).chain(self.tables().map(|_| TABLE)).collect()
    }

    /// The components' sizes when y's places are paired with these of x, or with [`MISSING`].
    pub fn statistics(&self, partners: &[u32]) -> Vec<f64> {
        self.of_pairing(partners, false)
    }

    /// The [`Self::statistics`] of the data, less the allowances.
    pub fn observed(&self) -> Vec<f64> {
        self.of_pairing(&Vec::from_iter(0..self.blocks.len() as u32), true)
    }

    fn of_pairing(&self, partners: &[u32], is_data: bool) -> Vec<f64> {
        checkpoint();
        let [mut sums, mut sandwiches] = [(); 2].map(|()| self.each(|_, _| 0.0));
        for (partners, start) in partners.chunks(TILE).zip((0..).step_by(TILE)) {
            let moved = |values: &Vec<f32>| {
                partners.iter().map(|&at| values.get(at as usize).copied().unwrap_or(0.0)).collect()
            };
            let x: Vec<Vec<f32>> = self.sides[0].functions.iter().map(moved).collect();
            let squares = Vec::from_iter(x.iter().map(|a| product(a, a)));
            let places = start..start + partners.len();
            sums += self.each(|a, b| dot(&x[a], &self.sides[1].functions[b][places.clone()]));
            sandwiches += self.each(|a, b| dot(&squares[a], &self.y_squares[b][places.clone()]));
        }
        let paired = partners.iter().filter(|&&partner| partner != MISSING).count();
        let share = paired as f64 / partners.len() as f64;
        let squares = self.each(|a, b| {
            let sum = sums[(a, b)];
            let variance = self.variance([a, b], sum, sandwiches[(a, b)], share);
            if is_data { self.allowed(sum, a, b) } else { sum }.powi(2) / variance
        });
        let table = |(x, y): (&Vec<u32>, &Vec<u32>)| {
            let pairs = partners.iter().zip(y).filter(|(partner, _)| **partner != MISSING);
            pearson(pairs.map(|(&partner, &cell)| (x[partner as usize], cell, 1)).collect())
        };
        self.sizes(&squares).into_iter().chain(self.tables().map(table)).collect()
    }

    /// The normal deviate that has the tail of a pair's sum.
    fn deviate(&self, a: usize, b: usize, squares: &[f32]) -> f64 {
        let (x, y) = (&self.sides[0].functions[a], &self.sides[1].functions[b]);
        let (sum, shuffled) = (dot(x, y), self.variances[(a, b)].max(1e-9));
        let (variance, effect) = (
            self.variance([a, b], sum, dot(squares, &self.y_squares[b]), 1.0),
            self.design_effect(x, y),
        );
        let skewness = self.thirds[(a, b)] / shuffled * (effect / shuffled).sqrt();
        let deviation = (variance * effect).sqrt();
        let mut z = self.allowed(sum, a, b) / deviation;
        let mut freedom = self.blocks.groups.as_ref().map(|groups| groups.len() as f64 - 1.0);
        if self.blocks.roots.is_some() {
            let terms = self.by_group(&product(x, y));
            let squares = product(&terms, &terms);
            z = tail::lowered(z, dot(&squares, &terms) / deviation.powi(3));
            let own = 2.0 * deviation.powi(4) / dot(&squares, &squares).max(1e-30);
            freedom = Some(own.min(freedom.unwrap_or(1e9)).max(1.0));
        }
        let z = tail::unskewed(z, skewness);
        // The signed root of the likelihood ratio of Student's statistic.
        freedom.map_or(z, |freedom| ((freedom - 0.5) * (z * z / freedom).ln_1p()).sqrt())
    }

    fn variance(&self, [a, b]: [usize; 2], sum: f64, sandwich: f64, share: f64) -> f64 {
        let shuffled = self.variances[(a, b)].max(1e-9);
        let coincidences = (self.thirds[(a, b)] / shuffled * sum).max(0.0);
        let (n, least) = (self.blocks.len() as f64, share * shuffled);
        let excess = (sandwich - coincidences - 2.0 * sum * sum / n - least).max(0.0);
        // For two Gaussians, chance gives the sandwich a relative variance of 4 / n.
        least + garrote(excess, 4.0 * least * least / n)
    }

    /// By how much groups raise the variance of the sum of products: as the groups' own sums show,
    /// or as shuffling their means would, since those sums can't show it if they all agree.
    fn design_effect(&self, x: &[f32], y: &[f32]) -> f64 {
        let Some(groups) = &self.blocks.groups else { return 1.0 };
        let (mut products, n) = (product(x, y), x.len() as f64);
        let centre = (dot(x, y) / n) as f32;
        products.iter_mut().for_each(|value| *value -= centre);
        let totals = self.by_group(&products);
        let count = groups.len() as f64;
        let own =
            dot(&totals, &totals) * count / (count - 1.0) / dot(&products, &products).max(1e-9);
        let [x, y] = [x, y].map(|values| {
            let sums = self.by_group(values).into_iter().zip(&groups.spans);
            sums.map(|(sum, span)| f64::from(sum * sum) / span.len() as f64).sum::<f64>() / n
        });
        let size = groups.spans.iter().map(|span| span.len().pow(2) as f64).sum::<f64>() / n;
        own.max(x * y * size).max(1.0)
    }

    /// The sums over each group, or the values themselves.
    fn by_group(&self, values: &[f32]) -> Vec<f32> {
        let Some(groups) = &self.blocks.groups else { return values.to_vec() };
        let values = gather(values, &groups.rows);
        groups.spans.iter().map(|span| values[span.clone()].iter().sum()).collect()
    }

    /// A pair's sum, moved towards 0 by as much of it as confounding could explain.
    fn allowed(&self, sum: f64, a: usize, b: usize) -> f64 {
        let allowance = self.allowances[(a, b)];
        sum - sum.clamp(allowance.min(0.0), allowance.max(0.0))
    }

    /// The pairs of functions that vary and have a weight, with their grades.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize, [usize; 2])> + use<'a> {
        let [x, y] = self.sides;
        let all = x.graded().flat_map(move |(a, i)| y.graded().map(move |(b, j)| (a, b, [i, j])));
        all.filter(|&(.., [i, j])| WEIGHTS[i].get(j).is_some_and(|&weight| weight > 0.0))
    }

    fn each(&self, mut value: impl FnMut(usize, usize) -> f64) -> DMatrix<f64> {
        let mut all = DMatrix::zeros(self.sides[0].functions.len(), self.sides[1].functions.len());
        self.pairs().for_each(|(a, b, _)| all[(a, b)] = value(a, b));
        all
    }

    /// The pairs of grades whose squared z-scores are summed.
    fn sums(&self) -> impl Iterator<Item = [usize; 2]> {
        let all = (0..GRADES).flat_map(|i| (0..GRADES - 1).map(move |j| [i, j]));
        all.filter(|&[i, j]| {
            WEIGHTS[i][j] > 0.0 && self.sides[0].count(i) * self.sides[1].count(j) > 0
        })
    }

    fn sizes(&self, squares: &DMatrix<f64>) -> Vec<f64> {
        let sum = |[i, j]: [usize; 2]| {
            squares.view_range(self.sides[0].range(i), self.sides[1].range(j)).sum()
        };
        self.sums().map(sum).chain([squares.max()]).collect()
    }

    fn tables(&self) -> impl Iterator<Item = (&Vec<u32>, &Vec<u32>)> {
        self.sides[0].cells.iter().zip(&self.sides[1].cells)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;
    use crate::runtime::random::normal_values;

    fn pvalue(x: &[f32], y: &[f32]) -> f64 {
        let rows = Blocks::whole(x.len());
        let [x, y] = [x, y].map(|side| Expansion::plain(&[Column::from_values(side)], &rows, &[]));
        ScoreTest::new([&x, &y], &rows).pvalue(Resamples::NONE, 0)
    }

    #[test]
    fn the_closed_form_holds_its_level_on_independent_columns() {
        let alarm =
            |&at: &u64| pvalue(&normal_values(200, 2 * at), &normal_values(200, 2 * at + 1)) <= 0.2;
        // Three standard deviations around 200.
        let alarms = (0..1000).filter(alarm).count();
        assert!((162..=238).contains(&alarms), "{alarms}");
    }

    #[test]
    fn coincidences_of_rare_events_have_the_hypergeometric_tail() {
        let flags = |from: usize| {
            Vec::from_iter((0..1000).map(|row| f32::from((from..from + 10).contains(&row))))
        };
        // Ten events each, of which one, three and all coincide. The chances of so many or more:
        for (from, exact) in [(9, 0.096), (7, 8.35e-5), (0, 3.8e-24f64)] {
            let found = pvalue(&flags(0), &flags(from));
            assert!(found > exact / 10.0 && found.ln() < 0.7 * exact.ln(), "{found} for {exact}");
        }
    }
}
