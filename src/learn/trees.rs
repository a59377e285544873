//! Gradient boosted trees (Friedman, 2001), on histograms of binned ranks (Ke and others, 2017).
//!
//! Each tree takes a Newton step on the training rows, and grows best leaf first. A leaf with
//! the residual sum G and the curvature H is worth G² / (H + l), and predicts G / (H + l). A gap
//! goes to either side of a cut, and labels are cut in the order of their mean residuals.

use std::ops::Range;

use super::feature::Bins;
use super::problem::{EVIDENCE, Fits, Problem, Stagewise, until_no_gain};
use super::screen::strongest;
use crate::runtime::batched::batched;
use crate::runtime::tuning::tuned;
use crate::stats::linear::{dot, gather, mean};

/// Trees between two looks at the held-out rows.
const TREES_A_STEP: usize = 3;
const MAX_STEPS: usize = 200;
/// After the first trees, most look only at the features that have been of use.
const FULL_SEARCH_EVERY: usize = 6;
/// A feature with this share of the gain so far is searched by every tree.
const LEAST_IMPORTANCE: f32 = 0.002;
/// l, for a number
const PENALTY: f32 = 4.0;
/// and for a yes or no.
const COARSE_PENALTY: f32 = 1.5;
/// A leaf's least H, for a number
const LEAST_ROWS: f32 = 8.0;
/// and for a yes or no.
const LEAST_CURVATURE: f32 = 0.2;
/// A cut must be worth so many variances.
const LEAST_GAIN: f32 = 6.0;
/// A tree's leaves, over the root of its rows.
const LEAVES: f64 = 0.3;
/// The share of each tree's step that is taken.
const RATE: f32 = 0.2;

/// How hard to try.
#[derive(Debug, Clone, Copy)]
pub enum Effort {
    /// Only to see whether trees find anything.
    Probe,
    Full,
}

pub struct Boosted {
    pub fits: Fits,
    /// For each fold, what each feature's cuts were worth on its training rows.
    pub importance: Vec<Vec<f32>>,
}

/// Boosts on from each fold's `start`. A fold has its own `features`, which are listed by place.
pub fn fit(problem: &Problem, features: &[Vec<&Bins>], start: &Fits, effort: Effort) -> Boosted {
    let mut importance: Vec<Vec<f32>> = features.iter().map(|own| vec![0.0; own.len()]).collect();
    let model =
        |(fold, importance)| Booster::new(problem, fold, &features[fold], &start[fold], importance);
    let models = importance.iter_mut().enumerate().map(model).collect();
    let steps = match effort {
        Effort::Probe => [1, 3],
        Effort::Full => [2, MAX_STEPS],
    };
    let fits = until_no_gain(problem.folds, |fit| problem.nats(fit), models, steps, f64::INFINITY);
    Boosted { fits, importance }
}

/// Whether trees on one ordered feature could add to these held-out predictions. Each leaf would be
/// a run of its bins, so this is a scan statistic: the most that any run is worth, against the log
/// of the number of places where it could start.
pub fn has_step(problem: &Problem, bins: &Bins, predicted: &[f32]) -> bool {
    let [residuals, curvatures] = problem.slopes(0..problem.len(), predicted);
    let mut sums = vec![[0.0; 2]; bins.count];
    batched(&gather(&bins.by_row, &problem.folds.rows), |at, bin| {
        sums[usize::from(bin)] = plus(sums[usize::from(bin)], [residuals[at], curvatures[at]]);
    });
    let variance = dot(&residuals, &residuals) / (mean(&curvatures) * curvatures.len() as f64);
    let chance = (2.0 * variance * ((bins.count as f64).ln() + EVIDENCE)) as f32;
    (0..sums.len()).any(|first| {
        let mut run = [0.0; 2];
        sums[first..].iter().any(|&sum| {
            run = plus(run, sum);
            run[0] * run[0] > chance * run[1]
        })
    })
}

/// G and H.
type Sum = [f32; 2];

#[derive(Clone, Copy)]
struct Cut {
    gain: f32,
    /// Among the features that the tree may use.
    feature: usize,
    /// Whether each bin goes left.
    left: [bool; 256],
    left_sum: Sum,
}

struct Leaf {
    /// Where its training rows are, and the others.
    trained: Range<usize>,
    others: Range<usize>,
    sum: Sum,
    histogram: Vec<Sum>,
    cut: Option<Cut>,
}

struct Booster<'a> {
    problem: &'a Problem<'a>,
    fold: usize,
    features: &'a [&'a Bins],
    training: Vec<u32>,
    unseen: Vec<u32>,
    fit: Vec<f32>,
    best: Vec<f32>,
    importance: &'a mut Vec<f32>,
    trees: usize,
}

impl<'a> Booster<'a> {
    fn new(
        problem: &'a Problem,
        fold: usize,
        features: &'a [&'a Bins],
        start: &[f32],
        importance: &'a mut Vec<f32>,
    ) -> Self {
        let (folds, training) = (problem.folds, problem.folds.training_places(fold));
        let others = (0..folds.spans.len()).filter(|other| !folds.trained_on[fold].contains(other));
        let unseen =
            others.flat_map(|other| folds.spans[other].clone()).map(|place| place as u32).collect();
        Self {
            problem,
            fold,
            features,
            training,
            unseen,
            fit: start.to_vec(),
            best: start.to_vec(),
            importance,
            trees: 0,
        }
    }

    /// The features for the next tree: all, or those that hold nearly all the gain so far.
    fn searched(&self) -> Vec<usize> {
        let all = 0..self.features.len();
        if self.trees < FULL_SEARCH_EVERY
            || self.trees.is_multiple_of(FULL_SEARCH_EVERY)
            || all.len() <= 4
        {
            return all.collect();
        }
        let least = self.importance.iter().sum::<f32>() * tuned!(LEAST_IMPORTANCE);
        let count = self.importance.iter().filter(|&&gain| gain > least).count();
        strongest(all.map(|at| (self.importance[at].into(), at)), count.clamp(4, 32))
    }

    fn add_tree(&mut self) {
        let is_coarse = self.problem.bounds.is_some();
        let searched = self.searched();
        let features: Vec<&Bins> = searched.iter().map(|&at| self.features[at]).collect();
        let (mut trained, count) = (self.training.clone(), self.training.len());
        let [residuals, curvatures] = self.problem.slopes(0..self.fit.len(), &self.fit);
        let over = |sum: &dyn Fn(Range<usize>) -> f64| {
            self.problem.folds.training(self.fold).map(sum).sum::<f64>() as f32
        };
        let total = [&residuals, &curvatures]
            .map(|all| over(&|span| mean(&all[span.clone()]) * span.len() as f64));
        let scale = over(&|span| dot(&residuals[span.clone()], &residuals[span])) / total[1];
        let slopes: Vec<Sum> = residuals.into_iter().zip(curvatures).map(|(g, h)| [g, h]).collect();
        let grower = Grower {
            features: &features,
            slopes: &slopes,
            penalty: if is_coarse { tuned!(COARSE_PENALTY) } else { tuned!(PENALTY) },
            least_weight: if is_coarse { LEAST_CURVATURE } else { tuned!(LEAST_ROWS) },
            least_gain: tuned!(LEAST_GAIN) * scale,
        };
        let mut others = self.unseen.clone();
        let mut spare = Vec::new();
        let mut leaves =
            vec![grower.leaf(0..count, 0..others.len(), total, grower.histogram(&trained))];
        let most = ((count as f64).sqrt() * tuned!(LEAVES)).clamp(6.0, 48.0) as usize;
        while leaves.len() < most {
            let cuts = leaves
                .iter()
                .enumerate()
                .filter_map(|(at, leaf)| Some((leaf.cut.as_ref()?.gain, at)));
            let Some((_, at)) = cuts.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
            let Leaf { trained: own, others: own_others, sum, mut histogram, cut: Some(cut) } =
                leaves.swap_remove(at)
            else {
                break;
            };
            self.importance[searched[cut.feature]] += cut.gain;
            let bins = &features[cut.feature].by_row;
            let [sides, other_sides] =
                [(&mut trained, own), (&mut others, own_others)].map(|(places, span)| {
                    let middle =
                        span.start + part(&mut places[span.clone()], bins, &cut.left, &mut spare);
                    [span.start..middle, middle..span.end]
                });
            let sums = [cut.left_sum, minus(sum, cut.left_sum)];
            // The larger side's histogram is what the smaller leaves of their parent's.
            let small = usize::from(sides[1].len() < sides[0].len());
            let mut smaller = Vec::new();
            if leaves.len() + 2 < most {
                smaller = grower.histogram(&trained[sides[small].clone()]);
                histogram
                    .iter_mut()
                    .zip(&smaller)
                    .for_each(|(sum, part)| *sum = minus(*sum, *part));
            } else {
                histogram.clear();
            }
            for (side, histogram) in [(small, smaller), (1 - small, histogram)] {
                leaves.push(grower.leaf(
                    sides[side].clone(),
                    other_sides[side].clone(),
                    sums[side],
                    histogram,
                ));
            }
        }
        let rate = tuned!(RATE);
        for Leaf { trained: own, others: span, sum, .. } in leaves {
            let step = rate * sum[0] / (sum[1] + grower.penalty);
            let fit = &mut self.fit[..];
            for places in [&trained[own], &others[span]] {
                batched(places, |_, place| fit[place as usize] += step);
            }
        }
        self.trees += 1;
    }
}

impl Stagewise for Booster<'_> {
    type Output = Vec<f32>;

    fn advance(&mut self) {
        (0..TREES_A_STEP).for_each(|_| self.add_tree());
    }

    fn predict(&self, places: Range<usize>) -> Vec<f32> {
        self.fit[places].to_vec()
    }

    fn keep(&mut self) {
        self.best.copy_from_slice(&self.fit);
    }

    fn finish(self) -> Vec<f32> {
        self.best
    }
}

struct Grower<'a> {
    features: &'a [&'a Bins],
    slopes: &'a [Sum],
    penalty: f32,
    least_weight: f32,
    least_gain: f32,
}

impl Grower<'_> {
    /// The sums in each bin of each feature, one feature after another.
    fn histogram(&self, places: &[u32]) -> Vec<Sum> {
        let slopes: Vec<Sum> = gather(self.slopes, places);
        let mut histogram = Vec::with_capacity(self.features.iter().map(|bins| bins.count).sum());
        let ((blocks, rest), (ahead, last)) = (places.as_chunks::<8>(), slopes.as_chunks::<8>());
        for bins in self.features {
            let mut sums = [[0.0; 2]; 256];
            let bin = |place: u32| usize::from(bins.by_row[place as usize]);
            // The reads run ahead of the writes, for the reason that `batched` gives.
            for (block, slopes) in blocks.iter().zip(ahead) {
                let bins: [usize; 8] = std::array::from_fn(|at| bin(block[at]));
                for at in 0..8 {
                    sums[bins[at]] = plus(sums[bins[at]], slopes[at]);
                }
            }
            for (&place, &slope) in rest.iter().zip(last) {
                sums[bin(place)] = plus(sums[bin(place)], slope);
            }
            histogram.extend(&sums[..bins.count]);
        }
        histogram
    }

    fn leaf(
        &self,
        trained: Range<usize>,
        others: Range<usize>,
        sum: Sum,
        histogram: Vec<Sum>,
    ) -> Leaf {
        let mut cut: Option<Cut> = None;
        let mut rest = &histogram[..];
        for (feature, bins) in self.features.iter().enumerate().filter(|_| !histogram.is_empty()) {
            let sums = rest.split_off(..bins.count).unwrap_or_default();
            let to_beat = cut.as_ref().map_or(self.least_gain, |cut| cut.gain);
            let found = if bins.nominal {
                self.cut_labels(sums, sum, to_beat)
            } else {
                self.cut_numbers(sums, sum, to_beat)
            };
            cut = found.map(|found| Cut { feature, ..found }).or(cut);
        }
        Leaf { trained, others, sum, histogram, cut }
    }

    fn cut_numbers(&self, sums: &[Sum], total: Sum, mut to_beat: f32) -> Option<Cut> {
        let mut cut = None;
        for gap_left in [false, true].into_iter().take(1 + usize::from(sums[0][1] > 1e-3)) {
            let first = if gap_left { sums[0] } else { [0.0; 2] };
            if let Some((gain, last, left_sum)) =
                self.best_prefix(first, &sums[1..], total, to_beat)
            {
                let left =
                    std::array::from_fn(|bin| if bin == 0 { gap_left } else { bin <= last + 1 });
                (cut, to_beat) = (Some(Cut { gain, feature: 0, left, left_sum }), gain);
            }
        }
        cut
    }

    fn cut_labels(&self, sums: &[Sum], total: Sum, to_beat: f32) -> Option<Cut> {
        let mut order: Vec<usize> = (0..sums.len()).filter(|&bin| sums[bin][1] > 1e-3).collect();
        let centre = total[0] / (total[1] + self.penalty);
        let effect = |bin: usize| {
            (sums[bin][0] - centre * sums[bin][1]) / (sums[bin][1] + 4.0 * self.penalty)
        };
        order.sort_by(|&a, &b| effect(a).total_cmp(&effect(b)));
        let sorted: Vec<Sum> = order.iter().map(|&bin| sums[bin]).collect();
        // Sorting pure noise gains 2 / pi of a variance for each label, which is charged to the
        // cut.
        let charge = self.least_gain / tuned!(LEAST_GAIN)
            * std::f32::consts::FRAC_2_PI
            * order.len().saturating_sub(2) as f32;
        let (gain, last, left_sum) =
            self.best_prefix([0.0; 2], &sorted, total, to_beat + charge)?;
        // A label that the leaf has not seen goes with the greater part.
        let mut left = [2.0 * left_sum[1] > total[1]; 256];
        order.iter().enumerate().for_each(|(at, &bin)| left[bin] = at <= last);
        Some(Cut { gain: gain - charge, feature: 0, left, left_sum })
    }

    /// The gain, the last index and the sum of the best run of `sums` to put left beside `first`.
    #[inline]
    fn best_prefix(
        &self,
        first: Sum,
        sums: &[Sum],
        total: Sum,
        to_beat: f32,
    ) -> Option<(f32, usize, Sum)> {
        let whole = total[0] * total[0] / (total[1] + self.penalty);
        let (mut left, mut best, mut found) = (first, whole + to_beat, None);
        for (at, &sum) in sums.iter().enumerate() {
            left = plus(left, sum);
            let right = minus(total, left);
            let (a, b) = (left[1] + self.penalty, right[1] + self.penalty);
            // The division waits for a cut that is better.
            let worth = left[0] * left[0] * b + right[0] * right[0] * a;
            if worth > best * a * b && left[1].min(right[1]) >= self.least_weight {
                best = worth / (a * b);
                found = Some((best - whole, at, left));
            }
        }
        found
    }
}

/// Puts first the places whose bin goes left, in their order. Gives how many they are.
fn part(places: &mut [u32], bins: &[u8], left: &[bool; 256], spare: &mut Vec<u32>) -> usize {
    spare.resize(spare.len().max(places.len()), 0);
    let mut kept = 0;
    for first in (0..places.len()).step_by(64) {
        // In a register, so that where to write never waits for a read.
        let end = places.len().min(first + 64);
        let goes_left = |&place: &u32| u64::from(left[usize::from(bins[place as usize])]);
        let mut bits =
            places[first..end].iter().rfold(0, |bits, place| bits << 1 | goes_left(place));
        for at in first..end {
            let place = places[at];
            (places[kept], spare[at - kept]) = (place, place);
            kept += (bits & 1) as usize;
            bits >>= 1;
        }
    }
    let moved = places.len() - kept;
    places[kept..].copy_from_slice(&spare[..moved]);
    kept
}

#[inline(always)]
fn plus(a: Sum, b: Sum) -> Sum {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn minus(a: Sum, b: Sum) -> Sum {
    [a[0] - b[0], a[1] - b[1]]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::learn::{Feature, Folds};

    #[test]
    fn a_step_is_seen_and_then_learned() {
        let (factors, folds) = (Factors::new(2000, 2), Folds::new(2000, None, None, 0));
        let [y, truth] = [1.0, 0.0].map(|noise| {
            gather(&factors.values(|f| 3.0 * f32::from(f[0] > 0.0) + noise * f[1]), &folds.rows)
        });
        let (problem, bins) =
            (Problem::squares(&folds, y), Feature::new(&factors.column(|f| f[0])).bins);
        let by_place = bins.select(&folds.rows);
        let fits = fit(&problem, &vec![vec![&by_place]; 5], &problem.unfitted(), Effort::Full).fits;
        assert_near(problem.held_out_nats(&fits) / 2000.0, 0.0, 0.71, 2000);
        assert!(has_step(&problem, &bins, &problem.start) && !has_step(&problem, &bins, &truth));
    }
}
