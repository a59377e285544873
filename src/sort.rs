//! A parallel sort that can be cancelled.

use crate::task::checkpoint;

/// Slices up to this long go to the standard library, whose sort is faster than rayon's.
const PIECE: usize = 1 << 17;

pub fn sort<T: Ord + Send>(items: &mut [T]) {
    if items.len() <= PIECE {
        return items.sort_unstable();
    }
    checkpoint();
    let (below, _, above) = items.select_nth_unstable(items.len() / 2);
    rayon::join(|| sort(below), || sort(above));
}
