//! The permutation null of a two-sample test. Each row's true table is stored beside its table in
//! many random permutations, so that one pass over the rows gives a statistic and its whole null
//! distribution.

use rand::RngExt;

use crate::inference::min_p;
use crate::runtime::random::stream;
use crate::runtime::simd::vectorized;
use crate::runtime::task::checkpoint;
use crate::stats::linear::{dot, mean, standardized};
use crate::stats::tail::{self, Component};

/// The data, and 255 shuffles.
pub const LANES: usize = 256;

/// A number for the data, and then one for each shuffle.
pub type Lanes = [f32; LANES];

pub struct Shuffles {
    /// For each row, 1 where it is marked as from one of the tables.
    marks: Vec<[u8; LANES]>,
    /// The number of marked rows in each lane.
    pub marked: usize,
}

/// A statistic that is large where the tables differ.
pub struct Statistic {
    /// Its share of the false alarms.
    pub weight: f64,
    pub sizes: Lanes,
    /// It is the largest of so many squared deviates. With `None` it is a quadratic form.
    pub tries: Option<usize>,
}

impl Shuffles {
    /// Each shuffle is drawn by selection sampling (Knuth's Algorithm S).
    pub fn new(is_marked: &[bool], seed: u64) -> Self {
        let marked = is_marked.iter().filter(|&&own| own).count();
        let (mut rng, mut wanted) = (stream(&[seed, marked as u64]), [marked as u32; LANES]);
        let draw = |(&own, left): (&bool, u32)| {
            checkpoint();
            let mut marks = wanted.map(|wanted| u8::from(rng.random_range(0..left) < wanted));
            marks[0] = own.into();
            wanted.iter_mut().zip(marks).for_each(|(wanted, mark)| *wanted -= u32::from(mark));
            marks
        };
        let marks = is_marked.iter().zip((1..=is_marked.len() as u32).rev()).map(draw).collect();
        Self { marks, marked }
    }

    pub fn rows(&self) -> usize {
        self.marks.len()
    }

    /// The share of the rows that are marked.
    pub fn share(&self) -> f32 {
        self.marked as f32 / self.rows() as f32
    }

    /// How many rows are marked among those that `row` finds in some items.
    pub fn count<T>(&self, items: &[T], row: impl Fn(&T) -> u32) -> Lanes {
        vectorized(
            #[inline(always)]
            || {
                let mut counts = [0.0; LANES];
                for run in items.chunks(u8::MAX.into()) {
                    let mut bytes = [0u8; LANES];
                    for item in run {
                        let marks = &self.marks[row(item) as usize];
                        for lane in 0..LANES {
                            bytes[lane] += marks[lane];
                        }
                    }
                    for lane in 0..LANES {
                        counts[lane] += f32::from(bytes[lane]);
                    }
                }
                counts
            },
        )
    }

    /// The squared z-score of the difference between the tables' means of a value for each row.
    pub fn squared_deviates(&self, values: Vec<f32>) -> Lanes {
        let (values, share) = (standardized(values), self.share());
        let sums = vectorized(
            #[inline(always)]
            || {
                let mut sums = [0.0; LANES];
                for (value, marks) in values.iter().zip(&self.marks) {
                    for lane in 0..LANES {
                        sums[lane] += value * f32::from(marks[lane]);
                    }
                }
                sums
            },
        );
        sums.map(|sum| sum * sum / (share * (1.0 - share) * self.rows() as f32))
    }
}

impl Statistic {
    pub fn sum(weight: f64, terms: impl IntoIterator<Item = Lanes>) -> Self {
        let add = |sums: Lanes, term: Lanes| std::array::from_fn(|lane| sums[lane] + term[lane]);
        Self { weight, sizes: terms.into_iter().fold([0.0; LANES], add), tries: None }
    }

    /// Of terms that are each the largest of some squared deviates, `tries` in all.
    pub fn largest(weight: f64, terms: impl IntoIterator<Item = Lanes>, tries: usize) -> Self {
        let max = |best: Lanes, term: Lanes| std::array::from_fn(|lane| best[lane].max(term[lane]));
        Self { weight, sizes: terms.into_iter().fold([0.0; LANES], max), tries: Some(tries) }
    }

    /// A cautious -ln p, for a size beyond all the shuffles'. For the largest of some deviates that
    /// is Chernoff's bound with Bonferroni's. A quadratic form gets the heaviest tail that its mean
    /// and variance allow: that of a single square.
    fn far_surprise(&self) -> f64 {
        let (size, null) = (f64::from(self.sizes[0]), &self.sizes[1..]);
        if let Some(tries) = self.tries {
            return size / 2.0 - (2.0 * tries as f64).ln();
        }
        let centre = mean(null);
        let deviations = Vec::from_iter(null.iter().map(|size| size - centre as f32));
        match dot(&deviations, &deviations) / null.len() as f64 {
            0.0 => 0.0,
            variance => tail::gamma((size - centre) / (2.0 * variance).sqrt(), 0.5),
        }
    }
}

/// The weighted min-p test, which is exact. If the data beat every shuffle, closed forms say by
/// how much.
pub fn pvalue(statistics: &[Statistic]) -> f64 {
    let lane = |lane: usize| Vec::from_iter(statistics.iter().map(|s| f64::from(s.sizes[lane])));
    let weights = Vec::from_iter(statistics.iter().map(|own| own.weight));
    let exact = min_p::pvalue(&weights, &lane(0), &Vec::from_iter((1..LANES).map(lane)));
    if exact > 1.0 / LANES as f64 {
        return exact;
    }
    let far = |own: &Statistic| Component { weight: own.weight, surprise: own.far_surprise() };
    tail::combined(&Vec::from_iter(statistics.iter().map(far))).min(exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shuffle_marks_as_many_rows_and_favours_none() {
        let shuffles = Shuffles::new(&Vec::from_iter((0..1000).map(|row| row < 300)), 0);
        let rows = Vec::from_iter(0..1000);
        assert_eq!(shuffles.count(&rows, |&row| row), [300.0; LANES]);
        // The hypergeometric mean is 90, and its deviation 6.64.
        let early = shuffles.count(&rows[..300], |&row| row);
        assert_eq!(early[0], 300.0);
        assert!((mean(&early[1..]) - 90.0).abs() < 3.0 * 6.64 / 255f64.sqrt());
    }
}
