//! Affine maps of the plane, and the families of them that a search may use.

use nalgebra::{Matrix2, Rotation2, Vector2};

/// (row, column), with pixels' centres at whole numbers.
pub type Point = Vector2<f64>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transform {
    Translation,
    Rigid,
    Similarity,
    Affine,
}

impl Transform {
    /// How many of a [`Nudge`]'s entries it may use.
    pub(super) fn freedom(self) -> usize {
        match self {
            Self::Translation => 2,
            Self::Rigid => 3,
            Self::Similarity => 4,
            Self::Affine => 6,
        }
    }

    pub(super) fn scales(self) -> bool {
        matches!(self, Self::Similarity | Self::Affine)
    }
}

/// A small motion: two shifts, a turn, a log scale and two shears.
pub(super) type Nudge = nalgebra::Vector6<f64>;

/// The map p -> linear p + shift.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Motion {
    pub linear: Matrix2<f64>,
    pub shift: Point,
}

impl Motion {
    /// The motion with this linear part that takes `from` to `to`.
    pub(super) fn through(linear: Matrix2<f64>, from: Point, to: Point) -> Self {
        Self { linear, shift: to - linear * from }
    }

    #[inline]
    pub(super) fn apply(&self, point: Point) -> Point {
        self.linear * point + self.shift
    }

    pub(super) fn inverse(&self) -> Self {
        let linear = self.linear.try_inverse().unwrap_or_default();
        Self::through(linear, self.shift, Point::zeros())
    }

    /// The factor by which it grows lengths, on average.
    pub(super) fn scale(&self) -> f64 {
        self.linear.determinant().abs().sqrt()
    }

    /// The width of the coarser image's pixels, in those of the image that it starts from.
    pub(super) fn finest(&self) -> f64 {
        self.scale().recip().max(1.0)
    }

    /// The angle of the nearest rotation, in radians.
    pub(super) fn angle(&self) -> f64 {
        (self.linear.m21 - self.linear.m12).atan2(self.linear.trace())
    }

    /// This motion, after a nudge about `pivot`.
    pub(super) fn nudged(&self, nudge: &Nudge, pivot: Point) -> Self {
        Self::through(self.linear * linear_part(nudge), pivot, self.apply(pivot + nudge.xy()))
    }
}

pub(super) fn linear_part(nudge: &Nudge) -> Matrix2<f64> {
    let (a, b) = (nudge[4], nudge[5]);
    // This diagonal keeps the determinant at 1, so that no shear folds the plane.
    let diagonal = (1.0 + a * a + b * b).sqrt();
    let shear = Matrix2::new(diagonal + a, b, b, diagonal - a);
    Rotation2::new(nudge[2]).matrix() * shear * nudge[3].exp()
}

/// How fast each entry of a nudge moves the point at `arm` from the pivot, along `direction`.
pub(super) fn rates(arm: Point, direction: Point) -> Nudge {
    let (p, g) = (arm, direction);
    Nudge::new(g.x, g.y, p.perp(&g), p.dot(&g), p.x * g.x - p.y * g.y, p.y * g.x + p.x * g.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Motion {
        Motion { linear: Matrix2::new(0.9, -0.4, 0.3, 1.2), shift: Point::new(5.0, -7.0) }
    }

    #[test]
    fn the_inverse_undoes_a_motion() {
        let point = Point::new(3.0, 11.0);
        assert!((example().inverse().apply(example().apply(point)) - point).norm() < 1e-12);
    }

    #[test]
    fn rates_match_finite_differences() {
        let (pivot, arm, direction) =
            (Point::new(4.0, 9.0), Point::new(-3.0, 2.0), Point::new(0.6, 0.8));
        for entry in 0..6 {
            let nudged = example().nudged(&Nudge::ith(entry, 1e-7), pivot);
            let moved = example().inverse().apply(nudged.apply(pivot + arm)) - pivot - arm;
            assert!((moved.dot(&direction) / 1e-7 - rates(arm, direction)[entry]).abs() < 1e-5);
        }
    }
}
