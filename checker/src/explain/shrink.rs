//! Makes a violating case minimal, using only reductions that keep a consistent history consistent:
//! dropping a read, a flush, a flag, or a write that no remaining read can have seen.

use super::case::Case;
use super::sources::Sources;
use crate::history::Flush;
use crate::op::{Op, flag};
use crate::options::Budget;
use crate::solve::Conflict;

/// The smallest case that was found, and whether it is known to be minimal.
pub(super) fn shrink(
    case: Case,
    conflict: &Conflict,
    flushes: &[Vec<Flush>],
    budget: Budget,
) -> (Case, bool) {
    let mut shrinker = Shrinker { case, budget, is_minimal: true };
    shrinker.keep_window(conflict);
    loop {
        shrinker.drop_operations();
        let size = shrinker.case.len();
        shrinker.drop_flushes(flushes);
        shrinker.drop_flags();
        shrinker.drop_operations();
        if shrinker.case.len() == size {
            return (shrinker.case, shrinker.is_minimal);
        }
    }
}

struct Shrinker<'a> {
    case: Case,
    budget: Budget<'a>,
    is_minimal: bool,
}

impl Shrinker<'_> {
    fn has_time(&mut self) -> bool {
        let has_time = self.budget.check().is_ok();
        self.is_minimal &= has_time;
        has_time
    }

    /// Moves on to `smaller` if it still violates.
    fn adopt(&mut self, smaller: Case) -> bool {
        let violates = smaller.violates(self.budget);
        self.is_minimal &= violates.is_some();
        if violates == Some(true) {
            self.case = smaller;
        }
        violates == Some(true)
    }

    /// Tries the operations that `keep` picks by block and position, and the writes that they need.
    fn try_keeping(&mut self, keep: impl Fn(usize, usize) -> bool) -> bool {
        if !self.has_time() {
            return false;
        }
        let flushed = self.case.flushed();
        let blocks = self.case.blocks.iter().enumerate().map(|(index, (block, ops))| {
            let mut kept: Vec<bool> = (0..ops.len()).map(|at| keep(index, at)).collect();
            let select = |kept: &[bool]| -> Vec<Op> {
                ops.iter().zip(kept).filter(|(_, kept)| **kept).map(|(op, _)| *op).collect()
            };
            let reads: Vec<Op> = select(&kept).into_iter().filter(Op::is_read).collect();
            let sources = Sources::new(ops, self.case.model, &flushed, reads.iter());
            for read in &reads {
                let mut visible = sources.visible(read).peekable();
                let likeliest =
                    visible.peek().is_none().then(|| sources.likeliest(read, self.case.initial));
                visible.chain(likeliest.flatten()).for_each(|at| kept[at] = true);
            }
            (*block, select(&kept))
        });
        let smaller = self.case.with_blocks(blocks.collect());
        smaller.len() < self.case.len() && self.adopt(smaller)
    }

    /// Most violations lie close to where the sweep failed, and finding that out is cheap.
    fn keep_window(&mut self, conflict: &Conflict) {
        let centres: Vec<usize> = (self.case.blocks.iter().zip(&conflict.lanes))
            .map(|((_, ops), &(_, line))| ops.partition_point(|op| op.invoked < line))
            .collect();
        let mut radius = 128;
        while radius < self.case.len()
            && !self.try_keeping(|block, at| at.abs_diff(centres[block]) < radius)
        {
            radius *= 8;
        }
    }

    /// Drops runs of operations, halving their length, until no single one can go.
    fn drop_operations(&mut self) {
        let mut run = self.case.len().div_ceil(2);
        while self.has_time() {
            let (before, mut start) = (self.case.len(), 0);
            while start < self.case.len() && self.has_time() {
                let ends = self
                    .case
                    .blocks
                    .iter()
                    .scan(0, |end, (_, ops)| Some(std::mem::replace(end, *end + ops.len())));
                let offsets: Vec<usize> = ends.collect();
                if !self
                    .try_keeping(|block, at| !(start..start + run).contains(&(offsets[block] + at)))
                {
                    start += run;
                }
            }
            if run == 1 && self.case.len() == before {
                return;
            }
            run = run.min(self.case.len()).div_ceil(2);
        }
    }

    /// Drops each era's flush, or else swaps it for the earliest that will do.
    fn drop_flushes(&mut self, flushes: &[Vec<Flush>]) {
        for (era, current) in self.case.flushes.clone() {
            let writes = self.case.ops().filter(|(_, op)| op.is_write() && op.era() == era);
            let first_after =
                |op: &Op| flushes[era].partition_point(|flush| flush.invoked < op.answered);
            let mut earlier: Vec<usize> = writes.map(|(_, op)| first_after(op)).collect();
            earlier.sort_unstable();
            earlier.dedup();
            let earlier = earlier.into_iter().filter_map(|at| flushes[era].get(at));
            for flush in
                [None].into_iter().chain(earlier.filter(|f| f.invoked < current.invoked).map(Some))
            {
                if !self.has_time() {
                    return;
                }
                let mut smaller = self.case.clone();
                smaller.flushes.remove(&era);
                smaller.flushes.extend(flush.map(|&flush| (era, flush)));
                if self.adopt(smaller) {
                    break;
                }
            }
        }
    }

    fn drop_flags(&mut self) {
        for block in 0..self.case.blocks.len() {
            for at in 0..self.case.blocks[block].1.len() {
                for flag in [flag::PREFLUSH, flag::FUA] {
                    let op = self.case.blocks[block].1[at];
                    if op.has(flag) && self.has_time() {
                        let mut smaller = self.case.clone();
                        smaller.blocks[block].1[at] = op.without(flag);
                        self.adopt(smaller);
                    }
                }
            }
        }
    }
}
