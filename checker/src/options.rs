//! What to check against, the limits on doing so, and a view of the progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{History, Model};

/// Build it with `..Options::default()`, so that new fields break nothing.
#[derive(Clone, Debug)]
pub struct Options {
    /// By default the model in the history's header, or else `durable-cut`.
    pub model: Option<Model>,
    /// How long the search may take, after the history has been read.
    pub timeout: Duration,
    /// How many bytes the history and the search may take together.
    pub memory: usize,
    pub monitor: Arc<Monitor>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            model: None,
            timeout: Duration::from_secs(60),
            memory: usize::try_from(4u64 << 30).unwrap_or(usize::MAX),
            monitor: Arc::default(),
        }
    }
}

impl Options {
    /// The limits on a search of `history` that starts now.
    pub(crate) fn budget(&self, history: &History) -> Budget<'_> {
        Budget {
            deadline: Instant::now().checked_add(self.timeout),
            memory: self.memory.saturating_sub(history.footprint()),
            monitor: &self.monitor,
        }
    }

    pub(crate) fn reason(&self, stop: Stop) -> String {
        match stop {
            Stop::Time => format!("the search outran the time limit of {:?}", self.timeout),
            Stop::Memory => {
                format!("the search outgrew the memory limit of {} MiB", self.memory >> 20)
            }
            Stop::Cancelled => "cancelled".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Counts the input's bytes, without a total.
    Reading,
    /// Counts blocks.
    Checking,
    /// Counts violations.
    Explaining,
}

/// Lets another thread watch a check, or end it as undecided.
#[derive(Debug, Default)]
pub struct Monitor {
    phase: AtomicU8,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Monitor {
    /// The phase, how much of it is done, and of how much (0 if unknown).
    pub fn progress(&self) -> (Phase, u64, u64) {
        let phases = [Phase::Reading, Phase::Checking, Phase::Explaining];
        let phase = phases[usize::from(self.phase.load(Relaxed))];
        (phase, self.done.load(Relaxed), self.total.load(Relaxed))
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub(crate) fn begin(&self, phase: Phase, total: usize) {
        self.phase.store(phase as u8, Relaxed);
        self.done.store(0, Relaxed);
        self.total.store(total as u64, Relaxed);
    }

    pub(crate) fn advance(&self, amount: usize) {
        self.done.fetch_add(amount as u64, Relaxed);
    }
}

/// Why a search ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Time,
    Memory,
    Cancelled,
}

/// What is left of the limits for one search.
#[derive(Clone, Copy)]
pub(crate) struct Budget<'a> {
    pub deadline: Option<Instant>,
    /// Bytes for each thread's states.
    pub memory: usize,
    pub monitor: &'a Monitor,
}

impl Budget<'_> {
    pub fn check(&self) -> Result<(), Stop> {
        if self.monitor.is_cancelled() {
            Err(Stop::Cancelled)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Stop::Time)
        } else {
            Ok(())
        }
    }

    /// The same budget, but ending no later than `time` from now.
    pub fn at_most(self, time: Duration) -> Self {
        let deadline =
            [self.deadline, Instant::now().checked_add(time)].into_iter().flatten().min();
        Budget { deadline, ..self }
    }
}
