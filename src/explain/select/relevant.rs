//! Extends a minimal set of features to all that are relevant to the target, and ranks the rest.
//!
//! A feature is weakly relevant if it is informative given some subset of the others. Not all
//! subsets can be tried. So a feature counts if it is informative alone, or in a product with a
//! chosen one, or if the relevant ones determine it, so that it could replace one of them.

use super::residuals::trend;
use super::search::{Choice, Search, Searcher, State};
use crate::data::Sample;
use crate::learn::EVIDENCE;
use crate::runtime::task;
use crate::stats::linear::dot;

/// A feature can stand in if the chosen leave this share of its variance at most, or if they and so
/// many more relevant ones leave this one.
const MOSTLY_FIXED: f64 = 0.5;
const NEARLY_FIXED: f64 = 0.1;
const MAX_FIXING: usize = 48;
/// The features that are tested for each that fills a place.
const TESTED: usize = 16;

/// The columns of x that bear on y: a minimal set, and then the others, the surest first.
pub fn relevant(sample: &Sample, level: f64, seed: u64) -> Vec<usize> {
    let searcher = Searcher::new(Search { counted: true, ..Search::new(sample, level, seed) });
    let chosen = searcher.minimal().chosen;
    chosen.iter().chain(&others(&searcher, &chosen)).map(|choice| choice.index).collect()
}

/// The relevant features that are not chosen, the surest first.
pub fn others(searcher: &Searcher, chosen: &[Choice]) -> Vec<Choice> {
    if chosen.is_empty() {
        return Vec::new();
    }
    let start = searcher.start();
    let alone = searcher.residuals(&start, &[]).beside(&searcher.known(chosen));
    let mut found = chosen.to_vec();
    extend(searcher, &mut found, |index| match &searcher.features[index] {
        feature if alone.screen(feature) > EVIDENCE => searcher.pvalue(alone.test(feature), 1.0),
        _ => 1.0,
    });
    let surest = found[..found.len().min(chosen.len() + MAX_FIXING)].to_vec();
    for (known, most) in [(chosen, MOSTLY_FIXED), (&surest[..], NEARLY_FIXED)] {
        let left = searcher.residuals(&start, known);
        let trends: Vec<_> =
            known.iter().map(|choice| trend(&searcher.features[choice.index])).collect();
        extend(searcher, &mut found, |index| {
            let (novelty, surprise) = left.novelty(&searcher.features[index]);
            if novelty > most {
                return 1.0;
            }
            // It is no surer than the known feature that it is most like.
            let own = trend(&searcher.features[index]);
            let likeness = trends.iter().map(|trend| dot(trend, &own).abs()).zip(known);
            let twin = likeness.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(1.0, |t| t.1.pvalue);
            searcher.pvalue(surprise, 1.0).max(twin)
        });
    }
    let mut others = found.split_off(chosen.len());
    others.sort_by(|a, b| a.pvalue.total_cmp(&b.pvalue));
    others
}

/// Adds the other features whose `pvalue` is within the level, the surest first.
fn extend(searcher: &Searcher, found: &mut Vec<Choice>, pvalue: impl Fn(usize) -> f64 + Sync) {
    searcher.count_step();
    let (candidates, level) = (&searcher.search.sample.x, searcher.search.level);
    let mut is_open: Vec<bool> = candidates.iter().map(|column| !column.is_constant()).collect();
    found.iter().for_each(|choice| is_open[choice.index] = false);
    let open = Vec::from_iter((0..candidates.len()).filter(|&at| is_open[at]));
    let mut new = task::map(&open, |&index| Choice { index, gain: 0.0, pvalue: pvalue(index) });
    new.retain(|choice| choice.pvalue <= level);
    new.sort_by_key(|choice| (choice.pvalue.to_bits(), candidates[choice.index].key()));
    found.extend(new);
}

/// Adds to `taken` until it has `count` features, though none can be told from noise.
///
/// A feature that tells of the target by itself is likelier to add to the others than an idle one
/// is, so that counts as prior odds, as far as it is new.
pub fn fill(searcher: &Searcher, state: &State, taken: &mut Vec<Choice>, count: usize) {
    let alone = searcher.residuals(&searcher.start(), &[]);
    while taken.len() < count && alone.varies() {
        searcher.count_step();
        let left = searcher.residuals(&state.model, taken);
        // The more there are, the less each changes the next.
        let batch = (taken.len() / 8).clamp(1, count - taken.len());
        let free = searcher.free(taken);
        let mut listed =
            [&left, &alone].map(|left| searcher.screened(left, &free, TESTED + batch)).concat();
        listed.sort_by_key(|&at| (searcher.search.sample.x[at].key(), at));
        listed.dedup();
        let rated = |&index: &usize| {
            let surprise = left.test(&searcher.features[index]);
            let odds =
                alone.test(&searcher.features[index]).min(2.0 * (1.0 + free.len() as f64).ln());
            let novelty = left.novelty(&searcher.features[index]).0;
            let pvalue = searcher.pvalue(surprise, 1.0);
            (surprise + odds * novelty.sqrt(), Choice { index, gain: 0.0, pvalue })
        };
        let mut rated = task::map(&listed, rated);
        if rated.is_empty() {
            break;
        }
        rated.sort_by(|a, b| b.0.total_cmp(&a.0));
        taken.extend(rated.into_iter().take(batch).map(|rated| rated.1));
    }
    // Only copies and constants are left.
    let rest = (0..searcher.features.len()).filter(|&at| taken.iter().all(|c| c.index != at));
    let rest: Vec<_> = rest.take(count.saturating_sub(taken.len())).collect();
    taken.extend(rest.into_iter().map(|index| Choice { index, gain: 0.0, pvalue: 1.0 }));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_noisy_twin_of_a_chosen_feature_is_relevant_and_an_idle_one_is_not() {
        let factors = Factors::new(1000, 4);
        let candidates =
            [factors.column(|f| f[0]), factors.column(|f| f[0] + f[1]), factors.column(|f| f[2])];
        let target = factors.column(|f| f[0] + f[3]);
        let sample = Sample::new(&candidates, &[target], &[]);
        let searcher = Searcher::new(Search::new(&sample, 0.05, 0));
        let chosen = searcher.minimal().chosen;
        let indices =
            |choices: &[Choice]| Vec::from_iter(choices.iter().map(|choice| choice.index));
        assert_eq!([indices(&chosen), indices(&others(&searcher, &chosen))], [[0], [1]]);
    }
}
