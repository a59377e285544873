//! Values that nearly tie, as after a jitter, or arithmetic that rounds one number in several ways.
//!
//! The steps between a smooth column's sorted values have one typical size. If values come in tight
//! clumps there are two, with few steps between them, and the clumps are single-linkage clusters.

use super::Column;

/// The two sizes of step are parted by so many octaves, which hold at most one part in `RARE` of the
/// steps on either side. Of smooth values' steps, each octave has half as many as the next larger.
const OCTAVES: usize = 3;
const RARE: usize = 20;

/// Each row's clump as a label, if clumps merge a third of the values and no one holds nearly all rows.
pub fn clumps(column: &Column) -> Option<Column> {
    let values = column.values().filter(|values| values.len() >= RARE)?;
    let steps = || values.windows(2).map(|pair| pair[1] / 2.0 - pair[0] / 2.0);
    let whole: f64 = steps().filter(|step| !step.is_nan()).sum();
    // How many times the range must be halved to reach a step. The NaN beside a gap has 0.
    let octave =
        |step: f64| 1023usize.saturating_sub((step / whole).to_bits() as usize >> 52).min(63);
    let mut counts = [0; 64];
    steps().for_each(|step| counts[octave(step)] += 1);
    let parts = |&first: &usize| {
        let [large, between, small] = [0..first, first..first + OCTAVES, first + OCTAVES..64]
            .map(|octaves| counts[octaves].iter().sum::<usize>());
        3 * small >= values.len() && large > 0 && RARE * between <= large.min(small)
    };
    let first = (1..64 - OCTAVES).rfind(parts)?;
    let mut numbers = vec![0];
    steps().for_each(|step| {
        numbers.push(numbers[numbers.len() - 1] + u64::from(octave(step) <= first))
    });
    let keys = column.codes().iter().map(|&code| numbers[code as usize]).collect();
    let labels = Column::new(column.name(), keys, true);
    let largest = labels.counts().into_iter().max()? as usize;
    (RARE * (labels.len() - largest) >= labels.len()).then_some(labels)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn a_jitter_is_undone_and_smooth_values_have_no_clumps() {
        let factors = Factors::new(2000, 2);
        let measured = |of: fn(&[f32]) -> f32| Column::measured(&factors.values(of));
        let found = clumps(&measured(|f| (3.0 * f[0]).round() + 1e-4 * f[1])).unwrap();
        assert!(found.is_copy_of(&measured(|f| (3.0 * f[0]).round()).as_labels()));
        let smooth: [fn(&[f32]) -> f32; 3] = [|f| f[0], |f| f[0] / f[1], |f| (4.0 * f[0]).exp()];
        assert!(smooth.into_iter().all(|of| clumps(&measured(of)).is_none()));
    }
}
