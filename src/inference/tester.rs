//! Many tests on one table, which is ranked once, and whose fits are remembered.

use super::independence;
use super::min_p::Resamples;
use crate::data::{Column, Question, Unknown};
use crate::estimate::table::Table;
use crate::estimate::{Settings, information};
use crate::runtime::error::Result;

pub struct Tester {
    table: Table,
    settings: Settings,
}

impl Tester {
    pub fn new(table: Table, settings: Settings) -> Result<Self> {
        Ok(Self { table: table.prepared(false, &settings)?, settings })
    }

    /// For the places of the columns of x, of y and of the condition.
    pub fn pvalue(&self, places: &[Vec<usize>; 3], resamples: Resamples) -> Result<f64> {
        self.ask(places, |question| pvalue(question, resamples, &self.settings))
    }

    /// The estimate's score from 0 to 1.
    pub fn score(&self, places: &[Vec<usize>; 3]) -> Result<f64> {
        Ok(self
            .ask(places, |question| information::mutual(question, &self.settings))?
            .scores()
            .sum())
    }

    fn ask<T>(&self, places: &[Vec<usize>; 3], answer: impl Fn(&Question) -> T) -> T {
        let pick = |places: &Vec<usize>| -> Vec<Column> {
            places.iter().map(|&at| self.table.left[at].clone()).collect()
        };
        let [x, y, given] = &places.each_ref().map(pick);
        answer(&Question { x, y, given, ..self.table.whole() })
    }
}

/// The p-value of a question, without the cost of its estimate.
pub fn pvalue(question: &Question, resamples: Resamples, settings: &Settings) -> Result<f64> {
    information::check_mutual(question, settings)?;
    match information::sample_of(question, settings) {
        Ok(sample) => Ok(independence::pvalue(&sample, resamples, settings)),
        Err(Unknown::TooFew(rows)) => settings.check_rows(rows).map(|()| f64::NAN),
        Err(Unknown::Propagated(_)) => Ok(f64::NAN),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::gaussians::Factors;

    #[test]
    fn remembered_fits_give_the_p_values_of_fresh_ones() {
        let factors = Factors::new(300, 4);
        let left = Vec::from_iter((1..4).map(|own| factors.column(|f| f[0] + f[own])));
        let table = Table { left: left.clone(), ..Table::default() };
        let tester = Tester::new(table, Settings::default()).unwrap();
        for [x, y, z] in [[0, 1, 2], [1, 0, 2], [0, 2, 1]] {
            let question = Question::new(&left[x..=x], &left[y..=y], &left[z..=z]);
            let fresh = pvalue(&question, Resamples::NONE, &Settings::default());
            assert_eq!(tester.pvalue(&[vec![x], vec![y], vec![z]], Resamples::NONE), fresh);
        }
    }
}
