//! What the caller chose, and which choices go together.

use std::sync::Arc;

use super::Order;
use super::functional::Edges;
use crate::data::{MIN_ROWS, NanPolicy};
use crate::learn::Memory;
use crate::runtime::error::{Limit, Result, ensure};
use crate::runtime::task;

/// The calibrated method's neighbours. Nearer ones add noise, and farther ones blur.
pub const NEAR: usize = 3;
pub const FAR: usize = 8;
/// The paper's k.
const PAPER_K: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Calibrated,
    Paper,
    Histogram,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GraphKind {
    Knn,
    Mst,
    Tsp,
    Kmst,
}

#[derive(Debug, Clone)]
pub struct Settings {
    pub orders: Vec<Order>,
    pub graph: GraphKind,
    /// Neighbour ranks from 1, ascending. `None` is the method's own.
    pub ranks: Option<Vec<usize>>,
    /// The share of points in a k-MST.
    pub keep: Option<f64>,
    pub method: Method,
    pub normalize: bool,
    pub clip: bool,
    pub nan_policy: NanPolicy,
    pub seed: u64,
    /// What the call has fitted so far. It saves time, and changes no result.
    pub fits: Arc<Memory>,
    /// Whether the model's fits are the call's progress, as they are for a single estimate.
    pub counted: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Fitting(usize);

impl Fitting {
    pub fn done(self, steps: usize) {
        task::advance(self.0 * steps);
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            orders: vec![Order::shannon()],
            graph: GraphKind::Knn,
            ranks: None,
            keep: None,
            method: Method::Calibrated,
            normalize: false,
            clip: true,
            nan_policy: NanPolicy::Auto,
            seed: 0,
            fits: Arc::default(),
            counted: false,
        }
    }
}

impl Settings {
    /// Announces so many steps of fitting, and gives the means to count some of them as done.
    pub fn expect_fits(&self, steps: usize) -> Fitting {
        let each = usize::from(self.counted);
        task::expect(each * steps);
        Fitting(each)
    }

    /// Refuses choices that have no meaning together.
    pub fn checked(mut self) -> Result<Self> {
        // Typing the default changes nothing.
        let default = Self { ranks: None, ..self.clone() }.neighbour_ranks(usize::MAX);
        self.ranks = self.ranks.filter(|ranks| *ranks != default);
        let is_knn = self.graph == GraphKind::Knn;
        ensure!(is_knn || self.ranks.is_none(), "k counts neighbours: use it with graph='knn'");
        ensure!(
            (self.graph == GraphKind::Kmst) == self.keep.is_some(),
            "graph='kmst' and keep, its share of the points, go together: give both or neither"
        );
        Limit::NEIGHBOURS.check(self.farthest_rank())?;
        let alpha = self.orders.iter().map(Order::alpha).fold(0.0, f64::max);
        ensure!(alpha <= Order::MAX, "alpha = {alpha} is over the limit of {}", Order::MAX);
        if self.method == Method::Histogram {
            ensure!(
                is_knn && self.ranks.is_none(),
                "method='histogram' builds no graph: leave out graph and k, or use another method"
            );
        } else if alpha > 1.0 {
            ensure!(is_knn, "alpha = {alpha} is above 1, which needs graph='knn'");
            let least = alpha.floor() as usize;
            ensure!(
                self.neighbour_ranks(usize::MAX)[0] >= least,
                "alpha = {alpha} needs every neighbour rank above alpha - 1: use k=range({least}, {})",
                least + FAR - NEAR + 1
            );
        }
        Ok(self)
    }

    /// The same at Shannon's order alone, and with the noise that choosing among bounds needs.
    pub fn shannon(&self) -> Self {
        Self { orders: vec![Order::shannon()], clip: true, ..self.clone() }
    }

    pub fn is_shannon(&self) -> bool {
        self.orders.iter().all(Order::is_shannon)
    }

    /// Refuses a given k that `n` rows cannot serve.
    pub fn check_k(&self, n: usize) -> Result<()> {
        let k = self.farthest_rank();
        ensure!(k == 0 || k < n, "k = {k} must be below the number of complete rows, {n}");
        Ok(())
    }

    /// Refuses `n` complete rows if they are too few.
    pub fn check_rows(&self, n: usize) -> Result<()> {
        ensure!(n >= MIN_ROWS, "an estimate needs at least {MIN_ROWS} complete rows, not {n}");
        self.check_k(n)
    }

    /// The graph for `n` >= [`MIN_ROWS`] points.
    pub fn edges(&self, n: usize) -> Edges {
        match self.graph {
            GraphKind::Knn => Edges::Neighbours(self.neighbour_ranks(n)),
            GraphKind::Mst => Edges::Tree,
            GraphKind::Tsp => Edges::Tour,
            GraphKind::Kmst => Edges::PrunedTree { keep: self.keep.unwrap_or(1.0) },
        }
    }

    /// The neighbour ranks for `n` >= [`MIN_ROWS`] points, shrunk to fit.
    pub fn neighbour_ranks(&self, n: usize) -> Vec<usize> {
        let mut ranks: Vec<usize> = match (&self.ranks, self.method) {
            (Some(ranks), _) => ranks.iter().map(|&rank| rank.min(n - 1)).collect(),
            (None, Method::Paper) => (1..=PAPER_K).collect(),
            (None, _) => default_ranks(n),
        };
        ranks.dedup();
        ranks
    }

    /// [`Self::edges`] of the default settings.
    pub fn default_edges(n: usize) -> Edges {
        Edges::Neighbours(default_ranks(n))
    }

    /// The greatest given rank, or 0.
    pub fn farthest_rank(&self) -> usize {
        self.ranks.iter().flatten().copied().max().unwrap_or(0)
    }
}

pub fn default_ranks(n: usize) -> Vec<usize> {
    let far = FAR.min(n / 2);
    (NEAR.min(far - 1)..=far).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_the_default_neighbours_changes_nothing() {
        let typed = Settings { ranks: Some((NEAR..=FAR).collect()), ..Settings::default() }
            .checked()
            .unwrap();
        assert!([5, 9, 1000].iter().all(|&n| typed.edges(n) == Settings::default_edges(n)));
    }

    #[test]
    fn an_order_needs_neighbours_whose_volumes_have_its_mean() {
        let at =
            |alpha| Settings { orders: vec![Order::new(alpha)], ..Settings::default() }.checked();
        assert!(at(3.9).is_ok() && at(4.0).is_err());
    }
}
