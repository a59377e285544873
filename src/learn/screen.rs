//! Marginal screening (Fan and Lv, 2008) of a wide table, by score tests on each fold's training
//! rows alone. Screening on all rows would let the held-out ones choose their own predictors.

use nalgebra::DMatrix;

use super::feature::Feature;
use super::folds::Folds;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::Term;
use crate::stats::linear::{dot, product, standardized};

/// A term of the feature at this index.
pub type Factor = (usize, Term);

/// For each fold, the `most` features that best predict `residuals` by a trend, a bend or a label.
pub fn features(
    folds: &Folds,
    residuals: &[f32],
    features: &[&Feature],
    most: usize,
) -> Vec<Vec<usize>> {
    let each = 0..folds.spans.len();
    if features.len() <= most {
        return each.map(|_| (0..features.len()).collect()).collect();
    }
    let strengths = |feature: &&Feature| {
        checkpoint();
        let mut best = vec![0.0; folds.spans.len()];
        for term in feature.linear.iter().copied().chain(feature.basis.cosines(3)) {
            let values = standardized(feature.basis.at(term, &folds.rows));
            let by_fold: Vec<f64> = folds
                .spans
                .iter()
                .map(|s| dot(&values[s.clone()], &residuals[s.clone()]))
                .collect();
            for (best, others) in best.iter_mut().zip(&folds.trained_on) {
                *best = others.iter().map(|&other| by_fold[other]).sum::<f64>().abs().max(*best);
            }
        }
        best
    };
    let strengths: Vec<Vec<f64>> = task::map(features, strengths);
    each.map(|fold| strongest((0..features.len()).map(|at| (strengths[at][fold], at)), most))
        .collect()
}

/// For each fold, the `most` pairs of `factors` whose product best predicts `residuals`.
pub fn products(
    folds: &Folds,
    residuals: &[f32],
    features: &[&Feature],
    factors: &[Factor],
    most: usize,
) -> Vec<Vec<[Factor; 2]>> {
    /// The multiplications that the search may take in each fold: about a tenth of a second.
    const EFFORT: usize = 1 << 31;
    let sums = |span: &std::ops::Range<usize>| {
        let len = span.len().min((EFFORT / factors.len().pow(2)).min(4096));
        let rows = &folds.rows[span.start..][..len];
        let (mut plain, mut weighted) = (Vec::new(), Vec::new());
        for &(at, term) in factors {
            checkpoint();
            let values = standardized(features[at].basis.at(term, rows));
            weighted.extend(product(&values, &residuals[span.start..]));
            plain.extend(values);
        }
        let [plain, weighted] = [plain, weighted].map(|v| DMatrix::from_vec(len, factors.len(), v));
        plain.transpose() * weighted
    };
    let sums: Vec<DMatrix<f32>> = task::map(&folds.spans, sums);
    let best = |others: &Vec<usize>| {
        let total: DMatrix<f32> = others.iter().map(|&other| &sums[other]).sum();
        let pairs = (0..factors.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let pairs = pairs.filter(|&(a, b)| factors[a].0 != factors[b].0);
        let best = strongest(pairs.map(|pair| (f64::from(total[pair].abs()), pair)), most);
        best.into_iter().map(|(a, b)| [factors[a], factors[b]]).collect()
    };
    folds.trained_on.iter().map(best).collect()
}

/// The `most` items with the greatest strength, in their own order.
pub fn strongest<T: Ord>(items: impl Iterator<Item = (f64, T)>, most: usize) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    if items.len() > most {
        items.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    }
    let mut kept: Vec<T> = items.into_iter().take(most).map(|item| item.1).collect();
    kept.sort_unstable();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;
    use crate::stats::linear::gather;

    #[test]
    fn every_fold_finds_a_bend_and_a_product_among_idle_features() {
        let (factors, folds) = (Factors::new(1000, 40), Folds::new(1000, None, None, 0));
        let y = gather(&factors.values(|f| f[7] * f[7] - 1.0 + f[3] * f[20]), &folds.rows);
        let all = Feature::of_columns(&factors.columns());
        let (all, terms) =
            (Vec::from_iter(&all), Vec::from_iter((0..40).map(|at| (at, Term::Score))));
        assert_eq!(features(&folds, &y, &all, 1), [[7]; 5]);
        assert_eq!(products(&folds, &y, &all, &terms, 1), [[[terms[3], terms[20]]]; 5]);
    }
}
