//! One p-value from several component statistics, each measured on the data and on resamples: the
//! weighted min-p test (Westfall and Young, 1993).
//!
//! The data are treated just as a resample is, so the p-value is exact if they are exchangeable.

use rayon::prelude::*;

use crate::runtime::task;

/// In this top share of a component's values, surprise grows with the value itself. Ranks alone
/// could not tell a record that is far ahead from one by a hair.
const TOP: f64 = 0.1;
/// Fewer values than this would give the top a scale that is mostly chance.
const FEWEST_ON_TOP: usize = 8;

/// How many resamples to draw, and whether they count as the call's progress.
#[derive(Debug, Clone, Copy)]
pub struct Resamples {
    pub count: usize,
    pub counted: bool,
}

impl Resamples {
    /// Asks for a closed form.
    pub const NONE: Self = Self { count: 0, counted: false };

    /// The components' sizes in each resample.
    pub fn draw(self, sizes: impl Fn(usize) -> Vec<f64> + Sync) -> Vec<Vec<f64>> {
        task::expect(if self.counted { self.count } else { 0 });
        let step = |at| {
            task::advance(self.counted.into());
            sizes(at)
        };
        (0..self.count).into_par_iter().panic_fuse().map(step).collect()
    }
}

/// The share, among the data and the resamples, whose best weighted component is as good as the
/// data's.
pub fn pvalue<'a>(
    weights: &[f64],
    observed: &'a [f64],
    resamples: impl IntoIterator<Item = &'a Vec<f64>>,
) -> f64 {
    let all: Vec<&[f64]> =
        [observed].into_iter().chain(resamples.into_iter().map(|s| &s[..])).collect();
    let mut best = vec![f64::NEG_INFINITY; all.len()];
    for (component, weight) in weights.iter().enumerate() {
        task::checkpoint();
        // Rounded, so that sums of the same terms in another order tie.
        let sizes: Vec<f32> = all.iter().map(|sizes| sizes[component] as f32).collect();
        for (best, surprise) in best.iter_mut().zip(surprises(&sizes)) {
            *best = best.max(surprise + weight.ln());
        }
    }
    best.iter().filter(|&&other| other >= best[0]).count() as f64 / best.len() as f64
}

/// About -ln of the chance of each size or more.
fn surprises(sizes: &[f32]) -> impl Iterator<Item = f64> {
    let mut sorted = sizes.to_vec();
    sorted.sort_unstable_by(|a, b| b.total_cmp(a));
    let total = sorted.len() as f64;
    let edge = sorted[((TOP * total) as usize).max(FEWEST_ON_TOP.min(sorted.len() / 2))];
    let top = sorted.partition_point(|&size| size > edge);
    // The record counts as the runner-up, or one far ahead would set the scale that it is judged
    // on.
    let excess = |&size: &f32| f64::from(size.min(sorted[usize::from(top > 1)]) - edge);
    let scale = sorted[..top].iter().map(excess).sum::<f64>() / top as f64;
    sizes.iter().map(move |&size| {
        if size > edge {
            (total / top as f64).ln() + f64::from(size - edge) / scale
        } else {
            (total / sorted.partition_point(|&other| other >= size) as f64).ln()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resamples() -> Vec<Vec<f64>> {
        (0..100).map(|at| vec![f64::from(at), f64::from(at * 37 % 100).sqrt()]).collect()
    }

    #[test]
    fn among_exchangeable_samples_each_p_value_is_taken_once() {
        let all = resamples();
        // With weights in a simple ratio, the ranks of two components could tie.
        let weights = [1.0, std::f64::consts::FRAC_1_PI];
        let of = |at: usize| pvalue(&weights, &all[at], all[..at].iter().chain(&all[at + 1..]));
        let mut ranks: Vec<_> = (0..100).map(|at| (of(at) * 100.0).round() as usize).collect();
        ranks.sort_unstable();
        assert!(ranks.into_iter().eq(1..=100));
    }

    #[test]
    fn a_light_component_that_is_far_ahead_gets_the_least_p_value() {
        assert_eq!(pvalue(&[0.99, 0.01], &[0.0, 1e3], &resamples()), 1.0 / 101.0);
        assert_eq!(pvalue(&[1.0], &[2.0], &vec![vec![2.0]; 9]), 1.0);
    }
}
