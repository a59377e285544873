//! The default estimator of differential entropy.
//!
//! Shannon's entropy is the sum of the columns' own entropies, from Vasicek's (1976) spacings,
//! minus their total correlation. The axes are first turned to make that correlation small, since
//! it is the harder part to estimate.
//!
//! A Rényi entropy is Shannon's plus an excess: the log of the ratio between a power mean of the
//! neighbourhoods' volumes and their geometric mean. A finite sample understates the excess in thin
//! tails, and overstates it at a boundary. So it is calibrated linearly between two laws for which
//! it is known: the uniform, where it is 0, and the Gaussian. That is accurate in one dimension and
//! rough in many, so each column gives its own excess, and the graph adds only the difference
//! between the sample and its shuffled columns.

use nalgebra::DMatrix;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::measured::{bulk, bulk_spectrum};
use super::sources;
use crate::data::{Column, NormalScores, Points, Sample, tie_broken};
use crate::estimate::functional::{Cloud, Offsets, log_volumes};
use crate::estimate::null::{self, Family, Key};
use crate::estimate::spacings::windows;
use crate::estimate::value::garrote;
use crate::estimate::{Order, Settings, total};
use crate::runtime::error::{Result, ensure};
use crate::runtime::random::{Stream, some_rows};
use crate::runtime::sort::sort_by;
use crate::runtime::task::checkpoint;
use crate::runtime::tuning::{heuristic, tuned};
use crate::stats::power_mean::PowerMean;
use crate::stats::whiten::{Spectrum, stretch, transform};

/// The axes are chosen on so many rows.
const SEARCHED_ROWS: usize = 1 << 13;
/// The two shapes are taken to lie at least this share of their true distance apart.
const LEAST_SCALE: f64 = 0.2;
/// The cloud's own excess must stand out from so many of its variances.
const JOINT_NOISE: f64 = 2.0;

/// The entropy at each order of standard points, whose columns have these names.
pub fn entropy(points: &Points, names: &[String], settings: &Settings) -> Result<Vec<f64>> {
    let (n, dim) = (points.len(), points.dim());
    ensure!(
        n > dim + 1,
        "the entropy of {dim} columns needs over {} complete rows, not {n}",
        dim + 1
    );
    let spectrum = bulk_spectrum(points);
    let variances = || spectrum.variances.iter().copied();
    let thinness = (variances().fold(f64::MAX, f64::min) / variances().fold(0.0, f64::max)).sqrt();
    ensure!(
        thinness > 1e-7,
        "a column is a linear function of the others, so the data have no density: leave it out"
    );
    let (white, log_growth) = spectrum.rescale(points, |variance| variance.sqrt().recip());

    let shannon = match better_axes(points, &spectrum, settings.seed) {
        Some(turn) => shannon(&transform(&white, &turn), names, settings)? - log_growth,
        None => shannon(points, names, settings)?,
    };
    if settings.is_shannon() {
        return Ok(vec![shannon; settings.orders.len()]);
    }
    let column = |axis: usize| {
        let mut values: Vec<f64> = points.rows().map(|point| point[axis]).collect();
        sort_by(&mut values, &f64::total_cmp);
        Points::new(values, 1)
    };
    let columns: Vec<Points> = (0..dim).into_par_iter().map(column).collect();
    let mut entropies = vec![shannon; settings.orders.len()];
    let mut add =
        |excesses: Vec<f64>| entropies.iter_mut().zip(excesses).for_each(|(h, e)| *h += e);
    for column in &columns {
        add(excesses(column, settings)?);
    }
    if dim > 1 {
        add(joint_excesses(&white, &columns, settings)?);
    }
    Ok(entropies)
}

/// The rotation of the whitened cloud onto its independent components, if those leave less to the
/// graph than the columns do. Ranks cannot see a cloud that is only a few of their steps thick, nor
/// a graph the walls of a turned box.
fn better_axes(points: &Points, spectrum: &Spectrum, seed: u64) -> Option<DMatrix<f64>> {
    if points.dim() == 1 || !heuristic!("sources") {
        return None;
    }
    let sample = points.select(&some_rows(points.len(), SEARCHED_ROWS, seed));
    let (n, dim) = (sample.len(), sample.dim());
    // The entropy with a Gaussian copula, which is too high by what the graph has to find.
    let bound = |points: &Points| {
        let values = |axis: usize| points.rows().map(move |point| point[axis]);
        let own = |axis| by_spacings(values(axis).collect(), &[Order::shannon()])[0];
        let columns = Vec::from_iter((0..dim).map(|axis| Column::from_numbers("", values(axis))));
        let scores = NormalScores::new(n).points(&tie_broken(&columns, seed));
        (0..dim).map(own).sum::<f64>() - Spectrum::of(&scores).log_growth(|v| stretch(v, n, dim))
    };
    let whiten = |points: &Points| spectrum.rescale(points, |variance| variance.sqrt().recip());
    let (turn, (white, log_growth)) =
        (sources::rotation(&whiten(&bulk(&sample)).0), whiten(&sample));
    // Each column's entropy varies by about 1 / sqrt(n).
    let gain = bound(&sample) - bound(&transform(&white, &turn)) + log_growth;
    (gain > dim as f64 / (n as f64).sqrt()).then_some(turn)
}

/// The excesses of the cloud, less those of its `columns` paired at random, beyond noise.
fn joint_excesses(white: &Points, columns: &[Points], settings: &Settings) -> Result<Vec<f64>> {
    let (n, dim) = (white.len(), white.dim());
    let own = excesses(white, settings)?;
    let apart = null::simulate(n, null::samples(n, dim).max(2), &|rng| {
        let shuffle = |column: &Points| {
            let mut values = column.coordinates().to_vec();
            values.shuffle(rng);
            values
        };
        let shuffled: Vec<Vec<f64>> = columns.iter().map(shuffle).collect();
        let points = Points::from_fn(n, dim, |row, axis| shuffled[axis][row]);
        let whiten = |variance: f64| variance.max(f64::MIN_POSITIVE).sqrt().recip();
        excesses(&bulk_spectrum(&points).rescale(&points, whiten).0, settings)
    })?;
    let beyond =
        |at: usize| garrote(own[at] - apart.means[at], tuned!(JOINT_NOISE) * apart.variances[at]);
    Ok((0..own.len()).map(beyond).collect())
}

fn shannon(points: &Points, names: &[String], settings: &Settings) -> Result<f64> {
    let values = |axis: usize| points.rows().map(move |point| point[axis]);
    let shannon = Settings { orders: vec![Order::shannon()], clip: false, ..settings.clone() };
    let own = |axis| by_spacings(values(axis).collect(), &shannon.orders)[0];
    let own: Vec<f64> = (0..points.dim()).into_par_iter().map(own).collect();
    if let [alone] = own[..] {
        return Ok(alone);
    }
    let column = |(axis, name): (usize, &String)| Column::from_numbers(name, values(axis));
    let columns: Vec<Column> = names.par_iter().enumerate().map(column).collect();
    super::refuse_functions(&columns)?;
    Ok(own.iter().sum::<f64>()
        - total::estimate(&Sample::new(&columns, &[], &[]), &shannon)?.estimates[0].raw())
}

/// For each order, its entropy minus Shannon's.
fn excesses(white: &Points, settings: &Settings) -> Result<Vec<f64>> {
    let (n, dim) = (white.len(), white.dim());
    let edges = settings.edges(n);
    let orders = [&settings.orders[..], &[Order::shannon()]].concat();
    let measure = |cloud: Cloud| -> Result<Vec<f64>> {
        let volumes = match cloud {
            Cloud::Measured(line) | Cloud::Ranked(line) if dim == 1 => {
                by_spacings(line.coordinates().to_vec(), &orders)
            }
            _ => log_volumes(cloud, &edges, &orders, Offsets::default())?,
        };
        Ok(volumes.iter().map(|volume| volume - volumes[orders.len() - 1]).collect())
    };
    let reference = |family, draw: fn(usize, usize, &mut Stream) -> Points| {
        let key = Key::new(family, n, dim, &edges, &orders);
        null::cached(key, |rng| measure(Cloud::Ranked(&draw(n, dim, rng)))).map(|null| null.means)
    };
    let flat = reference(Family::FlatShape, null::uniform_points)?;
    let bell = reference(Family::BellShape, null::normal_points)?;
    let own = measure(Cloud::Measured(white))?;
    let excess = |(at, order): (usize, &Order)| {
        if order.is_shannon() {
            return 0.0;
        }
        let known = dim as f64 / 2.0 * (-order.alpha().ln() / order.power() - 1.0);
        // Where the two shapes look much alike, a steeper scale would only magnify noise.
        let reading =
            (own[at] - flat[at]) / ((bell[at] - flat[at]) / known).max(tuned!(LEAST_SCALE));
        // Past the Gaussian, the walls that flatten the scale have no part.
        let is_past = dim > 1 && reading / known > 1.0 && (own[at] - bell[at]) / known > 0.0;
        if is_past { known + own[at] - bell[at] } else { reading }
    };
    Ok(settings.orders.iter().enumerate().map(excess).collect())
}

/// The entropy of one column at each order, from the width of a window around each value.
fn by_spacings(mut values: Vec<f64>, orders: &[Order]) -> Vec<f64> {
    sort_by(&mut values, &f64::total_cmp);
    let entropy = |order: &Order| {
        checkpoint();
        let volume = |window: Option<(usize, usize)>| {
            let (low, high) = window.unwrap_or((0, values.len() - 1));
            (values[high] - values[low]).max(f64::MIN_POSITIVE).ln() - order.log_count(high - low)
        };
        let volumes = windows(values.len(), order).map(volume);
        PowerMean::of(order.power(), volumes).log() + order.log_count(values.len() + 1)
    };
    orders.iter().map(entropy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};
    use std::f64::consts::TAU;

    #[test]
    fn a_gaussian_has_its_closed_form_at_each_order() {
        let settings =
            Settings { orders: [0.7, 1.0, 2.0].map(Order::new).into(), ..Settings::default() };
        let found =
            entropy(&Factors::new(4000, 2).points(), &["a".into(), "b".into()], &settings).unwrap();
        for (found, shape) in found.into_iter().zip([0.7f64.ln() / -0.3, 1.0, 2f64.ln()]) {
            assert_near(found, TAU.ln() + shape, 1.2, 4000);
        }
    }
}
