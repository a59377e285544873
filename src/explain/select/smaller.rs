//! A sample of a long table, on which its strong features can be found at a small part of the cost.

use crate::data::Sample;
use crate::runtime::random::shuffled;
use crate::stats::basis::MAX_INDICATORS;

/// From so many rows on there is a smaller sample. It has one part in `PART` of them, or `FEWEST`.
pub const MANY_ROWS: usize = 4 * FEWEST;
const FEWEST: usize = 1 << 12;
const PART: usize = 8;

/// Rows at random. If the target has few values, each has an equal quota, so a rare class is kept
/// whole. As in a case-control study, that leaves the target independent of whatever it was.
pub fn smaller(sample: &Sample, seed: u64) -> Option<Sample> {
    let (y, n) = (&sample.y[0], sample.rows());
    let classes = if y.levels() <= MAX_INDICATORS { y.levels() } else { 1 };
    let mut quotas = vec![(n / PART).max(FEWEST) / classes; classes];
    let mut rows = (n >= MANY_ROWS).then(|| shuffled(n, &[seed, n as u64, PART as u64]))?;
    rows.retain(|&row| {
        let quota = &mut quotas[y.codes()[row as usize] as usize % classes];
        std::mem::replace(quota, quota.saturating_sub(1)) > 0
    });
    rows.sort_unstable();
    Some(sample.select(&rows))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Column;

    #[test]
    fn a_rare_class_is_kept_whole() {
        let y = [Column::from_numbers("", (0..40_000).map(|row| f64::from(row % 400 == 7)))];
        let found = smaller(&Sample::new(&y, &y, &[]), 0).unwrap();
        let mut counts = found.y[0].counts();
        counts.sort_unstable();
        assert_eq!(counts, [100, 2500]);
    }
}
