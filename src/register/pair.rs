//! What every stage of the search works on.

use super::affine::{Affine, Linear, Transform};
use super::image::Image;
use super::window::Window;
use crate::runtime::error::Result;
use crate::runtime::memory::{LEAST_BYTES, check_room};

#[derive(Clone, Copy)]
pub struct Pair<'a, const D: usize> {
    pub fixed: &'a Image<D>,
    pub moving: &'a Image<D>,
    pub transform: Transform,
    /// The rotation between the images' axes that counts as no turn.
    pub upright: Linear<D>,
    /// The part of the fixed image that is compared, if not all of its window.
    pub focus: Option<Window<D>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate<const D: usize> {
    pub pose: Affine<D>,
    /// About how closely the pose is known. Lengths are those in the fixed image.
    pub cell: f64,
    /// Comparable among the candidates of one stage.
    pub score: f64,
}

/// Most pairs have one clear answer, which a quick search finds. The others get a thorough one too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Quick,
    Thorough,
}

impl<const D: usize> Pair<'_, D> {
    /// Checks for room for a scan's grids, whose size turns on the shapes of the two subjects.
    /// Threads scan several scales at once.
    pub fn check_room(self, bytes: usize) -> Result<()> {
        let scans = if self.transform.scales() { rayon::current_num_threads() } else { 1 };
        check_room(LEAST_BYTES + scans * bytes)
    }

    /// The side of the smaller image.
    pub fn side(&self, pose: &Affine<D>) -> f64 {
        self.fixed.window.side().min(self.moving.window.side() / pose.scale())
    }

    /// The side of the coarser image's pixels.
    pub fn pixel(&self, pose: &Affine<D>) -> f64 {
        self.fixed.pixel.max(self.moving.pixel / pose.scale())
    }

    /// A window that holds all that `pose` takes into the moving image's.
    pub fn moving_window(&self, pose: &Affine<D>) -> Window<D> {
        let back = pose.inverse();
        Window::around(self.moving.window.corners().map(|corner| back.apply(corner)))
    }

    /// The part of that which is compared.
    pub fn overlap(&self, pose: &Affine<D>) -> Window<D> {
        self.moving_window(pose).within(self.focus.unwrap_or(self.fixed.window))
    }

    /// How far `other` is from `pose`, on average over the corners of the overlap.
    pub fn gap(&self, pose: &Affine<D>, other: &Affine<D>) -> f64 {
        let (back, corners) = (pose.inverse(), self.overlap(pose).corners());
        let gaps = corners.map(|corner| (back.apply(other.apply(corner)) - corner).norm());
        gaps.sum::<f64>() / f64::from(1 << D)
    }

    /// The same images, from the moving one to the fixed one.
    pub fn reversed(self) -> Self {
        Self {
            fixed: self.moving,
            moving: self.fixed,
            upright: self.upright.transpose(),
            focus: None,
            ..self
        }
    }
}
