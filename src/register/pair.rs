//! What every stage of the search works on.

use super::image::{Image, Window};
use super::motion::{Motion, Transform};

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub fixed: &'a Image,
    pub moving: &'a Image,
    pub transform: Transform,
}

#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub motion: Motion,
    /// About how closely the motion is known, in the fixed image's pixels.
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

impl Pair<'_> {
    /// The side of the smaller image, in the fixed one's pixels.
    pub fn side(&self, motion: &Motion) -> f64 {
        self.fixed.window.side().min(self.moving.window.side() / motion.scale())
    }

    /// A window of the fixed image that holds all that `motion` takes into the moving one's.
    pub fn overlap(&self, motion: &Motion) -> Window {
        let back = motion.inverse();
        let corners = self.moving.window.corners().map(|corner| back.apply(corner));
        Window::around(corners).within(self.fixed.window)
    }
}
