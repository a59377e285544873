//! Bounds on a job's working memory, from the sizes of its input.
//!
//! Each coefficient is a measured peak with a margin, and no proof. `tests/test_memory.py` holds
//! every public function to its bound.

use std::iter::Sum;
use std::ops::Add;

use crate::estimate::{GraphKind, Method, Settings};
use crate::runtime::memory::Need;

const MB: f64 = 1e6;
/// A column of labels has up to 16 indicators, which take as much as so many more columns.
const LABEL_WIDTH: f64 = 4.0;
/// What a test keeps of one resample.
const RESAMPLE_BYTES: f64 = 600.0;

/// The size of some columns. Floats don't overflow.
#[derive(Debug, Clone, Copy, Default)]
pub struct Size {
    rows: f64,
    columns: f64,
    /// How many of the columns hold labels.
    labels: f64,
    /// The values that are stored, which a sparse column has few of.
    values: f64,
}

/// The sizes of a question's parts.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    pub x: Size,
    pub y: Size,
    pub given: Size,
    /// Whether its rows come with groups, weights or counts.
    pub is_grouped: bool,
}

impl Size {
    pub fn dense(rows: usize, columns: usize) -> Self {
        let (rows, columns) = (rows as f64, columns as f64);
        Self { rows, columns, labels: 0.0, values: rows * columns }
    }

    pub fn column(rows: usize, values: usize, is_nominal: bool) -> Self {
        Self { labels: is_nominal.into(), values: values as f64, ..Self::dense(rows, 1) }
    }

    fn width(self) -> f64 {
        self.columns + LABEL_WIDTH * self.labels
    }

    /// The terms that may be multiplied: one for a number, or two with gaps, and each indicator.
    fn factors(self) -> f64 {
        1.5 * self.columns + 15.0 * self.labels
    }

    /// One column that is as costly as any of them.
    pub fn widest(self) -> Self {
        Self { columns: 1.0, labels: self.labels.min(1.0), values: self.rows, ..self }
    }

    /// With so many columns in place of each, as its lags are.
    pub fn times(self, count: usize) -> Self {
        let [columns, labels] = [self.columns, self.labels].map(|own| own * count as f64);
        Self { columns, labels, values: self.rows * columns, ..self }
    }

    /// To rank the columns, find copies of rows, and prepare each column for its pairs.
    pub fn ranks(self) -> Need {
        let shared = 16.0 * self.values + 1500.0 * self.columns;
        Need { shared, each: 40.0 * self.rows, tasks: self.columns }
    }

    /// For one of `regomi.graphs`, besides the edges of `knn`.
    pub fn graph(self, kind: GraphKind) -> Need {
        let (row, value) = if kind == GraphKind::Tsp { (500.0, 60.0) } else { (150.0, 32.0) };
        Need::shared(row * self.rows + value * self.values)
    }

    /// For an estimate by a graph on all the columns. Threads take a shuffled copy each.
    pub fn cloud(self) -> Need {
        let row = 500.0 + 80.0 * self.columns.min(32.0) + 40.0 * self.columns;
        self.ranks() + Need::each(2.0 * MB + row * self.rows + 64.0 * self.columns.powi(2))
    }

    /// For a model on all the columns. Its tables of terms and of their products have caps.
    fn model(self) -> Need {
        let (cells, width) = (self.rows * self.columns, self.width());
        let terms = (self.rows * (180.0 * width.min(128.0) + 20.0 * width)).min(200.0 * MB);
        let products = 2000.0 * width.min(64.0).powi(2) + 50.0 * self.factors().min(1024.0).powi(2);
        let fit = 2.0 * MB + 1200.0 * self.rows + terms + products;
        self.ranks() + Need::shared(20.0 * self.values + 14.0 * cells) + Need::each(fit)
    }

    /// For a search among the columns and their products, which keeps a few models at a time.
    fn models(self) -> Need {
        let kept = 300.0 * self.rows * self.width().min(128.0);
        self.model()
            + Need::shared(kept.min(300.0 * MB) + 40.0 * self.factors().min(2048.0).powi(2))
    }

    /// What `learn::Memory` keeps, if each of the columns is adjusted for some of the others.
    fn cache(self) -> Need {
        let width = self.width();
        Need::shared((self.rows * width * (200.0 + 10.0 * width)).min(300.0 * MB))
    }

    /// For `wide::screen`, which holds every cell, and for each thread twice its `count` of pairs.
    pub fn screen(self, count: usize) -> Need {
        let tiles = 24.0 * self.rows * (self.columns + 32.0);
        self.ranks() + Need::shared(tiles) + Need::each(100.0 * count as f64 + 200.0 * self.rows)
    }

    /// For the pyramids of images or volumes, and the samples of the search. The scan checks
    /// for its own grids.
    pub fn registration(self) -> Need {
        Need::shared(6.0 * MB + 20.0 * self.values) + Need::each(2.0 * MB)
    }
}

impl Sizes {
    pub fn all(self) -> Size {
        self.x + self.y + self.given
    }

    /// For any search or comparison by the model. It suits a new question of that kind.
    pub fn models(self) -> Need {
        self.all().models()
    }

    /// For importance and interactions, which also hold a table of terms, and the scores of a batch
    /// of subsets.
    pub fn explanation(self) -> Need {
        let all = self.all();
        let terms = (400.0 * all.rows * all.width()).min(400.0 * MB);
        all.models() + Need::shared(terms + 1500.0 * all.rows)
    }

    /// For the information between x and y, or among x if there is no y.
    pub fn estimate(self, settings: &Settings) -> Need {
        match self.all() {
            all if self.is_pair(settings) => all.ranks() + Need::shared(40.0 * all.rows),
            all if all.columns == 2.0 => {
                all.ranks()
                    + Need::each(2.0 * MB + 100.0 * all.rows + all.graph(settings.graph).shared)
            }
            all if self.y.columns == 0.0 => all.cloud(),
            all if self.x.columns + self.y.columns == 2.0 => all.model(),
            all if self.given.columns > 0.0 => all.model() + (self.x + self.y).cache(),
            all if self.x.columns.min(self.y.columns) > 1.0 => all.model().or(all.cloud()),
            all => all.model(),
        }
    }

    /// For [`Self::estimate`] with a test or an interval from so many resamples.
    pub fn test(self, resamples: usize, settings: &Settings) -> Need {
        let kept = RESAMPLE_BYTES * resamples as f64;
        Need { tasks: f64::INFINITY, ..self.estimate(settings) + Need::shared(kept) }
    }

    /// For two series against each other at any lags, which are tested by so many surrogates.
    pub fn lagged(self, resamples: usize, settings: &Settings) -> Need {
        let nulls = Need::each(RESAMPLE_BYTES * resamples as f64);
        Self { is_grouped: true, ..self }.estimate(settings) + nulls
    }

    /// For models on so many `lags` of x, y and the condition, and a test by so many resamples.
    pub fn history(self, lags: [usize; 3], resamples: usize) -> Need {
        let parts = [self.x, self.y, self.given].into_iter().zip(lags);
        let pasts: Size = parts.map(|(part, lags)| part.times(lags.saturating_add(1))).sum();
        pasts.models() + pasts.cache() + Need::shared(RESAMPLE_BYTES * resamples as f64)
    }

    /// For the spectra of all the series of a table.
    pub fn memories(self) -> Need {
        let all = self.all();
        all.ranks() + Need::shared(60.0 * all.rows * all.columns) + Need::each(300.0 * all.rows)
    }

    /// The pairs of a column of x with one of y, or of x if there is no y.
    pub fn cells(self) -> usize {
        (self.x.columns * if self.y.columns > 0.0 { self.y.columns } else { self.x.columns })
            as usize
    }

    /// For any of those pairs, besides their [`results`].
    pub fn pairs(self, settings: &Settings) -> Need {
        let one = (self.x + self.y).widest();
        let cell = Self { x: one, y: one, ..self }.estimate(settings);
        let table = match self.all() {
            all if self.given.columns > 0.0 => all.model() + all.cache(),
            all if self.y.columns == 1.0 => all.ranks(),
            // Sparse columns are filled in, unless they are set against one target.
            all => all.times(1).ranks(),
        };
        Need::shared(table.shared) + Need::each(cell.shared + cell.each)
    }

    /// Whether two columns are measured in the plane, which takes little.
    fn is_pair(self, settings: &Settings) -> bool {
        let is_default = settings.method == Method::Calibrated
            && settings.graph == GraphKind::Knn
            && settings.ranks.is_none()
            && settings.is_shannon();
        self.all().columns == 2.0 && is_default && !self.is_grouped
    }
}

/// For so many `numbers` in each of some `cells`.
pub fn results(cells: usize, numbers: usize) -> Need {
    Need::shared(8.0 * cells as f64 * numbers as f64)
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            columns: self.columns + other.columns,
            labels: self.labels + other.labels,
            values: self.values + other.values,
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}
