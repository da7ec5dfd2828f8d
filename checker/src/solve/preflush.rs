//! The one thing that ties blocks together: keeping an unanswered `preflush` write on one block
//! flushes all the others.
//!
//! The unknown is how far each era was flushed. Flushing further lets more such writes be kept, and
//! requires more of the rest. The search starts from the least, goes further where a block forces
//! it to, and branches only where a block has a choice.

use std::collections::BTreeSet;

use super::block::{BlockChecker, Terms, undecided_flushes};
use super::{Conflict, Problem, Solution};
use crate::op::{Line, NEVER, eras};
use crate::options::{Budget, Stop};

/// Each era was flushed up to some line between `least` and `most`.
#[derive(Clone)]
struct Node {
    least: Vec<Line>,
    most: Vec<Line>,
    /// The lanes that fail at `least`, and where.
    failing: Vec<(usize, Line)>,
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    checker: BlockChecker<'a>,
    budget: Budget<'a>,
    /// The lanes that each era writes to.
    written: Vec<Vec<u32>>,
    alternatives: Vec<Node>,
    /// Every lane that has steered the search, and where it last failed.
    involved: std::collections::BTreeMap<usize, Line>,
    lane: usize,
}

/// Decides a problem in which only `failing` fail with no unanswered `preflush` write kept.
pub(super) fn solve(problem: &Problem, failing: Vec<(usize, Line)>, budget: Budget) -> Solution {
    let mut written = vec![Vec::new(); problem.flushed.len()];
    let mut scratch = Vec::new();
    for lane in 0..problem.lanes.len() {
        let ops = problem.lanes.ops(lane, &mut scratch);
        for era in eras(ops).filter(|era| era.iter().any(|op| op.is_write())) {
            written.get_mut(era[0].era()).into_iter().for_each(|lanes| lanes.push(lane as u32));
        }
    }
    let root = Node { least: problem.flushed.to_vec(), most: vec![NEVER; written.len()], failing };
    let mut search = Search {
        problem,
        checker: BlockChecker::new(problem, budget),
        budget,
        written,
        alternatives: vec![root],
        involved: Default::default(),
        lane: 0,
    };
    while let Some(node) = search.alternatives.pop() {
        match search.descend(node) {
            Ok(true) => return Solution::Consistent,
            Ok(false) => {}
            Err(stop) => return Solution::Undecided { lane: search.lane, stop },
        }
    }
    Solution::Violation(vec![Conflict { lanes: search.involved.into_iter().collect() }])
}

impl Search<'_> {
    /// Flushes further until every lane passes, or one cannot.
    fn descend(&mut self, mut node: Node) -> Result<bool, Stop> {
        let mut scratch = Vec::new();
        while !node.failing.is_empty() {
            self.involved.extend(node.failing.iter().copied());
            let mut raised = Vec::new();
            for &(lane, _) in &node.failing {
                self.lane = lane;
                let terms = Terms { flushed: &node.least, allowed: &node.most };
                match self.checker.needs(self.problem.lanes.ops(lane, &mut scratch), terms)? {
                    Some(needs) => raised.extend(needs),
                    None => return Ok(false),
                }
            }
            if raised.is_empty() {
                raised.push(self.branch(&node)?);
            }
            let mut suspects: BTreeSet<usize> =
                node.failing.drain(..).map(|(lane, _)| lane).collect();
            for (era, line) in raised {
                node.least[era] = node.least[era].max(line);
                suspects.extend(self.written[era].iter().map(|&lane| lane as usize));
            }
            let terms = Terms { flushed: &node.least, allowed: &node.least };
            for lane in suspects {
                self.lane = lane;
                let failure =
                    self.checker.failure(self.problem.lanes.ops(lane, &mut scratch), terms)?;
                node.failing.extend(failure.map(|line| (lane, line)));
            }
        }
        Ok(true)
    }

    /// Picks a write to keep, and leaves the alternative, in which it is not kept, for later.
    fn branch(&mut self, node: &Node) -> Result<(usize, Line), Stop> {
        let (lane, failure) = node.failing[0];
        let mut scratch = Vec::new();
        let terms = Terms { flushed: &node.least, allowed: &node.most };
        let write = undecided_flushes(self.problem.lanes.ops(lane, &mut scratch), terms)
            .min_by_key(|op| (op.invoked > failure, op.invoked.abs_diff(failure)))
            .expect("the lane fails without these writes, and passes with them");
        let mut without = node.clone();
        without.most[write.era()] = write.invoked - 1;
        self.alternatives.push(without);
        let node_size = 2 * size_of_val(&node.least[..]) + size_of_val(&node.failing[..]);
        if self.alternatives.len() * node_size > self.budget.memory {
            return Err(Stop::Memory);
        }
        Ok((write.era(), write.invoked))
    }
}
