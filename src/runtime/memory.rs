//! Asks the system for room before it is needed, since Rust aborts when an allocation fails.
//!
//! `src/python/room.rs` works out what each job needs.

use std::ops::Add;

use memmap2::MmapOptions;

use crate::runtime::error::{Error, Result};

/// What any job may take, with room for `malloc` to grow a heap by its least step.
pub const LEAST_BYTES: usize = 2 << 20;

/// A bound on a job's working memory, in bytes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Need {
    pub shared: f64,
    /// For each task that is under way. A thread has one, and the job has so many `tasks` at most.
    pub each: f64,
    pub tasks: f64,
}

impl Need {
    pub fn shared(bytes: f64) -> Self {
        Self { shared: bytes, each: 0.0, tasks: 0.0 }
    }

    pub fn each(bytes: f64) -> Self {
        Self { shared: 0.0, each: bytes, tasks: f64::INFINITY }
    }

    /// Enough for either.
    pub fn or(self, other: Self) -> Self {
        self.joined(other, f64::max)
    }

    pub fn bytes(self, threads: usize) -> usize {
        /// A thread's own lists and buffers, whatever the input.
        const SCRATCH: f64 = 250e3;
        let threads = threads as f64;
        let own = self.shared + self.each * threads.min(self.tasks) + SCRATCH * threads;
        LEAST_BYTES.saturating_add((own + heaps(threads)) as usize)
    }

    fn joined(self, other: Self, join: fn(f64, f64) -> f64) -> Self {
        let (shared, each) = (join(self.shared, other.shared), join(self.each, other.each));
        Self { shared, each, tasks: self.tasks.max(other.tasks) }
    }
}

impl Add for Need {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.joined(other, f64::add)
    }
}

/// The address space that glibc sets aside for so many threads, if there is a cap on that.
///
/// It maps a thread's heap 64 MB at a time, and for a moment twice that. A thread that can't get
/// one takes a whole page for each small block, which no bound allows for.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn heaps(threads: f64) -> f64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes one `rlimit`, through a pointer to one.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY { 0.0 } else { (threads + 1.0) * f64::from(64 << 20) }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn heaps(_threads: f64) -> f64 {
    0.0
}

/// Checks that the process may grow by `bytes`, apart from what `malloc` already holds.
///
/// No swap is reserved, so a system that overcommits holds this only to the process's own limits.
/// It would grant the job's many blocks, and must not refuse a generous bound on their sum.
pub fn check_room(bytes: usize) -> Result<()> {
    let probe = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
    probe.map(drop).map_err(|_| Error::OutOfMemory { bytes })
}
