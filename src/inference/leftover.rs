//! How much of a condition may be left in a side, once blocks and regression have done their best.
//!
//! Leftovers that two sides share add a bias to their z-score. It is too faint to measure, so each
//! side gets a doubt: the bias if both were like it. The product of two doubts is added to the
//! z-score's variance. The forms below are those that each source takes as the rows grow, and the
//! factors are set by simulation. A side that the condition barely predicts has next to no doubt.

use super::blocks::Blocks;
use super::regression::SEARCHED_ROWS;

/// The factors on the doubts from curved terms, and from a spread that changes.
const PER_TERM: f64 = 2.3;
const PER_SPREAD: f64 = 30.0;
/// Along a single condition, blocks leave only this share of the ranks' errors.
const ON_A_LINE: f64 = 0.4;
/// Blocks with less than this spread take out part of a curve that regression misses.
const WIDE: f64 = 0.3;
/// The z-score up to which likeness is put down to chance.
const CHANCE: f64 = 2.0;
/// This share of the blocks counts in full.
const TRUSTED: f64 = 0.75;

/// The doubt of a column of which `width` conditions leave this share, with so many curved terms.
pub fn of_prediction(left: f64, bends: usize, width: usize, blocks: &Blocks) -> f64 {
    let n = blocks.rows.len();
    // Ranks place a condition only to within a variance of about 1 / n, alike for both sides.
    let ranks = (1.0 / left.max(1e-12) - 1.0).max(0.0) / n as f64;
    // A curve that needs many terms has about as many more, each just too faint to be chosen.
    let terms = PER_TERM * bends as f64 / n.min(SEARCHED_ROWS) as f64;
    let kept = (usual_spread(blocks) / WIDE).min(1.0).powf(0.25);
    (if width == 1 { ON_A_LINE } else { 1.0 } * ranks + kept * terms) * (n as f64).sqrt()
}

/// The further doubt of a feature whose variance was `before`, and which `terms` left as `after`.
pub fn of_feature(after: &[f64], before: f64, grade: usize, blocks: &Blocks, terms: usize) -> f64 {
    let root = (after.len() as f64).sqrt();
    let left = after.iter().map(|value| value * value).sum::<f64>()
        / (blocks.freedom() - terms).max(1) as f64;
    // A bend that the condition predicts is a spread that changes with it, often abruptly.
    let spread = if grade > 0 { (before / left.max(1e-12) - 1.0).max(0.0) / root } else { 0.0 };
    PER_SPREAD * spread + (likeness(after, blocks) - CHANCE).max(0.0)
}

/// The z-score for how much more alike a feature is in a block's adjacent rows than in any two.
fn likeness(values: &[f64], blocks: &Blocks) -> f64 {
    let (mut steps, mut chance, mut pairs) = (0.0, 0.0, 0.0);
    for (span, _) in blocks.spans.iter().zip(&blocks.spreads).filter(|block| *block.1 > 0.0) {
        let values = &values[span.clone()];
        steps += values.windows(2).map(|pair| (pair[0] - pair[1]).powi(2)).sum::<f64>();
        chance += 2.0 * values.iter().map(|value| value * value).sum::<f64>();
        pairs += (span.len() - 1) as f64;
    }
    (chance - steps) / chance.max(1e-12) * pairs.sqrt()
}

/// A factor for each block's features. Wide blocks, in the outskirts, hold most of the leftovers.
pub fn trust(blocks: &Blocks) -> Vec<f64> {
    let usual = usual_spread(blocks);
    blocks.spreads.iter().map(|spread| (usual / spread).min(1.0).sqrt()).collect()
}

fn usual_spread(blocks: &Blocks) -> f64 {
    let mut spreads: Vec<f64> = blocks.spreads.iter().copied().filter(|&s| s > 0.0).collect();
    spreads.sort_by(f64::total_cmp);
    spreads.get((spreads.len() as f64 * TRUSTED) as usize).copied().unwrap_or(f64::MIN_POSITIVE)
}
