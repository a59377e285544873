//! Edges in a total order: by weight, then by the lower end, then by the higher.

/// A weight that is not negative, and two rows, packed so that integers have the edges' order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge(u128);

impl Edge {
    pub const LAST: Self = Self(u128::MAX);

    #[inline]
    pub fn new(weight: f64, [a, b]: [u32; 2]) -> Self {
        Self(u128::from(weight.to_bits()) << 64 | u128::from(a.min(b)) << 32 | u128::from(a.max(b)))
    }

    #[inline]
    pub fn weight(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    #[inline]
    pub fn ends(self) -> [u32; 2] {
        [(self.0 >> 32) as u32, self.0 as u32]
    }
}
