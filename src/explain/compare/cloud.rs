//! Encodes the rows of a table as points in Euclidean space, so that distances between rows are
//! defined for numbers, labels and gaps alike.

use crate::data::Column;
use crate::runtime::task::checkpoint;
use crate::stats::basis::{Basis, Term};
use crate::stats::linear::{add_scaled, dot, mean};
use crate::stats::span::Span;

/// Caps on the memory and the time. Further axes are added to the first ones, with random signs,
/// which keeps distances on average (Weinberger and others, 2009).
const MAX_VALUES: usize = 1 << 24;
const MAX_AXES: usize = 1024;
/// The steps of the power method. A component that is worth a test stands out, and needs few.
const POWER_STEPS: usize = 6;

/// Centred coordinates, axis by axis.
pub struct Cloud {
    pub axes: Vec<Vec<f32>>,
}

impl Cloud {
    /// These `rows` of complete columns. A number is drawn in by asinh, which keeps the gaps between
    /// clusters, as ranks would not, and lets no wild value decide a distance. Labels and gaps have
    /// indicators.
    pub fn new(columns: &[Column], rows: &[u32]) -> Self {
        let (width, mut offered) = ((MAX_VALUES / rows.len()).min(MAX_AXES), 0);
        let mut axes: Vec<Vec<f32>> = Vec::new();
        for column in columns {
            checkpoint();
            let basis = Basis::new(column);
            for (at, term) in basis.linear().into_iter().enumerate() {
                let mut axis = match term == Term::Score && basis.has_values() {
                    true => basis.at(Term::Value, rows).into_iter().map(f32::asinh).collect(),
                    false => basis.at(term, rows),
                };
                let centre = mean(&axis) as f32;
                axis.iter_mut().for_each(|value| *value -= centre);
                let sign = if column.key() >> at & 1 == 0 { 1.0 } else { -1.0 };
                match axes.get_mut(offered % width) {
                    Some(earlier) => add_scaled(earlier, sign, &axis),
                    None => axes.push(axis),
                }
                offered += 1;
            }
        }
        Self { axes }
    }

    pub fn rows(&self) -> usize {
        self.axes[0].len()
    }

    /// Each row's squared distance from the point that has these coordinates.
    pub fn distances(&self, coordinate: impl Fn(&[f32]) -> f32) -> Vec<f32> {
        let mut squares = vec![0.0; self.rows()];
        for axis in &self.axes {
            let centre = coordinate(axis);
            squares.iter_mut().zip(axis).for_each(|(sum, value)| *sum += (value - centre).powi(2));
        }
        squares
    }

    /// The rows' scores on about the first so many principal components.
    pub fn components(&self, count: usize) -> Vec<Vec<f32>> {
        let step = |scores: &Vec<f32>| {
            let (mut next, n) = (vec![0.0; self.rows()], self.rows() as f64);
            for axis in &self.axes {
                add_scaled(&mut next, (dot(axis, scores) / n) as f32, axis);
            }
            next
        };
        let start = Span::from_iter(self.axes.iter().take(count).cloned());
        (0..POWER_STEPS).fold(start, |span, _| span.axes.iter().map(step).collect()).axes
    }
}
