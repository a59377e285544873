//! Multi-start search by successive halving: candidates are refined on ever finer levels, fewer at
//! each.

use rayon::prelude::*;

use super::affine::{Affine, turning};
use super::pair::{Candidate, Effort, Pair};
use super::refine::{Step, View, ascend, converge};
use super::scan::{Scan, shortlist};
use super::validate::validated;
use crate::runtime::error::Result;
use crate::runtime::random::stream;
use crate::runtime::task::{advance, expect};
use crate::runtime::tuning::tuned;

/// A quick search is not enough if another candidate has this share of the winner's score.
const CLEAR: f64 = 0.5;
/// A winner is in doubt if another has this share of its score.
const RIVAL: f64 = 0.7;
/// Candidates this many cells apart are on the same peak.
const SAME_PEAK: f64 = 2.5;

struct Round {
    entrants: usize,
    /// The smaller image spans at least this many cells.
    cells: f64,
    points: usize,
    steps: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Outcome<const D: usize> {
    pub pose: Affine<D>,
    pub reliable: bool,
}

/// `guesses` compete too, since many pairs are nearly aligned. `None` if no candidate lasts.
pub fn search<const D: usize>(
    pair: Pair<D>,
    scan: Scan<D>,
    guesses: &[Affine<D>],
    seed: u64,
) -> Result<Option<Outcome<D>>> {
    let guess = |&pose: &Affine<D>| Candidate { pose, cell: pair.side(&pose) / 32.0, score: 0.0 };
    let mut finalists = best_distinct(pair, guesses.iter().map(guess).collect(), usize::MAX);
    let mut outcome = None;
    for effort in [Effort::Quick, Effort::Thorough] {
        finalists = halving(pair, shortlist(pair, scan, effort)?, &finalists, effort, seed)?;
        let Some((&winner, others)) = finalists.split_first() else { continue };
        let leads_by = |share: f64| others.iter().all(|other| other.score < share * winner.score);
        if effort == Effort::Quick && !leads_by(tuned!(CLEAR)) {
            continue;
        }
        expect(1);
        let rng = &mut stream(&[seed, effort as u64]);
        let converged = converge(pair, winner, rng)?;
        let held = if leads_by(tuned!(RIVAL)) { validated(pair, &converged, rng)? } else { None };
        outcome = Some(Outcome { pose: held.unwrap_or(converged.pose), reliable: held.is_some() });
        advance(1);
        if held.is_some() {
            break;
        }
    }
    Ok(outcome)
}

/// The candidates that last, best first. `guests` join those of the scan.
fn halving<const D: usize>(
    pair: Pair<D>,
    scanned: Vec<Candidate<D>>,
    guests: &[Candidate<D>],
    effort: Effort,
    seed: u64,
) -> Result<Vec<Candidate<D>>> {
    // A volume has far more cells than an image with as many a side.
    let cells = if D == 2 { [16.0, 64.0, 128.0] } else { [16.0, 32.0, 64.0] };
    let rounds = [
        Round { entrants: 3 * pair.transform.freedom(D), cells: cells[0], points: 400, steps: 3 },
        Round { entrants: 4, cells: cells[1], points: 1000, steps: 5 },
        Round { entrants: 2, cells: cells[2], points: 2000, steps: 8 },
    ];
    // A thorough search's guests have been through a quick one, and skip the coarsest round.
    let (wider, denser, guests_round, exempt) = match effort {
        Effort::Quick => (1, 1, 0, 0),
        Effort::Thorough => (3, 2, 1, 3),
    };
    expect(rounds.len());
    let mut candidates = best_distinct(pair, scanned, wider * rounds[0].entrants);
    // Blur hides a contrast that folds many times, so the scan's best can't drop out early.
    let mut favourites: Vec<_> = candidates.iter().copied().take(exempt).collect();
    for (number, round) in rounds.iter().enumerate() {
        let points = denser * round.points;
        let run = |entrants: &[Candidate<D>]| {
            round.run(pair, entrants, points, [seed, effort as u64, number as u64])
        };
        candidates.truncate(wider * round.entrants);
        if number == guests_round {
            candidates.extend(guests);
        }
        candidates = run(&candidates)?;
        if number > 0 {
            favourites = run(&favourites)?;
        }
        if number + 1 == rounds.len() {
            candidates.append(&mut favourites);
        }
        candidates = best_distinct(pair, candidates, usize::MAX);
        // Those that are behind by half, and by more than a score's noise, drop out.
        let best = candidates.first().map_or(0.0, |best| best.score);
        candidates.retain(|candidate| candidate.score >= best.min(best / 2.0 - 0.03));
        advance(1);
    }
    Ok(candidates)
}

impl Round {
    /// Where each entrant's ascent ends, leaving out those under which the images come apart.
    fn run<const D: usize>(
        &self,
        pair: Pair<D>,
        entrants: &[Candidate<D>],
        points: usize,
        [seed, effort, number]: [u64; 3],
    ) -> Result<Vec<Candidate<D>>> {
        let run = |(at, &Candidate { pose, cell, .. }): (usize, &Candidate<D>)| {
            let cell = cell.min(pair.side(&pose) / self.cells).max(pair.pixel(&pose));
            let rng = &mut stream(&[seed, effort, number, at as u64]);
            let top = ascend(pair, pose, View { cell, stride: cell, points }, self.steps, rng)?;
            Ok(top.map(|top| Candidate { pose: top.pose, cell, score: score(pair, &top) }))
        };
        let tops: Vec<_> = entrants.par_iter().enumerate().map(run).collect::<Result<_>>()?;
        Ok(tops.into_iter().flatten().collect())
    }
}

/// Mostly how sharp the peak is: smooth images share much information wherever they lie. A small
/// overlap counts for less, and of the poses that fit a symmetric subject, the least turned wins.
fn score<const D: usize>(pair: Pair<D>, top: &Step<D>) -> f64 {
    let upright = 1.0 - 0.2 * turning(&pair.upright.tr_mul(&top.pose.linear));
    (top.prominence + 0.3 * top.detail) * top.overlap.min(1.0).sqrt() * upright
}

/// The `count` best, leaving out each that is on the peak of a better one.
fn best_distinct<const D: usize>(
    pair: Pair<D>,
    mut candidates: Vec<Candidate<D>>,
    count: usize,
) -> Vec<Candidate<D>> {
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut best: Vec<Candidate<D>> = Vec::new();
    for candidate in candidates {
        let is_near = |better: &Candidate<D>| {
            pair.gap(&candidate.pose, &better.pose) < tuned!(SAME_PEAK) * candidate.cell
        };
        if !best.iter().any(is_near) {
            best.push(candidate);
        }
        if best.len() == count {
            break;
        }
    }
    best
}
