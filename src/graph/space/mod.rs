//! What the exact graphs share: a kd-tree, searched for all the points of a leaf at once, with one
//! SIMD lane for each.

pub mod lanes;
mod median;
pub mod nearest;
#[cfg(test)]
pub mod samples;
pub mod scale;
pub mod shortlist;
pub mod tree;
pub mod walk;

/// Every SIMD level that this machine can run.
#[cfg(test)]
pub(crate) fn levels() -> Vec<fearless_simd::Level> {
    use fearless_simd::Level;
    let best = Level::new();
    let mut levels = vec![Level::fallback()];
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        levels.extend(best.as_sse2().map(Level::Sse2));
        levels.extend(best.as_sse4_2().map(Level::Sse4_2));
        levels.extend(best.as_avx2().map(Level::Avx2));
        levels.extend(best.as_avx512().map(Level::Avx512));
    }
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    levels.push(best);
    levels
}
