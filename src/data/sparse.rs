//! Sparse storage for a column in which nearly all rows have one value: only the other rows are
//! listed.

use super::codes::{MISSING, count};
use crate::runtime::random::mix;

#[derive(Debug, PartialEq)]
pub struct Sparse {
    /// The code of every row that is not listed. It is never [`MISSING`].
    pub common: u32,
    /// The other rows, ascending, and their codes.
    pub rows: Vec<u32>,
    pub codes: Vec<u32>,
}

impl Sparse {
    /// Whether so many `listed` rows of `len` are few: under an eighth.
    pub(super) fn suits(listed: usize, len: usize) -> bool {
        8 * (listed + 1) <= len
    }

    /// `None` unless few of the codes differ from the commonest.
    pub(super) fn find(codes: &[u32], levels: usize) -> Option<Self> {
        // Each listed row makes two changes at most.
        let changes = || codes.iter().zip(&codes[1..]).filter(|(a, b)| a != b).count();
        let is_few = |listed: usize| Self::suits(listed, codes.len());
        if !is_few(levels.saturating_sub(1)) || !is_few(changes() / 2) {
            return None;
        }
        let is_common = |&count: &u32| is_few(codes.len() - count as usize);
        let common = count(codes, levels).iter().position(is_common)? as u32;
        Some(Self::beside(common, (0..).zip(codes.iter().copied())))
    }

    /// From rows with their codes, of which some may be `common` too.
    pub(super) fn beside(common: u32, listed: impl Iterator<Item = (u32, u32)>) -> Self {
        let (rows, codes) = listed.filter(|&(_, code)| code != common).unzip();
        Self { common, rows, codes }
    }

    pub(super) fn expanded(&self, len: usize) -> Vec<u32> {
        let mut codes = vec![self.common; len];
        self.listed().for_each(|(row, code)| codes[row] = code);
        codes
    }

    pub fn listed(&self) -> impl ExactSizeIterator<Item = (usize, u32)> {
        self.rows.iter().zip(&self.codes).map(|(&row, &code)| (row as usize, code))
    }

    pub(super) fn key(&self, len: usize) -> u64 {
        let word = |(row, code): (usize, u32)| (row as u64) << 32 | u64::from(code);
        self.listed().map(word).fold(mix(0, word((len, self.common))), mix)
    }

    pub(super) fn missing(&self) -> usize {
        self.codes.iter().filter(|&&code| code == MISSING).count()
    }
}
