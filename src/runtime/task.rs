//! Runs one call on worker threads, where it can be watched and cancelled.
//!
//! Each call has a pool to itself, so a worker finds its call's state in a thread-local, and no
//! algorithm has to carry a flag. Rayon's global pool is never used: it hangs after `fork`.

use std::any::Any;
use std::cell::OnceCell;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{self, Need};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_IDLE_POOLS: usize = 4;
const MAX_THREADS: usize = 1024;
/// A thread's stack of 2 MB, and room for what it allocates as it starts.
const THREAD_BYTES: usize = 3 << 20;

/// Only ever `try_lock`ed: a child of `fork` may inherit it locked.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

thread_local! {
    static CONTROL: OnceCell<Arc<Control>> = const { OnceCell::new() };
}

#[derive(Default)]
struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
    total: AtomicUsize,
}

struct Pool {
    threads: ThreadPool,
    control: Arc<Control>,
    process: u32,
}

/// The payload with which a cancelled call unwinds.
struct Cancelled;

/// Steps of work done, and expected, as counted by [`advance`] and [`expect`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

/// Runs `job` on `workers` threads, or on all that the process may use.
///
/// Meanwhile the calling thread calls `watch` many times a second. If that fails, the error is
/// returned at once, and the job is left to stop at its next [`checkpoint`]: a library's routine,
/// such as an eigendecomposition, has none. A panic becomes [`Error::Internal`].
pub fn run<T: Send + 'static, E: From<Error>>(
    workers: Option<NonZero<usize>>,
    mut watch: impl FnMut(Progress) -> Result<(), E>,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, E> {
    let pool = Pool::take(thread_count(workers))?;
    let control = &pool.control;
    let (sender, receiver) = sync_channel(1);
    pool.threads.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(job)))));
    let outcome = loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(outcome) => break outcome,
            Err(RecvTimeoutError::Disconnected) => unreachable!("the job always answers"),
            Err(RecvTimeoutError::Timeout) => {
                let (done, total) = (control.done.load(Relaxed), control.total.load(Relaxed));
                watch(Progress { done, total })
                    .inspect_err(|_| control.cancelled.store(true, Relaxed))?;
            }
        }
    };
    pool.release();
    Ok(outcome.map_err(|panic| describe(&*panic))??)
}

/// [`run`], if there is room for what the job may `need`. Short of that it takes fewer threads,
/// which changes no result, and short of room for one it gives [`Error::OutOfMemory`].
pub fn run_within<T: Send + 'static, E: From<Error>>(
    need: Need,
    workers: Option<NonZero<usize>>,
    watch: impl FnMut(Progress) -> Result<(), E>,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, E> {
    let mut threads = thread_count(workers);
    let fits =
        |threads| memory::check_room(need.bytes(threads).saturating_add(threads * THREAD_BYTES));
    while fits(threads).is_err() && threads > 1 {
        threads /= 2;
    }
    // The check that counts comes once the threads have taken their stacks and heaps.
    run(NonZero::new(threads), watch, move || {
        memory::check_room(need.bytes(threads))?;
        job()
    })
}

fn thread_count(workers: Option<NonZero<usize>>) -> usize {
    let workers = workers.or_else(|| std::thread::available_parallelism().ok());
    workers.map_or(1, NonZero::get).min(MAX_THREADS)
}

/// Unwinds out of a cancelled call. Any loop that can run for a tenth of a second calls this, and
/// holds no lock when it does. Outside [`run`] it does nothing.
///
/// Rayon still visits the other items of a parallel loop, so one over millions needs `panic_fuse`.
#[inline]
pub fn checkpoint() {
    if CONTROL.with(|control| control.get().is_some_and(|control| control.cancelled.load(Relaxed)))
    {
        stop();
    }
}

#[cold]
fn stop() -> ! {
    resume_unwind(Box::new(Cancelled))
}

/// Announces `steps` more steps of work. Only a call's outermost loop counts steps.
pub fn expect(steps: usize) {
    CONTROL.with(|control| control.get().map(|control| control.total.fetch_add(steps, Relaxed)));
}

/// Counts `steps` as done, and is a [`checkpoint`].
pub fn advance(steps: usize) {
    CONTROL.with(|control| control.get().map(|control| control.done.fetch_add(steps, Relaxed)));
    checkpoint();
}

/// `job` of each number below `count`, in parallel, with a [`checkpoint`] before each. It is for
/// jobs that are not tiny, and compiles far faster than a parallel iterator of each job's own type.
pub fn each<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    fn visit(count: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..count).into_par_iter().panic_fuse().for_each(|at| {
            checkpoint();
            job(at);
        });
    }
    let slots = Vec::from_iter((0..count).map(|_| Mutex::new(None)));
    visit(count, &|at| {
        let found = Some(job(at));
        *slots[at].lock().unwrap_or_else(PoisonError::into_inner) = found;
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?).collect()
}

/// [`each`] of some items.
pub fn map<'a, S: Sync, T: Send>(items: &'a [S], job: impl Fn(&'a S) -> T + Sync) -> Vec<T> {
    each(items.len(), |at| job(&items[at]))
}

/// [`map`], for a job that changes or takes its item.
pub fn map_owned<S: Send, T: Send>(
    items: impl IntoIterator<Item = S>,
    job: impl Fn(S) -> T + Sync,
) -> Vec<T> {
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new(Some(item))));
    map(&slots, |slot| {
        let item = slot.lock().ok()?.take();
        item.map(&job)
    })
    .into_iter()
    .flatten()
    .collect()
}

fn describe(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    Error::Internal(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panic").into())
}

impl Pool {
    fn take(workers: usize) -> Result<Self> {
        let process = std::process::id();
        if let Ok(mut idle) = IDLE.try_lock() {
            // A parent's pools have no threads here, and dropping them could block.
            idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
            if let Some(at) = idle.iter().position(|p| p.threads.current_num_threads() == workers) {
                return Ok(idle.remove(at));
            }
        }
        // A thread that finds no memory as it starts ends the process, from within the C library.
        memory::check_room(workers * THREAD_BYTES)?;
        let control = Arc::<Control>::default();
        let shared = Arc::clone(&control);
        let threads = ThreadPoolBuilder::new()
            .num_threads(workers)
            .thread_name(|index| format!("regomi-{index}"))
            .start_handler(move |_| CONTROL.with(|cell| drop(cell.set(Arc::clone(&shared)))))
            .build()
            .map_err(|error| Error::Threads { workers, cause: error.to_string() })?;
        threads.broadcast(|_| ());
        Ok(Self { threads, control, process })
    }

    fn release(self) {
        self.control.cancelled.store(false, Relaxed);
        self.control.done.store(0, Relaxed);
        self.control.total.store(0, Relaxed);
        if let Ok(mut idle) = IDLE.try_lock() {
            if idle.len() == MAX_IDLE_POOLS {
                idle.remove(0);
            }
            idle.push(self);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use rayon::prelude::*;

    use super::*;

    fn unwatched(_: Progress) -> Result<()> {
        Ok(())
    }

    #[test]
    fn a_job_runs_on_as_many_threads_as_asked() {
        let threads = run(NonZero::new(3), unwatched, || Ok(rayon::current_num_threads()));
        assert_eq!(threads, Ok(3));
    }

    #[test]
    fn a_failed_watch_stops_an_endless_job_and_the_next_one_runs() {
        let stop = Error::Invalid("stop".into());
        let watch = |progress: Progress| if progress.done > 0 { Err(stop.clone()) } else { Ok(()) };
        let (running, stopped) = channel::<()>();
        let endless = move || {
            let _running = running;
            (0..u64::MAX).into_par_iter().panic_fuse().for_each(|_| advance(1));
            Ok(())
        };
        assert_eq!(run(NonZero::new(2), watch, endless), Err(stop.clone()));
        assert_eq!(
            stopped.recv_timeout(Duration::from_secs(60)),
            Err(RecvTimeoutError::Disconnected)
        );
        let next = || {
            checkpoint();
            Ok(7)
        };
        assert_eq!(run(NonZero::new(2), unwatched, next), Ok(7));
    }

    #[test]
    fn a_job_starts_only_if_there_is_room_for_it() {
        let threads = |need| {
            run_within(need, NonZero::new(4), unwatched, || Ok(rayon::current_num_threads()))
        };
        assert_eq!(threads(Need::each(1e6)), Ok(4));
        assert_eq!(threads(Need::each(1e30)), Err(Error::OutOfMemory { bytes: usize::MAX }));
    }

    #[test]
    fn a_panic_becomes_an_error() {
        let outcome: Result<()> = run(None, unwatched, || panic!("broken"));
        assert_eq!(outcome, Err(Error::Internal("broken".into())));
    }
}
