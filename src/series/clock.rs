//! Time as a common cause. Two series may follow the same trend, cycle, or response to the start of
//! a trial. Those are functions of the time, of a phase, and of the step within a trial, so these
//! columns join the condition, and a shared course is not taken for a transfer.

use super::cycle::{Cycle, Lines};
use super::timeline::Timeline;
use super::trend::{Series, outruns_a_walk};
use crate::data::Column;
use crate::runtime::task;

pub struct Clock<'a> {
    pub timeline: &'a Timeline,
    pub drifts: bool,
    pub cycles: Vec<Cycle>,
}

impl<'a> Clock<'a> {
    /// What any of the series follows. One is enough, since the same course in another may be too
    /// faint to show by itself, and yet show against the first.
    pub fn of(series: &[Column], timeline: &'a Timeline) -> Self {
        Self {
            timeline,
            drifts: any_drifts(series),
            cycles: Lines::new(series, timeline).cycles(None),
        }
    }

    /// The same for each series, with its own cycles, which those of the others may have crowded out.
    pub fn of_each(series: &[Column], timeline: &'a Timeline) -> Vec<Self> {
        let (drifts, lines) = (any_drifts(series), Lines::new(series, timeline));
        let shared = lines.cycles(None);
        task::each(series.len(), |at| {
            let mut own = lines.cycles(Some(at));
            own.retain(|own| !shared.iter().any(|cycle| cycle.covers(own.period.recip())));
            Self { timeline, drifts, cycles: [shared.clone(), own].concat() }
        })
    }

    /// What a series surely follows by itself: a trend counts only beyond what a random walk shows.
    pub fn followed_by(series: &Column, timeline: &'a Timeline) -> Self {
        let cycles = Lines::new(std::slice::from_ref(series), timeline).cycles(None);
        Self { timeline, drifts: outruns_a_walk(series), cycles }
    }

    /// Whether there is a trend or a cycle.
    pub fn is_set(&self) -> bool {
        self.drifts || !self.cycles.is_empty()
    }

    /// Whether both have a trend, or the same cycle.
    pub fn meets(&self, other: &Self) -> bool {
        let covers = |a: &Cycle, b: &Cycle| a.covers(b.period.recip());
        let has = |a| other.cycles.iter().any(|b| covers(a, b) || covers(b, a));
        self.drifts && other.drifts || self.cycles.iter().any(has)
    }

    /// The columns to hold fixed at `times`.
    pub fn columns(&self, times: &[u32]) -> Vec<Column> {
        let time = || Column::from_numbers("the time", times.iter().map(|&time| time.into()));
        let positions = (self.timeline.trials.len() > 1).then(|| self.timeline.positions(times));
        let phases = self.cycles.iter().map(|cycle| cycle.phases(self.timeline, times));
        phases.chain(positions).chain(self.drifts.then(time)).collect()
    }
}

fn any_drifts(series: &[Column]) -> bool {
    task::each(series.len(), |at| Series::new(&series[at..=at]).has_trend()).contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::random::normal_values;

    #[test]
    fn a_cycle_gives_its_phases_and_noise_gives_nothing() {
        let (noise, timeline, times) =
            (normal_values(1200, 1), Timeline::new(&[1200]), Vec::from_iter(0..1200));
        let levels = |height: f32| {
            let value = |time: usize| {
                noise[time] + height * (time as f32 * std::f32::consts::TAU / 24.0).sin()
            };
            let series = Column::from_values(&Vec::from_iter((0..1200).map(value)));
            Vec::from_iter(
                Clock::of(&[series], &timeline).columns(&times).iter().map(Column::levels),
            )
        };
        assert_eq!([levels(1.0), levels(0.0)], [vec![24], vec![]]);
    }
}
