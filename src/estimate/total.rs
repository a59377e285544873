//! Total correlation (Watanabe, 1960): Σ H(column) - H(all), the information among several columns.
//!
//! One graph over all the columns is accurate while their dependence is Gaussian. It is biased for
//! discrete columns, and it underestimates a nonlinear link more with each column that is added. In
//! those cases Shannon's total is found by the chain rule, as the sum of what each column shares
//! with all before it. Other orders have no chain rule, so their graph estimates are corrected by
//! comparison with Shannon's.

use rayon::prelude::*;

use super::bounded::{Bounded, joint_entropy};
use super::order::discrete_entropy;
use super::scores::Scores;
use super::thinning::across_groups;
use super::value::Estimate;
use super::whole::on_one_graph;
use super::{GraphKind, Method, Order, Settings, cloud, pair};
use crate::data::{Column, Partition, Sample, distinct, select};
use crate::learn::Plan;
use crate::runtime::error::{Result, ensure};
use crate::runtime::random::some_rows;
use crate::runtime::tuning::tuned;
use crate::stats::power_mean::PowerMean;
use crate::stats::smooth_test::Expanded;

/// A total over this many columns is taken on any number of rows, as that of a pair is.
const FEW_COLUMNS: usize = 10;
/// A table of counts is well filled from this mean number of rows in an occupied cell.
const ROWS_A_CELL: usize = 20;
/// A link of the chain looks at so many earlier columns, those most related to its own, so that the
/// cost grows as the square of the columns. The Gaussian part still comes from all.
const NEAREST: usize = 16;
/// From so many columns, a link is read by regressions alone, at a small part of the cost.
const MANY: usize = 6;
/// Pairs are screened on this many rows.
const SCREENED_ROWS: usize = 4096;
/// Up to so many columns, the screen has eight functions of each, and then four.
const FINELY_SCREENED: usize = 256;
/// Every link is read if the graph exceeds the Gaussian part by so many standard deviations.
const DEVIATIONS: f64 = 3.0;

/// The total of the sample's x.
pub fn estimate(sample: &Sample, settings: &Settings) -> Result<Bounded> {
    let (n, orders) = (sample.rows(), &settings.orders);
    let mut columns = sample.x.clone();
    columns.retain(|column| !column.is_constant());
    columns.sort_by_key(|column| (column.key(), column.is_nominal()));
    let mut entropies: Vec<f64> = columns.chunks(1).map(joint_entropy).collect();
    entropies.sort_by(f64::total_cmp);
    entropies.pop();

    // A copy adds its entropy, and leaves the rest as it is.
    let mut copied = vec![0.0; orders.len()];
    if columns.len() > 2 {
        columns.dedup_by(|a, b| {
            let is_copy = a.is_copy_of(b) && (!a.has_ties() || settings.is_shannon());
            if is_copy {
                copied
                    .iter_mut()
                    .zip(orders)
                    .for_each(|(sum, o)| *sum += discrete_entropy(&a.counts(), -o.power()));
            }
            is_copy
        });
    }
    let dim = columns.len();
    ensure!(
        dim <= FEW_COLUMNS || dim + 2 <= n,
        "the total correlation of {dim} columns needs over {} complete rows, not {n}: with fewer, \
         any columns look dependent. Use pairwise, or fewer columns",
        dim + 1
    );
    let groups = sample.groups.as_ref();
    let estimates = match &columns[..] {
        [] | [_] => vec![Estimate::default(); orders.len()],
        [x, y] => pair::of_columns(x, y, groups, settings)?,
        _ => of_many(&columns, groups, settings)?,
    };
    Ok(Bounded {
        estimates: estimates
            .into_iter()
            .zip(copied)
            .map(|(own, copied)| own + Estimate::exact(copied))
            .collect(),
        ceiling: entropies.iter().fold(0.0, |sum, entropy| sum + entropy),
        most: entropies.len() as f64 * (n as f64).ln(),
    })
}

fn of_many(
    columns: &[Column],
    groups: Option<&Partition>,
    settings: &Settings,
) -> Result<Vec<Estimate>> {
    if settings.method != Method::Calibrated || settings.graph == GraphKind::Kmst {
        ensure!(
            groups.is_none(),
            "a total of three or more columns with groups= needs the default method, and another graph than 'kmst'"
        );
        return on_one_graph(columns, settings);
    }
    let (shannon, count) = (&settings.shannon(), settings.orders.len());
    let mut with_shannon = Settings { clip: true, ..settings.clone() };
    if !settings.is_shannon() {
        with_shannon.orders.push(Order::shannon());
    }
    let mut columns = columns.to_vec();
    // Continuous columns first, and then those with the fewest levels, whose cells fill best.
    columns.sort_by_cached_key(|c| (c.atoms().is_some(), c.levels(), c.key()));
    let continuous =
        if groups.is_some() { 0 } else { columns.partition_point(|c| c.atoms().is_none()) };

    if continuous == columns.len() {
        let mut whole = on_one_graph(&columns, &with_shannon)?;
        let own = whole[whole.len() - 1];
        let total = own.or_higher(chain(&columns, continuous, own, groups, shannon));
        whole.truncate(count);
        let placed = |estimate: Estimate| match own.raw() {
            _ if total == own => estimate,
            ..=0.0 => total,
            raw => total * (estimate.raw() / raw).clamp(0.0, 2.0),
        };
        return Ok(whole.into_iter().map(placed).collect());
    }
    let first = if continuous > 1 {
        on_one_graph(&columns[..continuous], shannon)?[0]
    } else {
        Estimate::default()
    };
    let total = chain(&columns, continuous, first, groups, shannon);
    if settings.is_shannon() {
        return Ok(vec![total; count]);
    }
    let whole = |columns: &[Column]| {
        by_counts(columns, &with_shannon.orders)
            .map_or_else(|| on_one_graph(columns, &with_shannon), Ok)
    };
    let whole = match groups {
        Some(groups) if groups.len() > 1 => across_groups(
            groups,
            &|_, rows| whole(&select(&columns, rows)),
            32 * columns.len(),
            settings.seed,
        )?,
        _ => whole(&columns)?,
    };
    let values: Vec<f64> = whole.iter().map(|estimate| estimate.read(settings.clip)).collect();
    let (total, own) = (total.read(settings.clip), values[count]);
    // Where noise was shrunk away, so is what it adds at other orders.
    let share = if settings.clip && total < own { total / own } else { 1.0 };
    Ok(values[..count].iter().map(|value| Estimate::exact(total + share * (value - own))).collect())
}

/// The chain rule. The first so many columns are `continuous`, and one graph over them reads
/// `first`.
fn chain(
    columns: &[Column],
    continuous: usize,
    first: Estimate,
    groups: Option<&Partition>,
    settings: &Settings,
) -> Estimate {
    let rows = some_rows(columns[0].len(), SCREENED_ROWS, settings.seed);
    let screen =
        Expanded::all(&select(columns, &rows), 1 + usize::from(columns.len() <= FINELY_SCREENED));
    let is_bent = first.rest.exceeds(tuned!(DEVIATIONS));
    let link = |at: usize| {
        let tests = screen[..at].iter().map(|other| other.test(&screen[at])).collect::<Vec<_>>();
        let mut earlier = Vec::from_iter(0..at);
        // Among measurements, those whose link is a Gaussian's have been counted.
        if at < continuous {
            let is_curved = |&other: &usize| tests[other].is_curved(columns.len().pow(2));
            let curved = Vec::from_iter((0..at).filter(is_curved));
            match curved.len() {
                0 if !is_bent => return None,
                1.. if !is_bent || at >= MANY => earlier = curved,
                _ => (),
            }
        }
        earlier.sort_by(|&a, &b| tests[b].total.total_cmp(&tests[a].total));
        let nearest: Vec<Column> =
            earlier.iter().take(NEAREST).map(|&other| columns[other].clone()).collect();
        let link = shared(&nearest, &columns[at], groups, settings);
        if at >= continuous {
            return Some(link);
        }
        let beyond = link.clipped() - cloud::gaussian_part(&nearest, &columns[at]);
        Some(Estimate::noisy(beyond.max(0.0), link.variance()))
    };
    let links: Vec<_> =
        (1..columns.len()).into_par_iter().with_max_len(1).panic_fuse().map(link).collect();
    let (curves, others) = links.split_at(continuous.saturating_sub(1));
    let curves: Estimate = curves.iter().flatten().copied().sum();
    first.or_higher(Estimate::exact(first.gaussian.value) + curves)
        + others.iter().flatten().copied().sum()
}

/// I(x; y), on the ranks.
fn shared(x: &[Column], y: &Column, groups: Option<&Partition>, settings: &Settings) -> Estimate {
    let x = Vec::from_iter(distinct(x, &[]).iter().map(Column::without_values));
    if let [x] = &x[..] {
        let estimates = pair::of_columns(x, y, groups, settings);
        return estimates.expect("only a k-MST fails, and it has no chain")[0];
    }
    let plan = if x.len() < MANY { Plan::default() } else { Plan::smooth() };
    let sample = Sample { groups: groups.cloned(), ..Sample::new(&x, &[y.without_values()], &[]) };
    Scores::of_set(&sample, &plan, settings).estimate()
}

/// The plug-in total at each order, if the table of counts is well filled.
fn by_counts(columns: &[Column], orders: &[Order]) -> Option<Vec<Estimate>> {
    let joint = Column::joint(columns);
    let n = joint.len();
    if joint.levels() * tuned!(ROWS_A_CELL) > n {
        return None;
    }
    let mut log_volumes = vec![0.0; n];
    for (column, sign) in columns.iter().map(|column| (column, 1.0)).chain([(&joint, -1.0)]) {
        let log_share = |&count: &u32| sign * (f64::from(count) / n as f64).ln();
        let logs: Vec<f64> = column.counts().iter().map(log_share).collect();
        log_volumes.iter_mut().zip(column.codes()).for_each(|(v, &code)| *v += logs[code as usize]);
    }
    let value = |order: &Order| -PowerMean::of(order.power(), log_volumes.iter().copied()).log();
    Some(orders.iter().map(value).map(Estimate::exact).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn gaussian_columns_have_minus_half_the_log_determinant() {
        let factors = Factors::new(3000, 4);
        let columns = [1, 2, 3].map(|own| factors.column(|f| f[0] + f[own]));
        let found = estimate(&Sample::new(&columns, &[], &[]), &Settings::default()).unwrap();
        // Correlations of a half give the eigenvalues 2, a half and a half.
        assert_near(found.estimates[0].clipped(), 2f64.ln() / 2.0, 0.87, 3000);
    }

    #[test]
    fn two_coins_and_their_exclusive_or_have_one_bit_at_every_order() {
        let coin =
            |of: fn(u64) -> u64| Column::new("", (0..400).map(|row| of(row) % 2).collect(), false);
        let coins = [coin(|row| row), coin(|row| row / 2), coin(|row| row + row / 2)];
        for found in by_counts(&coins, &[0.5, 1.0, 2.0].map(Order::new)).unwrap() {
            assert!((found.raw() - 2f64.ln()).abs() < 1e-12);
        }
    }
}
