//! The basis functions from which a set's canonical variates are made: its columns' normal scores,
//! their principal components, and Gaussian radial basis functions.

use crate::data::Column;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{add_scaled, dot, mean, standardized};
use crate::stats::span::Span;

/// The standardized linear terms of some columns: normal scores, and indicators of labels and gaps.
pub fn linear(columns: &[Column]) -> Vec<Vec<f32>> {
    let terms = |column: &Column| Basis::new(column).axes().into_iter().map(standardized).collect();
    task::map::<_, Vec<_>>(columns, terms).concat()
}

/// Adds what is new in `terms` to a span, up to `width` axes and beside those that are `known`. If
/// the terms are more than that, it adds their leading principal components.
pub fn extend(span: &mut Span, known: &Span, terms: &[Vec<f32>], width: usize) {
    // Two steps of the power method. The components need only span about the right space.
    let steps = if terms.len() > width { 2 } else { 0 };
    for start in terms.iter().take(width) {
        if span.axes.len() >= width {
            break;
        }
        let mut values = start.clone();
        for _ in 0..steps {
            let rest = span.residuals(known.residuals(values));
            values = vec![0.0; rest.len()];
            terms.iter().for_each(|term| add_scaled(&mut values, dot(term, &rest) as f32, term));
            values = standardized(span.residuals(known.residuals(values)));
        }
        span.extend_beside(known, values);
    }
}

/// Gaussian bumps around some of the rows, which follow a sheet however it is folded: Nyström's
/// features. Distances are taken on a bounded function of the ranks, lest the tails decide them.
pub fn bumps(columns: &[Column], centres: &[u32]) -> Vec<Vec<f32>> {
    let bounded = |column: &Column| {
        let basis = Basis::new(column);
        if basis.bends() { vec![basis.all(Term::Cosine(1))] } else { basis.axes() }
    };
    let (axes, n) = (task::map(columns, bounded).concat(), columns[0].len());
    let distances = task::map(centres, |&row| {
        checkpoint();
        let mut squares = vec![0.0f32; n];
        for axis in &axes {
            let own = axis[row as usize];
            squares.iter_mut().zip(axis).for_each(|(sum, other)| *sum += (other - own).powi(2));
        }
        // A centre's own noise would make it a spike.
        squares[row as usize] = f32::MAX;
        squares[row as usize] = squares.iter().copied().fold(f32::MAX, f32::min);
        squares
    });
    // A bump's variance is half of the cloud's, summed over its axes.
    let typical = distances.iter().map(|own| mean(own)).sum::<f64>() / distances.len() as f64;
    let rate = -2.0 / typical.max(1e-9) as f32;
    task::map(&distances, |own| standardized(own.iter().map(|d| (rate * d).exp()).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn two_components_hold_the_two_factors_of_forty_noisy_columns() {
        let factors = Factors::new(1000, 42);
        let column = |at: usize| factors.column(|f| f[40] + (at % 3) as f32 * f[41] + f[at] / 2.0);
        let (terms, mut span) = (linear(&Vec::from_iter((0..40).map(column))), Span::default());
        extend(&mut span, &Span::default(), &terms, 2);
        for factor in [40, 41] {
            let left = span.residuals(standardized(factors.values(|f| f[factor])));
            // Least squares on all forty leaves about 0.02.
            assert!(dot(&left, &left) / 1000.0 < 0.05);
        }
    }
}
