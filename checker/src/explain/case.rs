//! A part of a history, small enough to be checked again and again.

use std::collections::BTreeMap;

use crate::Model;
use crate::history::Flush;
use crate::lanes::Lanes;
use crate::op::{Line, Op, eras, flag};
use crate::options::Budget;
use crate::solve::{Conflict, Problem, Solution, Wanted, solve};
use crate::values::Value;

/// Lines and eras keep the numbers that they have in the history.
#[derive(Clone)]
pub(super) struct Case {
    pub model: Model,
    pub initial: Option<Value>,
    /// Each block's operations, in order of invocation.
    pub blocks: Vec<(u64, Vec<Op>)>,
    /// An era needs at most one flush: its last.
    pub flushes: BTreeMap<usize, Flush>,
}

impl Case {
    pub fn new(problem: &Problem, flushes: &[Vec<Flush>], conflict: &Conflict) -> Case {
        let mut scratch = Vec::new();
        let lanes = conflict.lanes.iter().map(|&(lane, _)| {
            (problem.lanes.block(lane), problem.lanes.ops(lane, &mut scratch).to_vec())
        });
        let (model, initial) = (problem.model, problem.initial);
        let mut case = Case { model, initial, blocks: lanes.collect(), flushes: BTreeMap::new() };
        case.flushes = case
            .eras()
            .into_iter()
            .filter_map(|era| Some((era, *flushes.get(era)?.last()?)))
            .collect();
        case
    }

    /// The same model and flushes, over other operations.
    pub fn with_blocks(&self, mut blocks: Vec<(u64, Vec<Op>)>) -> Case {
        blocks.retain(|(_, ops)| !ops.is_empty());
        let mut case = Case { blocks, flushes: BTreeMap::new(), ..*self };
        case.flushes = case
            .eras()
            .into_iter()
            .filter_map(|era| Some((era, *self.flushes.get(&era)?)))
            .collect();
        case
    }

    pub fn ops(&self) -> impl Iterator<Item = (u64, &Op)> {
        self.blocks.iter().flat_map(|(block, ops)| ops.iter().map(|op| (*block, op)))
    }

    pub fn len(&self) -> usize {
        self.blocks.iter().map(|(_, ops)| ops.len()).sum()
    }

    /// The eras that have operations, ascending.
    pub fn eras(&self) -> Vec<usize> {
        let mut found: Vec<usize> =
            self.blocks.iter().flat_map(|(_, ops)| eras(ops)).map(|era| era[0].era()).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// For each era that has one, when its last complete flush or `preflush` write was invoked.
    pub fn flushed(&self) -> BTreeMap<usize, Line> {
        let mut flushed: BTreeMap<_, _> =
            self.flushes.iter().map(|(&era, flush)| (era, flush.invoked)).collect();
        for (_, op) in self.ops().filter(|(_, op)| op.has(flag::PREFLUSH) && op.is_complete()) {
            let line = flushed.entry(op.era()).or_default();
            *line = op.invoked.max(*line);
        }
        flushed
    }

    /// The crashes that part the operations. One after an empty era changes nothing.
    pub fn crashes(&self, all: &[Line]) -> Vec<Line> {
        self.eras().windows(2).map(|pair| all[pair[0]]).collect()
    }

    /// `None` if the search ran out of budget.
    pub fn violates(&self, budget: Budget) -> Option<bool> {
        let eras = self.eras();
        let renumber = |op: &Op| op.in_era(eras.partition_point(|&era| era < op.era()));
        let lanes = Lanes::from_lists(
            self.blocks.iter().map(|(block, ops)| (*block, ops.iter().map(renumber))),
        );
        let by_era = self.flushed();
        let flushed: Vec<Line> =
            eras.windows(2).map(|pair| by_era.get(&pair[0]).copied().unwrap_or(0)).collect();
        let problem =
            Problem { lanes: &lanes, model: self.model, initial: self.initial, flushed: &flushed };
        match super::quietly(budget, |budget| solve(&problem, Wanted::Verdict, budget)) {
            Solution::Consistent { .. } => Some(false),
            Solution::Violation(_) => Some(true),
            Solution::Undecided { .. } => None,
        }
    }
}
