//! Scoped threads. A global pool would hang in a Python process that forks.

use std::num::NonZero;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

pub(crate) fn threads() -> usize {
    const MOST: usize = 8;
    static THREADS: OnceLock<usize> = OnceLock::new();
    *THREADS.get_or_init(|| thread::available_parallelism().map_or(1, NonZero::get).min(MOST))
}

/// Runs `work` on this thread and on up to `threads - 1` others.
pub(crate) fn together<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        // Where no thread can be had, this one does all the work.
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = vec![work()];
        for other in others {
            results.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// Hands out `0..len` in runs to whichever thread asks next.
pub(crate) struct Runs {
    next: AtomicUsize,
    len: usize,
    step: usize,
}

impl Runs {
    pub fn new(len: usize) -> Runs {
        Runs { next: AtomicUsize::new(0), len, step: (len / 256).max(1) }
    }

    pub fn close(&self) {
        self.next.store(self.len, Relaxed);
    }

    pub fn take(&self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.step, Relaxed);
        (start < self.len).then(|| start..self.len.min(start + self.step))
    }
}
