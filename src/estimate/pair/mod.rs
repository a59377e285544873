//! The calibrated information of two columns, each continuous, discrete, nominal or mixed.
//!
//! The rows are split into cells by each column's atoms. A row's density ratio is then a product:
//! its cell's count against independence ([`counts`]), how the cell lies along each column that is
//! continuous in it ([`spacings`]), and, where both are, the copula within the cell
//! ([`continuous`]).

mod counts;
mod joint;
mod margin;

use counts::{Counts, Sizes};
use joint::Joint;
pub use margin::Margin;

use super::continuous::{self, Ranks, partners};
use super::functional::{Edges, Tilt};
use super::gaussian;
use super::order::discrete_entropy;
use super::thinning::across_groups;
use super::value::{Estimate, Noisy, garrote};
use super::{Method, Order, Settings, spacings, whole};
use crate::data::{Column, MIN_ROWS, NormalScores, Partition};
use crate::runtime::error::Result;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::power_mean::PowerMean;

/// Counts and spacings have a longer upper tail than their variance tells, which is raised by this.
const LONG_TAIL: f64 = 1.5;
/// What finer cells add must stand out from so many of their variances.
const FINER_NOISE: f64 = 9.0;

/// The estimate at each order for two complete columns, whose rows may lie in `groups`.
pub fn of_columns(
    x: &Column,
    y: &Column,
    groups: Option<&Partition>,
    settings: &Settings,
) -> Result<Vec<Estimate>> {
    let independent = |x: Column, y: Column| {
        let normal = NormalScores::new(x.len());
        let margin = |column: Column| Margin::new(column, &normal, settings.seed);
        let (x, y) = rayon::join(|| margin(x), || margin(y));
        of_margins(&x, &y, settings)
    };
    let Some(groups) = groups.filter(|groups| groups.len() > 1) else {
        return independent(x.clone(), y.clone());
    };
    let (x, y) = if x.key() <= y.key() { (x, y) } else { (y, x) };
    let read = |x_rows: &[u32], rows: &[u32]| independent(x.select(x_rows), y.select(rows));
    across_groups(groups, &read, 64.max(settings.farthest_rank() + 1), settings.seed)
}

/// [`of_columns`], for independent rows.
pub fn of_margins(x: &Margin, y: &Margin, settings: &Settings) -> Result<Vec<Estimate>> {
    let key = |margin: &Margin| (margin.unlisted().is_none(), margin.column.key());
    let (x, y) = if key(x) <= key(y) { (x, y) } else { (y, x) };
    let (column, orders) = (&x.column, &settings.orders);
    if column.is_constant() || y.column.is_constant() || column.len() < MIN_ROWS {
        return Ok(vec![Estimate::default(); orders.len()]);
    }
    if column.is_copy_of(&y.column) {
        // A copy's information of order alpha is its entropy of order 2 - alpha.
        let entropy = |order: &Order| {
            if column.has_ties() {
                discrete_entropy(&column.counts(), -order.power())
            } else {
                x.entropy
            }
        };
        return Ok(orders.iter().map(entropy).map(Estimate::exact).collect());
    }
    match settings.method {
        Method::Calibrated => refined(x, y, settings),
        _ => whole::on_one_graph(&[column.clone(), y.column.clone()], settings),
    }
}

fn refined(x: &Margin, y: &Margin, settings: &Settings) -> Result<Vec<Estimate>> {
    let mut estimates = arranged(x, y, settings)?;
    if x.finer.is_none() && y.finer.is_none() || !heuristic!("finer") {
        return Ok(estimates);
    }
    // A graph blurs what changes from each repeated value to the next, as the hour does from one
    // time stamp to the next. Cells do not, but are noisier, and read high by up to a nat a cell.
    let (coarse, n) = (estimates.clone(), x.column.len() as f64);
    let with_noise = Settings { clip: true, ..settings.clone() };
    let mut refine = |x: &Margin, y: &Margin, cells: usize| {
        let (found, _) = by_cells(&Joint::new(x, y), &with_noise)?;
        for ((best, coarse), Noisy { value, variance }) in
            estimates.iter_mut().zip(&coarse).zip(found)
        {
            let doubt = FINER_NOISE * variance + (cells as f64 / n).powi(2);
            best.rest.value = best
                .rest
                .value
                .max(coarse.rest.value + garrote((value - coarse.raw()).max(0.0), doubt));
        }
        Ok(estimates != coarse)
    };
    let mut gained = false;
    if let Some(x) = &x.finer {
        gained = refine(x, y, x.sizes.len())?;
    }
    if let Some(y) = &y.finer {
        gained = refine(x, y, y.sizes.len())?;
    }
    if let (Some(x), Some(y), true) = (&x.finer, &y.finer, gained) {
        refine(x, y, x.sizes.len() + y.sizes.len())?;
    }
    Ok(estimates)
}

/// The estimate on these margins alone.
fn arranged(x: &Margin, y: &Margin, settings: &Settings) -> Result<Vec<Estimate>> {
    if !x.column.has_ties() && !y.column.has_ties() {
        return continuous::estimate(Ranks::Pair(&partners(x.slots(), y.slots())), &[], settings);
    }
    let joint = Joint::new(x, y);
    let (wholes, inside) = by_cells(&joint, settings)?;
    let floor = joint.gaussian_floor().max(inside);
    let rho = gaussian::correlation(floor);
    let estimate =
        |(whole, order)| gaussian::above_floor(whole, floor, &[1.0 + rho, 1.0 - rho], order);
    Ok(wholes.into_iter().zip(&settings.orders).map(estimate).collect())
}

/// The value at each order, and the lower bound that the correlation gives where both are
/// continuous.
fn by_cells(joint: &Joint, settings: &Settings) -> Result<(Vec<Noisy>, f64)> {
    let Joint { margins: [x, y], atoms, lines, .. } = joint;
    let n = x.column.len() as f64;
    let core = core(joint, settings)?;
    let sizes = [x, y].map(|margin| Sizes::new(&margin.sizes));
    let shannon = Order::shannon();
    let (counts, expected) = Counts::shannon(&shannon, n as u32, &sizes[0], &sizes[1]);

    // Good and Turing (Good, 1953): the rows that are alone in their cells hold the share of the
    // law that is spread as the margins are. If dependence has made them fewer, each one's density
    // ratio is lower by as much. Where a margin is small, rows are alone in its likely cells too.
    let in_large =
        |side: usize| (sizes[side].rows_in_large() - joint.margins[side].pooled).max(0.0) / n;
    let sizes_of_cells = atoms.iter().map(|cell| cell.2).chain(joint.mixed().map(|cell| cell.2));
    let singles = sizes_of_cells.filter(|&size| size == 1).count() as f64;
    let sparseness =
        in_large(0).min(in_large(1)) * expected.singles / n * f64::from(heuristic!("good_turing"));
    let shrinkage = sparseness * singles / n * ((singles + 1.0) / (expected.singles + 1.0)).ln();

    // A cell's lines: one for each column that is continuous in it.
    let lines_of = |a: usize, b: usize| {
        [(a == 0).then_some((&lines[0], b)), (b == 0).then_some((&lines[1], a))]
            .into_iter()
            .flatten()
    };
    let value = |(at, order): (usize, &Order)| {
        checkpoint();
        let counts = counts.at(order);
        let mut mean = PowerMean::new(order.power());
        let logs = |margin: &Margin| -> Vec<f64> {
            margin.sizes.iter().map(|&size| counts.log_margin(size)).collect()
        };
        let (x_logs, y_logs, whole) = (logs(x), logs(y), counts.log_margin(n as u32));
        let log_volume =
            |a: usize, b: usize, count| x_logs[a] + y_logs[b] - whole - counts.log_cell(count);
        for &(a, b, count) in atoms {
            mean.add(log_volume(a as usize, b as usize, count), count.into());
        }
        for (a, b, count) in joint.mixed() {
            let inside = match &core {
                Some(core) if (a, b) == (0, 0) => -core[at].raw(),
                _ => lines_of(a, b).map(|(lines, cell)| lines.log_mean(cell, order)).sum(),
            };
            mean.add(log_volume(a, b, count) + inside, count.into());
        }
        let null = match order.is_shannon() {
            true => expected.log_volume,
            false => counts.expected(&sizes[0], &sizes[1]).log_volume,
        };
        null - mean.log() + shrinkage * order.alpha().min(1.0)
    };
    let values = settings.orders.iter().enumerate().map(value);

    let all_lines = joint.mixed().flat_map(|(a, b, _)| lines_of(a, b));
    let along: f64 = all_lines
        .map(|(lines, cell)| spacings::variance(lines.count(cell) as usize, lines.total))
        .sum();
    let core_share = f64::from(lines[0].count(0)) / n;
    // Cornish and Fisher: a skewed sum passes two deviations as often as a Gaussian one passes
    // two and half its skewness.
    let jump = expected.third.max(0.0) / expected.variance.max(1e-9);
    let counted = (expected.variance.sqrt() + jump / 4.0).powi(2);
    let noise = |(at, order): (usize, &Order)| {
        let core = core.as_ref().map_or(0.0, |core| core[at].rest.variance);
        // Near independence, information of order alpha is alpha times Shannon's.
        tuned!(LONG_TAIL) * (counted + along) * (order.alpha() / n).powi(2)
            + core * core_share.powi(2)
    };
    let wholes = values
        .zip(settings.orders.iter().enumerate().map(noise))
        .map(|(value, variance)| Noisy { value, variance });
    let has_gaps = x.column.gap().is_some() || y.column.gap().is_some();
    let inside =
        core.iter().flatten().filter(|_| has_gaps).map(|core| core.least).fold(0.0, f64::max);
    Ok((wholes.collect(), inside * core_share))
}

/// The estimate within the cell where both columns are continuous, its two lines included.
fn core(joint: &Joint, settings: &Settings) -> Result<Option<Vec<Estimate>>> {
    let lines = &joint.lines;
    let [x_ranks, y_ranks] = [lines[0].listed(0), lines[1].listed(0)];
    if x_ranks.len() < MIN_ROWS {
        return Ok(None);
    }
    let mut within = vec![0; lines[1].total as usize];
    y_ranks.iter().zip(0..).for_each(|(&rank, inner)| within[rank as usize] = inner);
    let partners: Vec<u32> =
        x_ranks.iter().map(|&rank| within[joint.partners[rank as usize] as usize]).collect();
    let is_even = matches!(settings.edges(x_ranks.len()), Edges::Neighbours(_));
    let tilt = |order: &Order| {
        if is_even && order.is_shannon() {
            return Tilt::Mean(lines.iter().map(|lines| lines.log_mean(0, order)).sum());
        }
        let y: Vec<f64> = spacings::log_volumes(y_ranks, lines[1].total, order).collect();
        let x = spacings::log_volumes(x_ranks, lines[0].total, order);
        Tilt::ByRow(
            x.zip(&partners).map(|(x, &partner)| (x + y[partner as usize]) as f32).collect(),
        )
    };
    let is_whole = !joint.margins.iter().any(|margin| margin.has_atoms());
    let tilts: Vec<Tilt> = settings.orders.iter().filter(|_| !is_whole).map(tilt).collect();
    let mut estimates = continuous::estimate(Ranks::Pair(&partners), &tilts, settings)?;
    let most = f64::from(lines[0].total.min(lines[1].total)).ln();
    estimates
        .iter_mut()
        .for_each(|each| each.rest.value = each.rest.value.min(most - each.gaussian.value));
    Ok(Some(estimates))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn a_coin_that_is_flipped_a_quarter_of_the_time_has_its_closed_form() {
        let coin =
            |of: fn(u64) -> u64| Column::new("", (0..8000).map(|row| of(row) % 2).collect(), false);
        let (x, y) = (coin(|row| row), coin(|row| row + u64::from(row % 8 < 2)));
        let truth = 2f64.ln() + 0.25 * 0.25f64.ln() + 0.75 * 0.75f64.ln();
        // The counts are exact, so only the allowance for chance, 1 / 2n, is left.
        assert!(
            (of_columns(&x, &y, None, &Settings::default()).unwrap()[0].raw() - truth).abs()
                < 1.0 / 8000.0
        );
    }

    #[test]
    fn shared_zeros_add_their_entropy_to_that_share_of_the_rest() {
        let factors = Factors::new(20_000, 3);
        for (cut, share) in [(0.0, 0.5f64), (1.281_55, 0.1)] {
            let [x, y] = [0.0, 1.0]
                .map(|own| factors.column(|f| f32::from(f[0] > cut) * (f[1] + own * f[2])));
            let truth =
                -share * share.ln() - (1.0 - share) * (1.0 - share).ln() + share * 2f64.ln() / 2.0;
            assert_near(
                of_columns(&x, &y, None, &Settings::default()).unwrap()[0].raw(),
                truth,
                0.85,
                20_000,
            );
        }
    }
}
