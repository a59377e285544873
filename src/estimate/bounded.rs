//! Upper bounds on an estimate of information. Two sides can't share more than the entropy of
//! either, and n rows can't show more than ln n for each column of the narrower side.

use super::order::discrete_entropy;
use super::value::Estimate;
use crate::data::{Column, Sample};

/// Estimates at each order, before they are clipped, and their bounds.
pub struct Bounded {
    pub estimates: Vec<Estimate>,
    /// The most Shannon information that columns with these ties can share.
    pub ceiling: f64,
    /// The most that so many rows can show.
    pub most: f64,
}

impl Bounded {
    /// Estimates of what a sample's two sides share, with the bounds that those set.
    pub fn of(sample: &Sample, estimates: Vec<Estimate>) -> Self {
        let entropy = |set: &[Column]| weighted_entropy(set, sample.weights.as_deref());
        let ceiling = entropy(&sample.x).min(entropy(&sample.y));
        let most = (sample.rows() as f64).ln();
        if sample.x.len().min(sample.y.len()) < 2 {
            return Self { estimates, ceiling, most };
        }
        // Each measured column of a set can show that much.
        let Sample { x, y, .. } = sample.reduced();
        let of_set = |set: &[Column]| match set {
            [] => 0.0,
            _ if set.iter().all(Column::is_discrete) => entropy(set),
            _ => set.chunks(1).map(entropy).sum(),
        };
        Self { estimates, ceiling: of_set(&x).min(of_set(&y)), most: y.len() as f64 * most }
    }
}

/// The plug-in entropy of the distinct rows.
pub fn joint_entropy(columns: &[Column]) -> f64 {
    weighted_entropy(columns, None)
}

pub fn weighted_entropy(columns: &[Column], weights: Option<&[f32]>) -> f64 {
    match columns.iter().all(Column::has_ties) {
        true => discrete_entropy(&Column::joint(columns).masses(weights), 0.0),
        false => (columns[0].len() as f64).ln(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_joint_entropy_of_a_die_and_a_coin_is_the_sum_of_theirs() {
        let column = |sides: u64| Column::new("", (0..60).map(|row| row % sides).collect(), false);
        assert!((joint_entropy(&[column(5), column(2)]) - 10f64.ln()).abs() < 1e-12);
    }
}
