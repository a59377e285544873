//! Information between two sets of normal scores: Gaussian-copula information in closed form, and
//! the rest by the Kozachenko-Leonenko estimator, against the same cloud with one side's rows
//! shuffled.

use super::profile::{Neighbours, Profile};
use crate::data::{Column, NormalScores, Points, tie_broken};
use crate::estimate::Settings;
use crate::estimate::gaussian::Chance;
use crate::estimate::settings::FAR;
use crate::estimate::value::{Estimate, Noisy};
use crate::runtime::random::{shuffled, some_rows};
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::whiten::{Spectrum, canonical_variates, square, stretch};

/// A cloud with fewer rows for each column shows only noise.
const ROWS_PER_COLUMN: usize = 3;
/// More columns than this would cost more than the model does.
const MAX_COLUMNS: usize = 256;
/// In more dimensions, edges show little but the hubs: central rows that neighbour all others.
const MAX_GRAPH_COLUMNS: usize = 13;
/// A null is made of about so many rows, or of one shuffle.
const SHUFFLED_ROWS: usize = 4000;
/// The rows that are paired with each other to check the Gaussian part.
const CHECKED_ROWS: usize = 256;
/// A cloud fills its space if it shows this share of a shuffled one's dimension.
const SOLID: f64 = 0.9;
/// The Gaussian fits if it overstates by fewer nats.
const MISFIT: f64 = 0.1;
/// A cloud is Gaussian if the graph agrees to within so many standard deviations.
const DEVIATIONS: f64 = 3.0;

/// The normal scores of each set's ordered columns, with ties broken at random, if there are rows
/// enough.
fn scores<const N: usize>(sets: [&[Column]; N], seed: u64) -> Option<[Points; N]> {
    let ordered = |side: &[Column]| -> Vec<Column> {
        side.iter().filter(|c| !c.is_nominal() || c.levels() == 2).cloned().collect()
    };
    let (n, sets) = (sets[0][0].len(), sets.map(ordered));
    let dim: usize = sets.iter().map(Vec::len).sum();
    if sets.iter().any(Vec::is_empty) || n < tuned!(ROWS_PER_COLUMN) * dim || dim > MAX_COLUMNS {
        return None;
    }
    let (scores, mut ranks) = (NormalScores::new(n), tie_broken(&sets.concat(), seed));
    Some(sets.map(|set| scores.points(ranks.drain(..set.len()).as_slice())))
}

/// The normal scores of two sets, or linear maps of them.
pub struct Cloud {
    joint: Whitened,
    alone: [Whitened; 2],
}

impl Cloud {
    pub fn of(x: &[Column], y: &[Column], seed: u64) -> Option<Self> {
        scores([x, y], seed).map(Self::new)
    }

    fn new([x, y]: [Points; 2]) -> Self {
        let (split, dim) = (x.dim(), x.dim() + y.dim());
        let either =
            |row, axis| if axis < split { x.row(row)[axis] } else { y.row(row)[axis - split] };
        let joint = Whitened::new(Points::par_from_fn(x.len(), dim, either), dim);
        Self { joint, alone: [x, y].map(|side| Whitened::new(side, dim)) }
    }

    /// Each set by itself, whitened.
    pub fn sides(&self) -> [&Points; 2] {
        self.alone.each_ref().map(|side| &side.points)
    }

    /// The canonical variates that are correlated beyond chance, if they are fewer than the
    /// columns, and few enough for a graph.
    pub fn variates(&self) -> Option<[Points; 2]> {
        let most = (self.joint.scores.dim() - 1).min(tuned!(MAX_GRAPH_COLUMNS));
        canonical_variates(self.sides()).filter(|[side, _]| 2 * side.dim() <= most)
    }

    /// The numbers of rows, of x's columns and of all columns.
    fn shape(&self) -> [usize; 3] {
        [self.joint.scores.len(), self.alone[0].scores.dim(), self.joint.scores.dim()]
    }

    fn fitted(&self) -> f64 {
        self.joint.log_growth - self.alone[0].log_growth - self.alone[1].log_growth
    }

    fn gaussian(&self) -> Noisy {
        let [n, split, dim] = self.shape();
        // Each column of y is regressed on x and the columns before it, and on those alone.
        let [with, without] = [split..dim, 0..dim - split].map(|widths| Chance::new(n, widths));
        Noisy {
            value: self.fitted() - (with.mean - without.mean),
            variance: with.variance - without.variance,
        }
    }

    /// [`Self::gaussian`] less its [`overstatement`], and that.
    fn vouched(&self, seed: u64) -> (Noisy, f64) {
        let gaussian = self.gaussian();
        if gaussian.clipped() <= 0.0 {
            return (gaussian, 0.0);
        }
        let excess = overstatement(&self.joint, self.alone.each_ref(), self.fitted(), seed);
        (Noisy { value: gaussian.value - excess, ..gaussian }, excess)
    }

    /// The same scores, with the rows of each of the first columns in its own order.
    fn shuffled(&self, orders: &[&[u32]]) -> Whitened {
        let [n, _, dim] = self.shape();
        let score = |row: usize, axis: usize| {
            self.joint.scores.row(orders.get(axis).map_or(row, |order| order[row] as usize))[axis]
        };
        Whitened::new(Points::par_from_fn(n, dim, score), dim)
    }

    /// The information, and whether a graph found the cloud to be Gaussian.
    pub fn read(&self, settings: &Settings) -> (Estimate, bool) {
        let ([n, split, dim], seed) = (self.shape(), settings.seed);
        let (gaussian, excess) = self.vouched(seed);
        let (mut rest, mut is_gaussian) = (Noisy::default(), false);
        if dim <= tuned!(MAX_GRAPH_COLUMNS) && n > 2 * FAR && heuristic!("graph") {
            let neighbours = Neighbours::new(settings, n);
            let rows = some_rows(n, graph_rows(dim), seed);
            let profile =
                |cloud: &Whitened| Profile::of(&cloud.narrow().select(&rows), &neighbours);
            // Several shuffles for few rows, where they are cheap and the noise is large.
            let apart =
                |round| profile(&self.shuffled(&vec![&shuffled(n, &[seed, round])[..]; split]));
            let null: Profile = (0..(SHUFFLED_ROWS / n).clamp(1, 4) as u64).map(apart).sum();
            rest = profile(&self.joint).gain_over(&null, &neighbours, dim);
            // Edges stand for volumes only if the sides fill their space, and not on sheets or
            // clusters.
            let fills = || {
                let orders = Vec::from_iter((0..dim as u64).map(|at| shuffled(n, &[seed, 0, at])));
                let solid = profile(&self.shuffled(&Vec::from_iter(orders.iter().map(|o| &o[..]))));
                null.dimension(&neighbours, dim) > tuned!(SOLID) * solid.dimension(&neighbours, dim)
            };
            let is_noise = rest.value.abs() < tuned!(DEVIATIONS) * rest.variance.sqrt();
            is_gaussian = is_noise && excess < tuned!(MISFIT);
            if rest.clipped() > 0.0 && (excess > tuned!(MISFIT) || !fills()) {
                rest.value = 0.0;
            }
            // `clip` then drops a rest that fails the test, and is no harder on one that passes.
            if is_noise {
                rest.variance *= (tuned!(DEVIATIONS) / 2.0).powi(2);
            }
        }
        // A negative rest is the graph's own sight of the same excess.
        rest.value += excess.min(-rest.value).max(0.0);
        (Estimate { gaussian, rest, least: 0.0 }, is_gaussian)
    }
}

/// The Gaussian part. One column's scores are Gaussian, so against one it overstates nothing.
pub fn gaussian_part(x: &[Column], y: &[Column], seed: u64) -> Estimate {
    let read = |cloud: Cloud| if y.len() == 1 { cloud.gaussian() } else { cloud.vouched(seed).0 };
    let gaussian = Cloud::of(x, y, seed).map(read).unwrap_or_default();
    Estimate { gaussian, ..Estimate::default() }
}

/// I(x; y).
pub fn estimate(x: &[Column], y: &[Column], settings: &Settings) -> Estimate {
    Cloud::of(x, y, settings.seed).map(|cloud| cloud.read(settings).0).unwrap_or_default()
}

/// The information of the [`Cloud::variates`]. A graph sees more in those few dimensions than in
/// all.
pub fn of_variates(x: &[Column], y: &[Column], settings: &Settings) -> Estimate {
    let read = |whole: Cloud| {
        let narrow = Cloud::new(whole.variates()?);
        let (mut found, limit) = (narrow.read(settings).0, whole.gaussian());
        // They were fitted to these rows, so their correlations count for no more than the whole's.
        found.gaussian.value -= (narrow.gaussian().value - limit.value).max(0.0);
        found.gaussian.variance = limit.variance;
        Some(found)
    };
    Cloud::of(x, y, settings.seed).and_then(read).unwrap_or_default()
}

/// The most rows in a graph. The more columns, the nearer a search comes to comparing all pairs,
/// and the less more rows help.
fn graph_rows(dim: usize) -> usize {
    1 << 32usize.saturating_sub(2 * dim).max(15)
}

struct Whitened {
    scores: Points,
    spectrum: Spectrum,
    points: Points,
    log_growth: f64,
}

impl Whitened {
    /// For some or all of the axes of a cloud in `dim` dimensions.
    fn new(scores: Points, dim: usize) -> Self {
        let spectrum = Spectrum::of(&scores);
        let (points, log_growth) = spectrum.rescale(&scores, |v| stretch(v, scores.len(), dim));
        Self { scores, spectrum, points, log_growth }
    }

    fn narrow(&self) -> Points<f32> {
        self.points.map(|coordinate| coordinate as f32)
    }
}

/// How far the Gaussian part `fitted` lies above what it can vouch for.
///
/// It is the mean of a log density ratio f over the rows. For any f, that mean less the log of the
/// mean of exp(f) over mismatched rows is a lower bound on the information. The second term, given
/// here, is 0 if either side is Gaussian, and large if both are clusters or sheets.
fn overstatement(joint: &Whitened, sides: [&Whitened; 2], fitted: f64, seed: u64) -> f64 {
    let (n, dim, split) = (joint.scores.len(), joint.scores.dim(), sides[0].scores.dim());
    let rows = some_rows(n, CHECKED_ROWS, seed);
    let scores = joint.scores.select(&rows);
    let [x_part, y_part] = [0..split, split..dim].map(|axes| {
        let own = |row, axis| if axes.contains(&axis) { scores.row(row)[axis] } else { 0.0 };
        joint.spectrum.rescale(&Points::from_fn(rows.len(), dim, own), |v| stretch(v, n, dim)).0
    });
    let [x_radii, y_radii] =
        sides.map(|side| -> Vec<f64> { side.points.select(&rows).rows().map(square).collect() });
    let mut sums = [vec![0.0; rows.len()], vec![0.0; rows.len()]];
    for (i, x) in x_part.rows().enumerate() {
        for (j, y) in y_part.rows().enumerate().filter(|&(j, _)| j != i) {
            let radius: f64 = x.iter().zip(y).map(|(x, y)| (x + y).powi(2)).sum();
            let ratio = (fitted + (x_radii[i] + y_radii[j] - radius) / 2.0).min(500.0).exp();
            sums[0][i] += ratio;
            sums[1][j] += ratio;
        }
    }
    let len = rows.len() as f64;
    let mean_log = |sums: Vec<f64>| sums.iter().map(|sum| (sum / (len - 1.0)).ln() / len).sum();
    sums.into_iter().map(mean_log).fold(f64::INFINITY, f64::min).max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn a_gaussian_cloud_has_its_closed_form_and_a_curved_one_is_told_apart() {
        let factors = Factors::new(4000, 3);
        let cloud = |y: Column| Cloud::of(&factors.columns()[..2], &[y], 0).unwrap();
        let read = |y| cloud(y).read(&Settings::default());
        let (found, is_gaussian) = read(factors.column(|f| f[0] + f[1] + f[2]));
        assert_near(found.clipped(), 3f64.ln() / 2.0, 0.82, 4000);
        assert!(is_gaussian && !read(factors.column(|f| f[0] * f[1] + f[2])).1);
    }

    #[test]
    fn variates_fitted_to_wide_sets_overstate_nothing() {
        let factors = Factors::new(500, 80);
        let (mut columns, settings) = (factors.columns(), Settings::default());
        columns[40] = factors.column(|f| 2.0 * f[0] + f[40]);
        let found = of_variates(&columns[..40], &columns[40..], &settings);
        assert_near(found.gaussian.value, 5f64.ln() / 2.0, 0.9, 500);
    }
}
