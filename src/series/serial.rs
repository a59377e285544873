//! Corrects tests for autocorrelation, in a table whose rows are in the order of time: the p-values
//! of its pairs, and those of its columns as features of a target.

use rayon::prelude::*;

use super::clock::Clock;
use super::record::{Held, Record};
use super::spectrum::functions;
use super::timeline::Timeline;
use crate::data::{Column, MIN_ROWS, Question};
use crate::estimate::table::Table;
use crate::learn::strongest;
use crate::runtime::task::{self, checkpoint};
use crate::stats::linear::{dot, product, zero_gaps};
use crate::stats::tail;

/// These bound the cost of the search for two features that act together: the multiplications that
/// screen their products, and the products that are then tested.
const PRODUCTS_EFFORT: usize = 1 << 31;
const PRODUCTS: usize = 8;

/// Raises the p-values that these pairs of a [`Table::prepared`] have for independent rows, and adjusts
/// them for their number. Also says which pairs are linked through time alone: both columns follow a
/// trend or the same cycle, and a p-value at the `level` is lost to that or has nothing else behind it.
pub fn allow_for_memory(
    table: &Table,
    pairs: &[[usize; 2]],
    pvalues: &mut [f64],
    level: f64,
) -> (Vec<f64>, Vec<bool>) {
    let columns: Vec<_> = table.left.iter().chain(table.right.iter().flatten()).collect();
    let first_right = table.right.as_ref().map_or(0, |_| table.left.len());
    let steps = columns[0].len();
    let held = Held::new(&table.given, steps);
    let records = task::map(&columns, |&column| Record::new(column, &held));
    let mut plain = pvalues.to_vec();
    let has_memory =
        Vec::from_par_iter(pvalues.par_iter_mut().zip(pairs).map(|(pvalue, &[i, j])| {
            checkpoint();
            let (x, y) = (&records[i], &records[first_right + j]);
            let has_memory = !pvalue.is_nan() && x.shares_memory(y);
            *pvalue = if has_memory { pvalue.max(x.pvalue(y)) } else { *pvalue };
            has_memory
        }));
    let mut adjusted = pvalues.to_vec();
    [&mut plain, &mut adjusted].into_iter().for_each(|pvalues| tail::adjust(pvalues));

    let sides = |at: usize| [pairs[at][0], first_right + pairs[at][1]];
    let among = |places: &[usize]| {
        let mut is_in = vec![false; columns.len()];
        places.iter().flat_map(|&at| sides(at)).for_each(|side| is_in[side] = true);
        is_in
    };
    let mut places =
        Vec::from_iter((0..pairs.len()).filter(|&at| has_memory[at] && plain[at] <= level));
    let (timeline, is_in) = (Timeline::new(&[steps]), among(&places));
    let clocks = task::each(columns.len(), |at| {
        is_in[at].then(|| Clock::followed_by(columns[at], &timeline))
    });
    places.retain(
        |&at| matches!(sides(at).map(|side| &clocks[side]), [Some(x), Some(y)] if x.meets(y)),
    );
    let mut through_time = vec![false; pairs.len()];
    places.iter().for_each(|&at| through_time[at] = true);

    places.retain(|&at| adjusted[at] <= level);
    let (times, is_in) = (timeline.late(0), among(&places));
    let helds = task::each(columns.len(), |at| {
        let clock = clocks[at].as_ref().filter(|_| is_in[at])?;
        Some(Held::new(&[&clock.columns(&times), &table.given[..]].concat(), steps))
    });
    let rests = task::each(columns.len(), |at| Some(Record::new(columns[at], helds[at].as_ref()?)));
    let mut left = task::map(&places, |&at| match sides(at).map(|side| &rests[side]) {
        [Some(x), Some(y)] => x.pvalue(y),
        _ => 1.0,
    });
    tail::adjust(&mut left);
    places.iter().zip(left).for_each(|(&at, pvalue)| through_time[at] = pvalue > level);
    (adjusted, through_time)
}

/// For each column of x, the least p-value that memory allows it as one of so many features of y.
/// It is 0 where rows count as independent evidence, and 1 where they don't and nothing is shown.
///
/// Features are held in turn, the clearest first, while any is linked at the `level` to what the
/// others leave of y, or follows the same trend or cycle as that, or is so linked by its product
/// with another.
pub fn least_pvalues(question: &Question, level: f64) -> Vec<f64> {
    let (x, y, steps) = (question.x, &question.y[0], question.y[0].len());
    let mut least = vec![0.0; x.len()];
    if steps < MIN_ROWS {
        return least;
    }
    let (timeline, nothing) = (Timeline::new(&[steps]), Held::new(&[], steps));
    let is_slow = task::map(x, |column| {
        let own = Record::new(column, &nothing);
        own.shares_memory(&own)
    });
    let (mut open, mut given) = (Vec::from_iter(0..x.len()), question.given.to_vec());
    while open.iter().any(|&at| is_slow[at]) {
        let held = Held::new(&given, steps);
        let target = Record::new(y, &held);
        let mut tests = task::map(&open, |&at| {
            let own = Record::new(&x[at], &held);
            let pvalue = (own.pvalue(&target) * x.len() as f64).min(1.0);
            (at, pvalue, own.likeness(&target), is_slow[at] && own.shares_memory(&target))
        });
        tests
            .iter()
            .for_each(|&(at, pvalue, _, shares)| least[at] = if shares { pvalue } else { 0.0 });
        tests.sort_by(|a, b| b.2.total_cmp(&a.2));
        // Taking as many as are held keeps the rounds few.
        let linked = tests.iter().filter(|test| test.1 <= level).map(|test| test.0);
        let mut taken = Vec::from_iter(linked.take((given.len() - question.given.len()).max(1)));
        if taken.is_empty()
            && let Some(rest) = target.rest()
        {
            let clock = Clock::followed_by(&rest, &timeline);
            let follows =
                |&at: &usize| clock.is_set() && clock.meets(&Clock::followed_by(&x[at], &timeline));
            taken.extend(tests.iter().filter(|test| test.3).map(|test| test.0).find(follows));
            taken.iter().for_each(|&at| least[at] = 0.0);
        }
        if taken.is_empty() {
            let slow = Vec::from_iter(tests.iter().map(|test| test.0).filter(|&at| is_slow[at]));
            let pair = best_product(x, &slow, &held, &target);
            let Some((pair, both, pvalue)) = pair.filter(|pair| pair.2 <= level) else { break };
            pair.iter().for_each(|&at| least[at] = least[at].min(pvalue));
            taken.extend(pair);
            given.push(both);
        }
        given.extend(taken.iter().map(|&at| x[at].clone()));
        let is_open = |test: &&(usize, f64, _, _)| {
            !taken.contains(&test.0) && (is_slow[test.0] || test.1 <= level)
        };
        open = tests.iter().filter(is_open).map(|test| test.0).collect();
    }
    least
}

/// Of the features `among` x, the two whose product is most clearly linked to the `target`: their
/// places, that product, and its p-value as the best of all pairs. Pairs have half of the level.
fn best_product(
    x: &[Column],
    among: &[usize],
    held: &Held,
    target: &Record,
) -> Option<([usize; 2], Column, f64)> {
    let (rest, steps) = (target.trend()?, x[0].len());
    let among = &among[..among.len().min((PRODUCTS_EFFORT / steps).isqrt())];
    let trends = task::map(among, |&at| functions(&x[at], 1).pop().map(zero_gaps));
    let trends = Vec::from_iter(among.iter().zip(trends).filter_map(|own| Some((*own.0, own.1?))));
    let likenesses = task::each(trends.len(), |a| {
        let weighted = product(&trends[a].1, rest);
        Vec::from_iter((0..a).map(|b| (dot(&weighted, &trends[b].1).abs(), [b, a])))
    });
    let tests = task::map(&strongest(likenesses.into_iter().flatten(), PRODUCTS), |&[a, b]| {
        let both = Column::from_values(&product(&trends[a].1, &trends[b].1));
        let pvalue = Record::new(&both, held).pvalue(target) * (x.len() * x.len()) as f64;
        ([trends[a].0, trends[b].0], both, pvalue)
    });
    tests.into_iter().min_by(|a, b| a.2.total_cmp(&b.2))
}
