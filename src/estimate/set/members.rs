//! The best pair of members of two sets, by marginal screening (Fan and Lv, 2008) with sample
//! splitting.
//!
//! Half of the rows choose the pairs, and the other half must confirm them. So the best of many
//! idle pairs counts for nothing, however long the tail of its noise.

use rayon::prelude::*;

use super::Context;
use crate::data::{Column, MIN_ROWS, NormalScores, Partition};
use crate::estimate::pair::{self, Margin};
use crate::estimate::value::Estimate;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::{heuristic, tuned};

/// The rows times the pairs that each half may take, and the fewest rows that are worth screening.
const EFFORT: usize = 1 << 19;
const FEWEST_ROWS: usize = 500;
/// Each half proposes so many pairs.
const FINALISTS: usize = 2;
/// Beyond a correlation, a pair must stand out by so many, since the tail of that noise is long.
const DEVIATIONS: f64 = 4.0;

/// The highest estimate of a confirmed pair, and y's columns, from the most dependent down.
pub fn best(x: &[Column], y: &[Column], context: Context) -> (Estimate, Vec<usize>) {
    let (n, pairs) = (x[0].len(), x.len() * y.len());
    let mut order: Vec<usize> = (0..y.len()).collect();
    if let Some((x, y)) =
        x.iter().find_map(|x| Some((x, y.iter().find(|y| x.is_copy_of(y) && !x.has_ties())?)))
    {
        return (context.pair(x, y), order);
    }
    let halves = Partition::folds(n, context.groups, 2, context.settings.seed);
    let fewest = MIN_ROWS.max(context.settings.farthest_rank() + 1);
    if halves.len() < 2 || halves.parts().any(|rows| rows.len() < fewest) || !heuristic!("members")
    {
        return (Estimate::default(), order);
    }
    let most = (EFFORT / pairs).max(FEWEST_ROWS).max(fewest);
    // A pair must be as clear as a fit must be.
    let is_clear = |found: Estimate| {
        let nats =
            if found.rest.exceeds(tuned!(DEVIATIONS)) { found.raw() } else { found.gaussian.value };
        nats * (n / 2).min(most) as f64 > 2.0 * crate::learn::EVIDENCE
    };
    let on_half = |at: usize| {
        let rows = halves.part(at);
        screen(x, y, &rows[..rows.len().min(most)], context)
    };
    let (first, second) = rayon::join(|| on_half(0), || on_half(1));
    let mut finalists = Vec::new();
    for (choosing, confirming) in [(&first, &second), (&second, &first)] {
        let mut ranked: Vec<usize> =
            (0..pairs).filter(|&at| choosing[at].clipped() > 0.0).collect();
        ranked.sort_by(|&a, &b| choosing[b].clipped().total_cmp(&choosing[a].clipped()));
        finalists.extend(ranked.into_iter().take(FINALISTS).filter(|&at| is_clear(confirming[at])));
    }
    finalists.sort_unstable();
    finalists.dedup();
    let whole: Vec<_> =
        finalists.par_iter().map(|at| context.pair(&x[at / y.len()], &y[at % y.len()])).collect();
    let strength = |of: usize| {
        (of..pairs)
            .step_by(y.len())
            .map(|at| (first[at] + second[at]).clipped())
            .fold(0.0, f64::max)
    };
    order.sort_by_cached_key(|&of| std::cmp::Reverse(strength(of).to_bits()));
    (whole.into_iter().fold(Estimate::default(), Estimate::or_higher), order)
}

/// Every pair's estimate on these rows.
fn screen(
    x: &[Column],
    y: &[Column],
    rows: &[u32],
    Context { settings, .. }: Context,
) -> Vec<Estimate> {
    let normal = NormalScores::new(rows.len());
    let margin = |column: &Column| {
        checkpoint();
        Margin::new(column.select(rows), &normal, settings.seed)
    };
    let y: Vec<_> = y.iter().map(margin).collect();
    let against_y = |column: &Column| {
        let x = margin(column);
        y.iter().map(move |y| {
            pair::of_margins(&x, y, settings).map_or(Estimate::default(), |all| all[0])
        })
    };
    x.par_iter().panic_fuse().flat_map_iter(against_y).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use crate::estimate::Settings;

    #[test]
    fn one_link_is_found_among_idle_pairs_and_none_without_it() {
        let factors = Factors::new(2000, 21);
        let (columns, linked) = (factors.columns(), factors.column(|f| f[3] + f[20]));
        let context = Context { groups: None, settings: &Settings::default() };
        assert_eq!(best(&columns[..10], &columns[10..20], context).0, Estimate::default());
        let (found, order) = best(&columns[..10], &[&columns[10..20], &[linked]].concat(), context);
        assert_near(found.clipped(), 2f64.ln() / 2.0, 0.71, 2000);
        assert_eq!(order[0], 10);
    }
}
