//! Counts what a history put to the test, so that a pass with nothing behind it shows.

use crate::history::Verb;
use crate::op::{Op, early_reads, eras};
use crate::options::Budget;
use crate::parallel::{Runs, together};
use crate::solve::Problem;
use crate::{History, Tested};

pub(crate) fn requests(history: &History) -> Tested {
    let reads = history.requests.iter().filter(|r| r.verb == Verb::Read && r.touches_blocks());
    Tested {
        requests: history.requests.len(),
        reads: reads.count(),
        crashes: history.crashes.len(),
        ..Tested::default()
    }
}

/// Adds the writes that were seen to survive a crash, or to be lost in one.
pub(crate) fn add_writes(tested: &mut Tested, problem: &Problem, budget: Budget) {
    if problem.flushed.is_empty() {
        return;
    }
    let runs = Runs::new(problem.lanes.len());
    let counts = together(problem.lanes.threads(), || {
        let (mut tally, mut scratch) = (Tally::default(), Vec::new());
        let lanes = std::iter::from_fn(|| runs.take()).flatten();
        for lane in lanes.take_while(|_| budget.check().is_ok()) {
            tally.add(problem, problem.lanes.ops(lane, &mut scratch));
        }
        tally
    });
    for tally in counts {
        tested.durable_writes_read_back += tally.read_back;
        tested.unflushed_writes_lost += tally.lost;
    }
}

#[derive(Default)]
struct Tally {
    read_back: usize,
    lost: usize,
    /// The block's writes in earlier eras, less those seen to be lost, and whether reading each
    /// back would count.
    writes: Vec<(Op, bool)>,
}

impl Tally {
    fn add(&mut self, problem: &Problem, ops: &[Op]) {
        let is_required = |op: &Op| {
            problem.flushed.get(op.era()).is_some_and(|&line| op.is_required(problem.model, line))
        };
        self.writes.clear();
        let (mut started_as, mut has_changed) = (problem.initial, false);
        for era in eras(ops) {
            if let Some(read) = read_of_start(era) {
                (started_as, has_changed) = (Some(read.value), false);
                let source =
                    self.writes.iter().rposition(|(write, _)| write.value.explains(read.value));
                let kept = source.map(|at| self.writes[at].0);
                let later =
                    self.writes.drain(source.map_or(0, |at| at + 1)..).map(|(write, _)| write);
                let was_lost = |write: &Op| {
                    write.is_complete()
                        && !is_required(write)
                        && kept.is_none_or(|kept| kept.precedes(write))
                };
                self.lost += later.filter(was_lost).count();
                if let Some((write, counts)) = self.writes.last_mut() {
                    self.read_back +=
                        usize::from(write.value == read.value && std::mem::take(counts));
                }
            }
            for write in era.iter().filter(|op| op.is_write()) {
                // Zeros written over zeros read back whether or not they survived.
                has_changed |= Some(write.value) != started_as;
                self.writes.push((*write, has_changed && is_required(write)));
            }
        }
    }
}

/// A read that no write of its own era explains.
fn read_of_start(era: &[Op]) -> Option<&Op> {
    // Enough for any queue depth in use, and keeps a pathological era linear.
    const TRIES: usize = 256;
    early_reads(era).take(TRIES).find(|read| {
        let mut earlier = era.iter().take_while(|op| op.invoked < read.answered);
        !earlier.any(|op| op.is_write() && op.value.explains(read.value))
    })
}
