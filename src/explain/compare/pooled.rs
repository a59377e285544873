//! Stacks two tables into one, with a column that says which each row is from. Also draws balanced
//! subsamples, which have as many rows of each table.

use crate::data::{Column, MIN_ROWS, Partition, Question, Sample, Unknown, complete_rows, select};
use crate::estimate::table::Table;
use crate::estimate::{Settings, information};
use crate::runtime::error::{Error, Result, ensure};
use crate::runtime::random::shuffled;
use crate::stats::linear::gather;

/// The mean over m parts of the larger table has (1 + 1/m) / 2 of one part's variance, at m times
/// the cost.
const MOST_PARTS: usize = 4;

/// The rows are in a random order, so that whatever goes by it, as a tie between two labels or two
/// neighbours does, favours neither table.
pub struct Pooled {
    columns: Vec<Column>,
    /// One column, or none.
    target: Vec<Column>,
    /// Whether a row is from the second table, and the same as a column.
    is_second: Vec<bool>,
    side: [Column; 1],
    groups: Option<Column>,
    weights: Option<Vec<f32>>,
    seed: u64,
}

impl Pooled {
    /// These `rows` of the question, or all. Its `first` rows are one table, and y is the target.
    pub fn new(
        question: &Question,
        first: usize,
        rows: Option<Vec<u32>>,
        seed: u64,
    ) -> Result<Self> {
        let all = 0..question.x[0].len() as u32;
        let is_second = Vec::from_iter(all.clone().map(|row| row as usize >= first));
        Self::of(question, &is_second, &rows.unwrap_or_else(|| all.collect()), seed).enough("")
    }

    fn of(question: &Question, is_second: &[bool], rows: &[u32], seed: u64) -> Self {
        let rows = &gather(rows, &shuffled(rows.len(), &[seed, u64::from_le_bytes(*b"a then b")]));
        let is_second = gather(is_second, rows);
        Self {
            columns: select(question.x, rows),
            target: select(question.y, rows),
            side: [Column::new("the table", is_second.iter().map(|&b| b.into()).collect(), false)],
            is_second,
            groups: question.groups.map(|groups| groups.select(rows)),
            weights: question.weights.map(|all| gather(all, rows)),
            seed,
        }
    }

    fn select(&self, rows: &[u32]) -> Self {
        Self::of(&self.question(&self.columns, &self.target), &self.is_second, rows, self.seed)
    }

    /// Refuses a table with too few rows. `which` says what kind of rows they are.
    fn enough(self, which: &str) -> Result<Self> {
        for (name, rows) in ["a", "b"].into_iter().zip(self.sizes()) {
            ensure!(
                rows >= MIN_ROWS,
                "a comparison needs {MIN_ROWS} rows{which}, and {name} has {rows}"
            );
        }
        Ok(self)
    }

    /// The rows in which the target is known.
    pub fn with_target(&self) -> Result<Self> {
        let all = || (0..self.is_second.len() as u32).collect();
        self.select(&complete_rows(&self.target).unwrap_or_else(all)).enough(" with the target")
    }

    fn sizes(&self) -> [usize; 2] {
        [false, true].map(|side| self.is_second.iter().filter(|&&own| own == side).count())
    }

    pub fn is_balanced(&self) -> bool {
        self.sizes()[0] == self.sizes()[1]
    }

    /// Rows of the smaller table, with each of some parts of the larger that have as many. Together
    /// they have at most so many rows.
    pub fn balanced(&self, most: usize) -> Vec<Self> {
        let sides = Partition::by_level(&self.side[0]);
        let mut sides = [sides.part(0), sides.part(1)];
        sides.sort_by_key(|rows| rows.len());
        let size = sides[0].len().min(most / 2);
        let parts = sides[1].chunks_exact(size).take(MOST_PARTS.min(most / (2 * size)));
        parts.map(|part| self.select(&[&sides[0][..size], part].concat())).collect()
    }

    fn question<'a>(&'a self, x: &'a [Column], y: &'a [Column]) -> Question<'a> {
        let (groups, weights) = (self.groups.as_ref(), self.weights.as_deref());
        Question { groups, weights, ..Question::new(x, y, &[]) }
    }

    /// Each column against the side.
    pub fn table(&self) -> Table {
        Table {
            left: self.columns.clone(),
            right: Some(self.side.to_vec()),
            groups: self.groups.clone(),
            weights: self.weights.clone(),
            ..Table::default()
        }
    }

    /// All the columns against the side.
    pub fn sample(&self, settings: &Settings) -> Result<Sample> {
        let sample = information::sample_of(&self.question(&self.columns, &self.side), settings);
        sample.map_err(|(Unknown::TooFew(rows) | Unknown::Propagated(rows))| {
            Error::Invalid(format!("a comparison needs more than {rows} distinct rows"))
        })
    }

    /// The side against the target, given the columns.
    pub fn relation(&self) -> Question<'_> {
        Question { given: &self.columns, ..self.question(&self.side, &self.target) }
    }
}
