//! How well a volume's edges agree with each direction, and a template's agreement at every shift.

use fearless_simd::dispatch;

use crate::register::affine::{Point, strain_rates};
use crate::register::grid::{index, indices, place, point, strides};
use crate::register::scan::edges::Edges;
use crate::register::window::Window;
use crate::runtime::error::Result;
use crate::runtime::simd;

/// The responses of this many points are summed in a byte, before it is widened.
const GROUP: usize = 8;
const HIGHEST: f32 = (255 / GROUP) as f32;
/// The byte for no response. A tensor's responses reach about half as far below zero as above.
const ZERO: u8 = 11;
/// Three faces of a cube, each cut three by three: a direction and its opposite are the same.
const DIRECTIONS: usize = 27;
/// The shifts in a run, which are summed at once and fill a few of the widest SIMD registers.
const LANES: usize = 128;
/// The pilot takes one point in this many. More of them, and more runs for each peak, would cost
/// time and lose fewer faint peaks.
const PILOT_STEP: usize = 4;
const RUNS_PER_PEAK: usize = 6;

/// The middle of each direction's patch, as the coordinates of its tensor.
pub fn directions() -> Vec<[f32; 5]> {
    let direction = |[face, a, b]: [usize; 3]| {
        let mut vector = Point::<3>::ith(face, 1.0);
        vector[(face + 1) % 3] = (a as f64 - 1.0) * 30f64.to_radians().tan();
        vector[(face + 2) % 3] = (b as f64 - 1.0) * 30f64.to_radians().tan();
        strain_rates(vector.normalize(), vector.normalize()).map(|part| part as f32)
    };
    indices([3; 3]).map(direction).collect()
}

/// The number of the patch that holds a direction.
#[inline(always)]
fn patch(normal: Point<3>) -> usize {
    // The tangent of 15 degrees.
    const EDGE: f64 = 0.268;
    let face = normal.iamax();
    let third = |axis: usize| {
        let tangent = normal[axis % 3] / normal[face];
        usize::from(tangent > -EDGE) + usize::from(tangent > EDGE)
    };
    place([3; 3], [face, third(face + 1), third(face + 2)])
}

#[inline(always)]
pub fn response(tensor: [f32; 5], direction: &[f32; 5]) -> f32 {
    tensor.iter().zip(direction).map(|(own, other)| own * other).sum()
}

pub struct Responses {
    /// A padded grid for each direction, and after each enough room for a run to overshoot.
    maps: Vec<u8>,
    shape: [usize; 3],
    /// The response for one step of a byte.
    unit: f64,
    /// The first cell of the volume at which a template's middle may lie, and how many there are.
    first: Point<3>,
    shifts: [usize; 3],
    /// How many cells a template's points may be from its middle.
    reach: usize,
    /// For each run of a slice, ones at its shifts and zeros where it crosses the padding.
    wanted: Vec<[u16; LANES]>,
}

impl Responses {
    /// For templates of this `radius` whose middle lies among the cells of `middles`.
    pub fn new(
        edges: &Edges<3>,
        middles: Window<3>,
        radius: f64,
        check_room: impl Fn(usize) -> Result<()>,
    ) -> Result<Self> {
        let (first, reach) = (middles.low.map(f64::floor), radius.ceil() as usize);
        let shifts: [usize; 3] = (middles.high - first).map(|side| side as usize + 2).into();
        let shape = shifts.map(|count| count + 2 * reach);
        let length = shape.iter().product::<usize>() + LANES;
        // The rest is for the sums at each shift.
        check_room((DIRECTIONS + 4) * length)?;
        let directions = directions();
        let tensor = |cell| std::array::from_fn(|part| edges.parts[part].at(cell));
        let strength = |cell| response(tensor(cell), &tensor(cell)).sqrt();
        let strongest = indices(edges.shape()).map(strength).fold(f32::MIN_POSITIVE, f32::max);
        let unit = strongest / (HIGHEST - f32::from(ZERO));
        let mut maps = vec![ZERO; DIRECTIONS * length];
        for cell in indices(edges.shape()) {
            let at: [f64; 3] = (point(cell) - first).add_scalar(reach as f64).into();
            if (0..3).all(|axis| (0.0..shape[axis] as f64).contains(&at[axis])) {
                let (at, tensor) = (place(shape, at.map(|at| at as usize)), tensor(cell));
                for (map, direction) in maps.chunks_exact_mut(length).zip(&directions) {
                    let steps = response(tensor, direction) / unit + f32::from(ZERO);
                    map[at] = (steps + 0.5).min(HIGHEST) as u8;
                }
            }
        }
        let is_shift = |at: usize| at / shape[2] < shifts[1] && at % shape[2] < shifts[2];
        let mask = |run| std::array::from_fn(|at| u16::MAX * u16::from(is_shift(run * LANES + at)));
        let wanted = (0..(shifts[1] * shape[2]).div_ceil(LANES)).map(mask).collect();
        Ok(Self { maps, shape, unit: unit.into(), first, shifts, reach, wanted })
    }

    /// The `count` highest peaks of the mean response to a template of arms and normals, each with
    /// the cell at which the template's middle then lies.
    pub fn peaks(
        &self,
        template: impl Iterator<Item = (Point<3>, Point<3>)>,
        count: usize,
    ) -> Vec<(f64, Point<3>)> {
        let start = |(arm, normal): (Point<3>, Point<3>)| {
            let cell = arm.map(|along| (along + self.reach as f64 + 0.5) as i32 as usize);
            patch(normal) * (self.maps.len() / DIRECTIONS) + place(self.shape, cell.into())
        };
        let starts: Vec<usize> = template.map(start).collect();
        let tops = dispatch!(simd::level(), _simd => self.highest(&starts, count));
        let peak = |(sum, at): (u16, usize)| {
            let mean = f64::from(sum) / starts.len() as f64 - f64::from(ZERO);
            (mean > 0.0).then(|| (mean * self.unit, self.first + point(index(self.shape, at))))
        };
        tops.into_iter().filter_map(peak).collect()
    }

    /// The highest sum in each of the best `count` runs, and its shift. A pilot with a few of the
    /// points says which runs are worth the rest.
    #[inline(always)]
    fn highest(&self, starts: &[usize], count: usize) -> Vec<(u16, usize)> {
        let pilot: Vec<usize> = starts.iter().copied().step_by(PILOT_STEP).collect();
        let mut tops = Vec::with_capacity(self.shifts[0] * self.wanted.len());
        for run in 0..self.shifts[0] * self.wanted.len() {
            tops.push((self.sums(&pilot, run).1.into_iter().fold(0, u16::max), run));
        }
        keep_highest(&mut tops, RUNS_PER_PEAK * count);
        for top in &mut tops {
            let (first, sums) = self.sums(starts, top.1);
            let sum = sums.into_iter().fold(0, u16::max);
            *top = (sum, first + sums.iter().position(|&own| own == sum).unwrap_or(0));
        }
        keep_highest(&mut tops, count);
        tops
    }

    /// The first shift of a run, and the sum of the points' responses at each of its shifts.
    #[inline(always)]
    fn sums(&self, starts: &[usize], run: usize) -> (usize, [u16; LANES]) {
        let (slice, run) = (run / self.wanted.len(), run % self.wanted.len());
        let first = slice * strides(self.shape)[0] + run * LANES;
        let (maps, mut wide) = (&self.maps[first..], [0u16; LANES]);
        for group in starts.as_chunks::<GROUP>().0 {
            let mut narrow = [0u8; LANES];
            for &start in group {
                let bytes = &maps[start..start + LANES];
                (0..LANES).for_each(|at| narrow[at] = narrow[at].wrapping_add(bytes[at]));
            }
            (0..LANES).for_each(|at| wide[at] = wide[at].wrapping_add(narrow[at].into()));
        }
        wide.iter_mut().zip(&self.wanted[run]).for_each(|(sum, wanted)| *sum &= wanted);
        (first, wide)
    }
}

fn keep_highest(tops: &mut Vec<(u16, usize)>, count: usize) {
    if tops.len() > count {
        tops.select_nth_unstable_by(count, |a, b| b.cmp(a));
        tops.truncate(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::register::grid::neighbourhood;

    #[test]
    fn a_direction_and_its_opposite_fall_in_a_patch_close_by() {
        for step in neighbourhood::<3>(3) {
            for bend in [[0.0; 3], [0.1, 0.3, -0.2], [-0.35, 0.15, 0.4]] {
                let normal = (Point::from(step.map(|n| n as f64)) + Point::from(bend)).normalize();
                let own = strain_rates(normal, normal).map(|part| part as f32);
                // Unit vectors at an angle a respond with 2 cos² a - 2/3.
                let least = 2.0 * 20f32.to_radians().cos().powi(2) - 2.0 / 3.0;
                assert!(response(own, &directions()[patch(normal)]) > least);
                assert!(response(own, &directions()[patch(-normal)]) > least);
            }
        }
    }
}
