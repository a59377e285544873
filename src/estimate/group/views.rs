//! The best of several views of two groups.
//!
//! No function of x says more about y than x does, and a graph reads the lower the more columns it
//! spans. So smaller views are read beside the whole, and the highest counts. A smaller view exists
//! only where a search finds more than chance, so under independence the whole is read alone.

use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

use super::cells::{of_margins, pair, read};
use super::columns::{distinct, some_rows};
use super::features::{FALSE_ALARMS, Feature, Features};
use super::reading::Reading;
use super::summary::{Summary, summarize};
use crate::copula::{Column, NormalScores};
use crate::estimate::Settings;
use crate::estimate::pair::Margin;
use crate::task::checkpoint;

/// Every pair of members is read on so many rows, and the best few on all.
const SCREENED_ROWS: usize = 1000;
const FINALISTS: usize = 2;
const MAX_VARIATES: usize = 4;

/// I(x; y) for groups without constants or copies.
pub fn best(x: &[Column], y: &[Column], settings: &Settings) -> Reading {
    if let ([x], [y]) = (x, y) {
        return pair(x, y, settings);
    }
    let (whole, smaller) = rayon::join(|| read(x, y, settings), || smaller_views(x, y, settings));
    let views = whole.into_iter().chain(smaller);
    views.max_by(|a, b| a.settled().total_cmp(&b.settled())).unwrap_or_default()
}

fn smaller_views(x: &[Column], y: &[Column], settings: &Settings) -> Vec<Reading> {
    let groups = [x, y];
    let member = best_members(x, y, settings);
    let mut views: Vec<_> = member.iter().map(|&(_, reading)| reading).collect();

    let features = groups.map(Features::new);
    let chosen = choose(&features, settings.seed);
    let places = [0, 1].map(|side| {
        let mut places = features[side].columns_of(&chosen[side]);
        places.extend(member.map(|(pair, _)| pair[side]).filter(|at| !places.contains(at)));
        places.sort_unstable();
        places
    });
    let [few_x, few_y] = [0, 1]
        .map(|side| places[side].iter().map(|&at| groups[side][at].clone()).collect::<Vec<_>>());
    let width = few_x.len() + few_y.len();
    let is_member = width == 2 && member.is_some();
    if !few_x.is_empty() && !few_y.is_empty() && width < x.len() + y.len() && !is_member {
        views.extend(read(&few_x, &few_y, settings));
    }

    // A single column stays as it is, and a summary of the other side must be narrower than it.
    let most = match (x.len(), y.len()) {
        (1, width) | (width, 1) => width - 1,
        (p, q) => p.min(q),
    };
    let most = most.min(MAX_VARIATES);
    let read_summary = |summary: &Summary| {
        let [x, y] = [0, 1].map(|side| match groups[side] {
            [single] => vec![single.clone()],
            _ => distinct(&summary.variates[side], &[]),
        });
        let mut reading = (!x.is_empty() && !y.is_empty()).then(|| read(&x, &y, settings))??;
        reading.gaussian.value -= summary.overfit;
        Some(reading)
    };
    let plain = [0, 1].map(|side| match groups[side] {
        [single] if single.levels() <= super::features::MAX_ATOMS => features[side].targets(),
        _ => features[side].plain(),
    });
    let mut straight = None;
    if 2 * (plain[0].len() + plain[1].len()) < x[0].len() {
        straight =
            summarize([0, 1].map(|side| features[side].values(&plain[side])), [false; 2], most);
    }
    // With as many variates as columns, this is only the whole, turned.
    let narrower = |summary: &&Summary| summary.variates[0].len() < x.len().max(y.len());
    views.extend(straight.iter().filter(narrower).filter_map(read_summary));

    if !chosen[0].is_empty() {
        let values = [0, 1].map(|side| features[side].values(&chosen[side]));
        let bent = summarize(values, groups.map(|group| group.len() > 1), most);
        let to_beat = straight.map_or(0.0, |summary| summary.gaussian * 1.02);
        views.extend(bent.iter().filter(|bent| bent.gaussian > to_beat).filter_map(read_summary));
    }
    views
}

/// The features of each side that predict the other, or are predicted by it.
fn choose(features: &[Features; 2], seed: u64) -> [Vec<Feature>; 2] {
    let search = |own: &Features, other: &Features| own.predictors(other, &other.targets(), seed);
    let [x, y] = features;
    let (forth, back) = rayon::join(|| search(x, y), || search(y, x));
    [0, 1].map(|side| {
        let hits = forth.iter().map(|hit| hit[side]).chain(back.iter().map(|hit| hit[1 - side]));
        let mut chosen: Vec<_> = hits.collect();
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    })
}

/// The places and the reading of the most dependent pair of members, unless chance explains it.
fn best_members(x: &[Column], y: &[Column], settings: &Settings) -> Option<([usize; 2], Reading)> {
    let n = x[0].len();
    let rows = some_rows(n, SCREENED_ROWS, settings.seed);
    let normal = NormalScores::new(rows.len());
    let margin = |column: &Column| Margin::new(column.select(&rows), &normal, settings.seed);
    let [some_x, some_y] = [x, y].map(|side| side.iter().map(margin).collect::<Vec<_>>());
    let screen = |at: usize| {
        checkpoint();
        let [i, j] = [at / y.len(), at % y.len()];
        ([i, j], of_margins(&some_x[i], &some_y[j], settings))
    };
    let pairs = x.len() * y.len();
    let mut screened: Vec<_> = (0..pairs).into_par_iter().panic_fuse().map(screen).collect();
    screened.sort_by(|a, b| b.1.settled().total_cmp(&a.1.settled()));

    let chance = 2.0 * erfc_inv(FALSE_ALARMS / pairs as f64).powi(2);
    // The Gaussian part is a square already: chi-square with one degree of freedom, less its mean.
    let stands_out = |(_, Reading { gaussian, rest }): &(_, Reading)| {
        2.0 * n as f64 * gaussian.value > chance || rest.value > (chance * rest.variance).sqrt()
    };
    let in_full = |&([i, j], reading): &([usize; 2], Reading)| {
        ([i, j], if rows.len() < n { pair(&x[i], &y[j], settings) } else { reading })
    };
    let finalists = screened.iter().take(FINALISTS).map(in_full).filter(stands_out);
    finalists.max_by(|a, b| a.1.settled().total_cmp(&b.1.settled()))
}
