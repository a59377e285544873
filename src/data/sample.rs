//! The rules for input, applied once for every estimate and test: gaps, copies of rows, groups,
//! constants, copies of columns, and their order. docs/reference.md states them.

use super::{Column, Copies, MISSING, Partition, distinct, select};
use crate::runtime::error::{Error, Result, ensure};

/// An estimate needs this many complete rows.
pub const MIN_ROWS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NanPolicy {
    /// A gap is a value in a feature or in a member of a set. Any other drops its row.
    Auto,
    Omit,
    Value,
    Raise,
    Propagate,
}

impl NanPolicy {
    /// Refuses a column with missing values, if that is the policy.
    pub fn check(self, name: &str, has_missing: bool) -> Result<()> {
        ensure!(
            !has_missing || self != Self::Raise,
            "{name} has missing values, and nan_policy is 'raise'"
        );
        Ok(())
    }

    /// A feature, whose gaps may say something about a target.
    pub fn feature(self, column: &Column) -> Column {
        if matches!(self, Self::Auto | Self::Value) {
            column.gaps_as_value()
        } else {
            column.clone()
        }
    }
}

/// What x says about y, given other columns, as the caller passed them.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    pub x: &'a [Column],
    pub y: &'a [Column],
    pub given: &'a [Column],
    /// A label for each row. A row without one is a group by itself.
    pub groups: Option<&'a Column>,
    /// Sampling weights, all above 0.
    pub weights: Option<&'a [f32]>,
    pub copies: Option<&'a Counts>,
}

/// How many rows each row of a table stands for, once its copies have been taken out.
#[derive(Debug, Clone)]
pub struct Counts {
    pub counts: Vec<f32>,
    /// Whether they depend on the rows' values, and so change the law.
    pub matter: bool,
}

impl Counts {
    /// The rows that these counts stand for.
    pub fn rows(counts: &[f32]) -> usize {
        counts.iter().map(|&count| f64::from(count)).sum::<f64>().round() as usize
    }
}

/// Why a sample has no answer. In a matrix or a batch that is NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unknown {
    /// The policy is to propagate gaps, and there are some beside this many complete rows.
    Propagated(usize),
    /// Only this many rows are complete.
    TooFew(usize),
}

/// Complete columns, without copies of rows.
#[derive(Debug, Clone)]
pub struct Sample {
    pub x: Vec<Column>,
    pub y: Vec<Column>,
    pub given: Vec<Column>,
    /// `None` if every row is independent evidence.
    pub groups: Option<Partition>,
    /// Sampling weights, unless they are all equal. Estimates and tests are of the population that
    /// the rows then stand for.
    pub weights: Option<Vec<f32>>,
    /// How many rows each stands for, if there were copies. They are no evidence, so tests ignore them.
    pub copies: Option<Vec<f32>>,
    /// The number of rows that were used, copies included.
    pub used: usize,
}

impl<'a> Question<'a> {
    pub fn new(x: &'a [Column], y: &'a [Column], given: &'a [Column]) -> Self {
        Self { x, y, given, groups: None, weights: None, copies: None }
    }

    /// Refuses gaps that the policy does not allow.
    pub fn check(&self, policy: NanPolicy) -> Result<()> {
        for column in self.x.iter().chain(self.y).chain(self.given) {
            policy.check(column.name(), column.missing() > 0)?;
        }
        let Some(rows) = complete_rows(self.given).filter(|_| policy == NanPolicy::Auto) else {
            return Ok(());
        };
        let n = self.given[0].len();
        if 10 * rows.len() >= n {
            return Ok(());
        }
        let mut gappy: Vec<_> = self.given.iter().filter(|column| column.missing() > 0).collect();
        gappy.sort_by_key(|column| std::cmp::Reverse(column.missing()));
        let names: Vec<_> = gappy.iter().take(5).map(|column| column.name()).collect();
        let more = if gappy.len() > names.len() { " and others" } else { "" };
        Err(Error::Invalid(format!(
            "gaps in {}{more} leave {} of {n} rows in which given is known: leave such columns out, \
             or pass nan_policy='omit' to use those rows, or 'value' to make a gap a value",
            names.join(", "),
            rows.len()
        )))
    }

    /// The sample in which x and y are each a column or a set. Its columns are as they were passed:
    /// see [`Sample::reduced`].
    pub fn sample(&self, policy: NanPolicy) -> Result<Sample, Unknown> {
        let rows = match policy {
            NanPolicy::Value => None,
            NanPolicy::Auto => {
                let members = [self.x, self.y].into_iter().filter_map(any_member);
                complete_rows(&members.chain(self.given.iter().cloned()).collect::<Vec<_>>())
            }
            _ => complete_rows(&[self.x, self.y, self.given].concat()),
        };
        self.on(rows, policy)
    }

    /// The sample for a total or an entropy of x, in which a gap in any column drops its row.
    pub fn joint_sample(&self, policy: NanPolicy) -> Result<Sample, Unknown> {
        self.sample(if policy == NanPolicy::Auto { NanPolicy::Omit } else { policy })
    }

    /// The columns of x and their weights, on the rows of [`Self::joint_sample`], copies and all.
    pub fn complete(&self, policy: NanPolicy) -> Result<Sample, Unknown> {
        let rows = complete_rows(self.x).filter(|_| policy != NanPolicy::Value);
        self.enough(&rows, policy)?;
        let weights = self.weights.and_then(|all| unequal(at_rows(all, &rows)));
        Ok(Sample { weights, ..Sample::new(&on_rows(self.x, &rows), &[], &[]) })
    }

    fn enough(&self, rows: &Option<Vec<u32>>, policy: NanPolicy) -> Result<usize, Unknown> {
        match rows.as_ref().map_or(self.x[0].len(), Vec::len) {
            used if rows.is_some() && policy == NanPolicy::Propagate => {
                Err(Unknown::Propagated(used))
            }
            used if used < MIN_ROWS => Err(Unknown::TooFew(used)),
            used => Ok(used),
        }
    }

    fn on(&self, rows: Option<Vec<u32>>, policy: NanPolicy) -> Result<Sample, Unknown> {
        let used = self.enough(&rows, policy)?;
        let complete = |columns| on_rows(columns, &rows);
        let [x, y, given] = [self.x, self.y, self.given].map(complete);
        let groups = self
            .groups
            .map(|groups| rows.as_ref().map_or_else(|| groups.clone(), |rows| groups.select(rows)));
        let all = [&x[..], &y, &given, groups.as_slice()].concat();
        let counts = self.copies.map(|copies| at_rows(&copies.counts, &rows));
        let sample = Sample {
            x,
            y,
            given,
            groups: groups.and_then(|g| Partition::of_groups(&g)),
            weights: self.weights.and_then(|all| unequal(at_rows(all, &rows))),
            used: counts.as_deref().map_or(used, Counts::rows),
            copies: counts.filter(|_| self.copies.is_some_and(|copies| copies.matter)),
        };
        let Some(found) = Copies::find(&all) else { return Ok(sample) };
        let distinct = sample.select(&found.rows);
        let mut counts = found.counts.clone();
        counts
            .iter_mut()
            .zip(distinct.copies.iter().flatten())
            .for_each(|(own, more)| *own *= more);
        let weights = sample.weights.and_then(|all| unequal(found.means(&all)));
        Ok(Sample { weights, copies: Some(counts), used: sample.used, ..distinct })
    }
}

impl Sample {
    /// For complete columns whose rows are independent.
    pub fn new(x: &[Column], y: &[Column], given: &[Column]) -> Self {
        let [x, y, given] = [x, y, given].map(<[Column]>::to_vec);
        Self { used: x[0].len(), x, y, given, groups: None, weights: None, copies: None }
    }

    /// The number of rows. It is 0 if no column is left.
    pub fn rows(&self) -> usize {
        self.x.iter().chain(&self.y).chain(&self.given).next().map_or(0, Column::len)
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        let [x, y, given] = [&self.x, &self.y, &self.given].map(|part| select(part, rows));
        let groups = self.groups.as_ref().map(|groups| groups.select(rows));
        let [weights, copies] = [&self.weights, &self.copies]
            .map(|all| all.as_ref().map(|all| rows.iter().map(|&row| all[row as usize]).collect()));
        Self {
            x,
            y,
            given,
            groups: groups.filter(|g| g.len() < rows.len()),
            weights,
            copies,
            used: rows.len(),
        }
    }

    /// Without constants, or columns that copy another of their set or of the condition, and in an
    /// order that depends on neither their names nor their places, nor on which side is x. The side
    /// with fewer columns is y.
    pub fn reduced(&self) -> Self {
        let given = distinct(&self.given, &[]);
        let mut sides = [&self.x, &self.y].map(|side| distinct(side, &given));
        sides.sort_by_cached_key(|side| {
            (std::cmp::Reverse(side.len()), Vec::from_iter(side.iter().map(Column::order)))
        });
        let [x, y] = sides;
        Self {
            x,
            y,
            given,
            groups: self.groups.clone(),
            weights: self.weights.clone(),
            copies: self.copies.clone(),
            used: self.used,
        }
    }
}

/// The rows in which no column is missing, or `None` if that is all of them.
pub fn complete_rows(columns: &[Column]) -> Option<Vec<u32>> {
    let mut gappy = columns.iter().filter(|column| column.missing() > 0).peekable();
    let mut rows: Vec<u32> = (0..gappy.peek()?.len() as u32).collect();
    gappy.for_each(|column| rows.retain(|&row| column.codes()[row as usize] != MISSING));
    Some(rows)
}

/// Equal weights are dropped, so that they give the same bits as none.
pub fn unequal(weights: Vec<f32>) -> Option<Vec<f32>> {
    weights.iter().any(|&weight| weight != weights[0]).then_some(weights)
}

/// Kish's effective number of rows, (Σw)² / Σw².
pub fn effective_rows(weights: &[f32]) -> f64 {
    let sum = |power| weights.iter().map(|&weight| f64::from(weight).powi(power)).sum::<f64>();
    sum(1).powi(2) / sum(2)
}

/// The values at these rows, or at all.
pub fn at_rows(values: &[f32], rows: &Option<Vec<u32>>) -> Vec<f32> {
    let some = |rows: &Vec<u32>| rows.iter().map(|&row| values[row as usize]).collect();
    rows.as_ref().map_or_else(|| values.to_vec(), some)
}

/// The columns on these rows, or on all. Any gap that is left becomes a value.
fn on_rows(columns: &[Column], rows: &Option<Vec<u32>>) -> Vec<Column> {
    let kept = rows.as_ref().map_or_else(|| columns.to_vec(), |rows| select(columns, rows));
    kept.iter().map(Column::gaps_as_value).collect()
}

/// A column that is missing where every member of the set is, unless that is nowhere.
fn any_member(set: &[Column]) -> Option<Column> {
    let members: Vec<_> = set.iter().filter(|c| c.missing() > 0 || !c.is_constant()).collect();
    match members[..] {
        _ if members.iter().any(|column| column.missing() == 0) => None,
        [] => None,
        [only] => Some(only.clone()),
        _ => {
            let has_one = |row: usize| members.iter().any(|column| column.codes()[row] != MISSING);
            let present = (0..set[0].len()).map(|row| if has_one(row) { 0.0 } else { f64::NAN });
            Some(Column::from_numbers("", present))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 40 rows, of which those for which `lacks` holds are missing.
    fn column(step: u32, lacks: fn(u32) -> bool) -> Column {
        let value = |row| if lacks(row) { f64::NAN } else { f64::from(row * step % 41) };
        Column::from_numbers("c", (0..40).map(value))
    }

    #[test]
    fn a_gap_drops_its_row_unless_another_member_is_there() {
        let (even, early) = (column(3, |row| row % 2 == 0), column(5, |row| row < 10));
        let (set, target) = ([even, early], [column(7, |row| row == 39)]);
        let used =
            |x, given, policy| Question::new(x, &target, given).sample(policy).map(|s| s.used);
        assert_eq!(used(&set, &[], NanPolicy::Auto), Ok(34));
        assert_eq!(used(&set[..1], &[], NanPolicy::Auto), Ok(19));
        assert_eq!(used(&set[..1], &set[1..], NanPolicy::Auto), Ok(14));
        assert_eq!(used(&set, &[], NanPolicy::Omit), Ok(14));
        assert_eq!(used(&set, &[], NanPolicy::Value), Ok(40));
        assert_eq!(used(&set, &[], NanPolicy::Propagate), Err(Unknown::Propagated(14)));
    }

    #[test]
    fn a_condition_that_leaves_few_rows_is_named() {
        let (x, given) = ([column(3, |_| false)], [column(5, |row| row > 2)]);
        let question = Question::new(&x, &x, &given);
        assert!(question.check(NanPolicy::Auto).unwrap_err().to_string().contains("3 of 40"));
        assert_eq!(question.check(NanPolicy::Omit), Ok(()));
    }
}
