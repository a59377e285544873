//! Borůvka's algorithm: in each round, components join along the least edges that leave them.
//!
//! One search lists each point's few nearest neighbours, and those settle most of every round. A
//! point whose list has no outsider left is searched for again only if its component has no edge
//! shorter than the end of that list. Threads race to lower such bounds, which changes how much is
//! searched but not what is found.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::Edge;
use super::outsider::{Labels, NONE, Outsider};
use crate::graph::space::lanes::{LANES, LaneSet, Row, members};
use crate::graph::space::nearest::Neighbours;
use crate::graph::space::tree::Tree;
use crate::graph::space::walk::Walk;
use crate::task::checkpoint;

/// Neighbours listed for each point.
const LISTED: usize = 6;

/// Leaves that a thread takes at a time.
const CHUNK: usize = 64;

/// What is known of the nearest outsiders of a leaf's points.
#[derive(Clone, Default)]
#[repr(C)]
struct Frontier {
    /// The points whose nearest outsider was known when last looked at.
    known: LaneSet,
    /// At most the least of `squared`, which only ever rise.
    floor: f64,
    /// The squared distance to that outsider, or a lower bound on it.
    squared: Row<f64>,
    outsiders: Row<u32>,
    /// Each point's first listed neighbour that may still be an outsider.
    cursors: Row<u8>,
    listed_squared: [Row<f64>; LISTED],
    listed: [Row<u32>; LISTED],
}

struct Forest<'a> {
    tree: &'a Tree<f64>,
    labels: Labels,
    /// Of each component.
    sizes: Vec<u32>,
    /// The bits of the least squared length known to leave each component.
    bounds: Vec<AtomicU64>,
}

/// The tree's edges, weighted by their squared lengths.
pub fn edges(tree: &Tree<f64>) -> Vec<Edge> {
    let mut frontiers = list_neighbours(tree);
    let mut forest = Forest::new(tree);
    let mut edges = Vec::with_capacity(tree.len - 1);
    while forest.sizes.len() > 1 {
        // The largest component has the most to search, and the others will come to it.
        let largest =
            (0..).zip(&forest.sizes).max_by_key(|(_, size)| **size).map_or(0, |(label, _)| label);
        forest.bounds.clear();
        forest.bounds.resize_with(forest.sizes.len(), || f64::INFINITY.to_bits().into());
        for_chunks(&mut frontiers, |first, frontiers| {
            (first..)
                .zip(frontiers)
                .for_each(|(leaf, frontier)| forest.consult_lists(leaf, frontier));
        });
        for_chunks(&mut frontiers, |first, frontiers| {
            let mut walk = Walk::new(tree);
            for (leaf, frontier) in (first..).zip(frontiers) {
                forest.search(leaf, frontier, largest, &mut walk);
            }
        });
        let exits = forest.exits(&frontiers, largest);
        forest.join(&frontiers, exits, &mut edges);
    }
    edges
}

/// Runs `work` on chunks of per-leaf items, with the number of each chunk's first leaf.
fn for_chunks<T: Send>(items: &mut [T], work: impl Fn(usize, &mut [T]) + Sync) {
    if items.len() <= CHUNK {
        return work(0, items);
    }
    items.par_chunks_mut(CHUNK).enumerate().for_each(|(index, items)| {
        checkpoint();
        work(index * CHUNK, items);
    });
}

fn list_neighbours(tree: &Tree<f64>) -> Vec<Frontier> {
    let neighbours = Neighbours::new(tree, LISTED);
    let mut frontiers: Vec<_> =
        rayon::iter::repeat_n(Frontier::default(), tree.leaves()).with_min_len(CHUNK).collect();
    for_chunks(&mut frontiers, |first, frontiers| {
        neighbours.for_each(first..first + frontiers.len(), &mut |leaf, found| {
            let frontier = &mut frontiers[leaf - first];
            frontier.known = tree.filled(leaf);
            // Each point starts as its own outsider, which the first round finds out of date.
            frontier.outsiders = std::array::from_fn(|lane| (leaf * LANES + lane) as u32);
            frontier.listed_squared.copy_from_slice(found.squared());
            for (rank, listed) in frontier.listed.iter_mut().enumerate() {
                *listed = std::array::from_fn(|lane| found.position(rank, lane));
            }
        });
    });
    frontiers
}

impl<'a> Forest<'a> {
    fn new(tree: &'a Tree<f64>) -> Self {
        let labels = Labels::new(tree);
        Self { tree, labels, sizes: vec![1; tree.len], bounds: Vec::new() }
    }

    #[inline]
    fn label(&self, position: u32) -> u32 {
        self.labels.points.as_flattened()[position as usize]
    }

    #[inline]
    fn bound(&self, label: u32) -> f64 {
        f64::from_bits(self.bounds[label as usize].load(Relaxed))
    }

    #[inline]
    fn lower_bound(&self, label: u32, squared: f64) {
        if squared < self.bound(label) {
            self.bounds[label as usize].fetch_min(squared.to_bits(), Relaxed);
        }
    }

    /// Replaces the outsiders that have joined their point's component by the next ones listed.
    fn consult_lists(&self, leaf: usize, frontier: &mut Frontier) {
        let labels = &self.labels.points[leaf];
        let mut stale = 0;
        for lane in members(frontier.known) {
            stale |= LaneSet::from(self.label(frontier.outsiders[lane]) == labels[lane]) << lane;
        }
        for lane in members(stale) {
            // A point as far as the last one listed may tie with one that is not.
            let horizon = frontier.listed_squared[LISTED - 1][lane];
            let is_outsider = |rank: usize| self.label(frontier.listed[rank][lane]) != labels[lane];
            let mut rank = usize::from(frontier.cursors[lane]);
            while frontier.listed_squared[rank][lane] < horizon && !is_outsider(rank) {
                rank += 1;
            }
            frontier.cursors[lane] = rank as u8;
            let squared = frontier.listed_squared[rank][lane];
            if squared == horizon {
                frontier.known &= !(1 << lane);
                frontier.squared[lane] = frontier.squared[lane].max(horizon);
                continue;
            }
            let mut outsider = frontier.listed[rank][lane];
            for rank in
                (rank + 1..).take_while(|&rank| frontier.listed_squared[rank][lane] == squared)
            {
                let tied = frontier.listed[rank][lane];
                if is_outsider(rank)
                    && self.tree.rows[tied as usize] < self.tree.rows[outsider as usize]
                {
                    outsider = tied;
                }
            }
            (frontier.squared[lane], frontier.outsiders[lane]) = (squared, outsider);
        }
        members(frontier.known)
            .for_each(|lane| self.lower_bound(labels[lane], frontier.squared[lane]));
    }

    /// Searches for those points that might have their component's least edge, and don't know it.
    fn search(&self, home: usize, frontier: &mut Frontier, largest: u32, walk: &mut Walk<f64>) {
        let (tree, labels) = (self.tree, &self.labels);
        let own = &labels.points[home];
        let squared = match labels.leaves.as_flattened()[home] {
            NONE => own.map(|label| self.bound(label)),
            label if label == largest || frontier.floor > self.bound(label) => return,
            label => [self.bound(label); LANES],
        };
        let mut queries = 0;
        for lane in 0..LANES {
            queries |=
                LaneSet::from((frontier.squared[lane] <= squared[lane]) & (own[lane] != largest))
                    << lane;
        }
        queries &= tree.filled(home) & !frontier.known;
        if queries == 0 {
            frontier.floor =
                frontier.squared.into_iter().fold(f64::INFINITY, |a, b| if a < b { a } else { b });
            return;
        }
        let mut found = Outsider {
            tree,
            labels,
            home,
            queries,
            squared,
            positions: [NONE; LANES],
            rows: [NONE; LANES],
        };
        dispatch!(tree.level, simd => walk.run(simd, tree, home, &mut found));
        for lane in members(queries) {
            frontier.squared[lane] = found.squared[lane];
            if found.positions[lane] == NONE {
                frontier.squared[lane] = found.squared[lane].next_up();
            } else {
                frontier.known |= 1 << lane;
                frontier.outsiders[lane] = found.positions[lane];
                self.lower_bound(own[lane], found.squared[lane]);
            }
        }
    }

    /// The edge from a position to its known outsider.
    #[inline]
    fn edge(&self, frontiers: &[Frontier], position: u32) -> Edge {
        let (frontier, lane) = (&frontiers[position as usize / LANES], position as usize % LANES);
        let ends = [position, frontier.outsiders[lane]];
        Edge::new(frontier.squared[lane], ends.map(|end| self.tree.rows[end as usize]))
    }

    /// The position at which its least edge leaves each component; [`NONE`] for the largest.
    fn exits(&self, frontiers: &[Frontier], largest: u32) -> Vec<u32> {
        let exits: Vec<AtomicU32> = self.sizes.iter().map(|_| NONE.into()).collect();
        frontiers.par_iter().with_min_len(CHUNK).enumerate().for_each(|(leaf, frontier)| {
            let labels = &self.labels.points[leaf];
            let mut least = 0;
            for lane in members(frontier.known) {
                least |= LaneSet::from(frontier.squared[lane] == self.bound(labels[lane])) << lane;
            }
            for lane in members(least).filter(|&lane| labels[lane] != largest) {
                let position = (leaf * LANES + lane) as u32;
                let beats = |rival| {
                    rival == NONE || self.edge(frontiers, position) < self.edge(frontiers, rival)
                };
                // An error only says that the rival stays.
                let _ = exits[labels[lane] as usize]
                    .fetch_update(Relaxed, Relaxed, |rival| beats(rival).then_some(position));
            }
        });
        exits.into_iter().map(AtomicU32::into_inner).collect()
    }

    /// Joins the components at their exits, and numbers the new ones from 0.
    fn join(&mut self, frontiers: &[Frontier], exits: Vec<u32>, edges: &mut Vec<Edge>) {
        let across = |(label, &exit): (usize, &u32)| match exit as usize {
            _ if exit == NONE => label as u32,
            exit => self.label(frontiers[exit / LANES].outsiders[exit % LANES]),
        };
        let targets: Vec<u32> =
            exits.par_iter().with_min_len(CHUNK * LANES).enumerate().map(across).collect();
        // Two components that chose each other chose the same edge. The lower one is the root.
        let mut renamed = vec![NONE; targets.len()];
        let mut roots = 0;
        for (label, &target) in (0..).zip(&targets) {
            if targets[target as usize] == label && label <= target {
                (renamed[label as usize], roots) = (roots, roots + 1);
            } else {
                edges.push(self.edge(frontiers, exits[label as usize]));
            }
        }
        checkpoint();
        let mut sizes = vec![0; roots as usize];
        for (label, size) in self.sizes.iter().enumerate() {
            let mut named = label;
            while renamed[named] == NONE {
                named = targets[named] as usize;
            }
            let mut passed = label;
            while passed != named {
                (renamed[passed], passed) = (renamed[named], targets[passed] as usize);
            }
            sizes[renamed[named] as usize] += size;
        }
        self.sizes = sizes;
        self.labels.rename(self.tree, &renamed);
    }
}
