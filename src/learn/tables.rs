//! Forecasts from tables of counts, for what no smooth model follows: stripes, many labels, and
//! values that recur together, such as a year and the wages that were paid in it.
//!
//! The rows are sorted into cells by some features, and into bins by the target. A row's likelihood
//! ratio is its bin's share among the training rows of its cell, over its share among all training
//! rows. Cells and bins of several sizes are tried, and the stack weighs them.

use std::sync::Arc;

use super::feature::Feature;
use super::folds::Folds;
use super::problem::EVIDENCE;
use super::screen::strongest;
use crate::data::{Column, Partition};
use crate::runtime::logarithm::{exp, log};
use crate::runtime::simd::vectorized;
use crate::runtime::task::{self, checkpoint};
use crate::stats::basis::{Basis, MAX_INDICATORS};
use crate::stats::linear::gather;

/// Each size of bin is so many times the next finer one.
const COARSER: usize = 4;
/// The smallest blocks of neighbours have about so many rows.
const FEWEST_ROWS: usize = 4;
/// Caps on the effort: the features whose values are cells, the axes along which neighbours are,
/// and the tables that are handed to the stack.
const MAX_FEATURES: usize = 64;
const MAX_AXES: usize = 8;
const MAX_TABLES: usize = 12;

/// A table, by the cell and the bin of each place.
#[derive(Debug, Clone)]
pub struct Table {
    cells: Arc<Vec<u32>>,
    bins: Arc<Partition>,
}

/// The tables that would improve on a forecast with these `scores`. Neighbours are sought along
/// the `patterned` features, each by itself and all together.
pub fn promising(
    column: &Column,
    features: &[&Feature],
    patterned: &[usize],
    folds: &Folds,
    scores: &[f32],
) -> Vec<Table> {
    // The rows of finer tables than these meet mostly as near-copies, which are no evidence.
    let finest = 2 * folds.len().isqrt();
    let is_coded =
        |own: &Column| own.is_nominal() || own.levels() <= finest && own.sparse().is_none();
    let recurs = column.has_ties() && column.levels() > MAX_INDICATORS;
    let coded = features.iter().map(|feature| feature.column()).filter(|own| is_coded(own));
    let coded = coded.take(if recurs || !patterned.is_empty() { MAX_FEATURES } else { 0 });
    let coded = Vec::from_iter(
        coded.map(|own| (Arc::new(gather(own.codes(), &folds.rows)), own.levels() <= finest)),
    );
    let mut blocks = Vec::new();
    for along in patterned.chunks(1).take(2).chain((patterned.len() > 1).then_some(patterned)) {
        let axes =
            Vec::from_iter(along.iter().flat_map(|&at| features[at].basis.axes()).take(MAX_AXES));
        let (mut parts, mut most) = (Partition::whole(folds.whole), folds.len() / COARSER);
        while most >= FEWEST_ROWS {
            parts = parts.split(&axes, most);
            blocks.push((Arc::new(gather(&parts.numbers(), &folds.rows)), false));
            most /= 2;
        }
    }
    if coded.is_empty() && blocks.is_empty() {
        return Vec::new();
    }
    let (basis, codes) = (Basis::new(column), gather(column.codes(), &folds.rows));
    let binned = |count: usize| {
        let bin = |&code: &u32| match count < column.levels() {
            true => (basis.share(code) * count as f32) as u64,
            false => code.into(),
        };
        Arc::new(Partition::by_level(&Column::new("", codes.iter().map(bin).collect(), false)))
    };
    let counts = (1..).map(|step| COARSER.pow(step));
    let counts =
        counts.take_while(|&count| count < column.levels().min(finest) && !column.is_nominal());
    let (bins, levels) =
        (Vec::from_iter(counts.map(binned)), column.has_ties().then(|| binned(usize::MAX)));
    let mut tables = Vec::new();
    for (cells, are_few) in coded.into_iter().chain(blocks) {
        let all = bins.iter().chain(levels.iter().filter(|_| are_few || is_coded(column)));
        tables.extend(all.map(|bins| Table { cells: Arc::clone(&cells), bins: Arc::clone(bins) }));
    }
    // What a mixture gains that gives the table a tenth of the weight.
    let gain = |table: &Table| {
        let mut gains = table.scores(folds);
        vectorized(
            #[inline(always)]
            || {
                gains
                    .iter_mut()
                    .zip(scores)
                    .for_each(|(own, known)| *own = log(0.9 + 0.1 * exp(*own - known)))
            },
        );
        folds.sum(&gains)
    };
    let gains = task::map(&tables, gain).into_iter().zip(0..).filter(|gain| gain.0 > EVIDENCE);
    strongest(gains, MAX_TABLES).into_iter().map(|at: usize| tables[at].clone()).collect()
}

impl Table {
    /// Each place's score. It is 0 if the training rows lack its cell or its bin.
    pub fn scores(&self, folds: &Folds) -> Vec<f32> {
        checkpoint();
        let weights = folds.weighted(vec![1.0; folds.len()], 0);
        let mut fold_of = vec![0; folds.len()];
        folds.spans.iter().enumerate().for_each(|(fold, span)| fold_of[span.clone()].fill(fold));
        // A row counts for each fold that is trained on its own.
        let counts_for = |own: usize| -> [f32; 8] {
            std::array::from_fn(|fold| {
                folds.trained_on.get(fold).is_some_and(|on| on.contains(&own)).into()
            })
        };
        let counts_for = Vec::from_iter((0..folds.spans.len()).map(counts_for));
        let add = |sums: &mut [f32; 8], place: usize| {
            let (own, weight) = (counts_for[fold_of[place]], weights[place]);
            *sums = std::array::from_fn(|fold| sums[fold] + weight * own[fold]);
        };
        let cell = |place: usize| self.cells[place] as usize;
        let mut in_cell =
            vec![[0.0; 8]; self.cells.iter().max().map_or(0, |&most| most as usize + 1)];
        let (mut in_both, mut in_all) = (in_cell.clone(), [0.0; 8]);
        for place in 0..folds.len() {
            add(&mut in_cell[cell(place)], place);
            add(&mut in_all, place);
        }
        let mut scores = vec![0.0; folds.len()];
        for places in self.bins.parts() {
            let (places, mut in_bin) = (places.iter().map(|&place| place as usize), [0.0; 8]);
            for place in places.clone() {
                add(&mut in_both[cell(place)], place);
                add(&mut in_bin, place);
            }
            for place in places.clone() {
                let [both, cell, bin, all] =
                    [in_both[cell(place)], in_cell[cell(place)], in_bin, in_all]
                        .map(|sums| sums[fold_of[place]]);
                scores[place] =
                    if cell * bin > 0.0 { log(both / cell * all / bin + 1e-9) } else { 0.0 };
            }
            places.for_each(|place| in_both[cell(place)] = [0.0; 8]);
        }
        scores
    }
}
