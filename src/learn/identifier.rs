//! An identifier with a few rows each, such as a patient's, is held exactly, as in a fixed-effects
//! model: values are centred within its strata.
//!
//! The model would shrink each stratum's effect. What that leaves of the effect is in the residuals
//! of both sides, and would look like a link.

use super::feature::Feature;
use super::folds::Folds;
use super::model::{Model, Residual};
use super::ordered::Plan;
use super::part::Part;
use super::target::Target;
use crate::data::{Column, Partition};
use crate::runtime::sort::median;
use crate::runtime::task;
use crate::stats::linear::{Span, gather, product, scatter};
use crate::stats::normal::LEAST_WIDTH;

/// With so many training rows to a stratum, shrinkage leaves a correlation of 1% at most.
const ENOUGH_ROWS: usize = 25;

pub struct Identifier {
    /// Among the columns of the condition.
    pub feature: usize,
    pub strata: Partition,
    /// Whether it is made of labels that mostly lie in one fold each, as when they are the groups.
    pub is_unseen: bool,
}

impl Identifier {
    /// The columns that could be identifiers, the finest first.
    pub fn among(columns: &[Column], folds: &Folds) -> Vec<Self> {
        let n = folds.len();
        let fold_of = Partition { rows: folds.rows.clone(), spans: folds.spans.clone() }.numbers();
        let identifier = |(feature, column): (usize, &Column)| {
            let strata =
                column.has_ties().then(|| Partition::by_rows(&columns[feature..=feature]))?;
            // The rows in strata whose first row has fewer than so many of them to learn from.
            let with_fewer = |than: usize| -> usize {
                let is_apart =
                    |rows: &[u32], row: u32| fold_of[row as usize] != fold_of[rows[0] as usize];
                let lacks = |rows: &&[u32]| {
                    rows.iter().filter(|&&row| is_apart(rows, row)).nth(than - 1).is_none()
                };
                strata.parts().filter(lacks).map(<[u32]>::len).sum()
            };
            // Rows without company are lost, so numbers must leave more of them than labels.
            let has_company = strata.freedom() * if column.is_nominal() { 10 } else { 3 } >= n;
            let is_few = 2 * with_fewer(ENOUGH_ROWS) > n || ENOUGH_ROWS * with_fewer(3) > n;
            let is_unseen = column.is_nominal() && 2 * with_fewer(1) > n;
            (has_company && is_few).then_some(Self { feature, strata, is_unseen })
        };
        let mut found: Vec<_> = columns.iter().enumerate().filter_map(identifier).collect();
        found.sort_by_key(|identifier| identifier.strata.freedom());
        found
    }

    /// Whether all the rows of a stratum agree in a column, which varies too much for that to be
    /// chance. Those that share a stratum are its nearest neighbours, so all its residual is error.
    pub fn fixes(&self, column: &Column) -> bool {
        let (codes, commonest) = (column.codes(), column.counts().into_iter().max().unwrap_or(0));
        let agree =
            |rows: &[u32]| rows.iter().all(|&row| codes[row as usize] == codes[rows[0] as usize]);
        let differing = 1.0 - f64::from(commonest) / codes.len() as f64;
        self.strata.parts().all(agree)
            && differing * self.strata.freedom() as f64 > ENOUGH_ROWS as f64
    }

    /// What the strata and the other `features` leave of each part of a column, from all the
    /// training rows and from half of them. The column's `model` says which scale suits it. Also
    /// gives the typical size of what is left of the first part, as a share of its spread.
    pub fn residuals(
        &self,
        column: &Column,
        model: &Model,
        features: &[Feature],
        folds: &Folds,
    ) -> ([Vec<Residual>; 2], f64) {
        let others =
            features.iter().enumerate().filter(|own| own.0 != self.feature).map(|own| own.1);
        let (others, parts) = (Vec::from_iter(others), Part::split(column, folds, false));
        let weights = folds.weights.as_ref().map(|weights| folds.by_row(weights, 0.0));
        let by_stratum =
            Folds::new(folds.whole, Some(&self.strata), weights.as_deref(), folds.seed);
        let of_part = |at: usize| {
            let Part { folds, column } = &parts[at];
            let values =
                folds.by_row(&Target::scales(column, folds)[model.scale(at)].centres, f32::NAN);
            let is_known = |row: &u32| !values[*row as usize].is_nan();
            let strata = self
                .strata
                .parts()
                .map(|rows| Vec::from_iter(rows.iter().copied().filter(is_known)));
            let strata: Partition = strata.filter(|rows| rows.len() > 1).collect();
            let centred = |by_row: &[f32]| {
                let mut values = gather(by_row, &strata.rows);
                strata.centre(&mut values);
                values
            };
            let by_row = |values: &[f32]| scatter(values, &strata.rows, folds.whole, 0.0);
            // Centring takes 1 / m of the variance from a stratum of m rows.
            let lengths = strata.parts().flat_map(|rows| rows.iter().map(|_| rows.len() as f32));
            let raised = Vec::from_iter(lengths.map(|len| (len / (len - 1.0)).sqrt()));
            let is_kept = by_row(&raised);
            let [kept, fitted] =
                [folds, &by_stratum].map(|all| all.only(|row| is_kept[row as usize] > 0.0));
            if kept.len() < 2 {
                return None;
            }
            let target = Column::measured(&by_row(&centred(&values)));
            let now = Model::fit(&target, &others, &fitted, &Plan::default());
            // Centring weakens the fit, so its size is fitted anew, beside the linear terms.
            let linear =
                others.iter().flat_map(|f| f.straight().map(|term| centred(&f.basis.all(term))));
            let linear: Span = linear.take(strata.freedom() / 8).collect();
            let left = [&now, &now.earlier(&target, &others, &fitted)].map(|model| {
                let mut span = linear.clone();
                let location = model
                    .residuals
                    .iter()
                    .flat_map(|own| Some(own.folds.by_row(own.summaries.first()?, 0.0)));
                location.for_each(|values| _ = span.extend(centred(&values)));
                gather(&by_row(&product(&span.residuals(centred(&values)), &raised)), &kept.rows)
            });
            // A Gaussian's median distance from its centre is 0.6745.
            let size = median(&mut Vec::from_iter(left[0].iter().map(|own| f64::from(own.abs()))))
                / 0.6745;
            // What single precision leaves of a column that the condition fixes is no residual.
            let varies = left[0].iter().any(|own| own.abs() > LEAST_WIDTH);
            varies.then(|| (left.map(|own| Residual::of_values(&own, kept.clone())), size))
        };
        let parts = Vec::from_iter(task::each(parts.len(), of_part).into_iter().flatten());
        let stages = [0, 1].map(|stage| parts.iter().map(|part| part.0[stage].clone()).collect());
        (stages, parts.first().map_or(f64::INFINITY, |part| part.1))
    }
}
