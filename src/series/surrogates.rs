//! Surrogate series, for a null distribution. They keep each side's autocorrelation and end any
//! link between the sides: x is shifted circularly, with its gaps, or its trials are swapped.

use rand::seq::SliceRandom;

use super::timeline::Timeline;
use crate::data::{MIN_ROWS, MISSING};
use crate::estimate::thinning::Pairing;
use crate::inference::expansion::Expansion;
use crate::inference::min_p::Resamples;
use crate::inference::score_test::ScoreTest;
use crate::runtime::random::{some_rows, stream};
use crate::runtime::task::checkpoint;
use crate::stats::linear::dot;

/// An epoch spans so many memories, if a series then has that many epochs, each with that many
/// rows.
const EPOCH_MEMORIES: f64 = 32.0;
const EPOCHS: usize = 12;
const EPOCH_ROWS: usize = 16;
/// A series' middle is matched with its start over at most so many steps, at as many offsets.
const MATCHED: usize = 4096;
/// A match must beat the best that chance would give by this z-score.
const MARGIN: f64 = 0.5;
/// Trials change places among so many that are next in length. Fewer have too few orders for a
/// test.
const PEERS: usize = 8;

/// The time of each place of x and of y.
pub struct Surrogates<'a> {
    timeline: &'a Timeline,
    x_times: Vec<u32>,
    y_times: Vec<u32>,
    /// x's place at each time, or [`MISSING`].
    x_places: Vec<u32>,
    /// Shifts go round this many steps.
    circle: usize,
}

/// A test's statistics on a surrogate, with its shift if it has one.
pub type Draw = (Option<usize>, Vec<f64>);

impl<'a> Surrogates<'a> {
    pub fn new(
        timeline: &'a Timeline,
        circle: usize,
        x_times: Vec<u32>,
        y_times: Vec<u32>,
    ) -> Self {
        let mut x_places = vec![MISSING; timeline.steps()];
        x_times.iter().zip(0..).for_each(|(&time, place)| x_places[time as usize] = place);
        Self { timeline, x_times, y_times, x_places, circle }
    }

    pub fn swaps_trials(&self) -> bool {
        self.timeline.trials.len() >= PEERS
    }

    /// For each place of y, x's place at the trial and step that `moved` gives for y's.
    fn partners(&self, moved: impl Fn(usize, usize) -> (usize, usize)) -> Vec<u32> {
        let place = |&time: &u32| {
            let (trial, step) = self.timeline.locate(time);
            let (trial, step) = moved(trial, step);
            self.x_places[self.timeline.trials[trial].clone()].get(step).copied()
        };
        self.y_times.iter().map(|time| place(time).unwrap_or(MISSING)).collect()
    }

    pub fn lagged(&self, lag: i64) -> Vec<u32> {
        self.partners(|trial, step| (trial, step.wrapping_sub(lag as usize)))
    }

    /// The partners at a lag that goes round each trial.
    fn shifted(&self, shift: usize) -> Vec<u32> {
        let turns = self.timeline.trials.iter().map(|trial| trial.len().clamp(1, self.circle));
        let turns: Vec<_> = turns.map(|circle| (circle, circle - shift % circle)).collect();
        self.partners(|trial, step| {
            let (circle, ahead) = turns[trial];
            let moved = step + ahead;
            (trial, if moved < circle { moved } else { moved - circle })
        })
    }

    /// The partners at a lag, when `reorder` moves the trials within each run of like lengths.
    fn swapped(&self, lag: i64, mut reorder: impl FnMut(&mut [usize])) -> Vec<u32> {
        let trials = &self.timeline.trials;
        let mut order: Vec<usize> = (0..trials.len()).collect();
        order.sort_by_key(|&trial| trials[trial].len());
        let (mut moved, runs) = (order.clone(), (trials.len() / PEERS).max(1));
        for run in 0..runs {
            reorder(&mut moved[run * trials.len() / runs..(run + 1) * trials.len() / runs]);
        }
        let mut others = vec![0; trials.len()];
        order.into_iter().zip(moved).for_each(|(trial, other)| others[trial] = other);
        self.partners(|trial, step| (others[trial], step.wrapping_sub(lag as usize)))
    }

    /// The rows that meet when x is moved round by this share of a full turn: of the trials, of the
    /// whole series, or with a `memory` of so many steps, of each epoch, which leaves a drift in
    /// place. Only trials meet at the `lag`.
    pub fn turned(&self, turn: f64, lag: i64, memory: Option<f64>) -> Pairing {
        let part = |len: usize| (turn * len as f64).ceil() as usize;
        let n = self.timeline.steps();
        self.pairing(&match memory {
            _ if self.timeline.trials.len() > 1 => {
                self.swapped(lag, |peers| peers.rotate_left(part(peers.len() - 1)))
            }
            None => self.shifted(part(self.circle)),
            Some(memory) => {
                let epoch = ((EPOCH_MEMORIES * memory) as usize).min(n / EPOCHS).max(EPOCH_ROWS);
                self.partners(|trial, step| {
                    let start = step - step % epoch;
                    let len = epoch.min(n - start);
                    (trial, start + (step - start + part(len)) % len)
                })
            }
        })
    }

    pub fn pairing(&self, partners: &[u32]) -> Pairing {
        let pairs = partners.iter().zip(&self.y_times).filter(|(partner, _)| **partner != MISSING);
        pairs.map(|(&partner, &time)| [self.x_times[partner as usize], time]).collect()
    }

    /// Up to `count` swaps at this lag, or different shifts, if they leave rows to compare.
    pub fn null(&self, test: &ScoreTest, lag: i64, count: usize, seed: u64) -> Vec<Draw> {
        let shifts: Vec<Option<usize>> = match self.swaps_trials() {
            true => vec![None; count],
            false => {
                let drawn = some_rows(self.circle - 1, count, seed);
                drawn.into_iter().map(|shift| Some(shift as usize + 1)).collect()
            }
        };
        let sizes = Resamples { count: shifts.len(), counted: true }.draw(|at| {
            let mut rng = stream(&[seed, at as u64]);
            let partners = match shifts[at] {
                Some(shift) => self.shifted(shift),
                None => self.swapped(lag, |peers| peers.shuffle(&mut rng)),
            };
            let paired = partners.iter().filter(|&&partner| partner != MISSING).count();
            if paired < MIN_ROWS { Vec::new() } else { test.statistics(&partners) }
        });
        shifts.into_iter().zip(sizes).filter(|(_, sizes)| !sizes.is_empty()).collect()
    }

    /// Whether a draw is the data at this lag, and so no null for it.
    pub fn is_at(&self, (shift, _): &Draw, lag: i64) -> bool {
        shift.is_some_and(|shift| (shift as i64 - lag) % self.circle as i64 == 0)
    }
}

/// After how many of its `n` steps a series is best joined to its start. A jump in the phase of a
/// cycle would weaken every shifted copy, so if it repeats after about n / 2 steps, twice that.
pub fn circle(side: &Expansion, times: &[u32], n: usize) -> usize {
    let (window, offsets) = ((n / 2).min(MATCHED), (n / 8).min(MATCHED));
    let chance = (2.0 * (2.0 * offsets.max(1) as f64).ln()).sqrt() + MARGIN;
    let mut best = (chance * (window as f64).sqrt(), n);
    for feature in side.functions.iter().take(2) {
        checkpoint();
        let mut by_time = vec![0.0; n];
        times.iter().zip(feature).for_each(|(&time, &value)| by_time[time as usize] = value);
        for half in (0..offsets).map(|offset| n / 2 - offset) {
            let likeness = dot(&by_time[half..][..window], &by_time[..window]);
            if likeness > best.0 {
                best = (likeness, 2 * half);
            }
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;
    use crate::inference::blocks::Blocks;

    #[test]
    fn a_cycle_is_joined_after_whole_periods() {
        let cycle = Column::from_numbers("x", (0..1000).map(|time| f64::from(time % 23)));
        let side = Expansion::plain(&[cycle], &Blocks::whole(1000), &[]);
        assert_eq!(circle(&side, &(0..1000).collect::<Vec<_>>(), 1000) % 23, 0);
    }

    #[test]
    fn a_gap_moves_with_its_series() {
        let timeline = Timeline::new(&[5]);
        let moves = Surrogates::new(&timeline, 5, vec![0, 1, 3, 4], vec![0, 1, 2, 3]);
        assert_eq!(moves.pairing(&moves.lagged(1)), [[0, 1], [1, 2]]);
        assert_eq!(moves.pairing(&moves.shifted(1)), [[4, 0], [0, 1], [1, 2]]);
    }

    #[test]
    fn trials_are_swapped_whole_and_step_for_step() {
        let (timeline, times) = (Timeline::new(&[3; 10]), Vec::from_iter(0..30));
        let moves = Surrogates::new(&timeline, 3, times.clone(), times.clone());
        let mut partners = moves.swapped(0, |peers| peers.shuffle(&mut stream(&[])));
        assert!(partners.chunks(3).all(|t| t[0] % 3 == 0 && t[1..] == [t[0] + 1, t[0] + 2]));
        assert_ne!(partners, times);
        partners.sort_unstable();
        assert_eq!(partners, times);
    }
}
