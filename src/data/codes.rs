//! A column's codes: whole numbers that stand for its values, in their order. They are brought to
//! one canonical form, so that renaming labels or negating a column changes no result.

use crate::runtime::batched::batched;

/// The code of a missing value.
pub const MISSING: u32 = u32::MAX;

pub(super) fn count(codes: &[u32], levels: usize) -> Vec<u32> {
    let mut counts = vec![0; levels + 1];
    batched(codes, |_, code| counts[levels.min(code as usize)] += 1);
    counts.truncate(levels);
    counts
}

/// Gives the codes the form that [`super::Column`] describes. Returns the number of levels, the pool's
/// code, and whether they were mirrored.
pub(super) fn renumber(
    codes: &mut [u32],
    levels: usize,
    nominal: bool,
    pooled: Option<u32>,
) -> (usize, Option<u32>, bool) {
    let (levels, pooled) = if nominal { relabel(codes, levels, pooled) } else { (levels, None) };
    (levels, pooled, orient(codes, levels))
}

/// Mirrors the codes if that lowers the first one that it changes. Says whether it did.
fn orient(codes: &mut [u32], levels: usize) -> bool {
    let mirror = |code: u32| if code == MISSING { code } else { levels as u32 - 1 - code };
    let descending = codes.iter().map(|&code| mirror(code)).lt(codes.iter().copied());
    if descending {
        codes.iter_mut().for_each(|code| *code = mirror(*code));
    }
    descending
}

/// Numbers labels by first appearance, pooling those seen once with any that are `pooled` already.
/// Gives the new number of levels, and the pool's code.
fn relabel(codes: &mut [u32], levels: usize, pooled: Option<u32>) -> (usize, Option<u32>) {
    let counts = count(codes, levels);
    let mut renamed = vec![MISSING; levels + 1];
    let mut used = 0;
    for code in codes.iter_mut().filter(|code| **code != MISSING) {
        let is_single = counts[*code as usize] == 1 || pooled == Some(*code);
        let label = if is_single { levels } else { *code as usize };
        if renamed[label] == MISSING {
            renamed[label] = used;
            used += 1;
        }
        *code = renamed[label];
    }
    (used as usize, Some(renamed[levels]).filter(|&code| code != MISSING))
}
