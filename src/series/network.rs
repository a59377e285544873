//! The links among series, lagged or within a step, by the grow-shrink method (Margaritis and
//! Thrun, 1999) on a non-uniform embedding, with the [`Clock`] held fixed.
//!
//! A search finds each series' Markov blanket among the past and present values of all. That also
//! holds the other causes of its effects within the step. They are known by being independent of
//! it once such an effect is let go, and they show which way that link points.

use std::collections::BTreeSet;

use super::clock::Clock;
use super::family::{Family, Target};
use super::timeline::{Past, Timeline};
use super::with_gaps;
use crate::data::{Column, Question};
use crate::estimate::Settings;
use crate::runtime::error::{Error, Limit, Result};
use crate::runtime::task;
use crate::stats::tail::best_of;

/// A direction is settled by evidence that is a hundred times as strong as for the other.
const SETTLED: f64 = 4.6;

/// A series, and a lag.
pub type Node = (usize, usize);

#[derive(Debug, Clone)]
#[cfg_attr(feature = "python", derive(pyo3::IntoPyObject))]
pub struct Link {
    pub source: usize,
    pub target: usize,
    pub lag: usize,
    /// In nats, given the target's other links.
    pub info: f64,
    /// For the whole table.
    pub pvalue: f64,
    pub directed: bool,
}

pub struct Network<'a> {
    series: Vec<Column>,
    clocks: Vec<Clock<'a>>,
    /// The least and the greatest.
    lags: [usize; 2],
    /// The chance of any false link.
    level: f64,
    seed: u64,
}

/// What the tests on one target have shown.
#[derive(Default)]
struct Evidence {
    /// Each member of its blanket: its gain, its surprise, and the least that any condition leaves.
    members: Vec<(Node, f64, [f64; 2])>,
    /// For a neighbour within the step and one of that one's own: the surprise that holding the
    /// first adds to the second. It is positive at a collider, and negative on a chain.
    triples: Vec<(usize, Node, f64)>,
}

impl<'a> Network<'a> {
    /// Among the series in x.
    pub fn new(
        table: &Question,
        timeline: &'a Timeline,
        (lags, level): ([usize; 2], f64),
        settings: &Settings,
    ) -> Result<Self> {
        timeline.check_reach("max_lag", lags[1])?;
        Limit::SET_COLUMNS.check(table.x.len() * lags[1])?;
        table.check(settings.nan_policy)?;
        let [series] = with_gaps([table.x], settings.nan_policy).ok_or_else(|| {
            Error::Invalid("table has missing values, which a network cannot propagate".into())
        })?;
        let clocks = Clock::of_each(&series, timeline);
        Ok(Self { series, clocks, lags, level, seed: settings.seed })
    }

    /// For each of these targets, a few values that include its blanket.
    pub fn suspects(&self, targets: &[usize]) -> Vec<Vec<Node>> {
        task::map(targets, |&at| self.grow(at))
    }

    fn target(&self, at: usize) -> Target<'_> {
        Target { series: &self.series[at], clock: &self.clocks[at], seed: self.seed }
    }

    fn grow(&self, at: usize) -> Vec<Node> {
        let (lags, width) = (self.lags[0].min(1)..=self.lags[1], self.series.len());
        let all = (0..width).flat_map(|source| lags.clone().map(move |lag| (source, lag)));
        let nodes = Vec::from_iter(all.filter(|&node| node != (at, 0)));
        // The search is lenient, since only the tests that follow it have to hold the level.
        let level = (2.0 * self.level * nodes.len() as f64 / self.tries(0)).min(0.5);
        let found = self.target(at).search(&self.pasts(&nodes), level);
        task::advance(1);
        found.into_iter().map(|place| nodes[place]).chain([(at, 1)]).collect()
    }

    /// The links. The [`Self::suspects`] of all the series may have been `found` already.
    pub fn links(&self, found: Option<Vec<Vec<Node>>>) -> Vec<Link> {
        let width = self.series.len();
        task::expect(width * (1 + usize::from(found.is_none())));
        let suspects = found.unwrap_or_else(|| self.suspects(&Vec::from_iter(0..width)));
        let mut blankets =
            Vec::from_iter(suspects.iter().map(|own| BTreeSet::from_iter(own.clone())));
        for (at, own) in suspects.iter().enumerate() {
            own.iter()
                .filter(|node| node.1 == 0)
                .for_each(|node| _ = blankets[node.0].insert((at, 0)));
        }
        let found = task::each(width, |at| self.shrink(at, &blankets));
        let mut links = self.skeleton(&found);
        orient(&mut links, &found);
        let measured = task::each(width, |at| self.measure(at, &links, &found[at]));
        let is_listed = |link: &Link| link.directed || link.source < link.target;
        measured
            .concat()
            .into_iter()
            .filter(|link| link.lag >= self.lags[0] && is_listed(link))
            .collect()
    }

    /// The links of this lag that are possible, over their share of the level. Those within the step
    /// have half of it, if they are sought.
    fn tries(&self, lag: usize) -> f64 {
        let width = self.series.len() as f64;
        let lagged = width * width * self.lags[1] as f64;
        match (self.lags[0], lag) {
            (0, 0) => width * (width - 1.0).max(1.0),
            (0, _) => 2.0 * lagged,
            _ => lagged,
        }
    }

    fn pasts(&self, nodes: &[Node]) -> Vec<Past<'_>> {
        nodes.iter().map(|&(source, lag)| (&self.series[source], lag)).collect()
    }

    /// Drops the suspects that the others make needless, the weakest first. Then lets go of each
    /// neighbour within the step, to see what that changes.
    fn shrink(&self, at: usize, blankets: &[BTreeSet<Node>]) -> Evidence {
        let mut nodes = Vec::from_iter(blankets[at].iter().copied());
        let mut held = Vec::from_iter(0..nodes.len());
        let around = nodes.iter().filter(|node| node.1 == 0).flat_map(|node| &blankets[node.0]);
        let around =
            BTreeSet::from_iter(around.filter(|&&n| n != (at, 0) && !blankets[at].contains(&n)));
        nodes.extend(around);
        let Some(family) = self.target(at).family(&self.pasts(&nodes), held.len()) else {
            return Evidence::default();
        };
        let fails = |surprise: f64| best_of(self.tries(0), surprise) > self.level;
        let tests = loop {
            let tests = task::map(&held, |&own| alone(&family, &held, &[own]));
            let mut weak = Vec::from_iter(tests.iter().map(|test| test.1).zip(held.clone()));
            weak.retain(|own| fails(own.0));
            weak.sort_by(|a, b| a.0.total_cmp(&b.0));
            if weak.is_empty() {
                break tests;
            }
            for (turn, (_, own)) in weak.into_iter().enumerate() {
                if turn == 0 || fails(alone(&family, &held, &[own]).1) {
                    held = except(&held, &[own]);
                }
            }
        };
        let (whole, mut evidence) = (family.given(&held, &[]).0, Evidence::default());
        let is_beside = |own: usize, other: usize| {
            nodes[other].1 == 0 && blankets[nodes[other].0].contains(&nodes[own])
        };
        for (&own, &(nats, surprise)) in held.iter().zip(&tests) {
            let common =
                Vec::from_iter(held.iter().copied().filter(|&other| is_beside(own, other)));
            let mut least = surprise;
            for &other in &common {
                let without = alone(&family, &held, &[own, other]).1;
                evidence.triples.push((nodes[other].0, nodes[own], surprise - without));
                least = least.min(without);
            }
            if common.len() > 1 {
                least = least.min(alone(&family, &held, &[&[own], &common[..]].concat()).1);
            }
            evidence.members.push((nodes[own], whole - nats, [surprise, least]));
        }
        let outside = |own: &usize| !held.contains(own);
        let outside = Vec::from_iter(
            (0..nodes.len())
                .filter(outside)
                .filter(|&own| held.iter().any(|&other| is_beside(own, other))),
        );
        let with = family.given(&held, &outside).1;
        for &other in held.iter().filter(|&&other| nodes[other].1 == 0) {
            let pairs = outside.iter().copied().zip(&with).filter(|pair| is_beside(pair.0, other));
            let (tested, with): (Vec<usize>, Vec<f64>) = pairs.unzip();
            let without = family.given(&except(&held, &[other]), &tested).1;
            let triple = |at: usize| (nodes[other].0, nodes[tested[at]], with[at] - without[at]);
            evidence.triples.extend((0..tested.len()).map(triple));
        }
        task::advance(1);
        evidence
    }

    /// The links that no condition has ended. One within the step is there both ways.
    fn skeleton(&self, found: &[Evidence]) -> Vec<Link> {
        let seen = |target: usize, node: Node| {
            found[target].members.iter().find(|member| member.0 == node).map(|member| member.2)
        };
        let mut links = Vec::new();
        for (target, own) in found.iter().enumerate() {
            for &((source, lag), info, [_, least]) in &own.members {
                let back = seen(source, (target, 0)).filter(|_| lag == 0);
                let surprise = back.map_or(least, |back| least.min(back[1]));
                let pvalue = best_of(self.tries(lag), surprise);
                let link = Link { source, target, lag, info, pvalue, directed: lag > 0 };
                if lag == 0 && back.is_none() {
                    links.push(Link { source: target, target: source, ..link });
                }
                links.push(link);
            }
        }
        links.retain(|link| link.pvalue <= self.level);
        links
    }

    /// The links into a target, each with what it adds to the others.
    fn measure(&self, at: usize, links: &[Link], found: &Evidence) -> Vec<Link> {
        let mut own = Vec::from_iter(links.iter().filter(|link| link.target == at).cloned());
        let nodes = Vec::from_iter(own.iter().map(|link| (link.source, link.lag)));
        if !nodes.iter().eq(found.members.iter().map(|member| &member.0))
            && let Some(family) = self.target(at).family(&self.pasts(&nodes), nodes.len())
        {
            let all = Vec::from_iter(0..nodes.len());
            let whole = family.given(&all, &[]).0;
            let gains = task::map(&all, |&at| whole - family.given(&except(&all, &[at]), &[]).0);
            own.iter_mut().zip(gains).for_each(|(link, gain)| link.info = gain);
        }
        own.into_iter().map(|link| Link { info: link.info.max(0.0), ..link }).collect()
    }
}

fn except(all: &[usize], others: &[usize]) -> Vec<usize> {
    all.iter().copied().filter(|at| !others.contains(at)).collect()
}

/// With all that are `held` but these: the model's nats, and the surprise of the first of them.
fn alone(family: &Family, held: &[usize], freed: &[usize]) -> (f64, f64) {
    let (nats, surprises) = family.given(&except(held, freed), &freed[..1]);
    (nats, surprises[0])
}

/// Directs the links within the step by colliders, and then by the first two rules of Meek (1995).
/// One on which the evidence conflicts stays as it is.
fn orient(links: &mut Vec<Link>, found: &[Evidence]) {
    let has = BTreeSet::from_iter(links.iter().map(|link| ((link.source, link.lag), link.target)));
    let mut triples = Vec::new();
    for (own, evidence) in found.iter().enumerate() {
        let is_open = |&&(middle, far, _): &&(usize, Node, f64)| {
            has.contains(&((middle, 0), own))
                && has.contains(&(far, middle))
                && !has.contains(&(far, own))
        };
        triples.extend(evidence.triples.iter().filter(is_open).map(|&triple| (own, triple)));
    }
    let mut arrows = BTreeSet::new();
    for &(own, (middle, (far, lag), change)) in &triples {
        if change > SETTLED {
            arrows.extend([[own, middle]].into_iter().chain((lag == 0).then_some([far, middle])));
        }
    }
    loop {
        let is_settled = |[a, b]: [usize; 2]| arrows.contains(&[a, b]) && !arrows.contains(&[b, a]);
        let chains = triples.iter().filter(|&&(_, (middle, (far, lag), change))| {
            change < -SETTLED && (lag > 0 || is_settled([far, middle]))
        });
        let mut new = Vec::from_iter(chains.map(|&(own, (middle, ..))| [middle, own]));
        for &[a, b] in arrows.iter().filter(|&&arrow| is_settled(arrow)) {
            let next = arrows.range([b, 0]..[b + 1, 0]).filter(|&&arrow| is_settled(arrow));
            new.extend(next.map(|next| [a, next[1]]).filter(|&[a, c]| has.contains(&((a, 0), c))));
        }
        if new.iter().all(|arrow| arrows.contains(arrow)) {
            links.retain(|link| link.lag > 0 || !is_settled([link.target, link.source]));
            return links.iter_mut().for_each(|l| l.directed |= is_settled([l.source, l.target]));
        }
        arrows.extend(new);
    }
}
