//! Information between sets of columns, as the highest of some data-processing lower bounds.
//!
//! No function of x says more about y than x does. So each bound measures a function of the set:
//! its best [`members`], its cells, its [`whitened`] normal scores, their [`spread`], or what the
//! learner makes of it on other rows ([`learned`]). [`ksg`] serves classes and clusters that lie
//! apart.

mod ksg;
mod members;
mod profile;
mod spread;
mod whitened;

pub use whitened::gaussian_part;

use super::scores::Scores;
use super::thinning::across_groups;
use super::value::Estimate;
use super::{GraphKind, Settings, pair};
use crate::data::{Column, Partition, Sample, distinct, select};
use crate::learn::{EVIDENCE, Feature, Folds, Plan, contrast};
use crate::runtime::error::{Result, ensure};
use crate::runtime::tuning::{heuristic, tuned};

/// Up to this many continuous columns, a graph sees any dependence that the model could.
const SEEN_WHOLE: usize = 6;
/// So many columns of the narrower set at most are predicted one by one.
const MAX_LINKS: usize = 4;
/// A column counts by itself if it shares fewer nats with those before it.
const NEARLY_INDEPENDENT: f64 = 0.05;
/// From so many nats, the parts of a dependence may lie apart.
const KSG_FROM: f64 = 0.2;

/// How the rows belong together, and Shannon's settings, with noise.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    pub groups: Option<&'a Partition>,
    pub settings: &'a Settings,
}

impl Context<'_> {
    /// I(x; y) for two complete columns.
    pub fn pair(&self, x: &Column, y: &Column) -> Estimate {
        let estimates = pair::of_columns(x, y, self.groups, self.settings);
        estimates.expect("only a k-MST fails, and it was refused")[0]
    }

    /// An estimator for independent rows, on these rows.
    fn thinned(
        &self,
        x: &[Column],
        y: &[Column],
        estimate: impl Fn(&[Column], &[Column]) -> Estimate + Sync,
    ) -> Estimate {
        let Some(groups) = self.groups.filter(|groups| groups.len() > 1) else {
            return estimate(x, y);
        };
        let read =
            |x_rows: &[u32], rows: &[u32]| Ok(vec![estimate(&select(x, x_rows), &select(y, rows))]);
        across_groups(groups, &read, 32 * (x.len() + y.len()), self.settings.seed)
            .expect("no reading fails")[0]
    }
}

/// Refuses a graph that cannot measure the model's summaries.
pub fn check(settings: &Settings) -> Result<()> {
    ensure!(
        settings.graph != GraphKind::Kmst,
        "graph='kmst' cannot serve sets of columns or given=: use 'knn', 'mst' or 'tsp'"
    );
    Ok(())
}

/// I(x; y) for complete sets without constants or copies, of which y is no wider than x.
pub fn estimate(x: &[Column], y: &[Column], context: Context) -> Estimate {
    match (x, y) {
        ([x], [y]) => context.pair(x, y),
        (_, [y]) => against_one(x, y, Plan::default(), context),
        _ => between(x, y, context),
    }
}

/// [`estimate`] for one of the many links of a chain, with less effort where the set is wide.
pub fn link(x: &[Column], y: &Column, context: Context) -> Estimate {
    match &distinct(x, &[])[..] {
        [x] => context.pair(x, y),
        x if x.len() < tuned!(SEEN_WHOLE) => against_one(x, y, Plan::default(), context),
        x => against_one(x, y, Plan::smooth(), context),
    }
}

fn against_one(x: &[Column], y: &Column, plan: Plan, context: Context) -> Estimate {
    let x = Vec::from_iter(x.iter().map(Column::without_values));
    let sample =
        Sample { groups: context.groups.cloned(), ..Sample::new(&x, &[y.without_values()], &[]) };
    Scores::of_set(&sample, &plan, context.settings).estimate()
}

fn between(x: &[Column], y: &[Column], context: Context) -> Estimate {
    let cloud = whitened::Cloud::of(x, y, context.settings.seed);
    let whole = || match context.groups {
        Some(_) => {
            (context.thinned(x, y, |x, y| whitened::estimate(x, y, context.settings)), false)
        }
        None => cloud.as_ref().map(|cloud| cloud.read(context.settings)).unwrap_or_default(),
    };
    let ((whole, is_gaussian), (member, ranked)) =
        rayon::join(whole, || members::best(x, y, context));
    let best = [Some(whole), counted(x, y, context), Some(member)]
        .into_iter()
        .flatten()
        .reduce(Estimate::or_higher)
        .unwrap_or_default();
    let is_smooth =
        x.len() + y.len() <= tuned!(SEEN_WHOLE) && x.iter().chain(y).all(|c| c.atoms().is_none());
    if is_smooth && best == whole && is_gaussian {
        return best;
    }
    let narrower = cloud.into_iter().flat_map(|cloud| {
        let of_variates =
            |x: &[Column], y: &[Column]| whitened::of_variates(x, y, context.settings);
        let has_few = cloud.variates().is_some() && heuristic!("variates");
        let spread = heuristic!("radii").then(|| spread::estimate(cloud.sides(), context));
        [has_few.then(|| context.thinned(x, y, of_variates)), spread.flatten()]
    });
    let best = narrower.flatten().fold(best, Estimate::or_higher);
    let order: Vec<Column> = ranked.iter().take(MAX_LINKS).map(|&at| y[at].clone()).collect();
    // The other bounds see a few columns, or level off towards ln n.
    let has_room = best.clipped() < (x[0].len() as f64).ln() / 2.0;
    if !has_room && y.len() > MAX_LINKS {
        return best;
    }
    let (apart, critic) =
        rayon::join(|| one_by_one(x, &order, context), || by_critic(x, y, context));
    with_ksg(best.or_higher(apart).or_higher(critic), x, y, context)
}

fn by_critic(x: &[Column], y: &[Column], context: Context) -> Estimate {
    let (n, features) = (x[0].len(), [x, y].map(Feature::of_columns));
    let folds = Folds::new(n, context.groups, None, context.settings.seed);
    let bound = contrast(&folds, features.each_ref().map(Vec::as_slice));
    Estimate::noisy(bound.max(0.0), (EVIDENCE / n as f64).powi(2))
}

/// I(x; y) is at least the sum of what x says of each of y's columns, less what they say of each
/// other. That is itself read low, so a column counts only where it is small.
fn one_by_one(x: &[Column], y: &[Column], context: Context) -> Estimate {
    let (mut taken, mut sum) = (Vec::new(), Estimate::default());
    for column in y.iter().filter(|_| heuristic!("one_by_one")) {
        if let Some(known) = overlap(&taken, column, context) {
            let own = estimate(x, std::slice::from_ref(column), context);
            if own.clipped() <= known {
                break;
            }
            sum = sum + own + Estimate::exact(-known);
            taken.push(column.clone());
        }
    }
    Estimate { least: 0.0, ..sum }
}

/// What the columns that are `taken` say of another, unless it is too much for both to count.
fn overlap(taken: &[Column], column: &Column, context: Context) -> Option<f64> {
    let known = if taken.is_empty() { 0.0 } else { link(taken, column, context).clipped() };
    (known < tuned!(NEARLY_INDEPENDENT)).then_some(known)
}

/// The estimate from each side's distinct rows as labels, if nearly all rows have company.
fn counted(x: &[Column], y: &[Column], context: Context) -> Option<Estimate> {
    let as_one = |set: &[Column]| match set {
        [single] => Some(single.clone()),
        _ => set
            .iter()
            .all(Column::has_ties)
            .then(|| Column::joint(set))
            .filter(|cells| 4 * cells.levels() <= cells.len())
            .map(|cells| cells.as_labels()),
    };
    heuristic!("cells").then_some(context.pair(&as_one(x)?, &as_one(y)?))
}

/// `best`, or more if the dependence is strong enough that its parts may lie apart.
fn with_ksg(best: Estimate, x: &[Column], y: &[Column], context: Context) -> Estimate {
    if x.is_empty() || best.clipped() < tuned!(KSG_FROM) || !heuristic!("ksg") {
        return best;
    }
    best.or_higher(context.thinned(x, y, |x, y| ksg::estimate(x, y, context.settings.seed)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::{Factors, assert_near};

    #[test]
    fn two_channels_side_by_side_add_up() {
        let factors = Factors::new(2000, 4);
        let y = [0, 1].map(|at| factors.column(|f| f[at] + f[at + 2]));
        let context = Context { groups: None, settings: &Settings::default() };
        assert_near(estimate(&factors.columns()[..2], &y, context).clipped(), 2f64.ln(), 1.0, 2000);
    }

    #[test]
    fn the_parity_of_three_coins_is_counted() {
        let coin = |of: &dyn Fn(u64) -> u64| {
            Column::new("", (0..800).map(|row| of(row) % 2).collect(), false)
        };
        let (x, y) = (
            [0, 1, 2].map(|bit| coin(&|row| row >> bit)),
            [coin(&|row| (row % 8).count_ones().into())],
        );
        let context = Context { groups: None, settings: &Settings::default() };
        // Chance would show 7 / 2n.
        assert!((counted(&x, &y, context).unwrap().raw() - 2f64.ln()).abs() < 7.0 / 800.0);
    }
}
